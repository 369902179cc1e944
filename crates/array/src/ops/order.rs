//! Operators that depend on the order along one axis: sorting, searching and extremes.

use ndweave_kernel::Primitive;
use ndweave_layout::{DType, Result, Tuple, ensure, resolve_axis, rules};

use super::run_primitive;
use crate::array::operator;
use crate::formula::Arg;
use crate::{Array, IndexMode, formulas, tape};

/// The direction of a sort. Equal values keep their order, and NaN counts as the greatest.
/// See [`Array::sort`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Least first.
    Ascending,
    /// Greatest first.
    Descending,
}

/// Where a value goes among its equals. See [`Array::search_sorted`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Before the first.
    Before,
    /// After the last.
    After,
}

impl Array {
    /// Runs a primitive along `axis`, on the values in `dtype`. Its outputs have the given dtypes,
    /// and `length` along that axis.
    pub(super) fn along_axis<const N: usize>(
        &self,
        (name, primitive, cost): (&'static str, Primitive, usize),
        (axis, length): (isize, usize),
        dtype: DType,
        outputs: [DType; N],
    ) -> Result<[Self; N]> {
        let mut shape = self.layout().shape.clone();
        shape[resolve_axis(axis, self.ndim())?] = length;
        let (mut results, mut lines) = (outputs.map(|_| Self::none()), Vec::new());
        for (result, dtype) in results.iter_mut().zip(outputs) {
            *result = self.new_result(&shape, dtype)?;
            lines.push(result.move_axis(axis, -1)?);
        }
        let input = self.in_dtype(dtype)?.move_axis(axis, -1)?;
        run_primitive(
            name,
            primitive,
            &[&input],
            &lines.iter().collect::<Vec<_>>(),
            self.size().saturating_mul(cost),
        )?;
        Ok(results)
    }

    pub(super) fn extent(&self, axis: isize) -> Result<usize> {
        Ok(self.shape()[resolve_axis(axis, self.ndim())?])
    }

    fn sorted<const N: usize>(
        &self,
        name: &'static str,
        axis: (isize, usize),
        order: Order,
        values: bool,
        outputs: [DType; N],
    ) -> Result<[Self; N]> {
        let primitive = Primitive::Sort {
            descending: order == Order::Descending,
            values,
            positions: N > values.into(),
        };
        self.along_axis((name, primitive, 200), axis, self.dtype().wide(), outputs)
    }

    /// The values in order along an axis.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[30, 10, 20], &[3])?;
    /// assert_eq!(a.sort(0, Order::Ascending)?.to_vec::<i32>()?, [10, 20, 30]);
    /// assert_eq!(a.argsort(0, Order::Descending)?.to_vec::<i64>()?, [0, 2, 1]);
    /// let (values, positions) = a.topk(2, 0, Order::Descending)?;
    /// assert_eq!((values.to_vec::<i32>()?, positions.to_vec::<i64>()?), (vec![30, 20], vec![0, 2]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn sort(&self, axis: isize, order: Order) -> Result<Self> {
        operator("sort", &[self], || {
            if tape::watches([self]) {
                return self.take_along_axis(&self.argsort(axis, order)?, axis, IndexMode::Clip);
            }
            let [values] = self.sorted(
                "sort",
                (axis, self.extent(axis)?),
                order,
                true,
                [self.dtype().wide()],
            )?;
            values.into_dtype(self.dtype())
        })
    }

    /// The `int64` positions that put an axis in order. See [`Array::sort`].
    pub fn argsort(&self, axis: isize, order: Order) -> Result<Self> {
        operator("argsort", &[self], || {
            let [positions] = self.sorted(
                "argsort",
                (axis, self.extent(axis)?),
                order,
                false,
                [DType::I64],
            )?;
            Ok(positions)
        })
    }

    /// The first `k` values in that order, and their `int64` positions. See [`Array::sort`].
    pub fn topk(&self, k: usize, axis: isize, order: Order) -> Result<(Self, Self)> {
        operator("topk", &[self], || {
            rules::chosen(self.extent(axis)?, k)?;
            let [values, positions] = self.sorted(
                "topk",
                (axis, k),
                order,
                true,
                [self.dtype().wide(), DType::I64],
            )?;
            let values = match tape::watches([self]) {
                true => self.take_along_axis(&positions, axis, IndexMode::Clip)?,
                false => values.into_dtype(self.dtype())?,
            };
            Ok((values, positions))
        })
    }

    fn arg_extreme(&self, name: &'static str, axis: isize, greatest: bool) -> Result<Self> {
        operator(name, &[self], || {
            ensure!(
                self.extent(axis)? > 0,
                Shape,
                "axis {axis} of {} has no values to choose from",
                Tuple(self.shape())
            );
            let primitive = (name, Primitive::ArgExtreme { greatest }, 4);
            let [positions] = self.along_axis(primitive, (axis, 1), self.dtype(), [DType::I64])?;
            positions.squeeze(&[axis])
        })
    }

    /// The `int64` position of the first greatest value along an axis, or of the first NaN.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[1, 9, 9, 0], &[4])?;
    /// assert_eq!((a.argmax(0)?.item::<i64>()?, a.argmin(0)?.item::<i64>()?), (1, 3));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn argmax(&self, axis: isize) -> Result<Self> {
        self.arg_extreme("argmax", axis, true)
    }

    /// As [`Array::argmax`], for the least value.
    pub fn argmin(&self, axis: isize) -> Result<Self> {
        self.arg_extreme("argmin", axis, false)
    }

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
        operator("searchsorted", &[self, values], || {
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
        })
    }
}

formulas! {
    PRECEDES = "searchsorted", Predicate, |a, b| a.lt(b) | (a.eq(a) & b.is_nan());
}

fn precedes(a: &Array, b: &Array) -> Result<Array> {
    PRECEDES.with(&[a, b].map(Arg::Array))?.evaluate()
}
