//! Reads a CSV file of numbers.

use std::path::Path;

use ndweave_array::Array;
use ndweave_layout::{Element, Result, ensure};

use super::{float, for_each_line, integer, quoted, unquoted, vector};
use crate::store::locate;

/// Every number in a file that has `width` of them on each line, as a vector of `float32` or of
/// `int64`. They are separated by commas, unless the first line has a semicolon or a tab.
pub fn read_csv(path: &Path, width: usize, as_integers: bool) -> Result<Array> {
    match as_integers {
        true => read(path, width, integer),
        false => read(path, width, float),
    }
}

fn read<T: Element>(path: &Path, width: usize, parse: impl Fn(&str) -> Result<T>) -> Result<Array> {
    let (mut values, mut separator) = (Vec::new(), None);
    for_each_line(path, |_, line| {
        let separator = *separator.get_or_insert_with(|| separator_of(line));
        let line = line.trim_end_matches(|it: char| it == separator || it.is_whitespace());
        let before = values.len();
        for (column, field) in (1..).zip(fields(line, separator)) {
            let value = parse(unquoted(field));
            values.push(value.map_err(|error| locate(error, &format!("column {column}")))?);
        }
        let count = values.len() - before;
        ensure!(
            count == width,
            Format,
            "the shape needs {width} numbers on each line, but {} has {count}",
            quoted(line)
        );
        Ok(())
    })?;
    vector(values)
}

fn separator_of(line: &str) -> char {
    // Beside a comma, a tab is only padding.
    let has_tabs = line.trim().contains('\t') && !line.contains(",\t") && !line.contains("\t,");
    match line.contains(';') {
        true => ';',
        false if has_tabs => '\t',
        false => ',',
    }
}

/// A separator between quotation marks belongs to its field.
fn fields(line: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    line.split(move |it| {
        is_quoted ^= it == '"';
        it == separator && !is_quoted
    })
}
