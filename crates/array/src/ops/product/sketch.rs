//! The count sketch, a product with a sparse random matrix that roughly keeps inner products.

use ndweave_layout::{Result, rules};

use crate::ops::composite::{check_rank, check_shape, composite};
use crate::ops::gather::Selection;
use crate::{Array, IndexMode};

/// Maps the last axis of `x` to `width` buckets. Each feature is multiplied by its entry of `signs`,
/// and added to the bucket that its entry of `buckets` names.
pub fn count_sketch(x: &Array, buckets: &Array, signs: &Array, width: usize) -> Result<Array> {
    composite("count_sketch", &[x, buckets, signs], || {
        check_rank(x, "x", 1, "(..., features)")?;
        let (leading, features) = x.shape().split_at(x.ndim() - 1);
        check_shape(buckets, "buckets", features, "one for each feature")?;
        check_shape(signs, "signs", features, "one for each feature")?;
        let signed = x
            .mul(signs)?
            .reshape(&[rules::size(leading), features[0]])?;
        let sums = Array::zeros(&[signed.shape()[0], width], signed.dtype())?;
        let selection = Selection::along(&sums, &buckets.expand_dims(0)?, 1)?;
        selection.add("count_sketch", &signed, IndexMode::Checked)?;
        sums.reshape(&[leading, &[width]].concat())
    })
}
