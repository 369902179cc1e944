//! What MXNet calls the parts of a node. Programs and files depend on these names.

use super::node::Texts;
use crate::{Arity, Operator};

/// Attributes that are about training or placing a node, which may be written without underscores.
const HINTS: [&str; 6] = [
    "ctx_group",
    "lr_mult",
    "wd_mult",
    "force_mirroring",
    "mirror_stage",
    "profiler_scope",
];

/// Whether an attribute is one that no operator reads.
pub(crate) fn is_hidden(key: &str) -> bool {
    key.starts_with("__") && key.ends_with("__") || split_hint(key).is_some()
}

/// For a key such as `weight_lr_mult`, the input that it is about, and the hint's stored key.
pub(crate) fn split_hint(key: &str) -> Option<(&str, String)> {
    HINTS.iter().find_map(|hint| {
        let input = key.strip_suffix(hint)?;
        let input = if input.is_empty() {
            input
        } else {
            input.strip_suffix('_')?
        };
        Some((input, format!("__{hint}__")))
    })
}

/// The key under which an attribute is stored.
pub(crate) fn stored_key(key: &str) -> String {
    match split_hint(key) {
        Some(("", stored)) => stored,
        _ => key.into(),
    }
}

/// The attributes as they are listed, with each hint under both spellings.
pub(crate) fn listed(mut texts: Texts) -> Texts {
    for hint in HINTS {
        if let Some(value) = texts.get(&stored_key(hint)).cloned() {
            texts.insert(hint.into(), value);
        }
    }
    texts
}

pub(crate) fn input_names(row: &Operator, texts: &Texts) -> Vec<&'static str> {
    let says = |key: &str, value: &str| texts.get(key).is_some_and(|text| text == value);
    match row.names[0] {
        "UpSampling" if says("sample_type", "bilinear") => vec!["data", "weight"],
        "RNN" if !says("mode", "lstm") => row
            .inputs
            .iter()
            .copied()
            .filter(|&it| it != "state_cell")
            .collect(),
        _ => row.inputs.to_vec(),
    }
}

/// Whether MXNet needs to be told how many inputs a node has.
pub(crate) fn counts_inputs(row: &Operator) -> bool {
    let counts = ["num_weights", "num_arrays", "num_outputs", "num_tensors"];
    row.arity == Arity::Variadic && !row.attributes.iter().any(|it| counts.contains(&it.name))
}

pub(crate) fn is_state(input: &str) -> bool {
    input.starts_with("moving_")
}

/// The attributes of a variable that is made for an input of a node with these.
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

pub(crate) fn output_name(row: &Operator, index: usize, count: usize) -> String {
    let names: &[&str] = match row.names[0] {
        "BatchNorm" | "_contrib_SyncBatchNorm" => &["output", "mean", "var"],
        "LayerNorm" | "GroupNorm" => &["output", "mean", "std"],
        "RNN" => &["output", "state_output", "statecell_output"],
        "_contrib_MultiBoxTarget" => &["loc_target", "loc_mask", "cls_target"],
        // MXNet has a second, hidden result for these.
        "CTCLoss" => &[],
        _ if count == 1 => &["output"],
        _ => &[],
    };
    names
        .get(index)
        .map_or_else(|| format!("output{index}"), |&name| name.into())
}
