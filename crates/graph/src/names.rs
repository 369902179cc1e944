//! Finding variables by name, and listing names in messages.

use ndweave_layout::{Result, error};
use rustc_hash::FxHashMap;

/// The value that each of `names` has in `given`. A name that is not among them is an error.
pub fn by_name<'a, T>(names: &[String], given: &'a [(&str, T)]) -> Result<Vec<Option<&'a T>>> {
    let mut unused: FxHashMap<_, _> = given.iter().map(|(name, value)| (*name, value)).collect();
    let found = names
        .iter()
        .map(|name| unused.get(name.as_str()).copied())
        .collect();
    names
        .iter()
        .for_each(|name| _ = unused.remove(name.as_str()));
    match given.iter().find(|(name, _)| unused.contains_key(name)) {
        Some((name, _)) => Err(error!(
            Value,
            "there is no input {name:?}; there are {}",
            abridged(names)
        )),
        None => Ok(found),
    }
}

/// Some names for a message.
pub fn abridged(names: &[String]) -> String {
    const SHOWN: usize = 10;
    match names.len() {
        0 => "none".into(),
        1..=SHOWN => names.join(", "),
        count => format!("{} and {} more", names[..SHOWN].join(", "), count - SHOWN),
    }
}
