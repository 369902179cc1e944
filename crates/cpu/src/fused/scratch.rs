//! Scratch memory for the tiles of one thread, which is kept from one launch to the next.

use std::cell::Cell;

pub(super) const LINE: usize = 64;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct CacheLine([u8; LINE]);

// One for tiles, and one for the temporaries that are in use meanwhile.
thread_local!(static SPARE: [Cell<Vec<CacheLine>>; 2] = const { [const { Cell::new(Vec::new()) }; 2] });

/// The most that a thread keeps of either.
const KEPT_BYTES: usize = 4 << 20;

/// It is handed out in pieces. The thread keeps it for the next launch.
pub(super) struct TileScratch {
    lines: Vec<CacheLine>,
    next: *mut u8,
    spare: usize,
}

impl TileScratch {
    #[inline]
    pub fn new(bytes: usize) -> Self {
        Self::from_spare(0, bytes)
    }

    pub fn for_temporaries(bytes: usize) -> Self {
        Self::from_spare(1, bytes)
    }

    #[inline]
    fn from_spare(spare: usize, bytes: usize) -> Self {
        let mut lines = SPARE.try_with(|all| all[spare].take()).unwrap_or_default();
        if lines.len() * LINE < bytes {
            lines = vec![CacheLine([0; LINE]); bytes.div_ceil(LINE)];
        }
        Self {
            next: lines.as_mut_ptr().cast(),
            lines,
            spare,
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

impl Drop for TileScratch {
    #[inline]
    fn drop(&mut self) {
        if self.lines.len() * LINE <= KEPT_BYTES && !crate::pool::is_bypassed() {
            // A thread that is ending has nowhere to keep it.
            let _ = SPARE.try_with(|all| all[self.spare].set(std::mem::take(&mut self.lines)));
        }
    }
}
