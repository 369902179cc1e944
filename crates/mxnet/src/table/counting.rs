//! Histograms, and draws without repeats.

use ndweave_array::ops::reduce::mean_dtype;
use ndweave_array::{Array, Bins, random, tape};
use ndweave_layout::{DType, Dim, Dims, Result, Shape, Tuple, ensure, error};
use rustc_hash::FxHashSet;
use smallvec::smallvec;

use super::sequence::extents;
use crate::attribute::attributes;
use crate::operator::{Metas, define};
use crate::{Arity, Meta, Operator, Outputs};

attributes! {
    Histogram { bin_cnt: Option<usize> = "None", range: Option<Vec<f64>> = "None" }
    Zipfian { range_max: usize, shape: Shape }
}

impl Histogram {
    /// The number of even bins, and the range that they cover.
    fn even_bins(&self) -> Result<(usize, f64, f64)> {
        let (Some(count @ 1..), Some(&[low, high])) = (self.bin_cnt, self.range.as_deref()) else {
            return Err(error!(
                Value,
                "give the edges as `bins`, or a `bin_cnt` of at least 1 and a `range` of two numbers"
            ));
        };
        ensure!(
            low <= high && (high - low).is_finite(),
            Value,
            "`range` must be finite and ascend, unlike ({low}, {high})"
        );
        Ok((count, low, high))
    }

    fn rule(&self, x: &[Meta]) -> Result<Metas> {
        let (edges, dtype) = match x.get(1) {
            Some(bins) => {
                ensure!(
                    self.bin_cnt.is_none() && self.range.is_none(),
                    Value,
                    "`bins` has the edges, so leave out `bin_cnt` and `range`"
                );
                let [edges] = extents(bins, "bins", "(edges,)")?;
                ensure!(
                    edges.0.is_none_or(|edges| edges >= 2),
                    Shape,
                    "`bins` needs at least 2 edges, not {edges}"
                );
                (edges, bins.dtype)
            }
            None => (
                self.even_bins()?.0.saturating_add(1).into(),
                x[0].dtype.map(mean_dtype),
            ),
        };
        let vector = |length: Dim, dtype| Meta {
            shape: Dims::from_elem(length, 1).into(),
            dtype,
        };
        Ok(smallvec![
            vector(Dim(edges.0.map(|edges| edges - 1)), Some(DType::I64)),
            vector(edges, dtype)
        ])
    }

    fn run(&self, x: &[&Array]) -> Result<Outputs> {
        let histogram = match x.get(1) {
            Some(edges) => x[0].histogram(Bins::Edges(&edges.copy()?), None)?,
            None => {
                let (count, low, high) = self.even_bins()?;
                x[0].histogram(Bins::Range { count, low, high }, None)?
            }
        };
        Ok(smallvec![histogram.counts, histogram.edges])
    }
}

impl Zipfian {
    fn rule(&self, _: &[Meta]) -> Result<Metas> {
        ensure!(
            matches!(*self.shape, [_, count] if count <= self.range_max),
            Value,
            "`shape` must be a number of rows and a length of at most `range_max`, {}, not {}",
            self.range_max,
            Tuple(&self.shape)
        );
        Ok(smallvec![
            Meta::known(&self.shape, DType::I64),
            Meta::known(&self.shape[..1], DType::I64)
        ])
    }

    /// How many draws it takes is not known beforehand, so the call waits for them.
    fn run(&self, _: &[&Array]) -> Result<Outputs> {
        let (rows, length, scale) = (self.shape[0], self.shape[1], (self.range_max as f64).ln());
        let (mut classes, mut tries, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        let has_room = classes
            .try_reserve_exact(rows.saturating_mul(length))
            .is_ok()
            && tries.try_reserve_exact(rows).is_ok()
            && seen.try_reserve(length.min(classes.capacity())).is_ok();
        ensure!(
            has_room,
            OutOfMemory,
            "cannot allocate {rows} rows of {length} classes; ask for fewer"
        );
        let (mut draws, at_once) = (Vec::new(), (rows * length).clamp(256, 1 << 16));
        for _ in 0..rows {
            let mut count = 0i64;
            seen.clear();
            while seen.len() < length {
                let Some(draw) = draws.pop() else {
                    draws = random::uniform(0, scale, &[at_once], DType::F64)?
                        .exp()?
                        .to_vec::<f64>()?;
                    continue;
                };
                let class = (draw.round() as i64 - 1).min(self.range_max as i64 - 1);
                classes.extend(seen.insert(class).then_some(class));
                count += 1;
            }
            tries.push(count);
        }
        Ok(smallvec![
            Array::from_slice(&classes, &self.shape)?,
            Array::from_slice(&tries, &[rows])?
        ])
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["_histogram"], &["data", "bins"], "See `histogram`.").arity(Arity::Optional(1))
            .several(Histogram::rule, |a, x| tape::unrecorded(|| a.run(x))),
        define(&["_sample_unique_zipfian"], &[], "Rows of different classes below `range_max`, whose logarithms are about uniform, and how many draws each row took.")
            .random().several(Zipfian::rule, Zipfian::run),
    ]
}

#[cfg(test)]
pub(super) const SAMPLES: &[super::tests::Sample] = &[
    ("_histogram", &[&[2, 3]], "bin_cnt=4 range=(0,2.5)"),
    ("_histogram", &[&[2, 3], &[5]], ""),
];
