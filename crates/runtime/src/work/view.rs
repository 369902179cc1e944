//! The operands of a step, as they lie over its index space.

use std::sync::Arc;

use ndweave_layout::{DType, Layout, Shape, Strides, are_equal, copy_dims, dense_strides};

use crate::buffer::Buffer;

/// An element of a buffer for each point of a step's index space.
pub struct View {
    pub(crate) buffer: Arc<Buffer>,
    pub(crate) dtype: DType,
    pub(crate) offset: isize,
    /// Empty for row-major order without gaps, which means the same in any shape of that size.
    pub(crate) strides: Strides,
    /// If the view is rolled, index `i` along an axis stands for `(i + shift) % extent`. Its strides are
    /// then given. Only a source in main memory can be rolled.
    pub(crate) shifts: Option<Arc<Shape>>,
    /// Whether the kernel gets the buffer's address, from which it may load any element.
    pub(crate) is_table: bool,
}

// `SmallVec::clone` goes element by element.
impl Clone for View {
    #[inline]
    fn clone(&self) -> Self {
        Self {
            buffer: self.buffer.clone(),
            strides: copy_dims(&self.strides),
            shifts: self.shifts.clone(),
            ..*self
        }
    }
}

/// Leaves out the values for axes of length 1, as a step's index space does.
#[inline]
pub(super) fn on_long_axes<T>(
    shape: &[usize],
    values: impl Iterator<Item = T>,
) -> impl Iterator<Item = T> {
    shape
        .iter()
        .zip(values)
        .filter(|&(&extent, _)| extent != 1)
        .map(|(_, value)| value)
}

impl View {
    /// Consecutive elements from `offset` on, one for each point of the index space.
    #[inline]
    pub fn contiguous(buffer: &Arc<Buffer>, dtype: DType, offset: isize) -> Self {
        Self {
            buffer: buffer.clone(),
            dtype,
            offset,
            strides: Strides::new(),
            shifts: None,
            is_table: false,
        }
    }

    /// The elements of `layout`, broadcast to the index space `shape`.
    #[inline]
    pub fn strided(buffer: &Arc<Buffer>, dtype: DType, layout: &Layout, shape: &[usize]) -> Self {
        let strides = match are_equal(&layout.shape, shape) && !shape.contains(&1) {
            true => copy_dims(&layout.strides),
            false => on_long_axes(shape, layout.strides_over(shape)).collect(),
        };
        Self {
            buffer: buffer.clone(),
            dtype,
            offset: layout.offset,
            strides,
            shifts: None,
            is_table: false,
        }
    }

    /// The same elements over `shape`, where index `i` along an axis stands for `(i + shift) % extent`.
    pub fn rolled(self, shape: &[usize], shifts: &[usize]) -> Self {
        let shifts = shifts
            .iter()
            .zip(shape)
            .map(|(shift, extent)| shift % extent);
        Self {
            strides: self
                .strides_over(&on_long_axes(shape, shape.iter().copied()).collect::<Shape>()),
            shifts: Some(Arc::new(on_long_axes(shape, shifts).collect())),
            ..self
        }
    }

    /// A whole buffer in main memory, as its `uint64` address at every point of the index space `shape`.
    pub fn table(buffer: &Arc<Buffer>, shape: &[usize]) -> Self {
        Self {
            strides: on_long_axes(shape, std::iter::repeat(0)).collect(),
            is_table: true,
            ..Self::contiguous(buffer, DType::U8, 0)
        }
    }

    /// The view's part in a box of the index space `shape`, without the box's axes of length 1.
    pub(crate) fn cropped(&self, shape: &[usize], start: &[usize], extents: &[usize]) -> Self {
        let strides = self.strides_over(shape);
        let skipped: isize = start
            .iter()
            .zip(&strides)
            .map(|(&at, by)| at as isize * by)
            .sum();
        let cropped = Self {
            offset: self.offset + skipped,
            strides: on_long_axes(extents, strides.into_iter()).collect(),
            ..self.clone()
        };
        cropped.simplified(&on_long_axes(extents, extents.iter().copied()).collect::<Shape>())
    }

    /// Without its strides, if they are those of a dense view over `shape`.
    pub(crate) fn simplified(mut self, shape: &[usize]) -> Self {
        if self.shifts.is_none() && self.strides == dense_strides(shape) {
            self.strides.clear();
        }
        self
    }

    /// The stride along the first axis of `shape`, and the first and last element at index 0 of that axis.
    pub(crate) fn first_row(&self, shape: &[usize]) -> (isize, [isize; 2]) {
        let strides = self.strides_over(shape);
        let spans = (strides.iter().zip(shape).skip(1)).map(|(by, &it)| by * (it as isize - 1));
        let ends = spans.fold([self.offset; 2], |[first, last], span| {
            [first + span.min(0), last + span.max(0)]
        });
        (strides[0], ends)
    }

    /// The strides in the index space `shape`, even if the view is dense.
    pub(crate) fn strides_over(&self, shape: &[usize]) -> Strides {
        match self.is_dense() {
            true => dense_strides(shape),
            false => copy_dims(&self.strides),
        }
    }

    #[inline]
    pub(crate) fn is_dense(&self) -> bool {
        self.strides.is_empty()
    }

    /// Whether, in one index space, both give the same element at every point.
    #[inline]
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.buffer, &other.buffer)
            && (self.offset, self.dtype) == (other.offset, other.dtype)
            && are_equal(&self.strides, &other.strides)
            && (&self.shifts, self.is_table) == (&other.shifts, other.is_table)
    }
}

/// An input of a step.
#[derive(Clone)]
pub enum Source {
    /// Elements in memory.
    View(View),
    /// The bits of a number, which is the same at every point.
    Scalar(u64),
    /// See [`Source::position`].
    Position(Strides),
}

impl Source {
    /// At each point of the index space `shape`, the sum of its indices times these strides.
    #[inline]
    pub fn position(strides: &[isize], shape: &[usize]) -> Self {
        Self::Position(on_long_axes(shape, strides.iter().copied()).collect())
    }

    #[inline]
    pub(crate) fn is_rolled(&self) -> bool {
        self.view().is_some_and(|view| view.shifts.is_some())
    }

    /// Whether it is rolled or a table, so that strides alone do not say where its elements are.
    #[inline]
    pub(crate) fn is_indirect(&self) -> bool {
        self.view()
            .is_some_and(|view| view.shifts.is_some() || view.is_table)
    }

    #[inline]
    pub(crate) fn view(&self) -> Option<&View> {
        match self {
            Self::View(view) => Some(view),
            _ => None,
        }
    }
}
