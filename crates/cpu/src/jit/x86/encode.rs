//! The assembler, which encodes the few x86-64 instructions that routines are made of.
//!
//! The one assembler crate with AVX-512 takes longer to set up its tables than a whole routine may
//! take to compile. Vector instructions are regular enough that one function encodes them all.

/// A general register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Gpr(u8);

pub(super) const RAX: Gpr = Gpr(0);
pub(super) const RCX: Gpr = Gpr(1);
pub(super) const RDX: Gpr = Gpr(2);
pub(super) const RBX: Gpr = Gpr(3);
pub(super) const RBP: Gpr = Gpr(5);
pub(super) const RSI: Gpr = Gpr(6);
pub(super) const RDI: Gpr = Gpr(7);
pub(super) const R8: Gpr = Gpr(8);
pub(super) const R12: Gpr = Gpr(12);
pub(super) const R13: Gpr = Gpr(13);
pub(super) const R14: Gpr = Gpr(14);
pub(super) const R15: Gpr = Gpr(15);

/// The operand that may be a register or memory.
#[derive(Clone, Copy)]
pub(super) enum Rm {
    Register(u8),
    /// A base and a displacement.
    At(Gpr, i32),
    /// A base, an index with its scale, and a displacement.
    Indexed(Gpr, Gpr, usize, i32),
}

impl From<Gpr> for Rm {
    fn from(register: Gpr) -> Self {
        Self::Register(register.0)
    }
}

impl Rm {
    /// The X and B bits of a prefix.
    fn extension(self) -> u8 {
        match self {
            Self::Register(number) => number >> 3,
            Self::At(base, _) => base.0 >> 3,
            Self::Indexed(base, index, ..) => (index.0 >> 3) << 1 | base.0 >> 3,
        }
    }
}

/// A vector instruction without its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Opcode {
    /// None, `66`, `F3` or `F2`, as 0 to 3.
    pub prefix: u8,
    /// `0F`, `0F 38` or `0F 3A`, as 1 to 3.
    pub map: u8,
    pub byte: u8,
    /// The W bit under a VEX prefix, and under an EVEX prefix.
    pub wide: [bool; 2],
    pub immediate: Option<u8>,
}

/// The lanes that an AVX-512 instruction writes.
#[derive(Clone, Copy)]
pub(super) enum Masking {
    All,
    Merge(u8),
    Zero(u8),
}

#[derive(Clone, Copy)]
#[repr(u8)]
pub(super) enum Condition {
    AboveOrEqual = 3,
    Zero = 4,
    NotZero = 5,
    BelowOrEqual = 6,
    Above = 7,
}

/// The first byte of `op register, operand`.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(super) enum ScalarOp {
    /// The operand is the one that changes.
    AddTo = 0x01,
    Sub = 0x2B,
    Xor = 0x33,
    Compare = 0x3B,
    StoreByte = 0x88,
    LoadByte = 0x8A,
    Store = 0x89,
    Move = 0x8B,
    Address = 0x8D,
}

/// A jump or an address whose destination is still to come.
#[must_use]
pub(super) struct Forward(usize);

pub(super) struct Assembler {
    pub bytes: Vec<u8>,
    /// Whether vector instructions are those of AVX-512.
    pub evex: bool,
}

impl Assembler {
    pub fn here(&self) -> usize {
        self.bytes.len()
    }

    fn operands(&mut self, register: u8, operand: Rm) {
        let register = (register & 7) << 3;
        // Always four bytes of displacement, since EVEX would scale a single one.
        let (scaled, displacement) = match operand {
            Rm::Register(number) => return self.bytes.push(0xC0 | register | number & 7),
            Rm::At(base, displacement) => (4 << 3 | base.0 & 7, displacement),
            Rm::Indexed(base, index, scale, displacement) => (
                (scale.ilog2() as u8) << 6 | (index.0 & 7) << 3 | base.0 & 7,
                displacement,
            ),
        };
        self.bytes.extend([0x84 | register, scaled]);
        self.bytes.extend(displacement.to_le_bytes());
    }

    /// An instruction on vectors of `width` bytes. An unused `second` is 0.
    pub fn vector(&mut self, op: Opcode, width: usize, first: u8, second: u8, third: Rm) {
        self.masked(op, width, [first, second], third, Masking::All);
    }

    pub fn masked(
        &mut self,
        op: Opcode,
        width: usize,
        [first, second]: [u8; 2],
        third: Rm,
        masking: Masking,
    ) {
        if !self.evex {
            return self.vex(op, width, first, second, third);
        }
        let high = (first >> 3 & 1) << 7 | third.extension() << 5 | first & 16;
        let mask = match masking {
            Masking::All => 0,
            Masking::Merge(mask) => mask,
            Masking::Zero(mask) => 0x80 | mask,
        };
        self.bytes.extend([
            0x62,
            high ^ 0xF0 | op.map,
            u8::from(op.wide[1]) << 7 | (!second & 15) << 3 | 4 | op.prefix,
            (width as u8 / 32) << 5 | (!second & 16) >> 1 | mask,
            op.byte,
        ]);
        self.operands(first, third);
        self.bytes.extend(op.immediate);
    }

    /// An instruction that has only a VEX form, as those on mask registers do.
    pub fn vex(&mut self, op: Opcode, width: usize, first: u8, second: u8, third: Rm) {
        let high = (first >> 3) << 7 | third.extension() << 5;
        self.bytes.extend([
            0xC4,
            high ^ 0xE0 | op.map,
            u8::from(op.wide[0]) << 7 | (!second & 15) << 3 | (width as u8 / 32) << 2 | op.prefix,
            op.byte,
        ]);
        self.operands(first, third);
        self.bytes.extend(op.immediate);
    }

    fn wide(&mut self, opcode: &[u8], register: u8, operand: Rm) {
        self.bytes
            .push(0x48 | (register >> 3) << 2 | operand.extension());
        self.bytes.extend(opcode);
        self.operands(register, operand);
    }

    /// The form with the register in the opcode. Valgrind knows no other for `pop`.
    fn short(&mut self, opcode: u8, register: Gpr) {
        self.bytes
            .extend([0x48 | register.0 >> 3, opcode | register.0 & 7]);
    }

    pub fn scalar(&mut self, op: ScalarOp, register: Gpr, operand: impl Into<Rm>) {
        self.wide(&[op as u8], register.0, operand.into());
    }

    pub fn set(&mut self, register: Gpr, value: u64) {
        self.short(0xB8, register);
        self.bytes.extend(value.to_le_bytes());
    }

    /// Sets the flags by the result.
    pub fn add(&mut self, register: Gpr, value: i32) {
        self.wide(&[0x81], 0, register.into());
        self.bytes.extend(value.to_le_bytes());
    }

    /// `bzhi`: keeps the lowest `count` bits of `register`.
    pub fn keep_bits(&mut self, register: Gpr, count: Gpr) {
        let op = Opcode::new(0, 2, 0xF5);
        self.vex(op, 16, register.0, count.0, register.into());
    }

    /// Into the second-level cache.
    pub fn prefetch(&mut self, address: Rm) {
        self.wide(&[0x0F, 0x18], 2, address);
    }

    /// Points `register` at a later place in the code.
    pub fn point_ahead(&mut self, register: Gpr) -> Forward {
        self.bytes.extend([
            0x48 | (register.0 >> 3) << 2,
            0x8D,
            (register.0 & 7) << 3 | 5,
        ]);
        self.distance_to(0);
        Forward(self.here())
    }

    pub fn push(&mut self, register: Gpr) {
        self.short(0x50, register);
    }

    pub fn pop(&mut self, register: Gpr) {
        self.short(0x58, register);
    }

    pub fn call(&mut self, register: Gpr) {
        self.wide(&[0xFF], 2, register.into());
    }

    pub fn call_back_to(&mut self, place: usize) {
        self.bytes.push(0xE8);
        self.distance_to(place);
    }

    pub fn ret(&mut self) {
        self.bytes.push(0xC3);
    }

    pub fn zero_upper(&mut self) {
        self.bytes.extend([0xC5, 0xF8, 0x77]);
    }

    fn distance_to(&mut self, place: usize) {
        let distance = place as i32 - (self.here() as i32 + 4);
        self.bytes.extend(distance.to_le_bytes());
    }

    pub fn jump_back(&mut self, condition: Condition, place: usize) {
        self.bytes.extend([0x0F, 0x80 | condition as u8]);
        self.distance_to(place);
    }

    pub fn jump(&mut self, condition: Condition) -> Forward {
        self.jump_back(condition, 0);
        Forward(self.here())
    }

    /// Makes the jump come here.
    pub fn land(&mut self, Forward(end): Forward) {
        let distance = (self.here() - end) as i32;
        self.bytes[end - 4..end].copy_from_slice(&distance.to_le_bytes());
    }
}

impl Opcode {
    pub const fn new(prefix: u8, map: u8, byte: u8) -> Self {
        Self {
            prefix,
            map,
            byte,
            wide: [false; 2],
            immediate: None,
        }
    }

    /// The form for lanes of `size` bytes, where only AVX-512 tells them apart by the W bit.
    pub const fn sized(mut self, size: usize) -> Self {
        self.wide[1] = size == 8;
        self
    }

    /// The form for lanes of `size` bytes, where AVX2 tells them apart by the W bit too.
    pub const fn always_sized(mut self, size: usize) -> Self {
        self.wide = [size == 8; 2];
        self
    }

    /// The `ps` or `pd` form of an instruction that has no prefix for the first.
    pub const fn float(mut self, size: usize) -> Self {
        self.prefix = (size == 8) as u8;
        self.sized(size)
    }

    /// The 32-bit form, or the 64-bit one that has another opcode.
    pub const fn or_quad(mut self, byte: u8, size: usize) -> Self {
        if size == 8 {
            self.byte = byte;
        }
        self.sized(size)
    }

    pub const fn with(mut self, immediate: u8) -> Self {
        self.immediate = Some(immediate);
        self
    }
}
