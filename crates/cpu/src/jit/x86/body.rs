//! Emits the machine code for one iteration of a routine's inner loop.

use super::encode::{Condition, Masking, Opcode, RAX, RCX, RDI, RDX, Rm, ScalarOp};
use super::frame::{self, COLUMN, COLUMNS, INSIDE_MASK, SPARE_VECTOR, address_of};
use super::graph::{Inst, InstKind, SlotAccess, Val, VectorGraph};
use super::opcodes::*;
use super::registers::Registers;
use super::routine::Emitter;

pub(super) struct LoopBody<'a, 'e> {
    out: &'a mut Emitter<'e>,
    graph: &'a VectorGraph,
    registers: Registers<'a>,
    groups: usize,
    /// Whether the row may end within the lanes.
    partial: bool,
    /// The slot whose address is in `RAX`.
    pointed_at: Option<usize>,
}

impl<'a, 'e> LoopBody<'a, 'e> {
    pub fn emit(out: &'a mut Emitter<'e>, graph: &'a VectorGraph, groups: usize, partial: bool) {
        let mut body = Self {
            registers: Registers::new(&graph.insts, out.usable_registers()),
            out,
            graph,
            groups,
            partial,
            pointed_at: None,
        };
        for (at, inst) in graph.insts.iter().enumerate() {
            body.instruction(at, inst);
            body.registers.finish(at);
        }
        body.out.spill_places = body.out.spill_places.max(body.registers.places);
    }

    fn inst(&self, value: Val) -> &'a Inst {
        &self.graph.insts[value as usize]
    }

    fn evict(&mut self, value: Val) {
        let inst = self.inst(value);
        let is_saved = matches!(inst.kind, InstKind::Constant(_) | InstKind::Immediate(_))
            || self.registers.locations[value as usize].spilled.is_some();
        if let Some(register) = self.registers.vacate(value)
            && !is_saved
        {
            let place = frame::spill(self.registers.reserve_place(value));
            self.transfer_whole(inst, register, place, true);
        }
    }

    fn transfer_whole(&mut self, inst: &Inst, register: u8, place: Rm, stores: bool) {
        let (asm, width) = (&mut self.out.asm, inst.width.into());
        match inst.is_mask {
            true => asm.vex(
                [KMOVW, KMOVW_STORE][usize::from(stores)],
                16,
                register,
                0,
                place,
            ),
            false => asm.vector(transfer(width, stores), width, register, 0, place),
        }
    }

    /// A register for a new value.
    fn define(&mut self, value: Val) -> u8 {
        if let Some(victim) = self.registers.victim(value) {
            self.evict(victim);
        }
        self.registers.assign(value, None)
    }

    /// The register that holds a value, after loading it if need be.
    fn fetch(&mut self, value: Val) -> u8 {
        let (location, inst) = (self.registers.locations[value as usize], self.inst(value));
        let register = location.register.unwrap_or_else(|| {
            let (register, width) = (self.define(value), inst.width.into());
            let (size, place) = match (inst.kind, location.spilled) {
                (InstKind::Constant(bits), _) => (8, self.out.constant(bits)),
                (InstKind::Immediate(access), _) => (access.size, address_of(access.slot)),
                (_, place) => {
                    let place = place.expect("a value is in a register or has been spilled");
                    self.transfer_whole(inst, register, frame::spill(place), false);
                    return register;
                }
            };
            (self.out.asm).vector(broadcast(size), width, register, 0, place);
            register
        });
        self.registers.lock(value, register);
        register
    }

    fn instruction(&mut self, at: usize, inst: &Inst) {
        let (value, width, mut sources) = (at as Val, usize::from(inst.width), [0; 4]);
        for (register, &source) in sources.iter_mut().zip(inst.sources()) {
            *register = self.fetch(source);
        }
        self.registers.consume(at);
        let [a, b, c, _] = sources;
        match inst.kind {
            // These are loaded where they are used.
            InstKind::Constant(_) | InstKind::Immediate(_) | InstKind::Reduce(..) => {}
            InstKind::Store(access) => self.transfer(access, a, true),
            InstKind::Stream(access) if !self.partial => {
                let place = self.element(access);
                self.out.asm.vector(MOVNTPS, width, a, 0, place);
            }
            InstKind::Stream(access) => self.transfer(access, a, true),
            InstKind::Argument(access) => {
                let (op, place) = self.passed(access, 1 + access.slot, true);
                self.out.asm.vector(op, width, a, 0, place);
            }
            InstKind::TileArgs(site) => {
                while let Some(resident) = self.registers.resident() {
                    self.evict(resident);
                }
                self.out
                    .call(site, self.groups * self.graph.lanes(), self.partial);
                self.pointed_at = None;
            }
            InstKind::Accumulator(nth) => {
                self.registers.locations[at].register = Some(self.out.accumulator(nth));
            }
            InstKind::Accumulate(nth) => self.copy(self.out.accumulator(nth), a, width),
            InstKind::Fma(size) => {
                let dying = [a, b, c].into_iter().find(|&r| self.registers.is_free(r));
                let target = self.overwriting(value, dying, a);
                let [first, second] = match target {
                    _ if target == c => [a, b],
                    _ if target == b => [a, c],
                    _ => [b, c],
                };
                let op = fmadd(target == c, size);
                (self.out.asm).vector(op, width, target, first, Rm::Register(second));
            }
            InstKind::Patch(site) => self.patch(value, site, sources),
            _ => {
                let target = self.define(value);
                self.compute(inst, target, sources);
            }
        }
    }

    fn copy(&mut self, to: u8, from: u8, width: usize) {
        if to != from {
            (self.out.asm).vector(MOVAPS, width, to, 0, Rm::Register(from));
        }
    }

    /// The register for a result that replaces an operand: a `dying` one, or a copy of `otherwise`.
    fn overwriting(&mut self, value: Val, dying: Option<u8>, otherwise: u8) -> u8 {
        if dying.is_some() {
            return self.registers.assign(value, dying);
        }
        let target = self.define(value);
        self.copy(target, otherwise, self.inst(value).width.into());
        target
    }

    fn compute(&mut self, inst: &Inst, target: u8, [a, b, c, _]: [u8; 4]) {
        let (asm, width, register) = (&mut self.out.asm, inst.width.into(), Rm::Register);
        match inst.kind {
            InstKind::Plain(op) if inst.arity == 1 => asm.vector(op, width, target, 0, register(a)),
            InstKind::Plain(op) => asm.vector(op, width, target, a, register(b)),
            InstKind::Reversed(op) => asm.vector(op, width, a, 0, register(target)),
            InstKind::Logic(op) => asm.vex(op, 32, target, a, register(b)),
            InstKind::Shift(op, shift) => asm.vector(op, width, shift as u8, target, register(a)),
            InstKind::Select(size) if asm.evex => {
                let op = BLENDMPS.sized(size);
                asm.masked(op, width, [target, c], register(b), Masking::Merge(a));
            }
            InstKind::Select(_) => asm.vex(BLENDVPS.with(a << 4), width, target, c, register(b)),
            InstKind::Inside if asm.evex => asm.vex(KMOVW, 16, target, 0, register(INSIDE_MASK)),
            InstKind::Inside => self.out.load_inside(target, self.graph.widest, width),
            InstKind::Load(access) => self.transfer(access, target, false),
            InstKind::Broadcast(access) => {
                self.point_at(access.slot);
                (self.out.asm).vector(broadcast(access.size), width, target, 0, Rm::At(RAX, 0));
            }
            InstKind::Outcome(access) => {
                let (op, place) = self.passed(access, 0, false);
                self.out.asm.vector(op, width, target, 0, place);
            }
            _ => unreachable!("the other kinds have no register of their own"),
        }
    }

    fn patch(&mut self, value: Val, site: usize, [result, is_wrong, a, b]: [u8; 4]) {
        let (width, wrong) = (self.inst(value).width.into(), Rm::Register(is_wrong));
        let asm = &mut self.out.asm;
        match asm.evex {
            true => asm.vex(KORTESTW, 16, is_wrong, 0, wrong),
            false => asm.vex(TESTPS, 32, is_wrong, 0, wrong),
        }
        // A math routine's result has no other use, so its register has just been freed.
        let target = self.registers.assign(value, Some(result));
        let is_right = self.out.asm.jump(Condition::Zero);
        for (nth, operand) in [(1, a), (2, b)] {
            (self.out.asm).vector(MOVUPS_STORE, width, operand, 0, frame::passed(nth, 0));
        }
        self.out.call_preserving(site, self.graph.lanes());
        (self.out.asm).vector(MOVUPS, width, target, 0, frame::passed(0, 0));
        self.out.asm.land(is_right);
        self.pointed_at = None;
    }

    /// How a group goes to or from the `nth` array of a call.
    fn passed(&self, access: SlotAccess, nth: usize, stores: bool) -> (Opcode, Rm) {
        let bytes = self.graph.lanes() * access.size;
        (
            transfer(bytes, stores),
            frame::passed(nth, access.group * bytes),
        )
    }

    fn point_at(&mut self, slot: usize) {
        if self.pointed_at.replace(slot) != Some(slot) {
            self.out.asm.scalar(ScalarOp::Move, RAX, address_of(slot));
        }
    }

    fn element(&mut self, SlotAccess { slot, size, group }: SlotAccess) -> Rm {
        self.point_at(slot);
        Rm::Indexed(
            RAX,
            COLUMN,
            size,
            (group * self.graph.lanes() * size) as i32,
        )
    }

    /// Loads or stores a group, touching nothing beyond the row.
    fn transfer(&mut self, access: SlotAccess, register: u8, stores: bool) {
        let (size, place) = (access.size, self.element(access));
        let (bytes, width) = (self.graph.lanes() * size, self.graph.width(size));
        let (asm, whole) = (&mut self.out.asm, transfer(bytes, stores));
        if !self.partial {
            asm.vector(whole, width, register, 0, place);
        } else if asm.evex {
            let masking = if stores {
                Masking::Merge
            } else {
                Masking::Zero
            };
            let op = masked_transfer(size, stores);
            asm.masked(op, width, [register, 0], place, masking(INSIDE_MASK));
        } else if size >= 4 {
            self.out.load_inside(SPARE_VECTOR, size, width);
            let op = if stores { MASKMOVPS_STORE } else { MASKMOVPS };
            self.out.asm.vex(op, width, register, SPARE_VECTOR, place);
        } else {
            // AVX2 has no masks this fine, so the bytes go one by one through the frame.
            if stores {
                asm.vector(whole, width, register, 0, frame::passed(0, 0));
            }
            asm.scalar(ScalarOp::Address, RDI, place);
            asm.scalar(ScalarOp::Move, RCX, COLUMNS);
            asm.scalar(ScalarOp::Sub, RCX, COLUMN);
            if size == 2 {
                asm.scalar(ScalarOp::AddTo, RCX, RCX);
            }
            let (again, mut ends) = (asm.here(), [RDI, frame::FRAME]);
            ends.rotate_left(stores.into());
            asm.scalar(ScalarOp::LoadByte, RDX, Rm::Indexed(ends[0], RCX, 1, -1));
            asm.scalar(ScalarOp::StoreByte, RDX, Rm::Indexed(ends[1], RCX, 1, -1));
            asm.add(RCX, -1);
            asm.jump_back(Condition::NotZero, again);
            if !stores {
                asm.vector(whole, width, register, 0, frame::passed(0, 0));
            }
        }
    }
}
