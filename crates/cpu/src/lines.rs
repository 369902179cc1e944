//! The lines of an operand: its elements along the last axis.

use ndweave_kernel::{RawOperand, Threads};

use crate::grid::share;

/// The offset of the `index`th position, in row-major order, of an operand's first `axes` axes.
pub(crate) fn offset_of(operand: &RawOperand<'_>, axes: usize, mut index: usize) -> isize {
    let mut offset = 0;
    for (&extent, &stride) in operand.shape[..axes].iter().zip(operand.strides).rev() {
        if index == 0 {
            break;
        }
        offset += (index % extent) as isize * stride;
        index /= extent;
    }
    offset
}

/// The elements along an operand's last axis, at one position of the others.
pub(crate) struct Line<T> {
    pub first: *mut T,
    pub stride: isize,
    pub length: usize,
}

// SAFETY: a line only describes memory. Each use of an address is `unsafe`, and answers for races.
unsafe impl<T> Sync for Line<T> {}

impl<T> Line<T> {
    /// How many lines the operand has.
    pub fn count(operand: &RawOperand<'_>) -> usize {
        operand.shape.iter().rev().skip(1).product()
    }

    pub fn new(operand: &RawOperand<'_>, line: usize) -> Self {
        let last = operand.shape.len() - 1;
        let first = operand
            .address
            .cast::<T>()
            .wrapping_offset(offset_of(operand, last, line));
        Self {
            first,
            stride: operand.strides[last],
            length: operand.shape[last],
        }
    }

    #[inline(always)]
    pub fn at(&self, position: usize) -> *mut T {
        self.first.wrapping_offset(position as isize * self.stride)
    }
}

/// Neighbouring lines that are walked together when each on its own would stride through memory.
pub(crate) const BUNDLE: usize = 256;

/// Calls `body` with bundles of lines: the first of the input's and of the output's, how many there
/// are, and the distance between the output's. The input's are adjacent.
pub(crate) fn for_each_bundle<A, B>(
    input: &RawOperand<'_>,
    output: &RawOperand<'_>,
    threads: &dyn Threads,
    body: &(dyn Fn(Line<A>, Line<B>, usize, isize) + Sync),
) {
    let (lines, last) = (Line::<A>::count(input), input.shape.len() - 1);
    if lines == 1 {
        return body(Line::new(input, 0), Line::new(output, 0), 1, 0);
    }
    let side = input.shape[..last].iter().rposition(|&extent| extent > 1);
    let side = side.filter(|&axis| input.strides[axis] == 1 && input.strides[last] != 1);
    let (width, spacing) = side.map_or((1, 0), |axis| (input.shape[axis], output.strides[axis]));
    let per_group = width.div_ceil(BUNDLE);
    let cost = lines.saturating_mul(input.shape[last]).saturating_mul(8);
    share(lines / width * per_group, cost, threads, &|bundles| {
        for bundle in bundles {
            let start = bundle % per_group * BUNDLE;
            let line = bundle / per_group * width + start;
            body(
                Line::new(input, line),
                Line::new(output, line),
                BUNDLE.min(width - start),
                spacing,
            );
        }
    });
}
