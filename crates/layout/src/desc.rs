//! Descriptors: a shape with an optional dtype and layout, which describes an array without holding
//! one.

use std::hash::{Hash, Hasher};

use crate::{DType, Dims, Layout, Result, Shape, Strides, Tuple, checked_size, ensure, error};

/// The names of the axes in logical order, and which of them counts samples. A tag has the letters
/// of one of these, or the first few of the alphabet, in memory order.
const AXES: [(&str, usize); 14] = [
    ("x", 0),
    ("nc", 0),
    ("ncw", 0),
    ("nchw", 0),
    ("ncdhw", 0),
    ("oi", 0),
    ("oiw", 0),
    ("oihw", 0),
    ("oidhw", 0),
    ("goihw", 0),
    ("tn", 1),
    ("tnc", 1),
    ("ldnc", 0),
    ("ldigo", 0),
];
const ALPHABET: &str = "abcdefghijklmnopqrstuvwxyz";

/// The axes that `tag` lists, and the batch axis if its letters name one.
fn parse_tag(tag: &str, shape: &[usize]) -> Result<(Dims<usize>, Option<usize>)> {
    let order = |names: &str| {
        let is_permutation = names.len() == tag.len() && names.chars().all(|it| tag.contains(it));
        is_permutation.then(|| tag.chars().filter_map(|it| names.find(it)).collect())
    };
    let mut named = AXES.iter();
    let (order, batch_axis): (Dims<usize>, _) = named
        .find_map(|&(names, batch_axis)| Some((order(names)?, Some(batch_axis))))
        .or_else(|| Some((order(ALPHABET.get(..tag.len())?)?, None)))
        .ok_or_else(|| {
            let known = AXES.map(|(names, _)| names).join(", ");
            error!(
                Value,
                "'{tag}' is not a layout tag; use the letters of abc... or of one of {known}, in memory order"
            )
        })?;
    ensure!(
        order.len() == shape.len(),
        Shape,
        "the tag '{tag}' has {} axes, but the shape {} has {}; give one letter for each axis",
        order.len(),
        Tuple(shape),
        shape.len()
    );
    Ok((order, batch_axis))
}

/// A shape, with perhaps a dtype and a layout. What it leaves open is taken from the array that it
/// is used with, or else is `float32` and row-major.
///
/// The shape is always in logical order, such as (n, c, h, w). Two descriptors are equal if they
/// describe the same memory, whether by a tag or by strides.
///
/// ```
/// # use ndweave_layout::{DType, Desc};
/// let images = Desc::new(&[2, 3, 4, 5])?.with_dtype(DType::U8).with_tag("nhwc")?;
/// assert_eq!((images.shape(), images.dtype()), (&[2, 3, 4, 5][..], Some(DType::U8)));
/// assert_eq!((images.tag(), images.strides()), (Some("nhwc"), Some(&[60, 1, 15, 3][..])));
/// assert_eq!(images, images.clone().with_strides(&[60, 1, 15, 3])?);
///
/// assert_eq!(Desc::new(&[7, 2, 3])?.with_tag("ntc")?.batch_axis(), 1);
/// assert_eq!(images.with_batch_axis(3)?.batch_axis(), 3);
/// # Ok::<(), ndweave_layout::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Desc {
    shape: Shape,
    dtype: Option<DType>,
    strides: Option<Strides>,
    tag: Option<Box<str>>,
    batch_axis: Option<usize>,
}

impl Desc {
    /// A shape alone. See [`Desc`].
    pub fn new(shape: &[usize]) -> Result<Self> {
        checked_size(shape)?;
        Ok(Self {
            shape: Shape::from_slice(shape),
            dtype: None,
            strides: None,
            tag: None,
            batch_axis: None,
        })
    }

    /// The descriptor of an array, which unlike any other may repeat elements.
    #[doc(hidden)]
    pub fn of_array(layout: &Layout, dtype: DType, batch_axis: usize) -> Self {
        Self {
            shape: layout.shape.clone(),
            dtype: Some(dtype),
            strides: Some(layout.strides.clone()),
            tag: None,
            batch_axis: Some(batch_axis),
        }
    }

    /// The same with another dtype.
    #[must_use]
    pub fn with_dtype(self, dtype: DType) -> Self {
        let dtype = Some(dtype);
        Self { dtype, ..self }
    }

    /// The same without gaps, and with its axes in the order of `tag`, outermost first.
    ///
    /// A tag is a permutation of `x`, `nc`, `ncw`, `nchw`, `ncdhw`, `oi`, `oiw`, `oihw`, `oidhw`,
    /// `goihw`, `tn`, `tnc`, `ldnc`, `ldigo` or `abc...`. With a `t`, the batch axis becomes 1.
    pub fn with_tag(self, tag: &str) -> Result<Self> {
        let (order, batch_axis) = parse_tag(tag, &self.shape)?;
        Ok(Self {
            strides: Some(Layout::in_order(&self.shape, &order).strides),
            tag: Some(tag.into()),
            batch_axis: batch_axis.or(self.batch_axis),
            ..self
        })
    }

    /// The same with these strides, in elements. They may leave gaps, but must not overlap.
    pub fn with_strides(self, strides: &[isize]) -> Result<Self> {
        const FARTHEST: usize = isize::MAX as usize / 16;
        let (given, shape) = (Tuple(strides), Tuple(&self.shape));
        ensure!(
            strides.len() == self.shape.len(),
            Shape,
            "the strides {given} do not fit the shape {shape}; give one for each axis"
        );
        let reaches = (self.shape.iter().zip(strides))
            .map(|(&extent, stride)| stride.unsigned_abs().saturating_mul(extent.max(2) - 1));
        ensure!(
            reaches.fold(0, usize::saturating_add) <= FARTHEST,
            Shape,
            "the strides {given} spread the shape {shape} over more than {FARTHEST} elements"
        );
        let layout = Layout {
            offset: 0,
            shape: self.shape.clone(),
            strides: strides.into(),
        };
        ensure!(
            layout.is_distinct(),
            Value,
            "with the strides {given}, writes to the shape {shape} could overlap; \
             make each stride as long as the axes inside it"
        );
        Ok(Self {
            strides: Some(layout.strides),
            tag: None,
            ..self
        })
    }

    /// The same with another axis as the one that counts samples.
    pub fn with_batch_axis(self, axis: usize) -> Result<Self> {
        ensure!(
            axis < self.shape.len(),
            Shape,
            "the shape {} has no axis {axis} to be its batch axis",
            Tuple(&self.shape)
        );
        let batch_axis = Some(axis);
        Ok(Self { batch_axis, ..self })
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The dtype, if one was given.
    pub fn dtype(&self) -> Option<DType> {
        self.dtype
    }

    /// The step along each axis in elements, if a tag or strides were given.
    pub fn strides(&self) -> Option<&[isize]> {
        self.strides.as_deref()
    }

    /// The tag, if the layout was given as one.
    pub fn tag(&self) -> Option<&str> {
        self.tag.as_deref()
    }

    /// The axis that counts samples.
    pub fn batch_axis(&self) -> usize {
        self.batch_axis.unwrap_or(0)
    }

    /// The batch axis, unless that has been left open.
    #[doc(hidden)]
    pub fn given_batch_axis(&self) -> Option<usize> {
        self.batch_axis
    }

    fn key(&self) -> (&[usize], Option<DType>, Option<&[isize]>, usize) {
        (self.shape(), self.dtype, self.strides(), self.batch_axis())
    }
}

impl PartialEq for Desc {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Desc {}

impl Hash for Desc {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}
