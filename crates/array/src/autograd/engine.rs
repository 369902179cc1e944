//! The backward pass: it visits every node that the heads depend on, from the latest to the earliest.

use std::collections::BTreeMap;
use std::sync::Arc;

use ndweave_layout::{Error, Layout, Result, error};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::accumulate::Sum;
use super::products::{SHORT, Stack};
use crate::array::quietly;
use crate::formula::trace_saved;
use crate::tape::{
    Accumulator, Edge, Entry, Kept, Node, Pass, Plan, Port, Product, Role, Undo, is_recording,
};
use crate::{Array, with_device};

/// Where a backward pass starts: an array, and its gradient in the same shape.
pub(crate) struct Head {
    pub array: Array,
    pub seed: Array,
}

/// The gradients that have arrived at the nodes that are still to be visited.
#[derive(Default)]
struct Sums {
    arrived: FxHashMap<(u64, usize), Sum>,
    /// What [`Pass::give_last`] holds back, by node.
    postponed: FxHashMap<u64, Vec<(Edge, Array)>>,
    /// What [`Pass::give_product`] holds back, by node.
    stacks: BTreeMap<u64, Vec<Stack>>,
    /// The nodes that lead to a chosen variable, if not all variables are wanted.
    chosen: Option<FxHashSet<u64>>,
}

impl Sums {
    fn wants(&self, edge: &Edge) -> bool {
        let node = &edge.port.node;
        node.carries
            && edge.layout().size() > 0
            && self
                .chosen
                .as_ref()
                .is_none_or(|chosen| chosen.contains(&node.number))
    }

    fn update(
        &mut self,
        port: &Port,
        change: impl FnOnce(Option<Sum>) -> Result<Sum>,
    ) -> Result<()> {
        let key = (port.node.number, port.output);
        let sum = change(self.arrived.remove(&key))?;
        self.arrived.insert(key, sum);
        Ok(())
    }

    fn add(&mut self, edge: &Edge, gradient: Array) -> Result<()> {
        match self.wants(edge) {
            true => self.update(&edge.port, |sum| Sum::plus(sum, edge, gradient)),
            false => Ok(()),
        }
    }

    fn add_stacks(&mut self, stacks: impl IntoIterator<Item = Stack>) -> Result<()> {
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
    seeds: SmallVec<[Sum; 1]>,
    sums: &'a mut Sums,
}

impl Accumulator for Visit<'_> {
    fn seed(&self, output: usize) -> Option<&Array> {
        self.seeds.get(output).map(Sum::values)
    }

    fn wants(&self, edge: &Edge) -> bool {
        self.sums.wants(edge)
    }

    fn add(&mut self, edge: &Edge, gradient: Array) -> Result<()> {
        self.sums.add(edge, gradient)
    }

    fn add_last(&mut self, edge: &Edge, gradient: Array) -> Result<()> {
        if edge.view.is_none() || edge.port.node.variable().is_some() {
            return self.add(edge, gradient);
        }
        let waiting = self.sums.postponed.entry(edge.port.node.number);
        waiting.or_default().push((edge.clone(), gradient));
        Ok(())
    }

    fn add_product(&mut self, edge: &Edge, operands: [Array; 2], product: Product) -> Result<()> {
        /// Stacks are searched one by one.
        const MOST_VIEWS: usize = 32;
        let number = edge.port.node.number;
        let is_reused = self.sums.arrived.contains_key(&(number, edge.port.output));
        if !is_reused || operands[0].shape()[0] > SHORT || is_recording() {
            return self.add(edge, product(&operands[..1], &operands[1..])?);
        }
        let stacks = self.sums.stacks.entry(number).or_default();
        let at = (stacks.iter().position(|stack| stack.is_for(edge))).unwrap_or_else(|| {
            stacks.push(Stack::new(edge, product));
            stacks.len() - 1
        });
        let is_due = stacks[at].push(operands) || stacks.len() > MOST_VIEWS;
        let due = is_due.then(|| stacks.swap_remove(at));
        self.sums.add_stacks(due)
    }

    fn add_in_place(&mut self, edge: &Edge, add: &dyn Fn(&Array) -> Result<()>) -> Result<()> {
        let frame = edge.port.frame();
        if edge.layout().repeats_elements() {
            let zeros = || Array::zeros(&edge.layout().shape, frame.dtype);
            let gradient = with_device(frame.device, zeros)?;
            add(&gradient)?;
            return self.sums.add(edge, gradient);
        }
        self.sums.update(&edge.port, |sum| {
            let owned = Sum::into_owned(sum, frame)?;
            add(&owned.part(edge.layout()))?;
            Ok(Sum::Owned(owned))
        })
    }

    fn settle(&mut self) -> Result<()> {
        self.sums.settle()
    }

    /// The gradient of the target after the write is changed in place into that of the target before
    /// it, so the cost is that of the write and not of the whole array.
    fn undo_write(
        &mut self,
        written: &Layout,
        [value, earlier]: [Option<&Edge>; 2],
        undo: &dyn Undo,
        kept: &[Array],
    ) -> Result<()> {
        let whole = Sum::into_owned(self.seeds.pop(), &self.node.frames[0])?;
        let part = whole.part(written);
        if let Some(value) = value {
            self.add(value, undo.read(&part, kept)?)?;
        }
        let Some(earlier) = earlier else {
            return Ok(());
        };
        undo.clear(&part, kept)?;
        (self.sums).update(&earlier.port, |sum| Sum::plus_whole(sum, Sum::Owned(whole)))
    }
}

impl Kept {
    /// The values, back on the tape where they were. `node` kept them.
    fn recall(self, node: &Arc<Node>) -> Result<Array> {
        let edge = match self.role {
            Role::Constant => return Ok(self.values),
            Role::Input(edge) => edge,
            Role::Output(output) => Edge {
                port: Port {
                    node: node.clone(),
                    output,
                },
                view: None,
            },
        };
        // The output of a node repeats no elements.
        let mut values = [match self.values.layout().repeats_elements() {
            true => self.values.copy_unrecorded()?,
            false => self.values,
        }];
        let mut entry = Entry::new("copy", [Some(edge.clone())].into_iter().collect(), &values);
        entry.gradients(&[], |pass, _| pass.give_last(0, pass.seed().clone()));
        entry.finish()?.adopt(&mut values);
        let [values] = values;
        trace_saved(edge, &values);
        Ok(values)
    }
}

/// An empty array that depends on the variables, with a gradient of zero. A backward pass that
/// comes by it writes their gradients too, rather than leave those of an earlier pass.
pub(super) fn anchor(variables: impl Iterator<Item = Arc<Node>>) -> Result<Array> {
    let edge = |node| {
        Some(Edge {
            port: Port { node, output: 0 },
            view: None,
        })
    };
    let mut anchor = [Array::refused(error!(Value, "an anchor has no values"))];
    Entry::new("grad", variables.map(edge).collect(), &anchor)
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
struct Graph {
    /// Earliest first.
    calls: Vec<(Arc<Node>, Arc<Plan>)>,
    variables: Vec<Arc<Node>>,
}

impl Graph {
    fn behind(heads: &[Edge]) -> Result<Self> {
        let (mut graph, mut seen) = (Self::default(), FxHashSet::default());
        let mut waiting: Vec<_> = heads.iter().map(|edge| edge.port.node.clone()).collect();
        while let Some(node) = waiting.pop() {
            if !seen.insert(node.number) {
                continue;
            }
            if node.variable().is_some() {
                graph.variables.push(node);
                continue;
            }
            let Some(plan) = node.with_body(|body| Some(body.as_ref()?.plan.clone())) else {
                // No gradient would have passed through it.
                if node.carries {
                    return Err(freed());
                } else {
                    continue;
                }
            };
            waiting.extend(
                plan.inputs
                    .iter()
                    .flatten()
                    .map(|edge| edge.port.node.clone()),
            );
            graph.calls.push((node, plan));
        }
        graph.calls.sort_unstable_by_key(|(node, _)| node.number);
        graph.variables.sort_unstable_by_key(|node| node.number);
        Ok(graph)
    }

    fn leading_to(&self, variables: &[Arc<Node>]) -> FxHashSet<u64> {
        let mut chosen: FxHashSet<_> = variables.iter().map(|node| node.number).collect();
        for (node, plan) in &self.calls {
            if plan
                .inputs
                .iter()
                .flatten()
                .any(|edge| chosen.contains(&edge.port.node.number))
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
    let mut graph = Graph::behind(&edges)?;
    if chosen.is_none() {
        super::arrivals::note(graph.calls.iter().map(|(_, plan)| &**plan));
    }
    let mut sums = Sums {
        chosen: chosen.map(|chosen| graph.leading_to(chosen)),
        ..Sums::default()
    };
    for (edge, head) in edges.iter().zip(heads) {
        sums.add(edge, head.seed.clone())?;
    }
    while let Some((node, plan)) = graph.calls.pop() {
        let kept = node.with_body(|body| match retain {
            true => Some(body.as_ref()?.kept.clone()),
            false => Some(body.take()?.kept),
        });
        quietly(|| visit(&node, &plan, kept, &mut sums)).map_err(|error| {
            Error::new(
                error.kind(),
                format!("in the gradient of {}: {}", plan.name, error.message()),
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

fn visit(node: &Arc<Node>, plan: &Plan, kept: Option<Vec<Kept>>, sums: &mut Sums) -> Result<()> {
    for (edge, gradient) in sums.postponed.remove(&node.number).into_iter().flatten() {
        sums.add(&edge, gradient)?;
    }
    if let Some(stacks) = sums.stacks.remove(&node.number) {
        sums.add_stacks(stacks)?;
    }
    let keys = (0..node.frames.len()).map(|output| (node.number, output));
    if !keys.clone().any(|key| sums.arrived.contains_key(&key)) {
        return Ok(());
    }
    let mut seeds = SmallVec::new();
    for (key, frame) in keys.zip(&node.frames) {
        let zeros = || {
            with_device(frame.device, || {
                Array::zeros(&frame.layout.shape, frame.dtype)
            })
        };
        seeds.push(
            sums.arrived
                .remove(&key)
                .map_or_else(|| zeros().map(Sum::Shared), Sum::into_dense)?,
        );
    }
    let recall = |kept: Kept| {
        if is_recording() {
            kept.recall(node)
        } else {
            Ok(kept.values)
        }
    };
    let kept = kept
        .ok_or_else(freed)?
        .into_iter()
        .map(recall)
        .collect::<Result<Vec<_>>>()?;
    let mut pass = Pass {
        inputs: &plan.inputs,
        accumulator: &mut Visit { node, seeds, sums },
    };
    plan.rules
        .iter()
        .try_for_each(|rule| (rule.backward)(&mut pass, &kept[rule.kept.clone()]))
}
