//! Rectangles of images: cropping to one, and ROI pooling over many.

use ndweave_array::Array;
use ndweave_array::vision::roi_pool;
use ndweave_layout::{Dim, Dims, Result, Shape, Tuple, ensure, error};

use super::DATA;
use super::resize::{height_and_width, image_extents};
use super::sequence::extents;
use crate::attribute::attributes;
use crate::operator::define;
use crate::{Arity, Meta, Operator};

attributes! {
    Crop { offset: Shape = "(0, 0)", h_w: Shape = "(0, 0)", center_crop: bool = "False" }
    RoiPooling { pooled_size: Shape, spatial_scale: f64 }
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

impl RoiPooling {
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

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        roi_pool(x[0], x[1], [shape[2], shape[3]], self.spatial_scale)
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["Crop"], DATA, "A rectangle of each image, from `offset` or around the centre. Its height and width are `h_w`, or those of a second array of images.")
            .arity(Arity::Variadic).example("x.reshape(1, 1, 2, 2), offset=(1, 0), h_w=(1, 2)", "[[[[3.0, 4.0]]]]").one(Crop::rule, Crop::run),
        define(&["ROIPooling"], &["data", "rois"],
            "Each region rounded to whole pixels and cut into `pooled_size` bins, with the greatest value in each. A row of `rois` is an image's position, then left, top, right and bottom. \
             A bin outside the images gives 0. No gradient passes to `rois`.")
            .example("x.reshape(1, 1, 2, 2), nd.array([[0, 0, 0, 1, 1]]), (1, 2), 1.0", "[[[[3.0, 4.0]]]]").one(RoiPooling::rule, RoiPooling::run),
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
