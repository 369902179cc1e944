//! Plans a launch that the JIT runs: the role of each operand, and the shape of a tile.

use std::sync::Arc;

use ndweave_kernel::{Input, Launch, Reduce};

use super::{Distance, KEPT_COLUMNS, LaunchPlan, STAGING_COST, TRANSPOSED_TILE, Traffic, squarish};
use crate::fused::CpuKernel;
use crate::fused::scratch::LINE;
use crate::grid::Grid;
use crate::jit::{OperandRole, Routine, Variant};

/// Elements in a tile whose operands are all used where they lie.
const DIRECT_TILE: usize = 4096;
/// The same for a tile that leaves only a vector for each row.
const REDUCED_TILE: usize = 16 << 10;
/// Bytes in a tile of an operand that is staged.
const STAGED_BYTES: usize = 6 << 10;
/// How many terms are added in their own dtype before they go into a wider total.
const TERMS: usize = 32;

pub(crate) struct Compiled {
    pub routine: Arc<Routine>,
    pub roles: Variant,
    /// Whether the routine takes a tile as one row.
    pub is_flat: bool,
    /// How many elements ahead memory is asked for.
    pub lead: usize,
    /// Whether some operand goes through a tile of scratch memory.
    stages: bool,
}

impl Compiled {
    pub(super) fn new(
        code: &CpuKernel,
        launch: &Launch<'_>,
        grid: &Grid,
        traffic: &Traffic,
    ) -> Option<Self> {
        let (rows, columns) = (grid.rows(), grid.columns());
        let is_flat = is_better_flat(grid, launch);
        // The interpreter folds these where they lie, several rows at a time.
        if code.instructions.is_empty()
            && !launch.reduced.is_empty()
            && (is_flat || !columns.reduced)
        {
            return None;
        }
        let mut stages = is_flat;
        // The role of an operand that differs along a row.
        let mut run = |operand: usize, is_memory: bool| {
            let lies_ready = is_memory && columns.strides[operand] == 1;
            stages |= !lies_ready;
            let row_stride = rows.strides[operand];
            let goes_on = match is_flat {
                true => row_stride == columns.extent as isize,
                false => rows.extent == 1 || row_stride >= columns.extent as isize,
            };
            let is_aligned = |stride: isize| {
                (stride.unsigned_abs() * code.operand_size(operand)).is_multiple_of(LINE)
            };
            match traffic.distances[operand] {
                _ if !lies_ready || !goes_on => OperandRole::Run,
                Distance::Remote if !is_flat && grid.outer_strides(operand).all(is_aligned) => {
                    OperandRole::Streamed
                }
                // With little to compute, the loads themselves run far enough ahead.
                Distance::Far | Distance::Remote if code.instructions.len() >= 3 => {
                    OperandRole::Prefetched
                }
                _ => OperandRole::Run,
            }
        };
        let mut roles = Variant::new();
        for (at, input) in launch.inputs.iter().enumerate() {
            let is_uniform = columns.strides[at] == 0 && (!is_flat || rows.strides[at] == 0);
            roles.push(match input {
                Input::Scalar(_) => OperandRole::Scalar,
                Input::Memory(_) if is_uniform => OperandRole::Uniform,
                _ => run(at, input.place().is_some()),
            });
        }
        for output in &code.outputs {
            let at = roles.len();
            roles.push(match output.reduction.as_ref().map(|it| it.op) {
                None => run(at, true),
                Some(op) if is_flat || op == Reduce::Product => run(at, false),
                Some(op) if columns.reduced => OperandRole::RowTotals(op),
                Some(op) if rows.reduced => OperandRole::ColumnTotals(op),
                Some(_) => run(at, false),
            });
        }
        Some(Self {
            routine: code.jit.as_ref()?.routine(&roles)?,
            roles,
            is_flat,
            lead: traffic.lead,
            stages,
        })
    }
}

/// Whether rows waste so much of their vectors that it pays to stage them end to end.
fn is_better_flat(grid: &Grid, launch: &Launch<'_>) -> bool {
    let (length, inputs) = (grid.columns().extent, launch.inputs.len());
    let strides = grid.rows().strides.iter().zip(&grid.columns().strides);
    let longest = strides.enumerate().map(|(operand, strides)| match strides {
        // It is dense already, or is staged only once.
        (&row, 1) if row == length as isize => 63,
        (0, _) if operand < inputs => 63,
        // It is staged with one store for each row, or is folded.
        (_, 0) | (0, _) => 15,
        _ => 4,
    });
    longest.min().is_some_and(|longest| length <= longest)
}

impl LaunchPlan {
    pub(super) fn for_jit(
        code: &CpuKernel,
        launch: &Launch<'_>,
        grid: Grid,
        transposed: bool,
        compiled: Compiled,
    ) -> Self {
        let (rows, columns, routine) =
            (grid.rows().extent, grid.columns().extent, &compiled.routine);
        let has = |wanted: fn(&OperandRole) -> bool| compiled.roles.iter().any(wanted);
        let totals_rows = has(|role| matches!(role, OperandRole::RowTotals(_)));
        let totals_columns = has(|role| matches!(role, OperandRole::ColumnTotals(_)));
        let (most_rows, most_columns) = match () {
            _ if totals_rows => (256, TERMS * routine.lanes * routine.groups),
            _ if totals_columns => (TERMS, KEPT_COLUMNS),
            _ => (usize::MAX, DIRECT_TILE),
        };
        let (tile_rows, tile_columns) = if transposed {
            squarish(rows, columns, TRANSPOSED_TILE)
        } else {
            let elements = match () {
                _ if compiled.stages => STAGED_BYTES / code.widest,
                _ if totals_columns => TERMS * KEPT_COLUMNS,
                _ if totals_rows => REDUCED_TILE,
                _ => DIRECT_TILE,
            };
            // A power of two, so that each tile of a long row is as aligned as the first.
            let width = columns.min(most_columns).min(1 << elements.ilog2());
            (elements / width, width)
        };
        let tiling = grid.tile(tile_rows.min(most_rows), tile_columns.min(most_columns));
        let (tile_rows, tile_columns) = tiling.tile_shape();
        let staged = if compiled.stages {
            tile_rows * tile_columns
        } else {
            0
        };
        let scratch_tile = match () {
            _ if totals_rows => staged.max(tile_rows * routine.lanes),
            _ if totals_columns => staged.max(tile_columns),
            _ => staged,
        };
        let each = code.jit_cost(launch) + if compiled.stages { STAGING_COST } else { 0 };
        Self {
            tiling,
            scratch_tile,
            cost: launch
                .shape
                .iter()
                .fold(each, |cost, &extent| cost.saturating_mul(extent)),
            compiled: Some(compiled),
            streams: false,
            prefetches: false,
            bypasses_cache: false,
        }
    }
}
