//! Telling the user of failures in work that has left its call.

use std::sync::Arc;

use ndweave_engine::{Failure, Unreported};
use ndweave_layout::{Error, ErrorKind, error};

use super::lock;
use crate::buffer::Buffer;
use crate::work::{Access, declare, failure_before_writing};

/// The error to return for a failure, which from now on counts as reported.
pub(super) fn to_error(failure: &Failure) -> Error {
    let error = failure.report();
    error
        .downcast_ref()
        .cloned()
        .unwrap_or_else(|| Error::new(ErrorKind::Task, error.to_string()))
}

/// One error for all the failures, which from now on count as reported.
#[inline]
pub(super) fn summary(Unreported { failures, more }: &Unreported) -> Option<Error> {
    match &failures[..] {
        [] if *more == 0 => None,
        [] => Some(error!(
            Task,
            "{more} more operators failed; reading their results says why"
        )),
        [first, others @ ..] => Some(combine(first, others, *more)),
    }
}

#[cold]
fn combine(first: &Failure, others: &[Failure], uncounted: usize) -> Error {
    const LISTED: usize = 8;
    let first = to_error(first);
    let others: Vec<_> = others.iter().map(to_error).collect();
    let mut message = first.message().to_owned();
    for other in others.iter().take(LISTED) {
        message += &format!("\nAlso failed: {other}");
    }
    let unlisted = others.len().saturating_sub(LISTED) + uncounted;
    if unlisted > 0 {
        message += &format!("\nSo did {unlisted} more operators.");
    }
    Error::new(first.kind(), message).named(first.operator().to_owned())
}

/// Issues a write to `buffer` that fails with `error`, and changes nothing.
pub fn fail_write(buffer: &Arc<Buffer>, error: Error) {
    let (mut scheduler, accesses) = (lock(), [(buffer, Access::Update)].into_iter());
    scheduler.close_before(accesses.clone(), "failure");
    let task = declare("write", accesses, |_| true);
    (scheduler.launcher.engine).push_failed(task, failure_before_writing(error, buffer));
}

/// Prints the failures that no call has returned. Work that is under way gets a moment to finish.
#[cfg(unix)]
pub(super) extern "C" fn report_at_exit() {
    use std::io::Write;
    use std::time::{Duration, Instant};

    const LONGEST_WAIT: Duration = Duration::from_millis(200);
    let start = Instant::now();
    // This thread cannot help with tasks, since its thread-local scratch has gone. And it cannot
    // count on the lock, since other threads run on.
    let wait_until = |is_done: &mut dyn FnMut() -> bool| {
        while !is_done() && start.elapsed() < LONGEST_WAIT {
            std::thread::sleep(Duration::from_micros(200));
        }
    };
    let mut engine = None;
    wait_until(&mut || {
        engine = (super::SCHEDULER.try_lock().ok()).map(|it| it.launcher.engine.clone());
        engine.is_some()
    });
    let Some(engine) = engine else { return };
    wait_until(&mut || engine.unfinished() == 0);
    if let Some(error) = summary(&engine.take_unreported()) {
        // A closed standard error is no reason to stop.
        let _ = writeln!(
            std::io::stderr(),
            "ndweave: an operator failed, and nothing read its result: {error}"
        );
    }
}
