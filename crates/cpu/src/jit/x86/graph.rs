//! The body of a loop, as vector instructions on values that have no registers yet.
//!
//! Every value has the same number of lanes and fits one register. So beside 64-bit values, a 32-bit
//! one fills half of its register. A truth is a mask register under AVX-512, and otherwise a vector
//! of the widest lanes.

use ndweave_kernel::Reduce;
use ndweave_layout::DType;

use super::encode::Opcode;
use super::opcodes::Shift;

/// The instruction that makes a value.
pub(super) type Val = u32;

/// Elements of `size` bytes in an operand, `group` vectors on from where the loop is.
#[derive(Clone, Copy)]
pub(super) struct SlotAccess {
    pub slot: usize,
    pub size: usize,
    pub group: usize,
}

#[derive(Clone, Copy)]
pub(super) enum InstKind {
    /// Eight bytes, repeated.
    Constant(u64),
    /// A scalar input.
    Immediate(SlotAccess),
    /// The element at the start of a row.
    Broadcast(SlotAccess),
    Load(SlotAccess),
    Store(SlotAccess),
    /// A store that goes past the caches.
    Stream(SlotAccess),
    /// The lanes that are within the row.
    Inside,
    /// An instruction with one or two sources.
    Plain(Opcode),
    /// An instruction that names its source before its destination.
    Reversed(Opcode),
    /// An instruction on two mask registers.
    Logic(Opcode),
    Shift(Opcode, Shift),
    /// `a * b + c` on floats of a size.
    Fma(usize),
    /// A mask, and the values of a size for where it is set and where it is not.
    Select(usize),
    /// The interpreter's instruction at a site, on values as they lie in memory. The groups of an
    /// unrolled loop share one call: each has its `Argument`s before it and its `Outcome` after.
    TileArgs(usize),
    Argument(SlotAccess),
    Outcome(SlotAccess),
    /// A value, a mask and two operands. If any of the mask is set, the interpreter's instruction
    /// at a site replaces the value.
    Patch(usize),
    /// Combines a value into the `nth` accumulator. Unrolling turns it into the next two.
    Reduce(usize, Reduce, DType),
    Accumulator(usize),
    Accumulate(usize),
}

#[derive(Clone, Copy)]
pub(super) struct Inst {
    pub kind: InstKind,
    pub sources: [Val; 4],
    pub arity: u8,
    /// Bytes in the instruction's widest register.
    pub width: u8,
    /// Whether the result is in a mask register.
    pub is_mask: bool,
    /// Whether the result is the same all along a row.
    pub is_uniform: bool,
}

impl Inst {
    pub fn sources(&self) -> &[Val] {
        &self.sources[..self.arity.into()]
    }

    pub fn has_effect(&self) -> bool {
        use InstKind::*;
        matches!(
            self.kind,
            Store(_) | Stream(_) | TileArgs(_) | Argument(_) | Reduce(..) | Accumulate(_)
        )
    }
}

pub(super) struct VectorGraph {
    pub insts: Vec<Inst>,
    pub avx512: bool,
    /// Bytes in a lane of the widest value: 4 or 8.
    pub widest: usize,
}

impl VectorGraph {
    pub fn register_bytes(&self) -> usize {
        if self.avx512 { 64 } else { 32 }
    }

    pub fn lanes(&self) -> usize {
        self.register_bytes() / self.widest
    }

    /// Bytes in the least register that holds the lanes at `size` bytes each.
    pub fn width(&self, size: usize) -> usize {
        (self.lanes() * size).max(16)
    }

    /// Adds an instruction whose widest lanes have `size` bytes.
    pub fn add(&mut self, kind: InstKind, size: usize, sources: &[Val]) -> Val {
        use InstKind::*;
        let is_uniform = match kind {
            Constant(_) | Immediate(_) | Broadcast(_) => true,
            Plain(_) | Reversed(_) | Logic(_) | Shift(..) | Fma(_) | Select(_) | Patch(_) => {
                sources
                    .iter()
                    .all(|&source| self.insts[source as usize].is_uniform)
            }
            _ => false,
        };
        self.push(Inst {
            kind,
            sources: std::array::from_fn(|at| sources.get(at).copied().unwrap_or(0)),
            arity: sources.len() as u8,
            width: self.width(size) as u8,
            is_mask: false,
            is_uniform,
        })
    }

    /// As [`VectorGraph::add`], for an instruction that gives a truth.
    pub fn add_truth(&mut self, kind: InstKind, size: usize, sources: &[Val]) -> Val {
        let truth = self.add(kind, size, sources);
        self.insts[truth as usize].is_mask = self.avx512;
        truth
    }

    fn push(&mut self, inst: Inst) -> Val {
        self.insts.push(inst);
        self.insts.len() as Val - 1
    }

    /// The instructions that matter, in the order in which to run them. Each store comes as soon
    /// as it can, but after every load, since an output may be an input.
    pub fn schedule(&self) -> Vec<Val> {
        let mut is_needed = vec![false; self.insts.len()];
        for (at, inst) in self.insts.iter().enumerate().rev() {
            is_needed[at] |= inst.has_effect();
            if is_needed[at] {
                (inst.sources().iter()).for_each(|&source| is_needed[source as usize] = true);
            }
        }
        let mut order: Vec<Val> = (0..self.insts.len() as Val)
            .filter(|&at| is_needed[at as usize])
            .collect();
        let kind = |at: Val| self.insts[at as usize].kind;
        let is_load = |at: &&Val| matches!(kind(**at), InstKind::Load(_) | InstKind::Broadcast(_));
        let last_load = order.iter().rfind(is_load).copied().unwrap_or(0);
        order.sort_by_key(|&at| match kind(at) {
            InstKind::Store(_) | InstKind::Stream(_) => (at.max(last_load), 1),
            _ => (at, 0),
        });
        order
    }

    /// The most values that differ along a row and are alive at once.
    pub fn pressure(&self, order: &[Val]) -> usize {
        let (mut is_alive, mut alive, mut most) = (vec![false; self.insts.len()], 0, 1);
        for &at in order.iter().rev() {
            alive -= usize::from(is_alive[at as usize]);
            for &source in self.insts[at as usize].sources() {
                let inst = &self.insts[source as usize];
                if !inst.is_uniform && !inst.is_mask && !is_alive[source as usize] {
                    is_alive[source as usize] = true;
                    alive += 1;
                }
            }
            most = most.max(alive);
        }
        most
    }

    /// The body for `groups` vectors at once. Their instructions alternate, which hides latency,
    /// and they share what is uniform. A `partial` body may run past the end of the row.
    pub fn unrolled(&self, order: &[Val], groups: usize, partial: bool) -> Self {
        let mut body = Self {
            insts: Vec::with_capacity(order.len() * groups + 16),
            ..*self
        };
        let mut copies = vec![0; self.insts.len() * groups];
        for &at in order {
            let inst = self.insts[at as usize];
            let of = |value: Val| value as usize * groups..(value as usize + 1) * groups;
            if let InstKind::Reduce(nth, op, dtype) = inst.kind {
                body.reduce(nth, op, dtype, &copies[of(inst.sources[0])], partial);
                continue;
            }
            let is_shared = inst.is_uniform || matches!(inst.kind, InstKind::TileArgs(_));
            for (group, place) in of(at).enumerate() {
                if is_shared && group > 0 {
                    copies[place] = copies[place - 1];
                    continue;
                }
                let mut copy = inst;
                copy.sources = inst.sources.map(|source| copies[of(source).start + group]);
                use InstKind::*;
                if let Load(access) | Store(access) | Stream(access) | Argument(access)
                | Outcome(access) = &mut copy.kind
                {
                    access.group = group;
                }
                copies[place] = body.push(copy);
            }
        }
        body
    }

    /// Combines the groups in pairs first, so that one accumulator keeps up with them.
    fn reduce(&mut self, nth: usize, op: Reduce, dtype: DType, values: &[Val], partial: bool) {
        let (size, mut values) = (dtype.size(), values.to_vec());
        if partial {
            let inside = self.add_truth(InstKind::Inside, self.widest, &[]);
            let neutral = self.constant(crate::tile::fold::neutral(op, dtype), size);
            values[0] = self.select(inside, values[0], neutral, size);
        }
        while values.len() > 1 {
            let pairs = values.as_chunks().0.iter();
            values = pairs.map(|&[a, b]| self.combine(op, dtype, a, b)).collect();
        }
        let total = self.add(InstKind::Accumulator(nth), size, &[]);
        let total = self.combine(op, dtype, total, values[0]);
        self.add(InstKind::Accumulate(nth), size, &[total]);
    }
}
