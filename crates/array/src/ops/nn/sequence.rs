//! Operators on a padded batch of sequences that have different lengths.

use ndweave_layout::{Result, Scalar, Tuple, ensure};

use super::normalisation::along_axis;
use crate::ops::composite::{check_rank, check_shape, composite, positions};
use crate::ops::gather::as_indices;
use crate::{Array, IndexMode};

/// Which of an array's first two axes holds the steps of its sequences. The other is the batch.
/// [`sequence_mask`] has an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SequenceLayout {
    /// (steps, batch, ...).
    #[default]
    TimeMajor,
    /// (batch, steps, ...).
    BatchMajor,
}

impl SequenceLayout {
    fn time_axis(self) -> usize {
        usize::from(self == Self::BatchMajor)
    }

    /// The number of each step and the length of each sequence, as arrays that broadcast with `x`.
    fn steps_and_lengths(self, x: &Array, lengths: &Array) -> Result<(Array, Array)> {
        check_rank(
            x,
            "x",
            2,
            ["(steps, batch, ...)", "(batch, steps, ...)"][self.time_axis()],
        )?;
        let (time, batch) = (self.time_axis(), 1 - self.time_axis());
        check_shape(
            lengths,
            "lengths",
            &[x.shape()[batch]],
            "one for each sequence",
        )?;
        let steps = x.shape()[time];
        Ok((
            along_axis(&positions(steps)?, time, x.ndim())?,
            along_axis(&as_indices(lengths)?.clip(0, steps)?, batch, x.ndim())?,
        ))
    }
}

/// `x` with `value` at the steps beyond each sequence's length.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let (x, lengths) = (Array::from_slice(&[1, 2, 3, 4, 5, 6], &[2, 3])?, Array::from_slice(&[3, 2], &[2])?);
/// let layout = SequenceLayout::BatchMajor;
/// assert_eq!(sequence_mask(&x, &lengths, 0, layout)?.to_vec::<i32>()?, [1, 2, 3, 4, 5, 0]);
/// assert_eq!(sequence_last(&x, &lengths, layout)?.to_vec::<i32>()?, [3, 5]);
/// assert_eq!(sequence_reverse(&x, &lengths, layout)?.to_vec::<i32>()?, [3, 2, 1, 5, 4, 6]);
/// # Ok::<(), Error>(())
/// ```
pub fn sequence_mask(
    x: &Array,
    lengths: &Array,
    value: impl Into<Scalar>,
    layout: SequenceLayout,
) -> Result<Array> {
    composite("sequence_mask", &[x, lengths], || {
        let (steps, lengths) = layout.steps_and_lengths(x, lengths)?;
        let value = Array::full(&[], value, x.dtype())?;
        steps.lt(lengths)?.select(x, value)
    })
}

/// The last step of each sequence. Lengths are clipped to between 1 and the number of steps.
/// [`sequence_mask`] has an example.
pub fn sequence_last(x: &Array, lengths: &Array, layout: SequenceLayout) -> Result<Array> {
    composite("sequence_last", &[x, lengths], || {
        let (steps, lengths) = layout.steps_and_lengths(x, lengths)?;
        ensure!(
            steps.size() > 0,
            Shape,
            "sequences of the shape {} have no last step",
            Tuple(x.shape())
        );
        let time = layout.time_axis() as isize;
        x.take_along_axis(&lengths.sub(1)?, time, IndexMode::Clip)?
            .squeeze(&[time])
    })
}

/// Each sequence in reverse, with the steps beyond its length left where they are.
/// [`sequence_mask`] has an example.
pub fn sequence_reverse(x: &Array, lengths: &Array, layout: SequenceLayout) -> Result<Array> {
    composite("sequence_reverse", &[x, lengths], || {
        let (steps, lengths) = layout.steps_and_lengths(x, lengths)?;
        let mirrored = lengths.sub(1)?.sub(&steps)?;
        let sources = mirrored.ge(0)?.select(&mirrored, steps)?;
        x.take_along_axis(&sources, layout.time_axis() as isize, IndexMode::Clip)
    })
}
