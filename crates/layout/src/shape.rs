//! Shapes, sizes and axes.

use std::fmt;

use smallvec::SmallVec;

use crate::{Result, ensure, error};

/// The most axes that an array can have.
pub const MAX_RANK: usize = 32;

/// The most elements that an array can have. Their size in bytes then fits an `isize`.
pub const MAX_ELEMENTS: usize = isize::MAX as usize / 16;

const INLINE_RANK: usize = 4;

/// One value for each axis.
pub type Dims<T> = SmallVec<[T; INLINE_RANK]>;
/// The extent of each axis.
pub type Shape = Dims<usize>;
/// The step along each axis, in elements.
pub type Strides = Dims<isize>;

/// `Dims::from_slice`, without the call to `memcpy` that would take longer than the copy.
#[inline(always)]
pub fn copy_dims<T: Copy + Default>(values: &[T]) -> Dims<T> {
    if values.len() > INLINE_RANK {
        return Dims::from_slice(values);
    }
    let padded = std::array::from_fn(|at| values.get(at).copied().unwrap_or_default());
    Dims::from_buf_and_len(padded, values.len())
}

/// `a == b`, without the call to `memcmp` that would take longer than the comparison.
#[inline(always)]
pub fn are_equal<T: PartialEq>(a: &[T], b: &[T]) -> bool {
    match (a, b) {
        ([a], [b]) => a == b,
        _ => a.iter().eq(b),
    }
}

/// Shows a slice as Python shows a tuple.
pub struct Tuple<'a, T>(pub &'a [T]);

impl<T: fmt::Display> fmt::Display for Tuple<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let items: Vec<_> = self.0.iter().map(T::to_string).collect();
        write!(
            f,
            "({}{})",
            items.join(", "),
            if items.len() == 1 { "," } else { "" }
        )
    }
}

/// The number of elements in `shape`, if an array can have that shape.
///
/// Past this check, no product of extents overflows, even in bytes and with a zero among them.
#[inline]
pub fn checked_size(shape: &[usize]) -> Result<usize> {
    check_rank(shape.len())?;
    let bound = shape
        .iter()
        .fold(1usize, |size, &extent| size.saturating_mul(extent.max(1)));
    ensure!(
        bound <= MAX_ELEMENTS,
        Shape,
        "the shape {} is too large: an array holds at most {MAX_ELEMENTS} elements",
        Tuple(shape)
    );
    Ok(shape.iter().product())
}

#[inline]
pub(crate) fn check_rank(rank: usize) -> Result<()> {
    ensure!(
        rank <= MAX_RANK,
        Shape,
        "{rank} axes are too many: an array has at most {MAX_RANK}"
    );
    Ok(())
}

/// Turns an axis that may count from the end into one that counts from the start.
pub fn resolve_axis(axis: isize, rank: usize) -> Result<usize> {
    let from_start = if axis < 0 { axis + rank as isize } else { axis };
    usize::try_from(from_start)
        .ok()
        .filter(|&axis| axis < rank)
        .ok_or_else(|| match rank {
            0 => error!(Axis, "axis {axis} is out of range: the array has no axes"),
            _ => error!(
                Axis,
                "axis {axis} is out of range; use -{rank} to {}",
                rank - 1
            ),
        })
}

/// A set of axes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AxisSet(u64);

impl AxisSet {
    /// Every axis of an array of that rank.
    pub fn all(rank: usize) -> Self {
        Self((1 << rank.min(MAX_RANK)) - 1)
    }

    /// Resolves a list of axes, which must be distinct.
    pub fn resolve(axes: &[isize], rank: usize) -> Result<Self> {
        check_rank(rank)?;
        axes.iter().try_fold(Self::default(), |set, &axis| {
            let axis = resolve_axis(axis, rank)?;
            ensure!(
                !set.contains(axis),
                Shape,
                "axis {axis} appears twice in {}",
                Tuple(axes)
            );
            Ok(set.with(axis))
        })
    }

    /// The set with `axis` added.
    #[must_use]
    pub fn with(self, axis: usize) -> Self {
        Self(self.0 | 1 << axis)
    }

    /// The axes of an array of that rank that are not in the set.
    #[must_use]
    pub fn complement(self, rank: usize) -> Self {
        Self(!self.0 & Self::all(rank).0)
    }

    /// Whether `axis` is in the set.
    #[inline]
    pub fn contains(self, axis: usize) -> bool {
        self.0 >> axis & 1 == 1
    }

    /// A bit for each axis, from the lowest.
    #[inline]
    pub fn bits(self) -> u64 {
        self.0
    }

    /// Whether the set has no axes.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The axes, in increasing order.
    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..64 - self.0.leading_zeros() as usize).filter(move |&axis| self.contains(axis))
    }
}
