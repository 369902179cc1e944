//! Runs a JIT-compiled routine on one tile after another.
//!
//! An operand that is contiguous or uniform along a row is used where it lies, and any other is
//! staged. Rows too short for a vector are staged end to end, and the tile is then one long row.

use ndweave_kernel::{Input, Launch, Place};
use smallvec::SmallVec;

use super::CpuKernel;
use super::feed::Feed;
use super::interpreter::fill;
use super::plan::{Compiled, LaunchPlan};
use super::scratch::{LINE, TileScratch};
use crate::copy::{Copy2d, StridedBlock};
use crate::grid::{Cursor, PerOperand};
use crate::jit::{OperandRole, RoutineArg, Variant};
use crate::tile::COPIES;

type RoutineArgs = SmallVec<[RoutineArg; 16]>;

struct JitOutput {
    operand: usize,
    size: usize,
    role: OperandRole,
    /// The tile at the origin, unless the output is reduced.
    origin: Option<StridedBlock>,
    /// The bits that a reduction starts from.
    neutral: u64,
    staging: *mut u8,
}

/// One thread's state for a launch.
pub(super) struct JitRunner<'a> {
    code: &'a CpuKernel,
    compiled: &'a Compiled,
    slots: RoutineArgs,
    feeds: PerOperand<Feed>,
    sinks: SmallVec<[JitOutput; 2]>,
    frame: *mut u8,
    _scratch: TileScratch,
}

fn slot_of(input: &Input<'_>) -> RoutineArg {
    match *input {
        Input::Scalar(word) => RoutineArg { word, row_step: 0 },
        Input::Memory(place) => RoutineArg::new(place.address, 0),
        Input::Position(_) => RoutineArg::new(std::ptr::null_mut(), 0),
    }
}

impl<'a> JitRunner<'a> {
    /// Runs a launch whose operands are all dense as one row, without planning it.
    /// Says whether it could.
    ///
    /// # Safety
    ///
    /// The launch meets the contract of `Executable::launch`, and reduces nothing.
    #[inline]
    pub unsafe fn try_single_row(code: &CpuKernel, launch: &Launch<'_>, size: usize) -> bool {
        let (mut roles, mut slots) = (Variant::new(), RoutineArgs::new());
        for input in launch.inputs {
            roles.push(match input {
                Input::Scalar(_) => OperandRole::Scalar,
                Input::Memory(Place { strides: None, .. }) => OperandRole::Run,
                _ => return false,
            });
            slots.push(slot_of(input));
        }
        for output in launch.outputs {
            if output.strides.is_some() {
                return false;
            }
            roles.push(OperandRole::Run);
            slots.push(RoutineArg::new(output.address, 0));
        }
        let routine = code.jit.as_ref().and_then(|it| it.pinned_routine(&roles));
        routine.is_some_and(|routine| {
            let mut scratch = TileScratch::new(routine.frame_bytes);
            let frame = scratch.take(routine.frame_bytes);
            // SAFETY: every operand in memory is a run of `size` elements.
            unsafe { routine.run(&mut slots, frame, (1, size), 0) };
            true
        })
    }

    pub fn new(
        code: &'a CpuKernel,
        launch: &Launch<'_>,
        plan: &LaunchPlan,
        compiled: &'a Compiled,
    ) -> Self {
        let tile_bytes =
            (plan.scratch_tile.max(COPIES) * code.widest).next_multiple_of(LINE) + LINE;
        let frame_bytes = compiled.routine.frame_bytes;
        let mut scratch = TileScratch::new(frame_bytes + compiled.roles.len() * tile_bytes);
        let frame = scratch.take(frame_bytes);
        let (mut slots, mut feeds) = (RoutineArgs::new(), PerOperand::new());
        for (at, input) in launch.inputs.iter().enumerate() {
            slots.push(slot_of(input));
            let address = match input {
                Input::Scalar(_) => continue,
                Input::Memory(place) => place.address,
                Input::Position(_) => std::ptr::null_mut(),
            };
            let (size, origin) = (code.slots[at].size, plan.block(at, address));
            feeds.push(Feed::new(at, size, origin, scratch.take(tile_bytes)));
        }
        let mut sinks = SmallVec::new();
        for (output, place) in code.outputs.iter().zip(launch.outputs) {
            let (operand, reduction) = (slots.len(), output.reduction.as_ref());
            slots.push(RoutineArg::new(place.address, 0));
            sinks.push(JitOutput {
                operand,
                size: code.slots[output.slot].size,
                role: compiled.roles[operand],
                origin: (reduction.is_none()).then(|| plan.block(operand, place.address)),
                neutral: reduction.map_or(0, |reduction| reduction.neutral),
                staging: scratch.take(tile_bytes),
            });
        }
        Self {
            code,
            compiled,
            slots,
            feeds,
            sinks,
            frame,
            _scratch: scratch,
        }
    }

    /// As `Interpreter::run_tile`.
    #[inline]
    pub unsafe fn run_tile(&mut self, cursor: &Cursor<'_>) {
        let (code, compiled, (rows, columns)) = (self.code, self.compiled, cursor.shape());
        let (offsets, slots) = (&cursor.offsets[..], &mut self.slots[..]);
        let lies_ready = |block: StridedBlock| match compiled.is_flat {
            true => block.is_dense(rows, columns),
            false => block.column_stride == 1,
        };
        let slot = |block: StridedBlock, size| {
            RoutineArg::new(block.address, block.row_stride * size as isize)
        };
        let in_memory =
            |sink: &JitOutput| Some(sink.origin?.moved(offsets[sink.operand], sink.size));
        // SAFETY: every block is an operand's part in this tile, or scratch memory with room for
        // what its role writes. The plan chose the roles by the same strides.
        unsafe {
            for feed in &mut self.feeds {
                let mut block = feed.origin.moved(offsets[feed.input], feed.size);
                let is_ready =
                    lies_ready(block) || compiled.roles[feed.input] == OperandRole::Uniform;
                if !is_ready || feed.origin.address.is_null() {
                    let staged = feed.load(code, offsets[feed.input], rows, columns);
                    block = StridedBlock::dense(staged.address, columns);
                }
                slots[feed.input] = slot(block, feed.size);
            }
            for sink in &self.sinks {
                let block = match in_memory(sink) {
                    Some(block) if lies_ready(block) => block,
                    _ => sink.staged(columns, compiled),
                };
                if let OperandRole::ColumnTotals(_) = sink.role {
                    fill(sink.staging, sink.neutral, sink.size, columns);
                }
                slots[sink.operand] = slot(block, sink.size);
            }
            let shape = match compiled.is_flat {
                true => (1, rows * columns),
                false => (rows, columns),
            };
            (compiled.routine).run(slots, self.frame, shape, compiled.lead);
            for sink in &self.sinks {
                if let Some(to) = in_memory(sink).filter(|&block| !lies_ready(block)) {
                    code.copy(sink.size)(&Copy2d {
                        from: sink.staged(columns, compiled),
                        to,
                        rows,
                        columns,
                    });
                }
            }
        }
    }

    /// What the last tile left of an output that is reduced, and its rows and columns.
    #[inline]
    pub fn unreduced(&self, output: usize, cursor: &Cursor<'_>) -> (StridedBlock, usize, usize) {
        let (sink, (rows, columns)) = (&self.sinks[output], cursor.shape());
        let block = sink.staged(columns, self.compiled);
        match sink.role {
            OperandRole::RowTotals(_) => (block, rows, self.compiled.routine.lanes),
            OperandRole::ColumnTotals(_) => (block, 1, columns),
            _ => (block, rows, columns),
        }
    }
}

impl JitOutput {
    #[inline]
    fn staged(&self, columns: usize, compiled: &Compiled) -> StridedBlock {
        let row_length = match self.role {
            OperandRole::RowTotals(_) => compiled.routine.lanes,
            OperandRole::ColumnTotals(_) => 0,
            _ => columns,
        };
        StridedBlock::dense(self.staging, row_length)
    }
}

impl Drop for JitRunner<'_> {
    fn drop(&mut self) {
        if self
            .sinks
            .iter()
            .any(|sink| sink.role == OperandRole::Streamed)
        {
            crate::simd::finish_streaming();
        }
    }
}
