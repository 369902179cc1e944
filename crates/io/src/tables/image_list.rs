//! Reads MXNet's `.lst` files, in which a line is a key, one or more labels and an image's path.

use std::path::Path;

use ndweave_layout::{Result, ensure, error};

use super::{float, for_each_line, integer, quoted, unquoted};

/// A line of a list.
#[allow(missing_docs)]
pub struct ListedImage {
    pub line: usize,
    pub key: u64,
    pub labels: Vec<f32>,
    pub path: String,
}

/// Fields are separated by tabs. In a line with none, spaces separate the numbers at its start.
pub fn read_image_list(path: &Path) -> Result<Vec<ListedImage>> {
    let (mut images, mut lines_by_key) = (Vec::new(), std::collections::HashMap::new());
    for_each_line(path, |line, text| {
        let fields = fields(text.trim());
        let [key, labels @ .., path] = &fields[..] else {
            return Err(malformed(text));
        };
        if labels.is_empty() {
            return Err(malformed(text));
        }
        let key = integer(key)?;
        ensure!(key >= 0, Format, "the key {key} is negative");
        if let Some(other) = lines_by_key.insert(key, line) {
            return Err(error!(
                Format,
                "the key {key} is on line {other} too; renumber the lines"
            ));
        }
        images.push(ListedImage {
            line,
            key: key as u64,
            labels: labels.iter().map(|it| float(it)).collect::<Result<_>>()?,
            path: (*path).into(),
        });
        Ok(())
    })?;
    Ok(images)
}

fn malformed(line: &str) -> ndweave_layout::Error {
    let line = quoted(line);
    error!(
        Format,
        "{line} should be a key, one or more labels and a path, with tabs between them"
    )
}

fn fields(mut line: &str) -> Vec<&str> {
    if line.contains('\t') {
        return line.split('\t').map(unquoted).collect();
    }
    let mut fields = Vec::new();
    while let Some((number, rest)) = line.split_once(' ')
        && float(number).is_ok()
    {
        fields.push(number);
        line = rest.trim_start();
    }
    fields.push(unquoted(line));
    fields
}
