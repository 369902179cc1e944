//! NumPy's types, and copies to and from its arrays.

mod abi;

use std::mem::MaybeUninit;
use std::sync::OnceLock;

use ndweave_array::{Array, host};
use ndweave_layout::{DType, Scalar, Shape};
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyTuple};
use pyo3::{IntoPyObjectExt, ffi};

use crate::error::{guard, raise};
use crate::once::intern;

/// What is needed of the `numpy` module.
pub struct Numpy {
    pub generic: Py<PyAny>,
    pub dtype: Py<PyAny>,
    ndarray: Py<PyAny>,
    asarray: Py<PyAny>,
    empty: Py<PyAny>,
    /// What `NDArray.dtype` gives for each of `DType::ALL`, and the `numpy.dtype` of that.
    pub types: [Py<PyAny>; DType::ALL.len()],
    pub dtypes: [Py<PyAny>; DType::ALL.len()],
    /// False, then true.
    bools: [Py<PyAny>; 2],
    functions: abi::Functions,
}

static NUMPY: OnceLock<Numpy> = OnceLock::new();

impl Numpy {
    /// As [`Numpy::get`], for a caller that runs no Python code. The extension's import has loaded it.
    #[inline(always)]
    pub fn loaded() -> &'static Self {
        NUMPY.get().expect("the extension has been imported")
    }

    #[inline(always)]
    pub fn get(py: Python<'_>) -> PyResult<&'static Self> {
        // The caller may be about to call into Python, which may end this thread during shutdown.
        crate::shutdown::protect_thread();
        match NUMPY.get() {
            Some(numpy) => Ok(numpy),
            None => Self::load(py).map(|numpy| NUMPY.get_or_init(|| numpy)),
        }
    }

    #[cold]
    fn load(py: Python<'_>) -> PyResult<Self> {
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
            types: types.try_into().expect("there is one for each dtype"),
            dtypes: dtypes.try_into().expect("there is one for each dtype"),
            bools: [get("False_")?, get("True_")?],
            functions: abi::Functions::of(&module.getattr("empty")?.getattr("__self__")?)?,
        })
    }

    #[inline]
    pub fn type_of(&self, dtype: DType) -> &Py<PyAny> {
        &self.types[dtype as usize]
    }

    #[inline]
    pub fn dtype_of(&self, dtype: DType) -> &Py<PyAny> {
        &self.dtypes[dtype as usize]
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
        if !matches!(
            described.getattr(intern!(py, "kind"))?.extract()?,
            'b' | 'i' | 'u' | 'f' | 'c' | 'V'
        ) {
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
    #[inline(always)]
    pub fn scalar_dtype(&self, object: &Bound<'_, PyAny>) -> Option<DType> {
        let class = object.get_type_ptr().cast();
        let is_of = |dtype: &DType| self.type_of(*dtype).as_ptr() == class;
        let usual = [DType::F64, DType::I64].into_iter().find(is_of);
        usual.or_else(|| DType::ALL.iter().copied().find(is_of))
    }
}

/// Anything that NumPy takes for a dtype, or `bfloat16`. `None` is `float32`, as in MXNet.
pub fn dtype(object: &Bound<'_, PyAny>) -> PyResult<DType> {
    let (py, numpy) = (object.py(), Numpy::get(object.py())?);
    if object.is_none() {
        return Ok(DType::F32);
    } else if let Some(at) = numpy.types.iter().position(|known| known.is(object)) {
        return Ok(DType::ALL[at]);
    } else if let Some(dtype) = object
        .cast::<pyo3::types::PyString>()
        .ok()
        .and_then(|name| name.to_str().ok()?.parse().ok())
    {
        return Ok(dtype);
    }
    let Ok(described) = numpy.dtype.bind(py).call1((object,)) else {
        return object.repr()?.to_str()?.parse().map_err(raise);
    };
    if let Some(at) = numpy.dtypes.iter().position(|known| known.is(&described)) {
        return Ok(DType::ALL[at]);
    } else if described.eq(numpy.type_of(DType::BF16))? {
        return Ok(DType::BF16);
    }
    described
        .getattr(intern!(py, "name"))?
        .extract::<&str>()?
        .parse()
        .map_err(raise)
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

/// Copies a plain NumPy array of one of our dtypes, if it is in row-major order.
#[inline]
pub fn copy_if_contiguous(object: &Bound<'_, PyAny>) -> PyResult<Option<Array>> {
    let Some(array) = Numpy::get(object.py())?.plain_array(object) else {
        return Ok(None);
    };
    // A copy to a GPU may wait, which would let other Python code run.
    let bytes = (array.contiguous_bytes()).filter(|_| ndweave_array::current_device().is_host());
    let copy = |(bytes, dtype)| guard(|| host::from_bytes(bytes, array.shape(), dtype));
    bytes.map(copy).transpose()
}

/// Copies anything that NumPy can make an array of, keeping NumPy's dtype.
pub fn copy_in(object: &Bound<'_, PyAny>) -> PyResult<Array> {
    let (py, numpy) = (object.py(), Numpy::get(object.py())?);
    if let Some(copy) = copy_if_contiguous(object)? {
        return Ok(copy);
    }
    let mut values = as_array(object)?;
    let dtype = dtype(&values.getattr(intern!(py, "dtype"))?)?;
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
#[inline]
pub fn item(py: Python<'_>, value: Scalar) -> PyResult<Bound<'_, PyAny>> {
    match value {
        Scalar::Bool(value) => value.into_bound_py_any(py),
        Scalar::Int(value) => value.into_bound_py_any(py),
        Scalar::UInt(value) => value.into_bound_py_any(py),
        Scalar::Complex(value) => Ok(PyComplex::from_doubles(py, value.re, value.im).into_any()),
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
