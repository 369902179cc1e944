//! The window parameters that convolution and pooling share: kernel size, stride, dilation and padding.

use ndweave_kernel::WindowParams;
use ndweave_layout::{Dims, Result, Tuple, ensure, error};

use crate::Array;

/// The bound on each window parameter, under which no sum or product of them overflows.
pub const LARGEST_WINDOW: usize = i32::MAX as usize;

/// A window parameter: one number for all the spatial axes, or an array with one for each.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let images = Array::ones(&[1, 1, 4, 6], DType::F32)?;
/// assert_eq!(max_pool(&images, 2, PoolOptions::default())?.shape(), [1, 1, 2, 3]);
/// assert_eq!(max_pool(&images, [1, 3], PoolOptions::default())?.shape(), [1, 1, 4, 2]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PerAxis {
    values: [usize; 3],
    /// How many values were given, or `None` if one stands for all.
    count: Option<usize>,
}

impl From<usize> for PerAxis {
    fn from(value: usize) -> Self {
        Self {
            values: [value; 3],
            count: None,
        }
    }
}

macro_rules! from_arrays {
    ($($count:literal),*) => {$(
        impl From<[usize; $count]> for PerAxis {
            fn from(given: [usize; $count]) -> Self {
                let mut values = [0; 3];
                values[..$count].copy_from_slice(&given);
                Self { values, count: Some($count) }
            }
        }
    )*};
}
from_arrays!(1, 2, 3);

impl PerAxis {
    /// The values of the parameter `name` for 1 to 3 `axes`. None may be below `least`.
    pub(super) fn resolve(&self, name: &str, axes: usize, least: usize) -> Result<&[usize]> {
        let values = &self.values[..self.count.unwrap_or(axes)];
        let is_in_range = |value: &usize| (least..=LARGEST_WINDOW).contains(value);
        ensure!(
            values.len() == axes && values.iter().all(is_in_range),
            Value,
            "`{name}` must have a value from {least} to {LARGEST_WINDOW} for each of the {axes} spatial axes, not {}",
            Tuple(values)
        );
        Ok(values)
    }
}

/// The spatial extents of `x`, which must have the shape (batch, channels, ...) with 1 to 3 of them.
pub(super) fn spatial_extents(x: &Array) -> Result<&[usize]> {
    ensure!(
        (3..=5).contains(&x.ndim()),
        Shape,
        "`x` must have the shape (batch, channels, ...) with 1 to 3 spatial axes, not {}",
        Tuple(x.shape())
    );
    Ok(&x.shape()[2..])
}

/// The window along each axis of a kernel with 1 to 3 extents.
pub(super) fn windows_of(
    kernel: &[usize],
    stride: PerAxis,
    dilation: PerAxis,
    padding: PerAxis,
) -> Result<Dims<WindowParams>> {
    let axes = kernel.len();
    let stride = stride.resolve("stride", axes, 1)?;
    let dilation = dilation.resolve("dilation", axes, 1)?;
    let padding = padding.resolve("padding", axes, 0)?;
    ensure!(
        kernel
            .iter()
            .all(|size| (1..=LARGEST_WINDOW).contains(size)),
        Shape,
        "the kernel size must be from 1 to {LARGEST_WINDOW} along each axis, not {}",
        Tuple(kernel)
    );
    let window = |axis: usize| WindowParams {
        kernel_size: kernel[axis],
        stride: stride[axis],
        dilation: dilation[axis],
        padding: padding[axis],
    };
    Ok((0..axes).map(window).collect())
}

/// Checks what the convolution and pooling primitives require of their windows.
pub(super) fn check_windows(window_params: &[WindowParams]) -> Result<()> {
    let count = window_params.len();
    ensure!(
        (1..=3).contains(&count),
        Value,
        "a window has 1 to 3 axes, not {count}"
    );
    let is_sound = |axis_params: &WindowParams| {
        axis_params
            .kernel_size
            .min(axis_params.stride)
            .min(axis_params.dilation)
            > 0
    };
    ensure!(
        window_params.iter().all(is_sound),
        Value,
        "a window's size, stride and dilation must be at least 1, unlike {window_params:?}"
    );
    Ok(())
}

/// The number of pixels from a window's first element to its last, with the gaps of its dilation.
pub fn window_span(axis_params: &WindowParams) -> usize {
    (axis_params.kernel_size - 1) * axis_params.dilation + 1
}

/// How many pixels a window can move along an axis of this length with its padding, if it fits.
pub fn window_slack(axis_params: &WindowParams, extent: usize) -> Option<usize> {
    extent
        .saturating_add(2 * axis_params.padding)
        .checked_sub(window_span(axis_params))
}

/// [`window_slack`], or an error that says why the window does not fit.
pub(super) fn checked_slack(axis_params: &WindowParams, extent: usize) -> Result<usize> {
    window_slack(axis_params, extent).ok_or_else(|| {
        error!(
            Shape,
            "a window that spans {} does not fit an axis of length {extent} with a padding of {}; use a smaller kernel or more padding",
            window_span(axis_params),
            axis_params.padding
        )
    })
}

/// How many whole windows fit along an axis of this length.
pub(super) fn window_count(axis_params: &WindowParams, extent: usize) -> Result<usize> {
    Ok(checked_slack(axis_params, extent)? / axis_params.stride + 1)
}

/// Whether an array would be contiguous with its `channels` axis last, and is not as it stands.
pub(super) fn has_channels_last(array: &Array, channels: usize) -> bool {
    let moved = || array.move_axis(channels as isize, -1);
    !array.is_contiguous() && moved().is_ok_and(|array| array.is_contiguous())
}
