//! Winograd's method along one axis.
//!
//! `M` windows of `R` taps read `N = M + R - 1` elements. Taken as polynomials, the operands are
//! evaluated at `N` points: 0, one or two pairs `±p`, and infinity. The values are multiplied, and
//! the result is interpolated.

use super::vector::{Lanes, Real, Vector, multiply_add, splat};

/// With six points, these round several times less than the usual 1 and 2.
const PAIRS: [f64; 2] = [0.625, 1.5];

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

/// The values of a line of the image, which has `N` elements, or of a filter, which has fewer.
#[inline(always)]
pub(super) fn evaluate<S: Lanes, T: Real, const K: usize, const N: usize>(
    simd: S,
    line: [Vector<S, T>; K],
) -> [Vector<S, T>; N] {
    match line.first_chunk() {
        Some(&line) => evaluate_image::<S, T, N>(simd, line),
        None => evaluate_filter::<S, T, K, N>(simd, line),
    }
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

/// The polynomial whose coefficients are the taps, at each point.
#[inline(always)]
fn evaluate_filter<S: Lanes, T: Real, const R: usize, const N: usize>(
    simd: S,
    taps: [Vector<S, T>; R],
) -> [Vector<S, T>; N] {
    let mut values = [taps[0]; N];
    values[N - 1] = taps[R - 1];
    for pair in 0..N / 2 - 1 {
        let point = point::<N>(pair);
        // Horner's rule, for the even and the odd powers.
        let mut parts = [taps[R - 2 + R % 2], taps[R - 1 - R % 2]];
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
pub(super) fn interpolate<S: Lanes, T: Real, const M: usize, const N: usize>(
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
