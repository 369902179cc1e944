//! Starting work on a device that has a queue.
//!
//! To the engine, a kernel has finished once it is queued, since later kernels come after it anyway.
//! Only the host and the copies have to wait for the device itself, and they ask each buffer how far.

use std::sync::Arc;
use std::time::Duration;

use ndweave_kernel::{Queue, Threads, is_postponed};
use ndweave_layout::Result;

use super::{Access, Lane, Launcher, Work, profile};

/// A device takes some tens of microseconds for work of this cost.
const LONG_COST: usize = 16 << 20;

/// A thread that queues work. The one that holds the runtime's lock is not patient.
struct Queuer {
    is_patient: bool,
}

impl Threads for Queuer {
    fn count(&self) -> usize {
        1
    }

    fn split(&self, chunks: usize, _brief: bool, body: &(dyn Fn(usize) + Sync)) {
        (0..chunks).for_each(body);
    }

    fn is_patient(&self) -> bool {
        self.is_patient
    }
}

fn enqueue(work: &impl Work, queue: &dyn Queue, is_patient: bool) -> Result<()> {
    let outcome = work.run(&Queuer { is_patient });
    // Work that fails may have queued a part.
    let on_device = work.accesses().filter(|(it, _)| it.queue().is_some());
    let mut uses = on_device.filter_map(|(it, how)| Some((it.memory()?, how != Access::Read)));
    // SAFETY: the work keeps these buffers alive. Those of one kernel are on one device, and a copy
    // that is queued comes from the host.
    unsafe { queue.note(&mut uses, work.cost() >= LONG_COST) };
    outcome
}

/// Runs work on its lane's thread. If it `is_timed`, that includes the device's part.
fn run_patiently(
    work: &impl Work,
    (queue, lane): (&dyn Queue, Lane),
    is_timed: bool,
) -> Result<()> {
    if lane != Lane::Launch {
        return work.run(&Queuer { is_patient: true });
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
    /// Queues the work from this thread if nothing stands in its way, and otherwise from its lane's.
    #[inline(never)]
    pub(super) fn start_on(
        &mut self,
        route @ (queue, lane): (&'static dyn Queue, Lane),
        work: impl Work,
        label: Option<Arc<str>>,
    ) {
        let is_timed = self.settings.serial || label.is_some();
        let is_clear = || (work.accesses()).all(|(it, how)| it.is_ready(how != Access::Read));
        if lane == Lane::Launch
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
        let courier = match self.lanes.get(queue, lane) {
            Ok(courier) => courier,
            Err(error) => return self.push(work, label, Some(error)),
        };
        let must_finish = self.settings.serial || work.touches_exposed_memory();
        let goal = courier.push(&self.engine, work.declare(), move || {
            profile::time(label.as_ref(), || run_patiently(&work, route, is_timed))
                .map_err(|error| work.failure(error))
        });
        self.owe(goal, must_finish);
    }
}
