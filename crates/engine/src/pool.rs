//! The thread pool: worker threads, and callers that run tasks while they wait.
//!
//! Waking a sleeping thread costs as much as a small kernel. So a caller that waits counts as one
//! of the engine's threads, and a thread that runs out of work spins briefly before it sleeps.
//! A caller and one spinning worker then pass work back and forth with no system call.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use crate::graph::{Runnable, TaskGraph, TaskId};
use crate::split::ParallelLoop;
use crate::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use crate::sync::{Condvar, Mutex, MutexGuard, lock, spin_until, thread, thread_local};
use crate::task::TaskBody;
use crate::{Completion, DefaultFloatMode, Engine, Failure, Goal};

/// How long an idle thread spins.
pub(crate) const SPIN_TIME: Duration = Duration::from_micros(200);

thread_local! {
    static INSIDE_TASK: Cell<bool> = const { Cell::new(false) };
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn is_worker() -> bool {
    IS_WORKER.with(Cell::get)
}

/// Whether this thread is running a task. Such a thread must not wait: it may be the only one
/// that could run what it waits for.
pub fn inside_task() -> bool {
    INSIDE_TASK.with(Cell::get)
}

pub(crate) struct ThreadPool {
    pub threads: usize,
    state: Mutex<PoolState>,
    worker_alarm: Condvar,
    caller_alarm: Condvar,
    /// Changes when there is new work. Spinning threads watch it.
    offers: AtomicU64,
    /// Changes when a task finishes. Spinning callers watch it too.
    finishes: AtomicU64,
    pub unfinished: AtomicUsize,
    /// The graph's backlog, in nanoseconds.
    pub backlog: AtomicU64,
    pub waiting_callers: AtomicUsize,
    pub has_failures: AtomicBool,
}

#[derive(Default)]
pub(crate) struct PoolState {
    pub graph: TaskGraph,
    splits: Vec<Arc<ParallelLoop>>,
    workers: Vec<thread::JoinHandle<()>>,
    /// Workers and waiting callers that are not asleep.
    awake: usize,
    spinning_workers: usize,
    sleeping_workers: usize,
    /// Workers that have been told to wake or start, and have not yet looked for work.
    rising_workers: usize,
    wake_tokens: usize,
    pub sleeping_callers: Vec<Goal>,
    stopping: bool,
}

type Guard<'a> = MutexGuard<'a, PoolState>;

impl PoolState {
    fn open_split(&self, only_brief: bool) -> Option<Arc<ParallelLoop>> {
        self.splits
            .iter()
            .find(|split| (split.brief || !only_brief) && split.unclaimed() > 0)
            .cloned()
    }
}

impl ThreadPool {
    pub fn new(threads: usize) -> Self {
        Self {
            threads,
            state: Mutex::default(),
            worker_alarm: Condvar::new(),
            caller_alarm: Condvar::new(),
            offers: AtomicU64::new(0),
            finishes: AtomicU64::new(0),
            unfinished: AtomicUsize::new(0),
            backlog: AtomicU64::new(0),
            waiting_callers: AtomicUsize::new(0),
            has_failures: AtomicBool::new(false),
        }
    }

    pub fn lock(&self) -> Guard<'_> {
        lock(&self.state)
    }

    /// Copies what callers ask of the graph without taking the lock.
    fn publish(&self, graph: &TaskGraph) {
        (self.has_failures).store(!graph.unreported.is_empty(), Ordering::Release);
        (self.backlog).store(graph.backlog.as_nanos() as u64, Ordering::Relaxed);
        self.unfinished.store(graph.unfinished(), Ordering::Release);
    }

    pub fn finish(&self, id: TaskId, outcome: Result<(), Failure>) -> Guard<'_> {
        let mut state = self.lock();
        state.graph.finish(id, outcome);
        self.publish(&state.graph);
        self.finishes.fetch_add(1, Ordering::Relaxed);
        if state
            .sleeping_callers
            .iter()
            .any(|&goal| state.graph.has_reached(goal))
        {
            self.caller_alarm.notify_all();
        }
        state
    }

    pub fn stop_workers(&self) {
        let mut state = self.lock();
        state.stopping = true;
        let workers = std::mem::take(&mut state.workers);
        drop(state);
        self.worker_alarm.notify_all();
        for worker in workers {
            // A worker catches its tasks' panics, so it has nothing to report.
            let _ = worker.join();
        }
    }
}

impl Engine {
    /// Releases the lock, having made sure that whatever work is left will be found.
    pub(crate) fn unlock(&self, mut state: Guard<'_>) {
        let has_work = self.recruit(&mut state);
        drop(state);
        if has_work {
            self.0.offers.fetch_add(1, Ordering::Relaxed);
        }
    }

    /// Wakes or starts workers for the work that no thread is about to take.
    /// Returns whether there is any work.
    fn recruit(&self, state: &mut PoolState) -> bool {
        self.0.publish(&state.graph);
        let tasks = state.graph.ready.len();
        let chunks: usize = state.splits.iter().map(|split| split.unclaimed()).sum();
        let looking = state.spinning_workers + state.rising_workers;
        // A task gets a worker even when callers occupy every core, since callers run only brief tasks.
        let for_tasks = tasks.saturating_sub(looking);
        let free_cores = self.0.threads.saturating_sub(state.awake);
        let for_chunks = chunks.saturating_sub(looking).min(free_cores);
        for _ in 0..for_tasks.max(for_chunks) {
            if state.sleeping_workers > 0 {
                state.sleeping_workers -= 1;
                state.wake_tokens += 1;
                self.0.worker_alarm.notify_one();
            } else if !self.start_worker(state) {
                break;
            }
            state.awake += 1;
            state.rising_workers += 1;
        }
        tasks + chunks > 0
    }

    /// Lets idle threads take chunks of `split` while this thread runs `own_share`.
    pub(crate) fn while_offered(&self, split: &Arc<ParallelLoop>, own_share: impl FnOnce()) {
        // A thread outside the engine that splits its work occupies a core, so it counts as awake.
        let newcomer = usize::from(!inside_task());
        let mut state = self.0.lock();
        state.awake += newcomer;
        state.splits.push(split.clone());
        self.unlock(state);
        own_share();
        let mut state = self.0.lock();
        state.awake -= newcomer;
        state.splits.retain(|other| !Arc::ptr_eq(other, split));
    }

    fn start_worker(&self, state: &mut PoolState) -> bool {
        if state.stopping || state.workers.len() == self.0.threads {
            return false;
        }
        let (engine, name) = (self.clone(), format!("ndweave-{}", state.workers.len()));
        let worker = thread::Builder::new()
            .name(name)
            .spawn(move || engine.work());
        worker.map(|worker| state.workers.push(worker)).is_ok()
    }

    fn work(&self) {
        IS_WORKER.with(|is_worker| is_worker.set(true));
        // A thread starts in the mode of the one that started it.
        let _mode = DefaultFloatMode::enter();
        let pool = &*self.0;
        let mut state = pool.lock();
        state.rising_workers -= 1;
        let mut may_spin = true;
        while !state.stopping {
            let has_core = state.awake <= pool.threads;
            if let Some(task) = state.graph.ready.pop_front() {
                (state, may_spin) = (self.run(state, task), true);
            } else if has_core && let Some(split) = state.open_split(false) {
                self.unlock(state);
                split.help(|| false);
                (state, may_spin) = (pool.lock(), true);
            } else if has_core && may_spin && state.spinning_workers + 1 < pool.threads {
                // The bound leaves one core to the thread that issues work.
                state.spinning_workers += 1;
                let offers = pool.offers.load(Ordering::Relaxed);
                drop(state);
                may_spin = spin_until(SPIN_TIME, || pool.offers.load(Ordering::Relaxed) != offers);
                state = pool.lock();
                state.spinning_workers -= 1;
            } else {
                (state, may_spin) = (self.sleep_as_worker(state), true);
            }
        }
    }

    fn sleep_as_worker<'a>(&'a self, mut state: Guard<'a>) -> Guard<'a> {
        state.awake -= 1;
        state.sleeping_workers += 1;
        while state.wake_tokens == 0 && !state.stopping {
            state = self
                .0
                .worker_alarm
                .wait(state)
                .unwrap_or_else(PoisonError::into_inner);
        }
        if !state.stopping {
            state.wake_tokens -= 1;
            state.rising_workers -= 1;
        }
        state
    }

    pub(crate) fn help_until(&self, goal: Goal, timeout: Option<Duration>) -> bool {
        let (pool, _mode) = (&*self.0, DefaultFloatMode::enter());
        let deadline = timeout.map(|timeout| Instant::now() + timeout);
        let time_left =
            || deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let timed_out = || time_left().is_some_and(|left| left.is_zero());
        let mut state = pool.lock();
        state.awake += 1;
        pool.waiting_callers.fetch_add(1, Ordering::Relaxed);
        let mut may_spin = true;
        while !state.graph.has_reached(goal) && !timed_out() {
            let has_core = state.awake <= pool.threads;
            let finishes = pool.finishes.load(Ordering::Relaxed);
            let task_finished = || pool.finishes.load(Ordering::Relaxed) != finishes;
            if let Some(task) = self.task_for_caller(&mut state, has_core) {
                (state, may_spin) = (self.run(state, task), true);
            } else if has_core && let Some(split) = state.open_split(true) {
                self.unlock(state);
                split.help(|| task_finished() || timed_out());
                (state, may_spin) = (pool.lock(), true);
            } else if has_core && may_spin {
                let offers = pool.offers.load(Ordering::Relaxed);
                drop(state);
                let offered = || pool.offers.load(Ordering::Relaxed) != offers;
                may_spin = spin_until(SPIN_TIME, || task_finished() || offered());
                state = pool.lock();
            } else {
                state = self.sleep_as_caller(state, goal, time_left());
            }
        }
        let reached = state.graph.has_reached(goal);
        pool.waiting_callers.fetch_sub(1, Ordering::Relaxed);
        state.awake -= 1;
        self.unlock(state);
        reached
    }

    /// Takes the next task if a caller may run it, and otherwise leaves it to a worker.
    fn task_for_caller(&self, state: &mut PoolState, has_core: bool) -> Option<Runnable> {
        if !(state.graph.ready.front()?.brief && has_core) {
            self.offer(state);
            // With no workers, as when the system refuses to start threads, callers run everything.
            if !state.workers.is_empty() {
                return None;
            }
        }
        state.graph.ready.pop_front()
    }

    /// [`Engine::unlock`] for a thread that keeps the lock.
    fn offer(&self, state: &mut PoolState) {
        if self.recruit(state) && state.spinning_workers > 0 {
            self.0.offers.fetch_add(1, Ordering::Relaxed);
        }
    }

    fn sleep_as_caller<'a>(
        &'a self,
        mut state: Guard<'a>,
        goal: Goal,
        timeout: Option<Duration>,
    ) -> Guard<'a> {
        state.awake -= 1;
        self.offer(&mut state);
        state.sleeping_callers.push(goal);
        // Bounded in any case, because the start of a worker may have been refused.
        let timeout = timeout.unwrap_or(Duration::from_secs(1));
        let woken = self.0.caller_alarm.wait_timeout(state, timeout);
        let (mut state, _) = woken.unwrap_or_else(PoisonError::into_inner);
        if let Some(at) = state
            .sleeping_callers
            .iter()
            .position(|&other| other == goal)
        {
            state.sleeping_callers.swap_remove(at);
        }
        state.awake += 1;
        state
    }

    /// Runs a task outside the lock. Returns with the lock that recorded its end, so that this
    /// thread is the first to see the work that it unblocked.
    fn run<'a>(&'a self, state: Guard<'a>, task: Runnable) -> Guard<'a> {
        self.unlock(state);
        let Runnable {
            id,
            name,
            work,
            is_skipped,
            ..
        } = task;
        let deferred = !is_skipped && matches!(work, TaskBody::Deferred(_));
        INSIDE_TASK.with(|inside| inside.set(true));
        let outcome = catch_unwind(AssertUnwindSafe(move || match work {
            _ if is_skipped => Ok(()),
            TaskBody::Immediate(work) => work(self),
            TaskBody::Deferred(work) => {
                work(Completion {
                    engine: self.clone(),
                    name,
                    id: Some(id),
                });
                Ok(())
            }
        }));
        INSIDE_TASK.with(|inside| inside.set(false));
        if deferred {
            return self.0.lock();
        }
        let outcome = outcome.unwrap_or_else(|panic| {
            let owned = || panic.downcast_ref::<String>().map(String::as_str);
            let message = panic
                .downcast_ref()
                .copied()
                .or_else(owned)
                .unwrap_or("no message");
            Err(Failure::new(format!(
                "{name}: the task panicked: {message}"
            )))
        });
        self.0.finish(id, outcome)
    }
}
