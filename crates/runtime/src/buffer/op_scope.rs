//! Which operator call this thread is in. Failures that show only when work runs need two facts
//! about it.
//!
//! The first is whether a write goes to an array that the user already has. Such a write leaves the
//! old values if it fails. But an operator such as `concatenate` fills a new array by several writes,
//! and a half-filled result must never become readable. So each buffer notes the call that made it.
//!
//! The second is the operator to name in the error: the one that the user called, and not the
//! primitive that it happens to be composed of.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::scoped;

/// This thread is in no operator.
const OUTSIDE: u64 = 0;
/// It is in one that has made no buffer yet, and so needs no number.
const UNNUMBERED: u64 = 1;

/// A number that no other call has. Threads take them in batches, so that they seldom meet here.
#[inline]
fn next_number() -> u64 {
    const BATCH: u64 = 1 << 16;
    static NEXT_BATCH: AtomicU64 = AtomicU64::new(BATCH);
    thread_local!(static NEXT: Cell<u64> = const { Cell::new(0) });
    let mut number = NEXT.get();
    if number.is_multiple_of(BATCH) {
        number = NEXT_BATCH.fetch_add(BATCH, Ordering::Relaxed);
    }
    NEXT.set(number + 1);
    number
}

thread_local! {
    /// The number of the outermost call that is under way.
    static CALL: Cell<u64> = const { Cell::new(OUTSIDE) };
    static CALLER: Cell<Option<&'static str>> = const { Cell::new(None) };
}

/// Runs `body` as a call of an operator, or as a part of the call that is already under way.
#[inline]
pub fn within<R>(body: impl FnOnce() -> R) -> R {
    let _outermost = (CALL.get() == OUTSIDE).then(|| scoped(&CALL, UNNUMBERED));
    body()
}

/// As [`within`], and the primitives that `body` issues name `operator` in their failures.
#[inline]
pub fn on_behalf_of<R>(operator: &'static str, body: impl FnOnce() -> R) -> R {
    let _caller = scoped(&CALLER, Some(caller_or(operator)));
    within(body)
}

/// The outermost operator that was given to [`on_behalf_of`] on this thread, or else `name`.
#[inline]
pub fn caller_or(name: &'static str) -> &'static str {
    CALLER.get().unwrap_or(name)
}

/// The operator call that made a buffer.
#[derive(Default)]
pub(crate) struct Creator(AtomicU64);

impl Creator {
    /// Records that this thread's current call is making the buffer.
    #[inline]
    pub fn set_to_current_call(&self) {
        let mut call = CALL.get();
        if call == UNNUMBERED {
            call = next_number();
            CALL.set(call);
        }
        self.0.store(call, Ordering::Relaxed);
    }

    /// Whether this thread is still in that call, so that the user has not seen the buffer yet.
    #[inline]
    pub fn is_current_call(&self) -> bool {
        let call = self.0.load(Ordering::Relaxed);
        call != OUTSIDE && call == CALL.get()
    }
}
