//! Copies to and from NumPy, through the buffer protocol, which every version of NumPy has.

use std::mem::MaybeUninit;

use ndweave_array::{Array, host};
use ndweave_layout::{DType, Scalar, Shape};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{IntoPyObjectExt, ffi};

use crate::convert;
use crate::error::guard;
use crate::once::{Once, intern};

/// What is needed of the `numpy` module.
pub struct Numpy {
    pub generic: Py<PyAny>,
    pub dtype: Py<PyAny>,
    ndarray: Py<PyAny>,
    asarray: Py<PyAny>,
    empty: Py<PyAny>,
    /// What `NDArray.dtype` gives for each of `DType::ALL`, and the `numpy.dtype` of that.
    pub types: Vec<Py<PyAny>>,
    pub dtypes: Vec<Py<PyAny>>,
}

impl Numpy {
    pub fn get(py: Python<'_>) -> PyResult<&'static Self> {
        static NUMPY: Once<Numpy> = Once::new();
        NUMPY.get_or_try_init(py, || {
            let module = py.import("numpy")?;
            let get = |name| module.getattr(name).map(Bound::unbind);
            let (mut types, mut dtypes) = (Vec::new(), Vec::new());
            for &dtype in DType::ALL {
                // NumPy has no bfloat16, so MXNet uses a structured dtype in its place.
                let spelling = if dtype == DType::BF16 {
                    vec![("bfloat16", "uint16")].into_bound_py_any(py)
                } else {
                    dtype.name().into_bound_py_any(py)
                };
                let described = module.call_method1("dtype", (spelling?,))?;
                types.push(
                    if dtype == DType::BF16 {
                        described.clone()
                    } else {
                        described.getattr("type")?
                    }
                    .unbind(),
                );
                dtypes.push(described.unbind());
            }
            let (generic, dtype, ndarray) = (get("generic")?, get("dtype")?, get("ndarray")?);
            Ok(Self {
                generic,
                dtype,
                ndarray,
                asarray: get("asarray")?,
                empty: get("empty")?,
                types,
                dtypes,
            })
        })
    }

    pub fn type_of(&self, dtype: DType) -> &Py<PyAny> {
        &self.types[position(dtype)]
    }

    pub fn dtype_of(&self, dtype: DType) -> &Py<PyAny> {
        &self.dtypes[position(dtype)]
    }

    /// Our dtype for a `numpy.dtype`, if there is one with the same bytes. `None` for anything
    /// else.
    pub fn own_dtype(&self, described: &Bound<'_, PyAny>) -> PyResult<Option<DType>> {
        if let Some(at) = self.dtypes.iter().position(|it| it.is(described)) {
            return Ok(Some(DType::ALL[at]));
        }
        let py = described.py();
        if !described.is_instance(self.dtype.bind(py))?
            || !described.getattr(intern!(py, "metadata"))?.is_none()
        {
            return Ok(None);
        }
        // C's `long long` is equal to `int64`, but is another object.
        for (known, &dtype) in self.dtypes.iter().zip(DType::ALL) {
            if described.eq(known)? {
                return Ok(Some(dtype));
            }
        }
        Ok(None)
    }

    /// The dtype of a NumPy scalar, if it is one of ours.
    #[inline]
    pub fn scalar_dtype(&self, object: &Bound<'_, PyAny>) -> Option<DType> {
        let class = object.get_type_ptr().cast();
        let at = self.types.iter().position(|it| it.as_ptr() == class)?;
        Some(DType::ALL[at])
    }

    /// The value and the dtype of a NumPy scalar, if that dtype is one of ours.
    #[inline]
    pub fn scalar(&self, object: &Bound<'_, PyAny>) -> PyResult<Option<(Scalar, DType)>> {
        let Some(dtype) = self.scalar_dtype(object) else {
            return Ok(None);
        };
        let value = match dtype {
            DType::Bool => object.is_truthy()?.into(),
            DType::U64 => object.extract::<u64>()?.into(),
            _ if dtype.is_float() => object.extract::<f64>()?.into(),
            _ => object.extract::<i64>()?.into(),
        };
        Ok(Some((value, dtype)))
    }
}

fn position(dtype: DType) -> usize {
    DType::ALL.iter().position(|&it| it == dtype).unwrap_or(0)
}

/// A NumPy array's shape, and the letter for its kind of dtype.
pub fn shape_and_kind(values: &Bound<'_, PyAny>) -> PyResult<(Vec<usize>, char)> {
    let kind = values.getattr("dtype")?.getattr("kind")?;
    Ok((values.getattr("shape")?.extract()?, kind.extract()?))
}

pub fn is_array(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    object.is_instance(Numpy::get(object.py())?.ndarray.bind(object.py()))
}

/// Whether it is a NumPy array, and of no subclass.
pub fn is_plain_array(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    Ok(Numpy::get(object.py())?.ndarray.is(object.get_type()))
}

pub fn is_array_or_scalar(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    Ok(is_array(object)? || Numpy::get(object.py())?.scalar_dtype(object).is_some())
}

pub fn as_array<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    Numpy::get(object.py())?
        .asarray
        .bind(object.py())
        .call1((object,))
}

/// Calls `body` with the bytes of a C-contiguous object.
fn with_bytes<R>(
    object: &Bound<'_, PyAny>,
    writable: bool,
    body: impl FnOnce(*mut [u8]) -> PyResult<R>,
) -> PyResult<R> {
    struct BufferGuard<'a>(&'a mut ffi::Py_buffer);
    impl Drop for BufferGuard<'_> {
        fn drop(&mut self) {
            // SAFETY: the view must be filled in and not yet released, and the GIL must be held.
            // The guard is made only after `PyObject_GetBuffer` succeeds, and is dropped once,
            // inside `with_bytes`, whose `object` proves the GIL.
            unsafe { ffi::PyBuffer_Release(self.0) }
        }
    }
    let mut view = MaybeUninit::uninit();
    let flags = if writable {
        ffi::PyBUF_WRITABLE
    } else {
        ffi::PyBUF_SIMPLE
    };
    // SAFETY: the call needs a live object and the GIL, which the `Bound` proves. The view is taken
    // as initialised only after the call has succeeded, and so has filled it in.
    let export = unsafe {
        if ffi::PyObject_GetBuffer(object.as_ptr(), view.as_mut_ptr(), flags) != 0 {
            return Err(PyErr::fetch(object.py()));
        }
        BufferGuard(view.assume_init_mut())
    };
    let start = if export.0.len == 0 {
        std::ptr::dangling_mut()
    } else {
        export.0.buf.cast()
    };
    body(std::ptr::slice_from_raw_parts_mut(
        start,
        export.0.len as usize,
    ))
}

/// Copies anything that NumPy can make an array of, keeping NumPy's dtype.
pub fn copy_in(object: &Bound<'_, PyAny>) -> PyResult<Array> {
    let (py, numpy) = (object.py(), Numpy::get(object.py())?);
    let mut values = as_array(object)?;
    let dtype = convert::dtype(&values.getattr(intern!(py, "dtype"))?)?;
    // This gives row-major order and the machine's byte order, and copies only if it has to.
    let native = (dtype != DType::BF16).then(|| numpy.type_of(dtype));
    values = numpy
        .asarray
        .bind(py)
        .call1((values, native, intern!(py, "C")))?;
    let shape = Shape::from_vec(values.getattr(intern!(py, "shape"))?.extract()?);
    with_bytes(&values, false, |bytes| {
        // SAFETY: the bytes must stay valid and unchanged during the borrow. `with_bytes` holds the
        // buffer until this closure returns, and the GIL keeps other Python code from writing.
        guard(|| host::from_bytes(unsafe { &*bytes }, &shape, dtype))
    })
}

/// Waits for the array, and copies it into a new NumPy array. `bfloat16` becomes `float32`.
pub fn copy_out<'py>(py: Python<'py>, array: &Array) -> PyResult<Bound<'py, PyAny>> {
    if array.dtype() == DType::BF16 {
        return copy_out(py, &guard(|| array.astype(DType::F32))?);
    }
    let numpy = Numpy::get(py)?;
    let values = numpy.empty.bind(py).call1((
        PyTuple::new(py, array.shape())?,
        numpy.type_of(array.dtype()),
    ))?;
    with_bytes(&values, true, |bytes| {
        // SAFETY: the bytes must be valid, writable and ours alone. `with_bytes` holds a writable
        // buffer until this closure returns, and no other code has a reference to the new array.
        guard(|| host::read_bytes(array, unsafe { &mut *bytes }))
    })?;
    Ok(values)
}

/// The Python number for a scalar.
pub fn item(py: Python<'_>, value: Scalar) -> PyResult<Bound<'_, PyAny>> {
    match value {
        Scalar::Bool(value) => value.into_bound_py_any(py),
        Scalar::Int(value) => value.into_bound_py_any(py),
        Scalar::UInt(value) => value.into_bound_py_any(py),
        _ => value.to_f64().into_bound_py_any(py),
    }
}

/// The values of a NumPy array of `int64`.
pub fn int64_values(array: &Bound<'_, PyAny>) -> PyResult<Vec<i64>> {
    let bytes = array.call_method0(intern!(array.py(), "tobytes"))?;
    Ok(bytes
        .extract::<&[u8]>()?
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(i64::from_ne_bytes)
        .collect())
}
