//! Estimates whether each operand of a launch is in cache, to decide on prefetching and on
//! non-temporal stores.

use ndweave_kernel::{Input, Launch};

use super::PREFETCHED_FROM;
use crate::fused::CpuKernel;
use crate::fused::scratch::LINE;
use crate::grid::PerOperand;

/// Bytes in an output that the caches could not keep for its next reader.
pub(super) const STREAMED_FROM: usize = 20 << 20;
/// How many bytes ahead of its use memory is asked for.
const LEAD: usize = 2048;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Distance {
    Near,
    /// Worth asking for ahead of its use.
    Far,
    /// An aligned output, so large that it may as well be stored past the caches.
    Remote,
}

pub(crate) struct Traffic {
    /// For each input, then for each output.
    pub distances: PerOperand<Distance>,
    /// How many elements ahead memory is asked for.
    pub lead: usize,
}

impl Traffic {
    pub fn of(code: &CpuKernel, launch: &Launch<'_>) -> Self {
        let size: usize = launch.shape.iter().product();
        let mut distances = PerOperand::new();
        for at in 0..launch.inputs.len() {
            let is_far = size * code.operand_size(at) >= PREFETCHED_FROM;
            distances.push(if is_far {
                Distance::Far
            } else {
                Distance::Near
            });
        }
        for output in launch.outputs {
            let element = code.operand_size(distances.len());
            let mut inputs = launch.inputs.iter().filter_map(Input::place);
            distances.push(match size * element {
                // The input's line is the output's, and has been asked for.
                _ if inputs.any(|input| input.address == output.address) => Distance::Near,
                STREAMED_FROM.. if element >= 4 && output.address.addr() % LINE == 0 => {
                    Distance::Remote
                }
                PREFETCHED_FROM.. => Distance::Far,
                _ => Distance::Near,
            });
        }
        Self {
            distances,
            lead: LEAD / code.widest,
        }
    }
}
