//! A task's declaration: the variables that it reads and writes, and how failures pass between
//! them.

use std::time::Duration;

use smallvec::SmallVec;

use crate::failure::Poison;
use crate::{Completion, Engine, ErrorEpoch, Failure, Var};

type Immediate = dyn FnOnce(&Engine) -> Result<(), Failure> + Send;

pub(crate) enum TaskBody {
    /// Finished when the closure returns.
    Immediate(Box<Immediate>),
    /// Finished when the closure's token says so.
    Deferred(Box<dyn FnOnce(Completion) + Send>),
}

pub(crate) struct VarAccess {
    pub var: Var,
    /// Whether the task uses the value that the variable had before.
    reads: bool,
    pub writes: bool,
    /// The accesses that the written value comes from, one bit each.
    sources: u64,
    /// `Some` if the old value survives a failed write, unless one of these sources is what failed.
    kept_unless: Option<u64>,
}

/// The failure of each variable that a task reads and that has one, with its source bit.
type FailedReads = Vec<(u64, Failure)>;

impl VarAccess {
    /// Of several failures it is the earliest, so that fusing steps does not change the choice.
    fn inherited<'a>(&self, failed: &'a FailedReads) -> Option<&'a Failure> {
        let sources = failed.iter().filter(|(bit, _)| self.sources & bit != 0);
        sources.map(|(_, it)| it).min_by_key(|it| it.origin())
    }

    /// What the task leaves on the variable, given the failure of its `own` work.
    pub fn poison(
        &self,
        failed: &FailedReads,
        own: Option<&Failure>,
        epoch: ErrorEpoch,
    ) -> Option<Poison> {
        let own = own.filter(|own| self.writes && !own.spares(&self.var));
        let failure = self.inherited(failed).or(own)?.clone();
        let is_kept = |fatal| failed.iter().all(|(bit, _)| fatal & bit == 0);
        let is_intact = self.var.is_rewritten()
            || self.var.has_value()
                && self.kept_unless.is_some_and(is_kept)
                && own.is_none_or(|own| own.leaves_intact(&self.var));
        Some(Poison {
            failure,
            intact_since: is_intact.then_some(epoch),
        })
    }
}

/// The variables that a task reads and writes.
///
/// A write inherits the failure of any variable that the task reads. A task whose every write
/// would inherit one is not run.
pub struct Task {
    pub(crate) name: &'static str,
    pub(crate) accesses: SmallVec<[VarAccess; 4]>,
    pub(crate) brief: bool,
    pub(crate) estimate: Duration,
    pub(crate) epoch: ErrorEpoch,
    always_runs: bool,
}

impl Task {
    /// A task that touches nothing yet. The name appears in the failure if it panics.
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            accesses: SmallVec::new(),
            brief: false,
            estimate: Duration::ZERO,
            epoch: ErrorEpoch::now(),
            always_runs: false,
        }
    }

    /// Declares a read.
    pub fn read(&mut self, var: &Var) {
        self.access(var).reads = true;
    }

    /// The bit that stands, in [`Task::write_from`], for the `nth` variable that was declared.
    /// Those past the 63rd share the last bit, which can only spread a failure further.
    pub fn source_bit(nth: usize) -> u64 {
        1 << nth.min(63)
    }

    /// Declares that the task replaces the whole value, and with it any failure.
    /// A task that changes only a part also [reads](Task::read) the variable.
    pub fn write(&mut self, var: &Var) {
        self.write_from(var, u64::MAX);
    }

    /// Declares a write that inherits failures only from the reads in `sources`.
    pub fn write_from(&mut self, var: &Var, sources: u64) {
        let access = self.access(var);
        access.writes = true;
        access.sources |= sources;
    }

    /// Declares that a variable that the task writes has a value worth keeping. If the write inherits
    /// a failure, other than from the reads in `fatal_sources`, the work leaves the variable alone,
    /// and it can be used again once that failure has been reported.
    pub fn keep(&mut self, var: &Var, fatal_sources: u64) {
        self.access(var).kept_unless = Some(fatal_sources);
    }

    /// Has the task run even if every write inherits a failure.
    pub fn run_despite_failures(&mut self) {
        self.always_runs = true;
    }

    /// When the task was made, which decides the failures that it [sees](Var::failure_at).
    pub fn epoch(&self) -> ErrorEpoch {
        self.epoch
    }

    /// Says about how long the task will take, for [`Engine::backlog`].
    pub fn set_estimate(&mut self, estimate: Duration) {
        self.estimate = estimate;
    }

    /// Promises that the task ends within milliseconds and never blocks, so that a thread that
    /// waits may run it rather than sleep.
    pub fn set_brief(&mut self, brief: bool) {
        self.brief = brief;
    }

    fn access(&mut self, var: &Var) -> &mut VarAccess {
        let at = self
            .accesses
            .iter()
            .position(|access| access.var.is(var))
            .unwrap_or_else(|| {
                self.accesses.push(VarAccess {
                    var: var.clone(),
                    reads: false,
                    writes: false,
                    sources: 0,
                    kept_unless: None,
                });
                self.accesses.len() - 1
            });
        &mut self.accesses[at]
    }

    pub(crate) fn failed_reads(&self) -> FailedReads {
        let reads = self.accesses.iter().enumerate();
        reads
            .filter(|(_, access)| access.reads)
            .filter_map(|(at, it)| Some((Self::source_bit(at), it.var.failure_at(self.epoch)?)))
            .collect()
    }

    /// Whether failed inputs leave the task nothing to compute.
    pub(crate) fn has_only_failed_writes(&self) -> bool {
        let failed = self.failed_reads();
        let mut writes = self.accesses.iter().filter(|access| access.writes);
        !failed.is_empty() && !self.always_runs && writes.all(|it| it.inherited(&failed).is_some())
    }
}
