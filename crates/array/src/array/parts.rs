//! Real views of the parts of a complex array.
//!
//! They share its history. A gradient is laid out as its array is, so what reaches such a view is added
//! to the same part of the complex gradient.

use ndweave_kernel::Part;
use ndweave_layout::Layout;

use super::{Array, AutogradMeta};

impl Array {
    /// Whether this is a view that [`Array::complex_part`] made, or another view of parts.
    #[inline]
    pub(crate) fn is_of_complex(&self) -> bool {
        self.0.is_of_complex
    }

    /// A view of this complex array's buffer, with a layout that counts parts.
    pub(crate) fn view_of_parts(&self, layout: Layout) -> Self {
        self.alias(
            layout,
            self.dtype().to_real(),
            self.autograd_meta().of_parts(),
        )
    }

    /// One part of each element of a complex array.
    pub(crate) fn complex_part(&self, part: Part) -> Self {
        let mut layout = self.layout().clone();
        layout.offset = 2 * layout.offset + part as isize;
        // An axis of length 1 can have any stride, which is never used.
        (layout.strides.iter_mut()).for_each(|stride| *stride = stride.wrapping_mul(2));
        self.view_of_parts(layout)
    }

    /// If this view has the same part of every element, the view of the whole elements, and that part.
    /// There is none where those might overlap a `target` that this view is clear of.
    pub(super) fn whole_elements(&self, target: &Self) -> Option<(Self, Part)> {
        let mut layout = self.layout().clone();
        let is_one_part = layout
            .axes()
            .all(|(extent, stride)| extent == 1 || stride % 2 == 0);
        let has_whole_elements = self.buffer().bytes.is_multiple_of(2 * self.dtype().size());
        let is_clear = !self.shares_buffer(target) && !self.buffer().is_exposed();
        (is_one_part && has_whole_elements && is_clear).then(|| {
            let part = [Part::Real, Part::Imaginary][layout.offset as usize % 2];
            layout.offset /= 2;
            layout.strides.iter_mut().for_each(|stride| *stride /= 2);
            (
                self.alias(layout, self.dtype().to_complex(), AutogradMeta::absent()),
                part,
            )
        })
    }
}
