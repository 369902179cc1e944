//! Which operator the user called, for the failures that show only when its work runs.

use std::cell::Cell;

thread_local!(static CALLER: Cell<Option<&'static str>> = const { Cell::new(None) });

/// Runs `body`, whose primitives will name `operator` in their failures, and not themselves.
#[inline]
pub fn on_behalf_of<R>(operator: &'static str, body: impl FnOnce() -> R) -> R {
    struct Restore(Option<&'static str>);
    impl Drop for Restore {
        fn drop(&mut self) {
            CALLER.set(self.0);
        }
    }
    let _restore = Restore(CALLER.replace(Some(caller_or(operator))));
    crate::building::within(body)
}

/// The outermost operator that this thread is in, or else `name`.
#[inline]
pub(super) fn caller_or(name: &'static str) -> &'static str {
    CALLER.get().unwrap_or(name)
}
