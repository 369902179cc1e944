//! What an operator's gradient rule sees of a backward pass.
//!
//! Adding gradients up takes operators, which are built on the tape. So the pass itself is in
//! `autograd`, above them, and a rule reaches it through the [`Accumulator`] trait.

use ndweave_layout::{DType, Layout, Result};

use super::Undo;
use super::node::Edge;
use crate::Array;

/// From two stacks of matrices, the first concatenated and transposed, times the second concatenated.
pub(crate) type Product = fn(&[Array], &[Array]) -> Result<Array>;

/// The state of a backward pass while it visits one node. [`BackwardContext`] describes each method.
pub(crate) trait Accumulator {
    fn output_grad(&self, output: usize) -> Option<&Array>;
    fn needs_grad(&self, edge: &Edge) -> bool;
    fn add(&mut self, edge: &Edge, gradient: Array) -> Result<()>;
    fn add_last(&mut self, edge: &Edge, gradient: Array) -> Result<()>;
    fn add_product(&mut self, edge: &Edge, operands: [Array; 2], product: Product) -> Result<()>;
    fn add_in_place(&mut self, edge: &Edge, add: &dyn Fn(&Array) -> Result<()>) -> Result<()>;
    fn settle(&mut self) -> Result<()>;
    fn undo_write(
        &mut self,
        written: (&Layout, DType),
        edges: [Option<&Edge>; 2],
        undo: &dyn Undo,
        saved: &[Array],
    ) -> Result<()>;
}

/// One node's turn in a backward pass.
pub struct BackwardContext<'a> {
    pub(crate) inputs: &'a [Option<Edge>],
    pub(crate) accumulator: &'a mut dyn Accumulator,
}

impl<'a> BackwardContext<'a> {
    /// The gradient of the first output.
    pub fn output_grad(&self) -> &Array {
        (self.accumulator.output_grad(0)).expect("a node has an output")
    }

    /// The gradient of each output.
    pub fn output_grads(&self) -> impl Iterator<Item = &Array> {
        (0..).map_while(|output| self.accumulator.output_grad(output))
    }

    fn wanted(&self, input: usize) -> Option<&'a Edge> {
        (self.inputs[input].as_ref()).filter(|edge| self.accumulator.needs_grad(edge))
    }

    /// Whether this pass has a use for the input's gradient.
    pub fn needs_grad(&self, input: usize) -> bool {
        self.wanted(input).is_some()
    }

    /// The shape and dtype of an input, if its gradient is wanted.
    pub fn describe(&self, input: usize) -> Option<(&'a [usize], DType)> {
        self.wanted(input)
            .map(|edge| (&edge.layout().shape[..], edge.dtype()))
    }

    /// Adds to an input's gradient. The input broadcasts to `gradient`.
    pub fn add_grad(&mut self, input: usize, gradient: Array) -> Result<()> {
        (self.wanted(input)).map_or(Ok(()), |edge| self.accumulator.add(edge, gradient))
    }

    /// As [`BackwardContext::add_grad`], but the gradient of a part of some call's output is added only when the pass
    /// reaches that call. Later writes to the array have handed their sum on by then, so one array
    /// serves as the gradient of all its states.
    pub(crate) fn add_grad_last(&mut self, input: usize, gradient: Array) -> Result<()> {
        (self.wanted(input)).map_or(Ok(()), |edge| self.accumulator.add_last(edge, gradient))
    }

    /// Gives an input the `product` of two matrices with equally many rows. That may be put off, so
    /// that several such products become one.
    pub(crate) fn add_grad_product(
        &mut self,
        input: usize,
        operands: [Array; 2],
        product: Product,
    ) -> Result<()> {
        let edge = self.wanted(input);
        edge.map_or(Ok(()), |it| {
            self.accumulator.add_product(it, operands, product)
        })
    }

    /// Computes the products that have been put off, before code that might write their operands.
    pub(crate) fn settle(&mut self) -> Result<()> {
        self.accumulator.settle()
    }

    /// Lets `add` add to an input's gradient in place, which is quicker if it touches little of it.
    pub fn add_in_place(&mut self, input: usize, add: impl Fn(&Array) -> Result<()>) -> Result<()> {
        (self.wanted(input)).map_or(Ok(()), |edge| self.accumulator.add_in_place(edge, &add))
    }

    /// The whole rule of a write to the elements with the layout and the dtype of `written`.
    /// The two `inputs` are the value that
    /// was written, and the target as it was before.
    pub(super) fn undo_write(
        &mut self,
        written: (&Layout, DType),
        inputs: [usize; 2],
        undo: &dyn Undo,
        saved: &[Array],
    ) -> Result<()> {
        let edges = inputs.map(|input| self.wanted(input));
        self.accumulator.undo_write(written, edges, undo, saved)
    }
}
