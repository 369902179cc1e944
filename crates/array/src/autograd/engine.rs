//! The backward pass: it visits every node that the heads depend on, from the latest to the earliest.

use std::collections::BTreeMap;
use std::sync::Arc;

use ndweave_layout::{DType, Error, Layout, Result, error};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::accumulate::GradSum;
use super::products::{SHORT, StackedProducts};
use crate::array::quietly;
use crate::elementwise::trace_saved;
use crate::tape::{
    Accumulator, BackwardContext, Edge, Node, NodeBuilder, NodeInfo, NodeOutput, Product,
    SavedArray, SavedAs, Undo, is_recording,
};
use crate::{Array, with_device};

/// Where a backward pass starts: an array, and its gradient in the same shape.
pub(crate) struct Head {
    pub array: Array,
    pub output_grad: Array,
}

/// The gradients that have arrived at the nodes that are still to be visited.
#[derive(Default)]
struct GradSums {
    arrived: FxHashMap<(u64, usize), GradSum>,
    /// What [`BackwardContext::add_grad_last`] holds back, by node.
    postponed: FxHashMap<u64, Vec<(Edge, Array)>>,
    /// What [`BackwardContext::add_grad_product`] holds back, by node.
    stacks: BTreeMap<u64, Vec<StackedProducts>>,
    /// The nodes that lead to a chosen variable, if not all variables are wanted.
    chosen: Option<FxHashSet<u64>>,
}

impl GradSums {
    fn needs_grad(&self, edge: &Edge) -> bool {
        let node = &edge.output_ref.node;
        node.requires_grad
            && edge.layout().size() > 0
            && self
                .chosen
                .as_ref()
                .is_none_or(|chosen| chosen.contains(&node.number))
    }

    fn update(
        &mut self,
        output_ref: &NodeOutput,
        change: impl FnOnce(Option<GradSum>) -> Result<GradSum>,
    ) -> Result<()> {
        let key = (output_ref.node.number, output_ref.output);
        let sum = change(self.arrived.remove(&key))?;
        self.arrived.insert(key, sum);
        Ok(())
    }

    fn add(&mut self, edge: &Edge, gradient: Array) -> Result<()> {
        match self.needs_grad(edge) {
            true => self.update(&edge.output_ref, |sum| GradSum::plus(sum, edge, gradient)),
            false => Ok(()),
        }
    }

    fn add_stacks(&mut self, stacks: impl IntoIterator<Item = StackedProducts>) -> Result<()> {
        stacks
            .into_iter()
            .try_for_each(|stack| self.add(&stack.edge, stack.total()?))
    }

    fn settle(&mut self) -> Result<()> {
        let stacks = std::mem::take(&mut self.stacks);
        self.add_stacks(stacks.into_values().flatten())
    }
}

/// The pass, while it runs the rules of one node.
struct Visit<'a> {
    node: &'a Node,
    output_grads: SmallVec<[GradSum; 1]>,
    sums: &'a mut GradSums,
}

impl Accumulator for Visit<'_> {
    fn output_grad(&self, output: usize) -> Option<&Array> {
        self.output_grads.get(output).map(GradSum::values)
    }

    fn needs_grad(&self, edge: &Edge) -> bool {
        self.sums.needs_grad(edge)
    }

    fn add(&mut self, edge: &Edge, gradient: Array) -> Result<()> {
        self.sums.add(edge, gradient)
    }

    fn add_last(&mut self, edge: &Edge, gradient: Array) -> Result<()> {
        if edge.view.is_none() || edge.output_ref.node.variable().is_some() {
            return self.add(edge, gradient);
        }
        let waiting = self.sums.postponed.entry(edge.output_ref.node.number);
        waiting.or_default().push((edge.clone(), gradient));
        Ok(())
    }

    fn add_product(&mut self, edge: &Edge, operands: [Array; 2], product: Product) -> Result<()> {
        /// Stacks are searched one by one.
        const MOST_VIEWS: usize = 32;
        let number = edge.output_ref.node.number;
        let is_reused = self
            .sums
            .arrived
            .contains_key(&(number, edge.output_ref.output));
        if !is_reused || operands[0].shape()[0] > SHORT || is_recording() {
            return self.add(edge, product(&operands[..1], &operands[1..])?);
        }
        let stacks = self.sums.stacks.entry(number).or_default();
        let at = (stacks.iter().position(|stack| stack.is_for(edge))).unwrap_or_else(|| {
            stacks.push(StackedProducts::new(edge, product));
            stacks.len() - 1
        });
        let is_due = stacks[at].push(operands) || stacks.len() > MOST_VIEWS;
        let due = is_due.then(|| stacks.swap_remove(at));
        self.sums.add_stacks(due)
    }

    fn add_in_place(&mut self, edge: &Edge, add: &dyn Fn(&Array) -> Result<()>) -> Result<()> {
        let meta = edge.output_ref.meta();
        if edge.layout().repeats_elements() {
            let zeros = || Array::zeros(&edge.layout().shape, edge.dtype());
            let gradient = with_device(meta.device, zeros)?;
            add(&gradient)?;
            return self.sums.add(edge, gradient);
        }
        self.sums.update(&edge.output_ref, |sum| {
            let owned = GradSum::into_owned(sum, meta)?;
            add(&owned.part(edge.layout(), edge.dtype()))?;
            Ok(GradSum::Owned(owned))
        })
    }

    fn settle(&mut self) -> Result<()> {
        self.sums.settle()
    }

    /// The gradient of the target after the write is changed in place into that of the target before
    /// it, so the cost is that of the write and not of the whole array.
    fn undo_write(
        &mut self,
        (written, dtype): (&Layout, DType),
        [value, earlier]: [Option<&Edge>; 2],
        undo: &dyn Undo,
        saved: &[Array],
    ) -> Result<()> {
        let whole = GradSum::into_owned(self.output_grads.pop(), &self.node.outputs_meta()[0])?;
        let part = whole.part(written, dtype);
        if let Some(value) = value {
            self.add(value, undo.read(&part, saved)?)?;
        }
        let Some(earlier) = earlier else {
            return Ok(());
        };
        undo.clear(&part, saved)?;
        (self.sums).update(&earlier.output_ref, |sum| {
            GradSum::plus_whole(sum, GradSum::Owned(whole))
        })
    }
}

impl SavedArray {
    /// The values, back on the tape where they were. `node` kept them.
    fn recall(self, node: &Arc<Node>) -> Result<Array> {
        let edge = match self.role {
            SavedAs::Constant => return Ok(self.values),
            SavedAs::Input(edge) => edge,
            SavedAs::Output(output) => Edge::whole(NodeOutput {
                node: node.clone(),
                output,
            }),
        };
        // The output of a node repeats no elements.
        let mut values = [match self.values.layout().repeats_elements() {
            true => self.values.copy_unrecorded()?,
            false => self.values.clone(),
        }];
        let mut entry =
            NodeBuilder::new("copy", [Some(edge.clone())].into_iter().collect(), &values);
        entry.gradients(&[], |pass, _| {
            pass.add_grad_last(0, pass.output_grad().clone())
        });
        entry.finish()?.adopt(&mut values);
        let [values] = values;
        trace_saved(edge, &self.values, &values);
        Ok(values)
    }
}

/// An empty array that depends on the variables, with a gradient of zero. A backward pass that
/// comes by it writes their gradients too, rather than leave those of an earlier pass.
pub(super) fn anchor(variables: impl Iterator<Item = Arc<Node>>) -> Result<Array> {
    let edge = |node| Some(Edge::whole(NodeOutput { node, output: 0 }));
    let mut anchor = [Array::refused(error!(Value, "an anchor has no values"))];
    NodeBuilder::new("grad", variables.map(edge).collect(), &anchor)
        .finish()?
        .adopt(&mut anchor);
    let [anchor] = anchor;
    Ok(anchor)
}

fn freed() -> Error {
    error!(
        Value,
        "an earlier backward pass has freed this part of the tape; give that pass `retain_graph`"
    )
}

/// A variable, and its gradient unless that is zero.
type Reached = (Arc<Node>, Option<Array>);

/// Everything that the heads depend on.
#[derive(Default)]
struct Reachable {
    /// Earliest first.
    calls: Vec<(Arc<Node>, Arc<NodeInfo>)>,
    variables: Vec<Arc<Node>>,
}

impl Reachable {
    fn behind(heads: &[Edge]) -> Result<Self> {
        let (mut graph, mut seen) = (Self::default(), FxHashSet::default());
        let mut waiting: Vec<_> = heads
            .iter()
            .map(|edge| edge.output_ref.node.clone())
            .collect();
        while let Some(node) = waiting.pop() {
            if !seen.insert(node.number) {
                continue;
            }
            if node.variable().is_some() {
                graph.variables.push(node);
                continue;
            }
            let Some(info) = node.with_body(|body| Some(body.as_ref()?.info.clone())) else {
                // No gradient would have passed through it.
                if node.requires_grad {
                    return Err(freed());
                } else {
                    continue;
                }
            };
            waiting.extend(
                info.inputs
                    .iter()
                    .flatten()
                    .map(|edge| edge.output_ref.node.clone()),
            );
            graph.calls.push((node, info));
        }
        graph.calls.sort_unstable_by_key(|(node, _)| node.number);
        graph.variables.sort_unstable_by_key(|node| node.number);
        Ok(graph)
    }

    fn leading_to(&self, variables: &[Arc<Node>]) -> FxHashSet<u64> {
        let mut chosen: FxHashSet<_> = variables.iter().map(|node| node.number).collect();
        for (node, info) in &self.calls {
            if info
                .inputs
                .iter()
                .flatten()
                .any(|edge| chosen.contains(&edge.output_ref.node.number))
            {
                chosen.insert(node.number);
            }
        }
        chosen
    }
}

/// Computes the gradients of the `chosen` variables, or of all, and returns every variable that the
/// heads depend on. The pass is recorded if this thread is recording.
pub(crate) fn differentiate(
    heads: &[Head],
    chosen: Option<&[Arc<Node>]>,
    retain: bool,
) -> Result<Vec<Reached>> {
    let start = |Head { array, .. }: &Head| {
        array.edge().ok_or_else(|| match array.has_freed_tape() {
            true => freed(),
            false => error!(
                Value,
                "{array:?} does not depend on a variable; call `attach_grad` on its inputs, and compute it under `autograd.record`"
            ),
        })
    };
    let edges = heads.iter().map(start).collect::<Result<Vec<_>>>()?;
    let mut graph = Reachable::behind(&edges)?;
    if chosen.is_none() {
        super::arrivals::note(graph.calls.iter().map(|(_, info)| &**info));
    }
    let mut sums = GradSums {
        chosen: chosen.map(|chosen| graph.leading_to(chosen)),
        ..GradSums::default()
    };
    for (edge, head) in edges.iter().zip(heads) {
        sums.add(edge, head.output_grad.clone())?;
    }
    while let Some((node, info)) = graph.calls.pop() {
        let saved = match retain {
            true => node.with_body(|body| Some(body.as_ref()?.saved.clone())),
            false => node.free(),
        };
        quietly(|| visit(&node, &info, saved, &mut sums)).map_err(|error| {
            Error::new(
                error.kind(),
                format!("in the gradient of {}: {}", info.name, error.message()),
            )
        })?;
    }
    sums.settle()?;
    let reached = |node: Arc<Node>| {
        let gradient = sums.arrived.remove(&(node.number, 0));
        (node, gradient.map(|sum| sum.values().clone()))
    };
    Ok(graph.variables.into_iter().map(reached).collect())
}

fn visit(
    node: &Arc<Node>,
    info: &NodeInfo,
    saved: Option<Vec<SavedArray>>,
    sums: &mut GradSums,
) -> Result<()> {
    for (edge, gradient) in sums.postponed.remove(&node.number).into_iter().flatten() {
        sums.add(&edge, gradient)?;
    }
    if let Some(stacks) = sums.stacks.remove(&node.number) {
        sums.add_stacks(stacks)?;
    }
    let keys = (0..node.outputs_meta().len()).map(|output| (node.number, output));
    if !keys.clone().any(|key| sums.arrived.contains_key(&key)) {
        return Ok(());
    }
    let mut output_grads = SmallVec::new();
    for (key, meta) in keys.zip(node.outputs_meta()) {
        let zeros = || with_device(meta.device, || Array::zeros(&meta.layout.shape, meta.dtype));
        output_grads.push(
            sums.arrived
                .remove(&key)
                .map_or_else(|| zeros().map(GradSum::Shared), GradSum::into_dense)?,
        );
    }
    let recall = |saved: SavedArray| {
        if is_recording() {
            saved.recall(node)
        } else {
            Ok(saved.values)
        }
    };
    let saved = saved
        .ok_or_else(freed)?
        .into_iter()
        .map(recall)
        .collect::<Result<Vec<_>>>()?;
    let mut pass = BackwardContext {
        inputs: &info.inputs,
        accumulator: &mut Visit {
            node,
            output_grads,
            sums,
        },
    };
    info.rules
        .iter()
        .try_for_each(|rule| (rule.backward)(&mut pass, &saved[rule.saved.clone()]))
}
