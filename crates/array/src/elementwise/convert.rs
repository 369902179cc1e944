//! Copies, conversions, assignment and selection: operators that move values without arithmetic.

use ndweave_layout::{DType, Device, Result, Scalar};

use super::Operand;
use crate::array::sparse_operator;
use crate::elementwise::{Arg, COPY, Types};
use crate::runtime::Origin;
use crate::runtime::are_together;
use crate::runtime::{self, SMALL_AT_MOST, Transfer};
use crate::{Array, elementwise_ops, tape};

elementwise_ops! {
    /// The second operand where the first is not zero, and otherwise the third.
    pub WHERE = "where", Move[1] + Complex, |condition, yes, no| condition.cast(DType::Bool).select(yes, no)
        => |y, g| [condition.cast(DType::Bool).select(g, 0.0), condition.cast(DType::Bool).select(g.constant(0.0), g)];
}

impl Array {
    /// A new contiguous array with the same values.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::zeros(&[2], DType::I32)?;
    /// let before = a.copy()?;
    /// a.fill(1)?;
    /// assert_eq!(before.to_vec::<i32>()?, [0, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn copy(&self) -> Result<Self> {
        let direct = (!tape::is_recording()).then(|| self.copy_directly());
        (direct.flatten()).map_or_else(|| self.astype(self.dtype()), Ok)
    }

    /// A contiguous copy in another dtype. Floats truncate to integers, and integers wrap. Complex
    /// values are refused any real dtype but `bool`: take their [`real`](Array::real) part.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[-1.9, 2.5], &[2])?;
    /// assert_eq!(a.astype(DType::I8)?.to_vec::<i8>()?, [-1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn astype(&self, dtype: DType) -> Result<Self> {
        self.check_exists("copy")?;
        match self.is_contiguous() || self.is_sparse() {
            true => self.astype_in_layout(dtype),
            false => COPY
                .typed(&[Arg::Array(self)], Types::all(dtype))
                .evaluate_over(self.shape()),
        }
    }

    /// As `astype`, with the axes in the order in which this array has them in memory.
    #[doc(hidden)]
    pub fn astype_in_layout(&self, dtype: DType) -> Result<Self> {
        self.check_exists("copy")?;
        COPY.typed(&[Arg::Array(self)], Types::all(dtype))
            .evaluate()
    }

    /// The array itself if it has that dtype, and otherwise a converted copy.
    #[doc(hidden)]
    pub fn into_dtype(self, dtype: DType) -> Result<Self> {
        if dtype == self.dtype() {
            Ok(self)
        } else {
            self.astype(dtype)
        }
    }

    /// The array itself if it has that dtype, and otherwise a converted copy in its memory order.
    #[doc(hidden)]
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        match dtype == self.dtype() {
            true => Ok(self.clone()),
            false => self.astype_in_layout(dtype),
        }
    }

    pub(crate) fn in_dtype(&self, dtype: DType) -> Result<Self> {
        self.clone().into_dtype(dtype)
    }

    /// The array itself if it is contiguous and of `dtype`, and otherwise a copy that is.
    pub(crate) fn dense_in(&self, dtype: DType) -> Result<Self> {
        match self.is_contiguous() && self.dtype() == dtype {
            true => Ok(self.clone()),
            false => self.astype(dtype),
        }
    }

    /// A copy on `device`.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// assert_eq!(Array::ones(&[2], DType::F32)?.to_device(Device::Cpu(1))?.device(), Device::Cpu(1));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn to_device(&self, device: Device) -> Result<Self> {
        sparse_operator("to_device", &[self], || {
            if let Some(sparse) = self.sparse_ops() {
                return (sparse.to_device)(self, device);
            }
            let copy = Self::new(
                self.layout().shape.clone(),
                self.dtype(),
                device,
                Origin::Result,
                None,
            )?
            .with_batch_axis(self.batch_axis());
            if are_together(self.device(), device) {
                return copy.assign(self).map(|()| copy);
            }
            let (forward, source_device) =
                (|| copy.copy_from_device(self).map(|()| copy), self.device());
            super::traced_copy(self, || {
                tape::record("copyto", &[self], forward, |entry, _| {
                    entry.gradient(0, [], move |output_grad, []| {
                        output_grad.to_device(source_device)
                    });
                })
            })
        })
    }

    /// The array itself if it can be an operand with `other`, and otherwise a copy on its device.
    pub(crate) fn on_device_of(self, other: &Self) -> Result<Self> {
        match are_together(self.device(), other.device()) {
            true => Ok(self),
            false => self.to_device(other.device()),
        }
    }

    /// Overwrites this contiguous array with one of its shape and dtype from another device.
    fn copy_from_device(&self, value: &Self) -> Result<()> {
        if !value.is_contiguous() {
            return self.copy_from_device(&value.copy()?);
        }
        self.prepare_to_write()?;
        let start = |it: &Self| {
            (
                it.buffer().clone(),
                it.layout().offset as usize * it.dtype().size(),
            )
        };
        match self.nbytes() {
            0 => Ok(()),
            bytes => {
                let (from, to) = (start(value), start(self));
                runtime::issue_transfer(Transfer { from, to, bytes })
            }
        }
    }

    /// Assigns a value that is on another device. It is copied straight into place if it needs no
    /// conversion and no recording, and otherwise into a temporary on this device first.
    #[inline(never)]
    fn assign_from_device(&self, value: &Self) -> Result<()> {
        let has_same_type = (self.shape(), self.dtype()) == (value.shape(), value.dtype());
        let is_recorded = self.records_writes() || tape::watches([value]);
        let is_dense = !self.is_sparse() && !value.is_sparse();
        match has_same_type && is_dense && self.is_contiguous() && !is_recorded {
            true => self
                .copy_from_device(value)
                .map_err(|error| error.named("assign")),
            false => self.assign(value.to_device(self.device())?),
        }
    }

    /// Overwrites the elements with `value`, broadcast and converted, from any device. If the two
    /// overlap, the effect is that of reading `value` first.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::arange(0, 4, 1, DType::I32)?;
    /// a.assign(a.flip(&[0])?)?;
    /// assert_eq!(a.to_vec::<i32>()?, [3, 2, 1, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn assign<'a>(&self, value: impl Into<Operand<'a>>) -> Result<()> {
        self.assign_arg(value.into().arg())
    }

    pub(crate) fn assign_arg(&self, value: Arg<'_>) -> Result<()> {
        self.check_exists("assign")?;
        if let Arg::Array(value) = value {
            value.check_exists("assign")?;
            if !are_together(self.device(), value.device()) {
                return self.assign_from_device(value);
            }
            // Python's `a[i] += b` ends by assigning a view to itself, which needs no work.
            if value.is_same_view(self) && !self.would_change_history(value) {
                return Ok(());
            }
            if let Some(value) = value.without_extra_leading_axes(self.ndim()) {
                return self.assign_arg(Arg::Array(&value));
            }
        }
        if self.size() <= SMALL_AT_MOST
            && !tape::is_recording()
            && self.prepare_to_write().is_ok()
            && self.assign_directly(value).is_some()
        {
            return Ok(());
        }
        COPY.typed(&[value], Types::all(self.dtype()))
            .write_to(self)
            .map_err(|error| error.named("assign"))
    }

    /// This array without the leading axes that it has beyond `rank`, if it has some and they all have
    /// length 1. NumPy allows such axes in a value that is assigned.
    pub(crate) fn without_extra_leading_axes(&self, rank: usize) -> Option<Self> {
        let (extra, kept) = self
            .shape()
            .split_at(self.ndim().checked_sub(rank).filter(|&extra| extra > 0)?);
        extra
            .iter()
            .all(|&extent| extent == 1)
            .then(|| Some(self.view(self.layout().reshaped(kept)?)))?
    }

    /// Sets every element to a number.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::empty(&[2], DType::F32)?;
    /// a.fill(0.5)?;
    /// assert_eq!(a.to_vec::<f32>()?, [0.5, 0.5]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn fill(&self, value: impl Into<Scalar>) -> Result<()> {
        self.assign_arg(Arg::Scalar(value.into()))
    }

    /// `yes` where this array is not zero, and otherwise `no`. NumPy calls this `where`.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[-3, 4], &[2])?;
    /// assert_eq!(a.gt(0)?.select(&a, 0)?.to_vec::<i32>()?, [0, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn select<'a, 'b>(
        &self,
        yes: impl Into<Operand<'a>>,
        no: impl Into<Operand<'b>>,
    ) -> Result<Self> {
        WHERE
            .with(&[Arg::Array(self), yes.into().arg(), no.into().arg()])?
            .evaluate()
    }
}
