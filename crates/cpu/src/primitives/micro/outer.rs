//! A product as a sum of outer products: a tile of the result stays in registers, while elements of
//! `a` are broadcast against vectors of `b`.

use super::vector::{Lanes, Mask, Real, lanes, load, multiply_add, splat, store};
use super::{Address, Kernels};
use crate::simd::vectorized;

/// The rows of a full tile.
pub(crate) const ROWS: usize = 6;
const MOST_VECTORS: usize = 4;

/// What a product is added to.
#[derive(Clone, Copy)]
pub(crate) enum Start<T> {
    Zero,
    /// One value for each row.
    Bias(Address<T>),
    /// What the result holds.
    Result,
}

/// `c = start + a b`.
#[derive(Clone, Copy)]
pub(crate) struct Outer<'a, T> {
    pub rows: usize,
    pub columns: usize,
    pub a: Address<T>,
    pub a_strides: [isize; 2],
    pub b: Address<T>,
    /// Where each row of `b` starts. It is contiguous, and is read in whole vectors.
    pub b_rows: &'a [isize],
    pub c: Address<T>,
    /// The distance between the rows of `c`, which are contiguous.
    pub c_stride: isize,
    pub start: Start<T>,
}

type Tile<T> = unsafe fn(&Outer<'_, T>);

pub(super) struct Tiles<T> {
    /// The vectors across a full tile.
    vectors: usize,
    by_shape: [[Tile<T>; MOST_VECTORS]; ROWS],
}

pub(super) const fn tiles<S: Lanes, T: Real>() -> Tiles<T> {
    macro_rules! by_shape {
        ($($rows:literal)*) => { [$(by_shape!($rows: 1 2 3 4)),*] };
        ($rows:literal: $($vectors:literal)*) => {
            [$(vectorized!(S, |simd, product: &Outer<'_, T>| {
                if const { $vectors <= S::REGISTERS / 8 } {
                    tile::<S, T, $rows, $vectors>(simd, product)
                }
            })),*]
        };
    }
    Tiles {
        vectors: S::REGISTERS / 8,
        by_shape: by_shape!(1 2 3 4 5 6),
    }
}

impl<T: Real> Kernels<T> {
    /// The columns of a full tile.
    pub fn tile_width(&self) -> usize {
        self.outer.vectors * self.lanes
    }

    /// # Safety
    ///
    /// The operands are valid as described, and nothing else touches `c`.
    pub unsafe fn outer(&self, product: &Outer<'_, T>) {
        let mut column = 0;
        while column < product.columns {
            let left = product.columns - column;
            let vectors = next_size(left.div_ceil(self.lanes), self.outer.vectors);
            let mut tile = Outer {
                columns: left.min(vectors * self.lanes),
                b: product.b.plus(column),
                ..*product
            };
            let mut row = 0;
            while row < product.rows {
                tile.rows = next_size(product.rows - row, ROWS);
                tile.a = product.a.step(row, product.a_strides[0]);
                tile.c = product.c.step(row, product.c_stride).plus(column);
                if let Start::Bias(bias) = product.start {
                    tile.start = Start::Bias(bias.plus(row));
                }
                // SAFETY: the tile is a part of the product.
                unsafe { self.outer.by_shape[tile.rows - 1][vectors - 1](&tile) };
                row += tile.rows;
            }
            column += tile.columns;
        }
    }
}

/// The size of the next tile along an axis. The last two are made even, as a thin one is slow.
#[inline(always)]
pub(super) fn next_size(left: usize, full: usize) -> usize {
    match left {
        _ if left >= 2 * full => full,
        _ if left > full => left.div_ceil(2),
        _ => left,
    }
}

#[inline(always)]
unsafe fn tile<S: Lanes, T: Real, const R: usize, const V: usize>(simd: S, product: &Outer<'_, T>) {
    let lanes = lanes::<S, T>();
    let [row_stride, depth_stride] = product.a_strides;
    let mut sums = [[splat(simd, T::ZERO); V]; R];
    let mut a = product.a;
    // SAFETY: the contract of `Kernels::outer`. Only the last vector can pass the end of `c`.
    unsafe {
        for &offset in product.b_rows {
            let b = product.b.step(1, offset);
            let mut vectors = [splat(simd, T::ZERO); V];
            for (at, vector) in vectors.iter_mut().enumerate() {
                *vector = load(simd, b.plus(at * lanes).0);
            }
            for (row, sums) in sums.iter_mut().enumerate() {
                let factor = splat(simd, *a.step(row, row_stride).0);
                for (sum, &vector) in sums.iter_mut().zip(&vectors) {
                    *sum = multiply_add(factor, vector, *sum);
                }
            }
            a = a.step(1, depth_stride);
        }

        let last = Mask::new::<T>(simd, &(0..product.columns), (V - 1) * lanes);
        let (c, c_stride) = (product.c, product.c_stride);
        macro_rules! finish {
            (|$row:ident, $at:ident, $to:ident, $sum:ident| $value:expr) => {
                for $row in 0..R {
                    for $at in 0..V {
                        let ($to, $sum) =
                            (c.step($row, c_stride).plus($at * lanes).0, sums[$row][$at]);
                        let value = $value;
                        if $at + 1 < V {
                            store::<S, T>($to, value)
                        } else {
                            last.store($to, value)
                        }
                    }
                }
            };
        }
        match product.start {
            Start::Zero => finish!(|row, at, to, sum| sum),
            Start::Bias(bias) => finish!(|row, at, to, sum| sum + *bias.plus(row).0),
            Start::Result => finish!(|row, at, to, sum| {
                sum + if at + 1 < V {
                    load(simd, to)
                } else {
                    last.load(to)
                }
            }),
        }
    }
}
