//! Updates with sparse arrays.

use ndweave_array::sparse::{Rows, fall_back};
use ndweave_array::{Array, Storage};
use ndweave_layout::Result;

/// What an optimiser does about a row-sparse gradient.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum SparseUpdate {
    /// It has no sparse form.
    DenseOnly,
    /// It updates every row.
    Eager,
    /// It updates only the gradient's rows, if the state is stored as the weights are.
    Lazy,
    /// As `Lazy` for row-sparse weights, and `Eager` for others.
    LazyInSparseWeights,
}

impl From<bool> for SparseUpdate {
    fn from(is_lazy: bool) -> Self {
        if is_lazy { Self::Lazy } else { Self::Eager }
    }
}

/// Runs a dense update on `x`: the weights, the gradient, and the state that it changes in place.
pub(super) fn update(
    name: &'static str,
    laziness: SparseUpdate,
    x: &[&Array],
    out: &[&Array],
    dense: impl FnOnce(&[&Array]) -> Result<Array>,
) -> Result<Array> {
    let (weight, state) = (x[0], &x[2..]);
    let suits_weight = match laziness {
        SparseUpdate::Lazy => weight.storage() != Storage::Csr,
        SparseUpdate::LazyInSparseWeights => weight.storage() == Storage::RowSparse,
        SparseUpdate::Eager | SparseUpdate::DenseOnly => false,
    };
    let is_lazy = suits_weight
        && x[1].storage() == Storage::RowSparse
        && state.iter().all(|it| it.storage() == weight.storage());
    let rows = is_lazy.then(|| Rows::of(x[1])).transpose()?;
    let read = |&array: &&Array| match (&rows, laziness) {
        (Some(rows), _) => rows.read(array),
        (None, SparseUpdate::DenseOnly) => fall_back(name, array),
        (None, _) => array.clone().into_storage(Storage::Dense),
    };
    let mut given = x.iter().map(read).collect::<Result<Vec<_>>>()?;
    let updated = dense(&given.iter().collect::<Vec<_>>())?;
    // Without a handle, the copy of the gradient is never stored.
    given.drain(..2);
    let mut changes = state.iter().zip(&given);
    let Some(rows) = rows else {
        changes.try_for_each(|(state, changed)| state.assign(changed))?;
        let is_kept = laziness != SparseUpdate::DenseOnly && out.is_empty();
        return updated.into_storage(if is_kept {
            weight.storage()
        } else {
            Storage::Dense
        });
    };
    let result = match out {
        [out] if out.is_same_view(weight) => weight.clone(),
        _ => weight.copy()?,
    };
    // The weights need every step, so asking for them first makes one kernel of all.
    rows.write(&result, &updated)?;
    changes.try_for_each(|(state, changed)| rows.write(state, changed))?;
    Ok(result)
}
