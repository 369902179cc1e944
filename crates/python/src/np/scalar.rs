//! Results with no axes, where NumPy gives a scalar.

use std::cell::Cell;

use ndweave_array::{Array, host, set_read_only, tape};
use ndweave_layout::DType;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::array::NpArray;
use super::dialect::is_mxnet_dialect;
use super::values::{Object, wrap};
use crate::array::NDArray;
use crate::error::guard;
use crate::numpy::Numpy;

/// A result with no axes that is recorded, on a GPU, or of `bfloat16`, and so cannot be NumPy's
/// scalar. It acts as one: it cannot be written, `+=` rebinds it, and it hashes as its value.
///
/// >>> total = before = np.ones(2, "bfloat16").sum()
/// >>> total += 1
/// >>> {2: "two"}[before], total.item()
/// ('two', 3.0)
#[pyclass(frozen, extends = NpArray, name = "scalar", module = "ndweave.np._native")]
pub struct LazyScalar;

thread_local!(static IS_NESTED_CALL: Cell<bool> = const { Cell::new(false) });

/// Whether this thread is inside the implementation of a function of `ndweave.np`. Calls made from
/// there skip the check for the fallback to NumPy, which the outer call has made, and give arrays
/// where NumPy gives scalars, so that they stay lazy.
#[inline]
pub fn is_nested_call() -> bool {
    IS_NESTED_CALL.get()
}

/// Runs the body of a function of `ndweave.np`. See [`is_nested_call`].
#[inline]
pub fn as_nested_call<R>(body: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_NESTED_CALL.set(self.0);
        }
    }
    let _restore = Restore(IS_NESTED_CALL.replace(true));
    body()
}

/// Calls a Python function as the body of a function of `ndweave.np`.
#[pyfunction]
pub fn call_nested<'py>(
    function: &Object<'py>,
    args: &Bound<'py, PyTuple>,
    options: &Bound<'py, PyDict>,
) -> PyResult<Object<'py>> {
    as_nested_call(|| function.call(args, Some(options)))
}

/// Whether a result with no axes is returned as an array here, where NumPy would give a scalar.
#[inline]
pub fn scalars_stay_arrays() -> bool {
    is_nested_call() || is_mxnet_dialect()
}

pub fn lazy_scalar(py: Python<'_>, value: Array) -> PyResult<Object<'_>> {
    set_read_only(&value, true);
    let array = PyClassInitializer::from(NDArray::from(value)).add_subclass(NpArray::default());
    Bound::new(py, array.add_subclass(LazyScalar)).map(Bound::into_any)
}

/// The scalar for an array with no axes, which may be a view. `operands` are those of the call.
#[inline]
pub fn scalar_of<'py>(
    py: Python<'py>,
    value: &Array,
    operands: &[&Array],
) -> PyResult<Object<'py>> {
    let dtype = value.dtype();
    match value.device().is_host() && dtype != DType::BF16 && !tape::watches([value]) {
        true => {
            if let Some(bits) = host::try_get_bits(value, &[]) {
                return Numpy::loaded().new_scalar(py, bits, dtype);
            }
            Numpy::loaded().scalar_from(py, guard(|| host::peek(value, operands))?, dtype)
        }
        false => lazy_scalar(py, guard(|| value.copy())?),
    }
}

/// The result of an operator or a ufunc: an array, unless NumPy would give a scalar.
#[inline(always)]
pub fn finish<'py>(
    py: Python<'py>,
    result: Array,
    operands: &[&Object<'py>],
) -> PyResult<Object<'py>> {
    match result.ndim() == 0 || NpArray::any_is_array_api(operands) {
        true => finish_slow_path(py, result, operands),
        false => wrap(py, result),
    }
}

#[inline(never)]
fn finish_slow_path<'py>(
    py: Python<'py>,
    result: Array,
    operands: &[&Object<'py>],
) -> PyResult<Object<'py>> {
    if scalars_stay_arrays() {
        return wrap(py, result);
    }
    match NpArray::any_is_array_api(operands) {
        true => wrap(py, result).inspect(NpArray::mark_array_api),
        false => scalar_of(py, &result, &[]),
    }
}
