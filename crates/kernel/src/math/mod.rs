//! Math routines: `exp`, `log`, `tanh`, `erf`, `sin`, `cos`, `pow` and `%`, each written once over
//! the exact operations of [`Lanes`].
//!
//! The CPU's interpreter runs a math routine on floats, and its JIT and the GPU trace it into
//! their kernels, so they cannot differ. The polynomials are least-squares fits at Chebyshev nodes,
//! weighted for the relative error of the result, with the lowest degree first.

// The functions and the operations are those of their names.
#![allow(missing_docs)]

mod lanes;
mod power;
mod sine;

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

pub use lanes::Lanes;
use ndweave_layout::DType;
pub use power::power;
pub use sine::{cos, sin};

use crate::{Binary, Function, Op};

/// Whether there is a math routine for an operation that gives `dtype`.
pub fn has_routine(op: Op, dtype: DType) -> bool {
    use Function::*;
    dtype.is_float()
        && matches!(
            op,
            Op::Function(Exp | Log | Tanh | Erf | Sin | Cos, _)
                | Op::Binary(Binary::Rem | Binary::Pow, ..)
        )
}

/// A result, and where it is wrong. The C library has to answer there.
pub type Partial<L> = (L, <L as Lanes>::Mask);

/// `(exp(x) - 1 - x) / x²` for `|x| <= ln(2) / 2`.
#[rustfmt::skip]
const EXP: [&[f64]; 2] = [
    &[0.5, 0.16666666, 0.041666478, 0.0083335675, 0.0013933695, 0.00019742471],
    &[
        0.5, 0.16666666666666677, 0.0416666666666666, 0.00833333333332146, 0.001388888888892833,
        0.00019841269886493394, 2.4801587227585323e-5, 2.755724388131672e-6, 2.755736188966298e-7,
        2.5109141152171734e-8, 2.0886619015909205e-9,
    ],
];

/// `(2 atanh(s) / s - 2) / s²` in powers of `s²`, for `|s| <= 3 - sqrt(8)`.
#[rustfmt::skip]
const LOG: [&[f64]; 2] = [
    &[0.66666776, 0.39977583, 0.2987084],
    &[
        0.6666666666666736, 0.39999999999405034, 0.2857142874423165, 0.22222198403083,
        0.18183572504150583, 0.1531385313789698, 0.14797840067142343,
    ],
];

/// `-log(erfc(x)) / x - 1`, from 0 to where `erf` rounds to 1.
#[rustfmt::skip]
const ERF: [&[f64]; 2] = [
    &[
        0.12837917, 0.63661957, 0.10277618, -0.019146936, -0.00017177453, 0.0016784682,
        -0.00063913316, 0.000119416705, -9.456028e-6,
    ],
    &[
        0.12837916709551248, 0.6366197723676179, 0.10277260329970316, -0.019128446955175966,
        -0.00020919532151764234, 0.0016962111682050488, -0.0005901497619688207,
        2.5964733543918835e-5, 6.42676211450702e-5, -2.928415755610204e-5, 2.742960343553452e-6,
        3.6197517075959926e-6, -2.4746398066194112e-6, 8.824416479315033e-7,
        -1.8859385617007395e-7, 1.4124224783860815e-8, 6.001087542542721e-9,
        -2.728223568703672e-9, 6.046866263417623e-10, -8.547918076883455e-11,
        7.822565604632439e-12, -4.260372434323798e-13, 1.0544108031469353e-14,
    ],
];

#[inline(always)]
fn polynomial<L: Lanes>(x: L, [single, double]: [&[f64]; 2]) -> L {
    horner(x, x.pick(single, double))
}

#[inline(always)]
fn horner<L: Lanes>(x: L, coefficients: &[f64]) -> L {
    let mut sum = x.number(coefficients[coefficients.len() - 1]);
    for &coefficient in coefficients.iter().rev().skip(1) {
        sum = sum.fma(x, x.number(coefficient));
    }
    sum
}

/// The rounded sum and its error. `a` is zero or the larger.
#[inline(always)]
fn exact_sum<L: Lanes>(a: L, b: L) -> (L, L) {
    let sum = a + b;
    (sum, a - sum + b)
}

/// `ln(2)` in two parts. The first is so short that its product with any exponent is exact.
#[inline(always)]
fn ln_2<L: Lanes>(like: L) -> [f64; 2] {
    const SHORT: f64 = 45_426.0 / 65_536.0;
    like.pick(
        [SHORT, LN_2 - SHORT],
        [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10],
    )
}

/// Writes `exp(x)` as `2ⁿ (1 + excess)`, and returns `n` plus the rounder, `n` and the excess.
#[inline(always)]
fn split_exp<L: Lanes>(x: L) -> (L, L, L) {
    let (rounder, [high, low]) = (x.rounder(), ln_2(x));
    let rounded = x.fma(x.number(LOG2_E), rounder);
    let power = rounded - rounder;
    let rest = power.fma(x.number(-low), power.fma(x.number(-high), x));
    (rounded, power, polynomial(rest, EXP).fma(rest * rest, rest))
}

/// Beyond these limits, `exp` is 0 or infinite.
#[inline(always)]
fn clamp_exponent<L: Lanes>(x: L) -> L {
    x.at_least(x.number(x.pick(-106.0, -747.0)))
        .at_most(x.number(x.pick(90.0, 711.0)))
}

/// `exp(x + x_low)`, so nearly rounded right that a result which is a float comes out exactly.
#[inline(always)]
fn long_exp<L: Lanes>(x: L, x_low: L) -> L {
    let (x, [high, low]) = (clamp_exponent(x), ln_2(x));
    let (n, _) = nearest(x, LOG2_E);
    let (large, small) = (n.fma(x.number(-high), x), n.fma(x.number(-low), x_low));
    let (rest, (head, error)) = (large + small, exact_sum(x.number(1.0), large));
    (head + polynomial(rest, EXP).fma(rest * rest, small + error)).scaled(n)
}

#[inline(always)]
pub fn exp<L: Lanes>(x: L) -> L {
    if x.is_double() {
        return long_exp(x, x.number(0.0));
    }
    let (_, power, excess) = split_exp(clamp_exponent(x));
    (excess + x.number(1.0)).scaled(power)
}

/// `exp(x) - 1`, where `exp(x)` is far from the limits of the type.
#[inline(always)]
fn moderate_expm1<L: Lanes>(x: L) -> L {
    let (rounded, _, excess) = split_exp(x);
    let scale = rounded.shift_left(x.fraction_bits());
    excess.fma(scale, scale - x.number(1.0))
}

#[inline(always)]
pub fn tanh<L: Lanes>(x: L) -> L {
    let size = x.size().at_most(x.number(x.pick(10.0, 20.0)));
    let grown = moderate_expm1(size + size);
    (grown / (grown + x.number(2.0))).xor(x.sign())
}

#[inline(always)]
pub fn erf<L: Lanes>(x: L) -> L {
    let size = x.size().at_most(x.number(x.pick(4.0, 6.0)));
    let negated = size.negated();
    let logarithm = polynomial(size, ERF).fma(negated, negated);
    moderate_expm1(logarithm).size().xor(x.sign())
}

/// Writes a positive `x` as `2ⁿ (1 + f)` with `1 + f` between `sqrt(1/2)` and `sqrt(2)`, and
/// returns `n` and `f`.
#[inline(always)]
fn split_log<L: Lanes>(x: L) -> (L, L) {
    const LIFT: f64 = (1u64 << 60) as f64;
    let shift = x.fraction_bits();
    let is_tiny = x.less(x.number(x.pick(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE)));
    let normal = (x * x.number(LIFT)).where_else(is_tiny, x);
    let one: u64 = x.pick(1f32.to_bits().into(), 1f64.to_bits());
    let least: u64 = x.pick(
        (FRAC_1_SQRT_2 as f32).to_bits().into(),
        FRAC_1_SQRT_2.to_bits(),
    );
    let moved = normal.wrapping_add(x.bits(one - least));
    let (unit, bias) = ((1u64 << shift) as f64, x.pick(127.0, 1023.0));
    let offset = (x.number(unit + bias + 60.0)).where_else(is_tiny, x.number(unit + bias));
    let fraction = moved.and(x.bits((1 << shift) - 1));
    (
        moved.shift_right(shift).xor(x.number(unit)) - offset,
        fraction.wrapping_add(x.bits(least)) - x.number(1.0),
    )
}

#[inline(always)]
pub fn log<L: Lanes>(x: L) -> L {
    let (n, f) = split_log(x);
    // log(1 + f) = 2 atanh(s) = f - f²/2 + s (f²/2 + s² P(s²)), whose first term is exact.
    let (s, half_square, [high, low]) = (f / (f + x.number(2.0)), f * f * x.number(0.5), ln_2(x));
    let square = s * s;
    let series = polynomial(square, LOG).fma(square, half_square);
    let small = s.fma(series, n * x.number(low)) - half_square;
    let result = n.fma(x.number(high), small + f);

    let (zero, infinity) = (x.number(0.0), x.number(f64::INFINITY));
    let below = x
        .number(f64::NAN)
        .where_else(x.less(zero), x.number(f64::NEG_INFINITY));
    result
        .where_else(zero.less(x), below)
        .where_else(x.less(infinity), x)
}

/// The nearest integer to `x * factor`, and a sign bit that is set if it is odd.
#[inline(always)]
fn nearest<L: Lanes>(x: L, factor: f64) -> (L, L) {
    let rounder = x.number((3u64 << (x.fraction_bits() - 1)) as f64);
    let rounded = x.fma(x.number(factor), rounder);
    (rounded - rounder, rounded.shift_left(x.pick(31, 63)))
}

/// The remainder with the sign of the dividend, which is exact.
#[inline(always)]
pub fn remainder<L: Lanes>(a: L, b: L) -> Partial<L> {
    let (dividend, divisor, zero) = (a.size(), b.size(), a.number(0.0));
    // Rounding can only make the quotient one too high.
    let quotient = (dividend / divisor).truncated();
    let rest = quotient.negated().fma(divisor, dividend);
    let rest = (rest + divisor).where_else(rest.less(zero), rest);
    // An infinite divisor makes this NaN.
    let judged = divisor.fma(zero, quotient);
    let limit = a.number((1u64 << a.fraction_bits()) as f64);
    (rest.xor(a.sign()), judged.not_less(limit))
}
