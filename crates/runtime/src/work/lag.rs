//! Running a stencil, with the kernel that writes its results back a few rows behind it.

use std::sync::{Arc, OnceLock};

use ndweave_kernel::{Serial, Threads};
use ndweave_layout::{Result, Shape};

use super::launch::in_buffer;
use super::parts::{BRIEF_COST, Parts};
use super::{Access, KernelCall, View};
use crate::backends::host_backend;
use crate::buffer::Buffer;

/// How two kernels of one shape go through its first axis, where the second overwrites what the first
/// reads in nearby rows.
#[derive(Clone, Copy)]
pub(crate) struct Lag {
    /// The least rows in a block. The kernels do not meet beyond the neighbouring blocks.
    block: usize,
}

impl Lag {
    /// Bytes in a block, unless its rows are longer. Each takes two launches.
    const BLOCK_BYTES: usize = 128 << 10;
    /// With fewer blocks for a thread, most of them would be at the end of its band.
    const BLOCKS_PER_BAND: usize = 8;

    /// `reach` is how many rows apart the kernels may meet. `None` if the array is so small that it stays
    /// in the cache anyway, or if the reach is too long.
    pub fn new(shape: &[usize], element_bytes: usize, reach: usize) -> Option<Self> {
        let block = (Self::BLOCK_BYTES / element_bytes / shape[1..].iter().product::<usize>())
            .max(reach.max(1));
        (shape[0] / block >= 2 * Self::BLOCKS_PER_BAND).then_some(Self { block })
    }

    /// Each thread takes a band of blocks, and finishes each after starting the next. The blocks at the
    /// ends of a band wait until the neighbouring bands have read what they will overwrite.
    pub fn launch<'a, Targets: Iterator<Item = (&'a View, Access)> + Clone>(
        self,
        calls: [KernelCall<'a, Targets>; 2],
        temporaries: &[&Arc<Buffer>],
        cost: usize,
        threads: &dyn Threads,
    ) -> Result<()> {
        const SLOTS: usize = 3;
        let (shape, rows) = (calls[0].shape, calls[0].shape[0]);
        let blocks = rows / self.block;
        let bands = (2 * threads.count()).min(blocks / Self::BLOCKS_PER_BAND);
        let first_row = |block: usize| rows / blocks * block + block.min(rows % blocks);
        // A slot holds a block of each temporary, with each aligned to a cache line.
        let room = |buffer: &Buffer| (buffer.bytes / rows * first_row(1)).next_multiple_of(64);
        let slot_bytes: usize = temporaries.iter().map(|it| room(it)).sum();
        let scratch = host_backend().allocate(bands * SLOTS * slot_bytes, false)?;
        let temporary = |view: &View| {
            temporaries
                .iter()
                .position(|it| Arc::ptr_eq(it, &view.buffer))
        };
        let address = |view: &View, access| match temporary(view) {
            Some(_) => Ok(std::ptr::null_mut()),
            None => in_buffer(view, access),
        };
        let stages = [
            Parts::new(&calls[0], address)?,
            Parts::new(&calls[1], address)?,
        ];
        let failure = OnceLock::new();
        let band_of = |band: usize| blocks * band / bands..blocks * (band + 1) / bands;
        let run = |stage: usize, band: usize, block: usize| {
            let slot = match block - band_of(band).start {
                0 => band * SLOTS,
                nth => band * SLOTS + 1 + nth % 2,
            };
            let in_slot = |view: &View| {
                let before: usize = temporaries[..temporary(view)?]
                    .iter()
                    .map(|it| room(it))
                    .sum();
                Some(scratch.address().wrapping_add(slot * slot_bytes + before))
            };
            let mut part = Shape::from_slice(shape);
            part[0] = first_row(block + 1) - first_row(block);
            // SAFETY:
            // - Each kernel is valid for the reasons that `KernelCall::launch` gives, and `window::lag`
            //   admits no rolled operand. A temporary is dense and whole, so a slot holds its block.
            // - A block of the second kernel runs only after the first has run on that block and on
            //   both its neighbours, beyond which they do not meet. Until then its slot is not reused.
            let outcome =
                unsafe { stages[stage].launch(&[first_row(block)], &part, in_slot, &Serial) };
            if let Err(error) = outcome {
                failure.get_or_init(|| error);
            }
        };
        let is_brief = cost / bands <= BRIEF_COST;
        threads.split(bands, is_brief, &|band| {
            for (nth, block) in band_of(band).enumerate() {
                run(0, band, block);
                if nth >= 2 {
                    run(1, band, block - 1);
                }
            }
        });
        threads.split(bands, is_brief, &|band| {
            run(1, band, band_of(band).start);
            run(1, band, band_of(band).end - 1);
        });
        failure.into_inner().map_or(Ok(()), Err)
    }
}
