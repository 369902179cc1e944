//! How far each view that `tensor::offset` can move may go and still pass gradients on.
//!
//! Such a view is bounded by the array that it was cut from. The bound matters only to the tape,
//! and only these rare views have one. So it is stored in a table of their base, not in every array.

use std::sync::Arc;

use ndweave_layout::Layout;
use rustc_hash::FxHashMap;

use crate::Array;
use crate::array::WeakArray;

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

#[cfg(test)]
mod tests {
    use ndweave_layout::{DType, Result};

    use super::*;

    #[test]
    fn dropped_views_leave_the_table_and_live_ones_stay() -> Result<()> {
        let (base, mut table) = (Array::empty(&[8], DType::F32)?, ViewBounds::default());
        let (kept, bounds) = (base.slice(..2)?, Arc::new(base.layout().clone()));
        table.insert(&kept, bounds.clone());
        for _ in 0..1000 {
            table.insert(&base.slice(..2)?, bounds.clone());
        }
        assert!(table.by_view.len() < 10);
        assert_eq!((table.get(&kept), table.get(&base)), (Some(bounds), None));
        Ok(())
    }
}
