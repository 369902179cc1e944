//! A pass over the samples of several arrays, in batches that are issued before they are asked for.

use std::collections::VecDeque;
use std::ops::Range;

use ndweave_layout::{DType, Device, Dims, Layout, Result, checked_size, ensure};

use super::batch_size;
use super::plan::TransferPlan;
use super::sampling::{
    Strategy, check_indices, gather, random_indices, staging_for, transfer_each,
};
use super::views::batch_first;
use crate::array::{operator, start};
use crate::runtime::Origin;
use crate::{Array, tape, with_device};

const NAME: &str = "epoch";
/// Small batches are issued in groups, which share a gather and wake the engine's threads once.
const MOST_IN_GROUP: usize = 16;
const GROUP_BYTES: usize = 4 << 20;

/// One of the arrays that an epoch goes through, and the form that its batches take.
struct BatchSource {
    /// The array, with its batch axis first.
    samples: Array,
    /// The epoch's order, on the device of the samples.
    indices: Option<Array>,
    /// The dtype of a batch. The fields below also describe a batch.
    dtype: DType,
    device: Device,
    /// The order of the axes in memory.
    order: Dims<usize>,
    batch_axis: usize,
}

impl BatchSource {
    /// Batches of `source` that are laid out like `model`.
    fn new(source: &Array, model: &Array, dtype: DType, device: Device) -> Result<Self> {
        Ok(Self {
            samples: batch_first(source)?,
            indices: None,
            dtype,
            device,
            order: model.layout().order(),
            batch_axis: model.batch_axis(),
        })
    }

    fn new_batch(&self, count: usize) -> Result<Array> {
        let mut shape = self.samples.layout().shape.clone();
        shape[0] = count;
        shape[..=self.batch_axis].rotate_left(1);
        checked_size(&shape)?;
        let layout = Layout::in_order(&shape, &self.order);
        let batch = Array::in_layout(layout, self.dtype, self.device, Origin::Result)?;
        Ok(batch.with_batch_axis(self.batch_axis))
    }

    /// Issues the work for a group of batches of `size` samples each. `group` is a range of
    /// positions in `order` if that is given, and otherwise a range of samples.
    fn issue(&self, group: Range<usize>, size: usize, order: Option<&[i64]>) -> Result<Vec<Array>> {
        let range_from = |first| first..group.end.min(first + size);
        let ranges: Vec<_> = group.clone().step_by(size).map(range_from).collect();
        let batches = ranges.iter().map(|range| self.new_batch(range.len()));
        let batches = batches.collect::<Result<Vec<_>>>()?;
        let targets = batches
            .iter()
            .map(batch_first)
            .collect::<Result<Vec<_>>>()?;
        let (from, first) = (&self.samples, &targets[0]);
        let chosen = order.zip(self.indices.as_ref());
        let strategy = chosen.map(|_| Strategy::choose(from, first));
        let mut staging = None;
        if let (Some((_, indices)), Some(Strategy::Staged)) = (chosen, strategy) {
            let all = staging.insert(staging_for(from, group.len())?);
            gather(from, &indices.slice(group.clone())?, all)?;
        }
        let write = |range: Range<usize>, to: &Array| {
            let copy = |from: Array| TransferPlan::new(&from, to)?.run(&from, to);
            match (&staging, chosen) {
                (Some(all), _) => {
                    copy(all.slice(range.start - group.start..range.end - group.start)?)
                }
                (_, None) => copy(from.slice(range)?),
                (_, Some((order, _))) if strategy == Some(Strategy::PerSample) => {
                    transfer_each(&TransferPlan::new(from, to)?, from, &order[range], to)
                }
                (_, Some((_, indices))) => gather(from, &indices.slice(range)?, to),
            }
        };
        // The batches are issued in reverse. When the first is ready the others are too, so a caller
        // that waits for each in turn sleeps only once. They are fused in pairs, since more than two
        // in one kernel would evict one another from the cache.
        for (ranges, targets) in ranges.rchunks(2).zip(targets.rchunks(2)) {
            (ranges.iter().zip(targets)).try_for_each(|(range, to)| write(range.clone(), to))?;
            start(targets, NAME)?;
        }
        Ok(batches)
    }
}

/// An iterator that gives one batch of each of its arrays at a time. Batches carry no gradient.
pub struct Epoch {
    sources: Vec<BatchSource>,
    /// The samples to take, unless they are consecutive.
    order: Option<Vec<i64>>,
    /// What has yet to be issued: positions in `order`, or else samples.
    rest: Range<usize>,
    size: usize,
    /// How many batches are issued together.
    group: usize,
    issued: VecDeque<Vec<Array>>,
}

impl Epoch {
    /// Every sample of `input` in batches like `output`, with the same samples of the `others`.
    pub fn like_output(
        input: &Array,
        output: &Array,
        others: &[&Array],
        size: usize,
        is_shuffled: bool,
    ) -> Result<Self> {
        operator(NAME, others, || {
            let (count, device) = (batch_size(input)?, output.device());
            let mut sources = vec![BatchSource::new(input, output, output.dtype(), device)?];
            for other in others {
                let has = batch_size(other)?;
                ensure!(
                    has == count,
                    Shape,
                    "an array of {has} samples cannot keep in step with one of {count}"
                );
                sources.push(BatchSource::new(other, other, other.dtype(), device)?);
            }
            let order = is_shuffled
                .then(|| random_indices(count, count))
                .transpose()?;
            Self::new(sources, order, 0..count, size)
        })
    }

    /// The samples at the indices in `order` of each array, converted to the dtype that is paired with it.
    pub fn in_order(arrays: &[(&Array, DType)], order: Vec<i64>, size: usize) -> Result<Self> {
        operator(NAME, &[], || {
            let mut sources = Vec::new();
            for &(array, dtype) in arrays {
                check_indices(&order, batch_size(array)?)?;
                sources.push(BatchSource::new(array, array, dtype, array.device())?);
            }
            let (first, count) = (order.first().map_or(0, |&it| it as usize), order.len());
            match order.windows(2).all(|pair| pair[1] == pair[0] + 1) {
                true => Self::new(sources, None, first..first + count, size),
                false => Self::new(sources, Some(order), 0..count, size),
            }
        })
    }

    fn new(
        mut sources: Vec<BatchSource>,
        order: Option<Vec<i64>>,
        rest: Range<usize>,
        size: usize,
    ) -> Result<Self> {
        let (size, mut bytes) = (size.min(rest.len()).max(1), 1usize);
        for source in &mut sources {
            let sample =
                source.samples.shape()[1..].iter().product::<usize>() * source.dtype.size();
            bytes = bytes.saturating_add(sample.saturating_mul(size));
            if let Some(order) = &order {
                let upload = || Array::from_slice(order, &[order.len()]);
                source.indices = Some(with_device(source.samples.device(), upload)?);
            }
        }
        Ok(Self {
            sources,
            order,
            rest,
            size,
            group: (GROUP_BYTES / bytes).clamp(1, MOST_IN_GROUP),
            issued: VecDeque::new(),
        })
    }

    fn issue_group(&mut self) -> Result<()> {
        let count = self.rest.len().min(self.size.saturating_mul(self.group));
        let (group, order) = (
            self.rest.start..self.rest.start + count,
            self.order.as_deref(),
        );
        let mut batches = vec![Vec::new(); count.div_ceil(self.size)];
        for source in &self.sources {
            let issued = source.issue(group.clone(), self.size, order)?;
            (batches.iter_mut().zip(issued)).for_each(|(all, batch)| all.push(batch));
        }
        self.issued.extend(batches);
        self.rest.start = group.end;
        Ok(())
    }
}

/// Unwraps the batches of an epoch that goes through just one array.
pub(super) fn first_arrays(
    epoch: impl Iterator<Item = Result<Vec<Array>>>,
) -> impl Iterator<Item = Result<Array>> {
    epoch.map(|batch| Ok(batch?.swap_remove(0)))
}

impl Iterator for Epoch {
    type Item = Result<Vec<Array>>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.issued.len() <= self.group && !self.rest.is_empty() {
            if let Err(error) = operator(NAME, &[], || tape::unrecorded(|| self.issue_group())) {
                (self.rest.start, self.issued) = (self.rest.end, VecDeque::new());
                return Some(Err(error));
            }
        }
        self.issued.pop_front().map(Ok)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let count = self.issued.len() + self.rest.len().div_ceil(self.size);
        (count, Some(count))
    }
}
