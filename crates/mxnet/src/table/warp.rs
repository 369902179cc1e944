//! Sampling images on a grid of positions, as in a spatial transformer.

use ndweave_array::Array;
use ndweave_array::ops::reduce::mean_dtype;
use ndweave_array::vision::{affine_grid, flow_grid, grid_sample};
use ndweave_layout::{Dim, Dims, Extent, Result, Shape};

use super::DATA;
use super::resize::{height_and_width, image_extents};
use super::sequence::extents;
use crate::attribute::{attributes, choices};
use crate::operator::define;
use crate::{Meta, Operator};

choices! {
    Transform { Affine = "affine", Warp = "warp" }
    OnlyAffine { Affine = "affine" }
    OnlyBilinear { Bilinear = "bilinear" }
}

attributes! {
    Grid { transform_type: Transform, target_shape: Shape = "(0, 0)" }
    Sampler { _cudnn as "cudnn_off": Option<bool> = "None" }
    Transformer {
        target_shape: Shape = "(0, 0)", _transform as "transform_type": OnlyAffine,
        _sampler as "sampler_type": OnlyBilinear, _cudnn as "cudnn_off": Option<bool> = "None",
    }
}

const GRID: &str = "(batch, 2, height, width)";

fn affine_rule(matrices: &Meta, name: &str, target: &[usize]) -> Result<Meta> {
    let [height, width] = height_and_width("target_shape", target)?;
    let [batch, _] = extents(matrices, name, "(batch, 6)")?;
    matrices.expect(
        name,
        &[batch, 6.into()],
        Some("a 2 by 3 matrix for each image"),
    )?;
    Ok(Meta {
        shape: Dims::from_slice(&[batch, 2.into(), height.into(), width.into()]).into(),
        dtype: matrices.dtype.map(mean_dtype),
    })
}

/// The grid for a result of this `shape`, from matrices that are flattened to rows.
fn grid_for(matrices: &Array, shape: &[usize]) -> Result<Array> {
    affine_grid(&matrices.reshape(&[shape[0], 2, 3])?, [shape[2], shape[3]])
}

impl Grid {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        if self.transform_type == Transform::Affine {
            return affine_rule(&x[0], "data", &self.target_shape);
        }
        let [batch, _, height, width] = extents(&x[0], "data", GRID)?;
        let shape = [batch, 2.into(), height, width];
        x[0].expect("data", &shape, Some("a shift in x and in y for each pixel"))?;
        Ok(Meta {
            shape: Dims::from_slice(&shape).into(),
            dtype: x[0].dtype.map(mean_dtype),
        })
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        match self.transform_type {
            Transform::Affine => grid_for(x[0], shape),
            Transform::Warp => flow_grid(x[0]),
        }
    }
}

fn sample_rule(images: &Meta, grid: &Meta, name: &str) -> Result<Meta> {
    let [batch, channels, ..] = image_extents(images, "data")?;
    let [grids, _, height, width] = extents(grid, name, GRID)?;
    grid.expect(
        name,
        &[batch, 2.into(), height, width],
        Some("an x and a y for each new pixel"),
    )?;
    let batch: Dim = batch.unify(grids).unwrap_or(batch);
    Ok(Meta {
        shape: Dims::from_slice(&[batch, channels, height, width]).into(),
        dtype: images.dtype.map(mean_dtype),
    })
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["GridGenerator"], DATA, "A grid for `BilinearSampler`. For 'affine', `data` has a 2 by 3 matrix for each image, and for 'warp' a shift in x and in y for each pixel.")
            .example("nd.array([[1, 0, 0, 0, 0, 3]]), 'affine', (1, 2)", "[[[[-1.0, 1.0]], [[3.0, 3.0]]]]").one(Grid::rule, Grid::run),
        define(&["BilinearSampler"], &["data", "grid"], "The images interpolated at the x and y that `grid` gives for each new pixel. They run from -1 at the first pixel to 1 at the last, and beyond those the image is 0.")
            .example("x.reshape(1, 1, 2, 2), nd.zeros((1, 2, 1, 1))", "[[[[2.5]]]]")
            .one(|_: &Sampler, x| sample_rule(&x[0], &x[1], "grid"), |_, x, _| grid_sample(x[0], x[1])),
        define(&["SpatialTransformer"], &["data", "loc"], "`BilinearSampler` on the grid that `GridGenerator` makes from the 2 by 3 matrices in `loc`.")
            .example("x.reshape(1, 1, 2, 2), nd.array([[-1, 0, 0, 0, 1, 0]]), (2, 2), 'affine', 'bilinear'", "[[[[2.0, 1.0], [4.0, 3.0]]]]")
            .one(
                |a: &Transformer, x| {
                    x[1].expect("loc", &[image_extents(&x[0], "data")?[0], 6.into()], Some("a 2 by 3 matrix for each image"))?;
                    sample_rule(&x[0], &affine_rule(&x[1], "loc", &a.target_shape)?, "loc")
                },
                |_, x, shape| grid_sample(x[0], &grid_for(x[1], shape)?),
            ),
    ]
}

#[cfg(test)]
pub(super) const SAMPLES: &[super::tests::Sample] = &[
    (
        "GridGenerator",
        &[&[3, 6]],
        "transform_type=affine target_shape=(4,5)",
    ),
    ("GridGenerator", &[&[3, 2, 4, 5]], "transform_type=warp"),
    ("BilinearSampler", &[&[3, 4, 5, 6], &[3, 2, 8, 9]], ""),
    (
        "SpatialTransformer",
        &[&[3, 4, 5, 2], &[3, 6]],
        "target_shape=(2,3) transform_type=affine sampler_type=bilinear",
    ),
];
