//! The class of elementwise functions. Their rarer arguments and their methods are in Python.

use ndweave_layout::error;
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyDict, PyTuple};

use super::array::NpArray;
use super::dispatch::{are_real, is_common_number, is_number, is_operand};
use super::errstate::traps_errors;
use super::plain_call::call_if_plain;
use super::scalar::{finish, is_nested_call, scalars_stay_arrays};
use super::ufunc_table;
use super::values::{Object, operand, operand_paired_with};
use crate::array::NDArray;
use crate::array::operand::home_of;
use crate::error::{guard, raise};
use crate::once::{Once, intern};

/// An elementwise function, which takes arrays, numbers and lists, and broadcasts them.
///
/// Beside its operands it takes `out`, `where` and `dtype`, as NumPy's do.
///
/// >>> np.add([1, 2], 10, out=np.empty(2))
/// array([11., 12.])
#[pyclass(frozen, dict, name = "ufunc", module = "ndweave.np")]
pub struct NpUfunc {
    ours: &'static ufunc_table::Ufunc,
    pub theirs: Py<PyAny>,
}

/// The name, the aliases and the docstring of each elementwise function.
#[pyfunction]
pub fn describe_ufuncs() -> Vec<(&'static str, &'static [&'static str], String)> {
    let describe = |function: &&'static ufunc_table::Ufunc| {
        let (name, summary, (operands, answer)) =
            (function.name, function.summary, function.example);
        let doc = format!("{summary}\n\n>>> print(np.{name}({operands}))\n{answer}\n");
        (name, function.aliases, doc)
    };
    ufunc_table::ALL.iter().map(describe).collect()
}

fn are_operands(given: &[Object<'_>]) -> PyResult<bool> {
    given
        .iter()
        .try_fold(true, |all, it| Ok(all && is_operand(it)?))
}

impl NpUfunc {
    /// The result of a call with no unusual argument, or else `None`.
    #[inline]
    fn call_fast_path<'py>(
        &self,
        operands: &[Object<'py>],
        out: Option<&Object<'py>>,
    ) -> PyResult<Option<Object<'py>>> {
        let ([left, ..], true) = (operands, operands.len() == self.ours.operands) else {
            return Ok(None);
        };
        let (py, right) = (left.py(), &operands[operands.len() - 1]);
        let target = out.and_then(|out| out.cast::<NDArray>().ok());
        let is_taken = is_operand(left)?
            && is_operand(right)?
            && (self.ours.takes_complex() || are_real(&[left, right])?)
            && !traps_errors(py)?;
        if out.is_some() != target.is_some() || !(is_taken || is_nested_call()) {
            return Ok(None);
        }
        let target = target.map(|it| it.get().array());
        let result = if operands.len() == 1 {
            let left = operand(left, || home_of(&[]))?;
            guard(|| self.ours.apply(&[left.arg()], target))?
        } else {
            let (a, b) = (
                operand_paired_with(left, right)?,
                operand_paired_with(right, left)?,
            );
            guard(|| self.ours.apply(&[a.arg(), b.arg()], target))?
        };
        match result {
            Some(result) => finish(py, result, &[left, right]).map(Some),
            None => Ok(out.cloned()),
        }
    }
}

#[pymethods]
impl NpUfunc {
    #[new]
    fn new(name: &str, theirs: Py<PyAny>) -> PyResult<Self> {
        let found = ufunc_table::ALL.iter().find(|it| it.name == name);
        let refusal = || raise(error!(Value, "there is no elementwise function {name:?}"));
        found.map(|&ours| Self { ours, theirs }).ok_or_else(refusal)
    }

    /// How many operands it takes.
    #[getter]
    fn nin(&self) -> usize {
        self.ours.operands
    }

    /// Whether ndweave computes it for complex numbers.
    #[getter]
    fn _takes_complex(&self) -> bool {
        self.ours.takes_complex()
    }

    /// NumPy's function.
    #[getter]
    fn _numpy(&self) -> &Py<PyAny> {
        &self.theirs
    }

    #[pyo3(signature = (*args, **options))]
    fn __call__<'py>(
        this: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        let (py, function) = (this.py(), this.get());
        let is_scalar = |it: &Object<'_>| {
            is_common_number(it)
                || !it.is_exact_instance_of::<NpArray>() && is_number(it).unwrap_or(false)
                || it.is_exact_instance_of::<PyComplex>()
        };
        if options.is_none()
            && args.len() == function.ours.operands
            && (0..function.ours.operands)
                .all(|at| args.get_borrowed_item(at).is_ok_and(|it| is_scalar(&it)))
            && !scalars_stay_arrays()
        {
            return function.theirs.bind(py).call1(args);
        }
        let given: smallvec::SmallVec<[_; 3]> = args.iter().collect();
        let (operands, rest) = given.split_at(given.len().min(function.ours.operands));
        let keywords = options.map_or(0, |it| it.len());
        let out = match (rest, options) {
            ([out], None) => Some(out.clone()),
            ([], Some(options)) if keywords == 1 => options.get_item(intern!(py, "out"))?,
            _ => None,
        };
        if rest.len() + keywords == usize::from(out.is_some())
            && let Some(result) = function.call_fast_path(operands, out.as_ref())?
        {
            return Ok(result);
        }
        if !(is_nested_call() || are_operands(operands)?)
            && let Some(result) = call_if_plain(function.theirs.bind(py), args, options)?
        {
            return Ok(result);
        }
        this.call_method(intern!(py, "_call_with"), args, options)
    }
}

#[pymethods]
impl NpArray {
    /// NumPy's protocol. `scalar * array` arrives here, so calls without options skip the Python code.
    #[pyo3(signature = (function, method, *args, **options))]
    fn __array_ufunc__<'py>(
        this: &Bound<'py, Self>,
        function: &Object<'py>,
        method: &str,
        args: &Bound<'py, PyTuple>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        static OURS: Once<Py<PyDict>> = Once::new();
        static GENERAL: Once<Py<PyAny>> = Once::new();
        let py = this.py();
        let operands: smallvec::SmallVec<[_; 2]> = args.iter().collect();
        if method == "__call__"
            && options.is_none()
            && let Some(ours) =
                (OURS.import(py, "ndweave.np._ufuncs", "_OURS")?).get_item(function)?
            && let Some(result) = ours
                .cast::<NpUfunc>()?
                .get()
                .call_fast_path(&operands, None)?
        {
            return Ok(result);
        }
        if method == "__call__"
            && !(is_nested_call() || are_operands(&operands)?)
            && let Some(result) = call_if_plain(function, args, options)?
        {
            return Ok(result);
        }
        let general = GENERAL.import(py, "ndweave.np._protocols", "call_ufunc")?;
        general.call1((this, function, method, args, options))
    }
}
