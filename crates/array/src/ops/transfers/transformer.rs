//! Prepared copies of whole arrays.

use ndweave_layout::{Desc, Result, error};

use super::descriptor::{given_layout, zeros};
use super::offset;
use super::plan::{TransferPlan, check_shapes};
use crate::Array;
use crate::array::{operator, start};

/// A prepared [`transfer`](super::transfer). See [`transformer`] and [`connector`].
#[derive(Clone)]
pub struct Transformer {
    input: Array,
    output: Array,
    plan: TransferPlan,
}

/// Prepares a copy from one array to another of the same shape. Running it takes no more memory.
///
/// ```
/// # use ndweave_array::{*, tensor::*};
/// let x = Array::arange(0, 6, 1, DType::F32)?.reshape(&[2, 3])?;
/// let to_columns = transformer(&x, &tensor(&desc(&[2, 3], None, "cn")?)?)?;
/// assert_eq!(storage(to_columns.run()?)?.to_vec::<f32>()?, [0., 3., 1., 4., 2., 5.]);
///
/// to_columns.output().fill(1)?;
/// to_columns.revert()?.run()?;
/// assert_eq!(to_columns.input().to_vec::<f32>()?, [1.; 6]);
/// # Ok::<(), Error>(())
/// ```
pub fn transformer(input: &Array, output: &Array) -> Result<Transformer> {
    operator("transformer", &[input, output], || {
        check_shapes(input.shape(), output.shape(), "the shape")?;
        Ok(Transformer {
            plan: TransferPlan::prepared(input, output)?,
            input: input.clone(),
            output: output.clone(),
        })
    })
}

impl Transformer {
    /// The array that is read.
    pub fn input(&self) -> &Array {
        &self.input
    }

    /// The array that is written.
    pub fn output(&self) -> &Array {
        &self.output
    }

    /// Starts copying the input's present values, and returns the output.
    pub fn run(&self) -> Result<&Array> {
        (self.run_between(&self.input, &self.output)).map(|()| &self.output)
    }

    /// As `run`, on the given handles. Python passes its views, which may have been moved since.
    #[doc(hidden)]
    pub fn run_between(&self, input: &Array, output: &Array) -> Result<()> {
        operator("transformer", &[input, output], || {
            self.plan.run(input, output)?;
            start(std::slice::from_ref(output), "transfer")
        })
    }

    /// The transformer in the other direction.
    pub fn revert(&self) -> Result<Self> {
        transformer(&self.output, &self.input)
    }

    /// Moves the input as [`offset`] does. The transfer need not be prepared again.
    ///
    /// ```
    /// # use ndweave_array::{*, tensor::*};
    /// let (x, y) = (Array::arange(1, 5, 1, DType::I32)?, Array::zeros(&[4], DType::I32)?);
    /// let mut pair = transformer(&view(&x, 2)?, &view(&y, 2)?)?;
    /// pair.offset_input(2)?.offset_output(1)?.run()?;
    /// assert_eq!(y.to_vec::<i32>()?, [0, 3, 4, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn offset_input(&mut self, position: usize) -> Result<&mut Self> {
        offset(&mut self.input, position)?;
        Ok(self)
    }

    /// Moves the output. See [`Transformer::offset_input`].
    pub fn offset_output(&mut self, position: usize) -> Result<&mut Self> {
        offset(&mut self.output, position)?;
        Ok(self)
    }
}

/// One end of a [`connector`]: an array, a descriptor or a tag.
pub struct End<'a>(EndSpec<'a>);

#[derive(Clone, Copy)]
enum EndSpec<'a> {
    Array(&'a Array),
    Desc(&'a Desc),
    Tag(&'a str),
}

impl<'a> From<&'a Array> for End<'a> {
    fn from(array: &'a Array) -> Self {
        Self(EndSpec::Array(array))
    }
}

impl<'a> From<&'a Desc> for End<'a> {
    fn from(desc: &'a Desc) -> Self {
        Self(EndSpec::Desc(desc))
    }
}

impl<'a> From<&'a str> for End<'a> {
    fn from(tag: &'a str) -> Self {
        Self(EndSpec::Tag(tag))
    }
}

impl EndSpec<'_> {
    /// The array for this end. Whatever its description leaves open is taken from the `other` end.
    fn resolve(self, other: &Array) -> Result<Array> {
        let desc = match self {
            Self::Array(array) => return Ok(array.clone()),
            Self::Desc(desc) => desc.clone(),
            Self::Tag(tag) => Desc::new(other.shape())?.with_tag(tag)?,
        };
        let (dtype, layout) = (desc.dtype().unwrap_or(other.dtype()), given_layout(&desc)?);
        let has_shape = desc.shape() == other.shape();
        let lies_alike = layout.iter().all(|it| it.lies_like(other.layout()));
        if has_shape && lies_alike && dtype == other.dtype() {
            return Ok(other.clone());
        }
        check_shapes(other.shape(), desc.shape(), "the shape")?;
        let layout = layout.unwrap_or_else(|| other.layout().packed_over(other.shape()));
        let array = zeros(layout, dtype, other.device())?;
        Ok(array.with_batch_axis(desc.given_batch_axis().unwrap_or(other.batch_axis())))
    }
}

/// A [`transformer`] that makes the end which is only described, on the other's device. If the
/// description fits the other end, both are that array, and running it does nothing.
///
/// ```
/// # use ndweave_array::{*, tensor::*};
/// let x = Array::zeros(&[2, 3, 4, 5], DType::F32)?;
/// assert!(connector(&x, "nchw")?.output().shares_buffer(&x));
/// assert_eq!(connector("nhwc", &x)?.input().strides(), [60, 1, 15, 3]);
/// # Ok::<(), Error>(())
/// ```
pub fn connector<'a, 'b>(from: impl Into<End<'a>>, to: impl Into<End<'b>>) -> Result<Transformer> {
    const NAME: &str = "connector";
    let (from, to) = (from.into().0, to.into().0);
    let ((EndSpec::Array(given), _) | (_, EndSpec::Array(given))) = (from, to) else {
        let refusal = error!(
            Argument,
            "both ends are descriptions; make one with `tensor`"
        );
        return Err(refusal.named(NAME));
    };
    operator(NAME, &[given], || {
        transformer(&from.resolve(given)?, &to.resolve(given)?)
    })
}
