//! The steps of a fusion group as one unit of work, with a kernel for each of its stages.

use std::sync::{Arc, OnceLock};

use ndweave_engine::{ErrorEpoch, Failure, Progress, Task};
use ndweave_kernel::Threads;
use ndweave_layout::{AxisSet, Error, ErrorKind, Result, Shape, Tuple};
use smallvec::SmallVec;

use super::inline::FusedProgram;
use super::rows::Traversal;
use crate::buffer::Buffer;
use crate::work::{Access, KernelCall, Pointwise, Source, Step, View, Work, donate, launch_rows};

/// The steps of a fusion group, as one unit of work.
pub(super) struct Fused {
    pub stages: SmallVec<[Stage; 1]>,
    pub traversal: Traversal,
    pub cost: usize,
    /// The buffers whose earlier contents, or earlier failure, matter.
    pub reads: Vec<Arc<Buffer>>,
    /// The steps themselves, if a failure would have to [replay](Fused::replay) them one by one.
    pub steps: Vec<Step>,
    /// Set once the work has become a task.
    pub epoch: OnceLock<ErrorEpoch>,
    /// What became of the targets, if the work failed and then did what it could.
    pub progress: OnceLock<Progress>,
}

/// One kernel of a [`Fused`].
pub(super) struct Stage {
    pub fused_program: Arc<FusedProgram>,
    pub shape: Shape,
    pub reduced: AxisSet,
    pub sources: Vec<Source>,
    pub targets: SmallVec<[Target; 1]>,
}

/// A value that a kernel stores.
pub(super) struct Target {
    pub name: &'static str,
    pub view: View,
    pub access: Access,
    /// A bit for each of the work's `reads` whose failure it would inherit if the steps ran one by one.
    pub taint: u64,
    pub writes: Writes,
    /// Whether only later stages see it, so that its buffer needs no memory.
    pub is_temporary: bool,
}

/// How the steps that write one buffer depend on its old values.
#[derive(Clone, Copy, Default)]
pub(super) struct Writes {
    /// Whether a step keeps the values that it finds, should it fail.
    pub keeps: bool,
    /// The taint after the last step that keeps nothing, if there is one.
    pub fatal: Option<u64>,
    /// Whether a step that keeps values can fail after an earlier one has succeeded.
    pub can_stop_midway: bool,
}

impl Writes {
    fn keeps_first_values(self) -> bool {
        self.fatal.is_none()
    }
}

impl Stage {
    pub fn call(&self) -> KernelCall<'_, impl Iterator<Item = (&View, Access)> + Clone> {
        KernelCall {
            executable: &*self.fused_program.executable,
            shape: &self.shape,
            reduced: self.reduced,
            sources: &self.sources,
            targets: self
                .targets
                .iter()
                .map(|target| (&target.view, target.access)),
        }
    }
}

impl Fused {
    pub fn targets(&self) -> impl Iterator<Item = &Target> + Clone {
        self.stages.iter().flat_map(|stage| &stage.targets)
    }

    /// The targets that are seen from outside.
    pub fn results(&self) -> impl Iterator<Item = &Target> + Clone {
        self.targets().filter(|target| !target.is_temporary)
    }

    fn launch(&self, threads: &dyn Threads) -> Result<()> {
        let results = self.results().map(|target| &target.view);
        donate(self.stages.iter().map(Stage::call), &self.reads, results);
        let temporaries = || {
            let temporaries = self.targets().filter(|target| target.is_temporary);
            temporaries
                .map(|it| &it.view.buffer)
                .collect::<SmallVec<[_; 8]>>()
        };
        let calls = self.stages.iter().map(Stage::call);
        match &self.traversal {
            Traversal::Whole => self.stages[0].call().launch(threads),
            Traversal::Rows(outer) => launch_rows(outer, calls, &temporaries(), threads),
            Traversal::Lagged(lag) => {
                let calls = [0, 1].map(|nth| self.stages[nth].call());
                lag.launch(calls, &temporaries(), self.cost, threads)
            }
            Traversal::Overlapped(it) => it.launch(&calls.collect::<Vec<_>>(), self.cost, threads),
        }
    }
}

impl Work for Fused {
    fn op_name(&self) -> &'static str {
        let names = &self.stages[self.stages.len() - 1].fused_program.names;
        names[names.len() - 1]
    }

    fn describe(&self) -> String {
        let stage = |stage: &Stage| {
            format!(
                "{} over {}",
                stage.fused_program.names.join(" + "),
                Tuple(&stage.shape)
            )
        };
        let stages: Vec<_> = self.stages.iter().map(stage).collect();
        format!(
            "{}{}, {} read and {} written",
            if stages.len() > 1 { "row by row, " } else { "" },
            stages.join(", then "),
            self.reads.len(),
            self.results().count()
        )
    }

    fn cost(&self) -> usize {
        self.cost
    }

    fn accesses(&self) -> impl Iterator<Item = (&Arc<Buffer>, Access)> + Clone {
        let reads = self.reads.iter().map(|buffer| (buffer, Access::Read));
        reads.chain(
            self.results()
                .map(|target| (&target.view.buffer, target.access)),
        )
    }

    fn declare(&self) -> Task {
        let mut task = Task::new(self.op_name());
        self.reads.iter().for_each(|buffer| task.read(buffer.var()));
        for target in self.results() {
            let var = target.view.buffer.var();
            task.write_from(var, target.taint);
            if target.writes.keeps {
                task.keep(var, target.writes.fatal.unwrap_or(0));
            }
        }
        if !self.steps.is_empty() {
            task.run_despite_failures();
            self.epoch.get_or_init(|| task.epoch());
        }
        task
    }

    fn keeps(&self, buffer: &Buffer) -> bool {
        let is_it = |target: &Target| std::ptr::eq(&*target.view.buffer, buffer);
        (self.results()).any(|target| is_it(target) && target.writes.keeps_first_values())
    }

    fn as_pointwise(&self) -> Option<Pointwise<'_>> {
        let [stage] = &self.stages[..] else {
            return None;
        };
        let [target] = &stage.targets[..] else {
            return None;
        };
        let is_whole = stage.reduced.is_empty()
            && self.steps.is_empty()
            && !stage.sources.iter().any(Source::is_indirect)
            && target.access == Access::Overwrite
            && target.view.is_dense();
        is_whole.then(|| Pointwise {
            executable: &*stage.fused_program.executable,
            shape: &stage.shape,
            sources: &stage.sources,
            target: &target.view,
            keeps_target: target.writes.keeps,
            dependencies: &self.reads,
        })
    }

    fn run(&self, threads: &dyn Threads) -> Result<()> {
        if self.failed_reads().next().is_some() {
            return self.replay(threads);
        }
        self.launch(threads).or_else(|error| match error.kind() {
            ErrorKind::OutOfMemory if !self.steps.is_empty() => self.replay(threads),
            ErrorKind::OutOfMemory => self.run_partially(threads),
            _ => Err(error.named(self.op_name())),
        })
    }

    fn failure(&self, error: Error) -> Failure {
        let mut progress = self.progress.get().cloned().unwrap_or_default();
        if self.steps.is_empty() {
            let kept = self.results().filter(|it| it.writes.keeps_first_values());
            progress.intact = kept.map(|it| it.view.buffer.var().clone()).collect();
        }
        Failure::after(error, progress)
    }
}
