//! The interpreter for fused kernels.
//!
//! A program is compiled to a list of tile instructions. A launch cuts its index space into tiles
//! small enough that every intermediate stays in the L1 cache, and runs the list on each. Operands
//! are used where they lie if the tile is contiguous there, and otherwise staged.

mod compile;
mod machine;
mod plan;
mod reduce;

pub(crate) use compile::Code;
use machine::Machine;
use ndweave_kernel::{Executable, Launch, Threads};
use ndweave_layout::Result;
use plan::Plan;

use crate::grid::share;

impl Executable for Code {
    unsafe fn launch(&self, launch: &Launch<'_>, threads: &dyn Threads) -> Result<()> {
        let size: usize = launch.shape.iter().product();
        // SAFETY: the caller's promises are those that the machine needs. Threads get different
        // tiles, and so write different elements.
        unsafe {
            if Machine::try_single_tile(self, launch, size) {
                return Ok(());
            }
            let plan = Plan::new(self, launch);
            let cost = size.saturating_mul(self.cost + plan.staging_cost);
            if !launch.reduced.is_empty() {
                reduce::run(self, launch, &plan, cost, threads);
                return Ok(());
            }
            share(plan.tiling.blocks, cost, threads, &|tiles| {
                let mut machine = Machine::new(self, launch, &plan);
                let mut cursor = plan.tiling.cursor(tiles.start);
                for _ in tiles {
                    if plan.streams {
                        machine.run_stream(&cursor, &plan)
                    } else {
                        machine.run_tile(&cursor)
                    }
                    cursor.advance();
                }
            });
        }
        Ok(())
    }
}
