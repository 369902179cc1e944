//! Launching a kernel: from views of buffers to the addresses that a back end takes.

use std::sync::Arc;

use ndweave_kernel::{
    Executable, Input, Launch, Place, Rows, SplitKernel, SplitOperands, Stage, Threads,
};
use ndweave_layout::{AxisSet, Result};
use smallvec::SmallVec;

use super::{Access, Source, View, address};
use crate::buffer::Buffer;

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
pub(super) struct Operands<'a> {
    pub inputs: SmallVec<[Input<'a>; 8]>,
    pub outputs: SmallVec<[Place<'a>; 2]>,
}

impl<'a, Targets: Iterator<Item = (&'a View, Access)> + Clone> KernelCall<'a, Targets> {
    #[inline]
    pub(super) fn locate(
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
                Source::View(view) if view.is_table => {
                    Input::Scalar(address(view, Access::Read)?.expose_provenance() as u64)
                }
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
        if self.sources.iter().any(Source::is_rolled) {
            return super::parts::launch_rolled(self, threads);
        }
        let mut operands = Operands::default();
        self.locate(&mut operands, in_buffer)?;
        // SAFETY:
        // - Valid: the caller of `issue_step` vouched that each view stays inside its buffer.
        // - Distinct: it also vouched that a target repeats no element and overlaps no other view of
        //   its step. The window fuses two accesses to a written buffer only if they are equal.
        // - Exclusive: the launcher holds these accesses, through the engine or the scheduler's lock.
        unsafe { self.executable.launch(&self.with(&operands), threads) }
    }

    pub fn reads(&self) -> impl Iterator<Item = &'a View> + use<'a, Targets> {
        self.sources.iter().filter_map(Source::view)
    }

    pub fn writes(&self) -> impl Iterator<Item = &'a View> + use<'a, Targets> {
        self.targets.clone().map(|(view, _)| view)
    }

    /// Whether the kernel goes through the view's whole buffer in order.
    pub fn covers(&self, view: &View) -> bool {
        view.is_dense()
            && self.shape.iter().product::<usize>() * view.dtype.size() == view.buffer.bytes
    }
}

#[inline]
pub(super) fn in_buffer(view: &View, access: Access) -> Result<*mut u8> {
    address(&view.buffer, view.offset, view.dtype, access)
}

/// Runs the kernels of a fusion group together, a block of rows at a time.
/// The `temporaries` get no memory of their own.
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
        backend = backend.or(call.writes().next().map(|view| view.buffer.backend()));
        located.push((call, operands, marks));
    }
    // A back end takes only its own kernels as stages, so complex operands are split here.
    let mut rooms = vec![SmallVec::new(); located.len()];
    let split = (located.iter().zip(&mut rooms)).map(|((call, operands, marks), room)| {
        let kernel = SplitKernel::of(call.executable)?;
        let marks = kernel.origins(operands.inputs.len()).map(|at| marks[at]);
        let operands = kernel.split(&call.with(operands), room);
        Some((&*kernel.real, operands, marks.collect::<Vec<_>>()))
    });
    let split: Vec<_> = split.collect();
    let stages = located
        .iter()
        .zip(&split)
        .map(|((call, operands, marks), split)| match split {
            None => Stage {
                executable: call.executable,
                launch: call.with(operands),
                temporaries: marks,
            },
            Some((executable, SplitOperands { inputs, outputs }, marks)) => Stage {
                executable: *executable,
                launch: Launch {
                    inputs,
                    outputs,
                    ..call.with(operands)
                },
                temporaries: marks,
            },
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
    // SAFETY:
    // - Each stage is valid, distinct and exclusive for the reasons that `KernelCall::launch` gives.
    // - Rows are independent: `window::rows` has checked that no row reaches another row's part of
    //   a buffer that is written.
    backend.map_or(Ok(()), |backend| unsafe {
        backend.launch_rows(&rows, threads)
    })
}
