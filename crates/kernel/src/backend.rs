//! The traits that a back end implements, and the arguments that the runtime passes to them.

use std::any::Any;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering};

use ndweave_layout::{AxisSet, DType, Result};

use crate::{Primitive, Program, Queue};

/// A device's memory and kernels. A back end owns no threads and orders nothing: the engine has
/// done that before any of these methods is called.
///
/// On a device with a [`Queue`], a kernel or a primitive has only been queued when its call returns.
pub trait Backend: Send + Sync {
    /// The queue of a device whose memory is not the host's.
    #[inline]
    fn queue(&self) -> Option<&dyn Queue> {
        None
    }

    /// Whether [`Backend::run`] takes the primitive. If not, it goes through the host.
    fn runs(&self, _primitive: &Primitive) -> bool {
        true
    }

    /// Allocates `bytes` bytes, aligned for every dtype. They are initialised in any case, but
    /// hold arbitrary old values unless `zeroed`.
    fn allocate(&self, bytes: usize, zeroed: bool) -> Result<Memory>;

    /// Prepares a fused kernel.
    fn compile(&self, program: &Program) -> Result<Box<dyn Executable>>;

    /// Runs several kernels, with the effect of launching them in turn. A back end may do just that,
    /// with memory for each whole temporary, or take each row through all of them.
    ///
    /// # Safety
    ///
    /// This back end compiled the stages, and each meets the contract of [`Executable::launch`].
    /// What one row of a stage writes, no other row of any stage touches.
    unsafe fn launch_rows(&self, rows: &Rows<'_>, threads: &dyn Threads) -> Result<()>;

    /// Runs a primitive, and then any epilogue.
    ///
    /// # Safety
    ///
    /// - Valid: [`validate`](crate::validate) accepts the operands, and each address is that of an
    ///   operand's first element in an aligned, initialised allocation on this device.
    /// - Exclusive: until the call returns, nothing else writes an input or touches an output.
    /// - Any epilogue is as [`Epilogue`] describes, and meets the contract of [`Executable::launch`].
    unsafe fn run(
        &self,
        primitive: &Primitive,
        inputs: &[RawOperand<'_>],
        outputs: &[RawOperand<'_>],
        epilogue: Option<&Epilogue<'_>>,
        threads: &dyn Threads,
    ) -> Result<()>;

    /// Copies from the host to the device, beside any queued work, and waits for that.
    ///
    /// # Safety
    ///
    /// `to` has room for `from`, and nothing else touches it during the call.
    unsafe fn upload(&self, from: &[u8], to: *mut u8, threads: &dyn Threads) -> Result<()>;

    /// Copies from the device to the host, beside any queued work, and waits for that.
    ///
    /// # Safety
    ///
    /// `from` holds enough bytes to fill `to`, and nothing writes them during the call.
    unsafe fn download(&self, from: *const u8, to: &mut [u8], threads: &dyn Threads) -> Result<()>;

    /// Takes the back end's own locks, to be held across a `fork`.
    fn freeze(&'static self) -> Box<dyn Any>;
}

/// A compiled [`Program`].
pub trait Executable: Any + Send + Sync {
    /// Runs the program at every point of the index space.
    ///
    /// # Safety
    ///
    /// The launch has the program's inputs and outputs, aligned, and every element that they reach
    /// is in this device's memory. No output reaches an element twice, except along the axes that
    /// it reduces, or overlaps another output. An input either is clear of an output or is the
    /// very same elements. Until the call returns, nothing else writes an input or touches an
    /// output. Any address that the program loads from is that of an element which is clear of the
    /// outputs, whatever the values of the inputs in memory are.
    unsafe fn launch(&self, launch: &Launch<'_>, threads: &dyn Threads) -> Result<()>;
}

/// The arguments of one run of a [`Program`].
pub struct Launch<'a> {
    /// The index space, which is not empty.
    pub shape: &'a [usize],
    /// The axes that reducing outputs combine. Those outputs have stride 0 along them.
    pub reduced: AxisSet,
    /// One for each input of the program.
    pub inputs: &'a [Input<'a>],
    /// One for each output of the program.
    pub outputs: &'a [Place<'a>],
}

/// Kernels whose index spaces start with the same axes. An index along those is a row.
pub struct Rows<'a> {
    /// The extents of those axes, which no stage reduces.
    pub outer: &'a [usize],
    /// The kernels, in order. On a device with a [`Queue`], none has an [`Input::Position`].
    pub stages: &'a [Stage<'a>],
    /// Bytes in a row of each temporary: a dense array of rows that only the stages use, and that
    /// the back end finds memory for.
    pub temporaries: &'a [usize],
}

/// One kernel of [`Rows`].
pub struct Stage<'a> {
    /// Its code.
    pub executable: &'a dyn Executable,
    /// Its arguments, for all rows.
    pub launch: Launch<'a>,
    /// For each input and then each output, the temporary that it lies in, if any. Its address is
    /// then an offset from the start of that temporary.
    pub temporaries: &'a [Option<usize>],
}

/// A kernel that changes the dense result of a matrix product or a convolution in place. A back end
/// may launch it afterwards, or on each block of the result as that is computed.
pub struct Epilogue<'a> {
    /// This back end compiled it.
    pub executable: &'a dyn Executable,
    /// Its three axes are the stack, the rows and the columns of a product, or the first, the second
    /// and all other axes of a convolution. Every place has strides, no input is a position or is
    /// otherwise written, and the only output is the result.
    pub launch: Launch<'a>,
    /// The bytes in an element of each input, and then of the output.
    pub sizes: &'a [usize],
}

/// Where a program's input comes from.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// Memory.
    Memory(Place<'a>),
    /// The same value everywhere, as the bits of the input's dtype.
    Scalar(u64),
    /// The `int64` sum of each index times its stride.
    Position(&'a [isize]),
}

impl<'a> Input<'a> {
    /// Where the input is, if it is in memory.
    #[inline]
    pub fn place(&self) -> Option<Place<'a>> {
        match *self {
            Self::Memory(place) => Some(place),
            _ => None,
        }
    }
}

/// Where a fused kernel's operand lies in memory: an element for each point of the index space.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    /// The address of the element at the origin.
    pub address: *mut u8,
    /// The stride along each axis, in elements, or `None` for row-major order without gaps.
    pub strides: Option<&'a [isize]>,
}

/// An array that a [`Primitive`] reads or writes.
#[derive(Clone, Copy)]
pub struct RawOperand<'a> {
    /// The address of the first element.
    pub address: *mut u8,
    /// The type of the elements.
    pub dtype: DType,
    /// The extent of each axis.
    pub shape: &'a [usize],
    /// The stride along each axis, in elements.
    pub strides: &'a [isize],
}

// SAFETY: these only describe memory. Each use of the address is an `unsafe` call, whose caller
// answers for races.
unsafe impl Sync for Place<'_> {}
// SAFETY: an operand only describes memory. Each use of its address is an `unsafe` call, whose
// caller answers for races.
unsafe impl Sync for RawOperand<'_> {}

/// The threads that a kernel may split its work over.
pub trait Threads: Sync {
    /// How many chunks can run at once. Results must not depend on it.
    fn count(&self) -> usize;

    /// Calls `body` once for each of `0..chunks`, and returns when all have finished.
    /// A user's thread that is waiting must notice Ctrl-C, so it helps only if the chunks are `brief`.
    fn split(&self, chunks: usize, brief: bool, body: &(dyn Fn(usize) + Sync));

    /// Whether the calling thread may block on a compiler or a device. If not, work that would have
    /// to returns [`postponed`](crate::postponed).
    fn may_block(&self) -> bool {
        true
    }
}

/// The calling thread alone.
pub struct Serial;

impl Threads for Serial {
    fn count(&self) -> usize {
        1
    }

    fn split(&self, chunks: usize, _brief: bool, body: &(dyn Fn(usize) + Sync)) {
        (0..chunks).for_each(body);
    }
}

/// A block of a device's memory, given back when dropped.
pub struct Memory {
    address: NonNull<u8>,
    token: usize,
    /// A [`Release`], or null once the block has been handed over.
    release: AtomicPtr<()>,
}

type Release = unsafe fn(NonNull<u8>, usize);

// SAFETY: `Memory::new` demands that `release` may run on any thread.
unsafe impl Send for Memory {}
// SAFETY: a shared `Memory` gives out only its address, but for the `unsafe` `hand_over`.
unsafe impl Sync for Memory {}

impl Memory {
    /// Takes ownership of a block. Dropping it calls `release(address, token)`.
    ///
    /// # Safety
    ///
    /// The block stays valid until that call, which is sound to make once, on any thread.
    #[inline]
    pub unsafe fn new(address: NonNull<u8>, token: usize, release: Release) -> Self {
        Self {
            address,
            token,
            release: AtomicPtr::new(release as *mut ()),
        }
    }

    /// Whether the block has not been [handed over](Memory::hand_over).
    pub fn is_owned(&self) -> bool {
        !self.release.load(Ordering::Relaxed).is_null()
    }

    /// Moves the ownership of the block to a new value.
    ///
    /// # Safety
    ///
    /// This value [owns](Memory::is_owned) the block, and no other thread hands it over. From now
    /// on, its address is used only while the new value lives.
    pub unsafe fn hand_over(&self) -> Self {
        Self {
            release: self.release.swap(null_mut(), Ordering::Relaxed).into(),
            ..*self
        }
    }

    /// What the back end gave [`Memory::new`] to know the block by.
    #[inline]
    pub fn token(&self) -> usize {
        self.token
    }

    /// The address of the first byte.
    #[inline]
    pub fn address(&self) -> *mut u8 {
        self.address.as_ptr()
    }
}

impl Drop for Memory {
    #[inline]
    fn drop(&mut self) {
        let release = *self.release.get_mut();
        if !release.is_null() {
            // SAFETY: `Memory::new` made the pointer from a function of that type, and its caller
            // made one call sound on any thread. Only the value that owns the block has the pointer.
            unsafe { std::mem::transmute::<*mut (), Release>(release)(self.address, self.token) }
        }
    }
}
