//! Choosing where to saturate values, so that quantising loses the least information.

use ndweave_layout::{DType, Result, ensure};

use crate::Array;
use crate::ops::composite::{check_shape, composite, extents};

/// The probability that an empty bin gets, so that the divergence is finite.
const SMOOTHING: f64 = 1e-4;

/// What [`entropy_threshold`] finds.
#[derive(Clone, Copy, Debug)]
pub struct Threshold {
    /// The magnitude at which values should saturate.
    pub magnitude: f64,
    /// The Kullback-Leibler divergence of the quantised values from the saturated ones.
    pub divergence: f64,
}

/// Tries each edge of a histogram that is symmetric about 0 as the greatest magnitude for this many
/// `levels`, and returns the one with the least divergence. The call waits for the histogram.
pub fn entropy_threshold(counts: &Array, edges: &Array, levels: usize) -> Result<Threshold> {
    composite("entropy_threshold", &[counts, edges], || {
        let [bins] = extents(counts, "counts", "(bins,)")?;
        check_shape(edges, "edges", &[bins + 1], "one more than the bins")?;
        ensure!(
            bins % 2 == 1 && (1..=bins).contains(&levels),
            Value,
            "the number of bins must be odd, and that of levels from 1 to it, not {bins} and {levels}"
        );
        let read = |array: &Array| array.detach().astype(DType::F64)?.to_vec::<f64>();
        let (counts, edges) = (read(counts)?, read(edges)?);
        let candidates = (0..=(bins - levels) / 2).rev().map(|cut| Threshold {
            magnitude: edges[bins - cut],
            divergence: divergence_without_tails(&counts, cut, levels),
        });
        let best = candidates.min_by(|a, b| a.divergence.total_cmp(&b.divergence));
        Ok(best.expect("keeping every bin is always a candidate"))
    })
}

/// The divergence when the `cut` bins at each end saturate, and the others share `levels`.
fn divergence_without_tails(counts: &[f64], cut: usize, levels: usize) -> f64 {
    let end = counts.len() - cut;
    let (mut kept, mut saturated) = (counts[cut..end].to_vec(), counts[cut..end].to_vec());
    let last = kept.len() - 1;
    saturated[0] += counts[..cut].iter().sum::<f64>();
    saturated[last] += counts[end..].iter().sum::<f64>();
    // The first bin counts as part of the tail, as it does in the thresholds of existing models.
    kept[0] = 0.0;

    // Each level spreads its count evenly over those of its bins that are not empty.
    let (width, mut quantised) = (kept.len() / levels, vec![0.0; kept.len()]);
    for level in 0..levels {
        let bins = level * width..if level + 1 == levels {
            kept.len()
        } else {
            (level + 1) * width
        };
        let used = kept[bins.clone()]
            .iter()
            .filter(|&&count| count != 0.0)
            .count();
        let share = kept[bins.clone()].iter().sum::<f64>() / used.max(1) as f64;
        bins.filter(|&bin| saturated[bin] != 0.0)
            .for_each(|bin| quantised[bin] = share);
    }
    match distribution(saturated).zip(distribution(quantised)) {
        Some((p, q)) => p.iter().zip(q).map(|(p, q)| p * (p / q).ln()).sum(),
        None => f64::INFINITY,
    }
}

/// The counts as positive probabilities, or `None` if there are too few to spare any for empty bins.
fn distribution(mut counts: Vec<f64>) -> Option<Vec<f64>> {
    let empty = counts.iter().filter(|&&count| count == 0.0).count();
    let tax = SMOOTHING * empty as f64 / (counts.len() - empty) as f64;
    let total: f64 = counts.iter().sum();
    for count in &mut counts {
        *count = if *count == 0.0 {
            SMOOTHING
        } else {
            *count - tax
        } / total;
    }
    (total > 0.0 && counts.iter().all(|&it| it > 0.0)).then_some(counts)
}
