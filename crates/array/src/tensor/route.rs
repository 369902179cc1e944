//! How values get from one array to another of the same shape, across layout, dtype and device.

use ndweave_kernel::Unary;
use ndweave_layout::{DType, Result, Scalar, Tuple, ensure};

use crate::array::operator;
use crate::buffer::Origin;
use crate::device::are_together;
use crate::formula::{Arg, Formula, Types};
use crate::{Array, formulas, tape};

formulas! {
    // The cast saturates at the limits of the wide dtype, and gives 0 for NaN.
    ROUND = "transfer", Arithmetic[1], |x, least, greatest| {
        let rounded = x.cast(x.dtype().wide()).unary(Unary::RoundTiesEven);
        rounded.cast(least.dtype()).max(least).min(greatest)
    };
    SATURATE = "transfer", Arithmetic, |x, least, greatest| x.max(least).min(greatest);
}

/// A formula that keeps values between two bounds, where a plain cast would truncate or wrap.
#[derive(Clone, Copy)]
struct Clamp {
    formula: &'static Formula,
    bounds: [Scalar; 2],
    types: Types,
}

impl Clamp {
    fn between(from: DType, to: DType) -> Option<Self> {
        let (had, (least, greatest)) = (from.exact_integers(), to.exact_integers());
        let (formula, (least, greatest), compute) = match from.is_float() {
            _ if !to.is_integer() => return None,
            true => (&ROUND, (least, greatest), to),
            false if least <= had.0 && had.1 <= greatest => return None,
            false => (&SATURATE, (least.max(had.0), greatest.min(had.1)), from),
        };
        Some(Self {
            formula,
            bounds: [Scalar::Int(least as i64), Scalar::UInt(greatest as u64)],
            types: Types::all(compute).giving(to),
        })
    }
}

/// The plan of a transfer between arrays like two given ones, or their first samples.
#[derive(Clone)]
pub(super) struct Route {
    clamp: Option<Clamp>,
    /// Between devices, the twin of one end on the other's device. Only bytes cross over.
    staging: Option<Array>,
    /// Whether it is the source that has the twin.
    crosses_first: bool,
}

impl Route {
    pub fn new(from: &Array, to: &Array) -> Result<Self> {
        let is_direct = are_together(from.device(), to.device())
            || from.dtype() == to.dtype() && from.layout().lies_like(to.layout());
        Self::plan(from, to, is_direct)
    }

    fn plan(from: &Array, to: &Array, is_direct: bool) -> Result<Self> {
        // The narrower dtype crosses. Between equals, the work is left to the accelerator.
        let weight = |end: &Array| (end.dtype().size(), !end.device().is_host());
        let mut route = Self {
            clamp: Clamp::between(from.dtype(), to.dtype()),
            staging: None,
            crosses_first: weight(from) <= weight(to),
        };
        if !is_direct {
            route.staging = Some(route.twin(from, to)?);
        }
        Ok(route)
    }

    /// The same, with all the memory that it will ever need.
    pub fn prepared(from: &Array, to: &Array) -> Result<Self> {
        let route = Self::new(from, to)?;
        let mut arrays = [from, to].into_iter().chain(&route.staging);
        arrays.try_for_each(Array::allocate).map(|()| route.clone())
    }

    fn twin(&self, from: &Array, to: &Array) -> Result<Array> {
        let (end, other) = if self.crosses_first {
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
            None => return cross(from, to),
            // The tape would tie each call to the one before.
            Some(_) if tape::watches([from]) => self.twin(from, to)?,
            Some(staging) if staging.shape() == from.shape() => staging.clone(),
            Some(staging) => staging.slice(..from.shape()[0])?,
        };
        if self.crosses_first {
            cross(from, &staging).and_then(|()| self.convert(&staging, to))
        } else {
            (self.convert(from, &staging)).and_then(|()| cross(&staging, to))
        }
    }

    fn convert(&self, from: &Array, to: &Array) -> Result<()> {
        let Some(clamp) = self.clamp else {
            return to.assign(from);
        };
        let [least, greatest] = clamp.bounds.map(Arg::Scalar);
        (clamp
            .formula
            .typed(&[Arg::Array(from), least, greatest], clamp.types))
        .write_to(to)
    }
}

/// Copies between arrays whose axes lie in one order. Seen in that order, they are runs of bytes.
fn cross(from: &Array, to: &Array) -> Result<()> {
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
        Route::new(from, to)?.run(from, to).map(|()| to)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensor::{desc, tensor};

    #[test]
    fn between_devices_the_narrower_dtype_crosses() -> Result<()> {
        let bytes = tensor(&desc(&[3, 2], DType::U8, "cn")?)?;
        let floats = Array::from_slice(&[-1f32, 0.5, 1.5, 7., 254.6, 300.], &[3, 2])?;
        let [there, back] = [(&floats, &bytes), (&bytes, &floats)].map(|(from, to)| {
            let route = Route::plan(from, to, false)?;
            assert_eq!(route.staging.as_ref().map(Array::dtype), Some(DType::U8));
            route.run(&from.slice(..2)?, &to.slice(..2)?)
        });
        there.and(back)?;
        assert_eq!(floats.to_vec::<f32>()?, [0., 0., 2., 7., 254.6, 300.]);
        Ok(())
    }
}
