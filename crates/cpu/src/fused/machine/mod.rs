//! Interpreting a program on one tile after another.

mod stream;

use ndweave_kernel::{Input, Launch, Place};
use smallvec::SmallVec;

use super::compile::{Code, Home, Instruction};
use super::feed::Feed;
use super::plan::Plan;
use super::scratch::{LINE, Scratch};
use crate::copy::{Block, Copy2d};
use crate::grid::{Cursor, PerOperand};
use crate::tile::{COPIES, Call, Source};
use crate::wide::with_bits_type;

/// Room for the copies of a uniform value.
const UNIFORM_BYTES: usize = 8 * COPIES;

/// Writes `count` elements of `size` bytes with the value `bits`.
#[inline]
pub(super) unsafe fn fill(address: *mut u8, bits: u64, size: usize, count: usize) {
    // SAFETY: the caller gives sole access to `count` aligned elements of `size` bytes, which is
    // the size of `T`.
    with_bits_type!(size, T => unsafe { std::slice::from_raw_parts_mut(address.cast::<T>(), count) }.fill(bits as T));
}

type Slots = SmallVec<[Source; 16]>;

/// Gives every slot its memory: a tile of `tile_bytes` for each register, and the copies of each
/// uniform value. An input in memory is left pointing at its origin.
#[inline]
fn bind(
    code: &Code,
    launch: &Launch<'_>,
    scratch: &mut Scratch,
    tile_bytes: usize,
    slots: &mut Slots,
) {
    let registers = scratch.take(code.registers * tile_bytes);
    for (id, slot) in code.slots.iter().enumerate() {
        let mut uniform = |bits| {
            let address = scratch.take(UNIFORM_BYTES);
            // SAFETY: the piece has room for the copies of the widest type.
            unsafe { fill(address, bits, slot.size, COPIES) };
            Source::uniform(address)
        };
        slots.push(match slot.home {
            Home::Register(register) => Source::tile(registers.wrapping_add(register * tile_bytes)),
            Home::Constant(bits) => uniform(bits),
            Home::Input => match launch.inputs[id] {
                Input::Scalar(bits) => uniform(bits),
                Input::Memory(place) => Source::tile(place.address),
                Input::Position(_) => Source::tile(std::ptr::null_mut()),
            },
        });
    }
}

#[inline(always)]
unsafe fn execute_one(instruction: &Instruction, slots: &[Source], length: usize) {
    let (target, sources) = (
        slots[instruction.target].address,
        instruction.sources.map(|slot| slots[slot]),
    );
    // SAFETY: the caller has pointed each slot at `length` elements, and registers are shared only
    // as `TileFn` allows.
    unsafe {
        (instruction.run)(&Call {
            target,
            sources,
            length,
        })
    };
}

#[inline]
unsafe fn execute(code: &Code, slots: &[Source], length: usize) {
    for instruction in &code.instructions {
        // SAFETY: each caller of `execute` points every slot at `length` elements. `Code::compile`
        // ordered the instructions, and shares a register only in the ways that `TileFn` allows.
        unsafe { execute_one(instruction, slots, length) };
    }
}

/// An output that is not reduced.
struct Store {
    operand: usize,
    slot: usize,
    size: usize,
    origin: Block,
    /// The slot's own register, if its instruction may write to the output instead.
    bypasses: Option<*mut u8>,
}

/// One thread's state for a launch.
pub(super) struct Machine<'a> {
    code: &'a Code,
    slots: Slots,
    feeds: PerOperand<Feed>,
    stores: SmallVec<[Store; 2]>,
    /// Whether the outputs read the inputs where they lie.
    unstaged: bool,

    _scratch: Scratch,
}

impl<'a> Machine<'a> {
    /// Runs a launch that is one small dense tile with one output, without planning it.
    /// Says whether it was one.
    #[inline]
    pub unsafe fn try_single_tile(code: &Code, launch: &Launch<'_>, size: usize) -> bool {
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
        let tile_bytes = code.tile * code.widest;
        let mut scratch =
            Scratch::new(code.registers * tile_bytes + code.slots.len() * UNIFORM_BYTES);
        let mut slots = Slots::new();
        bind(code, launch, &mut scratch, tile_bytes, &mut slots);
        slots[output.slot] = Source::tile(*address);
        // SAFETY: the operands are dense, a register holds a tile, and only the last instruction
        // writes the output, so no input is read after it has been overwritten.
        unsafe { execute(code, &slots, size) };
        true
    }

    pub fn new(code: &'a Code, launch: &Launch<'_>, plan: &Plan) -> Self {
        // The extra line keeps tiles from falling into the same cache sets.
        let tile_bytes =
            (plan.scratch_tile.max(COPIES) * code.widest).next_multiple_of(LINE) + LINE;
        let tiles = code.registers + launch.inputs.len();
        let mut scratch = Scratch::new(tiles * tile_bytes + code.slots.len() * UNIFORM_BYTES);
        let mut slots = Slots::new();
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
                stores.push(Store {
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
    pub fn value(&self, output: usize, cursor: &Cursor<'_>, columns: usize) -> Block {
        self.tile_of(self.code.outputs[output].slot, cursor, columns)
    }

    /// Where the current tile of a slot is.
    #[inline]
    fn tile_of(&self, slot: usize, cursor: &Cursor<'_>, columns: usize) -> Block {
        if self.unstaged {
            let feed = &self.feeds[slot];
            feed.origin.moved(cursor.offsets[slot], feed.size)
        } else {
            self.slots[slot].block(columns)
        }
    }
}
