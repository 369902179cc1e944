//! Binary search in sorted values, and the operators that are built on it.

use ndweave_kernel::Primitive;
use ndweave_layout::{DType, Result, Tuple, ensure};

use super::Order;
use crate::array::operator;
use crate::elementwise::Arg;
use crate::ops::{run_primitive, traced_operator};
use crate::{Array, IndexMode, elementwise_ops, tape};

/// Where a value goes among its equals. See [`Array::search_sorted`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Before the first.
    Before,
    /// After the last.
    After,
}

tape::enum_parameters!(Side { Before = "before", After = "after" });

tape::operations! {
    /// See [`Array::search_sorted`].
    SearchSorted = "search_sorted" { side: Side } => |[sorted, values]| sorted.search_sorted(values, side);
    /// See [`Array::isin`].
    IsIn = "isin" {} => |[values, others]| values.isin(others);
}

impl Array {
    /// For each of `values`, the `int64` position at which it would keep this array's last axis in
    /// ascending order. Any other axes must match the leading ones of `values`.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let (sorted, values) = (Array::from_slice(&[1, 3, 3], &[3])?, Array::from_slice(&[3, 0], &[2])?);
    /// assert_eq!(sorted.search_sorted(&values, Side::Before)?.to_vec::<i64>()?, [1, 0]);
    /// assert_eq!(sorted.search_sorted(&values, Side::After)?.to_vec::<i64>()?, [3, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn search_sorted(&self, values: &Self, side: Side) -> Result<Self> {
        traced_operator(
            "searchsorted",
            SearchSorted { side },
            &[self, values],
            || {
                if self.ndim() == 1 && self.size() > 0 && self.device().is_host() {
                    return tape::unrecorded(|| search_vector(self, values, side));
                }
                let (length, sorted, values) = (self.extent(-1)?, self.detach(), values.detach());
                let mut passed = values.new_result(values.shape(), DType::I64)?;
                passed.fill(0)?;
                // A binary search for all the values at once, so that their cache misses overlap.
                let mut left = length;
                while left > 0 {
                    let step = left.div_ceil(2);
                    let probe = passed.add(step - 1)?;
                    let met = match self.ndim() {
                        1 => sorted.take(&probe, 0, IndexMode::Clip)?,
                        _ => sorted.take_along_axis(&probe, -1, IndexMode::Clip)?,
                    };
                    let is_passed = match side {
                        Side::Before => precedes(&met, &values)?,
                        Side::After => precedes(&values, &met)?.logical_not()?,
                    };
                    passed = is_passed.select(passed.add(step)?, &passed)?;
                    left -= step;
                }
                Ok(passed)
            },
        )
    }

    /// For each value, the `int64` number of the bin that it lies in. Bin 0 is what comes before
    /// the first of `edges`, which may ascend or descend. The call waits to see which they do.
    ///
    /// With [`Side::After`], a value that equals an edge is in the bin of the greater values.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let (a, edges) = (Array::from_slice(&[0.5, 2.], &[2])?, Array::from_slice(&[1., 2., 3.], &[3])?);
    /// assert_eq!(a.digitize(&edges, Side::After)?.to_vec::<i64>()?, [0, 2]);
    /// assert_eq!(a.digitize(&edges, Side::Before)?.to_vec::<i64>()?, [0, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn digitize(&self, edges: &Self, side: Side) -> Result<Self> {
        operator("digitize", &[self, edges], || {
            let (earlier, later) = (edges.slice(..-1)?, edges.slice(1..)?);
            ensure!(
                edges.ndim() == 1,
                Shape,
                "the edges must be a vector, not of the shape {}",
                Tuple(edges.shape())
            );
            // The first change gives the direction. Beside NaN, that counts as a descent.
            let changes = earlier.ne(&later)?;
            let ascend = !changes.any(..)?.item::<bool>()?
                || (earlier
                    .lt(&later)?
                    .take(&changes.argmax(0)?, 0, IndexMode::Clip)?)
                .item()?;
            let turns = if ascend {
                earlier.gt(&later)?
            } else {
                earlier.lt(&later)?
            };
            ensure!(
                !turns.any(..)?.item::<bool>()?,
                Value,
                "the edges must ascend or descend, unlike {edges}"
            );
            if ascend {
                return edges.search_sorted(self, side);
            }
            let from_the_end = edges.flip(&[0])?.search_sorted(self, side)?;
            from_the_end.neg()?.add(edges.size())
        })
    }

    /// Whether each value equals any element of `others`, which may have any shape.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let (a, others) = (Array::from_slice(&[1, 2, 3], &[3])?, Array::from_slice(&[3, 1], &[2])?);
    /// assert_eq!(a.isin(&others)?.to_vec::<bool>()?, [true, false, true]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn isin(&self, others: &Self) -> Result<Self> {
        traced_operator("isin", IsIn {}, &[self, others], || {
            let (values, others) = (self.detach(), others.detach().reshape(&[others.size()])?);
            if others.size() == 0 {
                return values.logical_and(false);
            }
            let (own, other) = (values.dtype(), others.dtype());
            if own.is_integer() && other.is_integer() && own.is_signed() != other.is_signed() {
                // The common dtype of signed and unsigned integers may be a float, which would round
                // them, so `others` is converted to the dtype of the values. An element that does
                // not fit equals no value, and is replaced by one that does fit.
                let converted = others.astype(own)?;
                let keeps_sign = converted.lt(0)?.eq(others.lt(0)?)?;
                let fits = converted.astype(other)?.eq(&others)?.bitand(keeps_sign)?;
                let filler = converted.take(&fits.argmax(0)?, 0, IndexMode::Clip)?;
                let is_found = values.isin(&fits.select(&converted, filler)?)?;
                return is_found.bitand(fits.any(..)?);
            }
            let sorted = others.sort(0, Order::Ascending)?;
            let places = sorted.search_sorted(&values, Side::Before)?;
            sorted.take(&places, 0, IndexMode::Clip)?.eq(&values)
        })
    }
}

/// The search as one primitive, which only the CPU has.
fn search_vector(sorted: &Array, values: &Array, side: Side) -> Result<Array> {
    let dtype = sorted.dtype().promote(values.dtype()).wide();
    let counts = values.new_result_in_operator(values.shape(), DType::I64)?;
    let steps = sorted.size().ilog2() as usize + 2;
    run_primitive(
        "searchsorted",
        Primitive::Search {
            after: side == Side::After,
        },
        &[&sorted.dense_in(dtype)?, &values.dense_in(dtype)?],
        &[&counts],
        values.size().saturating_mul(16 * steps),
    )?;
    Ok(counts)
}

elementwise_ops! {
    PRECEDES = "searchsorted", Predicate, |a, b| a.lt(b) | (a.eq(a) & b.is_nan());
}

fn precedes(a: &Array, b: &Array) -> Result<Array> {
    PRECEDES.with(&[a, b].map(Arg::Array))?.evaluate()
}
