//! One element, or a few that an array of positions or a mask selects.

use std::iter::once;

use ndweave_kernel::IndexMode;
use ndweave_layout::{Complex, DType, Scalar, Shape};
use smallvec::SmallVec;

use super::items::{Items, copy_items, load, with_bits_type};
use crate::Array;
use crate::runtime::{self, Access, SMALL_AT_MOST};

type Positions = SmallVec<[usize; 64]>;

/// Adds the items of `extent` that `selector` picks to `picked`. It is a mask, or an array of integers.
///
/// # Safety
///
/// Nothing is writing the selector, which is dense and in main memory.
#[inline(always)]
unsafe fn pick(selector: &Array, extent: usize, picked: &mut Positions) -> Option<()> {
    let (items, dtype) = (Items::of(selector, selector.ndim())?, selector.dtype());
    picked.resize(items.count, 0);
    let (places, mut found) = (&mut picked[..], 0);
    // SAFETY: the items are the selector's elements, which the caller keeps from being written.
    let bits = |at, size| unsafe { load(items.at(at), size) };
    match dtype {
        DType::Bool if items.count == extent => {
            for at in 0..items.count {
                // Written in any case, since a branch on the flag is unpredictable.
                places[found] = at;
                found += usize::from(bits(at, 1) != 0);
            }
            picked.truncate(found);
        }
        DType::I64 => {
            for (at, place) in places.iter_mut().enumerate() {
                *place = IndexMode::Checked.resolve(bits(at, 8) as i64, extent)?;
            }
        }
        _ if dtype.is_integer() => {
            for (at, place) in places.iter_mut().enumerate() {
                let index = Scalar::from_bits(bits(at, dtype.size()), dtype).to_i128();
                *place = IndexMode::Checked.resolve(index.try_into().ok()?, extent)?;
            }
        }
        _ => return None,
    }
    Some(())
}

impl Array {
    /// The address of the element at `index`, whose positions may count from the end.
    #[inline(always)]
    fn address_of(&self, index: &[i64]) -> Option<*mut u8> {
        let (mut offset, shape, strides) = (0, self.shape(), self.strides());
        for (axis, &at) in index.iter().enumerate() {
            offset +=
                IndexMode::Checked.resolve(at, *shape.get(axis)?)? as isize * strides.get(axis)?;
        }
        let origin = self.origin(false).ok()?;
        Some(origin.wrapping_offset(offset * self.dtype().size() as isize))
    }

    #[inline(always)]
    fn has_element(&self, index: &[i64], is_complex: bool) -> bool {
        self.is_dense_on_host()
            && index.len() == self.ndim()
            && self.dtype().is_complex() == is_complex
    }

    /// As [`Array::load_directly`], for a complex array.
    pub(crate) fn load_complex_directly(&self, index: &[i64]) -> Option<Complex<f64>> {
        self.has_element(index, true).then_some(())?;
        let _access = runtime::direct_access(1, || once((self.buffer(), Access::Read)))?;
        let (address, part) = (self.address_of(index)?, self.dtype().to_real());
        // SAFETY: both parts lie in an element, which is found and guarded as in `load_directly`.
        let [re, im] = [0, part.size()].map(|at| unsafe { load(address.add(at), part.size()) });
        let [re, im] = [re, im].map(|bits| Scalar::from_bits(bits, part).to_f64());
        Some(Complex::new(re, im))
    }

    /// As [`Array::store_directly`], for a complex array.
    pub(crate) fn store_complex_directly(&self, index: &[i64], value: Complex<f64>) -> Option<()> {
        self.has_element(index, true).then_some(())?;
        let _access = runtime::direct_access(1, || once((self.buffer(), Access::Update)))?;
        let address = self.address_of(index)?;
        // SAFETY: the address is that of an element of the type written, found and guarded as in
        // `store_directly`.
        unsafe {
            match self.dtype() {
                DType::C64 => address
                    .cast::<[f32; 2]>()
                    .write([value.re as f32, value.im as f32]),
                _ => address.cast::<Complex<f64>>().write(value),
            }
        }
        Some(())
    }

    /// The bits of a real array's element at `index`, which has a position for each axis.
    #[inline(always)]
    pub(crate) fn load_directly(&self, index: &[i64]) -> Option<u64> {
        self.has_element(index, false).then_some(())?;
        let _access = runtime::direct_access(1, || once((self.buffer(), Access::Read)))?;
        // SAFETY: each position is inside its axis, no array leaves its buffer, and the access keeps
        // writers away.
        Some(unsafe { load(self.address_of(index)?, self.dtype().size()) })
    }

    /// Writes a real array's element at `index`. The caller has prepared the array for a write.
    #[inline(always)]
    pub(crate) fn store_directly(&self, index: &[i64], bits: u64) -> Option<()> {
        self.has_element(index, false).then_some(())?;
        let _access = runtime::direct_access(1, || once((self.buffer(), Access::Update)))?;
        let address = self.address_of(index)?;
        // SAFETY: the address is that of an element, as in `load_directly`, and `T` has its size. The
        // access keeps everything else away.
        with_bits_type!(self.dtype().size(), T => unsafe { address.cast::<T>().write(bits as T) });
        Some(())
    }

    /// How many of this array's leading axes a small `selector` stands for.
    #[inline(always)]
    fn axes_selected_by(&self, selector: &Self) -> Option<usize> {
        let is_usable = self.is_dense_on_host()
            && selector.is_dense_on_host()
            && selector.ndim() > 0
            && selector.size() <= SMALL_AT_MOST;
        match selector.dtype() {
            _ if !is_usable => None,
            DType::Bool => (self.shape().starts_with(selector.shape())).then(|| selector.ndim()),
            _ => Some(1),
        }
    }

    /// NumPy's `self[selector]`, for an array of integers or a mask.
    pub(crate) fn gather_directly(&self, selector: &Self) -> Option<Self> {
        let axes = self.axes_selected_by(selector)?;
        let reads = [self, selector].map(|it| (it.buffer(), Access::Read));
        let _access = runtime::direct_access(1, || reads)?;
        let (from, mut picked) = (Items::of(self, axes)?, Positions::new());
        // SAFETY: the selector has been found dense and in main memory, and the access covers it.
        unsafe { pick(selector, from.count, &mut picked) }?;
        let mut shape = Shape::new();
        match selector.dtype() {
            DType::Bool => shape.push(picked.len()),
            _ => shape.extend(selector.shape().iter().copied()),
        }
        shape.extend(self.shape()[axes..].iter().copied());
        if picked.len().saturating_mul(from.bytes) > SMALL_AT_MOST * self.dtype().size() {
            return None;
        }
        let result = Self::small_result(&shape, self.dtype(), self.device()).ok()?;
        let to = result.origin(true).ok()?;
        let pairs = (picked.iter().enumerate())
            .map(|(nth, &at)| (from.at(at), to.wrapping_add(nth * from.bytes)));
        // SAFETY: each position is one of the source's items, which the access keeps from being
        // written. The result is new, and has room for an item for each position.
        unsafe { copy_items(from.bytes, pairs) };
        Some(result)
    }

    /// NumPy's `self[selector] = values`, for values of this dtype that are one item, or else one
    /// for each position. The caller has prepared the array for a write.
    pub(crate) fn scatter_directly(&self, selector: &Self, values: &Self) -> Option<()> {
        let axes = self.axes_selected_by(selector)?;
        let is_usable = values.is_dense_on_host() && values.dtype() == self.dtype();
        (is_usable && !values.overlaps(self)).then_some(())?;
        let reads = [selector, values].map(|it| (it.buffer(), Access::Read));
        let accesses = || reads.into_iter().chain([(self.buffer(), Access::Update)]);
        let _access = runtime::direct_access(1, accesses)?;
        let (to, mut picked) = (Items::of(self, axes)?, Positions::new());
        // SAFETY: the selector has been found dense and in main memory, and the access covers it.
        unsafe { pick(selector, to.count, &mut picked) }?;
        let outer = values.shape().strip_suffix(&self.shape()[axes..])?;
        let mut from = Items::of(values, outer.len())?;
        match selector.dtype() {
            _ if picked.len().saturating_mul(to.bytes) > SMALL_AT_MOST * 8 => return None,
            _ if outer.is_empty() => from.step = 0,
            DType::Bool => (*outer == [picked.len()]).then_some(())?,
            _ => (outer == selector.shape()).then_some(())?,
        }
        let pairs = (picked.iter().enumerate()).map(|(nth, &at)| (from.at(nth), to.at(at)));
        // SAFETY: each position is one of the target's items, and the values have an item of that
        // size for each, or one for all. The two do not overlap, and the access covers both.
        unsafe { copy_items(to.bytes, pairs) };
        Some(())
    }
}
