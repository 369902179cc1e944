//! Scaled dot-product attention.

use ndweave_layout::{DType, Result, Tuple, ensure, rules};

use super::dropout::dropout;
use super::softmax::masked_softmax;
use crate::Array;
use crate::ops::composite::{check_rank, composite, positions};
use crate::ops::options::options;

options! {
    /// The optional parameters of [`attention`], which has an example.
    AttentionOptions {
        /// Whether query `i` sees only the keys up to `i`. By default it sees all.
        is_causal: bool = false,
        /// The probability with which training drops an attention weight. The default is 0.
        dropout: f64 = 0.0,
    }
}

/// `x` over the square root of the length of its last axis.
pub fn divide_by_root_of_depth(x: &Array) -> Result<Array> {
    x.div((x.shape().last().map_or(1, |&depth| depth) as f64).sqrt())
}

/// The product of each query with each key, over the square root of their depth: from (..., queries,
/// depth) and (..., keys, depth) to (..., queries, keys).
pub fn attention_scores(queries: &Array, keys: &Array) -> Result<Array> {
    check_rank(queries, "queries", 2, "(..., queries, depth)")?;
    check_rank(keys, "keys", 2, "(..., keys, depth)")?;
    ensure!(
        queries.shape().last() == keys.shape().last(),
        Shape,
        "`queries` of the shape {} and `keys` of the shape {} must have the same last axis",
        Tuple(queries.shape()),
        Tuple(keys.shape())
    );
    divide_by_root_of_depth(queries)?.matmul(&keys.swap_axes(-2, -1)?)
}

/// `softmax(queries · keysᵀ / sqrt(depth)) · values`, over the last two axes. The axes before them,
/// such as the batch and the heads, broadcast.
///
/// A `bool` `mask`, which broadcasts to (..., queries, keys), is true where a query may see a key. A
/// query that sees no key gives zeros.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let alike = Array::ones(&[2, 4], DType::F32)?;
/// let values = Array::from_slice(&[2f32, 4.], &[2, 1])?;
/// let y = attention(&alike, &alike, &values, None, AttentionOptions::default().is_causal(true))?;
/// assert_eq!(y.to_vec::<f32>()?, [2., 3.]);
/// # Ok::<(), Error>(())
/// ```
pub fn attention(
    queries: &Array,
    keys: &Array,
    values: &Array,
    mask: Option<&Array>,
    options: AttentionOptions,
) -> Result<Array> {
    composite(
        "attention",
        &[queries, keys, values, mask.unwrap_or(keys)],
        || {
            let scores = attention_scores(queries, keys)?;
            let [rows, columns] = [2, 1].map(|back| scores.shape()[scores.ndim() - back]);
            ensure!(
                values.ndim() >= 2 && values.shape()[values.ndim() - 2] == columns,
                Shape,
                "`values` must have the shape (..., {columns}, features), a row for each key, not {}",
                Tuple(values.shape())
            );
            if let Some(mask) = mask {
                ensure!(
                    mask.dtype() == DType::Bool,
                    DType,
                    "`mask` must be bool, and true where a query may see a key, not {}",
                    mask.dtype()
                );
                rules::broadcasts_to(mask.shape(), scores.shape())?;
            }
            let mut mask = mask.cloned();
            if options.is_causal {
                let is_earlier = positions(columns)?.le(positions(rows)?.expand_dims(1)?)?;
                mask = Some(match mask {
                    Some(mask) => mask.logical_and(is_earlier)?,
                    None => is_earlier,
                });
            }
            let weights = match mask {
                Some(mask) => masked_softmax(&scores, &mask, -1)?,
                None => scores.softmax(-1)?,
            };
            dropout(&weights, options.dropout)?.matmul(values)
        },
    )
}
