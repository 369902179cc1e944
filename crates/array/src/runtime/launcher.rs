//! Where and when a piece of work starts.

use std::sync::Arc;

use ndweave_engine::{DefaultFloatMode, Engine, Goal};
use ndweave_kernel::{Serial, Threads};

use super::blocking::LONGEST_ESTIMATE;
use super::epilogue::{Followed, Held};
use super::lanes::Lanes;
use super::withdraw::Fate;
use super::{Access, Settings, Work, profile};
use crate::buffer::Buffer;

/// Work up to this cost, about ten microseconds, is not worth handing to another thread.
pub(super) const INLINE_COST: usize = 128 << 10;
/// Work up to this cost, about 100 microseconds, need not be a task if its caller is about to wait.
const AWAITED_COST: usize = 4 << 20;
/// Work up to this cost, a few milliseconds, may be run by a thread that waits.
pub(super) const BRIEF_COST: usize = 64 << 20;

/// Starts work: on this thread if it is small and can run now, and otherwise through the engine.
pub(crate) struct Launcher {
    pub(super) settings: Settings,
    pub(super) engine: Engine,
    pub(super) launched: u64,
    /// A product that has been issued and not started. Whatever must follow it starts it.
    pub(super) held: Option<Held>,
    pub(super) is_profiling: bool,
    /// Whether the current call will wait for what it launches.
    pub(super) is_awaited: bool,
    /// What the current call must do once it has released the lock.
    pub(super) debt: Option<Debt>,
    pub(super) lanes: Lanes,
}

pub(super) enum Debt {
    /// Wait if the queue is too long.
    Throttle,
    /// Wait for this task, which can be withdrawn if it has a fate.
    Finish(Goal, Option<Fate>),
}

impl Launcher {
    #[inline]
    pub fn launch(&mut self, work: impl Work, reason: &str) {
        let Some(held) = self.held.take_if(|held| held.precedes(work.accesses())) else {
            return self.start(work, reason);
        };
        if work
            .as_pointwise()
            .is_some_and(|kernel| held.accepts(&kernel))
        {
            return self.start(Followed(held, work), reason);
        }
        self.start(held.product, "not fused");
        self.start(work, reason);
    }

    /// Whether these accesses must follow a product that has not started.
    #[inline]
    pub(super) fn holds_back<'a>(
        &self,
        accesses: impl Iterator<Item = (&'a Arc<Buffer>, Access)>,
    ) -> bool {
        self.held
            .as_ref()
            .is_some_and(|held| held.precedes(accesses))
    }

    #[inline]
    pub(super) fn release(&mut self) {
        if let Some(held) = self.held.take() {
            self.start(held.product, "not fused");
        }
    }

    fn start(&mut self, work: impl Work, reason: &str) {
        self.launched += 1;
        if self.settings.trace {
            trace(&work.describe(), reason);
        }
        let label = self.is_profiling.then(|| Arc::from(work.describe()));
        if let Some(route) = work.route() {
            return self.start_on(route, work, label);
        }
        let is_ready =
            |(buffer, access): (&Arc<Buffer>, Access)| buffer.is_ready(access != Access::Read);
        let mut failure = None;
        let is_shared =
            || self.is_awaited && work.cost() <= AWAITED_COST && self.engine.unfinished() == 0;
        let threads: Option<&dyn Threads> = match () {
            _ if work.cost() <= INLINE_COST => Some(&Serial),
            _ if is_shared() => Some(&Pool(&self.engine)),
            _ => None,
        };
        if let Some(threads) = threads
            && work.accesses().all(is_ready)
        {
            let _mode = DefaultFloatMode::enter();
            match profile::run(label.as_ref(), &work, threads) {
                Ok(()) => return,
                // It still goes through the engine, which marks what it should have written.
                Err(error) => failure = Some(error),
            }
        }
        self.push(work, label, failure);
    }

    #[inline(never)]
    pub(super) fn push(
        &mut self,
        work: impl Work,
        label: Option<Arc<str>>,
        failure: Option<ndweave_layout::Error>,
    ) {
        let must_finish = self.settings.serial || work.touches_exposed_memory();
        let mut task = work.declare();
        task.set_brief(work.cost() <= BRIEF_COST);
        task.set_estimate(work.estimate().min(LONGEST_ESTIMATE));
        let goal = match failure {
            Some(error) => self.engine.push_failed(task, work.failure(error)),
            None => self.engine.push(task, move |engine| {
                profile::run(label.as_ref(), &work, &Pool(engine)).map_err(|it| work.failure(it))
            }),
        };
        self.owe(goal, must_finish);
    }

    pub(super) fn owe(&mut self, goal: Goal, must_finish: bool) {
        self.debt = Some(if must_finish {
            Debt::Finish(goal, None)
        } else {
            self.debt.take().unwrap_or(Debt::Throttle)
        });
    }
}

#[cold]
pub(super) fn trace(work: &str, reason: &str) {
    use std::io::Write;
    // A closed standard error is no reason to stop.
    let _ = writeln!(std::io::stderr(), "ndweave: {work} [{reason}]");
}

/// The engine's threads, as a back end sees them.
pub(crate) struct Pool<'a>(pub &'a Engine);

impl Threads for Pool<'_> {
    fn count(&self) -> usize {
        self.0.threads()
    }

    fn split(&self, chunks: usize, brief: bool, body: &(dyn Fn(usize) + Sync)) {
        self.0.split(chunks, brief, body);
    }
}
