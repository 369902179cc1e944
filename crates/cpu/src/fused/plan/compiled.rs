//! The plan of a launch that runs as machine code.

use std::sync::Arc;

use ndweave_kernel::{Input, Launch, Reduce};

use super::{KEPT_COLUMNS, PREFETCHED_FROM, Plan, STAGING_COST, TRANSPOSED_TILE, squarish};
use crate::fused::Code;
use crate::fused::scratch::LINE;
use crate::grid::Grid;
use crate::native::{Role, Routine, Variant};

/// Rows shorter than this waste so much of a vector that they are better staged end to end.
const FLAT_ROW: usize = 12;
/// Elements in a tile whose operands are all used where they lie.
const DIRECT_TILE: usize = 4096;
/// The same for a tile that leaves only a vector for each row.
const REDUCED_TILE: usize = 16 << 10;
/// Bytes in a tile of an operand that is staged.
const STAGED_BYTES: usize = 6 << 10;
/// Bytes in an output that the caches could not keep for its next reader.
const STREAMED_FROM: usize = 20 << 20;
/// How many bytes ahead of its use memory is asked for.
const LEAD: usize = 2048;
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
    pub(super) fn new(code: &Code, launch: &Launch<'_>, grid: &Grid) -> Option<Self> {
        let (rows, columns) = (grid.rows(), grid.columns());
        let (size, inputs) = (launch.shape.iter().product::<usize>(), launch.inputs.len());
        let is_flat = columns.extent < FLAT_ROW;
        let mut stages = is_flat;
        // The role of an operand that differs along a row.
        let mut run = |operand: usize, bytes: usize, is_memory: bool| {
            let lies_ready = is_memory && columns.strides[operand] == 1;
            stages |= !lies_ready;
            let is_far = size * bytes >= PREFETCHED_FROM
                && (rows.extent == 1 || rows.strides[operand] >= columns.extent as isize);
            match lies_ready && is_far && !is_flat {
                true => Role::Prefetched,
                false => Role::Run,
            }
        };
        let mut roles = Variant::new();
        for (at, input) in launch.inputs.iter().enumerate() {
            let is_uniform = columns.strides[at] == 0 && (!is_flat || rows.strides[at] == 0);
            roles.push(match input {
                Input::Scalar(_) => Role::Scalar,
                Input::Memory(_) if is_uniform => Role::Uniform,
                _ => run(at, code.slots[at].size, matches!(input, Input::Memory(_))),
            });
        }
        for (nth, (output, place)) in code.outputs.iter().zip(launch.outputs).enumerate() {
            let (at, bytes) = (inputs + nth, code.slots[output.slot].size);
            let is_read = || {
                let is_it = |input: &Input<'_>| matches!(input, Input::Memory(it) if it.address == place.address);
                launch.inputs.iter().any(is_it)
            };
            let is_aligned = || {
                place.address.addr() % LINE == 0
                    && grid
                        .outer_strides(at)
                        .all(|stride| stride.unsigned_abs() * bytes % LINE == 0)
            };
            roles.push(match output.reduction.as_ref().map(|it| it.op) {
                None => match run(at, bytes, true) {
                    _ if is_read() => Role::Run,
                    Role::Prefetched
                        if size * bytes >= STREAMED_FROM && bytes >= 4 && is_aligned() =>
                    {
                        Role::Streamed
                    }
                    role => role,
                },
                Some(op) if is_flat || op == Reduce::Product => run(at, bytes, false),
                Some(op) if columns.reduced => Role::RowTotals(op),
                Some(op) if rows.reduced => Role::ColumnTotals(op),
                Some(_) => run(at, bytes, false),
            });
        }
        // With so little to compute, the loads themselves run far enough ahead.
        if code.instructions.len() < 3 {
            let prefetched = roles.iter_mut().filter(|role| **role == Role::Prefetched);
            prefetched.for_each(|role| *role = Role::Run);
        }
        Some(Self {
            routine: code.native.as_ref()?.routine(&roles)?,
            roles,
            is_flat,
            lead: LEAD / code.widest,
            stages,
        })
    }
}

impl Plan {
    pub(super) fn for_machine_code(
        code: &Code,
        launch: &Launch<'_>,
        grid: Grid,
        transposed: bool,
        compiled: Compiled,
    ) -> Self {
        let (rows, columns, routine) =
            (grid.rows().extent, grid.columns().extent, &compiled.routine);
        let has = |wanted: fn(&Role) -> bool| compiled.roles.iter().any(wanted);
        let totals_rows = has(|role| matches!(role, Role::RowTotals(_)));
        let totals_columns = has(|role| matches!(role, Role::ColumnTotals(_)));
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
            let width = columns.min(most_columns).min(elements);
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
        let each = code.native_cost + if compiled.stages { STAGING_COST } else { 0 };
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
        }
    }
}
