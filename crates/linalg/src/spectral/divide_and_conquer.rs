//! The eigenvectors of a symmetric tridiagonal matrix, by Cuppen's divide-and-conquer method.

use std::f64::consts::FRAC_1_SQRT_2;
use std::sync::OnceLock;

use faer::MatMut;
use faer::reborrow::{Reborrow, ReborrowMut};

use super::ql::{iterate, rotate};
use super::secular::{Root, Secular};
use crate::matrix::{column, dot, read_column, two_columns};
use crate::pieces::{Update, each_column, for_each, one_by_one};
use crate::{LinalgFailure, ParallelFor};

/// The largest order that is iterated on, and not divided.
pub const LEAF: usize = 32;
/// Up to this order, each half goes to one thread. Beyond it, each step is shared.
const MOST_FOR_TWO_THREADS: usize = 512;
/// The roots or the weights that one piece finds.
const PIECE: usize = 64;

/// A matrix to diagonalise. Its eigenvalues replace its diagonal, in no order.
pub struct Tridiagonal<'a> {
    pub diagonal: &'a mut [f64],
    pub beside: &'a [f64],
    /// Zeros, which become the eigenvectors.
    pub vectors: MatMut<'a, f64>,
    /// Two more squares of that size, unless it is a leaf.
    pub spare: [MatMut<'a, f64>; 2],
}

/// The rows in which a column of the two halves' eigenvectors is not zero.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum NonzeroRows {
    Upper,
    Both,
    Lower,
}

/// The two squares on the diagonal.
fn squares(matrix: MatMut<'_, f64>, middle: usize) -> [MatMut<'_, f64>; 2] {
    let (first, _, _, second) = matrix.split_at_mut(middle, middle);
    [first, second]
}

impl Tridiagonal<'_> {
    pub fn diagonalise(mut self, split: ParallelFor<'_>) -> Result<(), LinalgFailure> {
        let (n, middle) = (self.diagonal.len(), self.diagonal.len() / 2);
        if n <= LEAF {
            let mut beside = [0.0; LEAF];
            beside[..n - 1].copy_from_slice(self.beside);
            (0..n).for_each(|at| self.vectors[(at, at)] = 1.0);
            return iterate(self.diagonal, &mut beside[..n], self.vectors);
        }
        // What is left after taking the halves apart has rank 1.
        let link = self.beside[middle - 1];
        self.diagonal[middle - 1] -= link.abs();
        self.diagonal[middle] -= link.abs();
        let halves = self.halves(middle);
        if n > MOST_FOR_TWO_THREADS {
            halves
                .into_iter()
                .try_for_each(|half| half.diagonalise(split))?;
        } else {
            let failure = OnceLock::new();
            for_each(halves.into(), split, &|half| {
                if let Err(why) = half.diagonalise(&one_by_one) {
                    failure.get_or_init(|| why);
                }
            });
            failure.into_inner().map_or(Ok(()), Err)?;
        }
        self.merge(middle, link, split);
        Ok(())
    }

    fn halves(&mut self, middle: usize) -> [Tridiagonal<'_>; 2] {
        let (early, late) = self.diagonal.split_at_mut(middle);
        let [upper, lower] = squares(self.vectors.rb_mut(), middle);
        let [[a, b], [c, d]] = self
            .spare
            .each_mut()
            .map(|spare| squares(spare.rb_mut(), middle));
        [
            Tridiagonal {
                diagonal: early,
                beside: &self.beside[..middle - 1],
                vectors: upper,
                spare: [a, c],
            },
            Tridiagonal {
                diagonal: late,
                beside: &self.beside[middle..],
                vectors: lower,
                spare: [b, d],
            },
        ]
    }

    /// Sets aside the eigenvectors that the update by `rho weights weightsᵀ` leaves alone: those with
    /// a tiny weight, and one of two with nearly equal values, after a rotation. Returns the columns
    /// of the others by ascending value, and then the columns of those.
    fn deflate(
        &mut self,
        rho: f64,
        weights: &mut [f64],
        rows: &mut [NonzeroRows],
    ) -> [Vec<usize>; 2] {
        let values = &mut *self.diagonal;
        let largest = (values.iter().chain(&*weights)).fold(0.0, |most, x| x.abs().max(most));
        let tolerance = 4.0 * f64::EPSILON * largest;
        let mut order: Vec<_> = (0..values.len()).collect();
        order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        let (moving, mut settled): (Vec<usize>, Vec<usize>) = order
            .iter()
            .partition(|&&at| rho * weights[at].abs() > tolerance);
        let mut kept: Vec<usize> = Vec::with_capacity(moving.len());
        for at in moving {
            if let Some(&before) = kept.last() {
                let norm = weights[at].hypot(weights[before]);
                let (cos, sin, gap) = (
                    weights[at] / norm,
                    -weights[before] / norm,
                    values[at] - values[before],
                );
                if (gap * cos * sin).abs() <= tolerance {
                    let mut pair =
                        two_columns(self.vectors.rb_mut(), before.min(at), before.max(at));
                    pair.rotate_left((before > at).into());
                    let [first, second] = pair;
                    rotate(first, second, [cos, sin]);
                    values[before] += gap * sin * sin;
                    values[at] -= gap * sin * sin;
                    weights[at] = norm;
                    if rows[at] != rows[before] {
                        rows[at] = NonzeroRows::Both;
                    }
                    settled.extend(kept.pop());
                }
            }
            kept.push(at);
        }
        [kept, settled]
    }

    fn merge(mut self, middle: usize, link: f64, split: ParallelFor<'_>) {
        let (n, rho) = (self.diagonal.len(), 2.0 * link.abs());
        let edge = |at: usize| match at < middle {
            true => (
                self.vectors[(middle - 1, at)] * FRAC_1_SQRT_2,
                NonzeroRows::Upper,
            ),
            false => (
                self.vectors[(middle, at)] * FRAC_1_SQRT_2.copysign(link),
                NonzeroRows::Lower,
            ),
        };
        let (mut weights, mut rows): (Vec<_>, Vec<_>) = (0..n).map(edge).unzip();
        let [kept, settled] = self.deflate(rho, &mut weights, &mut rows);
        let Self {
            diagonal,
            mut vectors,
            spare: [mut old, mixing],
            ..
        } = self;
        let picked =
            |from: &[f64], places: &[usize]| places.iter().map(|&at| from[at]).collect::<Vec<_>>();
        let (poles, weights, k) = (
            &picked(diagonal, &kept),
            &picked(&weights, &kept),
            kept.len(),
        );
        let secular = Secular {
            poles,
            weights,
            rho,
        };
        let roots: Vec<Root> = tabulate(k, split, &|at| secular.root(at));

        // With the columns in this order, the product can leave out two blocks of zeros.
        let mut order: Vec<_> = (0..k).collect();
        order.sort_by_key(|&at| rows[kept[at]]);
        let weights = tabulate(k, split, &|at| secular.fitted_weight(order[at], &roots));
        let (poles, mut mixing) = (picked(poles, &order), mixing.get_mut(..k, ..k));
        each_column(mixing.rb_mut(), split, &|at, vector| {
            for ((value, weight), &pole) in vector.iter_mut().zip(&weights).zip(&poles) {
                *value = weight / roots[at].gap_to(pole);
            }
            let scale = -1.0 / dot(vector, vector).sqrt();
            vector.iter_mut().for_each(|value| *value *= scale);
        });
        let sources: Vec<_> = order.iter().map(|&at| kept[at]).chain(settled).collect();
        each_column(old.rb_mut(), split, &|at, to| {
            to.copy_from_slice(read_column(vectors.rb(), sources[at]))
        });
        let values = picked(diagonal, &sources);
        for at in 0..n {
            diagonal[at] = roots.get(at).map_or(values[at], |root| root.value());
            match column(vectors.rb_mut(), at) {
                vector if at < k => vector.fill(0.0),
                vector => vector.copy_from_slice(read_column(old.rb(), at)),
            }
        }
        let before = |limit: NonzeroRows| kept.iter().filter(|&&at| rows[at] < limit).count();
        for (half, terms) in [
            (0..middle, 0..before(NonzeroRows::Lower)),
            (middle..n, before(NonzeroRows::Both)..k),
        ] {
            let update = Update {
                c: vectors.rb_mut().get_mut(half.clone(), ..k),
                a: old.rb().get(half, terms.clone()),
                b: mixing.rb().get(terms, ..),
                is_lower: false,
            };
            update.run(split);
        }
    }
}

fn tabulate<R: Clone + Default + Send>(
    count: usize,
    split: ParallelFor<'_>,
    entry: &(dyn Fn(usize) -> R + Sync),
) -> Vec<R> {
    let mut table = vec![R::default(); count];
    for_each(
        table.chunks_mut(PIECE).enumerate().collect(),
        split,
        &|(piece, entries)| {
            (piece * PIECE..)
                .zip(entries)
                .for_each(|(at, slot)| *slot = entry(at));
        },
    );
    table
}
