//! Counting the values that fall into each of some bins.

use ndweave_kernel::Primitive;
use ndweave_layout::{DType, Result, Tuple, ensure};

use crate::array::operator;
use crate::ops::gather::{Selection, as_indices};
use crate::ops::reduce::mean_dtype;
use crate::ops::{Side, is_plain_on_host, on_behalf_of, run_primitive};
use crate::{Array, IndexMode, host, with_device};

/// The bins of [`Array::histogram`]. Each includes its left edge, and the last its right edge too.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Bins<'a> {
    /// That many equal bins from the least value to the greatest. The call waits for those two.
    Count(usize),
    /// Equal bins over a range. If its ends are equal, each is moved outwards by a half.
    Range {
        /// How many bins there are.
        count: usize,
        /// The left edge of the first.
        low: f64,
        /// The right edge of the last.
        high: f64,
    },
    /// A vector of edges. They must ascend, which is not checked, so that the call need not wait.
    Edges(&'a Array),
}

/// The result of [`Array::histogram`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Histogram {
    /// How many values lie in each bin as `int64`, or the sum of their weights in the weights' dtype.
    pub counts: Array,
    /// The edges, of which there is one more than there are bins.
    pub edges: Array,
}

impl Histogram {
    /// The probability density in each bin as `float64`, whose integral over all the bins is 1.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let histogram = Array::from_slice(&[0, 3, 4, 4], &[4])?.histogram(Bins::Count(2), None)?;
    /// assert_eq!(histogram.density()?.to_vec::<f64>()?, [0.125, 0.375]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn density(&self) -> Result<Array> {
        let counts = self.counts.in_dtype(DType::F64)?;
        counts.div(self.edges.diff(1, 0)?)?.div(counts.sum(..)?)
    }
}

/// Equal bins over a finite range that is not empty.
struct EvenBins {
    count: usize,
    low: f64,
    high: f64,
}

impl EvenBins {
    /// Without a `range`, this waits for the least and the greatest of the values.
    fn new(values: &Array, count: usize, range: Option<(f64, f64)>) -> Result<Self> {
        let (low, high) = match range {
            Some(range) => range,
            None if values.size() == 0 => (0.0, 1.0),
            None => {
                let values = values.detach();
                let (least, most) = (values.min(..)?, values.max(..)?);
                (
                    host::scalar(&least)?.to_f64(),
                    host::scalar(&most)?.to_f64(),
                )
            }
        };
        ensure!(
            count > 0 && low <= high && (high - low).is_finite(),
            Value,
            "cannot make {count} bins from {low:?} to {high:?}; give a finite `range` and at least one bin"
        );
        let margin = if low == high { 0.5 } else { 0.0 };
        let (low, high) = (low - margin, high + margin);
        Ok(Self { count, low, high })
    }

    fn edges(&self, values: &Array) -> Result<Array> {
        let (length, dtype) = (self.count.saturating_add(1), mean_dtype(values.dtype()));
        with_device(values.device(), || {
            Array::linspace(self.low, self.high, length, true, dtype)
        })
    }

    /// The bin of each value, counted from 1, or 0 if it is in none. Arithmetic finds that in a few
    /// passes, however many bins there are.
    fn place(&self, values: &Array, edges: &Array) -> Result<Array> {
        let last = self.count - 1;
        let scale = self.count as f64 / (self.high - self.low);
        let guess =
            as_indices(&values.in_dtype(DType::F64)?.sub(self.low)?.mul(scale)?)?.clip(0, last)?;
        // Rounding can put a value that is beside an edge on its wrong side.
        let is_below = values.lt(edges.take(&guess, 0, IndexMode::Clip)?)?;
        let is_above = values.ge(edges.slice(1..)?.take(&guess, 0, IndexMode::Clip)?)?;
        let bins = guess.sub(is_below)?.add(is_above)?.clip(0, last)?;
        let is_inside = values
            .ge(edges.at(0)?)?
            .logical_and(values.le(edges.at(-1)?)?)?;
        is_inside.select(bins.add(1)?, 0)
    }
}

/// The total weight at each of `length` positions, in `float64`, which holds any count exactly.
fn tally(positions: Array, weights: Option<&Array>, length: usize) -> Result<Array> {
    if is_plain_on_host(&[&positions]) {
        return tally_in_one_pass(&positions, weights, None, length);
    }
    with_device(positions.device(), || {
        let totals = Array::zeros(&[length], DType::F64)?;
        let weights = weights.map_or_else(|| Array::ones(&[], DType::F64), |it| Ok(it.clone()))?;
        Selection::leading(&totals, vec![positions])?.add(
            "histogram",
            &weights,
            IndexMode::Clip,
        )?;
        Ok(totals)
    })
}

/// As [`tally`], of positions or else of values between `edges`, with no array as large as the values.
fn tally_in_one_pass(
    values: &Array,
    weights: Option<&Array>,
    edges: Option<&Array>,
    length: usize,
) -> Result<Array> {
    let floats = weights
        .into_iter()
        .chain(edges)
        .map(|it| it.dense_in(DType::F64));
    let inputs = [values.dense_in(values.dtype())].into_iter().chain(floats);
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    let totals = values.new_result_in_operator(&[length], DType::F64)?;
    let primitive = edges.map_or(Primitive::Bincount, |_| Primitive::Histogram);
    let cost = values.size().saturating_mul(16).saturating_add(length);
    run_primitive(
        "histogram",
        primitive,
        &inputs.iter().collect::<Vec<_>>(),
        &[&totals],
        cost,
    )?;
    Ok(totals)
}

/// The total weight between each two edges, in `float64`. They are those of `even` bins, if given.
fn totals(
    values: &Array,
    weights: Option<&Array>,
    edges: &Array,
    even: Option<EvenBins>,
) -> Result<Array> {
    // Beside integer edges, the longest integers must not be rounded to floats.
    let is_exact =
        edges.dtype().is_float() || values.dtype().is_float() || values.dtype().size() < 8;
    if is_exact && is_plain_on_host(&[values]) {
        return tally_in_one_pass(values, weights, Some(edges), edges.size() - 1);
    }
    // The tally has one more bin at each end, for the values that lie outside the edges.
    let places = match even {
        Some(even) => even.place(values, edges)?,
        None => (edges.search_sorted(values, Side::After)?).sub(values.eq(edges.at(-1)?)?)?,
    };
    tally(places, weights, edges.size() + 1)?.slice(1..edges.size())
}

fn check_weights(name: &'static str, values: &Array, weights: Option<&Array>) -> Result<()> {
    let Some(weights) = weights else {
        return Ok(());
    };
    weights.check_usable(name)?;
    ensure!(
        weights.shape() == values.shape(),
        Shape,
        "weights of the shape {} do not fit {}; give a weight for each value",
        Tuple(weights.shape()),
        Tuple(values.shape())
    );
    Ok(())
}

impl Array {
    /// How many values lie in each bin, or the sum of their `weights`, which have this array's shape.
    /// NaN and the values outside the bins are left out.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[0., 1., 2., 2., 9.], &[5])?;
    /// let histogram = a.histogram(Bins::Range { count: 2, low: 0., high: 2. }, None)?;
    /// assert_eq!(histogram.counts.to_vec::<i64>()?, [1, 3]);
    /// assert_eq!(histogram.edges.to_vec::<f64>()?, [0., 1., 2.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn histogram(&self, bins: Bins<'_>, weights: Option<&Self>) -> Result<Histogram> {
        operator("histogram", &[self], || {
            check_weights("histogram", self, weights)?;
            let values = &crate::autograd::constant(self)?;
            let even = |count, range| {
                let even = EvenBins::new(values, count, range)?;
                even.edges(values).map(|edges| (edges, Some(even)))
            };
            let (edges, even) = match bins {
                Bins::Count(count) => even(count, None)?,
                Bins::Range { count, low, high } => even(count, Some((low, high)))?,
                Bins::Edges(edges) => {
                    edges.check_usable("histogram")?;
                    ensure!(
                        edges.ndim() == 1 && edges.size() > 0,
                        Shape,
                        "the edges must be an ascending vector, not of the shape {}",
                        Tuple(edges.shape())
                    );
                    (edges.clone(), None)
                }
            };
            let totals = totals(values, weights, &edges, even)?;
            let counts = totals.astype(weights.map_or(DType::I64, Self::dtype))?;
            Ok(Histogram { counts, edges })
        })
    }

    /// The edges of `count` equal bins over `range`, or else over the values, as [`Array::histogram`]
    /// would make them. Several histograms can then share their bins.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let edges = Array::from_slice(&[4, 0, 1], &[3])?.histogram_bin_edges(2, None)?;
    /// assert_eq!(edges.to_vec::<f64>()?, [0., 2., 4.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn histogram_bin_edges(&self, count: usize, range: Option<(f64, f64)>) -> Result<Self> {
        operator("histogram", &[self], || {
            EvenBins::new(self, count, range)?.edges(self)
        })
    }

    /// How often each integer from 0 occurs in this vector as `int64`, or the sum of its `weights` as
    /// `float64`. The result has at least `min_length` elements. The call waits for the greatest value.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[0, 2, 2], &[3])?;
    /// assert_eq!(a.bincount(None, 4)?.to_vec::<i64>()?, [1, 0, 2, 0]);
    /// assert_eq!(a.bincount(Some(&a), 0)?.to_vec::<f64>()?, [0., 0., 4.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn bincount(&self, weights: Option<&Self>, min_length: usize) -> Result<Self> {
        operator("bincount", &[self], || {
            let (dtype, shape) = (self.dtype(), Tuple(self.shape()));
            // An empty list has no dtype of its own, and so arrives as floats.
            ensure!(
                !dtype.is_float() || self.size() == 0,
                Argument,
                "the values must be integers, not {dtype}"
            );
            ensure!(
                self.ndim() == 1,
                Shape,
                "expected a vector, not the shape {shape}"
            );
            check_weights("bincount", self, weights)?;
            let mut length = min_length;
            if self.size() > 0 {
                let (least, most) = (self.min(..)?, self.max(..)?);
                let (least, most) = (
                    host::scalar(&least)?.to_i128(),
                    host::scalar(&most)?.to_i128(),
                );
                ensure!(
                    least >= 0,
                    Value,
                    "the least value is {least}; none may be negative"
                );
                length = length.max((most + 1).try_into().unwrap_or(usize::MAX));
            }
            let positions = crate::autograd::constant(self)?;
            let totals = on_behalf_of("bincount", || tally(positions, weights, length))?;
            totals.into_dtype(weights.map_or(DType::I64, |_| DType::F64))
        })
    }
}
