//! The Cholesky and QR factorisations.

use ndweave_kernel::Linalg;
use ndweave_layout::Result;

use super::Triangle::{Lower, Upper};
use super::{
    Basis, compute, identity, in_floats, matrices, mirrored, squares, thinned, triangle_of, turned,
};
use crate::array::operator;
use crate::{Array, tape};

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
        let [result] = operator("cholesky", &[self], || in_floats(self, cholesky))?;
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
        operator("qr", &[self], || in_floats(self, |a| qr(a, basis))).map(Into::into)
    }
}

fn cholesky(a: &Array) -> Result<[Array; 1]> {
    let (stack, n) = squares(a.shape())?;
    let mut results = compute("cholesky", Linalg::Cholesky, &[a], stack, [&[n, n]])?;
    tape::enter("cholesky", &[a], &mut results, |entry, results| {
        entry.gradient(0, [&results[0]], |seed, [l]| {
            let upper = turned(l)?.copy()?;
            // What is above the diagonal is constant, even if its seed is not finite.
            let middle = mirrored(&upper.matmul(&triangle_of(seed, Lower)?)?)?.mul(0.5)?;
            let half = upper.solve_triangular(&middle, Upper)?;
            upper.solve_triangular(&turned(&half)?, Upper)
        });
    })?;
    Ok(results)
}

fn qr(a: &Array, basis: Basis) -> Result<[Array; 2]> {
    let (stack, [m, n]) = matrices(a.shape())?;
    let k = m.min(n);
    let width = if basis == Basis::Full { m } else { k };
    let mut results = compute("qr", Linalg::Qr, &[a], stack, [&[m, width], &[width, n]])?;
    if n == 0 && results[0].size() > 0 {
        results[0].assign(identity(m, a)?)?;
    }
    tape::enter("qr", &[a], &mut results, |entry, results| {
        entry.gradients(&[&results[0], &results[1]], move |pass, kept| {
            let seeds: Vec<_> = pass.seeds().collect();
            let [q, of_q] = thinned(&kept[0], seeds[0], k)?;
            let of_r = triangle_of(&seeds[1].slice_axis(-2, ..k)?, Upper)?;
            let r = kept[1].slice_axis(-2, ..k)?;
            let gradient = match m >= n {
                true => tall_gradient([&q, &r], [&of_q, &of_r])?,
                false => wide_gradient([&q, &r], [&of_q, &of_r], k)?,
            };
            pass.give(0, gradient)
        });
    })?;
    Ok(results)
}

/// For a square `r`.
fn tall_gradient([q, r]: [&Array; 2], [of_q, of_r]: [&Array; 2]) -> Result<Array> {
    let middle = r.matmul(&turned(of_r)?)?.sub(turned(of_q)?.matmul(q)?)?;
    let total = of_q.add(q.matmul(&mirrored(&middle)?)?)?;
    turned(&r.solve_triangular(&turned(&total)?, Upper)?)
}

/// The first `k` columns decide `q`, and the rest of `r` is `qᵀ` times the other columns.
fn wide_gradient([q, r]: [&Array; 2], [of_q, of_r]: [&Array; 2], k: usize) -> Result<Array> {
    let (rest, of_rest) = (r.slice_axis(-1, k..)?, of_r.slice_axis(-1, k..)?);
    let of_q = of_q.add(q.matmul(&rest.matmul(&turned(&of_rest)?)?)?)?;
    let (square, of_square) = (r.slice_axis(-1, ..k)?, of_r.slice_axis(-1, ..k)?);
    let first = tall_gradient([q, &square], [&of_q, &of_square])?;
    Array::concatenate(&[first, q.matmul(&of_rest)?], -1)
}
