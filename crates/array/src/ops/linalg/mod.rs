//! Linear algebra on stacks of matrices, with NumPy's semantics.
//!
//! Every gradient is written in ordinary operators, and so has a gradient of its own.

mod cofactors;
mod eig;
mod factor;
mod solve;
mod spectral;

use ndweave_kernel::{Linalg, Primitive};
use ndweave_layout::{DType, Dims, Extent, Result, Shape, Tuple, ensure, error, rules};
pub use solve::solution_shape;

use super::reduce::{mean_dtype, working_dtype};
use super::run_primitive;
use super::shape::triangle_mask;
use crate::elementwise::Arg;
use crate::{Array, elementwise_ops, tape, with_device};

tape::enum_parameters! {
    Triangle { Lower = "lower", Upper = "upper" }
    Basis { Thin = "thin", Full = "full" }
}

elementwise_ops! {
    RECIPROCAL_OR_ZERO = "reciprocal", Float + Complex, |x| x.eq(0.0).select(x, 1.0 / x) => |y, g| [-g * y * y];
}

/// A half of a matrix, with its diagonal. See [`Array::solve_triangular`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Triangle {
    /// On and below the diagonal.
    Lower,
    /// On and above the diagonal.
    Upper,
}

/// How many orthonormal vectors a decomposition gives. See [`Array::qr`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// As many as the matrix has rows or columns, whichever are fewer.
    Thin,
    /// Enough to make a square matrix.
    Full,
}

/// Splits the shape of a stack of matrices into its batch axes, and the rows and columns of each.
pub fn matrices<E: Extent>(shape: &[E]) -> Result<(&[E], [E; 2])> {
    let parts = shape.split_last_chunk().map(|(stack, &last)| (stack, last));
    parts.ok_or_else(|| {
        error!(
            Shape,
            "a matrix or a stack of them has at least 2 axes, unlike {}",
            Tuple(shape)
        )
    })
}

/// Splits the shape of a stack of square matrices into its batch axes, and the rows of each.
pub fn squares<E: Extent>(shape: &[E]) -> Result<(&[E], E)> {
    let (stack, [rows, columns]) = matrices(shape)?;
    let order = rows.unify(columns);
    ensure!(
        order.is_some(),
        Shape,
        "the matrices must be square, but the shape is {}",
        Tuple(shape)
    );
    Ok((stack, order.unwrap_or(rows)))
}

/// The shape of a stack of arrays of the shape `each`.
pub fn stacked<E: Extent>(stack: &[E], each: &[E]) -> Dims<E> {
    stack.iter().chain(each).copied().collect()
}

/// Reshapes an array with one number for each matrix of a stack, so that it broadcasts against the stack.
fn per_matrix(x: &Array) -> Result<Array> {
    x.reshape(&stacked(x.shape(), &[1, 1]))
}

/// Each matrix transposed, as a view.
pub fn transposed(x: &Array) -> Result<Array> {
    x.swap_axes(-1, -2)
}

/// Each matrix transposed and conjugated. A real one gives a view.
fn adjoint(x: &Array) -> Result<Array> {
    transposed(&x.conj_if_complex()?)
}

/// The Hermitian matrices that have these lower triangles.
fn hermitian(x: &Array) -> Result<Array> {
    let mirrored = mirrored(x)?;
    if !x.dtype().is_complex() {
        return Ok(mirrored);
    }
    let below = x.imag()?.tril(-1)?;
    mirrored.real()?.complex(below.sub(transposed(&below)?)?)
}

/// The dtype in which matrices of `dtype` are decomposed.
fn decomposed_in(dtype: DType) -> DType {
    match dtype.is_complex() {
        true => DType::C128,
        false => working_dtype(dtype),
    }
}

/// A result that is real, but has come as complex with those that are.
fn real_result(x: Array) -> Result<Array> {
    match x.dtype().is_complex() {
        true => x.real()?.copy(),
        false => Ok(x),
    }
}

/// Each matrix with zeros outside a triangle.
pub fn triangle_of(x: &Array, triangle: Triangle) -> Result<Array> {
    match triangle {
        Triangle::Lower => x.tril(0),
        Triangle::Upper => x.triu(0),
    }
}

/// The symmetric matrices that have the lower triangles of `x`.
pub fn mirrored(x: &Array) -> Result<Array> {
    triangle_mask(x, i64::MIN..=0)?.select(x, transposed(x)?)
}

/// The `n` by `n` identity matrix, in the dtype and on the device of `like`.
pub fn identity(n: usize, like: &Array) -> Result<Array> {
    with_device(like.device(), || Array::eye(n, n, 0, like.dtype()))
}

fn reciprocal_or_zero(x: &Array) -> Result<Array> {
    RECIPROCAL_OR_ZERO.with(&[Arg::Array(x)])?.evaluate()
}

/// Converts `x` to `float32` or `float64` and runs `body` on it. The results are converted to the
/// dtype of `x`, or to `float64` if that is not a float.
fn in_working_dtype<const N: usize>(
    x: &Array,
    body: impl FnOnce(&Array) -> Result<[Array; N]>,
) -> Result<[Array; N]> {
    let mut results = body(&x.in_dtype(decomposed_in(x.dtype()))?)?;
    for result in &mut results {
        *result = result.in_dtype(mean_dtype(x.dtype()))?;
    }
    Ok(results)
}

/// Issues the primitive, without recording. The inputs have one dtype, and their leading axes
/// broadcast to `stack`. `each` has the shape of each result for one matrix. If the matrices are
/// empty, the results are left for the caller to fill.
fn run_linalg<const N: usize>(
    name: &'static str,
    linalg: Linalg,
    inputs: &[&Array],
    stack: &[usize],
    each: [&[usize]; N],
) -> Result<[Array; N]> {
    let a = inputs[0];
    let outputs = each.map(|each| a.new_result(&stacked(stack, each), a.dtype()));
    let outputs: Vec<_> = outputs.into_iter().collect::<Result<_>>()?;
    let prepared = |input: &&Array| {
        let shape: Shape = stacked(stack, &matrices(input.shape())?.1);
        match input.is_contiguous() {
            true => input.broadcast_to(&shape),
            false => input.copy()?.broadcast_to(&shape),
        }
    };
    if a.size() > 0 && outputs[0].size() > 0 {
        let inputs: Vec<_> =
            tape::unrecorded(|| inputs.iter().map(prepared).collect::<Result<_>>())?;
        let results = each.iter().map(|each| rules::size(each)).sum();
        let cost = linalg.cost(matrices(a.shape())?.1, results);
        run_primitive(
            name,
            Primitive::Linalg(linalg),
            &inputs.iter().collect::<Vec<_>>(),
            &outputs.iter().collect::<Vec<_>>(),
            cost.saturating_mul(rules::size(stack)),
        )?;
    }
    Ok(std::array::from_fn(|at| outputs[at].clone()))
}

/// The first `k` columns of an orthonormal basis, and their gradient, given that of the whole basis.
///
/// The other columns are not unique: any rotation of them is an equally good answer. So they are
/// assumed to move only as much as they must to stay orthogonal to the first `k`, and their gradient
/// is folded into that of the first `k`. This is exact if the loss depends only on their span.
fn thin_part(basis: &Array, output_grad: &Array, k: usize) -> Result<[Array; 2]> {
    let (thin, thin_seed) = (basis.slice_axis(-1, ..k)?, output_grad.slice_axis(-1, ..k)?);
    if basis.shape().last() == Some(&k) {
        return Ok([thin, thin_seed]);
    }
    let overlap = adjoint(&output_grad.slice_axis(-1, k..)?)?.matmul(&thin)?;
    let correction = basis.slice_axis(-1, k..)?.matmul(&overlap)?;
    Ok([thin, thin_seed.sub(correction)?])
}

/// As [`in_working_dtype`], for the `body` of a decomposition that `operation` stands for in a graph.
fn decompose<const N: usize>(
    name: &'static str,
    operation: impl tape::Label,
    x: &Array,
    body: impl FnOnce(&Array) -> Result<[Array; N]>,
) -> Result<[Array; N]> {
    let traced = |a: &Array| tape::traced(|| operation, &[a], || body(a));
    crate::array::operator(name, &[x], || in_working_dtype(x, traced))
}
