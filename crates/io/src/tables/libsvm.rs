//! Reads a LibSVM file, in which a line is a label and then `column:value` pairs.

use std::path::Path;

use ndweave_array::Array;
use ndweave_layout::{Result, ensure, error};

use super::{float, for_each_line, quoted, vector};

/// The labels of a file, and the parts of a CSR matrix of its features.
#[allow(missing_docs)]
pub struct LibSvm {
    pub labels: Array,
    pub values: Array,
    pub columns: Array,
    pub row_starts: Array,
    /// The bytes in each row's line, by which MXNet divides a file among workers.
    pub line_lengths: Array,
}

/// Columns are numbered from 0 and lie below `width`, in any order. Comments and `qid:` are
/// skipped.
pub fn read_libsvm(path: &Path, width: usize) -> Result<LibSvm> {
    let (mut labels, mut values, mut columns) = (Vec::new(), Vec::new(), Vec::new());
    let (mut row_starts, mut line_lengths, mut row) = (vec![0], Vec::new(), Vec::new());
    for_each_line(path, |_, line| {
        let uncommented = line.split_once('#').map_or(line, |it| it.0);
        let mut words = uncommented.split_whitespace();
        let Some(label) = words.next() else {
            return Ok(());
        };
        // MXNet reads `0:1` as a label and its weight, and so loses a feature if there is no label.
        ensure!(
            !label.contains(':'),
            Format,
            "{} is a column and a value, so the line has no label, or one with a weight",
            quoted(label)
        );
        labels.push(float(label)?);
        for word in words.filter(|word| !word.starts_with("qid:")) {
            row.push(feature(word, width)?);
        }
        row.sort_by_key(|&(column, _)| column);
        if let Some(pair) = row.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(error!(Format, "column {} is given twice", pair[0].0));
        }
        for (column, value) in row.drain(..) {
            columns.push(column);
            values.push(value);
        }
        row_starts.push(values.len() as i64);
        line_lengths.push(line.len() as i64 + 1);
        Ok(())
    })?;
    Ok(LibSvm {
        labels: vector(labels)?,
        values: vector(values)?,
        columns: vector(columns)?,
        row_starts: vector(row_starts)?,
        line_lengths: vector(line_lengths)?,
    })
}

fn feature(word: &str, width: usize) -> Result<(i64, f32)> {
    let pair = word.split_once(':');
    let pair = pair.and_then(|(column, value)| Some((column.parse::<u64>().ok()?, value)));
    let (column, value) = pair.ok_or_else(|| {
        let word = quoted(word);
        error!(
            Format,
            "{word} should be a column from 0 up, a colon and a value"
        )
    })?;
    ensure!(
        column < width as u64,
        Format,
        "column {column} does not fit a shape of ({width},); columns are numbered from 0, so the \
         shape must be greater than the last"
    );
    Ok((column as i64, float(value)?))
}
