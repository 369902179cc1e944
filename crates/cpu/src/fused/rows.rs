//! Row fusion: runs several kernels on one block of rows after another.
//!
//! A block is small enough to stay in a core's own cache from the first stage to the last, so the
//! operands cross the memory bus once, and a temporary needs room for only one block. The cut
//! follows from the shapes alone.

use std::any::Any;

use ndweave_kernel::{Input, Launch, Place, Rows, Serial, Stage, Threads};
use ndweave_layout::{AxisSet, Shape, Strides, dense_strides};
use smallvec::SmallVec;

use super::CpuKernel;
use super::plan::{Distance, LaunchPlan, Traffic};
use super::scratch::{LINE, TileScratch};
use crate::grid::{PerOperand, share};

/// Bytes in a block of the largest stage's widest value.
const BLOCK_BYTES: usize = 64 << 10;

/// A block has one index along the axes before `axis`, up to `length` along it, and all of the rest.
struct Cut<'a> {
    outer: &'a [usize],
    axis: usize,
    length: usize,
}

impl Cut<'_> {
    fn blocks_along_axis(&self) -> usize {
        self.outer[self.axis].div_ceil(self.length)
    }

    fn rows(&self) -> usize {
        self.length * self.outer[self.axis + 1..].iter().product::<usize>()
    }

    /// The index at which a block starts, along the axes up to `axis`.
    fn start(&self, block: usize) -> Shape {
        let mut start = Shape::from_elem(0, self.axis + 1);
        start[self.axis] = block % self.blocks_along_axis() * self.length;
        let mut rest = block / self.blocks_along_axis();
        for (index, &extent) in start.iter_mut().zip(&self.outer[..self.axis]).rev() {
            (*index, rest) = (rest % extent, rest / extent);
        }
        start
    }
}

/// A stage, planned for a whole block and for the shorter one that ends the axis.
struct Planned<'a> {
    code: &'a CpuKernel,
    stage: &'a Stage<'a>,
    dense: Strides,
    reduced: AxisSet,
    plans: SmallVec<[(Shape, LaunchPlan); 2]>,
}

/// # Safety
///
/// The contract of `Backend::launch_rows`.
pub(crate) unsafe fn run(rows: &Rows<'_>, threads: &dyn Threads) {
    let size = |stage: &Stage<'_>| stage.launch.shape.iter().product::<usize>();
    let bytes = rows
        .stages
        .iter()
        .map(|stage| size(stage) * code_of(stage).widest);
    let (mut axis, mut bytes) = (0, bytes.max().unwrap_or(1) / rows.outer[0]);
    while bytes > BLOCK_BYTES && axis + 1 < rows.outer.len() {
        axis += 1;
        bytes /= rows.outer[axis];
    }
    // Whole vectors of rows, where there are that many.
    let fitting = (BLOCK_BYTES / bytes).max(1);
    let length = if fitting > 16 {
        fitting / 16 * 16
    } else {
        fitting
    };
    let cut = Cut {
        outer: rows.outer,
        axis,
        length: length.min(rows.outer[axis]),
    };
    let stages: Vec<_> = (0..rows.stages.len())
        .map(|nth| Planned::new(&rows.stages[nth..], &cut))
        .collect();
    let blocks = cut.blocks_along_axis() * rows.outer[..axis].iter().product::<usize>();
    let cost: usize = stages.iter().map(|stage| stage.plans[0].1.cost).sum();
    // The extra lines keep temporaries from falling into the same cache sets.
    let room = |row_bytes: &usize| (row_bytes * cut.rows()).next_multiple_of(LINE) + 3 * LINE;
    let positions = stages
        .iter()
        .map(Planned::position_bytes)
        .max()
        .unwrap_or(0);
    share(blocks, cost.saturating_mul(blocks), threads, &|blocks| {
        let bytes = positions + rows.temporaries.iter().map(room).sum::<usize>();
        let mut scratch = TileScratch::for_temporaries(bytes);
        let positions = scratch.take(positions);
        let temporaries = rows.temporaries.iter();
        let temporaries: PerOperand<_> = temporaries.map(|it| scratch.take(room(it))).collect();
        for start in blocks.map(|block| cut.start(block)) {
            let is_short = start[axis] + cut.length > rows.outer[axis];
            for stage in &stages {
                let (shape, plan) = &stage.plans[usize::from(is_short)];
                // SAFETY: this thread's scratch has room for the stage's positions in a whole block.
                unsafe { stage.write_positions(shape, &start, positions.cast()) };
                // SAFETY: a block of a valid launch is one too, and a temporary has room for its
                // rows. No other block touches what this one writes.
                stage.with_block(shape, &start, (&temporaries, positions), |launch| unsafe {
                    stage.code.run(launch, plan, &Serial);
                });
            }
        }
    });
}

/// Fills a dense block with `first` plus the sum of each index times its stride.
fn count(block: &mut [i64], shape: &[usize], strides: &[isize], first: isize) {
    let values = (0..).map(|index| first + index * strides[0]);
    match shape {
        [_] => (block.iter_mut().zip(values)).for_each(|(to, value)| *to = value as i64),
        _ => (block.chunks_exact_mut(block.len() / shape[0]).zip(values))
            .for_each(|(part, first)| count(part, &shape[1..], &strides[1..], first)),
    }
}

fn code_of<'a>(stage: &Stage<'a>) -> &'a CpuKernel {
    let code = (stage.executable as &dyn Any).downcast_ref();
    code.expect("this back end compiled the stage")
}

fn places<'a>(launch: &Launch<'a>) -> impl Iterator<Item = Option<Place<'a>>> {
    let inputs = launch.inputs.iter().map(Input::place);
    inputs.chain(launch.outputs.iter().copied().map(Some))
}

impl<'a> Planned<'a> {
    /// Plans the first of the stages that are left.
    fn new(stages: &'a [Stage<'a>], cut: &Cut<'_>) -> Self {
        let (stage, code, launch) = (&stages[0], code_of(&stages[0]), &stages[0].launch);
        let reduced = launch.reduced.iter().map(|axis| axis - cut.axis);
        let mut planned = Self {
            code,
            stage,
            dense: dense_strides(launch.shape),
            reduced: reduced.fold(AxisSet::default(), AxisSet::with),
            plans: SmallVec::new(),
        };
        let mut shape = Shape::from_slice(&launch.shape[cut.axis..]);
        let (size, lead) = (
            launch.shape.iter().product(),
            cut.length * planned.dense[cut.axis] as usize,
        );
        let mut traffic = Traffic::of(code, launch);
        // While one stage computes, it fetches what all of them will need for the next block.
        traffic.lead = traffic.lead.max(lead);
        for (at, place) in places(launch).enumerate() {
            let Some(place) = place else {
                traffic.distances[at] = Distance::Near;
                continue;
            };
            let mut later = stages[1..]
                .iter()
                .flat_map(|stage| places(&stage.launch))
                .flatten();
            let strides = place.strides.unwrap_or(&planned.dense)[..=cut.axis].iter();
            let is_aligned = |(axis, stride): (usize, &isize)| {
                let step = if axis == cut.axis { cut.length } else { 1 };
                (stride.unsigned_abs() * step * code.operand_size(at)).is_multiple_of(LINE)
            };
            if stage.temporaries[at].is_some() {
                traffic.distances[at] = Distance::Near;
            } else if later.any(|it| it.address == place.address)
                || !strides.enumerate().all(is_aligned)
            {
                traffic.distances[at] = traffic.distances[at].min(Distance::Far);
            }
        }
        let traffic = code
            .wants_jit(size, !launch.reduced.is_empty())
            .then_some(&traffic);
        for length in [cut.length, cut.outer[cut.axis] % cut.length] {
            shape[0] = length;
            if length > 0 {
                let plan =
                    planned.with_block(&shape, &[], (&[], std::ptr::dangling_mut()), |block| {
                        LaunchPlan::new(code, block, traffic)
                    });
                planned.plans.push((shape.clone(), plan));
            }
        }
        planned
    }

    /// The strides of each input that is a position. A block starts at positions of its own, so it
    /// reads them from scratch memory, where they lie one input after another.
    fn positions(&self) -> impl Iterator<Item = &'a [isize]> {
        self.stage
            .launch
            .inputs
            .iter()
            .filter_map(|input| match input {
                Input::Position(strides) => Some(*strides),
                _ => None,
            })
    }

    fn position_bytes(&self) -> usize {
        let elements = self.positions().count() * self.plans[0].0.iter().product::<usize>();
        (elements * size_of::<i64>()).next_multiple_of(LINE)
    }

    /// # Safety
    ///
    /// `to` has room for [`Planned::position_bytes`], and is this thread's.
    #[inline]
    unsafe fn write_positions(&self, shape: &[usize], start: &[usize], to: *mut i64) {
        for (nth, strides) in self.positions().enumerate() {
            let size: usize = shape.iter().product();
            // SAFETY: the caller gives room for a block of each.
            let block = unsafe { std::slice::from_raw_parts_mut(to.add(nth * size), size) };
            let first = start.iter().zip(strides).map(|(&at, by)| at as isize * by);
            count(
                block,
                shape,
                &strides[strides.len() - shape.len()..],
                first.sum(),
            );
        }
    }

    /// Calls `body` with the launch of the block that has this shape and start.
    #[inline]
    fn with_block<R>(
        &self,
        shape: &[usize],
        start: &[usize],
        (temporaries, mut positions): (&[*mut u8], *mut u8),
        body: impl FnOnce(&Launch<'_>) -> R,
    ) -> R {
        let whole = &self.stage.launch;
        let moved = |at: usize, place: Place<'a>| {
            let address = match self.stage.temporaries[at].and_then(|nth| temporaries.get(nth)) {
                Some(temporary) => temporary.wrapping_add(place.address.addr()),
                None => {
                    let steps = start.iter().zip(place.strides.unwrap_or(&self.dense));
                    let offset: isize = steps.map(|(&index, stride)| index as isize * stride).sum();
                    (place.address).wrapping_offset(offset * self.code.operand_size(at) as isize)
                }
            };
            let strides = place
                .strides
                .map(|strides| &strides[strides.len() - shape.len()..]);
            Place { address, strides }
        };
        let (mut inputs, mut outputs) = (PerOperand::new(), SmallVec::<[_; 4]>::new());
        for (at, &input) in whole.inputs.iter().enumerate() {
            inputs.push(match input {
                Input::Scalar(_) => input,
                Input::Memory(place) => Input::Memory(moved(at, place)),
                Input::Position(_) => {
                    let (address, size) = (positions, shape.iter().product::<usize>());
                    positions = positions.wrapping_add(size * size_of::<i64>());
                    Input::Memory(Place {
                        address,
                        strides: None,
                    })
                }
            });
        }
        for (nth, &place) in whole.outputs.iter().enumerate() {
            outputs.push(moved(inputs.len() + nth, place));
        }
        body(&Launch {
            shape,
            reduced: self.reduced,
            inputs: &inputs,
            outputs: &outputs,
        })
    }
}
