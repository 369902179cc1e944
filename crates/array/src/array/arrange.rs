//! New arrays whose layout is chosen, and the axis along which an array counts samples.

use std::sync::{Arc, Weak};

use ndweave_kernel::Memory;
use ndweave_layout::{DType, Desc, Device, Layout, Result, Shape, checked_size};

use super::{Array, ArrayInner};
use crate::runtime::Origin;

impl Array {
    /// An array with a buffer that just holds `layout`, whose own offset is ignored.
    pub(crate) fn in_layout(
        layout: Layout,
        dtype: DType,
        device: Device,
        origin: Origin,
    ) -> Result<Self> {
        Self::laid_over(layout, dtype, device, origin, None)
    }

    /// As [`Array::in_layout`], perhaps on `memory`, which starts at the lowest element.
    pub(crate) fn laid_over(
        mut layout: Layout,
        dtype: DType,
        device: Device,
        origin: Origin,
        memory: Option<Memory>,
    ) -> Result<Self> {
        let span = match checked_size(&layout.shape)? {
            0 => layout.offset..layout.offset,
            _ => layout.span(),
        };
        layout.offset -= span.start;
        let buffer = Self::new(
            Shape::from_slice(&[span.len()]),
            dtype,
            device,
            origin,
            memory,
        )?;
        Ok(buffer.changed(|inner| inner.place(layout)))
    }

    /// A new result with its axes in the order in which `model`, which broadcasts to it, has them.
    pub(crate) fn arranged_like(self, model: &Self) -> Self {
        let (layout, lead) = (
            model.layout().packed_over(self.shape()),
            self.ndim() - model.ndim(),
        );
        self.changed(|inner| inner.place(layout))
            .with_batch_axis(if lead == 0 { model.batch_axis() } else { 0 })
    }

    /// The axis that counts samples.
    #[inline]
    pub(crate) fn batch_axis(&self) -> usize {
        self.0.batch_axis.into()
    }

    /// For an array that has just been made.
    #[inline]
    pub(crate) fn with_batch_axis(self, axis: usize) -> Self {
        match axis == self.batch_axis() {
            true => self,
            false => self.changed(|inner| inner.batch_axis = axis as u8),
        }
    }

    fn changed(mut self, change: impl FnOnce(&mut ArrayInner)) -> Self {
        change(Arc::get_mut(&mut self.0).expect("the array has just been made"));
        self
    }

    /// A number that this handle has in common with its clones, and with no other live handle.
    pub(crate) fn handle_id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(crate) fn downgrade(&self) -> WeakArray {
        WeakArray(Arc::downgrade(&self.0))
    }
}

/// A reference to a handle that keeps neither it nor its buffer alive.
pub(crate) struct WeakArray(Weak<ArrayInner>);

impl WeakArray {
    pub fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }
}

impl ArrayInner {
    fn place(&mut self, layout: Layout) {
        (self.is_contiguous, self.repeats_elements) =
            (layout.is_dense(), layout.repeats_elements());
        self.layout = layout;
    }
}

/// The array's shape, dtype, strides and batch axis.
impl From<&Array> for Desc {
    fn from(array: &Array) -> Self {
        Self::of_array(array.layout(), array.dtype(), array.batch_axis())
    }
}
