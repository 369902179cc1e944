//! Products with one matrix at every step of a sequence.

use ndweave_layout::Result;

use crate::{Array, tape, with_device};

/// A matrix that multiplies a batch of vectors at each step.
///
/// The matrix's gradient is a sum of one thin product for each step, and adding them one by one would
/// pass over the whole matrix every time. Instead, each step stores the two factors of its product
/// in its part of the gradient of `factors`, a placeholder whose own values are never read. When the
/// backward pass reaches that placeholder, one large product gives the whole sum.
pub(super) struct ReusedMatrix<'a> {
    matrix: &'a Array,
    /// `[steps, batch, rows + columns]`, if the matrix is on the tape.
    factors: Option<Array>,
}

impl<'a> ReusedMatrix<'a> {
    pub fn new(matrix: &'a Array, steps: usize, batch: usize) -> Result<Self> {
        let (rows, width) = (matrix.shape()[0], matrix.shape()[0] + matrix.shape()[1]);
        let blank = || {
            with_device(matrix.device(), || {
                Array::empty(&[steps, batch, width], matrix.dtype())
            })
        };
        let factors = tape::watches([matrix]).then(|| {
            tape::record("rnn", &[matrix], blank, |entry, _| {
                entry.gradient(0, [], move |factors, []| {
                    let factors = factors.reshape(&[steps * batch, width])?;
                    let (vectors, grads) = (
                        factors.slice_axis(1, ..rows)?,
                        factors.slice_axis(1, rows..)?,
                    );
                    Ok(grads.transpose().matmul(&vectors)?.transpose())
                });
            })
        });
        Ok(Self {
            matrix,
            factors: factors.transpose()?,
        })
    }

    /// `vectors` times the matrix, once for each `step`.
    pub fn multiply(&self, vectors: &Array, step: i64) -> Result<Array> {
        let (matrix, Some(factors)) = (self.matrix, &self.factors) else {
            return vectors.matmul(self.matrix);
        };
        let (factors, rows) = (factors.at(step)?, matrix.shape()[0]);
        let inputs = [
            vectors,
            matrix,
            &factors.slice_axis(1, ..rows)?,
            &factors.slice_axis(1, rows..)?,
        ];
        let record = || {
            tape::record(
                "rnn",
                &inputs,
                || vectors.matmul(matrix),
                |entry, _| {
                    entry.gradient(0, [matrix], |grad, [matrix]| {
                        grad.matmul(&matrix.transpose())
                    });
                    entry.gradients(&[vectors], |pass, saved| {
                        let (vectors, grad) = (saved[0].clone(), pass.output_grad().clone());
                        match tape::is_recording() {
                            // A second derivative would differentiate the stored factors as if they were
                            // gradients, so a recorded pass computes the thin product instead.
                            true => pass.add_grad(1, vectors.transpose().matmul(&grad)?),
                            false => pass
                                .add_grad(2, vectors)
                                .and_then(|()| pass.add_grad(3, grad)),
                        }
                    });
                },
            )
        };
        // The factors only speed up the gradient, so a recorded graph has a plain product.
        tape::traced(|| StepProduct {}, &inputs[..2], record)
    }
}

tape::operations! {
    /// See [`ReusedMatrix::multiply`].
    StepProduct = "rnn_product" {} => |[vectors, matrix]| vectors.matmul(matrix);
}
