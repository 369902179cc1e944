//! Resampling images to another height and width, and its adjoint.

use ndweave_kernel::{RawOperand, Resampling, Threads};
use ndweave_layout::Result;

use super::micro::Real;
use super::{try_share, with_capacity};

pub(super) fn add_scaled<T: Real>(sums: &mut [T], values: &[T], weight: T) {
    for (sum, &value) in sums.iter_mut().zip(values) {
        *sum += weight * value;
    }
}

/// The pixels `first..=last` that make one new pixel. The last has a weight of its own.
#[derive(Clone, Copy)]
struct PixelSpan<T> {
    first: usize,
    last: usize,
    weight: T,
    last_weight: T,
}

impl<T: Real> PixelSpan<T> {
    /// One for each pixel of an axis whose length goes from `old` to `new`.
    fn all(resampling: Resampling, old: usize, new: usize) -> Result<Vec<Self>> {
        let window = |first, last, weight, last_weight| Self {
            first,
            last,
            weight: T::of(weight),
            last_weight: T::of(last_weight),
        };
        let between = |position: f64| {
            let position = position.clamp(0.0, (old - 1) as f64);
            let (first, last) = (position as usize, position.ceil() as usize);
            let gap = last as f64 - position;
            window(first, last, gap, 1.0 - gap)
        };
        let mut windows = with_capacity(new)?;
        windows.extend((0..new).map(|at| match resampling {
            Resampling::Mean => {
                let edge = |at: usize| at as u128 * old as u128;
                let first = (edge(at) / new as u128) as usize;
                let end = edge(at + 1).div_ceil(new as u128) as usize;
                let weight = ((end - first) as f64).recip();
                window(first, end - 1, weight, weight)
            }
            _ if new == 1 => between(0.0),
            Resampling::Corners => between(at as f64 * (old - 1) as f64 / (new - 1) as f64),
            Resampling::Centres => between((at as f64 + 0.5) * old as f64 / new as f64 - 0.5),
        }));
        Ok(windows)
    }

    #[inline(always)]
    fn for_each(&self, mut tap: impl FnMut(usize, T)) {
        // Bilinear windows have two pixels, and a loop would cost more than they do.
        if self.last == self.first + 1 {
            tap(self.first, self.weight);
        } else {
            (self.first..self.last).for_each(|at| tap(at, self.weight));
        }
        tap(self.last, self.last_weight);
    }
}

/// # Safety
///
/// The contract of `Primitive::Resample`, and `T` is the operands' type.
pub(super) unsafe fn resample<T: Real>(
    input: &RawOperand<'_>,
    output: &RawOperand<'_>,
    (resampling, adjoint): (Resampling, bool),
    threads: &dyn Threads,
) -> Result<()> {
    let (old, new) = if adjoint {
        (output.shape, input.shape)
    } else {
        (input.shape, output.shape)
    };
    let rows = PixelSpan::<T>::all(resampling, old[2], new[2])?;
    let columns = PixelSpan::<T>::all(resampling, old[3], new[3])?;
    let (planes, width) = (old[0] * old[1], old[3]);
    let plane = |operand: &RawOperand<'_>, index: usize| {
        let size = operand.shape[2] * operand.shape[3];
        std::ptr::slice_from_raw_parts_mut(
            operand.address.cast::<T>().wrapping_add(index * size),
            size,
        )
    };
    let cost = planes.saturating_mul(2 * old[2] * old[3] + 16 * new[2] * new[3]);
    try_share(planes, cost, threads, &|planes| {
        // A row of the new height and the old width.
        let mut line = with_capacity(width)?;
        line.resize(width, T::ZERO);
        for index in planes {
            // SAFETY: the operands are dense, and this plane of the output is this item's own.
            let (from, to) = unsafe { (&*plane(input, index), &mut *plane(output, index)) };
            if adjoint {
                to.fill(T::ZERO);
                for (row, values) in rows.iter().zip(from.chunks_exact(new[3])) {
                    line.fill(T::ZERO);
                    for (column, &value) in columns.iter().zip(values) {
                        column.for_each(|x, weight| line[x] += weight * value);
                    }
                    row.for_each(|y, weight| add_scaled(&mut to[y * width..], &line, weight));
                }
                continue;
            }
            for (row, values) in rows.iter().zip(to.chunks_exact_mut(new[3])) {
                line.fill(T::ZERO);
                row.for_each(|y, weight| add_scaled(&mut line, &from[y * width..], weight));
                for (column, value) in columns.iter().zip(values) {
                    let mut sum = T::ZERO;
                    column.for_each(|x, weight| sum += weight * line[x]);
                    *value = sum;
                }
            }
        }
        Ok(())
    })
}
