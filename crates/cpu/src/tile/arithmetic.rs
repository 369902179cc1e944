//! The interpreter's instructions for exact operations: arithmetic, comparison, selection and
//! random bits.

use ndweave_kernel::{Binary, Compare, Unary};
use ndweave_layout::DType;

use super::{TileArgs, TileFn, each, maths};
use crate::philox::philox;
use crate::simd::{Isa, vectorized};
use crate::wide::{Wide, with_bits_type, with_wide_type};

pub(crate) fn unary<S: Isa>(op: Unary, dtype: DType) -> Option<TileFn> {
    if op == Unary::Load {
        return Some(with_bits_type!(dtype.size(), T => load::<T>));
    }
    Some(with_wide_type!(dtype,
        floats T => match op {
            Unary::Load => return None,
            Unary::Neg => each!(S, |a: T| -a),
            Unary::Abs => each!(S, |a: T| a.abs()),
            Unary::Floor => each!(S, |a: T| a.floor()),
            Unary::Ceil => each!(S, |a: T| a.ceil()),
            Unary::Trunc => each!(S, |a: T| a.trunc()),
            Unary::RoundTiesEven => each!(S, |a: T| a.round_ties_even()),
            Unary::Sqrt => each!(S, |a: T| a.sqrt()),
        },
        integers => match op {
            Unary::Neg => each!(S, |a: T| a.wrapping_neg()),
            Unary::Abs => each!(S, |a: T| a.abs_diff(0) as T),
            _ => return None,
        },
        _ => return None
    ))
}

/// # Safety
///
/// The contract of a [`TileFn`], whose source holds the addresses of elements.
unsafe fn load<T: Copy>(call: &TileArgs) {
    let TileArgs {
        target,
        sources: [addresses, ..],
        length,
    } = *call;
    for at in 0..length {
        // SAFETY: whoever launches a program that loads answers for its addresses. Each is read before
        // its place in the tile is written.
        unsafe {
            let address = std::ptr::with_exposed_provenance::<T>(*addresses.at::<u64>(at) as usize);
            target.cast::<T>().add(at).write(*address);
        }
    }
}

pub(crate) fn binary<S: Isa>(op: Binary, dtype: DType) -> Option<TileFn> {
    if (op, dtype) == (Binary::Philox, DType::U64) {
        return Some(random_bits::<S>());
    }
    match (op, dtype) {
        (Binary::Div, DType::I32) => return Some(each!(S, |a: i32, b: i32| divide(a, b).0)),
        (Binary::Rem, DType::I32) => return Some(each!(S, |a: i32, b: i32| divide(a, b).1)),
        (Binary::Div, DType::I64) if S::HAS_FMA => return Some(divide_long::<S, false>()),
        (Binary::Rem, DType::I64) if S::HAS_FMA => return Some(divide_long::<S, true>()),
        _ => {}
    }
    if !dtype.is_float() {
        // The low bits of these results depend on neither the width nor the sign.
        with_bits_type!(dtype.size(), T => match op {
            Binary::Add => return Some(each!(S, |a: T, b: T| a.wrapping_add(b))),
            Binary::Sub => return Some(each!(S, |a: T, b: T| a.wrapping_sub(b))),
            Binary::Mul => return Some(each!(S, |a: T, b: T| a.wrapping_mul(b))),
            Binary::And => return Some(each!(S, |a: T, b: T| a & b)),
            Binary::Or => return Some(each!(S, |a: T, b: T| a | b)),
            Binary::Xor => return Some(each!(S, |a: T, b: T| a ^ b)),
            _ => {}
        });
    }
    with_wide_type!(dtype, T => match op {
        Binary::Max => return Some(each!(S, |a: T, b: T| a.greater(b))),
        Binary::Min => return Some(each!(S, |a: T, b: T| a.lesser(b))),
        _ => {}
    }, _ => {});
    Some(with_wide_type!(dtype,
        floats T => match op {
            Binary::Add => each!(S, |a: T, b: T| a + b),
            Binary::Sub => each!(S, |a: T, b: T| a - b),
            Binary::Mul => each!(S, |a: T, b: T| a * b),
            Binary::Div => each!(S, |a: T, b: T| a / b),
            Binary::CopySign => each!(S, |a: T, b: T| a.copysign(b)),
            _ => return maths::binary::<S>(op, dtype),
        },
        integers => match op {
            Binary::Div => each!(S, |a: T, b: T| if b == 0 { 0 } else { a.wrapping_div(b) }),
            Binary::Rem => each!(S, |a: T, b: T| if b == 0 { 0 } else { a.wrapping_rem(b) }),
            Binary::Pow => each!(S, |a: T, b: T| integer_power(a.into(), b.into()) as T),
            Binary::ShiftLeft => each!(S, |a: T, b: T| a.unbounded_shl((b as u64).min(64) as u32)),
            Binary::ShiftRight => each!(S, |a: T, b: T| a.unbounded_shr((b as u64).min(64) as u32)),
            _ => return None,
        },
        _ => return None
    ))
}

/// Philox on a tile of counters. The key is a scalar of the launch, so it is the same for the whole
/// tile. A plain loop in place is what the compiler vectorises and interleaves best.
fn random_bits<S: Isa>() -> TileFn {
    vectorized!(S, |_, call: &TileArgs| {
        let TileArgs {
            target,
            sources: [counters, key, _],
            length,
        } = *call;
        let (target, key) = (target.cast::<u64>(), *key.at::<u64>(0));
        if counters.is_uniform() {
            std::slice::from_raw_parts_mut(target, length).fill(*counters.at(0));
        } else {
            target.copy_from(counters.at(0), length);
        }
        for value in std::slice::from_raw_parts_mut(target, length) {
            *value = philox(*value, key);
        }
    })
}

/// The quotient and the remainder, through `f64`, which is exact for these and vectorises.
#[inline(always)]
fn divide(a: i32, b: i32) -> (i32, i32) {
    let is_trivial = (b == 0) | (b == -1);
    let divisor = if is_trivial { 1 } else { b };
    // SAFETY: with such a divisor, the quotient is within the range of `i32`.
    let quotient: i32 = unsafe { (f64::from(a) / f64::from(divisor)).to_int_unchecked() };
    let remainder = a.wrapping_sub(quotient.wrapping_mul(divisor));
    let quotient = if is_trivial {
        a.wrapping_mul(b)
    } else {
        quotient
    };
    (quotient, remainder)
}

/// The quotient or the remainder of `int64` values. There is no vector instruction for that, but in most
/// tiles all the values are small enough for `f64` to be exact.
fn divide_long<S: Isa, const REMAINDER: bool>() -> TileFn {
    /// Beside this float, the lowest bits count whole numbers from -2^51 to 2^51.
    const ANCHOR: f64 = (3u64 << 51) as f64;
    #[inline(always)]
    fn through_floats(a: i64, b: i64, is_remainder: bool) -> i64 {
        let float = |it: i64| f64::from_bits(ANCHOR.to_bits().wrapping_add_signed(it)) - ANCHOR;
        let quotient = (float(a) / float(b)).trunc();
        let result = if is_remainder {
            float(a) - quotient * float(b)
        } else {
            quotient
        };
        let result = (result + ANCHOR).to_bits().wrapping_sub(ANCHOR.to_bits()) as i64;
        if b == 0 { 0 } else { result }
    }
    fn divider<S: Isa, const REMAINDER: bool>(are_small: bool) -> TileFn {
        match are_small {
            true => each!(S, |a: i64, b: i64| through_floats(a, b, REMAINDER)),
            false if REMAINDER => each!(S, |a: i64, b: i64| if b == 0 {
                0
            } else {
                a.wrapping_rem(b)
            }),
            false => each!(S, |a: i64, b: i64| if b == 0 {
                0
            } else {
                a.wrapping_div(b)
            }),
        }
    }
    vectorized!(S, |_, call: &TileArgs| {
        let mut high_bits = 0;
        for source in &call.sources[..2] {
            let length = if source.is_uniform() { 1 } else { call.length };
            for value in std::slice::from_raw_parts(source.at::<u64>(0), length) {
                high_bits |= value.wrapping_add(1 << 50) >> 51;
            }
        }
        divider::<S, REMAINDER>(high_bits == 0)(call)
    })
}

/// The low 64 bits of the power, truncated towards zero if the exponent is negative.
#[inline(never)]
fn integer_power(base: i128, exponent: i128) -> u64 {
    if exponent < 0 && base.abs() != 1 {
        return 0;
    }
    let (mut result, mut square, mut bits) = (1u64, base as u64, exponent.unsigned_abs() as u64);
    while bits != 0 {
        if bits & 1 == 1 {
            result = result.wrapping_mul(square);
        }
        (square, bits) = (square.wrapping_mul(square), bits >> 1);
    }
    result
}

pub(crate) fn compare<S: Isa>(op: Compare, dtype: DType) -> Option<TileFn> {
    Some(with_wide_type!(dtype, T => match op {
        Compare::Eq => each!(S, |a: T, b: T| u8::from(a == b)),
        Compare::Ne => each!(S, |a: T, b: T| u8::from(a != b)),
        Compare::Lt => each!(S, |a: T, b: T| u8::from(a < b)),
        Compare::Le => each!(S, |a: T, b: T| u8::from(a <= b)),
    }, _ => return None))
}

pub(crate) fn select<S: Isa>(size: usize) -> TileFn {
    with_bits_type!(size, T => each!(S, |test: u8, yes: T, no: T| if test != 0 { yes } else { no }))
}

pub(crate) fn copy<S: Isa>(size: usize) -> TileFn {
    with_bits_type!(size, T => each!(S, |a: T| a))
}
