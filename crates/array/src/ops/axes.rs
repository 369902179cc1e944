//! `Axes`, the argument that says which axes a reduction combines and whether it keeps them.

use ndweave_layout::{AxisSet, Dims, Result};

/// The axes that a reduction combines: `..` for all, one axis, or a list.
///
/// ```
/// # use ndweave_array::*;
/// let a = Array::ones(&[2, 3, 4], DType::F32)?;
/// assert_eq!(a.sum(..)?.shape(), []);
/// assert_eq!(a.sum([0, -1])?.shape(), [3]);
/// assert_eq!(a.sum(Axes::from(1).keepdims())?.shape(), [2, 1, 4]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axes {
    /// `None` for all.
    axes: Option<Dims<isize>>,
    pub(super) keepdims: bool,
}

impl Axes {
    /// Keeps the axes in the result, with length 1, so that it broadcasts against the input.
    #[must_use]
    pub fn keepdims(self) -> Self {
        Self {
            keepdims: true,
            ..self
        }
    }

    pub(super) fn resolve(&self, rank: usize) -> Result<AxisSet> {
        self.axes
            .as_ref()
            .map_or(Ok(AxisSet::all(rank)), |axes| AxisSet::resolve(axes, rank))
    }

    /// The axes in the order in which they were given, or `None` for `..`.
    pub(super) fn listed(&self) -> Option<&[isize]> {
        self.axes.as_deref()
    }
}

impl From<std::ops::RangeFull> for Axes {
    fn from(_: std::ops::RangeFull) -> Self {
        Self {
            axes: None,
            keepdims: false,
        }
    }
}

impl From<&[isize]> for Axes {
    fn from(axes: &[isize]) -> Self {
        Self {
            axes: Some(Dims::from_slice(axes)),
            keepdims: false,
        }
    }
}

impl<const N: usize> From<[isize; N]> for Axes {
    fn from(axes: [isize; N]) -> Self {
        axes[..].into()
    }
}

impl From<isize> for Axes {
    fn from(axis: isize) -> Self {
        [axis].into()
    }
}

#[doc(hidden)]
impl From<AxisSet> for Axes {
    fn from(set: AxisSet) -> Self {
        Self {
            axes: Some(set.iter().map(|axis| axis as isize).collect()),
            keepdims: false,
        }
    }
}
