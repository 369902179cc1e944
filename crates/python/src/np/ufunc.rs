//! The class of elementwise functions. Their rarer arguments and their methods are in Python.

use ndweave_array::ops::ufunc;
use ndweave_layout::error;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::values::{Object, operand, wrap};
use crate::array::NDArray;
use crate::convert::home_of;
use crate::error::{guard, raise};
use crate::once::intern;

/// An elementwise function, which takes arrays, numbers and lists, and broadcasts them.
///
/// Beside its operands it takes `out`, `where` and `dtype`, as NumPy's do.
///
/// >>> np.add([1, 2], 10, out=np.empty(2))
/// array([11., 12.])
#[pyclass(frozen, dict, name = "ufunc", module = "ndweave.np")]
pub struct Ufunc(&'static ufunc::Ufunc);

#[pymethods]
impl Ufunc {
    #[new]
    fn new(name: &str) -> PyResult<Self> {
        let found = ufunc::ALL.iter().find(|it| it.name == name);
        let refusal = || raise(error!(Value, "there is no elementwise function {name:?}"));
        found.map(|&it| Self(it)).ok_or_else(refusal)
    }

    /// How many operands it takes.
    #[getter]
    fn nin(&self) -> usize {
        self.0.operands
    }

    #[pyo3(signature = (*args, **options))]
    fn __call__<'py>(
        this: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        let (py, function) = (this.py(), this.get().0);
        let out = match options {
            Some(options) if options.len() == 1 => options.get_item(intern!(py, "out"))?,
            _ => None,
        };
        let target = out.as_ref().and_then(|out| out.cast::<NDArray>().ok());
        let has_others = options.is_some_and(|it| it.len() > usize::from(target.is_some()));
        if has_others || args.len() != function.operands {
            return this.call_method(intern!(py, "_call_with"), args, options);
        }
        let (target, left) = (
            target.map(|it| it.get().array()),
            args.get_borrowed_item(0)?,
        );
        let result = if function.operands == 1 {
            let left = operand(&left, || home_of(&[]))?;
            guard(|| function.apply(&[left.arg()], target))
        } else {
            let right = args.get_borrowed_item(1)?;
            let (a, b) = (
                operand(&left, || home_of(&[&right]))?,
                operand(&right, || home_of(&[&left]))?,
            );
            guard(|| function.apply(&[a.arg(), b.arg()], target))
        };
        match (result?, out) {
            (None, Some(out)) => Ok(out),
            (result, _) => wrap(py, result.unwrap_or_default()),
        }
    }
}
