//! The rows of the operator table, as functions and methods.

use ndweave_array::elementwise::Arg;
use ndweave_array::{Array, Operand};
use ndweave_layout::{DType, Error, error};
use ndweave_mxnet::{Arity, Attr, Outputs};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple, PyType};
use smallvec::SmallVec;

use crate::Object;
use crate::array::operand;
use crate::array::{NDArray, Wrapped, fresh};
use crate::error::{guard, raise, type_name};
use crate::once::{Once, intern};
use crate::{convert, signature};

/// One of MXNet's operators.
#[pyclass(frozen, dict, module = "ndweave._core")]
pub struct Operator {
    name: &'static str,
    definition: &'static ndweave_mxnet::Operator,
}

/// The name of each operator in a namespace, with its name among `operators`.
#[pyfunction]
pub fn namespace(prefix: &str) -> Vec<(&'static str, &'static str)> {
    ndweave_mxnet::namespace(prefix)
}

/// Every operator, once for each of its names.
#[pyfunction]
pub fn operators(py: Python<'_>) -> PyResult<Vec<Bound<'_, Operator>>> {
    let named = ndweave_mxnet::operators().iter().flat_map(|definition| {
        definition
            .names
            .iter()
            .map(move |&name| Operator { name, definition })
    });
    named
        .map(|operator| {
            let name = operator.name;
            let operator = Bound::new(py, operator)?;
            operator.setattr(intern!(py, "__name__"), name)?;
            Ok(operator)
        })
        .collect()
}

/// The arguments of a call, each in its place.
struct Arguments<'py> {
    inputs: SmallVec<[Option<Object<'py>>; 3]>,
    attributes: SmallVec<[Option<Attr>; 4]>,
    out: Option<Object<'py>>,
}

impl Operator {
    fn refuse(&self, error: Error) -> PyErr {
        raise(error.named(self.definition.name()))
    }

    /// Puts a value at a position of MXNet's order: inputs, attributes, `out`, `name`.
    #[inline]
    fn place<'py>(
        &self,
        arguments: &mut Arguments<'py>,
        position: usize,
        value: Object<'py>,
    ) -> PyResult<()> {
        let (inputs, attributes) = (arguments.inputs.len(), arguments.attributes.len());
        let was_given = if position < inputs {
            std::mem::replace(
                &mut arguments.inputs[position],
                (!value.is_none()).then_some(value),
            )
            .is_some()
        } else if let Some(attribute) = self.definition.attributes.get(position - inputs) {
            arguments.attributes[position - inputs]
                .replace(convert::attr(&value, attribute, self.definition.name())?)
                .is_some()
        } else if position == inputs + attributes {
            std::mem::replace(&mut arguments.out, (!value.is_none()).then_some(value)).is_some()
        } else if position == inputs + attributes + 1 {
            false
        } else {
            return Err(self.refuse(error!(
                Argument,
                "too many arguments for {}",
                signature::text(self.definition, false)
            )));
        };
        if was_given {
            Err(self.refuse(error!(Argument, "argument {} is given twice", position + 1)))
        } else {
            Ok(())
        }
    }

    #[inline]
    fn arrange<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
        arguments: &mut Arguments<'py>,
    ) -> PyResult<()> {
        let definition = self.definition;
        arguments
            .attributes
            .resize(definition.attributes.len(), None);
        if definition.arity == Arity::Variadic {
            let listed = args
                .get_item(0)
                .ok()
                .filter(|first| args.len() == 1 && is_sequence(first));
            for input in listed.as_ref().unwrap_or(args).try_iter()? {
                arguments.inputs.push(Some(input?));
            }
        } else {
            arguments.inputs.resize(definition.inputs.len(), None);
            for (position, value) in args.iter().enumerate() {
                self.place(arguments, position, value)?;
            }
        }
        for (keyword, value) in kwargs.into_iter().flatten() {
            let keyword = keyword.cast::<PyString>()?.to_str()?;
            let position = match definition.inputs.iter().position(|&input| input == keyword) {
                Some(input) if definition.arity != Arity::Variadic => input,
                _ if keyword == "out" => arguments.inputs.len() + definition.attributes.len(),
                _ if definition.ignores(keyword) => continue,
                _ => arguments.inputs.len() + definition.attribute(keyword).map_err(raise)?,
            };
            self.place(arguments, position, value)?;
        }
        Ok(())
    }

    /// The commonest call, with one array and nothing else, needs no arranging.
    #[inline]
    fn call_plainly<'py>(&self, args: &Bound<'py, PyTuple>) -> Option<PyResult<Object<'py>>> {
        if args.len() != 1 || !self.definition.attributes.is_empty() {
            return None;
        }
        let input = args.get_borrowed_item(0).ok()?.cast::<NDArray>().ok()?;
        let outputs = guard(|| self.definition.invoke(&[input.get().array()], &[], &[]));
        Some(outputs.and_then(|outputs| wrap(args.py(), outputs)))
    }

    /// The inputs, when some of them are not NDArrays.
    #[cold]
    fn convert_inputs(&self, inputs: &[&Object<'_>]) -> PyResult<Vec<Array>> {
        let operands = inputs
            .iter()
            .map(|input| operand::operand(input, || operand::home_of(inputs)))
            .collect::<PyResult<Vec<Option<Operand<'_>>>>>()?;
        // A number takes the dtype of the values, which the first input only chooses between.
        let arrays = operands
            .iter()
            .skip(1)
            .flatten()
            .filter_map(|operand| operand.arg().array());
        let dtype = arrays.map(Array::dtype).next().unwrap_or(DType::F32);
        let convert =
            |(at, (operand, input)): (usize, (&Option<Operand<'_>>, &&Object<'_>))| match operand
                .as_ref()
                .map(Operand::arg)
            {
                Some(Arg::Array(array)) => Ok(array.clone()),
                Some(Arg::Scalar(number)) if self.definition.takes_numbers && at > 0 => {
                    guard(|| {
                        ndweave_array::with_device(operand::home_of(inputs), || {
                            Array::full(&[], number, dtype)
                        })
                    })
                }
                _ => {
                    let (name, given) = (
                        self.definition.inputs[at.min(self.definition.inputs.len() - 1)],
                        type_name(input),
                    );
                    Err(self.refuse(error!(
                        Argument,
                        "`{name}` must be an NDArray, not {given}; convert it with nd.array"
                    )))
                }
            };
        operands
            .iter()
            .zip(inputs)
            .enumerate()
            .map(convert)
            .collect()
    }

    fn out_arrays(&self, out: &Object<'_>) -> PyResult<SmallVec<[Array; 1]>> {
        let array = |item: &Object<'_>| match item.cast::<NDArray>() {
            Ok(array) => Ok(array.get().array().clone()),
            Err(_) => Err(self.refuse(error!(
                Argument,
                "`out` must be an NDArray or a list of them, not {}",
                type_name(item)
            ))),
        };
        if is_sequence(out) && out.len()? > 0 {
            out.try_iter()?.map(|item| array(&item?)).collect()
        } else {
            Ok([array(out)?].into())
        }
    }
}

fn is_sequence(object: &Object<'_>) -> bool {
    object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>()
}

#[inline]
fn wrap(py: Python<'_>, outputs: Outputs) -> PyResult<Object<'_>> {
    match outputs.into_inner() {
        Ok([only]) => Wrapped(only).into_bound_py_any(py),
        Err(mut one) if one.len() == 1 => Wrapped(one.remove(0)).into_bound_py_any(py),
        Err(several) => PyList::new(py, several.into_iter().map(Wrapped)).map(Bound::into_any),
    }
}

#[pymethods]
impl Operator {
    /// The operator's `__doc__`.
    fn _docstring(&self) -> String {
        signature::docstring(self.name, self.definition)
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn __call__<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        if kwargs.is_none()
            && let Some(outcome) = self.call_plainly(args)
        {
            return outcome;
        }
        let mut arguments = Arguments {
            inputs: SmallVec::new(),
            attributes: SmallVec::new(),
            out: None,
        };
        self.arrange(args, kwargs, &mut arguments)?;
        let (converted, mut inputs) = (std::cell::OnceCell::new(), SmallVec::<[&Array; 4]>::new());
        for input in arguments.inputs.iter().flatten() {
            let Ok(array) = input.cast::<NDArray>() else {
                let arrays =
                    self.convert_inputs(&arguments.inputs.iter().flatten().collect::<Vec<_>>())?;
                inputs = converted.get_or_init(|| arrays).iter().collect();
                break;
            };
            inputs.push(array.get().array());
        }
        let Some(out) = &arguments.out else {
            return wrap(
                args.py(),
                guard(|| self.definition.invoke(&inputs, &arguments.attributes, &[]))?,
            );
        };
        let targets = self.out_arrays(out)?;
        guard(|| {
            self.definition.invoke(
                &inputs,
                &arguments.attributes,
                &targets.iter().collect::<SmallVec<[_; 2]>>(),
            )
        })?;
        Ok(out.clone())
    }

    /// Binds to an array, as a function does.
    fn __get__<'py>(
        this: Bound<'py, Self>,
        instance: Option<Object<'py>>,
        _owner: Option<Object<'py>>,
    ) -> PyResult<Object<'py>> {
        static METHOD: Once<Py<PyType>> = Once::new();
        match instance {
            Some(instance) => METHOD
                .import(this.py(), "types", "MethodType")?
                .call1((this, instance)),
            None => Ok(this.into_any()),
        }
    }

    fn __repr__(&self) -> String {
        format!("<operator {}>", self.name)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Object<'py>, (&'static str,))> {
        Ok((py.import("ndweave._table")?.getattr("find")?, (self.name,)))
    }

    #[getter]
    fn __text_signature__(&self) -> String {
        signature::text(self.definition, false)
    }

    /// The signature with types, for the stubs.
    #[getter]
    fn _typed_signature(&self) -> String {
        signature::text(self.definition, true)
    }

    #[getter]
    fn _names(&self) -> Vec<&'static str> {
        self.definition.names.to_vec()
    }

    /// The keywords in positional order, unless it takes any number of arrays.
    #[getter]
    fn _keywords(&self) -> Option<Vec<&'static str>> {
        let attributes = self.definition.attributes.iter().map(|it| it.name);
        (self.definition.arity != Arity::Variadic).then(|| {
            self.definition
                .inputs
                .iter()
                .copied()
                .chain(attributes)
                .collect()
        })
    }

    #[getter]
    fn _inputs(&self) -> Vec<&'static str> {
        self.definition.inputs.to_vec()
    }

    #[getter]
    fn _is_method(&self) -> bool {
        self.definition.is_method
            && self
                .name
                .starts_with(|first: char| first.is_ascii_lowercase())
    }
}

/// An operation on two operands, each of which may be a number.
#[pyclass(frozen, module = "ndweave._core")]
pub struct Arithmetic(&'static ndweave_mxnet::arithmetic::Arithmetic);

/// The operation behind the function of that name in `nd`.
#[pyfunction]
pub fn arithmetic(name: &str) -> PyResult<Arithmetic> {
    let found = ndweave_mxnet::arithmetic::ALL
        .iter()
        .find(|op| op.name == name);
    found
        .map(|&op| Arithmetic(op))
        .ok_or_else(|| raise(error!(Value, "there is no operation named {name:?}")))
}

#[pymethods]
impl Arithmetic {
    #[getter]
    fn summary(&self) -> &'static str {
        self.0.summary
    }

    /// The result, or `None` if both operands are numbers.
    fn apply<'py>(
        &self,
        lhs: &Object<'py>,
        rhs: &Object<'py>,
        out: Option<Bound<'py, NDArray>>,
    ) -> PyResult<Option<Bound<'py, NDArray>>> {
        let (left, right) = (
            operand::required_operand(lhs, self.0.name, || operand::home_of(&[rhs]))?,
            operand::required_operand(rhs, self.0.name, || operand::home_of(&[lhs]))?,
        );
        let (left, right) = (left.arg(), right.arg());
        match out {
            Some(out) => {
                guard(|| self.0.apply(left, right, Some(out.get().array()))).map(|_| Some(out))
            }
            None if left.array().or(right.array()).is_none() => Ok(None),
            None => fresh(|| self.0.apply(left, right, None))?
                .into_pyobject(lhs.py())
                .map(Some),
        }
    }
}
