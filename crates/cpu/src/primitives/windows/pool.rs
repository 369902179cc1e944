//! Pooling and its adjoint.

use ndweave_kernel::{Operand, Pooled, Slide, Threads};

use super::geometry::{self, Axes, volume};
use super::patches::indices;
use crate::grid::share;
use crate::primitives::micro::{Address, Real};
use crate::wide::Wide;

/// The taps of one window that lie inside the image.
struct Window {
    first: usize,
    shape: [usize; 3],
    strides: [usize; 3],
}

impl Window {
    fn new(axes: &Axes, index: [usize; 3]) -> Self {
        let (mut window, mut stride) = (
            Self {
                first: 0,
                shape: [0; 3],
                strides: [0; 3],
            },
            1usize,
        );
        for (at, axis) in axes.iter().enumerate().rev() {
            let taps = axis.inside(axis.position(index[at], 0), axis.dilation, axis.taps);
            if taps.is_empty() {
                window.shape = [0; 3];
                break;
            }
            window.first += axis.position(index[at], taps.start) as usize * stride;
            (window.shape[at], window.strides[at]) =
                (taps.len(), stride.wrapping_mul(axis.dilation));
            stride *= axis.extent;
        }
        window
    }

    /// Their offsets in the image, in row-major order.
    fn offsets(&self) -> impl Iterator<Item = usize> {
        let (first, strides) = (self.first, self.strides);
        indices(self.shape)
            .map(move |[z, y, x]| first + z * strides[0] + y * strides[1] + x * strides[2])
    }

    fn greatest<T: Real>(&self, guide: &[T]) -> Option<usize> {
        self.offsets().reduce(|best, next| {
            let stays = guide[best] >= guide[next] || Wide::is_nan(guide[best]);
            if stays { best } else { next }
        })
    }
}

/// Calls `body` for each plane, with that of `from`, of the guide if there is one, and of `to`.
unsafe fn for_each_plane<T: Real>(
    inputs: &[Operand<'_>],
    to: &Operand<'_>,
    (axes, rank): (&Axes, usize),
    threads: &dyn Threads,
    body: &(impl Fn(&[T], &[T], &mut [T]) + Sync),
) {
    let leading = to.shape.len() - rank;
    let planes = to.shape[..leading].iter().product::<usize>();
    let plane = |operand: &Operand<'_>, index: usize| {
        let size = operand.shape[leading..].iter().product::<usize>();
        std::ptr::slice_from_raw_parts_mut(Address::<T>::of(operand).plus(index * size).0, size)
    };
    let taps = volume(axes, |axis| axis.taps.min(axis.extent));
    let cost = (planes * volume(axes, |axis| axis.windows)).saturating_mul(taps * 16);
    share(planes, cost, threads, &|planes| {
        for index in planes {
            let (from, guide) = (
                plane(&inputs[0], index),
                plane(&inputs[inputs.len() - 1], index),
            );
            // SAFETY: the operands are dense, and this plane of the output is this item's own.
            unsafe { body(&*from, &*guide, &mut *plane(to, index)) };
        }
    });
}

/// # Safety
///
/// The contract of `Primitive::Pool`, and `T` is the operands' type.
pub(crate) unsafe fn pool<T: Real>(
    inputs: &[Operand<'_>],
    output: &Operand<'_>,
    (pooled, slides): (Pooled, &[Slide]),
    threads: &dyn Threads,
) {
    let axes = geometry::axes(slides, inputs[0].shape, output.shape);
    let body = |image: &[T], guide: &[T], values: &mut [T]| {
        for (index, value) in indices(axes.map(|axis| axis.windows)).zip(values) {
            let window = Window::new(&axes, index);
            *value = match pooled {
                Pooled::Sum => {
                    T::from_total(window.offsets().fold(Wide::ZERO, |total: T::Total, at| {
                        total.plus(image[at].to_total())
                    }))
                }
                Pooled::Greatest => window.greatest(guide).map_or(T::ZERO, |at| image[at]),
            };
        }
    };
    // SAFETY: the caller's promises.
    unsafe { for_each_plane(inputs, output, (&axes, slides.len()), threads, &body) }
}

/// # Safety
///
/// The contract of `Primitive::Unpool`, and `T` is the operands' type.
pub(crate) unsafe fn unpool<T: Real>(
    inputs: &[Operand<'_>],
    output: &Operand<'_>,
    (pooled, slides): (Pooled, &[Slide]),
    threads: &dyn Threads,
) {
    let axes = geometry::axes(slides, output.shape, inputs[0].shape);
    let body = |values: &[T], guide: &[T], image: &mut [T]| {
        image.fill(T::ZERO);
        for (index, &value) in indices(axes.map(|axis| axis.windows)).zip(values) {
            let window = Window::new(&axes, index);
            let add = |at: usize| image[at] = image[at].plus(value);
            match pooled {
                Pooled::Sum => window.offsets().for_each(add),
                Pooled::Greatest => window.greatest(guide).into_iter().for_each(add),
            }
        }
    };
    // SAFETY: the caller's promises.
    unsafe { for_each_plane(inputs, output, (&axes, slides.len()), threads, &body) }
}
