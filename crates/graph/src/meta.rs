//! What is known of an array without having it.

use std::cell::RefCell;

use ndweave_array::Array;
use ndweave_layout::{DType, Dim, Dims, PartialShape, Result, Tuple, ensure};

/// A shape and a dtype, each of which may be partly or wholly unknown.
///
/// ```
/// # use ndweave_array::*; use ndweave_graph::Meta;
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

/// Runs a rule on `inputs`, and collects what it [demands](Meta::demand) of them. A rule already
/// checks the shapes of its weights, so this infers them without a second rule.
pub(crate) fn with_demands<R>(
    inputs: &[Meta],
    rule: impl FnOnce() -> Result<R>,
) -> Result<(R, Demands)> {
    let range = inputs.as_ptr_range();
    // A user's rule may infer a graph of its own, so the outer listener is put back afterwards.
    let outer = LISTENER.replace(Some((range.start.addr()..range.end.addr(), Vec::new())));
    let outcome = rule();
    let demands = LISTENER.replace(outer).unwrap_or_default().1;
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

    /// Called by a shape rule on one of its inputs, to tell graph inference what that input must be.
    /// It checks nothing, and has no effect in an eager call.
    #[inline]
    #[doc(hidden)]
    pub fn demand(&self, demand: impl FnOnce() -> Self) {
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

    /// [`Meta::demand`], for the shape alone.
    #[doc(hidden)]
    pub fn demand_shape(&self, dims: &[Dim]) {
        self.demand(|| Self {
            shape: Dims::from_slice(dims).into(),
            dtype: None,
        });
    }

    /// [`Meta::demand`], for the dtype alone.
    #[doc(hidden)]
    pub fn demand_dtype(&self, dtype: Option<DType>) {
        self.demand(|| Self {
            dtype,
            ..Self::default()
        });
    }

    /// The same dtype, with the shape that `rule` gives once the rank is known.
    #[doc(hidden)]
    pub fn reshaped(&self, rule: impl FnOnce(&[Dim]) -> Result<Dims<Dim>>) -> Result<Self> {
        Ok(Self {
            shape: PartialShape(self.shape.dims().map(rule).transpose()?),
            dtype: self.dtype,
        })
    }

    /// The same dtype, with the shape that `rule` gives once both ranks are known.
    #[doc(hidden)]
    pub fn reshaped_with(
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
    #[doc(hidden)]
    pub fn combined(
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
    #[doc(hidden)]
    pub fn unified(&self, other: &Self) -> Result<Self> {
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
    #[doc(hidden)]
    pub fn expect(&self, name: &str, needed: &[Dim], reason: Option<&str>) -> Result<()> {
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

    /// Words for a message, such as "float32 of shape (2, 3)".
    pub(crate) fn describe(&self) -> String {
        let dtype = self.dtype.map_or("an array", DType::name);
        format!("{dtype} of shape {}", self.shape)
    }

    /// Refuses what is `given` for a variable that is declared to be exactly this.
    pub(crate) fn check_exact(&self, given: &Self) -> Result<()> {
        ensure!(
            self.shape.unify(&given.shape).is_some()
                && given.dtype.is_none_or(|it| Some(it) == self.dtype),
            Shape,
            "the graph was recorded with {} here, and was given {}; record it again with such an input",
            self.describe(),
            given.describe()
        );
        Ok(())
    }

    /// The same shape, in `dtype`.
    #[doc(hidden)]
    pub fn of(self, dtype: DType) -> Self {
        Self {
            dtype: Some(dtype),
            ..self
        }
    }

    /// The same shape, in the dtype that `rule` gives.
    #[doc(hidden)]
    pub fn retyped(self, rule: impl FnOnce(DType) -> DType) -> Self {
        Self {
            dtype: self.dtype.map(rule),
            ..self
        }
    }
}
