//! The operators of quantised graphs, with the results that MXNet gives on a CPU with oneDNN. No
//! gradient passes through them. [`crate::ranges`] has the conventions that they share.

mod conversions;
mod layers;
mod products;

use ndweave_array::{Array, tape};
use ndweave_layout::Result;

use crate::{Operator, Outputs};

/// The computation `run`, with no gradient and never in training mode.
pub(crate) fn without_gradient<R>(inputs: &[&Array], run: impl FnOnce(&[&Array]) -> R) -> R {
    // A result that is a view of an input would otherwise stay connected to it.
    let detached = Vec::from_iter(inputs.iter().map(|input| input.detach()));
    tape::in_mode(false, false, || run(&Vec::from_iter(&detached)))
}

/// An operator's computation, [`without_gradient`].
fn for_inference<A>(
    run: impl Fn(&A, &[&Array]) -> Result<Outputs>,
) -> impl Fn(&A, &[&Array]) -> Result<Outputs> {
    move |attributes, inputs| without_gradient(inputs, |inputs| run(attributes, inputs))
}

pub(super) fn definitions() -> Vec<Operator> {
    let families = [
        conversions::definitions,
        layers::definitions,
        products::definitions,
    ];
    families
        .iter()
        .flat_map(|definitions| definitions())
        .collect()
}

#[cfg(test)]
#[rustfmt::skip]
pub(super) const SAMPLES: &[super::tests::Sample] = {
    const IMAGE: &[usize] = &[2, 4, 5, 6];
    const END: &[usize] = &[1];
    &[
        ("_contrib_quantize", &[IMAGE, END, END], ""),
        ("_contrib_dequantize", &[IMAGE, END, END], ""),
        ("_contrib_requantize", &[IMAGE, END, END], ""),
        ("_contrib_calibrate_entropy", &[&[9], &[10]], "num_quantized_bins=3"),
        ("_contrib_quantized_act", &[IMAGE, END, END], "act_type=relu"),
        ("_contrib_quantized_flatten", &[IMAGE, END, END], ""),
        ("_contrib_quantized_pooling", &[IMAGE, END, END], "kernel=(2,2) pool_type=avg"),
        ("_contrib_quantized_concat", &[IMAGE, IMAGE, END, END, END, END], ""),
        ("_contrib_quantized_batch_norm", &[IMAGE, &[4], &[4], &[4], &[4], END, END], "min_calib_range=0 max_calib_range=1"),
        ("_contrib_quantized_elemwise_add", &[IMAGE, IMAGE, END, END, END, END], ""),
        ("_contrib_quantized_elemwise_mul", &[IMAGE, IMAGE, END, END, END, END], ""),
        ("_contrib_quantized_embedding", &[&[2, 3], &[4, 5], END, END], "input_dim=4 output_dim=5"),
        ("_contrib_quantized_conv", &[IMAGE, &[8, 4, 3, 3], END, END, END, END], "kernel=(3,3) num_filter=8 no_bias=1"),
        ("_contrib_quantized_fully_connected", &[&[2, 3], &[4, 3], &[4], END, END, END, END, END, END], "num_hidden=4"),
        ("_contrib_quantized_rnn", &[&[5, 2, 3], &[96], &[1, 2, 3], &[1, 2, 3], END, END], "state_size=3 num_layers=1 mode=lstm"),
    ]
};
