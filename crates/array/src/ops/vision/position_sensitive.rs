//! Position-sensitive ROI pooling, as in R-FCN: each part of a region reads channels of its own.
//!
//! The regions are as for [`roi_align`], but their corners are rounded to whole numbers before they
//! are scaled, and they include their last pixel.

use ndweave_layout::{DType, Result, ensure};

use super::IMAGES;
use super::roi::{RoiAlignOptions, regions_and_channels, roi_align, round_half_away};
use super::sampling::bilinear_with_edges;
use crate::ops::composite::{check_room, check_shape, composite, extents, positions, real_dtype};
use crate::ops::gather::as_indices;
use crate::ops::reduce::working_dtype;
use crate::{Array, IndexMode, autograd};

/// The parameters of position-sensitive pooling.
#[derive(Clone, Copy, Debug)]
pub struct SensitivePooling {
    /// The factor from the regions' coordinates to the images' pixels.
    pub scale: f64,
    /// The number of bins along each side of a region.
    pub bins: usize,
    /// The number of parts along each side that have channels of their own. The channels are in the
    /// order output channel, row, column.
    pub parts: usize,
}

/// Regions in pixels. Each array has a row for each, with an x and a y unless it is `images`.
struct Placed {
    images: Array,
    starts: Array,
    sizes: Array,
}

/// For each of `bins` along a side, which of `parts` equal parts it starts in.
fn parts_of(bins: usize, parts: usize) -> Result<Array> {
    positions(bins)?.mul(parts)?.floor_divide(bins)
}

impl SensitivePooling {
    /// Checks the operands, and returns the shape of the result.
    fn shape(&self, images: &Array, regions: &Array) -> Result<[usize; 4]> {
        let [count, channels] = regions_and_channels(images, regions, [self.bins; 2])?;
        let sets = self.parts.saturating_mul(self.parts);
        ensure!(
            sets > 0 && channels.is_multiple_of(sets),
            Shape,
            "{channels} channels cannot be shared among {sets} parts of a region"
        );
        let shape = [count, channels / sets, self.bins, self.bins];
        check_room(images, &shape).map(|()| shape)
    }

    fn placed(&self, regions: &Array, dtype: DType) -> Result<Placed> {
        let regions = autograd::constant(regions)?;
        let corners = round_half_away(&regions.slice_axis(1, 1..)?)?;
        let corners = corners.into_dtype(dtype)?.split(2, 1)?;
        let (starts, ends) = (
            corners[0].mul(self.scale)?,
            corners[1].add(1)?.mul(self.scale)?,
        );
        Ok(Placed {
            images: as_indices(&regions.slice_axis(1, ..1)?)?,
            sizes: ends.sub(&starts)?.maximum(0.1)?,
            starts,
        })
    }

    /// `[bins, bins]`: which set of channels each bin reads.
    fn sets(&self) -> Result<Array> {
        let line = parts_of(self.bins, self.parts)?;
        line.expand_dims(1)?.mul(self.parts)?.add(&line)
    }

    /// The mean of the whole pixels that each bin touches, or 0 if it touches none.
    pub fn pool(&self, images: &Array, regions: &Array) -> Result<Array> {
        composite("ps_roi_pool", &[images, regions], || {
            let shape @ [count, channels, bins, _] = self.shape(images, regions)?;
            if images.size() == 0 || count == 0 {
                return Array::zeros(&shape, real_dtype([images]));
            }
            let [batch, _, height, width] = extents(images, "images", IMAGES)?;
            let (dtype, sets) = (working_dtype(regions.dtype()), self.parts * self.parts);
            let placed = self.placed(regions, dtype)?;
            let cut = |axis: usize, extent: usize, line: [usize; 2]| {
                let of = |array: &Array| array.slice_axis(1, axis..axis + 1)?.expand_dims(2);
                let (start, size) = (of(&placed.starts)?, of(&placed.sizes)?.div(bins)?);
                let steps = Array::arange(0, bins, 1, dtype)?.reshape(&line)?;
                let first = steps.mul(&size)?.add(&start)?.floor()?;
                let end = steps.add(1)?.mul(&size)?.add(&start)?.ceil()?;
                Result::<_>::Ok([first.clip(0, extent)?, end.clip(0, extent)?])
            };
            let ([left, right], [top, bottom]) =
                (cut(0, width, [1, bins])?, cut(1, height, [bins, 1])?);
            // Each set of channels becomes an image, and each bin a region of it. ROIAlign then takes
            // one sample at the centre of each pixel, and gives 0 for the image -1.
            let owners = placed.images.expand_dims(2)?.mul(sets)?.add(self.sets()?)?;
            let owners = right
                .gt(&left)?
                .logical_and(bottom.gt(&top)?)?
                .select(owners, -1)?;
            let spread = |part: &Array| part.astype(DType::F64)?.broadcast_to(&[count, bins, bins]);
            let columns = [owners, left, top, right, bottom];
            let cells = Array::stack(&columns.iter().map(spread).collect::<Result<Vec<_>>>()?, 3)?;
            let planes = images
                .reshape(&[batch, channels, sets, height, width])?
                .swap_axes(1, 2)?
                .reshape(&[batch * sets, channels, height, width])?;
            let cells = cells.reshape(&[count * bins * bins, 5])?;
            let means = roi_align(
                &planes,
                &cells,
                [1, 1],
                RoiAlignOptions::default().is_aligned(true),
            )?;
            means
                .reshape(&[count, bins, bins, channels])?
                .move_axis(3, 1)
        })
    }

    /// The deformable form: the mean of those of `samples` by `samples` bilinear samples in each bin
    /// that lie in the image, after the bins have moved.
    ///
    /// `shifts` has the shape (regions, classes * 2, rows, columns), with an x and a y for each cell of a
    /// grid over the region, in units of the region's size. The classes share the output channels.
    pub fn pool_deformed(
        &self,
        images: &Array,
        regions: &Array,
        shifts: Option<&Array>,
        samples: usize,
    ) -> Result<Array> {
        let operands = [images, regions, shifts.unwrap_or(images)];
        composite("deformable_ps_roi_pool", &operands, || {
            let shape @ [count, channels, bins, _] = self.shape(images, regions)?;
            let [batch, all_channels, height, width] = extents(images, "images", IMAGES)?;
            let most = RoiAlignOptions::MOST_SAMPLES;
            ensure!(
                (1..=most).contains(&samples),
                Value,
                "there must be from 1 to {most} samples along a bin, not {samples}"
            );
            let dtype = real_dtype(operands).wide();
            if images.size() == 0 || count == 0 {
                return Array::zeros(&shape, dtype);
            }
            let shifts = match shifts {
                Some(shifts) => self.shifts_of_bins(shifts, count, channels)?,
                None => Array::zeros(&[1, 1, 2, 1, 1], dtype)?,
            };
            let (classes, placed) = (shifts.shape()[1], self.placed(regions, dtype)?);
            // The axes are the region, the class, the channel of the class, the row and the column of
            // the bin, and those of the sample.
            let along = |axis: usize| {
                let of = |array: &Array| {
                    let column = array.slice_axis(1, axis..axis + 1)?;
                    column.reshape(&[count, 1, 1, 1, 1, 1, 1])
                };
                let mut line = [1; 4];
                (line[1 - axis], line[3 - axis]) = (bins, samples);
                let steps = Array::arange(0, bins * samples, 1, dtype)?.div(bins * samples)?;
                let shift = shifts.slice_axis(2, axis..axis + 1)?;
                let shares = steps
                    .reshape(&line)?
                    .add(shift.expand_dims(-1)?.expand_dims(-1)?)?;
                shares
                    .mul(of(&placed.sizes)?)?
                    .add(of(&placed.starts)?.sub(0.5)?)
            };
            let (columns, rows) = (along(0)?, along(1)?);
            let within =
                |at: &Array, extent: usize| at.ge(-0.5)?.logical_and(at.le(extent as f64 - 0.5)?);
            let owners = placed.images.reshape(&[count, 1, 1, 1, 1, 1, 1])?;
            let is_used = within(&rows, height)?
                .logical_and(within(&columns, width)?)?
                .logical_and(owners.ge(0)?)?;
            // Reading the numbers of the images refuses one that is beyond the batch.
            let owners = positions(batch)?.take(&owners.maximum(0)?, 0, IndexMode::Checked)?;
            let planes = positions(channels)?
                .reshape(&[classes, channels / classes, 1, 1, 1, 1])?
                .mul(self.parts * self.parts)?
                .add(self.sets()?.reshape(&[bins, bins, 1, 1])?)?
                .add(owners.mul(all_channels)?)?;
            let (firsts, pixels) = (
                planes.mul(height * width)?,
                images.reshape(&[images.size()])?,
            );
            let read = |at: &Array| pixels.take(&firsts.add(at)?, 0, IndexMode::Clip);
            let values = bilinear_with_edges([&rows, &columns], [height, width], read)?;
            let used = is_used.astype(dtype)?.sum([-2, -1])?.maximum(1)?;
            is_used
                .select(values, 0)?
                .sum([-2, -1])?
                .div(used)?
                .reshape(&shape)
        })
    }

    /// The shifts as `[regions, classes, 2, bins, bins]`.
    fn shifts_of_bins(&self, shifts: &Array, count: usize, channels: usize) -> Result<Array> {
        let [_, pairs, rows, columns] =
            extents(shifts, "shifts", "(regions, classes * 2, rows, columns)")?;
        let classes = (pairs / 2).max(1);
        let needed = [count, classes * 2, rows.max(1), columns.max(1)];
        check_shape(shifts, "shifts", &needed, "an x and a y for each class")?;
        ensure!(
            channels.is_multiple_of(classes),
            Shape,
            "{channels} output channels cannot be shared among {classes} classes"
        );
        shifts
            .reshape(&[count, classes, 2, rows, columns])?
            .take(&parts_of(self.bins, rows)?, 3, IndexMode::Clip)?
            .take(&parts_of(self.bins, columns)?, 4, IndexMode::Clip)
    }
}
