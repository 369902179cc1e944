//! Failures, which pass from a task to what it writes.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Why a task failed. Every variable that depends on the task shares it.
#[derive(Clone, Debug)]
pub struct Failure(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    error: Box<dyn Error + Send + Sync>,
    reported: AtomicBool,
}

impl Failure {
    /// Wraps an error or a message.
    pub fn new(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self(Arc::new(Shared {
            error: error.into(),
            reported: AtomicBool::new(false),
        }))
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
