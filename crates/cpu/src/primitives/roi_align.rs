//! ROIAlign and its gradient.

use std::ops::Range;

use ndweave_kernel::{RawOperand, Threads};
use ndweave_layout::{Result, ensure};

use super::micro::Real;
use super::resample::add_scaled;
use super::{try_share, with_capacity};

/// One side of a bin, as the weight of each pixel in the mean of its samples. Bilinear sampling on a
/// grid is separable, so a pixel's weight in the bin is the product of two of these.
struct BinSide {
    /// Pixels in rising order, with their weights.
    weights: Vec<(usize, f64)>,
    extent: usize,
    samples: Option<usize>,
}

impl BinSide {
    fn new(extent: usize, samples: Option<usize>) -> Result<Self> {
        Ok(Self {
            weights: with_capacity(extent)?,
            extent,
            samples,
        })
    }

    /// Moves to the `bin`th interval of `size` from `origin`.
    fn cover(&mut self, origin: f64, size: f64, bin: usize) {
        let (start, size) = (origin + bin as f64 * size + size.min(0.0), size.abs());
        let count = self
            .samples
            .map_or(size.ceil().max(1.0), |samples| samples as f64);
        let step = size / count;
        // A bin may be far larger than the image. Only the samples near that are visited, which
        // are at most two to a pixel unless their number is given.
        let skipped = ((-1.0 - start) / step - 1.0).floor().max(0.0).min(count);
        let visited = ((count - skipped) as usize).min(self.samples.unwrap_or(2 * self.extent + 8));
        // A sample that lies exactly on the image's border counts. The bin's size may have been
        // rounded to `float32`, which must not push such a sample outside.
        let slack = 4.0 * f64::from(f32::EPSILON) * (self.extent as f64 + origin.abs()).min(1e4);
        self.weights.clear();
        for sample in 0..visited {
            let position = start + (skipped + sample as f64 + 0.5) * step;
            if (-1.0 - slack..=self.extent as f64 + slack).contains(&position) {
                let position = position.clamp(0.0, (self.extent - 1) as f64);
                let pixel = position as usize;
                let share = position - pixel as f64;
                self.add(pixel, (1.0 - share) / count);
                if share > 0.0 {
                    self.add(pixel + 1, share / count);
                }
            }
        }
    }

    fn add(&mut self, pixel: usize, weight: f64) {
        match self
            .weights
            .iter_mut()
            .rev()
            .take(2)
            .find(|known| known.0 == pixel)
        {
            Some(known) => known.1 += weight,
            None => self.weights.push((pixel, weight)),
        }
    }
}

/// Calls `tap` with the offset of each bin of some regions, that of each pixel in it, and its weight.
fn for_each_tap<T: Real>(
    (images, pooled): (&RawOperand<'_>, &RawOperand<'_>),
    (regions, chosen): (&[[f64; 5]], Range<usize>),
    samples: Option<usize>,
    mut tap: impl FnMut(isize, isize, T),
) -> Result<()> {
    let offset = |operand: &RawOperand<'_>, index: &[usize]| {
        let steps = index.iter().zip(operand.strides);
        steps
            .map(|(&at, stride)| at as isize * stride)
            .sum::<isize>()
    };
    let (mut down, mut across) = (
        BinSide::new(images.shape[2], samples)?,
        BinSide::new(images.shape[3], samples)?,
    );
    for region in chosen.filter(|&region| regions[region][0] > -1.0) {
        let [image, left, top, width, height] = regions[region];
        for row in 0..pooled.shape[1] {
            down.cover(top, height, row);
            for column in 0..pooled.shape[2] {
                across.cover(left, width, column);
                let set = (row * pooled.shape[2] + column) % images.shape[1];
                let bin = offset(pooled, &[region, row, column]);
                for &(y, vertical) in &down.weights {
                    let line = offset(images, &[image as usize, set, y]);
                    for &(x, horizontal) in &across.weights {
                        tap(
                            bin,
                            line + x as isize * images.strides[3],
                            T::of(vertical * horizontal),
                        );
                    }
                }
            }
        }
    }
    Ok(())
}

/// # Safety
///
/// The contract of `Primitive::RoiAlign`, and `T` is the type of the first input.
pub(super) unsafe fn roi_align<T: Real>(
    inputs: &[RawOperand<'_>],
    output: &RawOperand<'_>,
    (samples, adjoint): (Option<usize>, bool),
    threads: &dyn Threads,
) -> Result<()> {
    let (input, count) = (&inputs[0], inputs[1].shape[0]);
    let (images, pooled) = if adjoint {
        (output, input)
    } else {
        (input, output)
    };
    // SAFETY: `validate` checked that the regions are a dense `float64` `[count, 5]`, and that the
    // output is dense, of `T`, and clear of them.
    let regions = unsafe {
        output
            .address
            .cast::<T>()
            .write_bytes(0, output.shape.iter().product());
        std::slice::from_raw_parts(inputs[1].address.cast::<[f64; 5]>(), count)
    };
    let (batch, channels) = (images.shape[0], images.shape[4]);
    for (region, &[image, ..]) in regions.iter().enumerate() {
        ensure!(
            image < batch as f64,
            Index,
            "region {region} is in image {image}, but the batch has {batch}"
        );
    }
    // An item is a region or, where regions add to the same pixels, a few cache lines of channels.
    const RUN: usize = 128;
    let items = if adjoint {
        channels.div_ceil(RUN)
    } else {
        count
    };
    let cost = pooled.shape.iter().product::<usize>().saturating_mul(32);
    try_share(items, cost, threads, &|items| {
        let (chosen, channels) = match adjoint {
            true => (0..count, items.start * RUN..channels.min(items.end * RUN)),
            false => (items, 0..channels),
        };
        let (step, length) = (input.strides[input.shape.len() - 1], channels.len());
        let from = input
            .address
            .cast::<T>()
            .wrapping_offset(channels.start as isize * step);
        let to = output.address.cast::<T>().wrapping_add(channels.start);
        for_each_tap(
            (images, pooled),
            (regions, chosen),
            samples,
            |bin, pixel, weight| {
                let (source, target) = if adjoint { (bin, pixel) } else { (pixel, bin) };
                // SAFETY: the image was checked above and `BinSide` gives only pixels within its
                // extent, so these are channels of both operands. No other item has these of the
                // output.
                unsafe {
                    let (from, sums) = (
                        from.offset(source),
                        std::slice::from_raw_parts_mut(to.offset(target), length),
                    );
                    if step == 1 {
                        return add_scaled(sums, std::slice::from_raw_parts(from, length), weight);
                    }
                    for (channel, sum) in (0..).zip(sums) {
                        *sum += weight * *from.offset(channel * step);
                    }
                }
            },
        )
    })
}
