//! New arrays that hold one value throughout, or none yet.

use ndweave_layout::{DType, Result, Scalar, Shape, checked_size};

use super::{Arg, COPY, Types};
use crate::array::{operator, sparse_operator};
use crate::runtime::{Origin, SMALL_AT_MOST};
use crate::{Array, current_device, tape, with_device};

impl Array {
    /// An array with unspecified values. It takes no memory until it is used or
    /// [allocated](Array::allocate).
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::empty(&[1000, 1000], DType::F32)?;
    /// assert!(!a.is_allocated());
    /// a.allocate()?;
    /// assert!(a.is_allocated());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn empty(shape: &[usize], dtype: DType) -> Result<Self> {
        operator("empty", &[], || {
            Self::new(
                Shape::from_slice(shape),
                dtype,
                current_device(),
                Origin::Blank,
                None,
            )
            .inspect(super::trace_zeros)
        })
    }

    /// An array of one value.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// assert_eq!(Array::full(&[2], 7, DType::U8)?.to_vec::<u8>()?, [7, 7]);
    /// assert_eq!(Array::zeros(&[2], DType::U8)?.to_vec::<u8>()?, [0, 0]);
    /// assert_eq!(Array::ones(&[2], DType::U8)?.full_like(3)?.to_vec::<u8>()?, [3, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn full(shape: &[usize], value: impl Into<Scalar>, dtype: DType) -> Result<Self> {
        let value = value.into();
        if !tape::is_recording()
            && let Some(filled) = Self::full_directly(shape, value, dtype, current_device())
        {
            return Ok(filled);
        }
        let args = [Arg::Scalar(value)];
        operator("full", &[], || {
            COPY.typed(&args, Types::all(dtype)).evaluate_over(shape)
        })
    }

    /// An array of zeros. See [`Array::full`].
    pub fn zeros(shape: &[usize], dtype: DType) -> Result<Self> {
        Self::full(shape, 0, dtype).map_err(|error| error.named("zeros"))
    }

    /// An array of ones. See [`Array::full`].
    pub fn ones(shape: &[usize], dtype: DType) -> Result<Self> {
        Self::full(shape, 1, dtype).map_err(|error| error.named("ones"))
    }

    /// An array of one value, with this array's shape, dtype and device. See [`Array::full`].
    pub fn full_like(&self, value: impl Into<Scalar>) -> Result<Self> {
        sparse_operator("full_like", &[self], || {
            let result = self.new_result(self.shape(), self.dtype())?;
            result.fill(value)?;
            Ok(result)
        })
    }

    /// An array for a result, on this array's device.
    pub(crate) fn new_result(&self, shape: &[usize], dtype: DType) -> Result<Self> {
        Self::new(
            Shape::from_slice(shape),
            dtype,
            self.device(),
            Origin::Result,
            None,
        )
        // An operator may fill it part by part, and in a graph those writes need something to start from.
        .inspect(super::trace_zeros)
    }

    /// As [`Array::new_result`], inside [`operator`] alone. A small one has its memory at once, and may
    /// be one that was dropped.
    #[inline]
    pub(crate) fn new_result_in_operator(&self, shape: &[usize], dtype: DType) -> Result<Self> {
        let is_small = checked_size(shape).is_ok_and(|size| size <= SMALL_AT_MOST);
        match is_small && self.device().is_host() && !tape::is_recording() {
            true => Self::small_result(shape, dtype, self.device()),
            false => self.new_result(shape, dtype),
        }
    }

    /// Zeros of this array's shape, dtype and device, in the storage type of `model`. They are constants.
    pub(crate) fn zeros_stored_as(&self, model: &Self) -> Result<Self> {
        match model.sparse_ops() {
            Some(sparse) => (sparse.zeros_like)(self, model.storage()),
            None => with_device(self.device(), || {
                tape::unrecorded(|| Self::zeros(self.shape(), self.dtype()))
            }),
        }
    }
}
