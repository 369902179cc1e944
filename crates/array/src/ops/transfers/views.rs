//! Views that are given by a descriptor, and moved within their buffer.

use ndweave_layout::{Desc, Layout, Result, Shape, Tuple, ensure};

use super::batch_size;
use super::descriptor::given_layout;
use super::plan::check_shapes;
use crate::Array;
use crate::array::operator;

/// What a [`view`] shows: `()` for everything, a number of samples, a shape, or a descriptor.
pub struct Part(Selection);

enum Selection {
    Whole,
    Samples(usize),
    Shape(Shape),
    Desc(Desc),
}

impl From<()> for Part {
    fn from((): ()) -> Self {
        Self(Selection::Whole)
    }
}

impl From<usize> for Part {
    fn from(samples: usize) -> Self {
        Self(Selection::Samples(samples))
    }
}

impl From<&[usize]> for Part {
    fn from(shape: &[usize]) -> Self {
        Self(Selection::Shape(shape.into()))
    }
}

impl<const N: usize> From<[usize; N]> for Part {
    fn from(shape: [usize; N]) -> Self {
        shape[..].into()
    }
}

impl From<&Desc> for Part {
    fn from(desc: &Desc) -> Self {
        Self(Selection::Desc(desc.clone()))
    }
}

/// A view that starts where `x` does. A number of samples or a shape keeps the strides of `x`. A
/// descriptor may change them, and the dtype in which the bytes are read.
///
/// ```
/// # use ndweave_array::{*, tensor::*};
/// let x = Array::arange(0, 6, 1, DType::I32)?.reshape(&[2, 3])?;
/// assert_eq!(view(&x, 1)?.to_vec::<i32>()?, [0, 1, 2]);
/// assert_eq!(view(&x, [2, 1])?.to_vec::<i32>()?, [0, 3]);
/// assert_eq!(view(&x, &desc(&[3], None, [2])?)?.to_vec::<i32>()?, [0, 2, 4]);
/// # Ok::<(), Error>(())
/// ```
pub fn view(x: &Array, part: impl Into<Part>) -> Result<Array> {
    let Part(part) = part.into();
    operator("view", &[x], || match &part {
        Selection::Whole => whole(x),
        Selection::Samples(samples) => {
            batch_size(x)?;
            let mut shape = x.layout().shape.clone();
            shape[x.batch_axis()] = *samples;
            described(x, &Desc::new(&shape)?.with_strides(x.strides())?)
        }
        Selection::Shape(shape) => {
            ensure!(
                shape.len() == x.ndim(),
                Shape,
                "the shape {} cannot keep the strides of an array of shape {}; give a descriptor",
                Tuple(shape),
                Tuple(x.shape())
            );
            described(x, &Desc::new(shape)?.with_strides(x.strides())?)
        }
        Selection::Desc(desc) => described(x, desc),
    })
}

fn whole(x: &Array) -> Result<Array> {
    x.view_anywhere(x.layout().clone(), x.dtype(), x.batch_axis())
}

/// A view that starts where `x` does, and takes from `x` whatever `desc` leaves open.
fn described(x: &Array, desc: &Desc) -> Result<Array> {
    let (dtype, has_same_rank) = (
        desc.dtype().unwrap_or(x.dtype()),
        desc.shape().len() == x.ndim(),
    );
    let layout = match desc.strides() {
        None if has_same_rank && dtype.size() == x.dtype().size() => {
            given_layout(&desc.clone().with_strides(x.strides())?)?
        }
        _ => given_layout(desc)?,
    };
    let start = x.layout().offset as usize * x.dtype().size();
    let base = match x.buffer().is_foreign() {
        true => x.buffer().address(false)?.addr(),
        false => 0,
    };
    ensure!(
        start.is_multiple_of(dtype.size()) && base.is_multiple_of(dtype.size()),
        Value,
        "the array does not start on a boundary of {dtype}; view a copy"
    );
    let layout = Layout {
        offset: (start / dtype.size()) as isize,
        ..layout.unwrap_or_else(|| Layout::dense(desc.shape().into()))
    };
    let batch_axis = (desc.given_batch_axis()).or(has_same_rank.then(|| x.batch_axis()));
    x.view_anywhere(layout, dtype, batch_axis.unwrap_or(0))
}

/// Moves a view so that it starts at element `position` of its buffer. Only this handle moves: its
/// clones, and work that has been issued, are unaffected.
///
/// ```
/// # use ndweave_array::{*, tensor::*};
/// let mut pair = view(&Array::arange(0, 6, 1, DType::I32)?, 2)?;
/// assert_eq!(offset(&mut pair, 3)?.to_vec::<i32>()?, [3, 4]);
/// assert!(offset(&mut pair, 5).is_err());
/// # Ok::<(), Error>(())
/// ```
pub fn offset(view: &mut Array, position: usize) -> Result<&mut Array> {
    let position = position.try_into().unwrap_or(isize::MAX);
    if position != view.layout().offset {
        *view = operator("offset", &[view], || view.moved_to(position))?;
    }
    view.check_usable("offset").map(|()| view)
}

/// A flat view of an array without gaps, in memory order.
///
/// ```
/// # use ndweave_array::{*, tensor::*};
/// let x = Array::from_slice(&[1, 2, 3, 4], &[2, 2])?.transpose();
/// assert_eq!(storage(&x)?.to_vec::<i32>()?, [1, 2, 3, 4]);
/// # Ok::<(), Error>(())
/// ```
pub fn storage(x: &Array) -> Result<Array> {
    operator("storage", &[x], || {
        ensure!(
            x.layout().is_packed(),
            Value,
            "the shape {} with the strides {} is not one run of memory; transfer it to a layout without gaps",
            Tuple(x.shape()),
            Tuple(x.strides())
        );
        Ok(x.view(Layout {
            offset: x.layout().offset,
            ..Layout::dense([x.size()][..].into())
        }))
    })
}

/// A view of `x` with its batch axis moved to the front.
pub(super) fn batch_first(x: &Array) -> Result<Array> {
    batch_size(x)?;
    x.move_axis(x.batch_axis() as isize, 0)
}

/// Both arrays with their batch axes first. Their samples must have the same shape.
pub(super) fn batch_first_pair(input: &Array, output: &Array) -> Result<[Array; 2]> {
    let (from, to) = (batch_first(input)?, batch_first(output)?);
    check_shapes(&from.shape()[1..], &to.shape()[1..], "samples of shape")?;
    Ok([from, to])
}
