//! Handing the addresses of a kernel's operands to a back end.

use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

use ndweave_kernel::{Executable, Input, Launch, Memory, Place, Rows, Stage, Threads};
use ndweave_layout::{AxisSet, Result};
use smallvec::SmallVec;

use super::Access;
use super::work::address;
use crate::buffer::Buffer;
use crate::window::{Source, View};

/// Bytes in a buffer. A smaller block comes from the pool as quickly, and is as likely to be cached.
const DONATED_FROM: usize = 256 << 10;

/// A kernel with its operands. The views lie over `shape`, have the dtypes that the executable was
/// compiled for, and overlap only where they are equal. Only [`Work::run`](super::Work::run) runs one.
pub(crate) struct KernelCall<'a, Targets> {
    pub executable: &'a dyn Executable,
    pub shape: &'a [usize],
    pub reduced: AxisSet,
    pub sources: &'a [Source],
    pub targets: Targets,
}

#[derive(Default)]
struct Operands<'a> {
    inputs: SmallVec<[Input<'a>; 8]>,
    outputs: SmallVec<[Place<'a>; 2]>,
}

impl<'a, Targets: Iterator<Item = (&'a View, Access)> + Clone> KernelCall<'a, Targets> {
    #[inline]
    fn locate(
        &self,
        operands: &mut Operands<'a>,
        address: impl Fn(&View, Access) -> Result<*mut u8>,
    ) -> Result<()> {
        let place = |view: &'a View, access| {
            let strides = (!view.is_dense()).then_some(&view.strides[..]);
            address(view, access).map(|address| Place { address, strides })
        };
        // Sources first, so that a blank buffer that is both read and overwritten is zeroed.
        for source in self.sources {
            operands.inputs.push(match source {
                Source::View(view) => Input::Memory(place(view, Access::Read)?),
                Source::Scalar(bits) => Input::Scalar(*bits),
                Source::Position(strides) => Input::Position(strides),
            });
        }
        for (view, access) in self.targets.clone() {
            operands.outputs.push(place(view, access)?);
        }
        Ok(())
    }

    #[inline]
    fn with<'b>(&'b self, operands: &'b Operands<'a>) -> Launch<'b> {
        Launch {
            shape: self.shape,
            reduced: self.reduced,
            inputs: &operands.inputs,
            outputs: &operands.outputs,
        }
    }

    #[inline]
    pub fn launch(&self, threads: &dyn Threads) -> Result<()> {
        let mut operands = Operands::default();
        self.locate(&mut operands, in_buffer)?;
        // SAFETY:
        // - Valid: a view comes from an array, whose layout never leaves its buffer.
        // - Distinct: `formula` refuses a target that repeats elements and copies a source that
        //   overlaps it, and the window fuses accesses to a written buffer only if they are equal.
        // - Exclusive: the launcher holds these accesses, through the engine or the runtime's lock.
        unsafe { self.executable.launch(&self.with(&operands), threads) }
    }

    fn reads(&self) -> impl Iterator<Item = &'a View> + use<'a, Targets> {
        self.sources.iter().filter_map(Source::view)
    }

    fn writes(&self) -> impl Iterator<Item = &'a View> + use<'a, Targets> {
        self.targets.clone().map(|(view, _)| view)
    }

    /// Whether the kernel goes through the view's whole buffer in order.
    fn covers(&self, view: &View) -> bool {
        view.is_dense()
            && self.shape.iter().product::<usize>() * view.dtype.size() == view.buffer.bytes
    }
}

#[inline]
fn in_buffer(view: &View, access: Access) -> Result<*mut u8> {
    address(&view.buffer, view.offset, view.dtype, access)
}

/// Runs kernels that `window::rows` has bundled. The `temporaries` get no memory of their own.
pub(crate) fn launch_rows<'a, Targets: Iterator<Item = (&'a View, Access)> + Clone>(
    outer: &[usize],
    calls: impl Iterator<Item = KernelCall<'a, Targets>>,
    temporaries: &[&Arc<Buffer>],
    threads: &dyn Threads,
) -> Result<()> {
    let temporary = |view: &View| {
        temporaries
            .iter()
            .position(|it| Arc::ptr_eq(it, &view.buffer))
    };
    let (mut located, mut backend) = (Vec::new(), None);
    for call in calls {
        let mut operands = Operands::default();
        call.locate(&mut operands, |view, access| match temporary(view) {
            Some(_) => Ok(std::ptr::without_provenance_mut(
                view.offset as usize * view.dtype.size(),
            )),
            None => in_buffer(view, access),
        })?;
        let views = call
            .sources
            .iter()
            .map(Source::view)
            .chain(call.writes().map(Some));
        let marks: SmallVec<[_; 8]> = views.map(|view| view.and_then(temporary)).collect();
        backend = backend.or(call.writes().next().map(|view| view.buffer.backend));
        located.push((call, operands, marks));
    }
    let stages = located.iter().map(|(call, operands, marks)| Stage {
        executable: call.executable,
        launch: call.with(operands),
        temporaries: marks,
    });
    let count: usize = outer.iter().product();
    let rows = Rows {
        outer,
        stages: &stages.collect::<Vec<_>>(),
        temporaries: &temporaries
            .iter()
            .map(|buffer| buffer.bytes / count)
            .collect::<Vec<_>>(),
    };
    // SAFETY: as in `KernelCall::launch`, and the window has checked that no row reaches another's
    // part of a buffer that is written.
    backend.map_or(Ok(()), |backend| unsafe {
        backend.launch_rows(&rows, threads)
    })
}

/// Gives the memory of inputs that nothing else will ever use to results that have none yet. Those
/// are then computed in place, which halves the traffic and the peak.
///
/// The work holds a reference to an input for each source, and `other_references` more.
#[inline]
pub(crate) fn donate<'a, Targets: Iterator<Item = (&'a View, Access)> + Clone>(
    calls: impl Iterator<Item = KernelCall<'a, Targets>> + Clone,
    other_references: usize,
    results: impl Iterator<Item = &'a View>,
) {
    for result in
        results.filter(|view| view.buffer.bytes >= DONATED_FROM && !view.buffer.is_allocated())
    {
        if let Some(donor) = find_donor(calls.clone(), other_references, result) {
            // What other threads did with the donor came before they dropped their references.
            fence(Ordering::Acquire);
            // SAFETY: the donor owns its block. Only this work can reach it, and that keeps the
            // result alive too. It reads each element no later than it writes the result's.
            result.buffer.adopt(|| unsafe { donor.hand_over() });
        }
    }
}

fn find_donor<'a, Targets: Iterator<Item = (&'a View, Access)> + Clone>(
    calls: impl Iterator<Item = KernelCall<'a, Targets>> + Clone,
    other_references: usize,
    result: &View,
) -> Option<&'a Memory> {
    let is_result = |view: &View| Arc::ptr_eq(&view.buffer, &result.buffer);
    let uses = |call: &KernelCall<'a, Targets>| call.reads().chain(call.writes()).any(is_result);
    let (nth, writer) = calls.clone().enumerate().find(|(_, call)| uses(call))?;
    if writer.reads().any(is_result)
        || !writer
            .writes()
            .filter(|view| is_result(view))
            .all(|view| writer.covers(view))
    {
        return None;
    }
    let fits = |view: &View| {
        let (buffer, mut readings) = (&view.buffer, 0);
        for call in calls.clone().take(nth + 1) {
            let is_whole = |it: &&View| {
                Arc::ptr_eq(&it.buffer, buffer) && it.dtype == view.dtype && call.covers(it)
            };
            readings += call.reads().filter(is_whole).count();
        }
        // Any other use, here or elsewhere, would be one more reference.
        (buffer.bytes, view.dtype.size()) == (result.buffer.bytes, result.dtype.size())
            && (Arc::strong_count(buffer), Arc::weak_count(buffer))
                == (readings + other_references, 0)
            && !buffer.is_foreign()
            && buffer.memory().is_some_and(|memory| memory.is_owned())
    };
    let mut inputs = calls.clone().take(nth + 1).flat_map(|call| call.reads());
    inputs.find(|view| fits(view))?.buffer.memory()
}
