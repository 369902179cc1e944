//! New arrays, on the current device. They are elementwise ops too, so `arange(n) * 2` is one pass.

use ndweave_layout::{DType, Result, Scalar, ensure};

use crate::array::operator;
use crate::elementwise::{Arg, Types};
use crate::elementwise_op::needs_real;
use crate::{Array, elementwise_ops};

elementwise_ops! {
    ARANGE = "arange", Arithmetic[1], |index, start, step| start + index.cast(step.dtype()) * step;
    LINSPACE = "linspace", Arithmetic[1], |index, start, step, last_index, last| {
        let index = index.cast(step.dtype());
        index.eq(last_index).select(last, start + index * step)
    };
    EYE = "eye", Predicate[1], |diagonal, k| diagonal.eq(k);
    ONE_HOT = "one_hot", Move[2], |index, position, on, off| index.cast(DType::I64).eq(position).select(on, off);
}

/// How many values [`Array::arange`] gives.
pub fn arange_length(start: Scalar, stop: Scalar, step: Scalar) -> Result<usize> {
    if [start, stop, step].iter().any(|bound| bound.is_complex()) {
        return Err(needs_real(DType::C128));
    }
    let is_finite = [start, stop, step]
        .iter()
        .all(|bound| bound.to_f64().is_finite());
    ensure!(
        is_finite && step.to_f64() != 0.0,
        Value,
        "cannot count from {start} to {stop} in steps of {step}: all must be finite, and the step not 0"
    );
    if [start, stop, step]
        .iter()
        .any(|bound| matches!(bound, Scalar::Float(_)))
    {
        return Ok(((stop.to_f64() - start.to_f64()) / step.to_f64()).ceil() as usize);
    }
    let distance = ((stop.to_i128() - start.to_i128()) * step.to_i128().signum()).max(0);
    Ok(distance
        .unsigned_abs()
        .div_ceil(step.to_i128().unsigned_abs())
        .try_into()
        .unwrap_or(usize::MAX))
}

impl Array {
    /// The values from `start` up to `stop`, which is left out.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// assert_eq!(Array::arange(1, 2, 0.25, DType::F32)?.to_vec::<f32>()?, [1., 1.25, 1.5, 1.75]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn arange(
        start: impl Into<Scalar>,
        stop: impl Into<Scalar>,
        step: impl Into<Scalar>,
        dtype: DType,
    ) -> Result<Self> {
        let (start, stop, step) = (start.into(), stop.into(), step.into());
        operator("arange", &[], || {
            let is_whole = !matches!(start, Scalar::Float(_)) && !matches!(step, Scalar::Float(_));
            let types = Types::all(if is_whole && !dtype.is_inexact() {
                DType::I64
            } else {
                DType::F64
            });
            let args = [Arg::Position(&[1]), Arg::Scalar(start), Arg::Scalar(step)];
            ARANGE
                .typed(&args, types.giving(dtype))
                .evaluate_over(&[arange_length(start, stop, step)?])
        })
    }

    /// `count` evenly spaced values from `start`, with `stop` as the last if `endpoint`.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// assert_eq!(Array::linspace(0., 1., 3, true, DType::F64)?.to_vec::<f64>()?, [0., 0.5, 1.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn linspace(
        start: f64,
        stop: f64,
        count: usize,
        endpoint: bool,
        dtype: DType,
    ) -> Result<Self> {
        let intervals = count.saturating_sub(endpoint.into()).max(1) as f64;
        let [start, step, last_index, last] = [start, (stop - start) / intervals, intervals, stop]
            .map(|value| Arg::Scalar(value.into()));
        let args = [Arg::Position(&[1]), start, step, last_index, last];
        LINSPACE
            .typed(&args, Types::all(DType::F64).giving(dtype))
            .evaluate_over(&[count])
    }

    /// A matrix with ones on diagonal `k`, which is above the main one if positive.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// assert_eq!(Array::eye(2, 3, 1, DType::U8)?.to_vec::<u8>()?, [0, 1, 0, 0, 0, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn eye(rows: usize, columns: usize, k: i64, dtype: DType) -> Result<Self> {
        let args = [Arg::Position(&[-1, 1]), Arg::Scalar(k.into())];
        EYE.typed(&args, Types::all(DType::I64).giving(dtype))
            .evaluate_over(&[rows, columns])
    }

    /// A new last axis of length `depth`, with `on` at the position that each value names and `off`
    /// elsewhere. A value outside `0..depth` gives a row of `off`.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let labels = Array::from_slice(&[2, 0], &[2])?;
    /// assert_eq!(labels.one_hot(3, 1, 0, DType::U8)?.to_vec::<u8>()?, [0, 0, 1, 1, 0, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn one_hot(
        &self,
        depth: usize,
        on: impl Into<Scalar>,
        off: impl Into<Scalar>,
        dtype: DType,
    ) -> Result<Self> {
        operator("one_hot", &[self], || {
            let (shape, strides) = (
                [self.shape(), &[depth]].concat(),
                [vec![0; self.ndim()], vec![1]].concat(),
            );
            let indices = self.expand_dims(-1)?;
            let args = [
                Arg::Array(&indices),
                Arg::Position(&strides),
                Arg::Scalar(on.into()),
                Arg::Scalar(off.into()),
            ];
            ONE_HOT
                .typed(&args, Types::all(dtype))
                .evaluate_over(&shape)
        })
    }
}
