//! Loading compiled kernels and launching them.

use std::ffi::{CStr, c_void};
use std::ptr::{null_mut, without_provenance_mut};

use cudarc::driver::sys;
use ndweave_layout::{Result, ensure};
use smallvec::SmallVec;

use super::{CudaStream, call};

/// The kernels of one source, which are never unloaded. Each takes one struct of 8-byte fields.
pub struct Module(SmallVec<[sys::CUfunction; 2]>);

// SAFETY: the driver's calls are thread-safe.
unsafe impl Send for Module {}
// SAFETY: the function handles never change after loading, and the driver lets several threads
// launch one at once.
unsafe impl Sync for Module {}

/// The blocks of a launch, and how the threads of each are arranged.
#[derive(Clone, Copy)]
pub struct LaunchGrid {
    pub blocks: [usize; 2],
    /// Their product is [`LaunchGrid::THREADS`].
    pub threads: [usize; 2],
}

impl LaunchGrid {
    /// In every block of every kernel. The sources call it `THREADS` too.
    pub const THREADS: usize = 256;
    const MOST_BLOCKS: [usize; 2] = [i32::MAX as usize, u16::MAX as usize];

    pub fn of_blocks(blocks: usize) -> Self {
        Self {
            blocks: [blocks, 1],
            threads: [Self::THREADS, 1],
        }
    }

    /// At least this many threads, in a line.
    pub fn of_threads(threads: usize) -> Self {
        Self::of_blocks(threads.div_ceil(Self::THREADS))
    }
}

impl Module {
    /// # Safety
    ///
    /// `image` is just what the compiler gave.
    pub unsafe fn load(image: &[u8], kernels: &[&CStr]) -> Result<Self> {
        // An ELF image is read in place, so it has to be aligned.
        let mut words = vec![0u64; image.len() / 8 + 1];
        let (mut module, mut functions) = (null_mut(), SmallVec::new());
        // SAFETY: `words` has room for the image, and each call gets a place for its answer.
        unsafe {
            let aligned = words.as_mut_ptr().cast::<u8>();
            aligned.copy_from_nonoverlapping(image.as_ptr(), image.len());
            call!(cuModuleLoadData(&mut module, aligned.cast()))?;
            for name in kernels {
                let mut function = null_mut();
                call!(cuModuleGetFunction(&mut function, module, name.as_ptr()))?;
                functions.push(function);
            }
        }
        Ok(Self(functions))
    }

    /// Queues the `nth` kernel.
    ///
    /// # Safety
    ///
    /// `words` are the kernel's struct, and with them it stays inside memory that it may touch.
    pub unsafe fn launch(
        &self,
        nth: usize,
        grid: LaunchGrid,
        words: &[u64],
        on: CudaStream,
    ) -> Result<()> {
        ensure!(
            (0..2).all(|axis| grid.blocks[axis] <= LaunchGrid::MOST_BLOCKS[axis]),
            Shape,
            "{:?} blocks of threads are too many for a GPU; use smaller shapes",
            grid.blocks
        );
        let [blocks, threads] = [grid.blocks, grid.threads].map(|it| it.map(|count| count as u32));
        let mut bytes = size_of_val(words);
        // `cuda.h` has these keys only as macros: BUFFER_POINTER, BUFFER_SIZE and END.
        let mut extra: [*mut c_void; 5] = [
            without_provenance_mut(1),
            words.as_ptr().cast_mut().cast(),
            without_provenance_mut(2),
            (&raw mut bytes).cast(),
            null_mut(),
        ];
        // SAFETY: the kernel reads `words` as its struct and follows the addresses in it; the
        // caller lays them out so, with addresses that it may touch. The grid was checked above,
        // and the driver copies the words before it returns.
        unsafe {
            call!(cuLaunchKernel(
                self.0[nth],
                blocks[0],
                blocks[1],
                1,
                threads[0],
                threads[1],
                1,
                0,
                on.0,
                null_mut(),
                extra.as_mut_ptr(),
            ))
        }
    }
}
