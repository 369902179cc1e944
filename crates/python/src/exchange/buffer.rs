//! Python's buffer protocol: exporting an `NDArray`'s memory, and importing another object's.

use std::any::Any;
use std::cell::Cell;
use std::ffi::{CStr, c_int, c_long};
use std::ptr::{NonNull, null_mut};

use ndweave_array::exchange::{Copying, Export, Ownership, Region, is_writable};
use ndweave_array::runtime::SMALL_AT_MOST;
use ndweave_array::{Array, host, tape};
use ndweave_layout::{DType, Layout, Result, Shape, Strides, ensure, error};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyMemoryView, PyTraceback};

use super::{import_own, owner, refuse};
use crate::adoption;
use crate::array::NDArray;
use crate::error::guard;
use crate::numpy::{self, Numpy};
use crate::once::intern;

/// The `struct` module's code for a dtype, as NumPy chooses it.
fn format_of(dtype: DType) -> Result<&'static CStr> {
    let is_long = size_of::<c_long>() == 8;
    Ok(match dtype {
        DType::Bool => c"?",
        DType::I8 => c"b",
        DType::U8 => c"B",
        DType::I16 => c"h",
        DType::U16 => c"H",
        DType::I32 => c"i",
        DType::U32 => c"I",
        DType::I64 if is_long => c"l",
        DType::U64 if is_long => c"L",
        DType::I64 => c"q",
        DType::U64 => c"Q",
        DType::F16 => c"e",
        DType::F32 => c"f",
        DType::F64 => c"d",
        DType::C64 => c"Zf",
        DType::C128 => c"Zd",
        _ => {
            return Err(error!(
                DType,
                "a buffer cannot hold {dtype}; use DLPack, or `astype`"
            ));
        }
    })
}

/// The dtype for a format, and whether its bytes are swapped.
fn parse_format(format: &CStr, width: usize) -> Result<(DType, bool)> {
    let (order, code) = match *format.to_bytes() {
        [
            order @ (b'@' | b'=' | b'^' | b'<' | b'>' | b'!'),
            ref code @ ..,
        ] => (order, code),
        ref code => (b'@', code),
    };
    let family: &[DType] = match code {
        b"?" => &[DType::Bool],
        [b'b' | b'h' | b'i' | b'l' | b'q' | b'n'] => {
            &[DType::I8, DType::I16, DType::I32, DType::I64]
        }
        [b'B' | b'H' | b'I' | b'L' | b'Q' | b'N'] => {
            &[DType::U8, DType::U16, DType::U32, DType::U64]
        }
        b"e" | b"f" | b"d" => &[DType::F16, DType::F32, DType::F64],
        b"Zf" | b"Zd" | b"F" | b"D" => &[DType::C64, DType::C128],
        _ => &[],
    };
    let is_swapped = match order {
        b'<' => cfg!(target_endian = "big"),
        b'>' | b'!' => cfg!(target_endian = "little"),
        _ => false,
    };
    let found = family.iter().find(|dtype| dtype.size() == width);
    let refusal = || {
        error!(
            DType,
            "no dtype has the format {format:?}; convert the values to a dtype that ndweave has"
        )
    };
    Ok((*found.ok_or_else(refusal)?, is_swapped))
}

/// The array's format, unless it cannot be the buffer that `flags` asks for.
fn check_request(array: &Array, flags: c_int) -> Result<&'static CStr> {
    tape::check_detached(array)?;
    Export::check(array)?;
    let wants = |flag| flags & flag == flag;
    ensure!(
        is_writable(array) || !wants(ffi::PyBUF_WRITABLE),
        Value,
        "the array is read-only; pass a copy"
    );
    let is_by_rows = array.is_contiguous();
    let is_by_columns = || {
        let axes = array.shape().iter().zip(array.strides()).rev();
        let (shape, strides) = axes.map(|(&extent, &stride)| (extent, stride)).unzip();
        Layout {
            offset: 0,
            shape,
            strides,
        }
        .is_dense()
    };
    let is_in_order = match () {
        _ if wants(ffi::PyBUF_C_CONTIGUOUS) || !wants(ffi::PyBUF_STRIDES) => is_by_rows,
        _ if wants(ffi::PyBUF_F_CONTIGUOUS) => is_by_columns(),
        _ if wants(ffi::PyBUF_ANY_CONTIGUOUS) => is_by_rows || is_by_columns(),
        _ => true,
    };
    ensure!(
        is_in_order,
        Value,
        "the array is not contiguous in the order that is needed; pass a copy"
    );
    format_of(array.dtype())
}

/// What an exported `Py_buffer` points to. It is kept in `internal`, and freed at the release.
struct ExportedView {
    shape: Strides,
    strides: Strides,
    export: Export,
}

/// The exception that ended a wait for an array's buffer: a Ctrl-C, or the array's failure.
struct Interruption {
    /// The array's address, which is only compared and never dereferenced.
    array: *mut ffi::PyObject,
    exception: PyErr,
    traceback: Option<Py<PyTraceback>>,
}

thread_local!(static INTERRUPTION: Cell<Option<Interruption>> = const { Cell::new(None) });

fn export(this: &Bound<'_, NDArray>) -> PyResult<Export> {
    let (py, outcome) = (this.py(), guard(|| Export::new(this.get().array())));
    let exception = outcome.as_ref().err();
    INTERRUPTION.set(exception.map(|exception| Interruption {
        array: this.as_ptr(),
        exception: exception.clone_ref(py),
        traceback: exception.traceback(py).map(Bound::unbind),
    }));
    outcome
}

#[pymethods]
impl NDArray {
    /// Fills in `view`, and lends the array's memory until that is released.
    ///
    /// # Safety
    ///
    /// `view` is valid for writes.
    unsafe fn __getbuffer__(
        this: Bound<'_, Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        // The view is cleared first, because one that is refused must have a null object.
        // SAFETY: `view` must be aligned, writable and ours alone during this call, which CPython
        // requires of whoever asks for a buffer. It is initialised before the reference is made.
        let view = unsafe {
            view.write(ffi::Py_buffer::new());
            &mut *view
        };
        let format =
            check_request(this.get().array(), flags).map_err(|why| refuse("buffer", why))?;
        let export = export(&this)?;
        let array = export.array().clone();
        let width = array.dtype().size() as isize;
        let exported = Box::leak(Box::new(ExportedView {
            shape: array
                .shape()
                .iter()
                .map(|&extent| extent as isize)
                .collect(),
            strides: export
                .strides()
                .iter()
                .map(|stride| stride * width)
                .collect(),
            export,
        }));
        let wants = |flag| flags & flag == flag;
        let list = |flag, list: &mut Strides| match wants(flag) && array.ndim() > 0 {
            true => list.as_mut_ptr(),
            false => null_mut(),
        };
        view.buf = exported.export.address().cast();
        (view.len, view.itemsize) = (array.nbytes() as isize, width);
        view.readonly = (!is_writable(&array)).into();
        view.ndim = if wants(ffi::PyBUF_ND) {
            array.ndim() as c_int
        } else {
            1
        };
        if wants(ffi::PyBUF_FORMAT) {
            view.format = format.as_ptr().cast_mut();
        }
        view.shape = list(ffi::PyBUF_ND, &mut exported.shape);
        view.strides = list(ffi::PyBUF_STRIDES, &mut exported.strides);
        view.internal = std::ptr::from_mut(exported).cast();
        view.obj = this.into_ptr();
        Ok(())
    }

    /// # Safety
    ///
    /// `__getbuffer__` has filled in `view`, which is released only this once.
    unsafe fn __releasebuffer__(&self, view: *mut ffi::Py_buffer) {
        // SAFETY: `internal` must be a live box that nothing else frees. `__getbuffer__` leaked it
        // there, consumers may not change that field, and CPython releases each view once.
        drop(unsafe { Box::from_raw((*view).internal.cast::<ExportedView>()) });
    }
}

/// `memoryview(array)`, for `__array__`. NumPy calls that after it has asked for a buffer itself
/// and discarded the exception, which must not be the end of a Ctrl-C or of a failed write.
#[pyfunction]
pub fn shared_view<'py>(array: &Bound<'py, NDArray>) -> PyResult<Bound<'py, PyMemoryView>> {
    let py = array.py();
    if let Some(it) = INTERRUPTION.take().filter(|it| it.array == array.as_ptr()) {
        // If the traceback has grown, the exception reached Python code, so NumPy did not discard
        // it.
        let now = it.exception.traceback(py).map(|it| it.as_ptr());
        if now == it.traceback.as_ref().map(Py::as_ptr) {
            return Err(it.exception);
        }
    }
    PyMemoryView::from(array)
}

/// Raises if another library would lose the array's gradient, even through a copy.
#[pyfunction]
pub fn check_detached(array: &Bound<'_, NDArray>) -> PyResult<()> {
    tape::check_detached(array.get().array()).map_err(|why| refuse("__array__", why))
}

/// A buffer that another object has exported to us. Dropping it releases the buffer.
pub(super) struct ImportedBuffer {
    /// Alive for as long as `owner` is. It is on the heap, since a view may point into itself.
    view: NonNull<ffi::Py_buffer>,
    owner: Box<dyn Any + Send>,
}

impl ImportedBuffer {
    pub fn new(source: &Bound<'_, PyAny>, flags: c_int) -> PyResult<Self> {
        let view = NonNull::from(Box::leak(Box::new(ffi::Py_buffer::new())));
        // SAFETY:
        // - `owner` needs a closure that may run on any thread with the GIL. This one holds only a
        //   pointer, and `PyBuffer_Release` needs only the GIL.
        // - The box was leaked above and only that closure frees it. Releasing a view that was not
        //   filled in does nothing, since its object is null.
        // - `PyObject_GetBuffer` needs a live object and the GIL, which `source` proves.
        unsafe {
            let owner = owner(move || ffi::PyBuffer_Release(&mut *Box::from_raw(view.as_ptr())));
            match ffi::PyObject_GetBuffer(source.as_ptr(), view.as_ptr(), flags) {
                0 => Ok(Self { view, owner }),
                _ => Err(PyErr::fetch(source.py())),
            }
        }
    }

    fn view(&self) -> &ffi::Py_buffer {
        // SAFETY: the view must be live and unchanged during the borrow. Only dropping `self.owner`
        // frees it, which the borrow of `self` prevents, and nothing writes to it after `new`.
        unsafe { self.view.as_ref() }
    }

    pub fn is_read_only(&self) -> bool {
        self.view().readonly != 0
    }

    /// The bytes of a buffer that is contiguous, as row-major elements.
    pub fn as_rows(&self, shape: &[usize], dtype: DType) -> Result<Region> {
        let region = Region::new(self.view().buf.cast(), shape, None, dtype)?;
        let (needed, given) = (
            shape.iter().product::<usize>() * dtype.size(),
            self.view().len,
        );
        ensure!(
            needed == given as usize,
            Value,
            "the array takes {needed} bytes, and its buffer has {given}"
        );
        Ok(region)
    }

    /// The elements as the buffer describes them, unless they are known to be of another `dtype`.
    fn region(&self, dtype: Option<DType>) -> Result<Region> {
        let view = self.view();
        // SAFETY: the buffer protocol obliges the exporter to make `format` null or a C string, and
        // `shape` and `strides` null or lists of `ndim` entries, all valid until the release. Null
        // is checked here, and `self` holds off the release.
        let (format, shape, strides) = unsafe {
            let list = |it: *mut isize| {
                (!it.is_null()).then(|| std::slice::from_raw_parts(it, view.ndim as usize))
            };
            let format = (!view.format.is_null()).then(|| CStr::from_ptr(view.format));
            (format.unwrap_or(c"B"), list(view.shape), list(view.strides))
        };
        let (stated, is_swapped) = parse_format(format, view.itemsize as usize)?;
        let shape: Shape = shape
            .unwrap_or_default()
            .iter()
            .map(|&it| it as usize)
            .collect();
        let mut region = Region::new(view.buf.cast(), &shape, strides, dtype.unwrap_or(stated))?;
        region.is_swapped = is_swapped;
        Ok(region)
    }

    /// An array on the buffer's elements, which keeps the buffer until it is dropped, or a copy.
    ///
    /// # Safety
    ///
    /// `region` must come from this buffer's `region` or `as_rows`, with its address, shape and
    /// strides unchanged.
    pub unsafe fn import(self, mut region: Region, copying: Copying) -> Result<Array> {
        if self.is_read_only() {
            region.ownership = Ownership::ReadOnly;
        }
        // SAFETY: the elements must stay valid while `owner` lives. Our caller guarantees that the
        // region describes this buffer, and its exporter keeps them in place until `owner` releases
        // it. Read-only memory has been marked above, so it is never written.
        unsafe { region.import(copying, self.owner) }
    }
}

/// An ordinary, lazy array on the memory of a NumPy array that nothing else will use.
pub fn adopt_buffer(source: &Bound<'_, PyAny>) -> PyResult<NDArray> {
    let borrowed = ImportedBuffer::new(source, ffi::PyBUF_RECORDS_RO)?;
    let adopt = || {
        let mut region = borrowed.region(None)?;
        region.ownership = Ownership::Exclusive;
        // SAFETY: the region must describe this buffer. `borrowed.region` made it just above, and
        // only its tenure has changed. Our callers pass an array that nothing else refers to.
        unsafe { borrowed.import(region, Copying::Never) }
    };
    guard(adopt).map(NDArray::from)
}

/// An array from a NumPy array or any other buffer.
#[pyfunction]
pub fn import_buffer(source: &Bound<'_, PyAny>, copy: Option<bool>) -> PyResult<NDArray> {
    const IMPORT: &str = "asarray";
    let (py, mut copying) = (source.py(), Copying::from(copy));
    if let Some(own) = import_own(source, copying) {
        return own;
    }
    let (mut source, mut dtype) = (source.clone(), None);
    let is_scalar = source.is_instance(Numpy::get(py)?.generic.bind(py))?;
    if is_scalar && copying == Copying::IfNeeded {
        // A NumPy scalar's memory is read-only, and the result should be writable.
        copying = Copying::Always;
    }
    // The buffer protocol has no format for bfloat16, so it crosses as uint16.
    if (is_scalar || numpy::is_array(&source)?)
        && crate::numpy::dtype(&source.getattr(intern!(py, "dtype"))?)? == DType::BF16
    {
        source = numpy::as_array(&source)?.call_method1("view", ("uint16",))?;
        dtype = Some(DType::BF16);
    }
    let borrowed = ImportedBuffer::new(&source, ffi::PyBUF_RECORDS_RO)?;
    let region = (borrowed.region(dtype))
        .and_then(|region| region.check(copying).map(|()| region))
        .map_err(|why| refuse(IMPORT, why))?;
    // SAFETY: the region must describe this buffer. `borrowed.region` made it just above.
    let array =
        guard(|| unsafe { borrowed.import(region, copying) }.map_err(|it| it.named(IMPORT)))?;
    let owns_memory = || {
        source
            .getattr(intern!(py, "flags"))?
            .getattr(intern!(py, "owndata"))?
            .is_truthy()
    };
    if array.size() > SMALL_AT_MOST
        && let Some(buffer) = host::foreign_buffer(&array)
        && numpy::is_plain_array(&source)?
        && owns_memory()?
    {
        // SAFETY: it is such an array, and the only reference that the import keeps is the view's.
        unsafe { adoption::watch(buffer, &source) };
    }
    Ok(array.into())
}
