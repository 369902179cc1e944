//! DLPack's capsules.

use std::ffi::CStr;
use std::ptr::NonNull;

use ndweave_array::exchange::dlpack::{self, CPU, Legacy, Managed, VERSION, Versioned};
use ndweave_array::exchange::{Copying, Export, Ownership, is_writable};
use ndweave_layout::{Device, error};
use pyo3::exceptions::PyTypeError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};

use super::{beside_exception, import_own, owner, refuse};
use crate::array::NDArray;
use crate::error::{guard, raise, type_name};
use crate::once::intern;

const EXPORT: &str = "__dlpack__";
const IMPORT: &str = "from_dlpack";

/// What a capsule is called before and after a consumer has taken its tensor.
const LEGACY: [&CStr; 2] = [c"dltensor", c"used_dltensor"];
const VERSIONED: [&CStr; 2] = [c"dltensor_versioned", c"used_dltensor_versioned"];

fn names(tensor: Managed) -> [&'static CStr; 2] {
    match tensor {
        Managed::Legacy(_) => LEGACY,
        Managed::Versioned(_) => VERSIONED,
    }
}

/// The tensor in a capsule that has not been consumed.
///
/// # Safety
///
/// The object is alive or being destroyed, and this thread holds the GIL.
unsafe fn contents(capsule: *mut ffi::PyObject) -> Option<Managed> {
    // SAFETY: the caller's promise. Neither call fails or sets an exception.
    let named = |[name, _]: [&CStr; 2]| unsafe {
        let is_valid = ffi::PyCapsule_IsValid(capsule, name.as_ptr()) != 0;
        is_valid.then(|| NonNull::new(ffi::PyCapsule_GetPointer(capsule, name.as_ptr())))?
    };
    (named(VERSIONED).map(|it| Managed::Versioned(it.cast())))
        .or_else(|| named(LEGACY).map(|it| Managed::Legacy(it.cast())))
}

unsafe extern "C" fn delete_unless_consumed(capsule: *mut ffi::PyObject) {
    // SAFETY: Python calls this once, with the GIL, and a tensor that nobody took is the capsule's.
    unsafe {
        if let Some(tensor) = contents(capsule) {
            beside_exception(|| tensor.delete());
        }
    }
}

#[pyfunction]
pub fn dlpack_device(array: &Bound<'_, NDArray>) -> (i32, i32) {
    dlpack::device_codes(array.get().array().device())
}

/// A capsule for the array. One on a GPU is refused unless a copy in main memory will do.
#[pyfunction]
pub fn export_dlpack<'py>(
    array: &Bound<'py, NDArray>,
    is_versioned: bool,
    may_download: bool,
    copy: Option<bool>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, array, copying) = (array.py(), array.get().array(), Copying::from(copy));
    ndweave_array::tape::check_detached(array).map_err(|why| refuse(EXPORT, why))?;
    let is_download = may_download && !array.device().is_host() && !array.is_sparse();
    let is_copy = match copying {
        Copying::Never => false,
        Copying::IfNeeded => is_download || !(is_versioned || is_writable(array)),
        Copying::Always => true,
    };
    if !(is_copy && is_download) {
        Export::check(array).map_err(|why| refuse(EXPORT, why))?;
    }
    let export = guard(|| match is_copy {
        true => Export::new(&array.detach().to_device(Device::default())?),
        false => Export::new(array),
    })?;
    let tensor = match is_versioned {
        true => Managed::Versioned(Versioned::new(export, is_copy)),
        false => Managed::Legacy(Legacy::new(export).map_err(|why| refuse(EXPORT, why))?),
    };
    let (address, name) = (tensor.address().as_ptr(), names(tensor)[0].as_ptr());
    // SAFETY: the name is static, and the tensor goes to the capsule or, failing that, is deleted.
    unsafe {
        let capsule = ffi::PyCapsule_New(address, name, Some(delete_unless_consumed));
        Bound::from_owned_ptr_or_err(py, capsule).inspect_err(|_| tensor.delete())
    }
}

/// Asks an object for a capsule, in the newest way that it knows. Says whether that is 1.0's.
fn request<'py>(
    source: &Bound<'py, PyAny>,
    copying: Copying,
) -> PyResult<(Bound<'py, PyAny>, bool)> {
    let py = source.py();
    let Some(method) = source.getattr_opt(intern!(py, "__dlpack__"))? else {
        let given = type_name(source);
        return Err(raise(
            error!(
                Argument,
                "expected a DLPack capsule or an object with `__dlpack__`, not {given}"
            )
            .named(IMPORT),
        ));
    };
    let (kind, number) = match source.getattr_opt(intern!(py, "__dlpack_device__"))? {
        Some(device) => device.call0()?.extract()?,
        None => (CPU, 0),
    };
    let options = PyDict::new(py);
    options.set_item(intern!(py, "max_version"), <(u32, u32)>::from(VERSION))?;
    match (dlpack::is_host(kind), copying) {
        // A copy of what is in main memory is better made here, in ndweave's own memory.
        (true, Copying::IfNeeded | Copying::Always) => {}
        (true, Copying::Never) => options.set_item(intern!(py, "copy"), false)?,
        (false, Copying::Always) => options.set_item(intern!(py, "dl_device"), (CPU, 0))?,
        (false, _) => {
            let why = error!(
                Device,
                "only a tensor in main memory can be shared, and this is on device \
                 ({kind}, {number}); pass `copy=True` for a copy on the CPU"
            );
            return Err(refuse(IMPORT, why));
        }
    }
    match method.call((), Some(&options)) {
        Err(error) if error.is_instance_of::<PyTypeError>(py) => Ok((method.call0()?, false)),
        outcome => Ok((outcome?, true)),
    }
}

/// An array from a capsule or from an object with `__dlpack__`. A capsule that is refused can still
/// be used.
#[pyfunction]
pub fn import_dlpack(source: &Bound<'_, PyAny>, copy: Option<bool>) -> PyResult<NDArray> {
    let copying = Copying::from(copy);
    if let Some(own) = import_own(source, copying) {
        return own;
    }
    let (capsule, knows_flags) = match source.is_instance_of::<PyCapsule>() {
        true => (source.clone(), false),
        false => request(source, copying)?,
    };
    // SAFETY: the object is alive.
    let Some(tensor) = (unsafe { contents(capsule.as_ptr()) }) else {
        let why = error!(
            Value,
            "{capsule:?} holds no tensor; a DLPack capsule can be used only once"
        );
        return Err(refuse(IMPORT, why));
    };
    // SAFETY: the capsule's name vouches for the tensor.
    let mut region = unsafe { tensor.region() }
        .and_then(|region| region.check(copying).map(|()| region))
        .map_err(|why| refuse(IMPORT, why))?;
    // JAX, whose arrays are immutable, answers with the kind that has no flag to say so.
    if knows_flags && matches!(tensor, Managed::Legacy(_)) {
        region.ownership = Ownership::ReadOnly;
    }
    // SAFETY: renaming a valid capsule cannot fail, and makes the tensor ours. DLPack keeps its
    // elements valid until it is deleted, which any thread may do.
    unsafe {
        ffi::PyCapsule_SetName(capsule.as_ptr(), names(tensor)[1].as_ptr());
        let owner = owner(move || tensor.delete());
        guard(|| {
            region
                .import(copying, owner)
                .map_err(|error| error.named(IMPORT))
        })
    }
    .map(NDArray::from)
}
