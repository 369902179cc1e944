//! Choosing how to compute a matrix product.

use crate::primitives::micro::{MicroKernels, ROWS, Real};

/// The strides of a matrix's rows and columns.
pub(super) type MatrixStrides = [isize; 2];

/// `c = a b`, where `a` has `m` rows and `k` columns, and `b` has `n` columns.
#[derive(Clone, Copy)]
pub(super) struct MatmulShape {
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub a: MatrixStrides,
    pub b: MatrixStrides,
    pub c: MatrixStrides,
}

impl MatmulShape {
    /// `cᵀ = bᵀ aᵀ`.
    fn transposed(self) -> Self {
        let [a, b, c] = [self.b, self.a, self.c].map(|[rows, columns]| [columns, rows]);
        Self {
            m: self.n,
            n: self.m,
            k: self.k,
            a,
            b,
            c,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum MatmulMethod {
    /// Vectors along the rows of `b` and `c`.
    Outer,
    /// Vectors along the summed axis.
    Dots,
}

/// Everything here that bears on a result's bits follows from shapes and strides alone.
pub(super) struct MatmulPlan {
    pub method: MatmulMethod,
    /// Whether `product` is the transpose of what was asked for.
    pub is_transposed: bool,
    pub product: MatmulShape,
    /// The terms that one call of the kernel sums.
    pub depth: usize,
    /// The most rows and columns in a block of `c`. They follow from the caches, and change no bits.
    pub block: [usize; 2],
    /// The fewest that are worth cutting a block down to.
    pub least_block: [usize; 2],
    /// Into how many parts the summed axis is cut, for threads to share.
    pub shares: usize,
    pub packs_a: bool,
    pub packs_b: bool,
}

impl MatmulPlan {
    pub fn new<T: Real>(kernels: &MicroKernels<T>, batch: usize, asked: MatmulShape) -> Self {
        let mut best = (f32::INFINITY, MatmulMethod::Outer, false);
        for (product, is_transposed) in [(asked, false), (asked.transposed(), true)] {
            for method in [MatmulMethod::Outer, MatmulMethod::Dots] {
                let cycles = cycles(&product, method, kernels.lanes);
                if cycles < best.0 {
                    best = (cycles, method, is_transposed);
                }
            }
        }
        let (_, method, is_transposed) = best;
        let product = if is_transposed {
            asked.transposed()
        } else {
            asked
        };
        let MatmulShape { m, n, k, a, b, .. } = product;
        let (width, kib) = (kernels.tile_width(), 1024 / size_of::<T>());
        // With so few rows, `b` is read about once, and nothing is gained by keeping it in cache.
        let streams = m <= 2 * ROWS;
        let is_spread = |stride: isize| stride.unsigned_abs() >= 2 * kib;
        let (depth, block, least_block, packs_a, packs_b) = match method {
            // A few rows of `b` at a time, each in a long run that the prefetcher follows.
            MatmulMethod::Outer if streams && b[1] == 1 && is_spread(b[0]) => {
                (16, [m, 8 * kib], [m, 2 * kib], false, false)
            }
            MatmulMethod::Outer => (
                256,
                [
                    if product.c[1] == 1 { 1024 } else { 192 },
                    kernels.block_width(256),
                ],
                [2 * ROWS, width],
                a[1] != 1 && is_spread(a[1]) && n > width,
                b[1] != 1 || (!streams && is_spread(b[0])),
            ),
            MatmulMethod::Dots => {
                let depth = if m <= 2 && a[1] == 1 && b[0] == 1 {
                    16 * kib
                } else {
                    4 * kib
                };
                (
                    depth,
                    [96, if streams && b[0] == 1 { 256 } else { 64 }],
                    [2 * ROWS, 16],
                    a[1] != 1,
                    b[0] != 1,
                )
            }
        };
        let blocks = batch * (m / least_block[0]).max(1) * (n / least_block[1]).max(1);
        let shares = if k < 2048 || blocks >= 8 {
            1
        } else {
            (k / depth.max(1024)).clamp(1, 16 / blocks)
        };
        let depth = if k <= depth {
            k
        } else {
            k.div_ceil(k.div_ceil(depth)).next_multiple_of(16)
        };
        Self {
            method,
            is_transposed,
            product,
            depth,
            block,
            least_block,
            shares,
            packs_a,
            packs_b,
        }
    }
}

/// A rough count, in which a vector's multiply-add takes one cycle.
#[inline(always)]
fn cycles(product: &MatmulShape, method: MatmulMethod, lanes: usize) -> f32 {
    let MatmulShape { m, n, k, a, b, c } = *product;
    let vectors = |length: usize| ((length + lanes - 1) >> lanes.trailing_zeros()) as f32;
    // What it takes to make the rows of a matrix contiguous.
    let packing = |rows: usize, columns: usize, strides: MatrixStrides| match strides {
        [_, 1] => 0.0,
        [1, _] if rows.min(columns) >= lanes => 100.0 + 6.0 * rows as f32 * vectors(columns),
        _ => 100.0 + 1.5 * rows as f32 * columns as f32,
    };
    // A small tile waits for its loads or for its last multiply-add.
    let rows = m as f32 + 1.0;
    match method {
        MatmulMethod::Outer => {
            (rows * vectors(n)).max(4.0) * (k as f32 + 3.0) + packing(k, n, b) + packing(m, n, c)
        }
        MatmulMethod::Dots => {
            let per_element = if n < 4 {
                1.5 * vectors(k) + 6.0
            } else {
                1.05 * vectors(k) + 3.0
            };
            rows * n as f32 * per_element + packing(m, k, a) + packing(n, k, [b[1], b[0]])
        }
    }
}
