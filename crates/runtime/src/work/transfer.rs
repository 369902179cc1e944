//! Copies between devices.

use std::slice;
use std::sync::Arc;
use std::time::Duration;

use ndweave_kernel::{Queue, Threads};
use ndweave_layout::{Result, ensure};

use super::{Access, DeviceThread, Work};
use crate::buffer::Buffer;

/// Up to this many bytes from the host travel in the device's queue, like a kernel.
const QUEUED_AT_MOST: usize = 64 << 10;

/// A copy of some bytes between buffers on different devices, of which at least one has a queue.
pub struct Transfer {
    /// The source, and the offset of the first byte in it.
    pub from: (Arc<Buffer>, usize),
    /// The target, and the offset of the first byte in it.
    pub to: (Arc<Buffer>, usize),
    /// How many bytes to copy.
    pub bytes: usize,
}

impl Transfer {
    /// Refuses a range that leaves either buffer, and a copy within one buffer.
    pub(crate) fn validate(&self) -> Result<()> {
        let fits = |(buffer, offset): &(Arc<Buffer>, usize)| {
            (offset.checked_add(self.bytes)).is_some_and(|end| end <= buffer.bytes)
        };
        ensure!(
            fits(&self.from) && fits(&self.to) && !Arc::ptr_eq(&self.from.0, &self.to.0),
            Value,
            "this is a bug in ndweave: a copy of {} bytes does not fit its buffers",
            self.bytes
        );
        Ok(())
    }

    fn access(&self) -> Access {
        Access::writing(self.bytes, &self.to.0)
    }

    fn is_queued(&self) -> bool {
        self.from.0.queue().is_none() && self.bytes <= QUEUED_AT_MOST
    }
}

impl Work for Transfer {
    fn op_name(&self) -> &'static str {
        "copyto"
    }

    fn describe(&self) -> String {
        let [from, to] = [&self.from.0, &self.to.0].map(|buffer| match buffer.queue() {
            Some(queue) => format!("gpu({})", queue.number()),
            None => "the host".to_owned(),
        });
        format!("copy of {} bytes from {from} to {to}", self.bytes)
    }

    fn cost(&self) -> usize {
        self.bytes
    }

    fn accesses(&self) -> impl Iterator<Item = (&Arc<Buffer>, Access)> + Clone {
        [(&self.from.0, Access::Read), (&self.to.0, self.access())].into_iter()
    }

    fn route(&self) -> Option<(&'static dyn Queue, DeviceThread)> {
        match self.to.0.queue() {
            Some(queue) if self.is_queued() => Some((queue, DeviceThread::Launch)),
            Some(queue) => Some((queue, DeviceThread::Upload)),
            None => Some((self.from.0.queue()?, DeviceThread::Download)),
        }
    }

    fn run(&self, threads: &dyn Threads) -> Result<()> {
        let ((source, start), (target, offset), bytes) = (&self.from, &self.to, self.bytes);
        let overwrites = self.access() == Access::Overwrite;
        let is_fresh = overwrites && !target.is_allocated() && !self.is_queued();
        if let Some(queue) = target.queue().filter(|_| is_fresh) {
            let memory = queue.allocate_idle(target.bytes)?;
            target.adopt(|| memory);
        }
        let from = source.address(false)?.wrapping_add(*start);
        let to = target.address(overwrites)?.wrapping_add(*offset);
        if !self.is_queued() {
            source.wait_for_device(false, Duration::MAX)?;
            target.wait_for_device(true, Duration::MAX)?;
        }
        // SAFETY:
        // - Valid: `validate` has checked that the bytes lie in their two buffers.
        // - Exclusive: the launcher holds the accesses. Kernels that are queued on those buffers
        //   have finished, or else the copy is queued after them.
        unsafe {
            match (source.queue(), target.queue()) {
                (Some(peer), Some(queue)) => queue.fetch(peer.number(), from, to, bytes),
                (None, Some(queue)) if self.is_queued() => {
                    queue.write(slice::from_raw_parts(from, bytes), to)
                }
                (None, _) => {
                    (target.backend()).upload(slice::from_raw_parts(from, bytes), to, threads)
                }
                (_, None) => {
                    (source.backend()).download(from, slice::from_raw_parts_mut(to, bytes), threads)
                }
            }
        }
    }
}
