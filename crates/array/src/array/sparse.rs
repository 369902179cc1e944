//! The seam through which the lower layers reach sparse storage.
//!
//! Sparse operators are composed of dense ones, so they live above, in `ops::sparse`. But an
//! elementwise call, a view or a gradient must do something else when an operand is sparse. Each
//! sparse array therefore carries a table of that code, much as a trait object carries its methods.

use std::cell::Cell;

use ndweave_kernel::Reduce;
use ndweave_layout::{AxisSet, Device, Result, Slice, Storage};

use super::{Array, Call, Contents};
use crate::runtime::{op_scope, scoped};

/// The sparse forms of the operations that are defined below `ops`.
pub(crate) struct SparseOps {
    /// [`Call::compute_over`], with a sparse operand.
    pub compute: fn(&Call<'_>, &[usize]) -> Result<Array>,
    /// [`Call::compute_into`], with a sparse operand or target.
    pub compute_into: fn(&Call<'_>, &Array) -> Result<()>,
    /// [`Call::fold`], with a sparse operand.
    pub reduce: fn(&Call<'_>, Reduce, AxisSet) -> Result<Array>,
    pub wait_to_read: fn(&Array) -> Result<()>,
    /// A copy of any array, in that storage type.
    pub to_storage: fn(&Array, Storage) -> Result<Array>,
    /// Zeros like any array, in that storage type.
    pub zeros_like: fn(&Array, Storage) -> Result<Array>,
    pub to_device: fn(&Array, Device) -> Result<Array>,
    /// A range of each leading axis.
    pub slice: fn(&Array, &[Slice]) -> Result<Array>,
    pub transpose: fn(&Array) -> Result<Array>,
}

impl Array {
    /// `None` unless the array is sparse.
    #[inline]
    pub(crate) fn sparse_ops(&self) -> Option<&'static SparseOps> {
        match self.contents()? {
            Contents::Sparse(_, ops) => Some(ops),
            Contents::Error(_) => None,
        }
    }

    /// The array itself if it is dense, and otherwise a dense copy.
    #[inline]
    pub(crate) fn into_dense(self) -> Result<Self> {
        match self.sparse_ops() {
            Some(sparse) => (sparse.to_storage)(&self, Storage::Dense),
            None => Ok(self),
        }
    }

    /// The array itself if it is stored as `model` is, and otherwise a copy that is.
    pub(crate) fn into_storage_of(self, model: &Self) -> Result<Self> {
        match model.sparse_ops() {
            _ if self.storage() == model.storage() => Ok(self),
            Some(sparse) => (sparse.to_storage)(&self, model.storage()),
            None => self.into_dense(),
        }
    }
}

/// As [`operator`](super::operator), for an operator that takes sparse operands.
#[inline]
pub(crate) fn sparse_operator<R>(
    name: &'static str,
    operands: &[&Array],
    body: impl FnOnce() -> Result<R>,
) -> Result<R> {
    operands
        .iter()
        .try_for_each(|operand| operand.check_exists(name))?;
    op_scope::within(body).map_err(|error| error.named(name))
}

thread_local!(static IS_QUIET: Cell<bool> = const { Cell::new(false) });

/// Runs `body` without the warning that a sparse array becomes dense.
pub fn quietly<R>(body: impl FnOnce() -> R) -> R {
    let _quiet = scoped(&IS_QUIET, true);
    body()
}

/// Whether this thread is within [`quietly`].
pub(crate) fn is_quiet() -> bool {
    IS_QUIET.get()
}
