//! Matrix products. The result is cut into blocks, and each is summed a few hundred terms at a time.
//! An operand is read where it lies unless the kernel needs other strides or the cache would suffer.

mod plan;

use std::ops::Range;

use ndweave_kernel::{RawOperand, Threads};
use ndweave_layout::Result;
use smallvec::SmallVec;

use self::plan::{MatmulMethod, MatmulPlan, MatmulShape, MatrixStrides};
use super::micro::{
    Address, Dots, MicroKernels, Outer, Prefetcher, ROWS, Real, Scratch, Shares, Start,
};
use super::{BlockEpilogue, Line, offset_of, part_by, parts_wanted, try_share};
use crate::SimdLevel;
use crate::copy::{self, Copy2d, StridedBlock};
use crate::grid::share;
use crate::wide::Wide;

/// The rows of `a` that are packed at a time.
const PACKED_ROWS: usize = 16 * ROWS;

/// From this order on, a matrix times its own transpose is computed only on and above the diagonal.
const LEAST_SYMMETRIC: usize = 64;

#[derive(Clone, Copy)]
struct Matrix<T>(Address<T>, MatrixStrides);

impl<T: Real> Matrix<T> {
    fn from(self, row: usize, column: usize) -> Self {
        Self(self.0.step(row, self.1[0]).step(column, self.1[1]), self.1)
    }

    fn transposed(self) -> Self {
        Self(self.0, [self.1[1], self.1[0]])
    }

    fn block(self) -> StridedBlock {
        StridedBlock {
            address: self.0.0.cast(),
            row_stride: self.1[0],
            column_stride: self.1[1],
        }
    }
}

/// # Safety
///
/// The contract of `Primitive::Matmul`, and `T` is the operands' type.
pub(super) unsafe fn floats<T: Real>(
    a: &RawOperand<'_>,
    b: &RawOperand<'_>,
    c: &RawOperand<'_>,
    finish: BlockEpilogue<'_>,
    level: SimdLevel,
    threads: &dyn Threads,
) -> Result<()> {
    let (kernels, stack) = (MicroKernels::<T>::new(level), c.shape.len() - 2);
    let batch: usize = c.shape[..stack].iter().product();
    // An axis of length 1 is as contiguous as can be.
    let strides = |operand: &RawOperand<'_>| {
        [stack, stack + 1].map(|axis| {
            if operand.shape[axis] == 1 {
                1
            } else {
                operand.strides[axis]
            }
        })
    };
    let (m, n, k) = (c.shape[stack], c.shape[stack + 1], a.shape[stack + 1]);
    let plan = MatmulPlan::new(
        kernels,
        batch,
        MatmulShape {
            m,
            n,
            k,
            a: strides(a),
            b: strides(b),
            c: strides(c),
        },
    );
    let (a, b) = if plan.is_transposed { (b, a) } else { (a, b) };
    let MatmulShape { m, n, .. } = plan.product;
    let cost = (batch * (m + 4) * (n + 4)).saturating_mul(k + 8) / 2;
    let [row_parts, mut column_parts] =
        cut(&plan, parts_wanted(batch * plan.shares, cost, threads));
    let is_symmetric = m >= LEAST_SYMMETRIC && are_transposes(a, b);
    if is_symmetric {
        column_parts = column_parts.max((n / 32).min(8));
    }
    let finishes_blocks = plan.shares == 1 && !is_symmetric;
    let sums = Shares::new(Address::of(c), batch * m * n, plan.shares)?;
    let pieces = plan.shares * row_parts * column_parts;

    try_share(batch * pieces, cost, threads, &|items| {
        let mut worker = Worker::new(kernels, level, &plan, n.div_ceil(column_parts));
        for item in items {
            let (layer, piece) = (item / pieces, item % pieces);
            let (share, ranges) = if pieces == 1 {
                (0, [0..m, 0..n, 0..k])
            } else {
                let (share, block) = (piece % plan.shares, piece / plan.shares);
                let mut rows = part_by(ROWS, m, row_parts, block / column_parts);
                // From the right, where the blocks of an upper triangle are the largest.
                let nth = column_parts - 1 - block % column_parts;
                let columns = part_by(kernels.lanes, n, column_parts, nth);
                if is_symmetric {
                    rows.end = columns.end.clamp(rows.start, rows.end);
                }
                if rows.is_empty() {
                    continue;
                }
                (
                    share,
                    [rows, columns, part_by(plan.depth, k, plan.shares, share)],
                )
            };
            let matrix = |operand: &RawOperand<'_>, strides| {
                Matrix(
                    Address::of(operand).step(1, offset_of(operand, stack, layer)),
                    strides,
                )
            };
            let c = Matrix(sums.of(share).plus(layer * m * n), plan.product.c);
            let mut block = [layer..layer + 1, ranges[0].clone(), ranges[1].clone()];
            block[1..].rotate_left(plan.is_transposed.into());
            // SAFETY: these are parts of the operands, and no other item has this part of the sums.
            unsafe {
                worker.multiply(
                    matrix(a, plan.product.a),
                    matrix(b, plan.product.b),
                    c,
                    ranges,
                )?;
                if finishes_blocks {
                    finish.block(block)?;
                }
            }
        }
        Ok(())
    })?;
    // SAFETY: each share has written all its sums, or at least the upper triangles.
    unsafe {
        sums.total(threads);
        for layer in (0..batch).filter(|_| is_symmetric) {
            let matrix = Matrix(Address::<T>::of(c).plus(layer * m * n), plan.product.c);
            mirror(matrix, n, level, threads);
        }
        if finishes_blocks {
            Ok(())
        } else {
            finish.whole(threads)
        }
    }
}

/// Whether the two are the same matrices, with rows and columns exchanged.
fn are_transposes(a: &RawOperand<'_>, b: &RawOperand<'_>) -> bool {
    let axes = |it: &RawOperand<'_>, axis: usize| (it.shape[axis], it.strides[axis]);
    let stack = a.shape.len() - 2;
    let other = |axis: usize| {
        if axis < stack {
            axis
        } else {
            2 * stack + 1 - axis
        }
    };
    a.address == b.address && (0..stack + 2).all(|axis| axes(a, axis) == axes(b, other(axis)))
}

/// Copies a square matrix's upper triangle to its lower one.
///
/// # Safety
///
/// The matrix is valid, and nothing else touches it.
unsafe fn mirror<T: Real>(
    matrix: Matrix<T>,
    order: usize,
    level: SimdLevel,
    threads: &dyn Threads,
) {
    const STRIP: usize = 16;
    let copy = |row: usize, column: usize, [rows, columns]: [usize; 2]| {
        let (from, to) = (
            matrix.transposed().from(row, column),
            matrix.from(row, column),
        );
        let (from, to) = (from.block(), to.block());
        // SAFETY: each block lies below the diagonal, where it is one thread's, and is read above it.
        unsafe {
            copy::select(level, size_of::<T>())(&Copy2d {
                from,
                to,
                rows,
                columns,
            })
        }
    };
    share(
        order.div_ceil(STRIP),
        order * order * 2,
        threads,
        &|strips| {
            for top in strips.map(|strip| strip * STRIP) {
                let height = STRIP.min(order - top);
                if top > 0 {
                    copy(top, 0, [height, top]);
                }
                (1..height).for_each(|row| copy(top + row, top, [1, row]));
            }
        },
    );
}

/// Into how many parts the rows and the columns are cut, to have at least `wanted` blocks if that
/// is worth it. Cutting the rows would repeat any packing of `b`.
fn cut(plan: &MatmulPlan, wanted: usize) -> [usize; 2] {
    let MatmulShape { m, n, .. } = plan.product;
    if wanted == 1 && m <= plan.block[0] && n <= plan.block[1] {
        return [1, 1];
    }
    let parts = |length: usize, axis: usize, wanted: usize| {
        let needed = length.div_ceil(plan.block[axis]);
        let parts = needed.next_multiple_of(wanted);
        if length.div_ceil(plan.least_block[axis]) >= parts {
            parts
        } else {
            needed
        }
    };
    if !plan.packs_b && m >= n && wanted > 1 {
        // This repeats nothing and keeps each block contiguous, so more blocks only even the load.
        let columns = parts(n, 1, 1);
        let rows = parts(m, 0, if m >= 64 * wanted { 4 * wanted } else { wanted });
        if rows * columns >= wanted {
            return [rows, columns];
        }
    }
    let columns = parts(n, 1, wanted.div_ceil(m.div_ceil(plan.block[0])));
    [parts(m, 0, wanted.div_ceil(columns)), columns]
}

/// One thread's means of computing blocks.
struct Worker<'a, T: 'static> {
    kernels: &'a MicroKernels<T>,
    level: SimdLevel,
    plan: &'a MatmulPlan,
    /// The distance between the contiguous lines of `b`, packed or not, and where each starts.
    b_pitch: isize,
    b_lines: SmallVec<[isize; 256]>,
    scratch: [Scratch<T>; 3],
}

impl<'a, T: Real> Worker<'a, T> {
    /// For blocks of about `columns`.
    #[inline(always)]
    fn new(
        kernels: &'a MicroKernels<T>,
        level: SimdLevel,
        plan: &'a MatmulPlan,
        columns: usize,
    ) -> Self {
        let columns = columns + kernels.lanes;
        let (lines, length, stride) = match plan.method {
            MatmulMethod::Outer => (plan.depth, columns, plan.product.b[0]),
            MatmulMethod::Dots => (columns, plan.depth, plan.product.b[1]),
        };
        let b_pitch = if plan.packs_b {
            pitch::<T>(length)
        } else {
            stride
        };
        let b_lines = (0..lines as isize)
            .map(|line| line.wrapping_mul(b_pitch))
            .collect();
        Self {
            kernels,
            level,
            plan,
            b_pitch,
            b_lines,
            scratch: [(); 3].map(|()| Scratch::new()),
        }
    }

    /// Writes the sums over `terms` to one block of `c`.
    #[inline(always)]
    unsafe fn multiply(
        &mut self,
        a: Matrix<T>,
        b: Matrix<T>,
        c: Matrix<T>,
        [rows, columns, terms]: [Range<usize>; 3],
    ) -> Result<()> {
        let (plan, level, [for_a, for_b, for_c]) = (self.plan, self.level, &mut self.scratch);
        let (m, n, c) = (rows.len(), columns.len(), c.from(rows.start, columns.start));
        // SAFETY: `floats` passes ranges within the validated shapes of `a`, `b` and `c`, and gives
        // this block of `c` to this thread alone. Each packed copy goes to scratch that was just
        // reserved for its shape, and `b_lines` has the pitch of whichever `b` is read.
        unsafe {
            let copy = |from: Matrix<T>, to: Matrix<T>, [rows, columns]: [usize; 2]| {
                let (from, to) = (from.block(), to.block());
                copy::select(level, size_of::<T>())(&Copy2d {
                    from,
                    to,
                    rows,
                    columns,
                });
            };
            let pack =
                |from, shape: [usize; 2], pitch: isize, scratch: &mut Scratch<T>| -> Result<_> {
                    let to = Matrix(scratch.reserve(shape[0] * pitch as usize)?, [pitch, 1]);
                    copy(from, to, shape);
                    Ok(to)
                };
            let packs_c = plan.method == MatmulMethod::Outer && c.1[1] != 1;
            let sums = if packs_c {
                Matrix(
                    for_c.reserve(m * pitch::<T>(n) as usize)?,
                    [pitch::<T>(n), 1],
                )
            } else {
                c
            };
            let (mut term, mut start) = (terms.start, Start::Zero);
            while term < terms.end {
                let depth = plan.depth.min(terms.end - term);
                let b = b.from(term, columns.start);
                let next = plan.depth.min(terms.end - term - depth);
                let upcoming = (plan.packs_b && next > 0).then(|| {
                    let (shape, stride) = if b.1[1] == 1 {
                        ([next, n], b.1[0])
                    } else {
                        ([n, next], b.1[1])
                    };
                    Prefetcher::new(b.from(depth, 0).0, shape, stride, self.kernels.tiles(m, n))
                });
                let b = match plan.method {
                    _ if !plan.packs_b => b,
                    MatmulMethod::Outer => pack(b, [depth, n], self.b_pitch, for_b)?,
                    MatmulMethod::Dots => pack(b.transposed(), [n, depth], self.b_pitch, for_b)?,
                };
                let mut row = 0;
                while row < m {
                    let height = if plan.packs_a {
                        PACKED_ROWS.min(m - row)
                    } else {
                        m
                    };
                    let (a, c) = (a.from(rows.start + row, term), sums.from(row, 0));
                    let a = match plan.method {
                        _ if !plan.packs_a => a,
                        MatmulMethod::Outer => {
                            pack(a.transposed(), [depth, height], pitch::<T>(height), for_a)?
                                .transposed()
                        }
                        MatmulMethod::Dots => pack(a, [height, depth], pitch::<T>(depth), for_a)?,
                    };
                    match plan.method {
                        MatmulMethod::Outer => self.kernels.outer(&Outer {
                            rows: height,
                            columns: n,
                            a: a.0,
                            a_strides: a.1,
                            b: b.0,
                            b_rows: &self.b_lines[..depth],
                            c: c.0,
                            c_stride: c.1[0],
                            start,
                            upcoming: upcoming.as_ref(),
                        }),
                        MatmulMethod::Dots => self.kernels.dots(&Dots {
                            rows: height,
                            depth,
                            a: a.0,
                            a_stride: a.1[0],
                            b: b.0,
                            b_rows: &self.b_lines[..n],
                            c: c.0,
                            c_strides: c.1,
                            start,
                        }),
                    }
                    row += height;
                }
                (term, start) = (term + depth, Start::Result);
            }
            if packs_c {
                copy(sums, c, [m, n]);
            }
        }
        Ok(())
    }
}

/// The distance between packed lines: an odd number of cache lines, which spreads them over the
/// sets of the cache.
fn pitch<T>(length: usize) -> isize {
    let line = 64 / size_of::<T>();
    ((length.div_ceil(line) | 1) * line) as isize
}

/// # Safety
///
/// The contract of `Primitive::Matmul`, for `int64`.
pub(super) unsafe fn integers(
    a: &RawOperand<'_>,
    b: &RawOperand<'_>,
    c: &RawOperand<'_>,
    threads: &dyn Threads,
) {
    let stack = c.shape.len() - 2;
    let (m, n, k) = (c.shape[stack], c.shape[stack + 1], a.shape[stack + 1]);
    let rows = Line::<i64>::count(c);
    share(rows, (rows * n).saturating_mul(k), threads, &|rows| {
        for row in rows {
            let (factors, mut terms) = (Line::<i64>::new(a, row), Line::<i64>::new(b, row / m * k));
            // SAFETY: the lines are the operands' own, and that of `c` is contiguous and this item's.
            unsafe {
                let totals = std::slice::from_raw_parts_mut(Line::<i64>::new(c, row).first, n);
                totals.fill(0);
                for depth in 0..k {
                    let factor = *factors.at(depth);
                    for (column, total) in totals.iter_mut().enumerate() {
                        *total = total.plus(factor.times(*terms.at(column)));
                    }
                    terms.first = terms.first.wrapping_offset(b.strides[stack]);
                }
            }
        }
    });
}
