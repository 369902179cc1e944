//! How a launch is spread over threads. It follows from shapes and strides alone, and never from the
//! device, so that sums do not vary.
//!
//! Every kernel has *rows*, and stages that each *sweep* a row. A reduction's rows are its results,
//! and an elementwise kernel has one row.

use std::cmp::Reverse;

use ndweave_kernel::{Input, Launch, Rows};
use ndweave_layout::{Dims, dense_strides};
use smallvec::{SmallVec, smallvec};

use super::GpuKernel;
use super::sweep::{Located, Sweep};
use crate::driver::LaunchGrid;
use crate::space::{Space, SpaceAxis, long_axes};

const THREADS: usize = LaunchGrid::THREADS;
const WARP: usize = 32;
/// The side of the squares in which an operand is transposed.
pub const TILE: usize = 32;
/// Enough blocks to fill the largest GPUs.
const FULL: usize = 1024;
/// The shared memory that a block may have for temporaries. A kernel is compiled for one of these.
const SHARED_BYTES: [usize; 7] = [0, 1 << 10, 8 << 10, 12 << 10, 18 << 10, 27 << 10, 47 << 10];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Arrangement {
    /// One row, of which each block has a stretch.
    Flat,
    /// Each row is a square of two axes, and has a block.
    Tiles,
    /// Neighbouring threads share a row.
    Along,
    /// Neighbouring threads have neighbouring rows, since those are neighbours in memory.
    Across,
}

pub struct GridPlan<'a> {
    pub arrangement: Arrangement,
    /// The rows, with the strides of the operands of all stages.
    pub outer: Space,
    pub stages: SmallVec<[Sweep<'a>; 1]>,
    /// Its second axis counts the shares into which each row is cut.
    pub grid: LaunchGrid,
    /// The shared memory for the temporaries of one row, and of one block.
    pub shared_bytes: [usize; 2],
}

/// The operands that have strides, and the axes with those.
fn locate(
    code: &GpuKernel,
    launch: &Launch<'_>,
) -> (SmallVec<[Located; 8]>, Dims<(usize, SpaceAxis)>) {
    let (program, dense) = (&code.program, dense_strides(launch.shape));
    let (mut operands, mut strides) = (SmallVec::new(), SmallVec::<[_; 8]>::new());
    let inputs = launch
        .inputs
        .iter()
        .copied()
        .zip(program.inputs.iter().copied());
    let dtypes = program
        .outputs
        .iter()
        .map(|it| program.nodes[it.node].dtype);
    let outputs = launch
        .outputs
        .iter()
        .copied()
        .map(Input::Memory)
        .zip(dtypes);
    for (nth, (operand, dtype)) in inputs.chain(outputs).enumerate() {
        let (address, given) = match operand {
            Input::Memory(place) => (Some(place.address as u64), place.strides.unwrap_or(&dense)),
            Input::Position(given) => (None, given),
            Input::Scalar(_) => continue,
        };
        let output = nth.checked_sub(launch.inputs.len());
        strides.push(given);
        operands.push(Located {
            nth,
            address,
            size: dtype.size(),
            is_output: output.is_some(),
            is_total: output.is_some_and(|at| program.outputs[at].reduce.is_some()),
            is_temporary: false,
        });
    }
    (operands, long_axes(launch.shape, &strides).collect())
}

/// Puts the axes in the order of memory, as the operands that move the most bytes have it.
fn order(operands: &[Located], axes: &mut [(usize, SpaceAxis)]) {
    if axes.len() < 2 {
        return;
    }
    let in_memory = (0..operands.len()).filter(|&at| operands[at].address.is_some());
    let mut voters: SmallVec<[_; 8]> = in_memory.collect();
    voters.sort_by_key(|&at| {
        let moving = axes.iter().filter(|(_, axis)| axis.strides[at] != 0);
        let elements: usize = moving.map(|(_, axis)| axis.extent).product();
        Reverse((elements, operands[at].is_output))
    });
    for next in 1..axes.len() {
        let mut at = next;
        for before in (0..next).rev() {
            let strides = |voter: &usize| [before, at].map(|it| axes[it].1.strides[*voter].abs());
            let mut opinions = voters.iter().map(strides);
            match opinions.find(|&[a, b]| a != 0 && b != 0 && a != b) {
                Some([a, b]) if a < b => {
                    axes[before..=at].rotate_right(1);
                    at = before;
                }
                Some(_) => break,
                None => {}
            }
        }
    }
}

/// The threads that share a row of this many packs, each of which wants `unroll` of them.
fn team(packs: usize, unroll: usize, rows: usize) -> usize {
    let team = |each: usize| packs.div_ceil(each).next_power_of_two().min(THREADS);
    match rows.saturating_mul(team(unroll)) >= FULL * THREADS / 8 {
        true => team(unroll),
        false => team(1),
    }
}

impl<'a> GridPlan<'a> {
    pub fn single(code: &'a GpuKernel, launch: &'a Launch<'a>) -> Self {
        let (operands, mut axes) = locate(code, launch);
        order(&operands, &mut axes);
        let reduces = code.reductions() > 0;
        let is_swept = |number: usize| !reduces || launch.reduced.contains(number);
        let is_across = axes.last().is_some_and(|&(number, _)| !is_swept(number));
        let [outer, inner] = [false, true].map(|swept| {
            let part = axes.iter().filter(|it| is_swept(it.0) == swept);
            Space::merged(part.map(|(_, axis)| axis.clone()), operands.len())
        });
        let mut plan = Self {
            arrangement: Arrangement::Flat,
            outer,
            stages: smallvec![Sweep::new(code, launch.inputs, operands, inner)],
            grid: LaunchGrid::of_blocks(1),
            shared_bytes: [0; 2],
        };
        if reduces {
            plan.spread_reduction(is_across);
        } else if !plan.try_tiles() {
            let sweep = &mut plan.stages[0];
            sweep.vectorise(&plan.outer, 0);
            let is_large = sweep.packs() >= FULL * THREADS / 4;
            sweep.unroll = if is_large { sweep.best_unroll(32) } else { 1 };
            plan.grid = LaunchGrid::of_threads(sweep.packs().div_ceil(sweep.unroll));
        }
        plan
    }

    /// Takes squares through shared memory, if an input would otherwise be read across its lines.
    fn try_tiles(&mut self) -> bool {
        let sweep = &mut self.stages[0];
        let (across, mut others) = (sweep.inner.last().clone(), sweep.inner.0.clone());
        others.pop();
        let is_long = |axis: &SpaceAxis| axis.extent >= TILE / 2;
        let is_turned =
            |down: &SpaceAxis| (0..sweep.operands.len()).any(|at| sweep.turns(at, down, &across));
        let Some(at) = others
            .iter()
            .rposition(|axis| is_long(axis) && is_turned(axis))
        else {
            return false;
        };
        if !is_long(&across) {
            return false;
        }
        let square = [others.remove(at), across];
        others.extend(square.iter().map(|axis| SpaceAxis {
            extent: axis.extent.div_ceil(TILE),
            strides: axis.strides.iter().map(|it| it * TILE as isize).collect(),
        }));
        (self.outer, sweep.inner) = (Space(others), Space(square.into_iter().collect()));
        self.arrangement = Arrangement::Tiles;
        self.grid = LaunchGrid {
            blocks: [self.outer.size(), 1],
            threads: [TILE, THREADS / TILE],
        };
        true
    }

    fn spread_reduction(&mut self, is_across: bool) {
        let (rows, sweep) = (self.outer.size(), &mut self.stages[0]);
        if !is_across {
            sweep.vectorise(&self.outer, 0);
        }
        let (packs, unroll) = (sweep.packs(), sweep.best_unroll(64));
        let mut team = team(packs, unroll, rows);
        self.arrangement = Arrangement::Along;
        if is_across {
            // A warp should span as many neighbouring rows as there are.
            team = team.min(THREADS / rows.next_power_of_two().min(WARP));
            self.arrangement = Arrangement::Across;
        }
        sweep.unroll = if packs > team { unroll } else { 1 };
        let (teams, turns) = (THREADS / team, packs / (team * unroll));
        let blocks = rows.div_ceil(teams);
        let shares = (2 * FULL / blocks).min(turns / 2);
        self.grid = LaunchGrid {
            // The second kernel has to pay for itself.
            blocks: [blocks, if shares < 4 { 1 } else { shares }],
            threads: if is_across {
                [teams, team]
            } else {
                [team, teams]
            },
        };
    }

    /// The grid that combines the shares of each row.
    pub fn finishing_grid(&self) -> LaunchGrid {
        let (rows, [_, shares]) = (self.outer.size(), self.grid.blocks);
        let team = team(shares, 8, rows);
        LaunchGrid {
            blocks: [rows.div_ceil(THREADS / team), 1],
            threads: [team, THREADS / team],
        }
    }

    /// All stages in one kernel, unless one reduces only a part of a row, the temporaries do not
    /// fit in shared memory, or the rows are too few for their length.
    pub fn of_rows(rows: &'a Rows<'a>) -> Option<Self> {
        let count: usize = rows.outer.iter().product();
        let (mut starts, mut row_bytes) = (SmallVec::<[_; 8]>::new(), 0);
        for bytes in rows.temporaries {
            starts.push(row_bytes as u64);
            row_bytes += bytes.next_multiple_of(16);
        }
        let unstrided = |(_, axis)| axis;
        let no_strides = long_axes(rows.outer, &[]);
        let mut outer: Dims<SpaceAxis> = no_strides.map(unstrided).collect();
        let mut stages = SmallVec::<[Sweep<'_>; 1]>::new();
        for stage in rows.stages {
            let (code, launch) = (GpuKernel::of(stage.executable), &stage.launch);
            let (mut operands, mut axes) = locate(code, launch);
            let (leading, swept) = axes.split_at_mut(outer.len());
            if code.reductions() > 0 && !swept.iter().all(|it| launch.reduced.contains(it.0)) {
                return None;
            }
            for (at, operand) in operands.iter_mut().enumerate() {
                let temporary = stage.temporaries[operand.nth];
                operand.is_temporary = temporary.is_some();
                operand.address =
                    (operand.address).map(|it| it + temporary.map_or(0, |nth| starts[nth]));
                for (joint, (_, own)) in outer.iter_mut().zip(&*leading) {
                    joint.strides.push(if operand.is_temporary {
                        0
                    } else {
                        own.strides[at]
                    });
                }
            }
            order(&operands, swept);
            let inner = Space::merged(swept.iter().map(|it| it.1.clone()), operands.len());
            stages.push(Sweep::new(code, launch.inputs, operands, inner));
        }
        let outer = Space::merged(outer, stages.iter().map(|it| it.operands.len()).sum());
        let mut first = 0;
        for sweep in &mut stages {
            sweep.vectorise(&outer, first);
            first += sweep.operands.len();
        }
        let longest = stages.iter().map(Sweep::packs).max()?;
        let mut team = team(longest, 4, count);
        // A block with less shared memory has more neighbours to hide its waits.
        while team < THREADS && THREADS / team * row_bytes > SHARED_BYTES[4] {
            team *= 2;
        }
        let teams = THREADS / team;
        let block_bytes = *SHARED_BYTES.iter().find(|&&it| it >= teams * row_bytes)?;
        if count < FULL / 8 && longest > 8 * THREADS {
            return None;
        }
        for sweep in &mut stages {
            let turns = sweep.packs().div_ceil(team).next_power_of_two();
            sweep.unroll = sweep.best_unroll(64).min(turns);
        }
        Some(Self {
            arrangement: Arrangement::Along,
            outer,
            stages,
            grid: LaunchGrid {
                blocks: [count.div_ceil(teams), 1],
                threads: [team, teams],
            },
            shared_bytes: [row_bytes, block_bytes],
        })
    }
}
