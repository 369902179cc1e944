//! The fully connected layer, the embedding table, and the flattening that comes before the former.

use ndweave_layout::{Result, Shape, Storage, Tuple, ensure, rules};

use crate::array::sparse_operator;
use crate::ops::composite::{check_rank, check_shape, composite, extents};
use crate::sparse::{self, Factor};
use crate::{Array, IndexMode};

/// `x · weightᵀ + bias` along the last axis of `x`, with `weight` of the shape (outputs, inputs).
/// Either matrix may be sparse, and the result is dense.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let x = Array::from_slice(&[1f32, 2., 3., 4.], &[2, 2])?;
/// let (weight, bias) = (Array::from_slice(&[1f32, 10.], &[1, 2])?, Array::full(&[1], 100, DType::F32)?);
/// assert_eq!(linear(&x, &weight, Some(&bias))?.to_vec::<f32>()?, [121., 143.]);
/// # Ok::<(), Error>(())
/// ```
pub fn linear(x: &Array, weight: &Array, bias: Option<&Array>) -> Result<Array> {
    sparse_operator("linear", &[x, weight, bias.unwrap_or(weight)], || {
        let [outputs, inputs] = extents(weight, "weight", "(outputs, inputs)")?;
        ensure!(
            x.shape().last() == Some(&inputs),
            Shape,
            "`weight` of the shape {} takes {inputs} features along the last axis of `x`, whose shape is {}",
            Tuple(weight.shape()),
            Tuple(x.shape())
        );
        if let Some(bias) = bias {
            check_shape(bias, "bias", &[outputs], "a value for each output")?;
        }
        if x.ndim() == 2 {
            return linear_rows(x, weight, bias);
        }
        // One large product is quicker than a stack of small ones, and so is its gradient.
        let mut shape = Shape::from_slice(&x.shape()[..x.ndim() - 1]);
        let rows = x.reshape(&[rules::size(&shape), inputs])?;
        shape.push(outputs);
        linear_rows(&rows, weight, bias)?.reshape(&shape)
    })
}

fn linear_rows(x: &Array, weight: &Array, bias: Option<&Array>) -> Result<Array> {
    let product = match x.is_sparse() || weight.is_sparse() {
        true => sparse::product(
            Factor::new(x, false),
            Factor::new(weight, true),
            Some(Storage::Dense),
        )?,
        false => x.matmul(&weight.transpose())?,
    };
    match bias {
        Some(bias) => product.add(bias),
        None => Ok(product),
    }
}

/// The row of `weight` that each of `indices` names, along a new last axis. A negative index counts
/// from the end, and one beyond the table is an error when the result is read.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let table = Array::from_slice(&[1f32, 2., 3., 4.], &[2, 2])?;
/// let rows = embedding(&Array::from_slice(&[1, 1, 0], &[3])?, &table)?;
/// assert_eq!(rows.to_vec::<f32>()?, [3., 4., 3., 4., 1., 2.]);
/// # Ok::<(), Error>(())
/// ```
pub fn embedding(indices: &Array, weight: &Array) -> Result<Array> {
    composite("embedding", &[indices, weight], || {
        extents::<2>(weight, "weight", "(entries, features)")?;
        weight.take(indices, 0, IndexMode::Checked)
    })
}

/// `x` as a matrix with one row for each sample of the batch, which is its first axis.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// assert_eq!(flatten(&Array::ones(&[2, 3, 4], DType::F32)?)?.shape(), [2, 12]);
/// # Ok::<(), Error>(())
/// ```
pub fn flatten(x: &Array) -> Result<Array> {
    composite("flatten", &[x], || {
        check_rank(x, "x", 1, "(batch, ...)")?;
        x.reshape(&[x.shape()[0], rules::size(&x.shape()[1..])])
    })
}
