//! Which steps a read can compute without storing their results.
//!
//! In `(a * b).sum()` the call waits for the sum while it still holds the product, which therefore
//! looks as if the program wanted it. So the product is computed inside the sum's kernel and its step
//! stays pending. If the array is then dropped it was never stored, and otherwise the step runs again.

use std::sync::Arc;

use super::schedule::Liveness;
use super::{StepSet, Window, before, members, members_reversed, slot_of};
use crate::buffer::Buffer;
use crate::work::Access;

/// Cheap operations for each element, about four exponentials. Beside more than that, storing the
/// result adds little, and computing it twice would cost much.
const MAX_RECOMPUTED_COST: usize = 64;

impl Window {
    /// The `chosen` steps that compute the `operands` of a call and can stay pending, with those
    /// before them whose results no array holds.
    pub(super) fn recomputable(
        &self,
        operands: &[&Arc<Buffer>],
        chosen: StepSet,
        liveness: &Liveness,
    ) -> StepSet {
        if operands.is_empty() {
            return 0;
        }
        let steps = members_reversed(chosen).fold(0, |steps, position| {
            let result = &self.step(position).target.buffer;
            let is_wanted = match result.is_held() {
                true => {
                    result.has_one_handle() && operands.iter().any(|it| Arc::ptr_eq(it, result))
                }
                false => liveness.feeds(position, steps),
            };
            let joins = is_wanted && liveness.feeds(position, chosen) && self.can_repeat(position);
            steps | StepSet::from(joins) << position
        });
        let nodes = members(steps).flat_map(|position| &self.step(position).kernel.program.nodes);
        let is_cheap = nodes.map(|node| node.op.cost()).sum::<usize>() <= MAX_RECOMPUTED_COST;
        // A result that is read for the second time is likely to be read again.
        match is_cheap && steps & self.computed_once == 0 {
            true => steps,
            false => 0,
        }
    }

    /// Whether an elementwise step gives the same result after any other pending steps have run.
    fn can_repeat(&self, position: usize) -> bool {
        let (step, bit) = (self.step(position), 1 << position);
        let Some(result) = slot_of(&step.target.buffer).map(|slot| &self.uses[slot]) else {
            return false;
        };
        let writers = self.conflicts(step.reads().map(|view| (&view.buffer, Access::Read)));
        step.reduced.is_empty()
            && step.access == Access::Overwrite
            && result.writers == bit
            && result.readers & before(position) == 0
            && writers & !before(position) == 0
    }
}
