//! Operators that cut parts out of an array.

use ndweave_array::{Array, Index, Storage, sparse};
use ndweave_layout::{
    AxisSet, Dim, Dims, Result, Scalar, Slice, Tuple, ensure, resolve_axis, rules,
};
use smallvec::smallvec;

use super::{DATA, Ints, PAIR};
use crate::attribute::attributes;
use crate::legacy::is_np_shape;
use crate::operator::{Metas, define};
use crate::{Meta, Operator, Outputs};

type Bounds = Dims<Option<i64>>;

attributes! {
    Window { begin: Bounds, end: Bounds, step: Bounds = "()" }
    FillWindow { scalar: Scalar = "0", begin: Bounds, end: Bounds, step: Bounds = "()" }
    SliceAxis { axis: isize, begin: Option<i64>, end: Option<i64> }
    SliceLike { axes: Ints = "()" }
    Split { num_outputs: usize, axis: isize = "1", squeeze_axis: bool = "False" }
    SplitAt { indices: Ints, axis: isize = "1", squeeze_axis: bool = "False", sections: usize = "0" }
}

fn sliced(extent: Dim, range: Slice) -> Result<Dim> {
    range
        .resolve(extent.0.unwrap_or(0))
        .map(|(_, length)| Dim(extent.0.and(Some(length))))
}

impl Window {
    fn ranges(&self) -> impl Iterator<Item = Slice> {
        let step = |axis: usize| self.step.get(axis).copied().flatten().unwrap_or(1);
        (0..self.begin.len()).map(move |axis| Slice {
            start: self.begin[axis],
            stop: self.end[axis],
            step: step(axis),
        })
    }

    fn rule(&self, x: &Meta) -> Result<Meta> {
        let counts = [self.begin.len(), self.end.len(), self.step.len()];
        let agree = counts[0] == counts[1] && [0, counts[0]].contains(&counts[2]);
        ensure!(
            agree,
            Value,
            "`begin`, `end` and any `step` must be equally long, but have the lengths {}",
            Tuple(&counts)
        );
        x.reshaped(|dims| {
            ensure!(
                counts[0] <= dims.len(),
                Shape,
                "{} ranges are too many for the shape {}",
                counts[0],
                Tuple(dims)
            );
            let mut shape = Dims::from_slice(dims);
            for (extent, range) in shape.iter_mut().zip(self.ranges()) {
                *extent = sliced(*extent, range)?;
            }
            Ok(shape)
        })
    }

    fn view(&self, x: &Array) -> Result<Array> {
        x.index(&self.ranges().map(Index::Slice).collect::<Vec<_>>())
    }

    /// In MXNet, only a csr matrix that is sliced without steps stays sparse.
    fn read(&self, x: &Array) -> Result<Array> {
        if !x.is_sparse() {
            return self.view(x);
        }
        let part = sparse::slice(x, &self.ranges().collect::<Vec<_>>())?;
        match self.ranges().all(|range| range.step == 1) {
            true => crate::sparse::only_csr(part),
            false => part.into_storage(Storage::Dense),
        }
    }

    /// A copy of `x` whose window `write` has changed.
    fn edited(&self, x: &Array, write: impl FnOnce(Array) -> Result<()>) -> Result<Array> {
        let copy = x.copy()?;
        write(self.view(&copy)?)?;
        Ok(copy)
    }
}

impl FillWindow {
    fn window(&self) -> Window {
        Window {
            begin: self.begin.clone(),
            end: self.end.clone(),
            step: self.step.clone(),
        }
    }
}

impl SliceAxis {
    fn range(&self) -> Slice {
        Slice {
            start: self.begin,
            stop: self.end,
            step: 1,
        }
    }

    fn rule(&self, dims: &[Dim]) -> Result<Dims<Dim>> {
        let (axis, mut shape) = (resolve_axis(self.axis, dims.len())?, Dims::from_slice(dims));
        for (bound, extent) in [self.begin, self.end]
            .into_iter()
            .flatten()
            .filter_map(|bound| Some((bound, dims[axis].0?)))
        {
            let fits = bound.unsigned_abs() <= extent as u64;
            ensure!(
                fits,
                Index,
                "the bound {bound} is outside axis {axis}, which has length {extent}; None means its end"
            );
        }
        shape[axis] = sliced(dims[axis], self.range())?;
        Ok(shape)
    }
}

impl SliceLike {
    fn rule(&self, dims: &[Dim], like: &[Dim]) -> Result<Dims<Dim>> {
        let shapes = (Tuple(dims), Tuple(like));
        let has_axes = !self.axes.is_empty() || dims.len() == like.len();
        ensure!(
            has_axes,
            Shape,
            "{} and {} differ in rank, so give `axes`",
            shapes.0,
            shapes.1
        );
        let axes = if self.axes.is_empty() {
            AxisSet::all(dims.len())
        } else {
            AxisSet::resolve(&self.axes, dims.len())?
        };
        let mut shape = Dims::from_slice(dims);
        for axis in axes.iter() {
            shape[axis] = like[resolve_axis(axis as isize, like.len())?];
            let fits = shape[axis]
                .0
                .zip(dims[axis].0)
                .is_none_or(|(part, whole)| part <= whole);
            ensure!(
                fits,
                Shape,
                "{} is shorter than {} on axis {axis}",
                shapes.0,
                shapes.1
            );
        }
        Ok(shape)
    }
}

/// The rule for a part of `x` whose extent along `axis` is given by `length`.
fn part(
    x: &Meta,
    axis: isize,
    squeeze: bool,
    length: impl FnOnce(Dim) -> Result<Dim>,
) -> Result<Meta> {
    x.reshaped(|dims| {
        let (at, mut shape) = (resolve_axis(axis, dims.len())?, Dims::from_slice(dims));
        shape[at] = length(dims[at])?;
        if squeeze {
            rules::squeezed(&shape, Some(&[axis]))
        } else {
            Ok(shape)
        }
    })
}

fn equal_parts(x: &Meta, count: usize, axis: isize, squeeze: bool) -> Result<Metas> {
    rules::part(Dim::UNKNOWN, count)?;
    Ok(smallvec![part(x, axis, squeeze, |extent| rules::part(extent, count))?; count])
}

impl SplitAt {
    /// Each index starts a part.
    fn ranges(&self) -> impl Iterator<Item = Slice> {
        let bound = |at: usize| self.indices.get(at).map(|&index| index as i64);
        (0..self.indices.len()).map(move |at| Slice {
            start: bound(at),
            stop: bound(at + 1),
            step: 1,
        })
    }

    fn sideways(&self, rank: usize) -> Self {
        Self {
            axis: isize::from(rank > 1),
            indices: self.indices.clone(),
            ..*self
        }
    }

    /// MXNet's `np.array_split` is this operator, so under NumPy's shapes the first few sections may
    /// be one longer than the rest.
    fn uneven(&self, length: usize, section: usize) -> Slice {
        let start = |section: usize| {
            section * (length / self.sections) + section.min(length % self.sections)
        };
        (start(section)..start(section + 1)).into()
    }

    fn rule(&self, x: &[Meta]) -> Result<Metas> {
        if self.sections > 0 && is_np_shape() {
            rules::part(Dim::UNKNOWN, self.sections)?;
            let length = |section| {
                move |extent: Dim| sliced(extent, self.uneven(extent.0.unwrap_or(0), section))
            };
            return (0..self.sections)
                .map(|at| part(&x[0], self.axis, self.squeeze_axis, length(at)))
                .collect();
        } else if self.sections > 0 || self.indices.is_empty() {
            return equal_parts(&x[0], self.sections, self.axis, self.squeeze_axis);
        }
        self.ranges()
            .map(|range| {
                part(&x[0], self.axis, self.squeeze_axis, |extent| {
                    sliced(extent, range)
                })
            })
            .collect()
    }

    fn run(&self, x: &[&Array]) -> Result<Outputs> {
        if self.sections > 0 {
            let length = x[0].shape()[resolve_axis(self.axis, x[0].ndim())?];
            let section = |at| x[0].slice_axis(self.axis, self.uneven(length, at));
            return (0..self.sections).map(section).collect();
        }
        self.ranges()
            .map(|range| x[0].slice_axis(self.axis, range))
            .collect()
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(
            &["slice", "crop"],
            DATA,
            "A copy of `data[begin:end:step]` on the leading axes.",
        )
        .method()
        .sparse()
        .example("x, (0, 1), (2, None)", "[[2.0], [4.0]]")
        .one(|a: &Window, x| a.rule(&x[0]), |a, x, _| a.read(x[0])),
        define(
            &["slice_axis"],
            DATA,
            "A copy of the range from `begin` to `end` along `axis`.",
        )
        .method()
        .sparse()
        .example("x, axis=1, begin=1, end=None", "[[2.0], [4.0]]")
        .one(
            |a: &SliceAxis, x| x[0].reshaped(|dims| a.rule(dims)),
            |a, x, _| {
                x[0].slice_axis(a.axis, a.range())?
                    .into_storage(Storage::Dense)
            },
        ),
        define(
            &["slice_like"],
            &["data", "shape_like"],
            "The leading part of `data` that is as long as `shape_like` on `axes`, or on all.",
        )
        .method()
        .example("x, x[:1]", "[[1.0, 2.0]]")
        .one(
            |a: &SliceLike, x| x[0].reshaped_with(&x[1], |dims, like| a.rule(dims, like)),
            |_, x, shape| {
                x[0].index(
                    &shape
                        .iter()
                        .map(|&extent| (..extent).into())
                        .collect::<Vec<_>>(),
                )
            },
        ),
        define(
            &["_slice_assign", "_crop_assign"],
            PAIR,
            "`lhs` with `rhs` in place of a slice.",
        )
        .one(
            |a: &Window, x| a.rule(&x[0])?.unified(&x[1]).map(|_| x[0].clone()),
            |a, x, _| a.edited(x[0], |window| window.assign(x[1])),
        ),
        define(
            &["_slice_assign_scalar", "_crop_assign_scalar"],
            DATA,
            "`data` with a slice set to `scalar`.",
        )
        .one(
            |a: &FillWindow, x| a.window().rule(&x[0]).map(|_| x[0].clone()),
            |a, x, _| a.window().edited(x[0], |window| window.fill(a.scalar)),
        ),
        define(
            &["SliceChannel", "split"],
            DATA,
            "`num_outputs` equal parts along `axis`.",
        )
        .method()
        .example("x, 2, axis=0", "[[[1.0, 2.0]], [[3.0, 4.0]]]")
        .several(
            |a: &Split, x| equal_parts(&x[0], a.num_outputs, a.axis, a.squeeze_axis),
            |a, x| Ok(x[0].split(a.num_outputs, a.axis)?.into()),
        ),
        define(
            &["_split_v2", "_npi_dsplit"],
            DATA,
            "The parts that start at `indices` along `axis`, or `sections` equal ones.",
        )
        .several(SplitAt::rule, SplitAt::run),
        define(
            &["_npi_hsplit"],
            DATA,
            "As `_split_v2`, along the second axis or else the only one.",
        )
        .several(
            |a: &SplitAt, x| a.sideways(x[0].shape.dims().map_or(0, <[_]>::len)).rule(x),
            |a, x| a.sideways(x[0].ndim()).run(x),
        ),
    ]
}
