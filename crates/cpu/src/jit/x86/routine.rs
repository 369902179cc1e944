//! Emits a whole routine: the loops over rows and columns around the body.
//!
//! ```text
//! the subroutine that calls the interpreter and preserves every register
//! entry: for each row
//!            reset the accumulators
//!            while several vectors are left: the unrolled body
//!            while one is left (AVX2 only, where masks are slow): the body
//!            while anything is left: the masked body
//!            store the accumulators, and move each slot to its next row
//! constants
//! ```

use ndweave_kernel::Program;

use super::body::LoopBody;
use super::encode::{Assembler, Condition, Forward, R8, RAX, RCX, RDI, RDX, RSI, Rm, ScalarOp};
use super::frame::{self, *};
use super::graph::{InstKind, Val, VectorGraph};
use super::lower::{Lowered, lower};
use super::opcodes::*;
use super::select::repeated;
use crate::SimdLevel;
use crate::jit::OperandRole;

/// 32 bytes of ones and 32 of zeros start the constants. Any AVX2 mask is a window on them.
const MASK_BYTES: usize = 64;
/// Unrolling stops short of this many instructions, which the processor can still keep decoded.
const LONGEST_BODY: usize = 2000;

pub(crate) struct Assembled {
    pub bytes: Vec<u8>,
    /// Where the function starts.
    pub entry: usize,
    pub frame_bytes: usize,
    pub lanes: usize,
    pub groups: usize,
}

pub(super) struct Emitter<'a> {
    pub asm: Assembler,
    pub spill_places: u32,
    lowered: &'a Lowered,
    roles: &'a [OperandRole],
    order: Vec<Val>,
    constants: Vec<u64>,
    preserving_call: usize,
}

/// The machine code for a program, unless it has more accumulators than there are registers for.
pub(crate) fn assemble(
    program: &Program,
    roles: &[OperandRole],
    level: SimdLevel,
) -> Option<Assembled> {
    let lowered = &lower(program, roles, level).filter(|it| it.accumulators.len() <= 8)?;
    let graph = &lowered.graph;
    let mut emitter = Emitter {
        asm: Assembler {
            bytes: Vec::with_capacity(64 * graph.insts.len() + 1024),
            evex: graph.avx512,
        },
        spill_places: 0,
        lowered,
        roles,
        order: graph.schedule(),
        constants: Vec::new(),
        preserving_call: 0,
    };
    if emitter.has(|kind| matches!(kind, InstKind::Patch(_))) {
        emitter.write_preserving_call();
    }
    let (entry, groups) = (emitter.asm.here(), emitter.groups());
    emitter.write_function(groups);
    Some(Assembled {
        bytes: emitter.asm.bytes,
        entry,
        frame_bytes: frame::bytes(emitter.spill_places),
        lanes: graph.lanes(),
        groups,
    })
}

impl<'a> Emitter<'a> {
    fn graph(&self) -> &'a VectorGraph {
        &self.lowered.graph
    }

    fn kinds(&self) -> impl Iterator<Item = InstKind> {
        (self.order.iter()).map(|&at| self.lowered.graph.insts[at as usize].kind)
    }

    fn has(&self, wanted: impl Fn(InstKind) -> bool) -> bool {
        self.kinds().any(wanted)
    }

    fn vector_registers(&self) -> u8 {
        if self.asm.evex { 32 } else { SPARE_VECTOR }
    }

    pub fn accumulator(&self, nth: usize) -> u8 {
        self.vector_registers() - 1 - nth as u8
    }

    /// The vector and the mask registers that a body may use.
    pub fn usable_registers(&self) -> [u32; 2] {
        let vectors = u32::from(self.vector_registers()) - self.lowered.accumulators.len() as u32;
        [u32::MAX >> (32 - vectors), 0b1111_1100]
    }

    /// How many vectors the main loop takes at a time. A few spills cost less than the latency
    /// of a long chain.
    fn groups(&self) -> usize {
        let (pressure, room) = (
            self.graph().pressure(&self.order),
            self.usable_registers()[0],
        );
        let calls = self.has(|kind| matches!(kind, InstKind::TileArgs(_)));
        let fits = |groups: usize| groups * pressure <= room.count_ones() as usize * 3;
        let mut groups = match () {
            _ if calls => MOST_GROUPS,
            _ if fits(4) => 4,
            _ => 2,
        };
        let is_varying = |&&at: &&Val| !self.graph().insts[at as usize].is_uniform;
        let varying = self.order.iter().filter(is_varying).count();
        while groups > 1 && groups * varying > LONGEST_BODY {
            groups /= 2;
        }
        groups
    }

    fn write_constants(&mut self, reference: Forward) {
        let end = self.asm.here().next_multiple_of(MASK_BYTES);
        self.asm.bytes.resize(end, 0);
        self.asm.land(reference);
        let bytes = &mut self.asm.bytes;
        bytes.extend([[0xFF; MASK_BYTES / 2], [0; MASK_BYTES / 2]].as_flattened());
        bytes.extend(self.constants.iter().flat_map(|bits| bits.to_le_bytes()));
    }

    pub fn constant(&mut self, bits: u64) -> Rm {
        let known = self.constants.iter().position(|&known| known == bits);
        let nth = known.unwrap_or_else(|| {
            self.constants.push(bits);
            self.constants.len() - 1
        });
        Rm::At(CONSTANTS, (MASK_BYTES + 8 * nth) as i32)
    }

    /// Under AVX2, loads the mask of the lanes that are within the row.
    pub fn load_inside(&mut self, register: u8, size: usize, width: usize) {
        self.asm.scalar(ScalarOp::Move, RCX, COLUMN);
        self.asm.scalar(ScalarOp::Sub, RCX, COLUMNS);
        let window = Rm::Indexed(CONSTANTS, RCX, size, MASK_BYTES as i32 / 2);
        self.asm.vector(MOVUPS, width, register, 0, window);
    }

    /// Under AVX-512, sets that mask.
    fn set_inside(&mut self) {
        self.asm.scalar(ScalarOp::Move, RCX, COLUMNS);
        self.asm.scalar(ScalarOp::Sub, RCX, COLUMN);
        self.asm.set(RDX, (1 << self.graph().lanes()) - 1);
        self.asm.keep_bits(RDX, RCX);
        (self.asm).vex(KMOVW_FROM_GPR, 16, INSIDE_MASK, 0, RDX.into());
    }

    fn save(&mut self, vectors: std::ops::Range<u8>, stores: bool) {
        let width = self.graph().register_bytes();
        for register in vectors {
            (self.asm).vector(transfer(width, stores), width, register, 0, saved(register));
        }
    }

    fn pass_site(&mut self, site: usize, length: usize) {
        self.asm.set(RDI, self.lowered.sites[site] as usize as u64);
        self.asm.set(RDX, length as u64);
    }

    fn call_interpreter(&mut self) {
        self.asm.zero_upper();
        self.asm.scalar(ScalarOp::Move, RSI, FRAME);
        self.asm.set(RAX, interpret as *const () as u64);
        self.asm.call(RAX);
    }

    /// Calls the interpreter's instruction at a site. Only the accumulators survive that.
    pub fn call(&mut self, site: usize, length: usize, partial: bool) {
        let end = self.vector_registers();
        let accumulators = end - self.lowered.accumulators.len() as u8..end;
        self.save(accumulators.clone(), true);
        self.pass_site(site, length);
        self.call_interpreter();
        self.save(accumulators, false);
        if partial && self.asm.evex {
            self.set_inside();
        }
    }

    /// As [`Emitter::call`], for calls so rare that every register can be saved around them.
    pub fn call_preserving(&mut self, site: usize, length: usize) {
        self.pass_site(site, length);
        self.asm.call_back_to(self.preserving_call);
    }

    fn write_preserving_call(&mut self) {
        self.preserving_call = self.asm.here();
        for stores in [true, false] {
            self.save(0..self.vector_registers(), stores);
            for mask in (1..8).filter(|_| self.lowered.graph.avx512) {
                let op = if stores { KMOVW_STORE } else { KMOVW };
                self.asm.vex(op, 16, mask, 0, saved(32 + mask));
            }
            if stores {
                // The push aligns the stack.
                self.asm.push(RAX);
                self.call_interpreter();
                self.asm.pop(RAX);
            }
        }
        self.asm.ret();
    }

    fn write_function(&mut self, groups: usize) {
        let asm = &mut self.asm;
        // The last push aligns the stack.
        let pushed = || PRESERVED.into_iter().chain([RAX]);
        pushed().for_each(|register| asm.push(register));
        for (home, argument) in [(SLOTS, RDI), (FRAME, RSI), (ROWS_LEFT, RDX), (COLUMNS, RCX)] {
            asm.scalar(ScalarOp::Move, home, argument);
        }
        asm.scalar(ScalarOp::Store, R8, lead());
        let constants = asm.point_ahead(CONSTANTS);

        let row = asm.here();
        self.write_row(groups);
        let asm = &mut self.asm;
        for (slot, _) in
            (self.roles.iter().enumerate()).filter(|(_, role)| **role != OperandRole::Scalar)
        {
            asm.scalar(ScalarOp::Move, RAX, row_step_of(slot));
            asm.scalar(ScalarOp::AddTo, RAX, address_of(slot));
        }
        asm.add(ROWS_LEFT, -1);
        asm.jump_back(Condition::NotZero, row);

        asm.zero_upper();
        pushed().rev().for_each(|register| asm.pop(register));
        asm.ret();
        self.write_constants(constants);
    }

    fn write_row(&mut self, groups: usize) {
        let (graph, accumulators) = (self.graph(), &self.lowered.accumulators);
        for (nth, total) in accumulators.iter().enumerate() {
            let neutral = self.constant(repeated(total.neutral, total.size));
            let (width, register) = (graph.width(total.size), self.accumulator(nth));
            self.asm.vector(broadcast(8), width, register, 0, neutral);
        }
        self.asm.scalar(ScalarOp::Xor, COLUMN, COLUMN);
        self.write_whole_loop(groups);
        if groups > 1 && !graph.avx512 {
            self.write_whole_loop(1);
        }
        self.write_partial_loop();
        for (nth, total) in accumulators.iter().enumerate() {
            let (width, register) = (graph.width(total.size), self.accumulator(nth));
            self.asm.scalar(ScalarOp::Move, RAX, address_of(total.slot));
            (self.asm).vector(MOVUPS_STORE, width, register, 0, Rm::At(RAX, 0));
        }
    }

    fn write_whole_loop(&mut self, groups: usize) {
        let step = groups * self.graph().lanes();
        let compare_end = |asm: &mut Assembler| {
            asm.scalar(ScalarOp::Address, RCX, Rm::At(COLUMN, step as i32));
            asm.scalar(ScalarOp::Compare, RCX, COLUMNS);
        };
        compare_end(&mut self.asm);
        let (too_short, again) = (self.asm.jump(Condition::Above), self.asm.here());
        self.write_prefetches(step);
        let body = self.graph().unrolled(&self.order, groups, false);
        LoopBody::emit(self, &body, groups, false);
        self.asm.add(COLUMN, step as i32);
        compare_end(&mut self.asm);
        self.asm.jump_back(Condition::BelowOrEqual, again);
        self.asm.land(too_short);
    }

    fn write_partial_loop(&mut self) {
        self.asm.scalar(ScalarOp::Compare, COLUMN, COLUMNS);
        let (finished, again) = (self.asm.jump(Condition::AboveOrEqual), self.asm.here());
        if self.asm.evex {
            self.set_inside();
        }
        let body = self.graph().unrolled(&self.order, 1, true);
        LoopBody::emit(self, &body, 1, true);
        self.asm.add(COLUMN, self.graph().lanes() as i32);
        self.asm.scalar(ScalarOp::Compare, COLUMNS, COLUMN);
        self.asm.jump_back(Condition::Above, again);
        self.asm.land(finished);
    }

    fn write_prefetches(&mut self, step: usize) {
        let is_wanted = |slot: usize| self.roles[slot] == OperandRole::Prefetched;
        let streams: Vec<_> = (self.kinds())
            .filter_map(|kind| match kind {
                InstKind::Load(access) | InstKind::Store(access) if is_wanted(access.slot) => {
                    Some(access)
                }
                _ => None,
            })
            .collect();
        if !streams.is_empty() {
            self.asm.scalar(ScalarOp::Move, RCX, lead());
            self.asm.scalar(ScalarOp::AddTo, COLUMN, RCX);
        }
        for access in streams {
            self.asm
                .scalar(ScalarOp::Move, RAX, address_of(access.slot));
            for line in (0..step * access.size).step_by(64) {
                (self.asm).prefetch(Rm::Indexed(RAX, RCX, access.size, line as i32));
            }
        }
    }
}
