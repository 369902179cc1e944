//! A product as dot products, for operands that are both contiguous along the summed axis.

use fearless_simd::SimdBase;

use super::outer::next_size;
use super::vector::{Lanes, Mask, Real, Vector, lanes, load, multiply_add, splat, store};
use super::{Address, Kernels, MOST_LANES};
use crate::simd::vectorized;

const MOST_ROWS: usize = 6;
const COLUMNS: usize = 4;

/// `c[i, j]` is the dot product of row `i` of `a` and row `j` of `b`.
#[derive(Clone, Copy)]
pub(crate) struct Dots<'a, T> {
    pub rows: usize,
    pub depth: usize,
    pub a: Address<T>,
    pub a_stride: isize,
    pub b: Address<T>,
    /// Where each row of `b` starts.
    pub b_rows: &'a [isize],
    pub c: Address<T>,
    pub c_strides: [isize; 2],
    /// Whether to add to what `c` holds.
    pub adds: bool,
}

pub(super) struct Tiles<T> {
    /// The rows of a full tile.
    rows: usize,
    by_rows: [unsafe fn(&Dots<'_, T>); MOST_ROWS],
}

pub(super) const fn tiles<S: Lanes, T: Real>() -> Tiles<T> {
    macro_rules! by_rows {
        ($($rows:literal)*) => {
            [$(vectorized!(S, |simd, product: &Dots<'_, T>| {
                if const { $rows <= MOST_ROWS * S::REGISTERS / 32 } {
                    strip::<S, T, $rows>(simd, product)
                }
            })),*]
        };
    }
    Tiles {
        rows: MOST_ROWS * S::REGISTERS / 32,
        by_rows: by_rows!(1 2 3 4 5 6),
    }
}

impl<T: Real> Kernels<T> {
    /// # Safety
    ///
    /// The operands are valid as described, and nothing else touches `c`.
    pub unsafe fn dots(&self, product: &Dots<'_, T>) {
        let mut row = 0;
        while row < product.rows {
            let strip = Dots {
                rows: next_size(product.rows - row, self.dots.rows),
                a: product.a.step(row, product.a_stride),
                c: product.c.step(row, product.c_strides[0]),
                ..*product
            };
            // SAFETY: the strip is a part of the product.
            unsafe { self.dots.by_rows[strip.rows - 1](&strip) };
            row += strip.rows;
        }
    }
}

#[inline(always)]
unsafe fn strip<S: Lanes, T: Real, const R: usize>(simd: S, product: &Dots<'_, T>) {
    let (lanes, zero) = (lanes::<S, T>(), splat(simd, T::ZERO));
    let whole = product.depth / lanes * lanes;
    let tail = Mask::new::<T>(simd, &(0..product.depth), whole);
    let [row_stride, column_stride] = product.c_strides;
    for (tile, offsets) in product.b_rows.chunks(COLUMNS).enumerate() {
        // A narrow tile repeats its last column.
        let mut b = [product.b; COLUMNS];
        for (column, b) in b.iter_mut().enumerate() {
            *b = b.step(1, offsets[column.min(offsets.len() - 1)]);
        }
        let mut sums = [[zero; COLUMNS]; R];
        macro_rules! accumulate {
            ($at:expr, |$from:ident| $load:expr) => {
                let mut vectors = [zero; R];
                for (row, vector) in vectors.iter_mut().enumerate() {
                    let $from = product.a.step(row, product.a_stride).plus($at).0;
                    *vector = $load;
                }
                for column in 0..COLUMNS {
                    let $from = b[column].plus($at).0;
                    let other = $load;
                    for row in 0..R {
                        sums[row][column] = multiply_add(vectors[row], other, sums[row][column]);
                    }
                }
            };
        }
        // SAFETY: the contract of `Kernels::dots`.
        unsafe {
            for vector in 0..whole / lanes {
                accumulate!(vector * lanes, |from| load(simd, from));
            }
            if whole < product.depth {
                accumulate!(whole, |from| tail.load(from));
            }
            let totals = totals::<S, T, R>(sums);
            let c = product.c.step(tile * COLUMNS, column_stride);
            for (row, totals) in totals.as_chunks::<COLUMNS>().0[..R].iter().enumerate() {
                let c = c.step(row, row_stride);
                if column_stride == 1 && offsets.len() == COLUMNS {
                    let c = c.0.cast::<[T; COLUMNS]>();
                    let old = if product.adds { *c } else { [T::ZERO; COLUMNS] };
                    *c = std::array::from_fn(|column| old[column].plus(totals[column]));
                    continue;
                }
                for (column, &total) in totals.iter().enumerate().take(offsets.len()) {
                    let c = c.step(column, column_stride).0;
                    *c = if product.adds { total.plus(*c) } else { total };
                }
            }
        }
    }
}

/// The sum of each vector's lanes, in order. Each round adds neighbouring lanes, and so packs two
/// vectors into one.
#[inline(always)]
fn totals<S: Lanes, T: Real, const R: usize>(
    mut sums: [[Vector<S, T>; COLUMNS]; R],
) -> [T; 2 * MOST_LANES] {
    let (sums, lanes) = (sums.as_flattened_mut(), lanes::<S, T>());
    macro_rules! rounds {
        ($($packed:literal)*) => {$(
            if $packed < lanes {
                let count = (R * COLUMNS).div_ceil($packed);
                for at in 0..count.div_ceil(2) {
                    let (even, odd) = sums[2 * at].deinterleave(sums[(2 * at + 1).min(count - 1)]);
                    sums[at] = even + odd;
                }
            }
        )*};
    }
    rounds!(1 2 4 8);
    let mut totals = [T::ZERO; 2 * MOST_LANES];
    for (at, &sum) in sums[..(R * COLUMNS).div_ceil(lanes)].iter().enumerate() {
        // SAFETY: a tile's elements, rounded up to whole vectors, are no more than `totals`.
        unsafe { store::<S, T>(totals.as_mut_ptr().add(at * lanes), sum) };
    }
    totals
}
