//! Gather and scatter: reading and writing at the positions that an array of indices gives.

use ndweave_kernel::{IndexMode, Primitive};
use ndweave_layout::{DType, Result, resolve_axis};

pub use super::selection::{Selection, as_indices};
use super::{Operand, check_range, run_primitive};
use crate::array::{operator, sparse_operator};
use crate::{Array, sparse, tape};

tape::operations! {
    /// See [`Array::flat_nonzero`].
    Nonzero = "nonzero" {} => |[x]| x.flat_nonzero();
}

impl Array {
    /// The slices at `indices` along an axis, which the axes of `indices` replace. Indices that are
    /// floats are truncated.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let (a, indices) = (Array::from_slice(&[10, 20, 30], &[3])?, Array::from_slice(&[2, 4], &[2])?);
    /// assert_eq!(a.take(&indices, 0, IndexMode::Wrap)?.to_vec::<i32>()?, [30, 20]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn take(&self, indices: &Self, axis: isize, mode: IndexMode) -> Result<Self> {
        sparse_operator("take", &[self], || {
            indices.check_usable("take")?;
            let axis = resolve_axis(axis, self.ndim())?;
            if self.is_sparse() {
                return match axis {
                    0 => sparse::take("take", self, indices, mode),
                    _ => sparse::fall_back("take", self)?.take(indices, axis as isize, mode),
                };
            }
            // With empty slices no gather runs to check the indices, but NumPy still refuses them.
            let (before, after) = (&self.shape()[..axis], &self.shape()[axis + 1..]);
            if mode == IndexMode::Checked && after.contains(&0) && !before.contains(&0) {
                check_range(&as_indices(indices)?, axis, self.shape()[axis])?;
            }
            Selection::new(self.clone(), &[(axis, axis, indices.clone())], axis)?
                .gather("take", mode)
        })
    }

    /// For each element of `indices`, the element at that position along `axis` and at the same
    /// position along the others.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[1, 2, 3, 4], &[2, 2])?;
    /// let columns = Array::from_slice(&[1, 0], &[2, 1])?;
    /// assert_eq!(a.take_along_axis(&columns, 1, IndexMode::Checked)?.to_vec::<i32>()?, [2, 3]);
    /// a.put_along_axis(&columns, 0, 1)?;
    /// assert_eq!(a.to_vec::<i32>()?, [1, 0, 0, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn take_along_axis(&self, indices: &Self, axis: isize, mode: IndexMode) -> Result<Self> {
        const NAME: &str = "take_along_axis";
        operator(NAME, &[self, indices], || {
            Selection::along(self, indices, axis)?.gather(NAME, mode)
        })
    }

    /// Writes the elements that [`Array::take_along_axis`] reads.
    pub fn put_along_axis<'a>(
        &self,
        indices: &Self,
        value: impl Into<Operand<'a>>,
        axis: isize,
    ) -> Result<()> {
        const NAME: &str = "put_along_axis";
        operator(NAME, &[self, indices], || {
            Selection::along(self, indices, axis)?.scatter(
                NAME,
                value.into().arg(),
                IndexMode::Checked,
            )
        })
    }

    /// The row-major positions of the elements that are not zero, as `int64`. The call waits for
    /// the array, since the length of the result depends on its values.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// assert_eq!(Array::eye(2, 2, 0, DType::F32)?.flat_nonzero()?.to_vec::<i64>()?, [0, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn flat_nonzero(&self) -> Result<Self> {
        self.check_usable("nonzero")?;
        let find = || tape::unrecorded(|| self.find_nonzero());
        tape::traced(|| Nonzero {}, &[self], find)
    }

    /// A private mask, which no other thread can change before it is used, and its true elements' count.
    fn counted_mask(&self) -> Result<(Self, usize)> {
        let mask = self.astype(DType::Bool)?;
        let count = match mask.device().is_host() && mask.size() > 0 {
            true => {
                let count = mask.new_result(&[], DType::I64)?;
                let (primitive, cost) = (Primitive::CountNonzero, mask.size() / 16);
                run_primitive("nonzero", primitive, &[&mask], &[&count], cost).map(|()| count)?
            }
            false => mask.count_nonzero(..)?,
        };
        Ok((mask, count.item::<i64>()? as usize))
    }

    /// `self[mask]` in one pass and with no list of positions, where that is possible.
    pub(super) fn compressed(&self, mask: &Self) -> Option<Result<Self>> {
        let is_plain = |it: &Self| it.device().is_host() && it.check_usable("index").is_ok();
        let is_possible = (mask.dtype(), mask.shape()) == (DType::Bool, self.shape())
            && self.is_contiguous()
            && [self, mask].into_iter().all(is_plain)
            && !(mask.is_sparse() || tape::is_recording());
        is_possible.then(|| {
            let (mask, count) = mask.counted_mask()?;
            let selected = self.new_result(&[count], self.dtype())?;
            let cost = mask.size() / 16 + count * 4;
            run_primitive(
                "index",
                Primitive::Compress,
                &[self, &mask],
                &[&selected],
                cost,
            )?;
            Ok(selected)
        })
    }

    fn find_nonzero(&self) -> Result<Self> {
        let (mask, count) = self.counted_mask()?;
        let positions = self.new_result(&[count], DType::I64)?;
        run_primitive(
            "nonzero",
            Primitive::Nonzero,
            &[&mask],
            &[&positions],
            mask.size() / 2 + count.saturating_mul(12),
        )?;
        Ok(positions)
    }
}
