//! The short way for small, contiguous operands of one shape in main memory that no pending work uses.
//!
//! It gives what the step would, without making one: no reference is counted and no view is built.
//! It reports no errors either. Whatever it declines goes the usual way.

use ndweave_kernel::{Input, Launch, Place, Serial};
use ndweave_layout::{AxisSet, Result};

use super::{Arg, Array, Call};
use crate::runtime::{self, MAX_OPERANDS, SMALL_AT_MOST};

#[inline(always)]
fn is_plain(array: &Array) -> bool {
    array.is_contiguous() && !array.buffer().is_exposed()
}

#[inline(always)]
fn first_element(array: &Array, will_overwrite: bool) -> Result<*mut u8> {
    let offset = array.layout().offset * array.dtype().size() as isize;
    Ok(array
        .buffer()
        .address(will_overwrite)?
        .wrapping_offset(offset))
}

impl Call<'_> {
    /// Whether the operands are all as `model` is.
    #[inline(always)]
    fn is_uniform(&self, model: &Array) -> bool {
        let agrees = |arg: &Arg<'_>| match arg {
            Arg::Array(array) => {
                is_plain(array)
                    && array.device() == model.device()
                    && array.shape().iter().eq(model.shape())
            }
            Arg::Scalar(_) => true,
            Arg::Position(_) => false,
        };
        (1..=SMALL_AT_MOST).contains(&model.size())
            && model.device().is_host()
            && self.args.iter().all(agrees)
    }

    #[inline(always)]
    pub(super) fn compute_directly(&self) -> Option<Array> {
        let model = self
            .arrays()
            .next()
            .filter(|model| self.is_uniform(model))?;
        let result = model.small_result(self.types.result).ok()?;
        // SAFETY: the result is contiguous, in the operands' shape, and clear of them.
        unsafe { self.run_directly(&result) }.then_some(result)
    }

    /// Says whether it has written `target`.
    #[inline(always)]
    pub(super) fn store_directly(&self, target: &Array) -> bool {
        let is_clear = |array: &Array| !array.overlaps(target) || array.is_same_view(target);
        let applies = is_plain(target) && self.is_uniform(target) && self.arrays().all(is_clear);
        // SAFETY: `applies` says that all are plain and alike, and that no operand partly overlaps.
        applies && unsafe { self.run_directly(target) }
    }

    /// # Safety
    ///
    /// The target and the operands are plain, of one shape and on one device. Each operand is clear
    /// of the target, or the very same elements.
    unsafe fn run_directly(&self, target: &Array) -> bool {
        let (size, backend) = (target.size(), target.buffer().backend);
        let key = self.kernel_key(backend, target.dtype(), None);
        let reads = self.arrays().map(|array| (&**array.buffer(), false));
        let buffers = reads.chain([(&**target.buffer(), true)]);
        runtime::run_directly(size, buffers, (self.op, key, backend), |kernel| {
            let place = |address| Place {
                address,
                strides: None,
            };
            // Operands first, so that a blank buffer that is both read and overwritten is zeroed.
            let mut inputs = [Input::Scalar(0); MAX_OPERANDS];
            for (nth, (input, arg)) in inputs.iter_mut().zip(self.args).enumerate() {
                *input = match *arg {
                    Arg::Array(array) => Input::Memory(place(first_element(array, false).ok()?)),
                    Arg::Scalar(value) => Input::Scalar(self.bits(nth, value)),
                    Arg::Position(_) => return None,
                };
            }
            let launch = Launch {
                shape: &[size],
                reduced: AxisSet::default(),
                inputs: &inputs[..self.args.len()],
                outputs: &[place(
                    first_element(target, target.nbytes() == target.buffer().bytes).ok()?,
                )],
            };
            // SAFETY:
            // - Valid and distinct: our caller vouches that each operand has `size` consecutive
            //   elements, which are the target's own or clear of them. The key has their dtypes.
            // - Exclusive: the runtime keeps all other work off the buffers while this runs.
            unsafe { kernel.executable.launch(&launch, &Serial) }.ok()
        })
        .is_some()
    }
}
