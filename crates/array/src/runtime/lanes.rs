//! The threads that wait for a device, so that no worker of the engine has to.
//!
//! A device has three, so that compiling, uploading and downloading hold up only their own kind.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::time::{Duration, Instant};

use ndweave_engine::{Completion, Engine, Failure, Goal, Task};
use ndweave_kernel::Queue;
use ndweave_layout::{Result, error, panic_message};

/// An idle thread looks for work this long before it sleeps.
const PATIENCE: Duration = Duration::from_micros(100);
const LONGEST_EXIT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    /// Kernels that cannot be queued at once. They count as finished when they have been.
    Launch,
    Upload,
    Download,
}

type Errand = Box<dyn FnOnce() + Send>;

/// Tasks that a lane has, or will get.
static OPEN: AtomicUsize = AtomicUsize::new(0);

struct Ticket;

impl Drop for Ticket {
    fn drop(&mut self) {
        OPEN.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Gives the devices' threads a while to finish. The end of a process unloads NVIDIA's libraries
/// under them.
pub extern "C" fn finish_device_threads() {
    let start = Instant::now();
    while OPEN.load(Ordering::Relaxed) > 0 && start.elapsed() < LONGEST_EXIT {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// The threads that have been started.
#[derive(Default)]
pub(super) struct Lanes(Vec<((u32, Lane), Sender<Errand>)>);

/// The way to one lane's thread.
pub(super) struct Courier(Sender<Errand>);

impl Lanes {
    pub fn get(&mut self, queue: &dyn Queue, lane: Lane) -> Result<Courier> {
        queue.check()?;
        let key @ (number, _) = (queue.number(), lane);
        if let Some((_, sender)) = self.0.iter().find(|(it, _)| *it == key) {
            return Ok(Courier(sender.clone()));
        }
        let ((sender, receiver), name) = (channel(), format!("gpu({number}) {lane:?}"));
        let thread = std::thread::Builder::new().name(name.to_lowercase());
        // NVRTC recurses deeply.
        (thread.stack_size(16 << 20).spawn(move || serve(&receiver)))
            .map_err(|error| error!(Device, "cannot start a thread for gpu({number}): {error}"))?;
        #[cfg(unix)]
        if self.0.is_empty() {
            super::fork::at_exit(finish_device_threads);
        }
        self.0.push((key, sender.clone()));
        Ok(Courier(sender))
    }
}

fn serve(errands: &Receiver<Errand>) {
    let mut idle_since = Instant::now();
    loop {
        let errand = match errands.try_recv() {
            Err(TryRecvError::Empty) if idle_since.elapsed() < PATIENCE => {
                std::thread::yield_now();
                continue;
            }
            Err(_) => errands.recv().ok(),
            Ok(errand) => Some(errand),
        };
        let Some(errand) = errand else { return };
        errand();
        idle_since = Instant::now();
    }
}

impl Courier {
    /// Pushes a task that the lane's thread runs.
    pub fn push(
        self,
        engine: &Engine,
        mut task: Task,
        work: impl FnOnce() -> Result<(), Failure> + Send + 'static,
    ) -> Goal {
        OPEN.fetch_add(1, Ordering::Relaxed);
        let ticket = Ticket;
        let errand = move |token: Completion| {
            let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
                let message = panic_message(&*panic);
                Err(Failure::new(format!("this is a bug in ndweave: {message}")))
            });
            drop(ticket);
            token.finish(outcome);
        };
        task.set_brief(true);
        // If the thread is gone, the token is dropped, which fails the task.
        engine.push_deferred(task, move |token| {
            _ = self.0.send(Box::new(|| errand(token)))
        })
    }
}
