//! Operations on vectors of `int64` indices, from which those on sparse structure are composed.

use ndweave_kernel::{IndexMode, Primitive, Sparse};
use ndweave_layout::{DType, Result, ensure};

use crate::ops::gather::as_indices;
use crate::ops::run_primitive;
use crate::{Array, Slice};

/// Issues a routine, whose inputs may be empty.
pub(super) fn run(routine: Sparse, inputs: &[&Array], outputs: &[&Array]) -> Result<()> {
    let inputs = inputs.iter().map(|input| contiguous(input));
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    let (name, size) = match routine {
        Sparse::Check { .. } => ("check_format", inputs.iter().map(Array::size).sum()),
        Sparse::Search | Sparse::Distinct { .. } => ("sparse", 4 * outputs[0].size()),
        Sparse::Product { .. } => {
            let terms = inputs[1].size() + inputs[0].size() + outputs[0].shape()[0];
            ("dot", terms.saturating_mul(1 + outputs[0].shape()[1] / 8))
        }
    };
    let inputs: Vec<_> = inputs.iter().collect();
    run_primitive(
        name,
        Primitive::Sparse(routine),
        &inputs,
        outputs,
        size.saturating_mul(8),
    )
}

pub(super) fn contiguous(array: &Array) -> Result<Array> {
    match array.is_contiguous() {
        true => Ok(array.clone()),
        false => {
            let copy = array.new_result(array.shape(), array.dtype())?;
            copy.assign(array)?;
            Ok(copy)
        }
    }
}

/// `0..count`.
pub(super) fn numbers(count: usize) -> Result<Array> {
    Array::arange(0, count, 1, DType::I64)
}

/// The slices at positions that are known to be in range.
pub(super) fn pick(array: &Array, positions: &Array) -> Result<Array> {
    array.take(positions, 0, IndexMode::Clip)
}

/// Each element's excess over the one before it.
pub(super) fn differences(array: &Array) -> Result<Array> {
    array.slice(1..)?.sub(array.slice(Slice::from(..-1))?)
}

/// 0, and then the running sums.
pub(super) fn offsets(lengths: &Array) -> Result<Array> {
    let offsets = Array::zeros(&[lengths.size() + 1], DType::I64)?;
    offsets.slice(1..)?.assign(lengths.cumsum(0)?)?;
    Ok(offsets)
}

/// For each of `values`, how many of `sorted` are less.
pub(super) fn search(sorted: &Array, values: &Array) -> Result<Array> {
    let counts = values.new_result(values.shape(), DType::I64)?;
    run(Sparse::Search, &[sorted, values], &[&counts])?;
    Ok(counts)
}

/// Where each of `values` is in `sorted`, and whether it is there at all.
pub(super) fn locate(sorted: &Array, values: &Array) -> Result<(Array, Array)> {
    let positions = search(sorted, values)?;
    let is_there = match sorted.size() {
        0 => Array::zeros(values.shape(), DType::Bool)?,
        _ => pick(sorted, &positions)?.eq(values)?,
    };
    Ok((positions, is_there))
}

/// Some keys without their repeats.
#[derive(Clone)]
pub(super) struct Distinct {
    /// In order.
    pub keys: Array,
    /// For each of the original keys, its position in `keys`.
    pub ranks: Array,
}

impl Distinct {
    /// Waits for the keys, which lie in `0..extent`.
    pub fn of(keys: &Array, extent: usize) -> Result<Self> {
        let new = |length| keys.new_result(&[length], DType::I64);
        let (ranks, room, count) = (new(keys.size())?, new(keys.size().min(extent))?, new(1)?);
        if keys.size() == 0 {
            return Ok(Self { keys: room, ranks });
        }
        run(
            Sparse::Distinct { extent },
            &[keys],
            &[&ranks, &room, &count],
        )?;
        let keys = room.slice(..count.item::<i64>()?)?;
        let is_wasteful = keys.size() < room.size() / 2;
        let keys = if is_wasteful { keys.copy()? } else { keys };
        Ok(Self { keys, ranks })
    }
}

/// A user's indices along the first axis, as a vector of positions in `0..extent`.
pub(super) fn resolve(indices: &Array, extent: usize, mode: IndexMode) -> Result<Array> {
    let indices = as_indices(indices)?.reshape(&[indices.size()])?;
    if indices.size() == 0 {
        return Ok(indices);
    }
    ensure!(
        extent > 0,
        Index,
        "no index is in range for axis 0, which has length 0"
    );
    match mode {
        IndexMode::Clip => indices.clip(0, extent - 1),
        IndexMode::Wrap => indices.rem(extent),
        // Gathering zeros does the checking, and its failure passes on to the sum.
        _ => {
            let zeros = Array::zeros(&[], DType::I64)?.broadcast_to(&[extent])?;
            indices.rem(extent)?.add(zeros.take(&indices, 0, mode)?)
        }
    }
}
