//! Cancelling work that has not started.
//!
//! Work on memory that is shared with another library must not outlast its call. If Ctrl-C interrupts
//! the call while the work still waits its turn, the work is cancelled, and will do nothing.

use std::sync::{Arc, OnceLock};

use ndweave_engine::{Failure, Task};
use ndweave_kernel::{Queue, Threads};
use ndweave_layout::{Error, Result};

use super::{Launcher, PendingWait};
use crate::buffer::Buffer;
use crate::work::{Access, DeviceThread, Work};

/// Whether the work runs. The first to ask decides: the thread that would run it, or its caller.
#[derive(Clone, Default)]
pub(crate) struct CancelToken(Arc<OnceLock<bool>>);

impl CancelToken {
    fn begin(&self) -> bool {
        *self.0.get_or_init(|| true)
    }

    /// Cancels the work. Returns false if it has already begun.
    pub fn cancel(&self) -> bool {
        !*self.0.get_or_init(|| false)
    }
}

struct Cancellable<W>(W, CancelToken);

impl<W: Work> Work for Cancellable<W> {
    fn op_name(&self) -> &'static str {
        self.0.op_name()
    }

    fn describe(&self) -> String {
        self.0.describe()
    }

    fn cost(&self) -> usize {
        self.0.cost()
    }

    fn accesses(&self) -> impl Iterator<Item = (&Arc<Buffer>, Access)> + Clone {
        self.0.accesses()
    }

    fn run(&self, threads: &dyn Threads) -> Result<()> {
        match self.1.begin() {
            true => self.0.run(threads),
            false => Ok(()),
        }
    }

    fn route(&self) -> Option<(&'static dyn Queue, DeviceThread)> {
        self.0.route()
    }

    fn failure(&self, error: Error) -> Failure {
        self.0.failure(error)
    }

    fn declare(&self) -> Task {
        self.0.declare()
    }
}

impl Launcher {
    /// Starts the current call's own work, which does not fuse.
    pub(crate) fn launch_alone(&mut self, work: impl Work) {
        if !work.touches_exposed_memory() {
            return self.launch(work, "not fused");
        }
        let token = CancelToken::default();
        self.launch(Cancellable(work, token.clone()), "not fused");
        if let Some(PendingWait::Task(_, slot)) = &mut self.pending_wait {
            *slot = Some(token);
        }
    }
}
