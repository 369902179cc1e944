//! Operators that are written in Python. `ndweave.operator` adapts MXNet's classes to these calls.

use std::collections::BTreeMap;

use ndweave_array::{Array, Storage};
use ndweave_layout::Result;
use ndweave_mxnet::{Attr, CustomOperator, Meta};
use pyo3::prelude::*;

use crate::array::{Given, Wrapped, arrays, wrapped};
use crate::error::{guard, pass};
use crate::symbol::{dtype_object, meta, shape_object};

struct Adapter {
    object: Py<PyAny>,
    /// Of the arguments, the states and the outputs.
    names: [Vec<String>; 3],
}

type Described<'py> = Vec<(Bound<'py, PyAny>, Bound<'py, PyAny>)>;

fn unwrapped(given: Given<'_>) -> Array {
    given.get().array().clone()
}

impl Adapter {
    fn call<R>(&self, body: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<R>) -> Result<R> {
        Python::attach(|py| body(self.object.bind(py))).map_err(pass)
    }
}

impl CustomOperator for Adapter {
    fn arguments(&self) -> Vec<String> {
        self.names[0].clone()
    }

    fn auxiliary_states(&self) -> Vec<String> {
        self.names[1].clone()
    }

    fn outputs(&self) -> Vec<String> {
        self.names[2].clone()
    }

    fn infer(&self, inputs: &mut [Meta]) -> Result<Vec<Meta>> {
        self.call(|object| {
            let py = object.py();
            let describe = |it: &Meta| Ok((shape_object(py, &it.shape)?, dtype_object(py, it)?));
            let given = inputs.iter().map(describe).collect::<PyResult<Vec<_>>>()?;
            let (learnt, outputs): (Described<'_>, Described<'_>) =
                object.call_method1("infer", (given,))?.extract()?;
            for (input, learnt) in inputs.iter_mut().zip(&learnt) {
                *input = meta(learnt)?;
            }
            outputs.iter().map(meta).collect()
        })
    }

    fn storages(&self, inputs: &[Storage]) -> Result<Vec<Storage>> {
        let given: Vec<_> = inputs.iter().map(|it| it.name()).collect();
        let names: Vec<String> =
            self.call(|object| object.call_method1("storages", (given,))?.extract())?;
        names.iter().map(|name| name.parse()).collect()
    }

    fn forward(&self, inputs: &[&Array]) -> Result<Vec<Array>> {
        self.call(|object| {
            let inputs = wrapped(inputs.iter().copied().cloned());
            let outputs: Vec<Given<'_>> = object.call_method1("forward", (inputs,))?.extract()?;
            Ok(outputs.into_iter().map(unwrapped).collect())
        })
    }

    fn backward(
        &self,
        gradients: &[Array],
        inputs: &[Array],
        outputs: &[Array],
    ) -> Result<Vec<Option<Array>>> {
        self.call(|object| {
            let [a, b, c] = [gradients, inputs, outputs].map(|it| wrapped(it.to_vec()));
            let gradients: Vec<Given<'_>> =
                object.call_method1("backward", (a, b, c))?.extract()?;
            Ok(gradients.into_iter().map(unwrapped).map(Some).collect())
        })
    }
}

/// `create` takes the attributes, and gives an object with `names`, `infer`, `storages`, `forward` and
/// `backward`.
#[pyfunction]
pub fn register_operator(op_type: &str, create: Py<PyAny>) {
    ndweave_mxnet::register(op_type, move |attributes| {
        let create = |py: Python<'_>| {
            let object = create.call1(py, (attributes,))?;
            Ok(Adapter {
                names: object.getattr(py, "names")?.extract(py)?,
                object,
            })
        };
        Python::attach(create).map_err(pass)
    });
}

#[pyfunction]
pub fn call_custom(
    inputs: Vec<Given<'_>>,
    attributes: BTreeMap<String, String>,
) -> PyResult<Vec<Wrapped>> {
    let attributes: Vec<_> = attributes
        .iter()
        .map(|(key, text)| (key.as_str(), Attr::from(text.as_str())))
        .collect();
    guard(|| ndweave_mxnet::invoke("Custom", &arrays(&inputs), &attributes)).map(wrapped)
}
