//! What PyO3 has no safe call for: making NumPy's scalars quickly, and giving a class a metaclass.

use ndweave_layout::{DType, Scalar, error};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyType;

use super::values::Object;
use crate::error::raise;
use crate::numpy::Numpy;

/// NumPy's scalar of a dtype other than `bfloat16`. Calling its type would cost more than reading
/// the element does.
#[inline]
pub fn numpy_scalar(py: Python<'_>, value: Scalar, dtype: DType) -> PyResult<Object<'_>> {
    let class = Numpy::get(py)?.type_of(dtype).bind(py);
    if dtype == DType::Bool || cfg!(target_endian = "big") {
        // There are only two bools, which NumPy keeps.
        return class.call1((crate::numpy::item(py, value)?,));
    }
    let (class, bytes) = (class.cast::<PyType>()?, value.to_bits(dtype).to_le_bytes());
    // SAFETY:
    // - Layout: NumPy's ABI defines these scalars as an object's header followed by the value, and
    //   makes them with this allocator, which gives room for both.
    // - Exclusive: the object is new, so nothing else has seen it.
    unsafe {
        let scalar = ffi::PyType_GenericAlloc(class.as_type_ptr(), 0);
        let scalar = Bound::from_owned_ptr_or_err(py, scalar)?;
        let place = scalar.as_ptr().add(1).cast::<u8>();
        place.copy_from_nonoverlapping(bytes.as_ptr(), dtype.size());
        Ok(scalar)
    }
}

/// How many references there are to an object.
pub fn references(object: &Object<'_>) -> isize {
    // SAFETY: `Py_REFCNT` needs a live object and a thread that is attached to the interpreter.
    // A `Bound` guarantees both for as long as it is borrowed.
    unsafe { ffi::Py_REFCNT(object.as_ptr()) }
}

/// Makes a class of this extension an instance of `metaclass`.
#[pyfunction]
pub fn set_metaclass(class: &Bound<'_, PyType>, metaclass: Bound<'_, PyType>) -> PyResult<()> {
    let plain = class.py().get_type::<PyType>();
    let size = |it: &Bound<'_, PyType>| it.getattr("__basicsize__")?.extract::<usize>();
    if !(class.get_type().is(&plain) && metaclass.is_subclass(&plain)?)
        || size(&metaclass)? != size(&plain)?
    {
        return Err(raise(error!(Argument, "{metaclass} does not fit {class}")));
    }
    // SAFETY:
    // - Layout: the class is an instance of `type`, and the metaclass adds no field to that.
    // - Alive: the class takes over this reference to the metaclass, and held none to `type`.
    unsafe { (*class.as_ptr()).ob_type = metaclass.into_ptr().cast() };
    Ok(())
}
