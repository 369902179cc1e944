//! Where a view lies in the array that it was taken from.
//!
//! The tape does not record how a view was made, only its layout in the buffer. A [`Placement`]
//! restates that layout relative to the viewed array, so that it applies to any array of that shape.

use ndweave_layout::{Dims, Layout, Shape, Strides};

use super::struct_parameters;

/// Where the elements of a view lie in its base.
///
/// The base's `flipped` axes are reversed, its axes are put in `order`, and it is laid out in
/// row-major order. The view then has `offset`, `shape` and `strides` in that block.
#[derive(Clone, Debug)]
pub struct Placement {
    pub(crate) flipped: Dims<isize>,
    pub(crate) order: Dims<isize>,
    /// The position of the view's first element.
    pub offset: isize,
    /// The view's shape.
    pub shape: Shape,
    /// The view's strides.
    pub strides: Strides,
}

struct_parameters!(Placement {
    flipped,
    order,
    offset,
    shape,
    strides
});

/// Axes of a base whose elements together are evenly spaced in the buffer.
struct Run {
    extent: isize,
    stride: isize,
    /// Its stride once the base has no gaps.
    packed_stride: isize,
}

/// The runs of a layout from the innermost outwards, unless its elements overlap or interleave.
fn runs_of(base: &Layout, order: &[isize]) -> Option<Vec<Run>> {
    let (mut runs, mut reach, mut packed_stride) = (Vec::<Run>::new(), 0, 1);
    for &axis in order.iter().rev() {
        let extent = base.shape[axis as usize] as isize;
        let stride = base.strides[axis as usize].abs();
        match runs.last_mut() {
            _ if extent == 1 => continue,
            _ if stride <= reach => return None,
            Some(run) if stride == run.stride * run.extent => run.extent *= extent,
            _ => runs.push(Run {
                extent,
                stride,
                packed_stride,
            }),
        }
        reach += (extent - 1) * stride;
        packed_stride *= extent;
    }
    Some(runs)
}

/// The index along each run of the element at `distance` from the lowest, unless that is a gap.
fn coordinates(runs: &[Run], mut distance: isize) -> Option<Dims<isize>> {
    let mut found = Dims::from_elem(0, runs.len());
    for (run, index) in runs.iter().zip(&mut found).rev() {
        *index = Some(distance / run.stride).filter(|index| (0..run.extent).contains(index))?;
        distance %= run.stride;
    }
    (distance == 0).then_some(found)
}

impl Placement {
    /// `None` unless every element of `view` is an element of `base`. Both lie in one buffer.
    pub(crate) fn of(view: &Layout, base: &Layout) -> Option<Self> {
        let axes = 0..base.shape.len() as isize;
        let mut placement = Self {
            flipped: Dims::new(),
            order: axes.clone().collect(),
            offset: 0,
            shape: view.shape.clone(),
            strides: Strides::from_elem(0, view.shape.len()),
        };
        if view.size() == 0 || base.size() == 0 {
            return (view.size() == 0).then_some(placement);
        } else if !base.is_dense() {
            let stride = |axis: &isize| base.strides[*axis as usize];
            placement.flipped = axes.filter(|axis| stride(axis) < 0).collect();
            placement.order.sort_by_key(|axis| -stride(axis).abs());
        }
        let runs = runs_of(base, &placement.order)?;
        let packed = |indices: &[isize]| -> isize {
            let terms = indices.iter().zip(&runs);
            terms.map(|(index, run)| index * run.packed_stride).sum()
        };
        let distance = view.offset - base.span().start;
        let first = coordinates(&runs, distance)?;
        placement.offset = packed(&first);
        // Each axis of the view moves the coordinates along a line, so its ends are the extremes.
        let (mut least, mut greatest) = (first.clone(), first.clone());
        for (axis, (extent, stride)) in view.axes().enumerate().filter(|(_, it)| it.0 > 1) {
            let second = coordinates(&runs, distance + stride)?;
            placement.strides[axis] = packed(&second) - placement.offset;
            for at in 0..runs.len() {
                let travel = (second[at] - first[at]) * (extent as isize - 1);
                least[at] += travel.min(0);
                greatest[at] += travel.max(0);
            }
        }
        let fits = |at: usize| least[at] >= 0 && greatest[at] < runs[at].extent;
        (0..runs.len()).all(fits).then_some(placement)
    }

    /// Whether the offset and the strides apply to the base as it is, in row-major order.
    pub fn is_row_major(&self) -> bool {
        self.flipped.is_empty() && self.order.is_sorted()
    }
}
