//! Data sets in text files with a sample on each line: CSV, LibSVM and MXNet's lists of images.
//!
//! Blank lines are skipped. Any other line that cannot be read is an error that gives its number.

mod csv;
mod image_list;
mod libsvm;

use std::path::Path;

pub use csv::read_csv;
pub use image_list::{ListedImage, read_image_list};
pub use libsvm::{LibSvm, read_libsvm};
use ndweave_array::{Array, with_device};
use ndweave_layout::{Device, Element, Result, error};

use crate::store::{Location, locate};
use crate::text;

/// The contents of a path, or of a `file://`, `s3://` or `hdfs://` URL.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let (mut reader, mut bytes) = (Location::parse(path)?.open()?.into_reader()?, Vec::new());
    reader.append(reader.left(), &mut bytes)?;
    Ok(bytes)
}

/// Calls `take` with the number and the text of each line that has more than separators.
fn for_each_line(path: &Path, mut take: impl FnMut(usize, &str) -> Result<()>) -> Result<()> {
    let label = Location::parse(path)?.to_string();
    let text = text::decode(&read_bytes(path)?).map_err(|error| locate(error, &label))?;
    // A spreadsheet writes an empty row as its separators alone.
    let is_blank = |line: &str| {
        line.chars()
            .all(|it| it.is_whitespace() || ",;\"".contains(it))
    };
    let mut lines = (1..).zip(text::lines(&text)).filter(|it| !is_blank(it.1));
    lines.try_for_each(|(number, line)| {
        take(number, line).map_err(|error| locate(error, &format!("{label}: line {number}")))
    })
}

/// A field without the spaces and the quotation marks around it.
fn unquoted(field: &str) -> &str {
    let field = field.trim();
    let inside = field.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
    inside.map_or(field, str::trim)
}

/// The start of a text, in quotation marks, for a message.
fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(40).collect::<String>())
}

fn float(field: &str) -> Result<f32> {
    field.parse().map_err(|_| {
        let advice = match field {
            "" => "fill in what is missing",
            _ if field.contains(',') => "use a point for decimals, and nothing between thousands",
            _ => "remove any header or other text",
        };
        error!(Format, "{} is not a number; {advice}", quoted(field))
    })
}

/// An integer, which may be written as a float, as in `3.0`.
fn integer(field: &str) -> Result<i64> {
    field.parse().or_else(|_| {
        float(field)?;
        let whole = |it: &f64| it.fract() == 0.0 && it.abs() <= 2f64.powi(53);
        let number = field.parse().ok().filter(whole);
        let refused = || error!(Format, "{} is not an exact integer", quoted(field));
        number.map(|it| it as i64).ok_or_else(refused)
    })
}

fn vector<T: Element>(values: Vec<T>) -> Result<Array> {
    with_device(Device::default(), || {
        Array::from_slice(&values, &[values.len()])
    })
}
