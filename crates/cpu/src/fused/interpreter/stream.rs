//! The interpreter's fast path for long contiguous runs, which need no copy to scratch memory and
//! can be prefetched.

use smallvec::SmallVec;

use super::{Interpreter, LINE, execute, execute_one};
use crate::copy::Copy2d;
use crate::fused::CpuKernel;
use crate::fused::plan::LaunchPlan;
use crate::grid::{Cursor, PerOperand};
use crate::simd::prefetch;
use crate::tile::TileSource;

/// How many bytes ahead of its use memory is asked for.
const LEAD: usize = 4096;

impl Interpreter<'_> {
    /// As [`Interpreter::run_tile`], for a plan that streams: the tile is a long run, which is taken
    /// a register's worth at a time by moving addresses along.
    #[inline]
    pub unsafe fn run_stream(&mut self, cursor: &Cursor<'_>, plan: &LaunchPlan) {
        let (code, (_, length)) = (self.code, cursor.shape());
        // The slots that lie in operands, and the outputs that are copied from a register.
        let (mut moving, mut copied) = (PerOperand::new(), SmallVec::<[_; 2]>::new());
        for feed in &mut self.feeds {
            // SAFETY: the input is contiguous or uniform along the run, so no tile is staged.
            self.slots[feed.input] =
                unsafe { feed.load(code, cursor.offsets[feed.input], 1, length) };
            moving
                .extend((!self.slots[feed.input].is_uniform()).then_some((feed.input, feed.size)));
        }
        for store in &self.stores {
            let to = store
                .origin
                .moved(cursor.offsets[store.operand], store.size);
            if store.bypasses.is_some() {
                self.slots[store.slot].address = to.address;
                moving.push((store.slot, store.size));
            } else {
                copied.push((store, to));
            }
        }
        let (slots, moving) = (&mut self.slots[..], &moving[..]);
        for start in (0..length).step_by(plan.scratch_tile) {
            let columns = plan.scratch_tile.min(length - start);
            // SAFETY: every moving slot has `columns` elements left, and the others are registers.
            unsafe {
                if plan.prefetches {
                    execute_prefetching(code, slots, columns, moving);
                } else {
                    execute(code, slots, columns);
                }
                for &(store, to) in &copied {
                    let (from, to) = (
                        slots[store.slot].block(columns),
                        to.moved(start as isize, store.size),
                    );
                    code.copy(store.size)(&Copy2d {
                        from,
                        to,
                        rows: 1,
                        columns,
                    });
                }
            }
            for &(slot, size) in moving {
                slots[slot].address = slots[slot].address.wrapping_add(columns * size);
            }
        }
    }
}

/// Between instructions, asks for a share of what the `streams` (slots and their element sizes)
/// will need later. Otherwise memory would idle during every instruction that reads only registers.
#[inline]
unsafe fn execute_prefetching(
    code: &CpuKernel,
    slots: &[TileSource],
    length: usize,
    streams: &[(usize, usize)],
) {
    let share = length.div_ceil(code.instructions.len());
    for (nth, instruction) in code.instructions.iter().enumerate() {
        for &(slot, size) in streams {
            let lines = nth * share * size / LINE..(nth + 1) * share * size / LINE;
            lines.for_each(|line| prefetch(slots[slot].address.wrapping_add(LEAD + line * LINE)));
        }
        // SAFETY: `run_stream` points every slot at `length` elements, and `CpuKernel::compile` shares a
        // register only in the ways that `TileFn` allows.
        unsafe { execute_one(instruction, slots, length) };
    }
}
