//! NumPy's arrays and scalars through its C ABI, for calls in which the buffer protocol would take
//! longer than the work. What is used here is the same in NumPy 1 and 2.

use std::ffi::{c_int, c_void};

use ndweave_array::exchange::Export;
use ndweave_array::{Array, host};
use ndweave_layout::{DType, Scalar, Strides};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::Numpy;
use crate::Object;
use crate::error::guard;

const C_CONTIGUOUS: c_int = 0x1;
const OWNS_DATA: c_int = 0x4;
const WRITEABLE: c_int = 0x400;

/// `PyArray_NewFromDescr`.
type NewArray = unsafe extern "C" fn(
    *mut ffi::PyObject,
    *mut ffi::PyObject,
    c_int,
    *const isize,
    *const isize,
    *mut c_void,
    c_int,
    *mut ffi::PyObject,
) -> *mut ffi::PyObject;
/// `PyArray_SetBaseObject`.
type SetBase = unsafe extern "C" fn(*mut ffi::PyObject, *mut ffi::PyObject) -> c_int;

/// The entries of NumPy's table of C functions that are needed.
pub(super) struct Functions {
    new_array: NewArray,
    set_base: SetBase,
}

impl Functions {
    /// `extension` is NumPy's module `_multiarray_umath`.
    pub fn of(extension: &Object<'_>) -> PyResult<Self> {
        let capsule = extension.getattr("_ARRAY_API")?.cast_into::<PyCapsule>()?;
        let table = capsule.pointer_checked(None)?.cast::<*const c_void>();
        // SAFETY: the capsule points to NumPy's table, whose entries keep their numbers and their
        // signatures in every release. An extension module is never unloaded.
        unsafe {
            Ok(Self {
                new_array: table.add(94).cast().read(),
                set_base: table.add(282).cast().read(),
            })
        }
    }
}

/// The start of `PyArrayObject`.
#[repr(C)]
struct ArrayObject {
    header: ffi::PyObject,
    data: *mut u8,
    ndim: c_int,
    shape: *const usize,
    strides: *const isize,
    base: *mut ffi::PyObject,
    descr: *mut ffi::PyObject,
    flags: c_int,
}

/// A `numpy.ndarray` of no subclass. Its holder runs no Python code, which could change the array.
pub struct PlainArray<'a> {
    object: &'a ArrayObject,
    /// `None` if ndweave lacks the dtype, or if that takes a comparison in Python to know.
    pub dtype: Option<DType>,
}

impl PlainArray<'_> {
    pub fn shape(&self) -> &[usize] {
        match self.object.ndim {
            0 => &[],
            // SAFETY: an array with axes points to an extent for each, and none is negative.
            ndim => unsafe { std::slice::from_raw_parts(self.object.shape, ndim as usize) },
        }
    }

    pub fn size(&self) -> usize {
        self.shape().iter().product()
    }

    /// Whether it owns its elements and may write them, so that a copy can stand in for it.
    pub fn is_self_contained(&self) -> bool {
        let wanted = OWNS_DATA | WRITEABLE;
        self.object.flags & wanted == wanted && self.object.base.is_null()
    }

    /// The elements and their dtype, if there are some and they lie in row-major order.
    pub fn contiguous_bytes(&self) -> Option<(&[u8], DType)> {
        let dtype = self
            .dtype
            .filter(|_| self.object.flags & C_CONTIGUOUS != 0)?;
        let length = Some(self.size() * dtype.size()).filter(|&it| it > 0)?;
        // SAFETY: a contiguous array has so many bytes, which live as long as it does. The GIL keeps
        // other Python code from writing them.
        let bytes = unsafe { std::slice::from_raw_parts(self.object.data, length) };
        Some((bytes, dtype))
    }
}

/// The base of a NumPy array on our memory, which is shared for as long as this lives.
#[pyclass(frozen, name = "export", module = "ndweave._core")]
struct Exported(#[allow(dead_code)] Export);

impl Numpy {
    #[inline]
    pub fn plain_array<'a>(&self, object: &'a Object<'_>) -> Option<PlainArray<'a>> {
        (object.get_type_ptr().cast() == self.ndarray.as_ptr()).then(|| {
            // SAFETY: an instance of that class starts with these fields, and the borrow keeps it alive.
            let object = unsafe { &*object.as_ptr().cast::<ArrayObject>() };
            let at = self
                .dtypes
                .iter()
                .position(|it| it.as_ptr() == object.descr);
            let dtype = at.map(|at| DType::ALL[at]).filter(|&it| it != DType::BF16);
            PlainArray { object, dtype }
        })
    }

    /// Waits for an array in main memory, and gives NumPy's array on the same elements.
    pub fn view_of<'py>(
        &self,
        py: Python<'py>,
        array: &Array,
        is_writable: bool,
    ) -> PyResult<Object<'py>> {
        let export = guard(|| Export::new(array))?;
        let (address, mut strides): (_, Strides) = (export.address(), export.strides());
        (strides.iter_mut()).for_each(|stride| *stride *= array.dtype().size() as isize);
        let owner = Bound::new(py, Exported(export))?;
        // SAFETY:
        // - The shape, the strides and the dtype are those of the elements at `address`.
        // - The export keeps the elements there, and makes ndweave finish its work on them within
        //   each call, for as long as the view holds its base.
        // - Each call takes over the reference that it is given: the dtype, and the base.
        unsafe {
            let view = (self.functions.new_array)(
                self.ndarray.as_ptr(),
                self.dtype_of(array.dtype()).clone_ref(py).into_ptr(),
                array.ndim() as c_int,
                array.shape().as_ptr().cast(),
                strides.as_ptr(),
                address.cast(),
                if is_writable { WRITEABLE } else { 0 },
                std::ptr::null_mut(),
            );
            let view = Bound::from_owned_ptr_or_err(py, view)?;
            match (self.functions.set_base)(view.as_ptr(), owner.into_ptr()) {
                0 => Ok(view),
                _ => Err(PyErr::fetch(py)),
            }
        }
    }

    /// Waits for a contiguous array, and gives a read-only copy. For a few elements that is quicker
    /// than sharing them.
    pub fn read_only_copy<'py>(&self, py: Python<'py>, array: &Array) -> PyResult<Object<'py>> {
        // SAFETY:
        // - With no address NumPy allocates a row-major array, and it takes over the dtype's reference.
        // - The array is new, so nothing else sees its bytes, which are zeroed first, or its flags.
        unsafe {
            let copy = (self.functions.new_array)(
                self.ndarray.as_ptr(),
                self.dtype_of(array.dtype()).clone_ref(py).into_ptr(),
                array.ndim() as c_int,
                array.shape().as_ptr().cast(),
                std::ptr::null(),
                std::ptr::null_mut(),
                0,
                std::ptr::null_mut(),
            );
            let copy = Bound::from_owned_ptr_or_err(py, copy)?;
            let object = copy.as_ptr().cast::<ArrayObject>();
            (*object).flags &= !WRITEABLE;
            (*object).data.write_bytes(0, array.nbytes());
            let bytes = std::slice::from_raw_parts_mut((*object).data, array.nbytes());
            guard(|| host::read_bytes(array, bytes)).map(|()| copy)
        }
    }

    /// The value and the dtype of a NumPy scalar, if that dtype is one of ours.
    #[inline(always)]
    pub fn scalar(&self, object: &Object<'_>) -> Option<(Scalar, DType)> {
        let (bits, dtype) = self.scalar_bits(object)?;
        Some((Scalar::from_bits(bits, dtype), dtype))
    }

    /// As [`Numpy::scalar`], with the value as its bits.
    #[inline(always)]
    pub fn scalar_bits(&self, object: &Object<'_>) -> Option<(u64, DType)> {
        let dtype = self.scalar_dtype(object)?;
        // SAFETY: NumPy's ABI defines these scalars as an object's header followed by the value,
        // which is aligned and never changes.
        let bits = unsafe {
            let value = object.as_ptr().add(1);
            match dtype.size() {
                1 => value.cast::<u8>().read().into(),
                2 => value.cast::<u16>().read().into(),
                4 => value.cast::<u32>().read().into(),
                _ => value.cast::<u64>().read(),
            }
        };
        Some((bits, dtype))
    }

    /// NumPy's scalar with these bits, of a dtype other than `bfloat16`. Calling its type would cost
    /// more than reading the element does.
    #[inline(always)]
    pub fn new_scalar<'py>(
        &self,
        py: Python<'py>,
        bits: u64,
        dtype: DType,
    ) -> PyResult<Object<'py>> {
        if dtype == DType::Bool {
            // There are only two, which NumPy keeps.
            return Ok(self.bools[usize::from(bits != 0)].bind(py).clone());
        }
        assert!(dtype != DType::BF16, "NumPy has no scalar of bfloat16");
        // SAFETY:
        // - Layout: the class is that of a scalar, which NumPy makes with this allocator. That gives
        //   room for the header and then the value.
        // - Exclusive: the object is new, so nothing else has seen it.
        unsafe {
            let scalar = ffi::PyType_GenericAlloc(self.type_of(dtype).as_ptr().cast(), 0);
            let scalar = Bound::from_owned_ptr_or_err(py, scalar)?;
            let value = scalar.as_ptr().add(1);
            match dtype.size() {
                1 => value.cast::<u8>().write(bits as u8),
                2 => value.cast::<u16>().write(bits as u16),
                4 => value.cast::<u32>().write(bits as u32),
                _ => value.cast::<u64>().write(bits),
            }
            Ok(scalar)
        }
    }
}
