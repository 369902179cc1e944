//! Gather, scatter and scatter-add: reading and writing through arrays of indices.

use std::ops::Range;

use ndweave_kernel::{IndexMode, IndexedAxis, RawOperand, Threads};
use ndweave_layout::{AxisSet, Result, index_error};

use super::try_share;
use crate::grid::{Cursor, Grid, PerOperand, Tiling};
use crate::simd::prefetch;
use crate::wide::{Wide, with_element_type};

const TILE: usize = 4096;
/// Elements in a tile of long runs, so that it has rows to ask for while others are copied.
const TILE_OF_RUNS: usize = 32 << 10;
/// How many bytes of the coming runs are asked for.
const LEAD: usize = 8 << 10;
/// The same for one run. Further on, the processor sees the pattern.
const LEAD_IN_RUN: usize = 2 << 10;
/// How many elements ahead a scatter asks for its target.
const SCATTER_LEAD: usize = 32;
// The operands of the grid: the source, the target, then the indices.
const FROM: usize = 0;
const TO: usize = 1;
const INDICES: usize = 2;

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Gather,
    Scatter,
}

struct Walk<'a> {
    from: &'a RawOperand<'a>,
    to: &'a RawOperand<'a>,
    indices: &'a [RawOperand<'a>],
    axes: &'a [IndexedAxis],
    mode: IndexMode,
    tiling: Tiling,
}

pub(super) unsafe fn gather(
    from: &RawOperand<'_>,
    indices: &[RawOperand<'_>],
    to: &RawOperand<'_>,
    axes: &[IndexedAxis],
    mode: IndexMode,
    threads: &dyn Threads,
) -> Result<()> {
    let walk = Walk::new(from, to, indices, axes, mode);
    try_share(walk.tiling.blocks, walk.cost(), threads, &|tiles| {
        // SAFETY: `validate` checked that the operands have one shape, and that the source's
        // allocation covers every position of the indexed axes. It also checked that the output
        // repeats no element, so the tiles that `try_share` gives to different threads write
        // different elements.
        unsafe { walk.run(Direction::Gather, tiles) }
    })
}

pub(super) unsafe fn scatter(
    from: &RawOperand<'_>,
    indices: &[RawOperand<'_>],
    to: &RawOperand<'_>,
    axes: &[IndexedAxis],
    mode: IndexMode,
    threads: &dyn Threads,
) -> Result<()> {
    let walk = Walk::new(from, to, indices, axes, mode);
    // SAFETY: `validate` checked that the operands have one shape, and that the target's allocation
    // covers every position of the indexed axes. `write` uses several threads only when it has seen
    // that their runs are disjoint.
    unsafe { walk.write(threads, &|tiles| walk.run(Direction::Scatter, tiles)) }
}

pub(super) unsafe fn scatter_add<T: Wide>(
    from: &RawOperand<'_>,
    indices: &[RawOperand<'_>],
    to: &RawOperand<'_>,
    axes: &[IndexedAxis],
    mode: IndexMode,
    threads: &dyn Threads,
) -> Result<()> {
    let walk = Walk::new(from, to, indices, axes, mode);
    // SAFETY: `validate` checked that the operands have one shape and dtype, which is `T`, and that
    // the target's allocation covers every position of the indexed axes. `run_as` passes runs of
    // `count` elements within those, and `write` uses several threads only for disjoint runs.
    unsafe {
        walk.write(threads, &|tiles| {
            walk.run_as(Direction::Scatter, tiles, |from: *const T, to, count| {
                for at in 0..count {
                    *to.add(at) = (*to.add(at)).plus(*from.add(at));
                }
            })
        })
    }
}

impl<'a> Walk<'a> {
    fn new(
        from: &'a RawOperand<'a>,
        to: &'a RawOperand<'a>,
        indices: &'a [RawOperand<'a>],
        axes: &'a [IndexedAxis],
        mode: IndexMode,
    ) -> Self {
        let operands = [from, to].into_iter().chain(indices);
        let strides: PerOperand<_> = operands.map(|operand| operand.strides).collect();
        let mut grid = Grid::new(to.shape, AxisSet::default(), &strides);
        grid.merge();
        let columns = grid.columns().extent.min(TILE);
        let rows = match Self::has_runs(&grid) {
            true => (TILE_OF_RUNS / columns).min(256).max(TILE / columns),
            false => TILE / columns,
        };
        Self {
            from,
            to,
            indices,
            axes,
            mode,
            tiling: grid.tile(rows, TILE),
        }
    }

    /// Whether the indices stay the same along a row of a tile, which is contiguous on both sides.
    fn has_runs(grid: &Grid) -> bool {
        let steps = &grid.columns().strides;
        steps[FROM] == 1 && steps[TO] == 1 && steps[INDICES..].iter().all(|&step| step == 0)
    }

    fn moves_runs(&self) -> bool {
        Self::has_runs(&self.tiling.grid)
    }

    fn cost(&self) -> usize {
        let size: usize = self.to.shape.iter().product();
        size.saturating_mul(if self.moves_runs() { 2 } else { 24 })
    }

    /// Lists how far the indices move each run or element of a tile. Returns how many a row has.
    unsafe fn find_shifts(&self, cursor: &Cursor<'_>, shifts: &mut Vec<isize>) -> Result<usize> {
        let (grid, (rows, columns)) = (&self.tiling.grid, cursor.shape());
        let per_row = if self.moves_runs() { 1 } else { columns };
        shifts.clear();
        shifts.resize(rows * per_row, 0);
        for (at, (axis, indices)) in (INDICES..).zip(self.axes.iter().zip(self.indices)) {
            let (row_step, step) = (grid.rows().strides[at], grid.columns().strides[at]);
            let (mode, extent, stride) = (self.mode, axis.extent, axis.stride);
            let mut row = indices
                .address
                .cast::<i64>()
                .wrapping_offset(cursor.offsets[at]);
            for shifts in shifts.chunks_exact_mut(per_row) {
                for (column, shift) in (0..).zip(shifts) {
                    // SAFETY: the cursor keeps to the walk's shape, in which `validate` checked
                    // that each array of indices is valid `int64`.
                    let index = unsafe { *row.offset(column * step) };
                    let Some(position) = mode.resolve(index, extent) else {
                        return Err(index_error(index, axis.axis, extent));
                    };
                    *shift += position as isize * stride;
                }
                row = row.wrapping_offset(row_step);
            }
        }
        Ok(per_row)
    }

    /// Checks every index, and then has `body` write the tiles. Threads share them only if each run
    /// starts after the one before it has ended. Otherwise one thread writes, in order, so that the
    /// last value wins and sums do not vary.
    unsafe fn write(
        &self,
        threads: &dyn Threads,
        body: &(dyn Fn(Range<usize>) -> Result<()> + Sync),
    ) -> Result<()> {
        let row_step = self.tiling.grid.rows().strides[TO];
        if !self.moves_runs() && self.mode != IndexMode::Checked {
            return body(0..self.tiling.blocks);
        } else if !self.moves_runs() {
            try_share(
                self.tiling.blocks,
                self.cost() / 4,
                threads,
                &|mut tiles| {
                    let (mut cursor, mut shifts) = (self.tiling.cursor(tiles.start), Vec::new());
                    tiles.try_for_each(|_| {
                        // SAFETY: the cursor is on a tile of this walk, and `validate` checked that the
                        // indices are `int64` in the walk's shape.
                        unsafe { self.find_shifts(&cursor, &mut shifts) }.map(|_| cursor.advance())
                    })
                },
            )?;
            return body(0..self.tiling.blocks);
        }
        let (mut cursor, mut shifts) = (self.tiling.cursor(0), Vec::new());
        let (mut rises, mut end) = (true, isize::MIN);
        for _ in 0..self.tiling.blocks {
            // SAFETY: the cursor is on a tile of this walk, and `validate` checked that the indices
            // are `int64` in the walk's shape.
            unsafe { self.find_shifts(&cursor, &mut shifts)? };
            let length = cursor.shape().1 as isize;
            rises = rises
                && (0..).zip(&shifts).all(|(row, shift)| {
                    let start = cursor.offsets[TO] + row * row_step + shift;
                    std::mem::replace(&mut end, start + length) <= start
                });
            cursor.advance();
        }
        match rises {
            true => try_share(self.tiling.blocks, self.cost(), threads, body),
            false => body(0..self.tiling.blocks),
        }
    }

    unsafe fn run(&self, pass: Direction, tiles: Range<usize>) -> Result<()> {
        // SAFETY: `T` has the size of an element. `run_as` passes runs inside the source and the
        // target, which `validate` checked do not overlap, and the caller gives these tiles to this
        // thread alone.
        with_element_type!(self.from.dtype, T => unsafe {
            self.run_as::<T>(pass, tiles, |from, to, count| to.copy_from_nonoverlapping(from, count))
        })
    }

    /// `transfer` moves a contiguous run of elements.
    unsafe fn run_as<T: Copy>(
        &self,
        pass: Direction,
        tiles: Range<usize>,
        transfer: impl Fn(*const T, *mut T, usize),
    ) -> Result<()> {
        let (grid, moves_runs) = (&self.tiling.grid, self.moves_runs());
        let (row_steps, steps) = (&grid.rows().strides[..], &grid.columns().strides[..]);
        let (from, to) = (self.from.address.cast::<T>(), self.to.address.cast::<T>());
        let mut cursor = self.tiling.cursor(tiles.start);
        let mut shifts = Vec::new();
        for _ in tiles {
            let columns = cursor.shape().1;
            // SAFETY: the cursor is on a tile of this walk, and `validate` checked that the indices
            // are `int64` in the walk's shape.
            let per_row = unsafe { self.find_shifts(&cursor, &mut shifts)? };
            let (moves_from, moves_to) = (
                isize::from(pass == Direction::Gather),
                isize::from(pass == Direction::Scatter),
            );
            let bytes = (columns * size_of::<T>()).min(LEAD_IN_RUN);
            let ahead = (LEAD / bytes).min(16);
            let (indexed, base) = match pass {
                Direction::Scatter => (TO, to),
                Direction::Gather => (FROM, from),
            };
            let fetch = |row: usize| {
                if let Some(shift) = shifts.get(row).filter(|_| moves_runs) {
                    let start = cursor.offsets[indexed] + row as isize * row_steps[indexed] + shift;
                    let run = base.wrapping_offset(start).cast::<u8>();
                    let mut line = run.wrapping_sub(run.addr() % 64);
                    while line < run.wrapping_add(bytes) {
                        prefetch(line);
                        line = line.wrapping_add(64);
                    }
                }
            };
            (0..ahead).for_each(fetch);
            for (row, shifts) in (0..).zip(shifts.chunks_exact(per_row)) {
                fetch(row as usize + ahead);
                let start = |operand: usize| cursor.offsets[operand] + row * row_steps[operand];
                let (from, to) = (
                    from.wrapping_offset(start(FROM)),
                    to.wrapping_offset(start(TO)),
                );
                // Every position was resolved to lie within its axis.
                if moves_runs {
                    let (from, to) = (
                        from.wrapping_offset(shifts[0] * moves_from),
                        to.wrapping_offset(shifts[0] * moves_to),
                    );
                    transfer(from, to, columns);
                } else if pass == Direction::Gather {
                    let (from_step, to_step) = (steps[FROM], steps[TO]);
                    for (column, shift) in (0..).zip(shifts) {
                        transfer(
                            from.wrapping_offset(column * from_step + shift),
                            to.wrapping_offset(column * to_step),
                            1,
                        );
                    }
                } else {
                    let (from_step, to_step) = (steps[FROM], steps[TO]);
                    for (column, shift) in (0..).zip(shifts) {
                        // Stores that miss the cache finish one after another, unless they are asked for.
                        if let Some(later) = shifts.get(column as usize + SCATTER_LEAD) {
                            prefetch(to.wrapping_offset(column * to_step + later).cast());
                        }
                        transfer(
                            from.wrapping_offset(column * from_step),
                            to.wrapping_offset(column * to_step + shift),
                            1,
                        );
                    }
                }
            }
            cursor.advance();
        }
        Ok(())
    }
}
