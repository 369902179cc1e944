//! Sorting along an axis, and the positions of its extremes.

use std::borrow::Borrow;

use ndweave_kernel::Primitive;
use ndweave_layout::{DType, Result, Tuple, ensure, error, rules};

use crate::array::operator;
use crate::ops::{is_plain_on_host, traced_operator};
use crate::{Array, IndexMode, tape, with_device};

/// The direction of a sort. Equal values keep their order, and NaN counts as the greatest.
/// See [`Array::sort`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Least first.
    Ascending,
    /// Greatest first.
    Descending,
}

tape::enum_parameters!(Order { Ascending = "ascending", Descending = "descending" });

tape::operations! {
    /// See [`Array::sort`].
    Sort = "sort" { axis: isize, order: Order } => |[x]| x.sort(axis, order);
    /// See [`Array::argsort`].
    ArgSort = "argsort" { axis: isize, order: Order } => |[x]| x.argsort(axis, order);
    /// See [`Array::topk`].
    TopK = "topk" { k: usize, axis: isize, order: Order } => |[x]| x.topk(k, axis, order).map(<[_; 2]>::from);
    /// See [`Array::argmax`] and [`Array::argmin`].
    ArgExtreme = "arg_extreme" { axis: isize, greatest: bool }
        => |[x]| if greatest { x.argmax(axis) } else { x.argmin(axis) };
}

/// The values that an ascending sort along an axis would put at these ranks, which ascend within it.
pub fn order_statistics(x: &Array, ranks: &[usize], axis: isize) -> Result<Array> {
    /// More ranks than this are found as quickly by sorting.
    const MOST_SELECTED: usize = 64;
    if ranks.len() > MOST_SELECTED || !is_plain_on_host(&[x]) {
        let ranks: Vec<_> = ranks.iter().map(|&it| it as i64).collect();
        let ranks = with_device(x.device(), || Array::from_slice(&ranks, &[ranks.len()]))?;
        return x
            .sort(axis, Order::Ascending)?
            .take(&ranks, axis, IndexMode::Clip);
    }
    let (primitive, wide) = (
        ("select", Primitive::Select(ranks.into()), 24),
        x.dtype().wide(),
    );
    let [values] = x.along_axis(primitive, (axis, ranks.len()), wide, [wide])?;
    values.into_dtype(x.dtype())
}

/// The values along an axis, or their `int64` positions, with the `count` least at the start or the greatest
/// at the end. It has no gradient, and is quick if those are few.
pub fn partition_few(
    x: &Array,
    axis: isize,
    count: usize,
    greatest: bool,
    positions: bool,
) -> Result<Array> {
    operator("partition", &[x], || {
        let (length, wide) = (x.extent(axis)?, x.dtype().wide());
        ensure!(
            (1..=length).contains(&count),
            Value,
            "cannot take {count} of {length} values"
        );
        let primitive = (
            "partition",
            Primitive::Partition {
                count,
                greatest,
                positions,
            },
            16,
        );
        let dtype = if positions { DType::I64 } else { wide };
        let [result] = x
            .detach()
            .along_axis(primitive, (axis, length), wide, [dtype])?;
        result.into_dtype(if positions { dtype } else { x.dtype() })
    })
}

/// NumPy's order of complex values: by their real parts, and then by their imaginary ones. Those with a
/// NaN come last, first the ones where only the imaginary part is.
fn complex_order(z: &Array, axis: isize, order: Order) -> Result<Array> {
    let z = crate::autograd::constant(z)?;
    let (re, im) = (z.real()?, z.imag()?);
    let mut positions = im.argsort(axis, order)?;
    let nans = re.is_nan()?.astype(DType::I32)?.mul(2)?.add(im.is_nan()?)?;
    // Each sort is stable, so among equal values it keeps the order of the sorts before it.
    for key in [re, nans] {
        let key = key.take_along_axis(&positions, axis, IndexMode::Clip)?;
        positions = positions.take_along_axis(&key.argsort(axis, order)?, axis, IndexMode::Clip)?;
    }
    Ok(positions)
}

impl Array {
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
        self.along_axis((name, primitive, 80), axis, self.dtype().wide(), outputs)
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
        traced_operator("sort", Sort { axis, order }, &[self], || {
            if tape::watches([self]) || self.dtype().is_complex() {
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
        traced_operator("argsort", ArgSort { axis, order }, &[self], || {
            if self.dtype().is_complex() {
                return complex_order(self, axis, order);
            }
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

    /// The `int64` positions that put the last of `keys` in ascending order along an axis. Ties are
    /// decided by the key before it, and so on.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let (minor, major) = (Array::from_slice(&[2, 1, 0], &[3])?, Array::from_slice(&[5, 5, 9], &[3])?);
    /// assert_eq!(Array::lexsort(&[minor, major], 0)?.to_vec::<i64>()?, [1, 0, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn lexsort(keys: &[impl Borrow<Self>], axis: isize) -> Result<Self> {
        let keys: Vec<&Self> = keys.iter().map(Borrow::borrow).collect();
        operator("lexsort", &keys, || {
            let (first, later) =
                (keys.split_first()).ok_or_else(|| error!(Argument, "give at least one key"))?;
            for key in later {
                ensure!(
                    key.shape() == first.shape(),
                    Shape,
                    "the keys must have one shape, not {} and {}",
                    Tuple(first.shape()),
                    Tuple(key.shape())
                );
            }
            // Each sort is stable, so among equal values it keeps the order of the sorts before it.
            let mut order = first.argsort(axis, Order::Ascending)?;
            for key in later {
                let key = key.take_along_axis(&order, axis, IndexMode::Checked)?;
                let by_key = key.argsort(axis, Order::Ascending)?;
                order = order.take_along_axis(&by_key, axis, IndexMode::Checked)?;
            }
            Ok(order)
        })
    }

    /// The first `k` values in that order, and their `int64` positions. See [`Array::sort`].
    pub fn topk(&self, k: usize, axis: isize, order: Order) -> Result<(Self, Self)> {
        traced_operator("topk", TopK { k, axis, order }, &[self], || {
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
            Ok([values, positions])
        })
        .map(Into::into)
    }

    fn arg_extreme(&self, name: &'static str, axis: isize, greatest: bool) -> Result<Self> {
        if matches!(axis, 0 | -1)
            && !tape::is_recording()
            && let Some(position) = self.arg_extreme_directly(greatest)
            && let Some(position) =
                Self::full_directly(&[], position.into(), DType::I64, self.device())
        {
            return Ok(position);
        }
        traced_operator(name, ArgExtreme { axis, greatest }, &[self], || {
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
}
