//! Operators that are about sparse storage. Others that have a sparse form say so with `.sparse()`.

use ndweave_array::{Storage, sparse};
use ndweave_layout::{AxisSet, DType, rules};

use super::DATA;
use crate::Operator;
use crate::attribute::attributes;
use crate::legacy::at_least_one_axis;
use crate::operator::define;

attributes! {
    CastStorage { stype: Storage }
    Count { axis: Option<isize> = "None" }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(
            &["cast_storage"],
            DATA,
            "A copy in a storage type. Zeros are left out on the way to another sparse one.",
        )
        .sparse()
        .example("x, 'csr'", "[[1.0, 2.0], [3.0, 4.0]]")
        .one(
            |_: &CastStorage, x| Ok(x[0].clone()),
            |a, x, _| x[0].to_storage(a.stype),
        ),
        define(
            &["_sparse_retain"],
            &["data", "indices"],
            "A row-sparse array that stores the rows at `indices`, and no others.",
        )
        .sparse()
        .example(
            "x.tostype('row_sparse'), nd.array([1])",
            "[[0.0, 0.0], [3.0, 4.0]]",
        )
        .one(
            |_: &(), x| Ok(x[0].clone()),
            |_, x, _| x[0].retain(&sparse::fall_back("retain", x[1])?),
        ),
        define(
            &["_contrib_getnnz"],
            DATA,
            "How many values a csr matrix stores, zeros included: in all, or along `axis`.",
        )
        .sparse()
        .example("x.tostype('csr'), axis=1", "[2, 2]")
        .one(
            |a: &Count, x| {
                let counts = x[0].reshaped(|dims| {
                    let axes = a.axis.map_or(Ok(AxisSet::all(dims.len())), |axis| {
                        AxisSet::resolve(&[axis], dims.len())
                    })?;
                    Ok(at_least_one_axis(rules::reduced(dims, axes, false)))
                });
                Ok(counts?.of(DType::I64))
            },
            |a, x, _| {
                x[0].clone()
                    .into_storage(Storage::Csr)?
                    .count_stored(a.axis)
            },
        ),
    ]
}
