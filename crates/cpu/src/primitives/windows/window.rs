//! Pools a single window, in a time that depends only on how much of it lies inside the image.

use std::ops::Range;

use super::geometry::SpatialAxes;
use super::patches::indices;
use crate::wide::Wide;

/// The taps of a window that lie inside a dense image, as a box of contiguous runs.
pub(super) struct PoolWindow {
    first: usize,
    run: usize,
    shape: [usize; 3],
    strides: [usize; 3],
}

impl PoolWindow {
    pub fn new(axes: &SpatialAxes, index: [usize; 3]) -> Self {
        let mut window = Self {
            first: 0,
            run: 1,
            shape: [1; 3],
            strides: [0; 3],
        };
        let mut stride = 1usize;
        for (at, axis) in axes.iter().enumerate().rev() {
            let taps = axis.inside(axis.position(index[at], 0), axis.dilation, axis.kernel_size);
            if taps.is_empty() {
                window.shape = [0; 3];
                break;
            }
            window.first += axis.position(index[at], taps.start) as usize * stride;
            if axis.dilation == 1 && window.run == stride {
                window.run *= taps.len();
            } else {
                (window.shape[at], window.strides[at]) =
                    (taps.len(), stride.wrapping_mul(axis.dilation));
            }
            stride *= axis.extent;
        }
        window
    }

    /// Visits the runs in row-major order.
    #[inline(always)]
    fn for_each_run(&self, mut body: impl FnMut(Range<usize>)) {
        indices(self.shape).for_each(|[z, y, x]| {
            let start =
                self.first + z * self.strides[0] + y * self.strides[1] + x * self.strides[2];
            body(start..start + self.run);
        });
    }

    pub fn sum<T: Wide>(&self, image: &[T]) -> T {
        let mut totals = [T::Total::ZERO; 8];
        self.for_each_run(|run| {
            let (chunks, rest) = image[run].as_chunks::<8>();
            for chunk in chunks {
                totals = std::array::from_fn(|at| totals[at].plus(chunk[at].to_total()));
            }
            totals[0] = rest
                .iter()
                .fold(totals[0], |total, value| total.plus(value.to_total()));
        });
        T::from_total(totals.into_iter().fold(Wide::ZERO, Wide::plus))
    }

    pub fn add<T: Wide>(&self, image: &mut [T], value: T) {
        self.for_each_run(|run| image[run].iter_mut().for_each(|tap| *tap = tap.plus(value)));
    }

    /// The offset of the first NaN, or else of the first greatest value.
    pub fn greatest<T: Wide>(&self, guide: &[T]) -> Option<usize> {
        if self.shape[0] == 0 {
            return None;
        }
        let (mut best, mut greatest) = (self.first, guide[self.first]);
        self.for_each_run(|run| {
            for (at, &value) in run.clone().zip(&guide[run]) {
                if !(greatest >= value || greatest.is_nan()) {
                    (best, greatest) = (at, value);
                }
            }
        });
        Some(best)
    }
}
