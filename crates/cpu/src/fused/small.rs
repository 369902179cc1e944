//! Small launches, which run in the interpreter as one tile, with no plan.
//!
//! Planning takes several times as long as a hundred additions. So a launch that is at most a matrix,
//! once its axes have been merged, is staged whole and in its own order, whatever its strides.

use ndweave_kernel::{Input, Launch};

use super::CpuKernel;
use super::feed::Feed;
use super::interpreter::{UNIFORM_BYTES, ValueSlots, bind, execute};
use super::scratch::{LINE, TileScratch};
use crate::copy::{Copy2d, StridedBlock};
use crate::tile::fold::Fold;
use crate::tile::{COPIES, TileArgs, TileSource};

/// The most elements. A few tiles of this size still fit the L1 cache.
const LARGEST: usize = 1024;

/// Neighbouring axes of the index space that every operand crosses with one stride.
#[derive(Clone, Copy)]
struct Merged {
    extent: usize,
    is_reduced: bool,
    /// The innermost of them, whose stride is that one. `None` if the extent is 1.
    axis: Option<usize>,
}

/// The index space as rows and columns.
struct Matrix {
    rows: Merged,
    columns: Merged,
}

#[inline]
fn strides_of<'a>(input: &Input<'a>) -> Option<&'a [isize]> {
    match *input {
        Input::Memory(place) => place.strides,
        Input::Position(strides) => Some(strides),
        Input::Scalar(_) => None,
    }
}

impl Matrix {
    #[inline]
    fn of(launch: &Launch<'_>) -> Option<Self> {
        let unit = Merged {
            extent: 1,
            is_reduced: false,
            axis: None,
        };
        let (mut found, mut count) = ([unit; 2], 0usize);
        for (axis, &extent) in launch.shape.iter().enumerate().rev() {
            if extent == 1 {
                continue;
            }
            let is_reduced = launch.reduced.contains(axis);
            if let Some(last) = count.checked_sub(1).map(|at| &mut found[at])
                && let (Some(inner), true) = (last.axis, last.is_reduced == is_reduced)
                && (launch.inputs.iter().filter_map(strides_of))
                    .chain(launch.outputs[0].strides)
                    .all(|strides| strides[axis] == strides[inner] * last.extent as isize)
            {
                last.extent *= extent;
                continue;
            }
            *found.get_mut(count)? = Merged {
                extent,
                is_reduced,
                axis: Some(axis),
            };
            count += 1;
        }
        let [columns, rows] = found;
        Some(Self { rows, columns })
    }

    #[inline]
    fn block(&self, address: *mut u8, strides: Option<&[isize]>) -> StridedBlock {
        let Some(strides) = strides else {
            return StridedBlock::dense(address, self.columns.extent);
        };
        let stride = |merged: Merged| merged.axis.map_or(0, |axis| strides[axis]);
        StridedBlock {
            address,
            row_stride: stride(self.rows),
            column_stride: stride(self.columns),
        }
    }
}

/// Runs a launch of `size` elements if it is small, and has one output. Says whether it has.
/// That follows from the program, the shape and the strides alone, and so does the order of a sum.
///
/// # Safety
///
/// The launch meets the contract of `Executable::launch`.
pub(super) unsafe fn try_run(code: &CpuKernel, launch: &Launch<'_>, size: usize) -> bool {
    let ([output], [place], ..=LARGEST) = (&code.outputs[..], launch.outputs, size) else {
        return false;
    };
    let Some(matrix) = Matrix::of(launch) else {
        return false;
    };
    let (rows, columns) = (matrix.rows.extent, matrix.columns.extent);
    let (to, bytes) = (
        matrix.block(place.address, place.strides),
        code.slots[output.slot].size,
    );
    let copy = |from, to, rows, columns| {
        let copy = Copy2d {
            from,
            to,
            rows,
            columns,
        };
        // SAFETY: each call below gives blocks of that shape, which are operands of the launch or
        // tiles of the scratch memory. An input is clear of the output, or the same elements.
        unsafe { code.copy(bytes)(&copy) }
    };
    if let ([], None, Some(Input::Memory(from))) = (
        &code.instructions[..],
        &output.reduction,
        launch.inputs.get(output.slot),
    ) {
        copy(matrix.block(from.address, from.strides), to, rows, columns);
        return true;
    }

    // A tile is also large enough for the totals, which take 8 bytes whatever their dtype.
    let tile_bytes = (size.max(COPIES) * 8).next_multiple_of(LINE) + LINE;
    let tiles = code.registers + launch.inputs.len() + 2;
    let mut scratch = TileScratch::new(tiles * tile_bytes + code.slots.len() * UNIFORM_BYTES);
    let mut slots = ValueSlots::new();
    bind(code, launch, &mut scratch, tile_bytes, &mut slots);
    for (at, input) in launch.inputs.iter().enumerate() {
        if let Some(strides) = strides_of(input) {
            let origin = matrix.block(slots[at].address, Some(strides));
            let mut feed = Feed::new(at, code.slots[at].size, origin, scratch.take(tile_bytes));
            // SAFETY: the tile is the whole of the input, and the staging memory has room for it.
            slots[at] = unsafe { feed.load(code, 0, rows, columns) };
        }
    }
    // Only the last instruction may write the output, since that may be an input of the others.
    let is_written_last = output.written_by.map(|at| at + 1) == Some(code.instructions.len());
    let writes_in_place = is_written_last && to.is_dense(rows, columns);
    if writes_in_place {
        slots[output.slot] = TileSource::tile(to.address);
    }
    // SAFETY: every slot now points at `size` elements, or at the copies of a uniform value.
    unsafe { execute(code, &slots, size) };
    let mut values = slots[output.slot].block(columns);
    let Some(reduction) = &output.reduction else {
        if !writes_in_place {
            copy(values, to, rows, columns);
        }
        return true;
    };

    if values.column_stride != 1 {
        // One value stands for the whole tile, and a fold needs rows of them.
        let spread = StridedBlock::dense(scratch.take(tile_bytes), columns);
        copy(values, spread, rows, columns);
        values = spread;
    }
    let kept = |merged: Merged| if merged.is_reduced { 1 } else { merged.extent };
    let (kept_rows, kept_columns) = (kept(matrix.rows), kept(matrix.columns));
    let totals = scratch.take(tile_bytes);
    // SAFETY: the values are a dense tile, and the totals have a tile of their own. They are
    // converted in place to a dtype that is no larger.
    unsafe {
        (reduction.fold)(&Fold {
            values,
            rows,
            columns,
            reduces_rows: matrix.rows.is_reduced,
            reduces_columns: matrix.columns.is_reduced,
            totals,
            is_first: true,
        });
        if let Some(finish) = reduction.finish {
            finish(&TileArgs {
                target: totals,
                sources: [TileSource::tile(totals); 3],
                length: kept_rows * kept_columns,
            });
        }
    }
    let totals = StridedBlock::dense(totals, kept_columns);
    copy(totals, to, kept_rows, kept_columns);
    true
}
