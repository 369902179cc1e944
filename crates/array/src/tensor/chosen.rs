//! Choosing samples and fetching them, for shufflers and for epochs.

use ndweave_kernel::{IndexMode, IndexedAxis, Primitive};
use ndweave_layout::{Layout, Result, error};
use rustc_hash::FxHashMap;

use super::route::Route;
use crate::buffer::Origin;
use crate::device::are_together;
use crate::ops::run_primitive;
use crate::{Array, random};

pub(super) const NAME: &str = "shuffler";
/// Elements in a sample that is worth a kernel of its own.
const LARGE_SAMPLE: usize = 32 << 10;

/// How chosen samples get from one array to another. Both have their batch axes first.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    /// A gather does all that there is to do.
    Gather,
    /// Each sample is a transfer.
    OneByOne,
    /// A gather brings the samples together as they are, and a transfer takes them on.
    Staged,
}

impl Method {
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
            Self::OneByOne
        } else {
            Self::Staged
        }
    }
}

/// Room for `count` samples of `from`, as they lie there.
pub(super) fn staging_for(from: &Array, count: usize) -> Result<Array> {
    let mut shape = from.layout().shape.clone();
    shape[0] = count;
    ndweave_layout::checked_size(&shape)?;
    let layout = Layout::in_order(&shape, &from.layout().order());
    Array::in_layout(layout, from.dtype(), from.device(), Origin::Result)
}

/// Writes the samples at `indices`, which are in range, to an array of the same dtype that is clear
/// of `from` and has as many samples.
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
    // In the target's order, the axes of a sample merge into runs.
    let order = to.layout().order();
    let [from, indices, target] = [(from, &first), (indices, &spread), (to, to.layout())]
        .map(|(array, layout)| array.view(layout.permuted(&order)));
    // Memory that is read in no order is slow to come.
    let cost = to.size().saturating_mul(4);
    run_primitive(NAME, primitive, &[&from, &indices], &[&target], cost)
}

pub(super) fn one_by_one(route: &Route, from: &Array, indices: &[i64], to: &Array) -> Result<()> {
    let mut slots = (0..).zip(indices);
    slots.try_for_each(|(slot, &index)| route.run(&from.at(index)?, &to.at(slot)?))
}

/// Room for `count` indices.
fn index_list(count: usize) -> Result<Vec<i64>> {
    let mut list = Vec::new();
    match list.try_reserve_exact(count) {
        Ok(()) => Ok(list),
        Err(_) => Err(error!(OutOfMemory, "cannot allocate {count} indices")),
    }
}

/// `count` of `0..among` in a random order, by Fisher and Yates's method.
pub(super) fn draw(count: usize, among: usize) -> Result<Vec<i64>> {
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
    // Of the positions that are not drawn, only those that a swap has touched are kept.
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
