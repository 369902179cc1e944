//! Dropout.

use ndweave_layout::{DType, Result};

use crate::elementwise::Types;
use crate::ops::composite::{args, check_floats, check_fraction, traced_composite};
use crate::ops::reduce::working_dtype;
use crate::{Array, elementwise_ops, random, tape, with_device};

elementwise_ops! {
    DROPOUT = "dropout", Arithmetic[1], |is_kept, x, scale| is_kept.cast(DType::Bool).select(x * scale, 0.0)
        => |y, g| [is_kept.cast(DType::Bool).select(g * scale, 0.0)];
}

/// In [training mode](crate::autograd::is_training), zeroes each element with probability `p` and
/// divides the others by `1 - p`. Otherwise it returns `x` itself.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let x = Array::ones(&[100], DType::F32)?;
/// let dropped = autograd::train_mode(|| dropout(&x, 0.5))?;
/// assert!(dropped.to_vec::<f32>()?.iter().all(|&value| value == 0. || value == 2.));
/// assert_eq!(dropout(&x, 0.5)?.to_vec::<f32>()?, [1.; 100]);
/// # Ok::<(), Error>(())
/// ```
pub fn dropout(x: &Array, p: f64) -> Result<Array> {
    traced_composite("dropout", Dropout { p }, &[x], || {
        check_floats(x, "x")?;
        check_fraction("p", p)?;
        match p > 0.0 && tape::is_training() {
            true => drop_elements(x, p, x.shape()),
            false => Ok(x.clone()),
        }
    })
}

/// [`dropout`] in any mode. One choice is made for each element of `mask_shape`, which broadcasts to
/// the shape of `x`.
pub fn drop_elements(x: &Array, p: f64, mask_shape: &[usize]) -> Result<Array> {
    check_fraction("p", p)?;
    let is_kept =
        with_device(x.device(), || random::uniform(0, 1, mask_shape, DType::F32))?.ge(p)?;
    let scale = if p < 1.0 { 1.0 / (1.0 - p) } else { 0.0 };
    let types = Types::all(working_dtype(x.dtype())).giving(x.dtype());
    DROPOUT.typed(args![&is_kept, x, scale], types).evaluate()
}

tape::operations! {
    /// See [`dropout`]. In a graph it follows the training mode, and draws a new mask for each run.
    Dropout = "dropout" { p: f64 } => |[x]| {
        dropout(x, p).and_then(|y| if y.shares_buffer(x) { y.copy() } else { Ok(y) })
    }, is_repeatable: false;
}
