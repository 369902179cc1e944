//! The lists and strings that calls return, which the library keeps for each thread.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::CString;
use std::mem::ManuallyDrop;

use crate::ffi::*;

/// A kind of result. It lasts until the thread's next call that gives the same kind, so a client
/// can ask about each item while it walks a list.
#[derive(Clone, Copy)]
pub enum Slot {
    Text,
    Names,
    Bytes,
    Shape,
    Inferred,
    Arrays,
    Bound,
}

type Lists = Vec<Box<dyn Any>>;

/// All that a thread's callers may still be reading.
#[derive(Default)]
pub struct ThreadResults {
    pub error: CString,
    /// The latest operator's new handles and storage codes. They are reused, since that path is hot.
    pub handles: Vec<NDArrayHandle>,
    pub codes: Vec<c_int>,
    slots: [Lists; Slot::Bound as usize + 1],
}

struct FreeAtThreadExit;

impl Drop for FreeAtThreadExit {
    fn drop(&mut self) {
        RESULTS.with(|kept| kept.take());
    }
}

thread_local! {
    /// This has no destructor, so it is still there for calls from a client's own destructors.
    static RESULTS: ManuallyDrop<RefCell<ThreadResults>> = ManuallyDrop::default();
    static FREE_AT_EXIT: FreeAtThreadExit = const { FreeAtThreadExit };
}

#[inline]
pub fn with_thread_results<R>(body: impl FnOnce(&mut ThreadResults) -> R) -> R {
    // If the thread has already run that destructor, the few bytes kept from now on are leaked.
    let _ = FREE_AT_EXIT.try_with(|_| ());
    RESULTS.with(|kept| body(&mut kept.borrow_mut()))
}

/// The results of one call. Dropping it puts them in place of the slot's earlier ones.
pub struct Returned(Slot, Lists);

impl Returned {
    pub fn new(slot: Slot) -> Self {
        Self(slot, Vec::new())
    }

    pub fn list<T: 'static>(&mut self, mut items: Vec<T>) -> *mut T {
        let start = items.as_mut_ptr();
        self.1.push(Box::new(items));
        start
    }

    pub fn text(&mut self, text: &str) -> *const c_char {
        self.list(c_string(text).into_bytes_with_nul()).cast()
    }

    pub fn texts(&mut self, texts: &[impl AsRef<str>]) -> *mut *const c_char {
        let pointers = texts.iter().map(|text| self.text(text.as_ref())).collect();
        self.list(pointers)
    }

    /// The handles themselves are the caller's.
    pub fn arrays(&mut self, arrays: impl IntoIterator<Item = Array>) -> *mut NDArrayHandle {
        self.list(arrays.into_iter().map(new_handle).collect())
    }
}

impl Drop for Returned {
    fn drop(&mut self) {
        with_thread_results(|kept| kept.slots[self.0 as usize] = std::mem::take(&mut self.1));
    }
}

pub unsafe fn put_text(out: *mut *const c_char, text: &str) -> Result<()> {
    put(out, Returned::new(Slot::Text).text(text))
}

pub unsafe fn put_names(
    count: *mut u32,
    out: *mut *mut *const c_char,
    names: &[String],
) -> Result<()> {
    put(count, names.len() as u32)?;
    put(out, Returned::new(Slot::Names).texts(names))
}
