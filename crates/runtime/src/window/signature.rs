//! The signature of some pending steps: all that planning looks at, as a list of words.
//!
//! It leaves out which buffers they use, the values of scalars, and where a loop has got to in an array.

use smallvec::SmallVec;

use super::rows::LEAST_SIZE;
use super::schedule::Liveness;
use super::{StepSet, Window, members, slot_of};
use crate::work::{Source, View};

const SCALAR: u64 = u64::MAX;
const POSITION: u64 = u64::MAX - 1;

impl Window {
    /// Replaces `words` with the signature of the `chosen` steps.
    pub(super) fn write_signature(
        &self,
        chosen: StepSet,
        liveness: &Liveness,
        words: &mut Vec<u64>,
    ) {
        // Row fusion asks where a view lies in its buffer. The rest only compares views with each other.
        let has_rows = members(chosen).any(|position| self.step(position).size() >= LEAST_SIZE);
        let mut first_offsets = SmallVec::<[_; 96]>::from_elem(None, self.uses.len());
        let mut write_view = |view: &View, words: &mut Vec<u64>| {
            let slot = slot_of(&view.buffer).expect("the window knows its steps' buffers");
            let first = *first_offsets[slot].get_or_insert(view.offset);
            words.push((slot << 16 | view.strides.len() << 8 | view.dtype as usize) as u64);
            match has_rows {
                true => words.extend([view.offset as u64, view.buffer.bytes as u64]),
                false => words.push((view.offset - first) as u64),
            }
            view.strides.iter().for_each(|&it| words.push(it as u64));
        };
        words.clear();
        words.extend([chosen, has_rows.into()]);
        for position in members(chosen) {
            let step = self.step(position);
            let flags = step.shape.len() << 8
                | (step.access as usize) << 2
                | usize::from(step.keeps_target) << 1
                | usize::from(liveness.outlives(position, chosen));
            // The kernel stands for the op, the dtypes, the back end and the number of sources.
            words.extend([
                std::ptr::from_ref(step.kernel).addr() as u64,
                (flags as u64) << 32 | step.reduced.bits(),
                liveness.consumers(position) & chosen,
            ]);
            step.shape.iter().for_each(|&it| words.push(it as u64));
            for source in &step.sources {
                match source {
                    Source::View(view) => write_view(view, words),
                    Source::Scalar(_) => words.push(SCALAR),
                    Source::Position(_) => words.push(POSITION),
                }
            }
            write_view(&step.target, words);
        }
    }
}
