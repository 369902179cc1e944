//! The operator table. Python's `nd`, its docstrings and its type stubs are all made from it.

mod attention;
mod box_coding;
mod colour;
mod contrib;
mod counting;
mod create;
mod densities;
mod detection;
mod elementwise;
mod fourier;
mod gather;
mod image;
mod join;
mod linalg;
mod matrix;
mod multibox;
mod nn;
mod numpy;
mod order;
mod precision;
mod quantised;
mod random;
mod rearrange;
mod recurrent;
mod reduce;
mod region_pooling;
mod regions;
mod resize;
mod sequence;
mod slice;
mod sparse;
mod warp;

use std::sync::LazyLock;

use ndweave_array::ops::reduce::mean_dtype;
use ndweave_layout::{DType, Dim, Dims, Result, error};
use rustc_hash::FxHashMap;

use crate::{Meta, Operator};
pub(crate) use elementwise::name_of_function;
pub(crate) use nn::{Convolution, FullyConnected, Product};
pub(crate) use quantised::without_gradient;

type Ints = Dims<isize>;

const DATA: &[&str] = &["data"];
const PAIR: &[&str] = &["lhs", "rhs"];

/// The dtype to which all the inputs promote, if theirs are known.
fn promoted(x: &[Meta]) -> Option<DType> {
    x.iter()
        .try_fold(DType::Bool, |dtype, next| Some(dtype.promote(next.dtype?)))
}

/// A result of this shape, in the dtype of `like` if that holds floats.
fn floats_of(shape: &[Dim], like: &Meta) -> Meta {
    Meta {
        shape: Dims::from_slice(shape).into(),
        dtype: like.dtype.map(mean_dtype),
    }
}

static TABLE: LazyLock<Vec<Operator>> = LazyLock::new(|| {
    crate::follow_environment();
    let families = [
        create::definitions,
        elementwise::definitions,
        reduce::definitions,
        order::definitions,
        matrix::definitions,
        linalg::definitions,
        rearrange::definitions,
        slice::definitions,
        sequence::definitions,
        recurrent::definitions,
        resize::definitions,
        image::definitions,
        colour::definitions,
        detection::definitions,
        join::definitions,
        fourier::definitions,
        gather::definitions,
        sparse::definitions,
        random::definitions,
        nn::definitions,
        attention::definitions,
        counting::definitions,
        densities::definitions,
        multibox::definitions,
        precision::definitions,
        regions::definitions,
        warp::definitions,
        box_coding::definitions,
        region_pooling::definitions,
        contrib::definitions,
        numpy::definitions,
        quantised::definitions,
    ];
    families
        .iter()
        .flat_map(|definitions| definitions())
        .collect()
});

static BY_NAME: LazyLock<FxHashMap<&str, &Operator>> = LazyLock::new(|| {
    TABLE
        .iter()
        .flat_map(|operator| operator.names.iter().map(move |&name| (name, operator)))
        .collect()
});

/// Every operator.
pub fn operators() -> &'static [Operator] {
    &TABLE
}

/// The operator with this name or alias.
pub fn find(name: &str) -> Result<&'static Operator> {
    BY_NAME
        .get(name)
        .copied()
        .ok_or_else(|| error!(Value, "there is no operator named {name:?}"))
}

#[cfg(test)]
mod tests;
