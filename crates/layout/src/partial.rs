//! Shapes that are only partly known, as those in a graph are.

use std::fmt;

use crate::{Dims, Shape, Tuple};

/// The length of an axis: a `usize`, or a [`Dim`] that may be unknown. The rules in
/// [`crate::rules`] are written once for both.
pub trait Extent: Copy + fmt::Display + From<usize> + PartialEq {
    /// The length, if it is known.
    fn known(self) -> Option<usize>;

    /// Applies `f` if both lengths are known.
    #[must_use]
    fn zip(self, other: Self, f: impl FnOnce(usize, usize) -> usize) -> Self {
        match (self.known(), other.known()) {
            (Some(a), Some(b)) => f(a, b).into(),
            (None, _) => self,
            _ => other,
        }
    }

    /// The product, which saturates so that the check of the final size reports an overflow.
    #[must_use]
    fn times(self, other: Self) -> Self {
        let is_zero = self.known() == Some(0) || other.known() == Some(0);
        if is_zero {
            0.into()
        } else {
            self.zip(other, usize::saturating_mul)
        }
    }

    /// The sum, which saturates as [`Extent::times`] does.
    #[must_use]
    fn plus(self, other: Self) -> Self {
        self.zip(other, usize::saturating_add)
    }

    /// What is known of a length that equals both, or `None` if they differ.
    fn unify(self, other: Self) -> Option<Self> {
        match (self.known(), other.known()) {
            (None, _) => Some(other),
            (_, None) => Some(self),
            (a, b) => (a == b).then_some(self),
        }
    }
}

impl Extent for usize {
    #[inline]
    fn known(self) -> Option<usize> {
        Some(self)
    }
}

/// The length of an axis, which may be unknown. Zero is a length like any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dim(pub Option<usize>);

impl Dim {
    /// An axis of unknown length.
    pub const UNKNOWN: Self = Self(None);
}

impl Extent for Dim {
    fn known(self) -> Option<usize> {
        self.0
    }
}

impl From<usize> for Dim {
    fn from(extent: usize) -> Self {
        Self(Some(extent))
    }
}

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(extent) => extent.fmt(f),
            None => f.write_str("?"),
        }
    }
}

/// A shape whose rank, or some of whose extents, may be unknown. Neither is confused with a shape
/// of no axes or of no elements.
///
/// ```
/// # use ndweave_layout::PartialShape;
/// let any_batch = PartialShape::from_iter([None, Some(0)]);
/// assert!(any_batch.ndim_is_known() && !any_batch.shape_is_known());
/// assert!(!any_batch.dim_size_is_known(0) && any_batch.dim_size_is_known(1));
/// assert!(PartialShape::from(&[][..]).shape_is_known() && !PartialShape::UNKNOWN.ndim_is_known());
/// assert_eq!(any_batch.unify(&[5, 0][..].into()).unwrap().known().unwrap()[..], [5, 0]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PartialShape(#[doc(hidden)] pub Option<Dims<Dim>>);

impl PartialShape {
    /// A shape of unknown rank.
    pub const UNKNOWN: Self = Self(None);

    /// The extents, if the rank is known.
    pub fn dims(&self) -> Option<&[Dim]> {
        self.0.as_deref()
    }

    /// Whether the number of axes is known.
    pub fn ndim_is_known(&self) -> bool {
        self.0.is_some()
    }

    /// Whether there is such an axis, and its extent is known.
    pub fn dim_size_is_known(&self, axis: usize) -> bool {
        self.dims().and_then(|dims| dims.get(axis)?.0).is_some()
    }

    /// Whether the number of axes and every extent are known.
    pub fn shape_is_known(&self) -> bool {
        self.dims()
            .is_some_and(|dims| !dims.contains(&Dim::UNKNOWN))
    }

    /// What is known of a shape that equals both, or `None` if they differ.
    pub fn unify(&self, other: &Self) -> Option<Self> {
        let Some((a, b)) = self.dims().zip(other.dims()) else {
            return Some(Self(self.0.clone().or_else(|| other.0.clone())));
        };
        let dims = a.iter().zip(b).map(|(&a, &b)| a.unify(b));
        dims.collect::<Option<Dims<_>>>()
            .filter(|_| a.len() == b.len())
            .map(Into::into)
    }

    /// The shape, if all of it is known.
    pub fn known(&self) -> Option<Shape> {
        self.dims()?.iter().map(|dim| dim.0).collect()
    }
}

impl From<&[usize]> for PartialShape {
    fn from(shape: &[usize]) -> Self {
        Self(Some(shape.iter().map(|&extent| extent.into()).collect()))
    }
}

impl FromIterator<Option<usize>> for PartialShape {
    fn from_iter<I: IntoIterator<Item = Option<usize>>>(extents: I) -> Self {
        Self(Some(extents.into_iter().map(Dim).collect()))
    }
}

impl From<Dims<Dim>> for PartialShape {
    fn from(dims: Dims<Dim>) -> Self {
        Self(Some(dims))
    }
}

impl fmt::Display for PartialShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.dims() {
            Some(dims) => Tuple(dims).fmt(f),
            None => f.write_str("?"),
        }
    }
}
