//! What is known of an array without having it.

use ndweave_array::Array;
use ndweave_layout::{DType, Dim, Dims, PartialShape, Result, Tuple, ensure};

/// A shape and a dtype, each of which may be partly or wholly unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Meta {
    /// The shape.
    pub shape: PartialShape,
    /// The dtype, if it is known.
    pub dtype: Option<DType>,
}

impl From<&Array> for Meta {
    fn from(array: &Array) -> Self {
        Self::known(array.shape(), array.dtype())
    }
}

impl Meta {
    pub(crate) fn known(shape: &[usize], dtype: DType) -> Self {
        Self {
            shape: shape.into(),
            dtype: Some(dtype),
        }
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
