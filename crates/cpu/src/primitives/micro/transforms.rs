//! Winograd's transforms, which turn a convolution into a few products per tile of windows.
//!
//! Along one axis, `M` windows of `R` taps read `N = M + R - 1` elements. Taken as polynomials, the
//! operands are evaluated at `N` points: 0, infinity, and `±p` for each `p` of a pair. The values
//! are multiplied, and the result is interpolated. Both axes are treated alike.

use fearless_simd::{SimdBase, SimdFloat, SimdMask};

use super::Address;
use super::vector::{Lanes, Mask, Real, Vector, lanes, load, multiply_add, splat, store};
use crate::simd::vectorized;

/// With six points, these round several times less than the usual 1 and 2.
const PAIRS: [f64; 2] = [0.625, 1.5];

/// Lines, such as channels, that each hold a vector's worth of items after another.
pub(crate) struct Transform<'a, T> {
    pub lines: usize,
    pub items: usize,
    /// The items as they are in the convolution, and the distance between their lines.
    pub plain: Address<T>,
    pub plain_stride: usize,
    /// For tiles, where the runs of their rows start within a line. See [`Winograd`].
    pub runs: &'a [isize],
    /// The items' values, and the distances between their lines and between their points.
    pub values: Address<T>,
    pub value_strides: [usize; 2],
    /// For each line of the response.
    pub bias: Option<Address<T>>,
}

/// The transforms for one size of tile and filter. They use values and runs in whole vectors.
#[derive(Clone, Copy)]
pub(crate) struct Winograd<T> {
    /// The windows along a tile's side.
    pub side: usize,
    pub taps: usize,
    /// Evaluates tiles of an image. Each row of a tile is in as many runs as it takes to hold it,
    /// with `side` elements of each tile in each run.
    pub image: unsafe fn(&Transform<'_, T>),
    /// Evaluates dense filters.
    pub filters: unsafe fn(&Transform<'_, T>),
    /// Interpolates tiles of the response, into one run for each row. Says whether all are finite.
    pub response: unsafe fn(&Transform<'_, T>) -> bool,
}

/// There are none for `float64`, which is chosen for its accuracy.
pub(super) const fn all<S: Lanes, T: Real>() -> Option<[Winograd<T>; 3]> {
    macro_rules! winograd {
        ($M:literal, $R:literal) => {{
            const N: usize = $M + $R - 1;
            Winograd {
                side: $M,
                taps: $R,
                image: vectorized!(S, |simd, job: &Transform<'_, T>| image::<S, T, $M, N>(
                    simd, job
                )),
                filters: vectorized!(S, |simd, job: &Transform<'_, T>| {
                    filters::<S, T, $R, { $R * $R }, N>(simd, job)
                }),
                response: vectorized!(S, |simd, job: &Transform<'_, T>| response::<S, T, $M, N>(
                    simd, job
                )),
            }
        }};
    }
    match size_of::<T>() {
        4 => Some([winograd!(4, 3), winograd!(2, 3), winograd!(2, 5)]),
        _ => None,
    }
}

/// The positive point of one of the `N / 2 - 1` pairs.
#[inline(always)]
fn point<const N: usize>(pair: usize) -> f64 {
    if N == 4 { 1.0 } else { PAIRS[pair] }
}

/// `factor * a + b`.
#[inline(always)]
fn scaled<S: Lanes, T: Real>(
    simd: S,
    factor: f64,
    a: Vector<S, T>,
    b: Vector<S, T>,
) -> Vector<S, T> {
    multiply_add(splat(simd, T::of(factor)), a, b)
}

/// For each point, the image's line times the polynomial that is 0 at the other finite points.
#[inline(always)]
fn evaluate_image<S: Lanes, T: Real, const N: usize>(
    simd: S,
    line: [Vector<S, T>; N],
) -> [Vector<S, T>; N] {
    let (mut values, line) = (line, line.as_slice());
    let squares = [point::<N>(0) * point::<N>(0), point::<N>(1) * point::<N>(1)];
    for (value, first) in [(0, 0), (N - 1, 1)] {
        values[value] = if N == 4 {
            line[first + 2] - line[first]
        } else {
            let high = scaled::<S, T>(
                simd,
                -squares[0] - squares[1],
                line[first + 2],
                line[first + 4],
            );
            scaled::<S, T>(simd, squares[0] * squares[1], line[first], high)
        };
    }
    for pair in 0..N / 2 - 1 {
        let (mut odd, mut even) = (line[1], line[2]);
        if N == 6 {
            odd = scaled::<S, T>(simd, -squares[1 - pair], odd, line[3]);
            even = scaled::<S, T>(simd, -squares[1 - pair], even, line[4]);
        }
        values[1 + 2 * pair] = scaled::<S, T>(simd, point::<N>(pair), odd, even);
        values[2 + 2 * pair] = scaled::<S, T>(simd, -point::<N>(pair), odd, even);
    }
    values
}

/// The polynomial whose coefficients are an odd number of taps, at each point.
#[inline(always)]
fn evaluate_filter<S: Lanes, T: Real, const R: usize, const N: usize>(
    simd: S,
    taps: [Vector<S, T>; R],
) -> [Vector<S, T>; N] {
    let mut values = [taps[0]; N];
    values[N - 1] = taps[R - 1];
    for pair in 0..N / 2 - 1 {
        let point = point::<N>(pair);
        let mut parts = [taps[R - 1], taps[R - 2]];
        for power in (0..R - 2).rev() {
            parts[power % 2] = scaled::<S, T>(simd, point * point, parts[power % 2], taps[power]);
        }
        values[1 + 2 * pair] = scaled::<S, T>(simd, point, parts[1], parts[0]);
        values[2 + 2 * pair] = scaled::<S, T>(simd, -point, parts[1], parts[0]);
    }
    values
}

/// Lagrange's formula. Its denominators are applied here, where they cost the least.
#[inline(always)]
fn interpolate<S: Lanes, T: Real, const M: usize, const N: usize>(
    simd: S,
    values: [Vector<S, T>; N],
) -> [Vector<S, T>; M] {
    let squares = [point::<N>(0) * point::<N>(0), point::<N>(1) * point::<N>(1)];
    let at_zero = if N == 4 {
        -1.0
    } else {
        squares[0] * squares[1]
    };
    let mut line = [splat(simd, T::of(-0.0)); M];
    (line[0], line[M - 1]) = (values[0] * T::of(1.0 / at_zero), values[N - 1]);
    for pair in 0..N / 2 - 1 {
        let (plus, minus) = (values[1 + 2 * pair], values[2 + 2 * pair]);
        let gap = if N == 4 {
            1.0
        } else {
            squares[pair] - squares[1 - pair]
        };
        let mut factor = 0.5 / (squares[pair] * gap);
        for (power, window) in line.iter_mut().enumerate() {
            let term = if power % 2 == 0 {
                plus + minus
            } else {
                plus - minus
            };
            *window = scaled::<S, T>(simd, factor, term, *window);
            factor *= point::<N>(pair);
        }
    }
    line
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
        self.values
            .plus(line * self.value_strides[0] + item)
            .plus(point * self.value_strides[1])
            .0
    }
}

#[inline(always)]
unsafe fn image<S: Lanes, T: Real, const M: usize, const N: usize>(
    simd: S,
    job: &Transform<'_, T>,
) {
    let (job, lanes, zero) = (Transform { ..*job }, lanes::<S, T>(), splat(simd, T::ZERO));
    let runs = &job.runs[..N * N.div_ceil(M)];
    for line in 0..job.lines {
        for item in (0..job.items).step_by(lanes) {
            let plain = job.plain.plus(line * job.plain_stride + item * M);
            let mut rows = [[zero; N]; N];
            unrolled!(y in N => {
                for (run, part) in rows[y].chunks_mut(M).enumerate() {
                    let from = plain.step(1, runs[y * N.div_ceil(M) + run]);
                    let mut vectors = [zero; M];
                    for (at, vector) in vectors.iter_mut().enumerate() {
                        // SAFETY: the contract of `Winograd::image`.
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
                rows[y] = evaluate_image::<S, T, N>(simd, rows[y]);
            });
            unrolled!(x in N => {
                for (y, &value) in evaluate_image::<S, T, N>(simd, column(&rows, x)).iter().enumerate() {
                    // SAFETY: the contract of `Winograd::image`.
                    unsafe { store::<S, T>(job.value(line, item, x * N + y), value) };
                }
            });
        }
    }
}

/// `TAPS` is `R * R`.
#[inline(always)]
unsafe fn filters<S: Lanes, T: Real, const R: usize, const TAPS: usize, const N: usize>(
    simd: S,
    job: &Transform<'_, T>,
) {
    let (job, lanes, zero) = (Transform { ..*job }, lanes::<S, T>(), splat(simd, T::ZERO));
    for line in 0..job.lines {
        for item in (0..job.items).step_by(lanes) {
            let from = job.plain.plus(line * job.plain_stride + item * TAPS);
            let mut taps = [zero; TAPS];
            // SAFETY: the contract of `Winograd::filters`; the masks keep to the line.
            unsafe {
                if item + lanes <= job.items {
                    for (at, vector) in taps.iter_mut().enumerate() {
                        *vector = load(simd, from.plus(at * lanes).0);
                    }
                } else {
                    for (at, vector) in taps.iter_mut().enumerate() {
                        let mask =
                            Mask::new::<T>(simd, &(0..(job.items - item) * TAPS), at * lanes);
                        *vector = mask.load(from.plus(at * lanes).0);
                    }
                }
            }
            // Each perfect shuffle doubles an element's position, modulo the last position. After
            // these, it has been multiplied by the lanes, which transposes filters and taps.
            for _ in 0..lanes.ilog2() {
                let old = taps;
                for at in 0..TAPS / 2 + 1 {
                    let (low, high) = old[at]
                        .interleave(middle(old[at + TAPS / 2], old[(at + TAPS / 2 + 1) % TAPS]));
                    taps[2 * at] = low;
                    if 2 * at + 1 < TAPS {
                        taps[2 * at + 1] = high;
                    }
                }
            }
            let mut rows = [[zero; N]; R];
            unrolled!(y in R => {
                rows[y] = evaluate_filter::<S, T, R, N>(simd, taps.as_chunks().0[y]);
            });
            unrolled!(x in N => {
                for (y, &value) in evaluate_filter::<S, T, R, N>(simd, column(&rows, x)).iter().enumerate() {
                    // SAFETY: the contract of `Winograd::filters`.
                    unsafe { store::<S, T>(job.value(line, item, x * N + y), value) };
                }
            });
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
unsafe fn response<S: Lanes, T: Real, const M: usize, const N: usize>(
    simd: S,
    job: &Transform<'_, T>,
) -> bool {
    let (job, lanes, zero) = (Transform { ..*job }, lanes::<S, T>(), splat(simd, T::ZERO));
    let (runs, mut poison) = (&job.runs[..M], [zero; M]);
    for line in 0..job.lines {
        // SAFETY: the contract of `Winograd::response`.
        unsafe {
            let bias = job.bias.map_or(T::ZERO, |bias| *bias.plus(line).0);
            for item in (0..job.items).step_by(lanes) {
                let mask = Mask::new::<T>(simd, &(0..job.items), item);
                let mut columns = [[zero; M]; N];
                unrolled!(x in N => {
                    let mut values = [zero; N];
                    for (y, value) in values.iter_mut().enumerate() {
                        *value = mask.load(job.value(line, item, x * N + y));
                    }
                    columns[x] = interpolate::<S, T, M, N>(simd, values);
                });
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
