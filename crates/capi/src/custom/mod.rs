//! Operators and gradients that a client gives as callbacks. They run on the calling thread.

mod function;
mod operator;

use std::ptr::null_mut;

use crate::ffi::*;
use crate::process::is_shutting_down;

/// A copy of a client's list, and the position of its `delete` callback.
struct Callbacks(
    Vec<(Option<unsafe extern "C" fn() -> c_int>, *mut c_void)>,
    usize,
);

// SAFETY: the pointers are only handed back to the client's callbacks. MXNet calls those from its
// own threads, so the ABI requires the client to accept a call on any thread.
unsafe impl Send for Callbacks {}
// SAFETY: the list never changes after it is copied. MXNet may run several callbacks at once, so
// the ABI leaves it to the client to guard its contexts.
unsafe impl Sync for Callbacks {}

/// Calls the callback at a position, whose arguments before its context have these types.
macro_rules! call {
    ($callbacks:expr, $at:expr, $what:literal $(, $value:expr => $type:ty)*) => {{
        let (function, context) = $callbacks.get($at, $what)?;
        let function = std::mem::transmute::<unsafe extern "C" fn() -> c_int, unsafe extern "C" fn($($type,)* *mut c_void) -> c_int>(function);
        ensure!(function($($value,)* context) != 0, Task, "the callback `{}` failed", $what);
    }};
}

use call;

impl Callbacks {
    unsafe fn new(given: &MXCallbackList, delete: usize) -> Result<Self> {
        let count = given.num_callbacks;
        Ok(Self(
            list(given.callbacks, count)?
                .iter()
                .copied()
                .zip(list(given.contexts, count)?.iter().copied())
                .collect(),
            delete,
        ))
    }

    /// From a callback that fills in a list. The first in such a list is its `delete`.
    unsafe fn made(make: impl FnOnce(*mut MXCallbackList) -> Result<()>) -> Result<Self> {
        let mut made = MXCallbackList {
            num_callbacks: 0,
            callbacks: null_mut(),
            contexts: null_mut(),
        };
        make(&mut made)?;
        Self::new(&made, 0)
    }

    fn get(&self, at: usize, what: &str) -> Result<(unsafe extern "C" fn() -> c_int, *mut c_void)> {
        let found = self
            .0
            .get(at)
            .and_then(|&(function, context)| Some((function?, context)));
        found.ok_or_else(|| error!(Argument, "there is no callback `{what}`"))
    }

    unsafe fn delete(&self) -> Result<()> {
        call!(self, self.1, "delete");
        Ok(())
    }

    unsafe fn names(&self, at: usize) -> Result<Vec<String>> {
        let mut names = null_mut();
        call!(self, at, "list", &mut names => *mut *mut *const c_char);
        place(names)?;
        (0..)
            .map(|at| *names.add(at))
            .take_while(|it| !it.is_null())
            .map(|it| text(it).map(String::from))
            .collect()
    }
}

impl Drop for Callbacks {
    fn drop(&mut self) {
        if !is_shutting_down() {
            // SAFETY: the client keeps its callbacks and contexts valid until `delete` is called, and
            // only this drop calls it. A failure is ignored, since there is nobody to tell.
            let _ = unsafe { self.delete() };
        }
    }
}

const WRITE: c_int = 1;
