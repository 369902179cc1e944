//! Which lock guards a buffer. `scheduler::direct` has the rules by which that changes.

use std::sync::atomic::{AtomicU8, Ordering};

use ndweave_cpu::SHARDS;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Bias {
    /// No pending work uses the buffer. Whoever holds this shard's lock may read and write it.
    Shard(usize),
    /// No pending work writes it. Whoever holds any shard's lock may read it.
    Readers,
    /// Only the scheduler knows.
    Scheduler,
}

pub(crate) struct AtomicBias(AtomicU8);

const READERS: usize = SHARDS;
const SCHEDULER: usize = SHARDS + 1;

impl AtomicBias {
    #[inline]
    pub fn for_shard(shard: usize) -> Self {
        Self(AtomicU8::new(shard as u8))
    }

    #[inline]
    pub fn get(&self) -> Bias {
        match self.0.load(Ordering::Acquire).into() {
            READERS => Bias::Readers,
            SCHEDULER => Bias::Scheduler,
            shard => Bias::Shard(shard),
        }
    }

    /// Only the holder of the scheduler's lock calls this.
    #[inline]
    pub fn set(&self, bias: Bias) {
        let code = match bias {
            Bias::Shard(shard) => shard,
            Bias::Readers => READERS,
            Bias::Scheduler => SCHEDULER,
        };
        self.0.store(code as u8, Ordering::Release);
    }
}
