//! The lists and strings that calls return, which the library keeps for each thread.

use std::any::Any;
use std::cell::RefCell;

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

type Kept = Vec<Box<dyn Any>>;

thread_local!(static KEPT: RefCell<[Kept; Slot::Bound as usize + 1]> = RefCell::default());

/// The results of one call. Dropping it puts them in place of the slot's earlier ones.
pub struct Loan(Slot, Kept);

impl Loan {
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

impl Drop for Loan {
    fn drop(&mut self) {
        let results = std::mem::take(&mut self.1);
        // While a thread ends there is nowhere to keep them, and the caller still reads them.
        let mut results = std::mem::ManuallyDrop::new(results);
        let _ = KEPT
            .try_with(|kept| kept.borrow_mut()[self.0 as usize] = std::mem::take(&mut *results));
    }
}

pub unsafe fn put_text(out: *mut *const c_char, text: &str) -> Result<()> {
    put(out, Loan::new(Slot::Text).text(text))
}

pub unsafe fn put_names(
    count: *mut u32,
    out: *mut *mut *const c_char,
    names: &[String],
) -> Result<()> {
    put(count, names.len() as u32)?;
    put(out, Loan::new(Slot::Names).texts(names))
}
