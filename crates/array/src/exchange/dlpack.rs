//! DLPack's structures, from before and after its version 1.0, and how arrays pass through them.

use std::ffi::c_void;
use std::ptr::NonNull;

use ndweave_layout::{DType, Device, MAX_RANK, Result, Shape, Strides, ensure, error};

use super::{Export, Ownership, Region, is_writable};

/// The version that is written. Any with the same major number can be read.
pub const VERSION: [u32; 2] = [1, 0];

/// `kDLCPU`.
pub const CPU: i32 = 1;
const CUDA: i32 = 2;
const CUDA_HOST: i32 = 3;

const IS_READ_ONLY: u64 = 1;
const IS_COPIED: u64 = 2;

/// DLPack's kind and number for a device. Pinned memory is the CPU's, which every library takes.
pub fn device_codes(device: Device) -> (i32, i32) {
    match device {
        Device::Gpu(number) => (CUDA, number as i32),
        _ => (CPU, 0),
    }
}

/// Whether a kind of device has its memory in main memory.
pub fn is_host(kind: i32) -> bool {
    matches!(kind, CPU | CUDA_HOST)
}

/// `DLDataType`.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct DataType {
    kind: u8,
    bits: u8,
    lanes: u16,
}

/// MXNet is older than DLPack's `bool`, and writes an unsigned bit.
pub const ONE_BIT_BOOL: DataType = DataType {
    kind: 1,
    bits: 1,
    lanes: 1,
};

impl DataType {
    fn of(dtype: DType) -> Self {
        let kind = match dtype {
            DType::Bool => 6,
            DType::BF16 => 4,
            _ if dtype.is_float() => 2,
            _ if dtype.is_complex() => 5,
            _ => u8::from(!dtype.is_signed()),
        };
        Self {
            kind,
            bits: dtype.size() as u8 * 8,
            lanes: 1,
        }
    }

    fn dtype(self) -> Result<DType> {
        let Self { kind, bits, lanes } = self;
        let known = DType::ALL.iter().copied().find(|&it| Self::of(it) == self);
        let found = known.or((self == ONE_BIT_BOOL).then_some(DType::Bool));
        found.ok_or_else(|| {
            error!(
                DType,
                "no dtype is of kind {kind}, with {bits} bits and {lanes} lanes; \
                 convert the tensor to a dtype that ndweave has"
            )
        })
    }
}

/// `DLTensor`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Tensor {
    data: *mut u8,
    device: [i32; 2],
    ndim: i32,
    /// The type of the elements.
    pub dtype: DataType,
    shape: *mut i64,
    strides: *mut i64,
    byte_offset: u64,
}

impl Tensor {
    /// # Safety
    ///
    /// `shape` and `strides` are null, or have `ndim` entries.
    unsafe fn region(&self) -> Result<Region> {
        let [kind, number] = self.device;
        ensure!(
            is_host(kind),
            Device,
            "only a tensor in main memory can be shared, and this is on device ({kind}, {number}); \
             copy it to the CPU"
        );
        let (dtype, rank) = (self.dtype.dtype()?, self.ndim as usize);
        ensure!(
            rank <= MAX_RANK && (rank == 0 || !self.shape.is_null()),
            Shape,
            "the tensor has {} axes, or no shape; an array has from 0 to {MAX_RANK}",
            self.ndim
        );
        // SAFETY: DLPack gives the shape, and the strides unless they are null, `ndim` entries each,
        // and our caller vouches that this is a live DLPack tensor. A null list is never read.
        let entries =
            |list: *mut i64| (0..rank).map(move |at| unsafe { list.add(at).read_unaligned() });
        let extent = |it| usize::try_from(it).map_err(|_| error!(Shape, "an axis has length {it}"));
        let shape: Shape = entries(self.shape).map(extent).collect::<Result<_>>()?;
        let in_bytes = |it| {
            isize::try_from(it)
                .unwrap_or(isize::MAX)
                .saturating_mul(dtype.size() as isize)
        };
        let strides: Option<Strides> =
            (!self.strides.is_null()).then(|| entries(self.strides).map(in_bytes).collect());
        let address = self.data.wrapping_add(self.byte_offset as usize);
        Region::new(address, &shape, strides.as_deref(), dtype)
    }
}

/// Frees the structure that it is given.
pub type Deleter = Option<unsafe extern "C" fn(*mut c_void)>;

/// `DLManagedTensor`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Legacy {
    /// The elements.
    pub tensor: Tensor,
    manager: *mut c_void,
    /// Its last user calls this.
    pub deleter: Deleter,
}

/// `DLManagedTensorVersioned`. Only the fields before `flags` are the same in every version.
#[repr(C)]
pub struct Versioned {
    version: [u32; 2],
    manager: *mut c_void,
    deleter: Deleter,
    flags: u64,
    tensor: Tensor,
}

/// One of those structures, followed by what it points to.
#[repr(C)]
struct Lent<Head> {
    head: Head,
    shape_and_strides: Vec<i64>,
    export: Export,
}

fn lend<Head>(export: Export, head: impl FnOnce(Tensor, Deleter) -> Head) -> NonNull<Head> {
    unsafe extern "C" fn delete<Head>(lent: *mut c_void) {
        // SAFETY: the structure is the start of the box below, and is deleted once.
        drop(unsafe { Box::from_raw(lent.cast::<Lent<Head>>()) });
    }
    let (array, strides) = (export.array(), export.strides());
    let shape = array.shape().iter().map(|&extent| extent as i64);
    let mut shape_and_strides: Vec<_> = shape.chain(strides.iter().map(|&it| it as i64)).collect();
    let lists = shape_and_strides.as_mut_ptr();
    let tensor = Tensor {
        data: export.address(),
        device: [CPU, 0],
        ndim: array.ndim() as i32,
        dtype: DataType::of(array.dtype()),
        shape: lists,
        strides: lists.wrapping_add(array.ndim()),
        byte_offset: 0,
    };
    let head = head(tensor, Some(delete::<Head>));
    NonNull::from(Box::leak(Box::new(Lent {
        head,
        shape_and_strides,
        export,
    })))
    .cast()
}

impl Legacy {
    /// Lends an array until the deleter is called. It must be writable, since no flag says otherwise.
    pub fn new(export: Export) -> Result<NonNull<Self>> {
        ensure!(
            is_writable(export.array()),
            Value,
            "the array is read-only, which DLPack before 1.0 cannot express; share a copy"
        );
        let manager = std::ptr::null_mut();
        Ok(lend(export, |tensor, deleter| Self {
            tensor,
            manager,
            deleter,
        }))
    }
}

impl Versioned {
    /// Lends an array until the deleter is called. If it `is_copy`, nothing else refers to it.
    pub fn new(export: Export, is_copy: bool) -> NonNull<Self> {
        let flags = match (is_copy, is_writable(export.array())) {
            (true, _) => IS_COPIED,
            (false, true) => 0,
            (false, false) => IS_READ_ONLY,
        };
        lend(export, |tensor, deleter| Self {
            version: VERSION,
            manager: std::ptr::null_mut(),
            deleter,
            flags,
            tensor,
        })
    }
}

/// A tensor of either kind, from any library.
#[derive(Clone, Copy)]
pub enum Managed {
    /// From before version 1.0.
    Legacy(NonNull<Legacy>),
    /// From any later version.
    Versioned(NonNull<Versioned>),
}

impl Managed {
    /// The address of the structure.
    pub fn address(self) -> NonNull<c_void> {
        match self {
            Self::Legacy(it) => it.cast(),
            Self::Versioned(it) => it.cast(),
        }
    }

    /// Checks the tensor, and says where its elements are.
    ///
    /// # Safety
    ///
    /// The structure is as DLPack describes, and has not been deleted.
    pub unsafe fn region(self) -> Result<Region> {
        // SAFETY: our caller vouches that the pointer is to a live structure of this variant. Every
        // version starts with its number, which is checked before any other field is read.
        unsafe {
            let it = match self {
                Self::Legacy(it) => return it.as_ref().tensor.region(),
                Self::Versioned(it) => it.as_ptr(),
            };
            let ([major, minor], [known, _]) = ((*it).version, VERSION);
            ensure!(
                major == known,
                Value,
                "the tensor is of DLPack {major}.{minor}, and ndweave reads {known}.x"
            );
            let mut region = (*it).tensor.region()?;
            if (*it).flags & IS_READ_ONLY != 0 {
                region.ownership = Ownership::ReadOnly;
            } else if (*it).flags & IS_COPIED != 0 {
                region.ownership = Ownership::Exclusive;
            }
            Ok(region)
        }
    }

    /// Gives the tensor back to the library that made it.
    ///
    /// # Safety
    ///
    /// The structure is as DLPack describes. The caller owns the tensor, and nothing uses it afterwards.
    pub unsafe fn delete(self) {
        // SAFETY: our caller vouches that the structure is live, so its deleter can be read. DLPack
        // lets the owner call that once, and our caller is the owner and will not use it again.
        unsafe {
            let deleter = match self {
                Self::Legacy(it) => (*it.as_ptr()).deleter,
                Self::Versioned(it) => (*it.as_ptr()).deleter,
            };
            if let Some(deleter) = deleter {
                deleter(self.address().as_ptr());
            }
        }
    }
}
