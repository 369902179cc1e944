//! Products of vectors, matrices and tensors. `matmul` has the primitive, and the others are
//! composed of it and of elementwise products.

mod matmul;
mod tensordot;

pub use tensordot::{contract, cross};
