//! Putting a call on the tape.

use std::sync::Arc;

use ndweave_layout::{Error, Result, ensure};
use smallvec::SmallVec;

use super::Taped;
use super::kept::{Kept, Role};
use super::node::{Body, Edge, Frame, Plan, Port, Rule};
use super::{Node, Pass, is_recording, unrecorded};
use crate::Array;

/// Whether a call on these arrays goes on the tape.
#[inline]
pub fn watches<'a>(inputs: impl IntoIterator<Item = &'a Array>) -> bool {
    is_recording() && inputs.into_iter().any(|input| input.edge().is_some())
}

/// Refuses to hand an array to another library while a gradient would be lost there.
pub fn check_detached(array: &Array) -> Result<()> {
    ensure!(
        !is_recording() || !array.edge().is_some_and(|edge| edge.port.node.carries),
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
    describe: impl FnOnce(&mut Entry<'_>, &Array),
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
    describe: impl FnOnce(&mut Entry<'_>, &[Array]),
) -> Result<()> {
    let edges: SmallVec<_> = inputs.iter().map(|input| input.edge()).collect();
    if !is_recording() || edges.iter().all(Option::is_none) {
        return Ok(());
    }
    separate(inputs, outputs)?;
    let mut entry = Entry::new(name, edges, outputs);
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

/// A call on its way onto the tape.
pub struct Entry<'a> {
    plan: Plan,
    kept: Vec<Kept>,
    outputs: &'a [Array],
    failure: Option<Error>,
}

impl<'a> Entry<'a> {
    pub(crate) fn new(
        name: &'static str,
        inputs: SmallVec<[Option<Edge>; 2]>,
        outputs: &'a [Array],
    ) -> Self {
        let plan = Plan {
            name,
            inputs,
            rules: SmallVec::new(),
        };
        Self {
            plan,
            kept: Vec::new(),
            outputs,
            failure: None,
        }
    }

    /// Whether the input leads to a variable.
    pub fn wants(&self, input: usize) -> bool {
        self.plan.inputs[input]
            .as_ref()
            .is_some_and(|edge| edge.port.node.carries)
    }

    /// Says how an input's gradient follows from the output's, the seed, and from the values that
    /// the `needed` arrays have now. They are kept only if the input leads to a variable. The
    /// gradient is summed back over the axes along which the input was broadcast.
    pub fn gradient<const N: usize>(
        &mut self,
        input: usize,
        needed: [&Array; N],
        gradient: impl Fn(&Array, [&Array; N]) -> Result<Array> + Send + Sync + 'static,
    ) {
        if self.wants(input) {
            self.gradients(&needed, move |pass, kept| match pass.wants(input) {
                true => pass.give(
                    input,
                    gradient(pass.seed(), std::array::from_fn(|at| &kept[at]))?,
                ),
                false => Ok(()),
            });
        }
    }

    /// As [`Entry::gradient`], for gradients that share work.
    pub fn gradients(
        &mut self,
        needed: &[&Array],
        backward: impl Fn(&mut Pass<'_>, &[Array]) -> Result<()> + Send + Sync + 'static,
    ) {
        if (0..self.plan.inputs.len()).any(|input| self.wants(input)) {
            let kept = self.keep(needed);
            self.plan.rules.push(Rule {
                kept,
                backward: Box::new(backward),
            });
        }
    }

    fn keep(&mut self, needed: &[&Array]) -> std::ops::Range<usize> {
        let first = self.kept.len();
        self.kept.reserve_exact(needed.len());
        for &array in needed {
            let role = match self
                .outputs
                .iter()
                .position(|output| output.is_same_view(array))
            {
                Some(output) => Role::Output(output),
                None => array.edge().map_or(Role::Constant, Role::Input),
            };
            match Kept::new(array, role) {
                Ok(kept) => self.kept.push(kept),
                Err(error) => self.failure = Some(error),
            }
        }
        first..self.kept.len()
    }

    pub(crate) fn finish(self) -> Result<Arc<Node>> {
        let frames = self.outputs.iter().map(Frame::from).collect();
        self.finish_with(frames)
    }

    pub(crate) fn finish_with(self, frames: SmallVec<[Frame; 1]>) -> Result<Arc<Node>> {
        self.failure.map_or(Ok(()), Err)?;
        let node = Node::for_call(
            frames,
            Body {
                plan: Arc::new(self.plan),
                kept: self.kept,
                call: None,
            },
        );
        node.with_body(|body| {
            for Kept { values, .. } in &body.as_ref()?.kept {
                values.buffer().attach::<Taped>().add_keeper(&node);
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
            array.descend_from(Port {
                node: self.clone(),
                output,
            });
        }
    }
}
