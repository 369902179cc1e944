//! Direct access: small work on buffers that no pending work uses runs on the spot, outside the
//! scheduler's lock. So threads that share nothing do not take turns.
//!
//! This is biased locking. Each thread has a shard with a lock, and each buffer has a [`Bias`] that
//! says which lock guards it. The holder of a shard's lock checks the bias of its buffers, and that
//! is all. A bias changes only under the scheduler's lock:
//!
//! - Before the scheduler takes on any work, it *revokes* the biases that conflict with it. It then
//!   passes through the lock of each shard that could still be using the buffer.
//! - A thread that finds the wrong bias asks the scheduler, which *grants* one if the buffer is idle.
//!
//! The holder of a shard's lock never asks for the scheduler's.

use std::sync::Arc;

use ndweave_cpu::{SHARDS, Shard, ShardGuard, current_shard};
use ndweave_engine::{DefaultFloatMode, inside_task};
use ndweave_kernel::{Backend, Launch, Primitive, RawOperand, Serial};
use smallvec::SmallVec;

use super::{Scheduler, lock};
use crate::buffer::{Bias, Buffer};
use crate::launcher::INLINE_COST;
use crate::work::{Access, KernelCache, KernelKey, KernelSource, PrimitiveCall, Work};

pub(super) struct ShardState {
    /// The most elements that a step may have. It is 0 until the scheduler has made the shard active.
    limit: usize,
    kernels: KernelCache,
    launched: u64,
}

static STATES: [Shard<ShardState>; SHARDS] = [const {
    Shard::new(ShardState {
        limit: 0,
        kernels: KernelCache::new(),
        launched: 0,
    })
}; _];

/// The right to use some buffers in main memory. Its holder calls nothing else of the runtime, and
/// drops no array.
pub struct DirectAccess(ShardGuard<ShardState>);

/// Gives these accesses to the caller, unless they have to follow pending work. They cover a step of
/// `size` elements, which must be small. Other work gives a size of 1.
#[inline(always)]
pub fn direct_access<'a, Accesses: IntoIterator<Item = (&'a Arc<Buffer>, Access)>>(
    size: usize,
    accesses: impl Fn() -> Accesses,
) -> Option<DirectAccess> {
    let shard = current_shard();
    try_access(shard, size, accesses()).or_else(
        #[inline(always)]
        || {
            ask_and_retry(
                shard,
                size,
                &accesses().into_iter().collect::<SmallVec<[_; 4]>>(),
            )
        },
    )
}

#[inline(always)]
fn try_access<'a>(
    shard: usize,
    size: usize,
    accesses: impl IntoIterator<Item = (&'a Arc<Buffer>, Access)>,
) -> Option<DirectAccess> {
    let state = STATES[shard].lock();
    for (buffer, access) in accesses {
        let (bias, reads) = (buffer.bias.get(), access == Access::Read);
        let is_guarded = bias == Bias::Shard(shard) || reads && bias == Bias::Readers;
        if !is_guarded || buffer.may_be_lent() && is_refused(buffer, reads) {
            return None;
        }
    }
    (1..=state.limit)
        .contains(&size)
        .then_some(DirectAccess(state))
}

/// Whether the scheduler would refuse the access. It has the messages for that.
#[inline(never)]
fn is_refused(buffer: &Buffer, reads: bool) -> bool {
    !reads && buffer.is_borrowed() || buffer.is_exposed() && inside_task()
}

#[inline(never)]
fn ask_and_retry(
    shard: usize,
    size: usize,
    accesses: &[(&Arc<Buffer>, Access)],
) -> Option<DirectAccess> {
    ask_scheduler(shard, size, accesses)
        .then(|| try_access(shard, size, accesses.iter().copied()))?
}

/// Whether this thread has direct access, which it has not while work is traced or profiled.
#[inline]
pub(super) fn is_active() -> bool {
    STATES[current_shard()].lock().limit > 0
}

/// Whether a wait for this access would have nothing to wait for. It may say no when that is so.
#[inline]
pub(super) fn is_idle(buffer: &Arc<Buffer>, access: Access) -> bool {
    let accesses = [(buffer, access)].into_iter();
    buffer.queue().is_none() && try_access(current_shard(), 1, accesses).is_some()
}

/// Makes the shard active, and says whether it has been granted all these accesses.
fn ask_scheduler(shard: usize, size: usize, accesses: &[(&Arc<Buffer>, Access)]) -> bool {
    let mut scheduler = lock();
    let (settings, is_profiling) = (scheduler.launcher.settings, scheduler.launcher.is_profiling);
    if settings.serial || settings.trace || is_profiling || size > settings.small {
        return false;
    }
    if scheduler.active_shards >> shard & 1 == 0 {
        scheduler.active_shards |= 1 << shard;
        STATES[shard].lock().limit = settings.small;
    }
    (accesses.iter()).all(|&(buffer, access)| scheduler.grant(shard, buffer, access))
}

impl Scheduler {
    fn grant(&self, shard: usize, buffer: &Arc<Buffer>, access: Access) -> bool {
        let is_idle = |access| {
            let accesses = [(buffer, access)].into_iter();
            !self.window.has_conflicts(accesses.clone())
                && !self.launcher.must_follow_deferred(accesses)
                && buffer.is_ready(access != Access::Read)
        };
        match (buffer.bias.get(), access) {
            (Bias::Shard(owner), _) if owner == shard => {}
            // Several threads read it, so none keeps it to itself.
            (Bias::Shard(_) | Bias::Readers, Access::Read) => self.revoke_one(buffer, access),
            _ if is_idle(Access::Update) => {
                self.revoke_one(buffer, Access::Update);
                buffer.bias.set(Bias::Shard(shard));
            }
            (_, Access::Read) if is_idle(access) => buffer.bias.set(Bias::Readers),
            _ => return false,
        }
        true
    }

    /// Ends any direct access that conflicts with these accesses, and keeps it from starting.
    #[inline]
    pub(super) fn revoke<'a>(&self, accesses: impl Iterator<Item = (&'a Arc<Buffer>, Access)>) {
        accesses.for_each(|(buffer, access)| self.revoke_one(buffer, access));
    }

    #[inline]
    fn revoke_one(&self, buffer: &Buffer, access: Access) {
        let reads = access == Access::Read;
        let mut users = match buffer.bias.get() {
            Bias::Shard(owner) => 1 << owner,
            Bias::Readers if !reads => u64::MAX,
            _ => return,
        } & self.active_shards;
        // Other shards may read as soon as they see `Readers`, so the owner must have finished first.
        buffer.bias.set(Bias::Scheduler);
        while users != 0 {
            drop(STATES[users.trailing_zeros() as usize].lock());
            users &= users - 1;
        }
        if reads {
            buffer.bias.set(Bias::Readers);
        }
    }

    /// Makes every thread ask again before its next direct access, as it must when a setting changes.
    pub(super) fn deactivate_shards(&mut self) {
        self.active_shards = 0;
        STATES.iter().for_each(|state| state.lock().limit = 0);
    }
}

/// How many kernels and primitives have run directly.
pub(super) fn launched() -> u64 {
    STATES.iter().map(|state| state.lock().launched).sum()
}

/// Takes every shard's lock, to be held across a `fork`.
#[cfg(unix)]
pub(super) fn freeze() -> [ShardGuard<ShardState>; SHARDS] {
    STATES.each_ref().map(Shard::lock)
}

/// Runs a small primitive, and says whether it has. The scheduler repeats one that fails, so that
/// the failure reaches its outputs.
#[inline]
pub(super) fn try_primitive(call: &PrimitiveCall) -> bool {
    if call.cost() > INLINE_COST || call.route().is_some() {
        return false;
    }
    direct_access(1, || call.accesses()).is_some_and(|mut access| {
        let _mode = DefaultFloatMode::enter();
        let is_done = call.run(&Serial).is_ok();
        access.0.launched += u64::from(is_done);
        is_done
    })
}

impl DirectAccess {
    /// Runs a step, unless it would take long. Says whether it has.
    ///
    /// # Safety
    ///
    /// The launch meets the contract of `Executable::launch` for the program of that key, given that
    /// its operands lie in buffers that this value has been given, or that nothing else knows of.
    #[inline(always)]
    pub unsafe fn launch(
        &mut self,
        (op, key, backend): (&dyn KernelSource, KernelKey, &dyn Backend),
        launch: &Launch<'_>,
        size: usize,
    ) -> bool {
        let kernel = self.0.kernels.get(op, key, backend).ok();
        let Some(kernel) = kernel.filter(|kernel| size * kernel.cost <= INLINE_COST) else {
            return false;
        };
        let _mode = DefaultFloatMode::enter();
        // SAFETY: the caller vouches for the operands, and the shard's lock keeps other work off them.
        let is_done = unsafe { kernel.executable.launch(launch, &Serial) }.is_ok();
        self.0.launched += u64::from(is_done);
        is_done
    }

    /// Runs a primitive. Says whether that succeeded.
    ///
    /// # Safety
    ///
    /// As for [`DirectAccess::launch`], with the contract of `Backend::run`.
    #[inline]
    pub unsafe fn run(
        &mut self,
        backend: &dyn Backend,
        primitive: &Primitive,
        inputs: &[RawOperand<'_>],
        outputs: &[RawOperand<'_>],
    ) -> bool {
        let _mode = DefaultFloatMode::enter();
        // SAFETY: the caller vouches for the operands, and the shard's lock keeps other work off them.
        let is_done = unsafe { backend.run(primitive, inputs, outputs, None, &Serial) }.is_ok();
        self.0.launched += u64::from(is_done);
        is_done
    }
}
