//! Choosing the loop order and the shape of a tile for one launch.

mod compiled;
mod traffic;

pub(super) use compiled::Compiled;
use ndweave_kernel::{Input, Launch, Place};
use ndweave_layout::{MAX_RANK, dense_strides};
pub(super) use traffic::{Distance, Traffic};

use super::CpuKernel;
use super::scratch::LINE;
use crate::copy::StridedBlock;
use crate::grid::{Grid, PerOperand, Tiling};

/// Elements in a tile that is copied or folded where it lies, and so needs no scratch memory.
const UNSTAGED_TILE: usize = 16 << 10;
/// Elements in a run that is streamed through the registers.
const STREAMED_TILE: usize = 4096;
/// Elements in a tile with a transposed operand, whose cache lines have to be used whole.
const TRANSPOSED_TILE: usize = 2048;
/// A thin tile that bypasses the cache is this small, so that its loads and stores overlap.
const THIN_TILE_BYTES: usize = 3 << 10;
/// Rows shorter than this share a tile, although their operands may then have to be staged.
const SHORT_ROW: usize = 128;
/// The most accumulators in a row, so that they stay in the L1 cache.
const KEPT_COLUMNS: usize = 2048;

/// What rearranging operands adds to the work for one element.
const STAGING_COST: usize = 4;
/// Bytes in an operand.
const PREFETCHED_FROM: usize = 2 << 20;

/// The operands of the grid are the launch's inputs, then its outputs.
pub(super) struct LaunchPlan {
    pub tiling: Tiling,
    /// Elements in a tile of scratch memory.
    pub scratch_tile: usize,
    /// The whole launch's work, as `grid::share` counts it.
    pub cost: usize,
    /// The machine code, if the launch is not interpreted.
    pub compiled: Option<Compiled>,
    /// Whether nothing is reduced, and every operand is contiguous or uniform along long rows.
    pub streams: bool,
    /// Whether a stream is too large for a core's own cache, and has work to hide its loads behind.
    pub prefetches: bool,
    /// Whether it only rearranges one operand, into an output too large for the caches. Each tile
    /// is then put in order in scratch memory, and stored past them.
    pub bypasses_cache: bool,
}

impl LaunchPlan {
    /// With `traffic`, the plan is for machine code if that can be had.
    pub fn new(code: &CpuKernel, launch: &Launch<'_>, traffic: Option<&Traffic>) -> Self {
        let (inputs, reduces) = (launch.inputs.len(), !launch.reduced.is_empty());
        let mut grid = grid_of(launch);
        grid.follow_memory(if reduces {
            0..inputs
        } else {
            inputs..inputs + launch.outputs.len()
        });
        grid.merge();
        let is_memory = |operand: usize| match launch.inputs.get(operand) {
            Some(input) => matches!(input, Input::Memory(_)),
            None => code.outputs[operand - inputs].reduction.is_none(),
        };
        let transposed = grid.block_transposed(is_memory);
        if let Some(compiled) =
            traffic.and_then(|traffic| Compiled::new(code, launch, &grid, traffic))
        {
            return Self::for_jit(code, launch, grid, transposed, compiled);
        }

        let (rows, columns) = (grid.rows().extent, grid.columns());
        let lies_ready =
            |input: usize| is_memory(input) && (!reduces || columns.strides[input] == 1);
        let unstaged = code.instructions.is_empty() && (0..inputs).all(lies_ready);
        let is_run = |(operand, &stride): (usize, &isize)| match launch.inputs.get(operand) {
            Some(Input::Position(_)) => false,
            Some(_) => matches!(stride, 0 | 1),
            None => stride == 1,
        };
        let streams = !reduces
            && !code.instructions.is_empty()
            && columns.extent >= SHORT_ROW
            && columns.strides.iter().enumerate().all(is_run);
        let size = launch.shape.iter().product::<usize>();
        let bypasses_cache = cfg!(target_arch = "x86_64")
            && unstaged
            && transposed
            && !reduces
            && (inputs, launch.outputs.len()) == (1, 1)
            && size * code.widest >= traffic::STREAMED_FROM
            && fills_lines(&grid, launch.outputs[0].address, code.widest);
        let (tile_rows, tile_columns) = if streams {
            (1, STREAMED_TILE)
        } else if bypasses_cache && rows.min(columns.extent) <= 8 {
            squarish(rows, columns.extent, THIN_TILE_BYTES / code.widest)
        } else if transposed {
            squarish(
                rows,
                columns.extent,
                if unstaged {
                    2 * TRANSPOSED_TILE
                } else {
                    TRANSPOSED_TILE
                },
            )
        } else if unstaged {
            let limit = if reduces && !columns.reduced {
                KEPT_COLUMNS
            } else {
                UNSTAGED_TILE
            };
            let width = columns.extent.min(limit);
            let keeps_rows = reduces && !grid.rows().reduced;
            (
                (UNSTAGED_TILE / width).min(if keeps_rows { KEPT_COLUMNS } else { usize::MAX }),
                width,
            )
        } else if columns.extent < SHORT_ROW {
            (code.tile / columns.extent, columns.extent)
        } else {
            (1, code.tile)
        };
        let staging_cost = if transposed || columns.extent < SHORT_ROW {
            STAGING_COST
        } else {
            0
        };
        let tiling = grid.tile(tile_rows, tile_columns);
        let (tile_rows, tile_columns) = tiling.tile_shape();
        let scratch_tile = match (unstaged, streams) {
            (true, _) => 0,
            (_, true) => code.tile,
            _ => tile_rows * tile_columns,
        };
        let prefetches = size * code.widest >= PREFETCHED_FROM && code.instructions.len() >= 3;
        Self {
            tiling,
            scratch_tile,
            cost: size.saturating_mul(code.cost + staging_cost),
            compiled: None,
            streams,
            prefetches,
            bypasses_cache,
        }
    }

    /// The tile of an operand at the origin.
    pub fn block(&self, operand: usize, address: *mut u8) -> StridedBlock {
        let (rows, columns) = (self.tiling.grid.rows(), self.tiling.grid.columns());
        StridedBlock {
            address,
            row_stride: rows.strides[operand],
            column_stride: columns.strides[operand],
        }
    }
}

fn grid_of<'a>(launch: &Launch<'a>) -> Grid {
    let dense = dense_strides(launch.shape);
    let of_place = |place: &Place<'a>| place.strides.unwrap_or(&dense);
    let inputs = launch.inputs.iter().map(|input| match input {
        Input::Memory(place) => of_place(place),
        Input::Scalar(_) => &[0; MAX_RANK],
        Input::Position(strides) => *strides,
    });
    let strides: PerOperand<&[isize]> = inputs.chain(launch.outputs.iter().map(of_place)).collect();
    Grid::new(launch.shape, launch.reduced, &strides)
}

/// Whether the tiles of a transposed copy's output are made of whole cache lines, or are one run.
fn fills_lines(grid: &Grid, output: *mut u8, size: usize) -> bool {
    let (rows, columns) = (grid.rows(), grid.columns());
    let is_one_run = columns.extent <= 64 && rows.strides[1] == columns.extent as isize;
    let is_aligned = |stride: isize| (stride.unsigned_abs() * size).is_multiple_of(LINE);
    let has_lines =
        size >= 4 && output.addr().is_multiple_of(LINE) && grid.outer_strides(1).all(is_aligned);
    columns.strides[1] == 1 && (is_one_run || has_lines)
}

/// A tile of about `size` elements that is as near to square as the extents allow.
fn squarish(rows: usize, columns: usize, size: usize) -> (usize, usize) {
    let side = 1 << (size.ilog2() / 2);
    let other_side = |short: usize| size / short / 16 * 16;
    if columns <= side {
        (other_side(columns), columns)
    } else {
        (rows.min(side), other_side(rows.min(side)))
    }
}
