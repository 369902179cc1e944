//! Views, writes and copies as [`Operation`]s, which is how they appear in a recorded graph.

use std::sync::Arc;

use ndweave_layout::{DType, Dims, Layout, Result, Shape, Tuple, checked_size, ensure};
use smallvec::smallvec;

use crate::Array;
use crate::tape::{Edge, Operation, Placement, Source, Trace, is_tracing, operations, traced};

impl Placement {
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
}

impl View {
    /// Where the view lies in its input.
    pub fn placement(&self) -> &Placement {
        &self.placement
    }
}

/// The operation that gives `view` from an array that lies at `base`, unless it reads outside that.
fn view_operation(view: &Layout, base: &Layout) -> Option<Arc<dyn Operation>> {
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

impl Source {
    /// The operation that gives this view from an array that lies at `base`.
    pub fn view_of(&self, base: &Layout) -> Option<Arc<dyn Operation>> {
        view_operation(self.layout(), base)
    }
}

impl Trace {
    /// Runs `write`, which assigns this trace's only input to all of `target`.
    pub(crate) fn assign(self, target: &Array, write: impl FnOnce() -> Result<()>) -> Result<()> {
        if target.size() < Source::of_target(target).base().layout.size() {
            return self.update(target, |placement| Update { placement }, write);
        }
        write()?;
        let (shape, dtype) = (Shape::from_slice(target.shape()), target.dtype());
        self.finish_write(Convert { shape, dtype }, target, target.layout().clone());
        Ok(())
    }
}

/// As [`traced`], for a `body` that gives a copy of `input`, perhaps on another device.
pub(crate) fn traced_copy(input: &Array, body: impl FnOnce() -> Result<Array>) -> Result<Array> {
    traced(|| copy_of(input), &[input], body)
}

fn copy_of(array: &Array) -> Convert {
    let (shape, dtype) = (Shape::from_slice(array.shape()), array.dtype());
    Convert { shape, dtype }
}

/// Labels `array`, which holds the `saved` values that `edge` once read.
pub(crate) fn trace_saved(edge: Edge, saved: &Array, array: &Array) {
    if is_tracing() {
        Trace::from_sources(smallvec![Source::recorded(edge, saved)])
            .finish(copy_of(array), [array]);
    }
}

/// Labels a new array of zeros.
#[inline]
pub(crate) fn trace_zeros(array: &Array) {
    if let Some(trace) = Trace::begin([]) {
        let (shape, dtype) = (Shape::from_slice(array.shape()), array.dtype());
        trace.finish(Zeros { shape, dtype }, [array]);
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
