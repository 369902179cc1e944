//! The interpreter's instructions for transcendental functions.
//!
//! The commonest functions are [`math`], and the others come from a library. A lane's result
//! depends on that lane alone, so it is the same wherever a tile begins. That rules out the forms of
//! the trigonometric functions that choose a method for the whole vector.

use elem_simd_math::{f32x, f64x};
use fearless_simd::{SimdBase, SimdFloat, SimdMask};
use ndweave_kernel::math::{self, Lanes, Partial};
use ndweave_kernel::{Binary, Function};
use ndweave_layout::DType;

use super::scalar_maths::erf_inverse;
use super::{TileArgs, TileFn, TileSource, each};
use crate::simd::{BaselineVectors, Isa, LANES, keep_loop, vectorized};

/// Stores `f` of each pair of whole vectors, and returns how many elements it has done. If
/// `wary`, it stops at a vector that `is_suspect(a, result)` marks.
///
/// A call in this loop would make the compiler keep the vectors on the stack. So whatever is rare
/// is left to [`drive`].
#[inline(always)]
unsafe fn map_vectors<S: Isa, V: SimdFloat<S>>(
    simd: S,
    &(call, wary): &(TileArgs, bool),
    f: impl Fn(V, V) -> V,
    is_suspect: impl Fn(V, V) -> bool,
) -> usize {
    let TileArgs {
        target,
        sources: [a, b, _],
        length,
    } = call;
    let mut at = 0;
    while at + V::LEN <= length {
        // SAFETY: `drive` passes a call whose target and sources hold `length` elements, and the
        // loop's condition keeps this vector within them. Both sources are read before the target
        // is written.
        unsafe {
            let x = V::from_slice(simd, std::slice::from_raw_parts(a.at(at), V::LEN));
            let result = f(
                x,
                V::from_slice(simd, std::slice::from_raw_parts(b.at(at), V::LEN)),
            );
            if is_suspect(x, result) && wary {
                break;
            }
            result.store_slice(std::slice::from_raw_parts_mut(
                target.cast::<V::Element>().add(at),
                V::LEN,
            ));
        }
        at += V::LEN;
    }
    at
}

/// Runs a tile through an instance of [`map_vectors`]. The lanes at which that stops, a suspect
/// vector or a partial one, go through padded copies and then `correct(a, b, result)`.
unsafe fn drive<T: Copy + Default>(
    call: &TileArgs,
    vectors: unsafe fn(&(TileArgs, bool)) -> usize,
    correct: fn(T, T, T) -> T,
) {
    let mut call = *call;
    // SAFETY: whoever calls a `TileFn` gives `length` elements in the target and the sources. Each
    // turn moves the addresses on by as many elements as it takes off the length, and the copies on
    // the stack hold `LANES` elements, which is a whole number of vectors.
    unsafe {
        loop {
            let done = vectors(&(call, true));
            let count = LANES.min(call.length - done);
            if count == 0 {
                return;
            }
            let [mut a, mut b, mut result] = [[T::default(); LANES]; 3];
            a.as_mut_ptr()
                .copy_from_nonoverlapping(call.sources[0].at(done), count);
            b.as_mut_ptr()
                .copy_from_nonoverlapping(call.sources[1].at(done), count);
            let [first, second] =
                [&mut a, &mut b].map(|copy| TileSource::tile(copy.as_mut_ptr().cast()));
            vectors(&(
                TileArgs {
                    target: result.as_mut_ptr().cast(),
                    sources: [first, second, first],
                    length: LANES,
                },
                false,
            ));
            let (target, next) = (call.target.cast::<T>(), done + count);
            (0..count).for_each(|lane| {
                *target.add(done + lane) = correct(a[lane], b[lane], result[lane])
            });
            let sources = call.sources.map(|source| TileSource {
                address: source.at::<T>(next).cast_mut().cast(),
                ..source
            });
            call = TileArgs {
                target: target.add(next).cast(),
                sources,
                length: call.length - next,
            };
        }
    }
}

/// A [`TileFn`] from the arguments of [`map_vectors`] and [`drive`].
macro_rules! vector_instruction {
    ($S:ident, $T:ident, $V:ident, |$simd:ident, $a:ident, $b:pat_param| $f:expr, |$x:pat_param, $y:pat_param| $is_suspect:expr, $correct:expr) => {
        (|call: &TileArgs| {
            let vectors = vectorized!($S, |$simd, job: &(TileArgs, bool)| {
                map_vectors(
                    $simd,
                    job,
                    #[inline(always)]
                    |$a: $S::$V, $b| $f,
                    #[inline(always)]
                    |$x, $y| $is_suspect,
                )
            });
            // SAFETY: whoever calls this `TileFn` gives `length` elements in the target and the
            // sources, and `vectors` was made just above for the same element type.
            unsafe { drive::<$T>(call, vectors, $correct) }
        }) as TileFn
    };
}

/// The instruction for one function and type: the vector form where that is fast, except for
/// values whose size is in the range where it overflows early or loses accuracy.
macro_rules! instruction {
    ($S:ident, $T:ident, $V:ident, $scalar:path, $vector:path, $use_vector:expr $(, $weak:expr)?) => {
        if $use_vector {
            const WEAK: std::ops::Range<$T> = [$($weak,)? 0.0..0.0][0].start..[$($weak,)? 0.0..0.0][0].end;
            vector_instruction!($S, $T, $V, |simd, x, _| $vector(simd, x),
                |x, _| WEAK.start < WEAK.end && (x.abs().simd_ge(WEAK.start) & x.abs().simd_lt(WEAK.end)).any_true(),
                |x, _, y| if WEAK.contains(&x.abs()) { $scalar(x.into()) as $T } else { y })
        } else {
            each!($S, |x: $T| $scalar(x.into()) as $T)
        }
    };
}

/// Runs a tile through a math routine, and asks `exact` wherever that does not trust its own answer.
#[inline(always)]
unsafe fn map_partial<T: Lanes<Mask = bool> + Default>(
    call: &TileArgs,
    routine: impl Fn(T, T) -> Partial<T>,
    exact: fn(T, T) -> T,
) {
    let (target, [a, b, _]) = (call.target.cast::<T>(), call.sources);
    let mend = |x, y| match routine(x, y) {
        (_, true) => exact(x, y),
        (result, false) => result,
    };
    let whole = call.length - call.length % LANES;
    // SAFETY: whoever calls a `TileFn` gives `length` elements in the target and the sources, and
    // every index is below that. Each group is read before it is written, so the target may be a
    // source.
    unsafe {
        for at in (0..whole).step_by(LANES) {
            let [x, y] = [a, b].map(|source| source.at::<T>(at).cast::<[T; LANES]>().read());
            let (mut results, mut is_wrong) = ([T::default(); LANES], false);
            for lane in 0..LANES {
                let (result, is_suspect) = routine(x[lane], y[lane]);
                (results[lane], is_wrong) = (result, is_wrong | is_suspect);
            }
            if is_wrong {
                for lane in 0..LANES {
                    results[lane] = mend(x[lane], y[lane]);
                    keep_loop();
                }
            }
            target.add(at).cast::<[T; LANES]>().write(results);
            keep_loop();
        }
        for at in whole..call.length {
            target.add(at).write(mend(*a.at(at), *b.at(at)));
            keep_loop();
        }
    }
}

/// The instruction for a math routine, which is only fast with fused multiply-add.
macro_rules! math_routine {
    ($S:ident, $T:ident, $scalar:path, total $routine:path) => {
        if $S::HAS_FMA {
            each!($S, |x: $T| $routine(x))
        } else {
            each!($S, |x: $T| $scalar(x.into()) as $T)
        }
    };
    ($S:ident, $T:ident, $scalar:path, partial $routine:path) => {
        math_routine!($S, $T, |x, _y| $scalar(x.into()) as $T, $routine(x))
    };
    ($S:ident, $T:ident, |$a:ident, $b:ident| $exact:expr, $routine:expr) => {
        if $S::HAS_FMA {
            vectorized!($S, |_, call: &TileArgs| map_partial::<$T>(
                call,
                #[inline(always)]
                |$a, $b| $routine,
                |$a, $b| $exact
            ))
        } else {
            each!($S, |$a: $T, $b: $T| $exact)
        }
    };
}

const END32: f32 = f32::INFINITY;
const END64: f64 = f64::INFINITY;

/// The `float64` gamma function for a level without fused multiply-add. It is the one function for
/// which that level uses the vector form, because the scalar one is good to only 6 ULP.
fn gamma_without_fma<S: Isa>() -> TileFn {
    instruction!(
        S,
        f64,
        f64s,
        libm::tgamma,
        f64x::u10::tgamma,
        true,
        170.0..END64
    )
}

pub(crate) fn function<S: Isa>(function: Function, dtype: DType) -> Option<TileFn> {
    if !S::HAS_FMA && (function, dtype) == (Function::Gamma, DType::F64) {
        return Some(gamma_without_fma::<BaselineVectors>());
    }
    macro_rules! table {
        ($($math_routine:ident: $exact:path, $kind:ident $routine:path;)* ---
         $($name:ident: $scalar:path, [$tier32:ident, $tier64:ident] $vector:ident $(, $weak32:expr, $weak64:expr)?;)*) => {
            Some(match (function, dtype) {
                $(
                    (Function::$math_routine, DType::F32) => math_routine!(S, f32, $exact, $kind $routine),
                    (Function::$math_routine, DType::F64) => math_routine!(S, f64, $exact, $kind $routine),
                )*
                $(
                    (Function::$name, DType::F32) => {
                        instruction!(S, f32, f32s, $scalar, f32x::$tier32::$vector, S::HAS_FMA $(, $weak32)?)
                    }
                    (Function::$name, DType::F64) => {
                        instruction!(S, f64, f64s, $scalar, f64x::$tier64::$vector, S::HAS_FMA $(, $weak64)?)
                    }
                )*
                (Function::ErfInv, DType::F32) => each!(S, |x: f32| erf_inverse(x.into()) as f32),
                (Function::ErfInv, DType::F64) => each!(S, |x: f64| erf_inverse(x)),
                _ => return None,
            })
        };
    }
    // The library's tiers, for `float32` and `float64`, are good to 3.5 or 1.0 ULP.
    table! {
        Exp: f64::exp, total math::exp;
        Log: f64::ln, total math::log;
        Tanh: f64::tanh, total math::tanh;
        Erf: libm::erf, total math::erf;
        Sin: f64::sin, partial math::sin;
        Cos: f64::cos, partial math::cos;
        ---
        Cbrt: f64::cbrt, [u35, u35] cbrt;
        Expm1: f64::exp_m1, [u10, u10] expm1, 88.7..88.8, 709.78..709.79;
        Log2: f64::log2, [u10, u10] log2;
        Log10: f64::log10, [u10, u10] log10;
        Log1p: f64::ln_1p, [u10, u10] log1p, 1e37..END32, 1e306..END64;
        Tan: f64::tan, [u35, u35] tan_deterministic;
        Asin: f64::asin, [u35, u10] asin;
        Acos: f64::acos, [u35, u10] acos;
        Atan: f64::atan, [u35, u10] atan;
        Sinh: f64::sinh, [u35, u35] sinh, 88.0..90.0, 709.0..711.0;
        Cosh: f64::cosh, [u35, u35] cosh, 88.0..90.0, 709.0..711.0;
        Asinh: libm::asinh, [u10, u10] asinh, 1e19..END32, 1e154..END64;
        Acosh: libm::acosh, [u10, u10] acosh, 1e19..END32, 1e154..END64;
        Atanh: libm::atanh, [u10, u10] atanh;
        Gamma: libm::tgamma, [u10, u10] tgamma, 30.0..END32, 170.0..END64;
        LnGamma: libm::lgamma, [u10, u10] lgamma, 1e36..END32, 1e305..END64;
    }
}

pub(super) fn binary<S: Isa>(op: Binary, dtype: DType) -> Option<TileFn> {
    Some(match (op, dtype) {
        (Binary::Rem, DType::F32) => math_routine!(S, f32, |a, b| a % b, math::remainder(a, b)),
        (Binary::Rem, DType::F64) => math_routine!(S, f64, |a, b| a % b, math::remainder(a, b)),
        (Binary::Pow, DType::F32) => math_routine!(S, f32, |a, b| a.powf(b), math::power(a, b)),
        (Binary::Pow, DType::F64) => math_routine!(S, f64, |a, b| a.powf(b), math::power(a, b)),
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
