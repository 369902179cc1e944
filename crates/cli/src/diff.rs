//! `ndweave diff`, which pairs the arrays of two files and reports those that differ.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;

use ndweave_array::{Array, Storage, host, sparse};
use ndweave_io::{Archive, Entry};
use ndweave_layout::{DType, Result, Tuple};

use crate::input::{self, Only};
use crate::{Status, text};

#[derive(clap::Args)]
pub struct Diff {
    /// A path or a URL
    a: PathBuf,
    /// Another. Arrays are paired by name if both files have names, and otherwise by position
    b: PathBuf,
    /// Accept values for which |a - b| <= ATOL + RTOL * |b|. NaN always equals NaN
    #[arg(long, default_value_t = 0.0, value_parser = tolerance)]
    atol: f64,
    /// See --atol
    #[arg(long, default_value_t = 0.0, value_parser = tolerance)]
    rtol: f64,
    /// Compare only the values of arrays whose dtypes differ
    #[arg(long)]
    ignore_dtype: bool,
    #[command(flatten)]
    only: Only,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    let value = text
        .parse()
        .ok()
        .filter(|it| (0.0..f64::INFINITY).contains(it));
    value.ok_or("expected a number from 0 up, such as 1e-6")
}

/// A position in each file, or in only one.
enum Pair {
    Both(usize, usize),
    OnlyA(usize),
    OnlyB(usize),
}

impl Diff {
    pub fn run(self, out: &mut dyn Write) -> Result<Status> {
        let (mut a, mut b) = (input::open(&self.a)?, input::open(&self.b)?);
        let pairs = self.pairs(&a, &b)?;
        let mut differences = 0;
        for pair in &pairs {
            let name = |file: &Archive, at: usize| text::name(&file.entries()[at], at);
            let (name, difference) = match *pair {
                Pair::OnlyA(at) => (name(&a, at), Some("only in the first file".into())),
                Pair::OnlyB(at) => (name(&b, at), Some("only in the second file".into())),
                Pair::Both(i, j) => (name(&a, i), self.compare(&mut a, i, &mut b, j)?),
            };
            if let Some(difference) = difference {
                writeln!(out, "{name}: {difference}")?;
                differences += 1;
            }
        }
        let count = text::arrays(pairs.len());
        if differences == 0 {
            writeln!(out, "no differences in {count}")?;
            return Ok(Status::Success);
        }
        writeln!(out, "differences in {differences} of {count}")?;
        Ok(Status::Different)
    }

    fn pairs(&self, a: &Archive, b: &Archive) -> Result<Vec<Pair>> {
        let has_names = |file: &Archive| file.entries().iter().all(|it| it.name().is_some());
        let by_name = has_names(a) && has_names(b);
        // A name, and how often it has come before. Without names, that count is the position.
        let keyed = |file: &Archive| {
            let mut seen = HashMap::new();
            let key = |at: usize| {
                let name = file.entries()[at].name().filter(|_| by_name);
                let count = seen
                    .entry(name)
                    .and_modify(|count| *count += 1)
                    .or_insert(0);
                ((name.map(str::to_owned), *count), at)
            };
            Ok::<Vec<_>, ndweave_layout::Error>(
                self.only.find(file)?.into_iter().map(key).collect(),
            )
        };
        let mut unpaired: HashMap<_, _> = keyed(b)?.into_iter().collect();
        let pair = |(key, i)| {
            unpaired
                .remove(&key)
                .map_or(Pair::OnlyA(i), |j| Pair::Both(i, j))
        };
        let mut pairs: Vec<_> = keyed(a)?.into_iter().map(pair).collect();
        let mut rest: Vec<_> = unpaired.into_values().collect();
        rest.sort_unstable();
        pairs.extend(rest.into_iter().map(Pair::OnlyB));
        Ok(pairs)
    }

    fn compare(
        &self,
        a: &mut Archive,
        i: usize,
        b: &mut Archive,
        j: usize,
    ) -> Result<Option<String>> {
        let (first, second) = (&a.entries()[i], &b.entries()[j]);
        let has_data = |entry: &Entry| entry.storage().is_some();
        let (kinds, shapes) = (
            [first, second].map(text::kind),
            [first, second].map(Entry::shape),
        );
        if has_data(first) != has_data(second) || kinds[0] != kinds[1] && !self.ignore_dtype {
            return Ok(Some(format!(
                "the dtypes are {} and {}",
                kinds[0], kinds[1]
            )));
        } else if shapes[0] != shapes[1] {
            let [first, second] = shapes.map(Tuple);
            return Ok(Some(format!("the shapes are {first} and {second}")));
        } else if !has_data(first) {
            return Ok(None);
        }
        let (a, b) = (a.read(i)?, b.read(j)?);
        let size = a.size();
        let [a, b] = match a.is_sparse() && a.storage() == b.storage() {
            true => sparse::paired_values(&a, &b)?,
            false => [
                a.into_storage(Storage::Dense)?,
                b.into_storage(Storage::Dense)?,
            ],
        };
        self.compare_values(&a, &b, size)
    }

    fn compare_values(&self, a: &Array, b: &Array, size: usize) -> Result<Option<String>> {
        // This is a closure so that each use builds the expression again, which fuses and stores
        // nothing.
        let is_off = || {
            let is_same = a.eq(b)?.logical_or(&a.ne(a)?.logical_and(&b.ne(b)?)?)?;
            let allowed = b
                .astype(DType::F64)?
                .abs()?
                .mul(self.rtol)?
                .add(self.atol)?;
            let gap = gap(a, b)?;
            let is_close = gap.le(&allowed)?.logical_and(&gap.is_finite()?)?;
            is_same.logical_or(&is_close)?.logical_not()
        };
        let count = is_off()?.sum(..)?;
        let count = host::scalar(&count)?.to_i128();
        if count == 0 {
            return Ok(None);
        }
        let widest = is_off()?.select(&gap(a, b)?, 0)?.max(..)?;
        let how = match widest.item::<f64>()? {
            widest if widest.is_nan() => "and some are NaN on one side only".into(),
            widest => format!("by up to {widest:.3e}"),
        };
        Ok(Some(format!("{count} of {size} values differ, {how}")))
    }
}

/// `|a - b|` as `float64`. Integers are subtracted first, since large ones would round to the same.
fn gap(a: &Array, b: &Array) -> Result<Array> {
    if !a.dtype().promote(b.dtype()).is_integer() {
        return a.astype(DType::F64)?.sub(&b.astype(DType::F64)?)?.abs();
    }
    let (high, low) = (a.maximum(b)?, a.minimum(b)?);
    let gap = high.astype(DType::U64)?.sub(&low.astype(DType::U64)?)?;
    gap.astype(DType::F64)
}
