//! Repeating each element of a vector a number of times of its own.

use ndweave_kernel::RawOperand;

use super::{elements, elements_mut};

/// # Safety
///
/// The contract of `Primitive::Repeat`, for elements of the size of `T`.
pub(super) unsafe fn repeat<T: Copy>(inputs: &[RawOperand<'_>], output: &RawOperand<'_>) {
    /// So many copies are written whatever the count is, which spares short runs a branch.
    const AHEAD: usize = 8;
    // SAFETY: `validate` checked that all are dense vectors, that the counts are `int64`, and that the
    // output has the values' dtype and is clear of both.
    let (values, counts, mut rest) = unsafe {
        let result = elements_mut::<T>(output, 0..output.shape[0]);
        (
            elements::<T>(&inputs[0]),
            elements::<i64>(&inputs[1]),
            result,
        )
    };
    for (&value, &count) in values.iter().zip(counts) {
        let count = usize::try_from(count).unwrap_or(0).min(rest.len());
        match rest.first_chunk_mut::<AHEAD>() {
            Some(ahead) if count <= AHEAD => *ahead = [value; AHEAD],
            _ => rest[..count].fill(value),
        }
        rest = &mut rest[count..];
    }
}
