//! Giving a batch of images another height and width, differentiably.

use ndweave_kernel::{Primitive, Resampling};
use ndweave_layout::{Result, Shape, Tuple, checked_size, ensure};

use super::IMAGES;
use crate::ops::composite::{composite, extents, real_dtype, rounded_to, traced_composite};
use crate::ops::run_primitive;
use crate::{Array, Axes, tape};

fn resampled(
    name: &'static str,
    images: &Array,
    size: [usize; 2],
    resampling: Resampling,
) -> Result<Array> {
    traced_composite(name, Resample { size, resampling }, &[images], || {
        let [batch, channels, height, width] = extents(images, "images", IMAGES)?;
        ensure!(
            height > 0 && width > 0,
            Shape,
            "images of the shape {} have no pixels to resize",
            Tuple(images.shape())
        );
        if resampling == Resampling::Mean && size == [1, 1] {
            return images.mean(Axes::from([2, 3]).keepdims());
        }
        let (dtype, shape) = (real_dtype([images]), [batch, channels, size[0], size[1]]);
        rounded_to(
            apply(&images.in_dtype(dtype.wide())?, &shape, resampling, false)?,
            dtype,
        )
    })
}

/// Interpolates images of (batch, channels, height, width) to a new height and width. With
/// `align_corners` the centres of the corner pixels stay in place, and otherwise the images' edges do.
///
/// ```
/// # use ndweave_array::{*, vision::*};
/// let ramp = Array::from_slice(&[0f32, 4.], &[1, 1, 1, 2])?;
/// assert_eq!(resize_bilinear(&ramp, [1, 3], true)?.to_vec::<f32>()?, [0., 2., 4.]);
/// assert_eq!(resize_bilinear(&ramp, [1, 4], false)?.to_vec::<f32>()?, [0., 1., 3., 4.]);
/// # Ok::<(), Error>(())
/// ```
pub fn resize_bilinear(images: &Array, size: [usize; 2], align_corners: bool) -> Result<Array> {
    if align_corners || !size.contains(&1) {
        return resize_bilinear_or_first(images, size, align_corners);
    }
    composite("resize_bilinear", &[images], || {
        let [_, _, height, width] = extents(images, "images", IMAGES)?;
        let dtype = real_dtype([images]);
        let mut middle = images.in_dtype(dtype.wide())?;
        for (axis, old, new) in [(2, height, size[0]), (3, width, size[1])] {
            if new == 1 && old > 1 {
                // The centre is on the middle pixel, or halfway between the middle two.
                let pixel = |at: usize| middle.slice_axis(axis, at..at + 1)?.mul(0.5);
                middle = pixel((old - 1) / 2)?.add(pixel(old / 2)?)?;
            }
        }
        rounded_to(resize_bilinear_or_first(&middle, size, false)?, dtype)
    })
}

/// As [`resize_bilinear`], except that a new length of 1 always takes the first pixel, as in MXNet.
///
/// ```
/// # use ndweave_array::{*, vision::*};
/// let ramp = Array::from_slice(&[0f32, 4.], &[1, 1, 1, 2])?;
/// assert_eq!(resize_bilinear_or_first(&ramp, [1, 1], false)?.item::<f32>()?, 0.);
/// # Ok::<(), Error>(())
/// ```
pub fn resize_bilinear_or_first(
    images: &Array,
    size: [usize; 2],
    align_corners: bool,
) -> Result<Array> {
    let resampling = if align_corners {
        Resampling::Corners
    } else {
        Resampling::Centres
    };
    resampled("resize_bilinear", images, size, resampling)
}

/// Average pooling of (batch, channels, height, width), with whatever windows give a result of this
/// height and width.
///
/// ```
/// # use ndweave_array::{*, vision::*};
/// let ramp = Array::from_slice(&[0f32, 2., 4.], &[1, 1, 1, 3])?;
/// assert_eq!(adaptive_avg_pool2d(&ramp, [1, 2])?.to_vec::<f32>()?, [1., 3.]);
/// # Ok::<(), Error>(())
/// ```
pub fn adaptive_avg_pool2d(images: &Array, size: [usize; 2]) -> Result<Array> {
    resampled("adaptive_avg_pool2d", images, size, Resampling::Mean)
}

/// Repeats each pixel of (batch, channels, height, width) so many times down and across.
///
/// ```
/// # use ndweave_array::{*, vision::*};
/// let pair = Array::from_slice(&[1, 2], &[1, 1, 1, 2])?;
/// assert_eq!(upsample_nearest(&pair, [1, 2])?.to_vec::<i32>()?, [1, 1, 2, 2]);
/// # Ok::<(), Error>(())
/// ```
pub fn upsample_nearest(images: &Array, [down, across]: [usize; 2]) -> Result<Array> {
    composite("upsample_nearest", &[images], || {
        let [batch, channels, height, width] = extents(images, "images", IMAGES)?;
        let shape = [
            batch,
            channels,
            height.saturating_mul(down),
            width.saturating_mul(across),
        ];
        if checked_size(&shape)? == 0 {
            return Array::zeros(&shape, images.dtype());
        }
        // Whole rows are copied faster than single pixels, so the width goes first.
        images.repeat(across, 3)?.repeat(down, 2)
    })
}

/// The resampling primitive or its adjoint, each of which is the other's gradient.
fn apply(values: &Array, shape: &[usize], resampling: Resampling, adjoint: bool) -> Result<Array> {
    const NAME: &str = "resample";
    let forward = || {
        let result = values.new_result(shape, values.dtype())?;
        if values.size() == 0 {
            return result.fill(0).map(|()| result);
        }
        let values = if values.is_contiguous() {
            values
        } else {
            &values.copy()?
        };
        let cost = values.size().max(result.size()).saturating_mul(8);
        let primitive = Primitive::Resample {
            resampling,
            adjoint,
        };
        run_primitive(NAME, primitive, &[values], &[&result], cost)?;
        Ok(result)
    };
    tape::record(NAME, &[values], forward, |entry, _| {
        let shape = Shape::from_slice(values.shape());
        entry.gradient(0, [], move |grad, []| {
            apply(grad, &shape, resampling, !adjoint)
        });
    })
}

tape::enum_parameters!(Resampling { Corners = "corners", Centres = "centres", Mean = "mean" });

tape::operations! {
    /// See [`resize_bilinear`] and [`adaptive_avg_pool2d`].
    Resample = "resample" { size: [usize; 2], resampling: Resampling }
        => |[images]| resampled("resample", images, size, resampling);
}
