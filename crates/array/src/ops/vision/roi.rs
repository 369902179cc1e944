//! ROI pooling and ROIAlign, which cut regions of interest out of images and pool them to one size.
//!
//! The regions are an array of the shape (regions, 5). A row has the position of an image in the
//! batch, and then left, top, right and bottom. No gradient passes to it.

use ndweave_kernel::Primitive;
use ndweave_layout::{DType, Result, Shape, ensure};

use super::IMAGES;
use crate::ops::composite::{
    check_shape, dense, extents, real_dtype, rounded_to, traced_composite,
};
use crate::ops::gather::as_indices;
use crate::ops::options::options;
use crate::ops::reduce::working_dtype;
use crate::ops::run_primitive;
use crate::{Array, IndexMode, tape, with_device};

/// Checks the operands, and returns the number of regions and of the images' channels.
pub(super) fn regions_and_channels(
    images: &Array,
    regions: &Array,
    bins: [usize; 2],
) -> Result<[usize; 2]> {
    let [_, channels, ..] = extents::<4>(images, "images", IMAGES)?;
    let [count, _] = extents(regions, "regions", "(regions, 5)")?;
    check_shape(
        regions,
        "regions",
        &[count, 5],
        "an image's position and then left, top, right and bottom in each row",
    )?;
    ensure!(
        !bins.contains(&0),
        Value,
        "there must be at least one row and one column of bins, not {bins:?}"
    );
    Ok([count, channels])
}

/// The nearest whole numbers as `float64`, with halves away from zero.
pub(super) fn round_half_away(values: &Array) -> Result<Array> {
    let values = values.astype(DType::F64)?;
    values.abs()?.add(0.5)?.floor()?.mul(values.sign()?)
}

/// `[regions, rows * columns, 5]`: the image, top, bottom, left and right of each bin, in whole pixels.
fn whole_bins(regions: &Array, [rows, columns]: [usize; 2], scale: f64) -> Result<Array> {
    let (count, dtype) = (regions.shape()[0], working_dtype(regions.dtype()));
    let regions = regions.astype(dtype)?.reshape(&[count, 1, 1, 5])?;
    let rounded = round_half_away(&regions.mul(scale)?)?;
    let edges = rounded.into_dtype(dtype)?.split(5, 3)?;
    // The rounding of `size` decides where some bins end, so this is in the regions' own dtype.
    let cut = |first: &Array, last: &Array, bins: usize, line: &[usize]| {
        let size = last.sub(first)?.add(1)?.maximum(1)?.div(bins)?;
        let steps = Array::arange(0, bins, 1, dtype)?.reshape(line)?;
        let ends = steps.add(1)?.mul(&size)?.ceil()?.add(first)?;
        Result::<_>::Ok([steps.mul(size)?.floor()?.add(first)?, ends])
    };
    let [top, bottom] = cut(&edges[2], &edges[4], rows, &[rows, 1, 1])?;
    let [left, right] = cut(&edges[1], &edges[3], columns, &[columns, 1])?;
    let parts = [regions.slice_axis(3, ..1)?, top, bottom, left, right];
    let spread = |part| as_indices(part)?.broadcast_to(&[count, rows, columns, 1]);
    let bins = Array::concatenate(&parts.iter().map(spread).collect::<Result<Vec<_>>>()?, 3)?;
    bins.reshape(&[count, rows * columns, 5])
}

/// The flat position of the greatest value of each channel in each bin. See [`Primitive::RoiPool`].
fn argmax_in_bins(images: &Array, bins: &Array) -> Result<Array> {
    let shape = [bins.shape()[0], images.shape()[1], bins.shape()[1]];
    let positions = images.new_result(&shape, DType::I64)?;
    let inputs = [
        &dense(images, working_dtype(images.dtype()))?,
        &dense(bins, DType::I64)?,
    ];
    let cost = positions.size().saturating_mul(256);
    run_primitive("roi_pool", Primitive::RoiPool, &inputs, &[&positions], cost)?;
    Ok(positions)
}

/// ROI pooling. Each region is multiplied by `scale`, rounded to whole pixels and cut into `bins` rows
/// and columns. The result has the greatest value in each bin, or 0 for one outside the images.
pub fn roi_pool(images: &Array, regions: &Array, bins: [usize; 2], scale: f64) -> Result<Array> {
    traced_composite(
        "roi_pool",
        RoiPool { bins, scale },
        &[images, regions],
        || {
            let [count, channels] = regions_and_channels(images, regions, bins)?;
            let shape = [count, channels, bins[0], bins[1]];
            if images.size() == 0 || count == 0 {
                return Array::zeros(&shape, images.dtype());
            }
            let positions =
                tape::unrecorded(|| argmax_in_bins(images, &whole_bins(regions, bins, scale)?))?;
            let values = images
                .reshape(&[images.size()])?
                .take(&positions, 0, IndexMode::Clip)?;
            rounded_to(positions.ge(0)?.select(values, 0)?, images.dtype())?.reshape(&shape)
        },
    )
}

options! {
    /// The optional parameters of [`roi_align`].
    RoiAlignOptions {
        /// The factor from the regions' coordinates to the images' pixels. The default is 1.
        scale: f64 = 1.0,
        /// The samples along each side of a bin. By default there is one for each pixel.
        samples: Option<usize> as impl Into<Option<usize>> = None,
        /// Whether pixels' centres lie at half-integer coordinates. By default they lie at whole ones,
        /// and a region is at least one pixel wide.
        is_aligned: bool = false,
        /// Whether each bin has channels of its own, in the order channel, row, column, as in R-FCN.
        /// By default all bins share all channels.
        is_position_sensitive: bool = false,
    }
}

impl RoiAlignOptions {
    /// Each sample costs time, and far fewer than this already give the mean of a bin.
    pub const MOST_SAMPLES: usize = 1024;

    /// For each region, as the primitive takes it: its image, its left and top, and a bin's width and height.
    fn placed(&self, regions: &Array, [rows, columns]: [usize; 2]) -> Result<Array> {
        let regions = regions.astype(working_dtype(regions.dtype()))?;
        let (shift, least) = if self.is_aligned {
            (0.5, f64::NEG_INFINITY)
        } else {
            (0.0, 1.0)
        };
        let corners = regions
            .slice_axis(1, 1..)?
            .mul(self.scale)?
            .sub(shift)?
            .split(2, 1)?;
        let sizes = corners[1].sub(&corners[0])?.maximum(least)?.split(2, 1)?;
        let (width, height) = (sizes[0].div(columns)?, sizes[1].div(rows)?);
        Array::concatenate(
            &[&regions.slice_axis(1, ..1)?, &corners[0], &width, &height],
            1,
        )?
        .astype(DType::F64)
    }
}

/// ROIAlign. Each region is cut into `bins` rows and columns, and the result has the mean of bilinear
/// samples in each. A region of an image with a negative position gives zeros.
pub fn roi_align(
    images: &Array,
    regions: &Array,
    bins: [usize; 2],
    options: RoiAlignOptions,
) -> Result<Array> {
    traced_composite(
        "roi_align",
        RoiAlign { bins, options },
        &[images, regions],
        || {
            let ([count, channels], [rows, columns]) =
                (regions_and_channels(images, regions, bins)?, bins);
            let (most, samples) = (RoiAlignOptions::MOST_SAMPLES, options.samples.unwrap_or(1));
            ensure!(
                (1..=most).contains(&samples),
                Value,
                "`samples` must be from 1 to {most}, not {samples}"
            );
            let sets = if options.is_position_sensitive {
                rows.saturating_mul(columns)
            } else {
                1
            };
            ensure!(
                channels.is_multiple_of(sets),
                Shape,
                "position-sensitive pooling shares the channels among {sets} bins, which do not divide {channels}"
            );
            let (shape, channels, dtype) = (images.shape(), channels / sets, real_dtype([images]));
            if count == 0 || channels == 0 {
                return Array::zeros(&[count, channels, rows, columns], dtype);
            }
            let regions = tape::unrecorded(|| options.placed(regions, bins))?;
            let mut images = images
                .in_dtype(dtype.wide())?
                .reshape(&[shape[0], channels, sets, shape[2], shape[3]])?
                .move_axis(1, -1)?;
            // With the channels last a sample is a few vectors, which is worth a copy for many samples.
            let all_bins = count.saturating_mul(rows).saturating_mul(columns);
            if all_bins.saturating_mul(8) > images.size() / channels {
                images = images.copy()?;
            }
            let pooled = align(
                &images,
                &regions,
                &[count, rows, columns, channels],
                options.samples,
                false,
            )?
            .move_axis(-1, 1)?;
            pooled.into_dtype(dtype)
        },
    )
}

/// The ROIAlign primitive or its adjoint, each of which is the other's gradient.
fn align(
    values: &Array,
    regions: &Array,
    shape: &[usize],
    samples: Option<usize>,
    adjoint: bool,
) -> Result<Array> {
    const NAME: &str = "roi_align";
    let forward = || {
        if values.size() == 0 {
            return with_device(values.device(), || Array::zeros(shape, values.dtype()));
        }
        let result = values.new_result(shape, values.dtype())?;
        let values = if adjoint && !values.is_contiguous() {
            &values.copy()?
        } else {
            values
        };
        let cost = values.size().max(result.size()).saturating_mul(32);
        let primitive = Primitive::RoiAlign { samples, adjoint };
        run_primitive(NAME, primitive, &[values, regions], &[&result], cost)?;
        Ok(result)
    };
    tape::record(NAME, &[values], forward, |entry, _| {
        let shape = Shape::from_slice(values.shape());
        entry.gradient(0, [regions], move |grad, [regions]| {
            align(grad, regions, &shape, samples, !adjoint)
        });
    })
}

tape::struct_parameters!(RoiAlignOptions {
    scale,
    samples,
    is_aligned,
    is_position_sensitive
});

tape::operations! {
    /// See [`roi_pool`].
    RoiPool = "roi_pool" { bins: [usize; 2], scale: f64 } => |[images, regions]| roi_pool(images, regions, bins, scale);
    /// See [`roi_align`].
    RoiAlign = "roi_align" { bins: [usize; 2], options: RoiAlignOptions }
        => |[images, regions]| roi_align(images, regions, bins, options);
}
