//! The operators behind MXNet's `np`, whose names start with `_np`. Saved models and `mx.sym.np`
//! are made of them. They have NumPy's shapes in either shape mode, and `float32` as their default.
//!
//! One that only repeats an older operator is a second name in that one's definition.

mod create;
mod edit;
mod elementwise;
mod join;
mod linalg;
mod products;
mod random;
mod rearrange;
mod reduce;

use ndweave_array::{Array, tape};
use ndweave_layout::{DType, Dim, Dims, PartialShape, Result, ensure};

use crate::{Meta, Operator};

const A: &[&str] = &["a"];
const A_B: &[&str] = &["a", "b"];

/// As in NumPy, except that a float beside integers keeps its width.
fn promote(a: DType, b: DType) -> DType {
    match (a.is_float(), b.is_float()) {
        (true, false) => a,
        (false, true) => b,
        _ => a.promote(b),
    }
}

/// The dtype to which all the inputs promote, if theirs are known.
fn common(x: &[Meta]) -> Option<DType> {
    x.iter()
        .try_fold(DType::Bool, |dtype, next| Some(promote(dtype, next.dtype?)))
}

/// For results that no integer can hold.
fn float(dtype: DType) -> DType {
    if dtype.is_float() { dtype } else { DType::F32 }
}

/// The [`common`] dtype, with the shape that `rule` gives once every rank is known.
fn of_all(x: &[Meta], rule: impl FnOnce(&[&[Dim]]) -> Result<Dims<Dim>>) -> Result<Meta> {
    let shapes: Option<Vec<_>> = x.iter().map(|it| it.shape.dims()).collect();
    Ok(Meta {
        shape: PartialShape(shapes.as_deref().map(rule).transpose()?),
        dtype: common(x),
    })
}

/// Refuses the call unless every value of `truths` holds. This waits for them.
fn require(truths: impl FnOnce() -> Result<Array>, requirement: &str) -> Result<()> {
    let holds = tape::unrecorded(|| truths()?.all(..)?.item::<bool>())?;
    ensure!(holds, Value, "{requirement}");
    Ok(())
}

/// The values of an array that decide shapes or positions. This waits for them.
fn values_of<T: ndweave_layout::Element>(array: &Array) -> Result<Vec<T>> {
    tape::unrecorded(|| array.astype(T::DTYPE)?.to_vec())
}

pub(super) fn definitions() -> Vec<Operator> {
    let families = [
        create::definitions,
        edit::definitions,
        elementwise::definitions,
        join::definitions,
        linalg::definitions,
        products::definitions,
        random::definitions,
        rearrange::definitions,
        reduce::definitions,
    ];
    families.iter().flat_map(|it| it()).collect()
}

#[cfg(test)]
pub(super) const SAMPLES: &[super::tests::Sample] = &[
    ("_npi_einsum", &[&[2, 3], &[3, 4]], "subscripts=ij,jk"),
    ("_npi_pad", &[&[2, 3]], "pad_width=((1,0),(2,1))"),
    ("_npi_tensorinv", &[&[2, 3, 6]], ""),
    ("_npi_tensorsolve", &[&[2, 3, 6], &[2, 3]], ""),
    (
        "_npi_tensordot",
        &[&[2, 3], &[3, 4]],
        "a_axes_summed=1 b_axes_summed=0",
    ),
    ("_npi_solve", &[&[3, 3], &[3]], ""),
    ("_npi_choice", &[&[3]], "size=2"),
    ("_npi_multinomial", &[&[1]], "n=3"),
    ("_npi_delete", &[&[2, 3]], "int_ind=1 axis=1"),
    ("_npi_insert_scalar", &[&[2, 3]], "int_ind=1 val=2 axis=1"),
    ("_npi_insert_slice", &[&[2, 3]], "step=2 val=2 axis=1"),
    ("_npi_insert_tensor", &[&[2, 3], &[2]], "val=2 axis=1"),
];
