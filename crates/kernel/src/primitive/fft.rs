//! The parameters of a discrete Fourier transform.

/// The transform of each line along the last axis. Both operands have the same other axes, and parts of
/// `float32` or of `float64`. An input line that is too short is padded with zeros.
///
/// | Input | Output |
/// |---|---|
/// | Complex | Complex, of `length` |
/// | Real | Complex, of `length`, or just the first `length / 2 + 1` |
/// | The first `length / 2 + 1` of a Hermitian line | Real, of `length` |
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fft {
    /// The number of points, at least 1.
    pub length: usize,
    /// Whether the exponent is positive.
    pub is_inverse: bool,
    /// What each sum is multiplied by.
    pub scale: f64,
}

impl Fft {
    /// Roughly the work on one line, in cheap vectorised operations on one element.
    pub fn cost(self) -> usize {
        (self.length).saturating_mul(4 * self.length.ilog2() as usize + 16)
    }
}
