//! Planning and running a copy between two arrays of one shape, across layout, dtype and device.

use ndweave_kernel::Unary;
use ndweave_layout::{DType, Result, Scalar, Tuple, ensure};

use crate::array::operator;
use crate::elementwise::{Arg, ElementwiseOp, Types};
use crate::runtime::Origin;
use crate::runtime::are_together;
use crate::{Array, elementwise_ops, tape};

elementwise_ops! {
    // The cast saturates at the limits of the wide dtype, and gives 0 for NaN.
    ROUND = "transfer", Arithmetic[1], |x, least, greatest| {
        let rounded = x.cast(x.dtype().wide()).unary(Unary::RoundTiesEven);
        rounded.cast(least.dtype()).max(least).min(greatest)
    };
    SATURATE = "transfer", Arithmetic, |x, least, greatest| x.max(least).min(greatest);
}

/// A conversion to integers that rounds and saturates, where a plain cast would truncate or wrap.
#[derive(Clone, Copy)]
struct Clamp {
    op: &'static ElementwiseOp,
    bounds: [Scalar; 2],
    types: Types,
}

impl Clamp {
    /// Returns `None` if a plain cast already gives the right values.
    fn between(from: DType, to: DType) -> Option<Self> {
        let (source_range, (least, greatest)) = (from.exact_integers(), to.exact_integers());
        let (op, (least, greatest), compute) = match from.is_float() {
            _ if !to.is_integer() => return None,
            true => (&ROUND, (least, greatest), to),
            false if least <= source_range.0 && source_range.1 <= greatest => return None,
            false => (
                &SATURATE,
                (least.max(source_range.0), greatest.min(source_range.1)),
                from,
            ),
        };
        Some(Self {
            op,
            bounds: [Scalar::Int(least as i64), Scalar::UInt(greatest as u64)],
            types: Types::all(compute).giving(to),
        })
    }
}

/// How to copy between two arrays. It also serves for other arrays of the same layouts, dtypes and
/// devices, with as many samples or fewer.
///
/// Between devices, the layout and dtype are converted on one side, so that only a contiguous block
/// in the smaller dtype is copied.
#[derive(Clone)]
pub(super) struct TransferPlan {
    clamp: Option<Clamp>,
    /// Between devices, an array with one end's dtype and axis order, on the other end's device.
    staging: Option<Array>,
    /// Whether the values change device before they are converted, and not after.
    copies_first: bool,
}

impl TransferPlan {
    pub fn new(from: &Array, to: &Array) -> Result<Self> {
        let is_direct = are_together(from.device(), to.device())
            || from.dtype() == to.dtype() && from.layout().lies_like(to.layout());
        Self::build(from, to, is_direct)
    }

    fn build(from: &Array, to: &Array, is_direct: bool) -> Result<Self> {
        // The smaller dtype is the one that is copied. If both are equally large, the GPU converts.
        let weight = |end: &Array| (end.dtype().size(), !end.device().is_host());
        let mut plan = Self {
            clamp: Clamp::between(from.dtype(), to.dtype()),
            staging: None,
            copies_first: weight(from) <= weight(to),
        };
        if !is_direct {
            plan.staging = Some(plan.new_staging(from, to)?);
        }
        Ok(plan)
    }

    /// As `new`, and allocates both ends and the staging array, so that running it allocates nothing.
    pub fn prepared(from: &Array, to: &Array) -> Result<Self> {
        let plan = Self::new(from, to)?;
        let mut arrays = [from, to].into_iter().chain(&plan.staging);
        arrays.try_for_each(Array::allocate).map(|()| plan.clone())
    }

    fn new_staging(&self, from: &Array, to: &Array) -> Result<Array> {
        let (end, other) = if self.copies_first {
            (from, to)
        } else {
            (to, from)
        };
        let layout = end.layout().packed_over(end.shape());
        Array::in_layout(layout, end.dtype(), other.device(), Origin::Result)
    }

    pub fn run(&self, from: &Array, to: &Array) -> Result<()> {
        let staging = match &self.staging {
            None if are_together(from.device(), to.device()) => return self.convert(from, to),
            None => return copy_between_devices(from, to),
            // Recorded writes to one staging array would chain each call's history to the previous one's.
            Some(_) if tape::watches([from]) => self.new_staging(from, to)?,
            Some(staging) if staging.shape() == from.shape() => staging.clone(),
            Some(staging) => staging.slice(..from.shape()[0])?,
        };
        if self.copies_first {
            copy_between_devices(from, &staging).and_then(|()| self.convert(&staging, to))
        } else {
            (self.convert(from, &staging)).and_then(|()| copy_between_devices(&staging, to))
        }
    }

    fn convert(&self, from: &Array, to: &Array) -> Result<()> {
        let Some(clamp) = self.clamp else {
            return to.assign(from);
        };
        let [least, greatest] = clamp.bounds.map(Arg::Scalar);
        (clamp
            .op
            .typed(&[Arg::Array(from), least, greatest], clamp.types))
        .write_to(to)
    }
}

/// Copies between devices. Both arrays have their axes in the same order in memory, so once they are
/// permuted to that order, the copy is of one contiguous block.
fn copy_between_devices(from: &Array, to: &Array) -> Result<()> {
    let order = to.layout().order();
    let [from, to] = [from, to].map(|array| array.view(array.layout().permuted(&order)));
    to.assign(from)
}

pub(super) fn check_shapes(from: &[usize], to: &[usize], what: &str) -> Result<()> {
    ensure!(
        from == to,
        Shape,
        "the source has {what} {}, and the target {}; they must be equal, whatever the layouts",
        Tuple(from),
        Tuple(to)
    );
    Ok(())
}

/// Copies by logical index, across layout, dtype and device, and returns `to`.
///
/// Unlike [`Array::astype`], it converts to integers by rounding to nearest even and saturating.
/// NaN gives 0.
///
/// ```
/// # use ndweave_array::{*, tensor::*};
/// let (x, y) = (Array::from_slice(&[1.5, 2.5, 300.], &[3])?, Array::empty(&[3], DType::I8)?);
/// assert_eq!(transfer(&x, &y)?.to_vec::<i8>()?, [2, 2, 127]);
/// # Ok::<(), Error>(())
/// ```
pub fn transfer<'a>(from: &Array, to: &'a Array) -> Result<&'a Array> {
    operator("transfer", &[from, to], || {
        check_shapes(from.shape(), to.shape(), "the shape")?;
        TransferPlan::new(from, to)?.run(from, to).map(|()| to)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ops::transfers::{desc, tensor};

    #[test]
    fn between_devices_the_smaller_dtype_is_copied() -> Result<()> {
        let bytes = tensor(&desc(&[3, 2], DType::U8, "cn")?)?;
        let floats = Array::from_slice(&[-1f32, 0.5, 1.5, 7., 254.6, 300.], &[3, 2])?;
        let [there, back] = [(&floats, &bytes), (&bytes, &floats)].map(|(from, to)| {
            let plan = TransferPlan::build(from, to, false)?;
            assert_eq!(plan.staging.as_ref().map(Array::dtype), Some(DType::U8));
            plan.run(&from.slice(..2)?, &to.slice(..2)?)
        });
        there.and(back)?;
        assert_eq!(floats.to_vec::<f32>()?, [0., 0., 2., 7., 254.6, 300.]);
        Ok(())
    }
}
