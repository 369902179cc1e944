//! Sorting, extremes and running sums.

use ndweave_array::{Array, Order};
use ndweave_layout::{AxisSet, DType, Dim, Dims, Result, resolve_axis, rules};
use smallvec::smallvec;

use super::DATA;
use super::reduce::total_dtype;
use crate::attribute::{attributes, choices};
use crate::legacy::{at_least_one_axis, position_dtype};
use crate::operator::{Metas, define};
use crate::{Meta, Operator, Outputs};

choices! {
    Returned { Both = "both", Indices = "indices", Mask = "mask", Value = "value" }
}

attributes! {
    Extreme { axis: Option<isize> = "None", keepdims: bool = "False" }
    Sort { axis: Option<isize> = "-1", is_ascend: bool = "True" }
    ArgSort { axis: Option<isize> = "-1", is_ascend: bool = "True", dtype: DType = "float32" }
    TopK { axis: Option<isize> = "-1", k: i64 = "1", ret_typ: Returned = "indices", is_ascend: bool = "False", dtype: DType = "float32" }
    CumSum { axis: Option<isize> = "None", dtype: Option<DType> = "None" }
}

/// With no axis, these operators work on the flattened array.
pub(super) fn along(array: &Array, axis: Option<isize>) -> Result<(Array, isize)> {
    axis.map_or_else(
        || Ok((array.reshape(&[array.size()])?, 0)),
        |axis| Ok((array.clone(), axis)),
    )
}

/// The rule for [`along`]: the shape with `change` applied to that axis, and the axis's old length.
pub(super) fn along_rule(
    x: &Meta,
    axis: Option<isize>,
    change: impl FnOnce(Dim) -> Result<Dim>,
) -> Result<(Meta, Dim)> {
    let mut length = Dim::UNKNOWN;
    let meta = x.reshaped(|dims| {
        let mut dims = if axis.is_some() {
            Dims::from_slice(dims)
        } else {
            smallvec![rules::size(dims)]
        };
        let axis = resolve_axis(axis.unwrap_or(0), dims.len())?;
        (length, dims[axis]) = (dims[axis], change(dims[axis])?);
        Ok(dims)
    })?;
    Ok((meta, length))
}

fn order(ascending: bool) -> Order {
    if ascending {
        Order::Ascending
    } else {
        Order::Descending
    }
}

fn extreme_rule(x: &Meta, axis: Option<isize>, keepdims: bool) -> Result<Meta> {
    let (_, length) = along_rule(x, axis, Ok)?;
    let meta = x.reshaped(|dims| {
        let axes = axis.map_or(Ok(AxisSet::all(dims.len())), |axis| {
            AxisSet::resolve(&[axis], dims.len())
        })?;
        Ok(at_least_one_axis(rules::reduced(dims, axes, keepdims)))
    })?;
    Ok(meta.retyped(|dtype| position_dtype(dtype, length)))
}

fn extreme(
    names: &'static [&'static str],
    summary: &'static str,
    find: fn(&Array, isize) -> Result<Array>,
) -> Operator {
    define(names, DATA, summary).method().one(
        |a: &Extreme, x| extreme_rule(&x[0], a.axis, a.keepdims),
        move |a, x, _| along(x[0], a.axis).and_then(|(x, axis)| find(&x, axis)),
    )
}

impl TopK {
    /// A `k` below 1 means the whole axis.
    fn count(&self) -> Option<usize> {
        usize::try_from(self.k).ok().filter(|&k| k > 0)
    }

    fn rule(&self, x: &[Meta]) -> Result<Metas> {
        let kept = |length| {
            self.count()
                .map_or(Ok(length), |k| rules::chosen(length, k).map(|()| k.into()))
        };
        let (values, length) = along_rule(&x[0], self.axis, kept)?;
        let positions = values.clone().of(position_dtype(self.dtype, length));
        Ok(match self.ret_typ {
            Returned::Both => smallvec![values, positions],
            Returned::Indices => smallvec![positions],
            Returned::Mask => smallvec![x[0].clone()],
            Returned::Value => smallvec![values],
        })
    }

    fn run(&self, x: &[&Array]) -> Result<Outputs> {
        let (x, axis) = along(x[0], self.axis)?;
        let k = self
            .count()
            .unwrap_or(x.shape()[resolve_axis(axis, x.ndim())?]);
        let (values, positions) = x.topk(k, axis, order(self.is_ascend))?;
        Ok(match self.ret_typ {
            Returned::Both => smallvec![values, positions],
            Returned::Indices => smallvec![positions],
            Returned::Value => smallvec![values],
            Returned::Mask => {
                let mask = x.full_like(0)?;
                mask.put_along_axis(&positions, 1, axis)?;
                smallvec![mask]
            }
        })
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        extreme(&["argmax"], "The position of the first greatest value along `axis`, in the input's dtype if that can hold it.", Array::argmax),
        extreme(&["argmin"], "The position of the first least value along `axis`, in the input's dtype if that can hold it.", Array::argmin),
        define(&["argmax_channel"], DATA, "`argmax` along axis 1.")
            .method()
            .example("x", "[1.0, 1.0]").one(|_: &(), x| extreme_rule(&x[0], Some(1), false), |_, x, _| x[0].argmax(1)),
        define(&["sort"], DATA, "The values in order along `axis`, with NaN as the greatest.").method().example("x, is_ascend=False", "[[2.0, 1.0], [4.0, 3.0]]").one(
            |a: &Sort, x| Ok(along_rule(&x[0], a.axis, Ok)?.0),
            |a, x, _| along(x[0], a.axis).and_then(|(x, axis)| x.sort(axis, order(a.is_ascend))),
        ),
        define(&["argsort"], DATA, "The positions that put `axis` in order. Equal values keep their order.").method().example("-x", "[[1.0, 0.0], [1.0, 0.0]]").one(
            |a: &ArgSort, x| along_rule(&x[0], a.axis, Ok).map(|(meta, length)| meta.of(position_dtype(a.dtype, length))),
            |a, x, _| along(x[0], a.axis).and_then(|(x, axis)| x.argsort(axis, order(a.is_ascend))),
        ),
        define(&["topk"], DATA, "The `k` greatest values along `axis`, or the least: their positions, the values, both, or a mask.")
            .method()
            .example("x, k=1, ret_typ='both'", "[[[2.0], [4.0]], [[1.0], [1.0]]]").several(TopK::rule, TopK::run),
        define(&["_np_cumsum", "cumsum"], &["a"], "The running sums along `axis`, or of the flattened array.").method().example("x, axis=1", "[[1.0, 3.0], [3.0, 7.0]]").one(
            |a: &CumSum, x| Ok(Meta { dtype: a.dtype.or(x[0].dtype.map(total_dtype)), ..along_rule(&x[0], a.axis, Ok)?.0 }),
            |a, x, _| along(x[0], a.axis).and_then(|(values, axis)| values.into_dtype(a.dtype.unwrap_or(x[0].dtype()))?.cumsum(axis)),
        ),
    ]
}
