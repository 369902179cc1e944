//! Convolution and its two gradients, as matrix products with the patches that the windows cover.
//!
//! The patches are made a block at a time. Groups of few channels, as in a depthwise convolution,
//! would make tiny products, and have direct kernels instead.

use std::ops::Range;

use ndweave_kernel::{ConvOperand, Reduce, WindowParams};
use ndweave_layout::{Result, Strides};

use super::tensor::{DeviceArray, evaluate, reduce};
use super::windows::{Geometry, WindowArgs};
use crate::driver::LaunchGrid;
use crate::driver::blas::{Gemm, Matrices};
use crate::job::{Job, is_wide};

/// The most scratch memory for a block, unless a single window needs more.
const BLOCK_BYTES: usize = 128 << 20;
/// Channels times features in a group, up to which the direct kernels serve.
const DIRECT_UP_TO: usize = 16;

struct GpuConvolution<'a> {
    job: &'a Job,
    geometry: Geometry<'a>,
    image: &'a DeviceArray,
    filters: &'a DeviceArray,
    output_map: &'a DeviceArray,
    groups: usize,
    wanted: ConvOperand,
}

/// One operand of the products of a block: a matrix for each image and group.
#[derive(Clone, Copy)]
struct GemmOperand {
    address: *mut u8,
    /// From image to image, and from group to group.
    between: [usize; 2],
    strides: [usize; 2],
}

impl GemmOperand {
    fn transposed(self) -> Self {
        Self {
            strides: [self.strides[1], self.strides[0]],
            ..self
        }
    }
}

/// # Safety
///
/// The contract of `Primitive::Convolve`.
pub unsafe fn run(
    job: &Job,
    inputs: &[DeviceArray],
    output: &DeviceArray,
    (window_params, groups, wanted): (&[WindowParams], usize, ConvOperand),
) -> Result<()> {
    let [image, filters, output_map] = match wanted {
        ConvOperand::Image => [output, &inputs[0], &inputs[1]],
        ConvOperand::Filters => [&inputs[0], output, &inputs[1]],
        ConvOperand::Output => [&inputs[0], &inputs[1], output],
    };
    // A window's patches have fewer elements than the filters.
    let geometry = Geometry::new(job, image, output_map, window_params, filters.size());
    let is_huge = [geometry.windows(), filters.size()]
        .into_iter()
        .any(is_wide);
    let is_narrow = groups > 1 && filters.shape[0] / groups * filters.shape[1] <= DIRECT_UP_TO;
    let this = GpuConvolution {
        job,
        geometry,
        image,
        filters,
        output_map,
        groups,
        wanted,
    };
    // SAFETY: `validate` checked that the three arrays are dense and agree with the groups and the
    // kernel size, as both methods assume. It also checked that a bias has a value for each
    // position of the output's second axis; it is repeated along the others.
    unsafe {
        if is_narrow || is_huge {
            this.directly()
        } else {
            this.by_products()
        }?;
        let Some(bias) = inputs.get(2) else {
            return Ok(());
        };
        let strides: Strides = (0..output.shape.len())
            .map(|axis| (axis == 1).into())
            .collect();
        let bias = bias.view(&output.shape, &strides);
        evaluate(job, &[output.into(), (&bias).into()], output, |x| {
            x[0] + x[1]
        })
    }
}

impl GpuConvolution<'_> {
    unsafe fn directly(&self) -> Result<()> {
        let Self {
            geometry,
            image,
            filters,
            output_map,
            groups,
            ..
        } = self;
        let mixing =
            |to: &DeviceArray, plane: usize, from: &DeviceArray, other: &DeviceArray| WindowArgs {
                to: to.address,
                from: from.address,
                other: other.address,
                plane,
                planes: to.shape[1],
                group: to.shape[1] / groups,
                first: from.shape[1] / groups,
                sources: from.shape[1],
                count: to.size(),
            };
        let (pixels, windows) = (geometry.pixels(), geometry.windows());
        // SAFETY: `validate` checked that the operands are dense and agree with each other, and the
        // geometry comes from their shapes.
        unsafe {
            match self.wanted {
                ConvOperand::Output => {
                    geometry.launch("FORWARD", mixing(output_map, windows, image, filters))
                }
                ConvOperand::Image => {
                    geometry.launch("IMAGE", mixing(image, pixels, output_map, filters))
                }
                ConvOperand::Filters => {
                    let (count, weights) = (output_map.shape[0] * windows, filters.size());
                    let shares = (4096 / weights)
                        .min(count / (4 * LaunchGrid::THREADS))
                        .max(1);
                    let partials = DeviceArray::new(self.job, &[shares, weights], filters.dtype)?;
                    let grid = LaunchGrid {
                        blocks: [weights, shares],
                        ..LaunchGrid::of_blocks(0)
                    };
                    let call = WindowArgs {
                        to: partials.address,
                        count,
                        ..mixing(output_map, windows, image, output_map)
                    };
                    geometry.launch_on(grid, "FILTERS", call)?;
                    self.add_up(&partials)
                }
            }
        }
    }

    /// Makes the filters the sum of the rows of `partials`.
    unsafe fn add_up(&self, partials: &DeviceArray) -> Result<()> {
        let sum = (
            Reduce::Sum,
            &self.filters.view(&[1, self.filters.size()], &[0, 1]),
        );
        // SAFETY: the filters are dense, and as long as a row.
        unsafe { reduce(self.job, &partials.shape, &[partials.into()], sum, |x| x[0]) }
    }

    unsafe fn by_products(&self) -> Result<()> {
        let Self {
            job,
            geometry,
            image,
            filters,
            ..
        } = self;
        let (batch, windows, dtype) = (image.shape[0], geometry.windows(), image.dtype);
        let (room, depth) = (BLOCK_BYTES / dtype.size(), self.groups * self.depth());
        // Where each pixel is its own window, the image is its patches.
        let needs_patches = !geometry.is_pointwise;
        let needs_partials = self.wanted == ConvOperand::Filters;
        let length = if needs_patches {
            (room / depth).clamp(1, windows)
        } else {
            windows
        };
        let each = usize::from(needs_patches) * depth * length
            + usize::from(needs_partials) * filters.size();
        let most = if length < windows {
            1
        } else {
            (room / each.max(1)).clamp(1, batch)
        };
        let images = batch.div_ceil(batch.div_ceil(most));
        let new = |is_needed: bool, shape: &[usize]| {
            is_needed
                .then(|| DeviceArray::new(job, shape, dtype))
                .transpose()
        };
        let patches = new(needs_patches, &[images, depth, length])?;
        let partials = new(needs_partials && images > 1, &[images, filters.size()])?;
        let weights = partials.as_ref().unwrap_or(filters);
        // SAFETY: each block is clipped to the batch and the windows of the arrays that `run` was
        // given, and the scratch above has room for the largest block.
        unsafe {
            for first in (0..batch).step_by(images) {
                for start in (0..windows).step_by(length) {
                    let block = [
                        first..batch.min(first + images),
                        start..windows.min(start + length),
                    ];
                    self.block(block, patches.as_ref(), weights)?;
                }
            }
            partials.map_or(Ok(()), |partials| self.add_up(&partials))
        }
    }

    /// The length of one filter.
    fn depth(&self) -> usize {
        self.filters.size() / self.filters.shape[0]
    }

    /// `weights` are the filters, or a sum for each image of a block.
    unsafe fn block(
        &self,
        [images, windows]: [Range<usize>; 2],
        patches: Option<&DeviceArray>,
        weights: &DeviceArray,
    ) -> Result<()> {
        let Self {
            geometry,
            image,
            output_map,
            groups,
            wanted,
            ..
        } = self;
        let (depth, features, length) = (self.depth(), output_map.shape[1] / groups, windows.len());
        let (planes, pixels, all) = (
            images.len() * image.shape[1],
            geometry.pixels(),
            geometry.windows(),
        );
        let stacked = |address, rows: usize, row: usize| GemmOperand {
            address,
            between: [groups * rows * row, rows * row],
            strides: [row, 1],
        };
        let in_image = image.at((images.start * image.shape[1] * pixels) as isize);
        let in_output_map =
            output_map.at((images.start * output_map.shape[1] * all + windows.start) as isize);
        let x = stacked(patches.map_or(in_image, |it| it.address), depth, length);
        let y = stacked(in_output_map, features, all);
        let mut w = stacked(weights.address, features, depth);
        if *wanted != ConvOperand::Filters {
            w.between[0] = 0;
        }
        let moving = |to, from, plane: usize| WindowArgs {
            to,
            from,
            plane,
            first: windows.start,
            sources: length,
            count: planes * plane,
            ..WindowArgs::default()
        };
        let product = |factors, sizes, adds| {
            // SAFETY: each factor lies in its array.
            unsafe { self.multiply(images.len(), factors, sizes, adds) }
        };
        if patches.is_some() && *wanted != ConvOperand::Image {
            // SAFETY: the patches have room for the block.
            unsafe { geometry.launch("PATCH", moving(x.address, in_image, length))? };
        }
        match wanted {
            ConvOperand::Output => product([w, x, y], [features, length, depth], false),
            ConvOperand::Filters => {
                let adds = images.start + windows.start > 0;
                product([y, x.transposed(), w], [features, depth, length], adds)
            }
            ConvOperand::Image => {
                product([w.transposed(), y, x], [depth, length, features], false)?;
                // SAFETY: the product just queued fills the patches of this block, and the kernel
                // adds them only to this block's images, which lie within the output.
                patches.map_or(Ok(()), |_| unsafe {
                    geometry.launch("UNPATCH", moving(in_image, x.address, pixels))
                })
            }
        }
    }

    /// Batches over the images or the groups, whichever are more, and loops over the others.
    unsafe fn multiply(
        &self,
        images: usize,
        factors: [GemmOperand; 3],
        sizes: [usize; 3],
        adds: bool,
    ) -> Result<()> {
        let (counts, dtype) = ([images, self.groups], self.image.dtype);
        let batched = usize::from(counts[1] > counts[0]);
        (0..counts[1 - batched]).try_for_each(|call| {
            let [a, b, c] = factors.map(|it| Matrices {
                address: (it.address).wrapping_add(call * it.between[1 - batched] * dtype.size()),
                between: it.between[batched] as isize,
                strides: it.strides.map(|stride| stride as isize),
            });
            // SAFETY: `block` passes factors that lie within the convolution's arrays or its
            // scratch for these sizes and counts, and only the last of them is written.
            unsafe {
                self.job.multiply(&Gemm {
                    dtype,
                    batch: counts[batched],
                    sizes,
                    a,
                    b,
                    c,
                    adds,
                })
            }
        })
    }
}
