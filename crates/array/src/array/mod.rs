//! The array handle, and what can be done with arrays before the tape comes into it.
//!
//! An [`Array`] is a layout and a dtype over a buffer of the runtime. Two things that belong to higher
//! layers hang from it, both opaque here: its link to the tape, and the parts of a sparse array.

mod aliasing;
mod arrange;
mod autograd_meta;
mod call;
#[allow(unsafe_code)]
mod compute;
mod debug;
#[allow(unsafe_code)]
mod direct;
pub(crate) mod grad_mode;
#[allow(unsafe_code)]
mod indirect;
mod parts;
mod reuse;
mod sparse;

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ndweave_kernel::Memory;
use ndweave_layout::{
    DType, Device, Error, Layout, Result, Shape, Storage, Survey, checked_size, error,
};

pub(crate) use self::arrange::WeakArray;
pub(crate) use self::autograd_meta::{AutogradMeta, SharedHistory};
pub use self::call::{Arg, Call};
pub use self::sparse::quietly;
pub(crate) use self::sparse::{SparseOps, is_quiet, sparse_operator};
use crate::runtime::{self, Buffer, Handle, Origin, backend, op_scope};

/// A mutable n-dimensional array, with NumPy's semantics.
///
/// Operators check their arguments and return at once; the work is fused and done on other threads.
/// Whatever reads an array sees every earlier call as complete.
///
/// An `Array` is a handle: a clone shares its elements, as a view does, and writing needs only
/// `&self`. [`Array::copy`] makes new elements.
///
/// ```
/// # use ndweave_array::*;
/// let a = Array::from_slice(&[1f32, 2., 3., 4.], &[2, 2])?;
/// let b = (&a * &a + 1.0).sum(0)?;
/// a.at(0)?.fill(0)?;
/// assert_eq!(b.to_vec::<f32>()?, [12., 22.]);
///
/// assert_eq!((a.shape(), a.strides()), (&[2, 2][..], &[2, 1][..]));
/// assert_eq!((a.ndim(), a.size(), a.nbytes()), (2, 4, 16));
/// assert_eq!((a.dtype(), a.device()), (DType::F32, Device::Cpu(0)));
/// assert!(a.is_contiguous() && a.shares_buffer(&a.clone()));
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
///
/// Methods return their errors. Rust's operators cannot, so theirs is kept in the array that they
/// give, and returned by any use of it. A refused `a += b` is a write that fails: the next read of
/// `a` returns the error, and after that `a` has its old values.
///
/// ```
/// # use ndweave_array::*;
/// let (a, b) = (Array::ones(&[2], DType::F32)?, Array::ones(&[3], DType::F32)?);
/// assert_eq!(a.add(&b).unwrap_err().kind(), ErrorKind::Shape);
/// assert_eq!(((a + b) * 2).sum(..).unwrap_err().operator(), "add");
///
/// let mut a = Array::ones(&[2], DType::F32)?;
/// a += Array::ones(&[3], DType::F32)?;
/// assert_eq!(a.to_vec::<f32>().unwrap_err().kind(), ErrorKind::Shape);
/// assert_eq!(a.to_vec::<f32>()?, [1., 1.]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Numbers
///
/// Any number can stand on the right of an operator. On the left, an `f32` or an integer other than
/// `i32` is passed by reference, which keeps literals unambiguous: `&rate * &a`.
#[derive(Clone)]
pub struct Array(Arc<ArrayInner>);

/// What clones of an array share. It is behind a pointer because a call moves its result several
/// times, and moving all this would cost more than the allocation. A program may have millions of
/// tiny arrays, so every field here counts.
struct ArrayInner {
    handle: Handle,
    layout: Layout,
    is_contiguous: bool,
    /// Whether several indices lead to one element, as they do after broadcasting.
    repeats_elements: bool,
    /// Whether it may serve as another small result once it is dropped.
    is_reusable: bool,
    /// Whether writes through this array, and the views that are made of it, are refused.
    is_read_only: AtomicBool,
    /// Whether it is a real view of a complex array's parts.
    is_of_complex: bool,
    storage: Storage,
    /// The axis that counts samples.
    batch_axis: u8,
    dtype: DType,
    device: Device,
    autograd_meta: AutogradMeta,
    /// What the array has in place of elements in its buffer. A dense array has nothing here.
    contents: Option<Arc<Contents>>,
}

/// What an array that is not dense holds. Its buffer is a placeholder, which gives it an identity.
pub(crate) enum Contents {
    /// The parts of a sparse array, and the code that understands them.
    Sparse(Box<dyn Any + Send + Sync>, &'static SparseOps),
    /// The error that any use of the array returns.
    Error(Error),
}

impl ArrayInner {
    #[inline(always)]
    fn dense(handle: Handle, shape: Shape, dtype: DType, device: Device) -> Self {
        let (layout, autograd_meta) = (Layout::dense(shape), AutogradMeta::default());
        Self {
            handle,
            layout,
            is_contiguous: true,
            repeats_elements: false,
            is_reusable: false,
            is_read_only: AtomicBool::new(false),
            is_of_complex: false,
            storage: Storage::Dense,
            batch_axis: 0,
            dtype,
            device,
            autograd_meta,
            contents: None,
        }
    }
}

/// Runs the body of an operator, and puts its name on the errors.
#[inline]
pub(crate) fn operator<R>(
    name: &'static str,
    operands: &[&Array],
    body: impl FnOnce() -> Result<R>,
) -> Result<R> {
    operands
        .iter()
        .try_for_each(|operand| operand.check_usable(name))?;
    op_scope::within(body).map_err(|error| error.named(name))
}

impl Array {
    #[inline]
    pub(crate) fn new(
        shape: Shape,
        dtype: DType,
        device: Device,
        origin: Origin,
        memory: Option<Memory>,
    ) -> Result<Self> {
        let size = checked_size(&shape)?;
        let handle = Handle::new(size * dtype.size(), backend(device)?, origin, memory);
        Ok(Self(Arc::new(ArrayInner::dense(
            handle, shape, dtype, device,
        ))))
    }

    pub(crate) fn new_sparse(
        shape: Shape,
        dtype: DType,
        device: Device,
        storage: Storage,
        contents: Contents,
    ) -> Result<Self> {
        checked_size(&shape)?;
        if dtype.is_complex() {
            return Err(error!(
                DType,
                "a sparse array cannot hold {dtype}; keep its parts in two"
            ));
        }
        let handle = Handle::new(0, backend(device)?, Origin::Placeholder, None);
        Ok(Self(Arc::new(ArrayInner {
            is_contiguous: false,
            storage,
            contents: Some(Arc::new(contents)),
            ..ArrayInner::dense(handle, shape, dtype, device)
        })))
    }

    pub(crate) fn without_data(contents: Arc<Contents>) -> Self {
        let (shape, device) = (Shape::from_slice(&[0]), Device::default());
        let handle = Handle::new(0, runtime::host_backend(), Origin::Placeholder, None);
        Self(Arc::new(ArrayInner {
            contents: Some(contents),
            ..ArrayInner::dense(handle, shape, DType::F32, device)
        }))
    }

    /// An array whose every use returns `error`. If that names no operator, it gets the user's name.
    pub(crate) fn refused(error: Error) -> Self {
        Self::without_data(Arc::new(Contents::Error(error)))
    }

    /// What the array holds, unless it is dense.
    #[inline]
    pub(crate) fn contents(&self) -> Option<&Contents> {
        self.0.contents.as_deref()
    }

    /// Refuses all but a dense array with data.
    #[inline]
    pub(crate) fn check_usable(&self, operator: &'static str) -> Result<()> {
        match self.is_sparse() {
            true => Err(self.not_dense().named(operator)),
            false => self.check_exists(operator),
        }
    }

    #[cold]
    fn not_dense(&self) -> Error {
        error!(
            Value,
            "this needs a dense array, not a {} one; convert it to the default storage type",
            self.storage()
        )
    }

    /// Refuses an array without data.
    #[inline(always)]
    pub(crate) fn check_exists(&self, operator: &'static str) -> Result<()> {
        match self.contents() {
            None => Ok(()),
            Some(_) => self.check_contents(operator),
        }
    }

    #[inline(never)]
    fn check_contents(&self, operator: &'static str) -> Result<()> {
        match self.contents() {
            Some(Contents::Error(error)) if error.operator().is_empty() => {
                Err(error.clone().named(operator))
            }
            Some(Contents::Error(error)) => Err(error.clone()),
            _ => Ok(()),
        }
    }

    #[inline]
    pub(crate) fn buffer(&self) -> &Arc<Buffer> {
        self.0.handle.buffer()
    }

    /// The same buffer under another layout.
    pub(crate) fn view(&self, layout: Layout) -> Self {
        self.view_inline(layout)
    }

    /// [`Array::view`], for a hot caller, whose layout then need not be copied on its way.
    #[inline(always)]
    pub(crate) fn view_inline(&self, layout: Layout) -> Self {
        if self.is_sparse() {
            return Self::refused(self.not_dense());
        }
        self.alias(
            layout,
            self.0.dtype,
            self.0.autograd_meta.of_view(self.layout()),
        )
    }

    #[inline]
    pub(crate) fn with_autograd_meta(&self, autograd_meta: AutogradMeta) -> Self {
        self.alias(self.0.layout.clone(), self.0.dtype, autograd_meta)
            .with_batch_axis(self.batch_axis())
    }

    /// Every view is made here, so the check below keeps every array inside its buffer. Kernels
    /// rely on that, and a wrong layout from an operator becomes an error and not an overrun.
    #[inline(always)]
    pub(crate) fn alias(&self, layout: Layout, dtype: DType, autograd_meta: AutogradMeta) -> Self {
        let Survey {
            span,
            is_dense,
            repeats_elements,
        } = layout.survey();
        let end = (span.end as usize).saturating_mul(dtype.size());
        if (span.start < 0 || end > self.buffer().bytes) && !self.is_sparse() {
            return self.outside_buffer(layout);
        }
        let (handle, device) = (self.0.handle.clone(), self.0.device);
        Self(Arc::new(ArrayInner {
            handle,
            layout,
            is_contiguous: is_dense && !self.is_sparse(),
            repeats_elements,
            is_reusable: false,
            is_read_only: AtomicBool::new(self.is_read_only()),
            is_of_complex: match dtype == self.0.dtype {
                true => self.0.is_of_complex,
                false => dtype == self.0.dtype.to_real(),
            },
            storage: self.0.storage,
            batch_axis: 0,
            dtype,
            device,
            autograd_meta,
            contents: self.0.contents.clone(),
        }))
    }

    #[cold]
    fn outside_buffer(&self, layout: Layout) -> Self {
        Self::refused(error!(
            Index,
            "this is a bug in ndweave: a view with {layout:?} would leave its buffer of {} bytes",
            self.buffer().bytes
        ))
    }

    #[inline]
    pub(crate) fn layout(&self) -> &Layout {
        &self.0.layout
    }

    #[inline]
    pub(crate) fn autograd_meta(&self) -> &AutogradMeta {
        &self.0.autograd_meta
    }

    /// See [`set_read_only`].
    #[inline]
    pub(crate) fn is_read_only(&self) -> bool {
        self.0.is_read_only.load(Ordering::Relaxed)
    }

    /// Whether no other array refers to the buffer.
    pub(crate) fn is_only_handle(&self) -> bool {
        Arc::strong_count(&self.0) == 1 && self.buffer().has_one_handle()
    }

    /// Changes this handle alone, and none of its clones.
    pub(crate) fn set_autograd_meta(&mut self, autograd_meta: AutogradMeta) {
        match Arc::get_mut(&mut self.0) {
            Some(inner) => inner.autograd_meta = autograd_meta,
            None => *self = self.with_autograd_meta(autograd_meta),
        }
    }

    /// Whether the array has its memory yet. See [`Array::empty`].
    pub fn is_allocated(&self) -> bool {
        self.buffer().is_allocated()
    }

    /// Allocates the array's memory now. See [`Array::empty`].
    pub fn allocate(&self) -> Result<()> {
        operator("allocate", &[self], || {
            self.buffer().address(false).map(drop)
        })
    }

    /// The extent of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.0.layout.shape
    }

    /// The step along each axis, in elements.
    #[inline]
    pub fn strides(&self) -> &[isize] {
        &self.0.layout.strides
    }

    /// The number of axes.
    #[inline]
    pub fn ndim(&self) -> usize {
        self.0.layout.shape.len()
    }

    /// The number of elements.
    #[inline]
    pub fn size(&self) -> usize {
        self.0.layout.size()
    }

    /// The bytes that the elements take.
    #[inline]
    pub fn nbytes(&self) -> usize {
        self.size() * self.0.dtype.size()
    }

    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.0.dtype
    }

    /// Where the array lives.
    #[inline]
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// How the elements are stored. See [`Array::to_storage`].
    #[inline]
    pub fn storage(&self) -> Storage {
        self.0.storage
    }

    /// Whether the [storage](Array::storage) is other than dense.
    #[inline]
    pub fn is_sparse(&self) -> bool {
        self.0.storage != Storage::Dense
    }

    /// Whether the elements lie in row-major order without gaps.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.0.is_contiguous
    }

    /// Whether the two arrays are views of one buffer.
    #[inline]
    pub fn shares_buffer(&self, other: &Self) -> bool {
        Arc::ptr_eq(self.buffer(), other.buffer())
    }

    /// Waits for every earlier write to the array, and returns the error if one failed.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::ones(&[500, 500], DType::F32)?;
    /// let product = a.matmul(&a)?;
    /// product.wait_to_read()?;
    /// assert!(product.is_allocated());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn wait_to_read(&self) -> Result<()> {
        self.wait("wait_to_read", false)
    }

    /// Waits for every earlier read and write of the array, and returns the error if a write failed.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::ones(&[500, 500], DType::F32)?;
    /// let doubled = &a * 2;
    /// a.wait_to_write()?;
    /// assert!(doubled.is_allocated());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn wait_to_write(&self) -> Result<()> {
        self.wait("wait_to_write", true)
    }

    #[inline]
    fn wait(&self, name: &'static str, for_readers: bool) -> Result<()> {
        self.check_exists(name)?;
        match self.contents() {
            // A write replaces the parts, so no reader holds it up.
            Some(Contents::Sparse(_, sparse)) => (sparse.wait_to_read)(self),
            _ => runtime::wait_for(self.buffer(), for_readers),
        }
    }
}

/// Starts the pending work that writes these arrays, without waiting for it.
pub(crate) fn start(arrays: &[Array], reason: &str) -> Result<()> {
    runtime::start(arrays.iter().map(Array::buffer), reason)
}

/// Refuses an array that has no data, such as one that a Rust operator gave in place of an error.
pub fn check_usable(array: &Array) -> Result<()> {
    array.check_exists("")
}

/// Refuses or allows writes through an array, and through the views that are made of it from now on.
/// Other views of the same elements are not affected.
pub fn set_read_only(array: &Array, is_read_only: bool) {
    array.0.is_read_only.store(is_read_only, Ordering::Relaxed);
}

/// A number that two live arrays have in common just if they are views of one buffer.
pub fn buffer_id(array: &Array) -> usize {
    Arc::as_ptr(array.buffer()).addr()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_view_that_would_leave_its_buffer_is_refused() -> Result<()> {
        let a = Array::ones(&[4], DType::F32)?;
        for (offset, stride) in [(1, 1), (0, 2), (2, -1)] {
            let mut layout = a.layout().clone();
            (layout.offset, layout.strides[0]) = (offset, stride);
            let error = a.view(layout).exp().unwrap_err();
            assert!(error.message().contains("leave its buffer"), "{error}");
        }
        Ok(())
    }
}
