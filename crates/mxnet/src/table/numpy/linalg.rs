//! The operators of MXNet's `np.linalg`.

use ndweave_array::ops::linalg::{matrices, solution_shape, squares, stacked, transposed};
use ndweave_array::{Array, Basis, IndexMode, Operand, autograd};
use ndweave_layout::{
    AxisSet, Dim, Dims, Extent, Result, Tuple, ensure, error, resolve_axis, rules,
};
use smallvec::smallvec;

use super::reduce::{axes, reduced};
use super::{A_B, float, of_all};
use crate::attribute::{attributes, choices};
use crate::operator::{Metas, define};
use crate::table::{DATA, Ints};
use crate::{Meta, Operator, Outputs};

choices! {
    Half { Lower = "L", Upper = "U" }
}

attributes! {
    Norm { ord: f64 = "2", axis: Option<Ints> = "None", keepdims: bool = "False", flag: i64 = "-1" }
    Symmetric { half as "UPLO": Half = "L" }
    Hermitian { _hermitian as "hermitian": bool = "False" }
    Cutoff { rcond: f64 = "1e-15", _hermitian as "hermitian": bool = "False" }
    TensorInverse { ind: usize = "2" }
    TensorSolve { a_axes: Ints = "()" }
}

const MATRIX: &[&str] = &["A"];

/// The values of `_npi_norm`'s `flag` that stand for an `ord` which is no number.
const OF_ALL_VALUES: i64 = -2;
const FROBENIUS: i64 = 1;
const NUCLEAR: i64 = 2;

impl Norm {
    /// Without `axis`, the norm is that of each matrix of a stack, or of a vector.
    fn axes(&self, rank: usize) -> Option<Ints> {
        let last = || (-(rank.min(2) as isize)..0).collect();
        self.axis
            .clone()
            .or((self.flag != OF_ALL_VALUES).then(last))
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let axes = self.axes(x[0].shape.dims().map_or(0, <[_]>::len));
        Ok(reduced(&x[0], axes.as_deref(), self.keepdims)?.retyped(float))
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let (x, listed, ord) = (
            x[0].clone().into_dtype(float(x[0].dtype()))?,
            self.axes(x[0].ndim()),
            self.ord,
        );
        let extreme = |values: Array, axis: isize| {
            if ord > 0.0 {
                values.max(axis)
            } else {
                values.min(axis)
            }
        };
        match (listed.as_deref(), self.flag) {
            (None, _) | (Some([] | [_, _]), FROBENIUS) => x.norm_l2(axes(&listed)),
            (Some(&[rows, columns]), flag) => {
                let [rows, columns] = [
                    resolve_axis(rows, x.ndim())?,
                    resolve_axis(columns, x.ndim())?,
                ];
                let others = AxisSet::default()
                    .with(rows)
                    .with(columns)
                    .complement(x.ndim());
                let x = x.permute(&Ints::from_iter(
                    others.iter().chain([rows, columns]).map(|it| it as isize),
                ))?;
                match ord.abs() {
                    _ if flag == NUCLEAR => x.svdvals()?.sum(-1),
                    2.0 => extreme(x.svdvals()?, -1),
                    1.0 => extreme(x.norm_l1(-2)?, -1),
                    f64::INFINITY => extreme(x.norm_l1(-1)?, -1),
                    _ => Err(error!(
                        Value,
                        "a matrix has norms of order 1, 2, inf and their negatives, not {ord}"
                    )),
                }
            }
            (Some(&[axis]), flag) if flag != NUCLEAR => match ord {
                0.0 => x.count_nonzero(axis),
                1.0 => x.norm_l1(axis),
                2.0 => x.norm_l2(axis),
                _ if ord.is_infinite() => extreme(x.abs()?, axis),
                _ => x.abs()?.pow(ord)?.sum(axis)?.pow(ord.recip()),
            },
            (Some(axes), _) => Err(error!(
                Value,
                "there is no such norm over the axes {}",
                Tuple(axes)
            )),
        }
    }
}

/// Floats, in the shape that `each` gives every matrix from its numbers of rows and columns.
fn per_matrix<const N: usize>(x: &Meta, each: impl FnOnce(Dim, Dim) -> [Dim; N]) -> Result<Meta> {
    let shape = |dims: &[Dim]| matrices(dims).map(|(stack, [m, n])| stacked(stack, &each(m, n)));
    Ok(x.reshaped(shape)?.retyped(float))
}

fn svd_rule(_: &(), x: &[Meta]) -> Result<Metas> {
    let least = |m: Dim, n| m.zip(n, usize::min);
    Ok(smallvec![
        per_matrix(&x[0], |m, n| [m, least(m, n)])?,
        per_matrix(&x[0], |m, n| [least(m, n)])?,
        per_matrix(&x[0], |m, n| [least(m, n), n])?,
    ])
}

/// As in MXNet, the element of greatest magnitude in each row of the last factor is positive.
fn svd(_: &(), x: &[&Array]) -> Result<Outputs> {
    let (u, values, v) = x[0].svd(Basis::Thin)?;
    if v.size() == 0 {
        return Ok(smallvec![u, values, v]);
    }
    let rows = autograd::constant(&v)?;
    let signs = rows
        .take_along_axis(
            &rows.abs()?.argmax(-1)?.expand_dims(-1)?,
            -1,
            IndexMode::Clip,
        )?
        .sign()?;
    Ok(smallvec![
        u.mul(transposed(&signs)?)?,
        values,
        v.mul(&signs)?
    ])
}

/// MXNet has no complex dtype, and gives real parts as if they were the whole.
fn real_or_nan(z: &Array) -> Result<Array> {
    z.imag()?.eq(0)?.select(z.real()?, f64::NAN)
}

/// The eigenvalues and the eigenvectors of square matrices.
fn square_rule(x: &[Meta]) -> Result<Metas> {
    let vectors = x[0].reshaped(|dims| squares(dims).map(|(stack, n)| stacked(stack, &[n, n])))?;
    Ok(smallvec![
        per_matrix(&vectors, |n, _| [n])?,
        vectors.retyped(float)
    ])
}

impl Symmetric {
    /// The matrices, with the half that counts as the lower one.
    fn lower(&self, x: &Array) -> Result<Array> {
        match self.half {
            Half::Lower => Ok(x.clone()),
            Half::Upper => transposed(x),
        }
    }
}

fn pseudoinverse_rule<A>(_: &A, x: &[Meta]) -> Result<Meta> {
    per_matrix(&x[0], |m, n| [n, m])
}

/// Singular values up to `cutoff` times the greatest count as zero.
fn pseudoinverse(x: &Array, cutoff: Operand<'_>) -> Result<Array> {
    let (u, values, v) = x.svd(Basis::Thin)?;
    let counts = values.gt(values.slice_axis(-1, ..1)?.mul(cutoff)?)?;
    let reciprocals = counts.select(counts.select(&values, 1)?.reciprocal()?, 0)?;
    transposed(&u.mul(reciprocals.expand_dims(-2)?)?.matmul(&v)?)
}

/// As in NumPy 1, a right-hand side with one axis fewer than the matrices is a stack of vectors.
fn are_vectors(matrices: usize, sides: usize) -> bool {
    sides > 1 && sides + 1 == matrices
}

fn solve_shape(shapes: &[&[Dim]]) -> Result<Dims<Dim>> {
    if !are_vectors(shapes[0].len(), shapes[1].len()) {
        return solution_shape(shapes[0], shapes[1]);
    }
    let columns = solution_shape(shapes[0], &rules::inserted(shapes[1], -1, 1.into())?)?;
    Ok(columns[..columns.len() - 1].into())
}

fn solve(_: &(), x: &[&Array], _: &[usize]) -> Result<Array> {
    match are_vectors(x[0].ndim(), x[1].ndim()) {
        true => x[0].solve(&x[1].expand_dims(-1)?),
        false => x[0].solve(x[1]),
    }
}

/// The first `count` extents and the rest, which must make a square matrix.
fn halves(dims: &[Dim], count: usize) -> Result<(&[Dim], &[Dim])> {
    let is_square = |(rows, columns): &(&[Dim], &[Dim])| {
        rules::size(rows).unify(rules::size(columns)).is_some()
    };
    dims.split_at_checked(count)
        .filter(is_square)
        .ok_or_else(|| {
            error!(
                Shape,
                "the first {count} axes of {} must hold as many elements as the others",
                Tuple(dims)
            )
        })
}

fn as_square(x: &Array, count: usize) -> Result<Array> {
    x.reshape(&[rules::size(&x.shape()[..count]); 2])
}

impl TensorSolve {
    /// The axes of `a`, with `a_axes` moved to the end.
    fn order(&self, rank: usize) -> Result<Ints> {
        let staying = AxisSet::resolve(&self.a_axes, rank)?.complement(rank);
        Ok(staying
            .iter()
            .map(|it| it as isize)
            .chain(self.a_axes.iter().copied())
            .collect())
    }

    fn rule(&self, shapes: &[&[Dim]]) -> Result<Dims<Dim>> {
        let (a, b) = (shapes[0], shapes[1]);
        let moved: Dims<_> = rules::permutation(&self.order(a.len())?, a.len())?
            .iter()
            .map(|&it| a[it])
            .collect();
        let (rows, columns) = halves(&moved, b.len())?;
        ensure!(
            rules::size(rows).unify(rules::size(b)).is_some(),
            Shape,
            "`b` needs the shape {}, not {}",
            Tuple(rows),
            Tuple(b)
        );
        Ok(columns.into())
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        as_square(&x[0].permute(&self.order(x[0].ndim())?)?, x[1].ndim())?
            .solve(&x[1].reshape(&[x[1].size()])?)
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["_npi_norm"], DATA, "NumPy's `linalg.norm`. A `flag` of 1 stands for 'fro', 2 for 'nuc', and -2 for the norm of the flattened array.").one(Norm::rule, Norm::run),
        define(&["_npi_svd"], MATRIX, "NumPy's `linalg.svd`, without `full_matrices`.").several(svd_rule, svd),
        define(&["_npi_eig"], MATRIX, "NumPy's `linalg.eig`, with NaN for what is not real.").several(|_: &(), x| square_rule(x), |_, x| x[0].eig().and_then(|(values, vectors)| Ok(smallvec![real_or_nan(&values)?, real_or_nan(&vectors)?]))),
        define(&["_npi_eigvals"], MATRIX, "NumPy's `linalg.eigvals`, with NaN for what is not real.").one(|_: &(), x| Ok(square_rule(x)?.remove(0)), |_, x, _| real_or_nan(&x[0].eigvals()?)),
        define(&["_npi_eigh"], MATRIX, "NumPy's `linalg.eigh`.").several(|_: &Symmetric, x| square_rule(x), |a, x| a.lower(x[0])?.eigh().map(|(values, vectors)| smallvec![values, vectors])),
        define(&["_npi_eigvalsh"], MATRIX, "NumPy's `linalg.eigvalsh`.").one(|_: &Symmetric, x| Ok(square_rule(x)?.remove(0)), |a, x, _| a.lower(x[0])?.eigvalsh()),
        define(&["_npi_pinv"], &["A", "rcond"], "NumPy's `linalg.pinv`.").one(pseudoinverse_rule::<Hermitian>, |_, x, _| pseudoinverse(x[0], x[1].expand_dims(-1)?.into())),
        define(&["_npi_pinv_scalar_rcond"], MATRIX, "NumPy's `linalg.pinv`.").one(pseudoinverse_rule, |a: &Cutoff, x, _| pseudoinverse(x[0], a.rcond.into())),
        define(&["_npi_solve"], &["A", "B"], "NumPy's `linalg.solve`.").one(|_: &(), x| Ok(of_all(x, solve_shape)?.retyped(float)), solve),
        define(&["_npi_tensorinv"], super::A, "NumPy's `linalg.tensorinv`.").one(
            |a: &TensorInverse, x| Ok(x[0].reshaped(|dims| halves(dims, a.ind).map(|(rows, columns)| stacked(columns, rows)))?.retyped(float)),
            |a, x, _| as_square(x[0], a.ind)?.inverse(),
        ),
        define(&["_npi_tensorsolve"], A_B, "NumPy's `linalg.tensorsolve`.").one(|a: &TensorSolve, x| Ok(of_all(x, |it| a.rule(it))?.retyped(float)), TensorSolve::run),
    ]
}
