//! How large a kernel may grow.
//!
//! Its arithmetic has no limit: a value that is spilled from the registers costs less than one that is
//! stored for another kernel. What is bounded is its operands, its reductions, and its boxes.

use smallvec::SmallVec;

use super::schedule::Liveness;
use super::{StepSet, Window, slot_of};
use crate::work::{Step, View, Work};

/// Buffers that a kernel reads or writes. With more, the prefetchers and the cache's ways run out.
pub(super) const MAX_BUFFERS: usize = 48;
/// The JIT keeps each total in a register.
const MAX_REDUCTIONS: usize = 8;
/// The least elements, on average, in the boxes into which rolled operands cut a kernel.
pub(super) const LEAST_BOX: usize = 1024;

/// How many operands a back end sees of a view.
fn parts_of(view: &View) -> usize {
    1 + usize::from(view.dtype.is_complex())
}

/// What a kernel has taken on so far.
#[derive(Default)]
struct Load {
    /// The slots of the buffers that it has met.
    seen: Vec<bool>,
    in_memory: usize,
    reductions: usize,
    /// Each axis and shift of a rolled operand.
    shifts: SmallVec<[(usize, usize); 8]>,
}

impl Load {
    /// Says whether the kernel is still within the limits.
    fn add(&mut self, step: &Step, is_stored: bool) -> bool {
        for view in step.reads() {
            self.note(slot_of(&view.buffer), parts_of(view));
            let shifts = view
                .shifts
                .iter()
                .flat_map(|it| it.iter().copied().enumerate());
            for shift in shifts.filter(|&(_, shift)| shift != 0) {
                if !self.shifts.contains(&shift) {
                    self.shifts.push(shift);
                }
            }
        }
        let parts = parts_of(&step.target);
        self.note(slot_of(&step.target.buffer), parts * usize::from(is_stored));
        self.reductions += parts * usize::from(!step.reduced.is_empty());
        let parts = |axis| 1 + self.shifts.iter().filter(|it| it.0 == axis).count();
        let boxes = (0..step.shape.len())
            .map(parts)
            .fold(1, usize::saturating_mul);
        self.in_memory <= MAX_BUFFERS
            && self.reductions <= MAX_REDUCTIONS
            && (boxes == 1 || boxes <= step.size() / LEAST_BOX)
    }

    fn note(&mut self, slot: Option<usize>, operands: usize) {
        let is_new = slot.is_some_and(|slot| !std::mem::replace(&mut self.seen[slot], true));
        self.in_memory += usize::from(is_new) * operands;
    }
}

impl Window {
    /// Cuts steps that could share a kernel into runs that are within the limits.
    pub(super) fn within_limits(
        &self,
        whole: StepSet,
        liveness: &Liveness,
    ) -> impl Iterator<Item = StepSet> {
        let mut left = whole;
        std::iter::from_fn(move || {
            left.iter().next()?;
            let mut load = Load {
                seen: vec![false; self.uses.len()],
                ..Load::default()
            };
            let fits = |&it: &usize| load.add(self.step(it), liveness.outlives(it, &left));
            let fitting = left.iter().take_while(fits).count().max(1);
            // Of the cuts in the later half, the last across which the fewest values have to be stored.
            let crossing = |&cut: &usize| {
                let (earlier, later) = (left.before(cut), left - left.before(cut));
                let crosses =
                    |&it: &usize| liveness.feeds(it, &later) && !liveness.outlives(it, &left);
                earlier.iter().filter(crosses).count()
            };
            let cuts: Vec<_> = match fitting == left.len() {
                true => Vec::new(),
                false => left
                    .iter()
                    .take(fitting + 1)
                    .skip(fitting.div_ceil(2))
                    .collect(),
            };
            let run =
                (cuts.into_iter().rev().min_by_key(crossing)).map_or(left, |it| left.before(it));
            left -= run;
            Some(run)
        })
    }

    /// How many buffers the steps read before they have written them.
    pub(super) fn operands_of(&self, steps: StepSet) -> usize {
        let mut load = Load {
            seen: vec![false; self.uses.len()],
            ..Load::default()
        };
        for (buffer, access) in steps.iter().flat_map(|it| self.step(it).accesses()) {
            load.note(
                slot_of(buffer),
                (access != crate::work::Access::Overwrite).into(),
            );
        }
        load.in_memory
    }
}
