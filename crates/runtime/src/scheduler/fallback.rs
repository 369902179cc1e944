//! Work that a device has no kernel for, which runs on copies in main memory.

use std::sync::atomic::{AtomicU64, Ordering};

use ndweave_kernel::{Primitive, Sparse};
use ndweave_layout::{Layout, Result};

use super::{Scheduler, issue};
use crate::backends::CPU;
use crate::buffer::Buffer;
use crate::warning;
use crate::work::{Access, PrimitiveCall, Transfer, Work};

static COUNT: AtomicU64 = AtomicU64::new(0);

/// How often work on a GPU's arrays has gone through the host.
pub fn host_fallbacks() -> u64 {
    COUNT.load(Ordering::Relaxed)
}

/// Counts a trip through the host, and warns of it once for each operator.
pub fn note_fallback(name: &'static str) -> Result<()> {
    COUNT.fetch_add(1, Ordering::Relaxed);
    warning::once("host", name, || {
        "there is no GPU kernel for this, so its arrays are copied to main memory and back".into()
    })
}

/// Issues a primitive on copies of its operands. Only the span that each layout covers is copied,
/// so the primitive must reach no further, as a gather would.
#[cold]
pub(super) fn through_host(call: PrimitiveCall) -> Result<()> {
    // This check runs once for a structure and its caller waits for it anyway, so it needs no warning.
    if !matches!(call.primitive, Primitive::Sparse(Sparse::Check { .. })) {
        note_fallback(call.caller)?;
    }
    issue(|scheduler| scheduler.add_mirrored(call))
}

impl Scheduler {
    fn add_mirrored(&mut self, mut call: PrimitiveCall) -> Result<()> {
        let accesses: Vec<_> = call.accesses().map(|(_, access)| access).collect();
        let mut returns = Vec::new();
        for (operand, access) in call
            .inputs
            .iter_mut()
            .chain(&mut call.outputs)
            .zip(accesses)
        {
            let (layout, size): (&mut Layout, _) = (&mut operand.layout, operand.dtype.size());
            let span = if layout.size() == 0 {
                0..0
            } else {
                layout.span()
            };
            let bytes = span.len() * size;
            let mirror = Buffer::temporary(bytes, &*CPU);
            let original = std::mem::replace(&mut operand.buffer, mirror.clone());
            let ends = || {
                (
                    (original.clone(), span.start as usize * size),
                    (mirror.clone(), 0),
                )
            };
            layout.offset -= span.start;
            if bytes > 0 && access != Access::Overwrite {
                let (from, to) = ends();
                self.add_work(Transfer { from, to, bytes })?;
            }
            if bytes > 0 && access != Access::Read {
                let (to, from) = ends();
                returns.push(Transfer { from, to, bytes });
            }
        }
        // The copies hold only what the layouts reach, which is too little for a gather or a scatter.
        call.validate()?;
        self.add_work(call)?;
        returns.into_iter().try_for_each(|copy| self.add_work(copy))
    }
}
