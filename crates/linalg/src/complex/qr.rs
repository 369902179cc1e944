//! Householder's QR factorisation of a complex matrix, column by column. Its reflections are those
//! that LAPACK chooses, which leave a real diagonal.

use faer::dyn_stack::{MemStack, StackReq};
use faer::reborrow::ReborrowMut;
use faer::{ColRef, MatMut, c64};

use crate::ParallelFor;
use crate::matrix::{Field, WorkMatrix, column, room, subtract_multiple};
use crate::pieces::each_column;

pub fn scratch(m: usize, n: usize, width: usize) -> StackReq {
    StackReq::all_of(&[room::<c64>(m, n), room::<c64>(m, width), room::<c64>(n, 1)])
}

/// Multiplies `c` by `I - τ v vᴴ`, where `v` is 1 and then `tail`.
fn reflect(tail: &[c64], tau: c64, c: MatMut<'_, c64>, split: ParallelFor<'_>) {
    each_column(c, split, &|_, values| {
        let (head, rest) = values.split_at_mut(1);
        let overlap: c64 = tail.iter().zip(&*rest).map(|(v, x)| v.conj() * x).sum();
        let factor = tau * (head[0] + overlap);
        head[0] -= factor;
        subtract_multiple(rest, factor, tail);
    });
}

pub fn qr(
    [m, n]: [usize; 2],
    a: &[c64],
    [q, r]: [&mut [c64]; 2],
    stack: &mut MemStack,
    split: ParallelFor<'_>,
) {
    let (k, width) = (m.min(n), q.len() / m);
    let (mut work, stack) = WorkMatrix::zeros(m, n, stack);
    let (mut basis, stack) = WorkMatrix::zeros(m, width, stack);
    let (mut taus, _) = WorkMatrix::<c64>::zeros(n, 1, stack);
    work.fill(split, |row, column| a[row * n + column]);
    for (at, tau) in taus.column(0)[..k].iter_mut().enumerate() {
        let (mut this, later) = work.view().get_mut(at.., at..).split_at_col_mut(1);
        let (head, tail) = column(this.rb_mut(), 0).split_at_mut(1);
        let (alpha, below) = (head[0], ColRef::from_slice(tail).norm_l2());
        if below != 0.0 || alpha.im != 0.0 {
            let beta = -alpha.norm().hypot(below).copysign(alpha.re);
            tail.iter_mut().for_each(|it| *it = it.over(alpha - beta));
            (head[0], *tau) = (beta.into(), (beta - alpha) / beta);
            reflect(tail, tau.conj(), later, split);
        }
    }
    work.store(
        r,
        n,
        |row, column, value| if column >= row { value } else { c64::ZERO },
    );
    (0..width).for_each(|at| basis.column(at)[at] = c64::ONE);
    for at in (0..k).rev() {
        let rest = basis.view().get_mut(at.., at..);
        reflect(&work.column(at)[at + 1..], taus.column(0)[at], rest, split);
    }
    basis.store(q, width, |_, _, value| value);
}
