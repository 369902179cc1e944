//! Operators that give the same elements another shape or order.

use ndweave_array::Array;
use ndweave_layout::{
    AxisSet, Dim, Dims, Extent, Result, Tuple, ensure, error, resolve_axis, rules,
};
use smallvec::smallvec;

use super::A;
use crate::attribute::{attributes, choices};
use crate::operator::define;
use crate::table::elementwise::alike;
use crate::table::rearrange::{diagonal_shape, repeated, unchanged};
use crate::table::reduce::total_dtype;
use crate::table::{DATA, Ints};
use crate::{Meta, Operator};

choices! {
    Order { RowMajor = "C", ColumnMajor = "F" }
}

attributes! {
    Reshape { newshape: Ints, order: Order = "C" }
    Coded { newshape: Ints, reverse: bool = "False", order: Order = "C" }
    SomeAxes { axis: Option<Ints> = "None" }
    Transpose { axes: Option<Ints> = "None" }
    MoveAxis { source: Ints, destination: Ints }
    Roll { shift: Ints, axis: Option<Ints> = "None" }
    Rotate { k: isize = "1", axes: Ints = "(0, 1)" }
    BroadcastTo { shape: Ints = "()" }
    Diagonal { offset: isize = "0", axis1: isize = "0", axis2: isize = "1" }
    Offset { k: isize = "0" }
}

impl Order {
    /// The array, with its elements in such an order that a row-major reshape finishes the job.
    fn apply(self, x: &Array, shape: &[usize]) -> Result<Array> {
        let reversed: Vec<_> = shape.iter().rev().copied().collect();
        match self {
            Self::RowMajor => Ok(x.clone()),
            Self::ColumnMajor => Ok(x.transpose().reshape(&reversed)?.transpose()),
        }
    }
}

/// An extent, or `None` for the -1 that stands for the one to infer.
fn given(code: isize) -> Option<Option<Dim>> {
    (code >= -1).then(|| usize::try_from(code).ok().map(Dim::from))
}

fn bad_codes(codes: &[isize], dims: &[Dim]) -> ndweave_layout::Error {
    error!(
        Shape,
        "the codes {} do not fit the shape {}",
        Tuple(codes),
        Tuple(dims)
    )
}

impl Reshape {
    fn rule(&self, dims: &[Dim]) -> Result<Dims<Dim>> {
        let to: Option<Dims<_>> = self.newshape.iter().map(|&code| given(code)).collect();
        rules::reshaped(dims, &to.ok_or_else(|| bad_codes(&self.newshape, dims))?)
    }
}

impl Coded {
    fn decode(&self, dims: &[Dim]) -> Option<Dims<Option<Dim>>> {
        let (mut dims, mut codes) = (Dims::from_slice(dims), self.newshape.clone());
        if self.reverse {
            dims.reverse();
            codes.reverse();
        }
        let (mut extents, mut codes, mut to) = (dims.into_iter(), codes.into_iter(), Dims::new());
        while let Some(code) = codes.next() {
            match code {
                -2 => to.push(Some(extents.next()?)),
                -3 => _ = extents.next()?.unify(1.into())?,
                -4 => to.extend(extents.by_ref().map(Some)),
                -5 => to.push(Some(extents.next()?.times(extents.next()?))),
                -6 => {
                    let parts = [given(codes.next()?)?, given(codes.next()?)?];
                    to.extend(
                        rules::reshaped(&[extents.next()?], &parts)
                            .ok()?
                            .into_iter()
                            .map(Some),
                    );
                }
                _ => {
                    extents.next();
                    to.push(given(code)?);
                }
            }
        }
        if self.reverse {
            to.reverse();
        }
        Some(to)
    }

    fn rule(&self, dims: &[Dim]) -> Result<Dims<Dim>> {
        rules::reshaped(
            dims,
            &self
                .decode(dims)
                .ok_or_else(|| bad_codes(&self.newshape, dims))?,
        )
    }
}

/// An operator that only reorders the axes, as `order` says for each rank.
fn permutation<T: crate::attribute::Attributes>(
    names: &'static [&'static str],
    summary: &'static str,
    order: fn(&T, usize) -> Result<Ints>,
) -> Operator {
    define(names, A, summary).one(
        move |a: &T, x| x[0].reshaped(|dims| permuted(dims, &order(a, dims.len())?)),
        move |a, x, _| x[0].permute(&order(a, x[0].ndim())?),
    )
}

fn permuted(dims: &[Dim], order: &[isize]) -> Result<Dims<Dim>> {
    Ok(rules::permutation(order, dims.len())?
        .iter()
        .map(|&axis| dims[axis])
        .collect())
}

fn all_axes(rank: usize) -> Ints {
    (0..rank as isize).collect()
}

impl MoveAxis {
    fn order(&self, rank: usize) -> Result<Ints> {
        let (from, to) = (&self.source, &self.destination);
        ensure!(
            from.len() == to.len(),
            Value,
            "the axes {} need one place each, not {}",
            Tuple(from),
            Tuple(to)
        );
        let mut staying = AxisSet::resolve(from, rank)?.complement(rank).iter();
        AxisSet::resolve(to, rank)?;
        let mut order = Dims::from_elem(None, rank);
        for (&from, &to) in from.iter().zip(to) {
            order[resolve_axis(to, rank)?] = Some(from);
        }
        Ok(order
            .into_iter()
            .filter_map(|it| it.or_else(|| Some(staying.next()? as isize)))
            .collect())
    }
}

impl Roll {
    /// Each shift with its axis. Without axes, the array is flat.
    fn steps(&self) -> Result<impl Iterator<Item = (isize, isize)>> {
        let axes = self.axis.as_deref().unwrap_or(&[0]);
        let count = rules::broadcast(&[self.shift.len()], &[axes.len()])?[0];
        Ok(self
            .shift
            .iter()
            .copied()
            .cycle()
            .zip(axes.iter().copied().cycle())
            .take(count))
    }

    fn rule(&self, dims: &[Dim]) -> Result<Dims<Dim>> {
        let rank = if self.axis.is_some() { dims.len() } else { 1 };
        self.steps()?
            .try_for_each(|(_, axis)| resolve_axis(axis, rank).map(drop))?;
        Ok(dims.into())
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let values = if self.axis.is_some() {
            x[0].clone()
        } else {
            x[0].reshape(&[x[0].size()])?
        };
        self.steps()?
            .try_fold(values, |values, (shift, axis)| values.roll(shift, axis))
    }
}

impl Rotate {
    fn rule(&self, dims: &[Dim]) -> Result<Dims<Dim>> {
        let &[first, second] = &self.axes[..] else {
            return Err(error!(
                Value,
                "`axes` must be the two axes of a plane, not {}",
                Tuple(&self.axes)
            ));
        };
        AxisSet::resolve(&self.axes, dims.len())?;
        let mut shape = Dims::from_slice(dims);
        if self.k % 2 != 0 {
            shape.swap(
                resolve_axis(first, dims.len())?,
                resolve_axis(second, dims.len())?,
            );
        }
        Ok(shape)
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let turn = |x: Array, _| {
            x.flip(&self.axes[1..])?
                .swap_axes(self.axes[0], self.axes[1])
        };
        (0..self.k.rem_euclid(4)).try_fold(x[0].clone(), turn)
    }
}

impl BroadcastTo {
    fn rule(&self, dims: &[Dim]) -> Result<Dims<Dim>> {
        let extent = |(at, &code): (usize, &isize)| match code {
            -2 => dims
                .get((at + dims.len()).checked_sub(self.shape.len())?)
                .copied(),
            _ => given(code)?,
        };
        let to: Option<Dims<_>> = self.shape.iter().enumerate().map(extent).collect();
        let to = to.ok_or_else(|| bad_codes(&self.shape, dims))?;
        rules::broadcasts_to(dims, &to).map(|()| to)
    }
}

impl Diagonal {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        x[0].reshaped(|dims| diagonal_shape(dims, self.offset, self.axis1, self.axis2))
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        x[0].diagonal(self.offset, self.axis1, self.axis2)
    }
}

fn triangle_shape(dims: &[Dim]) -> Result<Dims<Dim>> {
    ensure!(
        !dims.is_empty(),
        Shape,
        "an array with no axes has no triangle"
    );
    Ok(if let [length] = dims {
        smallvec![*length; 2]
    } else {
        dims.into()
    })
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["_np_copy"], A, "A copy.").one(alike::<()>, unchanged),
        define(&["_np_reshape"], A, "NumPy's `reshape`, as a copy.")
            .one(|a: &Reshape, x| x[0].reshaped(|dims| a.rule(dims)), |a, x, shape| a.order.apply(x[0], shape)),
        define(&["_npx_reshape", "_npi_reshape"], A, "A copy in another shape. In `newshape`, -1 infers an extent, -2 copies one, -3 drops one of 1, -4 copies the rest, -5 merges two and -6 splits one.")
            .one(|a: &Coded, x| x[0].reshaped(|dims| a.rule(dims)), |a, x, shape| a.order.apply(x[0], shape)),
        define(&["_np_squeeze"], A, "NumPy's `squeeze`.").one(
            |a: &SomeAxes, x| match (&a.axis, x[0].shape.known()) {
                // Any unknown extent may turn out to be 1.
                (None, None) => Ok(Meta { dtype: x[0].dtype, ..Meta::default() }),
                // As in NumPy, an array with no axes may lose its first or its last.
                (Some(axes), Some(shape)) if shape.is_empty() && matches!(axes[..], [-1 | 0]) => Ok(x[0].clone()),
                (axes, _) => x[0].reshaped(|dims| rules::squeezed(dims, axes.as_deref())),
            },
            unchanged,
        ),
        permutation(&["_np_transpose"], "NumPy's `transpose`.", |a: &Transpose, rank| {
            Ok(a.axes.clone().unwrap_or_else(|| all_axes(rank).into_iter().rev().collect()))
        }),
        permutation(&["_np_moveaxis"], "NumPy's `moveaxis`.", MoveAxis::order),
        define(&["_npi_flip"], DATA, "NumPy's `flip`.").one(
            |a: &SomeAxes, x| x[0].reshaped(|dims| AxisSet::resolve(a.axis.as_deref().unwrap_or(&[]), dims.len()).map(|_| dims.into())),
            |a, x, _| x[0].flip(&a.axis.clone().unwrap_or_else(|| all_axes(x[0].ndim()))),
        ),
        define(&["_np_roll"], DATA, "NumPy's `roll`.").one(|a: &Roll, x| x[0].reshaped(|dims| a.rule(dims)), Roll::run),
        define(&["_npi_rot90"], DATA, "NumPy's `rot90`.").one(|a: &Rotate, x| x[0].reshaped(|dims| a.rule(dims)), Rotate::run),
        define(&["_npi_broadcast_to"], &["array"], "NumPy's `broadcast_to`. An extent of -2 is kept.")
            .one(|a: &BroadcastTo, x| x[0].reshaped(|dims| a.rule(dims)), repeated),
        define(&["_np_diagonal"], DATA, "NumPy's `diagonal`.").one(Diagonal::rule, Diagonal::run),
        define(&["_np_trace"], DATA, "NumPy's `trace`.").one(
            |a: &Diagonal, x| Ok(a.rule(x)?.reshaped(|dims| Ok(dims[..dims.len() - 1].into()))?.retyped(total_dtype)),
            |a, x, shape| a.run(x, shape)?.sum(-1),
        ),
        define(&["_np_diagflat"], DATA, "NumPy's `diagflat`.").one(
            |a: &Offset, x| x[0].reshaped(|dims| Ok(smallvec![rules::size(dims).plus(a.k.unsigned_abs().into()); 2])),
            |a, x, _| x[0].reshape(&[x[0].size()])?.diag_embed(a.k),
        ),
        define(&["_npi_tril"], DATA, "NumPy's `tril`.")
            .one(|_: &Offset, x| x[0].reshaped(triangle_shape), |a, x, shape| x[0].broadcast_to(shape)?.tril(a.k as i64)),
    ]
}
