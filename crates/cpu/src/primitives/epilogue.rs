//! Running an epilogue on each block of a result, while the block is in cache.

use std::ops::Range;

use ndweave_kernel::{Epilogue, Input, Launch, Place, Serial, Threads};
use ndweave_layout::Result;
use smallvec::SmallVec;

/// A primitive's epilogue, if it has one.
#[derive(Clone, Copy, Default)]
pub(crate) struct BlockEpilogue<'a>(pub Option<&'a Epilogue<'a>>);

impl BlockEpilogue<'_> {
    pub fn is_wanted(self) -> bool {
        self.0.is_some()
    }

    /// Finishes these layers, rows and columns.
    ///
    /// # Safety
    ///
    /// The epilogue meets its contract, the block lies within the result and has just been computed,
    /// and nothing else touches it.
    pub unsafe fn block(self, block: [Range<usize>; 3]) -> Result<()> {
        let Some(Epilogue {
            executable,
            launch,
            sizes,
        }) = self
            .0
            .filter(|_| block.iter().all(|range| !range.is_empty()))
        else {
            return Ok(());
        };
        let moved = |place: &Place<'_>, size: usize| {
            let steps = block.iter().zip(place.strides.unwrap_or_default());
            let offset: isize = steps
                .map(|(range, stride)| range.start as isize * stride)
                .sum();
            place.address.wrapping_offset(offset * size as isize)
        };
        let inputs = launch
            .inputs
            .iter()
            .zip(*sizes)
            .map(|(input, &size)| match input {
                Input::Memory(place) => Input::Memory(Place {
                    address: moved(place, size),
                    ..*place
                }),
                _ => *input,
            });
        let output = launch.outputs[0];
        let part = Launch {
            shape: &block.clone().map(|range| range.len()),
            inputs: &inputs.collect::<SmallVec<[_; 8]>>(),
            outputs: &[Place {
                address: moved(&output, sizes[launch.inputs.len()]),
                ..output
            }],
            reduced: launch.reduced,
        };
        // SAFETY: the block lies within the epilogue's launch, so the moved operands stay in
        // bounds, and the caller has that block of the result to itself.
        unsafe { executable.launch(&part, &Serial) }
    }

    /// Finishes a result of which no block has been finished.
    ///
    /// # Safety
    ///
    /// The epilogue meets its contract, and the result has been computed.
    pub unsafe fn whole(self, threads: &dyn Threads) -> Result<()> {
        // SAFETY: the caller of `Backend::run` gave a launch that is in bounds and whose only
        // output is the result. The primitive calls this after all its threads have finished with
        // that result.
        self.0.map_or(Ok(()), |epilogue| unsafe {
            epilogue.executable.launch(&epilogue.launch, threads)
        })
    }
}
