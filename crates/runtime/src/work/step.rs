//! A step: one elementwise operation or reduction, which can be fused with others.

use std::sync::Arc;

use ndweave_engine::Failure;
use ndweave_kernel::{Backend, Threads};
use ndweave_layout::{
    AxisSet, DType, Error, Layout, Result, Shape, Strides, Tuple, are_equal, copy_dims,
};
use smallvec::SmallVec;

use super::{Access, Kernel, KernelCall, Pointwise, Work, donate, failure_before_writing};
use crate::buffer::Buffer;

/// An element of a buffer for each point of a step's index space.
pub struct View {
    pub(crate) buffer: Arc<Buffer>,
    pub(crate) dtype: DType,
    pub(crate) offset: isize,
    /// Empty for row-major order without gaps, which means the same in any shape of that size.
    pub(crate) strides: Strides,
}

// `SmallVec::clone` goes element by element.
impl Clone for View {
    #[inline]
    fn clone(&self) -> Self {
        Self {
            buffer: self.buffer.clone(),
            strides: copy_dims(&self.strides),
            ..*self
        }
    }
}

/// Leaves out the values for axes of length 1, as a step's index space does.
#[inline]
fn on_long_axes<T>(shape: &[usize], values: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    shape
        .iter()
        .zip(values)
        .filter(|&(&extent, _)| extent != 1)
        .map(|(_, value)| value)
}

impl View {
    /// Consecutive elements from `offset` on, one for each point of the index space.
    #[inline]
    pub fn contiguous(buffer: &Arc<Buffer>, dtype: DType, offset: isize) -> Self {
        Self {
            buffer: buffer.clone(),
            dtype,
            offset,
            strides: Strides::new(),
        }
    }

    /// The elements of `layout`, broadcast to the index space `shape`.
    #[inline]
    pub fn strided(buffer: &Arc<Buffer>, dtype: DType, layout: &Layout, shape: &[usize]) -> Self {
        let strides = match are_equal(&layout.shape, shape) && !shape.contains(&1) {
            true => copy_dims(&layout.strides),
            false => on_long_axes(shape, layout.strides_over(shape)).collect(),
        };
        Self {
            buffer: buffer.clone(),
            dtype,
            offset: layout.offset,
            strides,
        }
    }

    #[inline]
    pub(crate) fn is_dense(&self) -> bool {
        self.strides.is_empty()
    }

    /// Whether, in one index space, both give the same element at every point.
    #[inline]
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.buffer, &other.buffer)
            && (self.offset, self.dtype) == (other.offset, other.dtype)
            && are_equal(&self.strides, &other.strides)
    }
}

/// An input of a step.
#[derive(Clone)]
pub enum Source {
    /// Elements in memory.
    View(View),
    /// The bits of a number, which is the same at every point.
    Scalar(u64),
    /// See [`Source::position`].
    Position(Strides),
}

impl Source {
    /// At each point of the index space `shape`, the sum of its indices times these strides.
    #[inline]
    pub fn position(strides: &[isize], shape: &[usize]) -> Self {
        Self::Position(on_long_axes(shape, strides.iter().copied()).collect())
    }

    #[inline]
    pub(crate) fn view(&self) -> Option<&View> {
        match self {
            Self::View(view) => Some(view),
            _ => None,
        }
    }
}

/// What a step reads and writes.
pub struct StepOperands {
    /// The index space without its axes of length 1, as the views have it.
    shape: Shape,
    reduced: AxisSet,
    sources: SmallVec<[Source; 2]>,
    target: View,
    access: Access,
}

impl StepOperands {
    /// The operands of a step over the index space `shape`, which is not empty, that combines values
    /// along the `reduced` axes. `target` has `target_bytes` distinct bytes.
    #[inline(always)]
    pub fn new(
        shape: &[usize],
        reduced: AxisSet,
        sources: SmallVec<[Source; 2]>,
        target: View,
        target_bytes: usize,
    ) -> Self {
        let (mut long_shape, mut long_reduced) = (Shape::new(), AxisSet::default());
        for (axis, extent) in on_long_axes(shape, shape.iter().copied().enumerate()) {
            if reduced.contains(axis) {
                long_reduced = long_reduced.with(long_shape.len());
            }
            long_shape.push(extent);
        }
        Self {
            shape: long_shape,
            reduced: long_reduced,
            sources,
            access: Access::writing(target_bytes, &target.buffer),
            target,
        }
    }

    /// Whether any values are combined. A reduction over axes of length 1 combines none.
    #[inline]
    pub fn reduces(&self) -> bool {
        !self.reduced.is_empty()
    }

    #[inline]
    pub(crate) fn backend(&self) -> &'static dyn Backend {
        self.target.buffer.backend()
    }

    #[inline(always)]
    pub(crate) fn into_step(self, kernel: &'static Kernel) -> Step {
        Step {
            kernel,
            shape: self.shape,
            reduced: self.reduced,
            sources: self.sources,
            target: self.target,
            access: self.access,
            keeps_target: false,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Step {
    pub kernel: &'static Kernel,
    /// The index space, without axes of length 1. It is not empty.
    pub shape: Shape,
    pub reduced: AxisSet,
    pub sources: SmallVec<[Source; 2]>,
    /// It overlaps no source, unless it is the same view.
    pub target: View,
    pub access: Access,
    /// Whether the target has old values, which stay if the step fails. The scheduler sets it.
    pub keeps_target: bool,
}

impl Step {
    #[inline]
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    #[inline]
    pub fn reads(&self) -> impl Iterator<Item = &View> + Clone {
        self.sources.iter().filter_map(Source::view)
    }

    /// Whether the step means the same in any index space of its size.
    pub fn is_flat(&self) -> bool {
        let is_flat = |source: &Source| match source {
            Source::View(view) => view.is_dense(),
            Source::Scalar(_) => true,
            Source::Position(_) => false,
        };
        self.target.is_dense() && self.sources.iter().all(is_flat)
    }
}

impl Work for Step {
    fn op_name(&self) -> &'static str {
        self.kernel.name
    }

    fn describe(&self) -> String {
        format!("{} over {}", self.op_name(), Tuple(&self.shape))
    }

    #[inline]
    fn cost(&self) -> usize {
        self.size().saturating_mul(self.kernel.cost)
    }

    #[inline]
    fn accesses(&self) -> impl Iterator<Item = (&Arc<Buffer>, Access)> + Clone {
        self.reads()
            .map(|view| (&view.buffer, Access::Read))
            .chain([(&self.target.buffer, self.access)])
    }

    fn keeps(&self, _: &Buffer) -> bool {
        self.keeps_target
    }

    fn failure(&self, error: Error) -> Failure {
        failure_before_writing(error.named(self.op_name()), &self.target.buffer)
    }

    fn as_pointwise(&self) -> Option<Pointwise<'_>> {
        let is_whole =
            self.reduced.is_empty() && self.access == Access::Overwrite && self.target.is_dense();
        is_whole.then(|| Pointwise {
            executable: &*self.kernel.executable,
            shape: &self.shape,
            sources: &self.sources,
            target: &self.target,
            keeps_target: self.keeps_target,
            dependencies: &[],
        })
    }

    #[inline]
    fn run(&self, threads: &dyn Threads) -> Result<()> {
        let call = || KernelCall {
            executable: &*self.kernel.executable,
            shape: &self.shape,
            reduced: self.reduced,
            sources: &self.sources,
            targets: std::iter::once((&self.target, self.access)),
        };
        donate(
            std::iter::once_with(call),
            &[],
            std::iter::once(&self.target),
        );
        call().launch(threads)
    }
}
