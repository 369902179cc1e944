//! Elementwise functions of two operands, which broadcast.

use ndweave_kernel::{Binary, Function, Pair, Unary, Value};
use ndweave_layout::{DType, Result, Scalar};

use super::Operand;
use super::complex::WHOLE_POWER;
use super::unary::{RECIPROCAL, SQRT, SQUARE, is_signed, sigmoid};
use crate::elementwise::{Arg, Call, ElementwiseOp};
use crate::{Array, elementwise_ops};

/// Defines methods of `Array`. Each entry reads `method(a, b) = answer, NAME: Typing, |a, b| result`,
/// where the inputs and the answer make the documentation's example. Unless both gradients are zero,
/// `=> |y, g| [of a, of b]` follows, in terms of `a`, `b`, the result `y` and its gradient `g`.
macro_rules! binary_operators {
    ($($(#[$doc:meta])* $method:ident($left:literal, $right:literal) = $answer:literal,
        $static:ident: $typing:ident $(+ $complex:ident)?, |$a:ident, $b:ident| $body:expr
        $(=> |$y:ident, $g:ident| [$of_a:expr, $of_b:expr])?;)*) => {
        elementwise_ops! {
            $($(#[$doc])* pub $static = stringify!($method), $typing $(+ $complex)?, |$a, $b| $body $(=> |$y, $g| [$of_a, $of_b])?;)*
        }

        /// Elementwise arithmetic and comparisons, with an array or a number.
        impl Array {$(
            $(#[$doc])*
            ///
            /// ```
            /// # use ndweave_array::*;
            #[doc = concat!("let a = Array::from_slice(&[", stringify!($left), "], &[1])?;")]
            #[doc = concat!("assert_eq!(a.", stringify!($method), "(", stringify!($right), ")?.to_string(), \"[", stringify!($answer), "]\");")]
            /// # Ok::<(), Error>(())
            /// ```
            pub fn $method<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
                call(&$static, &[Arg::Array(self), other.into().arg()])?.evaluate()
            }
        )*}
    };
}

binary_operators! {
    /// The sum.
    add(7, 2) = 9, ADD: Wrapping + Complex, |a, b| a + b => |y, g| [g, g];
    /// The difference.
    sub(7, 2) = 5, SUB: Wrapping + Complex, |a, b| a - b => |y, g| [g, -g];
    /// The product.
    mul(7, 2) = 14, MUL: Wrapping + Complex, |a, b| a * b => |y, g| [g * b, g * a];
    /// The quotient, which is a float even between integers.
    div(7, 2) = 3.5, DIV: Quotient + Complex, |a, b| a / b => |y, g| [g / b, -(g / b) * (a / b)];
    /// The quotient rounded down. Between integers, a divisor of 0 gives 0.
    floor_divide(7, -2) = -4, FLOOR_DIVIDE: Arithmetic, |a, b| floor_divide(a, b);
    /// The remainder, with the sign of the divisor. Between integers, a divisor of 0 gives 0.
    rem(7, -2) = -1, REM: Arithmetic, |a, b| remainder(a, b) => |y, g| [g, -g * floor_divide(a, b)];
    /// The power. Between integers, a negative exponent gives the truncated result.
    pow(7, 2) = 49, POW: Arithmetic + Complex, |a, b| a.binary(Binary::Pow, b)
        => |y, g| [
            g * b * base_for_gradient(a, b).binary(Binary::Pow, b - 1.0),
            g * y * unless_zero(a).call(Function::Log)
        ];
    /// The greater of the two, or NaN.
    maximum(7, 2) = 7, MAXIMUM: Arithmetic, |a, b| a.max(b)
        => |y, g| [a.ge(b).select(g, 0.0), a.lt(b).select(g, 0.0)];
    /// The lesser of the two, or NaN.
    minimum(7, 2) = 2, MINIMUM: Arithmetic, |a, b| a.min(b)
        => |y, g| [a.le(b).select(g, 0.0), a.gt(b).select(g, 0.0)];
    /// `sqrt(a² + b²)`, without overflow.
    hypot(3, 4) = 5.0, HYPOT: Float, |a, b| a.binary(Binary::Hypot, b)
        => |y, g| [g * a / unless_zero(y), g * b / unless_zero(y)];
    /// The angle of the point (`other`, `self`), from -π to π.
    atan2(0, 4) = 0.0, ATAN2: Float, |a, b| a.atan2(b)
        => |y, g| [g * (b / radius(a, b)) / radius(a, b), -g * (a / radius(a, b)) / radius(a, b)];
    /// `log(exp(a) + exp(b))`, without overflow.
    logaddexp(1000.0, 0) = 1000.0, LOGADDEXP: Float, |a, b| a.max(b) + (-gap(a, b).abs()).call(Function::Exp).call(Function::Log1p)
        => |y, g| [g * sigmoid(gap(a, b)), g * sigmoid(gap(b, a))];
    /// The magnitude with the other's sign.
    copysign(7, -2) = -7.0, COPY_SIGN: Float, |a, b| a.binary(Binary::CopySign, b)
        => |y, g| [(is_signed(a) ^ is_signed(b)).select(-g, g), g.constant(0.0)];
    /// Whether the two are equal.
    eq(7, 7) = true, EQ: Predicate + Complex, |a, b| a.eq(b);
    /// Whether the two differ.
    ne(7, 7) = false, NE: Predicate + Complex, |a, b| a.ne(b);
    /// Whether this is less.
    lt(7, 7) = false, LT: Predicate, |a, b| a.lt(b);
    /// Whether this is less or equal.
    le(7, 7) = true, LE: Predicate, |a, b| a.le(b);
    /// Whether this is greater.
    gt(7, 2) = true, GT: Predicate, |a, b| a.gt(b);
    /// Whether this is greater or equal.
    ge(2, 7) = false, GE: Predicate, |a, b| a.ge(b);
    /// Whether neither is zero.
    logical_and(7, 0) = false, LOGICAL_AND: Predicate + Complex, |a, b| a.ne(0.0) & b.ne(0.0);
    /// Whether either is not zero.
    logical_or(7, 0) = true, LOGICAL_OR: Predicate + Complex, |a, b| a.ne(0.0) | b.ne(0.0);
    /// Whether exactly one is zero.
    logical_xor(7, 2) = false, LOGICAL_XOR: Predicate + Complex, |a, b| a.ne(0.0) ^ b.ne(0.0);
    /// The bits set in both, for integers and `bool`.
    bitand(6, 3) = 2, BITAND: Bitwise, |a, b| a & b;
    /// The bits set in either, for integers and `bool`.
    bitor(6, 3) = 7, BITOR: Bitwise, |a, b| a | b;
    /// The bits set in exactly one, for integers and `bool`.
    bitxor(6, 3) = 5, BITXOR: Bitwise, |a, b| a ^ b;
    /// A left shift, for integers. A count that is negative, or the width or more, gives 0.
    shl(6, 2) = 24, SHL: Bitwise, |a, b| shift(a, Binary::ShiftLeft, b);
    /// An arithmetic right shift. A count that is negative, or the width or more, gives 0 or -1 by the sign.
    shr(6, 2) = 1, SHR: Bitwise, |a, b| shift(a, Binary::ShiftRight, b);
}

elementwise_ops! {
    CUBE = "pow", Arithmetic + Complex, |x| x * x * x => |y, g| [g * 3.0 * x * x];
    /// The remainder, with the sign of the dividend.
    pub TRUNCATED_REM = "rem", Arithmetic, |a, b| a % b => |y, g| [g, -g * ((a - y) / b).unary(Unary::RoundTiesEven)];
    /// The first operand limited to the other two.
    pub CLIP = "clip", Arithmetic, |x, low, high| x.max(low).min(high) => |y, g| [
        (x.ge(low) & x.le(high)).select(g, 0.0),
        (x.lt(low) & low.le(high)).select(g, 0.0),
        x.max(low).gt(high).select(g, 0.0)
    ];
    IS_CLOSE = "is_close", Predicate + Complex, |a, b, relative, absolute| {
        let gap = (a - b).abs();
        a.eq(b) | (gap.le(absolute.real() + relative.real() * b.abs()) & gap.lt(f64::INFINITY))
    };
}

/// The value, or 1 in place of 0. Dividing by it makes the gradient of a norm 0 at the origin, not NaN.
pub fn unless_zero(x: Value<'_>) -> Value<'_> {
    x.eq(0.0).select(x.constant(1.0), x)
}

fn shift<'a>(a: Value<'a>, op: Binary, count: Value<'a>) -> Value<'a> {
    let wide = a.dtype().wide();
    a.cast(wide).binary(op, count.cast(wide))
}

/// `a - b`, except that equal infinities give 0 and not NaN.
fn gap<'a>(a: Value<'a>, b: Value<'a>) -> Value<'a> {
    a.eq(b).select(a.constant(0.0), a - b)
}

fn radius<'a>(a: Value<'a>, b: Value<'a>) -> Value<'a> {
    unless_zero(a.binary(Binary::Hypot, b))
}

/// The base to use in `exponent * base ** (exponent - 1)`. Where the exponent is 0 and the base is
/// nearly 0, that would be `0 * inf`, so the base is replaced by 1. Masking the product instead would
/// mend the first derivative, but leave the NaN in the second.
pub(super) fn base_for_gradient<'a>(base: Value<'a>, exponent: Value<'a>) -> Value<'a> {
    let is_safe = exponent.ne(0.0) | base.abs().gt(1e-12);
    is_safe.select(base, 1.0)
}

/// Whether a truncated remainder has to move by one divisor to take the divisor's sign.
fn changes_sign<'a>(remainder: Value<'a>, divisor: Value<'a>) -> Value<'a> {
    remainder.ne(0.0) & (remainder.lt(0.0) ^ divisor.lt(0.0))
}

fn remainder<'a>(a: Value<'a>, b: Value<'a>) -> Value<'a> {
    let truncated = a % b;
    let result = changes_sign(truncated, b).select(truncated + b, truncated);
    if a.dtype().is_float() {
        result.binary(Binary::CopySign, b)
    } else {
        result
    }
}

pub(crate) fn floor_divide<'a>(a: Value<'a>, b: Value<'a>) -> Value<'a> {
    if !a.dtype().is_float() {
        // A product is cheaper than a second division.
        let is_rounded_up = changes_sign(a - a / b * b, b) & b.ne(0.0);
        return a / b - is_rounded_up.cast(a.dtype());
    }
    let truncated = a % b;
    let correction = changes_sign(truncated, b).cast(a.dtype());
    // `floor(a / b)` is one too high where the quotient rounds up to an integer, as in `1 // 0.1`.
    let quotient = ((a - truncated) / b).unary(Unary::RoundTiesEven) - correction;
    b.eq(0.0)
        .select(a / b, quotient.binary(Binary::CopySign, a / b))
}

/// A call of a binary op. Common powers and quotients become cheaper elementwise ops here, in every
/// mode of the engine, so that fusing changes no bits.
#[inline(always)]
pub fn call<'a>(op: &'static ElementwiseOp, args: &'a [Arg<'a>; 2]) -> Result<Call<'a>> {
    let call = op.with_inline(args)?;
    if std::ptr::eq(op, &FLOOR_DIVIDE)
        && call.types.compute == DType::I64
        && let Arg::Scalar(divisor) = args[1]
        && (1..=i64::MAX.into()).contains(&divisor.to_i128())
    {
        return Ok(FLOOR_DIVIDE_BY_POSITIVE.typed(args, call.types));
    }
    let (true, [Arg::Array(_), Arg::Scalar(exponent)]) = (std::ptr::eq(op, &POW), args) else {
        return Ok(call);
    };
    let cheaper = match Scalar::to_f64(*exponent) {
        _ if exponent.to_complex().im != 0.0 => return Ok(call),
        2.0 => &SQUARE,
        3.0 => &CUBE,
        0.5 => &SQRT,
        -1.0 if call.types.compute.is_inexact() => &RECIPROCAL,
        whole
            if call.types.compute.is_complex()
                && whole.fract() == 0.0
                && whole.abs() < Pair::MULTIPLIED_BELOW =>
        {
            return Ok(WHOLE_POWER.typed(args, call.types));
        }
        _ => return Ok(call),
    };
    Ok(cheaper.typed(&args[..1], call.types))
}

impl Array {
    /// The values limited to `low..=high`. NaN stays NaN.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// assert_eq!(Array::from_slice(&[-5, 1, 9], &[3])?.clip(0, 2)?.to_vec::<i32>()?, [0, 1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn clip<'a, 'b>(
        &self,
        low: impl Into<Operand<'a>>,
        high: impl Into<Operand<'b>>,
    ) -> Result<Self> {
        CLIP.with(&[Arg::Array(self), low.into().arg(), high.into().arg()])?
            .evaluate()
    }

    /// Whether `|self - other| <= absolute + relative * |other|`.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[1.0, 1.1], &[2])?;
    /// assert_eq!(a.is_close(1.0, 1e-5, 1e-8)?.to_vec::<bool>()?, [true, false]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn is_close<'a>(
        &self,
        other: impl Into<Operand<'a>>,
        relative: f64,
        absolute: f64,
    ) -> Result<Self> {
        let other = other.into();
        let args = [
            Arg::Array(self),
            other.arg(),
            Arg::Scalar(relative.into()),
            Arg::Scalar(absolute.into()),
        ];
        let mut call = IS_CLOSE.with(&args)?;
        // Numbers are rounded to the promoted dtype, and a 16-bit float would round small tolerances to 0.
        call.types.promoted = call.types.promoted.wide();
        call.evaluate()
    }
}

elementwise_ops! {
    /// The greater of the two, or the one that is not NaN.
    pub FMAX = "fmax", Arithmetic, |a, b| (a.ge(b) | b.is_nan()).select(a, b)
        => |y, g| [a.eq(y).select(g, 0.0), a.ne(y).select(g, 0.0)];
    /// The lesser of the two, or the one that is not NaN.
    pub FMIN = "fmin", Arithmetic, |a, b| (a.le(b) | b.is_nan()).select(a, b)
        => |y, g| [a.eq(y).select(g, 0.0), a.ne(y).select(g, 0.0)];
    /// 0 below zero, 1 above it, and the second operand at it.
    pub HEAVISIDE = "heaviside", Float, |x, at_zero| x.eq(0.0).select(at_zero, x.is_nan().select(x, x.gt(0.0).cast(x.dtype())))
        => |y, g| [g.constant(0.0), x.eq(0.0).select(g, 0.0)];
    /// A negative integer is complemented before and after, which rounds its quotient down.
    FLOOR_DIVIDE_BY_POSITIVE = "floor_divide", Arithmetic, |a, b| match a.dtype() {
        DType::I64 => {
            let sign = a.lt(0.0).select(a.constant(-1.0), 0.0);
            ((a ^ sign) / b) ^ sign
        }
        _ => floor_divide(a, b),
    };
    /// [`FLOOR_DIVIDE`], except that beside an infinity it is the plain quotient, as the Array API
    /// standard wants and NumPy does not.
    pub DIVIDE_DOWN = "floor_divide", Arithmetic, |a, b| match a.dtype().is_float() {
        true => a.abs().max(b.abs()).eq(f64::INFINITY).select(a / b, floor_divide(a, b)),
        false => floor_divide(a, b),
    };
}
