//! Linear interpolation between the points of a sampled function.

use ndweave_kernel::Primitive;
use ndweave_layout::{DType, Result, Tuple, ensure};

use crate::array::operator;
use crate::ops::reduce::mean_dtype;
use crate::ops::{Order, Side, run_primitive};
use crate::{Array, IndexMode, tape};

/// The three operands in one float dtype, if `xp` and `fp` describe at least one point.
fn checked_operands(x: &Array, xp: &Array, fp: &Array) -> Result<[Array; 3]> {
    ensure!(
        xp.ndim() == 1 && xp.size() > 0 && xp.shape() == fp.shape(),
        Shape,
        "`xp` and `fp` must be equally long vectors, not {} and {}",
        Tuple(xp.shape()),
        Tuple(fp.shape())
    );
    let dtype = mean_dtype(x.dtype().promote(xp.dtype()).promote(fp.dtype()));
    Ok([x.cast(dtype)?, xp.cast(dtype)?, fp.cast(dtype)?])
}

/// Interpolation as one primitive, which only the CPU has, and which has no gradient.
fn in_one_pass(x: &Array, xp: &Array, fp: &Array) -> Result<Array> {
    let result = x.new_result_in_operator(x.shape(), DType::F64)?;
    let [x, xp, fp] = [x, xp, fp].map(|it| it.dense_in(DType::F64));
    let (x, xp, fp) = (&x?, &xp?, &fp?);
    let cost = x
        .size()
        .saturating_mul(16 * (xp.size().ilog2() as usize + 4));
    run_primitive(
        "interp",
        Primitive::Interpolate,
        &[x, xp, fp],
        &[&result],
        cost,
    )?;
    Ok(result)
}

impl Array {
    /// For each value, the height of the straight lines through the points (`xp`, `fp`). The `xp`
    /// must ascend. Before the first point and after the last, the result is that point's height.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let (xp, fp) = (Array::from_slice(&[1., 2.], &[2])?, Array::from_slice(&[10., 20.], &[2])?);
    /// assert_eq!(Array::from_slice(&[1.5, 9.], &[2])?.interp(&xp, &fp)?.to_vec::<f64>()?, [15., 20.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn interp(&self, xp: &Self, fp: &Self) -> Result<Self> {
        operator("interp", &[self, xp, fp], || {
            let [x, xp, fp] = &checked_operands(self, xp, fp)?;
            if x.dtype() == DType::F64 && x.device().is_host() && !tape::is_recording() {
                return in_one_pass(x, xp, fp);
            }
            let after = xp.search_sorted(x, Side::After)?;
            let before = after.sub(1)?;
            let read = |values: &Self, at| values.take(at, 0, IndexMode::Clip);
            let [x0, x1] = &[read(xp, &before)?, read(xp, &after)?];
            let [f0, f1] = &[read(fp, &before)?, read(fp, &after)?];
            let slope = &(f1 - f0).div(x0.eq(x1)?.select(1, x1 - x0)?)?;
            // Beside an infinite height, the line is NaN when it is drawn from that end, so the other
            // end is tried. If it is NaN from both because they are equal, the line is level.
            let line = slope * (x - x0) + f0;
            let line = line.is_nan()?.select(slope * (x - x1) + f1, &line)?;
            let is_level = line.is_nan()? & f0.eq(f1)? & !x.is_nan()?;
            let inside = (x.eq(x0)? | is_level).select(f0, line)?;
            let rest = x.gt(xp.at(-1)?)?.select(fp.at(-1)?, inside)?;
            x.lt(xp.at(0)?)?.select(fp.at(0)?, rest)
        })
    }

    /// As [`Array::interp`], for a function that repeats with a `period`, as one of an angle does.
    /// The `xp` may be in any order.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let (degrees, fp) = (Array::from_slice(&[270., 90.], &[2])?, Array::from_slice(&[4., 0.], &[2])?);
    /// assert_eq!(Array::from_slice(&[-45.], &[1])?.interp_periodic(&degrees, &fp, 360.)?.to_vec::<f64>()?, [3.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn interp_periodic(&self, xp: &Self, fp: &Self, period: f64) -> Result<Self> {
        operator("interp", &[self, xp, fp], || {
            let ([x, xp, fp], period) = (checked_operands(self, xp, fp)?, period.abs());
            ensure!(period != 0.0, Value, "the period must not be 0");
            let xp = xp.rem(period)?;
            let order = xp.argsort(0, Order::Ascending)?;
            let xp = xp.take(&order, 0, IndexMode::Clip)?;
            // The last point is repeated one period earlier, and the first one period later.
            let xp = [
                xp.slice(-1..)?.sub(period)?,
                xp.clone(),
                xp.slice(..1)?.add(period)?,
            ];
            let order =
                Self::concatenate(&[order.slice(-1..)?, order.clone(), order.slice(..1)?], 0)?;
            let fp = fp.take(&order, 0, IndexMode::Clip)?;
            x.rem(period)?.interp(&Self::concatenate(&xp, 0)?, &fp)
        })
    }
}
