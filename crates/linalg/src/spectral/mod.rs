//! Eigenvalues of symmetric matrices, and singular values. Both are computed in `f64` whatever the
//! type, which halves the code that `faer` compiles to.
//!
//! A matrix that is not finite gives NaN throughout, and never reaches an iteration.

mod checked_svd;
mod divide_and_conquer;
mod loops;
mod ql;
mod secular;
mod tridiagonal;

use faer::dyn_stack::{MemStack, StackReq};
use faer::linalg::svd::{self, ComputeSvdVectors};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, Par};

use self::divide_and_conquer::{LEAF, Tridiagonal};
use self::ql::iterate;
use crate::lu::position_of_largest;
use crate::matrix::{FaerReal, WorkMatrix, room, two_columns};
use crate::qr::{self, Reflections, block_size};
use crate::{LinalgFailure, ParallelFor};

/// Divides the matrix by a power of two that brings its largest magnitude near 1, so that no square
/// overflows. Returns that power, or `None` if an element is not finite.
fn normalise(matrix: &mut WorkMatrix<'_, f64>) -> Option<f64> {
    const EXPONENT: u64 = 0x7ff << 52;
    let (columns, mut exponent) = (matrix.view().ncols(), 1 << 52);
    for at in 0..columns {
        let values = matrix.column(at).iter();
        exponent = values.fold(exponent, |most, x| most.max(x.to_bits() & EXPONENT));
    }
    let scale = Some(f64::from_bits(exponent)).filter(|scale| scale.is_finite())?;
    let reciprocal = 1.0 / scale;
    for at in 0..columns {
        matrix.column(at).iter_mut().for_each(|x| *x *= reciprocal);
    }
    Some(scale)
}

fn fill_with_nan<T: FaerReal>(outputs: &mut [&mut [T]]) -> Result<(), LinalgFailure> {
    outputs.iter_mut().for_each(|output| output.fill(T::nan()));
    Ok(())
}

fn convert<T: FaerReal>(from: &[f64], scale: f64, to: &mut [T]) {
    for (to, value) in to.iter_mut().zip(from) {
        *to = T::of(value * scale);
    }
}

/// Copies a vector, with the sign that makes its first largest element positive. Returns that sign.
fn orient<T: FaerReal>(from: &[f64], to: &mut [T]) -> f64 {
    convert(from, 1.0, to);
    if to[position_of_largest(to)] >= T::zero() {
        return 1.0;
    }
    to.iter_mut().for_each(|value| *value = T::zero() - *value);
    -1.0
}

/// The columns of the eigenvectors, and of each of two spare squares.
fn widths(n: usize, vectors: bool) -> [usize; 2] {
    [vectors, vectors && n > LEAF].map(|is_needed| if is_needed { n } else { 0 })
}

pub fn eigh_scratch(n: usize, vectors: bool) -> StackReq {
    let (size, [width, spare]) = (tridiagonal::block_size(n), widths(n, vectors));
    StackReq::all_of(&[
        room::<f64>(n, n),
        room::<f64>(n, width),
        room::<f64>(n, 2),
        room::<f64>(size, n - 1),
        StackReq::any_of(&[
            tridiagonal::scratch(n),
            room::<f64>(n, spare).array(2),
            Reflections::<f64>::scratch(size, width),
        ]),
    ])
}

pub fn eigh<T: FaerReal>(
    n: usize,
    a: &[T],
    [values, vectors]: [&mut [T]; 2],
    stack: &mut MemStack,
    split: ParallelFor<'_>,
) -> Result<(), LinalgFailure> {
    let (mut work, stack) = WorkMatrix::zeros(n, n, stack);
    let (mut basis, stack) = WorkMatrix::zeros(n, vectors.len() / n, stack);
    let (mut lines, stack) = WorkMatrix::zeros(n, 2, stack);
    work.fill(split, |row, column| match column <= row {
        true => a[row * n + column].wide(),
        false => 0.0,
    });
    let Some(scale) = normalise(&mut work) else {
        return fill_with_nan(&mut [values, vectors]);
    };
    diagonalise(work.view(), lines.view(), basis.view(), stack, split)?;
    let spectrum = lines.column(0);
    let mut order: Vec<_> = (0..n).collect();
    order.sort_by(|&a, &b| spectrum[a].total_cmp(&spectrum[b]));
    for (value, &at) in values.iter_mut().zip(&order) {
        *value = T::of(spectrum[at] * scale);
    }
    for (vector, &at) in vectors.chunks_mut(n).zip(&order) {
        orient(basis.column(at), vector);
    }
    Ok(())
}

/// The eigenvalues go, in no order, to the first of two `lines`. `basis` holds zeros, and has no
/// columns if the vectors are not wanted.
fn diagonalise(
    mut a: MatMut<'_, f64>,
    lines: MatMut<'_, f64>,
    mut basis: MatMut<'_, f64>,
    stack: &mut MemStack,
    split: ParallelFor<'_>,
) -> Result<(), LinalgFailure> {
    let n = a.nrows();
    let (mut blocks, stack) = WorkMatrix::zeros(tridiagonal::block_size(n), n - 1, stack);
    tridiagonal::tridiagonalise(a.rb_mut(), blocks.view(), stack, split);
    let [diagonal, beside] = two_columns(lines, 0, 1);
    (0..n).for_each(|at| diagonal[at] = a[(at, at)]);
    (1..n).for_each(|at| beside[at - 1] = a[(at, at - 1)]);
    if basis.ncols() == 0 {
        return iterate(diagonal, beside, basis);
    }
    {
        let (mut first, stack) = WorkMatrix::zeros(n, widths(n, true)[1], stack);
        let (mut second, _) = WorkMatrix::zeros(n, widths(n, true)[1], stack);
        let tridiagonal = Tridiagonal {
            diagonal,
            beside: &beside[..n - 1],
            vectors: basis.rb_mut(),
            spare: [first.view(), second.view()],
        };
        tridiagonal.diagonalise(split)?;
    }
    let (vectors, blocks) = (a.rb().get(1.., ..n - 1), blocks.view());
    let blocks = blocks.rb();
    Reflections { vectors, blocks }.apply(false, basis.get_mut(1.., ..), stack, split);
    Ok(())
}

/// Whether a matrix is reduced to a square first. `faer` must never choose to, with its own QR.
fn is_tall(m: usize, n: usize) -> bool {
    2 * m > 3 * n
}

pub fn svd_scratch(rows: usize, columns: usize, vectors: bool, full: bool) -> StackReq {
    let (m, n) = (rows.max(columns), rows.min(columns));
    let (wanted, widths) = match (vectors, full) {
        (false, _) => (ComputeSvdVectors::No, [0, 0]),
        (true, false) => (ComputeSvdVectors::Thin, [n, n]),
        (true, true) => (ComputeSvdVectors::Full, [m, n]),
    };
    let inner = |m| svd::svd_scratch::<f64>(m, n, wanted, wanted, Par::Seq, Default::default());
    let rest = match is_tall(m, n) {
        true => StackReq::all_of(&[
            room::<f64>(block_size(n), n),
            room::<f64>(n, n),
            inner(n).or(Reflections::<f64>::scratch(block_size(n), widths[0].max(n))),
        ]),
        false => inner(m),
    };
    let (left, right) = (room::<f64>(m, widths[0]), room::<f64>(n, widths[1]));
    StackReq::all_of(&[room::<f64>(m, n), left, right, room::<f64>(n, 1), rest])
}

pub fn svd<T: FaerReal>(
    [rows, columns]: [usize; 2],
    a: &[T],
    [values, u, vt]: [&mut [T]; 3],
    stack: &mut MemStack,
    split: ParallelFor<'_>,
) -> Result<(), LinalgFailure> {
    let (m, n, width) = (rows.max(columns), rows.min(columns), u.len() / rows);
    let (mut work, stack) = WorkMatrix::zeros(m, n, stack);
    let (mut left, stack) = WorkMatrix::zeros(rows, width, stack);
    let (mut right, stack) = WorkMatrix::zeros(columns, vt.len() / columns, stack);
    let (mut spectrum, stack) = WorkMatrix::zeros(n, 1, stack);
    // A wide matrix is transposed, which swaps its two sets of vectors.
    let (strides, bases) = match rows >= columns {
        true => ([columns, 1], [left.view(), right.view()]),
        false => ([1, columns], [right.view(), left.view()]),
    };
    work.fill(split, |row, column| {
        a[row * strides[0] + column * strides[1]].wide()
    });
    let Some(scale) = normalise(&mut work) else {
        return fill_with_nan(&mut [values, u, vt]);
    };
    decompose(work.view(), spectrum.column(0), bases, stack, split)?;
    convert(spectrum.column(0), scale, values);
    if width > 0 {
        let signs = spectrum.column(0);
        for (at, vector) in vt.chunks_mut(columns).enumerate() {
            let sign = orient(right.column(at), vector);
            signs.get_mut(at).into_iter().for_each(|slot| *slot = sign);
        }
        left.store(u, width, |_, column, value| {
            T::of(value * signs.get(column).unwrap_or(&1.0))
        });
    }
    Ok(())
}

/// `a` is not wide. `u` and `v` hold zeros, and have no columns if the vectors are not wanted.
fn decompose(
    mut a: MatMut<'_, f64>,
    values: &mut [f64],
    [mut u, v]: [MatMut<'_, f64>; 2],
    stack: &mut MemStack,
    split: ParallelFor<'_>,
) -> Result<(), LinalgFailure> {
    let (m, n) = a.shape();
    if !is_tall(m, n) {
        return checked_svd::svd(a.rb(), values, [u, v.as_dyn_mut()], stack);
    }
    let (mut blocks, stack) = WorkMatrix::zeros(block_size(n), n, stack);
    let (mut square, stack) = WorkMatrix::zeros(n, n, stack);
    let mut blocks = blocks.view();
    qr::factor(a.rb_mut(), blocks.rb_mut(), stack, split);
    square
        .view()
        .copy_from_triangular_upper(a.rb().get(..n, ..));
    let width = u.ncols();
    let top = u.rb_mut().get_mut(..n, ..n.min(width));
    decompose(square.view(), values, [top, v.as_dyn_mut()], stack, split)?;
    (n..width).for_each(|at| u[(at, at)] = 1.0);
    let (vectors, blocks) = (a.rb(), blocks.rb());
    Reflections { vectors, blocks }.apply(false, u, stack, split);
    Ok(())
}
