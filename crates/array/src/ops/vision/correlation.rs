//! FlowNet's correlation layer, which compares two images at many displacements.

use ndweave_kernel::WindowParams;
use ndweave_layout::{Result, Slice, ensure, error};

use super::IMAGES;
use crate::ops::composite::{check_shape, composite, extents, real_dtype, rounded_to};
use crate::ops::nn::{LARGEST_WINDOW, window_sums};
use crate::ops::options::options;
use crate::{Array, Padding};

options! {
    /// The parameters of [`correlation`].
    CorrelationOptions {
        /// The side of the patches that are compared, which is odd. The default is 1.
        kernel_size: usize = 1,
        /// The greatest displacement along each axis. The default is 1.
        max_displacement: usize = 1,
        /// The distance between patches of the first image. The default is 1.
        stride: usize = 1,
        /// The distance between displacements. The default is 1.
        displacement_stride: usize = 1,
        /// The zeros around both images. The default is none.
        padding: usize = 0,
        /// Whether pixels are compared by their absolute difference. By default it is their product.
        subtracts: bool = false,
    }
}

impl CorrelationOptions {
    /// The number of displacements along each axis.
    pub fn displacements(&self) -> usize {
        2 * (self.max_displacement / self.displacement_stride) + 1
    }

    /// The pixels that a patch and all its displacements cover along an axis.
    pub fn span(&self) -> usize {
        2 * self.max_displacement + self.kernel_size
    }

    /// The number of patches along an axis of this length, if any fits.
    pub fn patches(&self, extent: usize) -> Option<usize> {
        Some(
            extent
                .saturating_add(2 * self.padding)
                .checked_sub(self.span())?
                / self.stride
                + 1,
        )
    }

    fn check(&self) -> Result<()> {
        let positive = [self.kernel_size, self.stride, self.displacement_stride];
        let mut all = positive
            .into_iter()
            .chain([self.max_displacement, self.padding]);
        ensure!(
            self.kernel_size % 2 == 1
                && !positive.contains(&0)
                && all.all(|value| value <= LARGEST_WINDOW),
            Value,
            "the kernel size must be odd, the strides at least 1, and all at most {LARGEST_WINDOW}, unlike {self:?}"
        );
        Ok(())
    }

    /// The result, of this `shape`, in the working dtype.
    fn compare(&self, images: [&Array; 2], shape: [usize; 4]) -> Result<Array> {
        let (dtype, border) = (real_dtype(images).wide(), (self.padding, self.padding));
        let padded = |x: &Array| {
            x.in_dtype(dtype)?.pad(
                &[(0, 0), (0, 0), border, border],
                Padding::Constant(0.into()),
            )
        };
        // A kernel of one pixel needs only the pixels that the stride lands on.
        let step = if self.kernel_size == 1 {
            self.stride as i64
        } else {
            1
        };
        let spans = [2, 3].map(|axis| (shape[axis] - 1) * self.stride + self.kernel_size);
        let cropped = |images: &Array, corner: [usize; 2]| {
            (0..2).try_fold(images.clone(), |images, axis| {
                let range = Slice::from(corner[axis]..corner[axis] + spans[axis]);
                images.slice_axis(2 + axis as isize, Slice { step, ..range })
            })
        };
        let fixed = cropped(&padded(images[0])?, [self.max_displacement; 2])?;
        let moving = padded(images[1])?;
        let sums = Array::zeros(
            &[shape[0], shape[1], fixed.shape()[2], fixed.shape()[3]],
            dtype,
        )?;
        // Allocating now refuses an absurd number of displacements before the loop over them.
        sums.allocate()?;
        let (side, first) = (
            self.displacements(),
            self.max_displacement % self.displacement_stride,
        );
        for at in 0..shape[1] {
            let corner =
                [at / side, at % side].map(|steps| first + steps * self.displacement_stride);
            let moved = cropped(&moving, corner)?;
            let terms = match self.subtracts {
                true => fixed.sub(moved)?.abs()?,
                false => fixed.mul(moved)?,
            };
            sums.slice_axis(1, at..at + 1)?
                .assign(terms.sum(1)?.expand_dims(1)?)?;
        }
        let patch = WindowParams {
            kernel_size: self.kernel_size,
            stride: self.stride,
            dilation: 1,
            padding: 0,
        };
        let sums = match self.kernel_size {
            1 => sums,
            _ => window_sums(&sums, &[patch; 2], &shape[2..])?,
        };
        sums.div((self.kernel_size as f64).powi(2) * images[0].shape()[1] as f64)
    }
}

/// For each patch of `first`, the mean of its products with a displaced patch of `second`. The result
/// has a channel for each displacement, in row-major order.
pub fn correlation(first: &Array, second: &Array, options: CorrelationOptions) -> Result<Array> {
    composite("correlation", &[first, second], || {
        options.check()?;
        let [batch, _, height, width] = extents(first, "first", IMAGES)?;
        check_shape(second, "second", first.shape(), "like `first`")?;
        let patches = |extent| {
            options.patches(extent).ok_or_else(|| {
                let span = options.span();
                error!(Shape, "the kernel and its displacements span {span}, more than {extent} pixels and their padding; raise `padding`")
            })
        };
        let side = options.displacements();
        let shape = [
            batch,
            side.saturating_mul(side),
            patches(height)?,
            patches(width)?,
        ];
        let dtype = real_dtype([first, second]);
        match first.size() {
            0 => Array::zeros(&shape, dtype),
            _ => rounded_to(options.compare([first, second], shape)?, dtype),
        }
    })
}
