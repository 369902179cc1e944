//! The engine's public interface: pushing tasks, waiting for them and collecting their failures.

use std::sync::Arc;
use std::time::Duration;

use crate::graph::TaskId;
use crate::pool::ThreadPool;
use crate::sync::atomic::Ordering;
use crate::task::TaskBody;
use crate::{Failure, Goal, Task, Unreported};

/// Runs tasks on a pool of threads, in an order that respects their reads and writes.
///
/// Clones are the same engine. Threads start when they are first needed.
///
/// ```
/// use std::sync::mpsc;
/// use ndweave_engine::{Engine, Task, Var};
///
/// let (engine, var) = (Engine::new(2), Var::default());
/// let (sender, receiver) = mpsc::channel();
/// for step in 0..3 {
///     let (mut task, sender) = (Task::new("log"), sender.clone());
///     task.write(&var);
///     engine.push(task, move |_| Ok(sender.send(step).unwrap()));
/// }
/// engine.wait(engine.all_so_far(), None);
/// assert!(receiver.try_iter().eq(0..3));
/// ```
#[derive(Clone)]
pub struct Engine(pub(crate) Arc<ThreadPool>);

impl Engine {
    /// An engine that keeps up to `threads` cores busy.
    pub fn new(threads: usize) -> Self {
        Self(Arc::new(ThreadPool::new(threads.max(1))))
    }

    /// How many cores the engine uses.
    pub fn threads(&self) -> usize {
        self.0.threads
    }

    /// Queues `work`, and returns the goal of its having finished.
    pub fn push(
        &self,
        task: Task,
        work: impl FnOnce(&Engine) -> Result<(), Failure> + Send + 'static,
    ) -> Goal {
        self.add(task, Some(TaskBody::Immediate(Box::new(work))))
    }

    /// Queues work that is finished only when it says so through its token. Until then it holds
    /// its variables, but no thread.
    pub fn push_deferred(
        &self,
        task: Task,
        work: impl FnOnce(Completion) + Send + 'static,
    ) -> Goal {
        self.add(task, Some(TaskBody::Deferred(Box::new(work))))
    }

    /// Queues a task with no work, which finishes as soon as it could start.
    pub fn push_marker(&self, task: Task) -> Goal {
        self.add(task, None)
    }

    /// Queues a task whose work has failed already. The failure is [`Unreported`] at once.
    pub fn push_failed(&self, task: Task, failure: Failure) -> Goal {
        let mut state = self.0.lock();
        let goal = state.graph.add(task, None, Some(failure));
        self.unlock(state);
        goal
    }

    fn add(&self, task: Task, work: Option<TaskBody>) -> Goal {
        let mut state = self.0.lock();
        let goal = state.graph.add(task, work, None);
        self.unlock(state);
        goal
    }

    /// The goal of every task pushed until now having finished.
    pub fn all_so_far(&self) -> Goal {
        self.0.lock().graph.all_so_far()
    }

    /// The goal of one more task having finished, unless none is left.
    pub fn next_finish(&self) -> Option<Goal> {
        self.0.lock().graph.next_finish()
    }

    /// How many tasks have been pushed and have not finished.
    #[inline]
    pub fn unfinished(&self) -> usize {
        self.0.unfinished.load(Ordering::Acquire)
    }

    /// The sum of the [estimates](Task::set_estimate) of those tasks.
    #[inline]
    pub fn backlog(&self) -> Duration {
        Duration::from_nanos(self.0.backlog.load(Ordering::Relaxed))
    }

    /// Waits for `goal`, helping with the work meanwhile. Returns false on a timeout.
    pub fn wait(&self, goal: Goal, timeout: Option<Duration>) -> bool {
        self.help_until(goal, timeout)
    }

    /// False only if [`Engine::take_unreported`] would find nothing.
    #[inline]
    pub fn has_unreported(&self) -> bool {
        self.0.has_failures.load(Ordering::Acquire)
    }

    /// Takes the failures that have not been [reported](Failure::report).
    #[inline]
    pub fn take_unreported(&self) -> Unreported {
        if !self.has_unreported() {
            return Unreported::default();
        }
        let mut state = self.0.lock();
        self.0.has_failures.store(false, Ordering::Release);
        state.graph.unreported.take()
    }

    /// Finishes all tasks, then ends the worker threads.
    pub fn shut_down(&self) {
        self.wait(Goal::fewer_unfinished_than(1), None);
        self.0.stop_workers();
    }
}

/// The token through which a deferred task finishes. Dropping it unused fails the task.
pub struct Completion {
    pub(crate) engine: Engine,
    pub(crate) name: &'static str,
    pub(crate) id: Option<TaskId>,
}

impl Completion {
    /// Finishes the task, from any thread.
    pub fn finish(mut self, outcome: Result<(), Failure>) {
        self.finish_once(|| outcome);
    }

    fn finish_once(&mut self, outcome: impl FnOnce() -> Result<(), Failure>) {
        if let Some(id) = self.id.take() {
            let outcome = outcome();
            self.engine.unlock(self.engine.0.finish(id, outcome));
        }
    }
}

impl Drop for Completion {
    fn drop(&mut self) {
        let name = self.name;
        let message = || format!("{name}: the task dropped its completion token without finishing");
        self.finish_once(|| Err(Failure::new(message())));
    }
}
