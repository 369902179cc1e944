//! Prepared copies of consecutive samples.

use ndweave_layout::{Result, ensure};

use super::epoch::{Epoch, first_arrays};
use super::plan::TransferPlan;
use super::views::{batch_first, batch_first_pair};
use crate::Array;
use crate::array::{operator, start};

const NAME: &str = "batcher";

/// A prepared copy of consecutive samples. See [`batcher`].
#[derive(Clone)]
pub struct Batcher {
    input: Array,
    output: Array,
    size: usize,
    plan: TransferPlan,
}

/// Prepares copies of `size` samples, or of as many as the smaller array has.
///
/// ```
/// # use ndweave_array::{*, tensor::*};
/// let (x, y) = (Array::arange(0, 5, 1, DType::U8)?, Array::zeros(&[2], DType::F32)?);
/// let batches = batcher(&x, &y, None)?;
/// assert_eq!(batches.run(3, 0)?.to_vec::<f32>()?, [3., 4.]);
/// assert!(batches.run(4, 0).is_err());
/// assert_eq!((batches.input().size(), batches.output().size(), batches.size()), (5, 2, 2));
/// # Ok::<(), Error>(())
/// ```
pub fn batcher(input: &Array, output: &Array, size: impl Into<Option<usize>>) -> Result<Batcher> {
    let size = size.into();
    operator(NAME, &[input, output], || {
        let [from, to] = batch_first_pair(input, output)?;
        let (available, room) = (from.shape()[0], to.shape()[0]);
        let size = size.unwrap_or(available.min(room));
        ensure!(
            (usize::from(available > 0)..=available.min(room)).contains(&size) && room > 0,
            Value,
            "a batch of {size} samples must be at least 1, and fit both the {available} of the source \
             and the {room} of the target"
        );
        Ok(Batcher {
            plan: TransferPlan::prepared(&from.slice(..size)?, &to.slice(..size)?)?,
            input: input.clone(),
            output: output.clone(),
            size,
        })
    })
}

impl Batcher {
    /// The array that is read.
    pub fn input(&self) -> &Array {
        &self.input
    }

    /// The array that is written.
    pub fn output(&self) -> &Array {
        &self.output
    }

    /// The samples in a batch.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Starts copying a batch from sample `from` of the input on, to sample `to` of the output on,
    /// and returns the output. Positions never wrap.
    pub fn run(&self, from: usize, to: usize) -> Result<&Array> {
        (self.run_between((&self.input, from), (&self.output, to))).map(|()| &self.output)
    }

    /// As `run`, on the given handles. Python passes its views, which may have been moved since.
    #[doc(hidden)]
    pub fn run_between(&self, from: (&Array, usize), to: (&Array, usize)) -> Result<()> {
        let batch = |(array, first): (&Array, usize), end: &str| {
            let (all, size) = (batch_first(array)?, self.size);
            let count = all.shape()[0];
            ensure!(
                first.saturating_add(size) <= count,
                Index,
                "a batch of {size} from sample {first} on does not fit the {count} samples of the \
                 {end}; start at 0 to {}",
                count.saturating_sub(size)
            );
            all.slice(first..first + size)
        };
        operator(NAME, &[from.0, to.0], || {
            (self.plan).run(&batch(from, "source")?, &batch(to, "target")?)?;
            start(std::slice::from_ref(to.0), "transfer")
        })
    }

    /// Every sample once, in order, in batches of which the last may be short. Each is a new array
    /// like the output, and the next ones are prepared while the caller works.
    ///
    /// ```
    /// # use ndweave_array::{*, tensor::*};
    /// let (x, y) = (Array::arange(0, 3, 1, DType::U8)?, Array::zeros(&[2], DType::I32)?);
    /// let batches = batcher(&x, &y, None)?.epoch()?.map(|batch| batch?.to_vec::<i32>());
    /// assert_eq!(batches.collect::<Result<Vec<_>>>()?, [vec![0, 1], vec![2]]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn epoch(&self) -> Result<impl Iterator<Item = Result<Array>> + use<>> {
        self.epoch_with(&[]).map(first_arrays)
    }

    /// As [`Batcher::epoch`], with the same samples of `others` after each batch. Those keep their
    /// dtypes and layouts, and go to the output's device.
    ///
    /// ```
    /// # use ndweave_array::{*, tensor::*};
    /// let (x, labels) = (Array::zeros(&[3, 8], DType::U8)?, Array::from_slice(&[7, 8, 9], &[3])?);
    /// let batches = batcher(&x, &Array::zeros(&[2, 8], DType::F32)?, None)?;
    /// let last = batches.epoch_with(&[&labels])?.last().unwrap()?;
    /// assert_eq!((last[0].shape(), last[1].to_vec::<i32>()?), (&[1, 8][..], vec![9]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn epoch_with(
        &self,
        others: &[&Array],
    ) -> Result<impl Iterator<Item = Result<Vec<Array>>> + use<>> {
        Epoch::like_output(&self.input, &self.output, others, self.size, false)
    }
}
