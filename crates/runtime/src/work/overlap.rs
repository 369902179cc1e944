//! Running a pipeline of stencils on one slab of rows at a time, which is known as overlapped tiling.
//!
//! A slab of the last kernel needs a few more rows of the kernels before it. Each slab computes those for
//! itself, so slabs do not depend on each other, and a temporary needs room for one slab on each thread.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use ndweave_kernel::{Serial, Threads};
use ndweave_layout::{Result, Shape};

use super::launch::in_buffer;
use super::parts::{BRIEF_COST, Parts};
use super::{Access, KernelCall, View};
use crate::backends::host_backend;
use crate::buffer::Buffer;

/// For the last kernel's rows `a..b`, a kernel computes its own rows `a + first..b + last`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reach {
    pub first: usize,
    pub last: usize,
}

/// How kernels share a first axis.
pub(crate) struct Overlap {
    /// One for each kernel.
    pub reaches: Vec<Reach>,
    /// The last kernel's rows in a slab.
    pub slab: usize,
}

/// A temporary's part in a slab.
struct Room<'a> {
    buffer: &'a Arc<Buffer>,
    /// Its place in a thread's scratch memory, and the bytes in one of its rows.
    start: usize,
    row_bytes: usize,
    /// That of the kernel which writes it.
    reach: Reach,
}

impl Overlap {
    /// All but the last kernel write only temporaries, each whole and in order.
    pub fn launch<'a, Targets: Iterator<Item = (&'a View, Access)> + Clone>(
        &self,
        calls: &[KernelCall<'a, Targets>],
        cost: usize,
        threads: &dyn Threads,
    ) -> Result<()> {
        let (mut rooms, mut bytes) = (Vec::new(), 0);
        for (call, &reach) in calls[..calls.len() - 1].iter().zip(&self.reaches) {
            for View { buffer, .. } in call.writes() {
                let row_bytes = buffer.bytes / call.shape[0];
                rooms.push(Room {
                    buffer,
                    start: bytes,
                    row_bytes,
                    reach,
                });
                // The extra line keeps temporaries from falling into the same cache sets.
                bytes +=
                    (row_bytes * (self.slab + reach.last - reach.first)).next_multiple_of(64) + 64;
            }
        }
        let rows = calls[calls.len() - 1].shape[0];
        let workers = threads.count().min(rows.div_ceil(self.slab));
        // All memory is had before anything is written, so that a failure leaves the results as they were.
        let scratch = host_backend().allocate(workers * bytes, false)?;
        let room_of = |view: &View| rooms.iter().find(|it| Arc::ptr_eq(it.buffer, &view.buffer));
        let address = |view: &View, access| match room_of(view) {
            Some(_) => Ok(std::ptr::null_mut()),
            None => in_buffer(view, access),
        };
        let stages = calls.iter().map(|call| Parts::new(call, address));
        let stages = stages.collect::<Result<Vec<_>>>()?;
        let (next, failure) = (AtomicUsize::new(0), OnceLock::new());
        threads.split(workers, cost / workers <= BRIEF_COST, &|worker| {
            while let top = next.fetch_add(self.slab, Ordering::Relaxed)
                && top < rows
            {
                for (stage, reach) in stages.iter().zip(&self.reaches) {
                    let in_scratch = |view: &View| {
                        let room = room_of(view)?;
                        let ahead = reach.first as isize - room.reach.first as isize;
                        let within = ahead * room.row_bytes as isize
                            + view.offset * view.dtype.size() as isize;
                        Some(
                            (scratch.address().wrapping_add(worker * bytes + room.start))
                                .wrapping_offset(within),
                        )
                    };
                    let mut shape = Shape::from_slice(stage.shape);
                    shape[0] = self.slab.min(rows - top) + reach.last - reach.first;
                    // SAFETY:
                    // - Each kernel is valid for the reasons that `KernelCall::launch` gives, and
                    //   `window::overlap` admits no rolled operand.
                    // - It has also made each reach cover the rows that later kernels read, so those lie
                    //   in this worker's room and have been written.
                    // - Slabs of the last kernel write different rows, which no other kernel reads.
                    let outcome =
                        unsafe { stage.launch(&[top + reach.first], &shape, in_scratch, &Serial) };
                    if let Err(error) = outcome {
                        failure.get_or_init(|| error);
                    }
                }
            }
        });
        failure.into_inner().map_or(Ok(()), Err)
    }
}
