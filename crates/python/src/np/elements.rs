//! Reading an `ndarray` item by item: iteration, and `item`.

use std::sync::atomic::{AtomicUsize, Ordering};

use ndweave_array::{Array, IndexMode, host};
use ndweave_layout::{Dims, Scalar};
use pyo3::prelude::*;
use pyo3::types::{PySlice, PyTuple};

use super::array::{NpArray, array};
use super::quick_index;
use super::values::Object;
use crate::convert::{plain_int, plain_ints};
use crate::numpy;
use crate::once::intern;

/// Gives `array[0]`, `array[1]` and so on, each as it is when its turn comes.
#[pyclass(frozen, name = "iterator", module = "ndweave.np._native")]
pub struct NpIterator {
    array: Py<NpArray>,
    next: AtomicUsize,
}

/// It is read on each turn, since the loop may give the array another shape.
#[inline]
fn length_of(this: &Bound<'_, NpArray>) -> usize {
    array(this).shape().first().map_or(0, |&it| it)
}

#[pymethods]
impl NpIterator {
    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Object<'py>>> {
        let (array, position) = (self.array.bind(py), self.next.load(Ordering::Relaxed));
        if position >= length_of(array) {
            return Ok(None);
        }
        self.next.store(position + 1, Ordering::Relaxed);
        match quick_index::element(array, &[position as i64]) {
            None => array.as_any().get_item(position).map(Some),
            element => Ok(element),
        }
    }

    fn __length_hint__(&self, py: Python<'_>) -> usize {
        length_of(self.array.bind(py)).saturating_sub(self.next.load(Ordering::Relaxed))
    }

    /// A copy or a pickle goes on from the same place.
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Object<'py>, (Object<'py>,))> {
        let rest = PySlice::new(
            py,
            self.next.load(Ordering::Relaxed) as isize,
            isize::MAX,
            1,
        );
        let rest = self.array.bind(py).as_any().get_item(rest)?;
        Ok((py.import("builtins")?.getattr("iter")?, (rest,)))
    }
}

/// The element that `item` gives for these arguments, if it can be read on the spot.
fn try_item(array: &Array, args: &Bound<'_, PyTuple>) -> Option<Scalar> {
    if let (1, 1) = (args.len(), array.ndim()) {
        return host::try_get(array, &[plain_int(&*args.get_borrowed_item(0).ok()?)?]);
    }
    let mut given: Dims<i64> = plain_ints(args)?;
    if given.len() != array.ndim() {
        // One position counts through all the elements, and the only element needs none.
        let mut rest = match given[..] {
            [] if array.size() == 1 => 0,
            [position] => IndexMode::Checked.resolve(position, array.size())?,
            _ => return None,
        };
        given.resize(array.ndim(), 0);
        for (position, extent) in given.iter_mut().zip(array.shape()).rev() {
            (*position, rest) = ((rest % extent) as i64, rest / extent);
        }
    }
    host::try_get(array, &given)
}

#[pymethods]
impl NpArray {
    fn __iter__(this: &Bound<'_, Self>) -> PyResult<NpIterator> {
        // An array with no axes has no items.
        this.as_super().get().__len__()?;
        Ok(NpIterator {
            array: this.clone().unbind(),
            next: AtomicUsize::new(0),
        })
    }

    /// Waits for the only element, or one at a position or coordinates, and gives a number.
    #[pyo3(signature = (*args), text_signature = "(self, *args)")]
    fn item<'py>(this: &Bound<'py, Self>, args: &Bound<'py, PyTuple>) -> PyResult<Object<'py>> {
        match try_item(array(this), args) {
            Some(value) => numpy::item(this.py(), value),
            None => this.call_method1(intern!(this.py(), "_item_with"), args),
        }
    }
}
