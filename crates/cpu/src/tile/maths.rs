//! Vector maths.
//!
//! A lane's result depends on that lane alone, so it is the same wherever a tile begins. That rules
//! out the forms of the trigonometric functions that choose a method for the whole vector.

use elem_simd_math::{f32x, f64x};
use fearless_simd::{SimdBase, SimdFloat, SimdMask};
use ndweave_kernel::{Binary, Function};
use ndweave_layout::DType;

use super::scalar_maths::erf_inverse;
use super::{Call, LANES, Source, TileFn, each};
use crate::simd::{Isa, vectorized};

/// Stores `f` of each pair of vectors. The last may be partial, and goes through a padded copy.
#[inline(always)]
unsafe fn map_vectors<S: Isa, V: SimdFloat<S, Element: Default>>(
    simd: S,
    call: &Call,
    f: impl Fn(V, V) -> V,
) {
    let Call {
        target,
        sources: [a, b, _],
        length,
    } = *call;
    let target = target.cast::<V::Element>();
    let mut at = 0;
    while at < length {
        let count = V::LEN.min(length - at);
        // SAFETY: the contract of `TileFn`; only `count` elements from `at` are touched.
        unsafe {
            let result = f(load(simd, a, at, count), load(simd, b, at, count));
            if count == V::LEN {
                result.store_slice(std::slice::from_raw_parts_mut(target.add(at), V::LEN));
            } else {
                let mut padded = [V::Element::default(); LANES];
                result.store_slice(&mut padded[..V::LEN]);
                target
                    .add(at)
                    .copy_from_nonoverlapping(padded.as_ptr(), count);
            }
        }
        at += V::LEN;
    }
}

#[inline(always)]
unsafe fn load<S: Isa, V: SimdFloat<S, Element: Default>>(
    simd: S,
    source: Source,
    at: usize,
    count: usize,
) -> V {
    let mut padded = [V::Element::default(); LANES];
    // SAFETY: the caller's promise that `count` elements are there.
    unsafe {
        if count == V::LEN {
            return V::from_slice(simd, std::slice::from_raw_parts(source.at(at), V::LEN));
        }
        padded
            .as_mut_ptr()
            .copy_from_nonoverlapping(source.at(at), count);
    }
    V::from_slice(simd, &padded[..V::LEN])
}

/// `result`, with `correct(a, b, result)` in each lane, for the rare vector that needs it.
#[inline(always)]
fn corrected<S: Isa, V: SimdFloat<S>>(
    a: V,
    b: V,
    mut result: V,
    correct: fn([V::Element; 3]) -> V::Element,
) -> V {
    #[cold]
    #[inline(never)]
    fn each_lane<T: Copy>(a: &[T], b: &[T], result: &mut [T], correct: fn([T; 3]) -> T) {
        for ((&a, &b), result) in a.iter().zip(b).zip(result) {
            *result = correct([a, b, *result]);
        }
    }
    each_lane(a.as_slice(), b.as_slice(), result.as_mut_slice(), correct);
    result
}

/// The instruction for one function and type: the vector form where that is fast, except for
/// values whose size is in the range where it overflows early or loses accuracy.
macro_rules! instruction {
    ($S:ident, $T:ident, $V:ident, $scalar:path, $vector:path, $use_vector:expr $(, $weak:expr)?) => {
        if $use_vector {
            vectorized!($S, |simd, call: &Call| {
                // With one source in both places, the compiler drops the second load.
                let call = Call { sources: [call.sources[0]; 3], ..*call };
                map_vectors(simd, &call, #[inline(always)] |x: $S::$V, _| {
                    let y = $vector(simd, x);
                    $(
                        const WEAK: std::ops::Range<$T> = $weak;
                        if WEAK.start < WEAK.end && (x.abs().simd_ge(WEAK.start) & x.abs().simd_lt(WEAK.end)).any_true() {
                            return corrected(x, x, y, |[x, _, y]| if WEAK.contains(&x.abs()) { $scalar(x.into()) as $T } else { y });
                        }
                    )?
                    y
                })
            })
        } else {
            each!($S, |x: $T| $scalar(x.into()) as $T)
        }
    };
}

pub(crate) fn function<S: Isa>(function: Function, dtype: DType) -> Option<TileFn> {
    const END32: f32 = f32::INFINITY;
    const END64: f64 = f64::INFINITY;
    macro_rules! table {
        ($($name:ident: $scalar:path, $tier:ident::$vector:ident $(, $weak32:expr, $weak64:expr)?;)*) => {
            Some(match (function, dtype) {
                $(
                    (Function::$name, DType::F32) => {
                        instruction!(S, f32, f32s, $scalar, f32x::$tier::$vector, S::HAS_FMA $(, $weak32)?)
                    }
                    // The scalar gamma is good to only 6 ULP.
                    (Function::$name, DType::F64) => instruction!(
                        S, f64, f64s, $scalar, f64x::$tier::$vector,
                        const { S::HAS_FMA || matches!(Function::$name, Function::Gamma) } $(, $weak64)?
                    ),
                )*
                (Function::ErfInv, DType::F32) => each!(S, |x: f32| erf_inverse(x.into()) as f32),
                (Function::ErfInv, DType::F64) => each!(S, |x: f64| erf_inverse(x)),
                _ => return None,
            })
        };
    }
    table! {
        Cbrt: f64::cbrt, u35::cbrt;
        Exp: f64::exp, u10::exp, 0.0..0.0, 709.78..709.79;
        Expm1: f64::exp_m1, u10::expm1, 88.7..88.8, 709.78..709.79;
        Log: f64::ln, u10::log;
        Log2: f64::log2, u10::log2;
        Log10: f64::log10, u10::log10;
        Log1p: f64::ln_1p, u10::log1p, 1e37..END32, 1e306..END64;
        Sin: f64::sin, u35::sin_deterministic, 38_000.0..END32, 1e13..END64;
        Cos: f64::cos, u35::cos_deterministic, 38_000.0..END32, 1e13..END64;
        Tan: f64::tan, u35::tan_deterministic;
        Asin: f64::asin, u35::asin;
        Acos: f64::acos, u35::acos;
        Atan: f64::atan, u35::atan;
        Sinh: f64::sinh, u35::sinh, 88.0..90.0, 709.0..711.0;
        Cosh: f64::cosh, u35::cosh, 88.0..90.0, 709.0..711.0;
        Tanh: f64::tanh, u35::tanh;
        Asinh: libm::asinh, u10::asinh, 1e19..END32, 1e154..END64;
        Acosh: libm::acosh, u10::acosh, 1e19..END32, 1e154..END64;
        Atanh: libm::atanh, u10::atanh;
        Erf: libm::erf, u10::erf;
        Gamma: libm::tgamma, u10::tgamma, 30.0..END32, 170.0..END64;
        LnGamma: libm::lgamma, u10::lgamma, 1e36..END32, 1e305..END64;
    }
}

pub(super) fn binary<S: Isa>(op: Binary, dtype: DType) -> Option<TileFn> {
    Some(match (op, dtype) {
        (Binary::Pow, DType::F32) if S::HAS_FMA => vectorized!(S, |simd, call: &Call| {
            map_vectors(
                simd,
                call,
                #[inline(always)]
                |a: S::f32s, b| {
                    // The vector form overflows half a binade early.
                    let power = f32x::u10::pow(simd, a, b);
                    if !power.is_infinite().any_true() {
                        return power;
                    }
                    corrected(a, b, power, |[a, b, power]| {
                        if power.is_infinite() {
                            a.powf(b)
                        } else {
                            power
                        }
                    })
                },
            )
        }),
        (Binary::Pow, DType::F32) => each!(S, |a: f32, b: f32| a.powf(b)),
        // The C library's is faster than the vector form.
        (Binary::Pow, DType::F64) => each!(S, |a: f64, b: f64| a.powf(b)),
        (Binary::Hypot, DType::F32) => each!(S, |a: f32, b: f32| {
            let (x, y) = (f64::from(a), f64::from(b));
            let length = (x * x + y * y).sqrt() as f32;
            if a.is_infinite() | b.is_infinite() {
                f32::INFINITY
            } else {
                length
            }
        }),
        (Binary::Hypot, DType::F64) => each!(S, |a: f64, b: f64| a.hypot(b)),
        _ => return None,
    })
}
