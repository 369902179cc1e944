//! Lowers a kernel's IR to a graph of vector instructions.
//!
//! An operation that has neither instructions nor a math routine becomes a call to the interpreter's own
//! loop, from within the routine. So every program can be lowered.

use ndweave_kernel::{NodeId, Op, Program, math};
use ndweave_layout::DType;

use super::graph::{InstKind, SlotAccess, Val, VectorGraph};
use super::select::lane_size;
use super::trace::trace;
use crate::SimdLevel;
use crate::jit::OperandRole;
use crate::tile::{self, TileFn, cast};

/// A value in whichever of its two forms have been needed so far.
#[derive(Clone, Copy)]
struct Forms {
    dtype: DType,
    stored: Option<Val>,
    unpacked: Option<Val>,
}

pub(super) struct Lowered {
    pub graph: VectorGraph,
    /// The interpreter's instructions that the graph calls.
    pub sites: Vec<TileFn>,

    pub accumulators: Vec<Accumulator>,
}

/// An output that is combined along rows, in a register of its own.
pub(super) struct Accumulator {
    pub slot: usize,
    pub size: usize,
    pub neutral: u64,
}

struct Lowering {
    lowered: Lowered,
    level: SimdLevel,
    /// The program's nodes, then the steps of casts.
    values: Vec<Forms>,
}

pub(super) fn lower(program: &Program, roles: &[OperandRole], level: SimdLevel) -> Option<Lowered> {
    let widest = program.nodes.iter().map(|node| node.dtype).map(|dtype| {
        // Casts of this one go through 64 bits.
        lane_size(dtype).max(dtype.wide().size())
    });
    let blank = |dtype| Forms {
        dtype,
        stored: None,
        unpacked: None,
    };
    let mut lowering = Lowering {
        lowered: Lowered {
            graph: VectorGraph {
                insts: Vec::with_capacity(4 * program.nodes.len()),
                avx512: level == SimdLevel::Avx512,
                widest: widest.max()?,
            },
            sites: Vec::new(),
            accumulators: Vec::new(),
        },
        level,
        values: program.nodes.iter().map(|node| blank(node.dtype)).collect(),
    };
    for (id, node) in program.nodes.iter().enumerate() {
        lowering.values[id] = lowering.node(node.op, node.dtype, roles)?;
        for (nth, output) in program.outputs.iter().enumerate() {
            let slot = program.inputs.len() + nth;
            if output.node == id {
                lowering.output(id, slot, roles[slot])?;
            }
        }
    }
    Some(lowering.lowered)
}

fn access(slot: usize, dtype: DType) -> SlotAccess {
    SlotAccess {
        slot,
        size: dtype.size(),
        group: 0,
    }
}

impl Forms {
    fn stored(dtype: DType, value: Val) -> Self {
        Self {
            dtype,
            stored: Some(value),
            unpacked: None,
        }
    }

    fn unpacked(dtype: DType, value: Val) -> Self {
        Self {
            dtype,
            stored: None,
            unpacked: Some(value),
        }
    }
}

impl Lowering {
    fn unpacked(&mut self, id: NodeId) -> Option<Val> {
        let forms = &mut self.values[id];
        if forms.unpacked.is_none() {
            forms.unpacked = self.lowered.graph.unpacked(forms.stored?, forms.dtype);
        }
        forms.unpacked
    }

    fn stored(&mut self, id: NodeId) -> Option<Val> {
        let forms = &mut self.values[id];
        if forms.stored.is_none() {
            forms.stored = Some(self.lowered.graph.packed(forms.unpacked?, forms.dtype));
        }
        forms.stored
    }

    fn node(&mut self, op: Op, dtype: DType, roles: &[OperandRole]) -> Option<Forms> {
        let (graph, size) = (&mut self.lowered.graph, dtype.size());
        match op {
            Op::Input(slot) => {
                let kind = match roles[slot] {
                    OperandRole::Scalar => InstKind::Immediate,
                    OperandRole::Uniform => InstKind::Broadcast,
                    _ => InstKind::Load,
                };
                let loaded = graph.add(kind(access(slot, dtype)), size, &[]);
                Some(Forms::stored(dtype, loaded))
            }
            Op::Const(bits) => Some(Forms::stored(dtype, graph.constant(bits, size))),
            Op::Cast(mut id) => {
                while let from = self.values[id].dtype
                    && from != dtype
                {
                    let step = self.operation(Op::Cast(id), cast::route(from, dtype))?;
                    id = self.values.len();
                    self.values.push(step);
                }
                Some(self.values[id])
            }
            _ => self.operation(op, dtype),
        }
    }

    fn operation(&mut self, op: Op, dtype: DType) -> Option<Forms> {
        let mut operands = [0; 3];
        for (operand, id) in operands.iter_mut().zip(op.operands()) {
            *operand = self.unpacked(id)?;
        }
        let ([a, b, c], size) = (operands, dtype.size());
        let first = self.values[op.operands().next()?].dtype;
        let graph = &mut self.lowered.graph;
        let result = match op {
            Op::Cast(_) if (first, dtype) == (DType::F32, DType::F16) => {
                return Some(Forms::stored(dtype, graph.packed(a, dtype)));
            }
            _ if math::has_routine(op, dtype) => {
                let b = if matches!(op, Op::Binary(..)) { b } else { a };
                match trace(graph, op, size, [a, b]) {
                    (result, None) => Some(result),
                    (result, Some(is_wrong)) => {
                        let patch = InstKind::Patch(self.site(op, first, dtype)?);
                        Some((self.lowered.graph).add(patch, size, &[result, is_wrong, a, b]))
                    }
                }
            }
            Op::Cast(_) => graph.cast(a, first, dtype),
            Op::Unary(op, _) => graph.unary(op, dtype, a),
            Op::Binary(op, ..) => graph.binary(op, dtype, a, b),
            Op::Compare(op, ..) => graph.compare(op, first, a, b),
            Op::Select(..) if dtype != DType::Bool => Some(graph.select(a, b, c, lane_size(dtype))),
            _ => None,
        };
        match result {
            Some(result) => Some(Forms::unpacked(dtype, result)),
            None => self.call(op, first, dtype),
        }
    }

    fn site(&mut self, op: Op, first: DType, dtype: DType) -> Option<usize> {
        let sites = &mut self.lowered.sites;
        sites.push(tile::instruction(op, first, dtype, self.level)?);
        Some(sites.len() - 1)
    }

    fn call(&mut self, op: Op, first: DType, dtype: DType) -> Option<Forms> {
        for (nth, id) in op.operands().enumerate() {
            let (stored, dtype) = (self.stored(id)?, self.values[id].dtype);
            let argument = InstKind::Argument(access(nth, dtype));
            self.lowered.graph.add(argument, dtype.size(), &[stored]);
        }
        let site = self.site(op, first, dtype)?;
        let graph = &mut self.lowered.graph;
        graph.add(InstKind::TileArgs(site), 4, &[]);
        let outcome = graph.add(InstKind::Outcome(access(0, dtype)), dtype.size(), &[]);
        Some(Forms::stored(dtype, outcome))
    }

    fn output(&mut self, id: NodeId, slot: usize, role: OperandRole) -> Option<()> {
        let (mut value, dtype) = (self.stored(id)?, self.values[id].dtype);
        let (graph, access, size) = (&mut self.lowered.graph, access(slot, dtype), dtype.size());
        let kind = match role {
            OperandRole::Streamed => InstKind::Stream(access),
            OperandRole::RowTotals(op) => {
                let accumulators = &mut self.lowered.accumulators;
                accumulators.push(Accumulator {
                    slot,
                    size,
                    neutral: tile::fold::neutral(op, dtype),
                });
                InstKind::Reduce(accumulators.len() - 1, op, dtype)
            }
            OperandRole::ColumnTotals(op) => {
                let total = graph.add(InstKind::Load(access), size, &[]);
                value = graph.combine(op, dtype, total, value);
                InstKind::Store(access)
            }
            _ => InstKind::Store(access),
        };
        graph.add(kind, size, &[value]);
        Some(())
    }
}
