//! Joining arrays. Each part is copied by an elementwise step, which fuses with what computes it.

use std::borrow::Borrow;

use ndweave_layout::{Result, error, resolve_axis, rules};

use crate::array::operator;
use crate::ops::is_plain_on_host;
use crate::{Array, tape};

const ROLLED_IN_KERNEL_FROM: usize = 8 << 10;

fn concatenate(arrays: &[&Array], axis: isize) -> Result<Array> {
    let (first, others) = arrays
        .split_first()
        .ok_or_else(|| error!(Value, "there are no arrays to join"))?;
    let at = resolve_axis(axis, first.ndim())?;
    let shape = others
        .iter()
        .try_fold(first.layout().shape.clone(), |shape, next| {
            rules::joined(&shape, next.shape(), axis)
        })?;
    let result = first.new_result_in_operator(
        &shape,
        others
            .iter()
            .fold(first.dtype(), |dtype, next| dtype.promote(next.dtype())),
    )?;
    let mut start = 0;
    for &array in arrays {
        let end = start + array.shape()[at];
        result.slice_axis(axis, start..end)?.assign(array)?;
        start = end;
    }
    Ok(result)
}

tape::operations! {
    /// See [`Array::concatenate`].
    Concatenate = "concatenate" { axis: isize } => |arrays| Array::concatenate(arrays, axis);
}

impl Array {
    /// The arrays joined along an existing axis, in their promoted dtype.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let (a, b) = (Array::from_slice(&[1, 2], &[2])?, Array::from_slice(&[3, 4], &[2])?);
    /// assert_eq!(Array::concatenate(&[&a, &b], 0)?.to_vec::<i32>()?, [1, 2, 3, 4]);
    /// assert_eq!(Array::stack(&[a, b], 1)?.to_vec::<i32>()?, [1, 3, 2, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn concatenate(arrays: &[impl Borrow<Self>], axis: isize) -> Result<Self> {
        let arrays: Vec<&Self> = arrays.iter().map(Borrow::borrow).collect();
        let forward = || match arrays.iter().any(|array| array.is_sparse()) {
            true => crate::sparse::concatenate(&arrays, axis),
            false => operator("concatenate", &arrays, || concatenate(&arrays, axis)),
        };
        let label = || Concatenate { axis };
        tape::record_op(label, "concatenate", &arrays, forward, |entry, result| {
            let (at, mut start) = (axis.rem_euclid(result.ndim() as isize) as usize, 0);
            for (input, array) in arrays.iter().enumerate() {
                let range = start..start + array.shape()[at];
                start = range.end;
                entry.gradient(input, [], move |output_grad, []| {
                    output_grad.slice_axis(axis, range.clone())
                });
            }
        })
    }

    /// Arrays of one shape joined along a new axis. See [`Array::concatenate`].
    pub fn stack(arrays: &[impl Borrow<Self>], axis: isize) -> Result<Self> {
        let arrays: Vec<&Self> = arrays.iter().map(Borrow::borrow).collect();
        operator("stack", &arrays, || {
            let slice = |array: &&Self| {
                rules::same(arrays[0].shape(), array.shape()).and_then(|_| array.expand_dims(axis))
            };
            Self::concatenate(&arrays.iter().map(slice).collect::<Result<Vec<_>>>()?, axis)
        })
    }

    /// The elements moved `shift` places along an axis. Those that leave one end enter at the other.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[1, 2, 3], &[3])?;
    /// assert_eq!(a.roll(1, 0)?.to_vec::<i32>()?, [3, 1, 2]);
    /// assert_eq!(a.roll(-4, 0)?.to_vec::<i32>()?, [2, 3, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn roll(&self, shift: isize, axis: isize) -> Result<Self> {
        operator("roll", &[self], || {
            let length = self.extent(axis)?.max(1);
            let cut = (length - shift.rem_euclid(length as isize) as usize) % length;
            // Rolled operands run in several launches, which only a large kernel repays.
            if self.size() >= ROLLED_IN_KERNEL_FROM && is_plain_on_host(&[self]) {
                return self.rolled_in_kernel(resolve_axis(axis, self.ndim())?, cut);
            }
            let parts = [self.slice_axis(axis, cut..)?, self.slice_axis(axis, ..cut)?];
            Self::concatenate(&parts, axis)
        })
    }
}
