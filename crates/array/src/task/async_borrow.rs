//! Async borrows: lending an array's bytes to a thread outside the engine, such as the one that runs
//! collective operations. A borrow keeps its place in program order, and occupies no worker.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use ndweave_engine::Peers;
use ndweave_engine::{Completion, ErrorEpoch};
use ndweave_layout::{Device, Result, error};

use super::backup::{Backup, roll_back};
use crate::array::operator;
use crate::runtime::{self, Access, Buffer};
use crate::{Array, tape};

const TASK: &str = "async borrow";

/// What a borrow has from when the engine grants it until it is finished.
struct Grant {
    token: Option<Completion>,
    buffer: Arc<Buffer>,
    /// Taken when the holder first asks for the bytes.
    backup: Option<Backup>,
}

impl Grant {
    fn finish(&mut self, outcome: Result<()>) {
        if let Some(token) = self.token.take() {
            let backup = self.backup.take();
            token.finish(outcome.map_err(|error| roll_back(error, backup, [&self.buffer])));
        }
    }
}

impl Drop for Grant {
    fn drop(&mut self) {
        if self.token.is_some() {
            self.finish(Err(error!(
                Task,
                "the operation was dropped before it finished"
            )));
        }
    }
}

/// Where the engine leaves the grant.
#[derive(Default)]
struct Slot {
    grant: Mutex<Option<Grant>>,
    filled: Condvar,
}

impl Slot {
    fn lock(&self) -> MutexGuard<'_, Option<Grant>> {
        self.grant.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The right to read and write an array, which is granted after the earlier work on it and before the later work.
///
/// Unlike a [`Task`](crate::Task), a borrow is granted even if the array has failed, so that its
/// holder can tell others. Dropping it unfinished is a failure, and a failure leaves the array its
/// old values. The tape does not see the write.
pub struct AsyncBorrow {
    original: Array,
    /// The original, or a copy if that is strided, on a GPU, or visible to another library.
    lent: Array,
    slot: Arc<Slot>,
    epoch: ErrorEpoch,
}

impl AsyncBorrow {
    /// Queues the borrow, and says whether it can be granted while `peers` are unfinished.
    ///
    /// Nothing waits once it is queued, so the caller can hand it on before [`AsyncBorrow::write_back`].
    pub fn new(name: &'static str, array: &Array, peers: &mut Peers) -> Result<(Self, bool)> {
        let lent = operator(name, &[array], || {
            array.prepare_to_write()?;
            array.buffer().check_not_borrowed()?;
            tape::unrecorded(|| match array.device().is_host() {
                true if array.is_contiguous() && !array.buffer().is_exposed() => Ok(array.clone()),
                true => array.copy(),
                false => array.to_device(Device::default()),
            })
        })?;
        let slot = Arc::<Slot>::default();
        let (granted, accesses) = (slot.clone(), [(lent.buffer(), Access::Update)]);
        let buffer = lent.buffer().clone();
        let (is_peer, epoch) = runtime::push_unthrottled(TASK, &accesses, |engine, mut task| {
            let (is_peer, epoch) = (engine.join(peers, &task), task.epoch());
            task.run_despite_failures();
            task.set_brief(true);
            engine.push_deferred(task, move |token| {
                *granted.lock() = Some(Grant {
                    token: Some(token),
                    buffer,
                    backup: None,
                });
                granted.filled.notify_all();
            });
            (is_peer, epoch)
        });
        let original = array.clone();
        Ok((
            Self {
                original,
                lent,
                slot,
                epoch,
            },
            is_peer,
        ))
    }

    /// Queues the copy of the result to the array, if a copy was lent. This may wait for the borrow.
    pub fn write_back(&self) -> Result<()> {
        match self.lent.shares_buffer(&self.original) {
            true => Ok(()),
            false => tape::unrecorded(|| self.original.assign(&self.lent)),
        }
    }

    /// Waits until the borrow is granted. Returns false on a timeout.
    pub fn wait(&self, timeout: Duration) -> bool {
        let Slot { filled, .. } = &*self.slot;
        let woken = filled.wait_timeout_while(self.slot.lock(), timeout, |it| it.is_none());
        woken.unwrap_or_else(PoisonError::into_inner).0.is_some()
    }

    /// The bytes of a granted borrow, valid until it is finished, or else the array's failure.
    pub fn bytes(&self) -> Result<*mut [u8]> {
        let mut slot = self.slot.lock();
        let grant = (slot.as_mut()).ok_or_else(|| error!(Task, "the array is not borrowed now"))?;
        let (buffer, length) = (self.lent.buffer(), self.lent.nbytes());
        if let Some(failure) = buffer.var().failure_at(self.epoch) {
            return Err(error!(Task, "{}", failure.report()));
        }
        let start = match length {
            0 => 0,
            _ => self.lent.layout().offset as usize * self.lent.dtype().size(),
        };
        if grant.backup.is_none() {
            // SAFETY: the lent array is these bytes of its buffer, in main memory. The engine has
            // granted that, and the grant ends the backup before it finishes the task.
            grant.backup = Some(unsafe { Backup::take(buffer, start..start + length) }?);
        }
        let first = buffer.address(false)?.wrapping_add(start);
        Ok(std::ptr::slice_from_raw_parts_mut(first, length))
    }

    /// Ends a granted borrow. An error is returned by the next read of the array.
    pub fn finish(&self, outcome: Result<()>) {
        let grant = self.slot.lock().take();
        if let Some(mut grant) = grant {
            grant.finish(outcome);
        }
    }
}

/// Whether a caller waits, and nothing can go on until a borrow is finished.
pub fn is_stalled() -> bool {
    runtime::engine().is_stalled_by(TASK)
}
