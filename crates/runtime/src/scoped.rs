//! Setting a thread-local value until the end of a scope.

use std::cell::Cell;
use std::thread::LocalKey;

/// Puts the earlier value back when it is dropped, after a panic too. See [`scoped`].
#[must_use]
pub struct Scoped<T: Copy + 'static> {
    key: &'static LocalKey<Cell<T>>,
    earlier: T,
}

/// Sets a thread-local to `value` for as long as the returned guard lives.
#[inline(always)]
pub fn scoped<T: Copy>(key: &'static LocalKey<Cell<T>>, value: T) -> Scoped<T> {
    let earlier = key.replace(value);
    Scoped { key, earlier }
}

impl<T: Copy> Drop for Scoped<T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.key.set(self.earlier);
    }
}
