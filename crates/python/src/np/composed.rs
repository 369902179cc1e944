//! The arguments of the operators that `ops` composes of others, and their dtypes in MXNet's dialect.
//!
//! `ops` gives `float64` where NumPy does. MXNet's `np` gives `float32` there unless an operand is
//! `float64`, so the operands are converted before the call.

use ndweave_array::ops::einsum::{self, Subscript, Subscripts};
use ndweave_array::ops::{order_statistics, shape, stats};
use ndweave_array::{Array, Axes, Bins, Padding, QuantileMethod, UniqueOptions};
use ndweave_layout::{DType, Result, error, resolve_axis};

use super::dialect::default_float;
use super::values::{ArrayArg, OperandArg};

/// The dtype of a mean of `dtype`.
pub fn float_dtype(dtype: DType) -> DType {
    if dtype.is_inexact() {
        dtype
    } else {
        default_float()
    }
}

/// The promoted dtype, with the default float in place of a `float64` that no operand has.
fn common_dtype(dtypes: &[DType]) -> DType {
    match dtypes.iter().copied().fold(DType::Bool, DType::promote) {
        DType::F64 if !dtypes.contains(&DType::F64) => default_float(),
        promoted => promoted,
    }
}

/// Runs a product that is made of elementwise multiplications, in the dtype that `*` would give.
pub fn multiply(
    a: &Array,
    b: &Array,
    product: impl FnOnce(&Array, &Array) -> Result<Array>,
) -> Result<Array> {
    let dtype = common_dtype(&[a.dtype(), b.dtype()]);
    match dtype == a.dtype().promote(b.dtype()) {
        true => product(a, b),
        false => product(&a.cast(dtype)?, &b.cast(dtype)?),
    }
}

/// A list of labels for the axes of an operand of `einsum`, with `None` for an ellipsis.
pub type Sublist = Vec<Option<usize>>;

pub fn sublists(inputs: &[Sublist], output: Option<&Sublist>) -> Subscripts {
    let subscripts = |list: &Sublist| {
        let subscript =
            |label: &Option<usize>| label.map_or(Subscript::Ellipsis, Subscript::Number);
        list.iter().map(subscript).collect()
    };
    Subscripts {
        inputs: inputs.iter().map(subscripts).collect(),
        output: output.map(subscripts),
    }
}

pub fn einsum(subscripts: &Subscripts, operands: &[ArrayArg]) -> Result<Array> {
    let dtype = common_dtype(&operands.iter().map(|it| it.dtype()).collect::<Vec<_>>());
    let operands = operands
        .iter()
        .map(|it| it.cast(dtype))
        .collect::<Result<Vec<_>>>()?;
    einsum::einsum(subscripts, &operands.iter().collect::<Vec<_>>())
}

/// `widths` holds the widths before and after each axis in turn.
pub fn pad(
    a: &Array,
    widths: &[usize],
    mode: &str,
    constants: Vec<(OperandArg, OperandArg)>,
) -> Result<Array> {
    let padding = match mode {
        "constant" => Padding::Constant(0.into()),
        "edge" => Padding::Edge,
        "reflect" => Padding::Reflect,
        "symmetric" => Padding::Symmetric,
        "wrap" => Padding::Wrap,
        _ => return Err(error!(Value, "there is no mode {mode:?}").named("pad")),
    };
    let widths: Vec<_> = widths
        .as_chunks()
        .0
        .iter()
        .map(|&[before, after]| (before, after))
        .collect();
    let constants: Vec<_> = constants
        .into_iter()
        .map(|(before, after)| [before.0, after.0])
        .collect();
    shape::pad_keeping_order(a, &widths, padding, &constants)
}

/// The values, and then those of the optional results that were asked for, in NumPy's order.
pub fn unique(a: &Array, options: UniqueOptions) -> Result<Vec<Array>> {
    let found = a.unique_with(options)?;
    let parts = [
        Some(found.values),
        found.indices,
        found.inverse,
        found.counts,
    ];
    Ok(parts.into_iter().flatten().collect())
}

pub fn quantile_method(name: &str) -> Result<QuantileMethod> {
    match name {
        "linear" => Ok(QuantileMethod::Linear),
        "lower" => Ok(QuantileMethod::Lower),
        "higher" => Ok(QuantileMethod::Higher),
        "nearest" => Ok(QuantileMethod::Nearest),
        "midpoint" => Ok(QuantileMethod::Midpoint),
        _ => Err(error!(Value, "there is no method {name:?}").named("quantile")),
    }
}

/// The median along an axis that has elements, as NumPy rounds it: the mean of the middle values.
pub fn median(a: &Array, axis: isize) -> Result<Array> {
    let length = a.shape()[resolve_axis(axis, a.ndim())?];
    let mut ranks = vec![(length - 1) / 2, length / 2, length - 1];
    ranks.dedup();
    let sorted = order_statistics(a, &ranks, axis)?;
    let middle = sorted.slice_axis(axis, ..2 - length % 2)?;
    let last = sorted.slice_axis(axis, -1..)?.squeeze(&[axis])?;
    // NumPy's sum starts from 0, so it is never -0.
    last.is_nan()?.select(f64::NAN, middle.mean(axis)?.add(0)?)
}

pub fn average(a: &Array, weights: &Array, axes: Axes) -> Result<[Array; 2]> {
    let dtype = common_dtype(&[float_dtype(a.dtype()), weights.dtype()]);
    stats::average_and_total(&a.cast(dtype)?, &weights.cast(dtype)?, axes)
}

pub fn histogram(
    a: &Array,
    edges: &Array,
    weights: Option<&Array>,
    density: bool,
) -> Result<Array> {
    if !density {
        return Ok(a.histogram(Bins::Edges(edges), weights)?.counts);
    }
    // The totals take the dtype of the weights, and must not be rounded before they are divided.
    let weights = weights.map(|it| it.cast(DType::F64)).transpose()?;
    let histogram = a.histogram(Bins::Edges(edges), weights.as_ref())?;
    histogram.density()?.into_dtype(default_float())
}
