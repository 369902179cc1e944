//! Resizes an image with a separable filter, one axis after the other.

mod fixed_point;
mod taps;

use std::ops::{AddAssign, Mul};

use ndweave_layout::Result;
use taps::Taps;
pub(crate) use taps::{cubic, lanczos};

use crate::zeros;

/// How new pixels are made from old ones. Each is OpenCV's method of that name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interpolation {
    /// The pixel under the new one's top left corner.
    Nearest,
    /// Between 2 by 2 pixels, with centres at half pixels and no antialiasing.
    Bilinear,
    /// Over 4 by 4 pixels.
    Bicubic,
    /// The mean over what a new pixel covers. It is the one to shrink with.
    Area,
    /// Over 8 by 8 pixels.
    Lanczos,
}

/// The weights that take images of one size to another.
pub struct Resizer {
    rows: Taps,
    columns: Taps,
    old_width: usize,
    has_two_taps: bool,
}

impl Resizer {
    /// Sizes are a height and a width that [`check_size`](crate::check_size) accepts.
    pub fn new(old: [usize; 2], new: [usize; 2], interpolation: Interpolation) -> Self {
        let shrinks = new[0] <= old[0] && new[1] <= old[1];
        let taps = |axis: usize| Taps::new(old[axis], new[axis], interpolation, shrinks);
        Self {
            rows: taps(0),
            columns: taps(1),
            old_width: old[1],
            has_two_taps: interpolation == Interpolation::Bilinear
                || interpolation == Interpolation::Area && !shrinks,
        }
    }

    /// Makes only the part of the new image that has this top left corner and size.
    pub(crate) fn cropped(mut self, corner: [usize; 2], size: [usize; 2]) -> Self {
        self.rows.keep(corner[0], size[0]);
        self.columns.keep(corner[1], size[1]);
        self
    }

    /// The adjoint of [`Resizer::new`], which takes a gradient from the new size to the old.
    pub fn adjoint(old: [usize; 2], new: [usize; 2], interpolation: Interpolation) -> Self {
        let forward = Self::new(old, new, interpolation);
        Self {
            rows: forward.rows.transposed(old[0]),
            columns: forward.columns.transposed(old[1]),
            old_width: new[1],
            has_two_taps: false,
        }
    }
}

/// A type of sample that can be resized.
pub trait Sample: Sized {
    /// Fills `to` with whole rows of the resized `image`, from row `first` on.
    fn resize(
        with: &Resizer,
        image: &[Self],
        channels: usize,
        first: usize,
        to: &mut [Self],
    ) -> Result<()>;
}

impl Sample for u8 {
    fn resize(
        with: &Resizer,
        image: &[u8],
        channels: usize,
        first: usize,
        to: &mut [u8],
    ) -> Result<()> {
        if with.has_two_taps {
            return fixed_point::resize(with, image, channels, first, to);
        }
        let round = |sum: f32| (sum + 0.5) as u8;
        weigh(
            with,
            image,
            channels,
            first,
            to,
            |weight| weight as f32,
            round,
        )
    }
}

impl Sample for f32 {
    fn resize(
        with: &Resizer,
        image: &[f32],
        channels: usize,
        first: usize,
        to: &mut [f32],
    ) -> Result<()> {
        weigh(
            with,
            image,
            channels,
            first,
            to,
            |weight| weight as f32,
            |sum| sum,
        )
    }
}

impl Sample for f64 {
    fn resize(
        with: &Resizer,
        image: &[f64],
        channels: usize,
        first: usize,
        to: &mut [f64],
    ) -> Result<()> {
        weigh(with, image, channels, first, to, |weight| weight, |sum| sum)
    }
}

/// Rows are combined first, since that vectorises, and leaves fewer to go along when shrinking.
fn weigh<T: Copy, Sum: Copy + Default + From<T> + Mul<Output = Sum> + AddAssign>(
    with: &Resizer,
    image: &[T],
    channels: usize,
    first: usize,
    to: &mut [T],
    narrow: impl Fn(f64) -> Sum,
    finish: impl Fn(Sum) -> T,
) -> Result<()> {
    let mut combined = zeros::<Sum>(with.old_width * channels)?;
    for (row, to) in (first..).zip(to.chunks_exact_mut(with.columns.rows().len() * channels)) {
        combined.fill(Sum::default());
        for tap in with.rows.row(row) {
            let (old, weight) = (&image[tap.at * combined.len()..], narrow(tap.weight));
            for (sum, &sample) in combined.iter_mut().zip(old) {
                *sum += Sum::from(sample) * weight;
            }
        }
        let pixels = with.columns.rows().zip(to.chunks_exact_mut(channels));
        if channels == 3 {
            let old = combined.as_chunks::<3>().0;
            for (taps, pixel) in pixels {
                let mut sums = [Sum::default(); 3];
                for tap in taps {
                    for (sum, sample) in sums.iter_mut().zip(old[tap.at]) {
                        *sum += sample * narrow(tap.weight);
                    }
                }
                pixel.copy_from_slice(&sums.map(&finish));
            }
            continue;
        }
        for (taps, pixel) in pixels {
            for (channel, sample) in pixel.iter_mut().enumerate() {
                let mut sum = Sum::default();
                for tap in taps {
                    sum += combined[tap.at * channels + channel] * narrow(tap.weight);
                }
                *sample = finish(sum);
            }
        }
    }
    Ok(())
}
