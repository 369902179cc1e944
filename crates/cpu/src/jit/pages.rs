//! Executable memory, which is never writable at the same time.

use std::ptr::{NonNull, null_mut};

pub(super) struct Pages {
    start: NonNull<u8>,
    length: usize,
}

// SAFETY: the pages are read-only, and belong to this value alone.
unsafe impl Send for Pages {}
// SAFETY: nothing writes the pages after `new` has made them read-only, so threads may share them.
unsafe impl Sync for Pages {}

impl Pages {
    /// A copy of `code` that can be run, unless the system refuses.
    pub fn new(code: &[u8]) -> Option<Self> {
        let (length, kind) = (code.len(), libc::MAP_PRIVATE | libc::MAP_ANON);
        // SAFETY: a new anonymous mapping disturbs nothing, and has room for the code.
        unsafe {
            let writable = libc::PROT_READ | libc::PROT_WRITE;
            let mapping = libc::mmap(null_mut(), length, writable, kind, -1, 0);
            let start =
                NonNull::new(mapping.cast::<u8>()).filter(|_| mapping != libc::MAP_FAILED)?;
            let pages = Self { start, length };
            start
                .as_ptr()
                .copy_from_nonoverlapping(code.as_ptr(), length);
            let executable = libc::PROT_READ | libc::PROT_EXEC;
            (libc::mprotect(mapping, length, executable) == 0).then_some(pages)
        }
    }

    pub fn at(&self, offset: usize) -> *const u8 {
        self.start.as_ptr().wrapping_add(offset)
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: whoever runs the code borrows this value.
        unsafe { libc::munmap(self.start.as_ptr().cast(), self.length) };
    }
}
