//! What `Executor`, `CachedOp` and `Predictor` are written on.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ndweave_array::{Array, with_device};
use ndweave_mxnet::{CachedOp, Executor, Monitor, Predictor};
use pyo3::prelude::*;

use crate::array::{Given, Wrapped, arrays, wrapped};
use crate::convert;
use crate::error::{guard, pass};
use crate::symbol::Graph;

/// A Python function of a value's name, its operator and the value, and whether it sees inputs too.
type Callback<'py> = (Bound<'py, PyAny>, bool);

fn monitored<R>((function, sees_inputs): Callback<'_>, run: impl FnOnce(&Monitor<'_>) -> R) -> R {
    let callback = |name: &str, operator: &str, value| {
        function
            .call1((name, operator, Wrapped(value)))
            .map(drop)
            .map_err(pass)
    };
    run(&Monitor {
        callback: &callback,
        sees_inputs,
    })
}

/// The arrays and the plan behind an `Executor`.
#[pyclass(frozen, module = "ndweave._core")]
pub struct Binding(pub Executor);

#[pymethods]
impl Binding {
    fn arguments(&self) -> Vec<Wrapped> {
        wrapped(self.0.arguments().to_vec())
    }

    fn gradients(&self) -> Vec<Option<Wrapped>> {
        self.0
            .gradients()
            .into_iter()
            .map(|it| it.cloned().map(Wrapped))
            .collect()
    }

    fn states(&self) -> Vec<Wrapped> {
        wrapped(self.0.auxiliary_states().to_vec())
    }

    fn outputs(&self) -> Vec<Wrapped> {
        wrapped(self.0.outputs())
    }

    #[pyo3(signature = (is_train, monitor = None))]
    fn forward(&self, is_train: bool, monitor: Option<Callback<'_>>) -> PyResult<Vec<Wrapped>> {
        let forward = || match monitor {
            Some(monitor) => monitored(monitor, |it| self.0.forward_monitored(is_train, it)),
            None => self.0.forward(is_train),
        };
        guard(forward).map(wrapped)
    }

    fn backward(&self, gradients: Vec<Given<'_>>) -> PyResult<()> {
        guard(|| self.0.backward(&arrays(&gradients)))
    }

    fn reshape(
        &self,
        shapes: BTreeMap<String, Bound<'_, PyAny>>,
        partial_shaping: bool,
        allow_up_sizing: bool,
    ) -> PyResult<Self> {
        let given = shapes
            .values()
            .map(convert::shape)
            .collect::<PyResult<Vec<_>>>()?;
        let shapes: Vec<_> = shapes
            .keys()
            .zip(&given)
            .map(|(name, shape)| (name.as_str(), &shape[..]))
            .collect();
        guard(|| self.0.reshape(&shapes, partial_shaping, allow_up_sizing)).map(Self)
    }
}

/// The plan behind a `CachedOp`.
#[pyclass(frozen, module = "ndweave._core")]
pub struct Plan(CachedOp);

#[pymethods]
impl Plan {
    #[new]
    fn new(graph: &Graph) -> PyResult<Self> {
        guard(|| CachedOp::new(&graph.0)).map(Self)
    }

    #[pyo3(signature = (inputs, ctx, monitor = None))]
    fn call(
        &self,
        inputs: Vec<Given<'_>>,
        ctx: &Bound<'_, PyAny>,
        monitor: Option<Callback<'_>>,
    ) -> PyResult<Vec<Wrapped>> {
        let (device, inputs) = (convert::device(ctx)?, arrays(&inputs));
        let call = || match monitor {
            Some(monitor) => monitored(monitor, |it| self.0.call_monitored(&inputs, it)),
            None => self.0.call(&inputs),
        };
        guard(|| with_device(device, call)).map(wrapped)
    }
}

/// The model behind a `Predictor`.
#[pyclass(frozen, module = "ndweave._core")]
pub struct Model(Predictor);

#[pymethods]
impl Model {
    #[new]
    fn new(
        graph: &Graph,
        parameters: BTreeMap<String, Given<'_>>,
        ctx: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let parameters = parameters
            .into_iter()
            .map(|(name, it)| (name, Array::clone(it.get().array())));
        let device = convert::device(ctx)?;
        guard(|| with_device(device, || Predictor::new(&graph.0, parameters))).map(Self)
    }

    #[staticmethod]
    fn load(prefix: PathBuf, epoch: usize, ctx: &Bound<'_, PyAny>) -> PyResult<Self> {
        let device = convert::device(ctx)?;
        guard(|| {
            ctx.py()
                .detach(|| with_device(device, || Predictor::load(prefix, epoch)))
        })
        .map(Self)
    }

    fn inputs(&self) -> Vec<String> {
        self.0.inputs().to_vec()
    }

    fn outputs(&self) -> Vec<String> {
        self.0.outputs().to_vec()
    }

    fn predict(&self, inputs: Vec<Given<'_>>) -> PyResult<Vec<Wrapped>> {
        guard(|| self.0.predict(&arrays(&inputs))).map(wrapped)
    }
}
