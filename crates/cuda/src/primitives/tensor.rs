//! Arrays in a device's memory, and fused kernels over them.

use std::rc::Rc;

use ndweave_kernel::{Builder, Input, Launch, Place, RawOperand, Reduce, Value};
use ndweave_layout::{AxisSet, DType, Result, Shape, Strides, checked_size, dense_strides};
use smallvec::SmallVec;

use crate::fused::GpuKernel;
use crate::job::{DeviceScratch, Job};

/// Greater than any position.
pub const NOWHERE: f64 = (1u64 << 62) as f64;

/// An operand, or scratch memory that lasts as long as any view of it.
#[derive(Clone)]
pub struct DeviceArray {
    pub address: *mut u8,
    pub dtype: DType,
    pub shape: Shape,
    pub strides: Strides,
    _scratch: Option<Rc<DeviceScratch>>,
}

impl From<&RawOperand<'_>> for DeviceArray {
    fn from(operand: &RawOperand<'_>) -> Self {
        Self {
            address: operand.address,
            dtype: operand.dtype,
            shape: operand.shape.into(),
            strides: operand.strides.into(),
            _scratch: None,
        }
    }
}

impl DeviceArray {
    /// A dense array with leftovers in it.
    pub fn new(job: &Job, shape: &[usize], dtype: DType) -> Result<Self> {
        let scratch = job.scratch(checked_size(shape)? * dtype.size())?;
        Ok(Self {
            address: scratch.address(),
            dtype,
            shape: shape.into(),
            strides: dense_strides(shape),
            _scratch: Some(Rc::new(scratch)),
        })
    }

    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    /// The address of the element this far from the first.
    pub fn at(&self, offset: isize) -> *mut u8 {
        (self.address).wrapping_offset(offset * self.dtype.size() as isize)
    }

    pub fn view(&self, shape: &[usize], strides: &[isize]) -> Self {
        Self {
            shape: shape.into(),
            strides: strides.into(),
            ..self.clone()
        }
    }

    /// Each element once, without the repetitions of broadcasting.
    pub fn distinct(&self) -> Self {
        let axes = self.shape.iter().zip(&self.strides);
        let shape: Shape = axes
            .map(|(&extent, &stride)| if stride == 0 { 1 } else { extent })
            .collect();
        self.view(&shape, &self.strides)
    }

    /// The array repeated along its axes of length 1.
    pub fn spread(&self, shape: &[usize]) -> Self {
        let axes = self.shape.iter().zip(&self.strides);
        let strides: Strides = axes
            .map(|(&extent, &stride)| if extent == 1 { 0 } else { stride })
            .collect();
        self.view(shape, &strides)
    }

    pub fn place(&self) -> Place<'_> {
        Place {
            address: self.address,
            strides: Some(&self.strides),
        }
    }

    /// # Safety
    ///
    /// As for [`evaluate`], of which this is the only input.
    pub unsafe fn copy_to(&self, job: &Job, to: &Self) -> Result<()> {
        // SAFETY: the caller gives two valid arrays of one shape, which are disjoint or the very
        // same elements.
        unsafe { evaluate(job, &[self.into()], to, |x| x[0].cast(to.dtype)) }
    }

    /// A dense copy.
    ///
    /// # Safety
    ///
    /// The array is valid.
    pub unsafe fn packed(&self, job: &Job) -> Result<Self> {
        let copy = Self::new(job, &self.shape, self.dtype)?;
        // SAFETY: the copy is new, and in the same shape.
        unsafe { self.copy_to(job, &copy) }.map(|()| copy)
    }

    /// The first element that is `wrong`, given it and the `limits`. It waits for the device.
    ///
    /// # Safety
    ///
    /// The array is valid, and has eight bytes in an element.
    pub unsafe fn find(
        &self,
        job: &Job,
        limits: [u64; 2],
        wrong: impl for<'a> Fn(Value<'a>, [Value<'a>; 2]) -> Value<'a>,
    ) -> Result<Option<u64>> {
        job.ensure_may_block()?;
        let (values, first) = (
            self.distinct(),
            Self::new(job, &vec![1; self.shape.len()], DType::I64)?,
        );
        let order = dense_strides(&values.shape);
        let [low, high] = limits.map(|bits| KernelInput(Input::Scalar(bits), self.dtype));
        let sources = [(&values).into(), low, high, KernelInput::position(&order)];
        // SAFETY: `first` is new, and a position that was found is that of an element.
        unsafe {
            reduce(job, &values.shape, &sources, (Reduce::Min, &first), |x| {
                wrong(x[0], [x[1], x[2]]).select(x[3], NOWHERE)
            })?;
            let position = job.read(first.address)? as usize;
            let axes = values.shape.iter().zip(&order).zip(&values.strides);
            let offset = axes.map(|((extent, &unit), stride)| {
                (position / unit as usize % extent) as isize * stride
            });
            (position < values.size())
                .then(|| job.read(values.at(offset.sum())))
                .transpose()
        }
    }
}

/// An input of a fused kernel.
#[derive(Clone, Copy)]
pub struct KernelInput<'a>(Input<'a>, DType);

impl<'a> From<&'a DeviceArray> for KernelInput<'a> {
    fn from(tensor: &'a DeviceArray) -> Self {
        Self(Input::Memory(tensor.place()), tensor.dtype)
    }
}

impl<'a> KernelInput<'a> {
    pub fn position(strides: &'a [isize]) -> Self {
        Self(Input::Position(strides), DType::I64)
    }
}

/// Computes an expression at each element of `to`.
///
/// # Safety
///
/// The arrays are valid and in that shape. Each source is clear of `to`, or its very elements.
pub unsafe fn evaluate(
    job: &Job,
    sources: &[KernelInput<'_>],
    to: &DeviceArray,
    expression: impl for<'a> Fn(&[Value<'a>]) -> Value<'a>,
) -> Result<()> {
    // SAFETY: the index space is the shape of `to`. The caller gives valid sources in that shape,
    // each clear of `to` or its very elements.
    unsafe { launch(job, &to.shape, sources, (None, to), &expression) }
}

/// Computes a formula over `shape`, and reduces the axes along which `to` has length 1.
///
/// # Safety
///
/// The arrays are valid, and the sources are in that shape and clear of `to`.
pub unsafe fn reduce(
    job: &Job,
    shape: &[usize],
    sources: &[KernelInput<'_>],
    (how, to): (Reduce, &DeviceArray),
    expression: impl for<'a> Fn(&[Value<'a>]) -> Value<'a>,
) -> Result<()> {
    // SAFETY: the caller gives valid sources in `shape` that are clear of `to`, and `to` has that
    // shape but for the reduced axes.
    unsafe { launch(job, shape, sources, (Some(how), to), &expression) }
}

unsafe fn launch(
    job: &Job,
    shape: &[usize],
    sources: &[KernelInput<'_>],
    (how, to): (Option<Reduce>, &DeviceArray),
    expression: &dyn for<'a> Fn(&[Value<'a>]) -> Value<'a>,
) -> Result<()> {
    let builder = Builder::default();
    let values: SmallVec<[_; 4]> = sources.iter().map(|it| builder.input(it.1)).collect();
    builder.output(expression(&values), how);
    drop(values);
    let reduced = (0..shape.len()).filter(|&axis| to.shape[axis] != shape[axis]);
    let to = to.spread(shape);
    let launch = Launch {
        shape,
        reduced: reduced.fold(AxisSet::default(), AxisSet::with),
        inputs: &sources.iter().map(|it| it.0).collect::<SmallVec<[_; 4]>>(),
        outputs: &[to.place()],
    };
    // SAFETY: the program and the launch were built together above, so they have the same inputs.
    // `evaluate` and `reduce` pass valid arrays in this shape, with `to` clear of the sources or
    // their very elements.
    unsafe { GpuKernel::helper(job.gpu, builder.finish()).run(job, &launch) }
}
