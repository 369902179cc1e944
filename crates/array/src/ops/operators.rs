//! Rust's operators on arrays, and the methods such as `add_assign` that `+=` and its like call.
//!
//! An operator cannot return a `Result`. So `a + b` keeps its error in the array that it gives, and
//! `a += b` leaves its error for the next read of `a`.

use std::ops;

use ndweave_layout::{Complex, DType, Error, Result, Scalar, bf16, ensure, f16};

use super::Operand;
use crate::elementwise::binary::{self, ADD, BITAND, BITOR, BITXOR, DIV, MUL, REM, SUB};
use crate::elementwise::{Arg, Call, ElementwiseOp};
use crate::{Array, runtime, sparse};

impl Call<'_> {
    /// Computes into `out`, unless that would silently drop fractions.
    #[inline]
    pub fn write_to_out(&self, out: &Array) -> Result<()> {
        check_keeps_fractions(self.types.result, out).map_err(|error| error.named(self.name()))?;
        self.write_to(out)
    }
}

/// Refuses to store a floating-point result in an `out` array of integers.
#[inline]
pub fn check_keeps_fractions(result: DType, out: &Array) -> Result<()> {
    let stored = out.dtype();
    ensure!(
        stored.is_inexact() || !result.is_inexact(),
        DType,
        "the result is {result}, which would be truncated in an array of {stored}; convert it with `astype` if that is meant"
    );
    Ok(())
}

fn evaluate(op: &'static ElementwiseOp, left: Operand<'_>, right: Operand<'_>) -> Array {
    binary::call(op, &[left.arg(), right.arg()])
        .and_then(|call| call.evaluate())
        .unwrap_or_else(Array::refused)
}

impl Array {
    /// Leaves the error of an assigning operator, which cannot return it, for the next read.
    #[cold]
    fn fail_write(&mut self, error: Error) {
        match sparse::parts(self) {
            Ok(parts) => runtime::fail_write(parts[0].buffer(), error),
            Err(_) if self.check_exists("").is_ok() => runtime::fail_write(self.buffer(), error),
            Err(_) => *self = Self::refused(error),
        }
    }
}

/// Each entry gives an operator's trait and method, those of its assigning form, that form's symbol,
/// the operator's definition, and a value for the documentation's example.
macro_rules! operators {
    ($($Trait:ident $method:ident, $Assign:ident $assign:ident, $symbol:literal, $op:ident, $sample:literal;)*) => {$(
        operators!(@left $Trait $method $op: Array, &Array);
        // With a second integer or float type here, the compiler could not infer the type of the
        // literal in `(2.0 * &a).sum(..)`. So the other primitive numbers are taken by reference.
        operators!(@numbers $Trait $method $op: i32, f64, bool, f16, bf16, Complex<f64>, Scalar);
        operators!(@references $Trait $method $op: i8, i16, i32, i64, u8, u16, u32, u64, usize, f32, f64, Complex<f32>);

        impl Array {
            #[doc = concat!("`self ", $symbol, " other` in place, returning any error.")]
            ///
            /// ```
            /// # use ndweave_array::*;
            #[doc = concat!("let a = Array::from_slice(&[", $sample, "], &[1])?;")]
            #[doc = concat!("let expected = a.", stringify!($method), "(2)?;")]
            #[doc = concat!("a.", stringify!($assign), "(2)?;")]
            /// assert_eq!(a.to_string(), expected.to_string());
            /// # Ok::<(), Error>(())
            /// ```
            pub fn $assign<'a>(&self, other: impl Into<Operand<'a>>) -> Result<()> {
                $op.with(&[Arg::Array(self), other.into().arg()])?.write_to_out(self)
            }
        }

        impl<'a, T: Into<Operand<'a>>> ops::$Assign<T> for Array {
            fn $assign(&mut self, other: T) {
                if let Err(error) = Array::$assign(self, other) {
                    self.fail_write(error);
                }
            }
        }
    )*};
    (@left $Trait:ident $method:ident $op:ident: $($Left:ty),*) => {$(
        impl<'a, T: Into<Operand<'a>>> ops::$Trait<T> for $Left {
            type Output = Array;

            fn $method(self, other: T) -> Array {
                evaluate(&$op, self.into(), other.into())
            }
        }
    )*};
    (@numbers $Trait:ident $method:ident $op:ident: $($Number:ty),*) => {$(
        operators!(@number $Trait $method $op $Number: Array, &Array);
    )*};
    (@references $Trait:ident $method:ident $op:ident: $($Number:ty),*) => {$(
        operators!(@reference $Trait $method $op $Number: Array, &Array);
    )*};
    (@reference $Trait:ident $method:ident $op:ident $Number:ty: $($Right:ty),*) => {$(
        impl ops::$Trait<$Right> for &$Number {
            type Output = Array;

            #[inline]
            fn $method(self, other: $Right) -> Array {
                evaluate(&$op, (*self).into(), other.into())
            }
        }
    )*};
    (@number $Trait:ident $method:ident $op:ident $Number:ty: $($Right:ty),*) => {$(
        impl ops::$Trait<$Right> for $Number {
            type Output = Array;

            #[inline]
            fn $method(self, other: $Right) -> Array {
                evaluate(&$op, self.into(), other.into())
            }
        }
    )*};
}

operators! {
    Add add, AddAssign add_assign, "+=", ADD, "7";
    Sub sub, SubAssign sub_assign, "-=", SUB, "7";
    Mul mul, MulAssign mul_assign, "*=", MUL, "7";
    Div div, DivAssign div_assign, "/=", DIV, "7.0";
    Rem rem, RemAssign rem_assign, "%=", REM, "7";
    BitAnd bitand, BitAndAssign bitand_assign, "&=", BITAND, "7";
    BitOr bitor, BitOrAssign bitor_assign, "|=", BITOR, "5";
    BitXor bitxor, BitXorAssign bitxor_assign, "^=", BITXOR, "7";
}

macro_rules! prefix_operators {
    ($($Trait:ident $method:ident for $Operand:ty = $inherent:ident;)*) => {$(
        impl ops::$Trait for $Operand {
            type Output = Array;

            fn $method(self) -> Array {
                Array::$inherent(std::borrow::Borrow::borrow(&self)).unwrap_or_else(Array::refused)
            }
        }
    )*};
}

prefix_operators! {
    Neg neg for Array = neg;
    Neg neg for &Array = neg;
    Not not for Array = invert;
    Not not for &Array = invert;
}
