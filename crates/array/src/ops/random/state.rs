//! Which generator a call draws on: the process's, or one that this thread has put in its place.

use std::cell::Cell;

use ndweave_layout::{Result, checked_size};

use crate::runtime::{self, RngState};

thread_local! {
    /// The state that this thread draws on in place of the process's, if there is one.
    static OVERRIDE: Cell<Option<RngState>> = const { Cell::new(None) };
}

/// Takes a counter for each element of `shape`, and returns the state that has the first of them.
pub(super) fn reserve(shape: &[usize]) -> Result<RngState> {
    let count = checked_size(shape)? as u64;
    let Some(mut state) = OVERRIDE.get() else {
        return Ok(runtime::with_rng(|state| state.advance(count)));
    };
    let before = state.advance(count);
    OVERRIDE.set(Some(state));
    Ok(before)
}

/// `count` numbers of 64 random bits, computed on the calling thread, so that it need not wait for them.
pub(crate) fn host_bits(count: usize) -> Result<impl Iterator<Item = u64>> {
    let RngState { counter, key, .. } = reserve(&[count])?;
    let bits = move |nth| RngState::split_mix(key.into(), counter.wrapping_add(nth));
    Ok((0..count as u64).map(bits))
}

/// The counter and the key of a generator that was given this seed.
#[doc(hidden)]
pub fn state_for(seed: u64) -> (u64, u32) {
    let RngState { counter, key, .. } = RngState::from_seed(seed);
    (counter, key)
}

/// Makes this thread draw on a generator with this counter and key, or for `None` on the process's.
/// Returns the same description of the generator that it drew on until now.
#[doc(hidden)]
pub fn swap_state(state: Option<(u64, u32)>) -> Option<(u64, u32)> {
    let before = OVERRIDE.replace(state.map(|(counter, key)| RngState {
        counter,
        key,
        is_seeded: true,
    }));
    before.map(|RngState { counter, key, .. }| (counter, key))
}

/// Restarts the generator that all threads share. Without a seed, each run has other numbers, and
/// so has each forked child. No [`Generator`](super::Generator) is affected.
/// See the [module](super) for an example.
pub fn seed(seed: u64) {
    runtime::with_rng(|state| *state = RngState::from_seed(seed));
}
