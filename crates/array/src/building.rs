//! Telling an operator's writes to its own result from writes to an array that the user already has.
//!
//! A write that fails leaves its target's old values. But an operator such as `concatenate` builds
//! its result by several writes, and what is there after the first is nobody's value.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

/// This thread is in no operator.
const OUTSIDE: u64 = 0;
/// It is in one that has made no array yet, and so needs no number.
const UNNUMBERED: u64 = 1;

static NEXT: AtomicU64 = AtomicU64::new(UNNUMBERED + 1);

thread_local!(static CALL: Cell<u64> = const { Cell::new(OUTSIDE) });

/// Runs `body` as a call of an operator, or as a part of the one that is under way.
#[inline]
pub(crate) fn within<R>(body: impl FnOnce() -> R) -> R {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            CALL.set(OUTSIDE);
        }
    }
    let _leave = (CALL.get() == OUTSIDE).then(|| {
        CALL.set(UNNUMBERED);
        Leave
    });
    body()
}

/// The call that made a buffer.
#[derive(Default)]
pub(crate) struct Maker(AtomicU64);

impl Maker {
    /// Notes that this thread is making the buffer now.
    #[inline]
    pub fn note(&self) {
        let mut call = CALL.get();
        if call == UNNUMBERED {
            call = NEXT.fetch_add(1, Ordering::Relaxed);
            CALL.set(call);
        }
        self.0.store(call, Ordering::Relaxed);
    }

    /// Whether this thread is still in that call.
    #[inline]
    pub fn is_at_work(&self) -> bool {
        let call = self.0.load(Ordering::Relaxed);
        call != OUTSIDE && call == CALL.get()
    }
}
