//! Factorisations, and the inverses and determinants that follow from them.

use ndweave_array::ops::linalg::{
    identity, matrices, mirrored, solution_shape, squares, stacked, transposed,
};
use ndweave_array::ops::reduce::{mean_dtype, working_dtype};
use ndweave_array::{Array, Basis, Triangle};
use ndweave_layout::{Dim, Extent, Result};
use smallvec::smallvec;

use super::{A, A_B, floats};
use crate::attribute::{attributes, choices};
use crate::legacy::{at_least_one_axis, is_np_shape};
use crate::operator::{Metas, define};
use crate::{Meta, Operator, Outputs};

choices! {
    Mode { Reduced = "reduced", Complete = "complete" }
}

attributes! {
    Half { lower: bool = "True" }
    Qr { mode: Mode = "reduced" }
    Svd { full_matrices: bool = "False", compute_uv: bool = "True" }
}

fn square_rule<Attributes>(_: &Attributes, x: &[Meta]) -> Result<Meta> {
    floats(&x[0], |shape| {
        let (stack, n) = squares(shape)?;
        Ok(stacked(stack, &[n, n]))
    })
}

fn determinant_rule(_: &(), x: &[Meta]) -> Result<Meta> {
    floats(&x[0], |shape| match squares(shape)?.0.into() {
        stack if is_np_shape() => Ok(stack),
        stack => Ok(at_least_one_axis(stack)),
    })
}

/// A result whose shape for one matrix follows from the rows, the columns and the lesser of them.
fn factor<const N: usize>(x: &Meta, each: impl FnOnce(Dim, Dim, Dim) -> [Dim; N]) -> Result<Meta> {
    floats(x, |shape| {
        let (stack, [m, n]) = matrices(shape)?;
        Ok(stacked(stack, &each(m, n, m.zip(n, usize::min))))
    })
}

impl Half {
    /// The matrices transposed so that the chosen triangle is the lower one, or transposed back.
    fn oriented(&self, x: &Array) -> Result<Array> {
        if self.lower {
            Ok(x.clone())
        } else {
            transposed(x)
        }
    }

    fn cholesky(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        self.oriented(&self.oriented(x[0])?.cholesky()?)
    }

    fn inverse_from_cholesky(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        let l = self
            .oriented(x[0])?
            .into_dtype(working_dtype(x[0].dtype()))?;
        let inverse = l.solve_triangular(&identity(squares(shape)?.1, &l)?, Triangle::Lower)?;
        mirrored(&transposed(&inverse)?.matmul(&inverse)?)
    }
}

impl Qr {
    fn rule(&self, x: &[Meta]) -> Result<Metas> {
        let width = |m, k| if self.mode == Mode::Complete { m } else { k };
        Ok(smallvec![
            factor(&x[0], |m, _, k| [m, width(m, k)])?,
            factor(&x[0], |m, n, k| [width(m, k), n])?,
        ])
    }

    fn run(&self, x: &[&Array]) -> Result<Outputs> {
        let (q, r) = x[0].qr(basis(self.mode == Mode::Complete))?;
        Ok(smallvec![q, r])
    }
}

fn basis(is_full: bool) -> Basis {
    if is_full { Basis::Full } else { Basis::Thin }
}

impl Svd {
    fn rule(&self, x: &[Meta]) -> Result<Metas> {
        let values = factor(&x[0], |_, _, k| [k])?;
        if !self.compute_uv {
            return Ok(smallvec![values]);
        }
        let count = |all, k| if self.full_matrices { all } else { k };
        Ok(smallvec![
            factor(&x[0], |m, _, k| [m, count(m, k)])?,
            values,
            factor(&x[0], |_, n, k| [count(n, k), n])?,
        ])
    }

    fn run(&self, x: &[&Array]) -> Result<Outputs> {
        if !self.compute_uv {
            return Ok(smallvec![x[0].svdvals()?]);
        }
        let (u, s, vt) = x[0].svd(basis(self.full_matrices))?;
        Ok(smallvec![u, s, vt])
    }
}

fn lq_rule(_: &(), x: &[Meta]) -> Result<Metas> {
    Ok(smallvec![
        factor(&x[0], |_, n, k| [k, n])?,
        factor(&x[0], |m, _, k| [m, k])?,
    ])
}

fn lq(_: &(), x: &[&Array]) -> Result<Outputs> {
    let (q, r) = transposed(x[0])?.qr(Basis::Thin)?;
    Ok(smallvec![transposed(&q)?, transposed(&r)?])
}

fn eigen_rule(_: &(), x: &[Meta]) -> Result<Metas> {
    let vectors = square_rule(&(), x)?;
    let values = factor(&vectors, |n, _, _| [n])?;
    Ok(smallvec![vectors, values])
}

fn eigen(_: &(), x: &[&Array]) -> Result<Outputs> {
    let (values, vectors) = x[0].eigh()?;
    Ok(smallvec![transposed(&vectors)?, values])
}

fn log_determinant(_: &(), x: &[&Array]) -> Result<Outputs> {
    let (sign, log) = x[0].slogdet()?;
    Ok(smallvec![sign, log])
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["_linalg_potrf", "linalg_potrf", "_npi_cholesky"], A, "The Cholesky factor of each symmetric positive definite matrix: the lower triangular `L` with `A = L Lᵀ`. Only that triangle of `A` is read.")
            .example("nd.array([[4, 2], [2, 10]])", "[[2.0, 0.0], [1.0, 3.0]]").one(square_rule, Half::cholesky),
        define(&["_linalg_potri", "linalg_potri"], A, "The inverse of the matrix whose Cholesky factor is `A`.")
            .example("nd.array([[1, 0], [1, 2]])", "[[1.25, -0.25], [-0.25, 0.25]]").one(square_rule, Half::inverse_from_cholesky),
        define(&["_linalg_inverse", "linalg_inverse"], A, "The inverse of each matrix. A singular one is an error.")
            .example("nd.array([[2, 1], [4, 3]])", "[[1.5, -0.5], [-2.0, 1.0]]").one(square_rule, |_: &(), x, _| x[0].inverse()),
        define(&["_linalg_solve", "linalg_solve"], A_B, "The `X` with `A @ X == B`. Stacks of matrices broadcast, and `B` may be one vector. A singular matrix is an error.")
            .example("nd.array([[2, 1], [4, 3]]), nd.array([4, 10])", "[1.0, 2.0]")
            .one(|_: &(), x| Ok(x[0].combined(&x[1], solution_shape)?.retyped(mean_dtype)), |_, x, _| x[0].solve(x[1])),
        define(&["_linalg_det", "linalg_det"], A, "The determinant of each matrix.")
            .example("nd.array([[2, 1], [4, 3]])", "[2.0]").one(determinant_rule, |_, x, _| x[0].det()),
        define(&["_linalg_slogdet", "linalg_slogdet"], A, "The sign of each determinant and the logarithm of its magnitude, which do not overflow.")
            .example("-nd.eye(3)", "[[-1.0], [0.0]]").several(|_: &(), x| Ok(smallvec![determinant_rule(&(), x)?; 2]), log_determinant),
        define(&["_linalg_gelqf", "linalg_gelqf"], A, "`Q` with orthonormal rows and a lower triangular `L`, in that order, such that `A = L Q`.")
            .example("nd.array([[0, 2]])", "[[[0.0, -1.0]], [[-2.0]]]").several(lq_rule, lq),
        define(&["_linalg_qr", "linalg_qr"], A, "`Q` with orthonormal columns and an upper triangular `R`, such that `A = Q R`. With 'complete', `Q` is square.")
            .example("nd.array([[0], [2]])", "[[[0.0], [-1.0]], [[-2.0]]]").several(Qr::rule, Qr::run),
        define(&["_linalg_syevd", "linalg_syevd"], A, "The eigenvectors of each symmetric matrix as rows, and its eigenvalues, ascending. The largest element of each vector is positive. Only the lower triangle is read.")
            .example("nd.array([[3, 0], [0, 2]])", "[[[0.0, 1.0], [1.0, 0.0]], [2.0, 3.0]]").several(eigen_rule, eigen),
        define(&["_linalg_svd", "linalg_svd"], A, "`U`, the descending singular values `S`, and `Vt`, such that `A = U diag(S) Vt`; or `S` alone. With `full_matrices`, `U` and `Vt` are square.")
            .example("nd.array([[3, 0], [0, 2]])", "[[[1.0, 0.0], [0.0, 1.0]], [3.0, 2.0], [[1.0, 0.0], [0.0, 1.0]]]").several(Svd::rule, Svd::run),
    ]
}
