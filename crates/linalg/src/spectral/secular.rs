//! Solves the secular equation, which gives the eigenvalues and eigenvectors of the rank-one update
//! `diag(poles) + rho weights weightsᵀ` in the divide-and-conquer method.

use super::loops::pole_sum;

/// Far more than any root takes. Each step narrows a bracket, so the last is still the best.
const MOST_STEPS: usize = 300;

/// The poles ascend strictly, no weight is 0, and `rho` is positive.
pub struct Secular<'a> {
    pub poles: &'a [f64],
    pub weights: &'a [f64],
    pub rho: f64,
}

/// An eigenvalue, kept as an offset from its nearest pole, since it may be closer than a rounding.
#[derive(Clone, Copy, Default)]
pub struct Root {
    origin: f64,
    offset: f64,
}

impl Root {
    pub fn value(self) -> f64 {
        self.origin + self.offset
    }

    /// `pole - self`, to full relative accuracy.
    #[inline]
    pub fn gap_to(self, pole: f64) -> f64 {
        pole - self.origin - self.offset
    }
}

impl Secular<'_> {
    /// The zero of `1 / rho + Σ weight² / (pole - x)` that follows the pole `at`. Each step replaces
    /// the poles on either side by one, with the same value and slope, and solves a quadratic.
    pub fn root(&self, at: usize) -> Root {
        let Self {
            poles,
            weights,
            rho,
        } = *self;
        let is_last = at + 1 == poles.len();
        let width = match is_last {
            true => rho * weights.iter().map(|weight| weight * weight).sum::<f64>(),
            false => poles[at + 1] - poles[at],
        };
        let (mut origin, mut offset) = (poles[at], width);
        if poles.len() == 1 {
            return Root { origin, offset };
        }
        let cut = if is_last { at } else { at + 1 };
        let (mut low, mut high) = (0.0, if is_last { 2.0 * width } else { width });
        offset /= 2.0;
        for step in 0..MOST_STEPS {
            let sides = [0..cut, cut..poles.len()]
                .map(|side| pole_sum(&poles[side.clone()], &weights[side], origin, offset));
            let [[below, below_slope], [above, above_slope]] = sides;
            let value = 1.0 / rho + below + above;
            let noise = 1.0 / rho
                + 4.0 * (below.abs() + above.abs())
                + offset.abs() * (below_slope + above_slope);
            if value.abs() <= f64::EPSILON * noise {
                break;
            }
            *(if value < 0.0 { &mut low } else { &mut high }) = offset;
            if step == 0 && value < 0.0 && !is_last {
                (origin, offset, low, high) = (poles[cut], -offset, -offset, 0.0);
            }

            let gaps =
                [poles[cut - 1], poles[cut]].map(|pole| Root { origin, offset }.gap_to(pole));
            let pulls = [gaps[0] * below_slope, gaps[1] * above_slope];
            let (near, far) = if origin == poles[cut] {
                (1, cut - 1)
            } else {
                (0, cut)
            };
            let (c, reach) = (value - pulls[0] - pulls[1], poles[far] - origin);
            let a = c * reach + gaps[0] * pulls[0] + gaps[1] * pulls[1];
            let b = gaps[near] * pulls[near] * reach;
            // Of `c x² - a x + b`, the root between the two poles, or for the last the one beyond.
            let sum = a + (a * a - 4.0 * b * c).abs().sqrt().copysign(a);
            let guess = if (a > 0.0) != is_last {
                2.0 * b / sum
            } else {
                sum / (2.0 * c)
            };
            let is_within = |offset: &f64| low < *offset && *offset < high;
            match [guess, (low + high) / 2.0].into_iter().find(is_within) {
                Some(next) if guess != offset => offset = next,
                _ => break,
            }
        }
        Root { origin, offset }
    }

    /// Up to a common factor, the weight of the pole `at` for which the `roots` are exact. With such
    /// weights the eigenvectors are orthogonal, however close the roots are (Gu and Eisenstat).
    pub fn fitted_weight(&self, at: usize, roots: &[Root]) -> f64 {
        let pole = self.poles[at];
        let ratios = |others: std::ops::Range<usize>| -> f64 {
            let pairs = roots[others.clone()].iter().zip(&self.poles[others]);
            pairs
                .map(|(root, other)| root.gap_to(pole) / (pole - other))
                .product()
        };
        let square = roots[at].gap_to(pole) * ratios(0..at) * ratios(at + 1..roots.len());
        square.abs().sqrt().copysign(self.weights[at])
    }
}
