//! Failures, which pass from a task to what it writes.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::Var;

/// Why a task failed. Every variable that depends on the task shares it.
#[derive(Clone)]
pub struct Failure(Arc<Shared>);

impl std::fmt::Debug for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Debug::fmt(&self.0.error, f)
    }
}

struct Shared {
    error: Box<dyn Error + Send + Sync>,
    reported: AtomicBool,
    spared: Vec<Var>,
}

impl Failure {
    /// Wraps an error or a message.
    pub fn new(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::sparing(error, Vec::new())
    }

    /// The failure of a task that did manage to write the variables in `spared`.
    pub fn sparing(error: impl Into<Box<dyn Error + Send + Sync>>, spared: Vec<Var>) -> Self {
        Self(Arc::new(Shared {
            error: error.into(),
            reported: AtomicBool::new(false),
            spared,
        }))
    }

    pub(crate) fn spares(&self, var: &Var) -> bool {
        self.0.spared.iter().any(|spared| spared.is(var))
    }

    /// The error, for handing to the user. From now on the failure is not [`Unreported`].
    pub fn report(&self) -> &(dyn Error + Send + Sync + 'static) {
        self.0.reported.store(true, Ordering::Relaxed);
        &*self.0.error
    }

    fn is_reported(&self) -> bool {
        self.0.reported.load(Ordering::Relaxed)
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

    pub(crate) fn take(&mut self) -> Self {
        self.forget_reported();
        std::mem::take(self)
    }

    fn forget_reported(&mut self) {
        self.failures.retain(|failure| !failure.is_reported());
    }
}
