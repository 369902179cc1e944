//! The handles that take the place of the one that an `NDArray` was created with.
//!
//! Three things change which array a Python object stands for: unpickling fills in an
//! `NDArray(None)`, `tensor.offset` moves a view, and `np` lets a program assign to `shape`. Other
//! arrays never allocate any of this.
//!
//! A call borrows an `NDArray`'s handle without a lock, and may then wait without the GIL while
//! another thread moves the view. So no handle is dropped before the object is. Each distinct
//! position gets one handle, which is reused when the view returns there.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use ndweave_array::Array;
use once_cell::race::OnceBox;

#[derive(Default)]
pub struct Replacements {
    /// Present in an `NDArray(None)`, which is given its array once, after it has been created.
    restored: Option<OnceLock<Array>>,
    positions: OnceBox<Positions>,
}

impl Replacements {
    /// For an `NDArray(None)`.
    pub fn awaiting_state() -> Self {
        Self {
            restored: Some(OnceLock::new()),
            ..Self::default()
        }
    }

    /// Gives an `NDArray(None)` its array. Returns false if it is not one, or already has its
    /// array.
    pub fn restore(&self, array: Array) -> bool {
        (self.restored.as_ref()).is_some_and(|slot| slot.set(array).is_ok())
    }

    pub fn restored(&self) -> Option<&Array> {
        self.restored.as_ref()?.get()
    }

    /// The latest replacement, if there has been one.
    #[inline(never)]
    pub fn current(&self) -> Option<&Array> {
        let moved = self.positions.get().and_then(Positions::current);
        moved.or_else(|| self.restored())
    }

    /// Makes `handle` current, or the earlier handle that was stored under the same `key`.
    pub fn switch_to(&self, key: Vec<usize>, handle: Array) {
        let positions = self.positions.get_or_init(Box::default);
        let mut numbers = (positions.numbers.lock()).unwrap_or_else(PoisonError::into_inner);
        let next = numbers.len() + 1;
        let number = *numbers.entry(key).or_insert(next);
        let slot = positions
            .slot(number)
            .expect("memory runs out before the segments do");
        // Dropping a handle can run Python code, so an unused one is kept until the lock is
        // released.
        let _unused = slot.set(handle);
        positions.current.store(number, Ordering::Release);
        drop(numbers);
    }
}

/// An append-only list of handles, which stay at their addresses as it grows.
#[derive(Default)]
struct Positions {
    /// Slots are numbered from 1, and segment `n` has those from 2ⁿ up to 2ⁿ⁺¹.
    segments: [OnceLock<Box<[OnceLock<Array>]>>; 32],
    /// The number of the slot for each key.
    numbers: Mutex<HashMap<Vec<usize>, usize>>,
    current: AtomicUsize,
}

impl Positions {
    fn slot(&self, number: usize) -> Option<&OnceLock<Array>> {
        let segment = number.checked_ilog2()? as usize;
        let empty = || (0..1usize << segment).map(|_| OnceLock::new()).collect();
        Some(&self.segments.get(segment)?.get_or_init(empty)[number - (1 << segment)])
    }

    fn current(&self) -> Option<&Array> {
        self.slot(self.current.load(Ordering::Acquire))?.get()
    }
}
