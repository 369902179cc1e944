//! Prepared copies of chosen samples.

use ndweave_kernel::IndexMode;
use ndweave_layout::{DType, Device, Result, ensure};

use super::epoch::{Epoch, first_arrays};
use super::plan::TransferPlan;
use super::sampling::{
    NAME, Strategy, check_indices, gather, random_indices, staging_for, transfer_each,
};
use super::views::batch_first_pair;
use super::{batch_size, transfer};
use crate::array::{operator, start};
use crate::{Array, Task, tape, with_device};

/// A prepared copy of chosen samples. See [`shuffler`].
pub struct Shuffler {
    input: Array,
    output: Array,
    strategy: Strategy,
    plan: TransferPlan,
    /// Room for the indices: an array in main memory, followed by one on the input's GPU if it has one.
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
        let [from, to] = batch_first_pair(input, output)?;
        let (strategy, slots) = (Strategy::choose(&from, &to), to.shape()[0]);
        ensure!(slots > 0, Value, "the target has no room for a sample");
        let staging = (strategy == Strategy::Staged).then(|| staging_for(&from, slots));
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
            plan: TransferPlan::prepared(staging.as_ref().unwrap_or(&from), &to)?,
            input: input.clone(),
            output: output.clone(),
            strategy,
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
    /// [`random`](crate::random).
    pub fn run_random(&self) -> Result<&Array> {
        (self.run_between(&self.input, &self.output, None)).map(|()| &self.output)
    }

    /// As `run`, or as `run_random` if there are no indices, on the given handles. Python passes its
    /// views, which may have been moved since.
    #[doc(hidden)]
    pub fn run_between(
        &self,
        input: &Array,
        output: &Array,
        indices: Option<Vec<i64>>,
    ) -> Result<()> {
        operator(NAME, &[input, output], || {
            let [from, to] = batch_first_pair(input, output)?;
            let (available, slots) = (from.shape()[0], to.shape()[0]);
            let indices =
                indices.map_or_else(|| random_indices(available.min(slots), available), Ok)?;
            let count = indices.len();
            ensure!(
                count <= slots,
                Shape,
                "{count} indices are too many for a target of {slots} samples"
            );
            check_indices(&indices, available)?;
            self.copy(&from, indices, &to.slice(..count)?)?;
            start(&[to], "transfer")
        })
    }

    fn copy(&self, from: &Array, indices: Vec<i64>, to: &Array) -> Result<()> {
        let count = indices.len();
        if to.size() == 0 {
            return Ok(());
        } else if tape::watches([from]) || to.records_writes() {
            let indices = with_device(from.device(), || Array::from_slice(&indices, &[count]))?;
            return transfer(&from.take(&indices, 0, IndexMode::Checked)?, to).map(drop);
        } else if self.strategy == Strategy::PerSample {
            return transfer_each(&self.plan, from, &indices, to);
        }
        let write = Task::new(NAME).write(&self.indices[0]).without_backups();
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
        gather(from, &indices, &staging).and_then(|()| self.plan.run(&staging, to))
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
        self.epoch_with(&[]).map(first_arrays)
    }

    /// As [`Batcher::epoch_with`](super::Batcher::epoch_with), in a random order.
    pub fn epoch_with(
        &self,
        others: &[&Array],
    ) -> Result<impl Iterator<Item = Result<Vec<Array>>> + use<>> {
        let size = batch_size(&self.output)?;
        Epoch::like_output(&self.input, &self.output, others, size, true)
    }
}
