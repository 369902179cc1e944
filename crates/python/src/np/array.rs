//! The `ndarray` class. Its methods that are not on a hot path are written in Python.

use ndweave_array::formula::Arg;
use ndweave_array::ops::ufunc::{Ufunc, check_fits, named};
use ndweave_array::{Array, Index};
use ndweave_layout::{Dims, error, rules};
use pyo3::prelude::*;
use pyo3::pyclass::CompareOp;
use pyo3::types::{PyDict, PyTuple};

use super::values::{
    Given, Ints, Object, as_positions, assigned, index_part, is_operand, operand, wrap,
};
use crate::array::{NDArray, infix_methods};
use crate::error::{guard, raise};
use crate::index;
use crate::numpy::Numpy;
use crate::once::intern;

/// A mutable n-dimensional array with NumPy's semantics.
///
/// Calls return at once, and the work is fused and done on other threads. Whatever reads an array
/// sees every earlier call as complete. Make one with `np.array`, `np.zeros` and their like.
///
/// >>> a = np.arange(6).reshape(2, 3)
/// >>> a.T[::2] *= 10
/// >>> a, a.sum(), a.dtype
/// (array([[ 0,  1, 20],
///        [30,  4, 50]]), array(105), dtype('int64'))
#[pyclass(frozen, extends = NDArray, name = "ndarray", module = "ndweave.np")]
pub struct NpArray;

type This<'py> = Bound<'py, NpArray>;

#[inline]
fn array<'a>(this: &'a This<'_>) -> &'a Array {
    this.as_super().get().array()
}

#[inline]
fn unary<'py>(this: &This<'py>, function: &Ufunc) -> PyResult<Object<'py>> {
    let result = guard(|| function.apply(&[Arg::Array(array(this))], None))?;
    wrap(this.py(), result.unwrap_or_default())
}

#[inline]
fn binary<'py>(
    this: &This<'py>,
    function: &Ufunc,
    other: &Object<'py>,
    reversed: bool,
) -> PyResult<Object<'py>> {
    let (py, array) = (this.py(), array(this));
    if !is_operand(other)? {
        return Ok(py.NotImplemented().into_bound(py));
    }
    let other = operand(other, || array.device())?;
    let args = match reversed {
        true => [other.arg(), Arg::Array(array)],
        false => [Arg::Array(array), other.arg()],
    };
    wrap(
        py,
        guard(|| function.apply(&args, None))?.unwrap_or_default(),
    )
}

#[inline]
fn in_place(this: &This<'_>, function: &Ufunc, other: &Object<'_>) -> PyResult<()> {
    let array = array(this);
    let other = operand(other, || array.device())?;
    guard(|| {
        function
            .apply(&[Arg::Array(array), other.arg()], Some(array))
            .map(drop)
    })
}

fn power<'py>(
    this: &This<'py>,
    other: &Object<'py>,
    modulo: Option<Object<'py>>,
    reversed: bool,
) -> PyResult<Object<'py>> {
    match modulo {
        Some(_) => Ok(this.py().NotImplemented().into_bound(this.py())),
        None => binary(this, &named::power, other, reversed),
    }
}

fn matmul<'py>(this: &This<'py>, other: &Object<'py>, reversed: bool) -> PyResult<Object<'py>> {
    let (py, array) = (this.py(), array(this));
    if !is_operand(other)? {
        return Ok(py.NotImplemented().into_bound(py));
    }
    let other: Given = ndweave_array::with_device(array.device(), || other.extract())?;
    let (a, b) = if reversed {
        (&*other, array)
    } else {
        (array, &*other)
    };
    wrap(py, guard(|| a.matmul(b))?)
}

/// With -1 for one extent that follows from the others.
pub fn reshape(array: &Array, shape: &[isize]) -> ndweave_layout::Result<Array> {
    let extents: Dims<_> = shape
        .iter()
        .map(|&extent| usize::try_from(extent).ok())
        .collect();
    let shape = rules::reshaped(array.shape(), &extents).map_err(|error| error.named("reshape"))?;
    array.reshape(&shape)
}

infix_methods! {
    NpArray, binary, in_place;
    named::add: __add__ __radd__ __iadd__,
    named::subtract: __sub__ __rsub__ __isub__,
    named::multiply: __mul__ __rmul__ __imul__,
    named::divide: __truediv__ __rtruediv__ __itruediv__,
    named::floor_divide: __floordiv__ __rfloordiv__ __ifloordiv__,
    named::remainder: __mod__ __rmod__ __imod__,
    named::bitwise_and: __and__ __rand__ __iand__,
    named::bitwise_or: __or__ __ror__ __ior__,
    named::bitwise_xor: __xor__ __rxor__ __ixor__,
    named::left_shift: __lshift__ __rlshift__ __ilshift__,
    named::right_shift: __rshift__ __rrshift__ __irshift__,
}

#[pymethods]
impl NpArray {
    // Pickles pass `None`, and then fill the array in.
    #[new]
    fn new(handle: &Object<'_>) -> PyResult<PyClassInitializer<Self>> {
        let refusal = |_| {
            raise(error!(
                Argument,
                "make an ndarray with np.array, np.empty or their like"
            ))
        };
        Ok(PyClassInitializer::from(NDArray::new(handle).map_err(refusal)?).add_subclass(Self))
    }

    fn __pow__<'py>(
        this: &Bound<'py, Self>,
        other: &Object<'py>,
        modulo: Option<Object<'py>>,
    ) -> PyResult<Object<'py>> {
        power(this, other, modulo, false)
    }

    fn __rpow__<'py>(
        this: &Bound<'py, Self>,
        other: &Object<'py>,
        modulo: Option<Object<'py>>,
    ) -> PyResult<Object<'py>> {
        power(this, other, modulo, true)
    }

    fn __ipow__(
        this: &Bound<'_, Self>,
        other: &Object<'_>,
        _modulo: Option<Object<'_>>,
    ) -> PyResult<()> {
        in_place(this, &named::power, other)
    }

    fn __matmul__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<Object<'py>> {
        matmul(this, other, false)
    }

    fn __rmatmul__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<Object<'py>> {
        matmul(this, other, true)
    }

    fn __richcmp__<'py>(
        this: &Bound<'py, Self>,
        other: &Object<'py>,
        comparison: CompareOp,
    ) -> PyResult<Object<'py>> {
        let function = match comparison {
            CompareOp::Lt => &named::less,
            CompareOp::Le => &named::less_equal,
            CompareOp::Eq => &named::equal,
            CompareOp::Ne => &named::not_equal,
            CompareOp::Gt => &named::greater,
            CompareOp::Ge => &named::greater_equal,
        };
        binary(this, function, other, false)
    }

    fn __neg__<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        unary(this, &named::negative)
    }

    fn __pos__<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        unary(this, &named::positive)
    }

    fn __abs__<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        unary(this, &named::absolute)
    }

    fn __invert__<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        unary(this, &named::invert)
    }

    fn __getitem__<'py>(this: &Bound<'py, Self>, key: &Object<'py>) -> PyResult<Object<'py>> {
        let read = |index: &[Index]| {
            let part = match as_positions(index, array(this).ndim())? {
                Some(positions) => array(this).index(&positions)?,
                None => array(this).index(index)?,
            };
            // NumPy gives one element as a scalar, which no later write changes.
            let is_element = part.ndim() == 0 && index.iter().all(|it| matches!(it, Index::At(_)));
            if is_element { part.copy() } else { Ok(part) }
        };
        wrap(
            this.py(),
            index::with_parts(key, index_part, |index| guard(|| read(index)))?,
        )
    }

    fn __setitem__(this: &Bound<'_, Self>, key: &Object<'_>, value: &Object<'_>) -> PyResult<()> {
        let array = array(this);
        let value = assigned(value, array)?;
        if let Arg::Scalar(number) = value.arg() {
            check_fits(number, array.dtype()).map_err(|error| raise(error.named("assign")))?;
        }
        index::with_parts(key, index_part, |index| {
            guard(|| array.assign_at(index, value))
        })
    }

    /// The type of the elements, as a `numpy.dtype`.
    #[getter]
    fn dtype(this: &Bound<'_, Self>) -> PyResult<&'static Py<PyAny>> {
        Ok(Numpy::get(this.py())?.dtype_of(array(this).dtype()))
    }

    /// The step along each axis, in bytes.
    #[getter]
    fn strides<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyTuple>> {
        let (strides, size) = (array(this).strides(), array(this).dtype().size() as isize);
        PyTuple::new(this.py(), strides.iter().map(|stride| stride * size))
    }

    /// A view with the axes reversed.
    #[getter(T)]
    fn transposed<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        wrap(this.py(), array(this).transpose())
    }

    /// The array that receives this variable's gradient, or None. See `attach_grad`.
    #[getter]
    fn grad<'py>(this: &Bound<'py, Self>) -> PyResult<Option<Object<'py>>> {
        let as_it_can_be = |grad: Array| match grad.is_sparse() {
            true => crate::array::Wrapped(grad)
                .into_pyobject(this.py())
                .map(Bound::into_any),
            false => wrap(this.py(), grad),
        };
        array(this).grad().map(as_it_can_be).transpose()
    }

    #[setter]
    fn set_grad(this: &Bound<'_, Self>, values: &Object<'_>) -> PyResult<()> {
        let values = ndweave_array::with_device(array(this).device(), || match values.cast() {
            Ok(own) => Ok(NDArray::array(own.get()).clone()),
            Err(_) => values.extract().map(|given: Given| given.0),
        })?;
        guard(|| ndweave_array::autograd::assign_grad(array(this), &values))
    }

    /// A view of the same elements, through which no gradient passes.
    fn detach<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        wrap(this.py(), array(this).detach())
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
        let shape = match extents.len() {
            0 => return Err(raise(error!(Argument, "give a shape").named("reshape"))),
            1 => extents.get_item(0)?,
            _ => extents.clone().into_any(),
        };
        if options.is_some() {
            return this.call_method(intern!(this.py(), "_reshape_with"), (shape,), options);
        }
        let shape: Ints = shape.extract()?;
        wrap(this.py(), guard(|| reshape(array(this), &shape))?)
    }
}
