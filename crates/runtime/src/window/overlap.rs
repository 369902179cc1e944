//! Which kernels can run as a pipeline of stencils, on one slab of rows at a time.
//!
//! Row fusion needs each row to depend on that row alone. Here a kernel may read the rows around its own,
//! if it reads them from temporaries that earlier kernels of the pipeline make only for that purpose.

use std::sync::Arc;

use super::limits::MAX_BUFFERS;
use super::rows::{FusionGroup, LEAST_SIZE, Traversal};
use super::schedule::Liveness;
use super::{StepSet, Window};
use crate::work::{Access, Overlap, Reach, Step, View};

/// Bytes in all the temporaries. Fewer stay in the cache anyway.
const LEAST_BYTES: usize = 2 << 20;
/// Elements in a slab, unless its rows are longer.
const SLAB: usize = 8 << 10;
/// Slabs are long enough that what they compute twice is one part in so many of their work.
const WORK_PER_REPEAT: usize = 6;
/// With fewer slabs, the temporaries would hardly shrink, or the threads be kept busy.
const LEAST_SLABS: usize = 8;

impl Window {
    /// The longest pipeline with which `kernels` end, if there is one that is worth it.
    pub(super) fn pipeline(&self, kernels: &[StepSet], liveness: &Liveness) -> Option<FusionGroup> {
        let (&last, earlier) = kernels.split_last()?;
        let shaping = self.shaping_step(last);
        (self.can_run_in_slabs(last) && shaping.target.buffer.queue().is_none()).then_some(())?;
        let written = last.iter().map(|it| &self.step(it).target.buffer);
        let sharers = self.conflicts(written.map(|it| (it, Access::Update)));
        let (rows, least_slab) = (
            shaping.shape[0],
            SLAB.div_ceil(shaping.size() / shaping.shape[0]),
        );
        // From the last kernel to the first.
        let (mut stages, mut steps) = (vec![(last, Reach::default())], last);
        let (mut bytes, mut slab) = (0usize, least_slab);
        // The work for one row, and what each slab repeats of its neighbours' work.
        let cost = |kernel: StepSet| {
            kernel
                .iter()
                .map(|it| self.step(it).kernel.cost)
                .sum::<usize>()
        };
        let (mut work, mut repeated) = (cost(last), 0);
        for &kernel in earlier.iter().rev() {
            let fits = !kernel.intersects(&sharers)
                && self.can_run_in_slabs(kernel)
                && self.operands_of(steps | kernel) <= MAX_BUFFERS;
            let Some((reach, stored)) = fits
                .then(|| self.reach_of(kernel, &stages, liveness))
                .flatten()
            else {
                break;
            };
            work += cost(kernel);
            repeated = cost(kernel)
                .saturating_mul(reach.last - reach.first)
                .saturating_add(repeated);
            let longer = least_slab.max(repeated.saturating_mul(WORK_PER_REPEAT).div_ceil(work));
            if rows / longer < LEAST_SLABS {
                break;
            }
            (slab, bytes, steps) = (longer, bytes.saturating_add(stored), steps | kernel);
            stages.push((kernel, reach));
        }
        stages.reverse();
        let reaches = stages.iter().map(|it| it.1).collect();
        (bytes >= LEAST_BYTES).then(|| FusionGroup {
            kernels: stages.iter().map(|it| it.0).collect(),
            steps,
            traversal: Traversal::Overlapped(Arc::new(Overlap { reaches, slab })),
        })
    }

    fn can_run_in_slabs(&self, kernel: StepSet) -> bool {
        let fits =
            |step: &Step| step.size() >= LEAST_SIZE && step.can_run_in_parts() && !step.is_rolled();
        kernel.iter().all(|it| fits(self.step(it)))
    }

    /// The rows of a kernel that the later `stages` read, and the bytes that it stores. `None` unless all
    /// that it stores is for them alone.
    fn reach_of(
        &self,
        kernel: StepSet,
        stages: &[(StepSet, Reach)],
        liveness: &Liveness,
    ) -> Option<(Reach, usize)> {
        let all = stages.iter().fold(kernel, |all, stage| all | stage.0);
        let shaping = self.shaping_step(kernel);
        let (mut reach, mut bytes) = (None::<Reach>, 0);
        for position in kernel.iter().filter(|&it| liveness.outlives(it, &kernel)) {
            let result = &self.step(position).target;
            let is_temporary = !liveness.outlives(position, &all)
                && result.is_dense()
                && self.can_repeat_until(position, position + 1);
            is_temporary.then_some(())?;
            bytes += result.buffer.bytes;
            for &(stage, outer) in stages {
                let shape = &self.shaping_step(stage).shape;
                let reads = stage.iter().flat_map(|it| self.step(it).reads());
                for view in reads.filter(|it| Arc::ptr_eq(&it.buffer, &result.buffer)) {
                    (view.dtype == result.dtype).then_some(())?;
                    let own = rows_read(view, shape, shaping.size() / shaping.shape[0])?;
                    let (first, last) = (outer.first + own.first, outer.last + own.last);
                    reach = Some(reach.map_or(Reach { first, last }, |it| Reach {
                        first: it.first.min(first),
                        last: it.last.max(last),
                    }));
                }
            }
        }
        Some((reach?, bytes))
    }
}

/// Which rows of that length the first row of the view reaches, if each further row is one row on.
fn rows_read(view: &View, shape: &[usize], length: usize) -> Option<Reach> {
    let (stride, [first, last]) = view.first_row(shape);
    (stride == length as isize).then(|| Reach {
        first: first as usize / length,
        last: last as usize / length,
    })
}
