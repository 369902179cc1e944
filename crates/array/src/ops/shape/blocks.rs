//! Moving values between the channels of an image and square blocks of its pixels.

use ndweave_layout::{Dims, Extent, Result, Tuple, error, rules};

use crate::Array;
use crate::array::operator;

fn image_axes<E: Extent>(shape: &[E]) -> Result<[E; 4]> {
    let expected = "(batch, channels, height, width)";
    (shape.try_into())
        .map_err(|_| error!(Shape, "the shape must be {expected}, not {}", Tuple(shape)))
}

/// The shape rule of [`Array::depth_to_space`]. Extents may be unknown.
pub fn depth_to_space_shape<E: Extent>(shape: &[E], block: usize) -> Result<Dims<E>> {
    let [batch, channels, height, width] = image_axes(shape)?;
    let channels = rules::part(channels, block.saturating_mul(block))?;
    Ok([
        batch,
        channels,
        height.times(block.into()),
        width.times(block.into()),
    ]
    .into())
}

/// The shape rule of [`Array::space_to_depth`]. Extents may be unknown.
pub fn space_to_depth_shape<E: Extent>(shape: &[E], block: usize) -> Result<Dims<E>> {
    let [batch, channels, height, width] = image_axes(shape)?;
    let channels = channels.times(block.saturating_mul(block).into());
    Ok([
        batch,
        channels,
        rules::part(height, block)?,
        rules::part(width, block)?,
    ]
    .into())
}

impl Array {
    /// Moves channels of (batch, channels, height, width) images into squares of `block` by `block`
    /// pixels, in the order that ONNX calls DCR. The result is a view if strides allow.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let deep = Array::arange(0, 8, 1, DType::I32)?.reshape(&[1, 4, 1, 2])?;
    /// let wide = deep.depth_to_space(2)?;
    /// assert_eq!((wide.shape(), wide.to_vec::<i32>()?), (&[1, 1, 2, 4][..], vec![0, 2, 1, 3, 4, 6, 5, 7]));
    /// assert_eq!(wide.space_to_depth(2)?.to_vec::<i32>()?, deep.to_vec::<i32>()?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn depth_to_space(&self, block: usize) -> Result<Self> {
        operator("depth_to_space", &[self], || {
            let (from, to) = (self.shape(), depth_to_space_shape(self.shape(), block)?);
            let split = self.reshape(&[to[0], block, block, to[1], from[2], from[3]])?;
            split.permute(&[0, 3, 4, 1, 5, 2])?.reshape(&to)
        })
    }

    /// The reverse of [`Array::depth_to_space`].
    pub fn space_to_depth(&self, block: usize) -> Result<Self> {
        operator("space_to_depth", &[self], || {
            let (from, to) = (self.shape(), space_to_depth_shape(self.shape(), block)?);
            let split = self.reshape(&[to[0], from[1], to[2], block, to[3], block])?;
            split.permute(&[0, 3, 5, 1, 2, 4])?.reshape(&to)
        })
    }
}
