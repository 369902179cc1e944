//! Prepared copies of chosen samples.

use ndweave_kernel::{IndexMode, IndexedAxis, Primitive};
use ndweave_layout::{DType, Device, Layout, Result, ensure, error};
use rustc_hash::FxHashMap;

use super::batcher::as_samples;
use super::epoch::Epoch;
use super::route::Route;
use super::{batch_size, transfer};
use crate::array::operator;
use crate::buffer::Origin;
use crate::device::are_together;
use crate::ops::run_primitive;
use crate::{Array, Task, random, runtime, tape, with_device};

const NAME: &str = "shuffler";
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
pub(super) fn index_list(count: usize) -> Result<Vec<i64>> {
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

/// A prepared copy of chosen samples. See [`shuffler`].
pub struct Shuffler {
    input: Array,
    output: Array,
    method: Method,
    route: Route,
    /// In main memory, and then on the input's device if that is another.
    indices: Vec<Array>,
    staging: Option<Array>,
}

/// Prepares copies of chosen samples of `input` to the first slots of `output`.
///
/// ```
/// # use ndweave_array::{*, tensor::*};
/// let (x, y) = (Array::arange(10, 15, 1, DType::U8)?, Array::zeros(&[3], DType::F32)?);
/// let pick = shuffler(&x, &y)?;
/// assert_eq!(pick.run(&[4, 0])?.to_vec::<f32>()?, [14., 10., 0.]);
/// assert!(pick.run(&[1, 5]).is_err());
/// assert!(pick.run_random()?.min(..)?.item::<f32>()? >= 10.);
/// assert_eq!((pick.input().size(), pick.output().size()), (5, 3));
/// # Ok::<(), Error>(())
/// ```
pub fn shuffler(input: &Array, output: &Array) -> Result<Shuffler> {
    operator(NAME, &[input, output], || {
        let [from, to] = as_samples(input, output)?;
        let (method, slots) = (Method::choose(&from, &to), to.shape()[0]);
        ensure!(slots > 0, Value, "the target has no room for a sample");
        let staging = (method == Method::Staged).then(|| staging_for(&from, slots));
        let staging = staging.transpose()?;
        let mut indices = Vec::new();
        let elsewhere = Some(from.device()).filter(|device| !device.is_host());
        for device in [Device::default()].into_iter().chain(elsewhere) {
            indices.push(with_device(device, || Array::empty(&[slots], DType::I64))?);
        }
        indices
            .iter()
            .chain([input])
            .try_for_each(Array::allocate)?;
        Ok(Shuffler {
            route: Route::prepared(staging.as_ref().unwrap_or(&from), &to)?,
            input: input.clone(),
            output: output.clone(),
            method,
            indices,
            staging,
        })
    })
}

impl Shuffler {
    /// The array that is read.
    pub fn input(&self) -> &Array {
        &self.input
    }

    /// The array that is written.
    pub fn output(&self) -> &Array {
        &self.output
    }

    /// Starts copying sample `indices[i]` of the input to slot `i` of the output, and returns the
    /// output. After a bad index nothing has been written.
    pub fn run(&self, indices: &[usize]) -> Result<&Array> {
        let index = |&index: &usize| index.try_into().unwrap_or(i64::MAX);
        let indices = indices.iter().map(index).collect();
        (self.run_between(&self.input, &self.output, Some(indices))).map(|()| &self.output)
    }

    /// As [`Shuffler::run`], with as many different samples as fit, from the generator of
    /// [`random`].
    pub fn run_random(&self) -> Result<&Array> {
        (self.run_between(&self.input, &self.output, None)).map(|()| &self.output)
    }

    /// Either way of running, for the input and the output wherever they have been moved to.
    #[doc(hidden)]
    pub fn run_between(
        &self,
        input: &Array,
        output: &Array,
        indices: Option<Vec<i64>>,
    ) -> Result<()> {
        operator(NAME, &[input, output], || {
            let [from, to] = as_samples(input, output)?;
            let (had, slots) = (from.shape()[0], to.shape()[0]);
            let indices = indices.map_or_else(|| draw(had.min(slots), had), Ok)?;
            let count = indices.len();
            ensure!(
                count <= slots,
                Shape,
                "{count} indices are too many for a target of {slots} samples"
            );
            check_indices(&indices, had)?;
            self.copy(&from, indices, &to.slice(..count)?)?;
            runtime::start(&[to], "transfer")
        })
    }

    fn copy(&self, from: &Array, indices: Vec<i64>, to: &Array) -> Result<()> {
        let count = indices.len();
        if to.size() == 0 {
            return Ok(());
        } else if tape::watches([from]) || to.records_writes() {
            let indices = with_device(from.device(), || Array::from_slice(&indices, &[count]))?;
            return transfer(&from.take(&indices, 0, IndexMode::Checked)?, to).map(drop);
        } else if self.method == Method::OneByOne {
            return one_by_one(&self.route, from, &indices, to);
        }
        let write = Task::new(NAME).write(&self.indices[0]);
        write.push(move |_, mut outputs| {
            outputs.get(0)?[..count].copy_from_slice(&indices);
            Ok(())
        })?;
        let indices = &self.indices[self.indices.len() - 1];
        indices.assign(&self.indices[0])?;
        let indices = indices.slice(..count)?;
        let Some(staging) = &self.staging else {
            return gather(from, &indices, to);
        };
        let staging = staging.slice(..count)?;
        gather(from, &indices, &staging).and_then(|()| self.route.run(&staging, to))
    }

    /// As [`Batcher::epoch`](super::Batcher::epoch), in a random order.
    ///
    /// ```
    /// # use ndweave_array::{*, tensor::*};
    /// let (x, y) = (Array::arange(0, 5, 1, DType::I32)?, Array::zeros(&[2], DType::I32)?);
    /// let (pick, mut total) = (shuffler(&x, &y)?, 0);
    /// for batch in pick.epoch()? {
    ///     total += batch?.to_vec::<i32>()?.iter().sum::<i32>();
    /// }
    /// assert_eq!(total, 10);
    ///
    /// for batch in pick.epoch_with(&[&x])? {
    ///     let batch = batch?;
    ///     assert_eq!(batch[0].to_vec::<i32>()?, batch[1].to_vec::<i32>()?);
    /// }
    /// # Ok::<(), Error>(())
    /// ```
    pub fn epoch(&self) -> Result<impl Iterator<Item = Result<Array>> + use<>> {
        Ok(self.epoch_with(&[])?.map(|batch| Ok(batch?.swap_remove(0))))
    }

    /// As [`Batcher::epoch_with`](super::Batcher::epoch_with), in a random order.
    pub fn epoch_with(
        &self,
        others: &[&Array],
    ) -> Result<impl Iterator<Item = Result<Vec<Array>>> + use<>> {
        let size = batch_size(&self.output)?;
        Epoch::beside(&self.input, &self.output, others, size, true)
    }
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
