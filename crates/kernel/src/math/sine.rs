//! The math routines for `sin` and `cos`. Both reduce the argument by a multiple of π and take the
//! sine of the remainder.
//!
//! `float32` is for speed. `float64` is compared with the C library's results, so it carries each
//! rounding error that could reach the last place.

use std::f64::consts::{FRAC_1_PI, PI};

use super::{Lanes, Partial, exact_sum, horner, nearest};

/// `(sin(x) / x - 1) / x²` in powers of `x²`, for `|x|` up to a little over `π / 2`.
#[rustfmt::skip]
const SIN: [&[f64]; 2] = [
    &[-0.1666666, 0.008333068, -0.00019809653, 2.6057207e-6],
    &[
        -0.16666666666666666, 0.008333333333333207, -0.00019841269841212343, 2.7557319211520223e-6,
        -2.505210689766857e-8, 1.6058940560724652e-10, -7.643005494968476e-13,
        2.7212508335031467e-15,
    ],
];

/// `π` in three parts.
#[rustfmt::skip]
const HALF_TURN: [[f64; 3]; 2] = [
    [PI, -8.742_277_657_347_586e-8, -3.430_249_020_011_763_7e-15],
    [PI, 1.224_646_799_147_353_2e-16, -2.994_769_809_718_339_7e-33],
];

/// `cos(x)` to within 0.002, in powers of `x²`.
const ROUGH_COS: [f64; 3] = [1.0, -0.496_7, 0.037_05];

/// `sin(size - turns * π)` in `float32`.
#[inline(always)]
fn short_sine<L: Lanes>(size: L, turns: L) -> L {
    let [high, middle, low] = HALF_TURN[0];
    let rest = turns.fma(size.number(-high), size);
    let rest = turns.fma(size.number(-low), turns.fma(size.number(-middle), rest));
    let square = rest * rest;
    (horner(square, SIN[0]) * square).fma(rest, rest)
}

/// `size - turns * π` as the sum of two `float64`.
#[inline(always)]
fn long_rest<L: Lanes>(size: L, turns: L, may_be_half: bool) -> (L, L) {
    let [high, middle, low] = HALF_TURN[1];
    let (first, second) = (
        turns.fma(size.number(-high), size),
        turns * size.number(-middle),
    );
    // Where `first` is the smaller, it has so few digits that the sum is still exact.
    let (rest, error) = exact_sum(first, second);
    let mut excess = turns.fma(size.number(low), turns.fma(size.number(middle), second));
    // `first` is rounded only when a quarter turn is taken from a small angle.
    if may_be_half {
        excess = excess + (turns.fma(size.number(high), first) - size);
    }
    (rest, error - excess)
}

/// `sin(x + x_low)` in `float64`, as `x + x³ factor`.
#[inline(always)]
fn long_sine<L: Lanes>((x, x_low): (L, L)) -> L {
    let square = x * x;
    let (cube, square_low) = (x * square, x.fma(x, square.negated()));
    let cube_low = x.fma(square, cube.negated());
    let (first, others) = (x.number(SIN[1][0]), horner(square, &SIN[1][1..]));
    let factor = square.fma(others, first);
    let factor_low = square.fma(others, first - factor);
    let head = cube.fma(factor, x);

    let tail = cube.fma(factor, x - head);
    let tail = x_low.fma(horner(square, &ROUGH_COS), tail);
    let tail = (x * square_low).fma(square.fma(others, factor), tail);
    head + cube.fma(factor_low, cube_low.fma(factor, tail))
}

/// `sin(size - turns * π)`, with the sign bit `flip` applied.
#[inline(always)]
fn reduced_sine<L: Lanes>(size: L, turns: L, may_be_half: bool, flip: L) -> Partial<L> {
    let sine = match size.is_double() {
        true => long_sine(long_rest(size, turns, may_be_half)),
        false => short_sine(size, turns),
    };
    let limit = size.number(size.pick(5e4, 1e9));
    (sine.xor(flip), limit.less(size))
}

#[inline(always)]
pub fn sin<L: Lanes>(x: L) -> Partial<L> {
    let size = x.size();
    let (turns, flip) = nearest(size, FRAC_1_PI);
    reduced_sine(size, turns, false, flip.xor(x.sign()))
}

#[inline(always)]
pub fn cos<L: Lanes>(x: L) -> Partial<L> {
    let (size, half) = (x.size(), x.number(0.5));
    let (turns, flip) = nearest(size.fma(x.number(FRAC_1_PI), half), 1.0);
    reduced_sine(size, turns - half, true, flip)
}
