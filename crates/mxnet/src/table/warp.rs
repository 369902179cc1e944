//! Sampling images on a grid of positions, as in a spatial transformer.

use ndweave_array::ops::gather::as_indices;
use ndweave_array::ops::reduce::{mean_dtype, working_dtype};
use ndweave_array::{Array, IndexMode, with_device};
use ndweave_layout::{Dim, Dims, Extent, Result, Shape};

use super::DATA;
use super::create::zeros_beside;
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

/// The `[batch, 2, height, width]` positions to which the matrices take an even grid from -1 to 1.
fn affine_grid(matrices: &Array, height: usize, width: usize) -> Result<Array> {
    let dtype = working_dtype(matrices.dtype());
    let even = |count| {
        with_device(matrices.device(), || {
            Array::linspace(-1.0, 1.0, count, true, dtype)
        })
    };
    let columns = matrices
        .reshape(&[matrices.shape()[0], 2, 1, 3])?
        .split(3, 3)?;
    let down = even(height)?.expand_dims(1)?.mul(&columns[1])?;
    even(width)?.mul(&columns[0])?.add(down.add(&columns[2])?)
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
        if self.transform_type == Transform::Affine {
            return affine_grid(x[0], shape[2], shape[3]);
        }
        let (shifts, dtype) = (x[0].split(2, 1)?, working_dtype(x[0].dtype()));
        let moved = |shift: &Array, line: [usize; 2]| {
            let count = line[0] * line[1];
            let pixels = with_device(shift.device(), || Array::arange(0, count, 1, dtype))?;
            (pixels.reshape(&line)?.add(shift)?)
                .div((count as f64 - 1.0) / 2.0)?
                .sub(1)
        };
        Array::concatenate(
            &[
                moved(&shifts[0], [1, shape[3]])?,
                moved(&shifts[1], [shape[2], 1])?,
            ],
            1,
        )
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

/// A pixel beside each position along one axis.
struct Neighbour {
    index: Array,
    is_inside: Array,
    weight: Array,
}

/// The pixels before and after positions that run from -1 to 1 over an axis of length `extent`.
fn neighbours(positions: &Array, extent: usize) -> Result<[Neighbour; 2]> {
    let pixels = positions.add(1)?.mul((extent as f64 - 1.0) / 2.0)?;
    let before = pixels.stop_gradient()?.floor()?;
    let fraction = pixels.sub(&before)?;
    let neighbour = |pixel: Array, weight| {
        let is_inside = pixel.ge(0)?.logical_and(pixel.lt(extent)?)?;
        let index = as_indices(&is_inside.select(pixel, 0)?)?;
        Result::<_>::Ok(Neighbour {
            index,
            is_inside,
            weight,
        })
    };
    Ok([
        neighbour(before.clone(), fraction.neg()?.add(1)?)?,
        neighbour(before.add(1)?, fraction)?,
    ])
}

fn sample(images: &Array, grid: &Array, shape: &[usize]) -> Result<Array> {
    if images.size() == 0 || grid.size() == 0 {
        return zeros_beside(images, shape);
    }
    let (height, width) = (images.shape()[2], images.shape()[3]);
    let dtype = working_dtype(images.dtype().promote(grid.dtype()));
    let pixels = images.reshape(&[shape[0], shape[1], height * width])?;
    let grid = grid.clone().into_dtype(dtype)?;
    let grid = grid
        .reshape(&[shape[0], 2, shape[2] * shape[3]])?
        .split(2, 1)?;
    let (columns, rows) = (neighbours(&grid[0], width)?, neighbours(&grid[1], height)?);
    let corner = |row: &Neighbour, column: &Neighbour| {
        let index = row.index.mul(width)?.add(&column.index)?;
        let values = pixels.take_along_axis(&index, 2, IndexMode::Clip)?;
        let is_inside = row.is_inside.logical_and(&column.is_inside)?;
        is_inside.select(values, 0)?.mul(&column.weight)
    };
    let line = |row| {
        corner(row, &columns[0])?
            .add(corner(row, &columns[1])?)?
            .mul(&row.weight)
    };
    line(&rows[0])?.add(line(&rows[1])?)
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["GridGenerator"], DATA, "A grid for `BilinearSampler`. For 'affine', `data` has a 2 by 3 matrix for each image, and for 'warp' a shift in x and in y for each pixel.")
            .example("nd.array([[1, 0, 0, 0, 0, 3]]), 'affine', (1, 2)", "[[[[-1.0, 1.0]], [[3.0, 3.0]]]]").one(Grid::rule, Grid::run),
        define(&["BilinearSampler"], &["data", "grid"], "The images interpolated at the x and y that `grid` gives for each new pixel. They run from -1 at the first pixel to 1 at the last, and beyond those the image is 0.")
            .example("x.reshape(1, 1, 2, 2), nd.zeros((1, 2, 1, 1))", "[[[[2.5]]]]")
            .one(|_: &Sampler, x| sample_rule(&x[0], &x[1], "grid"), |_, x, shape| sample(x[0], x[1], shape)),
        define(&["SpatialTransformer"], &["data", "loc"], "`BilinearSampler` on the grid that `GridGenerator` makes from the 2 by 3 matrices in `loc`.")
            .example("x.reshape(1, 1, 2, 2), nd.array([[-1, 0, 0, 0, 1, 0]]), (2, 2), 'affine', 'bilinear'", "[[[[2.0, 1.0], [4.0, 3.0]]]]")
            .one(
                |a: &Transformer, x| {
                    x[1].expect("loc", &[image_extents(&x[0], "data")?[0], 6.into()], Some("a 2 by 3 matrix for each image"))?;
                    sample_rule(&x[0], &affine_rule(&x[1], "loc", &a.target_shape)?, "loc")
                },
                |_, x, shape| sample(x[0], &affine_grid(x[1], shape[2], shape[3])?, shape),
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
