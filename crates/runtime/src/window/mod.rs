//! The window: steps that have been issued and not yet launched, in program order.
//!
//! Holding steps back is what lets them fuse. When something needs a result, the window is *closed*:
//!
//! 1. `schedule` drops the steps whose results nobody can read, picks those that are needed now, and
//!    cuts them into kernels.
//! 2. `rows` gathers kernels that go over the same rows into fusion groups.
//! 3. `inline` makes one program of each kernel's steps, and `plan` one unit of work of each group.
//!
//! The cutting and all that follows it are cached, by the `signature` of the steps.
//!
//! A set of steps is a bit mask, indexed by position. Hazards are tracked per buffer.

mod bypass;
mod fuse;
mod inline;
mod partial_run;
mod plan;
mod recent;
mod recompute;
mod replay;
mod rows;
mod schedule;
mod signature;
mod taints;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use self::plan::{Planner, Unit};
use crate::buffer::{Buffer, orphaned_bytes};
use crate::launcher::Launcher;
use crate::settings::MAX_STEPS;
use crate::work::{Access, Step, Work};

/// Buffers that the steps read from outside. A kernel with more streams prefetches badly.
const MAX_OPERANDS: usize = 24;
/// Memory that only the window keeps alive, beside the largest such buffer.
const MAX_PINNED_BYTES: usize = 64 << 20;

type StepSet = u64;

/// The positions in a set, from the earliest.
fn members(mut set: StepSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        position
    })
}

/// The positions in a set, from the latest.
fn members_reversed(set: StepSet) -> impl Iterator<Item = usize> {
    members(set.reverse_bits()).map(|position| MAX_STEPS - 1 - position)
}

/// The steps before `position`.
fn before(position: usize) -> StepSet {
    (1 << position) - 1
}

/// The steps that use one buffer.
struct Uses {
    buffer: Arc<Buffer>,
    readers: StepSet,
    writers: StepSet,
}

impl Uses {
    /// Whether the buffer is read before any pending step has written it.
    fn is_operand(&self) -> bool {
        self.readers != 0 && self.readers.trailing_zeros() <= self.writers.trailing_zeros()
    }
}

#[derive(Default)]
pub(crate) struct Window {
    /// `None` where a step has been launched ahead of the others.
    steps: Vec<Option<Step>>,
    pending: StepSet,
    /// The pending steps that a read has computed once already, without storing their results.
    computed_once: StepSet,
    uses: Vec<Uses>,
    /// How many of the `uses` are read from outside.
    operands: usize,
    planner: Planner,
    /// Empty except during a close, and kept for its capacity.
    batch: Vec<Ready>,
}

/// Work that has left the window, and is about to be launched.
enum Ready {
    Step(Step),
    Fused(fuse::Fused),
}

/// The buffer's place in [`Window::uses`].
#[inline]
fn slot_of(buffer: &Buffer) -> Option<usize> {
    usize::from(buffer.window_slot.load(Ordering::Relaxed)).checked_sub(1)
}

impl Window {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.pending == 0
    }

    fn step(&self, position: usize) -> &Step {
        self.steps[position]
            .as_ref()
            .expect("sets hold only pending steps")
    }

    /// The steps that must not swap places with these accesses.
    #[inline]
    pub fn conflicts<'a>(
        &self,
        accesses: impl Iterator<Item = (&'a Arc<Buffer>, Access)>,
    ) -> StepSet {
        if self.is_empty() {
            return 0;
        }
        accesses.fold(0, |set, (buffer, access)| {
            match slot_of(buffer).map(|slot| &self.uses[slot]) {
                Some(uses) if access == Access::Read => set | uses.writers,
                Some(uses) => set | uses.writers | uses.readers,
                None => set,
            }
        })
    }

    /// Adds a step. The window is not full, since it is closed as soon as it is.
    pub fn push(&mut self, step: Step) {
        if self.steps.len() == MAX_STEPS {
            self.close_gaps();
        }
        self.steps.push(Some(step));
        self.note_uses(self.steps.len() - 1);
    }

    /// Moves the pending steps to the start of the list.
    fn close_gaps(&mut self) {
        let mut steps = std::mem::take(&mut self.steps);
        self.forget(StepSet::MAX);
        steps.retain(Option::is_some);
        self.steps = steps;
        (0..self.steps.len()).for_each(|position| self.note_uses(position));
    }

    #[inline]
    fn note_uses(&mut self, position: usize) {
        let bit = 1 << position;
        for (buffer, access) in self.steps[position].iter().flat_map(|it| it.accesses()) {
            let slot = slot_of(buffer).unwrap_or_else(|| {
                self.uses.push(Uses {
                    buffer: buffer.clone(),
                    readers: 0,
                    writers: 0,
                });
                self.operands += usize::from(access == Access::Read);
                buffer
                    .window_slot
                    .store(self.uses.len() as u16, Ordering::Relaxed);
                self.uses.len() - 1
            });
            let uses = &mut self.uses[slot];
            *(if access == Access::Read {
                &mut uses.readers
            } else {
                &mut uses.writers
            }) |= bit;
        }
        self.pending |= bit;
    }

    /// The budget that is used up, if one is.
    pub fn exhausted_budget(&self, max_steps: usize) -> Option<&'static str> {
        if self.pending.count_ones() as usize >= max_steps.min(MAX_STEPS) {
            return Some("step budget");
        }
        if self.operands >= MAX_OPERANDS {
            return Some("operand budget");
        }
        let beside_largest = || {
            self.pinned_bytes()
                .saturating_sub(self.pinned().max().unwrap_or(0))
        };
        (self.is_worth_sweeping() && beside_largest() > MAX_PINNED_BYTES).then_some("memory budget")
    }

    fn pinned(&self) -> impl Iterator<Item = usize> {
        self.uses
            .iter()
            .filter(|uses| uses.buffer.is_orphaned())
            .map(|uses| uses.buffer.bytes)
    }

    /// The memory that no array holds, and that the window keeps alive.
    pub fn pinned_bytes(&self) -> usize {
        self.pinned().fold(0, usize::saturating_add)
    }

    /// Whether dropping the dead steps might free much memory.
    #[inline]
    pub fn is_worth_sweeping(&self) -> bool {
        orphaned_bytes() > MAX_PINNED_BYTES && self.pinned_bytes() > MAX_PINNED_BYTES
    }

    /// Launches the `wanted` steps and those that they depend on, and drops any that are dead.
    /// The buffers in `kept` are needed even if no array holds them.
    pub fn close(
        &mut self,
        wanted: StepSet,
        kept: &[&Arc<Buffer>],
        launcher: &mut Launcher,
        reason: &str,
    ) {
        self.close_beside(wanted, kept, &[], launcher, reason);
    }

    /// As [`Window::close`], inside a call that still holds `operands`. The steps that compute
    /// those may stay pending: see [`Window::recomputable`].
    pub fn close_beside(
        &mut self,
        wanted: StepSet,
        kept: &[&Arc<Buffer>],
        operands: &[&Arc<Buffer>],
        launcher: &mut Launcher,
        reason: &str,
    ) {
        let mut liveness = self.liveness(kept);
        let chosen = self.with_dependencies(wanted & liveness.live, liveness.live);
        let (recomputable, mut unstored) = (self.recomputable(operands, chosen, &liveness), 0);
        liveness.leave_pending(recomputable, chosen);
        let mut batch = std::mem::take(&mut self.batch);
        let (plan, alone) = (self.plan(chosen, &liveness), [Unit::Apart(chosen)]);
        for unit in plan.as_deref().unwrap_or(&alone) {
            match unit {
                Unit::Apart(steps) => {
                    let steps = members(*steps).filter_map(|position| self.steps[position].take());
                    batch.extend(steps.map(Ready::Step));
                }
                Unit::Fused(fused) => {
                    unstored |= members(fused.steps & recomputable)
                        .filter(|&position| !liveness.outlives(position, fused.steps))
                        .fold(0, |set, position| set | 1 << position);
                    batch.push(Ready::Fused(self.instantiate(fused, unstored)));
                }
            }
        }
        // First, since a kernel can take over only a buffer that nothing else refers to.
        self.forget(chosen & !unstored | !liveness.live);
        self.computed_once |= unstored;
        for ready in batch.drain(..) {
            match ready {
                Ready::Step(step) => launcher.launch(step, reason),
                Ready::Fused(fused) => launcher.launch(fused, reason),
            }
        }
        self.batch = batch;
    }

    /// `None` if there are too few steps to fuse.
    fn plan(&mut self, chosen: StepSet, liveness: &schedule::Liveness) -> Option<plan::Plan> {
        (chosen.count_ones() > 1).then(|| {
            let mut planner = std::mem::take(&mut self.planner);
            let plan = planner.plan(self, chosen, liveness);
            self.planner = planner;
            plan
        })
    }

    /// Takes these steps out of the window, with the buffers that only they used.
    fn forget(&mut self, set: StepSet) {
        self.pending &= !set;
        self.computed_once &= !set;
        self.steps
            .truncate(MAX_STEPS - self.pending.leading_zeros() as usize);
        let length = self.steps.len();
        for position in members(set).take_while(|&position| position < length) {
            self.steps[position] = None;
        }
        let mut kept = 0;
        self.uses.retain_mut(|uses| {
            (uses.readers, uses.writers) = (uses.readers & !set, uses.writers & !set);
            let is_used = uses.readers | uses.writers != 0;
            kept += u16::from(is_used);
            uses.buffer
                .window_slot
                .store(if is_used { kept } else { 0 }, Ordering::Relaxed);
            is_used
        });
        self.operands = self.uses.iter().filter(|uses| uses.is_operand()).count();
    }
}
