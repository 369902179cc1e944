//! How far each view that `tensor::offset` can move may go and still pass gradients on.
//!
//! Such a view is bounded by the array that it was cut from. The bound matters only to the tape,
//! and only these rare views have one. So it is stored in a table of their base, not in every array.

use std::sync::Arc;

use ndweave_layout::{DType, Layout, Result, Tuple, ensure};
use rustc_hash::FxHashMap;

use crate::Array;
use crate::array::{AutogradMeta, WeakArray};

#[derive(Default)]
pub(super) struct ViewBounds {
    /// By [`Array::handle_id`]. The weak handle keeps that number from being reused.
    by_view: FxHashMap<usize, (WeakArray, Arc<Layout>)>,
    /// The length at which the entries of dropped views are next removed. It doubles the number of
    /// survivors, which makes an insertion take constant time on average.
    prune_at: usize,
}

impl ViewBounds {
    pub fn get(&self, view: &Array) -> Option<Arc<Layout>> {
        Some(self.by_view.get(&view.handle_id())?.1.clone())
    }

    pub fn insert(&mut self, view: &Array, bounds: Arc<Layout>) {
        if self.by_view.len() >= self.prune_at {
            self.by_view.retain(|_, (view, _)| view.is_alive());
            self.prune_at = 2 * self.by_view.len() + 4;
        }
        self.by_view
            .insert(view.handle_id(), (view.downgrade(), bounds));
    }
}

impl Array {
    /// A view of the buffer under any layout of distinct elements, which `tensor::offset` can move.
    /// It is refused if it does not fit in the buffer.
    pub(crate) fn view_anywhere(
        &self,
        layout: Layout,
        dtype: DType,
        batch_axis: usize,
    ) -> Result<Self> {
        self.placed(
            layout,
            dtype,
            batch_axis,
            self.autograd_meta().of_view(self.layout()),
        )
    }

    /// This view with its first element at `offset`.
    pub(crate) fn moved_to(&self, offset: isize) -> Result<Self> {
        let layout = Layout {
            offset,
            ..self.layout().clone()
        };
        let autograd_meta = self.autograd_meta().of_moved();
        self.placed(layout, self.dtype(), self.batch_axis(), autograd_meta)
    }

    fn placed(
        &self,
        layout: Layout,
        dtype: DType,
        batch_axis: usize,
        autograd_meta: AutogradMeta,
    ) -> Result<Self> {
        let elements = (self.buffer().bytes / dtype.size()) as isize;
        let (shape, strides) = (Tuple(&layout.shape), Tuple(&layout.strides));
        let starts_inside = (0..=elements).contains(&layout.offset);
        ensure!(
            starts_inside && (layout.size() == 0 || covers(0..elements, &layout)),
            Index,
            "a view of shape {shape} and strides {strides} at offset {} would leave its buffer, \
             which has {elements} elements",
            layout.offset
        );
        let view = |layout, autograd_meta| {
            self.alias(layout, dtype, autograd_meta)
                .with_batch_axis(batch_axis)
        };
        // No gradient passes from one dtype to another.
        if dtype != self.dtype() {
            return Ok(view(layout, AutogradMeta::detached()));
        }
        let Some(bounds) = self.view_bounds() else {
            return Ok(view(layout, autograd_meta));
        };
        if is_part_of(&layout, &bounds) {
            let view = view(layout, autograd_meta);
            view.set_view_bounds(bounds);
            return Ok(view);
        }
        ensure!(
            !super::watches([self]),
            Value,
            "a view at offset {} would leave the recorded array that it is a view of; \
             take it with `view` from the whole array, or detach it",
            layout.offset
        );
        Ok(view(layout, AutogradMeta::detached()))
    }
}

fn covers(range: std::ops::Range<isize>, layout: &Layout) -> bool {
    let span = layout.span();
    range.start <= span.start && span.end <= range.end
}

/// Whether `view` lies within `parent`, and is as large only if it has the same elements.
fn is_part_of(view: &Layout, parent: &Layout) -> bool {
    let is_less = view.size() < parent.size() && !parent.repeats_elements();
    view.size() == 0
        || view == parent
        || parent.size() > 0 && covers(parent.span(), view) && (is_less || parent.is_packed())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropped_views_leave_the_table_and_live_ones_stay() -> Result<()> {
        let (base, mut table) = (Array::empty(&[8], DType::F32)?, ViewBounds::default());
        let (saved, bounds) = (base.slice(..2)?, Arc::new(base.layout().clone()));
        table.insert(&saved, bounds.clone());
        for _ in 0..1000 {
            table.insert(&base.slice(..2)?, bounds.clone());
        }
        assert!(table.by_view.len() < 10);
        assert_eq!((table.get(&saved), table.get(&base)), (Some(bounds), None));
        Ok(())
    }
}
