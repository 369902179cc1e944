//! Which kernels can run together, one block of rows at a time.
//!
//! Kernels whose index spaces start with the same axes, and that reduce none of those, have the
//! same rows. If every buffer that one of them writes is used by all of them only in step with the
//! rows, then no row depends on another, and each can go through all the kernels on its own.

use ndweave_layout::{Shape, dense_strides};
use smallvec::{SmallVec, smallvec};

use super::{Source, Step, StepSet, View, Window, members};
use crate::runtime::{Access, Work};

/// Elements in a kernel. The operands of a smaller one stay in the cache anyway.
const LEAST_SIZE: usize = 64 << 10;
/// Fewer rows could not be shared among threads.
const LEAST_ROWS: usize = 16;
/// Bytes in a row of a buffer that is written. A longer one would not stay in the cache.
const LONGEST_ROW: usize = 1 << 20;

/// Groups that become one task.
pub(super) struct Bundle {
    /// In an order in which they can run.
    pub groups: SmallVec<[StepSet; 4]>,
    pub steps: StepSet,
    /// The axes that count rows, if there are several groups.
    pub outer: Shape,
}

impl Bundle {
    pub fn of(group: StepSet) -> Self {
        Self {
            groups: smallvec![group],
            steps: group,
            outer: Shape::new(),
        }
    }
}

impl Window {
    /// Calls `take` with bundles of the groups, in an order in which they can run, as the groups are.
    pub(super) fn bundle(&self, mut groups: &[StepSet], take: &mut dyn FnMut(Bundle)) {
        let is_large = |&group: &StepSet| self.shaping_step(group).size() >= LEAST_SIZE;
        if groups.len() < 2 || !groups.iter().any(is_large) {
            return groups.iter().for_each(|&group| take(Bundle::of(group)));
        }
        let mut bundle = Bundle::of(groups[0]);
        groups = &groups[1..];
        // Those that do not join run before the bundle if they can.
        let (mut earlier, mut later, mut later_steps) = (Vec::new(), Vec::new(), 0);
        for &group in groups {
            let (conflicts, neighbours) = (self.around(group, false), self.around(group, true));
            let can_join = conflicts & later_steps == 0
                && neighbours & bundle.steps != 0
                && bundle.groups.iter().chain([&group]).any(is_large);
            if can_join && let Some(outer) = self.common_rows(bundle.steps | group) {
                bundle.groups.push(group);
                (bundle.steps, bundle.outer) = (bundle.steps | group, outer);
            } else if conflicts & (bundle.steps | later_steps) == 0 {
                earlier.push(group);
            } else {
                later.push(group);
                later_steps |= group;
            }
        }
        self.bundle(&earlier, take);
        take(bundle);
        self.bundle(&later, take);
    }

    /// The step that gives a group its index space.
    pub(super) fn shaping_step(&self, group: StepSet) -> &Step {
        let mut steps = members(group).map(|position| self.step(position));
        let first = self.step(group.trailing_zeros() as usize);
        steps.find(|step| !step.is_flat()).unwrap_or(first)
    }

    /// The steps that conflict with a group, or with `any_use` those that share a buffer with it.
    pub(super) fn around(&self, group: StepSet, any_use: bool) -> StepSet {
        members(group).fold(0, |set, position| {
            let accesses = self.step(position).accesses();
            set | self.conflicts(
                accesses.map(|(buffer, access)| {
                    (buffer, if any_use { Access::Update } else { access })
                }),
            )
        })
    }

    /// The most leading axes along which the steps can be cut into rows, if that is worth it.
    fn common_rows(&self, steps: StepSet) -> Option<Shape> {
        let shaping = Some(self.shaping_step(steps)).filter(|step| !step.is_flat())?;
        let prefixes = (1..=shaping.shape.len())
            .rev()
            .map(|rank| &shaping.shape[..rank]);
        let mut prefixes =
            prefixes.take_while(|outer| outer.iter().product::<usize>() >= LEAST_ROWS);
        let fits = |outer: &&[usize]| {
            members(steps).all(|at| self.keeps_to_rows(self.step(at), steps, outer))
        };
        prefixes.find(fits).map(Shape::from_slice)
    }

    fn keeps_to_rows(&self, step: &Step, steps: StepSet, outer: &[usize]) -> bool {
        let rows: usize = outer.iter().product();
        let has_rows = match step.is_flat() {
            true => step.size().is_multiple_of(rows),
            false => {
                step.shape.starts_with(outer) && step.reduced.iter().all(|axis| axis >= outer.len())
            }
        };
        // A position would have to start anew in each block.
        let counts = |source: &Source| matches!(source, Source::Position(_));
        let fits = |view: &View| {
            let writers = self.conflicts([(&view.buffer, Access::Read)].into_iter());
            match writers & steps {
                0 => !crosses_rows(view, outer.len()),
                _ => stays_in_its_row(view, step, outer),
            }
        };
        has_rows && !step.sources.iter().any(counts) && step.reads().chain([&step.target]).all(fits)
    }
}

/// Whether neighbours in memory are in different rows, so that a block would waste cache lines.
fn crosses_rows(view: &View, rank: usize) -> bool {
    let finest = |strides: &[isize]| {
        strides
            .iter()
            .map(|it| it.unsigned_abs())
            .filter(|&it| it > 0)
            .min()
    };
    let (outer, inner) = view.strides.split_at_checked(rank).unwrap_or_default();
    finest(outer)
        .zip(finest(inner))
        .is_some_and(|(outer, inner)| outer < inner)
}

/// Whether row `r` of the step reaches only the `r`th of as many equal parts of the view's buffer.
fn stays_in_its_row(view: &View, step: &Step, outer: &[usize]) -> bool {
    let (rows, bytes, size) = (
        outer.iter().product::<usize>(),
        view.buffer.bytes,
        view.dtype.size(),
    );
    if !bytes.is_multiple_of(rows * size) || bytes / rows > LONGEST_ROW {
        return false;
    } else if view.is_dense() {
        return step.size() * size == bytes;
    }
    let length = (bytes / rows / size) as isize;
    let (between, within) = view.strides.split_at(outer.len());
    let spans = within.iter().zip(&step.shape[outer.len()..]);
    let spans = spans.map(|(stride, &extent)| stride * (extent as isize - 1));
    let (first, last) = spans.fold((view.offset, view.offset), |(first, last), span| {
        (first + span.min(0), last + span.max(0))
    });
    let expected = dense_strides(outer)
        .into_iter()
        .map(|stride| stride * length);
    first >= 0 && last < length && expected.eq(between.iter().copied())
}
