//! Work on exposed memory must not outlast its call. If the call is interrupted while the work still
//! waits its turn, the work is withdrawn, and will do nothing.

use std::sync::{Arc, OnceLock};

use ndweave_engine::{Failure, Task};
use ndweave_kernel::{Queue, Threads};
use ndweave_layout::{Error, Result};

use super::{Access, Debt, Lane, Launcher, Work};
use crate::buffer::Buffer;

/// Whether the work runs. The first to ask decides: the thread that would run it, or its caller.
#[derive(Clone, Default)]
pub(super) struct Fate(Arc<OnceLock<bool>>);

impl Fate {
    fn begin(&self) -> bool {
        *self.0.get_or_init(|| true)
    }

    /// Returns false if it is too late.
    pub fn withdraw(&self) -> bool {
        !*self.0.get_or_init(|| false)
    }
}

struct Withdrawable<W>(W, Fate);

impl<W: Work> Work for Withdrawable<W> {
    fn culprit(&self) -> &'static str {
        self.0.culprit()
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

    fn route(&self) -> Option<(&'static dyn Queue, Lane)> {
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
    pub(super) fn launch_alone(&mut self, work: impl Work) {
        if !work.touches_exposed_memory() {
            return self.launch(work, "not fused");
        }
        let fate = Fate::default();
        self.launch(Withdrawable(work, fate.clone()), "not fused");
        if let Some(Debt::Finish(_, withdrawal)) = &mut self.debt {
            *withdrawal = Some(fate);
        }
    }
}
