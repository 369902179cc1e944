//! Which steps still matter, which must go now, and which share a kernel.

use std::sync::Arc;

use ndweave_layout::AxisSet;
use smallvec::SmallVec;

use super::{StepSet, Window, before, members, members_reversed, slot_of};
use crate::buffer::Buffer;
use crate::settings::MAX_STEPS;
use crate::work::{Access, Step, View, Work};

/// Which pending steps have a result that something can still read.
pub(super) struct Liveness {
    pub live: StepSet,
    /// Steps whose result an array can still see once the window is empty.
    escaping: StepSet,
    /// For each step, the live steps that may read its result.
    consumers: [StepSet; MAX_STEPS],
}

impl Liveness {
    /// Whether anything outside `group` needs the result of the step at `position`.
    pub fn outlives(&self, position: usize, group: StepSet) -> bool {
        self.escaping >> position & 1 == 1 || self.consumers[position] & !group != 0
    }

    /// The live steps that may read the result of the step at `position`.
    pub fn consumers(&self, position: usize) -> StepSet {
        self.consumers[position]
    }

    /// Whether the result of the step at `position` is read by some of `steps`.
    pub fn feeds(&self, position: usize, steps: StepSet) -> bool {
        self.consumers[position] & steps != 0
    }

    /// Notes that `steps`, which are among the `chosen`, can run again later. Their results then
    /// matter only to the chosen steps, and what they read has to be stored.
    pub fn leave_pending(&mut self, steps: StepSet, chosen: StepSet) {
        if steps == 0 {
            return;
        }
        for position in members(chosen & !steps) {
            self.escaping |= StepSet::from(self.feeds(position, steps)) << position;
        }
        self.escaping &= !steps;
        members(steps).for_each(|position| self.consumers[position] &= chosen);
    }
}

/// Steps that become one kernel.
struct KernelSteps<'a> {
    steps: StepSet,
    size: usize,
    /// The index space, once a step has needed a particular one.
    shape: Option<&'a [usize]>,
    reduced: AxisSet,
}

impl<'a> KernelSteps<'a> {
    fn admits(&self, step: &Step) -> bool {
        self.size == step.size()
            && self
                .shape
                .is_none_or(|shape| *shape == *step.shape || step.is_flat())
            && (self.reduced == step.reduced || self.reduced.is_empty() || step.reduced.is_empty())
    }

    fn add(&mut self, position: usize, step: &'a Step) {
        self.steps |= 1 << position;
        if !step.is_flat() {
            self.shape = Some(&step.shape);
        }
        if !step.reduced.is_empty() {
            self.reduced = step.reduced;
        }
    }
}

/// Whether `step` uses the buffer that `writer` writes in any way but through that very view.
/// One kernel could then see an element before or after the wrong write.
fn uses_through_other_view(step: &Step, writer: &Step) -> bool {
    let differs = |view: &View| {
        let is_same = view.is_same(&writer.target)
            && step.size() == writer.size()
            && writer.reduced.is_empty();
        Arc::ptr_eq(&view.buffer, &writer.target.buffer) && !is_same
    };
    step.reads().chain([&step.target]).any(differs)
}

impl Window {
    /// The buffers in `kept` count as readable even if no handle refers to them.
    pub(super) fn liveness(&self, kept: &[&Arc<Buffer>]) -> Liveness {
        // For each buffer, going backwards: whether its value escapes, and who will read it.
        let mut later: SmallVec<[(bool, StepSet); 32]> = self
            .uses
            .iter()
            .map(|uses| (uses.buffer.is_held(), 0))
            .collect();
        kept.iter()
            .filter_map(|buffer| slot_of(buffer))
            .for_each(|slot| later[slot].0 = true);
        let mut liveness = Liveness {
            live: 0,
            escaping: 0,
            consumers: [0; MAX_STEPS],
        };
        for position in members_reversed(self.pending) {
            let (step, bit) = (self.step(position), 1 << position);
            let Some(target) = slot_of(&step.target.buffer) else {
                continue;
            };
            let (escapes, readers) = later[target];
            if !escapes && readers == 0 {
                continue;
            }
            liveness.live |= bit;
            liveness.escaping |= if escapes { bit } else { 0 };
            liveness.consumers[position] = readers;
            if step.access == Access::Overwrite {
                // Should the step fail, the value before it is the one that arrays see.
                later[target] = (escapes && step.keeps_target, 0);
            }
            step.reads()
                .filter_map(|view| slot_of(&view.buffer))
                .for_each(|slot| later[slot].1 |= bit);
        }
        liveness
    }

    /// `chosen`, with every earlier live step that must run before one of them.
    pub(super) fn with_dependencies(&self, mut chosen: StepSet, live: StepSet) -> StepSet {
        for position in members_reversed(live) {
            if chosen >> position & 1 == 1 {
                chosen |= self.conflicts(self.step(position).accesses()) & live & before(position);
            }
        }
        chosen
    }

    /// Cuts `chosen` into kernels, in an order in which they can run.
    ///
    /// Steps are placed from the last to the first, each as late as it can go. So a producer lands
    /// beside its first consumer, and the value between them stays out of memory.
    pub(super) fn cut_into_kernels(&self, chosen: StepSet) -> SmallVec<[StepSet; 8]> {
        if chosen.count_ones() < 2 {
            return members(chosen).map(|position| 1 << position).collect();
        }
        let (followers, barred) = self.constraints(chosen);
        // Latest first.
        let mut groups = SmallVec::<[KernelSteps<'_>; 8]>::new();
        for position in members_reversed(chosen) {
            let step = self.step(position);
            let latest = groups
                .iter()
                .rposition(|group| group.steps & followers[position] != 0);
            let fits =
                |group: &KernelSteps<'_>| group.steps & barred[position] == 0 && group.admits(step);
            let place = (latest.unwrap_or(0)..groups.len()).find(|&at| fits(&groups[at]));
            let place = place.unwrap_or_else(|| {
                groups.push(KernelSteps {
                    steps: 0,
                    size: step.size(),
                    shape: None,
                    reduced: AxisSet::default(),
                });
                groups.len() - 1
            });
            groups[place].add(position, step);
        }
        groups
            .iter()
            .rev()
            .flat_map(|group| self.related_parts(group.steps))
            .collect()
    }

    /// For each step, the later steps that must not run before it, and those that must not share
    /// its kernel.
    fn constraints(&self, chosen: StepSet) -> ([StepSet; MAX_STEPS], [StepSet; MAX_STEPS]) {
        let (mut followers, mut barred) = ([0; MAX_STEPS], [0; MAX_STEPS]);
        // Later steps that overwrite, out of step, what this one or its producers read.
        let mut clobberers: [StepSet; MAX_STEPS] = [0; MAX_STEPS];
        for position in members(chosen) {
            let step = self.step(position);
            followers[position] =
                self.conflicts(step.accesses()) & chosen & !before(position) & !(1 << position);
            // The producers cannot share a kernel with such a write, so neither should this step:
            // a stencil then stores one temporary, not one for each neighbour.
            barred[position] = clobberers[position];
            for later in members(followers[position]) {
                if uses_through_other_view(step, self.step(later)) {
                    clobberers[position] |= 1 << later;
                }
            }
            barred[position] |= clobberers[position];
            for later in members(followers[position]) {
                if uses_through_other_view(self.step(later), step) {
                    barred[position] |= 1 << later;
                } else if barred[position] >> later & 1 == 0 {
                    clobberers[later] |= clobberers[position] & !before(later) & !(1 << later);
                }
            }
        }
        (followers, barred)
    }

    /// Splits a group into parts that share no buffer. They gain nothing from one kernel, and apart
    /// neither has to wait for the other's inputs.
    fn related_parts(&self, mut group: StepSet) -> impl Iterator<Item = StepSet> {
        std::iter::from_fn(move || {
            let (mut part, mut visited): (StepSet, StepSet) = (1 << members(group).next()?, 0);
            while part != group
                && let Some(position) = members(part & !visited).next()
            {
                visited |= 1 << position;
                part |= self.around(1 << position, true) & group;
            }
            group &= !part;
            Some(part)
        })
    }
}
