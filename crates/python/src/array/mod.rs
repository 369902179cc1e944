//! The `NDArray` class: what it holds, how it describes itself, and its copies and views.
//!
//! Indexing, gradients, pickles and buffers add their methods in their own modules. The methods
//! that are operators come from the table, and those that are not on a hot path are written in
//! Python.

// The code that PyO3 generates inside our own macro counts as ours.
#[allow(unsafe_op_in_unsafe_fn)]
mod infix;
pub mod operand;
mod reads;
mod replaced;
mod wrap;

use std::sync::atomic::AtomicBool;
use std::sync::{LazyLock, OnceLock};

pub(crate) use infix::infix_methods;
use ndweave_array::Array;
use ndweave_array::exchange::Export;
use ndweave_array::sparse::fall_back;
use ndweave_layout::{error, rules};
use once_cell::race::OnceBox;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use replaced::Replacements;
pub use wrap::{Given, Wrapped, arrays, fresh, wrapped};

use crate::Object;
use crate::convert;
use crate::error::{guard, raise};
use crate::numpy::Numpy;

/// A mutable n-dimensional array.
///
/// Calls return at once, and the work is fused and done on other threads. Whatever reads an array
/// sees every earlier call as complete. Make one with `nd.array`, `nd.zeros` and their like.
///
/// >>> a = nd.arange(6).reshape(2, 3)
/// >>> a[0] = (a[0] + 1) * 10
/// >>> a.sum(axis=1).tolist()
/// [60.0, 12.0]
/// >>> a.shape, a.ndim, a.size, a.nbytes, a.dtype is np.float32, a.context, a.stype
/// ((2, 3), 2, 6, 24, True, cpu(0), 'default')
/// >>> a.T.astype("int32").asnumpy()[0]
/// array([10,  3], dtype=int32)
/// >>> a[0, 0].item(), a.flatten().shape, a.expand_dims(0).squeeze().shape
/// (10.0, (2, 3), (2, 3))
/// >>> a.copyto(nd.empty((2, 3))).as_in_context(mx.cpu(1)).wait_to_read()
#[pyclass(frozen, subclass, weakref, module = "ndweave.ndarray")]
pub struct NDArray {
    original: Array,
    /// Null in nearly every array.
    extras: OnceBox<Extras>,
}

/// What few arrays have. It is boxed to keep the others small.
#[derive(Default)]
pub struct Extras {
    replacements: Replacements,
    /// For a view in `np` that was not known to be one when it was made, what owns the elements.
    pub base: OnceLock<Py<PyAny>>,
    /// Set once other code has the bare address of the elements, which it may use at any time.
    pub export: OnceLock<Export>,
    /// Whether it came from the Array API standard's namespace.
    pub is_array_api: AtomicBool,
}

impl From<Array> for NDArray {
    #[inline]
    fn from(original: Array) -> Self {
        Self {
            original,
            extras: OnceBox::new(),
        }
    }
}

impl NDArray {
    /// The array that this object stands for now.
    #[inline]
    pub fn array(&self) -> &Array {
        let replacement = self.extras.get().and_then(|it| it.replacements.current());
        replacement.unwrap_or(&self.original)
    }

    /// The array that this object stood for before any call of [`NDArray::switch_to`].
    pub fn unmoved(&self) -> &Array {
        let restored = self.extras.get().and_then(|it| it.replacements.restored());
        restored.unwrap_or(&self.original)
    }

    /// Makes this object stand for `handle`. Handles with equal keys must be interchangeable.
    pub fn switch_to(&self, key: Vec<usize>, handle: Array) {
        self.extras_or_new().replacements.switch_to(key, handle);
    }

    #[inline]
    pub fn extras(&self) -> Option<&Extras> {
        self.extras.get()
    }

    pub fn extras_or_new(&self) -> &Extras {
        self.extras.get_or_init(Box::default)
    }

    /// Gives an `NDArray(None)` its array, as MXNet's pickles and the sparse classes do.
    pub fn fill_in(&self, array: Array) -> PyResult<()> {
        match self.extras.get() {
            Some(extras) if extras.replacements.restore(array) => Ok(()),
            _ => Err(raise(error!(
                Value,
                "only a new NDArray(None) can be given a state"
            ))),
        }
    }
}

#[pymethods]
impl NDArray {
    #[new]
    pub fn new(handle: &Object<'_>) -> PyResult<Self> {
        static NONE: LazyLock<Array> = LazyLock::new(Array::none);
        if !handle.is_none() {
            return Err(raise(error!(
                Argument,
                "make an NDArray with nd.array, nd.zeros or their like"
            )));
        }
        Ok(Self {
            original: NONE.clone(),
            extras: OnceBox::with_value(Box::new(Extras {
                replacements: Replacements::awaiting_state(),
                ..Extras::default()
            })),
        })
    }

    fn __hash__(this: &Bound<'_, Self>) -> usize {
        this.as_ptr().addr() / 16
    }

    /// The extent of each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.array().shape())
    }

    /// The number of axes.
    #[getter]
    fn ndim(&self) -> usize {
        self.array().ndim()
    }

    /// The number of elements.
    #[getter]
    fn size(&self) -> usize {
        self.array().size()
    }

    /// The bytes that the elements take.
    #[getter]
    fn nbytes(&self) -> usize {
        self.array().nbytes()
    }

    /// The type of the elements, such as `numpy.float32`.
    #[getter]
    fn dtype(&self, py: Python<'_>) -> PyResult<&'static Py<PyAny>> {
        Ok(Numpy::get(py)?.type_of(self.array().dtype()))
    }

    /// The device on which the array lives.
    #[getter]
    fn context<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        convert::context(py, self.array().device())
    }

    /// The same as `context`.
    #[getter]
    fn ctx<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.context(py)
    }

    /// Whether the array can be written: it repeats no elements, and shares no read-only memory.
    #[getter]
    fn writable(&self) -> bool {
        ndweave_array::exchange::is_writable(self.array())
    }

    /// The storage type, which is 'default', 'csr' or 'row_sparse'.
    #[getter]
    fn stype(&self) -> &'static str {
        self.array().storage().name()
    }

    /// A copy with the axes reversed, or the array itself if it has fewer than two.
    #[getter(T)]
    fn transposed<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, Self>> {
        let array = this.get().array();
        if array.ndim() < 2 {
            return Ok(this.clone());
        }
        Bound::new(
            this.py(),
            Self::from(guard(|| fall_back("transpose", array)?.transpose().copy())?),
        )
    }

    pub fn __len__(&self) -> PyResult<usize> {
        self.array()
            .shape()
            .first()
            .copied()
            .ok_or_else(|| raise(error!(Argument, "an array with no axes has no length")))
    }

    /// A new array with the same values.
    fn copy(&self) -> PyResult<Wrapped> {
        guard(|| self.array().copy()).map(Wrapped)
    }

    /// A copy in another dtype. With `copy=False`, the array itself if it has that dtype.
    #[pyo3(signature = (dtype, copy = true))]
    fn astype<'py>(
        this: &Bound<'py, Self>,
        dtype: &Object<'_>,
        #[pyo3(from_py_with = convert::flag)] copy: bool,
    ) -> PyResult<Bound<'py, Self>> {
        let (array, dtype) = (this.get().array(), convert::dtype(dtype)?);
        if !copy && dtype == array.dtype() {
            return Ok(this.clone());
        }
        Wrapped(guard(|| array.astype_in_layout(dtype))?).into_pyobject(this.py())
    }

    /// Copies into an array of the same shape, converting to its dtype, or onto a context.
    /// Returns the copy.
    fn copyto<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        let Ok(target) = other.cast::<Self>().map(|target| target.get().array()) else {
            let device = convert::device(other)?;
            return Wrapped(guard(|| self.array().to_device(device))?)
                .into_bound_py_any(other.py());
        };
        let copy = || {
            rules::same(self.array().shape(), target.shape())
                .and_then(|_| target.assign(self.array()))
        };
        guard(|| copy().map_err(|error| error.named("copyto")))?;
        Ok(other.clone())
    }

    /// A view in another shape, with the codes that `nd.reshape` describes.
    #[pyo3(signature = (*extents, shape = None, reverse = false))]
    fn reshape(
        &self,
        extents: &Bound<'_, PyTuple>,
        shape: Option<Object<'_>>,
        #[pyo3(from_py_with = convert::flag)] reverse: bool,
    ) -> PyResult<Self> {
        let given = match (extents.len(), shape) {
            (0, Some(shape)) => shape,
            (1, None) => extents.get_item(0)?,
            (2.., None) => extents.clone().into_any(),
            _ => {
                return Err(raise(
                    error!(Argument, "give the shape once").named("reshape"),
                ));
            }
        };
        let refusal =
            || raise(error!(Value, "the shape must be integers, not {given:?}").named("reshape"));
        let codes = convert::ints(&given).ok_or_else(refusal)?;
        guard(|| ndweave_mxnet::reshape(self.array(), &codes, reverse)).map(Self::from)
    }
}
