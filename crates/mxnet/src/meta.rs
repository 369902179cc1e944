//! What is known of an array without having it.

use std::cell::RefCell;

use ndweave_array::Array;
use ndweave_layout::{DType, Dim, Dims, PartialShape, Result, Tuple, ensure};

/// A shape and a dtype, each of which may be partly or wholly unknown.
///
/// ```
/// # use ndweave_array::*; use ndweave_mxnet::Meta;
/// assert_eq!(Meta::from(&Array::ones(&[2], DType::U8)?), Meta::known(&[2], DType::U8));
/// assert!(!Meta::default().shape.ndim_is_known());
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Meta {
    /// The shape.
    pub shape: PartialShape,
    /// The dtype, if it is known.
    pub dtype: Option<DType>,
}

/// What a rule has demanded of some of its inputs.
type Demands = Vec<(usize, Meta)>;

thread_local! {
    /// While a graph is being inferred, the address of the rule's inputs, and its demands so far.
    static LISTENER: RefCell<Option<(std::ops::Range<usize>, Demands)>> = const { RefCell::new(None) };
}

/// Runs a rule on `inputs`, and notes what it [demands](Meta::demand) of them. So the checks that
/// refuse a wrong weight also tell a graph the right one.
pub(crate) fn with_demands<R>(
    inputs: &[Meta],
    rule: impl FnOnce() -> Result<R>,
) -> Result<(R, Demands)> {
    let range = inputs.as_ptr_range();
    LISTENER.set(Some((range.start.addr()..range.end.addr(), Vec::new())));
    let outcome = rule();
    let demands = LISTENER.take().unwrap_or_default().1;
    Ok((outcome?, demands))
}

impl From<&Array> for Meta {
    fn from(array: &Array) -> Self {
        Self::known(array.shape(), array.dtype())
    }
}

impl Meta {
    /// With nothing unknown.
    pub fn known(shape: &[usize], dtype: DType) -> Self {
        Self {
            shape: shape.into(),
            dtype: Some(dtype),
        }
    }

    /// Says what this input is, unless a graph knows otherwise. It checks nothing.
    #[inline]
    pub(crate) fn demand(&self, demand: impl FnOnce() -> Self) {
        if self.shape.shape_is_known() && self.dtype.is_some() {
            return;
        }
        let address = std::ptr::from_ref(self).addr();
        LISTENER.with_borrow_mut(|listener| {
            if let Some((inputs, demands)) = listener.as_mut().filter(|it| it.0.contains(&address))
            {
                demands.push(((address - inputs.start) / size_of::<Self>(), demand()));
            }
        });
    }

    pub(crate) fn demand_shape(&self, dims: &[Dim]) {
        self.demand(|| Self {
            shape: Dims::from_slice(dims).into(),
            dtype: None,
        });
    }

    pub(crate) fn demand_dtype(&self, dtype: Option<DType>) {
        self.demand(|| Self {
            dtype,
            ..Self::default()
        });
    }

    /// The same dtype, with the shape that `rule` gives once the rank is known.
    pub(crate) fn reshaped(&self, rule: impl FnOnce(&[Dim]) -> Result<Dims<Dim>>) -> Result<Self> {
        Ok(Self {
            shape: PartialShape(self.shape.dims().map(rule).transpose()?),
            dtype: self.dtype,
        })
    }

    /// The same dtype, with the shape that `rule` gives once both ranks are known.
    pub(crate) fn reshaped_with(
        &self,
        other: &Self,
        rule: impl FnOnce(&[Dim], &[Dim]) -> Result<Dims<Dim>>,
    ) -> Result<Self> {
        let shape = self
            .shape
            .dims()
            .zip(other.shape.dims())
            .map(|(a, b)| rule(a, b))
            .transpose()?;
        Ok(Self {
            shape: PartialShape(shape),
            dtype: self.dtype,
        })
    }

    /// As `reshaped_with`, in the promoted dtype.
    pub(crate) fn combined(
        &self,
        other: &Self,
        rule: impl FnOnce(&[Dim], &[Dim]) -> Result<Dims<Dim>>,
    ) -> Result<Self> {
        let dtype = self.dtype.zip(other.dtype).map(|(a, b)| a.promote(b));
        Ok(Self {
            dtype,
            ..self.reshaped_with(other, rule)?
        })
    }

    /// Two arrays of one shape, in the promoted dtype. Either can reveal the shape.
    pub(crate) fn unified(&self, other: &Self) -> Result<Self> {
        let both = self.combined(other, ndweave_layout::rules::same)?;
        let shape = both
            .shape
            .0
            .or_else(|| self.shape.0.clone())
            .or_else(|| other.shape.0.clone());
        if let Some(dims) = &shape {
            self.demand_shape(dims);
            other.demand_shape(dims);
        }
        Ok(Self {
            shape: PartialShape(shape),
            ..both
        })
    }

    /// Checks that the input `name` can have the shape `needed`. An error gives any `reason` for it.
    pub(crate) fn expect(&self, name: &str, needed: &[Dim], reason: Option<&str>) -> Result<()> {
        let fits = |dims| ndweave_layout::rules::same(dims, needed).is_ok();
        ensure!(
            self.shape.dims().is_none_or(fits),
            Shape,
            "`{name}` must have the shape {}, {}not {}",
            Tuple(needed),
            reason.map_or(String::new(), |reason| format!("{reason}, ")),
            self.shape
        );
        self.demand_shape(needed);
        Ok(())
    }

    /// The same shape, in `dtype`.
    pub(crate) fn of(self, dtype: DType) -> Self {
        Self {
            dtype: Some(dtype),
            ..self
        }
    }

    /// The same shape, in the dtype that `rule` gives.
    pub(crate) fn retyped(self, rule: impl FnOnce(DType) -> DType) -> Self {
        Self {
            dtype: self.dtype.map(rule),
            ..self
        }
    }
}
