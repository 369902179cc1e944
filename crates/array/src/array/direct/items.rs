//! Elements by their addresses, for the loops that only move them.

use crate::Array;

/// Evaluates `$body` with `$T` as the unsigned integer of `$size` bytes.
macro_rules! with_bits_type {
    ($size:expr, $T:ident => $body:expr) => {
        with_bits_type!($size, $T => $body; 1 u8, 2 u16, 4 u32, _ u64)
    };
    ($size:expr, $T:ident => $body:expr; $($bytes:tt $type:ty),*) => {
        match $size {$(
            $bytes => {
                type $T = $type;
                $body
            }
        )*}
    };
}
pub(super) use with_bits_type;

/// # Safety
///
/// `address` is that of an element of `size` bytes, which nothing else is writing.
#[inline(always)]
#[allow(clippy::useless_conversion)]
pub unsafe fn load(address: *const u8, size: usize) -> u64 {
    // SAFETY: `T` has the size of the element, and elements are aligned to their size.
    with_bits_type!(size, T => unsafe { address.cast::<T>().read() }.into())
}

/// Evenly spaced items in an array's memory: its elements, or its slices along the first axis.
#[derive(Clone, Copy)]
pub struct Items {
    pub first: *mut u8,
    /// Bytes from one item to the next.
    pub step: isize,
    pub count: usize,
    /// Bytes in an item, which has no gaps.
    pub bytes: usize,
}

impl Items {
    /// The items that the first `axes` axes count, if they are evenly spaced and have no gaps.
    #[inline(always)]
    pub fn of(array: &Array, axes: usize) -> Option<Self> {
        let (outer, inner) = array.shape().split_at_checked(axes)?;
        let size = array.dtype().size();
        let bytes = inner.iter().product::<usize>() * size;
        let step = match *array.strides() {
            _ if array.is_contiguous() => bytes as isize,
            [step] if axes == 1 => step * size as isize,
            _ => return None,
        };
        Some(Self {
            first: array.origin(false).ok()?,
            step,
            count: outer.iter().product(),
            bytes,
        })
    }

    #[inline(always)]
    pub fn is_contiguous(&self) -> bool {
        self.step == self.bytes as isize
    }

    #[inline(always)]
    pub fn at(&self, position: usize) -> *mut u8 {
        self.first.wrapping_offset(position as isize * self.step)
    }
}

/// Copies items of `bytes` bytes.
///
/// # Safety
///
/// Each pair of addresses is that of two items which do not overlap, and which nothing else is using.
#[inline(always)]
pub unsafe fn copy_items(bytes: usize, pairs: impl Iterator<Item = (*mut u8, *mut u8)>) {
    // SAFETY: the caller gives `bytes` bytes at each address. With a length that it knows, the
    // compiler makes one move of each copy.
    unsafe {
        match bytes {
            16 => pairs.for_each(|(from, to)| to.copy_from_nonoverlapping(from, 16)),
            8 => pairs.for_each(|(from, to)| to.copy_from_nonoverlapping(from, 8)),
            4 => pairs.for_each(|(from, to)| to.copy_from_nonoverlapping(from, 4)),
            _ => pairs.for_each(|(from, to)| to.copy_from_nonoverlapping(from, bytes)),
        }
    }
}
