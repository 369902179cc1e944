//! The public functions: each chooses between our implementation and NumPy's, and gives NumPy's
//! kinds of results.

use std::sync::atomic::{AtomicUsize, Ordering};

use ndweave_array::Array;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};
use smallvec::SmallVec;

use super::array::NpArray;
use super::dialect::is_mxnet_dialect;
use super::dispatch::{Numbers, Role};
use super::errstate::traps_errors;
use super::fallback::call_fallback;
use super::plain_call::{PlainCall, call_if_plain};
use super::scalar::{as_nested_call, is_nested_call, scalar_of};
use super::shortcuts::{self, Arguments, Shortcut};
use super::values::{Object, as_array, map_items, wrap};
use crate::error::guard;
use crate::once::{Once, intern};

/// A function of `ndweave.np`. ndweave computes a call whose arguments it takes, and NumPy any other.
#[pyclass(
    frozen,
    dict,
    subclass,
    name = "function",
    module = "ndweave.np._native"
)]
pub struct NpFunction {
    /// Our implementation.
    ours: Py<PyAny>,
    /// NumPy's function, which is the fallback.
    theirs: Py<PyAny>,
    /// Whether results with no axes stay arrays, as the Array API standard says.
    is_array_api: bool,
    signature: Once<CallSignature>,
}

/// What `ndweave.np._signatures` reads from the implementation's annotations.
struct CallSignature {
    positional: Vec<Parameter>,
    /// For further positional arguments.
    variadic: Option<Parameter>,
    /// The place of each keyword in `named`.
    keywords: Py<PyDict>,
    named: Vec<Parameter>,
    /// Whether NumPy gives a scalar where the result has no axes.
    gives_scalars: bool,
    /// Whether it does arithmetic, in which `errstate` may find an error.
    computes: bool,
    /// A further test of the arguments.
    condition: Option<Py<PyAny>>,
    /// Whether it takes complex numbers: a flag, or a further test of the arguments.
    takes_complex: Py<PyAny>,
    shortcut: Option<Shortcut>,
    /// Whether NumPy gets the [plain](super::plain_call) calls that are small.
    leaves_small_calls: bool,
}

/// A function that is written in Python takes some microseconds before any work starts, in which time
/// NumPy has finished with this many elements.
static SMALL_CALL: AtomicUsize = AtomicUsize::new(2048);

/// Sets how many elements a call that is left to NumPy for being small may have. It returns the old
/// limit. Tests set 0, so that small arrays reach our own implementations.
#[pyfunction]
pub fn set_small_call_limit(elements: usize) -> usize {
    SMALL_CALL.swap(elements, Ordering::Relaxed)
}

/// An argument may have any of these roles.
struct Parameter(Vec<Role>);

impl Parameter {
    fn described(roles: &Object<'_>) -> PyResult<Self> {
        let roles = roles.try_iter()?.map(|role| Role::described(&role?));
        roles.collect::<PyResult<_>>().map(Self)
    }

    fn role_of(&self, given: &Object<'_>) -> PyResult<Option<(&Role, Numbers)>> {
        for role in &self.0 {
            if let Some(numbers) = role.numbers_of(given)? {
                return Ok(Some((role, numbers)));
            }
        }
        Ok(None)
    }
}

impl CallSignature {
    #[cold]
    fn of(function: &Object<'_>) -> PyResult<Self> {
        let module = function.py().import("ndweave.np._signatures")?;
        let described = module.call_method1("describe", (function,))?;
        let parameters = |name| -> PyResult<Vec<_>> {
            let listed = described.getattr(name)?.try_iter()?;
            listed.map(|it| Parameter::described(&it?)).collect()
        };
        Ok(Self {
            positional: parameters("positional")?,
            variadic: parameters("variadic")?.pop(),
            keywords: described.getattr("keywords")?.cast_into()?.unbind(),
            named: parameters("named")?,
            gives_scalars: described.getattr("gives_scalars")?.extract()?,
            computes: described.getattr("computes")?.extract()?,
            condition: described.getattr("condition")?.extract()?,
            takes_complex: described.getattr("takes_complex")?.unbind(),
            shortcut: shortcuts::find(described.getattr("name")?.extract()?),
            leaves_small_calls: described.getattr("leaves_small_calls")?.extract()?,
        })
    }

    /// Our arrays among the arguments, if ndweave takes the call.
    fn accept<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Option<ArrayArguments<'py>>> {
        let mut arrays = ArrayArguments::default();
        for (nth, given) in args.iter().enumerate() {
            if !arrays.admit(self.positional.get(nth).or(self.variadic.as_ref()), given)? {
                return Ok(None);
            }
        }
        for (name, given) in options.into_iter().flatten() {
            let place = self.keywords.bind(args.py()).get_item(name)?;
            let place = place.map(|it| it.extract::<usize>()).transpose()?;
            if !arrays.admit(place.map(|at| &self.named[at]), given)? {
                return Ok(None);
            }
        }
        let holds = |condition: &Py<PyAny>| {
            as_nested_call(|| condition.bind(args.py()).call(args, options)?.is_truthy())
        };
        if arrays.has_complex {
            let takes_complex = match self.takes_complex.bind(args.py()) {
                test if test.is_callable() => holds(&self.takes_complex)?,
                flag => flag.is_truthy()?,
            };
            // NumPy warns when it drops imaginary parts.
            if !takes_complex || arrays.has_complex_values && arrays.asks_for_real {
                return Ok(None);
            }
        }
        let is_taken = self.condition.as_ref().map_or(Ok(true), holds)?;
        Ok(is_taken.then_some(arrays))
    }
}

/// The arguments of a call that are our arrays, by their roles.
#[derive(Default)]
struct ArrayArguments<'py> {
    operands: SmallVec<[Object<'py>; 4]>,
    viewed: SmallVec<[Object<'py>; 1]>,
    targets: SmallVec<[Object<'py>; 1]>,
    /// Whether any argument is complex, and whether one other than a target is.
    has_complex: bool,
    has_complex_values: bool,
    /// Whether a dtype or a target is real.
    asks_for_real: bool,
}

impl<'py> ArrayArguments<'py> {
    /// Says whether the parameter takes the argument.
    fn admit(&mut self, parameter: Option<&Parameter>, given: Object<'py>) -> PyResult<bool> {
        let role = parameter.map_or(Ok(None), |it| it.role_of(&given))?;
        let Some((role, numbers)) = role else {
            return Ok(false);
        };
        let is_complex = numbers == Numbers::Complex;
        self.has_complex |= is_complex;
        match role {
            Role::DType | Role::Target if !is_complex => self.asks_for_real |= !given.is_none(),
            Role::Target => {}
            _ => self.has_complex_values |= is_complex,
        }
        match role {
            _ if as_array(&given).is_none() => {}
            Role::Operand => self.operands.push(given),
            Role::Viewed => self.viewed.push(given),
            Role::Target => self.targets.push(given),
            _ => {}
        }
        Ok(true)
    }
}

impl NpFunction {
    /// The result of a call that needs none of our Python code.
    #[inline]
    fn call_quickly<'py>(
        &self,
        signature: &CallSignature,
        args: &Bound<'py, PyTuple>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Option<Object<'py>>> {
        let py = args.py();
        if self.is_array_api || is_mxnet_dialect() {
            return Ok(None);
        } else if let Some(shortcut) = signature.shortcut
            && !(signature.computes && traps_errors(py)?)
            && let Some(result) = shortcut(&Arguments { args, options })?
        {
            return Ok(Some(result));
        }
        let has_out = options.is_some_and(|it| it.contains(intern!(py, "out")).unwrap_or(true));
        if !signature.leaves_small_calls || has_out || self.theirs.is_none(py) {
            return Ok(None);
        }
        let call = PlainCall::new(args, options, SMALL_CALL.load(Ordering::Relaxed))?;
        call.map_or(Ok(None), |call| call.try_instead(self.theirs.bind(py)))
    }

    fn finish<'py>(
        &self,
        result: &Object<'py>,
        gives_scalars: bool,
        arrays: &ArrayArguments<'py>,
    ) -> PyResult<Object<'py>> {
        let py = result.py();
        let Ok(ours) = result.cast_exact::<NpArray>() else {
            return match result.is_instance_of::<PyTuple>() || result.is_instance_of::<PyList>() {
                true => map_items(result, |it| self.finish(it, gives_scalars, arrays)),
                false => Ok(result.clone()),
            };
        };
        let array = ours.as_super().get().array();
        if self.is_array_api {
            // An argument that is handed back stays its caller's kind of array.
            let mut given = (arrays.operands.iter().chain(&arrays.viewed)).chain(&arrays.targets);
            if array.ndim() == 0 || !given.any(|it| it.is(result)) {
                NpArray::mark_array_api(result);
            }
        } else if array.ndim() == 0
            && gives_scalars
            && !is_mxnet_dialect()
            && !arrays.targets.iter().any(|it| it.is(result))
        {
            let operands: SmallVec<[&Array; 4]> = (arrays.operands.iter().chain(&arrays.viewed))
                .filter_map(as_array)
                .collect();
            return scalar_of(py, array, &operands);
        }
        let is_viewed = |it: &&Object<'_>| as_array(it).is_some_and(|it| it.shares_buffer(array));
        match arrays.viewed.iter().find(is_viewed) {
            _ if arrays.viewed.iter().any(|it| it.is(result)) => {}
            // MXNet's functions give no views.
            Some(_) if is_mxnet_dialect() => return wrap(py, guard(|| array.copy())?),
            Some(original) => NpArray::set_base(ours, original),
            None => {}
        }
        Ok(result.clone())
    }
}

#[pymethods]
impl NpFunction {
    #[new]
    fn new(ours: Py<PyAny>, theirs: Py<PyAny>, is_array_api: bool) -> Self {
        Self {
            ours,
            theirs,
            is_array_api,
            signature: Once::new(),
        }
    }

    /// The implementation, whose signature `help` shows.
    #[getter]
    fn __wrapped__(&self) -> &Py<PyAny> {
        &self.ours
    }

    /// NumPy's function.
    #[getter]
    fn _numpy(&self) -> &Py<PyAny> {
        &self.theirs
    }

    #[pyo3(signature = (*args, **options))]
    fn __call__<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        let (py, ours) = (args.py(), self.ours.bind(args.py()));
        if is_nested_call() {
            return ours.call(args, options);
        }
        let signature = self
            .signature
            .get_or_try_init(py, || CallSignature::of(ours))?;
        if let Some(result) = self.call_quickly(signature, args, options)? {
            return Ok(result);
        }
        let Some(arrays) = signature.accept(args, options)? else {
            return match call_if_plain(self.theirs.bind(py), args, options)? {
                Some(result) => Ok(result),
                None => call_fallback(py, "call", (&self.theirs, args, options)),
            };
        };
        if signature.computes && traps_errors(py)? {
            let result = call_fallback(py, "call_or_check", (&self.theirs, args, options))?;
            if !result.is(py.NotImplemented()) {
                return Ok(result);
            }
        }
        let result = as_nested_call(|| ours.call(args, options))?;
        self.finish(&result, signature.gives_scalars, &arrays)
    }

    /// As Python's functions do, it becomes a method in a class.
    fn __get__<'py>(
        this: &Bound<'py, Self>,
        instance: Option<&Object<'py>>,
        _class: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        static METHOD: Once<Py<PyAny>> = Once::new();
        match instance {
            Some(instance) => METHOD
                .import(this.py(), "types", "MethodType")?
                .call1((this, instance)),
            None => Ok(this.clone().into_any()),
        }
    }

    /// It is pickled by name.
    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        this.getattr(intern!(this.py(), "__qualname__"))
    }
}
