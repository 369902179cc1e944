//! Users' own operators, which MXNet calls by the name `Custom`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use ndweave_array::autograd::{is_recording, record_function};
use ndweave_array::tape::{self, Trace};
use ndweave_array::{Array, DType, Storage, with_device};
use ndweave_layout::{Result, Tuple, ensure, error};

use crate::Meta;
use crate::label::OperatorLabel;

/// An operator of one's own, for arrays and symbols alike. See [`register`].
pub trait CustomOperator: Send + Sync + 'static {
    /// The names of its inputs.
    fn arguments(&self) -> Vec<String> {
        vec!["data".into()]
    }

    /// The names of inputs that follow those, get no gradient, and may be written.
    fn auxiliary_states(&self) -> Vec<String> {
        Vec::new()
    }

    /// The names of its results.
    fn outputs(&self) -> Vec<String> {
        vec!["output".into()]
    }

    /// What is known of the results, from what is known of the inputs. It may add to the latter.
    fn infer(&self, inputs: &mut [Meta]) -> Result<Vec<Meta>>;

    /// The storage type of each result, from those of the inputs. Results that it omits are dense.
    fn storages(&self, _inputs: &[Storage]) -> Result<Vec<Storage>> {
        Ok(Vec::new())
    }

    /// Computes the results, without recording.
    fn forward(&self, inputs: &[&Array]) -> Result<Vec<Array>>;

    /// From the gradient of each result, that of each argument, or `None` for zero.
    fn backward(
        &self,
        gradients: &[Array],
        inputs: &[Array],
        outputs: &[Array],
    ) -> Result<Vec<Option<Array>>>;
}

/// Makes an operator from the attributes of a call, as text.
type Factory = dyn Fn(&BTreeMap<String, String>) -> Result<Arc<dyn CustomOperator>> + Send + Sync;

static REGISTERED: Mutex<BTreeMap<String, Arc<Factory>>> = Mutex::new(BTreeMap::new());

/// Makes `Custom` with this `op_type` call an operator that `create` makes from its other attributes.
///
/// ```
/// # use ndweave_array::*; use ndweave_mxnet::*;
/// struct Scale(f64);
///
/// impl CustomOperator for Scale {
///     fn infer(&self, inputs: &mut [Meta]) -> Result<Vec<Meta>> {
///         Ok(inputs.to_vec())
///     }
///
///     fn forward(&self, inputs: &[&Array]) -> Result<Vec<Array>> {
///         Ok(vec![inputs[0].mul(self.0)?])
///     }
///
///     fn backward(&self, gradients: &[Array], _: &[Array], _: &[Array]) -> Result<Vec<Option<Array>>> {
///         Ok(vec![Some(gradients[0].mul(self.0)?)])
///     }
/// }
///
/// register("scale", |given| Ok(Scale(given.get("by").and_then(|by| by.parse().ok()).unwrap_or(1.0))));
/// let attributes = [("op_type", "scale".into()), ("by", 3.into())];
/// let x = Array::ones(&[2], DType::F32)?;
/// x.attach_grad()?;
/// autograd::record(|| invoke("Custom", &[&x], &attributes))?[0].backward()?;
/// assert_eq!(x.grad().unwrap().to_vec::<f32>()?, [3., 3.]);
///
/// let symbol = Symbol::apply("Custom", "scaled", &[&Symbol::variable("x")], &attributes)?;
/// assert_eq!(symbol.eval(&[("x", &x)])?[0].to_vec::<f32>()?, [3., 3.]);
/// # Ok::<(), Error>(())
/// ```
pub fn register<T: CustomOperator>(
    op_type: &str,
    create: impl Fn(&BTreeMap<String, String>) -> Result<T> + Send + Sync + 'static,
) {
    let factory: Arc<Factory> = Arc::new(move |given| Ok(Arc::new(create(given)?)));
    let mut registered = REGISTERED.lock().unwrap_or_else(PoisonError::into_inner);
    let earlier = registered.insert(op_type.into(), factory);
    // The lock is released first, since dropping the replaced factory may run a user's code.
    drop((registered, earlier));
}

fn factory(op_type: &str) -> Option<Arc<Factory>> {
    let registered = REGISTERED.lock().unwrap_or_else(PoisonError::into_inner);
    registered.get(op_type).cloned()
}

pub(crate) fn is_registered(op_type: &str) -> bool {
    factory(op_type).is_some()
}

/// Zeros in the shapes, dtypes and storage types that an operator says its results have.
#[doc(hidden)]
pub fn blank_results(operator: &dyn CustomOperator, inputs: &[&Array]) -> Result<Vec<Array>> {
    let metas = operator.infer(&mut Vec::from_iter(inputs.iter().map(|&it| it.into())))?;
    let storages = operator.storages(&Vec::from_iter(inputs.iter().map(|it| it.storage())))?;
    let zeros = |(at, meta): (usize, Meta)| {
        let shape = meta.shape.known();
        let shape = shape.ok_or_else(|| error!(Shape, "`infer_shape` left an output unknown"))?;
        let storage = storages.get(at).copied().unwrap_or_default();
        Array::zeros_in(&shape, meta.dtype.unwrap_or(DType::F32), storage)
    };
    let device = inputs.first().map(|it| it.device()).unwrap_or_default();
    with_device(device, || {
        metas.into_iter().enumerate().map(zeros).collect()
    })
}

/// One use of a registered operator.
#[derive(Clone)]
pub(crate) struct Custom {
    operator: Arc<dyn CustomOperator>,
    /// With `op_type`.
    attributes: BTreeMap<String, String>,
    /// The arguments, and then the auxiliary states.
    pub inputs: Vec<String>,
    pub arguments: usize,
    pub outputs: Vec<String>,
}

impl Custom {
    pub const NAME: &str = "Custom";

    pub fn new(given: &BTreeMap<String, String>) -> Result<Self> {
        let mut attributes = given.clone();
        attributes.retain(|key, _| !key.starts_with("__") && key != "num_args");
        let op_type = attributes.remove("op_type");
        let op_type = op_type.ok_or_else(|| error!(Argument, "`op_type` is missing"))?;
        let unknown = || {
            error!(
                Value,
                "no operator is registered as {op_type:?}; register it first"
            )
        };
        let operator = factory(&op_type).ok_or_else(unknown)?(&attributes)?;
        let (arguments, outputs) = (operator.arguments(), operator.outputs());
        ensure!(!outputs.is_empty(), Value, "{op_type:?} has no outputs");
        Ok(Self {
            arguments: arguments.len(),
            inputs: [arguments, operator.auxiliary_states()].concat(),
            outputs,
            operator,
            attributes: given.clone(),
        })
    }

    /// Another instance of the same operator.
    pub fn instantiate(&self) -> Result<Self> {
        Self::new(&self.attributes)
    }

    /// Whether it gives a sparse result for dense inputs.
    pub fn makes_sparse(&self) -> bool {
        let storages = self
            .operator
            .storages(&vec![Storage::Dense; self.inputs.len()]);
        storages.is_ok_and(|all| all.iter().any(|&it| it != Storage::Dense))
    }

    /// Zeros in the shapes, dtypes and storage types of the results. This computes nothing.
    pub fn blank_results(&self, inputs: &[&Array]) -> Result<Vec<Array>> {
        blank_results(&*self.operator, inputs)
    }

    /// The shape rule. What the operator adds to the inputs is passed on to graph inference.
    pub fn infer(&self, inputs: &[Meta]) -> Result<Vec<Meta>> {
        let (names, given) = (Tuple(&self.inputs), inputs.len());
        ensure!(
            given == self.inputs.len(),
            Argument,
            "it takes the arrays {names}, and was given {given}"
        );
        let mut learnt = inputs.to_vec();
        let outputs = self.operator.infer(&mut learnt)?;
        self.check_count("`infer`", outputs.len())?;
        for ((name, given), needed) in self.inputs.iter().zip(inputs).zip(&learnt) {
            needed
                .shape
                .dims()
                .map_or(Ok(()), |dims| given.expect(name, dims, None))?;
            given.demand(|| needed.clone());
        }
        Ok(outputs)
    }

    fn check_count(&self, function: &str, given: usize) -> Result<()> {
        let names = Tuple(&self.outputs);
        ensure!(
            given == self.outputs.len(),
            Value,
            "{function} gave {given} results for the outputs {names}"
        );
        Ok(())
    }

    pub fn invoke(&self, inputs: &[&Array]) -> Result<Vec<Array>> {
        inputs
            .iter()
            .try_for_each(|input| ndweave_array::check_usable(input))?;
        let promised = self.infer(&inputs.iter().map(|&input| input.into()).collect::<Vec<_>>())?;
        let trace = Trace::begin(inputs.iter().copied()).filter(Trace::is_on_tape);
        let mut outputs = tape::unrecorded(|| self.operator.forward(inputs))?;
        self.check_count("`forward`", outputs.len())?;
        for ((name, output), promised) in self.outputs.iter().zip(&outputs).zip(&promised) {
            let check = |dims| Meta::from(output).expect(name, dims, Some("as `infer` says"));
            promised.shape.dims().map_or(Ok(()), check)?;
        }
        if is_recording() {
            let (operator, arguments) = (self.operator.clone(), &inputs[..self.arguments]);
            // The backward pass gets the caller's own state arrays and not saved copies, so that
            // what it writes to them reaches the caller.
            let states: Vec<_> = inputs[self.arguments..]
                .iter()
                .map(|it| it.detach())
                .collect();
            let saved: Vec<_> = arguments.iter().copied().chain(&outputs).cloned().collect();
            let backward = move |gradients: &[Array], saved: &[Array]| {
                let (arguments, outputs) = saved.split_at(saved.len() - gradients.len());
                operator.backward(gradients, &[arguments, &states].concat(), outputs)
            };
            record_function(arguments, &mut outputs, &saved, Box::new(backward))?;
        }
        if let Some(mut trace) = trace {
            trace.take_constants_as_inputs();
            trace.finish(OperatorLabel::Custom(self.attributes.clone()), &outputs);
        }
        Ok(outputs)
    }
}
