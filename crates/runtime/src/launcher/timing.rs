//! Timing the work that runs while the profiler is on.

use std::collections::hash_map::Entry;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use ndweave_kernel::Threads;
use ndweave_layout::Result;
use rustc_hash::FxHashMap;

use crate::work::Work;

/// Bounds the trace at about 50 MB. The totals go on counting.
const MAX_SPANS: usize = 1 << 20;
/// Chunks that one thread takes this close together are shown as one span.
const MERGED_GAP: Duration = Duration::from_micros(5);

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
pub struct Total {
    /// How often it ran.
    pub count: u64,
    /// The time of all those runs.
    pub sum: Duration,
    /// The shortest run.
    pub least: Duration,
    /// The longest run.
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

pub(crate) static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
/// Locked only by running work or under the scheduler's lock, so never across a `fork`.
static PROFILE: LazyLock<Mutex<Profile>> = LazyLock::new(Mutex::default);

pub(crate) fn recorded() -> MutexGuard<'static, Profile> {
    PROFILE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Profile {
    pub(crate) fn add(
        &mut self,
        kernel: &Arc<str>,
        is_part: bool,
        start: Duration,
        length: Duration,
    ) {
        let current = thread::current();
        let (thread, latest) = self.tracks.entry(current.id()).or_insert_with(|| {
            self.threads
                .push(current.name().unwrap_or("caller").to_owned());
            (self.threads.len() - 1, usize::MAX)
        });
        let continues = |span: &&mut Span| {
            span.thread == *thread
                && Arc::ptr_eq(&span.kernel, kernel)
                && start < span.start + span.length + MERGED_GAP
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
