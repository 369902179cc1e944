//! Complex matrix products as one real product, which does the same multiplications as a complex kernel.
//!
//! A complex matrix whose rows are contiguous is also a real matrix with twice the columns. The larger
//! operand is read so, where it lies, and only the smaller one is rearranged.

use ndweave_kernel::{Part, Reduce, Value};
use ndweave_layout::{AxisSet, DType, Result, Shape};

use super::matmul::{INNER_PRODUCT, is_column_major, multiply_into};
use crate::elementwise::{Arg, Types};
use crate::{Array, elementwise_ops};

/// Up to so many multiplications, one kernel takes less time than rearranging an operand does.
const TINY: usize = 512;
/// A tiny product with at most so many terms in each sum adds them one by one.
const FEW_TERMS: usize = 8;

elementwise_ops! {
    TURNED = "matmul", Complex[1] + Complex, |turns, z| turns.ne(0.0).select(times_i(z), z);
    COMBINED = "matmul", Complex + Complex, |of_real, of_imaginary| of_real + times_i(of_imaginary);
}

fn times_i(z: Value<'_>) -> Value<'_> {
    (-z.imag()).with_imag(z.real())
}

/// `shape` with its last axis, or else the one before, doubled.
fn doubled(shape: &[usize], from_end: usize) -> Shape {
    let mut shape = Shape::from_slice(shape);
    let axis = shape.len() - from_end;
    shape[axis] *= 2;
    shape
}

/// The real matrices that have each element's parts side by side.
fn interleaved(z: &Array) -> Result<Array> {
    let mut layout = z.complex_part(Part::Real).layout().clone();
    let last = layout.axes().next_back();
    match last {
        Some((1, _) | (_, 2)) => {
            (layout.shape, layout.strides[z.ndim() - 1]) = (doubled(z.shape(), 1), 1);
            Ok(z.view_of_parts(layout))
        }
        _ => interleaved(&z.copy()?),
    }
}

/// The product of two stacks, at least one of them complex, in `shape`. None of them is empty.
pub(super) fn multiply(a: &Array, b: &Array, shape: &[usize], dtype: DType) -> Result<Array> {
    let (rank, depth) = (shape.len(), a.shape()[a.ndim() - 1]);
    if shape.iter().product::<usize>().saturating_mul(depth) <= TINY {
        if rank == 2 && depth <= FEW_TERMS {
            return a
                .complex_product_directly(b)
                .map_or_else(|| term_by_term(a, b, dtype), Ok);
        }
        let args = [
            Arg::Array(&a.expand_dims(-1)?),
            Arg::Array(&b.expand_dims(-3)?),
        ];
        let call = INNER_PRODUCT.typed(&args, Types::all(dtype));
        return call
            .fold(Reduce::Sum, AxisSet::default().with(rank - 1))?
            .reshape(shape);
    }
    let keeps_left = match (a.dtype().is_complex(), b.dtype().is_complex()) {
        (true, true) => a.size() >= b.size(),
        (is_complex, _) => is_complex,
    };
    let (kept, other) = if keeps_left { (a, b) } else { (b, a) };
    // Transposing swaps the operands. That makes rows of the kept one's columns, and it puts a real
    // operand on the left, where it needs no rearranging at all.
    let is_transposed = match other.dtype().is_complex() {
        true => is_column_major(kept) && kept.shape()[kept.ndim() - 2] > 1,
        false => keeps_left && is_column_major(kept),
    };
    if !is_transposed {
        return multiply_keeping(keeps_left, [a, b], shape, dtype);
    }
    let (mut turned, operands) = (
        Shape::from_slice(shape),
        [b.swap_axes(-1, -2)?, a.swap_axes(-1, -2)?],
    );
    turned.swap(rank - 1, rank - 2);
    let product = multiply_keeping(!keeps_left, operands.each_ref(), &turned, dtype)?;
    product.swap_axes(-1, -2)?.copy()
}

/// The product of two matrices, with the bits of [`Array::complex_product_directly`].
fn term_by_term(a: &Array, b: &Array, dtype: DType) -> Result<Array> {
    let (a, b) = (a.cast(dtype)?, b.cast(dtype)?);
    let term = |at: usize| {
        a.slice_axis(1, at..at + 1)?
            .mul(b.slice_axis(0, at..at + 1)?)
    };
    (1..a.shape()[1])
        .try_fold(term(0)?, |total, at| total.add(term(at)?))?
        .copy()
}

fn multiply_keeping(
    keeps_left: bool,
    [a, b]: [&Array; 2],
    shape: &[usize],
    dtype: DType,
) -> Result<Array> {
    let product = |left: &Array, right: &Array, shape: &[usize]| {
        let result = a.new_result_in_operator(shape, dtype)?;
        multiply_into(left, right, &interleaved(&result)?).map(|()| result)
    };
    if keeps_left {
        // A real part of `a` multiplies a row of `b`, and the imaginary part that row times i.
        let rows = b.expand_dims(-2)?;
        let (both, mut strides) = (doubled(rows.shape(), 2), vec![0; rows.ndim()]);
        strides[rows.ndim() - 2] = 1;
        let args = [Arg::Position(&strides), Arg::Array(&rows)];
        let both = TURNED
            .typed(&args, Types::all(dtype))
            .evaluate_over(&both)?;
        let right = interleaved(&both.reshape(&doubled(b.shape(), 2))?)?;
        return product(&interleaved(&a.cast(dtype)?)?, &right, shape);
    }
    let right = interleaved(&b.cast(dtype)?)?;
    if !a.dtype().is_complex() {
        return product(a, &right, shape);
    }
    // The real parts of `a` are stacked on the imaginary ones, and each half multiplies `b`.
    let left = Array::concatenate(&[a.real()?, a.imag()?], -2)?;
    let halves = product(&left, &right, &doubled(shape, 2))?.split(2, -2)?;
    COMBINED
        .with(&[Arg::Array(&halves[0]), Arg::Array(&halves[1])])?
        .evaluate()
}
