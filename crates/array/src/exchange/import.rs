//! Arrays made from another library's strided memory.

use std::any::Any;
use std::ptr::NonNull;

use ndweave_layout::{
    DType, Device, Layout, Result, Shape, Strides, Tuple, checked_size, dense_strides, ensure,
    error,
};

use super::{Copying, raw};
use crate::Array;
use crate::runtime::{Origin, Ownership};

/// Elements in main memory, as their owner describes them.
pub struct Region {
    /// The element whose indices are all 0.
    pub address: *mut u8,
    /// The device that the array is to be on. Its memory is main memory.
    pub device: Device,
    /// Whether the bytes of each element are in the opposite order to this machine's.
    pub is_swapped: bool,
    /// See [`Ownership`].
    pub ownership: Ownership,
    dtype: DType,
    /// In bytes. An axis that has no second element has its row-major stride.
    bytes: Layout,
}

impl Region {
    /// Shared elements with these `strides` in bytes, or else in row-major order.
    pub fn new(
        address: *mut u8,
        shape: &[usize],
        strides: Option<&[isize]>,
        dtype: DType,
    ) -> Result<Self> {
        let (size, width) = (checked_size(shape)?, dtype.size() as isize);
        ensure!(
            size == 0 || !address.is_null(),
            Value,
            "the address is null"
        );
        let mut bytes = Layout::dense(Shape::from_slice(shape));
        let mut reach = 0usize;
        for (axis, (stride, &extent)) in bytes.strides.iter_mut().zip(shape).enumerate() {
            *stride = match strides {
                Some(given) if extent > 1 && size > 0 => given[axis],
                _ => *stride * width,
            };
            let steps = extent.saturating_sub(1);
            reach = reach.saturating_add(steps.saturating_mul(stride.unsigned_abs()));
        }
        ensure!(
            size == 0 || reach < isize::MAX as usize / 8,
            Value,
            "the shape {} with strides of {} bytes reaches beyond any memory",
            Tuple(shape),
            Tuple(&bytes.strides)
        );
        Ok(Self {
            address,
            device: Device::default(),
            is_swapped: false,
            ownership: Ownership::Shared,
            dtype,
            bytes,
        })
    }

    /// Whether the elements lie in row-major order without gaps.
    pub fn is_contiguous(&self) -> bool {
        let width = self.dtype.size() as isize;
        let dense = dense_strides(&self.bytes.shape);
        (dense.iter().zip(&self.bytes.strides)).all(|(steps, &bytes)| steps * width == bytes)
    }

    /// The layout in elements, or why no array can have it.
    fn layout(&self) -> Result<Layout> {
        let (dtype, width) = (self.dtype, self.dtype.size());
        let refusal = |why: &str| {
            error!(
                Value,
                "the memory cannot be shared, since {why}; allow a copy"
            )
        };
        let is_whole = |stride: &isize| stride.unsigned_abs().is_multiple_of(width);
        if self.is_swapped && width > 1 {
            return Err(refusal("its bytes are not in this machine's order"));
        }
        if !self.address.addr().is_multiple_of(dtype.alignment())
            || !self.bytes.strides.iter().all(is_whole)
        {
            return Err(refusal(&format!(
                "its elements are not aligned for {dtype}"
            )));
        }
        let mut layout = self.bytes.clone();
        (layout.strides.iter_mut()).for_each(|stride| *stride /= width as isize);
        // Only a stride of 0 tells writes and the tape that elements repeat.
        let (shape, strides) = layout.axes().filter(|&(_, stride)| stride != 0).unzip();
        let moving = Layout {
            offset: 0,
            shape,
            strides,
        };
        match moving.is_distinct() {
            true => Ok(layout),
            false => Err(refusal("its elements may overlap")),
        }
    }

    /// Returns the error that [`Region::import`] would give for the memory's sake, while its owner
    /// is still the caller's.
    pub fn check(&self, copying: Copying) -> Result<()> {
        match copying {
            Copying::Never if self.bytes.size() > 0 => self.layout().map(drop),
            _ => Ok(()),
        }
    }

    /// An array on the memory, or a row-major copy that is complete on return. `owner` is dropped,
    /// on a thread that calls ndweave, once nothing uses the memory.
    ///
    /// # Safety
    ///
    /// Until then the elements are initialised, and everything from the lowest to the highest is
    /// valid for what the ownership allows. No other code writes them during a call that involves the
    /// array, or reads them during one that writes it.
    pub unsafe fn import(self, copying: Copying, owner: Box<dyn Any + Send>) -> Result<Array> {
        if self.bytes.size() == 0 {
            let shape = self.bytes.shape;
            return Array::new(shape, self.dtype, self.device, Origin::Blank, None);
        }
        let lowest = self.address.wrapping_offset(self.bytes.span().start);
        let lowest = NonNull::new(lowest).ok_or_else(|| error!(Value, "an address is null"))?;
        // SAFETY: `wrap` needs aligned elements that stay valid while `owner` lives. `layout` checks
        // the alignment, bytes need none, and our caller vouches for the rest.
        let wrap = |layout, dtype| unsafe {
            raw::wrap(lowest, layout, dtype, self.device, self.ownership, owner)
        };
        match self.layout() {
            Ok(layout) if copying == Copying::Always && !self.is_fresh(&layout) => {
                wrap(layout, self.dtype)?.copy()
            }
            Ok(layout) => wrap(layout, self.dtype),
            Err(refusal) if copying == Copying::Never => Err(refusal),
            Err(_) => (wrap(self.each_byte(), DType::U8)?.flip(self.swapped_axes())?)
                .copy()?
                .reinterpret(&self.bytes.shape, self.dtype),
        }
    }

    /// Whether the memory is as good as a copy.
    fn is_fresh(&self, layout: &Layout) -> bool {
        self.ownership == Ownership::Exclusive && !layout.repeats_elements()
    }

    /// The layout with a last axis for the bytes of an element, and without the axes of length 1.
    fn each_byte(&self) -> Layout {
        let axes = self.bytes.axes().filter(|&(extent, _)| extent > 1);
        // The parts of a complex number keep their order when their bytes are swapped.
        let width = self.dtype.to_real().size();
        let parts = self.dtype.is_complex().then_some((2, width as isize));
        let (shape, strides): (Shape, Strides) = axes.chain(parts).chain([(width, 1)]).unzip();
        Layout {
            offset: 0,
            shape,
            strides,
        }
    }

    fn swapped_axes(&self) -> &'static [isize] {
        if self.is_swapped { &[-1] } else { &[] }
    }
}
