//! Everything that makes a caller wait: reads, `waitall` and backpressure.

use std::sync::{Arc, MutexGuard, OnceLock};
use std::time::Duration;

use ndweave_engine::{Engine, Failure, Goal, Task, Var, inside_task};
use ndweave_kernel::{Serial, Threads};
use ndweave_layout::{Result, ensure};

use super::failures::{summary, to_error};
use super::{Scheduler, direct, lock};
use crate::backends::gpu;
use crate::buffer::{Buffer, foreign, orphaned_bytes};
use crate::launcher::{BRIEF_COST, CancelToken, EngineThreads};
use crate::window::Spare;
use crate::work::{Access, DeviceThread};

/// A caller is held back while the queue is longer than this, or alone keeps more memory alive.
const MAX_QUEUED_TASKS: usize = 1 << 14;
const MAX_ORPHANED_BYTES: usize = 160 << 20;
/// Or while it holds more work than this, by estimate.
const MAX_BACKLOG: Duration = Duration::from_secs(2);

/// Wraps every wait. It calls its argument, which waits for at most the given time, until that
/// returns true or the wait is to be given up.
pub type WaitHook = fn(&(dyn Fn(Duration) -> bool + Sync)) -> Result<()>;

static WAIT_HOOK: OnceLock<WaitHook> = OnceLock::new();

/// Lets a host language release its own lock during waits, and interrupt them. The first call counts.
pub fn set_wait_hook(hook: WaitHook) {
    WAIT_HOOK.get_or_init(|| hook);
}

/// Waits for something outside the engine, such as a network. `wait` is as a [`WaitHook`] gets it.
pub fn wait_outside(wait: &(dyn Fn(Duration) -> bool + Sync)) -> Result<()> {
    match WAIT_HOOK.get() {
        Some(hook) if !inside_task() => return hook(wait),
        _ => while !wait(Duration::from_secs(60)) {},
    }
    Ok(())
}

/// Lets the host language interrupt a long job that does not wait.
pub fn check_interrupt() -> Result<()> {
    let has_asked = std::sync::atomic::AtomicBool::new(false);
    wait_outside(&|_| has_asked.swap(true, std::sync::atomic::Ordering::Relaxed))
}

/// Waits for a device through `wait`, which returns false on a timeout.
#[inline]
fn block_on_device(wait: impl Fn(Duration) -> Result<bool> + Sync) -> Result<()> {
    if wait(Duration::ZERO)? {
        return Ok(());
    }
    let failure = OnceLock::new();
    wait_outside(&|timeout| {
        wait(timeout).unwrap_or_else(|error| {
            failure.get_or_init(|| error);
            true
        })
    })?;
    failure.into_inner().map_or(Ok(()), Err)
}

fn block(engine: &Engine, goal: Goal) -> Result<()> {
    ensure!(
        !inside_task(),
        Task,
        "a task cannot wait for an array; declare the array with `read` or `write`"
    );
    match WAIT_HOOK.get() {
        Some(hook) => hook(&|timeout| engine.wait(goal, Some(timeout)))?,
        None => drop(engine.wait(goal, None)),
    }
    foreign::drop_retired();
    Ok(())
}

/// Waits for work that must not outlast its call. An interruption cancels it, unless it has begun.
pub(super) fn finish(engine: &Engine, goal: Goal, token: Option<CancelToken>) -> Result<()> {
    if inside_task() {
        return Ok(());
    }
    block(engine, goal).inspect_err(|_| {
        let is_cancelled = token.is_some_and(|token| token.cancel());
        while !is_cancelled && block(engine, goal).is_err() {}
    })
}

/// Holds the caller back while the queue is over its bounds. Waiting cannot free the bytes
/// that are `in_window`, so those do not count.
pub(super) fn throttle(engine: &Engine, in_window: usize) -> Result<()> {
    if inside_task() {
        return Ok(());
    }
    if engine.unfinished() > MAX_QUEUED_TASKS {
        block(engine, Goal::fewer_unfinished_than(MAX_QUEUED_TASKS / 2))?;
    }
    if engine.backlog() > MAX_BACKLOG {
        block(engine, Goal::backlog_at_most(MAX_BACKLOG))?;
    }
    while orphaned_bytes().saturating_sub(in_window) > MAX_ORPHANED_BYTES
        && let Some(goal) = engine.next_finish()
    {
        block(engine, goal)?;
    }
    Ok(())
}

/// Releases the lock and waits for `goal`, which makes any pending backpressure needless.
fn unlock_and_block(mut scheduler: MutexGuard<'_, Scheduler>, goal: Goal) -> Result<()> {
    scheduler.launcher.pending_wait = None;
    let engine = scheduler.launcher.engine.clone();
    drop(scheduler);
    block(&engine, goal)
}

/// Pushes a task that reads `buffer`, waits for it, and returns its failure or the buffer's.
fn await_task(
    scheduler: MutexGuard<'_, Scheduler>,
    buffer: &Buffer,
    push: impl FnOnce(&Engine, Task) -> Goal,
) -> Result<()> {
    let (mut task, outcome) = (Task::new("read"), Var::default());
    task.read(buffer.var());
    task.write(&outcome);
    let goal = push(&scheduler.launcher.engine, task);
    unlock_and_block(scheduler, goal)?;
    let Some(failure) = outcome.failure() else {
        return Ok(());
    };
    // Steps that were issued before the report must see the failure, and not the old values.
    let mut scheduler = lock();
    scheduler.close_all("failure");
    Err(to_error(&failure))
}

/// Waits until `buffer` could be read, or written.
#[inline]
pub fn wait_for(buffer: &Arc<Buffer>, writes: bool) -> Result<()> {
    let access = if writes { Access::Update } else { Access::Read };
    if direct::is_idle(buffer, access) {
        return Ok(());
    }
    let mut scheduler = lock();
    let accesses = [(buffer, access)].into_iter();
    scheduler.awaiting(|scheduler| scheduler.close_sparing(Spare::Saved, accesses, "read"));
    if buffer.is_ready(writes) {
        drop(scheduler);
    } else {
        await_task(scheduler, buffer, |engine, mut task| {
            if writes {
                task.write(buffer.var());
                task.keep(buffer.var(), 0);
            }
            engine.push_marker(task)
        })?;
    }
    block_on_device(|timeout| buffer.wait_for_device(writes, timeout))
}

/// Runs `read` at once, if no pending work writes `buffer`. It runs under a lock, so
/// it must be quick and must not call the runtime.
pub fn if_readable<R>(buffer: &Arc<Buffer>, read: impl FnOnce() -> R) -> Option<R> {
    let access = [(buffer, Access::Read)].into_iter();
    if buffer.queue().is_none()
        && let Some(_access) = direct::direct_access(1, || access.clone())
    {
        return Some(read());
    }
    let scheduler = lock();
    scheduler.revoke(access.clone());
    let is_pending = scheduler.window.has_conflicts(access.clone())
        || scheduler.launcher.must_follow_deferred(access);
    let is_written = || buffer.wait_for_device(false, Duration::ZERO) == Ok(true);
    (!is_pending && buffer.is_ready(false) && is_written()).then(read)
}

/// Runs `read` as a task and waits for it. As a task, it finishes even if the caller cannot, so a
/// `fork` that drains the engine does not depend on other callers.
pub fn read_in_task(
    buffer: &Arc<Buffer>,
    cost: usize,
    read: impl FnOnce(&dyn Threads) -> Result<()> + Send + 'static,
) -> Result<()> {
    let mut scheduler = lock();
    scheduler
        .awaiting(|scheduler| scheduler.close_before([(buffer, Access::Read)].into_iter(), "read"));
    if let Some(queue) = buffer.queue() {
        let (channel, source) = (
            scheduler
                .launcher
                .device_threads
                .get(queue, DeviceThread::Download)?,
            buffer.clone(),
        );
        let read = move || {
            source.wait_for_device(false, Duration::MAX)?;
            read(&Serial)
        };
        return await_task(scheduler, buffer, |engine, task| {
            channel.push(engine, task, || read().map_err(Failure::new))
        });
    }
    await_task(scheduler, buffer, |engine, mut task| {
        task.set_brief(cost <= BRIEF_COST);
        engine.push(task, |engine| {
            read(&EngineThreads(engine)).map_err(Failure::new)
        })
    })
}

/// Starts all pending work, without waiting for it.
pub fn flush() {
    // If this overfills the queue, it is the next operator that waits.
    lock().close_for_arrays("flush");
}

/// Waits for all work that has been issued, and returns with the lock.
#[inline]
pub(super) fn drain(reason: &str) -> Result<MutexGuard<'static, Scheduler>> {
    drain_after(|scheduler| scheduler.close_all(reason))
}

#[inline]
fn drain_after(close: impl FnOnce(&mut Scheduler)) -> Result<MutexGuard<'static, Scheduler>> {
    let mut scheduler = lock();
    scheduler.awaiting(close);
    if scheduler.launcher.engine.unfinished() == 0 {
        return Ok(scheduler);
    }
    let goal = scheduler.launcher.engine.all_so_far();
    unlock_and_block(scheduler, goal).map(|()| lock())
}

#[inline]
fn finish_queues() -> Result<()> {
    gpu::queues().try_for_each(|queue| {
        let end = queue.end();
        block_on_device(|timeout| queue.wait(end, timeout))
    })
}

/// As [`waitall`], leaving the failures of operators unreported.
pub fn finish_all(reason: &str) -> Result<()> {
    drop(drain(reason)?);
    finish_queues()
}

/// Waits for all work that has been issued, by any thread.
///
/// The error covers every failure that no call has returned yet, so each is reported once.
pub fn waitall() -> Result<()> {
    let mut scheduler = drain_after(|scheduler| scheduler.close_for_arrays("waitall"))?;
    if scheduler.launcher.engine.has_unreported() && !scheduler.window.is_empty() {
        // Steps that were issued before the report must see the failure, and not the old values.
        drop(scheduler);
        scheduler = drain("failure")?;
    }
    if gpu::queues().next().is_some() {
        drop(scheduler);
        finish_queues()?;
        scheduler = lock();
    }
    let unreported = scheduler.launcher.engine.take_unreported();
    drop(scheduler);
    foreign::drop_retired();
    summary(&unreported).map_or(Ok(()), Err)
}
