//! Where `tensor.offset` has moved an `NDArray`, or what setting its shape has made of it.
//!
//! A call borrows an `NDArray`'s handle, and may then wait without the GIL while another thread
//! moves the view. So no handle is ever replaced: each position gets one, which is kept and reused.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use ndweave_array::Array;

#[derive(Default)]
pub struct Moves(OnceLock<Box<Places>>);

#[derive(Default)]
struct Places {
    /// Slots are numbered from 1, and shelf `n` has those from 2ⁿ up to 2ⁿ⁺¹.
    shelves: [OnceLock<Box<[OnceLock<Array>]>>; 32],
    slots: Mutex<HashMap<Vec<usize>, usize>>,
    current: AtomicUsize,
}

impl Places {
    fn slot(&self, number: usize) -> Option<&OnceLock<Array>> {
        let shelf = number.checked_ilog2()? as usize;
        let empty = || (0..1usize << shelf).map(|_| OnceLock::new()).collect();
        Some(&self.shelves.get(shelf)?.get_or_init(empty)[number - (1 << shelf)])
    }

    #[cold]
    fn current(&self) -> Option<&Array> {
        self.slot(self.current.load(Ordering::Acquire))?.get()
    }
}

impl Moves {
    /// The handle, if the array has been moved.
    #[inline]
    pub fn current(&self) -> Option<&Array> {
        self.0.get()?.current()
    }

    /// Goes to the place that `position` stands for, of which `moved` is a handle.
    pub fn go_to(&self, position: Vec<usize>, moved: Array) {
        let places = self.0.get_or_init(Box::default);
        let mut slots = places.slots.lock().unwrap_or_else(PoisonError::into_inner);
        let next = slots.len() + 1;
        let number = *slots.entry(position).or_insert(next);
        let slot = places
            .slot(number)
            .expect("memory runs out before the shelves do");
        // Dropping a handle can run Python code, so a spare one waits for the lock to be released.
        let _spare = slot.set(moved);
        places.current.store(number, Ordering::Release);
        drop(slots);
    }
}
