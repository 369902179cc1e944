//! Arrays whose layout is chosen: new ones, and views that may lie anywhere in their buffer.

use std::sync::{Arc, Weak};

use ndweave_kernel::Memory;
use ndweave_layout::{DType, Desc, Device, Layout, Result, Shape, Tuple, checked_size, ensure};

use super::{Array, Parts};
use crate::runtime::Origin;
use crate::tape::{self, Lineage};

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
        Ok(buffer.changed(|parts| parts.place(layout)))
    }

    /// A new result with its axes in the order in which `model`, which broadcasts to it, has them.
    pub(crate) fn arranged_like(self, model: &Self) -> Self {
        let (layout, lead) = (
            model.layout().packed_over(self.shape()),
            self.ndim() - model.ndim(),
        );
        self.changed(|parts| parts.place(layout))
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
            false => self.changed(|parts| parts.batch_axis = axis as u8),
        }
    }

    fn changed(mut self, change: impl FnOnce(&mut Parts)) -> Self {
        change(Arc::get_mut(&mut self.0).expect("the array has just been made"));
        self
    }

    /// A view of the buffer under any layout of distinct elements, which `tensor::offset` can move.
    /// It is refused if it does not fit in the buffer.
    pub(crate) fn view_anywhere(
        &self,
        layout: Layout,
        dtype: DType,
        batch_axis: usize,
    ) -> Result<Self> {
        self.placed(
            layout,
            dtype,
            batch_axis,
            self.lineage().of_view(self.layout()),
        )
    }

    /// This view with its first element at `offset`.
    pub(crate) fn moved_to(&self, offset: isize) -> Result<Self> {
        let layout = Layout {
            offset,
            ..self.layout().clone()
        };
        let lineage = self.lineage().of_moved();
        self.placed(layout, self.dtype(), self.batch_axis(), lineage)
    }

    fn placed(
        &self,
        layout: Layout,
        dtype: DType,
        batch_axis: usize,
        lineage: Lineage,
    ) -> Result<Self> {
        let elements = (self.buffer().bytes / dtype.size()) as isize;
        let (shape, strides) = (Tuple(&layout.shape), Tuple(&layout.strides));
        let starts_inside = (0..=elements).contains(&layout.offset);
        ensure!(
            starts_inside && (layout.size() == 0 || covers(0..elements, &layout)),
            Index,
            "a view of shape {shape} and strides {strides} at offset {} would leave its buffer, \
             which has {elements} elements",
            layout.offset
        );
        let view = |layout, lineage| {
            self.alias(layout, dtype, lineage)
                .with_batch_axis(batch_axis)
        };
        // No gradient passes from one dtype to another.
        if dtype != self.dtype() {
            return Ok(view(layout, Lineage::detached()));
        }
        let Some(bounds) = self.view_bounds() else {
            return Ok(view(layout, lineage));
        };
        if is_part_of(&layout, &bounds) {
            let view = view(layout, lineage);
            view.set_view_bounds(bounds);
            return Ok(view);
        }
        ensure!(
            !tape::watches([self]),
            Value,
            "a view at offset {} would leave the recorded array that it is a view of; \
             take it with `view` from the whole array, or detach it",
            layout.offset
        );
        Ok(view(layout, Lineage::detached()))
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
pub(crate) struct WeakArray(Weak<Parts>);

impl WeakArray {
    pub fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }
}

impl Parts {
    fn place(&mut self, layout: Layout) {
        (self.size, self.is_contiguous) = (layout.size(), layout.is_dense());
        self.layout = layout;
    }
}

fn covers(range: std::ops::Range<isize>, layout: &Layout) -> bool {
    let span = layout.span();
    range.start <= span.start && span.end <= range.end
}

/// Whether `view` lies within `parent`, and is as large only if it has the same elements.
fn is_part_of(view: &Layout, parent: &Layout) -> bool {
    let is_less = view.size() < parent.size() && !parent.repeats_elements();
    view.size() == 0
        || view == parent
        || parent.size() > 0 && covers(parent.span(), view) && (is_less || parent.is_packed())
}

/// The array's shape, dtype, strides and batch axis.
impl From<&Array> for Desc {
    fn from(array: &Array) -> Self {
        Self::of_array(array.layout(), array.dtype(), array.batch_axis())
    }
}
