//! Runs the asynchronous clients' requests on a Tokio runtime that each process has to itself.
//!
//! A forked child inherits its parent's sockets and locks but not its threads. So it never uses or
//! drops what the parent made, and makes its own.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{io, process};

use ndweave_array::runtime::wait_outside;
use ndweave_layout::Result;
use once_cell::race::OnceBox;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::AbortHandle;

use super::failure;

/// How long a failed save waits for its temporary file or its uploaded parts to be deleted.
const CLEAN_UP_TIMEOUT: Duration = Duration::from_secs(3);

/// A value of which each process has its own, and which starts as nothing.
pub struct PerProcess<T>(OnceBox<Generation<T>>);

struct Generation<T> {
    process: u32,
    value: Mutex<Option<T>>,
    next: PerProcess<T>,
}

impl<T> PerProcess<T> {
    pub const fn new() -> Self {
        Self(OnceBox::new())
    }

    /// Locks this process's value. Finding it takes no lock, since in a forked child that lock
    /// could be held by a thread that no longer exists.
    pub fn lock(&self) -> MutexGuard<'_, Option<T>> {
        let (mut link, process) = (self, process::id());
        loop {
            let generation = link.0.get_or_init(|| {
                Box::new(Generation {
                    process,
                    value: Mutex::default(),
                    next: Self::new(),
                })
            });
            link = &generation.next;
            // Only the last link can be ours. An earlier one may have the same process id, if that
            // ancestor has ended and the system has reused its id.
            if generation.process == process && link.0.get().is_none() {
                let value = generation.value.lock();
                return value.unwrap_or_else(PoisonError::into_inner);
            }
        }
    }
}

impl<T> Drop for Generation<T> {
    fn drop(&mut self) {
        if self.process != process::id() {
            let value = self.value.get_mut();
            std::mem::forget(value.unwrap_or_else(PoisonError::into_inner).take());
        }
    }
}

pub fn runtime() -> Result<Handle> {
    static RUNTIME: PerProcess<Runtime> = PerProcess::new();
    let mut runtime = RUNTIME.lock();
    if let Some(runtime) = &*runtime {
        return Ok(runtime.handle().clone());
    }
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(2).thread_name("ndweave-network");
    let started = runtime.insert(builder.enable_all().build()?);
    Ok(started.handle().clone())
}

/// A request that is under way. Dropping it cancels it.
pub struct Request<T> {
    outcome: Receiver<Result<T>>,
    task: AbortHandle,
}

impl<T: Send + 'static> Request<T> {
    pub fn start(request: impl Future<Output = Result<T>> + Send + 'static) -> Result<Self> {
        let (sender, outcome) = mpsc::channel();
        let task = runtime()?.spawn(async move { _ = sender.send(request.await) });
        let task = task.abort_handle();
        Ok(Self { outcome, task })
    }

    /// Waits as the engine does, so that Python's other threads run and Ctrl-C is heeded.
    pub fn wait(mut self) -> Result<T> {
        let state = Mutex::new((&mut self.outcome, None));
        wait_outside(&|timeout| {
            let mut state = state.lock().unwrap_or_else(PoisonError::into_inner);
            match state.0.recv_timeout(timeout) {
                Ok(outcome) => state.1 = Some(outcome),
                Err(RecvTimeoutError::Timeout) => return false,
                Err(RecvTimeoutError::Disconnected) => {}
            }
            true
        })?;
        let (_, outcome) = state.into_inner().unwrap_or_else(PoisonError::into_inner);
        let panicked = || Err(failure(io::ErrorKind::Other, "the store's client failed"));
        outcome.unwrap_or_else(panicked)
    }
}

impl<T> Drop for Request<T> {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Makes a request and waits for it.
pub fn run<T: Send + 'static>(
    request: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    Request::start(request)?.wait()
}

/// Makes a request whose failure does not matter, and waits a little in case the process ends.
/// It is for `drop`, which may not call into Python.
pub fn clean_up(request: impl Future + Send + 'static) {
    let (sender, done) = mpsc::channel::<()>();
    if let Ok(runtime) = runtime() {
        runtime.spawn(async move {
            request.await;
            drop(sender);
        });
        _ = done.recv_timeout(CLEAN_UP_TIMEOUT);
    }
}
