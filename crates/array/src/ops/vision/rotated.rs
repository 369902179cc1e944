//! ROIAlign of regions that are turned about their centres.

use ndweave_layout::{Result, ensure};

use super::IMAGES;
use super::roi::RoiAlignOptions;
use super::sampling::bilinear_with_edges;
use crate::ops::composite::{check_room, check_shape, composite, extents, positions, real_dtype};
use crate::ops::gather::as_indices;
use crate::{Array, IndexMode, autograd};

/// The samples along one side of each region.
struct Side {
    /// Their distances from the centre, as `[regions, bins, most samples]`.
    distances: Array,
    /// The weight of each in the mean of its bin, which is 0 for those that a region does not need.
    weights: Array,
}

impl Side {
    /// `lengths` has the shape `[regions, 1, 1]`. Without a number of `samples` there is one for each
    /// pixel of a bin, and the call waits to learn how many that is.
    fn new(lengths: &Array, bins: usize, samples: Option<usize>) -> Result<Self> {
        let (dtype, size) = (lengths.dtype(), lengths.div(bins)?);
        let (counts, most) = match samples {
            Some(samples) => (size.full_like(samples)?, samples),
            None => {
                let counts = as_indices(&size.ceil()?)?.maximum(1)?;
                (
                    counts.astype(dtype)?,
                    counts.max(..)?.item::<i64>()? as usize,
                )
            }
        };
        ensure!(
            most <= RoiAlignOptions::MOST_SAMPLES,
            Value,
            "a bin of {most} pixels is too long to sample each; give the number of samples"
        );
        let steps = Array::arange(0, most, 1, dtype)?;
        let starts = Array::arange(0, bins, 1, dtype)?.expand_dims(1)?;
        let shares = steps.add(0.5)?.div(&counts)?.add(starts)?;
        Ok(Self {
            distances: shares.mul(size)?.sub(lengths.div(2)?)?,
            weights: steps.lt(&counts)?.select(counts.reciprocal()?, 0)?,
        })
    }
}

/// As [`roi_align`](super::roi_align), for regions of the shape (regions, 6). A row has the position
/// of an image, the x and y of the centre, the width, the height, and the angle in degrees.
pub fn rotated_roi_align(
    images: &Array,
    regions: &Array,
    bins: [usize; 2],
    scale: f64,
    samples: Option<usize>,
) -> Result<Array> {
    composite("rotated_roi_align", &[images, regions], || {
        let [batch, channels, height, width] = extents(images, "images", IMAGES)?;
        let [count, _] = extents(regions, "regions", "(regions, 6)")?;
        check_shape(
            regions,
            "regions",
            &[count, 6],
            "an image, a centre, a size and an angle",
        )?;
        let most = RoiAlignOptions::MOST_SAMPLES;
        ensure!(
            !bins.contains(&0) && samples.is_none_or(|samples| (1..=most).contains(&samples)),
            Value,
            "a region needs at least one bin, with from 1 to {most} samples along each side"
        );
        let (shape, dtype) = (
            [count, channels, bins[0], bins[1]],
            real_dtype([images, regions]).wide(),
        );
        check_room(images, &shape)?;
        if images.size() == 0 || count == 0 {
            return Array::zeros(&shape, dtype);
        }
        let fields = autograd::constant(regions)?.into_dtype(dtype)?;
        let fields = fields.reshape(&[count, 1, 6])?.split(6, 2)?;
        let side =
            |field: usize, bins| Side::new(&fields[field].mul(scale)?.maximum(1)?, bins, samples);
        let (across, down) = (side(3, bins[1])?, side(4, bins[0])?);

        // The axes are the region, the row and the column of the bin, the sample across, and the channel.
        let field = |at: usize| fields[at].reshape(&[count, 1, 1, 1, 1]);
        let in_columns = |array: &Array| array.expand_dims(1)?.expand_dims(-1);
        let (x, weights) = (in_columns(&across.distances)?, in_columns(&across.weights)?);
        let (angles, owners) = (field(5)?.radians()?, as_indices(&field(0)?)?);
        let (cos, sin) = (angles.cos()?, angles.sin()?);
        // Reading the numbers of the images refuses one that is beyond the batch.
        let firsts = positions(batch)?.take(&owners.maximum(0)?, 0, IndexMode::Checked)?;
        let firsts = firsts.mul(height * width)?;
        let pixels = images
            .move_axis(1, -1)?
            .reshape(&[batch * height * width, channels])?;
        let read = |at: &Array| pixels.take(&firsts.add(at)?.squeeze(&[-1])?, 0, IndexMode::Clip);
        let within = |at: &Array, extent: usize| at.ge(-1)?.logical_and(at.le(extent)?);
        let mut total = Array::zeros(&[], dtype)?;
        // One row of samples at a time keeps the temporary arrays small.
        for sample in 0..down.distances.shape()[2] {
            let row = |array: &Array| {
                array
                    .slice_axis(2, sample..sample + 1)?
                    .expand_dims(-1)?
                    .expand_dims(-1)
            };
            let y = row(&down.distances)?;
            let columns = x.mul(&cos)?.add(y.mul(&sin)?)?.add(field(1)?.mul(scale)?)?;
            let rows = y.mul(&cos)?.sub(x.mul(&sin)?)?.add(field(2)?.mul(scale)?)?;
            let weights = weights.mul(row(&down.weights)?)?;
            let is_used = within(&rows, height)?
                .logical_and(within(&columns, width)?)?
                .logical_and(weights.gt(0)?.logical_and(owners.ge(0)?)?)?;
            let values = bilinear_with_edges([&rows, &columns], [height, width], read)?;
            total = total.add(is_used.select(values.mul(weights)?, 0)?.sum(3)?)?;
        }
        total.move_axis(3, 1)
    })
}
