//! Non-maximum suppression (NMS) of boxes that overlap.

use ndweave_kernel::{RawOperand, Threads};
use ndweave_layout::Result;

use super::micro::Real;
use super::{Line, try_share, with_capacity};

/// How many boxes a candidate is compared with at once.
const BLOCK: usize = 16;

/// Left, top, right and bottom of some boxes. NaN marks a free place, and overlaps nothing.
type BoxBatch<T> = [[T; BLOCK]; 4];

fn overlaps_any<T: Real>(
    block: &BoxBatch<T>,
    [left, top, right, bottom]: [T; 4],
    threshold: T,
) -> bool {
    let max = |a: T, b: T| if a > b { a } else { b };
    let min = |a: T, b: T| if a < b { a } else { b };
    let area = |width: T, height: T| max(T::ZERO, width) * max(T::ZERO, height);
    let own = area(right - left, bottom - top);
    let [lefts, tops, rights, bottoms] = block;
    (0..BLOCK).fold(false, |found, at| {
        let shared = area(
            min(right, rights[at]) - max(left, lefts[at]),
            min(bottom, bottoms[at]) - max(top, tops[at]),
        );
        let other = area(rights[at] - lefts[at], bottoms[at] - tops[at]);
        found | (shared / (other + own - shared) > threshold)
    })
}

/// # Safety
///
/// The contract of `Primitive::Nms`, and `T` is the edges' type.
pub(super) unsafe fn nms<T: Real>(
    inputs: &[RawOperand<'_>],
    output: &RawOperand<'_>,
    threshold: f64,
    threads: &dyn Threads,
) -> Result<()> {
    let (lines, length) = (
        Line::<i64>::count(output),
        Line::<i64>::new(output, 0).length,
    );
    let cost = (lines * length).saturating_mul(length * 4);
    let (free, threshold) = ([[T::of(f64::NAN); BLOCK]; 4], T::of(threshold));
    try_share(lines, cost, threads, &|lines| {
        let (mut order, mut blocks) = (
            with_capacity(length)?,
            with_capacity(length.div_ceil(BLOCK))?,
        );
        let mut survivors = with_capacity(length)?;
        for line in lines {
            let edges: [_; 4] = std::array::from_fn(|edge| Line::<T>::new(&inputs[edge], line));
            let [classes, labels, output] =
                [&inputs[4], &inputs[5], output].map(|operand| Line::<i64>::new(operand, line));
            // SAFETY: each position is less than the length of every line, and this line of the
            // output is this item's own.
            unsafe {
                let candidates = (0..length).filter(|&at| *labels.at(at) >= 0);
                order.extend(candidates.map(|at| (*classes.at(at), at)));
                order.sort_unstable();
                for class in order.chunk_by(|a, b| a.0 == b.0) {
                    let before = survivors.len();
                    for &(_, at) in class {
                        let edges = edges.each_ref().map(|edge| *edge.at(at));
                        if blocks
                            .iter()
                            .any(|block| overlaps_any(block, edges, threshold))
                        {
                            continue;
                        }
                        let kept = survivors.len() - before;
                        blocks.resize(kept / BLOCK + 1, free);
                        for (places, edge) in blocks[kept / BLOCK].iter_mut().zip(edges) {
                            places[kept % BLOCK] = edge;
                        }
                        survivors.push(at);
                    }
                    blocks.clear();
                }
                survivors.sort_unstable();
                for at in 0..length {
                    *output.at(at) = survivors.get(at).map_or(-1, |&at| *labels.at(at));
                }
            }
            order.clear();
            survivors.clear();
        }
        Ok(())
    })
}
