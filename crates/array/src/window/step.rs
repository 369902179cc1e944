//! One elementwise operation or reduction, waiting to be fused.

use std::sync::Arc;

use ndweave_engine::Failure;
use ndweave_kernel::Threads;
use ndweave_layout::{AxisSet, DType, Error, Result, Shape, Strides, Tuple};
use smallvec::SmallVec;

use crate::Array;
use crate::buffer::Buffer;
use crate::formula::Kernel;
use crate::runtime::{Access, KernelCall, Pointwise, Work, donate, failure_before_writing};

/// An element of a buffer for each point of a step's index space.
#[derive(Clone)]
pub(crate) struct View {
    pub buffer: Arc<Buffer>,
    pub dtype: DType,
    pub offset: isize,
    /// Empty for row-major order without gaps, which means the same in any shape of that size.
    pub strides: Strides,
}

/// Leaves out the values for axes of length 1, as a step's index space does.
#[inline]
pub(crate) fn on_long_axes<T>(
    shape: &[usize],
    values: impl Iterator<Item = T>,
) -> impl Iterator<Item = T> {
    shape
        .iter()
        .zip(values)
        .filter(|&(&extent, _)| extent != 1)
        .map(|(_, value)| value)
}

impl View {
    /// The array broadcast to `shape`, which has `size` elements.
    #[inline]
    pub fn new(array: &Array, shape: &[usize], size: usize) -> Self {
        let strides = match array.size() == size && array.is_contiguous() {
            true => Strides::new(),
            false => on_long_axes(shape, array.layout().strides_over(shape)).collect(),
        };
        Self {
            buffer: array.buffer().clone(),
            dtype: array.dtype(),
            offset: array.layout().offset,
            strides,
        }
    }

    #[inline]
    pub fn is_dense(&self) -> bool {
        self.strides.is_empty()
    }

    /// Whether, in one index space, both give the same element at every point.
    #[inline]
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.buffer, &other.buffer)
            && (self.offset, self.dtype) == (other.offset, other.dtype)
            && self.strides == other.strides
    }
}

#[derive(Clone)]
pub(crate) enum Source {
    View(View),
    Scalar(u64),
    Position(Strides),
}

impl Source {
    #[inline]
    pub fn view(&self) -> Option<&View> {
        match self {
            Self::View(view) => Some(view),
            _ => None,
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
    /// Whether the target has old values, which stay if the step fails. The runtime sets it.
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
    fn culprit(&self) -> &'static str {
        self.kernel.name
    }

    fn describe(&self) -> String {
        format!("{} over {}", self.culprit(), Tuple(&self.shape))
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
        failure_before_writing(error.named(self.culprit()), &self.target.buffer)
    }

    fn as_pointwise(&self) -> Option<Pointwise<'_>> {
        let is_whole =
            self.reduced.is_empty() && self.access == Access::Overwrite && self.target.is_dense();
        is_whole.then(|| Pointwise {
            executable: &*self.kernel.executable,
            shape: &self.shape,
            sources: &self.sources,
            target: &self.target,
            other_references: 0,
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
        donate(std::iter::once_with(call), 0, std::iter::once(&self.target));
        call().launch(threads)
    }
}
