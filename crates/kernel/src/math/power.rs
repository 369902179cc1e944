//! The math routine for `pow`, as `exp(y log(x))`. The exponential magnifies every error of the
//! logarithm, so the logarithm is carried as the sum of two floats.

use super::{LOG, Lanes, Partial, exact_sum, ln_2, long_exp, nearest, polynomial, split_log};

/// The logarithm of a positive `x` in two parts, and the `s` of its series, by which its error grows.
#[inline(always)]
fn long_log<L: Lanes>(x: L) -> ((L, L), L) {
    let ((n, f), [high, low]) = (split_log(x), ln_2(x));
    let (divisor, divisor_low) = exact_sum(x.number(2.0), f);
    let reciprocal = x.number(1.0) / divisor;
    let s = f * reciprocal;
    let s_low = s.negated().fma(divisor_low, s.negated().fma(divisor, f)) * reciprocal;
    // 2 atanh(s + s_low) = 2s + s³ P(s²) + 2 s_low (1 + s²)
    let (square, twice_low) = (s * s, s_low + s_low);
    let small = n.fma(x.number(low), twice_low.fma(square, twice_low));
    let tail = (s * square).fma(polynomial(square, LOG), small);
    let (head, error) = exact_sum(n * x.number(high), s + s);
    (exact_sum(head, error + tail), s)
}

#[inline(always)]
pub fn power<L: Lanes>(x: L, y: L) -> Partial<L> {
    let (size, zero) = (x.size(), x.number(0.0));
    let ((log, log_low), s) = long_log(size);
    let product = y * log;
    let result = long_exp(product, y.fma(log_low, y.fma(log, product.negated())));

    // What depends on `y` alone costs machine code next to nothing when that is a scalar.
    let at_zero = zero.where_else(zero.less(y), x.number(1.0));
    let at_zero = x.number(f64::INFINITY).where_else(y.less(zero), at_zero);
    let (whole, odd) = nearest(y, 1.0);
    let is_fraction = zero.less((y - whole).size());
    let below_zero = x.number(f64::NAN).where_else(is_fraction, x.number(1.0));
    let flip = x.and(zero.where_else(is_fraction, odd));
    let result = result.where_else(zero.less(size), at_zero).xor(flip);
    let result = (result * below_zero).where_else(x.less(zero), result);

    // This is NaN for an `x` that is not finite, and limits `y` even where `s` is zero.
    let magnified = size.fma(zero, y.size() * (s.size() + x.number(1.0 / 4096.0)));
    (result, magnified.not_less(x.number(10.0)))
}
