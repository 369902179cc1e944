//! Loads one tile at a time of an input that is not a scalar, copying it to scratch memory if it is
//! not contiguous.

use super::CpuKernel;
use crate::copy::{Copy2d, StridedBlock};
use crate::tile::{COPIES, TileSource};

pub(super) struct Feed {
    pub input: usize,
    pub size: usize,
    /// The tile at the origin. Its address is null for positions.
    pub origin: StridedBlock,
    staging: *mut u8,
    /// The offset and shape of the tile that `staging` holds. A broadcast operand repeats them.
    staged: Option<(isize, usize, usize)>,
}

impl Feed {
    /// `staging` has room for a tile, and for the copies of a uniform value.
    pub fn new(input: usize, size: usize, origin: StridedBlock, staging: *mut u8) -> Self {
        Self {
            input,
            size,
            origin,
            staging,
            staged: None,
        }
    }

    /// Makes the tile at `offset` available as a source.
    #[inline]
    pub unsafe fn load(
        &mut self,
        code: &CpuKernel,
        offset: isize,
        rows: usize,
        columns: usize,
    ) -> TileSource {
        let from = self.origin.moved(offset, self.size);
        let is_memory = !self.origin.address.is_null();
        if is_memory && from.is_dense(rows, columns) {
            return TileSource::tile(from.address);
        }
        let is_uniform =
            is_memory && from.column_stride == 0 && (rows == 1 || from.row_stride == 0);
        if self.staged.replace((offset, rows, columns)) != Some((offset, rows, columns)) {
            let (rows, columns) = if is_uniform {
                (1, COPIES)
            } else {
                (rows, columns)
            };
            let to = StridedBlock::dense(self.staging, columns);
            // SAFETY: `from` is the input's part in this tile, and `staging` holds a tile.
            unsafe {
                if is_memory {
                    code.copy(self.size)(&Copy2d {
                        from,
                        to,
                        rows,
                        columns,
                    });
                } else {
                    write_positions(offset, from, to, rows, columns);
                }
            }
        }
        if is_uniform {
            TileSource::uniform(self.staging)
        } else {
            TileSource::tile(self.staging)
        }
    }
}

unsafe fn write_positions(
    offset: isize,
    steps: StridedBlock,
    to: StridedBlock,
    rows: usize,
    columns: usize,
) {
    for row in 0..rows {
        let mut position = offset + row as isize * steps.row_stride;
        // SAFETY: the caller gives a dense block of that shape.
        for element in unsafe { std::slice::from_raw_parts_mut(to.at::<i64>(row, 0), columns) } {
            *element = position as i64;
            position += steps.column_stride;
        }
    }
}
