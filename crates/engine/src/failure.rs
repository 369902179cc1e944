//! Failures, which pass from a task to what it writes.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::Var;

static REPORTS: AtomicU64 = AtomicU64::new(0);

/// A place in the order of all [reports](Failure::report). It tells whether a task was issued before
/// or after the user learnt of a failure, whenever that task comes to run.
#[derive(Clone, Copy, Debug)]
pub struct Epoch(u64);

impl Epoch {
    /// The present.
    #[inline]
    pub fn now() -> Self {
        Self(REPORTS.load(Ordering::Relaxed))
    }
}

/// Why a task failed. Every variable that depends on the task shares it.
#[derive(Clone)]
pub struct Failure(Arc<Shared>);

impl std::fmt::Debug for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Debug::fmt(&self.0.error, f)
    }
}

struct Shared {
    error: Arc<dyn Error + Send + Sync>,
    /// The epoch that its first report began, or the greatest number.
    reported_at: AtomicU64,
    progress: Progress,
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
        Self::unreported(error.into().into(), progress)
    }

    fn unreported(error: Arc<dyn Error + Send + Sync>, progress: Progress) -> Self {
        Self(Arc::new(Shared {
            error,
            reported_at: AtomicU64::new(u64::MAX),
            progress,
        }))
    }

    /// The same error, as one that nobody has been told of.
    pub(crate) fn renewed(&self) -> Self {
        Self::unreported(self.0.error.clone(), Progress::default())
    }

    pub(crate) fn spares(&self, var: &Var) -> bool {
        self.0.progress.written.iter().any(|it| it.is(var))
    }

    pub(crate) fn leaves_intact(&self, var: &Var) -> bool {
        self.0.progress.intact.iter().any(|it| it.is(var))
    }

    /// The error, for handing to the user. From now on the failure is not [`Unreported`], and new
    /// tasks can use the variables that have [kept](crate::Task::keep) their old values.
    pub fn report(&self) -> &(dyn Error + Send + Sync + 'static) {
        let begun = REPORTS.fetch_add(1, Ordering::Relaxed) + 1;
        self.0.reported_at.fetch_min(begun, Ordering::Relaxed);
        &*self.0.error
    }

    pub(crate) fn is_reported_by(&self, epoch: Epoch) -> bool {
        self.0.reported_at.load(Ordering::Relaxed) <= epoch.0
    }
}

/// What a write that failed leaves on its variable.
#[derive(Clone)]
pub(crate) struct Poison {
    pub failure: Failure,
    /// Whether the old value is still there, so that the failure ends once it has been reported.
    pub is_intact: bool,
}

impl Poison {
    pub fn has_ended_by(&self, epoch: Epoch) -> bool {
        self.is_intact && self.failure.is_reported_by(epoch)
    }
}

/// The failures that nobody has been told of, oldest first.
#[derive(Debug, Default)]
pub struct Unreported {
    /// The first few.
    pub failures: Vec<Failure>,
    /// How many more there were.
    pub more: usize,
}

impl Unreported {
    const KEPT: usize = 256;

    pub(crate) fn add(&mut self, failure: Failure) {
        self.forget_reported();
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
        let now = Epoch::now();
        self.failures.retain(|failure| !failure.is_reported_by(now));
    }
}
