//! Gradients of a matrix that is used again and again, as a recurrent network's weights are.
//!
//! Each use adds a product with a short sum, which is slow for its size and needs a pass to add it.
//! Their operands are stacked instead, and one product with a long sum does it all.

use ndweave_layout::Result;

use crate::Array;
use crate::tape::{Edge, Product};

/// A sum with more terms is quick as it is.
pub(super) const SHORT: usize = 128;
/// With this many terms a stack is multiplied, which bounds what it keeps alive.
const FULL: usize = 1024;

/// Products that have yet to be added to the gradient of one view.
pub(super) struct StackedProducts {
    pub edge: Edge,
    product: Product,
    operands: [Vec<Array>; 2],
    terms: usize,
}

impl StackedProducts {
    pub fn new(edge: &Edge, product: Product) -> Self {
        Self {
            edge: edge.clone(),
            product,
            operands: Default::default(),
            terms: 0,
        }
    }

    pub fn is_for(&self, edge: &Edge) -> bool {
        self.edge.output_ref.output == edge.output_ref.output
            && (&self.edge.view, self.edge.reads_parts) == (&edge.view, edge.reads_parts)
    }

    /// Adds a product, and says whether the stack is now full.
    pub fn push(&mut self, operands: [Array; 2]) -> bool {
        self.terms += operands[0].shape()[0].max(1);
        self.operands
            .iter_mut()
            .zip(operands)
            .for_each(|(stacked, operand)| stacked.push(operand));
        self.terms >= FULL
    }

    /// The sum of the products.
    pub fn total(&self) -> Result<Array> {
        (self.product)(&self.operands[0], &self.operands[1])
    }
}
