//! Einstein summation, as matrix products and fused reductions.
//!
//! `subscripts` reads the notation and checks it against the shapes. `contraction` then combines the
//! operands two at a time, in a greedy order.

mod contraction;
mod subscripts;

use std::borrow::Borrow;

use ndweave_layout::Result;
pub use subscripts::{Subscript, Subscripts};

use crate::Array;
use crate::array::operator;

impl Array {
    /// The sum of products that `subscripts` describes, in NumPy's notation.
    ///
    /// Each operand has a letter for each axis, and commas separate the operands. The letters after
    /// `->` are the axes of the result, and the others are summed over. Without `->`, the result has
    /// the letters that appear once, in ASCII order. A letter that repeats within an operand takes a
    /// diagonal, `...` stands for any number of axes, and axes of length 1 broadcast.
    ///
    /// Operands are contracted in pairs, always choosing the pair that leaves the least memory in use.
    /// The result has their promoted dtype. With one operand and nothing to sum, it is a view.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[1, 2, 3, 4], &[2, 2])?;
    /// let v = Array::from_slice(&[1, 1], &[2])?;
    /// assert_eq!(Array::einsum("ij,j->i", &[&a, &v])?.to_vec::<i32>()?, [3, 7]);
    /// assert_eq!(Array::einsum("i,ij,j", &[&v, &a, &v])?.item::<i32>()?, 10);
    /// assert_eq!(Array::einsum("...ii->...i", &[a])?.to_vec::<i32>()?, [1, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn einsum(subscripts: &str, operands: &[impl Borrow<Self>]) -> Result<Self> {
        let operands: Vec<&Self> = operands.iter().map(Borrow::borrow).collect();
        einsum(&subscripts.parse()?, &operands)
    }
}

/// [`Array::einsum`], for subscripts that are already parsed, or that need more than 52 labels.
pub fn einsum(subscripts: &Subscripts, operands: &[&Array]) -> Result<Array> {
    operator("einsum", operands, || {
        let shapes: Vec<_> = operands.iter().map(|it| it.shape()).collect();
        contraction::evaluate(&subscripts.resolve(&shapes)?, operands)
    })
}
