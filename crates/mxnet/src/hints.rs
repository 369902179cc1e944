//! The attributes of a node that no operator reads, such as `lr_mult` and `__shape__`.

use std::collections::BTreeMap;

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
pub(crate) fn listed(mut texts: BTreeMap<String, String>) -> BTreeMap<String, String> {
    for hint in HINTS {
        if let Some(value) = texts.get(&stored_key(hint)).cloned() {
            texts.insert(hint.into(), value);
        }
    }
    texts
}
