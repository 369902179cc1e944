//! Operators that insert, delete or replace elements, and differences of neighbours.

use ndweave_array::{Array, Index, IndexMode, Operand, with_device};
use ndweave_layout::{
    DType, Dim, Dims, Extent, Result, Scalar, Slice, ensure, error, resolve_axis, rules,
};
use smallvec::smallvec;

use super::{A, values_of};
use crate::attribute::attributes;
use crate::operator::define;
use crate::table::elementwise::alike;
use crate::table::order::{along, along_rule};
use crate::{Arity, Meta, Operator};

attributes! {
    Delete { start: Option<i64> = "None", stop: Option<i64> = "None", step: Option<i64> = "None", int_ind: Option<i64> = "None", axis: Option<isize> = "None" }
    Insert {
        val: Option<Scalar> = "None", start: Option<i64> = "None", stop: Option<i64> = "None", step: Option<i64> = "None",
        int_ind: Option<i64> = "None", axis: Option<isize> = "None",
    }
    Diff { n: usize = "1", axis: isize = "-1" }
    FlatDiff {
        to_begin_arr_given: bool = "False", to_end_arr_given: bool = "False",
        to_begin_scalar: Option<Scalar> = "None", to_end_scalar: Option<Scalar> = "None",
    }
    MaskedNumber { value: Scalar, start_axis: usize = "0" }
    MaskedArray { start_axis: usize = "0" }
}

/// A list that is as long as an axis, which an array without elements may have in any length.
fn list<T>(length: usize, item: impl FnMut(usize) -> T) -> Result<Vec<T>> {
    let mut items = Vec::new();
    let refusal = |_| error!(OutOfMemory, "there is no memory for {length} positions");
    items.try_reserve_exact(length).map_err(refusal)?;
    items.extend((0..length).map(item));
    Ok(items)
}

/// NumPy's `obj`: some positions on an axis.
enum Positions<T> {
    One(i64),
    Range(Slice),
    Listed(T),
}

impl<'a, T> Positions<&'a T> {
    fn new(
        one: Option<i64>,
        [start, stop, step]: [Option<i64>; 3],
        listed: Option<&'a T>,
    ) -> Result<Self> {
        match (one, step, listed) {
            (Some(one), None, None) => Ok(Self::One(one)),
            (None, Some(step), None) => Ok(Self::Range(Slice { start, stop, step })),
            (None, None, Some(listed)) => Ok(Self::Listed(listed)),
            _ => Err(error!(
                Argument,
                "give the positions as one of `int_ind`, a slice with a `step`, and the array `obj`"
            )),
        }
    }
}

impl Positions<&Meta> {
    fn count(&self, extent: Dim) -> Result<Dim> {
        Ok(match self {
            Self::One(_) => 1.into(),
            Self::Range(range) => Dim(extent.0.and(Some(range.resolve(extent.0.unwrap_or(0))?.1))),
            Self::Listed(listed) => listed.shape.dims().map_or(Dim::UNKNOWN, rules::size),
        })
    }
}

impl Positions<&&Array> {
    /// The positions on an axis of this length. Each must be less than `limit`.
    fn resolve(&self, length: usize, limit: usize) -> Result<Vec<usize>> {
        let given = match self {
            Self::One(one) => vec![*one],
            Self::Range(range) => {
                let (start, count) = range.resolve(length)?;
                list(count, |at| start as i64 + at as i64 * range.step)?
            }
            Self::Listed(listed) => values_of(listed)?,
        };
        let resolve = |position: i64| {
            let from_start = if position < 0 {
                position + length as i64
            } else {
                position
            };
            let resolved = usize::try_from(from_start).ok().filter(|&it| it < limit);
            resolved.ok_or_else(|| {
                error!(
                    Index,
                    "position {position} is outside an axis of length {length}"
                )
            })
        };
        given.into_iter().map(resolve).collect()
    }
}

fn take(values: &Array, positions: impl Iterator<Item = usize>, axis: isize) -> Result<Array> {
    let positions: Vec<_> = positions.map(|it| it as i64).collect();
    let positions = with_device(values.device(), || {
        Array::from_slice(&positions, &[positions.len()])
    })?;
    values.take(&positions, axis, IndexMode::Clip)
}

impl Delete {
    fn positions<'a, T>(&self, x: &'a [T]) -> Result<Positions<&'a T>> {
        Positions::new(self.int_ind, [self.start, self.stop, self.step], x.get(1))
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let positions = self.positions(x)?;
        let left = |extent: Dim| match positions {
            // Some of them may be the same.
            Positions::Listed(_) => Ok(Dim::UNKNOWN),
            _ => Ok(extent.zip(positions.count(extent)?, usize::saturating_sub)),
        };
        Ok(along_rule(&x[0], self.axis, left)?.0)
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let (values, axis) = along(x[0], self.axis)?;
        let length = values.shape()[resolve_axis(axis, values.ndim())?];
        let mut is_kept = list(length, |_| true)?;
        (self.positions(x)?.resolve(length, length)?.into_iter())
            .for_each(|at| is_kept[at] = false);
        take(&values, (0..length).filter(|&at| is_kept[at]), axis)
    }
}

impl Insert {
    /// The new values, unless they are the number `val`, and their positions.
    fn operands<'a, T>(&self, x: &'a [T]) -> Result<(Option<&'a T>, Positions<&'a T>)> {
        let mut rest = x[1..].iter();
        let missing = || {
            error!(
                Argument,
                "give the new values as `val` or as the array `values`"
            )
        };
        let values = self
            .val
            .is_none()
            .then(|| rest.next().ok_or_else(missing))
            .transpose()?;
        Ok((
            values,
            Positions::new(
                self.int_ind,
                [self.start, self.stop, self.step],
                rest.next(),
            )?,
        ))
    }

    fn rank_and_axis(&self, rank: usize) -> Result<(usize, usize)> {
        let rank = if self.axis.is_some() { rank } else { 1 };
        Ok((rank, resolve_axis(self.axis.unwrap_or(0), rank)?))
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let (values, positions) = self.operands(x)?;
        let longer = |extent: Dim| {
            let (rank, axis) = self.rank_and_axis(x[0].shape.dims().map_or(0, <[_]>::len))?;
            let count = positions.count(extent)?;
            let new = values.map_or(Some(&[][..]), |it| it.shape.dims());
            let is_scalar = match positions {
                Positions::Listed(listed) => listed.shape.dims().map(<[_]>::is_empty),
                _ => Some(matches!(positions, Positions::One(_))),
            };
            // One position takes any number of slices.
            let added = match (count.0, new.zip(is_scalar)) {
                (Some(1), Some((new, is_scalar))) => {
                    let at = if is_scalar { 0 } else { axis };
                    (at + new.len())
                        .checked_sub(rank)
                        .map_or(1.into(), |at| new[at])
                }
                (Some(1), None) => Dim::UNKNOWN,
                _ => count,
            };
            Ok(extent.plus(added))
        };
        Ok(along_rule(&x[0], self.axis, longer)?.0)
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        let (values, positions) = self.operands(x)?;
        let (old, _) = along(x[0], self.axis)?;
        let (rank, axis) = self.rank_and_axis(old.ndim())?;
        let length = old.shape()[axis];
        let mut new = match values {
            Some(values) => values.astype(old.dtype())?,
            None => filled(&old, &[], self.val.unwrap_or(0.into()))?,
        };
        new = new.reshape(&rules::tiled(new.shape(), &vec![1; rank]))?;
        if matches!(positions, Positions::One(_))
            || matches!(positions, Positions::Listed(it) if it.ndim() == 0)
        {
            new = new.move_axis(0, axis as isize)?;
        }
        let mut added = shape.to_vec();
        added[axis] -= length;
        let joined = Array::concatenate(&[old, new.broadcast_to(&added)?], axis as isize)?;
        // Each new slice goes before the old one at its position, and after earlier new ones there.
        let places = positions.resolve(length, length + 1)?;
        let mut order = list(shape[axis], |at| at)?;
        order.sort_by_key(|&at| {
            at.checked_sub(length)
                .map_or((at, 1), |at| (places[at % places.len()], 0))
        });
        take(&joined, order.into_iter(), axis as isize)
    }
}

fn filled(like: &Array, shape: &[usize], value: Scalar) -> Result<Array> {
    with_device(like.device(), || Array::full(shape, value, like.dtype()))
}

impl FlatDiff {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let needed = 1 + usize::from(self.to_begin_arr_given) + usize::from(self.to_end_arr_given);
        ensure!(
            x.len() == needed,
            Argument,
            "its attributes call for {needed} arrays, not {}",
            x.len()
        );
        ensure!(
            !(self.to_begin_arr_given && self.to_begin_scalar.is_some()
                || self.to_end_arr_given && self.to_end_scalar.is_some()),
            Argument,
            "give each end as an array or as a number, not as both"
        );
        let size = |it: &Meta| it.shape.dims().map_or(Dim::UNKNOWN, rules::size);
        let numbers = [self.to_begin_scalar, self.to_end_scalar]
            .iter()
            .flatten()
            .count();
        let inner = size(&x[0])
            .zip(1.into(), usize::saturating_sub)
            .plus(numbers.into());
        let shape: Dims<Dim> = smallvec![x[1..].iter().map(size).fold(inner, Dim::plus)];
        Ok(Meta {
            shape: shape.into(),
            dtype: x[0].dtype,
        })
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let flat = |it: &Array| it.reshape(&[it.size()])?.into_dtype(x[0].dtype());
        let number = |it: Option<Scalar>| it.map(|value| filled(x[0], &[1], value));
        let parts = [
            self.to_begin_arr_given.then(|| flat(x[1])),
            number(self.to_begin_scalar),
            Some(flat(x[0])?.diff(1, 0)),
            number(self.to_end_scalar),
            self.to_end_arr_given.then(|| flat(x[x.len() - 1])),
        ];
        Array::concatenate(&parts.into_iter().flatten().collect::<Result<Vec<_>>>()?, 0)
    }
}

fn assign_masked(x: &[&Array], start_axis: usize, value: Operand<'_>) -> Result<Array> {
    ensure!(
        start_axis <= x[0].ndim(),
        Axis,
        "`start_axis` is {start_axis}, but the data has {} axes",
        x[0].ndim()
    );
    let mut index = vec![Index::from(..); start_axis];
    index.push(Index::Array(x[1].astype(DType::Bool)?));
    let result = x[0].copy()?;
    result.assign_at(&index, value).map(|()| result)
}

pub(super) fn definitions() -> Vec<Operator> {
    let insert = |names, inputs| {
        define(names, inputs, "NumPy's `insert`.")
            .arity(Arity::Optional(1))
            .one(Insert::rule, Insert::run)
    };
    vec![
        define(&["_npi_delete"], &["arr", "obj"], "NumPy's `delete`.").arity(Arity::Optional(1)).one(Delete::rule, Delete::run),
        insert(&["_npi_insert_scalar"], &["arr", "values"]),
        insert(&["_npi_insert_slice"], &["arr", "values"]),
        insert(&["_npi_insert_tensor"], &["arr", "values", "obj"]),
        define(&["_npi_diff"], A, "NumPy's `diff`.").one(
            |a: &Diff, x| Ok(along_rule(&x[0], Some(a.axis), |extent| Ok(extent.zip(a.n.into(), usize::saturating_sub)))?.0),
            |a, x, _| x[0].diff(a.n, a.axis),
        ),
        define(&["_npi_ediff1d"], &["input1", "input2", "input3"], "NumPy's `ediff1d`.").arity(Arity::Optional(2)).one(FlatDiff::rule, FlatDiff::run),
        define(&["_npi_boolean_mask_assign_scalar"], &["data", "mask"], "`data` with a number where `mask` is true. The mask's first axis is `start_axis` of the data.")
            .one(alike, |a: &MaskedNumber, x, _| assign_masked(x, a.start_axis, a.value.into())),
        define(&["_npi_boolean_mask_assign_tensor"], &["data", "mask", "value"], "`data` with `value` where `mask` is true. The mask's first axis is `start_axis` of the data.")
            .one(alike, |a: &MaskedArray, x, _| assign_masked(x, a.start_axis, x[2].into())),
    ]
}
