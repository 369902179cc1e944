//! Greedy bipartite matching, by which a detector gives each true box an anchor of its own.

use ndweave_kernel::Primitive;
use ndweave_layout::{DType, Result};

use crate::ops::composite::{check_rank, composite, dense, positions};
use crate::ops::reduce::working_dtype;
use crate::ops::run_primitive;
use crate::{Array, IndexMode, Order, tape};

/// Pairs the rows and columns of `scores`, which are not empty, from the best score down, and returns
/// each row's column or -1. See [`Primitive::BipartiteMatch`].
pub(super) fn match_greedily(scores: &Array, threshold: f64) -> Result<Array> {
    let scores = dense(scores, working_dtype(scores.dtype()))?;
    let partners = scores.new_result(&scores.shape()[..scores.ndim() - 1], DType::I64)?;
    let (primitive, cost) = (
        Primitive::BipartiteMatch { threshold },
        scores.size().saturating_mul(16),
    );
    run_primitive("match", primitive, &[&scores], &[&partners], cost)?;
    Ok(partners)
}

/// Pairs the rows and columns of each matrix in `scores`, from the greatest score down, while that is
/// above `threshold` and there are fewer than `most` pairs. Of equal scores the first comes first.
///
/// The results are each row's column and each column's row, or -1 for one without a partner.
pub fn bipartite_match(scores: &Array, threshold: f64, most: Option<usize>) -> Result<[Array; 2]> {
    composite("bipartite_match", &[scores], || {
        check_rank(scores, "scores", 2, "(..., rows, columns)")?;
        let (batch, table) = scores.shape().split_at(scores.ndim() - 2);
        let unmatched = |count: usize| Array::full(&[batch, &[count]].concat(), -1, DType::I64);
        if scores.size() == 0 {
            return Ok([unmatched(table[0])?, unmatched(table[1])?]);
        }
        tape::unrecorded(|| {
            // The primitive prefers the first column to the first row, so it gets the transpose.
            let by_column = scores.swap_axes(-1, -2)?;
            let mut rows = match_greedily(&by_column, threshold)?;
            if let Some(most) = most.filter(|&most| most < table[1]) {
                let won = by_column.take_along_axis(&rows.expand_dims(-1)?, -1, IndexMode::Clip)?;
                let won = rows.ge(0)?.select(won.squeeze(&[-1])?, f64::NEG_INFINITY)?;
                let losers = won.argsort(-1, Order::Descending)?.slice_axis(-1, most..)?;
                rows = rows.copy()?;
                rows.put_along_axis(&losers, -1, -1)?;
            }
            // The -1 of a column without a partner counts from the end, where there is a spare place.
            let columns = unmatched(table[0] + 1)?;
            columns.put_along_axis(&rows, positions(table[1])?, -1)?;
            Ok([columns.slice_axis(-1, ..table[0])?.copy()?, rows])
        })
    })
}
