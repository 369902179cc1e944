//! `ndweave inspect`, which lists a file's arrays as a table or as JSON. Models go to `layers`.

use std::io::Write;
use std::path::PathBuf;

use indicatif::DecimalBytes;
use ndweave_array::{Array, host};
use ndweave_io::{Entry, Format};
use ndweave_layout::{Result, Tuple, error};
use serde::Serialize;
use serde_json::Value;

use crate::input::{self, Only};
use crate::layers::{Layers, is_missing};
use crate::text;

#[derive(clap::Args)]
pub struct Inspect {
    /// A path or a URL: of a file of arrays, of a model's JSON, or its prefix
    file: PathBuf,
    /// Write JSON in place of a table
    #[arg(long)]
    json: bool,
    /// Read the values too, and add each array's minimum, maximum and number of NaNs
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    only: Only,
    #[command(flatten)]
    layers: Layers,
}

/// The statistics of an array's stored values, for `--stats`.
struct Stats {
    /// The least and the greatest that are not NaN, if there are any.
    range: Option<[String; 2]>,
    nans: usize,
}

impl Stats {
    fn of(array: &Array) -> Result<Self> {
        if array.is_sparse() {
            return Self::of(&array.stored_values()?);
        }
        let dtype = array.dtype();
        let nans = match dtype.is_inexact() {
            true => host::scalar(&array.is_nan()?.sum(..)?)?.to_i128() as usize,
            false => 0,
        };
        // Complex values have no order, and so no range.
        if nans == array.size() || dtype.is_complex() {
            return Ok(Self { range: None, nans });
        }
        let with_nan_as = |value: f64| match nans {
            0 => Ok(array.clone()),
            _ => array.is_nan()?.select(value, array),
        };
        let least = with_nan_as(f64::INFINITY)?.min(..)?;
        let greatest = with_nan_as(f64::NEG_INFINITY)?.max(..)?;
        let range = [host::scalar(&least)?, host::scalar(&greatest)?];
        let range = Some(range.map(|value| text::number(value, dtype)));
        Ok(Self { range, nans })
    }
}

struct Row<'a> {
    position: usize,
    entry: &'a Entry,
    stats: Option<Stats>,
}

impl Row<'_> {
    fn bound(&self, side: usize) -> Option<&str> {
        Some(&self.stats.as_ref()?.range.as_ref()?[side])
    }
}

impl Inspect {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let (archive, is_json) = (
            input::open(&self.file),
            self.file.extension().is_some_and(|it| it == "json"),
        );
        if archive.is_err() && is_json || is_missing(&archive) {
            let symbol = self.layers.symbol(&self.file);
            if !is_missing(&symbol) {
                return self.layers.print(out, &self.file, &symbol?, self.json);
            }
        }
        let mut archive = archive?;
        let entries = archive.entries().to_vec();
        let mut rows = Vec::new();
        for position in self.only.find(&archive)? {
            let entry = &entries[position];
            let stats = match self.stats && entry.nbytes().is_some() {
                true => Some(Stats::of(&archive.read(position)?)?),
                false => None,
            };
            rows.push(Row {
                position,
                entry,
                stats,
            });
        }
        match self.json {
            true => self.write_json(out, archive.format(), &rows),
            false => self.write_table(out, archive.format(), &rows),
        }
    }

    fn write_table(&self, out: &mut dyn Write, format: Format, rows: &[Row]) -> Result<()> {
        let heading = ["name", "dtype", "shape", "size", "min", "max", "NaNs"];
        let cells = |row: &Row| {
            let size = row.entry.nbytes().map(|it| DecimalBytes(it).to_string());
            [
                Some(text::name(row.entry, row.position)),
                Some(text::kind(row.entry)),
                Some(Tuple(row.entry.shape()).to_string()),
                size,
                row.bound(0).map(str::to_owned),
                row.bound(1).map(str::to_owned),
                row.stats.as_ref().map(|stats| stats.nans.to_string()),
            ]
            .map(|cell| cell.unwrap_or_else(|| "-".into()))
        };
        let columns = if self.stats { 7 } else { 4 };
        let table = std::iter::once(heading.map(String::from)).chain(rows.iter().map(cells));
        let table: Vec<_> = table.map(|cells| cells[..columns].to_vec()).collect();
        text::table(out, &table, 3)?;
        let total = DecimalBytes(rows.iter().filter_map(|row| row.entry.nbytes()).sum());
        let (count, format) = (text::arrays(rows.len()), format.name());
        Ok(writeln!(out, "{count}, {total}, in {format} format")?)
    }

    fn write_json(&self, out: &mut dyn Write, format: Format, rows: &[Row]) -> Result<()> {
        // JSON has no infinities, so those stay strings.
        let number = |text: &str| text.parse().unwrap_or_else(|_| Value::from(text));
        let describe = |row: &Row| JsonArray {
            name: row.entry.name().map(str::to_owned),
            dtype: row.entry.type_name().to_owned(),
            shape: row.entry.shape().to_vec(),
            stype: row.entry.stype(),
            bytes: row.entry.nbytes(),
            stats: self.stats.then(|| JsonStats {
                min: row.bound(0).map(number),
                max: row.bound(1).map(number),
                nans: row.stats.as_ref().map(|stats| stats.nans),
            }),
        };
        let file = JsonFile {
            format: format.name(),
            arrays: rows.iter().map(describe).collect(),
        };
        let json = serde_json::to_string_pretty(&file).map_err(|why| error!(Value, "{why}"))?;
        Ok(writeln!(out, "{}", text::printable_json(&json))?)
    }
}

#[derive(Serialize)]
struct JsonFile {
    format: &'static str,
    arrays: Vec<JsonArray>,
}

#[derive(Serialize)]
struct JsonArray {
    name: Option<String>,
    dtype: String,
    shape: Vec<usize>,
    stype: &'static str,
    bytes: Option<u64>,
    #[serde(flatten)]
    stats: Option<JsonStats>,
}

#[derive(Serialize)]
struct JsonStats {
    min: Option<Value>,
    max: Option<Value>,
    nans: Option<usize>,
}
