//! MXNet's dialect: its operators, by name, and its legacy semantics.
//!
//! The core has NumPy's semantics. What differs in MXNet (a sum of shape `(1,)`, comparisons that
//! give floats, reshape codes, slices that copy) lives here and nowhere else.
//!
//! This crate is internal to ndweave and may change in any release. Use the `ndweave` crate.

pub mod arithmetic;
mod attribute;
mod custom;
mod hints;
pub mod kvstore;
mod label;
mod legacy;
pub mod model;
mod operator;
mod ranges;
mod registry;
mod reshape;
mod sparse;
mod symbol;
mod table;

pub use attribute::{Attr, Attribute, AttributeKind};
pub use custom::{CustomOperator, blank_results, register};
pub use legacy::{
    follow_environment, get_item, is_np_shape, set_item, set_np_shape, shape_from_codes,
    shape_to_codes,
};
pub use model::Predictor;
use ndweave_array::Array;
pub use ndweave_graph::{Inferred, Meta};
use ndweave_layout::Result;
pub use operator::{Arity, Operator, Outputs};
pub use registry::{MxnetSignature, namespace};
pub use reshape::reshape;
pub use symbol::{CachedOp, Executor, Monitor, Symbol};
pub use table::{find, operators};

/// Calls one of MXNet's operators by name or alias, with MXNet's results.
///
/// An attribute is a number, a list, a dtype or a device, or its text as MXNet would write it.
///
/// ```
/// # use ndweave_array::*; use ndweave_mxnet::invoke;
/// let a = Array::ones(&[2, 3, 4], DType::F32)?;
/// let sums = invoke("sum", &[&a], &[("axis", 1.into()), ("exclude", true.into())])?;
/// assert_eq!(sums[0].to_vec::<f32>()?, [8.; 3]);
/// assert_eq!(invoke("reshape", &[&a], &[("shape", "(0, -1)".into())])?[0].shape(), [2, 12]);
/// # Ok::<(), Error>(())
/// ```
pub fn invoke(name: &str, inputs: &[&Array], attributes: &[(&str, Attr)]) -> Result<Vec<Array>> {
    if name == custom::Custom::NAME {
        let texts = attributes
            .iter()
            .map(|(key, value)| (key.to_string(), value.to_text()));
        let results = custom::Custom::new(&texts.collect()).and_then(|it| it.invoke(inputs));
        return results.map_err(|error| error.named(custom::Custom::NAME));
    }
    let operator = find(name)?;
    Ok(operator
        .invoke(inputs, &operator.arrange(attributes)?, &[])?
        .into_vec())
}
