//! The primitives of sparse arrays.

/// A routine on the parts of a sparse array. All operands are dense, indices are `int64`, and an
/// input may be empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sparse {
    /// Fails, naming the fault, unless the indices in the first input lie in `0..extent` and rise.
    /// They rise within each row instead if a second input has where each row starts and then their
    /// number, which must not fall. The output is not written.
    Check {
        /// The length of the axis that the indices are along.
        extent: usize,
    },
    /// For each value of the second input, how many values of the first are less. The first is
    /// in order.
    Search,
    /// From keys in `0..extent`, three outputs: the rank of each among the distinct keys, the
    /// distinct keys in order, with room to spare, and their number.
    Distinct {
        /// One more than the greatest key that there can be.
        extent: usize,
    },
    /// A matrix of compressed rows times a dense one. The inputs are where each row starts and then
    /// the number of values, the columns, the values, and the dense matrix. `Check` has passed the
    /// first two. The dtype is `float32`, `float64` or `int64`.
    Product {
        /// Whether the sparse matrix is transposed, so that its columns number the output's rows.
        transposed: bool,
    },
}
