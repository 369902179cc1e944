//! Work that a device has no kernel for, which runs on copies in main memory.

use std::sync::atomic::{AtomicU64, Ordering};

use ndweave_kernel::{Primitive, Sparse};
use ndweave_layout::{Layout, Result};

use super::{Access, PrimitiveCall, Runtime, Transfer, Work, issue};
use crate::buffer::{Handle, Origin};
use crate::device::CPU;
use crate::warning;

static COUNT: AtomicU64 = AtomicU64::new(0);

/// How often work on a GPU's arrays has gone through the host.
pub fn host_fallbacks() -> u64 {
    COUNT.load(Ordering::Relaxed)
}

pub(crate) fn note_fallback(name: &'static str) -> Result<()> {
    COUNT.fetch_add(1, Ordering::Relaxed);
    warning::once("host", name, || {
        "there is no GPU kernel for this, so its arrays are copied to main memory and back".into()
    })
}

/// Issues a primitive that reaches no further than its operands' shapes and strides say.
#[cold]
pub(crate) fn through_host(call: PrimitiveCall) -> Result<()> {
    // A sparse array is checked once, and its caller waits for the verdict in any case.
    if !matches!(call.primitive, Primitive::Sparse(Sparse::Check { .. })) {
        note_fallback(call.name)?;
    }
    issue(|runtime| runtime.add_mirrored(call))
}

impl Runtime {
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
            let mirror = Handle::new(bytes, &*CPU, Origin::Result, None)
                .buffer
                .clone();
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
        self.add_work(call)?;
        returns.into_iter().try_for_each(|copy| self.add_work(copy))
    }
}
