//! The calls behind `ndweave.autograd`: recording, backward passes, and `NDArray`'s gradient
//! methods.

use std::sync::Arc;

use ndweave_array::Array;
use ndweave_array::autograd::{self, Backward};
use ndweave_array::tape::{Operation, Parameters, Trace};
use pyo3::prelude::*;

use crate::array::{Given, NDArray, Wrapped, arrays, wrapped};
use crate::convert::flag;
use crate::error::{guard, pass};

#[pyfunction]
pub fn is_recording() -> bool {
    autograd::is_recording()
}

#[pyfunction]
pub fn is_training() -> bool {
    autograd::is_training()
}

#[pyfunction]
pub fn set_recording(#[pyo3(from_py_with = flag)] recording: bool) -> bool {
    autograd::set_recording(recording)
}

#[pyfunction]
pub fn set_training(#[pyo3(from_py_with = flag)] training: bool) -> bool {
    autograd::set_training(training)
}

#[pyfunction]
pub fn mark_variable(
    variable: Given<'_>,
    gradient: Given<'_>,
    request: Bound<'_, PyAny>,
) -> PyResult<()> {
    let request = crate::convert::grad_req(&request)?;
    guard(|| {
        variable
            .get()
            .array()
            .mark_variable(gradient.get().array(), request)
    })
}

type Heads<'py> = Vec<(Given<'py>, Option<Given<'py>>)>;

fn starting_at(heads: &Heads<'_>, retain_graph: bool, train_mode: bool) -> Backward {
    let pass = Backward::new()
        .retain_graph(retain_graph)
        .train_mode(train_mode);
    heads
        .iter()
        .fold(pass, |pass, (head, gradient)| match gradient {
            Some(gradient) => pass.head_with_grad(head.get().array(), gradient.get().array()),
            None => pass.head(head.get().array()),
        })
}

#[pyfunction]
pub fn backward(heads: Heads<'_>, retain_graph: bool, train_mode: bool) -> PyResult<()> {
    guard(|| starting_at(&heads, retain_graph, train_mode).run())
}

#[pyfunction]
pub fn grad(
    heads: Heads<'_>,
    variables: Vec<Given<'_>>,
    retain_graph: bool,
    create_graph: bool,
    train_mode: bool,
) -> PyResult<Vec<Wrapped>> {
    let pass = starting_at(&heads, retain_graph, train_mode).create_graph(create_graph);
    guard(|| pass.grad(&arrays(&variables))).map(wrapped)
}

/// Calls a user's `Function` again on other arrays, for a symbol that has been recorded with it.
#[derive(Clone)]
struct CallAgain(Arc<Py<PyAny>>);

impl Operation for CallAgain {
    fn name(&self) -> &'static str {
        "Function"
    }

    fn parameters(&self) -> Option<Parameters> {
        None
    }

    fn run(&self, inputs: &[&Array]) -> ndweave_layout::Result<Vec<Array>> {
        Python::attach(|py| {
            let inputs = wrapped(inputs.iter().copied().cloned());
            let outputs: Vec<Given<'_>> = self.0.bind(py).call1((inputs,))?.extract()?;
            Ok(arrays(&outputs).into_iter().cloned().collect())
        })
        .map_err(pass)
    }

    fn is_repeatable(&self) -> bool {
        false
    }
}

/// Returns the outputs as they are on the tape. `backward` gets their gradients and `saved`, and
/// `call_again` gets other inputs.
#[pyfunction]
pub fn record_function(
    inputs: Vec<Given<'_>>,
    outputs: Vec<Given<'_>>,
    saved: Vec<Given<'_>>,
    backward: Py<PyAny>,
    call_again: Py<PyAny>,
) -> PyResult<Vec<Wrapped>> {
    let call_back = move |gradients: &[Array], saved: &[Array]| {
        Python::attach(|py| {
            let arguments = (wrapped(gradients.to_vec()), wrapped(saved.to_vec()));
            let returned: Vec<Option<Given<'_>>> = backward.bind(py).call1(arguments)?.extract()?;
            Ok(returned
                .into_iter()
                .map(|gradient| Some(gradient?.get().array().clone()))
                .collect())
        })
        .map_err(pass)
    };
    let [mut outputs, saved]: [Vec<Array>; 2] =
        [&outputs, &saved].map(|given| arrays(given).into_iter().cloned().collect());
    let trace = Trace::begin(arrays(&inputs)).filter(Trace::is_on_tape);
    guard(|| {
        autograd::record_function(&arrays(&inputs), &mut outputs, &saved, Box::new(call_back))
    })?;
    if let Some(trace) = trace {
        trace.finish(CallAgain(Arc::new(call_again)), &outputs);
    }
    Ok(wrapped(outputs))
}

#[pymethods]
impl NDArray {
    /// A view of the same elements, through which no gradient passes.
    fn detach(&self) -> Wrapped {
        Wrapped(self.array().detach())
    }

    /// The array that receives this variable's gradient, or None. See `attach_grad`.
    ///
    /// Assigning to it copies the values into that array, so `w.grad *= 0.5` scales it.
    #[getter]
    fn grad(&self) -> Option<Wrapped> {
        self.array().grad().map(Wrapped)
    }

    #[setter]
    fn set_grad(&self, values: Given<'_>) -> PyResult<()> {
        guard(|| autograd::assign_grad(self.array(), values.get().array()))
    }

    /// Whether a backward pass has written `grad` since this was last set to False.
    #[getter(_fresh_grad)]
    fn has_fresh_grad(&self) -> bool {
        self.array().has_fresh_grad()
    }

    #[setter(_fresh_grad)]
    fn set_fresh_grad(&self, #[pyo3(from_py_with = flag)] is_fresh: bool) -> PyResult<()> {
        guard(|| self.array().set_fresh_grad(is_fresh))
    }
}
