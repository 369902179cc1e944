//! What MXNet calls the parts of a node. Programs and files depend on these names.

use super::node::Texts;
use crate::attribute::{Attr, FromAttr};
use crate::operator::{Arity, Operator};

pub(crate) fn input_names(operator: &Operator, texts: &Texts) -> Vec<&'static str> {
    let says = |key: &str, value: &str| texts.get(key).is_some_and(|text| text == value);
    let is_set = |key: &str| {
        texts
            .get(key)
            .and_then(|text| bool::from_attr(&Attr::parse(text)?))
            == Some(true)
    };
    match operator.names[0] {
        "UpSampling" if says("sample_type", "bilinear") => vec!["data", "weight"],
        "RNN" if !says("mode", "lstm") => operator
            .inputs
            .iter()
            .copied()
            .filter(|&it| it != "state_cell")
            .collect(),
        "_contrib_quantized_conv" | "_contrib_quantized_fully_connected" if is_set("no_bias") => {
            let names = operator.inputs.iter().copied();
            names.filter(|it| !it.ends_with("bias")).collect()
        }
        _ => operator.inputs.to_vec(),
    }
}

/// Whether MXNet needs to be told how many inputs a node has.
pub(crate) fn counts_inputs(operator: &Operator) -> bool {
    let counts = ["num_weights", "num_arrays", "num_outputs", "num_tensors"];
    operator.arity == Arity::Variadic
        && !operator
            .attributes
            .iter()
            .any(|it| counts.contains(&it.name))
}

/// What MXNet calls `num_args` for a node with this many inputs.
pub(crate) fn argument_count(operator: &Operator, inputs: usize) -> usize {
    match operator.names[0] {
        // The two ends of each array's range do not count.
        "_contrib_quantized_concat" => inputs / 3,
        _ => inputs,
    }
}

pub(crate) fn is_state(input: &str) -> bool {
    input.starts_with("moving_")
}

/// The attributes of the variable that is made for a missing input. It inherits the node's `texts`,
/// and some inputs get a default initialiser.
pub(crate) fn inherited(operator: &str, input: &str, texts: &Texts) -> Texts {
    let mut texts = texts.clone();
    let initialiser = match (operator, input) {
        (_, "moving_mean" | "moving_avg") => r#"["zero", {}]"#,
        (_, "moving_var") => r#"["one", {}]"#,
        ("LeakyReLU", "gamma") => r#"["Constant", {"value": 0.25}]"#,
        ("UpSampling", "weight") => r#"["bilinear", {}]"#,
        _ => return texts,
    };
    texts.entry("__init__".into()).or_insert(initialiser.into());
    texts
}

pub(crate) fn output_name(operator: &str, index: usize, count: usize) -> String {
    let names: &[&str] = match operator {
        "BatchNorm" | "BatchNorm_v1" | "_contrib_SyncBatchNorm" | "_contrib_BatchNormWithReLU" => {
            &["output", "mean", "var"]
        }
        "LayerNorm" | "GroupNorm" => &["output", "mean", "std"],
        "RNN" | "_contrib_quantized_rnn" => &["output", "state_output", "statecell_output"],
        "_contrib_MultiBoxTarget" => &["loc_target", "loc_mask", "cls_target"],
        "_contrib_Proposal" | "_contrib_MultiProposal" => &["output", "score"],
        "_contrib_hawkesll" => &["output", "out_state"],
        "_contrib_quantize_asym" => &["output", "scale", "shift"],
        "_contrib_calibrate_entropy" => &["threshold", "divergence"],
        _ if operator.starts_with("_contrib_quantized_") => &["output", "min_output", "max_output"],
        // MXNet has a second, hidden result for these.
        "CTCLoss" => &[],
        _ if count == 1 => &["output"],
        _ => &[],
    };
    names
        .get(index)
        .map_or_else(|| format!("output{index}"), |&name| name.into())
}

/// The name of an input or an output of a node.
pub(crate) fn qualified(node: &str, part: &str) -> String {
    match node {
        "" => part.into(),
        _ => format!("{node}_{part}"),
    }
}
