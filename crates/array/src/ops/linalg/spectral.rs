//! Eigenvalues of symmetric and Hermitian matrices, and singular values.

use ndweave_kernel::Linalg;
use ndweave_layout::Result;

use super::{
    Basis, adjoint, decompose, identity, in_working_dtype, matrices, real_result,
    reciprocal_or_zero, run_linalg, squares, thin_part, transposed,
};
use crate::array::operator;
use crate::{Array, tape};

tape::operations! {
    /// The eigenvalues, and the eigenvectors as rows.
    Eigh = "eigh" {} => |[a]| decompose("eigh", Eigh {}, a, eigh);
    /// See [`Array::eigvalsh`].
    Eigenvalues = "eigvalsh" {} => |[a]| a.eigvalsh();
    /// The singular values, and then the two bases.
    Svd = "svd" { basis: Basis } => |[a]| a.svd(basis).map(|(u, s, vt)| [s, u, vt]);
    /// See [`Array::svdvals`].
    SingularValues = "svdvals" {} => |[a]| a.svdvals();
}

impl Array {
    /// The eigenvalues of each symmetric matrix, ascending, and a matrix with the eigenvectors as its
    /// columns. The first largest element of each vector is positive. Only the lower triangle is read,
    /// and if that is not finite, the results are NaN.
    ///
    /// The gradient is symmetric. It leaves out the rotation among vectors of equal eigenvalues.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let (values, vectors) = Array::from_slice(&[3f32, 0., 0., 2.], &[2, 2])?.eigh()?;
    /// assert_eq!(values.to_vec::<f32>()?, [2., 3.]);
    /// assert_eq!(vectors.to_vec::<f32>()?, [0., 1., 1., 0.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn eigh(&self) -> Result<(Self, Self)> {
        let [values, rows] = decompose("eigh", Eigh {}, self, eigh)?;
        Ok((real_result(values)?, transposed(&rows)?))
    }

    /// The eigenvalues of [`Array::eigh`], which are quicker to find alone.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[2f32, 1., 1., 2.], &[2, 2])?;
    /// assert_eq!(a.eigvalsh()?.to_vec::<f32>()?, [1., 3.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn eigvalsh(&self) -> Result<Self> {
        let values = |a: &Array| {
            let (stack, n) = squares(a.shape())?;
            match tape::watches([a]) {
                true => tape::traced(|| Eigh {}, &[a], || eigh(a)).map(|[values, _]| [values]),
                false => tape::traced(
                    || Eigenvalues {},
                    &[a],
                    || run_linalg("eigvalsh", Linalg::Eigh, &[a], stack, [&[n]]),
                ),
            }
        };
        let [values] = operator("eigvalsh", &[self], || in_working_dtype(self, values))?;
        real_result(values)
    }

    /// `(u, s, vt)`, such that each matrix is `u diag(s) vt`. The singular values `s` descend, and
    /// the columns of `u` and the rows of `vt` are orthonormal. The first largest element in each row
    /// of `vt` is positive. If a matrix is not finite, its results are NaN.
    ///
    /// The gradient leaves out the rotation among vectors of equal singular values.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let (u, s, vt) = Array::from_slice(&[-3f32, -4.], &[1, 2])?.svd(Basis::Thin)?;
    /// assert_eq!((u.item::<f32>()?, s.item::<f32>()?), (-1., 5.));
    /// assert_eq!(vt.to_vec::<f32>()?, [0.6, 0.8]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn svd(&self, basis: Basis) -> Result<(Self, Self, Self)> {
        let [s, u, vt] = decompose("svd", Svd { basis }, self, |a| svd(a, basis))?;
        Ok((u, real_result(s)?, vt))
    }

    /// The singular values of [`Array::svd`], which are quicker to find alone.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// assert_eq!(Array::from_slice(&[3f32, 4.], &[1, 2])?.svdvals()?.to_vec::<f32>()?, [5.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn svdvals(&self) -> Result<Self> {
        let values = |a: &Array| {
            let (stack, [m, n]) = matrices(a.shape())?;
            match tape::watches([a]) {
                true => a.svd(Basis::Thin).map(|(_, values, _)| [values]),
                false => tape::traced(
                    || SingularValues {},
                    &[a],
                    || run_linalg("svdvals", Linalg::Svd, &[a], stack, [&[m.min(n)]]),
                ),
            }
        };
        let [values] = operator("svdvals", &[self], || in_working_dtype(self, values))?;
        real_result(values)
    }
}

/// Each vector as a matrix of one row, and as one of one column.
pub(super) fn row_and_column(vectors: &Array) -> Result<[Array; 2]> {
    Ok([vectors.expand_dims(-2)?, vectors.expand_dims(-1)?])
}

/// `x - xᵀ` for `x = aᵀ b`.
fn skew_product(a: &Array, b: &Array) -> Result<Array> {
    let product = adjoint(a)?.matmul(b)?;
    product.sub(adjoint(&product)?)
}

/// The square matrices `x` with these diagonals instead of their own.
pub(super) fn with_diagonal(x: &Array, diagonals: &Array) -> Result<Array> {
    identity(squares(x.shape())?.1, x)?.select(diagonals.expand_dims(-1)?, x)
}

/// The eigenvalues, and the eigenvectors as rows.
fn eigh(a: &Array) -> Result<[Array; 2]> {
    let (stack, n) = squares(a.shape())?;
    let mut results = run_linalg("eigh", Linalg::Eigh, &[a], stack, [&[n], &[n, n]])?;
    tape::enter("eigh", &[a], &mut results, |entry, results| {
        entry.gradients(&[&results[0], &results[1]], |pass, saved| {
            let output_grads: Vec<_> = pass.output_grads().collect();
            let (vectors, [row, column]) = (transposed(&saved[1])?, row_and_column(&saved[0])?);
            let rotation = skew_product(&vectors, &transposed(output_grads[1])?)?;
            let rotation = rotation
                .mul(reciprocal_or_zero(&row.sub(column)?)?)?
                .mul(0.5)?;
            let middle = with_diagonal(&rotation, &output_grads[0].real()?)?;
            pass.add_grad(0, vectors.matmul(&middle)?.matmul(&adjoint(&vectors)?)?)
        });
    })?;
    Ok(results)
}

/// The singular values, `u` and `vt`.
fn svd(a: &Array, basis: Basis) -> Result<[Array; 3]> {
    let (stack, [m, n]) = matrices(a.shape())?;
    let k = m.min(n);
    let [left, right] = if basis == Basis::Full { [m, n] } else { [k, k] };
    let each: [&[usize]; 3] = [&[k], &[m, left], &[right, n]];
    let mut results = run_linalg("svd", Linalg::Svd, &[a], stack, each)?;
    for (square, order) in results[1..].iter().zip([m, n]) {
        if k == 0 && square.size() > 0 {
            square.assign(identity(order, a)?)?;
        }
    }
    tape::enter("svd", &[a], &mut results, |entry, results| {
        let saved: Vec<_> = results.iter().collect();
        entry.gradients(&saved, move |pass, saved| {
            let output_grads: Vec<_> = pass.output_grads().collect();
            let left = thin_part(&saved[1], output_grads[1], k)?;
            let right = thin_part(&adjoint(&saved[2])?, &adjoint(output_grads[2])?, k)?;
            // The values are real, though a complex matrix's are kept in its dtype.
            let grad_s = output_grads[0].real()?;
            pass.add_grad(0, svd_gradient([&saved[0], &grad_s], left, right)?)
        });
    })?;
    Ok(results)
}

/// The gradient of the matrix. Each argument pairs a factor of the thin SVD with its gradient:
/// `s`, then `u`, then `v`.
fn svd_gradient([s, grad_s]: [&Array; 2], left: [Array; 2], right: [Array; 2]) -> Result<Array> {
    let ([u, grad_u], [v, grad_v], [row, column]) = (&left, &right, row_and_column(s)?);
    // The textbook formula divides by `sᵢ² - sⱼ²`. Splitting it into a term over `sᵢ - sⱼ` and one over
    // `sᵢ + sⱼ` avoids squaring singular values, which could overflow or lose digits.
    let (skew_u, skew_v) = (skew_product(u, grad_u)?, skew_product(v, grad_v)?);
    let skew_sum = skew_u.add(&skew_v)?;
    let skew_sum = skew_sum.mul(reciprocal_or_zero(&row.sub(&column)?)?)?;
    let skew_difference = skew_u.sub(skew_v)?;
    let skew_difference = skew_difference.mul(reciprocal_or_zero(&row.add(column)?)?)?;
    let middle = skew_sum.add(skew_difference)?.mul(0.5)?;
    // Complex vectors can also turn against each other, which shows on the diagonal.
    let middle = match middle.dtype().is_complex() {
        true => with_diagonal(&middle, &grad_s.add(middle.diagonal(0, -2, -1)?)?)?,
        false => with_diagonal(&middle, grad_s)?,
    };

    // If a basis is not square, its gradient also has a component outside the span of its columns.
    let outside_span = |[basis, output_grad]: &[Array; 2]| {
        let within = basis.matmul(&adjoint(basis)?.matmul(output_grad)?)?;
        output_grad.sub(within)?.mul(reciprocal_or_zero(&row)?)
    };
    let is_tall = |basis: &Array| matches!(basis.shape(), [.., rows, columns] if rows > columns);
    if is_tall(u) {
        return u
            .matmul(&middle)?
            .add(outside_span(&left)?)?
            .matmul(&adjoint(v)?);
    }
    let rows = middle.matmul(&adjoint(v)?)?;
    match is_tall(v) {
        true => u.matmul(&rows.add(adjoint(&outside_span(&right)?)?)?),
        false => u.matmul(&rows),
    }
}
