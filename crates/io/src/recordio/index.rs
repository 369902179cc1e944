//! The index: a line for each record, with its key, a tab and its position.

use std::path::Path;

use ndweave_layout::{Result, ensure, error};

use super::NAME;
use crate::format::foreign_to;
use crate::naming;
use crate::store::{Location, check_is_finished, locate};

const BOM: char = '\u{feff}';
/// The bytes that show whether a file can be an index.
const SAMPLE: usize = 512;

/// The keys and positions in an `.idx` file, in its order. See [`Writer`](super::Writer).
pub fn read_index(path: impl AsRef<Path>) -> Result<Vec<(String, u64)>> {
    let attempt = || {
        let mut reader = Location::parse(path)?.open()?.into_reader()?;
        let (label, mut bytes) = (reader.label().to_owned(), Vec::new());
        // The records, given in its place, are refused before they are fetched.
        reader.append(reader.left().min(SAMPLE as u64), &mut bytes)?;
        check_is_text(&bytes).map_err(|error| locate(error, &label))?;
        reader.append(reader.left(), &mut bytes)?;
        parse_index(&bytes).map_err(|error| locate(error, &label))
    };
    attempt().map_err(naming(NAME))
}

fn check_is_text(bytes: &[u8]) -> Result<()> {
    ensure!(
        !matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]),
        Format,
        "at byte 0 the index is marked as UTF-16; save it as UTF-8"
    );
    match bytes[..bytes.len().min(SAMPLE)].contains(&0) {
        true => Err(foreign_to("an index", bytes)),
        false => Ok(()),
    }
}

/// [`read_index`], from the contents of a file.
pub fn parse_index(bytes: &[u8]) -> Result<Vec<(String, u64)>> {
    check_is_text(bytes)?;
    check_is_finished(bytes)?;
    let text = str::from_utf8(bytes).map_err(|failure| {
        let at = failure.valid_up_to();
        error!(
            Format,
            "at byte {at} the index is not UTF-8; save it as that"
        )
    })?;
    let (mut entries, mut at) = (Vec::new(), 0);
    for line in text.split(['\n', '\r']) {
        let content = line.trim_matches(is_margin);
        if !content.is_empty() {
            entries.push(entry(content).ok_or_else(|| {
                let number = text[..at].replace("\r\n", "\n").split(['\n', '\r']).count();
                let shown: String = content.chars().take(40).collect();
                let hint = match entries.is_empty() {
                    true => crate::format::describe(&bytes[..bytes.len().min(SAMPLE)]),
                    false => "text",
                };
                let hint = Some(hint).filter(|&hint| hint != "text");
                error!(
                    Format,
                    "line {number} of the index, at byte {at}, should be a key, a tab and a position, \
                     but is {shown:?}{}",
                    hint.map_or_else(String::new, |hint| format!("; the file is {hint}"))
                )
            })?);
        }
        at += line.len() + 1;
    }
    Ok(entries)
}

/// Files that were joined have a byte order mark in the middle.
fn is_margin(character: char) -> bool {
    character.is_whitespace() || character == BOM
}

/// MXNet's Python ignores further columns, and its C++ takes spaces for the tab.
fn entry(line: &str) -> Option<(String, u64)> {
    let (key, rest) = line.split_once('\t').or_else(|| line.split_once(' '))?;
    let position = rest
        .trim_start()
        .split('\t')
        .next()?
        .trim_end()
        .parse()
        .ok()?;
    let key = key.trim_matches(is_margin);
    check_key(key).is_ok().then(|| (key.into(), position))
}

/// Refuses a key that would not be read back as it is.
pub(super) fn check_key(key: &str) -> Result<()> {
    ensure!(
        !key.is_empty()
            && key == key.trim_matches(is_margin)
            && !key.contains(['\t', '\n', '\r', '\0']),
        Value,
        "the key {key:?} cannot be in an index: it is empty, has a space at an end, or has a tab, \
         a line break or a NUL"
    );
    Ok(())
}
