//! Conversions from and to the arrays of `ndarray` 0.17, with the feature `ndarray`.
//!
//! ```
//! use ndweave::ndarray::{from_owned, to_owned, view_mut};
//!
//! let a = from_owned(ndarray::array![[1f32, 2.], [3., 4.]])?; // no copy
//! let mut b = &a * &a + 1.0;
//! view_mut::<f32>(&mut b)?[[0, 0]] = 0.0; // no copy
//! assert_eq!(to_owned::<f32>(&b)?, ndarray::array![[0., 5.], [10., 17.]].into_dyn());
//! # Ok::<(), ndweave::Error>(())
//! ```

use ::ndarray::{ArrayD, ArrayViewMutD, Dimension, IxDyn, ShapeBuilder, ShapeError};
use ndweave_array::exchange;
use ndweave_layout::{Layout, error};

use crate::{Array, Element, Error, Result};

/// Takes over an array's memory, in whatever layout it has. The result is an ordinary array on the
/// CPU. For a view, pass its `to_owned()`.
///
/// ```
/// let columns = ndarray::array![[1, 2, 3], [4, 5, 6]].reversed_axes();
/// let a = ndweave::ndarray::from_owned(columns)?;
/// assert_eq!((a.strides(), a.to_vec::<i32>()?), (&[1, 3][..], vec![1, 4, 2, 5, 3, 6]));
/// # Ok::<(), ndweave::Error>(())
/// ```
pub fn from_owned<T: Element, D: Dimension>(array: ::ndarray::Array<T, D>) -> Result<Array> {
    let (shape, strides) = (array.shape().into(), array.strides().into());
    let (values, first) = array.into_raw_vec_and_offset();
    let offset = first.unwrap_or(0) as isize;
    exchange::from_vec(
        values,
        &Layout {
            offset,
            shape,
            strides,
        },
    )
    .map_err(|error| error.named("from_owned"))
}

/// Waits for any array, and copies it in row-major order.
///
/// ```
/// let a = ndweave::Array::ones(&[2, 3], ndweave::DType::U8)?;
/// assert_eq!(ndweave::ndarray::to_owned::<u8>(&a)?.sum(), 6);
/// # Ok::<(), ndweave::Error>(())
/// ```
pub fn to_owned<T: Element>(array: &Array) -> Result<ArrayD<T>> {
    ArrayD::from_shape_vec(array.shape(), array.to_vec()?).map_err(|why| refused("to_owned", why))
}

/// Waits for a dense array in main memory, and borrows its elements where they lie.
///
/// Any handle can write an array, so the borrow is sound only if this is the only one. An array
/// with a live clone or view, or whose memory another library shares, is refused.
///
/// ```
/// use ndweave::{Array, DType, ndarray::view_mut};
///
/// let mut a = Array::zeros(&[3], DType::I64)?;
/// view_mut::<i64>(&mut a)?.fill(7);
/// let tail = a.slice(1..)?;
/// assert!(view_mut::<i64>(&mut a).is_err());
/// assert_eq!(tail.to_vec::<i64>()?, [7, 7]);
/// # Ok::<(), ndweave::Error>(())
/// ```
pub fn view_mut<T: Element>(array: &mut Array) -> Result<ArrayViewMutD<'_, T>> {
    // `ndarray` spells a negative stride as a wrapped `usize`.
    let strides: Vec<_> = array
        .strides()
        .iter()
        .map(|it| it.cast_unsigned())
        .collect();
    let shape = IxDyn(array.shape());
    let elements = exchange::elements_mut(array).map_err(|error| error.named("view_mut"))?;
    match elements.is_empty() {
        true => ArrayViewMutD::from_shape(shape, elements),
        false => ArrayViewMutD::from_shape(shape.strides(IxDyn(&strides)), elements),
    }
    .map_err(|why| refused("view_mut", why))
}

fn refused(call: &'static str, why: ShapeError) -> Error {
    error!(Shape, "ndarray cannot have the array's layout: {why}").named(call)
}
