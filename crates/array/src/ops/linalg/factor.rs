//! The Cholesky and QR factorisations.

use ndweave_kernel::Linalg;
use ndweave_layout::Result;

use super::Triangle::{Lower, Upper};
use super::{
    Basis, adjoint, decompose, hermitian, identity, matrices, run_linalg, squares, thin_part,
    triangle_of,
};
use crate::{Array, tape};

tape::operations! {
    /// See [`Array::cholesky`].
    Cholesky = "cholesky" {} => |[a]| a.cholesky();
    /// See [`Array::qr`].
    Qr = "qr" { basis: Basis } => |[a]| a.qr(basis).map(<[_; 2]>::from);
}

impl Array {
    /// For each symmetric positive definite matrix, the lower triangular `l` that gives it as
    /// `l lᵀ`. Only the lower triangle is read, and the gradient is symmetric. If a matrix is not
    /// positive definite, reading the result gives an error with its place in the stack.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[4f32, 2., 2., 10.], &[2, 2])?;
    /// assert_eq!(a.cholesky()?.to_vec::<f32>()?, [2., 0., 1., 3.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cholesky(&self) -> Result<Self> {
        let [result] = decompose("cholesky", Cholesky {}, self, cholesky)?;
        Ok(result)
    }

    /// `(q, r)`, whose product is each matrix. `q` has orthonormal columns and `r` is upper
    /// triangular, with the signs that NumPy gives. The gradient needs `r` to have no zero on its
    /// diagonal.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[3f32, 4.], &[2, 1])?;
    /// assert_eq!(a.qr(Basis::Thin)?.1.to_vec::<f32>()?, [-5.]);
    /// assert_eq!(a.qr(Basis::Full)?.0.shape(), [2, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn qr(&self, basis: Basis) -> Result<(Self, Self)> {
        decompose("qr", Qr { basis }, self, |a| qr(a, basis)).map(Into::into)
    }
}

fn cholesky(a: &Array) -> Result<[Array; 1]> {
    let (stack, n) = squares(a.shape())?;
    let mut results = run_linalg("cholesky", Linalg::Cholesky, &[a], stack, [&[n, n]])?;
    tape::enter("cholesky", &[a], &mut results, |entry, results| {
        entry.gradient(0, [&results[0]], |output_grad, [l]| {
            let upper = adjoint(l)?.copy()?;
            // The zeros above the diagonal are constants, so their gradient is dropped. Selecting
            // drops it even where it is infinite or NaN, which multiplying by a mask would not.
            let middle = hermitian(&upper.matmul(&triangle_of(output_grad, Lower)?)?)?.mul(0.5)?;
            let half = upper.solve_triangular(&middle, Upper)?;
            upper.solve_triangular(&adjoint(&half)?, Upper)
        });
    })?;
    Ok(results)
}

fn qr(a: &Array, basis: Basis) -> Result<[Array; 2]> {
    let (stack, [m, n]) = matrices(a.shape())?;
    let k = m.min(n);
    let width = if basis == Basis::Full { m } else { k };
    let mut results = run_linalg("qr", Linalg::Qr, &[a], stack, [&[m, width], &[width, n]])?;
    if n == 0 && results[0].size() > 0 {
        results[0].assign(identity(m, a)?)?;
    }
    tape::enter("qr", &[a], &mut results, |entry, results| {
        entry.gradients(&[&results[0], &results[1]], move |pass, saved| {
            let output_grads: Vec<_> = pass.output_grads().collect();
            let [q, grad_q] = thin_part(&saved[0], output_grads[0], k)?;
            let grad_r = triangle_of(&output_grads[1].slice_axis(-2, ..k)?, Upper)?;
            let r = saved[1].slice_axis(-2, ..k)?;
            let gradient = match m >= n {
                true => tall_gradient([&q, &r], [&grad_q, &grad_r])?,
                false => wide_gradient([&q, &r], [&grad_q, &grad_r], k)?,
            };
            pass.add_grad(0, gradient)
        });
    })?;
    Ok(results)
}

/// The gradient of a matrix with at least as many rows as columns, whose `r` is square.
fn tall_gradient([q, r]: [&Array; 2], [grad_q, grad_r]: [&Array; 2]) -> Result<Array> {
    let middle = r
        .matmul(&adjoint(grad_r)?)?
        .sub(adjoint(grad_q)?.matmul(q)?)?;
    let total = grad_q.add(q.matmul(&hermitian(&middle)?)?)?;
    adjoint(&r.solve_triangular(&adjoint(&total)?, Upper)?)
}

/// The gradient of a matrix with more columns than rows. Its first `k` columns determine `q`, and
/// the rest of `r` is `qᵀ` times its other columns.
fn wide_gradient([q, r]: [&Array; 2], [grad_q, grad_r]: [&Array; 2], k: usize) -> Result<Array> {
    let (rest, grad_rest) = (r.slice_axis(-1, k..)?, grad_r.slice_axis(-1, k..)?);
    let grad_q = grad_q.add(q.matmul(&rest.matmul(&adjoint(&grad_rest)?)?)?)?;
    let (square, grad_square) = (r.slice_axis(-1, ..k)?, grad_r.slice_axis(-1, ..k)?);
    let first = tall_gradient([q, &square], [&grad_q, &grad_square])?;
    Array::concatenate(&[first, q.matmul(&grad_rest)?], -1)
}
