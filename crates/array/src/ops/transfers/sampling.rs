//! Choosing samples at random and copying samples by index, for shufflers and epochs.

use ndweave_kernel::{IndexMode, IndexedAxis, Primitive};
use ndweave_layout::{Layout, Result, error};
use rustc_hash::FxHashMap;

use super::plan::TransferPlan;
use crate::ops::run_primitive;
use crate::runtime::Origin;
use crate::runtime::are_together;
use crate::{Array, random};

pub(super) const NAME: &str = "shuffler";
/// A sample with this many elements is large enough to be worth a kernel launch of its own.
const LARGE_SAMPLE: usize = 32 << 10;

/// How samples are copied by index from one array to another. Both have their batch axes first.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Strategy {
    /// One gather writes straight to the target, since nothing has to be converted.
    Gather,
    /// Each sample is converted and copied by a transfer of its own.
    PerSample,
    /// A gather fills a staging array, and one transfer converts and copies that.
    Staged,
}

impl Strategy {
    pub fn choose(from: &Array, to: &Array) -> Self {
        let order = |array: &Array| {
            let mut order = array.layout().order();
            order.retain(|axis| *axis != 0);
            order
        };
        if !are_together(from.device(), to.device()) || from.shares_buffer(to) || from.overlaps(to)
        {
            Self::Staged
        } else if from.dtype() == to.dtype() && order(from) == order(to) {
            Self::Gather
        } else if to.shape()[1..].iter().product::<usize>() >= LARGE_SAMPLE
            && [from, to].iter().all(|it| it.layout().order()[0] == 0)
        {
            Self::PerSample
        } else {
            Self::Staged
        }
    }
}

/// An array for `count` samples of `from`, with its dtype, axis order and device.
pub(super) fn staging_for(from: &Array, count: usize) -> Result<Array> {
    let mut shape = from.layout().shape.clone();
    shape[0] = count;
    ndweave_layout::checked_size(&shape)?;
    let layout = Layout::in_order(&shape, &from.layout().order());
    Array::in_layout(layout, from.dtype(), from.device(), Origin::Result)
}

/// Writes the samples at `indices` to `to`, which must have one slot for each index, have the dtype
/// of `from`, and not overlap it.
pub(super) fn gather(from: &Array, indices: &Array, to: &Array) -> Result<()> {
    assert!(from.shape()[1..] == to.shape()[1..] && indices.shape() == &to.shape()[..1]);
    assert!(from.dtype() == to.dtype() && !from.overlaps(to));
    to.prepare_to_write()?;
    let (mut first, mut spread) = (from.layout().clone(), indices.layout().clone());
    (first.shape[0], first.strides[0]) = (to.shape()[0], 0);
    (1..to.ndim()).for_each(|axis| spread.insert_axis(axis, to.shape()[axis]));
    let axis = IndexedAxis {
        axis: 0,
        extent: from.shape()[0],
        stride: from.strides()[0],
    };
    let primitive = Primitive::Gather {
        axes: [axis][..].into(),
        mode: IndexMode::Checked,
    };
    // With the axes in the target's memory order, the back end can merge those of a sample into one.
    let order = to.layout().order();
    let [from, indices, target] = [(from, &first), (indices, &spread), (to, to.layout())]
        .map(|(array, layout)| array.view(layout.permuted(&order)));
    // Random access misses the cache, so each element costs more than in a plain copy.
    let cost = to.size().saturating_mul(4);
    run_primitive(NAME, primitive, &[&from, &indices], &[&target], cost)
}

pub(super) fn transfer_each(
    plan: &TransferPlan,
    from: &Array,
    indices: &[i64],
    to: &Array,
) -> Result<()> {
    let mut slots = (0..).zip(indices);
    slots.try_for_each(|(slot, &index)| plan.run(&from.at(index)?, &to.at(slot)?))
}

/// An empty vector with capacity for `count` indices.
fn index_list(count: usize) -> Result<Vec<i64>> {
    let mut list = Vec::new();
    match list.try_reserve_exact(count) {
        Ok(()) => Ok(list),
        Err(_) => Err(error!(OutOfMemory, "cannot allocate {count} indices")),
    }
}

/// `count` different numbers from `0..among` in a random order, by a partial Fisher-Yates shuffle.
pub(super) fn random_indices(count: usize, among: usize) -> Result<Vec<i64>> {
    let pick = |(at, bits): (usize, u64)| {
        (
            at,
            at + ((u128::from(bits) * (among - at) as u128) >> 64) as usize,
        )
    };
    let (swaps, mut drawn) = (
        random::host_bits(count)?.enumerate().map(pick),
        index_list(count)?,
    );
    drawn.extend(0..count as i64);
    // Positions from `count` on are stored only once a swap touches them, so that choosing a few
    // samples from a large data set takes little time and memory.
    let mut beyond = FxHashMap::default();
    for (at, other) in swaps {
        match other < count {
            true => drawn.swap(at, other),
            false => drawn[at] = beyond.insert(other, drawn[at]).unwrap_or(other as i64),
        }
    }
    Ok(drawn)
}

pub(super) fn check_indices(indices: &[i64], count: usize) -> Result<()> {
    match indices.iter().find(|it| !(0..count as i64).contains(it)) {
        Some(index) => Err(error!(
            Index,
            "there is no sample {index}: the source has {count}, which are counted from 0"
        )),
        None => Ok(()),
    }
}
