//! Running fused steps one by one after all, because some of them fail.
//!
//! One kernel would write garbage over the old values of a target whose input has failed. Skipping
//! it would lose the updates that came before the one that fails.

use std::sync::Arc;

use ndweave_engine::Progress;
use ndweave_kernel::{Threads, postponed};
use ndweave_layout::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::fuse::Fused;
use crate::buffer::Buffer;
use crate::work::{Access, Source, Step, Work};

type ByBuffer<T> = FxHashMap<*const Buffer, T>;

impl Fused {
    /// The inputs that have failed, if the work has kept its steps and become a task.
    pub(super) fn failed_reads(&self) -> impl Iterator<Item = &Arc<Buffer>> {
        self.epoch.get().into_iter().flat_map(|&epoch| {
            let reads = self.reads.iter();
            reads.filter(move |buffer| buffer.var().failure_at(epoch).is_some())
        })
    }

    /// Runs each step whose inputs are good. The engine finds the others by their taints.
    #[cold]
    pub(super) fn replay(&self, threads: &dyn Threads) -> Result<()> {
        if !threads.may_block() {
            // A step that was postponed would have those before it run twice.
            return Err(postponed());
        }
        // For each buffer that has failed, whether it still has its old values.
        let mut failed: ByBuffer<bool> =
            (self.failed_reads().map(|it| (Arc::as_ptr(it), true))).collect();
        let (mut stand_ins, mut outcome) = (ByBuffer::default(), Ok(()));
        let mut rewritten = FxHashSet::default();
        for step in &self.steps {
            let has_bad_input = step.accesses().any(|(buffer, access)| {
                access != Access::Overwrite && failed.contains_key(&Arc::as_ptr(buffer))
            });
            let own = (!has_bad_input).then(|| self.redirected(step, &mut stand_ins).run(threads));
            let target = Arc::as_ptr(&step.target.buffer);
            match own {
                Some(Ok(())) => {
                    failed.remove(&target);
                    rewritten.insert(target);
                }
                _ => *failed.entry(target).or_insert(true) &= step.keeps_target,
            }
            if let Some(Err(error)) = own {
                outcome = outcome.and(Err(error.named(step.op_name())));
            }
        }
        let mut progress = Progress::default();
        for buffer in self.results().map(|target| &target.view.buffer) {
            match failed.get(&Arc::as_ptr(buffer)) {
                None => progress.written.push(buffer.var().clone()),
                Some(true) if rewritten.contains(&Arc::as_ptr(buffer)) => {
                    buffer.var().note_rewritten()
                }
                Some(true) => progress.intact.push(buffer.var().clone()),
                Some(false) => {}
            }
        }
        self.progress.get_or_init(|| progress);
        outcome
    }

    /// The step, on buffers of its own for the values that the kernels would not have stored. The
    /// work has not declared those writes, so an earlier task may still be reading there.
    fn redirected(&self, step: &Step, stand_ins: &mut ByBuffer<Arc<Buffer>>) -> Step {
        let mut step = step.clone();
        for source in &mut step.sources {
            if let Source::View(view) = source
                && let Some(stand_in) = stand_ins.get(&Arc::as_ptr(&view.buffer))
            {
                view.buffer = stand_in.clone();
            }
        }
        let target = &mut step.target.buffer;
        if !self
            .results()
            .any(|it| Arc::ptr_eq(&it.view.buffer, target))
        {
            let (bytes, backend) = (target.bytes, target.backend());
            let new = || Buffer::temporary(bytes, backend);
            *target = stand_ins
                .entry(Arc::as_ptr(target))
                .or_insert_with(new)
                .clone();
        }
        step
    }
}
