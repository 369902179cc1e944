//! Blocked Householder reduction of a symmetric matrix to tridiagonal form. Within a panel the rest
//! of the matrix is only read, and then it is updated by one product.

use faer::dyn_stack::{MemStack, StackReq};
use faer::linalg::householder::make_householder_in_place;
use faer::linalg::matmul::matmul;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, ColMut, ColRef, MatMut, MatRef, Par};

use super::loops::spread_and_gather;
use crate::ParallelFor;
use crate::matrix::{WorkMatrix, column, dot, read_column, room, subtract_multiple, two_columns};
use crate::pieces::{Update, for_each};

const PANEL: usize = 32;
const MOST_PIECES: usize = 16;

/// How many reflections make a block, for a matrix of order `n`.
pub fn block_size(n: usize) -> usize {
    if n <= PANEL { 1 } else { PANEL }
}

/// Into how many pieces a product with a matrix of order `n` is cut.
fn pieces(n: usize) -> usize {
    (n * n / 100_000).next_power_of_two().min(MOST_PIECES)
}

pub fn scratch(n: usize) -> StackReq {
    let panel = room::<f64>(n, 2 * PANEL.min(n));
    StackReq::all_of(&[panel, panel, room::<f64>(n, pieces(n))])
}

/// Leaves the result on and beside the diagonal of `a`, and the reflections below that and in `blocks`.
pub fn tridiagonalise(
    mut a: MatMut<'_, f64>,
    mut blocks: MatMut<'_, f64>,
    stack: &mut MemStack,
    split: ParallelFor<'_>,
) {
    let (n, size) = (a.nrows(), blocks.nrows());
    // Each reflection takes `v wᵀ + w vᵀ` from the matrix. These have `v, w` and `w, v` for each.
    let (mut left, stack) = WorkMatrix::zeros(n, 2 * PANEL.min(n), stack);
    let (mut right, stack) = WorkMatrix::zeros(n, 2 * PANEL.min(n), stack);
    let (mut shares, _) = WorkMatrix::zeros(n, pieces(n), stack);
    let (mut left, mut right, mut products) = (left.view(), right.view(), [0.0; 2 * PANEL]);
    for at in 0..n {
        let done = 2 * (at % PANEL);
        if done == 0 && at > 0 {
            let update = Update {
                c: a.rb_mut().get_mut(at.., at..),
                a: left.rb().get(at.., ..),
                b: right.rb().get(at.., ..).transpose(),
                is_lower: true,
            };
            update.run(split);
        }
        let (products, values) = (&mut products[..done], &mut column(a.rb_mut(), at)[at..]);
        (products.iter_mut().enumerate())
            .for_each(|(earlier, product)| *product = right[(at, earlier)]);
        subtract_columns(values, left.rb().get(at.., ..done), products);
        let Some((head, tail)) = values[1..].split_first_mut() else {
            break;
        };
        let tau = make_householder_in_place(head, ColMut::from_slice_mut(tail)).tau;

        let (earlier, mut new) = left.rb_mut().get_mut(at + 1.., ..).split_at_col_mut(done);
        let [v, w] = two_columns(new.rb_mut(), 0, 1);
        v[0] = 1.0;
        v[1..].copy_from_slice(tail);
        multiply(
            a.rb().get(at + 1.., at + 1..),
            v,
            w,
            shares.view().get_mut(at + 1.., ..),
            split,
        );
        for (other, product) in products.iter_mut().enumerate() {
            *product = dot(read_column(earlier.rb(), other ^ 1), v);
        }
        subtract_columns(w, earlier.rb(), products);
        let (scale, along) = (1.0 / tau, 0.5 * dot(w, v) / tau);
        (w.iter_mut().zip(&*v)).for_each(|(w, v)| *w = (*w - along * v) * scale);
        column(right.rb_mut(), done)[at + 1..].copy_from_slice(w);
        column(right.rb_mut(), done + 1)[at + 1..].copy_from_slice(v);

        blocks[(at % size, at)] = tau;
        (0..at % size).for_each(|other| blocks[(other, at)] = products[2 * other + 1]);
    }
}

/// `to -= columns factors`.
fn subtract_columns(to: &mut [f64], columns: MatRef<'_, f64>, factors: &[f64]) {
    if to.len() <= PANEL {
        let each = |(at, &factor)| subtract_multiple(to, factor, read_column(columns, at));
        return factors.iter().enumerate().for_each(each);
    }
    let (to, factors) = (ColMut::from_slice_mut(to), ColRef::from_slice(factors));
    matmul(
        to.as_mat_mut(),
        Accum::Add,
        columns,
        factors.as_mat(),
        -1.0,
        Par::Seq,
    );
}

/// `to = a vector`, from the lower triangle of `a`. Each piece sums into a column of `shares`.
fn multiply(
    a: MatRef<'_, f64>,
    vector: &[f64],
    to: &mut [f64],
    mut shares: MatMut<'_, f64>,
    split: ParallelFor<'_>,
) {
    let (n, count) = (to.len(), pieces(to.len()));
    if count == 1 {
        return multiply_columns(a, vector, to);
    }
    // The pieces have equal areas.
    let start = |piece: usize| n - (n as f64 * (1.0 - piece as f64 / count as f64).sqrt()) as usize;
    let parts = shares
        .rb_mut()
        .col_iter_mut()
        .take(count)
        .enumerate()
        .collect();
    for_each(parts, split, &|(piece, share): (usize, ColMut<'_, f64>)| {
        let (first, end) = (start(piece), start(piece + 1));
        let share = &mut column(share.as_mat_mut(), 0)[first..];
        multiply_columns(a.get(first.., first..end), &vector[first..], share);
    });
    to.fill(0.0);
    for piece in 0..count {
        let share = &read_column(shares.rb(), piece)[start(piece)..];
        subtract_multiple(&mut to[start(piece)..], -1.0, share);
    }
}

/// What the first columns of a symmetric matrix, and their mirror image, give to a product.
fn multiply_columns(a: MatRef<'_, f64>, vector: &[f64], to: &mut [f64]) {
    to.fill(0.0);
    for first in (0..a.ncols()).step_by(4) {
        let is_wide = first + 4 <= a.ncols() && first + 16 <= a.nrows();
        let end = if is_wide { first + 4 } else { a.nrows() };
        for at in first..a.ncols().min(first + 4) {
            let (values, below) = (read_column(a, at), at + 1..end);
            to[at] += dot(&values[at..end], &vector[at..end]);
            subtract_multiple(&mut to[below.clone()], -vector[at], &values[below]);
        }
        if is_wide {
            let columns = std::array::from_fn(|at| &read_column(a, first + at)[end..]);
            let factors = std::array::from_fn(|at| vector[first + at]);
            let products = spread_and_gather(columns, factors, &vector[end..], &mut to[end..]);
            subtract_multiple(&mut to[first..end], -1.0, &products);
        }
    }
}
