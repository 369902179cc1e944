//! Which inputs each target of fused work depends on, so that a failed input fails only the targets
//! that it would have failed had the steps run one by one.

use std::sync::Arc;

use ndweave_engine::Task;
use smallvec::SmallVec;

use super::fuse::Writes;
use super::slot_of;
use crate::buffer::Buffer;
use crate::work::{Access, Step, Work};

/// Follows failures through the steps. Those of one kernel need not all depend on the same inputs.
pub(super) struct Taints {
    /// By the buffer's slot in the window.
    of_buffer: SmallVec<[Option<u64>; 32]>,
    pub writes: SmallVec<[Option<Writes>; 32]>,
    /// The slots of the buffers whose earlier contents, or earlier failure, matter.
    pub reads: Vec<usize>,
}

impl Taints {
    /// For a window that uses so many buffers.
    pub fn new(buffers: usize) -> Self {
        Self {
            of_buffer: SmallVec::from_elem(None, buffers),
            writes: SmallVec::from_elem(None, buffers),
            reads: Vec::with_capacity(8),
        }
    }

    pub fn get(&mut self, buffer: &Arc<Buffer>) -> u64 {
        let Some(slot) = slot_of(buffer) else {
            return 0;
        };
        *self.of_buffer[slot].get_or_insert_with(|| {
            self.reads.push(slot);
            Task::source_bit(self.reads.len() - 1)
        })
    }

    pub fn follow(&mut self, step: &Step) {
        let used = step
            .accesses()
            .filter(|&(_, access)| access != Access::Overwrite);
        let taint = used.fold(0, |taint, (buffer, _)| taint | self.get(buffer));
        let Some(slot) = slot_of(&step.target.buffer) else {
            return;
        };
        let earlier = self.of_buffer[slot].replace(taint).unwrap_or(0);
        let is_first = self.writes[slot].is_none();
        let writes = self.writes[slot].get_or_insert_default();
        if step.keeps_target {
            writes.keeps = true;
            writes.can_stop_midway |= !is_first && taint & !earlier != 0;
        } else {
            writes.fatal = Some(taint);
        }
    }
}
