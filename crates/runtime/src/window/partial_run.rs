//! A partial run after running out of memory: it computes the targets that do not need the buffer that
//! could not be allocated. An update in place must not be lost because it shared a kernel with a large
//! result.

use std::sync::Arc;

use ndweave_engine::{Progress, Task};
use ndweave_kernel::{Program, Threads};
use ndweave_layout::{Result, rules};

use super::fuse::{Fused, Stage, Target};
use super::rows::Traversal;
use crate::buffer::Buffer;
use crate::work::{Access, KernelCall, Source, Work, launch_rows};

impl Fused {
    #[cold]
    pub(super) fn run_partially(&self, threads: &dyn Threads) -> Result<()> {
        let (mut failure, mut lost) = (None, 0);
        for (nth, buffer) in self.reads.iter().enumerate() {
            if let Err(error) = buffer.address(false) {
                (failure, lost) = (
                    Some(error.named(self.op_name())),
                    lost | Task::source_bit(nth),
                );
            }
        }
        let mut saved = Vec::new();
        for target in self.results().filter(|target| target.taint & lost == 0) {
            match (target.view.buffer).address(target.access == Access::Overwrite) {
                Ok(_) => saved.push(&target.view.buffer),
                Err(error) => failure = Some(error.named(target.name)),
            }
        }
        let stages = self.stages_worth_running(&mut saved);
        if saved.is_empty() {
            // There is nothing to compute.
        } else if let [stage] = &self.stages[..] {
            run_for_targets(stage, &saved, threads)?;
        } else if let Traversal::Rows(outer) = &self.traversal {
            // A later stage may need what has no memory, so that becomes a temporary.
            let written = self.targets().map(|target| &target.view.buffer);
            let temporaries: Vec<_> = written.filter(|buffer| !buffer.is_allocated()).collect();
            let sources: Vec<_> = stages
                .iter()
                .map(|stage| present(stage, &temporaries))
                .collect();
            let calls = stages.iter().zip(&sources);
            let calls = calls.map(|(stage, sources)| KernelCall {
                sources,
                ..stage.call()
            });
            launch_rows(outer, calls, &temporaries, threads)?;
        }
        self.progress.get_or_init(|| Progress {
            written: saved.iter().map(|buffer| buffer.var().clone()).collect(),
            ..Progress::default()
        });
        failure.map_or(Ok(()), Err)
    }

    /// A stage with more elements than any of these arrays has bytes works on what could not be
    /// allocated, and might take days. It fails too, with the stages that read its targets.
    fn stages_worth_running(&self, saved: &mut Vec<&Arc<Buffer>>) -> Vec<&Stage> {
        let existing = self.reads.iter().filter(|buffer| buffer.is_allocated());
        let existing = existing.chain(saved.iter().copied());
        let largest = existing.map(|buffer| buffer.bytes).max().unwrap_or(0);
        let (mut stages, mut lost) = (Vec::new(), Vec::new());
        for stage in &self.stages {
            let mut sources = stage.sources.iter().filter_map(Source::view);
            if rules::size(stage.call().shape) > largest
                || sources.any(|view| is_among(&view.buffer, &lost))
            {
                lost.extend(stage.targets.iter().map(|target| &target.view.buffer));
            } else {
                stages.push(stage);
            }
        }
        saved.retain(|buffer| !is_among(buffer, &lost));
        stages
    }
}

/// The stage's sources, with zeros for those that are nowhere.
fn present(stage: &Stage, temporaries: &[&Arc<Buffer>]) -> Vec<Source> {
    let is_missing =
        |buffer: &Arc<Buffer>| !buffer.is_allocated() && !is_among(buffer, temporaries);
    let replace = |source: &Source| match source {
        Source::View(view) if is_missing(&view.buffer) => Source::Scalar(0),
        _ => source.clone(),
    };
    stage.sources.iter().map(replace).collect()
}

fn is_among(buffer: &Arc<Buffer>, others: &[&Arc<Buffer>]) -> bool {
    others.iter().any(|other| Arc::ptr_eq(other, buffer))
}

fn run_for_targets(stage: &Stage, saved: &[&Arc<Buffer>], threads: &dyn Threads) -> Result<()> {
    let (Some(first), whole) = (saved.first(), &stage.fused_program.program) else {
        return Ok(());
    };
    let is_saved = |target: &&Target| is_among(&target.view.buffer, saved);
    let outputs = stage.targets.iter().zip(&whole.outputs);
    let program = Program {
        outputs: outputs
            .filter(|(target, _)| is_saved(target))
            .map(|(_, &output)| output)
            .collect(),
        ..whole.clone()
    };
    let KernelCall { shape, reduced, .. } = stage.call();
    let targets = stage.targets.iter().filter(is_saved);
    let call = KernelCall {
        executable: &*ndweave_kernel::compile(first.backend(), &program)?.executable,
        shape,
        reduced,
        sources: &present(stage, &[]),
        targets: targets.map(|target| (&target.view, target.access)),
    };
    call.launch(threads)
}
