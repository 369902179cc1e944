//! Iteration over an index space: ordering and merging its axes, cutting it into tiles, and sharing
//! work among threads.

use std::ops::Range;

use ndweave_kernel::Threads;
use ndweave_layout::AxisSet;
use smallvec::{SmallVec, smallvec};

/// One number for each operand.
pub(crate) type PerOperand<T> = SmallVec<[T; 8]>;

#[derive(Clone, Debug)]
pub(crate) struct GridAxis {
    pub extent: usize,
    pub reduced: bool,
    pub strides: PerOperand<isize>,
    /// How much of the axis one tile covers.
    tile: usize,
}

impl GridAxis {
    fn tiles(&self) -> usize {
        if self.tile == 1 {
            self.extent
        } else {
            self.extent.div_ceil(self.tile)
        }
    }
}

/// The axes of an index space, outermost first.
pub(crate) struct Grid {
    axes: SmallVec<[GridAxis; 4]>,
    operands: usize,
}

impl Grid {
    /// Leaves out axes of length 1.
    pub fn new(shape: &[usize], reduced: AxisSet, strides: &[&[isize]]) -> Self {
        let mut axes = SmallVec::new();
        for (axis, &extent) in shape.iter().enumerate().filter(|&(_, &extent)| extent != 1) {
            let strides = strides.iter().map(|operand| operand[axis]).collect();
            axes.push(GridAxis {
                extent,
                reduced: reduced.contains(axis),
                strides,
                tile: 1,
            });
        }
        Self {
            axes,
            operands: strides.len(),
        }
    }

    /// Puts the axes in the order in which the `voters` among the operands lie in memory.
    pub fn follow_memory(&mut self, voters: Range<usize>) {
        for next in 1..self.axes.len() {
            let mut place = next;
            for outer in (0..next).rev() {
                let (outer_axis, inner_axis) = (&self.axes[outer], &self.axes[next]);
                // An operand that repeats along either axis has no opinion.
                let votes = voters
                    .clone()
                    .map(|at| (outer_axis.strides[at], inner_axis.strides[at]));
                let mut votes = votes.filter(|&(a, b)| a != 0 && b != 0).peekable();
                if votes.peek().is_some() {
                    if votes.any(|(outer, inner)| outer.abs() >= inner.abs()) {
                        break;
                    }
                    place = outer;
                }
            }
            self.axes[place..=next].rotate_right(1);
        }
    }

    /// Joins neighbouring axes that every operand crosses with one stride, then pads the grid to
    /// the two axes that a tile has.
    pub fn merge(&mut self) {
        for inner in (1..self.axes.len()).rev() {
            let (a, b) = (&self.axes[inner - 1], &self.axes[inner]);
            let mut pairs = a.strides.iter().zip(&b.strides);
            if a.reduced == b.reduced && pairs.all(|(&x, &y)| x == y * b.extent as isize) {
                self.axes[inner].extent *= self.axes[inner - 1].extent;
                self.axes.remove(inner - 1);
            }
        }
        while self.axes.len() < 2 {
            let strides = smallvec![0; self.operands];
            self.axes.insert(
                0,
                GridAxis {
                    extent: 1,
                    reduced: false,
                    strides,
                    tile: 1,
                },
            );
        }
    }

    /// If an operand is contiguous along an outer axis rather than the innermost, makes that axis
    /// the rows of a tile, so that the operand's cache lines are used whole. Says whether it did.
    pub fn block_transposed(&mut self, is_memory: impl Fn(usize) -> bool) -> bool {
        let inner = self.axes.len() - 1;
        let jumps =
            |&operand: &usize| is_memory(operand) && self.axes[inner].strides[operand].abs() > 1;
        let contiguous = (0..self.operands).filter(jumps).find_map(|operand| {
            self.axes
                .iter()
                .position(|axis| axis.strides[operand].abs() == 1)
        });
        contiguous
            .inspect(|&axis| self.axes[axis..inner].rotate_left(1))
            .is_some()
    }

    pub fn rows(&self) -> &GridAxis {
        &self.axes[self.axes.len() - 2]
    }

    pub fn columns(&self) -> &GridAxis {
        &self.axes[self.axes.len() - 1]
    }

    /// An operand's strides along all axes but the innermost.
    pub fn outer_strides(&self, operand: usize) -> impl Iterator<Item = isize> {
        let outer = &self.axes[..self.axes.len() - 1];
        outer.iter().map(move |axis| axis.strides[operand])
    }

    /// Cuts the two innermost axes into tiles of at most `rows` by `columns`.
    pub fn tile(mut self, rows: usize, columns: usize) -> Tiling {
        let inner = self.axes.len() - 1;
        for (axis, tile) in self.axes[inner - 1..].iter_mut().zip([rows, columns]) {
            axis.tile = tile.clamp(1, axis.extent);
        }
        let of_kind = |reduced| {
            (0..=inner)
                .filter(|&at| self.axes[at].reduced == reduced)
                .collect()
        };
        let (kept, reduced): (SmallVec<[usize; 4]>, SmallVec<_>) = (of_kind(false), of_kind(true));
        let tiles = |axes: &[usize]| axes.iter().map(|&at| self.axes[at].tiles()).product();
        let (blocks, tiles_per_block) = (tiles(&kept), tiles(&reduced));
        let loops = kept.into_iter().chain(reduced).collect();
        Tiling {
            grid: self,
            loops,
            blocks,
            tiles_per_block,
        }
    }
}

/// A grid cut into numbered tiles. Consecutive tiles that reduce into the same outputs are a block.
pub(crate) struct Tiling {
    pub grid: Grid,
    /// The axes in the order of the loops over them, outermost first: kept axes, then reduced ones.
    loops: SmallVec<[usize; 4]>,
    pub blocks: usize,
    pub tiles_per_block: usize,
}

impl Tiling {
    /// The rows and columns of a full tile.
    pub fn tile_shape(&self) -> (usize, usize) {
        (self.grid.rows().tile, self.grid.columns().tile)
    }

    /// How many elements reduce into each output.
    pub fn reduced_size(&self) -> usize {
        self.grid
            .axes
            .iter()
            .filter(|axis| axis.reduced)
            .map(|axis| axis.extent)
            .product()
    }

    pub fn cursor(&self, mut tile: usize) -> Cursor<'_> {
        let mut position: SmallVec<_> = smallvec![0; self.loops.len()];
        let mut offsets: PerOperand<isize> = smallvec![0; self.grid.operands];
        for &at in self.loops.iter().rev() {
            if tile == 0 {
                break;
            }
            let axis = &self.grid.axes[at];
            position[at] = tile % axis.tiles() * axis.tile;
            tile /= axis.tiles();
            for (offset, stride) in offsets.iter_mut().zip(&axis.strides) {
                *offset += position[at] as isize * stride;
            }
        }
        Cursor {
            axes: &self.grid.axes,
            loops: &self.loops,
            position,
            offsets,
        }
    }
}

/// One tile of a [`Tiling`].
pub(crate) struct Cursor<'a> {
    axes: &'a [GridAxis],
    loops: &'a [usize],
    position: SmallVec<[usize; 4]>,
    /// Where each operand's first element in the tile is.
    pub offsets: PerOperand<isize>,
}

impl Cursor<'_> {
    /// The rows and columns of this tile.
    #[inline]
    pub fn shape(&self) -> (usize, usize) {
        let length = |at: usize| {
            self.axes[at]
                .tile
                .min(self.axes[at].extent - self.position[at])
        };
        (length(self.axes.len() - 2), length(self.axes.len() - 1))
    }

    #[inline]
    pub fn advance(&mut self) {
        for &at in self.loops.iter().rev() {
            let (axis, position) = (&self.axes[at], &mut self.position[at]);
            let wraps = *position + axis.tile >= axis.extent;
            let step = if wraps {
                -(*position as isize)
            } else {
                axis.tile as isize
            };
            *position = position.wrapping_add_signed(step);
            for (offset, stride) in self.offsets.iter_mut().zip(&axis.strides) {
                *offset += step * stride;
            }
            if !wraps {
                break;
            }
        }
    }
}

/// About four microseconds.
const LEAST_PER_CHUNK: usize = 64 << 10;

/// Whether work of that cost gains from other threads.
pub(crate) fn is_worth_sharing(cost: usize) -> bool {
    cost >= 2 * LEAST_PER_CHUNK
}

/// Shares `0..items` among the threads in ranges, if `cost` makes that worth it.
/// The unit of cost is one cheap vectorised operation on one element.
pub(crate) fn share(
    items: usize,
    cost: usize,
    threads: &dyn Threads,
    body: &(dyn Fn(Range<usize>) + Sync),
) {
    // About a millisecond, so that a caller that helps can soon leave.
    const MOST_PER_CHUNK: usize = 8 << 20;
    // Items can be too large to cut that finely. Beyond this, Ctrl-C would be kept waiting.
    const MOST_FOR_A_CALLER: usize = 1 << 30;
    let mut balanced = (cost / LEAST_PER_CHUNK).min(threads.count() * 8);
    if balanced > threads.count() {
        balanced -= balanced % threads.count();
    }
    let chunks = balanced.max(cost / MOST_PER_CHUNK).min(items);
    if chunks < 2 || !is_worth_sharing(cost) || threads.count() == 1 {
        return body(0..items);
    }
    threads.split(chunks, cost / chunks <= MOST_FOR_A_CALLER, &|chunk| {
        body(part(items, chunks, chunk))
    });
}

/// Part `index` of `0..items` cut into `parts` nearly equal ranges.
pub(crate) fn part(items: usize, parts: usize, index: usize) -> Range<usize> {
    let start = |index: usize| items / parts * index + index.min(items % parts);
    start(index)..start(index + 1)
}
