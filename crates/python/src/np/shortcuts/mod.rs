//! Shortcuts: the usual forms of the functions that loops call, taken straight to their operators.
//!
//! Python code in front of a call costs more than NumPy's whole call on a small array. A shortcut
//! gives just what the function's implementation in Python would, at any size. It declines every
//! other form of the call, and one that its operator refuses, so it has no errors of its own.

mod arguments;

use ndweave_array::elementwise::binary::CLIP;
use ndweave_array::elementwise::{Arg, WHERE};
use ndweave_array::ops::product::cross;
use ndweave_array::{Array, Order, Side, fft, host, tape};
use ndweave_layout::{DType, Device, Result, Scalar};
use pyo3::prelude::*;

pub use self::arguments::Arguments;
use super::array::{This, array, reshape, wrap_derived};
use super::composed::{self, multiply};
use super::fourier;
use super::functions::{float_for, reduce_as};
use super::literal::copy_quickly;
use super::scalar::scalar_of;
use super::values::{Object, wrap};
use crate::error::guard;
use crate::numpy::{self, Numpy};

pub type Shortcut = for<'a, 'py> fn(&Arguments<'a, 'py>) -> PyResult<Option<Object<'py>>>;

/// `None` if the shortcut declines.
type Taken<'py> = Option<PyResult<Object<'py>>>;

/// The result of an operator, unless it refuses. The operator does not wait, so that it cannot meet a
/// failure of its operands, which is reported only once.
#[inline(always)]
fn attempt(operator: impl FnOnce() -> Result<Array>) -> Option<PyResult<Array>> {
    guard(|| Ok(operator().ok())).transpose()
}

/// A new array.
#[inline(always)]
fn new(py: Python<'_>, operator: impl FnOnce() -> Result<Array>) -> Taken<'_> {
    Some(attempt(operator)?.and_then(|result| wrap(py, result)))
}

/// A new array, or a scalar if it has no axes.
#[inline(always)]
fn new_or_scalar<'py>(
    py: Python<'py>,
    operands: &[&Array],
    operator: impl FnOnce() -> Result<Array>,
) -> Taken<'py> {
    Some(attempt(operator)?.and_then(|result| match result.ndim() {
        0 => scalar_of(py, &result, operands),
        _ => wrap(py, result),
    }))
}

#[inline(always)]
fn view<'py>(this: &This<'py>, operator: impl FnOnce(&Array) -> Result<Array>) -> Taken<'py> {
    Some(attempt(|| operator(array(this)))?.and_then(|result| wrap_derived(this, result)))
}

fn flattened(a: &Array) -> Result<Array> {
    match a.ndim() {
        1 => Ok(a.clone()),
        _ => a.reshape(&[a.size()]),
    }
}

fn reduce<'py>(given: &Arguments<'_, 'py>, name: &str) -> Taken<'py> {
    let [a, axis, keepdims] = given.bind(["a", "axis", "keepdims"], 2)?;
    let (a, axes) = (a.array()?, axis.axes(&keepdims)?);
    new_or_scalar(given.args.py(), &[a], || reduce_as(name, a, axes))
}

fn spread<'py>(given: &Arguments<'_, 'py>, is_root: bool) -> Taken<'py> {
    let [a, axis, ddof, keepdims] = given.bind(["a", "axis", "ddof", "keepdims"], 2)?;
    let (a, axes, ddof) = (a.array()?, axis.axes(&keepdims)?, ddof.int_or(0)?);
    new_or_scalar(given.args.py(), &[a], || match is_root {
        true => float_for(a, a.std(axes, ddof)?),
        false => float_for(a, a.var(axes, ddof)?),
    })
}

/// For a function that works along one axis, or without one on all the elements.
fn along<'py>(
    given: &Arguments<'_, 'py>,
    operator: fn(&Array, isize) -> Result<Array>,
) -> Taken<'py> {
    let [a, axis] = given.bind(["a", "axis"], 2)?;
    let (a, axis) = (a.array()?, axis.axis()?);
    new_or_scalar(given.args.py(), &[a], || match axis {
        Some(axis) => operator(a, axis),
        None => operator(&flattened(a)?, 0),
    })
}

fn arg_extreme<'py>(given: &Arguments<'_, 'py>, greatest: bool) -> Taken<'py> {
    if let Some([a]) = given.bind([""], 1)
        && let Some(position) = host::try_arg_extreme(a.array()?, greatest)
    {
        return Some(Numpy::loaded().new_scalar(given.args.py(), position as u64, DType::I64));
    }
    along(
        given,
        if greatest {
            Array::argmax
        } else {
            Array::argmin
        },
    )
}

/// The mask of `isclose`, if the operands are floats of one dtype.
fn closeness(given: &Arguments<'_, '_>) -> Option<PyResult<Array>> {
    let [a, b, relative, absolute] = given.bind(["a", "b", "rtol", "atol"], 4)?;
    let (a, b) = (a.array().filter(|it| it.dtype().is_float())?, b.operand()?);
    // A number would first have to be rounded to a 16-bit dtype.
    let is_alike = |b: &Array| b.dtype() == a.dtype();
    (b.arg().array().map_or(a.dtype().size() > 2, is_alike)).then_some(())?;
    let (relative, absolute) = (relative.float_or(1e-5)?, absolute.float_or(1e-8)?);
    attempt(|| a.is_close(b, relative, absolute))
}

/// Python's `bool` for whether all of a mask is true. The mask is never stored.
fn are_all_true(py: Python<'_>, mask: PyResult<Array>) -> PyResult<Object<'_>> {
    let all = mask.and_then(|mask| guard(|| mask.all(..)))?;
    numpy::item(py, guard(|| host::scalar(&all))?)
}

fn is_plain(a: &Array) -> bool {
    a.device() == Device::default()
        && a.dtype() != DType::BF16
        && !a.dtype().is_complex()
        && !tape::is_recording()
}

/// A function of `np.linalg` that waits for its result, so that a singular matrix raises in the call.
fn solved<'py>(
    py: Python<'py>,
    operands: &[&Array],
    operator: impl FnOnce() -> Result<Array>,
) -> Taken<'py> {
    operands
        .iter()
        .all(|it| matches!(it.dtype(), DType::F64 | DType::C128))
        .then_some(())?;
    let checked = |result: Array| guard(|| result.wait_to_read()).and_then(|()| wrap(py, result));
    Some(attempt(operator)?.and_then(checked))
}

fn sort<'py>(
    given: &Arguments<'_, 'py>,
    operator: fn(&Array, isize, Order) -> Result<Array>,
) -> Taken<'py> {
    let [a, axis] = given.bind(["a", "axis"], 2)?;
    let (a, axis) = (a.array()?, axis.int_or(-1)?);
    new(given.args.py(), || operator(a, axis, Order::Ascending))
}

fn transform<'py>(given: &Arguments<'_, 'py>, operator: fourier::Along) -> Taken<'py> {
    let [a, n, axis] = given.bind(["a", "n", "axis"], 3)?;
    let n = n.axis()?.map(usize::try_from).transpose().ok()?;
    let (a, axis) = (
        a.array().filter(|it| it.dtype() != DType::F16)?,
        axis.int_or(-1)?,
    );
    new(given.args.py(), || {
        operator(a, n, axis, fft::Norm::Backward)
    })
}

fn product<'py>(
    given: &Arguments<'_, 'py>,
    operator: fn(&Array, &Array) -> Result<Array>,
) -> Taken<'py> {
    let [a, b] = given.bind(["", ""], 2)?;
    let (a, b) = (a.array()?, b.array()?);
    new_or_scalar(given.args.py(), &[a, b], || operator(a, b))
}

fn join<'py>(
    given: &Arguments<'_, 'py>,
    operator: fn(&[Array], isize) -> Result<Array>,
) -> Taken<'py> {
    let [parts, axis] = given.bind(["", "axis"], 2)?;
    let (parts, axis) = (parts.arrays()?, axis.int_or(0)?);
    new(given.args.py(), || operator(&parts, axis))
}

fn filled(shape: &[usize], value: Option<i64>, dtype: DType) -> Result<Array> {
    match value {
        Some(value) => Array::full(shape, value, dtype),
        None => Array::empty(shape, dtype),
    }
}

fn create<'py>(given: &Arguments<'_, 'py>, value: Option<i64>) -> Taken<'py> {
    let [shape, dtype] = given.bind(["shape", "dtype"], 2)?;
    let (shape, dtype) = (shape.ints()?, dtype.dtype()?.unwrap_or(DType::F64));
    new(given.args.py(), || filled(&shape, value, dtype))
}

fn create_like<'py>(given: &Arguments<'_, 'py>, value: Option<i64>) -> Taken<'py> {
    let [a, dtype] = given.bind(["", "dtype"], 2)?;
    let a = a.array().filter(|it| it.is_contiguous())?;
    let dtype = dtype.dtype()?.unwrap_or(a.dtype());
    new(given.args.py(), || {
        ndweave_array::with_device(a.device(), || filled(a.shape(), value, dtype))
    })
}

/// `array` if it `copies`, and otherwise `asarray`.
fn convert<'py>(given: &Arguments<'_, 'py>, copies: bool) -> Taken<'py> {
    let (py, [object, dtype]) = (given.args.py(), given.bind(["", "dtype"], 2)?);
    let dtype = dtype.dtype()?;
    if let Some(a) = object.array() {
        return match dtype.unwrap_or(a.dtype()) {
            dtype if dtype == a.dtype() && !copies => object.object().cloned().map(Ok),
            dtype => new(py, || a.astype_in_layout(dtype)),
        };
    }
    if dtype.is_none()
        && let Some(rows) = object
            .arrays()
            .filter(|rows| rows.iter().all(|it| it.ndim() > 0))
    {
        return new(py, || Array::stack(&rows, 0));
    }
    let object = object.object()?;
    // `asarray` shares the memory of NumPy's arrays.
    (copies || Numpy::loaded().plain_array(object).is_none()).then_some(())?;
    let copy = copy_quickly(object, dtype).transpose()?;
    Some(copy.and_then(|copy| wrap(py, copy)))
}

fn arange<'py>(given: &Arguments<'_, 'py>) -> Taken<'py> {
    let [start, stop, step] = given.bind(["", "", ""], 3)?;
    let whole = |it: Option<Scalar>| it.filter(|it| matches!(it, Scalar::Int(_)));
    let (start, stop) = match stop.object() {
        Some(_) => (whole(start.number())?, whole(stop.number())?),
        None => (Scalar::Int(0), whole(start.number())?),
    };
    let step = step
        .object()
        .map_or(Some(1.into()), |_| whole(step.number()))?;
    new(given.args.py(), || {
        Array::arange(start, stop, step, DType::I64)
    })
}

fn norm<'py>(given: &Arguments<'_, 'py>) -> Taken<'py> {
    let (py, [x, axis, keepdims]) = (given.args.py(), given.bind(["x", "axis", "keepdims"], 1)?);
    let (x, is_whole) = (x.array()?, axis.axis()?.is_none());
    let axes = axis.axes(&keepdims).filter(|_| x.dtype().is_inexact())?;
    if (x.dtype(), x.ndim(), x.device()) == (DType::F64, 1, Device::default())
        && (is_whole && keepdims.object().is_none() && !tape::is_recording())
    {
        // The operator takes a pass to find a scale at which no square overflows or vanishes. This
        // call has to wait anyway, so it can see whether that is needed.
        match guard(|| host::peek(&x.dot(x)?, &[x])).map(Scalar::to_f64) {
            Ok(squares @ 1e-200..1e200) => {
                let numpy = Numpy::loaded();
                return Some(numpy.new_scalar(py, squares.sqrt().to_bits(), DType::F64));
            }
            Ok(_) => {}
            Err(error) => return Some(Err(error)),
        }
    }
    new_or_scalar(py, &[x], || reduce_as("norm", x, axes))
}

/// Defines `find`. Each entry has the module and the name of an implementation in `ndweave.np`.
macro_rules! shortcuts {
    (|$given:ident, $py:ident| $($name:literal => $body:expr;)*) => {
        pub fn find(name: &str) -> Option<Shortcut> {
            match name {
                $($name => Some(|given| {
                    #[allow(unused_variables)]
                    fn run<'py>($given: &Arguments<'_, 'py>, $py: Python<'py>) -> Taken<'py> {
                        $body
                    }
                    run(given, given.args.py()).transpose()
                }),)*
                _ => None,
            }
        }

        /// The implementations that have a shortcut, for the test that compares the two.
        #[pyfunction]
        pub fn shortcut_names() -> Vec<&'static str> {
            vec![$($name),*]
        }
    };
}

shortcuts! {
    |given, py|
    "_conversion.array" => convert(given, true);
    "_conversion.asarray" => convert(given, false);
    "_conversion.copy" => {
        let [a] = given.bind(["a"], 1)?;
        let a = a.array()?;
        new(py, || a.astype_in_layout(a.dtype()))
    };
    "_creation.empty" => create(given, None);
    "_creation.zeros" => create(given, Some(0));
    "_creation.ones" => create(given, Some(1));
    "_creation.empty_like" => create_like(given, None);
    "_creation.zeros_like" => create_like(given, Some(0));
    "_creation.ones_like" => create_like(given, Some(1));
    "_ranges.arange" => arange(given);
    "_methods.astype" => {
        let [a, dtype] = given.bind(["", "dtype"], 2)?;
        let (a, dtype) = (a.array()?, dtype.dtype()??);
        new(py, || a.astype_in_layout(dtype))
    };
    "_methods.flatten" => {
        let [a] = given.bind([""], 1)?;
        let a = a.array()?;
        new(py, || flattened(a)?.copy())
    };

    "_views.reshape" => {
        let [a, shape] = given.bind(["", ""], 2)?;
        let shape = shape.ints()?;
        view(a.this()?, |a| reshape(a, &shape))
    };
    "_views.ravel" => {
        let [a] = given.bind(["a"], 1)?;
        view(a.this().filter(|it| array(it).is_contiguous())?, |a| a.reshape(&[a.size()]))
    };
    "_functions.flip" => {
        let [m, axis] = given.bind(["m", "axis"], 2)?;
        let axis = axis.axis()?.or((m.array()?.ndim() == 1).then_some(0))?;
        view(m.this()?, |m| m.flip(&[axis]))
    };

    "_elementwise.where" => {
        let [condition, yes, no] = given.bind(["", "", ""], 3)?;
        let (condition, yes, no) = (condition.array()?, yes.operand()?, no.operand()?);
        new(py, || WHERE.with(&[Arg::Array(condition), yes.arg(), no.arg()])?.evaluate())
    };
    "_elementwise.clip" => {
        let [a, low, high] = given.bind(["", "", ""], 3)?;
        let (a, low, high) = (a.array().filter(|it| it.dtype().is_float())?, low.operand()?, high.operand()?);
        new(py, || CLIP.with(&[Arg::Array(a), low.arg(), high.arg()])?.evaluate())
    };

    "_elementwise.isclose" => Some(closeness(given)?.and_then(|mask| wrap(py, mask)));
    "_elementwise.allclose" => Some(are_all_true(py, closeness(given)?));
    "_elementwise.array_equal" => {
        let [a, b] = given.bind(["", ""], 2)?;
        let (a, b) = (a.array()?, b.array()?);
        (a.shape() == b.shape() && a.dtype() == b.dtype()).then_some(())?;
        Some(are_all_true(py, attempt(|| a.eq(b))?))
    };

    "_reductions.sum" => reduce(given, "sum");
    "_reductions.prod" => reduce(given, "prod");
    "_reductions.max" => reduce(given, "max");
    "_reductions.min" => reduce(given, "min");
    "_reductions.any" => reduce(given, "any");
    "_reductions.all" => reduce(given, "all");
    "_reductions.count_nonzero" => reduce(given, "count_nonzero");
    "_reductions.argmax" => arg_extreme(given, true);
    "_reductions.argmin" => arg_extreme(given, false);
    "_moments.mean" => reduce(given, "mean");
    "_moments.var" => spread(given, false);
    "_moments.std" => spread(given, true);
    "_norms.norm" => norm(given);
    "_cumulative.cumsum" => along(given, Array::cumsum);
    "_cumulative.cumprod" => along(given, Array::cumprod);
    "_cumulative.diff" => {
        let [a, n, axis] = given.bind(["a", "n", "axis"], 3)?;
        let (a, n, axis) = (a.array()?, n.int_or(1).filter(|&n| n > 0)?, axis.int_or(-1)?);
        // With no elements along the axis, the operator gives the array itself.
        (a.size() > 0).then_some(())?;
        new(py, || a.diff(n, axis))
    };
    "_sorting.sort" => sort(given, Array::sort);
    "_sorting.argsort" => sort(given, Array::argsort);

    "_sorting.searchsorted" => {
        let [a, v, side] = given.bind(["a", "v", "side"], 3)?;
        let side = match side.object().map_or(Ok("left"), |it| it.extract()).ok()? {
            "left" => Side::Before,
            "right" => Side::After,
            _ => return None,
        };
        let (a, v) = (a.array().filter(|it| it.ndim() == 1)?, v.array_or_number()?);
        new_or_scalar(py, &[], || a.search_sorted(&v, side))
    };
    "_statistics.interp" => {
        let [x, xp, fp] = given.bind(["x", "xp", "fp"], 3)?;
        let (x, xp, fp) = (x.array_or_number()?, xp.array()?, fp.array()?);
        (xp.size() > 1 && [&x, xp, fp].into_iter().all(is_plain)).then_some(())?;
        new_or_scalar(py, &[], || x.cast(DType::F64)?.interp(xp, fp))
    };
    "_statistics.median" => {
        let [a, axis] = given.bind(["a", "axis"], 2)?;
        let (a, axis) = (a.array().filter(|it| it.size() > 0 && is_plain(it))?, axis.axis()?);
        // NumPy's result would have its axes in the order of the operand's.
        (axis.is_none() || a.ndim() <= 2 || a.is_contiguous()).then_some(())?;
        new_or_scalar(py, &[], || match axis {
            Some(axis) => composed::median(a, axis),
            None => composed::median(&flattened(a)?, 0),
        })
    };

    "_fft.fft" => transform(given, fft::fft);
    "_fft.ifft" => transform(given, fft::ifft);
    "_fft.rfft" => transform(given, fft::rfft);
    "_fft.irfft" => transform(given, fft::irfft);

    "_linalg.inv" => {
        let [a] = given.bind(["a"], 1)?;
        let a = a.array()?;
        solved(py, &[a], || a.inverse())
    };
    "_linalg.solve" => {
        let [a, b] = given.bind(["a", "b"], 2)?;
        let (a, b) = (a.array()?, b.array()?);
        solved(py, &[a, b], || a.solve(b))
    };
    "_products.cross" => {
        let [a, b] = given.bind(["a", "b"], 2)?;
        let (a, b) = (a.array()?, b.array()?);
        (a.dtype() != DType::Bool).then_some(())?;
        new(py, || cross(a, b, -1))
    };
    "_products.dot" => product(given, Array::dot);
    "_products.matmul" => product(given, Array::matmul);
    "_functions.outer" => product(given, |a, b| multiply(a, b, Array::outer));
    "_joining.concatenate" => join(given, Array::concatenate);
    "_joining.stack" => join(given, Array::stack);
    "_joining.append" => {
        let [arr, values] = given.bind(["arr", "values"], 2)?;
        let (arr, values) = (arr.array()?, values.array_or_number()?);
        (arr.device() == values.device()).then_some(())?;
        new(py, || Array::concatenate(&[flattened(arr)?, flattened(&values)?], 0))
    };
    "_joining.roll" => {
        let [a, shift, axis] = given.bind(["a", "shift", "axis"], 3)?;
        let (a, shift) = (a.array()?, shift.int()?);
        let axis = axis.axis()?.or((a.ndim() == 1).then_some(0))?;
        new(py, || a.roll(shift, axis))
    };
}
