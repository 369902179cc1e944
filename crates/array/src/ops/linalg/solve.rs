//! Linear systems, inverses and determinants.

use ndweave_kernel::Linalg;
use ndweave_layout::{Dims, Extent, Result, Tuple, ensure, rules};

use super::cofactors::cofactor_matrices;
use super::{
    Triangle, adjoint, decompose, decomposed_in, identity, per_matrix, real_result, run_linalg,
    squares, stacked, triangle_of,
};
use crate::array::operator;
use crate::ops::reduce::mean_dtype;
use crate::{Array, tape};

/// The shape of the `x` with `a x = b`.
pub fn solution_shape<E: Extent>(a: &[E], b: &[E]) -> Result<Dims<E>> {
    let (stack, n) = squares(a)?;
    let rows = b.get(b.len().saturating_sub(2));
    ensure!(
        rows.is_some_and(|rows| rows.unify(n).is_some()),
        Shape,
        "with matrices of the shape {}, the right-hand side must be a vector of length {n} or \
         matrices of {n} rows, not {}",
        Tuple(a),
        Tuple(b)
    );
    let n = rows.and_then(|rows| rows.unify(n)).unwrap_or(n);
    rules::matmul(&stacked(stack, &[n, n]), b)
}

tape::operations! {
    /// See [`Array::solve`] and [`Array::solve_triangular`].
    Solve = "solve" { triangle: Option<Triangle> } => |[a, b]| Solver(triangle).solve(a, b);
    /// See [`Array::inverse`].
    Inverse = "inverse" {} => |[a]| a.inverse();
    /// See [`Array::det`].
    Determinant = "det" {} => |[a]| a.det();
    /// See [`Array::slogdet`].
    LogDeterminant = "slogdet" {} => |[a]| a.slogdet().map(<[_; 2]>::from);
}

impl Array {
    /// The `x` with `self.matmul(x) == b`, by LU factorisation with partial pivoting. Stacks of matrices
    /// broadcast, and `b` may be one vector. If a matrix is singular, reading `x` gives an error with
    /// its place in the stack.
    ///
    /// Like all the linear algebra, it computes `float16` and `bfloat16` in `float32`, and gives
    /// `float64` for integers.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[2f32, 1., 4., 3.], &[2, 2])?;
    /// let b = Array::from_slice(&[4f32, 10.], &[2])?;
    /// assert_eq!(a.solve(&b)?.to_vec::<f32>()?, [1., 2.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn solve(&self, b: &Self) -> Result<Self> {
        Solver(None).solve(self, b)
    }

    /// As [`Array::solve`], taking the matrices to be zero outside a triangle.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[2f32, 1., 4., 3.], &[2, 2])?;
    /// let b = Array::from_slice(&[2f32, 10.], &[2])?;
    /// assert_eq!(a.solve_triangular(&b, Triangle::Lower)?.to_vec::<f32>()?, [1., 2.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn solve_triangular(&self, b: &Self, triangle: Triangle) -> Result<Self> {
        Solver(Some(triangle)).solve(self, b)
    }

    /// The inverse of each matrix. [`Array::solve`] is quicker and more accurate than multiplying
    /// by it, and has the same errors.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[2f32, 1., 4., 3.], &[2, 2])?;
    /// assert_eq!(a.inverse()?.to_vec::<f32>()?, [1.5, -0.5, -2., 1.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn inverse(&self) -> Result<Self> {
        let [result] = decompose("inverse", Inverse {}, self, inverse)?;
        Ok(result)
    }

    /// The determinant of each matrix. The backward pass waits for it, to see if one is singular.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// assert_eq!(Array::from_slice(&[2f32, 1., 4., 3.], &[2, 2])?.det()?.item::<f32>()?, 2.);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn det(&self) -> Result<Self> {
        let [result] = decompose("det", Determinant {}, self, determinant)?;
        Ok(result)
    }

    /// The sign of each determinant and the logarithm of its magnitude, which do not overflow.
    /// For a singular matrix they are 0 and `-inf`, with a gradient of 0.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let (sign, log) = Array::eye(3, 3, 0, DType::F64)?.neg()?.slogdet()?;
    /// assert_eq!((sign.item::<f64>()?, log.item::<f64>()?), (-1., 0.));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn slogdet(&self) -> Result<(Self, Self)> {
        let [sign, log] = decompose("slogdet", LogDeterminant {}, self, log_determinant)?;
        Ok((sign, real_result(log)?))
    }
}

/// A solver that reads one triangle of each matrix, or for `None` the whole matrix.
#[derive(Clone, Copy)]
struct Solver(Option<Triangle>);

impl Solver {
    fn name(self) -> &'static str {
        self.0.map_or("solve", |_| "solve_triangular")
    }

    fn transposed(self) -> Self {
        Self(self.0.map(|triangle| match triangle {
            Triangle::Lower => Triangle::Upper,
            Triangle::Upper => Triangle::Lower,
        }))
    }

    fn solve(self, a: &Array, b: &Array) -> Result<Array> {
        operator(self.name(), &[a, b], || {
            let shape = solution_shape(a.shape(), b.shape())?;
            let dtype = mean_dtype(a.dtype().promote(b.dtype()));
            let wide = decomposed_in(dtype);
            let (a, b) = (a.in_dtype(wide)?, b.in_dtype(wide)?);
            let x = match (a.ndim(), b.ndim()) {
                (_, 1) => self
                    .solve_matrices(&a, &b.expand_dims(1)?)?
                    .reshape(&shape)?,
                // One matrix is factored once for a whole stack of right-hand sides.
                (2, 3..) => {
                    let b = b.move_axis(-2, 0)?;
                    let columns = b.reshape(&[b.shape()[0], rules::size(&b.shape()[1..])])?;
                    let x = self.solve_matrices(&a, &columns)?;
                    x.reshape(b.shape())?.move_axis(0, -2)?.copy()?
                }
                _ => self.solve_matrices(&a, &b)?,
            };
            x.into_dtype(dtype)
        })
    }

    /// Solves for right-hand sides that are matrices of the dtype of `a`, and records the gradient.
    fn solve_matrices(self, a: &Array, b: &Array) -> Result<Array> {
        let linalg = self.0.map_or(Linalg::Solve, |triangle| {
            let lower = triangle == Triangle::Lower;
            Linalg::SolveTriangular { lower }
        });
        let shape = solution_shape(a.shape(), b.shape())?;
        let (stack, each) = shape.split_at(shape.len() - 2);
        let forward = || run_linalg(self.name(), linalg, &[a, b], stack, [each]).map(|[x]| x);
        let label = || Solve { triangle: self.0 };
        tape::record_op(label, self.name(), &[a, b], forward, |entry, x| {
            entry.gradients(&[a, x], move |pass, saved| {
                let grad_b = self
                    .transposed()
                    .solve_matrices(&adjoint(&saved[0])?, pass.output_grad())?;
                if pass.needs_grad(0) {
                    let grad_a = grad_b.matmul(&adjoint(&saved[1])?)?.neg()?;
                    match self.0 {
                        Some(triangle) => pass.add_grad(0, triangle_of(&grad_a, triangle)?)?,
                        None => pass.add_grad(0, grad_a)?,
                    }
                }
                pass.add_grad(1, grad_b)
            });
        })
    }
}

fn inverse(a: &Array) -> Result<[Array; 1]> {
    let (stack, n) = squares(a.shape())?;
    // A stack with no matrices can have a huge `n`, for which the identity would not fit in memory.
    let b = if a.size() == 0 { a } else { &identity(n, a)? };
    let mut results = run_linalg("inverse", Linalg::Solve, &[a, b], stack, [&[n, n]])?;
    tape::enter("inverse", &[a], &mut results, |entry, results| {
        entry.gradient(0, [&results[0]], |output_grad, [y]| {
            let y = adjoint(y)?;
            y.matmul(output_grad)?.matmul(&y)?.neg()
        });
    })?;
    Ok(results)
}

/// `factor` times the transposed inverse of each matrix, or zeros where `det_or_sign` is 0
/// because the matrix is singular.
fn scaled_inverse(a: &Array, factor: &Array, det_or_sign: &Array) -> Result<Array> {
    let is_invertible = per_matrix(det_or_sign)?.ne(0)?;
    let invertible = is_invertible.select(a, identity(squares(a.shape())?.1, a)?)?;
    is_invertible.select(
        adjoint(&invertible.inverse()?)?.mul(per_matrix(factor)?)?,
        0,
    )
}

fn determinant(a: &Array) -> Result<[Array; 1]> {
    let (stack, n) = squares(a.shape())?;
    let mut results = run_linalg("det", Linalg::Determinant, &[a], stack, [&[]])?;
    if n == 0 {
        results[0].fill(1)?;
    }
    tape::enter("det", &[a], &mut results, |entry, results| {
        entry.gradient(0, [a, &results[0]], |output_grad, [a, det]| {
            let gradient = scaled_inverse(a, &output_grad.mul(det.conj_if_complex()?)?, det)?;
            // Singular matrices need an SVD, which costs many times as much as the inverse. So it pays
            // to wait for the determinants, and skip the SVD if none is 0.
            if a.size() == 0 || det.all(..)?.item()? {
                return Ok(gradient);
            }
            let is_invertible = per_matrix(det)?.ne(0)?;
            let singular = is_invertible.select(identity(squares(a.shape())?.1, a)?, a)?;
            is_invertible.select(
                gradient,
                cofactor_matrices(&singular)?.mul(per_matrix(output_grad)?)?,
            )
        });
    })?;
    Ok(results)
}

fn log_determinant(a: &Array) -> Result<[Array; 2]> {
    let (stack, n) = squares(a.shape())?;
    let mut results = run_linalg("slogdet", Linalg::LogDeterminant, &[a], stack, [&[], &[]])?;
    if n == 0 {
        results[0].fill(1)?;
        results[1].fill(0)?;
    }
    if a.dtype().is_complex() {
        // The sign turns with the imaginary part of the determinant's logarithm.
        tape::enter("slogdet", &[a], &mut results, |entry, results| {
            entry.gradients(&[a, &results[0]], |pass, saved| {
                let output_grads: Vec<_> = pass.output_grads().collect();
                let turn = output_grads[0].mul(saved[1].conj()?)?.imag()?;
                let factor = output_grads[1].real()?.complex(turn)?;
                pass.add_grad(0, scaled_inverse(&saved[0], &factor, &saved[1])?)
            });
        })?;
        return Ok(results);
    }
    let [sign, log] = &mut results;
    tape::enter("slogdet", &[a], std::slice::from_mut(log), |entry, _| {
        entry.gradient(0, [a, sign], |output_grad, [a, sign]| {
            scaled_inverse(a, output_grad, sign)
        });
    })?;
    Ok(results)
}
