//! Max, average and Lp pooling, over sliding windows or over whole images.

use ndweave_kernel::{Binary, WindowParams};
use ndweave_layout::{AxisSet, Dims, Result, Tuple, ensure, rules};

use super::sliding::{window_maxima, window_sums};
use super::window::{PerAxis, checked_slack, spatial_extents, windows_of};
use crate::elementwise::binary::unless_zero;
use crate::ops::composite::{args, check_rank, composite, positions, real_dtype, rounded_to};
use crate::ops::options::options;
use crate::ops::reduce::working_dtype;
use crate::{Array, Axes, elementwise_ops, with_device};

elementwise_ops! {
    ROOT = "pooling", Float, |total, p| total.abs().binary(Binary::Pow, 1.0 / p).binary(Binary::CopySign, total)
        => |y, g| [g * y / (p * unless_zero(total))];
}

/// How the elements of a window are combined.
#[derive(Clone, Copy)]
pub enum PoolKind {
    /// The greatest.
    Max,
    /// The mean.
    Mean {
        /// Whether the padding counts in the divisor.
        counts_padding: bool,
    },
    /// The `p`-th root of the sum of their `p`-th powers, so with 1 their sum.
    Lp(usize),
}

/// Lp pooling, where `sum` adds up each window.
fn lp(x: &Array, p: usize, sum: impl FnOnce(&Array) -> Result<Array>) -> Result<Array> {
    ensure!(p > 0, Value, "`p` must be at least 1, not 0");
    if p == 1 {
        return sum(x);
    }
    let total = sum(&x.in_dtype(working_dtype(x.dtype()))?.pow(p)?)?;
    ROOT.with(args![&total, p])?.evaluate()
}

/// Divides the sum of each window by how many of its elements lie in the `image` and, if that
/// counts, in its padding. What overhangs the padding never counts.
fn averaged(
    mut sums: Array,
    image: &[usize],
    window_params: &[WindowParams],
    counts_padding: bool,
) -> Result<Array> {
    // The product of the kernel sizes along the axes on which every window has the same count.
    let mut common = 1.0;
    for (axis, axis_params) in (image.len() - window_params.len()..).zip(window_params) {
        let windows = sums.shape()[axis];
        let margin = if counts_padding {
            0
        } else {
            axis_params.padding
        };
        let end = image[axis] + 2 * axis_params.padding - margin;
        if margin == 0
            && windows.saturating_sub(1) * axis_params.stride + axis_params.kernel_size <= end
        {
            common *= axis_params.kernel_size as f64;
            continue;
        }
        let starts = with_device(sums.device(), || positions(windows))?.mul(axis_params.stride)?;
        let counts = starts
            .add(axis_params.kernel_size)?
            .minimum(end)?
            .sub(starts.maximum(margin)?)?
            .maximum(1)?;
        let others = AxisSet::default().with(axis).complement(sums.ndim());
        let along = rules::reduced(sums.shape(), others, true);
        sums = sums.div(counts.astype(sums.dtype())?.reshape(&along)?)?;
    }
    if common == 1.0 {
        Ok(sums)
    } else {
        sums.div(common)
    }
}

/// Pools the last axes of `x`, for a caller that has counted the `windows` along each. They have no
/// dilation. The result is `float32` or `float64`.
pub fn pool(
    x: &Array,
    kind: PoolKind,
    window_params: &[WindowParams],
    windows: &[usize],
) -> Result<Array> {
    match kind {
        PoolKind::Max => window_maxima(x, window_params, windows),
        PoolKind::Mean { counts_padding } => averaged(
            window_sums(x, window_params, windows)?,
            x.shape(),
            window_params,
            counts_padding,
        ),
        PoolKind::Lp(p) => lp(x, p, |x| window_sums(x, window_params, windows)),
    }
}

/// As [`pool`], with one window over all the axes after the first two, which remain with length 1.
pub fn global_pool(x: &Array, kind: PoolKind) -> Result<Array> {
    check_rank(x, "x", 3, "(batch, channels, ...)")?;
    let spatial = AxisSet::all(2).complement(x.ndim());
    match kind {
        // Unlike `max`, the pooling primitive gives the gradient to only the first of equal values.
        PoolKind::Max => {
            let pixels = rules::size(&x.shape()[2..]);
            let whole = WindowParams {
                kernel_size: pixels.max(1),
                stride: 1,
                dilation: 1,
                padding: 0,
            };
            let lines = x.reshape(&[x.shape()[0], x.shape()[1], pixels])?;
            window_maxima(&lines, &[whole], &[1])?.reshape(&rules::reduced(
                x.shape(),
                spatial,
                true,
            ))
        }
        PoolKind::Mean { .. } => x.mean(Axes::from(spatial).keepdims()),
        PoolKind::Lp(p) => lp(x, p, |x| x.sum(Axes::from(spatial).keepdims())),
    }
}

options! {
    /// The optional parameters of [`max_pool`], [`avg_pool`] and [`lp_pool`], which have examples.
    PoolOptions {
        /// The distance between windows. The default, 0, stands for the kernel size.
        stride: PerAxis as impl Into<PerAxis> = 0.into(),
        /// The padding at both ends of each spatial axis, at most half the kernel. The default is none.
        padding: PerAxis as impl Into<PerAxis> = 0.into(),
        /// Whether to keep a last window that overhangs the end. The default is to drop it.
        ceil_mode: bool = false,
        /// Whether an average counts the padding as zeros, which is the default, or leaves it out.
        counts_padding: bool = true,
    }
}

impl PoolOptions {
    fn run(self, name: &'static str, x: &Array, kernel: PerAxis, kind: PoolKind) -> Result<Array> {
        composite(name, &[x], || {
            let image = spatial_extents(x)?;
            let stride = if self.stride == 0.into() {
                kernel
            } else {
                self.stride
            };
            let kernel = kernel.resolve("kernel", image.len(), 1)?;
            let window_params = windows_of(kernel, stride, 1.into(), self.padding)?;
            let count = |(axis_params, &extent): (&WindowParams, &usize)| {
                ensure!(
                    axis_params.padding <= axis_params.kernel_size / 2,
                    Value,
                    "a `padding` of {} is more than half of the kernel {}, so a window could miss the image",
                    axis_params.padding,
                    Tuple(kernel)
                );
                let slack = checked_slack(axis_params, extent)?;
                let overhanging = slack.div_ceil(axis_params.stride);
                // A window that would start beyond the image is dropped in either mode.
                let is_kept = self.ceil_mode
                    && overhanging * axis_params.stride < extent + axis_params.padding;
                Ok(1 + if is_kept {
                    overhanging
                } else {
                    slack / axis_params.stride
                })
            };
            let windows = window_params
                .iter()
                .zip(image)
                .map(count)
                .collect::<Result<Dims<_>>>()?;
            rounded_to(pool(x, kind, &window_params, &windows)?, real_dtype([x]))
        })
    }
}

/// The greatest value in each window over the 1 to 3 spatial axes of `x`, whose shape is (batch,
/// channels, ...). The padding is never chosen, and the first of equal values gets the gradient.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let x = Array::from_slice(&[1f32, 3., 2., 0., 5.], &[1, 1, 5])?;
/// assert_eq!(max_pool(&x, 2, PoolOptions::default())?.to_vec::<f32>()?, [3., 2.]);
/// assert_eq!(max_pool(&x, 2, PoolOptions::default().ceil_mode(true))?.to_vec::<f32>()?, [3., 2., 5.]);
/// # Ok::<(), Error>(())
/// ```
pub fn max_pool(x: &Array, kernel: impl Into<PerAxis>, options: PoolOptions) -> Result<Array> {
    options.run("max_pool", x, kernel.into(), PoolKind::Max)
}

/// As [`max_pool`], for the mean of each window.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let x = Array::from_slice(&[2f32, 4.], &[1, 1, 2])?;
/// let padded = PoolOptions::default().stride(1).padding(1);
/// assert_eq!(avg_pool(&x, 2, padded)?.to_vec::<f32>()?, [1., 3., 2.]);
/// assert_eq!(avg_pool(&x, 2, padded.counts_padding(false))?.to_vec::<f32>()?, [2., 3., 4.]);
/// # Ok::<(), Error>(())
/// ```
pub fn avg_pool(x: &Array, kernel: impl Into<PerAxis>, options: PoolOptions) -> Result<Array> {
    let counts_padding = options.counts_padding;
    options.run(
        "avg_pool",
        x,
        kernel.into(),
        PoolKind::Mean { counts_padding },
    )
}

/// As [`max_pool`], for the `p`-th root of the sum of each window's `p`-th powers.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let x = Array::from_slice(&[3f32, 4.], &[1, 1, 2])?;
/// assert!((lp_pool(&x, 2, 2, PoolOptions::default())?.item::<f32>()? - 5.).abs() < 1e-6);
/// # Ok::<(), Error>(())
/// ```
pub fn lp_pool(
    x: &Array,
    p: usize,
    kernel: impl Into<PerAxis>,
    options: PoolOptions,
) -> Result<Array> {
    options.run("lp_pool", x, kernel.into(), PoolKind::Lp(p))
}

fn per_channel(name: &'static str, x: &Array, kind: PoolKind) -> Result<Array> {
    composite(name, &[x], || {
        rounded_to(global_pool(x, kind)?, real_dtype([x]))?.reshape(&x.shape()[..2])
    })
}

/// The mean of each channel of each image: from (batch, channels, ...) to (batch, channels).
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let x = Array::from_slice(&[1f32, 3., 2., 0.], &[1, 2, 2])?;
/// assert_eq!(global_avg_pool(&x)?.to_vec::<f32>()?, [2., 1.]);
/// assert_eq!(global_max_pool(&x)?.to_vec::<f32>()?, [3., 2.]);
/// # Ok::<(), Error>(())
/// ```
pub fn global_avg_pool(x: &Array) -> Result<Array> {
    per_channel(
        "global_avg_pool",
        x,
        PoolKind::Mean {
            counts_padding: true,
        },
    )
}

/// As [`global_avg_pool`], for the greatest value.
pub fn global_max_pool(x: &Array) -> Result<Array> {
    per_channel("global_max_pool", x, PoolKind::Max)
}
