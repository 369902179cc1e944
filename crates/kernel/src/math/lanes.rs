//! The exact operations that a math routine is written in, and their implementation for `f32` and
//! `f64`.

use std::ops::{Add, Div, Mul, Sub};

/// A float, or whatever stands for one. Every operation has one exact answer, so all
/// implementations give the same bits.
pub trait Lanes:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    type Mask: Copy;

    fn is_double(self) -> bool;
    /// A literal of this value's type, from its bits.
    fn bits(self, bits: u64) -> Self;
    /// `self * factor + addend`, rounded once.
    fn fma(self, factor: Self, addend: Self) -> Self;
    fn truncated(self) -> Self;
    /// The lesser of the two, or `self` if either is NaN.
    fn at_most(self, limit: Self) -> Self;
    /// The greater of the two, or `self` if either is NaN.
    fn at_least(self, limit: Self) -> Self;
    fn less(self, other: Self) -> Self::Mask;
    /// True where either is NaN, too.
    fn not_less(self, other: Self) -> Self::Mask;
    /// `self` where the mask is true.
    fn where_else(self, mask: Self::Mask, otherwise: Self) -> Self;

    // These see the bits as an unsigned integer.
    fn and(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn wrapping_add(self, other: Self) -> Self;
    fn shift_left(self, count: u32) -> Self;
    fn shift_right(self, count: u32) -> Self;

    /// The choice for this value's type.
    #[inline(always)]
    fn pick<T>(self, single: T, double: T) -> T {
        if self.is_double() { double } else { single }
    }

    /// A literal of this value's type.
    #[inline(always)]
    fn number(self, value: f64) -> Self {
        self.bits(self.pick((value as f32).to_bits().into(), value.to_bits()))
    }

    #[inline(always)]
    fn size(self) -> Self {
        self.and(self.bits(self.pick(u32::MAX.into(), u64::MAX) >> 1))
    }

    #[inline(always)]
    fn negated(self) -> Self {
        self.xor(self.number(-0.0))
    }

    /// A zero with this value's sign.
    #[inline(always)]
    fn sign(self) -> Self {
        self.and(self.number(-0.0))
    }

    #[inline(always)]
    fn fraction_bits(self) -> u32 {
        self.pick(23, 52)
    }

    /// A number so large that adding to it rounds to an integer. The low bits of such a sum are
    /// the exponent field of two to the power of that integer.
    #[inline(always)]
    fn rounder(self) -> Self {
        self.number((3u64 << (self.fraction_bits() - 1)) as f64 + self.pick(127.0, 1023.0))
    }

    /// `self`, which is near 1, times two to the power of an integer, rounded once.
    #[inline(always)]
    fn scaled(self, power: Self) -> Self {
        self.scaled_by_halves(power)
    }

    /// As [`Lanes::scaled`]. The whole power may not be a normal number, but each half is.
    #[inline(always)]
    fn scaled_by_halves(self, power: Self) -> Self {
        let (rounder, shift) = (self.rounder(), self.fraction_bits());
        let first = power.fma(self.number(0.5), rounder);
        let second = power - (first - rounder) + rounder;
        self * first.shift_left(shift) * second.shift_left(shift)
    }
}

macro_rules! floats {
    ($($T:ident $Bits:ident;)*) => {$(
        impl Lanes for $T {
            type Mask = bool;

            #[inline(always)]
            fn is_double(self) -> bool {
                size_of::<$T>() == 8
            }

            #[inline(always)]
            fn bits(self, bits: u64) -> Self {
                $T::from_bits(bits as $Bits)
            }

            #[inline(always)]
            fn fma(self, factor: Self, addend: Self) -> Self {
                self.mul_add(factor, addend)
            }

            #[inline(always)]
            fn truncated(self) -> Self {
                self.trunc()
            }

            #[inline(always)]
            fn at_most(self, limit: Self) -> Self {
                if limit < self { limit } else { self }
            }

            #[inline(always)]
            fn at_least(self, limit: Self) -> Self {
                if limit > self { limit } else { self }
            }

            #[inline(always)]
            fn less(self, other: Self) -> bool {
                self < other
            }

            #[inline(always)]
            fn not_less(self, other: Self) -> bool {
                !self.less(other)
            }

            #[inline(always)]
            fn where_else(self, mask: bool, otherwise: Self) -> Self {
                if mask { self } else { otherwise }
            }

            #[inline(always)]
            fn and(self, other: Self) -> Self {
                $T::from_bits(self.to_bits() & other.to_bits())
            }

            #[inline(always)]
            fn xor(self, other: Self) -> Self {
                $T::from_bits(self.to_bits() ^ other.to_bits())
            }

            #[inline(always)]
            fn wrapping_add(self, other: Self) -> Self {
                $T::from_bits(self.to_bits().wrapping_add(other.to_bits()))
            }

            #[inline(always)]
            fn shift_left(self, count: u32) -> Self {
                $T::from_bits(self.to_bits() << count)
            }

            #[inline(always)]
            fn shift_right(self, count: u32) -> Self {
                $T::from_bits(self.to_bits() >> count)
            }
        }
    )*};
}

floats! {
    f32 u32;
    f64 u64;
}
