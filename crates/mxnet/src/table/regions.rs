//! Rectangles of images: cutting one out, and the greatest values in many.

use ndweave_array::ops::boxes::peaks;
use ndweave_array::ops::gather::as_indices;
use ndweave_array::ops::reduce::working_dtype;
use ndweave_array::{Array, IndexMode, tape, with_device};
use ndweave_layout::{DType, Dim, Dims, Result, Shape, Tuple, ensure, error};

use super::DATA;
use super::create::zeros_beside;
use super::resize::{height_and_width, image_extents};
use super::sequence::extents;
use crate::attribute::attributes;
use crate::operator::define;
use crate::{Arity, Meta, Operator};

attributes! {
    Crop { offset: Shape = "(0, 0)", h_w: Shape = "(0, 0)", center_crop: bool = "False" }
    Pool { pooled_size: Shape, spatial_scale: f64 }
}

impl Crop {
    /// Where `length` pixels start along the spatial axis `axis`, which has `extent`.
    fn start(&self, axis: usize, extent: usize, length: usize) -> Result<usize> {
        let offset = if self.center_crop {
            0
        } else {
            self.offset[axis]
        };
        let room = extent.checked_sub(length).filter(|&room| offset <= room);
        let room = room.ok_or_else(|| {
            let side = ["height", "width"][axis];
            error!(
                Shape,
                "{length} pixels from the offset {offset} do not fit a {side} of {extent}"
            )
        })?;
        Ok(if self.center_crop { room / 2 } else { offset })
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let (count, offset) = (x.len(), Tuple(&self.offset));
        ensure!(
            count <= 2,
            Argument,
            "it takes images, and perhaps others of the size wanted, not {count} arrays"
        );
        ensure!(
            self.offset.len() == 2,
            Value,
            "`offset` must be a row and a column, not {offset}"
        );
        let [batch, channels, old @ ..] = image_extents(&x[0], "data")?;
        let new = match x.get(1) {
            Some(like) => image_extents(like, "crop_like").map(|[_, _, new @ ..]| new)?,
            None => height_and_width("h_w", &self.h_w)?.map(Dim::from),
        };
        for axis in 0..2 {
            if let (Some(extent), Some(length)) = (old[axis].0, new[axis].0) {
                self.start(axis, extent, length)?;
            }
        }
        Ok(Meta {
            shape: Dims::from_slice(&[batch, channels, new[0], new[1]]).into(),
            dtype: x[0].dtype,
        })
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        (2..4).try_fold(x[0].clone(), |images, axis| {
            let start = self.start(axis - 2, images.shape()[axis], shape[axis])?;
            images.slice_axis(axis as isize, start..start + shape[axis])
        })
    }
}

impl Pool {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let [rows, columns] = height_and_width("pooled_size", &self.pooled_size)?;
        let [_, channels, ..] = image_extents(&x[0], "data")?;
        let [regions, _] = extents(&x[1], "rois", "(regions, 5)")?;
        x[1].expect(
            "rois",
            &[regions, 5.into()],
            Some("an image's position and then left, top, right and bottom in each row"),
        )?;
        Ok(Meta {
            shape: Dims::from_slice(&[regions, channels, rows.into(), columns.into()]).into(),
            dtype: x[0].dtype,
        })
    }

    /// `[regions, rows, columns, 5]`: the image, top, bottom, left and right of each bin.
    fn bins(&self, rois: &Array, [regions, rows, columns]: [usize; 3]) -> Result<Array> {
        let dtype = working_dtype(rois.dtype());
        let rois = rois.astype(dtype)?.reshape(&[regions, 1, 1, 5])?;
        let scaled = rois.mul(self.spatial_scale)?.astype(DType::F64)?;
        let rounded = scaled.abs()?.add(0.5)?.floor()?.mul(scaled.sign()?)?;
        let edges = rounded.into_dtype(dtype)?.split(5, 3)?;
        // The rounding of `size` decides where some bins end, so this is in the regions' own dtype.
        let cut = |first: &Array, last: &Array, count: usize, line: &[usize]| {
            let size = last.sub(first)?.add(1)?.maximum(1)?.div(count)?;
            let steps = with_device(rois.device(), || Array::arange(0, count, 1, dtype))?;
            let steps = steps.reshape(line)?;
            let ends = steps.add(1)?.mul(&size)?.ceil()?.add(first)?;
            Result::<_>::Ok([steps.mul(size)?.floor()?.add(first)?, ends])
        };
        let [top, bottom] = cut(&edges[2], &edges[4], rows, &[rows, 1, 1])?;
        let [left, right] = cut(&edges[1], &edges[3], columns, &[columns, 1])?;
        let parts = [rois.slice_axis(3, ..1)?, top, bottom, left, right];
        let spread = |part| as_indices(part)?.broadcast_to(&[regions, rows, columns, 1]);
        Array::concatenate(&parts.iter().map(spread).collect::<Result<Vec<_>>>()?, 3)
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        if x[0].size() == 0 || shape.contains(&0) {
            return zeros_beside(x[0], shape);
        }
        let positions = tape::unrecorded(|| {
            let bins = self.bins(x[1], [shape[0], shape[2], shape[3]])?;
            peaks(x[0], &bins.reshape(&[shape[0], shape[2] * shape[3], 5])?)
        })?;
        let values = x[0]
            .reshape(&[x[0].size()])?
            .take(&positions, 0, IndexMode::Clip)?;
        positions.ge(0)?.select(values, 0)
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["Crop"], DATA, "A rectangle of each image, from `offset` or around the centre. Its height and width are `h_w`, or those of a second array of images.")
            .arity(Arity::Variadic).example("x.reshape(1, 1, 2, 2), offset=(1, 0), h_w=(1, 2)", "[[[[3.0, 4.0]]]]").one(Crop::rule, Crop::run),
        define(&["ROIPooling"], &["data", "rois"],
            "Each region rounded to whole pixels and cut into `pooled_size` bins, with the greatest value in each. A row of `rois` is an image's position, then left, top, right and bottom. \
             A bin outside the images gives 0. No gradient passes to `rois`.")
            .example("x.reshape(1, 1, 2, 2), nd.array([[0, 0, 0, 1, 1]]), (1, 2), 1.0", "[[[[3.0, 4.0]]]]").one(Pool::rule, Pool::run),
    ]
}

#[cfg(test)]
pub(super) const SAMPLES: &[super::tests::Sample] = &[
    ("Crop", &[&[2, 3, 6, 8]], "offset=(1,2) h_w=(3,4)"),
    ("Crop", &[&[2, 3, 6, 8], &[1, 1, 4, 5]], "center_crop=1"),
    (
        "ROIPooling",
        &[&[3, 4, 6, 8], &[2, 5]],
        "pooled_size=(2,3) spatial_scale=1",
    ),
];
