//! Winograd's transforms of square tiles and filters, with one of them in each lane.

use fearless_simd::{SimdBase, SimdFloat, SimdMask};
use ndweave_layout::Result;

use super::polynomials::{evaluate, interpolate};
use super::vector::{Lanes, Mask, Real, Vector, lanes, load, multiply_add, splat, store};
use super::{Address, MOST_LANES, Scratch};
use crate::simd::{keep_loop, vectorized};

/// Rows of tiles or of filters: one row for each channel or feature.
#[derive(Clone, Copy)]
pub(crate) struct Transform<'a, T> {
    pub lines: usize,
    /// The tiles or filters in each line.
    pub items: usize,
    /// The items themselves, and the distance between their lines. Filters are dense.
    pub plain: Address<T>,
    pub plain_stride: usize,
    /// For tiles, where each run starts within a line. A run holds `side` elements of each tile,
    /// and a row of a tile is in as many runs as it takes.
    pub runs: &'a [isize],
    pub values: Values<T>,
    /// For each line of the response.
    pub bias: Option<Address<T>>,
}

/// The values of some items at each point. They are contiguous along a line.
#[derive(Clone, Copy)]
pub(crate) struct Values<T> {
    pub address: Address<T>,
    pub line_stride: usize,
    pub point_stride: usize,
}

impl<T: Real> Values<T> {
    /// Room for `[points, lines, items]`, in whole vectors.
    pub fn new(scratch: &mut Scratch<T>, [points, lines, items]: [usize; 3]) -> Result<Self> {
        let line_stride = items.next_multiple_of(MOST_LANES);
        // An odd number of cache lines spreads the points over the sets of the cache.
        let point_stride = (lines * line_stride) | MOST_LANES;
        let address = scratch.reserve(points * point_stride)?;
        Ok(Self {
            address,
            line_stride,
            point_stride,
        })
    }

    #[inline(always)]
    pub fn at(&self, point: usize, line: usize) -> Address<T> {
        self.address
            .plus(line * self.line_stride)
            .plus(point * self.point_stride)
    }

    /// The same without the first `lines`.
    pub fn skip(self, lines: usize) -> Self {
        Self {
            address: self.at(0, lines),
            ..self
        }
    }
}

pub(crate) type Evaluate<T> = unsafe fn(&Transform<'_, T>);
/// Says whether every result is finite.
type Interpolate<T> = unsafe fn(&Transform<'_, T>) -> bool;

/// The transforms for one size of tile and filter. For the filter gradient, tiles of the response
/// and filters change places. Values and runs are used in whole vectors.
#[derive(Clone, Copy)]
pub(crate) struct Winograd<T> {
    /// The windows along a tile's side.
    pub side: usize,
    pub taps: usize,
    pub evaluate_image: Evaluate<T>,
    pub evaluate_filters: Evaluate<T>,
    pub evaluate_response: Evaluate<T>,
    pub interpolate_filters: Interpolate<T>,
    pub interpolate_response: Interpolate<T>,
}

/// There are none for `float64`, which is chosen for its accuracy.
pub(super) const fn all<S: Lanes, T: Real>() -> Option<[Winograd<T>; 3]> {
    macro_rules! kernel {
        ($function:ident, $($size:tt),*) => {
            vectorized!(S, |simd, job: &Transform<'_, T>| $function::<S, T, $($size),*>(simd, *job))
        };
    }
    macro_rules! winograd {
        ($M:literal, $R:literal) => {{
            const N: usize = $M + $R - 1;
            Winograd {
                side: $M,
                taps: $R,
                evaluate_image: kernel!(evaluate_tiles, $M, N, N),
                evaluate_filters: kernel!(evaluate_filters, $R, { $R * $R }, N),
                evaluate_response: kernel!(evaluate_tiles, $M, $M, N),
                interpolate_filters: kernel!(interpolate_filters, $R, N),
                interpolate_response: kernel!(interpolate_response, $M, N),
            }
        }};
    }
    match size_of::<T>() {
        4 => Some([winograd!(4, 3), winograd!(2, 3), winograd!(2, 5)]),
        _ => None,
    }
}

/// Runs the body for each index below a count of at most 6. The compiler unrolls loops only while
/// they are short, and vectors stay in registers only if every index is a constant.
macro_rules! unrolled {
    ($index:ident in $count:expr => $body:block) => {
        unrolled!($index in $count => $body 0 1 2 3 4 5)
    };
    ($index:ident in $count:expr => $body:block $($value:literal)+) => {
        $(if const { $value < $count } {
            let $index: usize = $value % $count;
            $body
        })+
    };
}

/// Column `at` of some rows.
#[inline(always)]
fn column<V: Copy, const ROWS: usize, const COLUMNS: usize>(
    rows: &[[V; COLUMNS]; ROWS],
    at: usize,
) -> [V; ROWS] {
    let mut column = [rows[0][at]; ROWS];
    for (element, row) in column.iter_mut().zip(rows) {
        *element = row[at];
    }
    column
}

impl<T: Real> Transform<'_, T> {
    #[inline(always)]
    fn value(&self, line: usize, item: usize, point: usize) -> *mut T {
        self.values.at(point, line).plus(item).0
    }

    /// Finishes the evaluation of some items, whose rows have been evaluated, and stores the values.
    #[inline(always)]
    unsafe fn evaluate_columns<S: Lanes, const K: usize, const N: usize>(
        &self,
        simd: S,
        [line, item]: [usize; 2],
        rows: &[[Vector<S, T>; N]; K],
    ) {
        unrolled!(x in N => {
            for (y, &value) in evaluate::<S, T, K, N>(simd, column(rows, x)).iter().enumerate() {
                // SAFETY: the caller's job has these values.
                unsafe { store::<S, T>(self.value(line, item, x * N + y), value) };
            }
        });
    }

    /// Loads the values of some items, with 0 for those past the end, and starts their interpolation.
    #[inline(always)]
    unsafe fn interpolate_columns<S: Lanes, const K: usize, const N: usize>(
        &self,
        simd: S,
        [line, item]: [usize; 2],
    ) -> [[Vector<S, T>; K]; N] {
        let (mask, zero) = (
            Mask::new::<T>(simd, &(0..self.items), item),
            splat(simd, T::ZERO),
        );
        let mut columns = [[zero; K]; N];
        unrolled!(x in N => {
            let mut values = [zero; N];
            for (y, value) in values.iter_mut().enumerate() {
                // SAFETY: the caller's job has these values.
                *value = unsafe { mask.load(self.value(line, item, x * N + y)) };
            }
            columns[x] = interpolate::<S, T, K, N>(simd, values);
        });
        columns
    }
}

/// For tiles of `K` by `K` elements that start `M` apart.
#[inline(always)]
unsafe fn evaluate_tiles<S: Lanes, T: Real, const M: usize, const K: usize, const N: usize>(
    simd: S,
    job: Transform<'_, T>,
) {
    let (lanes, zero) = (lanes::<S, T>(), splat(simd, T::ZERO));
    let runs = &job.runs[..K * K.div_ceil(M)];
    for line in 0..job.lines {
        for item in (0..job.items).step_by(lanes) {
            let plain = job.plain.plus(line * job.plain_stride + item * M);
            let mut rows = [[zero; N]; K];
            unrolled!(y in K => {
                let mut row = [zero; K];
                for (run, part) in row.chunks_mut(M).enumerate() {
                    let from = plain.step(1, runs[y * K.div_ceil(M) + run]);
                    let mut vectors = [zero; M];
                    for (at, vector) in vectors.iter_mut().enumerate() {
                        // SAFETY: the job has this run.
                        *vector = unsafe { load(simd, from.plus(at * lanes).0) };
                    }
                    for _ in 0..M.ilog2() {
                        let old = vectors;
                        for at in 0..M / 2 {
                            (vectors[at], vectors[at + M / 2]) = old[2 * at].deinterleave(old[2 * at + 1]);
                        }
                    }
                    part.copy_from_slice(&vectors[..part.len()]);
                }
                rows[y] = evaluate::<S, T, K, N>(simd, row);
            });
            // SAFETY: these are the job's items.
            unsafe { job.evaluate_columns(simd, [line, item], &rows) };
        }
    }
}

/// `TAPS` is `R * R`, and odd.
#[inline(always)]
unsafe fn evaluate_filters<S: Lanes, T: Real, const R: usize, const TAPS: usize, const N: usize>(
    simd: S,
    job: Transform<'_, T>,
) {
    let (lanes, zero) = (lanes::<S, T>(), splat(simd, T::ZERO));
    for line in 0..job.lines {
        for item in (0..job.items).step_by(lanes) {
            let from = job.plain.plus(line * job.plain_stride + item * TAPS);
            let (mut taps, left) = ([zero; TAPS], 0..(job.items - item) * TAPS);
            // SAFETY: the job has these filters; the masks keep to the line.
            unsafe {
                if item + lanes <= job.items {
                    for (at, vector) in taps.iter_mut().enumerate() {
                        *vector = load(simd, from.plus(at * lanes).0);
                    }
                } else {
                    for (at, vector) in taps.iter_mut().enumerate() {
                        *vector =
                            Mask::new::<T>(simd, &left, at * lanes).load(from.plus(at * lanes).0);
                    }
                }
            }
            // Each perfect shuffle doubles an element's position, modulo the last position. After
            // these, it has been multiplied by the lanes, which transposes filters and taps.
            for _ in 0..lanes.ilog2() {
                let old = taps;
                for at in 0..TAPS / 2 + 1 {
                    let other = middle(old[at + TAPS / 2], old[(at + TAPS / 2 + 1) % TAPS]);
                    let (low, high) = old[at].interleave(other);
                    taps[2 * at] = low;
                    if 2 * at + 1 < TAPS {
                        taps[2 * at + 1] = high;
                    }
                }
            }
            let mut rows = [[zero; N]; R];
            unrolled!(y in R => {
                rows[y] = evaluate::<S, T, R, N>(simd, taps.as_chunks().0[y]);
            });
            // SAFETY: these are the job's items.
            unsafe { job.evaluate_columns(simd, [line, item], &rows) };
        }
    }
}

/// The second half of `a`, then the first half of `b`.
#[inline(always)]
fn middle<S: Lanes, V: SimdFloat<S>>(a: V, b: V) -> V {
    match V::LEN {
        16 => a.slide::<8>(b),
        8 => a.slide::<4>(b),
        4 => a.slide::<2>(b),
        _ => a.slide::<1>(b),
    }
}

#[inline(always)]
unsafe fn interpolate_response<S: Lanes, T: Real, const M: usize, const N: usize>(
    simd: S,
    job: Transform<'_, T>,
) -> bool {
    let (lanes, zero) = (lanes::<S, T>(), splat(simd, T::ZERO));
    let (runs, mut poison) = (&job.runs[..M], [zero; M]);
    for line in 0..job.lines {
        // SAFETY: the job has this line, and room for whole vectors in its runs.
        unsafe {
            let bias = job.bias.map_or(T::ZERO, |bias| *bias.plus(line).0);
            for item in (0..job.items).step_by(lanes) {
                let columns = job.interpolate_columns::<S, M, N>(simd, [line, item]);
                unrolled!(y in M => {
                    let mut vectors = interpolate::<S, T, M, N>(simd, column(&columns, y));
                    for _ in 0..M.ilog2() {
                        let old = vectors;
                        for at in 0..M / 2 {
                            (vectors[2 * at], vectors[2 * at + 1]) = old[at].interleave(old[at + M / 2]);
                        }
                    }
                    let to = job.plain.plus(line * job.plain_stride + item * M).step(1, runs[y]);
                    for (at, &vector) in vectors.iter().enumerate() {
                        poison[at] = multiply_add(vector, zero, poison[at]);
                        store::<S, T>(to.plus(at * lanes).0, vector + bias);
                    }
                });
            }
        }
    }
    !poison.into_iter().any(|vector| vector.is_nan().any_true())
}

#[inline(always)]
unsafe fn interpolate_filters<S: Lanes, T: Real, const R: usize, const N: usize>(
    simd: S,
    job: Transform<'_, T>,
) -> bool {
    let (lanes, zero) = (lanes::<S, T>(), splat(simd, T::ZERO));
    let mut poison = zero;
    for line in 0..job.lines {
        for item in (0..job.items).step_by(lanes) {
            // SAFETY: these are the job's items.
            let columns = unsafe { job.interpolate_columns::<S, R, N>(simd, [line, item]) };
            let mut taps = [[zero; R]; R];
            unrolled!(y in R => {
                taps[y] = interpolate::<S, T, R, N>(simd, column(&columns, y));
            });
            let taps = taps.as_flattened();
            for &tap in taps {
                poison = multiply_add(tap, zero, poison);
            }
            for lane in 0..lanes.min(job.items - item) {
                let to = job
                    .plain
                    .plus(line * job.plain_stride + (item + lane) * R * R);
                for (at, tap) in taps.iter().enumerate() {
                    // SAFETY: the job has this filter.
                    unsafe { *to.plus(at).0 = tap[lane] };
                }
                keep_loop();
            }
        }
    }
    !poison.is_nan().any_true()
}
