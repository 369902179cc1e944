//! The public types that run a symbol. They wrap those of the graph crate, which are generic.

use ndweave_array::autograd::GradReq;
use ndweave_array::{Array, Storage};
use ndweave_graph::Meta;
use ndweave_layout::Result;

use super::node::NodeOperator;
use super::{Monitor, Symbol};

/// A symbol, prepared to be called like an operator. It records gradients as one does, and frees
/// each intermediate result at its last use.
///
/// ```
/// # use ndweave_array::*; use ndweave_mxnet::*;
/// let x = Symbol::variable("x");
/// let square = CachedOp::new(&Symbol::apply("elemwise_mul", "square", &[&x, &x], &[])?)?;
/// let three = Array::full(&[1], 3, DType::F32)?;
/// three.attach_grad()?;
/// autograd::record(|| square.call(&[&three]))?[0].backward()?;
/// assert_eq!(three.grad().unwrap().item::<f32>()?, 6.);
/// # Ok::<(), Error>(())
/// ```
pub struct CachedOp(pub(crate) ndweave_graph::CachedOp<NodeOperator>);

impl CachedOp {
    /// Prepares a symbol.
    pub fn new(symbol: &Symbol) -> Result<Self> {
        Ok(Self(ndweave_graph::CachedOp::new(&symbol.0)))
    }

    /// Computes the outputs from an array for each of [`Symbol::list_inputs`].
    pub fn call(&self, inputs: &[&Array]) -> Result<Vec<Array>> {
        self.0.call(inputs)
    }

    /// As [`CachedOp::call`], showing each value to `monitor`.
    #[doc(hidden)]
    pub fn call_monitored(&self, inputs: &[&Array], monitor: &Monitor<'_>) -> Result<Vec<Array>> {
        self.0
            .call_monitored(inputs, &mut |node, operands, results| {
                monitor.show(node, operands, results)
            })
    }
}

/// A symbol with arrays for its variables, their gradients and its outputs.
///
/// ```
/// # use ndweave_array::{*, autograd::GradReq}; use ndweave_mxnet::*;
/// let net = Symbol::apply("square", "y", &[&Symbol::variable("x")], &[])?;
/// let executor = net.simple_bind(&[("x", Meta::known(&[2], DType::F32))], |_| GradReq::Write)?;
/// executor.arguments()[0].fill(3)?;
/// assert_eq!(executor.forward(true)?[0].to_vec::<f32>()?, [9., 9.]);
/// executor.backward(&[])?;
/// assert_eq!(executor.gradients()[0].unwrap().to_vec::<f32>()?, [6., 6.]);
///
/// let smaller = executor.reshape(&[("x", &[1])], false, false)?;
/// assert!(smaller.arguments()[0].shares_buffer(&executor.arguments()[0]));
/// assert!(smaller.outputs()[0].shape() == [1] && smaller.auxiliary_states().is_empty());
///
/// let bound = net.bind(&[Array::ones(&[3], DType::F32)?], &[None], &[])?;
/// assert_eq!(bound.forward(false)?[0].shape(), [3]);
/// # Ok::<(), Error>(())
/// ```
pub struct Executor(ndweave_graph::Executor<NodeOperator>);

impl Executor {
    /// The arrays of the arguments. Writing them changes what the next pass reads.
    pub fn arguments(&self) -> &[Array] {
        self.0.arguments()
    }

    /// The array that receives each argument's gradient, if it has one.
    pub fn gradients(&self) -> Vec<Option<&Array>> {
        self.0.gradients()
    }

    /// The arrays of the auxiliary states.
    pub fn auxiliary_states(&self) -> &[Array] {
        self.0.auxiliary_states()
    }

    /// The arrays that each forward pass overwrites.
    pub fn outputs(&self) -> Vec<Array> {
        self.0.outputs()
    }

    /// Computes the outputs, with operators such as dropout in training mode or not.
    pub fn forward(&self, is_training: bool) -> Result<Vec<Array>> {
        self.0.forward(is_training)
    }

    /// As [`Executor::forward`], showing each value to `monitor`.
    #[doc(hidden)]
    pub fn forward_monitored(
        &self,
        is_training: bool,
        monitor: &Monitor<'_>,
    ) -> Result<Vec<Array>> {
        self.0
            .forward_monitored(is_training, &mut |node, operands, results| {
                monitor.show(node, operands, results)
            })
    }

    /// Computes the gradients, from those of the first outputs. The others count as ones, and
    /// spare gradients are ignored.
    ///
    /// If the last forward pass was not for training, or a backward pass has followed it, it is
    /// run again if that gives the same results. So no tape is kept without need.
    pub fn backward(&self, head_gradients: &[&Array]) -> Result<()> {
        self.0.backward(head_gradients)
    }

    /// An executor for other shapes, on the same memory as far as that is large enough.
    ///
    /// An array that is not among `shapes` may change its shape only with `partial_shaping`, and an
    /// array may grow, into new zeros, only with `allow_up_sizing`.
    pub fn reshape(
        &self,
        shapes: &[(&str, &[usize])],
        partial_shaping: bool,
        allow_up_sizing: bool,
    ) -> Result<Self> {
        self.0
            .reshape(shapes, partial_shaping, allow_up_sizing)
            .map(Self)
    }
}

impl Symbol {
    /// Binds arrays to the arguments and the auxiliary states, in the order in which they are
    /// listed. Each argument has an array for its gradient, or none. See [`Executor`].
    pub fn bind(
        &self,
        arguments: &[Array],
        gradients: &[Option<(Array, GradReq)>],
        auxiliary_states: &[Array],
    ) -> Result<Executor> {
        self.0
            .bind(arguments, gradients, auxiliary_states)
            .map(Executor)
    }

    /// Binds new zeros, whose shapes and dtypes follow from what is `known`. An argument gets a
    /// gradient as `request` says for its name. See [`Executor`].
    pub fn simple_bind(
        &self,
        known: &[(&str, Meta)],
        request: impl Fn(&str) -> GradReq,
    ) -> Result<Executor> {
        self.simple_bind_in(known, &[], &request)
    }

    /// As [`Symbol::simple_bind`], with storage types for some variables.
    #[doc(hidden)]
    pub fn simple_bind_in(
        &self,
        known: &[(&str, Meta)],
        storages: &[(&str, Storage)],
        request: &dyn Fn(&str) -> GradReq,
    ) -> Result<Executor> {
        self.0.simple_bind(known, storages, request).map(Executor)
    }
}
