//! Formats names, numbers and tables for a terminal, escaping what a terminal would obey or hide.

use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ndweave_io::Entry;
use ndweave_layout::{DType, Scalar};

/// Whether a terminal would obey the character or hide it, rather than show it.
fn is_unprintable(c: char) -> bool {
    // It is tested after a letter, since the standard library escapes a leading combining mark.
    !matches!(c, '\'' | '"' | '\\') && format!("a{c}").escape_debug().count() > 2
}

/// Escapes control characters, and those that reorder or hide text.
pub fn printable(text: &str) -> String {
    let escape = |c: char| match is_unprintable(c) {
        true => c.escape_debug().to_string(),
        false => c.to_string(),
    };
    text.chars().map(escape).collect()
}

/// As [`printable`], with JSON's escapes. Line breaks are left, since no string holds a bare one.
pub fn printable_json(json: &str) -> String {
    let escape = |c: char| match c != '\n' && is_unprintable(c) {
        true => (c.encode_utf16(&mut [0; 2]).iter())
            .map(|unit| format!("\\u{unit:04x}"))
            .collect(),
        false => c.to_string(),
    };
    json.chars().map(escape).collect()
}

/// An array's name, or else its position.
pub fn name(entry: &Entry, position: usize) -> String {
    match entry.name() {
        None => position.to_string(),
        Some("") => "\"\"".into(),
        Some(name) => printable(&name.replace('\\', "\\\\")),
    }
}

/// The dtype, with the storage type of a sparse array.
pub fn kind(entry: &Entry) -> String {
    match entry.stype() {
        "default" | "undefined" => printable(entry.type_name()),
        sparse => format!("{} {sparse}", entry.type_name()),
    }
}

/// The shortest digits that give the value back.
pub fn number(value: Scalar, dtype: DType) -> String {
    match value {
        Scalar::Float(value) if dtype == DType::F64 => format!("{value:?}"),
        Scalar::Float(value) => format!("{:?}", value as f32),
        _ => value.to_i128().to_string(),
    }
}

/// A count with its noun.
pub fn arrays(count: usize) -> String {
    format!("{count} array{}", if count == 1 { "" } else { "s" })
}

/// Writes rows in columns, of which the first `left` are set flush left and the others right.
pub fn table(out: &mut dyn Write, rows: &[Vec<String>], left: usize) -> io::Result<()> {
    /// One long name does not push all rows off the screen.
    const WIDEST: usize = 100;
    let width = |column: usize| {
        let widths = rows.iter().map(|row| row[column].chars().count());
        widths.max().unwrap_or(0).min(WIDEST)
    };
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    for row in rows {
        let pad = |(column, (cell, &width))| match column < left {
            true => format!("{cell:<width$}"),
            false => format!("{cell:>width$}"),
        };
        let cells: Vec<_> = row.iter().zip(&widths).enumerate().map(pad).collect();
        writeln!(out, "{}", cells.join("  ").trim_end())?;
    }
    Ok(())
}

/// A bar with `counts` after it, in indicatif's notation. It shows only if the standard error is a
/// terminal.
pub fn progress_bar(total: u64, counts: &str) -> ProgressBar {
    let template = format!("{{wide_bar}} {counts}, {{eta}} left");
    let style = ProgressStyle::with_template(&template).expect("the template is valid");
    let bar = ProgressBar::new(total).with_style(style);
    bar.with_finish(ProgressFinish::AndClear)
}
