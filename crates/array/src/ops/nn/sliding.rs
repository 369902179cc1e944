//! The pooling primitive: sums and maxima over sliding windows, with their gradients.
//!
//! A sum over windows is a linear map. So is max pooling, once a second array, the guide, has fixed
//! which element of each window is taken. The gradient of either is therefore the adjoint map, and
//! the gradient of that is the map again.

use ndweave_kernel::{PoolMode, Primitive, WindowParams};
use ndweave_layout::{Dims, Result, Shape, Tuple, ensure};

use super::window::{check_windows, has_channels_last};
use crate::ops::composite::{composite, dense};
use crate::ops::reduce::working_dtype;
use crate::ops::run_primitive;
use crate::{Array, tape};

/// Pooling as a linear map, or its adjoint.
#[derive(Clone)]
pub(crate) struct PoolingMap {
    window_params: Dims<WindowParams>,
    is_adjoint: bool,
    /// The shape of the result.
    shape: Shape,
}

impl PoolingMap {
    fn new(x: &Array, window_params: &[WindowParams], windows: &[usize]) -> Result<Self> {
        check_windows(window_params)?;
        let fits = window_params.len() == windows.len() && window_params.len() <= x.ndim();
        ensure!(
            fits,
            Shape,
            "{} windows do not fit the shape {}",
            Tuple(windows),
            Tuple(x.shape())
        );
        let shape = x.shape()[..x.ndim() - window_params.len()]
            .iter()
            .chain(windows)
            .copied()
            .collect();
        Ok(Self {
            window_params: window_params.into(),
            is_adjoint: false,
            shape,
        })
    }

    fn apply(&self, values: &Array, guide: Option<&Array>) -> Result<Array> {
        let inputs: Dims<_> = [values].into_iter().chain(guide).collect();
        let record = || {
            tape::record(
                "pooling",
                &[values],
                || self.run(values, guide),
                |entry, _| {
                    let adjoint = Self {
                        window_params: self.window_params.clone(),
                        is_adjoint: !self.is_adjoint,
                        shape: values.shape().into(),
                    };
                    match guide {
                        Some(guide) => entry.gradient(0, [guide], move |grad, [guide]| {
                            adjoint.apply(grad, Some(guide))
                        }),
                        None => entry.gradient(0, [], move |grad, []| adjoint.apply(grad, None)),
                    }
                },
            )
        };
        tape::traced(|| Pool { map: self.clone() }, &inputs, record)
    }

    /// As `apply`, for a map that may come from a file.
    fn check_and_apply(&self, values: &Array, guide: Option<&Array>) -> Result<Array> {
        let leading = self.shape.len().saturating_sub(self.window_params.len());
        let expected = Self::new(values, &self.window_params, &self.shape[leading..])?.shape;
        let image = if self.is_adjoint {
            &self.shape[..]
        } else {
            values.shape()
        };
        let fits = expected == self.shape && guide.is_none_or(|guide| guide.shape() == image);
        ensure!(
            fits,
            Shape,
            "pooling {} cannot give {}",
            Tuple(values.shape()),
            Tuple(&self.shape)
        );
        self.apply(values, guide)
    }

    fn run(&self, values: &Array, guide: Option<&Array>) -> Result<Array> {
        let channels = (self.shape.len() - self.window_params.len()).checked_sub(1);
        let is_last = |&axis: &usize| has_channels_last(guide.unwrap_or(values), axis);
        let Some(channels) = channels
            .filter(|_| self.window_params.len() < 3)
            .filter(is_last)
        else {
            return self.run_dense(values, guide);
        };
        // Channels that lie last in memory count as one more spatial axis, with a kernel size of 1.
        let mut map = self.clone();
        map.shape[channels..].rotate_left(1);
        map.window_params.push(WindowParams {
            kernel_size: 1,
            stride: 1,
            dilation: 1,
            padding: 0,
        });
        let turn = |array: &Array| array.move_axis(channels as isize, -1);
        map.run_dense(&turn(values)?, guide.map(turn).transpose()?.as_ref())?
            .move_axis(-1, channels as isize)
    }

    fn run_dense(&self, values: &Array, guide: Option<&Array>) -> Result<Array> {
        let dtype = working_dtype(guide.map_or(values.dtype(), |guide| {
            guide.dtype().promote(values.dtype())
        }));
        let result = values.new_result(&self.shape, dtype)?;
        if values.size() == 0 {
            result.fill(0)?;
            return Ok(result);
        }
        let pooled = if guide.is_some() {
            PoolMode::Max
        } else {
            PoolMode::Sum
        };
        let (primitive, windows) = match self.is_adjoint {
            true => (
                Primitive::Unpool(pooled, self.window_params.clone()),
                values.size(),
            ),
            false => (
                Primitive::Pool(pooled, self.window_params.clone()),
                result.size(),
            ),
        };
        let guide = guide.filter(|guide| self.is_adjoint || !guide.is_same_view(values));
        let inputs = [values]
            .into_iter()
            .chain(guide)
            .map(|input| dense(input, dtype))
            .collect::<Result<Vec<_>>>()?;
        let cost = self
            .window_params
            .iter()
            .fold(windows, |cost, axis_params| {
                cost.saturating_mul(axis_params.kernel_size)
            });
        let cost = cost.max(result.size()).saturating_mul(4);
        run_primitive(
            "pooling",
            primitive,
            &inputs.iter().collect::<Vec<_>>(),
            &[&result],
            cost,
        )?;
        Ok(result)
    }
}

/// The sum of each of `windows` windows over the last axes, in `float32` or `float64`.
pub fn window_sums(x: &Array, window_params: &[WindowParams], windows: &[usize]) -> Result<Array> {
    PoolingMap::new(x, window_params, windows)?.apply(x, None)
}

/// As [`window_sums`], for the greatest value. The first to have it gets the gradient.
pub fn window_maxima(
    x: &Array,
    window_params: &[WindowParams],
    windows: &[usize],
) -> Result<Array> {
    PoolingMap::new(x, window_params, windows)?.apply(x, Some(x))
}

tape::struct_parameters!(PoolingMap {
    window_params,
    is_adjoint,
    shape
});

tape::operations! {
    /// See [`PoolingMap`]. A second input is the guide.
    Pool = "pooling" { map: PoolingMap } => |inputs @ ([_] | [_, _])| {
        composite("pooling", inputs, || map.check_and_apply(inputs[0], inputs.get(1).copied()))
    };
}
