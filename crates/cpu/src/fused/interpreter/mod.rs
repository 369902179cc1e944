//! The interpreter, which runs a kernel's instructions on one tile after another.

mod stream;

use std::mem::MaybeUninit;

use ndweave_kernel::{Input, Launch, Place};
use smallvec::SmallVec;

use super::compile::{CpuKernel, Home, Instruction};
use super::feed::Feed;
use super::plan::LaunchPlan;
use super::scratch::{LINE, TileScratch};
use crate::copy::{Copy2d, StridedBlock};
use crate::grid::{Cursor, PerOperand};
use crate::tile::{COPIES, TileArgs, TileSource};
use crate::wide::with_bits_type;

/// Room for the copies of a uniform value.
pub(super) const UNIFORM_BYTES: usize = 8 * COPIES;

/// Writes `count` elements of `size` bytes with the value `bits`.
#[inline(always)]
pub(super) unsafe fn fill(address: *mut u8, bits: u64, size: usize, count: usize) {
    // SAFETY: the caller gives sole access to `count` aligned elements of `size` bytes, which is
    // the size of `T`.
    with_bits_type!(size, T => unsafe { std::slice::from_raw_parts_mut(address.cast::<T>(), count) }.fill(bits as T));
}

pub(super) type ValueSlots = SmallVec<[TileSource; 16]>;

/// Gives every slot its memory: a tile of `tile_bytes` for each register, and the copies of each
/// uniform value. An input in memory is left pointing at its origin.
#[inline]
pub(super) fn bind(
    code: &CpuKernel,
    launch: &Launch<'_>,
    scratch: &mut TileScratch,
    tile_bytes: usize,
    slots: &mut ValueSlots,
) {
    let registers = scratch.take(code.registers * tile_bytes);
    for (id, slot) in code.slots.iter().enumerate() {
        let mut uniform = |bits| {
            let address = scratch.take(UNIFORM_BYTES);
            // SAFETY: the piece has room for the copies of the widest type.
            unsafe { fill(address, bits, slot.size, COPIES) };
            TileSource::uniform(address)
        };
        slots.push(match slot.home {
            Home::Register(register) => {
                TileSource::tile(registers.wrapping_add(register * tile_bytes))
            }
            Home::Constant(bits) => uniform(bits),
            Home::Input => match launch.inputs[id] {
                Input::Scalar(bits) => uniform(bits),
                Input::Memory(place) => TileSource::tile(place.address),
                Input::Position(_) => TileSource::tile(std::ptr::null_mut()),
            },
        });
    }
}

#[inline(always)]
unsafe fn execute_one(instruction: &Instruction, slots: &[TileSource], length: usize) {
    let (target, sources) = (
        slots[instruction.target].address,
        instruction.sources.map(|slot| slots[slot]),
    );
    // SAFETY: the caller has pointed each slot at `length` elements, and registers are shared only
    // as `TileFn` allows.
    unsafe {
        (instruction.run)(&TileArgs {
            target,
            sources,
            length,
        })
    };
}

#[inline]
pub(super) unsafe fn execute(code: &CpuKernel, slots: &[TileSource], length: usize) {
    for instruction in &code.instructions {
        // SAFETY: each caller of `execute` points every slot at `length` elements. `CpuKernel::compile`
        // ordered the instructions, and shares a register only in the ways that `TileFn` allows.
        unsafe { execute_one(instruction, slots, length) };
    }
}

/// Runs a program of one instruction, which needs no scratch memory.
///
/// # Safety
///
/// The launch meets the contract of `Executable::launch`. Its inputs are scalars or dense, and its one
/// output is dense, and is the instruction's result.
#[inline(always)]
unsafe fn execute_alone(code: &CpuKernel, only: &Instruction, launch: &Launch<'_>, length: usize) {
    let mut copies = [MaybeUninit::<[u64; COPIES]>::uninit(); 3];
    let target = launch.outputs[0].address;
    let mut call = TileArgs {
        target,
        sources: [TileSource::tile(target); 3],
        length,
    };
    for (nth, id) in only.sources.into_iter().enumerate() {
        let bits = match (code.slots[id].home, launch.inputs.get(id)) {
            (Home::Constant(bits), _) | (_, Some(&Input::Scalar(bits))) => bits,
            (_, Some(Input::Memory(place))) => {
                call.sources[nth] = TileSource::tile(place.address);
                continue;
            }
            _ => unreachable!("the first instruction reads only inputs and constants"),
        };
        let address = copies[nth].as_mut_ptr().cast();
        // SAFETY: there is room for the copies of the widest type.
        unsafe { fill(address, bits, code.slots[id].size, COPIES) };
        call.sources[nth] = TileSource::uniform(address);
    }
    // SAFETY: each source has `length` elements or the copies of one. The target is clear of each, or
    // is the same elements.
    unsafe { (only.run)(&call) }
}

/// An output that is not reduced.
struct StoredOutput {
    operand: usize,
    slot: usize,
    size: usize,
    origin: StridedBlock,
    /// The slot's own register, if its instruction may write to the output instead.
    bypasses: Option<*mut u8>,
}

/// One thread's state for a launch.
pub(super) struct Interpreter<'a> {
    code: &'a CpuKernel,
    slots: ValueSlots,
    feeds: PerOperand<Feed>,
    stores: SmallVec<[StoredOutput; 2]>,
    /// Whether the outputs read the inputs where they lie.
    unstaged: bool,

    _scratch: TileScratch,
}

impl<'a> Interpreter<'a> {
    /// Runs a launch that is one small dense tile with one output, without planning it.
    /// Says whether it was one.
    #[inline]
    pub unsafe fn try_single_tile(code: &CpuKernel, launch: &Launch<'_>, size: usize) -> bool {
        let (
            [output],
            [
                Place {
                    address,
                    strides: None,
                },
            ],
        ) = (&code.outputs[..], launch.outputs)
        else {
            return false;
        };
        let is_dense = |input: &Input<'_>| {
            matches!(
                input,
                Input::Scalar(_) | Input::Memory(Place { strides: None, .. })
            )
        };
        let fits = size <= code.tile || code.instructions.len() <= 1 && size <= 4096;
        let is_last = output.written_by.map_or(0, |at| at + 1) == code.instructions.len();
        if !fits || !is_last || output.reduction.is_some() || !launch.inputs.iter().all(is_dense) {
            return false;
        }
        if code.instructions.is_empty() {
            let bytes = code.slots[output.slot].size;
            // SAFETY: both operands were just seen to be dense, and the caller of
            // `Executable::launch` gives `size` elements in each, with the output exclusive.
            // `copy_from` allows the input to be the output itself.
            unsafe {
                match launch.inputs[output.slot] {
                    Input::Memory(from) => address.copy_from(from.address, size * bytes),
                    Input::Scalar(bits) => fill(*address, bits, bytes, size),
                    Input::Position(_) => return false,
                }
            }
            return true;
        }
        if let [instruction] = &code.instructions[..] {
            // SAFETY: the operands are dense, and the only instruction writes the output.
            unsafe { execute_alone(code, instruction, launch, size) };
            return true;
        }
        let tile_bytes = code.tile * code.widest;
        let mut scratch =
            TileScratch::new(code.registers * tile_bytes + code.slots.len() * UNIFORM_BYTES);
        let mut slots = ValueSlots::new();
        bind(code, launch, &mut scratch, tile_bytes, &mut slots);
        slots[output.slot] = TileSource::tile(*address);
        // SAFETY: the operands are dense, a register holds a tile, and only the last instruction
        // writes the output, so no input is read after it has been overwritten.
        unsafe { execute(code, &slots, size) };
        true
    }

    pub fn new(code: &'a CpuKernel, launch: &Launch<'_>, plan: &LaunchPlan) -> Self {
        // The extra line keeps tiles from falling into the same cache sets.
        let tile_bytes =
            (plan.scratch_tile.max(COPIES) * code.widest).next_multiple_of(LINE) + LINE;
        let tiles = code.registers + launch.inputs.len();
        let mut scratch = TileScratch::new(tiles * tile_bytes + code.slots.len() * UNIFORM_BYTES);
        let mut slots = ValueSlots::new();
        bind(code, launch, &mut scratch, tile_bytes, &mut slots);

        let mut feeds = PerOperand::<Feed>::new();
        for input in (0..launch.inputs.len()).filter(|&input| !slots[input].is_uniform()) {
            let (size, origin) = (
                code.slots[input].size,
                plan.block(input, slots[input].address),
            );
            feeds.push(Feed::new(input, size, origin, scratch.take(tile_bytes)));
        }
        let mut stores = SmallVec::new();
        for (at, (output, place)) in code.outputs.iter().zip(launch.outputs).enumerate() {
            if output.reduction.is_none() {
                let (operand, slot) = (launch.inputs.len() + at, output.slot);
                let mut overwritten = feeds
                    .iter()
                    .filter(|feed| feed.origin.address == place.address);
                let is_early =
                    |writer| overwritten.any(|feed| code.slots[feed.input].last_use > writer);
                let bypasses =
                    (output.written_by.map(is_early) == Some(false)).then(|| slots[slot].address);
                let (size, origin) = (code.slots[slot].size, plan.block(operand, place.address));
                stores.push(StoredOutput {
                    operand,
                    slot,
                    size,
                    origin,
                    bypasses,
                });
            }
        }
        Self {
            code,
            slots,
            feeds,
            stores,
            unstaged: plan.scratch_tile == 0,

            _scratch: scratch,
        }
    }

    /// Computes a tile and stores the outputs that are not reduced.
    ///
    /// # Safety
    ///
    /// The launch meets the contract of `Executable::launch`, the cursor is of its plan, and no
    /// other thread runs the same tile.
    #[inline]
    pub unsafe fn run_tile(&mut self, cursor: &Cursor<'_>) {
        let (rows, columns) = cursor.shape();
        let offsets = &cursor.offsets[..];
        // SAFETY: every block is an operand's part in this tile, or scratch memory of a tile's size.
        unsafe {
            if !self.unstaged {
                for feed in &mut self.feeds {
                    self.slots[feed.input] =
                        feed.load(self.code, offsets[feed.input], rows, columns);
                }
                for store in &self.stores {
                    if let Some(register) = store.bypasses {
                        let to = store.origin.moved(offsets[store.operand], store.size);
                        let is_dense = to.is_dense(rows, columns);
                        self.slots[store.slot].address =
                            if is_dense { to.address } else { register };
                    }
                }
                execute(self.code, &self.slots, rows * columns);
            }
            for store in &self.stores {
                let to = store.origin.moved(offsets[store.operand], store.size);
                let from = self.tile_of(store.slot, cursor, columns);
                if from.address != to.address {
                    self.code.copy(store.size)(&Copy2d {
                        from,
                        to,
                        rows,
                        columns,
                    });
                }
            }
        }
    }

    /// Where the current tile of an output's value is.
    #[inline]
    pub fn value(&self, output: usize, cursor: &Cursor<'_>, columns: usize) -> StridedBlock {
        self.tile_of(self.code.outputs[output].slot, cursor, columns)
    }

    /// Where the current tile of a slot is.
    #[inline]
    fn tile_of(&self, slot: usize, cursor: &Cursor<'_>, columns: usize) -> StridedBlock {
        if self.unstaged {
            let feed = &self.feeds[slot];
            feed.origin.moved(cursor.offsets[slot], feed.size)
        } else {
            self.slots[slot].block(columns)
        }
    }
}
