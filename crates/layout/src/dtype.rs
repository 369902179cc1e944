//! Element types and NumPy's promotion between them.

use std::fmt;
use std::str::FromStr;

use half::{bf16, f16};

use crate::{Complex, Error, Result, Scalar, error};

/// A Rust type that an array can hold. There is one for each [`DType`].
///
/// ```
/// # use ndweave_layout::{DType, Element};
/// assert_eq!(u16::DTYPE, DType::U16);
/// ```
pub trait Element:
    sealed::Sealed + Copy + Default + Into<Scalar> + PartialEq + Send + Sync + 'static
{
    /// The dtype that stands for this type.
    const DTYPE: DType;
}

mod sealed {
    pub trait Sealed {}
}

/// How the bits of an element are read.
enum Class {
    Truth,
    Signed,
    Unsigned,
    /// With so many binary digits.
    Float(u32),
    /// Two floats of this dtype: the real part, and then the imaginary one.
    Complex(DType),
}

macro_rules! dtypes {
    ($($variant:ident $rust:ty, $name:literal: $class:expr, $wide:ident $(, $code:literal)?;)*) => {
        /// The type of an array's elements.
        ///
        /// ```
        /// # use ndweave_layout::DType;
        /// assert_eq!("int8".parse(), Ok(DType::I8));
        /// assert_eq!((DType::F16.name(), DType::F16.size()), ("float16", 2));
        /// assert_eq!(DType::I8.promote(DType::U8), DType::I16);
        /// assert!(DType::BF16.is_float() && DType::U8.is_integer() && !DType::U8.is_signed());
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("`", $name, "`, which is `", stringify!($rust), "` in Rust.")] $variant,)*
        }

        impl DType {
            /// Every dtype.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// NumPy's name for the dtype.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The bytes in one element.
            #[inline]
            pub const fn size(self) -> usize {
                match self { $(Self::$variant => size_of::<$rust>(),)* }
            }

            #[inline]
            const fn class(self) -> Class {
                use Class::*;
                match self { $(Self::$variant => $class,)* }
            }

            /// The dtype that kernels compute in. Five are real, which keeps back ends small.
            /// A complex value becomes two of those before a back end sees it.
            #[doc(hidden)]
            #[inline]
            #[must_use]
            pub const fn wide(self) -> Self {
                match self { $(Self::$variant => Self::$wide,)* }
            }

            /// MXNet's number for the dtype, which its files and its C ABI use. It has no complex ones.
            #[doc(hidden)]
            #[inline]
            pub const fn code(self) -> Option<usize> {
                match self { $($(Self::$variant => Some($code),)?)* _ => None }
            }

            /// The dtype that MXNet has this number for.
            #[doc(hidden)]
            #[inline]
            pub const fn from_code(code: usize) -> Option<Self> {
                match code { $($($code => Some(Self::$variant),)?)* _ => None }
            }
        }

        $(
            impl sealed::Sealed for $rust {}
            impl Element for $rust {
                const DTYPE: DType = DType::$variant;
            }
        )*
    };
}

// After the names come the class, the dtype that kernels compute in, and MXNet's number.
dtypes! {
    Bool bool, "bool": Truth, I32, 7;
    I8 i8, "int8": Signed, I32, 5;
    I16 i16, "int16": Signed, I32, 8;
    I32 i32, "int32": Signed, I32, 4;
    I64 i64, "int64": Signed, I64, 6;
    U8 u8, "uint8": Unsigned, I32, 3;
    U16 u16, "uint16": Unsigned, I32, 9;
    U32 u32, "uint32": Unsigned, I64, 10;
    U64 u64, "uint64": Unsigned, U64, 11;
    F16 f16, "float16": Float(f16::MANTISSA_DIGITS), F32, 2;
    BF16 bf16, "bfloat16": Float(bf16::MANTISSA_DIGITS), F32, 12;
    F32 f32, "float32": Float(f32::MANTISSA_DIGITS), F32, 0;
    F64 f64, "float64": Float(f64::MANTISSA_DIGITS), F64, 1;
    C64 Complex<f32>, "complex64": Complex(DType::F32), C64;
    C128 Complex<f64>, "complex128": Complex(DType::F64), C128;
}

impl DType {
    /// Every dtype but the complex ones, which come last.
    #[doc(hidden)]
    pub const REAL: &[Self] = Self::ALL.split_at(Self::C64 as usize).0;

    /// The dtype, unless MXNet lacks it.
    #[doc(hidden)]
    #[inline]
    pub fn in_mxnet(self) -> Result<Self> {
        match self.is_complex() {
            true => Err(self.not_in_mxnet()),
            false => Ok(self),
        }
    }

    #[cold]
    fn not_in_mxnet(self) -> Error {
        error!(
            DType,
            "MXNet has no complex numbers, so its operators, its files and its C ABI refuse {self}; \
             use `ndweave.np` and .npy files, or take `real` and `imag`"
        )
    }

    /// Whether this is a complex type.
    ///
    /// ```
    /// # use ndweave_layout::DType;
    /// assert!(DType::C64.is_complex() && !DType::C64.is_float());
    /// assert_eq!((DType::C64.to_real(), DType::F64.to_complex()), (DType::F32, DType::C128));
    /// ```
    #[inline]
    pub const fn is_complex(self) -> bool {
        matches!(self.class(), Class::Complex(_))
    }

    /// Whether this is a floating-point type or a complex one.
    #[doc(hidden)]
    #[inline]
    pub const fn is_inexact(self) -> bool {
        self.is_float() || self.is_complex()
    }

    /// The dtype of the parts of a complex type. Any other is its own. See [`DType::is_complex`].
    #[inline]
    #[must_use]
    pub const fn to_real(self) -> Self {
        match self.class() {
            Class::Complex(part) => part,
            _ => self,
        }
    }

    /// The least complex type that this one promotes to. See [`DType::is_complex`].
    #[inline]
    #[must_use]
    pub const fn to_complex(self) -> Self {
        match self.to_real().to_float() {
            Self::F64 => Self::C128,
            _ => Self::C64,
        }
    }

    /// What the address of an element is a multiple of.
    #[doc(hidden)]
    #[inline]
    pub const fn alignment(self) -> usize {
        self.to_real().size()
    }

    /// Whether this is a real floating-point type.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self.class(), Class::Float(_))
    }

    /// Whether this is an integer type. `bool` is not one.
    #[inline]
    pub const fn is_integer(self) -> bool {
        matches!(self.class(), Class::Signed | Class::Unsigned)
    }

    /// Whether the type has negative values.
    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(
            self.class(),
            Class::Signed | Class::Float(_) | Class::Complex(_)
        )
    }

    /// The dtype of arithmetic between `self` and `other`, by NumPy's rules.
    #[inline]
    #[must_use]
    pub fn promote(self, other: Self) -> Self {
        if self == other {
            self
        } else {
            self.promote_unlike(other)
        }
    }

    fn promote_unlike(self, other: Self) -> Self {
        let (small, large) = if self.size() <= other.size() {
            (self, other)
        } else {
            (other, self)
        };
        match (self, other) {
            (Self::Bool, dtype) | (dtype, Self::Bool) => dtype,
            _ if self.is_complex() || other.is_complex() => {
                self.to_real().promote(other.to_real()).to_complex()
            }
            (Self::F16, Self::BF16) | (Self::BF16, Self::F16) => Self::F32,
            _ if self.is_float() && other.is_float() => large,
            _ if small.size() == 1 && large.is_float() => large,
            _ if self.is_float() || other.is_float() => self.to_float().promote(other.to_float()),
            _ if self.is_signed() == other.is_signed() => large,
            _ if large.is_signed() && small.size() < large.size() => large,
            _ => match large.size() {
                1 => Self::I16,
                2 => Self::I32,
                4 => Self::I64,
                _ => Self::F64,
            },
        }
    }

    /// The floating-point or complex dtype in which NumPy computes a function of this one.
    #[doc(hidden)]
    #[inline]
    #[must_use]
    pub const fn to_float(self) -> Self {
        match self.size() {
            _ if self.is_inexact() => self,
            1 => Self::F16,
            2 => Self::F32,
            _ => Self::F64,
        }
    }

    /// The least and greatest of the consecutive integers that the dtype holds exactly.
    #[doc(hidden)]
    #[inline]
    pub const fn exact_integers(self) -> (i128, i128) {
        let bits = self.size() * 8;
        match self.class() {
            Class::Truth => (0, 1),
            Class::Signed => (-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
            Class::Unsigned => (0, (1 << bits) - 1),
            Class::Float(digits) => (-(1 << digits), 1 << digits),
            Class::Complex(part) => part.exact_integers(),
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL
            .iter()
            .copied()
            .find(|dtype| dtype.name() == name)
            .ok_or_else(|| {
                let names: Vec<_> = Self::ALL.iter().map(|dtype| dtype.name()).collect();
                error!(
                    DType,
                    "the dtype {name} is not supported; use one of {}",
                    names.join(", ")
                )
            })
    }
}

#[cfg(test)]
mod tests {
    use super::DType::{self, *};
    use crate::Scalar;

    #[test]
    fn every_dtype_has_its_conversions_to_and_from_bits() {
        for &dtype in DType::REAL {
            let (least, greatest) = dtype.exact_integers();
            let fraction = dtype.is_float().then_some(Scalar::Float(0.5));
            let ends = [Scalar::from(least as i64), Scalar::from(greatest as u64)];
            for value in ends.into_iter().chain(fraction) {
                let back = Scalar::from_bits(value.to_bits(dtype), dtype);
                assert_eq!(back.to_f64(), value.to_f64(), "{dtype}");
            }
        }
    }

    #[test]
    fn promotion_commutes_and_loses_no_narrow_integer() {
        for &a in DType::ALL {
            for &b in DType::ALL {
                let both = a.promote(b);
                assert_eq!(both, b.promote(a));
                let (have, need) = (both.exact_integers(), a.exact_integers());
                assert!(
                    a.size() == 8 || have.0 <= need.0 && need.1 <= have.1,
                    "{a} with {b}"
                );
            }
        }
    }

    #[test]
    fn a_complex_type_promotes_as_its_parts_do() {
        let results = [Bool, I16, I32, U64, F16, F32, F64].map(|other| C64.promote(other));
        assert_eq!(results, [C64, C64, C128, C128, C64, C64, C128]);
    }

    #[test]
    fn bfloat16_promotes_like_the_other_half_type() {
        let results = [U8, I16, I32, F16, F32].map(|other| BF16.promote(other));
        assert_eq!(results, [BF16, F32, F64, F32, F32]);
    }
}
