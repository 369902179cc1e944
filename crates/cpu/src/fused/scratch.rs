//! Memory for one thread's share of a launch.

use std::cell::Cell;

pub(super) const LINE: usize = 64;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; LINE]);

thread_local!(static SPARE: Cell<Vec<Line>> = const { Cell::new(Vec::new()) });

/// It is handed out in pieces. The thread keeps it for the next launch.
pub(super) struct Scratch {
    lines: Vec<Line>,
    next: *mut u8,
}

impl Scratch {
    #[inline]
    pub fn new(bytes: usize) -> Self {
        let mut lines = SPARE.try_with(Cell::take).unwrap_or_default();
        if lines.len() * LINE < bytes {
            lines = vec![Line([0; LINE]); bytes.div_ceil(LINE)];
        }
        Self {
            next: lines.as_mut_ptr().cast(),
            lines,
        }
    }

    #[inline]
    pub fn take(&mut self, bytes: usize) -> *mut u8 {
        let piece = self.next;
        self.next = piece.wrapping_add(bytes);
        debug_assert!(self.next.addr() <= self.lines.as_ptr_range().end.addr());
        piece
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        // A thread that is ending has nowhere to keep it.
        let _ = SPARE.try_with(|spare| spare.set(std::mem::take(&mut self.lines)));
    }
}
