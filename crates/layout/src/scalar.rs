//! Scalars: numbers that have no dtype yet, and their conversion to and from the bits of each
//! dtype.

use std::fmt;

use half::{bf16, f16};

use crate::{Complex, DType};

/// A number with no dtype of its own, as a Python literal is. Every primitive number converts to it.
///
/// ```
/// # use ndweave_layout::Scalar;
/// assert_eq!(Scalar::from(3u8), Scalar::Int(3));
/// assert_eq!(Scalar::from(true).to_f64(), 1.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scalar {
    /// A truth value.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// An integer above `i64::MAX`.
    UInt(u64),
    /// A floating-point number.
    Float(f64),
    /// A complex number.
    Complex(Complex<f64>),
}

impl Scalar {
    /// The nearest `f64`. Of a complex number, that is its real part.
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Bool(value) => f64::from(value),
            Self::Int(value) => value as f64,
            Self::UInt(value) => value as f64,
            Self::Float(value) => value,
            Self::Complex(value) => value.re,
        }
    }

    /// The nearest complex number.
    ///
    /// ```
    /// # use ndweave_layout::{Complex, Scalar};
    /// assert_eq!(Scalar::from(2).to_complex(), Complex::new(2.0, 0.0));
    /// ```
    #[inline]
    pub fn to_complex(self) -> Complex<f64> {
        match self {
            Self::Complex(value) => value,
            _ => self.to_f64().into(),
        }
    }

    /// Whether it is [`Scalar::Complex`], whatever its imaginary part.
    #[doc(hidden)]
    #[inline]
    pub fn is_complex(self) -> bool {
        matches!(self, Self::Complex(_))
    }

    /// The value as an integer, truncated if it is a float.
    #[doc(hidden)]
    #[inline]
    pub fn to_i128(self) -> i128 {
        match self {
            Self::Bool(value) => value.into(),
            Self::Int(value) => value.into(),
            Self::UInt(value) => value.into(),
            Self::Float(value) => value as i128,
            Self::Complex(value) => value.re as i128,
        }
    }

    /// The bits of the value as an element of `dtype`, which is real, in the low end of the result.
    /// Floats round to nearest; integers truncate, then wrap.
    #[doc(hidden)]
    #[inline(always)]
    pub fn to_bits(self, dtype: DType) -> u64 {
        match (self, dtype) {
            (Self::Float(value), DType::F64) => value.to_bits(),
            _ => self.converted_bits(dtype),
        }
    }

    fn converted_bits(self, dtype: DType) -> u64 {
        match dtype {
            DType::Bool => u64::from(self.to_complex() != Complex::ZERO),
            DType::F16 => f16::from_f32(round_to_odd(self.to_f64())).to_bits().into(),
            DType::BF16 => bf16::from_f32(round_to_odd(self.to_f64())).to_bits().into(),
            DType::F32 => (self.to_f64() as f32).to_bits().into(),
            DType::F64 => self.to_f64().to_bits(),
            _ => self.to_i128() as u64 & (u64::MAX >> (64 - 8 * dtype.size())),
        }
    }

    /// The inverse of [`Scalar::to_bits`].
    #[doc(hidden)]
    #[inline(always)]
    pub fn from_bits(bits: u64, dtype: DType) -> Self {
        let unused = 64 - 8 * dtype.size();
        match dtype {
            DType::Bool => Self::Bool(bits != 0),
            DType::F16 => f16::from_bits(bits as u16).into(),
            DType::BF16 => bf16::from_bits(bits as u16).into(),
            DType::F32 => f32::from_bits(bits as u32).into(),
            DType::F64 => f64::from_bits(bits).into(),
            _ if dtype.is_signed() => Self::Int((bits << unused) as i64 >> unused),
            _ => bits.into(),
        }
    }
}

/// An `f32` from which rounding to a 16-bit float gives what rounding `value` itself would.
/// Rounding to nearest twice does not, so an inexact result is marked in its last bit.
#[inline(always)]
pub fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    let overshoots = f64::from(nearest).abs() > value.abs();
    let is_inexact = f64::from(nearest) != value;
    f32::from_bits((nearest.to_bits() - u32::from(overshoots)) | u32::from(is_inexact))
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::UInt(value) => value.fmt(f),
            Self::Float(value) => fmt::Debug::fmt(value, f),
            Self::Complex(value) => write!(f, "{:?}{:+?}i", value.re, value.im),
        }
    }
}

macro_rules! scalar_from {
    ($($($source:ty)|+ => $convert:expr;)*) => {$($(
        impl From<$source> for Scalar {
            #[inline]
            fn from(value: $source) -> Self {
                $convert(value.into())
            }
        }
    )+)*};
}

scalar_from! {
    bool => Scalar::Bool;
    i8 | i16 | i32 | i64 | u8 | u16 | u32 => Scalar::Int;
    u64 => |value: u64| i64::try_from(value).map_or(Scalar::UInt(value), Scalar::Int);
    usize => |value: usize| Scalar::from(value as u64);
    f16 | bf16 | f32 | f64 => Scalar::Float;
    Complex<f32> => |value: Complex<f32>| Scalar::Complex(Complex::new(value.re.into(), value.im.into()));
    Complex<f64> => Scalar::Complex;
}
