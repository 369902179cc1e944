//! What a task declares before it is pushed.

use smallvec::SmallVec;

use crate::{Completion, Engine, Failure, Var};

type Immediate = dyn FnOnce(&Engine) -> Result<(), Failure> + Send;

pub(crate) enum Work {
    /// Finished when the closure returns.
    Immediate(Box<Immediate>),
    /// Finished when the closure's token says so.
    Deferred(Box<dyn FnOnce(Completion) + Send>),
}

pub(crate) struct Access {
    pub var: Var,
    /// Whether the task uses the value that the variable had before.
    reads: bool,
    pub writes: bool,
    /// The accesses that the written value comes from, one bit each.
    sources: u64,
}

/// The variables that a task reads and writes.
///
/// A write inherits the failure of any variable that the task reads. A task whose every write
/// would inherit one is not run.
pub struct Task {
    pub(crate) name: &'static str,
    pub(crate) accesses: SmallVec<[Access; 4]>,
    pub(crate) brief: bool,
}

impl Task {
    /// A task that touches nothing yet. The name appears in the failure if it panics.
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            accesses: SmallVec::new(),
            brief: false,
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

    /// Promises that the task ends within milliseconds and never blocks, so that a thread that
    /// waits may run it rather than sleep.
    pub fn set_brief(&mut self, brief: bool) {
        self.brief = brief;
    }

    fn access(&mut self, var: &Var) -> &mut Access {
        let at = self
            .accesses
            .iter()
            .position(|access| access.var.is(var))
            .unwrap_or_else(|| {
                self.accesses.push(Access {
                    var: var.clone(),
                    reads: false,
                    writes: false,
                    sources: 0,
                });
                self.accesses.len() - 1
            });
        &mut self.accesses[at]
    }

    /// The failure that each access inherits. Empty if nothing that the task reads has failed.
    pub(crate) fn inherited_failures(&self) -> Vec<Option<Failure>> {
        let reads = self
            .accesses
            .iter()
            .enumerate()
            .filter(|(_, access)| access.reads);
        let failed: Vec<_> = reads
            .filter_map(|(at, access)| Some((Self::source_bit(at), access.var.failure()?)))
            .collect();
        if failed.is_empty() {
            return Vec::new();
        }
        let inherit = |access: &Access| {
            let source = failed.iter().find(|(bit, _)| access.sources & bit != 0);
            source.map(|(_, failure)| failure.clone())
        };
        self.accesses.iter().map(inherit).collect()
    }

    /// Whether failed inputs leave the task nothing to compute.
    pub(crate) fn is_doomed(&self) -> bool {
        let inherited = self.inherited_failures();
        let mut accesses = self.accesses.iter().zip(&inherited);
        !inherited.is_empty()
            && accesses.all(|(access, failure)| !access.writes || failure.is_some())
    }
}
