//! Products with one matrix at every step of a sequence.

use ndweave_array::{Array, tape, with_device};
use ndweave_layout::Result;

/// A matrix that multiplies a batch of vectors at each step.
///
/// Its gradient is a sum of thin products, and adding each as it comes would pass over the whole
/// matrix at every step. So the two factors of each travel back as the gradient of `factors`, an
/// array that is never read, and meet in one product.
pub(super) struct Reused<'a> {
    matrix: &'a Array,
    /// `[steps, batch, rows + columns]`, if the matrix is on the tape.
    factors: Option<Array>,
}

impl<'a> Reused<'a> {
    pub fn new(matrix: &'a Array, steps: usize, batch: usize) -> Result<Self> {
        let (rows, width) = (matrix.shape()[0], matrix.shape()[0] + matrix.shape()[1]);
        let blank = || {
            with_device(matrix.device(), || {
                Array::empty(&[steps, batch, width], matrix.dtype())
            })
        };
        let factors = tape::watches([matrix]).then(|| {
            tape::record("RNN", &[matrix], blank, |entry, _| {
                entry.gradient(0, [], move |factors, []| {
                    let factors = factors.reshape(&[steps * batch, width])?;
                    let (vectors, seeds) = (
                        factors.slice_axis(1, ..rows)?,
                        factors.slice_axis(1, rows..)?,
                    );
                    Ok(seeds.transpose().matmul(&vectors)?.transpose())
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
        tape::record(
            "RNN",
            &inputs,
            || vectors.matmul(matrix),
            |entry, _| {
                entry.gradient(0, [matrix], |seed, [matrix]| {
                    seed.matmul(&matrix.transpose())
                });
                entry.gradients(&[vectors], |pass, kept| {
                    let (vectors, seed) = (kept[0].clone(), pass.seed().clone());
                    match tape::is_recording() {
                        // A pass that will be differentiated in its turn must hold true gradients only.
                        true => pass.give(1, vectors.transpose().matmul(&seed)?),
                        false => pass.give(2, vectors).and_then(|()| pass.give(3, seed)),
                    }
                });
            },
        )
    }
}
