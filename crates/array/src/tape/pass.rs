//! The backward pass: every node that the heads depend on, from the latest to the earliest.

use std::collections::BTreeMap;
use std::sync::Arc;

use ndweave_layout::{DType, Error, Result, error};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::kept::Kept;
use super::node::{Edge, Plan, Port};
use super::products::{Product, SHORT, Stack};
use super::sum::{Owned, Sum};
use super::{Node, is_recording};
use crate::{Array, sparse, with_device};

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

/// One node's turn in a backward pass.
pub struct Pass<'a> {
    node: &'a Node,
    inputs: &'a [Option<Edge>],
    seeds: SmallVec<[Sum; 1]>,
    sums: &'a mut Sums,
}

impl<'a> Pass<'a> {
    /// The gradient of the first output.
    pub fn seed(&self) -> &Array {
        self.seeds[0].values()
    }

    /// The gradient of each output.
    pub fn seeds(&self) -> impl Iterator<Item = &Array> {
        self.seeds.iter().map(Sum::values)
    }

    fn wanted(&self, input: usize) -> Option<&'a Edge> {
        self.inputs[input]
            .as_ref()
            .filter(|edge| self.sums.wants(edge))
    }

    /// Whether this pass has a use for the input's gradient.
    pub fn wants(&self, input: usize) -> bool {
        self.wanted(input).is_some()
    }

    /// The shape and dtype of an input, if its gradient is wanted.
    pub fn describe(&self, input: usize) -> Option<(&'a [usize], DType)> {
        self.wanted(input)
            .map(|edge| (&edge.layout().shape[..], edge.port.frame().dtype))
    }

    /// Adds to an input's gradient. The input broadcasts to `gradient`.
    pub fn give(&mut self, input: usize, gradient: Array) -> Result<()> {
        self.wanted(input)
            .map_or(Ok(()), |edge| self.sums.add(edge, gradient))
    }

    /// As [`Pass::give`], but a gradient of part of a call's output waits for that call's turn. By
    /// then later writes have handed on their sum, so each state of an array needs none of its own.
    pub(super) fn give_last(&mut self, input: usize, gradient: Array) -> Result<()> {
        let is_part = |edge: &&Edge| edge.view.is_some() && edge.port.node.variable().is_none();
        let Some(edge) = self.wanted(input).filter(is_part) else {
            return self.give(input, gradient);
        };
        let waiting = self.sums.postponed.entry(edge.port.node.number);
        waiting.or_default().push((edge.clone(), gradient));
        Ok(())
    }

    /// Gives an input the `product` of two matrices with equally many rows, perhaps later.
    pub(crate) fn give_product(
        &mut self,
        input: usize,
        operands: [Array; 2],
        product: Product,
    ) -> Result<()> {
        /// Stacks are searched one by one.
        const MOST_VIEWS: usize = 32;
        let Some(edge) = self.wanted(input) else {
            return Ok(());
        };
        let number = edge.port.node.number;
        let is_reused = self.sums.arrived.contains_key(&(number, edge.port.output));
        if !is_reused || operands[0].shape()[0] > SHORT || is_recording() {
            return self.give(input, product(&operands[0], &operands[1])?);
        }
        let stacks = self.sums.stacks.entry(number).or_default();
        let at = stacks
            .iter()
            .position(|stack| stack.is_for(edge))
            .unwrap_or_else(|| {
                stacks.push(Stack::new(edge, product));
                stacks.len() - 1
            });
        let is_due = stacks[at].push(operands) || stacks.len() > MOST_VIEWS;
        let due = is_due.then(|| stacks.swap_remove(at));
        self.sums.add_stacks(due)
    }

    /// Computes the products that have been held back, before code that might write their operands.
    pub(crate) fn settle(&mut self) -> Result<()> {
        self.sums.settle()
    }

    /// Lets `add` add to an input's gradient in place, which is quicker if it touches little of it.
    pub fn add_in_place(
        &mut self,
        input: usize,
        add: impl FnOnce(&Array) -> Result<()>,
    ) -> Result<()> {
        let Some(edge) = self.wanted(input) else {
            return Ok(());
        };
        let frame = edge.port.frame();
        if edge.layout().repeats_elements() {
            let gradient = with_device(frame.device, || {
                Array::zeros(&edge.layout().shape, frame.dtype)
            })?;
            add(&gradient)?;
            return self.sums.add(edge, gradient);
        }
        self.sums.update(&edge.port, |sum| {
            let owned = Sum::into_owned(sum, frame)?;
            add(&owned.part(edge.layout()))?;
            Ok(Sum::Owned(owned))
        })
    }

    /// The gradient of the only output, to be changed in place.
    pub(super) fn take_seed(&mut self) -> Result<Owned> {
        Sum::into_owned(self.seeds.pop(), &self.node.frames[0])
    }

    /// Gives a gradient to an input that has this node's frame.
    pub(super) fn hand_on(&mut self, input: usize, gradient: Owned) -> Result<()> {
        let add = |sum| Sum::plus_whole(sum, Sum::Owned(gradient));
        self.wanted(input)
            .map_or(Ok(()), |edge| self.sums.update(&edge.port, add))
    }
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
        sparse::quietly(|| visit(&node, &plan, kept, &mut sums)).map_err(|error| {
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
        node,
        inputs: &plan.inputs,
        seeds,
        sums,
    };
    plan.rules
        .iter()
        .try_for_each(|rule| (rule.backward)(&mut pass, &kept[rule.kept.clone()]))
}
