//! Buffer donation: a result takes over the memory of an input that nothing else will ever use.
//!
//! The kernel then runs in place, which halves its memory traffic and its peak. This is decided when
//! the kernel runs, since only then is it known that earlier readers of the input have finished.

use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

use ndweave_kernel::Memory;
use smallvec::SmallVec;

use super::{Access, KernelCall, View};
use crate::buffer::Buffer;

/// Bytes in a buffer. A smaller block comes from the pool as quickly, and is as likely to be cached.
const DONATED_FROM: usize = 256 << 10;

/// Whether every reference to `buffer` is among the caller's `own`, which may have others too.
///
/// Each reference is told apart by its own address, so the caller cannot claim more than it has.
/// Leaving one out is safe: the answer is then no.
pub(crate) fn has_only_references<'a>(
    buffer: &Arc<Buffer>,
    own: impl Iterator<Item = &'a Arc<Buffer>>,
) -> bool {
    let mut distinct = SmallVec::<[*const Arc<Buffer>; 8]>::new();
    for reference in own.filter(|it| Arc::ptr_eq(it, buffer)) {
        if !distinct.contains(&std::ptr::from_ref(reference)) {
            distinct.push(reference);
        }
    }
    Arc::strong_count(buffer) == distinct.len() && Arc::weak_count(buffer) == 0
}

/// Finds a donor, if there is one, for each of the `results` of these kernels that has no memory yet.
///
/// `dependencies` are references that the work holds only to tell the engine what it reads.
#[inline]
pub(crate) fn donate<'a, Targets: Iterator<Item = (&'a View, Access)> + Clone>(
    calls: impl Iterator<Item = KernelCall<'a, Targets>> + Clone,
    dependencies: &'a [Arc<Buffer>],
    results: impl Iterator<Item = &'a View>,
) {
    for result in
        results.filter(|view| view.buffer.bytes >= DONATED_FROM && !view.buffer.is_allocated())
    {
        if let Some(donor) = find_donor(calls.clone(), dependencies, result) {
            // What other threads did with the donor came before they dropped their references.
            fence(Ordering::Acquire);
            // SAFETY: `find_donor` has checked each condition of `hand_over`.
            // - The donor owns its block.
            // - Only this work refers to the donor, and it keeps the result alive for as long.
            // - The work reads each element of the donor no later than it writes the result's.
            result.buffer.adopt(|| unsafe { donor.hand_over() });
        }
    }
}

fn find_donor<'a, Targets: Iterator<Item = (&'a View, Access)> + Clone>(
    calls: impl Iterator<Item = KernelCall<'a, Targets>> + Clone,
    dependencies: &'a [Arc<Buffer>],
    result: &View,
) -> Option<&'a Memory> {
    let is_result = |view: &View| Arc::ptr_eq(&view.buffer, &result.buffer);
    let uses = |call: &KernelCall<'a, Targets>| call.reads().chain(call.writes()).any(is_result);
    // The first kernel that uses the result must overwrite it, in order.
    let (nth, writer) = calls.clone().enumerate().find(|(_, call)| uses(call))?;
    let mut writes = writer.writes().filter(|view| is_result(view));
    if writer.reads().any(is_result) || !writes.all(|view| writer.covers(view)) {
        return None;
    }
    let until_writer = calls.take(nth + 1);
    let can_donate = |input: &View| {
        let buffer = &input.buffer;
        // These reads are over before the result's element is written. Any other use of the input,
        // in this work or elsewhere, is a reference that is not listed here.
        let harmless_reads = until_writer.clone().flat_map(|call| {
            (call.reads()).filter(move |read| read.dtype == input.dtype && call.covers(read))
        });
        (buffer.bytes, input.dtype.size()) == (result.buffer.bytes, result.dtype.size())
            && input.dtype.alignment() == result.dtype.alignment()
            && !buffer.is_foreign()
            && buffer.block().is_some_and(Memory::is_owned)
            && has_only_references(
                buffer,
                harmless_reads.map(|it| &it.buffer).chain(dependencies),
            )
    };
    let mut inputs = until_writer.clone().flat_map(|call| call.reads());
    inputs.find(|input| can_donate(input))?.buffer.block()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backends::CPU;

    #[test]
    fn a_reference_that_is_listed_twice_does_not_hide_another() {
        let own = Buffer::temporary(8, &*CPU);
        assert!(has_only_references(&own, [&own, &own].into_iter()));
        let other = own.clone();
        assert!(!has_only_references(&own, [&own, &own].into_iter()));
        assert!(has_only_references(&own, [&own, &other].into_iter()));
    }
}
