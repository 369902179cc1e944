//! Timing kernels, for the profiler of a front end.

use std::collections::hash_map::Entry;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use ndweave_kernel::Threads;
use ndweave_layout::Result;
use rustc_hash::FxHashMap;

use super::Work;

/// Bounds the trace at about 50 MB. The totals go on counting.
const MAX_SPANS: usize = 1 << 20;
/// Chunks that one thread takes this close together are shown as one span.
const SEAM: Duration = Duration::from_micros(5);

/// A stretch of time that one thread spent on one kernel.
#[derive(Clone)]
pub struct Span {
    /// What the kernel computes.
    pub kernel: Arc<str>,
    /// A position in [`Profile::threads`].
    pub thread: usize,
    /// Whether the thread only helped the one that ran the kernel.
    pub is_part: bool,
    /// From the first time that profiling was switched on.
    pub start: Duration,
    /// How long it lasted.
    pub length: Duration,
}

/// The times of all runs of one kernel.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Total {
    pub count: u64,
    pub sum: Duration,
    pub least: Duration,
    pub most: Duration,
}

/// What has been recorded.
#[derive(Default)]
pub struct Profile {
    /// The name of each thread that has run a kernel.
    pub threads: Vec<String>,
    /// In the order in which they ended.
    pub spans: Vec<Span>,
    /// How many spans did not fit.
    pub lost: u64,
    /// By what the kernel computes.
    pub totals: FxHashMap<Arc<str>, Total>,
    /// Each thread's place in `threads`, and that of its last span.
    tracks: FxHashMap<ThreadId, (usize, usize)>,
}

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
/// Locked only by running work or under the runtime's lock, so never across a `fork`.
static PROFILE: LazyLock<Mutex<Profile>> = LazyLock::new(Mutex::default);

fn recorded() -> MutexGuard<'static, Profile> {
    PROFILE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Profile {
    fn add(&mut self, kernel: &Arc<str>, is_part: bool, start: Duration, length: Duration) {
        let current = thread::current();
        let (thread, latest) = self.tracks.entry(current.id()).or_insert_with(|| {
            self.threads
                .push(current.name().unwrap_or("caller").to_owned());
            (self.threads.len() - 1, usize::MAX)
        });
        let continues = |span: &&mut Span| {
            span.thread == *thread
                && Arc::ptr_eq(&span.kernel, kernel)
                && start < span.start + span.length + SEAM
        };
        if let Some(span) = self
            .spans
            .get_mut(*latest)
            .filter(|_| is_part)
            .filter(continues)
        {
            span.length = start + length - span.start;
        } else if self.spans.len() < MAX_SPANS {
            *latest = self.spans.len();
            self.spans.push(Span {
                kernel: kernel.clone(),
                thread: *thread,
                is_part,
                start,
                length,
            });
        } else {
            self.lost += 1;
        }
        if is_part {
            return;
        }
        match self.totals.entry(kernel.clone()) {
            Entry::Vacant(first) => {
                _ = first.insert(Total {
                    count: 1,
                    sum: length,
                    least: length,
                    most: length,
                })
            }
            Entry::Occupied(mut total) => {
                let Total {
                    count,
                    sum,
                    least,
                    most,
                } = total.get_mut();
                (*count, *sum, *least, *most) = (
                    *count + 1,
                    *sum + length,
                    length.min(*least),
                    length.max(*most),
                );
            }
        }
    }
}

fn timed<R>(kernel: &Arc<str>, is_part: bool, body: impl FnOnce() -> R) -> R {
    let start = EPOCH.elapsed();
    let result = body();
    let length = EPOCH.elapsed() - start;
    recorded().add(kernel, is_part, start, length);
    result
}

/// Threads that time the chunks which they take from another.
struct Helpers<'a> {
    threads: &'a dyn Threads,
    kernel: &'a Arc<str>,
    owner: ThreadId,
}

impl Threads for Helpers<'_> {
    fn count(&self) -> usize {
        self.threads.count()
    }

    fn split(&self, chunks: usize, brief: bool, body: &(dyn Fn(usize) + Sync)) {
        self.threads.split(
            chunks,
            brief,
            &|chunk| match thread::current().id() == self.owner {
                true => body(chunk),
                false => timed(self.kernel, true, || body(chunk)),
            },
        );
    }
}

/// Runs `work`, and records it if it has a label.
#[inline]
pub(super) fn run(label: Option<&Arc<str>>, work: &impl Work, threads: &dyn Threads) -> Result<()> {
    let Some(kernel) = label else {
        return work.run(threads);
    };
    let helpers = Helpers {
        threads,
        kernel,
        owner: thread::current().id(),
    };
    timed(kernel, false, || work.run(&helpers))
}

/// Runs `body` on this thread alone, and records it if it has a label.
pub(super) fn time<R>(label: Option<&Arc<str>>, body: impl FnOnce() -> R) -> R {
    match label {
        Some(kernel) => timed(kernel, false, body),
        None => body(),
    }
}

/// Runs `body`, in which another library computes on this thread. The trace and the profile show it
/// as they would a kernel.
pub fn outside<R>(describe: impl FnOnce() -> String, reason: &str, body: impl FnOnce() -> R) -> R {
    let (is_tracing, is_profiling) = {
        let runtime = super::lock();
        (
            runtime.launcher.settings.trace,
            runtime.launcher.is_profiling,
        )
    };
    if !(is_tracing || is_profiling) {
        return body();
    }
    let label = Arc::from(describe());
    if is_tracing {
        super::launcher::trace(&label, reason);
    }
    let start = EPOCH.elapsed();
    let result = body();
    if is_profiling {
        let (length, _runtime) = (EPOCH.elapsed() - start, super::lock());
        recorded().add(&label, false, start, length);
    }
    result
}

/// Switches recording on or off, for the calls that follow.
pub fn set_profiling(is_on: bool) -> Result<()> {
    super::issue(|runtime| {
        runtime.close_all("profiler");
        runtime.launcher.is_profiling = is_on;
        Ok(())
    })
}

/// Waits for all work, and lets `action` read or clear what has been recorded. It calls nothing
/// else of the library.
pub fn with_profile<R>(action: impl FnOnce(&mut Profile) -> R) -> Result<R> {
    let _runtime = super::blocking::drain("profiler")?;
    Ok(action(&mut recorded()))
}
