//! Python's operators on an `NDArray`.

use ndweave_array::elementwise::Arg;
use ndweave_array::elementwise::unary::{ABS, NEG};
use ndweave_mxnet::arithmetic::{self, *};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::pyclass::CompareOp;

use super::{Given, NDArray, Wrapped, fresh};
use crate::Object;
use crate::array::operand;
use crate::error::guard;

/// Defines Python's binary operators on a class: for each, the plain, reflected and in-place
/// method.
///
/// `$binary` and `$in_place` are functions that take the object, the operator and the other
/// operand. `**` is listed apart because its methods take a modulus. Its in-place form is left to
/// the class.
macro_rules! infix_methods {
    (
        $Class:ident, $binary:ident, $in_place:ident;
        $power:path: __pow__ __rpow__;
        $($operator:path: $forward:ident $reflected:ident $assigning:ident,)*
    ) => {
        #[pymethods]
        impl $Class {
            fn __pow__<'py>(this: &Bound<'py, Self>, other: &Object<'py>, modulo: Option<Object<'py>>) -> PyResult<Object<'py>> {
                match modulo {
                    Some(_) => Ok(this.py().NotImplemented().into_bound(this.py())),
                    None => $binary(this, &$power, other, false),
                }
            }

            fn __rpow__<'py>(this: &Bound<'py, Self>, other: &Object<'py>, modulo: Option<Object<'py>>) -> PyResult<Object<'py>> {
                match modulo {
                    Some(_) => Ok(this.py().NotImplemented().into_bound(this.py())),
                    None => $binary(this, &$power, other, true),
                }
            }

            $(
            fn $forward<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<Object<'py>> {
                $binary(this, &$operator, other, false)
            }

            fn $reflected<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<Object<'py>> {
                $binary(this, &$operator, other, true)
            }

            fn $assigning<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<()> {
                $in_place(this, &$operator, other)
            }
            )*
        }
    };
}
pub(crate) use infix_methods;

infix_methods! {
    NDArray, binary, in_place;
    // As in MXNet there is no `__ipow__`, so `**=` rebinds the name and leaves the old elements
    // alone.
    POWER: __pow__ __rpow__;
    PLUS: __add__ __radd__ __iadd__,
    MINUS: __sub__ __rsub__ __isub__,
    TIMES: __mul__ __rmul__ __imul__,
    DIVIDE: __truediv__ __rtruediv__ __itruediv__,
    DIVIDE_DOWN: __floordiv__ __rfloordiv__ __ifloordiv__,
    MODULO: __mod__ __rmod__ __imod__,
    AND: __and__ __rand__ __iand__,
    OR: __or__ __ror__ __ior__,
    XOR: __xor__ __rxor__ __ixor__,
}

#[inline]
fn binary<'py>(
    this: &Given<'_>,
    op: &Arithmetic,
    other: &Object<'py>,
    reversed: bool,
) -> PyResult<Object<'py>> {
    let py = other.py();
    let Some(other) = operand::operand(other, || this.get().array().device())? else {
        return Ok(py.NotImplemented().into_bound(py));
    };
    let (this, other) = (Arg::Array(this.get().array()), other.arg());
    let (left, right) = if reversed {
        (other, this)
    } else {
        (this, other)
    };
    fresh(|| op.apply_infix(left, right))?.into_bound_py_any(py)
}

#[inline]
fn in_place(this: &Given<'_>, op: &Arithmetic, other: &Object<'_>) -> PyResult<()> {
    let this = this.get();
    let other = operand::required_operand(other, op.name, || this.array().device())?;
    let array = this.array();
    guard(|| {
        op.apply(Arg::Array(array), other.arg(), Some(array))
            .map(drop)
    })
}

fn matmul<'py>(this: &Given<'_>, other: &Object<'py>, reversed: bool) -> PyResult<Object<'py>> {
    let (py, this) = (other.py(), this.get().array());
    let operand = operand::operand(other, || this.device())?;
    let Some(other) = operand.as_ref().and_then(|operand| operand.arg().array()) else {
        return Ok(py.NotImplemented().into_bound(py));
    };
    let operands = if reversed {
        [other, this]
    } else {
        [this, other]
    };
    fresh(|| Ok(ndweave_mxnet::invoke("matmul", &operands, &[])?.pop()))?.into_bound_py_any(py)
}

#[pymethods]
impl NDArray {
    /// Makes NumPy's operators leave mixed arithmetic to this class.
    #[classattr]
    fn __array_priority__() -> f64 {
        1000.0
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
        let op = match comparison {
            CompareOp::Lt => &LESSER,
            CompareOp::Le => &LESSER_EQUAL,
            CompareOp::Eq => &EQUAL,
            CompareOp::Ne => &NOT_EQUAL,
            CompareOp::Gt => &GREATER,
            CompareOp::Ge => &GREATER_EQUAL,
        };
        binary(this, op, other, false)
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
}
