//! The dtypes of an operator's inputs, from those of its other inputs and its result.

use ndweave_layout::DType;

use crate::{InputDTypes, Meta, Operator};

/// Whether the dtype of the first result follows that of this input, of the `count` that there are.
fn leads(operator: &impl Operator, input: usize, count: usize) -> bool {
    let result = |dtype| {
        let mut inputs = vec![Meta::default().of(DType::F32); count];
        inputs[input].dtype = Some(dtype);
        operator.infer(&inputs).ok()?.first()?.dtype
    };
    result(DType::F64) == Some(DType::F64) && result(DType::F32) == Some(DType::F32)
}

/// Inputs that decide the result's dtype are taken to share it. Any other, such as an index or a
/// mask, gets the dtype of the first input if that is a float.
pub(crate) fn complete(operator: &impl Operator, inputs: &mut [Meta], outputs: &[Meta]) {
    let kind = operator.input_dtypes();
    if kind == InputDTypes::Independent || inputs.iter().all(|input| input.dtype.is_some()) {
        return;
    }
    let leads: Vec<_> = (0..inputs.len())
        .map(|input| kind == InputDTypes::Uniform || leads(operator, input, inputs.len()))
        .collect();
    let mut leaders = inputs.iter().zip(&leads).filter(|(_, leads)| **leads);
    let common = leaders
        .find_map(|(input, _)| input.dtype)
        .or(outputs[0].dtype);
    let first = inputs[0].dtype.filter(|dtype| dtype.is_float());
    for (input, leads) in inputs.iter_mut().zip(leads) {
        input.dtype = input.dtype.or(if leads { common } else { first });
    }
}
