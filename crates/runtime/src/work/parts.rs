//! Launching a kernel on one box of its index space at a time. Rolled operands need that, since they are
//! contiguous only within a box, and so do kernels that go through their rows together.

use std::ops::Range;

use ndweave_kernel::{Executable, Input, Launch, Place, Threads};
use ndweave_layout::{AxisSet, Dims, Result, Shape, Strides};
use smallvec::SmallVec;

use super::launch::{Operands, in_buffer};
use super::{Access, KernelCall, Source, View};

/// A waiting caller helps with no more work at a time, so that it notices Ctrl-C.
pub(super) const BRIEF_COST: usize = 1 << 30;

/// An operand, whose address is that of the origin of the index space.
enum Located<'a> {
    Scalar(u64),
    Memory {
        view: &'a View,
        address: *mut u8,
        strides: Strides,
    },
}

/// A kernel that reduces nothing and has no positions among its sources.
pub(super) struct Parts<'a> {
    executable: &'a dyn Executable,
    pub shape: &'a [usize],
    /// The inputs, and then the outputs.
    operands: Vec<Located<'a>>,
    inputs: usize,
}

// SAFETY: this only describes memory. Each use of the addresses is an `unsafe` call, whose caller answers
// for races.
unsafe impl Sync for Parts<'_> {}

impl<'a> Parts<'a> {
    pub fn new<Targets: Iterator<Item = (&'a View, Access)> + Clone>(
        call: &KernelCall<'a, Targets>,
        address: impl Fn(&View, Access) -> Result<*mut u8>,
    ) -> Result<Self> {
        let mut located = Operands::default();
        call.locate(&mut located, address)?;
        let views = (call.sources.iter().map(Source::view)).chain(call.writes().map(Some));
        let outputs = located.outputs.iter().copied().map(Input::Memory);
        let operands = views.zip(located.inputs.iter().copied().chain(outputs));
        let operands = operands.map(|operand| match operand {
            (Some(view), Input::Memory(Place { address, .. })) => Located::Memory {
                view,
                address,
                strides: view.strides_over(call.shape),
            },
            (_, Input::Scalar(bits)) => Located::Scalar(bits),
            _ => unreachable!("the window keeps positions out of kernels that run in parts"),
        });
        Ok(Self {
            executable: call.executable,
            shape: call.shape,
            operands: operands.collect(),
            inputs: call.sources.len(),
        })
    }

    /// Runs the box with these first indices and extents. `moved` may give an operand another address
    /// for the box's first point.
    ///
    /// # Safety
    ///
    /// The whole call meets the contract of `Executable::launch`, and no rolled operand wraps around
    /// within the box. An address from `moved` has room for the box. Nothing else writes what the box
    /// reads, or touches what it writes.
    pub unsafe fn launch(
        &self,
        start: &[usize],
        shape: &[usize],
        moved: impl Fn(&View) -> Option<*mut u8>,
        threads: &dyn Threads,
    ) -> Result<()> {
        let operands = self.operands.iter().map(|operand| match operand {
            Located::Scalar(bits) => Input::Scalar(*bits),
            Located::Memory {
                view,
                address,
                strides,
            } => {
                let shift = |axis: usize| view.shifts.as_ref().map_or(0, |shifts| shifts[axis]);
                let index = |axis: usize| (start[axis] + shift(axis)) % self.shape[axis];
                let offset: isize = (0..start.len())
                    .map(|it| index(it) as isize * strides[it])
                    .sum();
                let within = address.wrapping_offset(offset * view.dtype.size() as isize);
                Input::Memory(Place {
                    address: moved(view).unwrap_or(within),
                    strides: Some(strides),
                })
            }
        });
        let operands: SmallVec<[_; 16]> = operands.collect();
        let (inputs, outputs) = operands.split_at(self.inputs);
        let launch = Launch {
            shape,
            reduced: AxisSet::default(),
            inputs,
            outputs: &outputs
                .iter()
                .filter_map(Input::place)
                .collect::<SmallVec<[_; 4]>>(),
        };
        // SAFETY: a box of a valid launch is one too, and the caller has it to itself.
        unsafe { self.executable.launch(&launch, threads) }
    }
}

/// Launches a kernel with rolled sources, once for each box in which none of them wraps around.
pub(super) fn launch_rolled<'a, Targets: Iterator<Item = (&'a View, Access)> + Clone>(
    call: &KernelCall<'a, Targets>,
    threads: &dyn Threads,
) -> Result<()> {
    let parts = Parts::new(call, in_buffer)?;
    let ranges = |(axis, &extent): (usize, &usize)| -> Vec<Range<usize>> {
        let shifts = call.reads().filter_map(|view| view.shifts.as_ref());
        let mut cuts: Vec<_> = shifts
            .map(|it| extent - it[axis])
            .chain([0, extent])
            .collect();
        cuts.sort_unstable();
        cuts.dedup();
        cuts.windows(2).map(|ends| ends[0]..ends[1]).collect()
    };
    let axes: Vec<_> = call.shape.iter().enumerate().map(ranges).collect();
    (0..axes.iter().map(Vec::len).product()).try_for_each(|mut number: usize| {
        let (mut start, mut shape) = (Dims::new(), Shape::new());
        for ranges in &axes {
            let range = &ranges[number % ranges.len()];
            number /= ranges.len();
            start.push(range.start);
            shape.push(range.len());
        }
        // SAFETY: the call is valid, distinct and exclusive for the reasons that `KernelCall::launch`
        // gives. The boxes are cut wherever an operand wraps around, and run one after another.
        unsafe { parts.launch(&start, &shape, |_| None, threads) }
    })
}
