//! The source of a stage that transposes inputs through shared memory.

use super::form::Access;
use super::plan::TILE;
use super::source::{Text, emit};
use super::stage::{Operand, Stage};
use crate::driver::Grid;

impl Stage<'_> {
    /// A block reads its square of each turned input along the columns, and computes along the rows.
    pub fn tile(&self, text: &mut Text) {
        let (rank, lines) = (self.form.outer_rank, Grid::THREADS / TILE);
        let offset = |pattern: u16| {
            format!(
                "base{pattern} + y * {} + x * {}",
                self.stride(pattern, 0),
                self.stride(pattern, 1)
            )
        };
        let turned = || self.loads().filter(|it| it.role.access == Access::Turned);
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
        for Operand { nth, ty, .. } in turned() {
            // The spare column keeps the threads of a warp in different banks.
            emit!(text, "__shared__ {ty} square{nth}[{TILE}][{TILE} + 1];");
        }
        text.unrolled("u", TILE / lines);
        emit!(text, "const I line = threadIdx.y + u * {lines};");
        text.line("const I y = lesser<I>(threadIdx.x, height - 1), x = lesser(line, width - 1);");
        for Operand { nth, role, .. } in turned() {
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
            Access::Turned => format!("square{nth}[x][y]"),
            Access::Position => offset(role.pattern),
            _ => format!("p{nth}[{}]", offset(role.pattern)),
        });
        for Operand {
            nth, role, node, ..
        } in self.stores()
        {
            emit!(text, "p{nth}[{}] = n{node};", offset(role.pattern));
        }
        text.line("}");
        text.line("}");
    }
}
