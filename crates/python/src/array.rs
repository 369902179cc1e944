//! The `NDArray` class. Its methods that are operators come from the table, and those that are not
//! on a hot path are written in Python.

use std::sync::{LazyLock, OnceLock};

use ndweave_array::formula::Arg;
use ndweave_array::ops::unary::{ABS, NEG};
use ndweave_array::sparse::fall_back;
use ndweave_array::{Array, host};
use ndweave_layout::{DType, Result, Scalar, error, rules};
use ndweave_mxnet::arithmetic::{self, *};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::pyclass::CompareOp;
use pyo3::types::{PyDict, PyTuple};

use crate::error::{guard, raise};
use crate::exchange::{buffer, pickle};
use crate::numpy::{self, Numpy};
use crate::sparse::Wrapped;
use crate::{convert, index};

type Object<'py> = Bound<'py, PyAny>;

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
pub struct NDArray(State, pub crate::moves::Moves);

enum State {
    Made(Array),
    /// Made by `NDArray(None)` and filled in later, as MXNet's pickles and the sparse classes are.
    Unpickled(Box<OnceLock<Array>>),
}

impl From<Array> for NDArray {
    #[inline]
    fn from(array: Array) -> Self {
        Self(State::Made(array), Default::default())
    }
}

/// Wraps the result of a call that was given no `out`.
#[inline]
pub fn fresh(call: impl FnOnce() -> Result<Option<Array>>) -> PyResult<Wrapped> {
    guard(call).map(|array| Wrapped(array.unwrap_or_default()))
}

impl NDArray {
    #[inline]
    pub fn array(&self) -> &Array {
        self.1.current().unwrap_or_else(|| self.unmoved())
    }

    #[inline]
    pub fn unmoved(&self) -> &Array {
        static NONE: LazyLock<Array> = LazyLock::new(Array::none);
        match &self.0 {
            State::Made(array) => array,
            State::Unpickled(array) => array.get().unwrap_or_else(|| &NONE),
        }
    }

    #[inline]
    fn binary<'py>(
        &self,
        op: &Arithmetic,
        other: &Object<'py>,
        reversed: bool,
    ) -> PyResult<Object<'py>> {
        let py = other.py();
        let Some(other) = convert::operand(other, || self.array().device())? else {
            return Ok(py.NotImplemented().into_bound(py));
        };
        let (this, other) = (Arg::Array(self.array()), other.arg());
        let (left, right) = if reversed {
            (other, this)
        } else {
            (this, other)
        };
        fresh(|| op.apply_infix(left, right))?.into_bound_py_any(py)
    }

    #[inline]
    fn in_place(&self, op: &Arithmetic, other: &Object<'_>) -> PyResult<()> {
        let other = convert::required_operand(other, op.name, || self.array().device())?;
        guard(|| {
            op.apply(Arg::Array(self.array()), other.arg(), Some(self.array()))
                .map(drop)
        })
    }

    fn matmul<'py>(&self, other: &Object<'py>, reversed: bool) -> PyResult<Object<'py>> {
        let (py, operand) = (
            other.py(),
            convert::operand(other, || self.array().device())?,
        );
        let Some(other) = operand.as_ref().and_then(|operand| operand.arg().array()) else {
            return Ok(py.NotImplemented().into_bound(py));
        };
        let operands = if reversed {
            [other, self.array()]
        } else {
            [self.array(), other]
        };
        fresh(|| Ok(ndweave_mxnet::invoke("matmul", &operands, &[])?.pop()))?.into_bound_py_any(py)
    }

    fn power<'py>(
        &self,
        other: &Object<'py>,
        modulo: Option<Object<'py>>,
        reversed: bool,
    ) -> PyResult<Object<'py>> {
        match modulo {
            Some(_) => Ok(other.py().NotImplemented().into_bound(other.py())),
            None => self.binary(&POWER, other, reversed),
        }
    }

    pub fn fill_in(&self, array: Array) -> PyResult<()> {
        match &self.0 {
            State::Unpickled(empty) if empty.set(array).is_ok() => Ok(()),
            _ => Err(raise(error!(
                Value,
                "only a new NDArray(None) can be given a state"
            ))),
        }
    }

    fn scalar(&self) -> PyResult<Scalar> {
        guard(|| host::scalar(self.array()))
    }
}

#[pymethods]
impl NDArray {
    fn __add__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(&PLUS, other, false)
    }

    fn __radd__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(&PLUS, other, true)
    }

    fn __iadd__(&self, other: &Object<'_>) -> PyResult<()> {
        self.in_place(&PLUS, other)
    }

    fn __sub__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(&MINUS, other, false)
    }

    fn __rsub__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(&MINUS, other, true)
    }

    fn __isub__(&self, other: &Object<'_>) -> PyResult<()> {
        self.in_place(&MINUS, other)
    }

    fn __mul__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(&TIMES, other, false)
    }

    fn __rmul__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(&TIMES, other, true)
    }

    fn __imul__(&self, other: &Object<'_>) -> PyResult<()> {
        self.in_place(&TIMES, other)
    }

    fn __truediv__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(&DIVIDE, other, false)
    }

    fn __rtruediv__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(&DIVIDE, other, true)
    }

    fn __itruediv__(&self, other: &Object<'_>) -> PyResult<()> {
        self.in_place(&DIVIDE, other)
    }

    fn __floordiv__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(&DIVIDE_DOWN, other, false)
    }

    fn __rfloordiv__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(&DIVIDE_DOWN, other, true)
    }

    fn __ifloordiv__(&self, other: &Object<'_>) -> PyResult<()> {
        self.in_place(&DIVIDE_DOWN, other)
    }

    fn __mod__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(&MODULO, other, false)
    }

    fn __rmod__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(&MODULO, other, true)
    }

    fn __imod__(&self, other: &Object<'_>) -> PyResult<()> {
        self.in_place(&MODULO, other)
    }

    fn __and__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(&AND, other, false)
    }

    fn __rand__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(&AND, other, true)
    }

    fn __iand__(&self, other: &Object<'_>) -> PyResult<()> {
        self.in_place(&AND, other)
    }

    fn __or__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(&OR, other, false)
    }

    fn __ror__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(&OR, other, true)
    }

    fn __ior__(&self, other: &Object<'_>) -> PyResult<()> {
        self.in_place(&OR, other)
    }

    fn __xor__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(&XOR, other, false)
    }

    fn __rxor__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(&XOR, other, true)
    }

    fn __ixor__(&self, other: &Object<'_>) -> PyResult<()> {
        self.in_place(&XOR, other)
    }

    // As in MXNet, `**=` rebinds the name and leaves the old elements alone.
    fn __pow__<'py>(
        &self,
        other: &Object<'py>,
        modulo: Option<Object<'py>>,
    ) -> PyResult<Object<'py>> {
        self.power(other, modulo, false)
    }

    fn __rpow__<'py>(
        &self,
        other: &Object<'py>,
        modulo: Option<Object<'py>>,
    ) -> PyResult<Object<'py>> {
        self.power(other, modulo, true)
    }

    fn __matmul__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.matmul(other, false)
    }

    fn __rmatmul__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.matmul(other, true)
    }

    fn __richcmp__<'py>(
        &self,
        other: &Object<'py>,
        comparison: CompareOp,
    ) -> PyResult<Object<'py>> {
        let op = match comparison {
            CompareOp::Lt => &LESSER,
            CompareOp::Le => &LESSER_EQUAL,
            CompareOp::Eq => &EQUAL,
            CompareOp::Ne => &NOT_EQUAL,
            CompareOp::Gt => &GREATER,
            CompareOp::Ge => &GREATER_EQUAL,
        };
        self.binary(op, other, false)
    }

    fn __neg__(&self) -> PyResult<Wrapped> {
        fresh(|| arithmetic::unary(&NEG, self.array(), None))
    }

    fn __pos__(&self) -> PyResult<Wrapped> {
        self.copy()
    }

    fn __abs__(&self) -> PyResult<Wrapped> {
        fresh(|| arithmetic::unary(&ABS, self.array(), None))
    }

    fn __invert__(&self) -> PyResult<Wrapped> {
        fresh(|| arithmetic::invert(self.array(), None))
    }

    #[new]
    pub fn new(handle: &Object<'_>) -> PyResult<Self> {
        let refusal = || {
            raise(error!(
                Argument,
                "make an NDArray with nd.array, nd.zeros or their like"
            ))
        };
        handle
            .is_none()
            .then(|| Self(State::Unpickled(Box::default()), Default::default()))
            .ok_or_else(refusal)
    }

    /// Makes NumPy's operators leave mixed arithmetic to this class.
    #[classattr]
    fn __array_priority__() -> f64 {
        1000.0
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

    fn __len__(&self) -> PyResult<usize> {
        self.array()
            .shape()
            .first()
            .copied()
            .ok_or_else(|| raise(error!(Argument, "an array with no axes has no length")))
    }

    fn __getitem__(&self, key: &Object<'_>) -> PyResult<Wrapped> {
        index::with_parts(key, index::from_values, |index| {
            guard(|| ndweave_mxnet::get_item(self.array(), index))
        })
        .map(Wrapped)
    }

    fn __setitem__(&self, key: &Object<'_>, value: &Object<'_>) -> PyResult<()> {
        let value = convert::operand(value, Default::default)?
            .map_or_else(|| numpy::copy_in(value).map(Into::into), Ok)?;
        index::with_parts(key, index::from_values, |index| {
            guard(|| ndweave_mxnet::set_item(self.array(), index, value))
        })
    }

    fn __bool__(&self) -> PyResult<bool> {
        let size = self.array().size();
        if size > 1 {
            return Err(raise(error!(
                Value,
                "the truth of an array with {size} elements is ambiguous; use any() or all()"
            )));
        }
        Ok(size == 1 && self.scalar()?.to_f64() != 0.0)
    }

    fn __float__(&self) -> PyResult<f64> {
        Ok(self.scalar()?.to_f64())
    }

    fn __int__<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.item(py)?.call_method0("__int__")
    }

    /// Waits for an array with one element, and returns that as a Python number.
    fn item<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        numpy::item(py, self.scalar()?)
    }

    /// Waits for an array with one element, and returns that as a NumPy scalar.
    fn asscalar<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let dtype = Some(self.array().dtype())
            .filter(|&dtype| dtype != DType::BF16)
            .unwrap_or(DType::F32);
        Numpy::get(py)?
            .type_of(dtype)
            .bind(py)
            .call1((self.item(py)?,))
    }

    /// Waits for the array, and returns a NumPy copy. NumPy has no bfloat16, so that gives float32.
    fn asnumpy<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        numpy::copy_out(py, self.array())
    }

    /// Waits for every earlier write to the array, and raises if one failed.
    fn wait_to_read(&self) -> PyResult<()> {
        guard(|| self.array().wait_to_read())
    }

    /// Waits for every earlier read and write of the array, and raises if a write failed.
    fn wait_to_write(&self) -> PyResult<()> {
        guard(|| self.array().wait_to_write())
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

    /// A view of the same elements, through which no gradient passes.
    fn detach(&self) -> Wrapped {
        Wrapped(self.array().detach())
    }

    /// The array that receives this variable's gradient, or None. See `attach_grad`.
    #[getter]
    fn grad(&self) -> Option<Wrapped> {
        self.array().grad().map(Wrapped)
    }

    /// Whether a backward pass has written `grad` since this was last set to False.
    #[getter(_fresh_grad)]
    fn has_fresh_grad(&self) -> bool {
        self.array().has_fresh_grad()
    }

    #[setter(_fresh_grad)]
    fn set_fresh_grad(&self, #[pyo3(from_py_with = convert::flag)] is_fresh: bool) -> PyResult<()> {
        guard(|| self.array().set_fresh_grad(is_fresh))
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

    fn __getstate__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        pickle::record_state(py, self.array())
    }

    fn __setstate__(&self, state: &Object<'_>) -> PyResult<()> {
        pickle::restore(state)?.map_or(Ok(()), |array| self.fill_in(array))
    }

    #[allow(unsafe_code)]
    unsafe fn __getbuffer__(
        this: Bound<'_, Self>,
        view: *mut pyo3::ffi::Py_buffer,
        flags: std::ffi::c_int,
    ) -> PyResult<()> {
        // SAFETY: Python passes room for a view.
        unsafe { buffer::fill(this, view, flags) }
    }

    #[allow(unsafe_code)]
    unsafe fn __releasebuffer__(&self, view: *mut pyo3::ffi::Py_buffer) {
        // SAFETY: Python passes a view that `__getbuffer__` filled, once.
        unsafe { buffer::release(view) }
    }
}
