//! Parses a RecordIO index: a line for each record, with its key, a tab and its position.

use std::path::Path;

use ndweave_layout::{Result, ensure, error};

use super::NAME;
use crate::format::{describe, foreign_to};
use crate::store::{Location, check_is_finished, locate};
use crate::{naming, text};

/// The bytes that show whether a file can be an index.
const SAMPLE: usize = 512;

/// The keys and positions in an `.idx` file, in its order. See [`Writer`](super::Writer).
pub fn read_index(path: impl AsRef<Path>) -> Result<Vec<(String, u64)>> {
    let attempt = || {
        let mut reader = Location::parse(path)?.open()?.into_reader()?;
        let (label, mut bytes) = (reader.label().to_owned(), Vec::new());
        // If the two paths were swapped, this refuses the records before they are all fetched.
        reader.append(reader.left().min(SAMPLE as u64), &mut bytes)?;
        check_is_text(&bytes).map_err(|error| locate(error, &label))?;
        reader.append(reader.left(), &mut bytes)?;
        parse_index(&bytes).map_err(|error| locate(error, &label))
    };
    attempt().map_err(naming(NAME))
}

/// Refuses a binary file, with a description of what it is.
fn check_is_text(bytes: &[u8]) -> Result<()> {
    let (sample, _) = text::decode_lossily(&bytes[..bytes.len().min(SAMPLE)]);
    match sample.contains('\0') {
        true => Err(foreign_to("an index", bytes)),
        false => Ok(()),
    }
}

/// [`read_index`], from the contents of a file.
pub fn parse_index(bytes: &[u8]) -> Result<Vec<(String, u64)>> {
    check_is_text(bytes)?;
    check_is_finished(bytes)?;
    let (text, mut entries) = (text::decode(bytes)?, Vec::new());
    let lines = text::lines(&text).map(str::trim).zip(1..);
    for (line, number) in lines.filter(|(line, _)| !line.is_empty()) {
        let malformed = || {
            let shown: String = line.chars().take(40).collect();
            // If even the first line is wrong, this may be another kind of file.
            let hint = match describe(&bytes[..bytes.len().min(SAMPLE)]) {
                what if what != "text" && entries.is_empty() => format!("; the file is {what}"),
                _ => String::new(),
            };
            error!(
                Format,
                "line {number} of the index should be a key, a tab and a position, but is \
                 {shown:?}{hint}"
            )
        };
        let entry = entry(line).ok_or_else(malformed)?;
        entries.push(entry);
    }
    Ok(entries)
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
    let key = key.trim();
    check_key(key).is_ok().then(|| (key.into(), position))
}

/// Refuses a key that would not be read back as it is.
pub(super) fn check_key(key: &str) -> Result<()> {
    ensure!(
        !key.is_empty()
            && key == key.trim()
            && text::decode(key.as_bytes()).is_ok_and(|read| read == key)
            && !key.contains(['\t', '\n', '\r']),
        Value,
        "the key {key:?} cannot be in an index: it is empty, has a space at an end, or has a tab, \
         a line break or a NUL"
    );
    Ok(())
}
