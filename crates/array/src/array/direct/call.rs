//! A small elementwise call or reduction, with any strides.
//!
//! It gives what the step would, without making one: no reference is counted and no view is built.

use std::mem::MaybeUninit;

use ndweave_kernel::{Input, Launch, Place, Reduce};
use ndweave_layout::{AxisSet, Device, are_equal, rules};
use smallvec::SmallVec;

use super::is_small;
use crate::array::{Arg, Array, Call};
use crate::runtime::{self, Access, MAX_OPERANDS};

impl Array {
    /// Whether an elementwise result for which this is the model is plainly row-major.
    #[inline(always)]
    pub(in crate::array) fn has_usual_order(&self) -> bool {
        self.batch_axis() == 0 && (self.is_contiguous() || self.layout().has_axes_in_order())
    }

    /// Whether the array needs no other strides for the index space `shape`, which has that size.
    #[inline(always)]
    fn fills(&self, shape: &[usize], size: usize) -> bool {
        (self.is_contiguous() || self.ndim() == shape.len()) && self.size() == size
    }
}

/// Where a call's values go.
#[derive(Clone, Copy)]
enum Destination<'a> {
    /// An array that nothing else knows of yet.
    New(&'a Array),
    Existing(&'a Array),
}

/// Evaluates `$body` with `$call` as a copy of a call. If that has one or two operands the compiler
/// knows how many, and unrolls the many short loops over them.
macro_rules! with_known_arity {
    ($original:expr, |$call:ident| $body:expr) => {
        match $original.args.len() {
            1 => {
                let $call = $original.with_args(&$original.args[..1]);
                $body
            }
            2 => {
                let $call = $original.with_args(&$original.args[..2]);
                $body
            }
            _ => {
                let $call = $original;
                $body
            }
        }
    };
}

impl Call<'_> {
    /// The device of the first array, if all are small, dense and in main memory.
    #[inline(always)]
    fn small_operands_on(&self) -> Option<Device> {
        let mut device = None;
        for arg in self.args {
            if let Arg::Array(array) = arg {
                (array.is_dense_on_host() && is_small(array.size())).then_some(())?;
                device = device.or(Some(array.device()));
            }
        }
        device.or_else(|| Some(crate::current_device()).filter(|it| it.is_host()))
    }

    /// Computes into a new contiguous array, in `shape` if that is given.
    pub(in crate::array) fn compute_directly(&self, shape: Option<&[usize]>) -> Option<Array> {
        with_known_arity!(self, |call| call.compute_inline(shape))
    }

    #[inline(always)]
    fn compute_inline(&self, shape: Option<&[usize]>) -> Option<Array> {
        let device = self.small_operands_on()?;
        let broadcast;
        let shape = match shape {
            Some(shape) if self.arrays().all(|it| it.batch_axis() == 0) => {
                let fits = |it: &Array| rules::broadcasts_to(it.shape(), shape).is_ok();
                self.arrays().all(fits).then_some(shape)?
            }
            None => {
                let (mut first, mut are_alike) = (None, true);
                for arg in self.args {
                    if let Arg::Array(array) = arg {
                        array.has_usual_order().then_some(())?;
                        are_alike &= first.is_none_or(|first| are_equal(first, array.shape()));
                        first = first.or(Some(array.shape()));
                    }
                }
                match are_alike {
                    true => first.unwrap_or_default(),
                    false => {
                        broadcast = self.shape().ok()?;
                        &broadcast[..]
                    }
                }
            }
            _ => return None,
        };
        let size = (shape.iter()).fold(1usize, |size, &extent| size.saturating_mul(extent));
        if !is_small(size) {
            return None;
        }
        let result = Array::small_result(shape, self.types.result, device).ok()?;
        // SAFETY: the operands are in main memory and broadcast to the shape, which is the result's.
        unsafe { self.run_inline(shape, size, None, Destination::New(&result)) }.then_some(result)
    }

    /// Reduces over `axes` of `shape`, which is [`Call::shape`], into a new array of shape `kept`.
    /// That has the other axes, with 1 for each of those or with none of the leading ones.
    #[inline]
    pub(in crate::array) fn fold_directly(
        &self,
        shape: &[usize],
        reduction: (Reduce, AxisSet),
        kept: &[usize],
    ) -> Option<Array> {
        let size = (shape.iter()).fold(1usize, |size, &extent| size.saturating_mul(extent));
        let device = self.small_operands_on().filter(|_| is_small(size))?;
        let result = Array::small_result(kept, self.types.result, device).ok()?;
        // SAFETY: the operands are in main memory and broadcast to `shape`. So does the result,
        // which repeats along the reduced axes alone.
        unsafe { self.run_directly(shape, size, Some(reduction), Destination::New(&result)) }
            .then_some(result)
    }

    /// Says whether it has written `target`.
    ///
    /// # Safety
    ///
    /// The operands and the target are as `Call::issue` needs them.
    #[inline(always)]
    pub(in crate::array) unsafe fn store_directly(
        &self,
        shape: &[usize],
        size: usize,
        reduction: Option<(Reduce, AxisSet)>,
        target: &Array,
    ) -> bool {
        // SAFETY: all are in the target's memory, which is main memory. The caller vouches for the rest.
        is_small(size)
            && target.is_dense_on_host()
            && unsafe { self.run_directly(shape, size, reduction, Destination::Existing(target)) }
    }

    /// # Safety
    ///
    /// The target and the operands are dense, in main memory, and broadcast to `shape`, which has
    /// `size` elements. The target repeats elements only along reduced axes. Each operand is clear of
    /// it, or the very same elements.
    unsafe fn run_directly(
        &self,
        shape: &[usize],
        size: usize,
        reduction: Option<(Reduce, AxisSet)>,
        destination: Destination<'_>,
    ) -> bool {
        // SAFETY: the copy has the same operands, for which the caller vouches.
        with_known_arity!(self, |call| unsafe {
            call.run_inline(shape, size, reduction, destination)
        })
    }

    /// As [`Call::run_directly`].
    #[inline(always)]
    unsafe fn run_inline(
        &self,
        shape: &[usize],
        size: usize,
        reduction: Option<(Reduce, AxisSet)>,
        destination: Destination<'_>,
    ) -> bool {
        let (target, written) = match destination {
            Destination::New(target) => (target, None),
            Destination::Existing(target) => (target, Some((target.buffer(), Access::Update))),
        };
        let reads = || self.args.iter().filter_map(Arg::array);
        let accesses = || reads().map(|it| (it.buffer(), Access::Read)).chain(written);
        let Some(mut access) = runtime::direct_access(size, accesses) else {
            return false;
        };

        let mut broadcast = SmallVec::<[isize; 16]>::new();
        for arg in self.args {
            if let Arg::Array(array) = arg
                && !array.fills(shape, size)
            {
                add_strides(&mut broadcast, array, shape);
            }
        }
        if !target.fills(shape, size) {
            add_strides(&mut broadcast, target, shape);
        }
        let mut broadcast = broadcast.chunks(shape.len().max(1));
        // Operands first, so that a blank buffer that is both read and overwritten is zeroed.
        let mut inputs = [MaybeUninit::uninit(); 2 * MAX_OPERANDS];
        for (nth, (input, arg)) in inputs.iter_mut().zip(self.args).enumerate() {
            input.write(match *arg {
                Arg::Array(array) => match place(array, (shape, size), false, &mut broadcast) {
                    Some(place) => Input::Memory(place),
                    None => return false,
                },
                Arg::Scalar(value) => Input::Scalar(self.bits(nth, value)),
                Arg::Position(strides) => Input::Position(strides),
            });
        }
        let mut count = self.args.len();
        for bits in self.imaginary_bits() {
            inputs[count].write(Input::Scalar(bits));
            count += 1;
        }
        let is_whole = target.nbytes() == target.buffer().bytes;
        let Some(output) = place(target, (shape, size), is_whole, &mut broadcast) else {
            return false;
        };
        // A reduction over axes of length 1 combines nothing.
        let reduction = reduction.filter(|_| target.size() < size);
        let launch = Launch {
            shape,
            reduced: reduction.map(|(_, axes)| axes).unwrap_or_default(),
            // SAFETY: the loops above have written so many, and `MaybeUninit` has the layout of its value.
            inputs: unsafe { std::slice::from_raw_parts(inputs.as_ptr().cast(), count) },
            outputs: &[output],
        };
        let backend = target.buffer().backend();
        let key = self.kernel_key(backend, target.dtype(), reduction.map(|it| it.0));
        // SAFETY: no array leaves its buffer, and each place is its array's over the index space.
        // The key has their dtypes. Our caller vouches that they do not overlap, and every buffer is
        // either new or among the accesses.
        unsafe { access.launch((self.op, key, backend), &launch, size) }
    }
}

#[inline(never)]
fn add_strides(list: &mut SmallVec<[isize; 16]>, array: &Array, shape: &[usize]) {
    (array.layout().strides_over(shape)).for_each(|stride| list.push(stride));
}

/// Where an array lies over an index space. If it is broadcast, its strides are the next in `broadcast`.
#[inline(always)]
fn place<'a>(
    array: &'a Array,
    (shape, size): (&[usize], usize),
    will_overwrite: bool,
    broadcast: &mut impl Iterator<Item = &'a [isize]>,
) -> Option<Place<'a>> {
    let strides = match array.fills(shape, size) {
        true => (!array.is_contiguous()).then(|| array.strides()),
        false => broadcast.next(),
    };
    let address = array.origin(will_overwrite).ok()?;
    Some(Place { address, strides })
}
