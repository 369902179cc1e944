//! The source of a stage that transposes inputs through shared memory.

use super::form::OperandAccess;
use super::plan::TILE;
use super::source::{SourceText, emit};
use super::stage::{StageOperand, StageWriter};
use crate::driver::LaunchGrid;

impl StageWriter<'_> {
    /// A block reads its square of each turned input along the columns, and computes along the rows.
    pub fn tile(&self, text: &mut SourceText) {
        let (rank, lines) = (self.form.outer_rank, LaunchGrid::THREADS / TILE);
        let offset = |pattern: u16| {
            format!(
                "base{pattern} + y * {} + x * {}",
                self.stride(pattern, 0),
                self.stride(pattern, 1)
            )
        };
        let turned = || {
            self.loads()
                .filter(|it| it.role.access == OperandAccess::Turned)
        };
        self.open(text);
        emit!(
            text,
            "const I height = (I)s.inner[0].length - row{} * {TILE};",
            rank - 2
        );
        emit!(
            text,
            "const I width = (I)s.length - row{} * {TILE};",
            rank - 1
        );
        for StageOperand { nth, ty, .. } in turned() {
            // The spare column keeps the threads of a warp in different banks.
            emit!(text, "__shared__ {ty} square{nth}[{TILE}][{TILE} + 1];");
        }
        text.unrolled("u", TILE / lines);
        emit!(text, "const I line = threadIdx.y + u * {lines};");
        text.line("const I y = lesser<I>(threadIdx.x, height - 1), x = lesser(line, width - 1);");
        for StageOperand { nth, role, .. } in turned() {
            emit!(
                text,
                "square{nth}[line][threadIdx.x] = p{nth}[{}];",
                offset(role.pattern)
            );
        }
        text.line("}");
        text.line("__syncthreads();");
        text.unrolled("u", TILE / lines);
        emit!(
            text,
            "const I y = threadIdx.y + u * {lines}, x = threadIdx.x;"
        );
        text.line("if (y >= height || x >= width) continue;");
        self.compute(text, |nth, role| match role.access {
            OperandAccess::Turned => format!("square{nth}[x][y]"),
            OperandAccess::Position => offset(role.pattern),
            _ => format!("p{nth}[{}]", offset(role.pattern)),
        });
        for StageOperand {
            nth, role, node, ..
        } in self.stores()
        {
            emit!(text, "p{nth}[{}] = n{node};", offset(role.pattern));
        }
        text.line("}");
        text.line("}");
    }
}
