//! Householder's QR factorisation, in blocks, with LAPACK's signs. `faer`'s own takes a column for
//! dependent once less than `16 m ε` of it is left, which is most of a column in a tall `f32` matrix.

use faer::dyn_stack::{MemStack, StackReq};
use faer::linalg::householder::{
    apply_block_householder_on_the_left_in_place_with_conj as apply_block,
    apply_block_householder_sequence_on_the_left_in_place_scratch as block_scratch,
    apply_block_householder_transpose_on_the_left_in_place_with_conj as apply_block_transposed,
    make_householder_in_place,
};
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, ColMut, ColRef, Conj, MatMut, MatRef, Par};

use crate::ParallelFor;
use crate::matrix::{FaerReal, WorkMatrix, column, dot, half, room, subtract_multiple};
use crate::pieces::{MOST_COLUMNS, by_columns, for_each};

const MOST_FOR_LOOPS: usize = 8;

/// How many of `count` reflections make a block.
pub fn block_size(count: usize) -> usize {
    match count {
        ..=24 => 1,
        25..=96 => 16,
        97..=384 => 32,
        _ => 64,
    }
}

/// A product of reflections `I - v vᵀ / τ`, as `faer` keeps them.
#[derive(Clone, Copy)]
pub struct Reflections<'a, T> {
    /// Each `v`, below the diagonal, on which it has a 1.
    pub vectors: MatRef<'a, T>,
    /// A square for each block, with `τ` on its diagonal and the products of the `v` above it.
    pub blocks: MatRef<'a, T>,
}

impl<T: FaerReal> Reflections<'_, T> {
    /// What applying blocks of `size` to so many columns needs.
    pub fn scratch(size: usize, columns: usize) -> StackReq {
        // Halving leaves a piece well over a third of the most.
        let pieces = 3 * columns / MOST_COLUMNS + 1;
        StackReq::new::<u8>(Self::piece_scratch(size).saturating_mul(pieces))
    }

    fn piece_scratch(size: usize) -> usize {
        block_scratch::<T>(size, size, MOST_COLUMNS).unaligned_bytes_required()
    }

    /// Multiplies `c` from the left by the product, or by its transpose.
    pub fn apply(
        self,
        transposed: bool,
        c: MatMut<'_, T>,
        stack: &mut MemStack,
        split: ParallelFor<'_>,
    ) {
        if c.ncols() <= MOST_COLUMNS {
            return self.apply_here(transposed, c, stack);
        }
        let (pieces, bytes) = (
            by_columns(c, MOST_COLUMNS),
            Self::piece_scratch(self.blocks.nrows()),
        );
        let (scratch, _) = stack.make_uninit::<u8>(bytes * pieces.len());
        let pieces = pieces.into_iter().zip(scratch.chunks_mut(bytes)).collect();
        for_each(pieces, split, &|(c, scratch)| {
            self.apply_here(transposed, c, MemStack::new(scratch));
        });
    }

    fn apply_here(self, transposed: bool, mut c: MatMut<'_, T>, stack: &mut MemStack) {
        let (size, count) = self.blocks.shape();
        let blocks = count.div_ceil(size);
        for step in 0..blocks {
            let first = size * if transposed { step } else { blocks - 1 - step };
            let end = count.min(first + size);
            let vectors = self.vectors.get(first.., first..end);
            let block = self.blocks.get(..end - first, first..end);
            let c = c.rb_mut().get_mut(first.., ..);
            match (end - first, transposed) {
                (1, _) => reflect(vectors.col(0), block[(0, 0)], c),
                (_, true) => apply_block_transposed(vectors, block, Conj::No, c, Par::Seq, stack),
                (_, false) => apply_block(vectors, block, Conj::No, c, Par::Seq, stack),
            }
        }
    }
}

/// Applies one reflection. The first element of `vector` stands for 1.
fn reflect<T: FaerReal>(vector: ColRef<'_, T>, tau: T, mut c: MatMut<'_, T>) {
    let vector = vector.try_as_col_major().expect("it is a whole run");
    let tail = &vector.as_slice()[1..];
    for at in 0..c.ncols() {
        let (head, rest) = column(c.rb_mut(), at).split_at_mut(1);
        let factor = (head[0] + dot(tail, rest)) / tau;
        head[0] -= factor;
        subtract_multiple(rest, factor, tail);
    }
}

/// Leaves `r` on and above the diagonal of `a`, and the reflections below it and in `blocks`.
pub fn factor<T: FaerReal>(
    mut a: MatMut<'_, T>,
    mut blocks: MatMut<'_, T>,
    stack: &mut MemStack,
    split: ParallelFor<'_>,
) {
    let (size, count) = blocks.shape();
    for first in (0..count).step_by(size) {
        let width = size.min(count - first);
        let (mut panel, rest) = a.rb_mut().get_mut(first.., first..).split_at_col_mut(width);
        let mut block = blocks.rb_mut().submatrix_mut(0, first, width, width);
        factor_panel(panel.rb_mut(), block.rb_mut(), stack);
        let (vectors, blocks) = (panel.rb(), block.rb());
        Reflections { vectors, blocks }.apply(true, rest, stack, split);
    }
}

fn factor_panel<T: FaerReal>(a: MatMut<'_, T>, block: MatMut<'_, T>, stack: &mut MemStack) {
    use BlockStructure::{Rectangular as Whole, UnitTriangularLower as Unit};
    let width = a.ncols();
    if width <= MOST_FOR_LOOPS {
        return factor_by_columns(a, block);
    }
    let middle = half(width);
    let (mut left, mut right) = a.split_at_col_mut(middle);
    let (mut first, mut products, _, second) = block.split_at_mut(middle, middle);
    factor_panel(left.rb_mut(), first.rb_mut(), stack);
    let (vectors, blocks) = (left.rb(), first.rb());
    Reflections { vectors, blocks }.apply_here(true, right.rb_mut(), stack);
    factor_panel(right.rb_mut().get_mut(middle.., ..), second, stack);

    let (left, right, one) = (left.rb().transpose(), right.rb(), T::one());
    let (a, b) = (left.get(.., middle..width), right.get(middle..width, ..));
    let to = products.rb_mut();
    triangular::matmul(to, Whole, Accum::Replace, a, Whole, b, Unit, one, Par::Seq);
    let (a, b) = (left.get(.., width..), right.get(width.., ..));
    matmul(products, Accum::Add, a, b, one, Par::Seq);
}

fn factor_by_columns<T: FaerReal>(mut a: MatMut<'_, T>, mut block: MatMut<'_, T>) {
    for at in 0..a.ncols() {
        let (mut done, rest) = a.rb_mut().get_mut(at.., ..).split_at_col_mut(at);
        let (mut this, later) = rest.split_at_col_mut(1);
        let (head, tail) = column(this.rb_mut(), 0).split_at_mut(1);
        let tau = make_householder_in_place(&mut head[0], ColMut::from_slice_mut(tail)).tau;
        block[(at, at)] = tau;
        for earlier in 0..at {
            let vector = column(done.rb_mut(), earlier);
            block[(earlier, at)] = vector[0] + dot(&vector[1..], tail);
        }
        reflect(this.rb().col(0), tau, later);
    }
}

pub fn scratch<T: FaerReal>(m: usize, n: usize, full: bool) -> StackReq {
    let (k, size) = (m.min(n), block_size(m.min(n)));
    let width = if full { m } else { k };
    StackReq::all_of(&[
        room::<T>(m, n),
        room::<T>(size, k),
        room::<T>(m, width),
        Reflections::<T>::scratch(size, width.max(n)),
    ])
}

pub fn qr<T: FaerReal>(
    [m, n]: [usize; 2],
    a: &[T],
    [q, r]: [&mut [T]; 2],
    stack: &mut MemStack,
    split: ParallelFor<'_>,
) {
    let (k, size, width) = (m.min(n), block_size(m.min(n)), q.len() / m);
    let (mut work, stack) = WorkMatrix::zeros(m, n, stack);
    let (mut blocks, stack) = WorkMatrix::zeros(size, k, stack);
    let (mut basis, stack) = WorkMatrix::zeros(m, width, stack);
    // A reflection takes a column near underflow for zero. A power of two lifts it with no rounding.
    let tiny = T::min_positive_value().sqrt();
    let is_tiny = a.iter().all(|&value| value < tiny && value > -tiny);
    let unit = if is_tiny { tiny } else { T::one() };
    let scale = T::one() / unit;
    work.fill(split, |row, column| a[row * n + column] * scale);
    factor(work.view(), blocks.view(), stack, split);
    work.store(r, n, |row, column, value| match column >= row {
        true => value * unit,
        false => T::zero(),
    });

    // A block leaves the columns of the identity before it as they are.
    (0..width).for_each(|at| basis.column(at)[at] = T::one());
    let (vectors, blocks) = (work.view(), blocks.view());
    for first in (0..k.div_ceil(size)).rev().map(|block| block * size) {
        let end = k.min(first + size);
        let block = Reflections {
            vectors: vectors.rb().get(first.., first..end),
            blocks: blocks.rb().get(..end - first, first..end),
        };
        block.apply(false, basis.view().get_mut(first.., first..), stack, split);
    }
    basis.store(q, width, |_, _, value| value);
}
