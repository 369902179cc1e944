//! The transforms of Winograd's F(2×2, 3×3), with one tile or filter in each lane.

use fearless_simd::{SimdBase, SimdFloat, SimdMask};
use ndweave_layout::Result;

use super::vector::{LaneMask, MaskedSimd, Real, Vector, lanes, load, multiply_add, splat, store};
use super::{Address, MOST_LANES, Scratch};
use crate::simd::vectorized;

/// The windows along a side of a tile.
pub(crate) const SIDE: usize = 2;
/// The values that a tile or a filter is transformed to.
pub(crate) const POINTS: usize = 16;
const TAPS: usize = 9;

/// Rows of tiles or of filters: one row for each channel or feature.
#[derive(Clone, Copy)]
pub(crate) struct Transform<'a, T> {
    pub lines: usize,
    /// The tiles or filters in each line.
    pub items: usize,
    /// The items themselves, and the distance between their lines. Filters are dense.
    pub plain: Address<T>,
    pub plain_stride: usize,
    /// For tiles, where each run starts within a line. A run holds [`SIDE`] elements of each tile,
    /// and a row of a tile is in as many runs as it takes.
    pub runs: &'a [isize],
    pub values: WinogradValues<T>,
    /// For each line of the output.
    pub bias: Option<Address<T>>,
}

/// The values of some items at each point. They are contiguous along a line.
#[derive(Clone, Copy)]
pub(crate) struct WinogradValues<T> {
    pub address: Address<T>,
    pub line_stride: usize,
    pub point_stride: usize,
}

impl<T: Real> WinogradValues<T> {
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

/// The three transforms. Values and runs are used in whole vectors.
#[derive(Clone, Copy)]
pub(crate) struct Winograd<T> {
    pub evaluate_image: unsafe fn(&Transform<'_, T>),
    pub evaluate_filters: unsafe fn(&Transform<'_, T>),
    /// Says whether every result is finite.
    pub interpolate_output: unsafe fn(&Transform<'_, T>) -> bool,
}

/// There is none for `float64`, which is chosen for its accuracy.
pub(super) const fn winograd<S: MaskedSimd, T: Real>() -> Option<Winograd<T>> {
    macro_rules! kernel {
        ($function:ident) => {
            vectorized!(S, |simd, job: &Transform<'_, T>| $function::<S, T>(
                simd, *job
            ))
        };
    }
    match size_of::<T>() {
        4 => Some(Winograd {
            evaluate_image: kernel!(evaluate_image),
            evaluate_filters: kernel!(evaluate_filters),
            interpolate_output: kernel!(interpolate_output),
        }),
        _ => None,
    }
}

/// Four elements of the image along one axis, at the points 0, 1, -1 and infinity.
#[inline(always)]
fn image_line<S: MaskedSimd, T: Real>([a, b, c, d]: [Vector<S, T>; 4]) -> [Vector<S, T>; 4] {
    [a - c, b + c, c - b, d - b]
}

/// Three taps along one axis, at the same points.
#[inline(always)]
fn filter_line<S: MaskedSimd, T: Real>([a, b, c]: [Vector<S, T>; 3]) -> [Vector<S, T>; 4] {
    let ends = a + c;
    [a, ends + b, ends - b, c]
}

/// Two windows, from the products at those points. The first takes nothing from the last element
/// of the image's line, and the second nothing from the first, so each sees only its own.
#[inline(always)]
fn output_line<S: MaskedSimd, T: Real>(
    simd: S,
    [a, b, c, d]: [Vector<S, T>; 4],
) -> [Vector<S, T>; 2] {
    let half = splat(simd, T::of(0.5));
    [multiply_add(half, b + c, a), multiply_add(half, b - c, d)]
}

/// Runs the body for each of the indices. The compiler unrolls loops only while they are short,
/// and vectors stay in registers only if every index is a constant.
macro_rules! unrolled {
    ($index:ident in $($value:literal)+ => $body:block) => {$({
        let $index: usize = $value;
        $body
    })+};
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

    /// Stores column `x` of the values of some items.
    #[inline(always)]
    unsafe fn store_column<S: MaskedSimd>(
        &self,
        [line, item, x]: [usize; 3],
        values: [Vector<S, T>; 4],
    ) {
        for (y, &value) in values.iter().enumerate() {
            // SAFETY: the caller's job has these values.
            unsafe { store::<S, T>(self.value(line, item, x * 4 + y), value) };
        }
    }
}

#[inline(always)]
unsafe fn evaluate_image<S: MaskedSimd, T: Real>(simd: S, job: Transform<'_, T>) {
    let (lanes, zero) = (lanes::<S, T>(), splat(simd, T::ZERO));
    let runs = &job.runs[..8];
    for line in 0..job.lines {
        for item in (0..job.items).step_by(lanes) {
            let plain = job.plain.plus(line * job.plain_stride + item * SIDE);
            let mut rows = [[zero; 4]; 4];
            unrolled!(y in 0 1 2 3 => {
                let mut row = [zero; 4];
                unrolled!(run in 0 1 => {
                    let from = plain.step(1, runs[2 * y + run]);
                    // SAFETY: the job has this run, in whole vectors.
                    let [first, second]: [Vector<S, T>; 2] =
                        unsafe { [load(simd, from.0), load(simd, from.plus(lanes).0)] };
                    (row[2 * run], row[2 * run + 1]) = first.deinterleave(second);
                });
                rows[y] = image_line::<S, T>(row);
            });
            unrolled!(x in 0 1 2 3 => {
                // SAFETY: these are the job's items.
                unsafe { job.store_column::<S>([line, item, x], image_line::<S, T>(column(&rows, x))) };
            });
        }
    }
}

#[inline(always)]
unsafe fn evaluate_filters<S: MaskedSimd, T: Real>(simd: S, job: Transform<'_, T>) {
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
                        *vector = LaneMask::new::<T>(simd, &left, at * lanes)
                            .load(from.plus(at * lanes).0);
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
            let mut rows = [[zero; 4]; 3];
            unrolled!(y in 0 1 2 => {
                rows[y] = filter_line::<S, T>(taps.as_chunks().0[y]);
            });
            unrolled!(x in 0 1 2 3 => {
                // SAFETY: these are the job's items.
                unsafe { job.store_column::<S>([line, item, x], filter_line::<S, T>(column(&rows, x))) };
            });
        }
    }
}

/// The second half of `a`, then the first half of `b`.
#[inline(always)]
fn middle<S: MaskedSimd, V: SimdFloat<S>>(a: V, b: V) -> V {
    match V::LEN {
        16 => a.slide::<8>(b),
        8 => a.slide::<4>(b),
        4 => a.slide::<2>(b),
        _ => a.slide::<1>(b),
    }
}

#[inline(always)]
unsafe fn interpolate_output<S: MaskedSimd, T: Real>(simd: S, job: Transform<'_, T>) -> bool {
    let (lanes, zero) = (lanes::<S, T>(), splat(simd, T::ZERO));
    let (runs, mut poison) = (&job.runs[..SIDE], [zero; SIDE]);
    for line in 0..job.lines {
        // SAFETY: the job has this line, and room for whole vectors in its runs.
        unsafe {
            let bias = job.bias.map_or(T::ZERO, |bias| *bias.plus(line).0);
            for item in (0..job.items).step_by(lanes) {
                let mask = LaneMask::new::<T>(simd, &(0..job.items), item);
                let mut columns = [[zero; SIDE]; 4];
                unrolled!(x in 0 1 2 3 => {
                    let mut values = [zero; 4];
                    for (y, value) in values.iter_mut().enumerate() {
                        *value = mask.load(job.value(line, item, x * 4 + y));
                    }
                    columns[x] = output_line::<S, T>(simd, values);
                });
                unrolled!(y in 0 1 => {
                    let [left, right] = output_line::<S, T>(simd, column(&columns, y));
                    let (first, second) = left.interleave(right);
                    let to = job.plain.plus(line * job.plain_stride + item * SIDE).step(1, runs[y]);
                    for (at, &vector) in [first, second].iter().enumerate() {
                        poison[at] = multiply_add(vector, zero, poison[at]);
                        store::<S, T>(to.plus(at * lanes).0, vector + bias);
                    }
                });
            }
        }
    }
    !poison.into_iter().any(|vector| vector.is_nan().any_true())
}
