//! Splicing the steps of a group into one kernel.

use std::sync::{Arc, OnceLock};

use ndweave_engine::{Failure, Task, Var};
use ndweave_kernel::{Builder, Executable, Program, Threads, Value};
use ndweave_layout::{AxisSet, Error, ErrorKind, Result, Shape, Tuple};
use smallvec::SmallVec;

use super::schedule::Liveness;
use super::{Source, Step, StepSet, View, Window, members, slot_of};
use crate::buffer::Buffer;
use crate::runtime::{Access, Work, launch_kernel};

pub(super) struct Fused {
    names: SmallVec<[&'static str; 8]>,
    program: Program,
    executable: Box<dyn Executable>,
    shape: Shape,
    reduced: AxisSet,
    cost: usize,
    sources: Vec<Source>,
    targets: Vec<Target>,
    /// The buffers whose earlier contents, or earlier failure, matter.
    reads: Vec<Arc<Buffer>>,
    /// The targets that were written although the kernel failed.
    salvaged: OnceLock<Vec<Var>>,
}

struct Target {
    name: &'static str,
    view: View,
    access: Access,
    /// The `reads` whose failure it would inherit if the steps ran one by one.
    taint: u64,
}

/// A view whose value the kernel has at hand.
struct Known<'a> {
    view: &'a View,
    value: Value<'a>,
    /// The position of the step that wrote it.
    writer: Option<usize>,
}

/// Follows failures through the steps. Those of one kernel need not all depend on the same inputs.
struct Taints {
    /// By the buffer's slot in the window.
    of_buffer: SmallVec<[Option<u64>; 32]>,
    reads: Vec<Arc<Buffer>>,
}

impl Taints {
    fn get(&mut self, buffer: &Arc<Buffer>) -> u64 {
        let Some(slot) = slot_of(buffer) else {
            return 0;
        };
        *self.of_buffer[slot].get_or_insert_with(|| {
            self.reads.push(buffer.clone());
            Task::source_bit(self.reads.len() - 1)
        })
    }

    fn follow(&mut self, step: &Step) {
        let used = step
            .accesses()
            .filter(|&(_, access)| access != Access::Overwrite);
        let taint = used.fold(0, |taint, (buffer, _)| taint | self.get(buffer));
        if let Some(slot) = slot_of(&step.target.buffer) {
            self.of_buffer[slot] = Some(taint);
        }
    }
}

impl Window {
    pub(super) fn fuse(&self, group: StepSet, liveness: &Liveness) -> Result<Fused> {
        let steps = || members(group).map(|position| self.step(position));
        let builder = Builder::default();
        let (mut known, mut sources) = (SmallVec::<[Known<'_>; 16]>::new(), Vec::new());
        let mut taints = Taints {
            of_buffer: SmallVec::from_elem(None, self.uses.len()),
            reads: Vec::new(),
        };
        for (position, step) in members(group).zip(steps()) {
            let program = &step.kernel.program;
            let mut inputs = SmallVec::<[Value<'_>; 4]>::new();
            for (source, &dtype) in step.sources.iter().zip(&program.inputs) {
                let view = if let Source::View(view) = source {
                    Some(view)
                } else {
                    None
                };
                let at_hand =
                    view.and_then(|view| known.iter().rfind(|known| known.view.is_same(view)));
                inputs.push(at_hand.map(|known| known.value).unwrap_or_else(|| {
                    sources.push(source.clone());
                    let value = builder.input(dtype);
                    known.extend(view.map(|view| Known {
                        view,
                        value,
                        writer: None,
                    }));
                    value
                }));
            }
            let written = Known {
                view: &step.target,
                value: builder.inline(program, &inputs),
                writer: Some(position),
            };
            match known
                .iter_mut()
                .rfind(|known| known.view.is_same(&step.target))
            {
                Some(earlier) => *earlier = written,
                None => known.push(written),
            }
            taints.follow(step);
        }

        let mut targets = Vec::new();
        for Known {
            view,
            value,
            writer,
        } in &known
        {
            if let Some(step) = writer
                .filter(|&at| liveness.outlives(at, group))
                .map(|at| self.step(at))
            {
                builder.output(*value, step.kernel.program.outputs[0].reduce);
                targets.push(Target {
                    name: step.name(),
                    view: (*view).clone(),
                    access: step.access,
                    taint: taints.get(&view.buffer),
                });
            }
        }
        drop(known);

        let (first, program) = (self.step(group.trailing_zeros() as usize), builder.finish());
        Ok(Fused {
            names: steps().map(Work::name).collect(),
            executable: first.target.buffer.backend.compile(&program)?,
            program,
            salvaged: OnceLock::new(),
            shape: Shape::from_slice(&steps().find(|step| !step.is_flat()).unwrap_or(first).shape),
            reduced: steps()
                .map(|step| step.reduced)
                .find(|axes| !axes.is_empty())
                .unwrap_or_default(),
            cost: steps().fold(0, |cost, step| cost.saturating_add(step.cost())),
            sources,
            targets,
            reads: taints.reads,
        })
    }
}

impl Work for Fused {
    fn name(&self) -> &'static str {
        self.names[self.names.len() - 1]
    }

    fn describe(&self) -> String {
        let (names, shape) = (self.names.join(" + "), Tuple(&self.shape));
        format!(
            "{names} over {shape}, {} read and {} written",
            self.reads.len(),
            self.targets.len()
        )
    }

    fn cost(&self) -> usize {
        self.cost
    }

    fn accesses(&self) -> impl Iterator<Item = (&Arc<Buffer>, Access)> + Clone {
        let reads = self.reads.iter().map(|buffer| (buffer, Access::Read));
        reads.chain(
            self.targets
                .iter()
                .map(|target| (&target.view.buffer, target.access)),
        )
    }

    fn declare(&self) -> Task {
        let mut task = Task::new(self.name());
        self.reads.iter().for_each(|buffer| task.read(buffer.var()));
        self.targets
            .iter()
            .for_each(|target| task.write_from(target.view.buffer.var(), target.taint));
        task
    }

    fn run(&self, threads: &dyn Threads) -> Result<()> {
        let outcome = self.launch(
            &*self.executable,
            &self.sources,
            self.targets.iter(),
            threads,
        );
        outcome.or_else(|error| match error.kind() {
            ErrorKind::OutOfMemory => self.salvage(threads),
            _ => Err(error.named(self.name())),
        })
    }

    fn failure(&self, error: Error) -> Failure {
        Failure::sparing(error, self.salvaged.get().cloned().unwrap_or_default())
    }
}

impl Fused {
    fn launch<'a>(
        &self,
        executable: &dyn Executable,
        sources: &'a [Source],
        targets: impl Iterator<Item = &'a Target>,
        threads: &dyn Threads,
    ) -> Result<()> {
        let targets = targets.map(|target| (&target.view, target.access));
        launch_kernel(
            executable,
            (&self.shape, self.reduced),
            sources,
            targets,
            threads,
        )
    }

    /// After a buffer could not be allocated, computes the targets that do not need it. An update in
    /// place must not be lost because it shared a kernel with a large result.
    #[cold]
    fn salvage(&self, threads: &dyn Threads) -> Result<()> {
        let (mut failure, mut lost) = (None, 0);
        for (nth, buffer) in self.reads.iter().enumerate() {
            if let Err(error) = buffer.address(false) {
                (failure, lost) = (Some(error.named(self.name())), lost | Task::source_bit(nth));
            }
        }
        let (mut program, mut targets) = (
            Program {
                outputs: Vec::new(),
                ..self.program.clone()
            },
            Vec::new(),
        );
        for (target, &output) in self
            .targets
            .iter()
            .zip(&self.program.outputs)
            .filter(|(target, _)| target.taint & lost == 0)
        {
            match target
                .view
                .buffer
                .address(target.access == Access::Overwrite)
            {
                Ok(_) => {
                    program.outputs.push(output);
                    targets.push(target);
                }
                Err(error) => failure = Some(error.named(target.name)),
            }
        }
        let present = |source: &Source| match source {
            Source::View(view) if !view.buffer.is_allocated() => Source::Scalar(0),
            _ => source.clone(),
        };
        if let Some(first) = targets.first() {
            let sources: Vec<_> = self.sources.iter().map(present).collect();
            self.launch(
                &*first.view.buffer.backend.compile(&program)?,
                &sources,
                targets.iter().copied(),
                threads,
            )?;
            self.salvaged.get_or_init(|| {
                targets
                    .iter()
                    .map(|target| target.view.buffer.var().clone())
                    .collect()
            });
        }
        failure.map_or(Ok(()), Err)
    }
}
