//! Primitives that slide a window over images: convolution and pooling.

mod depthwise;
mod filters;
mod geometry;
mod image;
mod patches;
mod pool;
mod response;
mod window;
mod winograd;

use std::ops::Range;

use ndweave_kernel::{Convolved, Operand, Slide, Threads};
use ndweave_layout::Result;
pub(super) use pool::pool;

use self::geometry::{Axes, Axis, Block, volume};
use super::micro::{Address, Kernels, Real};
use super::{Finish, with_capacity};
use crate::SimdLevel;

/// A batch of images. The axes are the batch, the channels, depth, height and width.
#[derive(Clone, Copy)]
struct Images<T> {
    address: Address<T>,
    strides: [isize; 5],
}

impl<T: Real> Images<T> {
    fn dense(address: Address<T>, channels: usize, [depth, height, width]: [usize; 3]) -> Self {
        let channel = depth * height * width;
        let strides = [channels * channel, channel, height * width, width, 1];
        Self {
            address,
            strides: strides.map(|stride| stride as isize),
        }
    }

    /// The operand is dense, or would be with its channels last.
    fn of(operand: &Operand<'_>, extents: [usize; 3]) -> Self {
        let (address, channels) = (Address::of(operand), operand.shape[1]);
        let mut images = Self::dense(address, channels, extents);
        if channels > 1 && operand.strides[1] == 1 && images.strides[1] > 1 {
            images.strides[1] = 1;
            for stride in &mut images.strides[2..] {
                *stride *= channels as isize;
            }
        }
        images
    }

    fn has_channels_last(&self) -> bool {
        self.strides[4] > 1
    }

    fn at(&self, index: [usize; 5]) -> Address<T> {
        let steps = index.into_iter().zip(self.strides);
        steps.fold(self.address, |address, (count, stride)| {
            address.step(count, stride)
        })
    }

    /// The images without their first `channels`.
    fn skip(self, channels: usize) -> Self {
        Self {
            address: self.address.step(channels, self.strides[1]),
            ..self
        }
    }
}

/// The three arrays of a convolution, one of which is to be computed.
#[derive(Clone, Copy)]
struct Convolution<T: 'static> {
    kernels: &'static Kernels<T>,
    axes: Axes,
    batch: usize,
    groups: usize,
    /// The image's channels in each group.
    channels: usize,
    /// The response's channels in each group.
    features: usize,
    image: Images<T>,
    /// Dense.
    filters: Address<T>,
    response: Images<T>,
    /// A value for each channel of the array that is computed.
    bias: Option<Address<T>>,
    /// Whether to add to the response, which then has no bias.
    adds: bool,
}

impl<T> Convolution<T> {
    fn taps(&self) -> usize {
        volume(&self.axes, |axis| axis.taps)
    }

    /// Runs the epilogue on some features of a block of windows, which may overhang the response.
    ///
    /// # Safety
    ///
    /// As for [`Finish::block`].
    unsafe fn finish(
        &self,
        finish: Finish<'_>,
        block: &Block,
        features: Range<usize>,
    ) -> Result<()> {
        if !finish.is_wanted() {
            return Ok(());
        }
        let [depth, height, width] = self.axes.map(|axis| axis.windows);
        let ends = [self.batch, depth, height, width];
        let [images, planes, rows, columns] = std::array::from_fn(|at| {
            block.start[at]..ends[at].min(block.start[at] + block.shape[at])
        });
        // Whole rows follow one another, and so do whole planes.
        let mut run = 0..0;
        for row in
            planes.flat_map(|plane| rows.clone().map(move |row| (plane * height + row) * width))
        {
            if run.end != row + columns.start {
                // SAFETY: the ranges were clipped to the output above, and lie in the block that
                // the caller has just computed and still has to itself.
                unsafe { finish.block([images.clone(), features.clone(), run.clone()])? };
                run.start = row + columns.start;
            }
            run.end = row + columns.end;
        }
        // SAFETY: this is the last run of the same clipped block, which the caller has just
        // computed and still has to itself.
        unsafe { finish.block([images, features, run]) }
    }

    /// In the unit of `share`.
    fn cost(&self) -> usize {
        let windows = self.batch * volume(&self.axes, |axis| axis.windows);
        // Gathering a tap costs about as much as a few features do.
        let per_window = self.groups * self.channels * self.taps() * (self.features + 8);
        windows.saturating_mul(per_window) / 2
    }
}

/// # Safety
///
/// The contract of `Primitive::Convolve`, and `T` is the operands' type.
pub(super) unsafe fn convolve<T: Real>(
    inputs: &[Operand<'_>],
    output: &Operand<'_>,
    (slides, groups, wanted): (&[Slide], usize, Convolved),
    finish: Finish<'_>,
    level: SimdLevel,
    threads: &dyn Threads,
) -> Result<()> {
    let (image, filters, response) = match wanted {
        Convolved::Image => (output, &inputs[0], &inputs[1]),
        Convolved::Filters => (&inputs[0], output, &inputs[1]),
        Convolved::Response => (&inputs[0], &inputs[1], output),
    };
    let axes = geometry::axes(slides, image.shape, response.shape);
    let images =
        |operand: &Operand<'_>, size: fn(Axis) -> usize| Images::<T>::of(operand, axes.map(size));
    let convolution = Convolution {
        kernels: Kernels::new(level),
        axes,
        batch: image.shape[0],
        groups,
        channels: image.shape[1] / groups,
        features: response.shape[1] / groups,
        image: images(image, |axis| axis.extent),
        filters: Address::of(filters),
        response: images(response, |axis| axis.windows),
        bias: inputs.get(2).map(Address::of),
        adds: false,
    };
    // SAFETY: `validate` checked that the three shapes agree with each other and with the groups
    // and the kernel size, and that each operand is dense or has its channels last, as `Images::of`
    // assumes. The engine keeps other tasks off the output, and an epilogue runs only once that is
    // complete.
    unsafe {
        match wanted {
            Convolved::Image => {
                image::compute(&convolution, threads).and_then(|()| finish.whole(threads))
            }
            Convolved::Filters => {
                filters::compute(&convolution, threads).and_then(|()| finish.whole(threads))
            }
            Convolved::Response => response::compute(&convolution, finish, threads),
        }
    }
}
