//! Element types and NumPy's promotion between them.

use std::fmt;
use std::str::FromStr;

use half::{bf16, f16};

use crate::{Error, Result, Scalar, error};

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

macro_rules! dtypes {
    ($($variant:ident $rust:ident $name:literal,)*) => {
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
        }

        $(
            impl sealed::Sealed for $rust {}
            impl Element for $rust {
                const DTYPE: DType = DType::$variant;
            }
        )*
    };
}

dtypes! {
    Bool bool "bool",
    I8 i8 "int8",
    I16 i16 "int16",
    I32 i32 "int32",
    I64 i64 "int64",
    U8 u8 "uint8",
    U16 u16 "uint16",
    U32 u32 "uint32",
    U64 u64 "uint64",
    F16 f16 "float16",
    BF16 bf16 "bfloat16",
    F32 f32 "float32",
    F64 f64 "float64",
}

impl DType {
    /// Whether this is a floating-point type.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::F32 | Self::F64)
    }

    /// Whether this is an integer type. `bool` is not one.
    #[inline]
    pub const fn is_integer(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool)
    }

    /// Whether the type has negative values.
    #[inline]
    pub const fn is_signed(self) -> bool {
        !matches!(
            self,
            Self::Bool | Self::U8 | Self::U16 | Self::U32 | Self::U64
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

    /// The floating-point dtype in which NumPy computes a function of this one.
    #[doc(hidden)]
    #[inline]
    #[must_use]
    pub const fn to_float(self) -> Self {
        match self.size() {
            _ if self.is_float() => self,
            1 => Self::F16,
            2 => Self::F32,
            _ => Self::F64,
        }
    }

    /// The dtype that kernels compute in. There are five, which keeps back ends small.
    #[doc(hidden)]
    #[inline]
    #[must_use]
    pub const fn wide(self) -> Self {
        match self {
            Self::F16 | Self::BF16 | Self::F32 => Self::F32,
            Self::F64 | Self::U64 => self,
            Self::I64 | Self::U32 => Self::I64,
            _ => Self::I32,
        }
    }

    /// The least and greatest of the consecutive integers that the dtype holds exactly.
    #[doc(hidden)]
    #[inline]
    pub const fn exact_integers(self) -> (i128, i128) {
        let bits = self.size() * 8;
        match self {
            Self::Bool => (0, 1),
            Self::F16 => (-(1 << 11), 1 << 11),
            Self::BF16 => (-(1 << 8), 1 << 8),
            Self::F32 => (-(1 << 24), 1 << 24),
            Self::F64 => (-(1 << 53), 1 << 53),
            _ if self.is_signed() => (-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
            _ => (0, (1 << bits) - 1),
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

impl DType {
    /// In the order of MXNet's numbers for them, which its files use.
    const BY_CODE: [Self; 13] = {
        use DType::*;
        [
            F32, F64, F16, U8, I32, I8, I64, Bool, I16, U16, U32, U64, BF16,
        ]
    };

    /// The dtype that MXNet has this number for.
    #[doc(hidden)]
    pub fn from_code(code: usize) -> Option<Self> {
        Self::BY_CODE.get(code).copied()
    }

    /// MXNet's number for the dtype.
    #[doc(hidden)]
    pub fn code(self) -> usize {
        Self::BY_CODE
            .iter()
            .take_while(|&&other| other != self)
            .count()
    }
}

#[cfg(test)]
mod tests {
    use super::DType::{self, *};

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
    fn bfloat16_promotes_like_the_other_half_type() {
        let results = [U8, I16, I32, F16, F32].map(|other| BF16.promote(other));
        assert_eq!(results, [BF16, F32, F64, F32, F32]);
    }
}
