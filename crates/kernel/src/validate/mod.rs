//! Checks a primitive's operands before a back end sees them.
//!
//! Back ends work on raw addresses and trust the shapes that they are given. [`validate`] is what
//! makes that trust sound: `memory` checks that each operand stays inside its allocation and that
//! writes are exclusive, and `signature` checks what each [`Primitive`] states about its operands.

mod memory;
mod signature;

use std::fmt::Write;

use ndweave_layout::{DType, Error, Layout, Result, Tuple, error};

use crate::Primitive;

/// The requirement that some operands break, as a clause of an error message.
type Violation = &'static str;

#[inline(always)]
fn require(is_met: bool, requirement: Violation) -> Result<(), Violation> {
    if is_met { Ok(()) } else { Err(requirement) }
}

/// An operand of a primitive as it is known at the call, when its memory may not exist yet.
#[derive(Clone, Copy, Debug)]
pub struct OperandSpec<'a> {
    /// The type of its elements.
    pub dtype: DType,
    /// Where its elements lie in the allocation.
    pub layout: &'a Layout,
    /// The memory that it is a view of.
    pub allocation: Allocation,
}

/// What [`validate`] needs to know about the memory behind an operand.
#[derive(Clone, Copy, Debug, Default)]
pub struct Allocation {
    /// A number that all views of this allocation share, and no view of another has.
    pub id: usize,
    /// Its size.
    pub bytes: usize,
    /// Its address, if it is shared with another library. Two such allocations can be the same
    /// memory although their `id`s differ.
    pub shared_address: Option<usize>,
    /// Whether its owner forbids writes.
    pub is_read_only: bool,
    /// The number of the GPU that it is on, or `None` for main memory.
    pub gpu: Option<u32>,
}

/// Checks that `primitive` can run on these operands without touching memory outside them.
///
/// Operands that pass meet the first obligation of [`Backend::run`](crate::Backend::run). The check
/// reads no element, so a primitive that uses values as addresses either checks each one as it
/// runs, or demands a [`CsrStructure`](crate::CsrStructure), which safe code cannot make.
///
/// Operators check their users' arguments first and with better messages, so an error from here
/// means that an operator has a bug.
///
/// ```
/// use ndweave_kernel::{Allocation, OperandSpec, Primitive, validate};
/// use ndweave_layout::{DType, Layout};
///
/// let square = Layout::dense([2, 2][..].into());
/// let matrix = |id, bytes| OperandSpec {
///     dtype: DType::F32,
///     layout: &square,
///     allocation: Allocation { id, bytes, ..Allocation::default() },
/// };
/// let factors = [matrix(1, 16), matrix(2, 16)];
/// assert!(validate(&Primitive::Matmul, &factors, &[matrix(3, 16)]).is_ok());
/// // Four `float32` results do not fit in 12 bytes.
/// assert!(validate(&Primitive::Matmul, &factors, &[matrix(3, 12)]).is_err());
/// ```
pub fn validate(
    primitive: &Primitive,
    inputs: &[OperandSpec<'_>],
    outputs: &[OperandSpec<'_>],
) -> Result<()> {
    // Memory comes first: once sizes are known to be bounded, no product of extents overflows.
    memory::check(primitive, inputs, outputs)
        .and_then(|()| signature::check(primitive, inputs, outputs))
        .map_err(|violation| describe(violation, primitive, inputs, outputs))
}

#[cold]
fn describe(
    violation: Violation,
    primitive: &Primitive,
    inputs: &[OperandSpec<'_>],
    outputs: &[OperandSpec<'_>],
) -> Error {
    let mut list = String::new();
    for (side, operands) in [("input", inputs), ("output", outputs)] {
        for (number, operand) in operands.iter().enumerate() {
            let (layout, bytes) = (operand.layout, operand.allocation.bytes);
            // Writing to a `String` cannot fail.
            let _ = write!(
                list,
                "\n  {side} {number}: {} {} with strides {}, at offset {} of {bytes} bytes",
                operand.dtype,
                Tuple(&layout.shape),
                Tuple(&layout.strides),
                layout.offset,
            );
        }
    }
    error!(
        Value,
        "invalid operands for the primitive {primitive:?}: {violation}. This is a bug in ndweave; \
         please report it{list}"
    )
}
