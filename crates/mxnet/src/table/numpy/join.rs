//! Operators that join arrays, give them more axes, or put a border around them.

use ndweave_array::{Array, Axes, Padding};
use ndweave_layout::{Dim, Dims, Extent, Result, Scalar, ensure, error, resolve_axis, rules};
use smallvec::smallvec;

use super::of_all;
use crate::attribute::{Attributes, attributes, choices};
use crate::operator::define;
use crate::table::DATA;
use crate::{Arity, Operator};

choices! {
    Border { Constant = "constant", Edge = "edge", Maximum = "maximum", Minimum = "minimum", Reflect = "reflect", Symmetric = "symmetric" }
    Reflection { Even = "even" }
}

attributes! {
    Concatenate { axis: Option<isize> = "0" }
    Pad { pad_width: String, mode: Border = "constant", constant_value: Scalar = "0", _kind as "reflect_type": Reflection = "even" }
}

/// How an array's shape changes before it is joined.
#[derive(Clone, Copy)]
enum Lift {
    AsItIs,
    Flat,
    /// As NumPy's `atleast_1d`, `atleast_2d` and `atleast_3d` do.
    AtLeast(usize),
    /// A vector becomes a column.
    Column,
}

impl Lift {
    fn apply<E: Extent>(self, dims: &[E]) -> Dims<E> {
        let one = E::from(1);
        match (self, dims) {
            (Self::Flat, _) => smallvec![rules::size(dims)],
            (Self::AtLeast(rank), []) => smallvec![one; rank],
            (Self::AtLeast(2), &[length]) => smallvec![one, length],
            (Self::AtLeast(3), &[length]) => smallvec![one, length, one],
            (Self::AtLeast(3), &[rows, columns]) => smallvec![rows, columns, one],
            (Self::Column, [] | [_]) => smallvec![rules::size(dims), one],
            _ => dims.into(),
        }
    }
}

/// `plan` says from the rank of the first array how to lift each, and along which axis to join them.
fn joining<A: Attributes>(
    names: &'static [&'static str],
    summary: &'static str,
    plan: fn(&A, usize) -> (Lift, isize),
) -> Operator {
    define(names, DATA, summary).arity(Arity::Variadic).one(
        move |a: &A, x| {
            of_all(x, |shapes| {
                let (lift, axis) = plan(a, shapes[0].len());
                let first = lift.apply(shapes[0]);
                resolve_axis(axis, first.len())?;
                (shapes[1..].iter()).try_fold(first, |all, next| {
                    rules::joined(&all, &lift.apply(next), axis)
                })
            })
        },
        move |a, x, _| {
            let (lift, axis) = plan(a, x[0].ndim());
            let parts = x.iter().map(|it| it.reshape(&lift.apply(it.shape())));
            Array::concatenate(&parts.collect::<Result<Vec<_>>>()?, axis)
        },
    )
}

fn at_least(names: &'static [&'static str], rank: usize) -> Operator {
    define(
        names,
        &["arys"],
        "Each array, with axes of length 1 added as NumPy adds them.",
    )
    .arity(Arity::Variadic)
    .several(
        move |_: &(), x| {
            x.iter()
                .map(|it| it.reshaped(|dims| Ok(Lift::AtLeast(rank).apply(dims))))
                .collect()
        },
        |_, x| Ok(x.iter().copied().cloned().collect()),
    )
}

impl Pad {
    /// The text has a pair of widths for each axis, or one pair for all, in any brackets.
    fn widths(&self, rank: usize) -> Result<Vec<(usize, usize)>> {
        let words = self
            .pad_width
            .split(|it: char| "()[], ".contains(it))
            .filter(|it| !it.is_empty());
        let numbers = words
            .map(|it| it.parse().ok())
            .collect::<Option<Vec<usize>>>();
        let numbers = numbers
            .filter(|it| it.len() == 2 || it.len() == 2 * rank)
            .ok_or_else(|| {
                error!(
                    Value,
                    "`pad_width` needs two counts for each of the {rank} axes, not {}",
                    self.pad_width
                )
            })?;
        Ok(numbers
            .chunks(2)
            .cycle()
            .take(rank)
            .map(|pair| (pair[0], pair[1]))
            .collect())
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let widths = self.widths(x[0].ndim())?;
        match self.mode {
            Border::Constant => x[0].pad(&widths, Padding::Constant(self.constant_value)),
            Border::Edge => x[0].pad(&widths, Padding::Edge),
            Border::Reflect => x[0].pad(&widths, Padding::Reflect),
            Border::Symmetric => x[0].pad(&widths, Padding::Symmetric),
            Border::Maximum => pad_with(x[0], &widths, Array::max),
            Border::Minimum => pad_with(x[0], &widths, Array::min),
        }
    }

    fn rule(&self, dims: &[Dim]) -> Result<Dims<Dim>> {
        rules::padded(dims, &self.widths(dims.len())?)
    }
}

/// Pads each axis in turn with a statistic of each line along it.
fn pad_with(
    x: &Array,
    widths: &[(usize, usize)],
    statistic: fn(&Array, Axes) -> Result<Array>,
) -> Result<Array> {
    ensure!(
        x.size() > 0,
        Value,
        "an empty array has no values to pad with; use a constant"
    );
    (0..)
        .zip(widths)
        .try_fold(x.clone(), |x, (axis, &(before, after))| {
            let border = statistic(&x, Axes::from(axis).keepdims())?;
            Array::concatenate(
                &[border.repeat(before, axis)?, x, border.repeat(after, axis)?],
                axis,
            )
        })
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        joining(
            &["_npi_concatenate"],
            "NumPy's `concatenate`.",
            |a: &Concatenate, _| a.axis.map_or((Lift::Flat, 0), |axis| (Lift::AsItIs, axis)),
        ),
        joining(&["_npi_vstack"], "NumPy's `vstack`.", |_: &(), _| {
            (Lift::AtLeast(2), 0)
        }),
        joining(&["_npi_hstack"], "NumPy's `hstack`.", |_: &(), rank| {
            (Lift::AtLeast(1), isize::from(rank > 1))
        }),
        joining(&["_npi_dstack"], "NumPy's `dstack`.", |_: &(), _| {
            (Lift::AtLeast(3), 2)
        }),
        joining(
            &["_npi_column_stack"],
            "NumPy's `column_stack`.",
            |_: &(), _| (Lift::Column, 1),
        ),
        at_least(&["_np_atleast_1d"], 1),
        at_least(&["_np_atleast_2d"], 2),
        at_least(&["_np_atleast_3d"], 3),
        define(&["_npi_pad"], DATA, "NumPy's `pad`.")
            .one(|a: &Pad, x| x[0].reshaped(|dims| a.rule(dims)), Pad::run),
    ]
}
