//! The threads that wait for a GPU, so that no worker of the engine has to.
//!
//! Each device has three, so that compiling, uploading and downloading hold up only their own kind.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::time::{Duration, Instant};

use ndweave_engine::{Completion, Engine, Failure, Goal, Task};
use ndweave_kernel::Queue;
use ndweave_layout::{Result, error, panic_message};

use crate::work::DeviceThread;

/// An idle thread looks for work this long before it sleeps.
const SPIN: Duration = Duration::from_micros(100);
const LONGEST_EXIT: Duration = Duration::from_secs(10);

type Job = Box<dyn FnOnce() + Send>;

/// How many jobs the threads have, or will get.
static OPEN: AtomicUsize = AtomicUsize::new(0);

/// Counts one job as open until it is dropped.
struct OpenJob;

impl Drop for OpenJob {
    fn drop(&mut self) {
        OPEN.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Gives the device threads a while to finish, since the end of the process unloads NVIDIA's
/// libraries while they may still be in them.
pub extern "C" fn finish_device_threads() {
    let start = Instant::now();
    while OPEN.load(Ordering::Relaxed) > 0 && start.elapsed() < LONGEST_EXIT {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// The threads that have been started.
#[derive(Default)]
pub(crate) struct DeviceThreads(Vec<((u32, DeviceThread), Sender<Job>)>);

/// The sending end of one thread's channel.
pub(crate) struct Channel(Sender<Job>);

impl DeviceThreads {
    pub fn get(&mut self, queue: &dyn Queue, role: DeviceThread) -> Result<Channel> {
        queue.check()?;
        let key @ (number, _) = (queue.number(), role);
        if let Some((_, sender)) = self.0.iter().find(|(it, _)| *it == key) {
            return Ok(Channel(sender.clone()));
        }
        let ((sender, receiver), name) = (channel(), format!("gpu({number}) {role:?}"));
        let thread = std::thread::Builder::new().name(name.to_lowercase());
        // NVRTC recurses deeply.
        (thread.stack_size(16 << 20).spawn(move || serve(&receiver)))
            .map_err(|error| error!(Device, "cannot start a thread for gpu({number}): {error}"))?;
        #[cfg(unix)]
        if self.0.is_empty() {
            crate::exit::at_exit(finish_device_threads);
        }
        self.0.push((key, sender.clone()));
        Ok(Channel(sender))
    }
}

fn serve(jobs: &Receiver<Job>) {
    let mut idle_since = Instant::now();
    loop {
        let job = match jobs.try_recv() {
            Err(TryRecvError::Empty) if idle_since.elapsed() < SPIN => {
                std::thread::yield_now();
                continue;
            }
            Err(_) => jobs.recv().ok(),
            Ok(job) => Some(job),
        };
        let Some(job) = job else { return };
        job();
        idle_since = Instant::now();
    }
}

impl Channel {
    /// Pushes a task that the channel's thread runs.
    pub fn push(
        self,
        engine: &Engine,
        mut task: Task,
        work: impl FnOnce() -> Result<(), Failure> + Send + 'static,
    ) -> Goal {
        OPEN.fetch_add(1, Ordering::Relaxed);
        let open = OpenJob;
        let job = move |token: Completion| {
            let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
                let message = panic_message(&*panic);
                Err(Failure::new(format!("this is a bug in ndweave: {message}")))
            });
            drop(open);
            token.finish(outcome);
        };
        task.set_brief(true);
        // If the thread is gone, the token is dropped, which fails the task.
        engine.push_deferred(task, move |token| _ = self.0.send(Box::new(|| job(token))))
    }
}
