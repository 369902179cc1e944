//! Matrix products: the output is cut into tiles, and each is one serial call to the `gemm` crate.
//!
//! The cut follows from the shapes alone, so a result does not depend on the number of threads.

use ndweave_kernel::{Operand, Threads};
use ndweave_layout::{DType, Result, error};

use super::offset_of;

use crate::copy::Block;
use crate::grid::{part, share};
use crate::wide::Wide;

/// `c = a b`, where `a` has `m` rows and `k` columns, and `b` has `n` columns.
#[derive(Clone, Copy)]
struct Product {
    a: Block,
    b: Block,
    c: Block,
    m: usize,
    n: usize,
    k: usize,
}

pub(super) unsafe fn run(
    a: &Operand<'_>,
    b: &Operand<'_>,
    c: &Operand<'_>,

    threads: &dyn Threads,
) -> Result<()> {
    let multiply: unsafe fn(Product) = match a.dtype {
        DType::F32 => floats::<f32>,
        DType::F64 => floats::<f64>,
        DType::I64 => integers,
        dtype => {
            return Err(error!(
                DType,
                "there is no CPU kernel for a product of {dtype}"
            ));
        }
    };
    let stack = c.shape.len() - 2;
    let (m, n, k) = (c.shape[stack], c.shape[stack + 1], a.shape[stack + 1]);
    let batch: usize = c.shape[..stack].iter().product();
    let long_side_is_contiguous = if m >= n {
        a.strides[stack]
    } else {
        b.strides[stack + 1]
    } == 1;
    let (row_parts, column_parts) = cut(batch, m, n, k, long_side_is_contiguous);
    let tiles = row_parts * column_parts;
    let cost = (batch * m * n).saturating_mul(k);
    // Whole vectors of columns in every tile but the last.
    let columns_of = |index| {
        let groups = part(n.div_ceil(16), column_parts, index);
        groups.start * 16..n.min(groups.end * 16)
    };
    share(batch * tiles, cost, threads, &|items| {
        for item in items {
            let block = |operand: &Operand<'_>, row: usize, column: usize| {
                let (row_stride, column_stride) =
                    (operand.strides[stack], operand.strides[stack + 1]);
                let within = row as isize * row_stride + column as isize * column_stride;
                let offset = offset_of(operand, stack, item / tiles) + within;
                Block {
                    address: operand.address,
                    row_stride,
                    column_stride,
                }
                .moved(offset, operand.dtype.size())
            };
            let (rows, columns) = (
                part(m, row_parts, item % row_parts),
                columns_of(item % tiles / row_parts),
            );
            let (a, b, c) = (
                block(a, rows.start, 0),
                block(b, 0, columns.start),
                block(c, rows.start, columns.start),
            );
            // SAFETY: the blocks are parts of the operands, and no other item has this part of `c`.
            unsafe {
                multiply(Product {
                    a,
                    b,
                    c,
                    m: rows.len(),
                    n: columns.len(),
                    k,
                })
            };
        }
    });
    Ok(())
}

/// Into how many parts the rows and the columns are cut. Every cut repeats the packing of one
/// operand, so the more tiles there are already, the larger a tile must be to be cut again.
fn cut(
    batch: usize,
    m: usize,
    n: usize,
    k: usize,
    long_side_is_contiguous: bool,
) -> (usize, usize) {
    let (mut row_parts, mut column_parts) = (1, 1);
    loop {
        let (rows, columns, tiles) = (
            m / row_parts,
            n / column_parts,
            batch * row_parts * column_parts,
        );
        let work = (rows * columns).saturating_mul(k);
        let is_thin = rows.min(columns) < 16;
        let worth = if is_thin {
            1 << 16
        } else {
            (1usize << 19)
                .saturating_mul(tiles.saturating_pow(4))
                .min(1 << 30)
        };
        // A thin product streams its large operand, which must not be cut into short runs.
        let shortest = if is_thin && long_side_is_contiguous {
            1024
        } else {
            64
        };
        if work < worth || rows.max(columns) < shortest {
            return (row_parts, column_parts);
        }
        *(if rows >= columns {
            &mut row_parts
        } else {
            &mut column_parts
        }) *= 2;
    }
}

unsafe fn floats<T: Wide>(Product { a, b, c, m, n, k }: Product) {
    // SAFETY: the blocks have those shapes, and `c` is clear of the others.
    unsafe {
        gemm::gemm::<T>(
            m,
            n,
            k,
            c.address.cast(),
            c.column_stride,
            c.row_stride,
            false,
            a.address.cast(),
            a.column_stride,
            a.row_stride,
            b.address.cast(),
            b.column_stride,
            b.row_stride,
            T::ZERO,
            T::ONE,
            false,
            false,
            false,
            gemm::Parallelism::None,
        );
    }
}

unsafe fn integers(Product { a, b, c, m, n, k }: Product) {
    for row in 0..m {
        // SAFETY: the blocks have those shapes, and the rows of `c` are contiguous.
        unsafe {
            let totals = std::slice::from_raw_parts_mut(c.at::<i64>(row, 0), n);
            totals.fill(0);
            for depth in 0..k {
                let factor = *a.at::<i64>(row, depth);
                for (column, total) in totals.iter_mut().enumerate() {
                    *total = total.plus(factor.times(*b.at(depth, column)));
                }
            }
        }
    }
}
