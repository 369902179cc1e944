//! The checks that all primitives share: bounds, one device, and exclusive access to the outputs.
//!
//! Nothing is assumed about the layouts here, so all arithmetic on them is checked or bounded first.

use std::ops::Range;

use ndweave_layout::{MAX_ELEMENTS, MAX_RANK};

use super::{OperandSpec, Violation, require};
use crate::{IndexedAxis, Primitive};

const OUTSIDE: Violation = "every element must lie inside its allocation";

pub(super) fn check(
    primitive: &Primitive,
    inputs: &[OperandSpec<'_>],
    outputs: &[OperandSpec<'_>],
) -> Result<(), Violation> {
    // Indices move a gather's source and a scatter's target beyond their own layouts.
    let (source_axes, target_axes, scatters): (&[_], &[_], _) = match primitive {
        Primitive::Gather { axes, .. } => (axes, &[], false),
        Primitive::Scatter { axes, .. } | Primitive::ScatterAdd { axes, .. } => (&[], axes, true),
        _ => (&[], &[], false),
    };
    let mut indexed = source_axes;
    for input in inputs {
        require(
            !reach(input, indexed)?.is_empty() || matches!(primitive, Primitive::Sparse(_)),
            "no input may be empty",
        )?;
        indexed = &[];
    }
    for (at, output) in outputs.iter().enumerate() {
        let written = reach(output, target_axes)?;
        require(!written.is_empty(), "no output may be empty")?;
        require(
            !output.allocation.is_read_only,
            "no output may be read-only",
        )?;
        // Threads share an output by its indices. A scatter orders the writes that meet itself.
        require(
            scatters || output.layout.is_dense() || output.layout.is_distinct(),
            "no output may repeat an element",
        )?;
        for (nth, other) in inputs.iter().chain(&outputs[..at]).enumerate() {
            require(
                other.allocation.gpu == output.allocation.gpu,
                "all operands must be on one device",
            )?;
            let Some([base, other_base]) = common_bases(output, other) else {
                continue;
            };
            let used = any_reach(other, if nth == 0 { source_axes } else { &[] })?;
            let (written, used) = (moved(&written, base), moved(&used, other_base));
            require(
                used.is_empty() || written.end <= used.start || used.end <= written.start,
                "no output may overlap another operand",
            )?;
        }
    }
    Ok(())
}

/// Where two operands' allocations start on a common scale, if they can be the same memory.
#[inline(always)]
fn common_bases(a: &OperandSpec<'_>, b: &OperandSpec<'_>) -> Option<[usize; 2]> {
    match a.allocation.id == b.allocation.id {
        true => Some([0, 0]),
        false => Some([a.allocation.shared_address?, b.allocation.shared_address?]),
    }
}

fn moved(bytes: &Range<usize>, base: usize) -> Range<u128> {
    base as u128 + bytes.start as u128..base as u128 + bytes.end as u128
}

/// The bytes of its allocation from an operand's lowest element to its highest, when indices can
/// also move it along `indexed`. The range is empty if the operand is.
#[inline(always)]
fn reach(operand: &OperandSpec<'_>, indexed: &[IndexedAxis]) -> Result<Range<usize>, Violation> {
    match short_reach(operand, indexed) {
        Some(bytes) => Ok(bytes),
        None => any_reach(operand, indexed),
    }
}

/// [`reach`] for the operands of small calls, which would notice the cost of checking each step.
/// They have few axes, and extents and strides that are small and not negative, so nothing can
/// overflow. `None` leaves any other operand, and any refusal, to [`any_reach`].
#[inline(always)]
fn short_reach(operand: &OperandSpec<'_>, indexed: &[IndexedAxis]) -> Option<Range<usize>> {
    // Four extents of up to this are fewer than `MAX_ELEMENTS`.
    const LIMIT: usize = 1 << (usize::BITS / 4 - 2);
    let (shape, strides) = (&operand.layout.shape[..], &operand.layout.strides[..]);
    if shape.len() != strides.len() || shape.len() > 4 || indexed.len() > 4 {
        return None;
    }
    let first = usize::try_from(operand.layout.offset).ok()?;
    // Every bit that any stride or last position has. An empty axis sets them all.
    let (mut bits, mut distance) = (0, 0usize);
    let mut extend = |extent: usize, stride: isize| {
        let (last, stride) = (extent.wrapping_sub(1), stride as usize);
        bits |= last | stride;
        distance = distance.wrapping_add(last.wrapping_mul(stride));
    };
    for axis in 0..shape.len() {
        extend(shape[axis], strides[axis]);
    }
    for axis in indexed {
        extend(axis.extent, axis.stride);
    }
    if bits >= LIMIT {
        return None;
    }
    let element = operand.dtype.size();
    let end = (first + distance + 1).checked_mul(element)?;
    (end <= operand.allocation.bytes).then(|| first * element..end)
}

#[inline(never)]
fn any_reach(
    operand: &OperandSpec<'_>,
    indexed: &[IndexedAxis],
) -> Result<Range<usize>, Violation> {
    let (shape, strides) = (&operand.layout.shape[..], &operand.layout.strides[..]);
    require(
        shape.len() == strides.len() && shape.len() <= MAX_RANK,
        "an operand must have at most 32 axes, and a stride for each",
    )?;
    let mut span = Span {
        lowest: operand.layout.offset,
        highest: operand.layout.offset,
    };
    let (mut size, mut is_empty) = (1usize, false);
    for (&extent, &stride) in shape.iter().zip(strides) {
        size = size.saturating_mul(extent.max(1));
        is_empty |= extent == 0;
        span.extend(extent.max(1), stride);
    }
    require(
        size <= MAX_ELEMENTS,
        "an operand must have no more elements than an array can",
    )?;
    if is_empty {
        return Ok(0..0);
    }
    for axis in indexed {
        require(
            (1..=MAX_ELEMENTS).contains(&axis.extent),
            "an indexed axis must be neither empty nor longer than an array can be",
        )?;
        span.extend(axis.extent, axis.stride);
    }
    let element = operand.dtype.size();
    let end = (span.highest as usize).saturating_add(1);
    let end = end.saturating_mul(element);
    let room = operand.allocation.bytes.min(isize::MAX as usize);
    require(span.lowest >= 0 && end <= room, OUTSIDE)?;
    Ok(span.lowest as usize * element..end)
}

/// The positions of an operand's lowest and highest elements. A bound that overflows stays out of
/// range, so the check that follows refuses it.
struct Span {
    lowest: isize,
    highest: isize,
}

impl Span {
    /// Adds an axis, whose `extent` is at least 1.
    #[inline(always)]
    fn extend(&mut self, extent: usize, stride: isize) {
        let distance = (extent - 1).saturating_mul(stride.unsigned_abs());
        match stride < 0 {
            true => self.lowest = self.lowest.saturating_sub_unsigned(distance),
            false => self.highest = self.highest.saturating_add_unsigned(distance),
        }
    }
}
