//! The back end of `cpu_pinned`: the CPU, on memory that a GPU can copy without staging.

use std::any::Any;

use ndweave_kernel::{
    Backend, Epilogue, Executable, Memory, Primitive, Program, RawOperand, Rows, Threads,
};
use ndweave_layout::Result;

use super::{CPU, gpu};

pub(crate) struct Pinned;

impl Backend for Pinned {
    fn allocate(&self, bytes: usize, zeroed: bool) -> Result<Memory> {
        gpu::allocate_pinned(bytes, zeroed).map_or_else(|| CPU.allocate(bytes, zeroed), Ok)
    }

    fn compile(&self, program: &Program) -> Result<Box<dyn Executable>> {
        CPU.compile(program)
    }

    unsafe fn launch_rows(&self, rows: &Rows<'_>, threads: &dyn Threads) -> Result<()> {
        // SAFETY: the CPU needs the addresses that `Backend::launch_rows` describes to be in main
        // memory. Our caller has given them in pinned memory, which is main memory.
        unsafe { CPU.launch_rows(rows, threads) }
    }

    unsafe fn run(
        &self,
        primitive: &Primitive,
        inputs: &[RawOperand<'_>],
        outputs: &[RawOperand<'_>],
        epilogue: Option<&Epilogue<'_>>,
        threads: &dyn Threads,
    ) -> Result<()> {
        // SAFETY: the CPU needs the addresses that `Backend::run` describes to be in main
        // memory. Our caller has given them in pinned memory, which is main memory.
        unsafe { CPU.run(primitive, inputs, outputs, epilogue, threads) }
    }

    unsafe fn upload(&self, from: &[u8], to: *mut u8, threads: &dyn Threads) -> Result<()> {
        // SAFETY: the CPU needs the addresses that `Backend::upload` describes to be in main
        // memory. Our caller has given them in pinned memory, which is main memory.
        unsafe { CPU.upload(from, to, threads) }
    }

    unsafe fn download(&self, from: *const u8, to: &mut [u8], threads: &dyn Threads) -> Result<()> {
        // SAFETY: the CPU needs the addresses that `Backend::download` describes to be in main
        // memory. Our caller has given them in pinned memory, which is main memory.
        unsafe { CPU.download(from, to, threads) }
    }

    fn freeze(&'static self) -> Box<dyn Any> {
        CPU.freeze()
    }
}
