//! The signature of some pending steps: all that planning looks at, as a list of words.
//!
//! It leaves out where they are in the window, which buffers they use, the values of scalars, and where a
//! loop has got to in an array.

use smallvec::SmallVec;

use super::rows::LEAST_SIZE;
use super::schedule::Liveness;
use super::{StepSet, Window, slot_of};
use crate::work::{Source, View};

const SCALAR: u64 = u64::MAX;
const POSITION: u64 = u64::MAX - 1;

/// A step's place among the chosen ones, or a buffer's among theirs by its first use.
pub(super) type Rank = u16;

/// What the ranks in a signature, and in its plan, stand for in the present window.
#[derive(Default)]
pub(super) struct Numbering {
    positions: Vec<usize>,
    slots: Vec<usize>,
}

impl Numbering {
    #[inline]
    pub fn position(&self, rank: Rank) -> usize {
        self.positions[usize::from(rank)]
    }

    #[inline]
    pub fn slot(&self, rank: Rank) -> usize {
        self.slots[usize::from(rank)]
    }

    pub fn rank_of_step(&self, position: usize) -> Rank {
        self.positions.partition_point(|&it| it < position) as Rank
    }

    pub fn rank_of_buffer(&self, slot: usize) -> Rank {
        let rank = self.slots.iter().position(|&it| it == slot);
        rank.expect("a chosen step uses the buffer") as Rank
    }
}

impl Window {
    /// Replaces `words` with the signature of the `chosen` steps, and `numbering` with its ranks.
    pub(super) fn write_signature(
        &self,
        chosen: StepSet,
        liveness: &Liveness,
        words: &mut Vec<u64>,
        Numbering { positions, slots }: &mut Numbering,
    ) {
        positions.clear();
        positions.extend(chosen.iter());
        slots.clear();
        // Row fusion asks where a view lies in its buffer. The rest only compares views with each other.
        let has_rows = (positions.iter()).any(|&it| self.step(it).size() >= LEAST_SIZE);
        let mut first_uses = SmallVec::<[_; 96]>::from_elem(None, self.uses.len());
        let mut write_view = |view: &View, words: &mut Vec<u64>| {
            let slot = slot_of(&view.buffer).expect("the window knows its steps' buffers");
            let (rank, first_offset) = *first_uses[slot].get_or_insert_with(|| {
                slots.push(slot);
                (slots.len(), view.offset)
            });
            let flags = usize::from(view.shifts.is_some()) << 1 | usize::from(view.is_table);
            let kind = rank << 24 | flags << 16 | view.strides.len() << 8 | view.dtype as usize;
            words.push(kind as u64);
            match has_rows {
                true => words.extend([view.offset as u64, view.buffer.bytes as u64]),
                false => words.push((view.offset - first_offset) as u64),
            }
            view.strides.iter().for_each(|&it| words.push(it as u64));
            words.extend(
                view.shifts
                    .iter()
                    .flat_map(|it| it.iter())
                    .map(|&it| it as u64),
            );
        };
        words.clear();
        words.push(has_rows.into());
        for &position in positions.iter() {
            let step = self.step(position);
            let flags = step.shape.len() << 8
                | (step.access as usize) << 2
                | usize::from(step.keeps_target) << 1
                | usize::from(liveness.outlives(position, &chosen));
            // The kernel stands for the op, the dtypes, the back end and the number of sources. Which
            // of the steps read a result follows from the buffers and the accesses.
            words.extend([
                std::ptr::from_ref(step.kernel).addr() as u64,
                (flags as u64) << 32 | step.reduced.bits(),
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
