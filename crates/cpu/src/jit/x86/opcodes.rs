//! Vector instructions, by the manuals' names without the leading `v`. Those that end in `P` take
//! [`Opcode::float`].

use super::encode::Opcode;

const NONE: u8 = 0;
const X66: u8 = 1;
const XF3: u8 = 2;
const XF2: u8 = 3;

macro_rules! opcodes {
    ($($name:ident = $prefix:ident $map:literal $byte:literal;)*) => {
        $(pub const $name: Opcode = Opcode::new($prefix, $map, $byte);)*
    };
}

opcodes! {
    SQRTP = NONE 1 0x51;
    ANDP = NONE 1 0x54;
    ORP = NONE 1 0x56;
    XORP = NONE 1 0x57;
    ADDP = NONE 1 0x58;
    MULP = NONE 1 0x59;
    SUBP = NONE 1 0x5C;
    MINP = NONE 1 0x5D;
    DIVP = NONE 1 0x5E;
    MAXP = NONE 1 0x5F;
    CMPP = NONE 1 0xC2;
    SHUFPS = NONE 1 0xC6;
    ROUNDPS = X66 3 0x08;
    SCALEFPS = X66 2 0x2C;
    BLENDMPS = X66 2 0x65;
    BLENDVPS = X66 3 0x4A;
    TESTPS = X66 2 0x0E;

    PADDD = X66 1 0xFE;
    PSUBD = X66 1 0xFA;
    PMULLD = X66 2 0x40;
    PSRLVD = X66 2 0x45;
    PSRAVD = X66 2 0x46;
    PSLLVD = X66 2 0x47;
    PABSD = X66 2 0x1E;
    PMINSD = X66 2 0x39;
    PMAXSD = X66 2 0x3D;
    PMINUD = X66 2 0x3B;
    PMAXUD = X66 2 0x3F;
    PCMPEQD = X66 1 0x76;
    PCMPGTD = X66 1 0x66;
    PCMPEQQ = X66 2 0x29;
    PCMPGTQ = X66 2 0x37;
    PCMPD = X66 3 0x1F;
    PCMPUD = X66 3 0x1E;
    PSHIFTD = X66 1 0x72;

    CVTDQ2PS = NONE 1 0x5B;
    CVTDQ2PD = XF3 1 0xE6;
    CVTTPS2DQ = XF3 1 0x5B;
    CVTTPD2DQ = X66 1 0xE6;
    CVTPS2PD = NONE 1 0x5A;
    CVTPD2PS = X66 1 0x5A;
    CVTPH2PS = X66 2 0x13;
    CVTPS2PH = X66 3 0x1D;
    PMOVSXBD = X66 2 0x21;
    PMOVSXWD = X66 2 0x23;
    PMOVSXDQ = X66 2 0x25;
    PMOVZXBD = X66 2 0x31;
    PMOVZXWD = X66 2 0x33;
    PMOVZXDQ = X66 2 0x35;
    PMOVDB = XF3 2 0x31;
    PMOVDW = XF3 2 0x33;
    PMOVQD = XF3 2 0x35;
    PACKUSDW = X66 2 0x2B;
    PACKUSWB = X66 1 0x67;
    EXTRACTI128 = X66 3 0x39;

    MOVAPS = NONE 1 0x28;
    MOVUPS = NONE 1 0x10;
    MOVUPS_STORE = NONE 1 0x11;
    MOVNTPS = NONE 1 0x2B;
    MASKMOVPS = X66 2 0x2C;
    MASKMOVPS_STORE = X66 2 0x2E;

    KANDW = NONE 1 0x41;
    KORW = NONE 1 0x45;
    KXORW = NONE 1 0x47;
    KMOVW = NONE 1 0x90;
    KMOVW_STORE = NONE 1 0x91;
    KMOVW_FROM_GPR = NONE 1 0x92;
    KORTESTW = NONE 1 0x98;
}

/// What stands in the register field of [`PSHIFTD`].
#[derive(Clone, Copy)]
pub enum Shift {
    Right = 2,
    RightSigned = 4,
    Left = 6,
}

/// The predicates of [`CMPP`]. Only the negative ones and `UNORDERED` hold for NaN.
pub const EQUAL: u8 = 0;
pub const LESS: u8 = 1;
pub const LESS_OR_EQUAL: u8 = 2;
pub const UNORDERED: u8 = 3;
pub const NOT_EQUAL: u8 = 4;
pub const NOT_LESS: u8 = 5;

/// `fmadd213` overwrites a factor, and `fmadd231` the addend.
pub fn fmadd(overwrites_addend: bool, size: usize) -> Opcode {
    Opcode {
        wide: [size == 8; 2],
        ..Opcode::new(X66, 2, if overwrites_addend { 0xB8 } else { 0xA8 })
    }
}

pub fn broadcast(size: usize) -> Opcode {
    Opcode::new(X66, 2, [0x78, 0x79, 0x58, 0x59][size.ilog2() as usize]).sized(size)
}

/// Moves exactly `bytes` bytes between a register and memory.
pub fn transfer(bytes: usize, stores: bool) -> Opcode {
    match (bytes, stores) {
        (4, false) => Opcode::new(X66, 1, 0x6E),
        (4, true) => Opcode::new(X66, 1, 0x7E),
        (8, false) => Opcode::new(XF3, 1, 0x7E).sized(8),
        (8, true) => Opcode::new(X66, 1, 0xD6).sized(8),
        (_, false) => MOVUPS,
        (_, true) => MOVUPS_STORE,
    }
}

/// `movdqu8` to `movdqu64`, whose mask has a bit for each element of `size` bytes.
pub fn masked_transfer(size: usize, stores: bool) -> Opcode {
    Opcode {
        wide: [matches!(size, 2 | 8); 2],
        ..Opcode::new(
            if size < 4 { XF2 } else { XF3 },
            1,
            if stores { 0x7F } else { 0x6F },
        )
    }
}

/// To the nearest even integer, down, up or towards zero, as `mode` goes from 0 to 3.
pub fn round(mode: u8, size: usize) -> Opcode {
    ROUNDPS.or_quad(0x09, size).with(8 | mode)
}
