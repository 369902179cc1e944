//! The five types that kernels compute in.

use std::ops::{Add, Mul};

/// Evaluates `$body` with `$T` as the Rust type of a wide dtype, or gives `$otherwise`.
macro_rules! with_wide_type {
    ($dtype:expr, floats $T:ident => $floats:expr, integers => $integers:expr, _ => $otherwise:expr) => {
        match $dtype {
            ndweave_layout::DType::F32 => { type $T = f32; $floats }
            ndweave_layout::DType::F64 => { type $T = f64; $floats }
            ndweave_layout::DType::I32 => { type $T = i32; $integers }
            ndweave_layout::DType::I64 => { type $T = i64; $integers }
            ndweave_layout::DType::U64 => { type $T = u64; $integers }
            _ => $otherwise,
        }
    };
    ($dtype:expr, $T:ident => $body:expr, _ => $otherwise:expr) => {
        $crate::wide::with_wide_type!($dtype, floats $T => $body, integers => $body, _ => $otherwise)
    };
}

/// Evaluates `$body` with `$T` as the unsigned integer of `$size` bytes.
macro_rules! with_bits_type {
    ($size:expr, $T:ident => $body:expr) => {
        match $size {
            1 => {
                type $T = u8;
                $body
            }
            2 => {
                type $T = u16;
                $body
            }
            4 => {
                type $T = u32;
                $body
            }
            _ => {
                type $T = u64;
                $body
            }
        }
    };
}

/// Evaluates `$body` with `$T` as a type that has the size and the alignment of `$dtype`.
macro_rules! with_element_type {
    ($dtype:expr, $T:ident => $body:expr) => {
        match $dtype {
            ndweave_layout::DType::C64 => {
                type $T = [u32; 2];
                $body
            }
            ndweave_layout::DType::C128 => {
                type $T = [u64; 2];
                $body
            }
            real => $crate::wide::with_bits_type!(real.size(), $T => $body),
        }
    };
}

pub(crate) use {with_bits_type, with_element_type, with_wide_type};

/// What the five wide types have in common.
pub(crate) trait Wide: Copy + PartialOrd + Send + Sync + 'static {
    /// What a long sum accumulates in.
    type Total: Wide;
    const ZERO: Self;
    const ONE: Self;
    const LEAST: Self;
    const GREATEST: Self;

    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn to_total(self) -> Self::Total;
    fn from_total(total: Self::Total) -> Self;
    /// The nearest `f64`.
    fn to_real(self) -> f64;
    /// An integer in the same order as the value, with NaN greatest and -0 before 0.
    /// It uses only as many bits as the type has.
    fn exact_key(self) -> u64;
    /// The inverse of that, except for the bits of a NaN. It ignores the bits that are not used.
    fn from_key(key: u64) -> Self;

    /// As [`Wide::exact_key`], with both zeros equal.
    #[inline(always)]
    fn sort_key(self) -> u64 {
        self.plus(Self::ZERO).exact_key()
    }

    #[inline(always)]
    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }

    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        if (self > other) | self.is_nan() {
            self
        } else {
            other
        }
    }

    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        if (self < other) | self.is_nan() {
            self
        } else {
            other
        }
    }
}

macro_rules! wide_types {
    ($($T:ident: $Total:ident, $least:ident..$greatest:ident, $plus:path, $times:path, |$x:ident| $key:expr, |$k:ident| $value:expr;)*) => {$(
        impl Wide for $T {
            type Total = $Total;
            const ZERO: Self = 0 as $T;
            const ONE: Self = 1 as $T;
            const LEAST: Self = $T::$least;
            const GREATEST: Self = $T::$greatest;

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                $plus(self, other)
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                $times(self, other)
            }

            #[inline(always)]
            fn to_total(self) -> $Total {
                self as $Total
            }

            #[inline(always)]
            fn from_total(total: $Total) -> Self {
                total as $T
            }

            #[inline(always)]
            fn to_real(self) -> f64 {
                self as f64
            }

            #[inline(always)]
            fn exact_key(self) -> u64 {
                let $x = self;
                $key
            }

            #[inline(always)]
            fn from_key($k: u64) -> Self {
                $value
            }
        }
    )*};
}

/// Flips the sign bit, and if the float is negative all the others too.
#[inline(always)]
fn float_key(bits: u64, width: u32, is_nan: bool) -> u64 {
    let (sign, all) = (1 << (width - 1), u64::MAX >> (64 - width));
    let if_negative = (bits >> (width - 1)).wrapping_neg();
    (bits ^ (sign | if_negative) | u64::from(is_nan).wrapping_neg()) & all
}

#[inline(always)]
fn float_bits(key: u64, width: u32) -> u64 {
    key ^ (1 << (width - 1) | (key >> (width - 1) & 1).wrapping_sub(1))
}

wide_types! {
    f32: f64, NEG_INFINITY..INFINITY, Add::add, Mul::mul,
        |x| float_key(x.to_bits().into(), 32, x.is_nan()), |key| f32::from_bits(float_bits(key, 32) as u32);
    f64: f64, NEG_INFINITY..INFINITY, Add::add, Mul::mul,
        |x| float_key(x.to_bits(), 64, x.is_nan()), |key| f64::from_bits(float_bits(key, 64));
    i32: i32, MIN..MAX, i32::wrapping_add, i32::wrapping_mul,
        |x| (x ^ i32::MIN).cast_unsigned().into(), |key| key as i32 ^ i32::MIN;
    i64: i64, MIN..MAX, i64::wrapping_add, i64::wrapping_mul,
        |x| (x ^ i64::MIN).cast_unsigned(), |key| key as i64 ^ i64::MIN;
    u64: u64, MIN..MAX, u64::wrapping_add, u64::wrapping_mul, |x| x, |key| key;
}
