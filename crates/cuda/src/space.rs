//! Index spaces, in as few axes as their operands allow.

use ndweave_layout::Dims;
use smallvec::SmallVec;

use crate::job::Args;

#[derive(Clone)]
pub struct SpaceAxis {
    pub extent: usize,
    /// One for each operand.
    pub strides: SmallVec<[isize; 8]>,
}

impl SpaceAxis {
    /// Whether stepping through `self` and then `inner` is one even walk for every operand.
    fn continues(&self, inner: &Self) -> bool {
        let pairs = self.strides.iter().zip(&inner.strides);
        { pairs }.all(|(&outer, &step)| step.checked_mul(inner.extent as isize) == Some(outer))
    }
}

/// Axes from the slowest. There is at least one, and only a lone one has the extent 1.
#[derive(Clone)]
pub struct Space(pub Dims<SpaceAxis>);

/// The axes that are longer than 1, each with its number.
pub fn long_axes<'a>(
    shape: &'a [usize],
    strides: &'a [&[isize]],
) -> impl Iterator<Item = (usize, SpaceAxis)> + Clone + 'a {
    let long = shape.iter().enumerate().filter(|&(_, &extent)| extent != 1);
    long.map(|(at, &extent)| {
        let strides = strides.iter().map(|strides| strides[at]).collect();
        (at, SpaceAxis { extent, strides })
    })
}

impl Space {
    /// Merges neighbours, and keeps the order of the points.
    pub fn merged(axes: impl IntoIterator<Item = SpaceAxis>, operands: usize) -> Self {
        let mut merged = Dims::<SpaceAxis>::new();
        for axis in axes {
            match merged.last_mut() {
                Some(outer) if outer.continues(&axis) => {
                    (outer.extent, outer.strides) = (outer.extent * axis.extent, axis.strides);
                }
                _ => merged.push(axis),
            }
        }
        if merged.is_empty() {
            let strides = SmallVec::from_elem(0, operands);
            merged.push(SpaceAxis { extent: 1, strides });
        }
        Self(merged)
    }

    pub fn of(shape: &[usize], strides: &[&[isize]]) -> Self {
        let axes = long_axes(shape, strides).map(|(_, axis)| axis);
        Self::merged(axes, strides.len())
    }

    pub fn rank(&self) -> usize {
        self.0.len()
    }

    pub fn size(&self) -> usize {
        self.0.iter().map(|axis| axis.extent).product()
    }

    pub fn last(&self) -> &SpaceAxis {
        &self.0[self.0.len() - 1]
    }

    pub fn strides(&self, operand: usize) -> impl Iterator<Item = isize> + Clone {
        self.0.iter().map(move |axis| axis.strides[operand])
    }

    /// A bound on an operand's offsets, even one step past the end of each axis.
    pub fn reach(&self, operand: usize) -> usize {
        let reach = |axis: &SpaceAxis| {
            axis.extent
                .saturating_mul(axis.strides[operand].unsigned_abs())
        };
        self.0.iter().map(reach).fold(0, usize::saturating_add)
    }

    /// Adds the prelude's `Walk`.
    pub fn push_to(&self, args: &mut Args) {
        for axis in &self.0 {
            args.extent(axis.extent).strides(axis.strides.clone());
        }
    }
}
