//! Instruction selection for the IR's exact operations. An operation that has no instructions gives
//! `None`.
//!
//! A value is *stored* if it is laid out as in memory. To be computed on, narrow integers are
//! extended to 32 bits, 16-bit floats become `f32`, and `bool` becomes a truth.

use ndweave_kernel::{Binary, Compare, Reduce, Unary};
use ndweave_layout::DType::{self, *};

use super::encode::Opcode;
use super::graph::{InstKind, Val, VectorGraph};
use super::opcodes::*;

/// Bytes in a lane of a value that is computed on.
pub(super) fn lane_size(dtype: DType) -> usize {
    dtype.size().max(4)
}

/// The low `size` bytes, as often as they fit.
pub(super) fn repeated(bits: u64, size: usize) -> u64 {
    let ones = u64::MAX >> (64 - 8 * size);
    (bits & ones) * (u64::MAX / ones)
}

impl VectorGraph {
    pub fn constant(&mut self, bits: u64, size: usize) -> Val {
        self.add(InstKind::Constant(repeated(bits, size)), size, &[])
    }

    pub fn op(&mut self, op: Opcode, size: usize, sources: &[Val]) -> Val {
        self.add(InstKind::Plain(op), size, sources)
    }

    pub fn float(&mut self, op: Opcode, size: usize, sources: &[Val]) -> Val {
        self.op(op.float(size), size, sources)
    }

    fn with_constant(&mut self, op: Opcode, size: usize, a: Val, bits: u64) -> Val {
        let constant = self.constant(bits, size);
        self.op(op, size, &[a, constant])
    }

    pub fn add_integers(&mut self, size: usize, a: Val, b: Val) -> Val {
        self.op(PADDD.or_quad(0xD4, size), size, &[a, b])
    }

    pub fn shift(&mut self, shift: Shift, size: usize, a: Val, count: u32) -> Val {
        let op = PSHIFTD.or_quad(0x73, size).with(count as u8);
        self.add(InstKind::Shift(op, shift), size, &[a])
    }

    /// The low halves of 64-bit lanes.
    fn low_halves(&mut self, a: Val) -> Val {
        if self.avx512 {
            return self.add(InstKind::Reversed(PMOVQD), 8, &[a]);
        }
        let upper = self.add(InstKind::Reversed(EXTRACTI128.with(1)), 8, &[a]);
        self.op(SHUFPS.with(0x88), 4, &[a, upper])
    }

    /// The low `size` bytes of 32-bit lanes.
    fn pack(&mut self, a: Val, size: usize) -> Val {
        if self.avx512 {
            let op = if size == 1 { PMOVDB } else { PMOVDW };
            return self.add(InstKind::Reversed(op), 4, &[a]);
        }
        let a = self.with_constant(ANDP, 4, a, (1 << (8 * size)) - 1);
        let upper = self.add(InstKind::Reversed(EXTRACTI128.with(1)), self.widest, &[a]);
        let words = self.op(PACKUSDW, 2, &[a, upper]);
        match size {
            1 => self.op(PACKUSWB, 2, &[words, words]),
            _ => words,
        }
    }

    fn test(&mut self, op: Opcode, size: usize, a: Val, b: Val) -> Val {
        let truth = self.add_truth(InstKind::Plain(op), size, &[a, b]);
        match self.avx512 || size == self.widest {
            true => truth,
            false => self.op(PMOVSXDQ, 8, &[truth]),
        }
    }

    pub fn test_floats(&mut self, predicate: u8, size: usize, a: Val, b: Val) -> Val {
        self.test(CMPP.float(size).with(predicate), size, a, b)
    }

    pub fn select(&mut self, mut truth: Val, yes: Val, no: Val, size: usize) -> Val {
        if !self.avx512 && size < self.widest {
            truth = self.low_halves(truth);
        }
        self.add(InstKind::Select(size), size, &[truth, yes, no])
    }

    fn select_constant(&mut self, truth: Val, bits: u64, no: Val, size: usize) -> Val {
        let yes = self.constant(bits, size);
        self.select(truth, yes, no, size)
    }

    /// The bits `one` where the truth holds, and otherwise 0.
    pub fn count(&mut self, truth: Val, one: u64, size: usize) -> Val {
        let zero = self.constant(0, size);
        self.select_constant(truth, one, zero, size)
    }

    pub fn is_nonzero(&mut self, a: Val, dtype: DType) -> Option<Val> {
        let zero = self.constant(0, dtype.size());
        self.compare(Compare::Ne, dtype, a, zero)
    }

    /// From the stored form to the one that is computed on.
    pub fn unpacked(&mut self, stored: Val, dtype: DType) -> Option<Val> {
        let extension = match dtype {
            Bool | U8 => PMOVZXBD,
            I8 => PMOVSXBD,
            U16 | BF16 => PMOVZXWD,
            I16 => PMOVSXWD,
            F16 => CVTPH2PS,
            _ => return Some(stored),
        };
        let extended = self.op(extension, 4, &[stored]);
        match dtype {
            Bool => self.is_nonzero(extended, I32),
            BF16 => Some(self.shift(Shift::Left, 4, extended, 16)),
            _ => Some(extended),
        }
    }

    /// The reverse of [`VectorGraph::unpacked`]. For `float16` it takes any `f32`, and rounds.
    pub fn packed(&mut self, a: Val, dtype: DType) -> Val {
        let a = match dtype {
            F16 => return self.add(InstKind::Reversed(CVTPS2PH.with(0)), 4, &[a]),
            Bool => self.count(a, 1, 4),
            BF16 => self.shift(Shift::Right, 4, a, 16),
            _ => a,
        };
        match dtype.size() {
            size @ (1 | 2) => self.pack(a, size),
            _ => a,
        }
    }

    /// Brings an `i32` into the range of a narrower integer.
    fn wrapped(&mut self, a: Val, dtype: DType) -> Val {
        let spare = 32 - 8 * dtype.size().min(4) as u32;
        match dtype {
            U8 | U16 => self.with_constant(ANDP, 4, a, (u32::MAX >> spare).into()),
            I8 | I16 => {
                let raised = self.shift(Shift::Left, 4, a, spare);
                self.shift(Shift::RightSigned, 4, raised, spare)
            }
            _ => a,
        }
    }

    /// One step of a `cast::route`, except to `float16`.
    pub fn cast(&mut self, a: Val, from: DType, to: DType) -> Option<Val> {
        Some(match (from, to) {
            (I8 | I16 | U8 | U16, I32) | (F16 | BF16, F32) | (I64 | U64, I64 | U64) => a,
            (Bool, _) => self.count(a, ndweave_layout::Scalar::Int(1).to_bits(to), to.size()),
            (_, Bool) => self.is_nonzero(a, from)?,
            (I32, I8 | I16 | U8 | U16) => self.wrapped(a, to),
            (I32, I64 | U64) => self.op(PMOVSXDQ, 8, &[a]),
            (U32, I64) => self.op(PMOVZXDQ, 8, &[a]),
            (I64 | U64, I32 | U32) => self.low_halves(a),
            (I32, F32) => self.op(CVTDQ2PS, 4, &[a]),
            (I32, F64) => self.op(CVTDQ2PD, 8, &[a]),
            (I64, F32) if self.avx512 => self.op(CVTDQ2PS.sized(8), 8, &[a]),
            (I64, F64) if self.avx512 => self.op(CVTDQ2PD.sized(8), 8, &[a]),
            (F32, F64) => self.op(CVTPS2PD, 8, &[a]),
            (F64, F32) => self.op(CVTPD2PS.sized(8), 8, &[a]),
            (F32 | F64, I32) => self.truncated(a, from),
            (F32, BF16) => self.rounded_to_bf16(a),
            _ => return None,
        })
    }

    /// The processor gives the least integer for whatever does not fit.
    fn truncated(&mut self, a: Val, from: DType) -> Val {
        let size = from.size();
        let op = if size == 4 { CVTTPS2DQ } else { CVTTPD2DQ };
        let whole = self.op(op.sized(size), size, &[a]);
        let limit = self.constant(ndweave_layout::Scalar::Int(1 << 31).to_bits(from), size);
        let is_above = self.test_floats(LESS_OR_EQUAL, size, limit, a);
        let whole = self.select_constant(is_above, i32::MAX as u64, whole, 4);
        let is_nan = self.test_floats(UNORDERED, size, a, a);
        self.select_constant(is_nan, 0, whole, 4)
    }

    fn rounded_to_bf16(&mut self, a: Val) -> Val {
        let upper = self.shift(Shift::Right, 4, a, 16);
        let is_odd = self.with_constant(ANDP, 4, upper, 1);
        let nudged = self.with_constant(PADDD, 4, a, 0x7FFF);
        let rounded = self.add_integers(4, nudged, is_odd);
        let (is_nan, quiet) = (
            self.test_floats(UNORDERED, 4, a, a),
            self.with_constant(ORP, 4, a, 0x40_0000),
        );
        let chosen = self.select(is_nan, quiet, rounded, 4);
        self.with_constant(ANDP, 4, chosen, 0xFFFF_0000)
    }

    pub fn unary(&mut self, op: Unary, dtype: DType, a: Val) -> Option<Val> {
        let size = dtype.size();
        let sign = 1 << (8 * size - 1);
        Some(match (op, dtype) {
            (Unary::Neg, F32 | F64) => self.with_constant(XORP, size, a, sign),
            (Unary::Abs, F32 | F64) => self.with_constant(ANDP, size, a, !sign),
            (Unary::Sqrt, F32 | F64) => self.float(SQRTP, size, &[a]),
            (Unary::RoundTiesEven, F32 | F64) => self.op(round(0, size), size, &[a]),
            (Unary::Floor, F32 | F64) => self.op(round(1, size), size, &[a]),
            (Unary::Ceil, F32 | F64) => self.op(round(2, size), size, &[a]),
            (Unary::Trunc, F32 | F64) => self.op(round(3, size), size, &[a]),
            (Unary::Neg, _) => {
                let zero = self.constant(0, size);
                self.binary(Binary::Sub, dtype, zero, a)?
            }
            (Unary::Abs, U64) => a,
            (Unary::Abs, _) if size == 4 || self.avx512 => {
                self.op(PABSD.or_quad(0x1F, size), size, &[a])
            }
            _ => return None,
        })
    }

    pub fn binary(&mut self, op: Binary, dtype: DType, a: Val, b: Val) -> Option<Val> {
        use Binary::*;
        let (size, both) = (lane_size(dtype), &[a, b]);
        let logic = match op {
            And => Some((ANDP, KANDW)),
            Or => Some((ORP, KORW)),
            Xor => Some((XORP, KXORW)),
            _ => None,
        };
        if let Some((on_vectors, on_masks)) = logic {
            return Some(match dtype {
                Bool if self.avx512 => self.add_truth(InstKind::Logic(on_masks), 4, both),
                Bool => self.op(on_vectors, self.widest, both),
                _ => self.op(on_vectors, size, both),
            });
        }
        let result = match (op, dtype) {
            (_, Bool | F16 | BF16) => return None,
            (Max | Min, _) => return Some(self.extreme(op == Max, dtype, a, b)),
            (Add, F32 | F64) => self.float(ADDP, size, both),
            (Sub, F32 | F64) => self.float(SUBP, size, both),
            (Mul, F32 | F64) => self.float(MULP, size, both),
            (Div, F32 | F64) => self.float(DIVP, size, both),
            (CopySign, F32 | F64) => {
                let magnitude = self.unary(Unary::Abs, dtype, a)?;
                let sign = self.with_constant(ANDP, size, b, 1 << (8 * size - 1));
                self.op(ORP, size, &[magnitude, sign])
            }
            (Add, _) => self.add_integers(size, a, b),
            (Sub, _) => self.op(PSUBD.or_quad(0xFB, size), size, both),
            (Mul, _) if size == 4 || self.avx512 => self.op(PMULLD.sized(size), size, both),
            (ShiftLeft, _) => self.op(PSLLVD.always_sized(size), size, both),
            (ShiftRight, U64) => self.op(PSRLVD.always_sized(size), size, both),
            (ShiftRight, _) if size == 4 || self.avx512 => {
                self.op(PSRAVD.always_sized(size), size, both)
            }
            _ => return None,
        };
        Some(self.wrapped(result, dtype))
    }

    fn extreme(&mut self, greatest: bool, dtype: DType, a: Val, b: Val) -> Val {
        let (size, which) = (dtype.size(), usize::from(greatest));
        if dtype.is_float() {
            // The instruction gives its second operand if either is NaN.
            let chosen = self.float([MINP, MAXP][which], size, &[a, b]);
            let is_nan = self.test_floats(UNORDERED, size, a, a);
            self.select(is_nan, a, chosen, size)
        } else if size == 4 || self.avx512 {
            let ops = if dtype == U64 {
                [PMINUD, PMAXUD]
            } else {
                [PMINSD, PMAXSD]
            };
            self.op(ops[which].sized(size), size, &[a, b])
        } else {
            let is_less = self.is_less_without_masks(dtype, a, b);
            self.select(is_less, [a, b][which], [b, a][which], size)
        }
    }

    /// Products have no instructions here, since they have to run in order.
    pub fn combine(&mut self, op: Reduce, dtype: DType, a: Val, b: Val) -> Val {
        match op {
            Reduce::Max | Reduce::Min => self.extreme(op == Reduce::Max, dtype, a, b),
            _ if dtype.is_float() => self.float(ADDP, dtype.size(), &[a, b]),
            _ => self.add_integers(dtype.size(), a, b),
        }
    }

    fn is_less_without_masks(&mut self, dtype: DType, a: Val, b: Val) -> Val {
        let [a, b] = [a, b].map(|x| match dtype {
            U64 => self.with_constant(XORP, 8, x, 1 << 63),
            _ => x,
        });
        let op = if dtype == I32 { PCMPGTD } else { PCMPGTQ };
        self.test(op, dtype.size(), b, a)
    }

    pub fn compare(&mut self, op: Compare, dtype: DType, a: Val, b: Val) -> Option<Val> {
        let size = (dtype == dtype.wide()).then_some(dtype.size())?;
        let predicate = match op {
            Compare::Eq => EQUAL,
            Compare::Ne => NOT_EQUAL,
            Compare::Lt => LESS,
            Compare::Le => LESS_OR_EQUAL,
        };
        if dtype.is_float() {
            return Some(self.test_floats(predicate, size, a, b));
        } else if self.avx512 {
            let op = if dtype == U64 { PCMPUD } else { PCMPD };
            return Some(self.test(op.sized(size).with(predicate), size, a, b));
        }
        let equality = if size == 4 { PCMPEQD } else { PCMPEQQ };
        let truth = match op {
            Compare::Eq | Compare::Ne => self.test(equality, size, a, b),
            Compare::Lt => self.is_less_without_masks(dtype, a, b),
            Compare::Le => self.is_less_without_masks(dtype, b, a),
        };
        Some(match op {
            Compare::Eq | Compare::Lt => truth,
            _ => self.with_constant(XORP, self.widest, truth, u64::MAX),
        })
    }
}
