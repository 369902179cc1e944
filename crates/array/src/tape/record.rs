//! Putting a call on the tape, with the rules for its inputs' gradients.

use std::sync::Arc;

use ndweave_layout::{Error, Result, ensure};
use smallvec::SmallVec;

use super::TapeState;
use super::node::{Edge, GradientRule, NodeBody, NodeInfo, NodeOutput, OutputMeta};
use super::saved::{SavedArray, SavedAs};
use super::{BackwardContext, Node, is_recording, unrecorded};
use crate::Array;

/// Whether a call on these arrays goes on the tape.
#[inline]
pub fn watches<'a>(inputs: impl IntoIterator<Item = &'a Array>) -> bool {
    is_recording() && inputs.into_iter().any(|input| input.edge().is_some())
}

/// Refuses to hand an array to another library while a gradient would be lost there.
pub fn check_detached(array: &Array) -> Result<()> {
    ensure!(
        !is_recording()
            || !array
                .edge()
                .is_some_and(|edge| edge.output_ref.node.requires_grad),
        Value,
        "the array is being recorded, and no gradient passes through another library; pass \
         `array.detach()` if it is meant as a constant"
    );
    Ok(())
}

/// Runs `forward` as one step of the tape. `describe` sees the result, and gives the inputs their
/// gradients; those that it leaves out have a gradient of zero.
#[inline]
pub fn record(
    name: &'static str,
    inputs: &[&Array],
    forward: impl FnOnce() -> Result<Array>,
    describe: impl FnOnce(&mut NodeBuilder<'_>, &Array),
) -> Result<Array> {
    if !is_recording() {
        return forward();
    }
    let mut outputs = [unrecorded(forward)?];
    enter(name, inputs, &mut outputs, |entry, outputs| {
        describe(entry, &outputs[0])
    })?;
    let [output] = outputs;
    Ok(output)
}

/// As [`record`], for any number of outputs that have been computed without recording.
pub fn enter(
    name: &'static str,
    inputs: &[&Array],
    outputs: &mut [Array],
    describe: impl FnOnce(&mut NodeBuilder<'_>, &[Array]),
) -> Result<()> {
    let edges: SmallVec<_> = inputs.iter().map(|input| input.edge()).collect();
    if !is_recording() || edges.iter().all(Option::is_none) {
        return Ok(());
    }
    separate(inputs, outputs)?;
    let mut entry = NodeBuilder::new(name, edges, outputs);
    describe(&mut entry, outputs);
    entry.finish()?.adopt(outputs);
    Ok(())
}

/// Gives each output elements of its own, since a write to one of two aliases would go unrecorded
/// for the other.
fn separate(inputs: &[&Array], outputs: &mut [Array]) -> Result<()> {
    for at in 0..outputs.len() {
        let (output, mut others) = (&outputs[at], inputs.iter().copied().chain(&outputs[..at]));
        if output.layout().repeats_elements() || others.any(|other| other.shares_buffer(output)) {
            outputs[at] = output.copy_unrecorded()?;
        }
    }
    Ok(())
}

/// Puts the outputs that are constants on the tape, with a gradient of zero for the inputs. A
/// backward pass from them then zeroes the variables behind those inputs, and does not fail.
#[inline]
pub fn link(name: &'static str, inputs: &[&Array], outputs: &mut [Array]) -> Result<()> {
    if is_recording() {
        for output in outputs.iter_mut().filter(|output| output.edge().is_none()) {
            enter(name, inputs, std::slice::from_mut(output), |_, _| ())?;
        }
    }
    Ok(())
}

/// The node for a call that is being recorded, to which the operator adds its gradient rules.
pub struct NodeBuilder<'a> {
    info: NodeInfo,
    saved: Vec<SavedArray>,
    outputs: &'a [Array],
    failure: Option<Error>,
}

impl<'a> NodeBuilder<'a> {
    pub(crate) fn new(
        name: &'static str,
        inputs: SmallVec<[Option<Edge>; 2]>,
        outputs: &'a [Array],
    ) -> Self {
        let info = NodeInfo {
            name,
            inputs,
            rules: SmallVec::new(),
        };
        Self {
            info,
            saved: Vec::new(),
            outputs,
            failure: None,
        }
    }

    /// Whether the input leads to a variable.
    pub fn needs_grad(&self, input: usize) -> bool {
        self.info.inputs[input]
            .as_ref()
            .is_some_and(|edge| edge.output_ref.node.requires_grad)
    }

    /// Says how an input's gradient follows from the output's, and from the values that
    /// the `needed` arrays have now. They are saved only if the input leads to a variable. The
    /// gradient is summed back over the axes along which the input was broadcast.
    pub fn gradient<const N: usize>(
        &mut self,
        input: usize,
        needed: [&Array; N],
        gradient: impl Fn(&Array, [&Array; N]) -> Result<Array> + Send + Sync + 'static,
    ) {
        if self.needs_grad(input) {
            self.gradients(&needed, move |pass, saved| match pass.needs_grad(input) {
                true => pass.add_grad(
                    input,
                    gradient(pass.output_grad(), std::array::from_fn(|at| &saved[at]))?,
                ),
                false => Ok(()),
            });
        }
    }

    /// As [`NodeBuilder::gradient`], for gradients that share work.
    pub fn gradients(
        &mut self,
        needed: &[&Array],
        backward: impl Fn(&mut BackwardContext<'_>, &[Array]) -> Result<()> + Send + Sync + 'static,
    ) {
        if (0..self.info.inputs.len()).any(|input| self.needs_grad(input)) {
            let saved = self.save(needed);
            self.info.rules.push(GradientRule {
                saved,
                backward: Box::new(backward),
            });
        }
    }

    fn save(&mut self, needed: &[&Array]) -> std::ops::Range<usize> {
        let first = self.saved.len();
        self.saved.reserve_exact(needed.len());
        for &array in needed {
            let role = match self
                .outputs
                .iter()
                .position(|output| output.is_same_view(array))
            {
                Some(output) => SavedAs::Output(output),
                None => array.edge().map_or(SavedAs::Constant, SavedAs::Input),
            };
            match SavedArray::new(array, role) {
                Ok(saved) => self.saved.push(saved),
                Err(error) => self.failure = Some(error),
            }
        }
        first..self.saved.len()
    }

    pub(crate) fn finish(self) -> Result<Arc<Node>> {
        let outputs_meta = self.outputs.iter().map(OutputMeta::from).collect();
        self.finish_with(outputs_meta)
    }

    pub(crate) fn finish_with(self, outputs_meta: SmallVec<[OutputMeta; 1]>) -> Result<Arc<Node>> {
        self.failure.map_or(Ok(()), Err)?;
        let node = Node::for_call(
            outputs_meta,
            NodeBody {
                info: Arc::new(self.info),
                saved: self.saved,
            },
        );
        node.with_body(|body| {
            for SavedArray { values, .. } in &body.as_ref()?.saved {
                values.buffer().attach::<TapeState>().add_saver(&node);
            }
            Some(())
        });
        Ok(node)
    }
}

impl Node {
    /// Makes these arrays the node's outputs.
    pub(crate) fn adopt(self: Arc<Self>, outputs: &mut [Array]) {
        for (output, array) in outputs.iter_mut().enumerate() {
            array.set_output_of(NodeOutput {
                node: self.clone(),
                output,
            });
        }
    }
}
