//! The primitives that work on the parts of sparse arrays.

/// A routine on the parts of a sparse array. All operands are dense, and indices are `int64`.
/// Unlike those of other primitives, the inputs may be empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sparse {
    /// Fails, naming the fault, unless the indices in the first input lie in `0..extent` and are
    /// strictly ascending. For a CSR matrix, a second input holds the row pointers (`indptr`), which
    /// must run from 0 to the number of indices without falling; the indices then ascend within each
    /// row. The one output only carries the failure, and is not written.
    Check {
        /// The length of the axis that the indices are along.
        extent: usize,
    },
    /// For each value of the second input, how many values of the first, which is sorted, are less.
    /// The output has the second input's shape.
    Search,
    /// From one input of keys in `0..extent`, three outputs: the rank of each key among the distinct
    /// keys; the distinct keys in order, with room for the lesser of `extent` and the number of keys;
    /// and one element for their number. A key out of range gives a failure or a meaningless result,
    /// but no access outside the operands.
    Distinct {
        /// One more than the greatest key that there can be.
        extent: usize,
    },
    /// A CSR matrix times a dense matrix. The inputs are the row pointers, the column of each value,
    /// the values, and the dense matrix. The last two and the output are all `float32`, `float64` or
    /// `int64`.
    Product {
        /// Whether the sparse matrix is transposed, so that its columns number the output's rows.
        transposed: bool,
        /// The shape of the sparse matrix before any transposition, and the evidence that the first
        /// two inputs fit it.
        structure: CsrStructure,
    },
}

/// Evidence that the row pointers and columns of a CSR matrix are valid for a shape.
///
/// A sparse product uses both as addresses. Checking them on every product would cost nearly as much
/// as multiplying by a vector, so the caller checks a matrix once and vouches for it with this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CsrStructure([usize; 2]);

impl CsrStructure {
    /// Vouches for a matrix with this many rows and columns.
    ///
    /// # Safety
    ///
    /// Whenever a [`Sparse::Product`] that holds the result runs, its row pointers and columns would
    /// pass [`Sparse::Check`] with `shape[1]` as the extent.
    pub unsafe fn assume_valid(shape: [usize; 2]) -> Self {
        Self(shape)
    }

    /// The rows and columns of the matrix.
    pub fn shape(self) -> [usize; 2] {
        self.0
    }
}
