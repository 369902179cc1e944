//! Async borrows for `ndweave.distributed`: the engine grants an array's memory to the
//! communication thread in program order, and later work on the array waits until that thread gives
//! it back.

use std::time::Duration;

use ndweave_array::{async_borrow, autograd};
use ndweave_layout::error;
use pyo3::prelude::*;

use crate::array::Given;
use crate::error::guard;

/// Loans of which none waits for another.
#[pyclass(module = "ndweave._core")]
pub struct Peers(async_borrow::Peers);

#[pymethods]
impl Peers {
    #[new]
    fn new() -> Self {
        Self(Default::default())
    }

    /// An async borrow, and whether it has joined the earlier ones. If not, it is the first of new peers.
    fn lend(&mut self, array: Given<'_>) -> PyResult<(AsyncBorrow, bool)> {
        let lend =
            || async_borrow::AsyncBorrow::new("distributed", array.get().array(), &mut self.0);
        guard(lend).map(|(borrow, is_peer)| (AsyncBorrow(borrow), is_peer))
    }
}

#[pyclass(frozen, module = "ndweave._core")]
pub struct AsyncBorrow(async_borrow::AsyncBorrow);

#[pymethods]
impl AsyncBorrow {
    fn write_back(&self) -> PyResult<()> {
        guard(|| self.0.write_back())
    }

    fn wait(&self, py: Python<'_>, milliseconds: u64) -> bool {
        self.0.wait(Duration::ZERO)
            || py.detach(|| self.0.wait(Duration::from_millis(milliseconds)))
    }

    /// The address and the number of the bytes.
    fn bytes(&self) -> PyResult<(usize, usize)> {
        guard(|| self.0.bytes()).map(|bytes| (bytes.cast::<u8>().expose_provenance(), bytes.len()))
    }

    fn finish(&self, failure: Option<&str>) {
        self.0
            .finish(failure.map_or(Ok(()), |message| Err(error!(Task, "{message}"))));
    }

    #[staticmethod]
    fn is_stalled() -> bool {
        async_borrow::is_stalled()
    }

    #[staticmethod]
    fn watch_arrivals() {
        autograd::watch_arrivals();
    }

    /// The number of the last backward pass, the array's place among its gradients, and their
    /// count.
    #[staticmethod]
    fn arrival(array: Given<'_>) -> Option<(u64, usize, usize)> {
        autograd::arrival(array.get().array()).map(|it| (it.pass, it.place, it.gradients))
    }
}
