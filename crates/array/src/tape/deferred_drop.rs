//! Dropping a long chain of owners without recursion, which would overflow the stack.

use std::cell::RefCell;
use std::thread::LocalKey;

/// The values that wait their turn, while this thread is dropping one of their type.
pub(super) type DropQueue<T> = RefCell<Option<Vec<T>>>;

/// Drops `value`. If that leads back here with another, the other is queued, and the outermost call
/// drops them one by one.
pub(super) fn drop_in_turn<T>(queue: &'static LocalKey<DropQueue<T>>, value: T) {
    let mut next = Some(value);
    let is_outermost = queue.try_with(|queue| match &mut *queue.borrow_mut() {
        Some(waiting) => {
            waiting.extend(next.take());
            false
        }
        idle => idle.replace(Vec::new()).is_none(),
    });
    match is_outermost {
        Ok(false) => {}
        Ok(true) => {
            while let Some(value) = next {
                drop(value);
                next = queue.with_borrow_mut(|queue| queue.as_mut().and_then(Vec::pop));
            }
            queue.set(None);
        }
        // The thread is ending, and a leak is better than a stack overflow.
        Err(_) => std::mem::forget(next),
    }
}
