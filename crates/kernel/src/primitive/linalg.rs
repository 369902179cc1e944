//! The matrix decompositions that are primitives, with the shapes of their results.

/// What to compute from each matrix `a` of a stack `[.., m, n]`, where `k` is the lesser of `m` and
/// `n`. All operands have the same leading axes, and one dtype: `float32`, `float64` or `complex128`.
/// With that last, real results have an imaginary part of 0, and `ᵀ` also conjugates. Outputs are
/// dense. Each matrix of an input is dense, and its leading axes have any strides. Except for `Qr`
/// and `Svd`, `a` is square.
///
/// Where a matrix has no answer, the error gives the first such position in the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linalg {
    /// The lower triangular `l` with `l lᵀ = a`, from the lower triangle of `a`.
    Cholesky,
    /// The `x` with `a x = b`, where `b` is the second input, `[.., m, columns]`.
    Solve,
    /// As `Solve`, from one triangle of `a`.
    SolveTriangular {
        /// Whether that is the lower one.
        lower: bool,
    },
    /// The determinant, in the shape of the stack.
    Determinant,
    /// Its sign, and the logarithm of its magnitude.
    LogDeterminant,
    /// `q` and `r`, with LAPACK's signs. `q` has `k` columns, or `m`.
    Qr,
    /// The eigenvalues of a symmetric matrix, ascending, from its lower triangle. Any second output
    /// has the eigenvectors as its rows, and the first largest element of each is positive.
    Eigh,
    /// The singular values, descending. Any more outputs are `u` and `vᵀ`, which both have `k`
    /// vectors or are both square. The first largest element in each row of `vᵀ` is positive.
    Svd,
    /// The eigenvalues of any matrix, in `complex128` alone. Any second output has the eigenvectors as
    /// its rows, of length 1 and with their first largest element positive. If the matrix has no
    /// imaginary parts, the results are real or come in exactly conjugate pairs.
    Eig,
}

impl Linalg {
    /// Roughly the work on one matrix whose results have so many elements, in cheap vectorised
    /// operations on one element.
    pub fn cost(self, [m, n]: [usize; 2], results: usize) -> usize {
        let sweeps = match self {
            Self::Eigh | Self::Svd => 8,
            Self::Eig => 24,
            _ => 1,
        };
        let elements = (m * n).saturating_add(results);
        (elements.saturating_mul(m.min(n) / 4 + 32)).saturating_mul(sweeps)
    }
}
