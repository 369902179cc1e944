//! Which `np` this process answers as, NumPy's or MXNet's, and the rules for dtypes that follow.

use std::sync::atomic::{AtomicBool, Ordering};

use ndweave_array::elementwise::{Call, Types};
use ndweave_layout::{DType, Result, Scalar, ensure};

static IS_MXNET: AtomicBool = AtomicBool::new(false);

/// Whether `np` answers as MXNet's module of that name does, and not as NumPy does.
#[inline]
pub fn is_mxnet_dialect() -> bool {
    IS_MXNET.load(Ordering::Relaxed)
}

/// Sets [`is_mxnet_dialect`], for the whole process.
pub fn set_mxnet_dialect(is_on: bool) {
    IS_MXNET.store(is_on, Ordering::Relaxed);
}

/// The dtype of a float result that no operand has given a width.
#[inline]
pub fn default_float() -> DType {
    match is_mxnet_dialect() {
        true => DType::F32,
        false => DType::F64,
    }
}

/// Refuses an integer that `dtype`, if that holds integers, would wrap.
#[inline]
pub fn check_fits(value: Scalar, dtype: DType) -> Result<()> {
    ensure!(
        !value.is_complex() || dtype.is_complex(),
        Argument,
        "{value} is complex, and {dtype} is not; take its `real` part if that is meant"
    );
    if !dtype.is_integer() {
        return Ok(());
    }
    let (least, greatest) = dtype.exact_integers();
    let fits = match value {
        Scalar::Float(value) if !value.is_finite() => false,
        _ => (least..=greatest).contains(&value.to_i128()),
    };
    ensure!(
        fits,
        Overflow,
        "{value} is out of bounds for {dtype}; convert the array with `astype` first"
    );
    Ok(())
}

/// Refuses to store a result in an array of a lesser kind, as NumPy's `same_kind` casting does.
#[inline]
pub fn check_same_kind(result: DType, stored: DType) -> Result<()> {
    let kind = |it: DType| {
        (
            it.is_complex(),
            it.is_float(),
            it.is_signed(),
            it != DType::Bool,
        )
    };
    ensure!(
        result == stored || kind(result) <= kind(stored),
        Argument,
        "the result is {result}, which an array of {stored} cannot take; convert it with `astype` if that is meant"
    );
    Ok(())
}

/// The same call, with the default float in place of a `float64` that no array asked for.
#[inline(always)]
pub fn with_default_float(mut call: Call<'_>) -> Call<'_> {
    let narrows = call.types.result == DType::F64 && default_float() == DType::F32;
    if narrows && call.arrays().all(|array| array.dtype() != DType::F64) {
        call.types = Types::all(DType::F32);
    }
    call
}

/// Whether a conversion loses imaginary parts. NumPy does that with a warning, and ndweave leaves it to NumPy.
#[inline]
pub fn drops_imaginary(from: DType, to: DType) -> bool {
    from.is_complex() && !to.is_complex()
}
