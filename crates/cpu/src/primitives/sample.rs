//! Distributions that are sampled by rejection, and the check of their parameters.

use std::f64::consts::TAU;

use ndweave_kernel::{Bounds, Distribution, RawOperand, Threads};
use ndweave_layout::{Result, error};

use super::offset_of;
use crate::grid::share;
use crate::philox::philox;

pub(super) unsafe fn check(
    input: &RawOperand<'_>,
    output: &RawOperand<'_>,
    bounds: Bounds,
) -> Result<()> {
    let size = input.shape.iter().product();
    // SAFETY: `validate` checked that both operands are dense `float64` of one shape, and clear of
    // each other.
    let values = unsafe {
        output
            .address
            .cast::<f64>()
            .copy_from_nonoverlapping(input.address.cast(), size);
        std::slice::from_raw_parts(input.address.cast::<f64>(), size)
    };
    let outsider = values.iter().find(|&&value| !bounds.contains(value));
    outsider.map_or(Ok(()), |value| {
        Err(error!(Value, "{}, not {value:?}", bounds.requirement))
    })
}

pub(super) unsafe fn run(
    parameters: &RawOperand<'_>,
    output: &RawOperand<'_>,
    distribution: Distribution,
    (first, key): (u64, u32),
    threads: &dyn Threads,
) {
    let size: usize = output.shape.iter().product();
    let sample = match distribution {
        Distribution::Gamma => gamma,
        Distribution::Poisson => poisson,
    };
    share(size, size.saturating_mul(500), threads, &|elements| {
        for element in elements {
            let mut draws = RandomStream {
                counter: first.wrapping_add(element as u64),
                key,
            };
            let offset = offset_of(parameters, parameters.shape.len(), element);
            // SAFETY: this is an element of both operands, and no other thread has it.
            unsafe {
                let parameter = *parameters.address.cast::<f64>().offset(offset);
                *output.address.cast::<f64>().add(element) = sample(parameter, &mut draws);
            }
        }
    });
}

/// As many random numbers as one element needs, whatever the other elements need.
struct RandomStream {
    counter: u64,
    key: u32,
}

impl RandomStream {
    /// Uniform between 0 and 1, both excluded.
    fn uniform(&mut self) -> f64 {
        let bits = philox(self.counter, self.key.into());
        self.key = self.key.wrapping_add(1);
        ((bits >> 12) as f64 + 0.5) / (1u64 << 52) as f64
    }

    fn normal(&mut self) -> f64 {
        (-2.0 * self.uniform().ln()).sqrt() * (TAU * self.uniform()).cos()
    }
}

/// Marsaglia and Tsang's method (2000).
fn gamma(shape: f64, draws: &mut RandomStream) -> f64 {
    if shape < 1.0 {
        return gamma(shape + 1.0, draws) * draws.uniform().powf(shape.recip());
    }
    let mode = shape - 1.0 / 3.0;
    let spread = (9.0 * mode).sqrt().recip();
    loop {
        let (normal, uniform) = (draws.normal(), draws.uniform());
        let (cube, square) = ((1.0 + spread * normal).powi(3), normal * normal);
        let is_surely_inside = uniform < 1.0 - 0.0331 * square * square;
        if cube > 0.0
            && (is_surely_inside || uniform.ln() < 0.5 * square + mode * (1.0 - cube + cube.ln()))
        {
            return mode * cube;
        }
    }
}

/// Inversion for a small mean, and otherwise Hörmann's transformed rejection (1993).
fn poisson(mean: f64, draws: &mut RandomStream) -> f64 {
    if mean < 10.0 {
        let (mut count, mut probability, mut left) = (0.0, (-mean).exp(), draws.uniform());
        while left > probability && probability > 0.0 {
            left -= probability;
            count += 1.0;
            probability *= mean / count;
        }
        return count;
    }
    if mean > 1e10 {
        // The test below would lose its digits, and the skew is down to 1e-5.
        return (mean + mean.sqrt() * draws.normal()).round();
    }
    let b = 0.931 + 2.53 * mean.sqrt();
    let a = 0.02483 * b - 0.059;
    let (height, squeeze) = (1.1239 + 1.1328 / (b - 3.4), 0.9277 - 3.6224 / (b - 2.0));
    loop {
        let (centred, level) = (draws.uniform() - 0.5, draws.uniform());
        let margin = 0.5 - centred.abs();
        let count = ((2.0 * a / margin + b) * centred + mean + 0.43).floor();
        let is_under_density = || {
            let hat = level * height / (a / (margin * margin) + b);
            hat.ln() <= count * mean.ln() - mean - libm::lgamma(count + 1.0)
        };
        if margin >= 0.07 && level <= squeeze || count >= 0.0 && is_under_density() {
            return count;
        }
    }
}
