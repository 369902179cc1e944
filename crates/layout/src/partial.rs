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

/// A shape whose rank, or some of whose extents, may be unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PartialShape(pub Option<Dims<Dim>>);

impl PartialShape {
    /// A shape of unknown rank.
    pub const UNKNOWN: Self = Self(None);

    /// The extents, if the rank is known.
    pub fn dims(&self) -> Option<&[Dim]> {
        self.0.as_deref()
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
