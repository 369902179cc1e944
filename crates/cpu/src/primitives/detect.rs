//! Two primitives of object detectors: the search for maxima in ROI pooling, and greedy bipartite
//! matching.

use std::slice;

use ndweave_kernel::{RawOperand, Threads};
use ndweave_layout::Result;

use super::micro::{Address, Real};
use super::{try_share, with_capacity};
use crate::grid::share;

/// # Safety
///
/// The contract of `Primitive::RoiPool`, and `T` is the images' type.
pub(super) unsafe fn roi_pool<T: Real>(
    images: &RawOperand<'_>,
    rectangles: &RawOperand<'_>,
    output: &RawOperand<'_>,
    threads: &dyn Threads,
) {
    let (&[batch, channels, height, width], &[regions, _, bins]) = (images.shape, output.shape)
    else {
        unreachable!("the contract gives the ranks")
    };
    let positions = Address::<i64>::of(output);
    // SAFETY: `validate` checked that both inputs are dense, with these shapes and dtypes.
    let (pixels, rectangles) = unsafe {
        (
            slice::from_raw_parts(
                images.address.cast::<T>(),
                batch * channels * height * width,
            ),
            slice::from_raw_parts(rectangles.address.cast::<[i64; 5]>(), regions * bins),
        )
    };
    let within = |edge: i64, extent: usize| edge.clamp(0, extent as i64) as usize;
    let cost = (regions * channels * bins).saturating_mul(256);
    // One channel stays in cache for all the regions.
    share(channels * regions, cost, threads, &|items| {
        for (channel, region) in items.map(|item| (item / regions, item % regions)) {
            let found = positions.plus((region * channels + channel) * bins);
            for (bin, rectangle) in rectangles[region * bins..][..bins].iter().enumerate() {
                let &[image, top, bottom, left, right] = rectangle;
                let rows = within(top, height)..within(bottom, height);
                let columns = within(left, width)..within(right, width);
                let mut position = -1;
                if (0..batch as i64).contains(&image) && !rows.is_empty() && !columns.is_empty() {
                    let plane = (image as usize * channels + channel) * height * width;
                    let mut best = plane + rows.start * width + columns.start;
                    let mut greatest = T::of(f64::NEG_INFINITY);
                    for row in rows {
                        let first = plane + row * width + columns.start;
                        for (at, &value) in (first..).zip(&pixels[first..][..columns.len()]) {
                            let is_greater = value > greatest;
                            best = std::hint::select_unpredictable(is_greater, at, best);
                            greatest = if is_greater { value } else { greatest };
                        }
                    }
                    position = best as i64;
                }
                // SAFETY: the output is dense, and this line of it is this item's own.
                unsafe { found.plus(bin).0.write(position) };
            }
        }
    });
}

/// # Safety
///
/// The contract of `Primitive::BipartiteMatch`, and `T` is the scores' type.
pub(super) unsafe fn bipartite_match<T: Real>(
    scores: &RawOperand<'_>,
    output: &RawOperand<'_>,
    threshold: f64,
    threads: &dyn Threads,
) -> Result<()> {
    let (stack, &[rows, columns]) = scores.shape.split_last_chunk().expect("it holds matrices");
    let (batch, size) = (stack.iter().product::<usize>(), rows * columns);
    let (scores, partners) = (Address::<T>::of(scores), Address::<i64>::of(output));
    try_share(
        batch,
        (batch * size).saturating_mul(16),
        threads,
        &|items| {
            let (mut is_taken, mut wishes) = (with_capacity(columns)?, with_capacity(rows)?);
            for item in items {
                // SAFETY: the operands are dense, and this line of the output is this item's own.
                let (scores, partners) = unsafe {
                    (
                        slice::from_raw_parts(scores.plus(item * size).0, size),
                        slice::from_raw_parts_mut(partners.plus(item * rows).0, rows),
                    )
                };
                // The best column that is free for a row, and its score.
                let wish = |row: usize, is_taken: &[bool]| {
                    let mut best = (T::of(threshold), None);
                    for (column, &score) in scores[row * columns..][..columns].iter().enumerate() {
                        if score > best.0 && !is_taken[column] {
                            best = (score, Some(column));
                        }
                    }
                    Some((best.0, best.1?, row))
                };
                partners.fill(-1);
                is_taken.clear();
                is_taken.resize(columns, false);
                wishes.extend((0..rows).filter_map(|row| wish(row, &is_taken)));
                while let Some((_, column, row)) = wishes.iter().copied().reduce(|best, next| {
                    let wins = next.0 > best.0 || next.0 == best.0 && next.1 < best.1;
                    if wins { next } else { best }
                }) {
                    (partners[row], is_taken[column]) = (column as i64, true);
                    wishes.retain_mut(|old| match *old {
                        (_, _, other) if other == row => false,
                        (_, wanted, _) if wanted != column => true,
                        (_, _, other) => wish(other, &is_taken).map(|new| *old = new).is_some(),
                    });
                }
            }
            Ok(())
        },
    )
}
