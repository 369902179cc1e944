//! A `Job` is what a kernel or a primitive uses to queue its work: it compiles and loads modules,
//! packs arguments, launches kernels and lends scratch memory.

use std::ffi::CStr;
use std::sync::{LazyLock, Mutex, OnceLock};

use ndweave_kernel::{Backend, Memory, Serial, Threads, postponed};
use ndweave_layout::{DType, Result, ensure};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::cache::CACHE;
use crate::driver::blas::{Blas, Gemm, WORKSPACE_BYTES};
use crate::driver::{self, Current, LaunchGrid, Module};
use crate::pool::{self, DeviceBlock, with_room};
use crate::{Gpu, lock};

const PRELUDE: &str = include_str!("prelude.cu");
/// The most bytes of arguments that every driver and GPU can pass. The prelude has it too.
const ARGUMENT_BYTES: usize = 4096;
/// Room for longer ones. A kernel has at most a few hundred operands, of 32 strides each.
const SPILL_BYTES: usize = 1 << 20;

/// What a device has loaded so far. None of it is ever dropped.
#[derive(Default)]
pub struct Loaded {
    /// By their generated source, and the name of the template that follows it.
    modules: Mutex<FxHashMap<(String, &'static str), &'static Module>>,
    blas: OnceLock<Mutex<Blas>>,
    /// The address of the memory for arguments that are too long to pass, once it is needed.
    spill: Mutex<Option<u64>>,
}

/// A source file that needs some definitions before it.
pub struct Template {
    pub name: &'static str,
    pub text: &'static str,
    pub kernels: &'static [&'static CStr],
}

/// The fields of a kernel's struct, in order.
#[derive(Clone, Default)]
pub struct Args(SmallVec<[u64; 32]>);

impl Args {
    pub fn word(&mut self, word: u64) -> &mut Self {
        self.0.push(word);
        self
    }

    pub fn address(&mut self, address: *mut u8) -> &mut Self {
        self.word(address as u64)
    }

    pub fn size(&mut self, size: usize) -> &mut Self {
        self.word(size as u64)
    }

    pub fn strides(&mut self, strides: impl IntoIterator<Item = isize>) -> &mut Self {
        self.0.extend(strides.into_iter().map(|it| it as u64));
        self
    }

    /// The prelude's `Extent`: a length, and how to divide a number below 2³¹ by it with one
    /// multiplication (Granlund and Montgomery, 1994).
    pub fn extent(&mut self, length: usize) -> &mut Self {
        let divisor = (length as u64).clamp(1, 1 << 31);
        let shift = u64::from(divisor.next_power_of_two().ilog2());
        let magic = (((1 << shift) - divisor) << 32) / divisor + 1;
        self.size(length).word(shift << 32 | magic)
    }
}

/// Memory for the work that is being queued. It may be dropped as soon as that has been.
pub struct DeviceScratch(&'static Gpu, Memory);

impl DeviceScratch {
    pub fn address(&self) -> *mut u8 {
        self.1.address()
    }
}

impl Drop for DeviceScratch {
    fn drop(&mut self) {
        // SAFETY: `Job::scratch` took the memory from the pool, and it is released only after this.
        unsafe { DeviceBlock::of(&self.1) }.note(self.0.timeline.advance(), true);
    }
}

/// One call's use of a device, during which its context is current on this thread.
pub struct Job {
    pub gpu: &'static Gpu,
    may_block: bool,
    _current: Current,
}

impl Job {
    pub fn new(gpu: &'static Gpu, threads: &dyn Threads) -> Result<Self> {
        Ok(Self {
            gpu,
            may_block: threads.may_block(),
            _current: gpu.context.enter()?,
        })
    }

    /// Fails with [`postponed`] unless this thread may block. It is called before anything slow, and
    /// the work then runs again, so work must load its kernels before it changes an array in place.
    pub fn ensure_may_block(&self) -> Result<()> {
        self.may_block.then_some(()).ok_or_else(postponed)
    }

    pub fn scratch(&self, bytes: usize) -> Result<DeviceScratch> {
        Ok(DeviceScratch(
            self.gpu,
            pool::allocate(self.gpu, bytes, false)?,
        ))
    }

    pub fn module(&self, generated: String, template: &Template) -> Result<&'static Module> {
        let (modules, key) = (&self.gpu.loaded.modules, (generated, template.name));
        if let Some(&module) = lock(modules).get(&key) {
            return Ok(module);
        }
        self.ensure_may_block()?;
        let source = [PRELUDE, &key.0, template.text].join("\n");
        let compiler = &self.gpu.compiler;
        let entry = format!("{}\n{source}", compiler.identity());
        let image = match CACHE.as_ref().and_then(|cache| cache.get(&entry)) {
            Some(image) => image,
            None => (compiler.compile(&source))
                .inspect(|image| CACHE.iter().for_each(|cache| cache.put(&entry, image)))?,
        };
        // SAFETY: the compiler gave the image, now or under this very key and checksum.
        let module = with_room(self.gpu, || unsafe {
            Module::load(&image, template.kernels)
        })?;
        let mut modules = lock(modules);
        Ok(modules.entry(key).or_insert(Box::leak(Box::new(module))))
    }

    /// # Safety
    ///
    /// As for [`Module::launch`].
    pub unsafe fn launch(
        &self,
        (module, nth): (&Module, usize),
        grid: LaunchGrid,
        args: &Args,
    ) -> Result<()> {
        let (gpu, stream) = (self.gpu, self.gpu.timeline.stream);
        if size_of_val(&*args.0) <= ARGUMENT_BYTES {
            // SAFETY: the caller lays `args` out as the kernel's struct, with addresses that it may
            // touch, and they were just seen to be short enough to pass by value.
            return unsafe { module.launch(nth, grid, &args.0, stream) };
        }
        let bytes: Vec<_> = args.0.iter().flat_map(|word| word.to_ne_bytes()).collect();
        ensure!(
            bytes.len() <= SPILL_BYTES,
            Shape,
            "a kernel has too many operands and axes for a GPU"
        );
        let mut spill = lock(&gpu.loaded.spill);
        let address = match *spill {
            Some(address) => address,
            None => *spill.insert(with_room(gpu, || driver::allocate(SPILL_BYTES))?),
        };
        // SAFETY:
        // - The bytes fit, and are not pinned, so the driver has copied them when it returns.
        // - Only this stream touches the memory, and the lock keeps another upload from coming
        //   between this one and its kernel.
        // - A kernel whose struct is this long takes its address: see `Passed` in the prelude.
        // - The caller lays `args` out as that struct, with addresses that the kernel may touch.
        unsafe {
            stream.upload(&bytes, address as *mut u8)?;
            module.launch(nth, grid, &[address], stream)
        }
    }

    /// # Safety
    ///
    /// As for [`Blas::multiply`].
    pub unsafe fn multiply(&self, product: &Gemm) -> Result<()> {
        let (gpu, slot) = (self.gpu, &self.gpu.loaded.blas);
        let blas = match slot.get() {
            Some(blas) => blas,
            None => {
                self.ensure_may_block()?;
                // Creating the handle may report a lack of memory as some other failure.
                let new = || {
                    Blas::new(
                        gpu.timeline.stream,
                        gpu.context.capability,
                        gpu.allocate(WORKSPACE_BYTES, false)?,
                    )
                };
                let blas = new().or_else(|_| gpu.empty_cache().and_then(|()| new()))?;
                slot.get_or_init(|| Mutex::new(blas))
            }
        };
        // SAFETY: the caller gives float matrices in this device's memory, with `c` clear of the
        // others. The lock keeps other threads off the handle.
        unsafe { lock(blas).multiply(product) }
    }

    /// Waits for all that has been queued, and reads eight bytes.
    ///
    /// # Safety
    ///
    /// They are in this device's memory, and nothing else writes them.
    pub unsafe fn read(&self, address: *const u8) -> Result<u64> {
        let (timeline, mut bytes) = (&self.gpu.timeline, [0; 8]);
        self.ensure_may_block()?;
        timeline.finish(timeline.advance())?;
        // SAFETY: the caller gives eight bytes of device memory that nothing else writes, and all
        // work queued so far has just been waited for.
        unsafe { self.gpu.download(address, &mut bytes, &Serial)? };
        Ok(u64::from_ne_bytes(bytes))
    }
}

/// The prelude's name for the type that stores a dtype.
pub fn c_type(dtype: DType) -> &'static str {
    match dtype {
        DType::Bool | DType::U8 => "u8",
        DType::I8 => "i8",
        DType::I16 => "i16",
        DType::I32 => "i32",
        DType::I64 => "i64",
        DType::U16 | DType::F16 | DType::BF16 => "u16",
        DType::U32 => "u32",
        DType::U64 => "u64",
        DType::F32 => "f32",
        DType::F64 => "f64",
        other => unreachable!("the prelude has no type for {other}"),
    }
}

/// Defines `U` for counts and `I` for offsets. They have 32 bits, which is much quicker, unless
/// something reaches this far.
pub fn index_types(is_wide: bool) -> &'static str {
    match is_wide {
        true => "typedef u64 U;\ntypedef i64 I;\n",
        false => "typedef u32 U;\ntypedef i32 I;\n",
    }
}

/// Whether a count or an offset needs 64 bits. The margin is for the threads past the end.
pub fn is_wide(reach: usize) -> bool {
    // Lets the checks run the 64-bit kernels on small arrays.
    static ALWAYS: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("NDWEAVE_TEST_WIDE").is_some());
    reach > (1 << 31) - (1 << 24) || *ALWAYS
}
