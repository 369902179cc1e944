//! Errors of tasks. A task that fails poisons the variables that it writes, and the error reaches
//! the user when one of them is read.

use std::error::Error;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::Var;
use crate::graph::TaskId;
use crate::var::WeakVar;

static REPORTS: AtomicU64 = AtomicU64::new(0);

/// A count of the errors that have been [reported](Failure::report) to the user. Each task records it
/// when it is issued. However late the task runs, it then fails on a poisoned input only if it was
/// issued before the user learnt of that failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ErrorEpoch(u64);

impl ErrorEpoch {
    /// The present.
    #[inline]
    pub fn now() -> Self {
        Self(REPORTS.load(Ordering::Relaxed))
    }
}

/// Why a task failed. Every variable that depends on the task shares it.
#[derive(Clone)]
pub struct Failure(Arc<FailureState>);

impl std::fmt::Debug for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Debug::fmt(&self.0.error, f)
    }
}

struct FailureState {
    error: Box<dyn Error + Send + Sync>,
    /// The [`Progress`]. A poisoned variable holds its failure, so the failure must not hold it.
    written: Vec<WeakVar>,
    intact: Vec<WeakVar>,
    history: Mutex<ReportHistory>,
}

#[derive(Default)]
struct ReportHistory {
    /// The task whose own work failed.
    origin: TaskId,
    /// The epoch that each report began, in order.
    reports: Vec<ErrorEpoch>,
    /// Whether it has been reported since it last caused a write to be lost.
    is_reported: bool,
}

/// How far a task that failed got with the variables that it writes. Any others may be half written.
#[derive(Clone, Default)]
pub struct Progress {
    /// Those that it did manage to write.
    pub written: Vec<Var>,
    /// Those that hold the values from before the write that failed.
    pub intact: Vec<Var>,
}

impl Failure {
    /// Wraps an error or a message.
    pub fn new(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::after(error, Progress::default())
    }

    /// The failure of a task that knows what it has left in its variables.
    pub fn after(error: impl Into<Box<dyn Error + Send + Sync>>, progress: Progress) -> Self {
        Self(Arc::new(FailureState {
            error: error.into(),
            written: progress.written.iter().map(Var::downgrade).collect(),
            intact: progress.intact.iter().map(Var::downgrade).collect(),
            history: Mutex::default(),
        }))
    }

    fn history(&self) -> MutexGuard<'_, ReportHistory> {
        (self.0.history.lock()).unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn origin(&self) -> TaskId {
        self.history().origin
    }

    pub(crate) fn spares(&self, var: &Var) -> bool {
        self.0.written.iter().any(|it| it.is(var))
    }

    pub(crate) fn leaves_intact(&self, var: &Var) -> bool {
        self.0.intact.iter().any(|it| it.is(var))
    }

    /// The error, for handing to the user. From now on the failure is not [`Unreported`], and new
    /// tasks can use the variables that have [kept](crate::Task::keep) their old values.
    pub fn report(&self) -> &(dyn Error + Send + Sync + 'static) {
        let mut history = self.history();
        let begun = ErrorEpoch(REPORTS.fetch_add(1, Ordering::Relaxed) + 1);
        history.reports.push(begun);
        history.is_reported = true;
        &*self.0.error
    }
}

/// What a write that failed leaves on its variable.
#[derive(Clone)]
pub(crate) struct Poison {
    pub failure: Failure,
    /// If the old value is still there, the epoch of the write. The next report ends the poison.
    pub intact_since: Option<ErrorEpoch>,
}

impl Poison {
    pub fn has_ended_by(&self, epoch: ErrorEpoch) -> bool {
        self.intact_since.is_some_and(|written| {
            let reports = &self.failure.history().reports;
            let next = reports.get(reports.partition_point(|&it| it <= written));
            next.is_some_and(|&next| next <= epoch)
        })
    }
}

/// The failures that have not been reported to the user, oldest first.
#[derive(Debug, Default)]
pub struct Unreported {
    /// The first few.
    pub failures: Vec<Failure>,
    /// How many more there were.
    pub more: usize,
}

impl Unreported {
    const KEPT: usize = 256;

    /// Lists the failure of the task `origin`.
    pub(crate) fn add(&mut self, failure: &Failure, origin: TaskId) {
        failure.history().origin = origin;
        self.forget_reported();
        self.list(failure.clone());
    }

    /// Lists a failure again if it has caused a write to be lost since it was last reported.
    pub(crate) fn note(&mut self, poison: &Poison) {
        let is_news = poison.intact_since.is_some() && !poison.has_ended_by(ErrorEpoch::now());
        self.forget_reported();
        if is_news && std::mem::take(&mut poison.failure.history().is_reported) {
            self.list(poison.failure.clone());
        }
    }

    fn list(&mut self, failure: Failure) {
        if self.failures.len() < Self::KEPT {
            self.failures.push(failure);
        } else {
            self.more += 1;
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.failures.is_empty() && self.more == 0
    }

    pub(crate) fn take(&mut self) -> Self {
        self.forget_reported();
        std::mem::take(self)
    }

    fn forget_reported(&mut self) {
        self.failures.retain(|it| !it.history().is_reported);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_freed_with_the_variable_that_it_poisons() {
        let target = Var::default();
        let progress = Progress {
            intact: vec![target.clone()],
            ..Progress::default()
        };
        let failure = Failure::after("broken", progress);
        assert!(failure.leaves_intact(&target) && !failure.spares(&target));
        let watched = Arc::downgrade(&failure.0);
        let poison = Poison {
            failure,
            intact_since: None,
        };
        target.request(TaskId::default(), true);
        target.release(Some(poison), ErrorEpoch::now(), drop);
        assert!(watched.upgrade().is_some());
        drop(target);
        assert!(watched.upgrade().is_none());
    }
}
