//! Resampling images to another height and width.

use ndweave_kernel::{Primitive, Resampling};
use ndweave_layout::{Result, Shape};

use super::reduce::working_dtype;
use super::run_primitive;
use crate::{Array, tape};

/// `[batch, channels, height, width]`, with at least one pixel, in a `shape` with another height
/// and width. The result is `float32` or `float64`.
pub fn resample(images: &Array, shape: &[usize], resampling: Resampling) -> Result<Array> {
    let images = images.in_dtype(working_dtype(images.dtype()))?;
    apply(&images, shape, resampling, false)
}

/// The primitive or its adjoint, each of which is the other's gradient.
fn apply(values: &Array, shape: &[usize], resampling: Resampling, adjoint: bool) -> Result<Array> {
    const NAME: &str = "resample";
    let forward = || {
        let result = values.new_result(shape, values.dtype())?;
        if values.size() == 0 {
            return result.fill(0).map(|()| result);
        }
        let values = if values.is_contiguous() {
            values
        } else {
            &values.copy()?
        };
        let cost = values.size().max(result.size()).saturating_mul(8);
        let primitive = Primitive::Resample {
            resampling,
            adjoint,
        };
        run_primitive(NAME, primitive, &[values], &[&result], cost)?;
        Ok(result)
    };
    tape::record(NAME, &[values], forward, |entry, _| {
        let shape = Shape::from_slice(values.shape());
        entry.gradient(0, [], move |seed, []| {
            apply(seed, &shape, resampling, !adjoint)
        });
    })
}
