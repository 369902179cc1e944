//! A large copy from one layout to another, with non-temporal stores.
//!
//! An ordinary store first reads its cache line, which adds half to the traffic of a copy. So each
//! tile is put in order in scratch memory and streamed from there, while the next one is fetched.

use std::ops::Range;

use ndweave_kernel::{Input, Launch};

use super::CpuKernel;
use super::plan::LaunchPlan;
use super::scratch::{LINE, TileScratch};
use crate::copy::{Copy2d, StridedBlock};
use crate::simd::{finish_streaming, prefetch, stream_line};

/// # Safety
///
/// The launch meets the contract of `Executable::launch`, its plan bypasses the cache, and no
/// other thread runs these tiles.
pub(super) unsafe fn run(
    code: &CpuKernel,
    launch: &Launch<'_>,
    plan: &LaunchPlan,
    tiles: Range<usize>,
) {
    let ([Input::Memory(input)], [output]) = (launch.inputs, launch.outputs) else {
        unreachable!("only a copy bypasses the cache");
    };
    let (source, target) = (plan.block(0, input.address), plan.block(1, output.address));
    let (size, (most_rows, most_columns)) = (code.widest, plan.tiling.tile_shape());
    let bytes = most_rows * most_columns * size;
    let mut scratch = TileScratch::new(bytes);
    let (staging, mut cursor) = (scratch.take(bytes), plan.tiling.cursor(tiles.start));
    for _ in tiles {
        let (rows, columns) = cursor.shape();
        let (from, to) = (
            source.moved(cursor.offsets[0], size),
            target.moved(cursor.offsets[1], size),
        );
        cursor.advance();
        let mut next = Lines::of(source.moved(cursor.offsets[0], size), cursor.shape(), size);
        let (runs, length) = match to.is_dense(rows, columns) {
            true => (1, rows * columns * size),
            false => (rows, columns * size),
        };
        // SAFETY: both blocks are their operands' parts in this tile, whose output rows are
        // contiguous, and `staging` holds a tile.
        unsafe {
            code.copy(size)(&Copy2d {
                from,
                to: StridedBlock::dense(staging, columns),
                rows,
                columns,
            });
            for run in 0..runs {
                let to = to.moved(run as isize * to.row_stride, size).address;
                stream(staging.add(run * length), to, length, &mut next);
            }
        }
    }
    finish_streaming();
}

/// The cache lines of a tile that is contiguous down its columns.
struct Lines {
    run: *const u8,
    at: usize,
    length: usize,
    step: isize,
}

impl Lines {
    fn of(tile: StridedBlock, (rows, columns): (usize, usize), size: usize) -> Self {
        let is_one_run = tile.transposed().is_dense(columns, rows);
        Self {
            run: tile.address,
            at: 0,
            length: if is_one_run { usize::MAX } else { rows * size },
            step: tile.column_stride * size as isize,
        }
    }

    #[inline(always)]
    fn fetch_one(&mut self) {
        prefetch(self.run.wrapping_add(self.at));
        self.at += LINE;
        if self.at >= self.length {
            (self.run, self.at) = (self.run.wrapping_offset(self.step), 0);
        }
    }
}

/// Copies a run, and asks for one of the `next` lines with each line that it stores.
///
/// # Safety
///
/// As for [`std::ptr::copy_nonoverlapping`].
#[inline(always)]
unsafe fn stream(from: *const u8, to: *mut u8, length: usize, next: &mut Lines) {
    let head = (to.addr().wrapping_neg() % LINE).min(length);
    let end = length - (length - head) % LINE;
    // SAFETY: the three parts make up the run, and the middle one is whole lines of the target.
    unsafe {
        for at in (head..end).step_by(LINE) {
            stream_line(from.add(at), to.add(at));
            next.fetch_one();
        }
        for part in [0..head, end..length] {
            if !part.is_empty() {
                (to.add(part.start)).copy_from_nonoverlapping(from.add(part.start), part.len());
            }
        }
    }
}
