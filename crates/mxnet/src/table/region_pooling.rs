//! The less common ways to pool regions of interest: position-sensitive, deformable and rotated.

use ndweave_array::Array;
use ndweave_array::vision::{SensitivePooling, rotated_roi_align};
use ndweave_layout::{Dim, Extent, Result, Shape, ensure};

use super::floats_of;
use super::resize::{height_and_width, image_extents};
use super::sequence::extents;
use crate::attribute::attributes;
use crate::operator::define;
use crate::{Arity, Meta, Operator};

attributes! {
    Sensitive { spatial_scale: f64, output_dim: usize, pooled_size: usize, group_size: usize = "0" }
    Deformable {
        spatial_scale: f64, output_dim: usize, group_size: usize, pooled_size: usize, part_size: usize = "0",
        sample_per_part: usize = "1", trans_std: f64 = "0", no_trans: bool = "False",
    }
    Rotated { pooled_size: Shape, spatial_scale: f64, sampling_ratio: i64 = "-1" }
}

/// The number of regions, each of which has `width` numbers.
fn regions(rois: &Meta, width: usize) -> Result<Dim> {
    let [count, _] = extents(rois, "rois", &format!("(regions, {width})"))?;
    rois.expect("rois", &[count, width.into()], None)
        .map(|()| count)
}

impl Sensitive {
    fn pooling(&self) -> SensitivePooling {
        SensitivePooling {
            // MXNet keeps it in float32, which decides where some bins end.
            scale: (self.spatial_scale as f32).into(),
            bins: self.pooled_size,
            parts: if self.group_size == 0 {
                self.pooled_size
            } else {
                self.group_size
            },
        }
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        ensure!(
            self.pooled_size > 0,
            Value,
            "`pooled_size` must be at least 1, not 0"
        );
        let [batch, _, height, width] = image_extents(&x[0], "data")?;
        let (parts, bins) = (Dim::from(self.pooling().parts), Dim::from(self.pooled_size));
        let channels = parts.times(parts).times(self.output_dim.into());
        let reason = "`output_dim` channels for each of `group_size` squared parts";
        x[0].expect("data", &[batch, channels, height, width], Some(reason))?;
        Ok(floats_of(
            &[regions(&x[1], 5)?, self.output_dim.into(), bins, bins],
            &x[0],
        ))
    }
}

impl Deformable {
    fn plain(&self) -> Sensitive {
        let Self {
            spatial_scale,
            output_dim,
            pooled_size,
            group_size,
            ..
        } = *self;
        Sensitive {
            spatial_scale,
            output_dim,
            pooled_size,
            group_size,
        }
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        ensure!(
            self.no_trans || x.len() == 3,
            Argument,
            "`trans` is missing; give it, or pass no_trans=True"
        );
        if !self.no_trans {
            let side = Dim::from(if self.part_size == 0 {
                self.pooled_size
            } else {
                self.part_size
            });
            let [_, pairs, ..] = extents::<4>(
                &x[2],
                "trans",
                "(regions, classes * 2, part_size, part_size)",
            )?;
            x[2].expect("trans", &[regions(&x[1], 5)?, pairs, side, side], None)?;
        }
        self.plain().rule(x)
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let shifts = (!self.no_trans)
            .then(|| x[2].mul(self.trans_std))
            .transpose()?;
        (self.plain().pooling()).pool_deformed(x[0], x[1], shifts.as_ref(), self.sample_per_part)
    }
}

impl Rotated {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let [rows, columns] = height_and_width("pooled_size", &self.pooled_size)?;
        let [_, channels, ..] = image_extents(&x[0], "data")?;
        Ok(floats_of(
            &[regions(&x[1], 6)?, channels, rows.into(), columns.into()],
            &x[0],
        ))
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        let samples = usize::try_from(self.sampling_ratio)
            .ok()
            .filter(|&samples| samples > 0);
        rotated_roi_align(
            x[0],
            x[1],
            [shape[2], shape[3]],
            self.spatial_scale,
            samples,
        )
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["_contrib_PSROIPooling"], &["data", "rois"],
            "Each region cut into `pooled_size` squared bins, with the mean of the pixels in each. Each of `group_size` squared parts of a region reads `output_dim` channels of its own. `rois` is as for `ROIAlign`.")
            .example("x.reshape(1, 1, 2, 2), nd.array([[0, 0, 0, 1, 0]]), 1.0, 1, 1", "[[[[1.5]]]]")
            .one(Sensitive::rule, |a, x, _| a.pooling().pool(x[0], x[1])),
        define(&["_contrib_DeformablePSROIPooling"], &["data", "rois", "trans"],
            "As `PSROIPooling`, from `sample_per_part` squared bilinear samples in each bin. The bins first move by `trans` times `trans_std` times the size of their region.")
            .arity(Arity::Optional(1))
            .example("x.reshape(1, 1, 2, 2), nd.array([[0, 1, 1, 1, 1]]), spatial_scale=1, output_dim=1, group_size=1, pooled_size=1, no_trans=True", "[[[[2.5]]]]")
            .one(Deformable::rule, Deformable::run),
        define(&["_contrib_RROIAlign"], &["data", "rois"],
            "`ROIAlign` of rotated regions. A row of `rois` is an image's position, the x and y of the centre, the width, the height and the angle in degrees. Without a `sampling_ratio`, the call waits for `rois`.")
            .example("x.reshape(1, 1, 2, 2), nd.array([[0, 0.5, 0.5, 2, 2, 0]]), (1, 2), 1.0", "[[[[2.0, 3.0]]]]")
            .one(Rotated::rule, Rotated::run),
    ]
}

#[cfg(test)]
#[rustfmt::skip]
pub(super) const SAMPLES: &[super::tests::Sample] = &[
    ("_contrib_PSROIPooling", &[&[3, 8, 6, 9], &[2, 5]], "spatial_scale=1 output_dim=2 pooled_size=2"),
    ("_contrib_DeformablePSROIPooling", &[&[3, 8, 6, 9], &[2, 5], &[2, 4, 3, 3]], "spatial_scale=1 output_dim=2 group_size=2 pooled_size=3 trans_std=0.1"),
    ("_contrib_DeformablePSROIPooling", &[&[3, 4, 6, 9], &[2, 5]], "spatial_scale=1 output_dim=4 group_size=1 pooled_size=2 no_trans=1"),
    ("_contrib_RROIAlign", &[&[3, 4, 5, 8], &[2, 6]], "pooled_size=(2,3) spatial_scale=1"),
];
