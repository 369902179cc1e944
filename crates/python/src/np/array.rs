//! The `ndarray` class. Its methods that are not on a hot path are written in Python.

use std::sync::atomic::{AtomicBool, Ordering};

use ndweave_array::Array;
use ndweave_array::exchange::Export;
use ndweave_layout::{Dims, error, rules};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::dialect::is_mxnet_dialect;
use super::dispatch::Role;
use super::scalar::{LazyScalar, is_nested_call, lazy_scalar};
use super::values::{ArrayArg, IntsArg, Object, wrap, wrap_as};
use crate::array::NDArray;
use crate::convert;
use crate::error::{guard, raise};
use crate::numpy::Numpy;
use crate::once::intern;

/// A mutable n-dimensional array with NumPy's semantics.
///
/// Calls return at once, and the work is fused and done on other threads. Whatever reads an array
/// sees every earlier call as complete. Make one with `np.array`, `np.zeros` and their like.
///
/// >>> a = np.arange(6).reshape(2, 3)
/// >>> a.T[::2] *= 10
/// >>> a, a.sum().item(), a.dtype
/// (array([[ 0,  1, 20],
///        [30,  4, 50]]), 105, dtype('int64'))
#[pyclass(frozen, subclass, extends = NDArray, name = "ndarray", module = "ndweave.np")]
#[derive(Default)]
pub struct NpArray {
    /// For a view, the object that owns the elements. See also `Extras::base`.
    base: Option<Py<PyAny>>,
}

/// Whether any array has been the standard's. Most programs have none, and skip the check.
static HAS_ARRAY_API: AtomicBool = AtomicBool::new(false);

pub type This<'py> = Bound<'py, NpArray>;

#[inline(always)]
pub fn array<'a>(this: &'a This<'_>) -> &'a Array {
    this.as_super().get().array()
}

impl NpArray {
    /// The object for one part of an array's elements. That of a scalar is one too.
    fn part<'py>(this: &This<'py>, parts: Array) -> PyResult<Object<'py>> {
        match this.is_instance_of::<LazyScalar>() {
            true => lazy_scalar(this.py(), parts),
            false => wrap_derived(this, parts),
        }
    }

    /// Whether it came from the Array API standard's namespace, or from operators and indexing on
    /// such an array. Those then follow the standard: they give arrays in place of NumPy's scalars,
    /// and `//` is its `floor_divide`.
    #[inline]
    pub fn is_array_api(this: &This<'_>) -> bool {
        let extras = this.as_super().get().extras();
        extras.is_some_and(|it| it.is_array_api.load(Ordering::Relaxed))
    }

    /// Whether any of the operands [is the standard's](Self::is_array_api).
    #[inline(always)]
    pub fn any_is_array_api(operands: &[&Object<'_>]) -> bool {
        HAS_ARRAY_API.load(Ordering::Relaxed)
            && (operands.iter().filter_map(|it| it.cast::<Self>().ok())).any(Self::is_array_api)
    }

    pub fn mark_array_api(array: &Object<'_>) {
        if let Ok(array) = array.cast::<Self>() {
            HAS_ARRAY_API.store(true, Ordering::Relaxed);
            let extras = array.as_super().get().extras_or_new();
            extras.is_array_api.store(true, Ordering::Relaxed);
        }
    }

    /// The object that owns the elements, unless this one does.
    #[inline]
    fn owner<'a>(this: &'a This<'_>) -> Option<&'a Py<PyAny>> {
        (this.get().base.as_ref()).or_else(|| this.as_super().get().extras()?.base.get())
    }

    /// The base of any view of this array.
    #[inline]
    fn base_for_views(this: &This<'_>) -> Py<PyAny> {
        let base = Self::owner(this).unwrap_or(this.as_any().as_unbound());
        base.clone_ref(this.py())
    }

    /// Notes that `this` is a view of `original`.
    pub fn set_base(this: &This<'_>, original: &Object<'_>) {
        let base = || match original.cast::<Self>() {
            Ok(original) => Self::base_for_views(original),
            Err(_) => original.clone().unbind(),
        };
        this.as_super().get().extras_or_new().base.get_or_init(base);
    }
}

/// Wraps the result of indexing or reshaping `this`, and sets its `base` if it is a view.
#[inline(always)]
pub fn wrap_derived<'py>(this: &This<'py>, result: Array) -> PyResult<Object<'py>> {
    let is_view = result.shares_buffer(array(this)) && !is_nested_call();
    let base = is_view.then(|| NpArray::base_for_views(this));
    let derived = wrap_as(this.py(), result, NpArray { base })?;
    if NpArray::is_array_api(this) {
        NpArray::mark_array_api(&derived);
    }
    Ok(derived)
}

/// As [`wrap_derived`], but in MXNet's dialect, where these operations copy, it wraps a copy.
#[inline]
pub fn view_or_copy<'py>(this: &This<'py>, view: Array) -> PyResult<Object<'py>> {
    match is_mxnet_dialect() && !is_nested_call() {
        true => wrap(this.py(), guard(|| view.copy())?),
        false => wrap_derived(this, view),
    }
}

/// With -1 for one extent that follows from the others.
pub fn reshape(array: &Array, shape: &[isize]) -> ndweave_layout::Result<Array> {
    if shape.iter().all(|&extent| extent >= 0) {
        let shape: Dims<_> = shape.iter().map(|&extent| extent as usize).collect();
        return array.reshape(&shape);
    }
    let extents: Dims<_> = shape
        .iter()
        .map(|&extent| usize::try_from(extent).ok())
        .collect();
    let shape = rules::reshaped(array.shape(), &extents).map_err(|error| error.named("reshape"))?;
    array.reshape(&shape)
}

/// An array without data, which unpickling then fills in with `__setstate__`.
#[pyfunction]
pub fn unpickling_placeholder(py: Python<'_>) -> PyResult<This<'_>> {
    let array = NDArray::new(py.None().bind(py))?;
    Bound::new(
        py,
        PyClassInitializer::from(array).add_subclass(NpArray::default()),
    )
}

#[pymethods]
impl NpArray {
    /// The type of the elements, as a `numpy.dtype`.
    #[getter]
    fn dtype(this: &Bound<'_, Self>) -> PyResult<&'static Py<PyAny>> {
        Ok(Numpy::get(this.py())?.dtype_of(array(this).dtype()))
    }

    /// The extent of each axis. Setting it reshapes this very array, which must need no copy.
    #[getter]
    fn shape<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(this.py(), array(this).shape())
    }

    #[setter]
    fn set_shape(this: &Bound<'_, Self>, shape: IntsArg) -> PyResult<()> {
        let view = guard(|| reshape(array(this), &shape))?;
        if !view.shares_buffer(array(this)) {
            let message = "no view of these strides has that shape; use `reshape`, which copies";
            return Err(pyo3::exceptions::PyAttributeError::new_err(message));
        }
        Self::_rebind_to(this, ArrayArg(view))
    }

    /// Makes this object stand for `other`, a contiguous array or a reshaped view of this one.
    fn _rebind_to(this: &Bound<'_, Self>, other: ArrayArg) -> PyResult<()> {
        if array(this).grad().is_some() || this.is_instance_of::<LazyScalar>() {
            let why = error!(
                Value,
                "a variable or a scalar keeps its shape; use `reshape`"
            );
            return Err(raise(why.named("shape")));
        }
        let object = this.as_super().get();
        let strides = other.strides().iter().map(|&it| it as usize);
        let identity = [ndweave_array::buffer_id(&other), other.dtype() as usize];
        let place = identity.into_iter().chain(other.shape().iter().copied());
        let is_read_only = !ndweave_array::exchange::is_writable(array(this));
        object.switch_to(place.chain(strides).collect(), other.0);
        ndweave_array::set_read_only(array(this), is_read_only);
        Ok(())
    }

    /// The step along each axis, in bytes.
    #[getter]
    fn strides<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyTuple>> {
        let (strides, size) = (array(this).strides(), array(this).dtype().size() as isize);
        PyTuple::new(this.py(), strides.iter().map(|stride| stride * size))
    }

    /// For a view, the array or other object that owns the elements, and otherwise None.
    #[getter]
    fn base(this: &Bound<'_, Self>) -> Option<Py<PyAny>> {
        Self::owner(this).map(|it| it.clone_ref(this.py()))
    }

    fn _set_base(this: &Bound<'_, Self>, original: &Object<'_>) {
        Self::set_base(this, original);
    }

    /// From now on, each call on this array's memory finishes before it returns.
    fn _expose(this: &Bound<'_, Self>) -> PyResult<()> {
        let base = Self::owner(this).map(|it| it.bind(this.py()));
        let owner = base.and_then(|it| it.cast::<Self>().ok()).unwrap_or(this);
        let kept = &owner.as_super().get().extras_or_new().export;
        if kept.get().is_none() {
            let export = guard(|| Export::new(array(this)))?;
            kept.get_or_init(|| export);
        }
        Ok(())
    }

    /// A view with the axes reversed.
    #[getter(T)]
    fn transposed<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        view_or_copy(this, array(this).transpose())
    }

    /// A view of the real parts. For a real array, that is the array itself.
    #[getter]
    fn real<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        match array(this).dtype().is_complex() {
            true => Self::part(this, guard(|| array(this).real())?),
            false => Ok(this.clone().into_any()),
        }
    }

    #[setter]
    fn set_real(this: &Bound<'_, Self>, values: &Object<'_>) -> PyResult<()> {
        Self::real(this)?.set_item(this.py().Ellipsis(), values)
    }

    /// A view of the imaginary parts. For a real array, it is read-only zeros.
    #[getter]
    fn imag<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        let parts = guard(|| array(this).imag())?;
        if !array(this).dtype().is_complex() {
            ndweave_array::set_read_only(&parts, true);
        }
        Self::part(this, parts)
    }

    #[setter]
    fn set_imag(this: &Bound<'_, Self>, values: &Object<'_>) -> PyResult<()> {
        match array(this).dtype() {
            complex if complex.is_complex() => {
                Self::imag(this)?.set_item(this.py().Ellipsis(), values)
            }
            real => Err(raise(
                error!(Argument, "an array of {real} has no imaginary parts to set").named("imag"),
            )),
        }
    }

    /// The array that receives this variable's gradient, or None. See `attach_grad`.
    #[getter]
    fn grad<'py>(this: &Bound<'py, Self>) -> PyResult<Option<Object<'py>>> {
        let wrap_gradient = |grad: Array| match grad.is_sparse() {
            true => crate::array::Wrapped(grad)
                .into_pyobject(this.py())
                .map(Bound::into_any),
            false => wrap(this.py(), grad),
        };
        array(this).grad().map(wrap_gradient).transpose()
    }

    #[setter]
    fn set_grad(this: &Bound<'_, Self>, values: &Object<'_>) -> PyResult<()> {
        let values = ndweave_array::with_device(array(this).device(), || match values.cast() {
            Ok(own) => Ok(NDArray::array(own.get()).clone()),
            Err(_) => values.extract().map(|given: ArrayArg| given.0),
        })?;
        guard(|| ndweave_array::autograd::assign_grad(array(this), &values))
    }

    /// A view of the same elements, through which no gradient passes.
    fn detach<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        match this.is_instance_of::<LazyScalar>() {
            true => lazy_scalar(this.py(), array(this).detach()),
            false => wrap_derived(this, array(this).detach()),
        }
    }

    /// An `NDArray` with the same elements and the same history.
    fn as_nd_ndarray(this: &Bound<'_, Self>) -> NDArray {
        array(this).clone().into()
    }

    /// See `np.reshape`. The shape is a tuple or several integers.
    #[pyo3(signature = (*extents, **options))]
    fn reshape<'py>(
        this: &Bound<'py, Self>,
        extents: &Bound<'py, PyTuple>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        if let (1.., None) = (extents.len(), options)
            && let Some(shape) = convert::plain_ints(extents)
        {
            return view_or_copy(this, guard(|| reshape(array(this), &shape))?);
        }
        let shape = match extents.len() {
            0 => return Err(raise(error!(Argument, "give a shape").named("reshape"))),
            1 => extents.get_item(0)?,
            _ => extents.clone().into_any(),
        };
        let shape = match convert::plain_ints(&shape) {
            Some(shape) if options.is_none() => shape,
            _ if options.is_none() && (is_nested_call() || Role::Integers.takes(&shape)?) => {
                shape.extract::<IntsArg>()?.0
            }
            _ => return this.call_method(intern!(this.py(), "_reshape_with"), (shape,), options),
        };
        view_or_copy(this, guard(|| reshape(array(this), &shape))?)
    }

    /// A new array with the same values, in row-major order unless another is given.
    #[pyo3(signature = (*args, **options), text_signature = "(self, order='C')")]
    fn copy<'py>(
        this: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        match args.is_empty() && options.is_none() {
            true => wrap(this.py(), guard(|| array(this).copy())?),
            false => this.call_method(intern!(this.py(), "_copy_with"), args, options),
        }
    }

    fn __len__(this: &Bound<'_, Self>) -> PyResult<usize> {
        this.as_super().get().__len__()
    }
}
