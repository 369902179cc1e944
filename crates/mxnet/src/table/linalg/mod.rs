//! `nd.linalg`: operators on a matrix, or on each of a stack.

mod decompositions;
mod parts;
mod products;

use ndweave_array::ops::reduce::mean_dtype;
use ndweave_layout::{Dim, Dims, Result};

use crate::{Meta, Operator};

const A: &[&str] = &["A"];
const A_B: &[&str] = &["A", "B"];

/// A float result, with the shape that `rule` gives from that of `x`.
fn floats(x: &Meta, rule: impl FnOnce(&[Dim]) -> Result<Dims<Dim>>) -> Result<Meta> {
    Ok(x.reshaped(rule)?.retyped(mean_dtype))
}

pub(super) fn definitions() -> Vec<Operator> {
    [
        products::definitions,
        decompositions::definitions,
        parts::definitions,
    ]
    .iter()
    .flat_map(|definitions| definitions())
    .collect()
}

#[cfg(test)]
pub(super) const SAMPLES: &[super::tests::Sample] = &[
    ("_linalg_gemm", &[&[5, 2, 3], &[5, 3, 4], &[5, 2, 4]], ""),
    ("_linalg_gemm2", &[&[2, 5, 3], &[3, 5, 4]], "axis=0"),
    ("_linalg_trmm", &[&[2, 3, 3], &[2, 3, 4]], ""),
    ("_linalg_trsm", &[&[2, 3, 3], &[2, 4, 3]], "rightside=1"),
    ("_linalg_solve", &[&[3, 3], &[2, 3, 4]], ""),
    ("_linalg_svd", &[&[2, 5, 3]], "full_matrices=1"),
    ("_linalg_qr", &[&[2, 3, 5]], ""),
    ("_linalg_maketrian", &[&[2, 6]], "offset=1"),
    ("khatri_rao", &[&[2, 3], &[4, 3], &[5, 3]], ""),
];
