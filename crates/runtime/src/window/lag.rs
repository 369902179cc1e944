//! A stencil that updates its own array, in one pass.
//!
//! In `u[1:-1] = u[2:] + u[:-2]` the sum goes to a temporary, and a second kernel copies that. The copy
//! can follow a few rows behind the sum, so that the temporary is only those rows, in the cache.

use std::sync::Arc;

use super::limits::MAX_BUFFERS;
use super::rows::{FusionGroup, LEAST_SIZE, Traversal};
use super::{StepSet, Window};
use crate::work::{Lag, View};

impl Window {
    /// The two groups as one, if the second has only to stay some rows behind the first.
    pub(super) fn lagged(&self, first: &FusionGroup, second: &FusionGroup) -> Option<FusionGroup> {
        let (&[ahead], &[behind]) = (&first.kernels[..], &second.kernels[..]) else {
            return None;
        };
        let shaping = self.shaping_step(ahead | behind);
        let (shape, size) = (&shaping.shape, shaping.size());
        if size < LEAST_SIZE
            || shaping.target.buffer.queue().is_some()
            || self.operands_of(ahead | behind) > MAX_BUFFERS
        {
            return None;
        }
        let steps = |set: StepSet| set.iter().map(|position| self.step(position));
        let views = |set| steps(set).flat_map(|step| step.reads().chain([&step.target]));
        let is_plain = steps(ahead | behind).all(|step| {
            step.size() == size
                && (step.is_flat() || step.shape == *shape)
                && step.can_run_in_parts()
                && !step.is_rolled()
        });
        let is_aliased = |a: &View, b: &View| Arc::ptr_eq(&a.buffer, &b.buffer) && !a.is_same(b);
        // What the first kernel writes may become a temporary, whose rows are packed end to end.
        let is_in_step = |written: &View| {
            written.is_dense() && !views(behind).any(|view| is_aliased(written, view))
        };
        (is_plain && steps(ahead).all(|step| is_in_step(&step.target))).then_some(())?;
        let mut rows = None;
        for written in steps(behind).map(|step| &step.target) {
            for read in views(ahead).filter(|view| is_aliased(written, view)) {
                rows = rows.max(Some(reach(written, read, shape)?));
            }
        }
        Some(FusionGroup {
            kernels: [ahead, behind].into_iter().collect(),
            steps: ahead | behind,
            traversal: Traversal::Lagged(Lag::new(shape, shaping.target.dtype.size(), rows?)?),
        })
    }
}

/// The greatest distance along the first axis between two points at which the views share an element.
fn reach(a: &View, b: &View, shape: &[usize]) -> Option<usize> {
    let ((stride, a_ends), (b_stride, b_ends)) = (a.first_row(shape), b.first_row(shape));
    let farthest = (a_ends[0].abs_diff(b_ends[1])).max(a_ends[1].abs_diff(b_ends[0]));
    (a.dtype == b.dtype && stride == b_stride && stride != 0)
        .then(|| farthest / stride.unsigned_abs())
}
