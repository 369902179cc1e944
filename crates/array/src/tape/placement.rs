//! Views and writes as [`Operation`]s.
//!
//! The tape does not record how a view was made, only its layout in the buffer. A [`Placement`]
//! restates that layout relative to the viewed array, so that it applies to any array of that shape.

use std::sync::Arc;

use ndweave_layout::{DType, Dims, Layout, Result, Shape, Strides, Tuple, checked_size, ensure};

use super::{Bytes, Operation, operations, struct_parameters};
use crate::Array;

/// Where the elements of a view lie in its base.
///
/// The base's `flipped` axes are reversed, its axes are put in `order`, and it is laid out in
/// row-major order. The view then has `offset`, `shape` and `strides` in that block.
#[derive(Clone, Debug)]
pub struct Placement {
    flipped: Dims<isize>,
    order: Dims<isize>,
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
    pub(super) fn of(view: &Layout, base: &Layout) -> Option<Self> {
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

    /// The view within `block`, which is contiguous. A placement may come from a file, so its
    /// bounds are checked, in a type that cannot overflow.
    fn within(&self, block: &Array) -> Result<Array> {
        let is_empty = checked_size(&self.shape)? == 0;
        let travels = (self.shape.iter().zip(&self.strides))
            .map(|(&extent, &stride)| (extent as i128 - 1) * stride as i128);
        let end = |pick: fn(i128, i128) -> i128| {
            let moves = travels.clone().map(|travel| pick(travel, 0));
            moves.fold(self.offset as i128, i128::saturating_add)
        };
        let is_inside = end(i128::min) >= 0 && end(i128::max) < block.size() as i128;
        ensure!(
            self.shape.len() == self.strides.len() && (is_empty || is_inside),
            Shape,
            "a view of shape {} and strides {} at offset {} does not fit an array of shape {}",
            Tuple(&self.shape),
            Tuple(&self.strides),
            self.offset,
            Tuple(block.shape())
        );
        let mut layout = Layout::dense(self.shape.clone());
        layout.offset = block.layout().offset;
        if !is_empty {
            layout.offset += self.offset;
            for axis in (0..self.shape.len()).filter(|&axis| self.shape[axis] > 1) {
                layout.strides[axis] = self.strides[axis];
            }
        }
        Ok(block.view(layout))
    }

    /// A copy of the view's elements in `base`.
    fn read(&self, base: &Array) -> Result<Array> {
        let arranged = base.flip(&self.flipped)?.permute(&self.order)?;
        match arranged.is_contiguous() {
            true => self.within(&arranged)?.copy(),
            false => self.within(&arranged.copy()?)?.copy(),
        }
    }

    /// A copy of `base`, after `write` has been applied to the view's elements in that copy.
    pub(crate) fn updated(
        &self,
        base: &Array,
        write: impl FnOnce(&Array) -> Result<()>,
    ) -> Result<Array> {
        let block = base.flip(&self.flipped)?.permute(&self.order)?.copy()?;
        write(&self.within(&block)?)?;
        if self.is_row_major() {
            return Ok(block);
        }
        let mut inverse: Dims<isize> = (0..self.order.len() as isize).collect();
        inverse.sort_by_key(|&at| self.order[at as usize]);
        block.permute(&inverse)?.flip(&self.flipped)?.copy()
    }
}

operations! {
    /// A copy of a strided view.
    pub View = "view" { placement: Placement } => |[base]| placement.read(base);
    /// A copy with the axes in another order.
    Transpose = "transpose" { axes: Dims<isize> } => |[x]| x.permute(&axes)?.copy();
    /// A copy of the first input, in which a view has been overwritten with the second.
    pub(crate) Update = "update" { placement: Placement }
        => |[base, value]| placement.updated(base, |target| target.assign(*value));
    /// A copy that is broadcast and converted, as the target of an assignment holds it.
    pub(crate) Convert = "convert" { shape: Shape, dtype: DType } => |[value]| {
        match value.shape() == &shape[..] {
            true => value.astype(dtype),
            false => value.broadcast_to(&shape)?.astype(dtype),
        }
    };
    /// An array that nothing has been written to.
    pub(crate) Zeros = "zeros" { shape: Shape, dtype: DType } => |[]| Array::empty(&shape, dtype);
    /// A small array whose values were given from the caller's memory.
    pub(crate) Literal = "literal" { shape: Shape, dtype: DType, bytes: Bytes }
        => |[]| crate::host::from_bytes(&bytes.0, &shape, dtype);
}

impl View {
    /// Where the view lies in its input.
    pub fn placement(&self) -> &Placement {
        &self.placement
    }
}

/// The operation that gives `view` from an array that lies at `base`, unless it reads outside that.
pub(super) fn view_operation(view: &Layout, base: &Layout) -> Option<Arc<dyn Operation>> {
    let axis_of = |axis| Some(base.axes().position(|it| it == axis)? as isize);
    let is_permutation = |axes: &Dims<isize>| {
        (view.offset, axes.len()) == (base.offset, base.shape.len())
            && (0..axes.len() as isize).all(|axis| axes.contains(&axis))
    };
    match view
        .axes()
        .map(axis_of)
        .collect::<Option<_>>()
        .filter(is_permutation)
    {
        Some(axes) => Some(Arc::new(Transpose { axes })),
        None => Some(Arc::new(View {
            placement: Placement::of(view, base)?,
        })),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Layouts of two axes within a buffer of 40 elements, with gaps, reversals and repeats.
    fn layouts() -> impl Iterator<Item = Layout> {
        let strides = [-5, -1, 0, 1, 2, 5, 10];
        let pairs = strides
            .into_iter()
            .flat_map(move |a| strides.map(|b| [a, b]));
        let starts = [([3, 4], 14), ([2, 2], 14), ([1, 3], 15)];
        let all = pairs.flat_map(move |strides| {
            starts.map(|(shape, offset)| Layout {
                offset,
                shape: shape[..].into(),
                strides: strides[..].into(),
            })
        });
        all.filter(|layout| layout.span().start >= 0 && layout.span().end <= 40)
    }

    #[test]
    fn a_placement_selects_the_same_elements_from_a_copy_of_its_base() -> Result<()> {
        let (buffer, mut found) = (Array::arange(0, 40, 1, DType::I32)?, 0);
        for base in layouts().filter(|layout| layout.size() == 12) {
            let copy = buffer.view(base.clone()).copy()?;
            for view in layouts() {
                if let Some(placement) = Placement::of(&view, &base) {
                    let expected = buffer.view(view.clone()).to_vec::<i32>()?;
                    assert_eq!(
                        placement.read(&copy)?.to_vec::<i32>()?,
                        expected,
                        "{view:?} of {base:?}"
                    );
                    found += 1;
                }
            }
        }
        assert!(found > 100, "only {found} views were placed");
        Ok(())
    }
}
