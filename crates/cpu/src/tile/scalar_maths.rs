//! The functions that the standard library lacks, one value at a time.

use std::f64::consts::{FRAC_2_SQRT_PI, PI};

/// The inverse of the error function.
pub(super) fn erf_inverse(y: f64) -> f64 {
    let size = y.abs();
    if size.is_nan() || size >= 1.0 {
        return if size == 1.0 {
            f64::INFINITY.copysign(y)
        } else {
            f64::NAN
        };
    }
    if size < 1e-8 {
        return y / FRAC_2_SQRT_PI;
    }
    // Winitzki's approximation is good to three digits, and each of Halley's steps triples them.
    const A: f64 = 0.147;
    let log = (-size).ln_1p() + size.ln_1p();
    let middle = 2.0 / (PI * A) + log / 2.0;
    let mut x = ((middle * middle - log / A).sqrt() - middle)
        .max(0.0)
        .sqrt();
    for _ in 0..3 {
        // Near 1 the complement keeps the digits that `erf` has lost.
        let excess = if size < 0.5 {
            libm::erf(x) - size
        } else {
            (1.0 - size) - libm::erfc(x)
        };
        let step = excess / (FRAC_2_SQRT_PI * (-x * x).exp());
        x -= step / (1.0 + x * step);
    }
    x.copysign(y)
}
