//! Starting work on a device that has a queue.
//!
//! To the engine, a kernel has finished once it is queued, since later kernels come after it anyway.
//! Only the host and the copies have to wait for the device itself, and they ask each buffer how far.

use std::sync::Arc;
use std::time::Duration;

use ndweave_kernel::{Queue, Threads, is_postponed};
use ndweave_layout::Result;

use super::{Launcher, timing};
use crate::work::{Access, DeviceThread, Work};

/// A device takes some tens of microseconds for work of this cost.
const LONG_COST: usize = 16 << 20;

/// A thread that queues work. One that holds the scheduler's lock must not wait, for a compiler say,
/// and has such work postponed to a device thread.
struct QueueingThread {
    may_block: bool,
}

impl Threads for QueueingThread {
    fn count(&self) -> usize {
        1
    }

    fn split(&self, chunks: usize, _brief: bool, body: &(dyn Fn(usize) + Sync)) {
        (0..chunks).for_each(body);
    }

    fn may_block(&self) -> bool {
        self.may_block
    }
}

fn enqueue(work: &impl Work, queue: &dyn Queue, may_block: bool) -> Result<()> {
    let outcome = work.run(&QueueingThread { may_block });
    // Work that fails may have queued a part.
    let on_device = work.accesses().filter(|(it, _)| it.queue().is_some());
    let mut uses = on_device.filter_map(|(it, how)| Some((it.block()?, how != Access::Read)));
    // SAFETY: `note` needs live blocks of this queue's device. The work keeps its buffers alive.
    // Those of one kernel are on one device, and a copy that is queued comes from the host.
    unsafe { queue.note(&mut uses, work.cost() >= LONG_COST) };
    outcome
}

/// Runs work on its device thread. If it `is_timed`, that includes the device's part.
fn run_on_device_thread(
    work: &impl Work,
    (queue, role): (&dyn Queue, DeviceThread),
    is_timed: bool,
) -> Result<()> {
    if role != DeviceThread::Launch {
        return work.run(&QueueingThread { may_block: true });
    }
    while queue.is_full() {
        std::thread::sleep(Duration::from_micros(20));
    }
    enqueue(work, queue, true)?;
    match is_timed {
        true => queue.wait(queue.end(), Duration::MAX).map(drop),
        false => Ok(()),
    }
}

impl Launcher {
    /// Queues the work from this thread if nothing stands in its way, and otherwise from a device thread.
    #[inline(never)]
    pub(super) fn start_on(
        &mut self,
        route @ (queue, role): (&'static dyn Queue, DeviceThread),
        work: impl Work,
        label: Option<Arc<str>>,
    ) {
        let is_timed = self.settings.serial || label.is_some();
        let is_clear = || (work.accesses()).all(|(it, how)| it.is_ready(how != Access::Read));
        if role == DeviceThread::Launch
            && !is_timed
            && queue.check().is_ok()
            && is_clear()
            && !queue.is_full()
        {
            match enqueue(&work, queue, false) {
                Ok(()) => return,
                Err(error) if is_postponed(&error) => {}
                Err(error) => return self.push(work, label, Some(error)),
            }
        }
        let channel = match self.device_threads.get(queue, role) {
            Ok(channel) => channel,
            Err(error) => return self.push(work, label, Some(error)),
        };
        let must_finish = self.settings.serial || work.touches_exposed_memory();
        let goal = channel.push(&self.engine, work.declare(), move || {
            timing::time(label.as_ref(), || {
                run_on_device_thread(&work, route, is_timed)
            })
            .map_err(|error| work.failure(error))
        });
        self.require_wait(goal, must_finish);
    }
}
