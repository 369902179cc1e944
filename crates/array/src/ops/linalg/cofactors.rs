//! The gradient of a determinant where the matrix has no inverse.
//!
//! With `a = u diag(s) vt`, the determinant is that of `diag(s)` up to a sign, and the derivatives
//! of that are products of some of the singular values, which need no division. Complex cofactors
//! are conjugated, as a gradient is.

use ndweave_layout::{AxisSet, Result};

use super::spectral::with_diagonal;
use super::{Basis, adjoint, identity, per_matrix, squares, transposed};
use crate::ops::reduce::cofactors;
use crate::{Array, tape};

tape::operations! {
    /// See [`cofactor_matrices`].
    Cofactors = "cofactors" {} => |[a]| squares(a.shape()).and_then(|_| cofactor_matrices(a));
}

/// For each element, the product of the others along the last axis.
fn products_of_others(x: &Array) -> Result<Array> {
    cofactors(x, AxisSet::default().with(x.ndim() - 1))
}

/// `u middle vt`, times the determinants of `u` and `vt`.
fn from_singular_basis(u: &Array, middle: &Array, vt: &Array) -> Result<Array> {
    let sign = tape::unrecorded(|| u.det()?.mul(vt.det()?)?.sign()?.conj_if_complex())?;
    u.matmul(middle)?.matmul(vt)?.mul(per_matrix(&sign)?)
}

/// The cofactor matrix of each square matrix, which is the gradient of its determinant. `a` must
/// not be empty.
pub(super) fn cofactor_matrices(a: &Array) -> Result<Array> {
    let forward = || {
        let (u, s, vt) = a.svd(Basis::Thin)?;
        let diagonal = with_diagonal(&a.full_like(0)?, &products_of_others(&s)?)?;
        from_singular_basis(&u, &diagonal, &vt)
    };
    // This needs a gradient of its own. That of the SVD ignores rotations among the vectors of equal
    // singular values, and so would be wrong for the matrices that come here with several zeros.
    let label = || Cofactors {};
    tape::record_op(label, "det gradient", &[a], forward, |entry, _| {
        entry.gradient(0, [a], |output_grad, [a]| {
            let (u, s, vt) = a.svd(Basis::Thin)?;
            let is_diagonal = identity(squares(a.shape())?.1, a)?;
            // In row `i` and column `j`, the product of all the singular values but those two.
            let pairs = products_of_others(&is_diagonal.select(1, s.expand_dims(-2)?)?)?;
            let pairs = is_diagonal.select(0, pairs)?;
            let step = adjoint(&u)?
                .matmul(output_grad)?
                .matmul(&adjoint(&vt)?)?
                .conj_if_complex()?;
            let along = pairs
                .mul(step.diagonal(0, -2, -1)?.expand_dims(-2)?)?
                .sum(-1)?;
            let across = transposed(&step)?.mul(&pairs)?.neg()?;
            from_singular_basis(&u, &with_diagonal(&across, &along)?, &vt)
        });
    })
}
