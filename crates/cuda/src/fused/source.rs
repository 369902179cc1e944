//! Generates the C++ source of a form: its arguments, how a thread finds its row, and its stages.

use std::collections::BTreeSet;

use ndweave_kernel::Program;

use super::expression::combiner;
use super::form::Form;
use super::math;
use super::plan::Arrangement;
use super::stage::StageWriter;
use crate::job::index_types;

/// Source text, indented by its braces.
#[derive(Default)]
pub struct SourceText {
    source: String,
    depth: usize,
}

impl SourceText {
    pub fn line(&mut self, line: &str) {
        self.depth -= usize::from(line.starts_with('}'));
        self.source += &format!("{:1$}{line}\n", "", 4 * self.depth);
        self.depth += usize::from(line.ends_with('{'));
    }

    /// Opens a loop that the compiler unrolls.
    pub fn unrolled(&mut self, counter: &str, count: usize) {
        self.line("#pragma unroll");
        self.line(&format!(
            "for (int {counter} = 0; {counter} < {count}; {counter}++) {{"
        ));
    }

    /// Parts `index` into `NAME0`, `NAME1` and so on, by an array of extents.
    pub fn split(&mut self, name: &str, extents: &str, rank: usize) {
        for axis in (1..rank).rev() {
            self.line(&format!(
                "const I {name}{axis} = split(index, {extents}[{axis}]);"
            ));
        }
        self.line(&format!("const I {name}0 = index;"));
    }
}

macro_rules! emit {
    ($text:expr, $($line:tt)+) => {
        $text.line(&format!($($line)+))
    };
}
pub(super) use emit;

pub fn generate(form: &Form, programs: &[&Program]) -> String {
    let nodes = programs.iter().flat_map(|program| &program.nodes);
    let functions = nodes.filter_map(|node| math::define(node.op, node.dtype));
    let mut text = SourceText::default();
    text.source += include_str!("helpers.cu");
    text.source += index_types(form.is_wide);
    text.source.extend(functions.collect::<BTreeSet<_>>());
    // A fold has shared memory for each of these types, however many totals there are.
    let outputs = programs.iter().flat_map(|program| &program.outputs);
    let combiners = outputs.filter_map(|output| output.reduce.map(combiner));
    for name in combiners.collect::<BTreeSet<_>>() {
        let call = format!("INLINE T operator()(T x, T y) const {{ return {name}(x, y); }}");
        emit!(text, "struct by_{name} {{ template <class T> {call} }};");
    }
    declare(&mut text, form);

    let stages = form.stages.iter().zip(programs).enumerate();
    let stages = stages.map(|(nth, (own, program))| StageWriter {
        form,
        own,
        program,
        nth,
    });
    text.line("KERNEL(fused) {");
    find_row(&mut text, form, form.arrangement);
    if form.shared_bytes > 0 {
        emit!(
            text,
            "__shared__ Pack<u64, 2> shared[{}];",
            form.shared_bytes / 16
        );
        text.line("u8* const temporaries = (u8*)shared + threadIdx.y * (u32)a.row_bytes;");
    }
    for stage in stages.clone() {
        if stage.nth > 0 {
            // Every thread of the block takes the same branch.
            text.line("if (blockDim.x > WARP) __syncthreads(); else __syncwarp();");
        }
        match form.arrangement {
            Arrangement::Tiles => stage.tile(&mut text),
            _ => stage.sweep(&mut text),
        }
    }
    text.line("}");
    if form.has_shares {
        text.line("KERNEL(finish) {");
        find_row(&mut text, form, Arrangement::Along);
        stages.for_each(|stage| stage.finish(&mut text));
        text.line("}");
    }
    text.source
}

/// The fields that `GridPlan::args` fills.
fn declare(text: &mut SourceText, form: &Form) {
    text.line("struct Args {");
    text.line("u64 rows, row_bytes, shares;");
    text.line("u64* partials;");
    emit!(text, "Extent outer[{}];", form.outer_rank);
    for (nth, stage) in form.stages.iter().enumerate() {
        text.line("struct {");
        text.line("u64 packs, length;");
        emit!(text, "Extent inner[{}];", stage.inner_rank);
        emit!(text, "u64 operand[{}];", stage.roles.len());
        let rank = form.outer_rank + stage.inner_rank;
        emit!(text, "i64 stride[{}][{rank}];", stage.patterns);
        emit!(text, "}} stage{nth};");
    }
    text.line("};");
}

/// Defines the `row` and its coordinates, and the thread's `lane` in its `team`. Threads past the
/// last row do not return, since the others need them at barriers and shuffles.
fn find_row(text: &mut SourceText, form: &Form, arrangement: Arrangement) {
    match arrangement {
        Arrangement::Flat => return,
        Arrangement::Tiles => text.line("U index = blockIdx.x;"),
        Arrangement::Along | Arrangement::Across => {
            let (within, between) = match arrangement {
                Arrangement::Along => ('x', 'y'),
                _ => ('y', 'x'),
            };
            emit!(
                text,
                "const U lane = threadIdx.{within}, team = blockDim.{within};"
            );
            emit!(
                text,
                "const U row = (U)blockIdx.x * blockDim.{between} + threadIdx.{between};"
            );
            text.line("const bool is_row = row < (U)a.rows;");
            text.line("U index = is_row ? row : 0;");
        }
    }
    text.split("row", "a.outer", form.outer_rank);
}
