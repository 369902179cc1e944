//! Grid sampling, and the grids for it, as in a spatial transformer.
//!
//! A grid has the shape (batch, 2, height, width), with an x and then a y for each new pixel. Both
//! run from -1 at the centre of an image's first pixel to 1 at that of its last.

use ndweave_layout::Result;

use super::IMAGES;
use super::sampling::bilinear;
use crate::ops::composite::{check_shape, composite, extents, real_dtype, rounded_to};
use crate::ops::reduce::working_dtype;
use crate::{Array, IndexMode};

const GRID: &str = "(batch, 2, height, width)";

/// The grid to which `matrices`, of the shape (batch, 2, 3), take an even one of this size. It is
/// `float32` or `float64`, since 16 bits would not tell the pixels of a large image apart.
pub fn affine_grid(matrices: &Array, [height, width]: [usize; 2]) -> Result<Array> {
    composite("affine_grid", &[matrices], || {
        let [batch, ..] = extents::<3>(matrices, "matrices", "(batch, 2, 3)")?;
        check_shape(
            matrices,
            "matrices",
            &[batch, 2, 3],
            "a matrix for each image",
        )?;
        let even = |count| Array::linspace(-1.0, 1.0, count, true, working_dtype(matrices.dtype()));
        let columns = matrices.expand_dims(2)?.split(3, 3)?;
        let down = even(height)?.expand_dims(1)?.mul(&columns[1])?;
        even(width)?.mul(&columns[0])?.add(down.add(&columns[2])?)
    })
}

/// The grid that moves each pixel by an optical `flow`, which is in pixels and has a grid's shape.
/// It is `float32` or `float64`.
pub fn flow_grid(flow: &Array) -> Result<Array> {
    composite("flow_grid", &[flow], || {
        let [batch, _, height, width] = extents(flow, "flow", GRID)?;
        check_shape(
            flow,
            "flow",
            &[batch, 2, height, width],
            "a shift in x and in y for each pixel",
        )?;
        let (shifts, dtype) = (flow.split(2, 1)?, working_dtype(flow.dtype()));
        let moved = |shift: &Array, line: [usize; 2]| {
            let count = line[0] * line[1];
            let pixels = Array::arange(0, count, 1, dtype)?.reshape(&line)?;
            pixels.add(shift)?.div((count as f64 - 1.0) / 2.0)?.sub(1)
        };
        Array::concatenate(
            &[
                moved(&shifts[0], [1, width])?,
                moved(&shifts[1], [height, 1])?,
            ],
            1,
        )
    })
}

/// The images interpolated bilinearly at the positions of `grid`. Outside an image its value is 0.
pub fn grid_sample(images: &Array, grid: &Array) -> Result<Array> {
    composite("grid_sample", &[images, grid], || {
        let [batch, channels, height, width] = extents(images, "images", IMAGES)?;
        let [_, _, new_height, new_width] = extents(grid, "grid", GRID)?;
        check_shape(
            grid,
            "grid",
            &[batch, 2, new_height, new_width],
            "an x and a y for each new pixel",
        )?;
        let (shape, dtype) = (
            [batch, channels, new_height, new_width],
            real_dtype([images]),
        );
        if images.size() == 0 || grid.size() == 0 {
            return Array::zeros(&shape, dtype);
        }
        let pixels = images.reshape(&[batch, channels, height * width])?;
        let grid = grid.in_dtype(real_dtype([images, grid]).wide())?;
        let grid = grid
            .reshape(&[batch, 2, new_height * new_width])?
            .split(2, 1)?;
        let in_pixels = |at: &Array, extent: usize| at.add(1)?.mul((extent as f64 - 1.0) / 2.0);
        let positions = [&in_pixels(&grid[1], height)?, &in_pixels(&grid[0], width)?];
        let read = |at: &Array| pixels.take_along_axis(at, 2, IndexMode::Clip);
        rounded_to(bilinear(positions, [height, width], read)?, dtype)?.reshape(&shape)
    })
}
