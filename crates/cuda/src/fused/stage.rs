//! Generates the C++ source of one stage: its loop over a row, and the end of its reductions.

use ndweave_kernel::{Program, Reduce};
use ndweave_layout::DType;

use super::expression::{combiner, from_bits, identity, statements};
use super::form::{Form, OperandAccess, OperandForm, StageForm};
use super::plan::Arrangement;
use super::source::{SourceText, emit};
use crate::job::c_type;

pub struct StageWriter<'a> {
    pub form: &'a Form,
    pub own: &'a StageForm,
    pub program: &'a Program,
    pub nth: usize,
}

/// An operand. Its number names its variables.
pub struct StageOperand {
    pub nth: usize,
    pub role: OperandForm,
    pub ty: &'static str,
    /// For an output, the node that it stores.
    pub node: usize,
}

/// An output that reduces.
struct ReducedOutput {
    operand: StageOperand,
    /// The type in which a thread's terms add up, a few at a time.
    long: &'static str,
    combine: &'static str,
    start: String,
}

impl StageWriter<'_> {
    fn operand(&self, nth: usize, dtype: DType, node: usize) -> StageOperand {
        StageOperand {
            nth,
            role: self.own.roles[nth],
            ty: c_type(dtype),
            node,
        }
    }

    /// The inputs that are loaded.
    pub(super) fn loads(&self) -> impl Iterator<Item = StageOperand> {
        let inputs = self.program.inputs.iter().enumerate();
        (inputs.map(|(nth, &dtype)| self.operand(nth, dtype, 0))).filter(|it| {
            !matches!(
                it.role.access,
                OperandAccess::Scalar | OperandAccess::Position
            )
        })
    }

    fn outputs(&self) -> impl Iterator<Item = (StageOperand, Option<Reduce>)> {
        let Program {
            inputs,
            nodes,
            outputs,
            ..
        } = self.program;
        let outputs = (inputs.len()..).zip(outputs);
        outputs.map(|(nth, it)| (self.operand(nth, nodes[it.node].dtype, it.node), it.reduce))
    }

    pub(super) fn stores(&self) -> impl Iterator<Item = StageOperand> {
        self.outputs()
            .filter_map(|(operand, reduce)| reduce.is_none().then_some(operand))
    }

    fn totals(&self) -> impl Iterator<Item = ReducedOutput> {
        self.outputs().filter_map(|(operand, reduce)| {
            let dtype = self.program.nodes[operand.node].dtype;
            let (combine, start) = (combiner(reduce?), identity(reduce?, dtype));
            let is_widened = (reduce?, dtype) == (Reduce::Sum, DType::F32);
            let long = if is_widened { "f64" } else { operand.ty };
            Some(ReducedOutput {
                operand,
                long,
                combine,
                start,
            })
        })
    }

    /// A pattern's stride along an axis of the row.
    pub(super) fn stride(&self, pattern: impl Into<usize>, axis: usize) -> String {
        format!(
            "(I)s.stride[{}][{}]",
            pattern.into(),
            self.form.outer_rank + axis
        )
    }

    /// Opens the stage's scope, and defines each pattern's `base` and each operand's pointer.
    pub(super) fn open(&self, text: &mut SourceText) {
        text.line("{");
        emit!(text, "const auto& s = a.stage{};", self.nth);
        let is_flat = self.form.arrangement == Arrangement::Flat;
        for pattern in 0..self.own.patterns {
            let axes = (0..self.form.outer_rank).filter(|_| !is_flat);
            let terms = axes.map(|axis| format!(" + row{axis} * (I)s.stride[{pattern}][{axis}]"));
            emit!(
                text,
                "const I base{pattern} = 0{};",
                terms.collect::<String>()
            );
        }
        for StageOperand { nth, role, ty, .. } in self.loads().chain(self.outputs().map(|it| it.0))
        {
            let start = if role.is_temporary {
                "temporaries + (u32)"
            } else {
                ""
            };
            emit!(
                text,
                "{ty}* const p{nth} = ({ty}*)({start}s.operand[{nth}]);"
            );
        }
        for ReducedOutput {
            operand,
            long,
            start,
            ..
        } in self.totals()
        {
            emit!(text, "{long} total{} = {start};", operand.nth);
        }
    }

    /// The program's nodes. `read` gives an input that is no scalar.
    pub(super) fn compute(
        &self,
        text: &mut SourceText,
        read: impl Fn(usize, OperandForm) -> String,
    ) {
        let input = |nth: usize| match self.own.roles[nth] {
            OperandForm {
                access: OperandAccess::Scalar,
                ..
            } => from_bits(self.program.inputs[nth], &format!("s.operand[{nth}]")),
            role => read(nth, role),
        };
        statements(self.program, input).for_each(|statement| text.line(&statement));
    }

    /// A thread loads all the packs of one turn before it computes, so that the loads overlap.
    /// Nothing branches but the stores: a pack past the end is the last one again, with none `left`.
    pub fn sweep(&self, text: &mut SourceText) {
        let StageForm {
            width,
            unroll,
            inner_rank,
            patterns,
            ..
        } = *self.own;
        let last = inner_rank - 1;
        self.open(text);
        text.line("const U packs = (U)s.packs;");
        if self.form.arrangement == Arrangement::Flat {
            emit!(
                text,
                "const U team = THREADS, first = (U)blockIdx.x * team * {unroll} + threadIdx.x;"
            );
            text.line("if (first < packs) {");
        } else {
            emit!(
                text,
                "const U turn = team * {unroll}, start = is_row ? blockIdx.y * turn + lane : packs;"
            );
            text.line("#pragma unroll 1");
            text.line("for (U first = start; first < packs; first += gridDim.y * turn) {");
        }
        emit!(text, "I at[{patterns}][{unroll}];");
        emit!(text, "int left[{unroll}];");
        for StageOperand { nth, role, ty, .. } in self.loads() {
            let width = if role.access == OperandAccess::Uniform {
                1
            } else {
                width
            };
            emit!(text, "Pack<{ty}, {width}> in{nth}[{unroll}];");
        }
        text.unrolled("u", unroll);
        text.line("U index = lesser(first + u * team, packs - 1);");
        text.split("c", "s.inner", inner_rank);
        emit!(text, "const I column = c{last} * {width};");
        let room = match width {
            1 => "1".into(),
            _ => format!("(int)lesser<I>((I)s.length - column, {width})"),
        };
        emit!(text, "left[u] = first + u * team < packs ? {room} : 0;");
        for pattern in 0..patterns {
            let terms =
                (0..last).map(|axis| format!(" + c{axis} * {}", self.stride(pattern, axis)));
            let (terms, step) = (terms.collect::<String>(), self.stride(pattern, last));
            emit!(
                text,
                "at[{pattern}][u] = base{pattern}{terms} + column * {step};"
            );
        }
        for StageOperand { nth, role, .. } in self.loads() {
            let from = format!("p{nth} + at[{}][u]", role.pattern);
            let step = self.stride(role.pattern, last);
            match role.access {
                OperandAccess::Vector => emit!(text, "in{nth}[u] = load_vector<{width}>({from});"),
                OperandAccess::Strided if width > 1 => {
                    emit!(
                        text,
                        "in{nth}[u] = load_strided<{width}>({from}, {step}, left[u]);"
                    )
                }
                _ => emit!(text, "in{nth}[u].at[0] = *({from});"),
            }
        }
        text.line("}");
        self.compute_turn(text);
        text.line("}");
        self.store_totals(text, false);
        text.line("}");
    }

    fn compute_turn(&self, text: &mut SourceText) {
        let StageForm {
            width,
            unroll,
            inner_rank,
            ..
        } = *self.own;
        for ReducedOutput { operand, start, .. } in self.totals() {
            emit!(text, "{} part{} = {start};", operand.ty, operand.nth);
        }
        text.unrolled("u", unroll);
        for StageOperand { nth, ty, .. } in self.stores() {
            emit!(text, "Pack<{ty}, {width}> out{nth};");
        }
        text.unrolled("v", width);
        self.compute(
            text,
            |nth,
             OperandForm {
                 access, pattern, ..
             }| match access {
                OperandAccess::Uniform => format!("in{nth}[u].at[0]"),
                OperandAccess::Position => {
                    format!(
                        "(i64)at[{pattern}][u] + (i64)v * {}",
                        self.stride(pattern, inner_rank - 1)
                    )
                }
                _ => format!("in{nth}[u].at[v]"),
            },
        );
        for StageOperand { nth, node, .. } in self.stores() {
            emit!(text, "out{nth}.at[v] = n{node};");
        }
        for ReducedOutput {
            operand: StageOperand { nth, node, .. },
            combine,
            ..
        } in self.totals()
        {
            emit!(
                text,
                "part{nth} = v < left[u] ? {combine}(part{nth}, n{node}) : part{nth};"
            );
        }
        text.line("}");
        for StageOperand { nth, role, .. } in self.stores() {
            emit!(
                text,
                "store(p{nth} + at[{}][u], out{nth}, left[u]);",
                role.pattern
            );
        }
        text.line("}");
        for ReducedOutput {
            operand: StageOperand { nth, .. },
            long,
            combine,
            ..
        } in self.totals()
        {
            emit!(
                text,
                "total{nth} = {combine}(total{nth}, ({long})part{nth});"
            );
        }
    }

    /// Where the `at`th reduction keeps its result for one share of the row.
    fn partial(at: usize, long: &str, share: &str) -> String {
        format!("*({long}*)(a.partials + ({at} * a.rows + row) * a.shares + {share})")
    }

    fn store_totals(&self, text: &mut SourceText, is_finish: bool) {
        let is_across = self.form.arrangement == Arrangement::Across && !is_finish;
        let fold = if is_across { "fold_y" } else { "fold_x" };
        for (
            at,
            ReducedOutput {
                operand,
                long,
                combine,
                ..
            },
        ) in self.totals().enumerate()
        {
            let StageOperand { nth, role, ty, .. } = operand;
            emit!(text, "total{nth} = {fold}(total{nth}, by_{combine}());");
            let store = match self.form.has_shares && !is_finish {
                true => format!("{} = total{nth}", Self::partial(at, long, "blockIdx.y")),
                false => format!("p{nth}[base{}] = ({ty})total{nth}", role.pattern),
            };
            emit!(text, "if (is_row && lane == 0) {store};");
        }
    }

    /// Combines the shares of each row.
    pub fn finish(&self, text: &mut SourceText) {
        self.open(text);
        text.line("for (U share = lane; is_row && share < (U)a.shares; share += team) {");
        for (
            at,
            ReducedOutput {
                operand: StageOperand { nth, .. },
                long,
                combine,
                ..
            },
        ) in self.totals().enumerate()
        {
            emit!(
                text,
                "total{nth} = {combine}(total{nth}, {});",
                Self::partial(at, long, "share")
            );
        }
        text.line("}");
        self.store_totals(text, true);
        text.line("}");
    }
}
