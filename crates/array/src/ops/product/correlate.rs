//! The correlation of two vectors.

use ndweave_kernel::Primitive;
use ndweave_layout::{Result, Tuple, ensure};

use crate::Array;
use crate::array::operator;
use crate::ops::reduce::working_dtype;
use crate::ops::run_primitive;

/// `count` sums of products of `taps` with a window that moves along `signal`, in a float dtype and with
/// no gradient. The first window starts `padding` places before the signal.
pub fn correlate(signal: &Array, taps: &Array, padding: usize, count: usize) -> Result<Array> {
    operator("correlate", &[signal, taps], || {
        ensure!(
            (signal.ndim(), taps.ndim()) == (1, 1) && signal.size() > 0 && padding < taps.size(),
            Shape,
            "expected two vectors with values, of which the second is longer than the padding of \
             {padding}, not {} and {}",
            Tuple(signal.shape()),
            Tuple(taps.shape())
        );
        let dtype = working_dtype(signal.dtype().promote(taps.dtype()));
        let result = signal.new_result_in_operator(&[count], dtype)?;
        let inputs = [
            &signal.detach().dense_in(dtype)?,
            &taps.detach().dense_in(dtype)?,
        ];
        let cost = count.saturating_mul(taps.size().min(signal.size()) + 8) / 2;
        run_primitive(
            "correlate",
            Primitive::Correlate { padding },
            &inputs,
            &[&result],
            cost,
        )?;
        Ok(result)
    })
}
