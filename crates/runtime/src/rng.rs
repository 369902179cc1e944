//! The state of a counter-based random generator (Philox).
//!
//! The operators that draw numbers are in the `array` crate. The state is here because the
//! process's generator must advance under the scheduler's lock, and be reseeded after a `fork`.

use std::hash::{BuildHasher, RandomState};
use std::time::SystemTime;

/// An unpredictable number, which differs from call to call and between a forked child and its parent.
pub fn entropy() -> u64 {
    // The operating system gives the hasher its keys, but a forked child inherits them. So what is
    // hashed is something that the child does not share with its parent or its siblings.
    RandomState::new().hash_one((std::process::id(), SystemTime::now()))
}

/// Where a generator stands. Element `n` of the next draw gets the bits for `counter + n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RngState {
    /// The first counter that no draw has used.
    pub counter: u64,
    /// Selects one of the generator's independent streams.
    pub key: u32,
    /// Whether the user chose the seed. If so, a forked child goes on with the same numbers.
    pub is_seeded: bool,
}

impl RngState {
    /// The state that a seed starts in. Neighbouring seeds share neither a key nor counters.
    pub fn from_seed(seed: u64) -> Self {
        Self {
            counter: Self::split_mix(seed, 1),
            key: Self::split_mix(seed, 2) as u32,
            is_seeded: true,
        }
    }

    /// A state that differs in each run, and in each forked child.
    pub fn from_entropy() -> Self {
        Self {
            is_seeded: false,
            ..Self::from_seed(entropy())
        }
    }

    /// The `nth` number of the SplitMix64 sequence that starts at `seed`.
    pub fn split_mix(seed: u64, nth: u64) -> u64 {
        let state = seed.wrapping_add(nth.wrapping_mul(0x9E37_79B9_7F4A_7C15));
        let mixed = (state ^ state >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ mixed >> 31
    }

    /// Takes `count` counters for one draw, and returns the state from before.
    pub fn advance(&mut self, count: u64) -> Self {
        let before = *self;
        self.counter = before.counter.wrapping_add(count);
        before
    }
}
