//! Descriptors, and the arrays that they describe.

use ndweave_layout::{DType, Desc, Device, Layout as Strided, Result, Strides, ensure};

use crate::array::operator;
use crate::runtime::Origin;
use crate::{Array, current_device};

/// The layout that [`desc`] takes: a tag, strides in elements, or `()` to leave it open.
///
/// ```
/// # use ndweave_array::{*, tensor::*};
/// assert_eq!(desc(&[2, 3], None, "cn")?, desc(&[2, 3], None, [1, 2])?);
/// assert_eq!(desc(&[2, 3], None, ())?.strides(), None);
/// # Ok::<(), Error>(())
/// ```
pub struct Layout<'a>(LayoutSpec<'a>);

enum LayoutSpec<'a> {
    Open,
    Tag(&'a str),
    Strides(Strides),
}

impl From<()> for Layout<'_> {
    fn from((): ()) -> Self {
        Self(LayoutSpec::Open)
    }
}

impl<'a> From<&'a str> for Layout<'a> {
    fn from(tag: &'a str) -> Self {
        Self(LayoutSpec::Tag(tag))
    }
}

impl From<&[isize]> for Layout<'_> {
    fn from(strides: &[isize]) -> Self {
        Self(LayoutSpec::Strides(strides.into()))
    }
}

impl<const N: usize> From<[isize; N]> for Layout<'_> {
    fn from(strides: [isize; N]) -> Self {
        strides[..].into()
    }
}

/// Describes an array. `Desc::from(&array)` describes one that exists. See [`Desc`] for the tags.
///
/// ```
/// # use ndweave_array::{*, tensor::*};
/// assert_eq!(desc(&[3, 2, 2, 1], DType::F32, "nhwc")?.strides(), Some(&[4, 1, 2, 2][..]));
/// assert!(desc(&[3, 2], None, "nhwc").is_err() && desc(&[3, 2], None, [1, 1]).is_err());
/// # Ok::<(), Error>(())
/// ```
pub fn desc<'a>(
    shape: &[usize],
    dtype: impl Into<Option<DType>>,
    layout: impl Into<Layout<'a>>,
) -> Result<Desc> {
    operator("desc", &[], || {
        let desc = (dtype.into().into_iter()).fold(Desc::new(shape)?, Desc::with_dtype);
        match layout.into().0 {
            LayoutSpec::Open => Ok(desc),
            LayoutSpec::Tag(tag) => desc.with_tag(tag),
            LayoutSpec::Strides(strides) => desc.with_strides(&strides),
        }
    })
}

/// The same descriptor with row-major strides.
///
/// ```
/// # use ndweave_array::{*, tensor::*};
/// assert_eq!(default_desc(&desc(&[2, 3], None, "cn")?)?.strides(), Some(&[3, 1][..]));
/// # Ok::<(), Error>(())
/// ```
pub fn default_desc(desc: &Desc) -> Result<Desc> {
    operator("default_desc", &[], || {
        (desc.clone()).with_strides(&ndweave_layout::dense_strides(desc.shape()))
    })
}

/// The descriptor's layout at offset 0, if it gives strides. No two of its elements overlap.
pub(super) fn given_layout(desc: &Desc) -> Result<Option<Strided>> {
    let Some(strides) = desc.strides() else {
        return Ok(None);
    };
    // A descriptor that was taken from an array, such as a broadcast one, may have strides that
    // make elements overlap. `with_strides` refuses those.
    desc.clone().with_strides(strides)?;
    Ok(Some(Strided {
        offset: 0,
        shape: desc.shape().into(),
        strides: strides.into(),
    }))
}

pub(super) fn zeros(layout: Strided, dtype: DType, device: Device) -> Result<Array> {
    Array::in_layout(layout, dtype, device, Origin::Blank)
}

/// An array of zeros on the current device, which lies in memory as `desc` says.
///
/// ```
/// # use ndweave_array::{*, tensor::*};
/// let x = tensor(&desc(&[7, 2, 3], None, "ntc")?)?;
/// assert_eq!((x.dtype(), layout(&x), batch_size(&x)?), (DType::F32, &[3, 21, 1][..], 2));
/// assert_eq!(layout(&x.exp()?), layout(&x));
/// # Ok::<(), Error>(())
/// ```
pub fn tensor(desc: &Desc) -> Result<Array> {
    operator("tensor", &[], || {
        let layout = given_layout(desc)?.unwrap_or_else(|| Strided::dense(desc.shape().into()));
        let array = zeros(layout, desc.dtype().unwrap_or(DType::F32), current_device())?;
        Ok(array.with_batch_axis(desc.batch_axis()))
    })
}

/// The step along each axis, in elements. See [`tensor`].
pub fn layout(x: &Array) -> &[isize] {
    x.strides()
}

/// The extent of the axis that counts samples. See [`tensor`].
pub fn batch_size(x: &Array) -> Result<usize> {
    operator("batch_size", &[x], || {
        ensure!(
            x.ndim() > 0,
            Shape,
            "an array with no axes has no samples; give it a batch axis"
        );
        Ok(x.shape()[x.batch_axis()])
    })
}

/// Whether `result` has no gaps, and its axes lie in memory in the order of those of `input`.
pub fn keeps_order(result: &Array, input: &Array) -> bool {
    let in_order = || Strided::in_order(result.shape(), &input.layout().order());
    result.ndim() == input.ndim() && result.layout().lies_like(&in_order())
}
