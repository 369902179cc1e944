//! Pooling and its adjoint. Small windows are combined a vector at a time from patches; the others,
//! and any whose greatest tap may be padding, one by one.

use std::ops::Range;

use ndweave_kernel::{Operand, Pooled, Slide, Threads};
use ndweave_layout::Result;

use super::Images;
use super::geometry::{self, Axes, Blocks, volume};
use super::patches::{Patches, bundles, indices};
use super::window::Window;
use crate::SimdLevel;
use crate::primitives::micro::{Address, Fold, Kernels, Real, Taps};
use crate::primitives::try_share;

/// Patches are for windows of at most this many taps, which `float32` sums well enough.
const MOST_TAPS: usize = 256;

/// Dense planes, each of which is a channel of one image.
struct Pooling<T: 'static> {
    kernels: &'static Kernels<T>,
    axes: Axes,
    pooled: Pooled,
    /// Whether it is the image that is computed.
    is_adjoint: bool,
    image: Images<T>,
    guide: Images<T>,
    values: Images<T>,
}

/// # Safety
///
/// The contract of `Primitive::Pool`, or of `Unpool` if `is_adjoint`, and `T` is the operands' type.
pub(crate) unsafe fn pool<T: Real>(
    inputs: &[Operand<'_>],
    output: &Operand<'_>,
    (pooled, slides, is_adjoint): (Pooled, &[Slide], bool),
    level: SimdLevel,
    threads: &dyn Threads,
) -> Result<()> {
    let (image, values) = if is_adjoint {
        (output, &inputs[0])
    } else {
        (&inputs[0], output)
    };
    let axes = geometry::axes(slides, image.shape, values.shape);
    let planes: usize = image.shape.iter().rev().skip(slides.len()).product();
    let (extents, windows) = (axes.map(|axis| axis.extent), axes.map(|axis| axis.windows));
    let pooling = Pooling {
        kernels: Kernels::<T>::new(level),
        axes,
        pooled,
        is_adjoint,
        image: Images::dense(Address::of(image), planes, extents),
        guide: Images::dense(Address::of(&inputs[inputs.len() - 1]), planes, extents),
        values: Images::dense(Address::of(values), planes, windows),
    };
    let has_vector_form = is_adjoint || inputs.len() == 1;
    let taps = axes
        .iter()
        .fold(1usize, |taps, axis| taps.saturating_mul(axis.taps));
    let (area, count) = (
        volume(&axes, |axis| axis.extent),
        volume(&axes, |axis| axis.windows),
    );
    let (blocks, bundle) = if has_vector_form && taps <= MOST_TAPS && count > 1 {
        let (blocks, bundle) = bundles(pooling.kernels, 1, &axes);
        (Some(blocks), bundle.min(planes))
    } else {
        (None, (4096 / area).max(1))
    };
    let cost = (planes * count).saturating_mul(taps.min(area) * 4);
    try_share(planes.div_ceil(bundle), cost, threads, &|items| {
        let mut patches = [(); 2].map(|()| Patches::new(pooling.kernels, &axes, bundle));
        for planes in items.map(|item| item * bundle..planes.min((item + 1) * bundle)) {
            // SAFETY: the caller's promises, and no other item has these planes.
            unsafe {
                let is_done = match &blocks {
                    Some(blocks) => pooling.by_vectors(&planes, blocks, &mut patches)?,
                    None => false,
                };
                if !is_done {
                    pooling.one_by_one(&planes);
                }
            }
        }
        Ok(())
    })
}

impl<T: Real> Pooling<T> {
    /// The adjoint adds to the image, which starts as zeros.
    unsafe fn clear(&self, planes: &Range<usize>) {
        if self.is_adjoint {
            let size = planes.len() * self.image.strides[1] as usize;
            // SAFETY: these planes are the caller's to write.
            unsafe { self.image.skip(planes.start).address.0.write_bytes(0, size) };
        }
    }

    /// Returns whether the result can be trusted.
    unsafe fn by_vectors(
        &self,
        planes: &Range<usize>,
        blocks: &Blocks,
        [patches, guides]: &mut [Patches<'_, T>; 2],
    ) -> Result<bool> {
        let [image, guide, values] =
            [self.image, self.guide, self.values].map(|all| all.skip(planes.start));
        let (channels, taps) = (planes.len(), volume(&self.axes, |axis| axis.taps));
        // SAFETY: these planes of the operands are the caller's.
        unsafe {
            self.clear(planes);
            for block in (0..blocks.count()).map(|index| blocks.get(index)) {
                let (fold, padding) = match (self.pooled, self.is_adjoint) {
                    (Pooled::Sum, false) => (Fold::Sum, Some(T::ZERO)),
                    (Pooled::Greatest, false) => (Fold::Greatest, Some(T::LEAST)),
                    (Pooled::Sum, true) => (Fold::SpreadToAll, None),
                    (Pooled::Greatest, true) => (
                        Fold::SpreadToGreatest(guides.gather(guide, channels, &block, T::LEAST)?),
                        None,
                    ),
                };
                let is_sure = self.kernels.fold(&Taps {
                    fold,
                    channels,
                    windows: block.size(),
                    patches: match padding {
                        Some(padding) => patches.gather(image, channels, &block, padding)?,
                        None => patches.zeros(channels, &block)?,
                    },
                    patches_stride: patches.layout.channel,
                    taps: &patches.taps[..taps],
                    values: values.at(block.start_in(0)),
                    values_stride: values.strides[1],
                });
                if !is_sure {
                    return Ok(false);
                }
                if self.is_adjoint {
                    patches.add_back(image, channels, &block)?;
                }
            }
        }
        Ok(true)
    }

    unsafe fn one_by_one(&self, planes: &Range<usize>) {
        let plane_of = |images: &Images<T>, plane| {
            std::ptr::slice_from_raw_parts_mut(
                images.skip(plane).address.0,
                images.strides[1] as usize,
            )
        };
        // SAFETY: these planes of the operands are the caller's, and the output is clear of the rest.
        unsafe {
            self.clear(planes);
            for (number, index) in indices(self.axes.map(|axis| axis.windows)).enumerate() {
                let window = Window::new(&self.axes, index);
                for plane in planes.clone() {
                    let (image, guide) =
                        (plane_of(&self.image, plane), plane_of(&self.guide, plane));
                    let value = self.values.skip(plane).address.plus(number).0;
                    match (self.pooled, self.is_adjoint) {
                        (Pooled::Sum, false) => *value = window.sum(&*image),
                        (Pooled::Sum, true) => window.add(&mut *image, *value),
                        (Pooled::Greatest, false) => {
                            *value = window.greatest(&*guide).map_or(T::ZERO, |at| (*image)[at]);
                        }
                        (Pooled::Greatest, true) => {
                            if let Some(at) = window.greatest(&*guide) {
                                (*image)[at] = (*image)[at].plus(*value);
                            }
                        }
                    }
                }
            }
        }
    }
}
