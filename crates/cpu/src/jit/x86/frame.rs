//! A routine's calling convention: its general registers, its arguments, and its frame of scratch
//! memory.
//!
//! The frame holds the result and three arguments of a call, a copy of every register, and the
//! spilled values. It is not on the stack, so its size needs no care.

use super::encode::{Gpr, R12, R13, R14, R15, RBP, RBX, Rm};
use crate::jit::RoutineArg;
use crate::tile::{TileArgs, TileFn, TileSource};

// A call preserves these.
pub(super) const SLOTS: Gpr = RBX;
pub(super) const FRAME: Gpr = RBP;
pub(super) const ROWS_LEFT: Gpr = R12;
pub(super) const COLUMNS: Gpr = R13;
pub(super) const COLUMN: Gpr = R14;
pub(super) const CONSTANTS: Gpr = R15;
pub(super) const PRESERVED: [Gpr; 6] = [RBX, RBP, R12, R13, R14, R15];

/// Under AVX-512, the mask register with the lanes that are within the row.
pub(super) const INSIDE_MASK: u8 = 1;
/// Under AVX2, the vector register that such a mask is loaded into.
pub(super) const SPARE_VECTOR: u8 = 15;

/// The most vectors that one pass through a loop takes.
pub(super) const MOST_GROUPS: usize = 8;
const VECTOR: usize = 64;
const PASSED: usize = MOST_GROUPS * VECTOR;
const SAVED: usize = 4 * PASSED;
const LEAD: usize = SAVED + (32 + 8) * VECTOR;
const SPILLS: usize = LEAD + VECTOR;

pub(super) fn address_of(slot: usize) -> Rm {
    Rm::At(SLOTS, (slot * size_of::<RoutineArg>()) as i32)
}

pub(super) fn row_step_of(slot: usize) -> Rm {
    let offset = slot * size_of::<RoutineArg>() + std::mem::offset_of!(RoutineArg, row_step);
    Rm::At(SLOTS, offset as i32)
}

/// A place in the result of a call, which is array 0 and starts the frame, or in an argument.
pub(super) fn passed(nth: usize, offset: usize) -> Rm {
    Rm::At(FRAME, (nth * PASSED + offset) as i32)
}

/// Where a register waits during a call. Mask registers count from 32.
pub(super) fn saved(register: u8) -> Rm {
    Rm::At(FRAME, (SAVED + usize::from(register) * VECTOR) as i32)
}

/// How many elements ahead memory is asked for.
pub(super) fn lead() -> Rm {
    Rm::At(FRAME, LEAD as i32)
}

pub(super) fn spill(place: u32) -> Rm {
    Rm::At(FRAME, bytes(place) as i32)
}

/// The size of a frame with that many places for spills.
pub(super) fn bytes(places: u32) -> usize {
    SPILLS + places as usize * VECTOR
}

/// What a routine calls to run one of the interpreter's instructions.
///
/// # Safety
///
/// The frame has `length` elements in each argument that the instruction uses.
pub(super) unsafe extern "sysv64" fn interpret(run: *const (), frame: *mut u8, length: usize) {
    let sources = [1, 2, 3].map(|nth| TileSource::tile(frame.wrapping_add(nth * PASSED)));
    // SAFETY: the routine passes the address of a `TileFn`, whose result has its own array.
    unsafe {
        std::mem::transmute::<*const (), TileFn>(run)(&TileArgs {
            target: frame,
            sources,
            length,
        });
    }
}
