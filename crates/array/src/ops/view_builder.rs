//! Views from basic indices, on the short path that loops take.

use ndweave_kernel::IndexMode;
use ndweave_layout::{Layout, Shape, Slice, Strides};

use crate::Array;

/// So many axes need no memory of their own. A view with more goes the long way.
const MOST_AXES: usize = 4;

/// Applies the parts of an index one by one, with no list of them. Each method gives `None` for an
/// error, which is left to [`Array::index`] to explain.
pub struct ViewBuilder<'a> {
    array: &'a Array,
    /// How many of the array's axes have been indexed.
    used: usize,
    offset: isize,
    rank: usize,
    shape: [usize; MOST_AXES],
    strides: [isize; MOST_AXES],
}

impl<'a> ViewBuilder<'a> {
    /// Starts with no parts, for a dense array.
    #[inline(always)]
    pub fn new(array: &'a Array) -> Option<Self> {
        array.contents().is_none().then_some(Self {
            array,
            used: 0,
            offset: array.layout().offset,
            rank: 0,
            shape: [0; _],
            strides: [0; _],
        })
    }

    #[inline(always)]
    fn next_axis(&mut self) -> Option<(usize, isize)> {
        let (shape, strides) = (self.array.shape(), self.array.strides());
        self.used += 1;
        Some((*shape.get(self.used - 1)?, *strides.get(self.used - 1)?))
    }

    #[inline(always)]
    fn push(&mut self, extent: usize, stride: isize) -> Option<()> {
        *self.shape.get_mut(self.rank)? = extent;
        self.strides[self.rank] = stride;
        self.rank += 1;
        Some(())
    }

    /// [`Index::At`](crate::Index::At).
    #[inline(always)]
    pub fn select(&mut self, position: i64) -> Option<()> {
        let (extent, stride) = self.next_axis()?;
        self.offset += IndexMode::Checked.resolve(position, extent)? as isize * stride;
        Some(())
    }

    /// [`Index::Slice`](crate::Index::Slice).
    #[inline(always)]
    pub fn slice(&mut self, range: Slice) -> Option<()> {
        let (extent, stride) = self.next_axis()?;
        let (start, length) = range.resolve(extent).ok()?;
        self.offset += if length > 0 {
            start as isize * stride
        } else {
            0
        };
        self.push(
            length,
            stride * if length > 1 { range.step as isize } else { 1 },
        )
    }

    /// [`Index::NewAxis`](crate::Index::NewAxis).
    #[inline(always)]
    pub fn new_axis(&mut self) -> Option<()> {
        self.push(1, 0)
    }

    /// The view, which has all of each axis that is left.
    #[inline(always)]
    pub fn finish(mut self) -> Option<Array> {
        while let Some((extent, stride)) = self.next_axis() {
            self.push(extent, stride)?;
        }
        Some(self.array.view_inline(Layout {
            offset: self.offset,
            shape: Shape::from_buf_and_len(self.shape, self.rank),
            strides: Strides::from_buf_and_len(self.strides, self.rank),
        }))
    }
}
