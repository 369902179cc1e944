//! The distinct values of an array, found by sorting it and comparing neighbours.

use ndweave_layout::{AxisSet, DType, Result};

use super::Order;
use crate::array::operator;
use crate::{Array, IndexMode, with_device};

/// What [`Array::unique_with`] compares, and what it gives beside the values. The default is what
/// [`Array::unique`] does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct UniqueOptions {
    /// Compare whole slices along this axis. `None` compares the elements of the flattened array.
    pub axis: Option<isize>,
    /// Keep every NaN, rather than one for them all. Slices that hold a NaN are always distinct.
    pub distinct_nans: bool,
    /// Give [`Unique::indices`].
    pub indices: bool,
    /// Give [`Unique::inverse`].
    pub inverse: bool,
    /// Give [`Unique::counts`].
    pub counts: bool,
}

/// The result of [`Array::unique_with`]. The optional parts are `int64`, and present if asked for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unique {
    /// The distinct values or slices, in ascending order.
    pub values: Array,
    /// Where each of them first occurs.
    pub indices: Option<Array>,
    /// For each element or slice of the input, its position in `values`.
    pub inverse: Option<Array>,
    /// How often each of them occurs.
    pub counts: Option<Array>,
}

impl Array {
    /// The distinct values, as an ascending vector. The call waits for their number.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// assert_eq!(Array::from_slice(&[5, 3, 5], &[3])?.unique()?.to_vec::<i32>()?, [3, 5]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn unique(&self) -> Result<Self> {
        Ok(self.unique_with(UniqueOptions::default())?.values)
    }

    /// As [`Array::unique`], perhaps of slices along an axis, and with their positions or counts.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let options = UniqueOptions { inverse: true, counts: true, ..Default::default() };
    /// let found = Array::from_slice(&[5, 3, 5], &[3])?.unique_with(options)?;
    /// assert_eq!(found.inverse.unwrap().to_vec::<i64>()?, [1, 0, 1]);
    /// assert_eq!(found.counts.unwrap().to_vec::<i64>()?, [1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn unique_with(&self, options: UniqueOptions) -> Result<Unique> {
        operator("unique", &[self], || {
            let items = match options.axis {
                None => self.reshape(&[self.size()])?,
                Some(axis) => self.move_axis(axis, 0)?,
            };
            let length = items.shape()[0];
            // Sorting the values alone is quicker than finding their order and gathering them.
            let needs_order = items.ndim() > 1 || options.indices || options.inverse;
            let order = needs_order.then(|| ascending_order(&items)).transpose()?;
            let sorted = match &order {
                Some(order) => items.take(order, 0, IndexMode::Clip)?,
                None => items.sort(0, Order::Ascending)?,
            };
            let is_first = run_starts(&sorted, options.distinct_nans)?;
            let starts = is_first.flat_nonzero()?;

            let inverse = |order: &Self| {
                let inverse = self.new_result(&[length], DType::I64)?;
                inverse.put_along_axis(order, is_first.cumsum(0)?.sub(1)?, 0)?;
                match options.axis {
                    None => inverse.reshape(self.shape()),
                    Some(_) => Ok(inverse),
                }
            };
            let counts = || {
                let end = with_device(self.device(), || Self::full(&[1], length, DType::I64))?;
                Self::concatenate(&[&starts, &end], 0)?.diff(1, 0)
            };
            let indices = |order: &Self| order.take(&starts, 0, IndexMode::Clip);
            let values = sorted.take(&starts, 0, IndexMode::Clip)?;
            let order = order.as_ref();
            Ok(Unique {
                values: values.move_axis(0, options.axis.unwrap_or(0))?,
                indices: order.filter(|_| options.indices).map(indices).transpose()?,
                inverse: order.filter(|_| options.inverse).map(inverse).transpose()?,
                counts: options.counts.then(counts).transpose()?,
            })
        })
    }
}

/// The positions that put the slices along the first axis in dictionary order.
fn ascending_order(items: &Array) -> Result<Array> {
    let length = items.shape()[0];
    if items.size() == 0 {
        return with_device(items.device(), || Array::arange(0, length, 1, DType::I64));
    } else if items.ndim() == 1 {
        return items.argsort(0, Order::Ascending);
    }
    let columns = crate::autograd::constant(items)?
        .reshape(&[length, items.size() / length])?
        .transpose();
    let keys = (0..columns.shape()[0] as i64)
        .rev()
        .map(|at| columns.at(at));
    Array::lexsort(&keys.collect::<Result<Vec<_>>>()?, 0)
}

/// Whether each of the sorted slices along the first axis differs from the one before it.
fn run_starts(sorted: &Array, distinct_nans: bool) -> Result<Array> {
    let earlier = sorted.slice(..-1)?;
    let mut differs = sorted.slice(1..)?.ne(&earlier)?;
    if sorted.ndim() > 1 {
        differs = differs.any(AxisSet::default().with(0).complement(sorted.ndim()))?;
    } else if !distinct_nans && sorted.dtype().is_inexact() {
        // NaN sorts last, so whatever follows one is another.
        differs = earlier.is_nan()?.select(false, differs)?;
    }
    let is_first = with_device(sorted.device(), || {
        Array::ones(&sorted.shape()[..1], DType::Bool)
    })?;
    is_first.slice(1..)?.assign(differs)?;
    Ok(is_first)
}
