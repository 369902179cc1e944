//! The expressions in which a [`FusedOp`](super::FusedOp) is written.

use std::ops;

use ndweave_kernel::Value;

use super::apply_builtin;
use crate::elementwise::binary::*;
use crate::elementwise::unary::*;

/// One floating-point element inside a [`FusedOp`](super::FusedOp).
///
/// It has `+`, `-`, `*`, `/` and `%`, with another expression or an `f64` on either side. Its methods
/// give what the methods of [`Array`](crate::Array) with the same names give.
///
/// ```
/// # use ndweave_array::{*, fused::{Expr, FusedOp}};
/// // An ordinary function can be shared between operators.
/// fn horner<'a>(x: Expr<'a>, coefficients: &[f64]) -> Expr<'a> {
///     coefficients.iter().fold(x.constant(0.0), |sum, &next| sum * x + next)
/// }
/// static CUBIC: FusedOp<1> = FusedOp::new("cubic", |[x]| horner(x, &[1., 0., -2., 5.]).sqrt());
/// assert_eq!(CUBIC.call(array![1., 2.])?.to_vec::<f64>()?, [2., 3.]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Expr<'a> {
    pub(super) value: Value<'a>,
    /// The derivative with respect to the operand that is being differentiated, unless that is zero.
    pub(super) tangent: Option<Value<'a>>,
}

/// The result of comparing [`Expr`]s. It has `&`, `|`, `^` and `!`.
///
/// ```
/// # use ndweave_array::{*, fused::FusedOp};
/// static INSIDE: FusedOp<1> = FusedOp::new("inside", |[x]| (x.gt(0.) & !x.ge(1.)).select(x, -1.));
/// assert_eq!(INSIDE.call(array![0., 0.5, 1.])?.to_vec::<f64>()?, [-1., 0.5, -1.]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Condition<'a> {
    holds: Value<'a>,
    /// Any float of the same kernel, from which constants are made.
    float: Expr<'a>,
}

/// An [`Expr`], or an `f64` that stands for a constant.
pub trait IntoExpr<'a>: sealed::Convert<'a> {}

impl<'a> IntoExpr<'a> for Expr<'a> {}
impl IntoExpr<'_> for f64 {}

mod sealed {
    use super::Expr;

    pub trait Convert<'a> {
        /// The expression, in the same kernel as `other`.
        fn into_expr(self, other: Expr<'a>) -> Expr<'a>;
    }

    impl<'a> Convert<'a> for Expr<'a> {
        fn into_expr(self, _: Self) -> Self {
            self
        }
    }

    impl<'a> Convert<'a> for f64 {
        fn into_expr(self, other: Expr<'a>) -> Expr<'a> {
            other.constant(self)
        }
    }
}

macro_rules! methods {
    (unary: $($unary:ident $Unary:ident),*; binary: $($binary:ident $Binary:ident),*;
        tests: $($test:ident $Test:ident),*; comparisons: $($compare:ident $Compare:ident),*;) => {
        impl<'a> Expr<'a> {
            $(
                #[doc = concat!("As [`Array::", stringify!($unary), "`](crate::Array::", stringify!($unary), ").")]
                #[must_use]
                pub fn $unary(self) -> Self {
                    apply_builtin(&$Unary, [self])
                }
            )*
            $(
                #[doc = concat!("As [`Array::", stringify!($binary), "`](crate::Array::", stringify!($binary), ").")]
                #[must_use]
                pub fn $binary(self, other: impl IntoExpr<'a>) -> Self {
                    apply_builtin(&$Binary, [self, other.into_expr(self)])
                }
            )*
            $(
                #[doc = concat!("As [`Array::", stringify!($test), "`](crate::Array::", stringify!($test), ").")]
                #[allow(clippy::wrong_self_convention)]
                pub fn $test(self) -> Condition<'a> {
                    Condition { holds: apply_builtin(&$Test, [self]).value, float: self }
                }
            )*
            $(
                #[doc = concat!("As [`Array::", stringify!($compare), "`](crate::Array::", stringify!($compare), ").")]
                pub fn $compare(self, other: impl IntoExpr<'a>) -> Condition<'a> {
                    let holds = apply_builtin(&$Compare, [self, other.into_expr(self)]).value;
                    Condition { holds, float: self }
                }
            )*
        }
    };
}

methods! {
    unary: abs ABS, sign SIGN, square SQUARE, reciprocal RECIPROCAL, floor FLOOR, ceil CEIL,
        trunc TRUNC, round ROUND, sqrt SQRT, rsqrt RSQRT, cbrt CBRT, exp EXP, expm1 EXPM1, log LOG,
        log2 LOG2, log10 LOG10, log1p LOG1P, sin SIN, cos COS, tan TAN, asin ASIN, acos ACOS,
        atan ATAN, sinh SINH, cosh COSH, tanh TANH, asinh ASINH, acosh ACOSH, atanh ATANH, erf ERF,
        erfinv ERFINV, gamma GAMMA, lgamma LGAMMA, relu RELU, sigmoid SIGMOID;
    binary: maximum MAXIMUM, minimum MINIMUM, hypot HYPOT, atan2 ATAN2, logaddexp LOGADDEXP,
        copysign COPY_SIGN;
    tests: is_nan IS_NAN, is_infinite IS_INFINITE, is_finite IS_FINITE;
    comparisons: eq EQ, ne NE, lt LT, le LE, gt GT, ge GE;
}

impl<'a> Expr<'a> {
    pub(super) fn new(value: Value<'a>) -> Self {
        Self {
            value,
            tangent: None,
        }
    }

    /// A constant of the same operator as this expression, for where an `f64` will not do.
    #[must_use]
    pub fn constant(self, value: f64) -> Self {
        Self::new(self.value.constant(value))
    }

    /// The same value, through which no gradient is derived.
    #[must_use]
    pub fn stop_gradient(self) -> Self {
        Self::new(self.value)
    }

    /// The power. For small whole exponents, multiplying is many times quicker.
    #[must_use]
    pub fn pow(self, exponent: impl IntoExpr<'a>) -> Self {
        apply_builtin(&POW, [self, exponent.into_expr(self)])
    }

    /// As [`Array::clip`](crate::Array::clip).
    #[must_use]
    pub fn clip(self, low: impl IntoExpr<'a>, high: impl IntoExpr<'a>) -> Self {
        apply_builtin(&CLIP, [self, low.into_expr(self), high.into_expr(self)])
    }
}

impl<'a> Condition<'a> {
    /// `yes` where the condition holds, and otherwise `no`. Both are computed, but a NaN in the one
    /// that is not chosen reaches neither the result nor its first derivative.
    pub fn select(self, yes: impl IntoExpr<'a>, no: impl IntoExpr<'a>) -> Expr<'a> {
        let (yes, no) = (yes.into_expr(self.float), no.into_expr(self.float));
        let tangent = |of: Expr<'a>| of.tangent.unwrap_or_else(|| of.value.constant(0.0));
        let varies = yes.tangent.is_some() || no.tangent.is_some();
        Expr {
            value: self.holds.select(yes.value, no.value),
            tangent: varies.then(|| self.holds.select(tangent(yes), tangent(no))),
        }
    }
}

macro_rules! operators {
    (arithmetic: $($Trait:ident $method:ident $Op:ident),*; logic: $($Logic:ident $logic:ident),*;) => {
        $(
            impl<'a, T: IntoExpr<'a>> ops::$Trait<T> for Expr<'a> {
                type Output = Self;

                fn $method(self, other: T) -> Self {
                    apply_builtin(&$Op, [self, other.into_expr(self)])
                }
            }

            impl<'a> ops::$Trait<Expr<'a>> for f64 {
                type Output = Expr<'a>;

                fn $method(self, other: Expr<'a>) -> Expr<'a> {
                    apply_builtin(&$Op, [other.constant(self), other])
                }
            }
        )*
        $(
            impl ops::$Logic for Condition<'_> {
                type Output = Self;

                fn $logic(self, other: Self) -> Self {
                    Self { holds: ops::$Logic::$logic(self.holds, other.holds), ..self }
                }
            }
        )*
    };
}

operators! {
    arithmetic: Add add ADD, Sub sub SUB, Mul mul MUL, Div div DIV, Rem rem REM;
    logic: BitAnd bitand, BitOr bitor, BitXor bitxor;
}

impl ops::Neg for Expr<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        apply_builtin(&NEG, [self])
    }
}

impl ops::Not for Condition<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.select(1.0, 0.0).eq(0.0)
    }
}
