//! Taking a diagonal or a triangle out of a matrix, and making a matrix from one.

use ndweave_array::Array;
use ndweave_array::ops::linalg::{squares, stacked, transposed};
use ndweave_array::ops::reduce::working_dtype;
use ndweave_array::ops::shape::{pack_lower_triangle, unpack_lower_triangle};
use ndweave_layout::{Dim, Extent, Result, ensure, error, rules};

use super::{A, floats};
use crate::attribute::attributes;
use crate::legacy::at_least_one_axis;
use crate::operator::define;
use crate::table::create::zeros_beside;
use crate::{Meta, Operator};

attributes! {
    Diagonal { offset: isize = "0" }
    Packed { offset: isize = "0", lower: bool = "True" }
}

/// The result of taking a vector from each matrix, whose `length` follows from that of the diagonal.
fn extracted(x: &Meta, offset: isize, length: fn(usize) -> usize) -> Result<Meta> {
    x.reshaped(|shape| {
        let (stack, n) = squares(shape)?;
        ensure!(
            n.0.is_none_or(|n| offset == 0 || offset.unsigned_abs() < n),
            Value,
            "a matrix of order {n} has no diagonal at the offset {offset}"
        );
        Ok(stacked(
            stack,
            &[Dim(rules::diagonal(n, n, offset).0.map(length))],
        ))
    })
}

/// The result of making a matrix from each vector, whose length gives that of the `diagonal`.
fn made(x: &Meta, offset: isize, diagonal: fn(usize) -> Result<usize>) -> Result<Meta> {
    x.reshaped(|shape| {
        let (length, stack) = (shape.split_last())
            .ok_or_else(|| error!(Shape, "`A` has no axes; give a vector or a stack of them"))?;
        let n = Dim(length.0.map(diagonal).transpose()?).plus(offset.unsigned_abs().into());
        Ok(stacked(stack, &[n, n]))
    })
}

fn triangle_size(side: usize) -> usize {
    side.saturating_mul(side.saturating_add(1)) / 2
}

fn triangle_side(size: usize) -> Result<usize> {
    let side = size.saturating_mul(2).isqrt();
    ensure!(
        triangle_size(side) == size,
        Shape,
        "{size} values do not fill a triangle, which holds n (n + 1) / 2, such as {}",
        triangle_size(side)
    );
    Ok(side)
}

impl Packed {
    /// A square view of the matrices, in which the triangle is the lower one.
    fn corner(&self, x: &Array) -> Result<Array> {
        let is_lower = self.offset < 0 || self.offset == 0 && self.lower;
        let (n, skipped) = (squares(x.shape())?.1, self.offset.unsigned_abs());
        let x = if is_lower { x } else { &transposed(x)? };
        x.slice_axis(-2, skipped..)?.slice_axis(-1, ..n - skipped)
    }

    fn extract(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        match shape.contains(&0) {
            true => zeros_beside(x[0], shape),
            false => pack_lower_triangle(&self.corner(x[0])?),
        }
    }

    fn make(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        let result = zeros_beside(x[0], shape)?;
        if x[0].size() > 0 {
            let corner = self.corner(&result)?;
            corner.assign(unpack_lower_triangle(x[0], squares(corner.shape())?.1)?)?;
        }
        Ok(result)
    }
}

fn sum_of_logs(_: &(), x: &[&Array], _: &[usize]) -> Result<Array> {
    let diagonal = x[0].diagonal(0, -2, -1)?;
    diagonal
        .into_dtype(working_dtype(x[0].dtype()))?
        .log()?
        .sum(-1)
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["_linalg_sumlogdiag", "linalg_sumlogdiag"], A, "The sum of the logarithms of each matrix's diagonal.")
            .example("nd.eye(3)", "[0.0]").one(|_: &(), x| floats(&x[0], |shape| Ok(at_least_one_axis(squares(shape)?.0.into()))), sum_of_logs),
        define(&["_linalg_extractdiag", "linalg_extractdiag"], A, "The diagonal of each square matrix that lies `offset` above the main one.")
            .example("x", "[1.0, 4.0]").one(|a: &Diagonal, x| extracted(&x[0], a.offset, |length| length), |a, x, _| x[0].diagonal(a.offset, -2, -1)),
        define(&["_linalg_makediag", "linalg_makediag"], A, "For each vector, a square matrix of zeros with the vector on the diagonal that lies `offset` above the main one.")
            .example("x[0]", "[[1.0, 0.0], [0.0, 2.0]]").one(|a: &Diagonal, x| made(&x[0], a.offset, Ok), |a, x, _| x[0].diag_embed(a.offset)),
        define(&["_linalg_extracttrian", "linalg_extracttrian"], A, "A triangle of each square matrix as a vector: a lower one row by row, an upper one column by column. \
             It starts at the diagonal `offset` and leads away from the main one; for 0, `lower` gives the side.")
            .example("x", "[1.0, 3.0, 4.0]").one(|a: &Packed, x| extracted(&x[0], a.offset, triangle_size), Packed::extract),
        define(&["_linalg_maketrian", "linalg_maketrian"], A, "The reverse of `extracttrian`, with zeros outside the triangle.")
            .example("nd.array([1, 3, 4])", "[[1.0, 0.0], [3.0, 4.0]]").one(|a: &Packed, x| made(&x[0], a.offset, triangle_side), Packed::make),
    ]
}
