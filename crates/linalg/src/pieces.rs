//! Cuts a large matrix update into pieces for threads. The cuts depend on shapes alone, so results
//! do not depend on the number of threads.

use std::sync::{Mutex, PoisonError};

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::reborrow::ReborrowMut;
use faer::{Accum, MatMut, MatRef, Par};

use crate::ParallelFor;
use crate::matrix::{Field, column, half};

/// The most rows or columns in a piece of a product.
const MOST_IN_A_PRODUCT: usize = 256;
/// The most columns in a piece that goes through a solve or through reflections.
pub const MOST_COLUMNS: usize = 128;

/// Gives each piece to `body`, on any thread.
pub fn for_each<P: Send>(pieces: Vec<P>, split: ParallelFor<'_>, body: &(dyn Fn(P) + Sync)) {
    let pieces: Vec<_> = pieces.into_iter().map(Some).map(Mutex::new).collect();
    split(pieces.len(), &|at| {
        let piece = pieces[at]
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take();
        piece.into_iter().for_each(body);
    });
}

/// The [`ParallelFor`] for work that is already on a thread of its own.
pub fn one_by_one(count: usize, body: &(dyn Fn(usize) + Sync)) {
    (0..count).for_each(body);
}

/// Gives `body` each column of a part of a working matrix, and its position.
pub fn each_column<T: Field>(
    matrix: MatMut<'_, T>,
    split: ParallelFor<'_>,
    body: &(dyn Fn(usize, &mut [T]) + Sync),
) {
    let each = |(first, mut piece): (usize, MatMut<'_, T>)| {
        (0..piece.ncols()).for_each(|at| body(first + at, column(piece.rb_mut(), at)));
    };
    if matrix.ncols() <= MOST_COLUMNS / 2 {
        return each((0, matrix));
    }
    let mut end = 0;
    let pieces = by_columns(matrix, MOST_COLUMNS / 2)
        .into_iter()
        .map(|piece| {
            end += piece.ncols();
            (end - piece.ncols(), piece)
        });
    for_each(pieces.collect(), split, &each);
}

/// Blocks of columns, by halving until each has no more than `most`.
pub fn by_columns<T>(matrix: MatMut<'_, T>, most: usize) -> Vec<MatMut<'_, T>> {
    if matrix.ncols() <= most {
        return vec![matrix];
    }
    let middle = half(matrix.ncols());
    let (left, right) = matrix.split_at_col_mut(middle);
    let mut pieces = by_columns(left, most);
    pieces.append(&mut by_columns(right, most));
    pieces
}

/// `c -= a b`.
pub struct Update<'a, T> {
    pub c: MatMut<'a, T>,
    pub a: MatRef<'a, T>,
    pub b: MatRef<'a, T>,
    /// Whether `c` is square, and only its lower triangle is wanted.
    pub is_lower: bool,
}

impl<T: Field> Update<'_, T> {
    pub fn run(self, split: ParallelFor<'_>) {
        if self.is_whole() {
            return self.compute();
        }
        let mut pieces = Vec::new();
        self.cut(&mut pieces);
        for_each(pieces, split, &Self::compute);
    }

    fn is_whole(&self) -> bool {
        let (rows, columns) = self.c.shape();
        rows.max(columns) <= MOST_IN_A_PRODUCT || rows * columns * self.a.ncols() < 1 << 19
    }

    fn cut(self, pieces: &mut Vec<Self>) {
        if self.is_whole() {
            return pieces.push(self);
        }
        let Self { c, a, b, is_lower } = self;
        let mut part = |c, a, b, is_lower| Self { c, a, b, is_lower }.cut(pieces);
        let middle = half(c.nrows().max(c.ncols()));
        if is_lower {
            let (first, _, below, second) = c.split_at_mut(middle, middle);
            let ((top, bottom), (left, right)) = (a.split_at_row(middle), b.split_at_col(middle));
            part(first, top, left, true);
            part(below, bottom, left, false);
            part(second, bottom, right, true);
        } else if c.nrows() > c.ncols() {
            let ((first, second), (top, bottom)) =
                (c.split_at_row_mut(middle), a.split_at_row(middle));
            part(first, top, b, false);
            part(second, bottom, b, false);
        } else {
            let ((first, second), (left, right)) =
                (c.split_at_col_mut(middle), b.split_at_col(middle));
            part(first, a, left, false);
            part(second, a, right, false);
        }
    }

    fn compute(self) {
        use BlockStructure::{Rectangular as Whole, TriangularLower as Lower};
        let (Self { c, a, b, is_lower }, minus) = (self, -T::one());
        match is_lower {
            true => triangular::matmul(c, Lower, Accum::Add, a, Whole, b, Whole, minus, Par::Seq),
            false => matmul(c, Accum::Add, a, b, minus, Par::Seq),
        }
    }
}
