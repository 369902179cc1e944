//! What the network, optimiser and vision operators share: the frame of an operator that is composed
//! of others, the checks of its operands, and small conversions.

use ndweave_layout::{DType, Result, Tuple, ensure, error};

use super::on_behalf_of;
use super::reduce::mean_dtype;
use crate::array::operator;
use crate::{Array, tape, with_device};

/// The operands of an elementwise op, from any mix of arrays and numbers.
macro_rules! args {
    ($($operand:expr),* $(,)?) => {
        &[$($crate::Operand::from($operand).arg()),*]
    };
}
pub(super) use args;

/// Runs the body of an operator on dense `operands`. Its errors carry `name`, even those that show
/// only when the work runs, and the arrays that it creates are on the first operand's device.
#[inline]
pub(super) fn composite<R>(
    name: &'static str,
    operands: &[&Array],
    body: impl FnOnce() -> Result<R>,
) -> Result<R> {
    operator(name, operands, || {
        on_behalf_of(name, || with_device(operands[0].device(), body))
    })
}

/// The extents of the operand `name`, which must have the `N` axes that `meaning` spells out.
pub(super) fn extents<const N: usize>(
    array: &Array,
    name: &str,
    meaning: &str,
) -> Result<[usize; N]> {
    let shape = array.shape();
    let refusal = |_| {
        error!(
            Shape,
            "`{name}` must have the shape {meaning}, not {}",
            Tuple(shape)
        )
    };
    shape.try_into().map_err(refusal)
}

/// Checks that the operand `name` has at least the `least` axes that `meaning` spells out.
pub(super) fn check_rank(array: &Array, name: &str, least: usize, meaning: &str) -> Result<()> {
    ensure!(
        array.ndim() >= least,
        Shape,
        "`{name}` must have the shape {meaning}, not {}",
        Tuple(array.shape())
    );
    Ok(())
}

/// Checks that the operand `name` has the shape `needed`, and otherwise gives the `reason` for it.
pub(super) fn check_shape(array: &Array, name: &str, needed: &[usize], reason: &str) -> Result<()> {
    ensure!(
        array.shape() == needed,
        Shape,
        "`{name}` must have the shape {}, {reason}, not {}",
        Tuple(needed),
        Tuple(array.shape())
    );
    Ok(())
}

/// Checks that the operand `name` has a floating-point dtype.
pub(super) fn check_floats(array: &Array, name: &str) -> Result<()> {
    ensure!(
        array.dtype().is_float(),
        DType,
        "`{name}` must hold floats, not {}; convert it with `astype`",
        array.dtype()
    );
    Ok(())
}

/// Checks that the parameter `name` is from 0 to 1.
pub(super) fn check_fraction(name: &str, value: f64) -> Result<()> {
    ensure!(
        (0.0..=1.0).contains(&value),
        Value,
        "`{name}` must be from 0 to 1, not {value}"
    );
    Ok(())
}

/// Fails now if an array of this shape cannot be allocated beside `like`. An operator calls this
/// before a loop over an axis, which for an absurd shape would otherwise never end.
pub(super) fn check_room(like: &Array, shape: &[usize]) -> Result<()> {
    like.new_result(shape, like.dtype())?.allocate()
}

/// The dtype of a result that is real whatever the operands are: their promoted dtype if that is a
/// float, and otherwise `float64`.
pub(super) fn real_dtype<'a>(operands: impl IntoIterator<Item = &'a Array>) -> DType {
    let dtypes = operands.into_iter().map(Array::dtype);
    mean_dtype(dtypes.fold(DType::Bool, DType::promote))
}

/// A result that was computed in a working dtype, in `dtype` and with its memory order unchanged.
pub(super) fn rounded_to(result: Array, dtype: DType) -> Result<Array> {
    match result.dtype() == dtype {
        true => Ok(result),
        false => result.astype_in_layout(dtype),
    }
}

/// The array as a primitive takes it: contiguous, and in `dtype`.
pub(super) fn dense(array: &Array, dtype: DType) -> Result<Array> {
    match array.is_contiguous() {
        true => array.in_dtype(dtype),
        false => array.astype(dtype),
    }
}

/// `0..count` as `int64`.
pub(super) fn positions(count: usize) -> Result<Array> {
    Array::arange(0, count, 1, DType::I64)
}

/// Numbers as an array of this shape and dtype.
pub(super) fn constants(numbers: &[f64], shape: &[usize], dtype: DType) -> Result<Array> {
    Array::from_slice(numbers, shape)?.into_dtype(dtype)
}

/// As [`composite`], and labels the results with `operation`, which stands for the whole call in a
/// recorded graph. An operator needs this only if it runs a primitive or does unrecorded work.
#[inline]
pub(super) fn traced_composite<R: tape::Results>(
    name: &'static str,
    operation: impl tape::Label,
    operands: &[&Array],
    body: impl FnOnce() -> Result<R>,
) -> Result<R> {
    composite(name, operands, || {
        tape::traced(|| operation, operands, body)
    })
}
