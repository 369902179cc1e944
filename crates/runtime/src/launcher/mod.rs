//! The launcher: where and when a unit of work starts.
//!
//! Work that is small and whose buffers are free runs at once on the calling thread. Work for a GPU is
//! queued there. All other work becomes a task of the engine. The launcher lives under the scheduler's
//! lock and never waits: it leaves a [`PendingWait`] for the caller to serve once that lock is released.

mod cancel;
mod device_threads;
#[allow(unsafe_code)]
mod epilogue;
#[allow(unsafe_code)]
mod queued;
pub mod timing;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use cancel::CancelToken;
use device_threads::DeviceThreads;
pub use device_threads::finish_device_threads;
pub(crate) use epilogue::DeferredProduct;
use epilogue::WithEpilogue;
use ndweave_engine::{DefaultFloatMode, Engine, Goal};
use ndweave_kernel::{Serial, Threads};

use crate::buffer::Buffer;
use crate::settings::Settings;
use crate::work::{Access, Work};

/// Work up to this cost, about ten microseconds, is not worth handing to another thread.
pub(crate) const INLINE_COST: usize = 128 << 10;
/// Work up to this cost, about 100 microseconds, need not be a task if its caller is about to wait.
const AWAITED_COST: usize = 4 << 20;
/// Work up to this cost, a few milliseconds, may be run by a thread that waits.
pub(crate) const BRIEF_COST: usize = 64 << 20;
/// No task counts for more in the engine's backlog, so a single long one holds no caller back.
const LONGEST_ESTIMATE: Duration = Duration::from_secs(1);

/// Starts work: on this thread if it is small and can run now, and otherwise through the engine.
pub(crate) struct Launcher {
    pub(crate) settings: Settings,
    pub(crate) engine: Engine,
    pub(crate) launched: u64,
    /// A product that has been issued and not started. Whatever must follow it starts it.
    pub(crate) deferred: Option<DeferredProduct>,
    pub(crate) is_profiling: bool,
    /// Whether the current call will wait for what it launches.
    pub(crate) is_awaited: bool,
    pub(crate) pending_wait: Option<PendingWait>,
    pub(crate) device_threads: DeviceThreads,
}

/// A wait that a call must serve before it returns, once it has released the scheduler's lock.
pub(crate) enum PendingWait {
    /// Wait while the engine's queue is over its bounds.
    Backpressure,
    /// Wait for this task. Ctrl-C cancels it if it has a cancellation token and has not started.
    Task(Goal, Option<CancelToken>),
}

impl Launcher {
    pub fn new(settings: Settings) -> Self {
        Self {
            engine: Engine::new(settings.threads),
            settings,
            launched: 0,
            deferred: None,
            is_profiling: false,
            is_awaited: false,
            pending_wait: None,
            device_threads: DeviceThreads::default(),
        }
    }

    /// Starts work, after the deferred product if the work depends on that, or as its epilogue.
    /// The trace shows `reason`.
    #[inline]
    pub fn launch(&mut self, work: impl Work, reason: &str) {
        let Some(deferred) = self
            .deferred
            .take_if(|deferred| deferred.precedes(work.accesses()))
        else {
            return self.start(work, reason);
        };
        if work
            .as_pointwise()
            .is_some_and(|kernel| deferred.accepts(&kernel))
        {
            return self.start(WithEpilogue(deferred, work), reason);
        }
        self.start(deferred.product, "not fused");
        self.start(work, reason);
    }

    /// Whether these accesses must follow a product that has not started.
    #[inline]
    pub(crate) fn must_follow_deferred<'a>(
        &self,
        accesses: impl Iterator<Item = (&'a Arc<Buffer>, Access)>,
    ) -> bool {
        self.deferred
            .as_ref()
            .is_some_and(|deferred| deferred.precedes(accesses))
    }

    /// Starts the deferred product, if there is one, without an epilogue.
    #[inline]
    pub(crate) fn start_deferred(&mut self) {
        if let Some(deferred) = self.deferred.take() {
            self.start(deferred.product, "not fused");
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
            _ if is_shared() => Some(&EngineThreads(&self.engine)),
            _ => None,
        };
        if let Some(threads) = threads
            && work.accesses().all(is_ready)
        {
            let _mode = DefaultFloatMode::enter();
            match timing::run(label.as_ref(), &work, threads) {
                Ok(()) => return,
                // It still goes through the engine, which marks what it should have written.
                Err(error) => failure = Some(error),
            }
        }
        self.push(work, label, failure);
    }

    /// Makes the work a task of the engine, which fails without running if there is a `failure`.
    #[inline(never)]
    fn push(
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
                timing::run(label.as_ref(), &work, &EngineThreads(engine))
                    .map_err(|it| work.failure(it))
            }),
        };
        self.require_wait(goal, must_finish);
    }

    /// Leaves the current call a wait: for the task itself if it `must_finish`, or else for room.
    pub(crate) fn require_wait(&mut self, goal: Goal, must_finish: bool) {
        self.pending_wait = Some(if must_finish {
            PendingWait::Task(goal, None)
        } else {
            self.pending_wait
                .take()
                .unwrap_or(PendingWait::Backpressure)
        });
    }
}

#[cold]
pub(crate) fn trace(work: &str, reason: &str) {
    use std::io::Write;
    // A closed standard error is no reason to stop.
    let _ = writeln!(std::io::stderr(), "ndweave: {work} [{reason}]");
}

/// The engine's threads, as a back end sees them.
pub struct EngineThreads<'a>(pub &'a Engine);

impl Threads for EngineThreads<'_> {
    fn count(&self) -> usize {
        self.0.threads()
    }

    fn split(&self, chunks: usize, brief: bool, body: &(dyn Fn(usize) + Sync)) {
        self.0.split(chunks, brief, body);
    }
}
