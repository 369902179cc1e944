//! Eigenvalues and eigenvectors of any square matrix.

use ndweave_kernel::Linalg;
use ndweave_layout::{DType, Result};

use super::spectral::{row_and_column, with_diagonal};
use super::{adjoint, reciprocal_or_zero, run_linalg, squares, transposed};
use crate::array::operator;
use crate::ops::reduce::mean_dtype;
use crate::{Array, tape};

impl Array {
    /// The eigenvalues of each square matrix, in no particular order, and its eigenvectors as columns.
    ///
    /// Both are complex. Each vector has length 1, and its largest element is positive. The gradient
    /// needs distinct eigenvalues, and a loss that does not depend on the angles of the vectors.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let turn = array![[0., -1.], [1., 0.]];
    /// let (values, vectors) = turn.eig()?;
    /// assert!(turn.matmul(&vectors)?.allclose(&vectors * &values, 0., 1e-12)?);
    /// assert!(turn.eigvals()?.imag()?.abs()?.allclose(1., 0., 1e-12)?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn eig(&self) -> Result<(Self, Self)> {
        operator("eig", &[self], || {
            let ([values, rows], dtype) = (eig(&self.in_dtype(DType::C128)?)?, result_dtype(self));
            Ok((
                values.into_dtype(dtype)?,
                transposed(&rows.into_dtype(dtype)?)?,
            ))
        })
    }

    /// The eigenvalues alone. See [`Array::eig`].
    pub fn eigvals(&self) -> Result<Self> {
        operator("eigvals", &[self], || {
            if tape::watches([self]) {
                return Ok(self.eig()?.0);
            }
            let (a, (stack, n)) = (self.in_dtype(DType::C128)?, squares(self.shape())?);
            let [values] = run_linalg("eigvals", Linalg::Eig, &[&a], stack, [&[n]])?;
            values.into_dtype(result_dtype(self))
        })
    }
}

fn result_dtype(a: &Array) -> DType {
    mean_dtype(a.dtype()).to_complex()
}

fn eig(a: &Array) -> Result<[Array; 2]> {
    let (stack, n) = squares(a.shape())?;
    let mut results = run_linalg("eig", Linalg::Eig, &[a], stack, [&[n], &[n, n]])?;
    tape::enter("eig", &[a], &mut results, |entry, results| {
        entry.gradients(&[&results[0], &results[1]], |pass, saved| {
            let output_grads: Vec<_> = pass.output_grads().collect();
            let (vectors, [row, column]) = (transposed(&saved[1])?, row_and_column(&saved[0])?);
            let left = adjoint(&vectors)?;
            let overlaps = left.matmul(&transposed(output_grads[1])?)?;
            // A vector keeps its length, so the part of its gradient that lies along it is dropped.
            let along = overlaps.diagonal(0, -2, -1)?.real()?.expand_dims(-2)?;
            let across = overlaps.sub(left.matmul(&vectors.mul(along)?)?)?;
            let rotation = across.mul(reciprocal_or_zero(&row.sub(column)?.conj()?)?)?;
            let middle = with_diagonal(&rotation, output_grads[0])?;
            pass.add_grad(0, left.solve(&middle.matmul(&left)?)?)
        });
    })?;
    Ok(results)
}
