//! Elementwise functions of one array.

use std::f64::consts::PI;

use ndweave_kernel::{Function, Unary, Value};
use ndweave_layout::{DType, Result};

use crate::formula::Arg;
use crate::{Array, formulas};

/// Each line gives a method with a known answer for its example, and the formula behind it.
macro_rules! unary_operators {
    ($($(#[$doc:meta])* $method:ident($given:expr) = $answer:literal, $static:ident: $typing:ident, |$x:ident| $body:expr;)*) => {
        formulas! {
            $($(#[$doc])* pub $static = stringify!($method), $typing, |$x| $body;)*
        }

        /// Elementwise functions.
        impl Array {$(
            $(#[$doc])*
            ///
            /// ```
            /// # use ndweave_array::*;
            #[doc = concat!("let y = Array::full(&[], ", stringify!($given), ", DType::F64)?.", stringify!($method), "()?;")]
            #[doc = concat!("assert!((y.astype(DType::F64)?.item::<f64>()? - ", stringify!($answer), ").abs() < 1e-4);")]
            /// # Ok::<(), Error>(())
            /// ```
            pub fn $method(&self) -> Result<Self> {
                $static.with(&[Arg::Array(self)])?.evaluate()
            }
        )*}
    };
}

fn as_float(x: Value<'_>) -> Value<'_> {
    x.cast(x.dtype().to_float())
}

unary_operators! {
    /// The negation.
    neg(2.0) = -2.0, NEG: Arithmetic, |x| -x;
    /// The absolute value.
    abs(-2.0) = 2.0, ABS: Arithmetic, |x| x.abs();
    /// The sign: -1, 0, 1 or NaN.
    sign(-2.0) = -1.0, SIGN: Arithmetic, |x| x.gt(0.0).select(x.constant(1.0), x.lt(0.0).select(x.constant(-1.0), x.abs()));
    /// The square.
    square(3.0) = 9.0, SQUARE: Arithmetic, |x| x * x;
    /// The reciprocal, truncated for integers.
    reciprocal(4.0) = 0.25, RECIPROCAL: Arithmetic, |x| 1.0 / x;
    /// The nearest integer below.
    floor(-1.5) = -2.0, FLOOR: Arithmetic, |x| x.unary(Unary::Floor);
    /// The nearest integer above.
    ceil(-1.5) = -1.0, CEIL: Arithmetic, |x| x.unary(Unary::Ceil);
    /// The nearest integer towards zero.
    trunc(-1.5) = -1.0, TRUNC: Arithmetic, |x| x.unary(Unary::Trunc);
    /// The nearest integer, with halves going to the even one.
    round(2.5) = 2.0, ROUND: Arithmetic, |x| x.unary(Unary::RoundTiesEven);
    /// The square root.
    sqrt(9.0) = 3.0, SQRT: Float, |x| x.unary(Unary::Sqrt);
    /// The reciprocal of the square root.
    rsqrt(4.0) = 0.5, RSQRT: Float, |x| 1.0 / x.unary(Unary::Sqrt);
    /// The reciprocal of the cube root.
    rcbrt(8.0) = 0.5, RCBRT: Float, |x| 1.0 / x.call(Function::Cbrt);
    /// The cube root.
    cbrt(8.0) = 2.0, CBRT: Float, |x| x.call(Function::Cbrt);
    /// The exponential.
    exp(2.0) = 7.3891, EXP: Float, |x| x.call(Function::Exp);
    /// `exp(x) - 1`, accurate near zero.
    expm1(1.0) = 1.7183, EXPM1: Float, |x| x.call(Function::Expm1);
    /// The natural logarithm.
    log(3.0) = 1.0986, LOG: Float, |x| x.call(Function::Log);
    /// The logarithm to base 2.
    log2(8.0) = 3.0, LOG2: Float, |x| x.call(Function::Log2);
    /// The logarithm to base 10.
    log10(100.0) = 2.0, LOG10: Float, |x| x.call(Function::Log10);
    /// `log(1 + x)`, accurate near zero.
    log1p(2.0) = 1.0986, LOG1P: Float, |x| x.call(Function::Log1p);
    /// The sine.
    sin(0.25) = 0.2474, SIN: Float, |x| x.call(Function::Sin);
    /// The cosine.
    cos(0.25) = 0.9689, COS: Float, |x| x.call(Function::Cos);
    /// The tangent.
    tan(0.25) = 0.2553, TAN: Float, |x| x.call(Function::Tan);
    /// The inverse sine.
    asin(0.25) = 0.2527, ASIN: Float, |x| x.call(Function::Asin);
    /// The inverse cosine.
    acos(0.25) = 1.3181, ACOS: Float, |x| x.call(Function::Acos);
    /// The inverse tangent.
    atan(0.25) = 0.245, ATAN: Float, |x| x.call(Function::Atan);
    /// The hyperbolic sine.
    sinh(0.25) = 0.2526, SINH: Float, |x| x.call(Function::Sinh);
    /// The hyperbolic cosine.
    cosh(0.25) = 1.0314, COSH: Float, |x| x.call(Function::Cosh);
    /// The hyperbolic tangent.
    tanh(0.25) = 0.2449, TANH: Float, |x| x.call(Function::Tanh);
    /// The inverse hyperbolic sine.
    asinh(0.25) = 0.2475, ASINH: Float, |x| x.call(Function::Asinh);
    /// The inverse hyperbolic cosine.
    acosh(2.0) = 1.317, ACOSH: Float, |x| x.call(Function::Acosh);
    /// The inverse hyperbolic tangent.
    atanh(0.25) = 0.2554, ATANH: Float, |x| x.call(Function::Atanh);
    /// The error function.
    erf(0.25) = 0.2763, ERF: Float, |x| x.call(Function::Erf);
    /// The inverse error function.
    erfinv(0.5) = 0.4769, ERFINV: Float, |x| x.call(Function::ErfInv);
    /// The gamma function.
    gamma(5.0) = 24.0, GAMMA: Float, |x| x.call(Function::Gamma);
    /// The logarithm of the absolute value of the gamma function.
    lgamma(5.0) = 3.1781, LGAMMA: Float, |x| x.call(Function::LnGamma);
    /// Radians as degrees.
    degrees(1.0) = 57.2958, DEGREES: Float, |x| x * (180.0 / PI);
    /// Degrees as radians.
    radians(10.0) = 0.1745, RADIANS: Float, |x| x * (PI / 180.0);
    /// The greater of the value and zero.
    relu(-2.0) = 0.0, RELU: Arithmetic, |x| x.max(0.0);
    /// The logistic function.
    sigmoid(0.0) = 0.5, SIGMOID: Float, |x| {
        // With the exponent never positive, a tiny result is not lost to an overflow.
        let decay = (-x.abs()).call(Function::Exp);
        x.lt(0.0).select(decay, 1.0) / (1.0 + decay)
    };
    /// `x / (1 + |x|)`.
    softsign(3.0) = 0.75, SOFTSIGN: Float, |x| x / (1.0 + x.abs());
    /// Whether the value is NaN.
    is_nan(f64::NAN) = 1.0, IS_NAN: Predicate, |x| x.is_nan();
    /// Whether the value is infinite.
    is_infinite(f64::INFINITY) = 1.0, IS_INFINITE: Predicate, |x| as_float(x).abs().eq(f64::INFINITY);
    /// Whether the value is neither infinite nor NaN.
    is_finite(f64::NAN) = 0.0, IS_FINITE: Predicate, |x| as_float(x).abs().lt(f64::INFINITY);
    /// Whether the value is zero.
    logical_not(0.0) = 1.0, LOGICAL_NOT: Predicate, |x| x.eq(0.0);
}

formulas! {
    /// Every bit flipped.
    pub INVERT = "invert", Bitwise, |x| x ^ -1.0;
}

/// The formula that flips every bit of `dtype`. A `bool` has only one.
pub fn inversion(dtype: DType) -> &'static crate::formula::Formula {
    if dtype == DType::Bool {
        &LOGICAL_NOT
    } else {
        &INVERT
    }
}

impl Array {
    /// Every bit flipped, for integers and `bool`. This is the `!` operator.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// assert_eq!(Array::from_slice(&[1u8], &[])?.invert()?.item::<u8>()?, 254);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn invert(&self) -> Result<Self> {
        inversion(self.dtype())
            .with(&[Arg::Array(self)])?
            .evaluate()
    }
}
