//! Fusion through joins: the readers of a concatenated or padded array are split along its seams.
//!
//! `concatenate([a, b]) * c` becomes `a * c[:n]` and `b * c[n:]`, each into its part of the result, so the
//! joined array is never stored. A result that is only a temporary stays in pieces, and its readers are
//! split in turn. `duplicate` then brings each piece's producer into its reader's kernel.

use std::ops::Range;

use ndweave_layout::{Dims, Shape, Strides, dense_strides};
use smallvec::SmallVec;

use super::schedule::Liveness;
use super::{StepSet, Taken, Window, slot_of};
use crate::buffer::Buffer;
use crate::settings::MAX_STEPS;
use crate::work::{Access, Source, Step, View};

/// Elements in a step, for each box that it is split into. Every box costs a launch.
const LEAST_PER_BOX: usize = 32 << 10;
/// Elements in a run of the largest piece. Shorter runs would take a pass over all operands for each piece.
const LEAST_RUN: usize = 32;

/// A range along each axis.
type Bounds = SmallVec<[Range<usize>; 4]>;

/// A buffer that is never stored whole.
struct Joined {
    /// Falling strides, of which each divides the one before. They give each element coordinates.
    grid: Strides,
    /// The elements in the buffer.
    size: usize,
    pieces: Vec<Piece>,
}

struct Piece {
    bounds: Bounds,
    /// The piece's own temporary, with a stride for each axis of the grid. Its offset is that of the
    /// grid's origin.
    view: View,
    /// Whether it could inherit a failure.
    has_inputs: bool,
}

/// A view as a box of the grid.
struct Placed {
    bounds: Bounds,
    /// For each axis of the view, the grid's axis and the direction along it.
    axes: Dims<(usize, isize)>,
}

impl Joined {
    fn place(&self, view: &View, shape: &[usize]) -> Option<Placed> {
        let extent = |axis: usize| {
            axis.checked_sub(1)
                .map_or(self.size, |it| self.grid[it] as usize)
                / self.grid[axis] as usize
        };
        let start = |axis: usize| (view.offset / self.grid[axis]) as usize % extent(axis);
        let mut bounds: Bounds = (0..self.grid.len())
            .map(|it| start(it)..start(it) + 1)
            .collect();
        let mut axes = Dims::new();
        for (stride, &length) in view.strides_over(shape).into_iter().zip(shape) {
            let axis = self.grid.iter().position(|&it| it == stride.abs())?;
            let first = start(axis).checked_sub(if stride < 0 { length - 1 } else { 0 })?;
            (bounds[axis].len() == 1 && first + length <= extent(axis)).then_some(())?;
            bounds[axis] = first..first + length;
            axes.push((axis, stride.signum()));
        }
        Some(Placed { bounds, axes })
    }

    /// Gives the step a temporary of its own in place of its part of the buffer.
    fn take_piece(&mut self, step: &mut Step) -> Option<()> {
        let Placed { bounds, axes } = self.place(&step.target, &step.shape)?;
        self.pieces
            .iter()
            .all(|it| intersection(&it.bounds, &bounds).is_none())
            .then_some(())?;
        let (dtype, backend) = (step.target.dtype, step.target.buffer.backend());
        step.target = View::contiguous(
            &Buffer::temporary(step.size() * dtype.size(), backend),
            dtype,
            0,
        );
        step.access = Access::Overwrite;
        let mut view = step.target.clone();
        view.strides = Strides::from_elem(0, self.grid.len());
        for ((axis, direction), stride) in axes.into_iter().zip(dense_strides(&step.shape)) {
            let origin = if direction > 0 {
                bounds[axis].start
            } else {
                bounds[axis].end - 1
            };
            view.strides[axis] = direction * stride;
            view.offset -= origin as isize * direction * stride;
        }
        let has_inputs = step.reads().next().is_some();
        self.pieces.push(Piece {
            bounds,
            view,
            has_inputs,
        });
        Some(())
    }

    /// The step once for each piece that its source at `place` meets.
    fn split(&self, step: &Step, place: usize, parts: &mut Vec<Step>) -> Option<()> {
        let Placed { bounds, axes } = self.place(step.sources[place].view()?, &step.shape)?;
        let mut covered = 0;
        for piece in &self.pieces {
            let Some(common) = intersection(&piece.bounds, &bounds) else {
                continue;
            };
            let within = |&(axis, direction): &(usize, isize)| match direction {
                1 => common[axis].start - bounds[axis].start,
                _ => bounds[axis].end - common[axis].end,
            };
            let start: Dims<_> = axes.iter().map(within).collect();
            let extents: Shape = axes.iter().map(|it| common[it.0].len()).collect();
            // The piece's temporary over the whole index space, of which only the box lies within it.
            let first = |axis: usize| match axes.contains(&(axis, -1)) {
                true => bounds[axis].end - 1,
                false => bounds[axis].start,
            };
            let skipped = piece
                .view
                .strides
                .iter()
                .enumerate()
                .map(|(axis, by)| first(axis) as isize * by);
            let mut whole = step.clone();
            whole.sources[place] = Source::View(View {
                offset: piece.view.offset + skipped.sum::<isize>(),
                strides: axes
                    .iter()
                    .map(|&(axis, by)| piece.view.strides[axis] * by)
                    .collect(),
                ..piece.view.clone()
            });
            parts.push(cropped(&whole, &start, &extents));
            covered += extents.iter().product::<usize>();
        }
        (covered == step.size()).then_some(())
    }

    /// Whether a reader would see each failure that it would see in the whole buffer.
    fn shows_all_failures(&self, view: &View, shape: &[usize]) -> bool {
        self.place(view, shape).is_some_and(|read| {
            let mut pieces = self.pieces.iter().filter(|it| it.has_inputs);
            pieces.all(|it| intersection(&it.bounds, &read.bounds).is_some())
        })
    }
}

fn intersection(a: &Bounds, b: &Bounds) -> Option<Bounds> {
    let common = a
        .iter()
        .zip(b)
        .map(|(a, b)| a.start.max(b.start)..a.end.min(b.end));
    common.map(|it| (!it.is_empty()).then_some(it)).collect()
}

fn cropped(step: &Step, start: &[usize], extents: &[usize]) -> Step {
    let source = |source: &Source| match source {
        Source::View(view) => Source::View(view.cropped(&step.shape, start, extents)),
        scalar => scalar.clone(),
    };
    Step {
        shape: extents.iter().copied().filter(|&it| it != 1).collect(),
        sources: step.sources.iter().map(source).collect(),
        target: step.target.cropped(&step.shape, start, extents),
        access: if extents == &step.shape[..] {
            step.access
        } else {
            Access::Update
        },
        ..*step
    }
}

impl Window {
    /// Rewrites the window if that spares a joined array from being stored, and then returns where the
    /// `chosen` steps now are.
    pub(super) fn split_at_joins(
        &mut self,
        chosen: StepSet,
        liveness: &Liveness,
    ) -> Option<StepSet> {
        let is_piece = |&position: &usize| {
            let step = self.step(position);
            let run = if step.target.strides.last().is_none_or(|&it| it == 1) {
                step.shape.last()
            } else {
                None
            };
            step.access == Access::Update
                && !step.keeps_target
                && step.size() >= LEAST_PER_BOX
                && run >= Some(&LEAST_RUN)
        };
        let mut joined = Vec::<Option<Joined>>::new();
        for position in chosen.iter().filter(is_piece) {
            joined.resize_with(self.uses.len(), || None);
            let slot = slot_of(&self.step(position).target.buffer)?;
            joined[slot] = self.as_joined(slot, chosen, liveness);
        }
        joined.iter().any(Option::is_some).then_some(())?;
        let mut steps = Vec::new();
        for position in liveness.live.iter() {
            let (step, is_computed_once) =
                (self.step(position), self.computed_once.contains(position));
            let mut parts = vec![step.clone()];
            for (place, view) in
                (step.sources.iter().enumerate()).filter_map(|(at, it)| Some((at, it.view()?)))
            {
                if let Some(source) = &joined[slot_of(&view.buffer)?] {
                    source.shows_all_failures(view, &step.shape).then_some(())?;
                    for part in std::mem::take(&mut parts) {
                        source.split(&part, place, &mut parts)?;
                    }
                }
            }
            let target = slot_of(&step.target.buffer)?;
            if parts.len() > 1 && joined[target].is_none() && !liveness.outlives(position, &chosen)
            {
                // Were a temporary stored instead, nothing would have been gained.
                joined[target] = Some(self.as_joined(target, chosen, liveness)?);
            }
            if let Some(result) = &mut joined[target] {
                parts
                    .iter_mut()
                    .try_for_each(|part| result.take_piece(part))?;
            }
            (parts.len() <= (step.size() / LEAST_PER_BOX).max(1)
                && steps.len() + parts.len() <= MAX_STEPS)
                .then_some(())?;
            steps.extend(parts.into_iter().map(|step| Taken {
                step,
                position,
                is_computed_once,
                is_read_through_views: false,
            }));
        }
        self.take_all();
        Some(self.refill(steps, chosen))
    }

    /// The buffer with no pieces yet, if it is a temporary that is complete before it is read, and all of
    /// whose readers can be split.
    fn as_joined(&self, slot: usize, chosen: StepSet, liveness: &Liveness) -> Option<Joined> {
        let uses = &self.uses[slot];
        let (writers, readers) = (uses.writers, uses.readers & liveness.live);
        let dtype = self.step(writers.iter().next()?).target.dtype;
        let can_split = |it: &Step| it.can_run_in_parts() && !it.is_indirect() && !it.keeps_target;
        let is_own = |view: &&View| slot_of(&view.buffer) == Some(slot);
        let can_write = |it: usize| self.step(it).reduced.is_empty() && !self.step(it).keeps_target;
        let is_temporary = (writers | readers) - chosen == StepSet::EMPTY
            && uses.buffer.queue().is_none()
            && writers.iter().next_back() < readers.iter().next()
            && writers
                .iter()
                .all(|it| can_write(it) && !liveness.outlives(it, &chosen))
            && readers.iter().all(|it| can_split(self.step(it)));
        is_temporary.then_some(())?;
        let mut grid = vec![1];
        for step in (writers | readers).iter().map(|it| self.step(it)) {
            for view in step.reads().chain([&step.target]).filter(is_own) {
                (view.dtype == dtype).then_some(())?;
                grid.extend(view.strides_over(&step.shape).iter().map(|it| it.abs()));
            }
        }
        grid.sort_unstable_by(|a, b| b.cmp(a));
        grid.dedup();
        let size = uses.buffer.bytes / dtype.size();
        let is_nested =
            grid.is_sorted_by(|a, b| *b > 0 && a % b == 0) && size.is_multiple_of(grid[0] as usize);
        is_nested.then(|| Joined {
            grid: grid.into(),
            size,
            pieces: Vec::new(),
        })
    }
}
