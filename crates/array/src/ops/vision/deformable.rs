//! Deformable convolution, in which each element of the kernel reads the image at a learnt offset.

use ndweave_layout::{Result, ensure};

use super::IMAGES;
use super::sampling::{bilinear, bilinear_with_edges};
use crate::nn::{Convolution, WindowParams};
use crate::ops::composite::{check_shape, composite, extents, real_dtype, rounded_to};
use crate::{Array, IndexMode};

/// How the elements of a kernel move. The channels are cut into equal groups that move alike.
#[derive(Clone, Copy)]
pub struct Deformation<'a> {
    /// The shift down and then across for each element of the kernel in each group, in pixels. The
    /// shape is (batch, groups * kernel elements * 2, output height, output width).
    pub offsets: &'a Array,
    /// The factor for each value that is read, with half as many channels as the offsets.
    ///
    /// With it this is version 2 of the layer, in which an image fades to 0 over one pixel on every
    /// side. In version 1 it is 0 before its first pixel, and keeps the value of its last for a pixel.
    pub mask: Option<&'a Array>,
    /// The number of groups.
    pub groups: usize,
}

impl Deformation<'_> {
    /// What each element of the kernel reads in each window, as `[batch, groups, channels of a group,
    /// kernel elements * windows]`.
    fn patches(&self, images: &Array, window: [&WindowParams; 2]) -> Result<Array> {
        let [batch, channels, height, width] = extents(images, "x", IMAGES)?;
        let (groups, windows) = (self.groups, &self.offsets.shape()[2..]);
        let kernel = window.map(|it| it.kernel_size);
        let offsets = self.offsets.in_dtype(images.dtype())?;
        let offsets = offsets.reshape(&[&[batch, groups], &kernel[..], &[2], windows].concat())?;
        let flat = [batch, groups, 1, offsets.size() / (batch * groups * 2)];
        let along = |axis: usize| {
            let steps = |count: usize, distance: usize, place: usize| {
                let mut line = [1; 4];
                line[place] = count;
                let steps = Array::arange(0, count, 1, images.dtype())?;
                steps.mul(distance)?.reshape(&line)
            };
            let regular = steps(kernel[axis], window[axis].dilation, axis)?
                .add(steps(windows[axis], window[axis].stride, axis + 2)?)?
                .sub(window[axis].padding)?;
            let shifts = offsets.slice_axis(4, axis..axis + 1)?.squeeze(&[4])?;
            regular.add(shifts)?.reshape(&flat)
        };
        let (rows, columns) = (along(0)?, along(1)?);
        let pixels = images.reshape(&[batch, groups, channels / groups, height * width])?;
        let read = |at: &Array| pixels.take_along_axis(at, 3, IndexMode::Clip);
        if let Some(mask) = self.mask {
            return bilinear([&rows, &columns], [height, width], read)?.mul(mask.reshape(&flat)?);
        }
        let within = |at: &Array, extent: usize| at.ge(0)?.logical_and(at.lt(extent)?);
        let values = bilinear_with_edges([&rows, &columns], [height, width], read)?;
        let is_inside = within(&rows, height)?.logical_and(within(&columns, width)?)?;
        is_inside.select(values, 0)
    }
}

/// The `convolution` of the images `x` with `weight`, whose elements move by `deformation`. The result
/// has the height and width of the offsets.
pub fn deformable_conv(
    x: &Array,
    weight: &Array,
    bias: Option<&Array>,
    convolution: &Convolution,
    deformation: Deformation<'_>,
) -> Result<Array> {
    let Deformation { offsets, mask, .. } = deformation;
    let operands = [x, weight, offsets, mask.unwrap_or(x), bias.unwrap_or(x)];
    composite("deformable_conv", &operands, || {
        let [batch, channels, ..] = extents::<4>(x, "x", IMAGES)?;
        let [filters, _, rows, columns] = extents(weight, "weight", "(filters, channels, ...)")?;
        let [_, _, height, width] = extents(offsets, "offsets", IMAGES)?;
        let (groups, window) = (convolution.groups, &convolution.window_params);
        let divides = |count: usize, groups: usize| groups > 0 && count.is_multiple_of(groups);
        ensure!(
            divides(channels, groups)
                && divides(filters, groups)
                && divides(channels, deformation.groups),
            Shape,
            "{channels} channels and {filters} filters do not fit {groups} groups and {} deformable ones",
            deformation.groups
        );
        ensure!(window.len() == 2, Value, "the kernel must have two axes");
        let kernel = [window[0].kernel_size, window[1].kernel_size];
        let needed = [filters, channels / groups, kernel[0], kernel[1]];
        check_shape(
            weight,
            "weight",
            &needed,
            "to fit the images and the window",
        )?;
        let moved = deformation.groups.saturating_mul(rows * columns);
        let of_each = |count: usize| [batch, moved.saturating_mul(count), height, width];
        check_shape(
            offsets,
            "offsets",
            &of_each(2),
            "2 for each element of the kernel",
        )?;
        if let Some(mask) = mask {
            check_shape(
                mask,
                "mask",
                &of_each(1),
                "1 for each element of the kernel",
            )?;
        }
        let (dtype, shape) = (real_dtype(operands), [batch, filters, height, width]);
        let mut y = if x.size() == 0 || shape.contains(&0) {
            Array::zeros(&shape, dtype)?
        } else {
            let depth = channels / groups * rows * columns;
            let patches =
                deformation.patches(&x.in_dtype(dtype.wide())?, [&window[0], &window[1]])?;
            let patches = patches.reshape(&[batch, groups, depth, height * width])?;
            let weight = weight.reshape(&[groups, filters / groups, depth])?;
            weight.matmul(&patches)?.reshape(&shape)?
        };
        if let Some(bias) = bias {
            check_shape(bias, "bias", &[filters], "a value for each filter")?;
            y = y.add(bias.reshape(&[filters, 1, 1])?)?;
        }
        rounded_to(y, dtype)
    })
}
