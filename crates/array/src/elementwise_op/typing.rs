//! The dtypes that an elementwise op computes in and gives.

use ndweave_layout::{DType, Error, Result, Scalar, ensure, error};

/// How the dtypes of an elementwise op's operands decide what it computes in, and gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Typing {
    /// The promoted dtype.
    Arithmetic,
    /// As `Arithmetic`, for elementwise ops of `+`, `-` and `*` alone, whose integers need no widening.
    Wrapping,
    /// As `Wrapping`, and floats are refused.
    Bitwise,
    /// The least float that holds the promoted dtype.
    Float,
    /// The promoted dtype if it is a float, and otherwise `float64`.
    Quotient,
    /// Computes in the promoted dtype, and gives `bool`.
    Predicate,
    /// The promoted dtype, not widened, for elementwise ops that only move values.
    Move,
    /// Computes in the least complex dtype that holds the promoted one, and gives that.
    Complex,
    /// As `Complex`, and gives the dtype of its parts.
    Magnitude,
}

/// The error of an operator that needs an order, or is only defined for real numbers.
#[cold]
pub(crate) fn needs_real(dtype: DType) -> Error {
    error!(
        DType,
        "it needs real numbers, not {dtype}; take `real`, `imag` or `abs` first"
    )
}

#[cold]
pub(crate) fn would_drop_imaginary(from: DType, to: DType) -> Error {
    error!(
        DType,
        "{from} values would lose their imaginary parts as {to}; take `real`, `imag` or `abs` first"
    )
}

/// The dtypes of one use of an elementwise op.
#[derive(Clone, Copy, Debug)]
pub struct Types {
    /// What the operands promote to.
    pub promoted: DType,
    /// What the op computes in, before widening.
    pub compute: DType,
    /// What its result is converted to.
    pub result: DType,
}

impl Types {
    /// Computes in `dtype`, and gives that.
    pub fn all(dtype: DType) -> Self {
        Self {
            promoted: dtype,
            compute: dtype,
            result: dtype,
        }
    }

    /// The same, with another result.
    #[must_use]
    pub fn giving(self, result: DType) -> Self {
        Self { result, ..self }
    }
}

impl Typing {
    #[inline]
    pub(crate) fn widen(self, dtype: DType) -> DType {
        match self {
            Self::Move => dtype,
            Self::Wrapping | Self::Bitwise if dtype.is_integer() => dtype,
            _ => dtype.wide(),
        }
    }

    /// The dtypes for operands that promote to `promoted`.
    #[inline(always)]
    pub fn resolve(self, promoted: DType) -> Result<Types> {
        let compute = match self {
            Self::Float => promoted.to_float(),
            Self::Quotient if !promoted.is_inexact() => DType::F64,
            Self::Complex | Self::Magnitude => promoted.to_complex(),
            _ => promoted,
        };
        let is_defined = self != Self::Bitwise || !promoted.is_inexact();
        ensure!(
            is_defined,
            DType,
            "it needs integers or bools, not {promoted}; convert with `astype`, or use the logical operators"
        );
        Ok(Types {
            promoted,
            compute,
            result: match self {
                Self::Predicate => DType::Bool,
                Self::Magnitude => compute.to_real(),
                _ => compute,
            },
        })
    }
}

/// The bits of a scalar operand, as an element of `wide`, or of its real part if that is complex.
#[inline(always)]
pub(crate) fn scalar_bits(value: Scalar, typing: Typing, promoted: DType, wide: DType) -> u64 {
    match promoted {
        // It is rounded to a 16-bit float first, as an array of it would be.
        DType::F16 | DType::BF16 => {
            Scalar::from_bits(value.to_bits(promoted), promoted).to_bits(wide)
        }
        // It lies beyond every value that it is compared with, even once those have been rounded.
        _ if typing == Typing::Predicate && promoted.is_integer() && wide.is_float() => {
            f64::INFINITY.copysign(value.to_f64()).to_bits()
        }
        _ => value.to_bits(wide.to_real()),
    }
}
