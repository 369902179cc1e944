//! Streams, events and copies.

use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUevent_flags, CUresult, CUstream_flags};
use ndweave_layout::Result;

use super::{Context, api, call, check};

/// A stream that is never destroyed, and never waits for another library's default stream.
#[derive(Clone, Copy)]
pub struct CudaStream(pub(super) sys::CUstream);

/// An event that is never destroyed, and keeps no time.
#[derive(Clone, Copy)]
pub struct Event(sys::CUevent);

// SAFETY: the driver's calls are thread-safe.
unsafe impl Send for CudaStream {}
// SAFETY: a stream is a handle that never changes, and the driver lets several threads queue on
// one.
unsafe impl Sync for CudaStream {}
// SAFETY: an event is a handle that any thread may record, query or wait for.
unsafe impl Send for Event {}

impl CudaStream {
    pub fn new() -> Result<Self> {
        let (mut stream, flags) = (null_mut(), CUstream_flags::CU_STREAM_NON_BLOCKING);
        // SAFETY: there is a place for the answer.
        unsafe { call!(cuStreamCreate(&mut stream, flags as u32))? };
        Ok(Self(stream))
    }

    /// Waits for all that is on the stream.
    pub fn finish(self) -> Result<()> {
        // SAFETY: the stream is alive.
        unsafe { call!(cuStreamSynchronize(self.0)) }
    }

    /// # Safety
    ///
    /// The bytes are in this device's memory, and only this stream touches them meanwhile.
    pub unsafe fn zero(self, to: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller gives `bytes` bytes of device memory that only this stream touches
        // until the fill has run.
        unsafe { call!(cuMemsetD8Async(to as u64, 0, bytes, self.0)) }
    }

    /// # Safety
    ///
    /// As for [`CudaStream::zero`]. If `from` is pinned, it stays as it is until the copy has finished.
    pub unsafe fn upload(self, from: &[u8], to: *mut u8) -> Result<()> {
        let (from, bytes) = (from.as_ptr().cast(), from.len());
        // SAFETY: the caller gives room for `from` in device memory that only this stream touches.
        // The driver has read pageable memory when it returns, and the caller keeps pinned memory
        // unchanged until the copy has run.
        unsafe { call!(cuMemcpyHtoDAsync_v2(to as u64, from, bytes, self.0)) }
    }

    /// # Safety
    ///
    /// `from` has enough bytes in this device's memory. Until the copy has finished, nothing writes
    /// them or touches `to`.
    pub unsafe fn download(self, from: *const u8, to: &mut [u8]) -> Result<()> {
        let (bytes, to) = (to.len(), to.as_mut_ptr().cast());
        // SAFETY: the copy may outlast this call and its borrow of `to`. The caller gives enough
        // bytes at `from`, and waits for the stream before either end is used again.
        unsafe { call!(cuMemcpyDtoHAsync_v2(to, from as u64, bytes, self.0)) }
    }

    /// # Safety
    ///
    /// As for [`CudaStream::download`], with each address in the memory of its context.
    pub unsafe fn copy_between(
        self,
        (source, from): (Context, *const u8),
        (target, to): (Context, *mut u8),
        bytes: usize,
    ) -> Result<()> {
        let (source, target) = (source.handle, target.handle);
        // SAFETY: the caller gives `bytes` bytes at each address, in the memory of the context
        // beside it, and waits for the stream before either end is used again.
        unsafe {
            call!(cuMemcpyPeerAsync(
                to as u64,
                target,
                from as u64,
                source,
                bytes,
                self.0
            ))
        }
    }
}

impl Event {
    pub fn new() -> Result<Self> {
        let (mut event, flags) = (null_mut(), CUevent_flags::CU_EVENT_DISABLE_TIMING);
        // SAFETY: there is a place for the answer.
        unsafe { call!(cuEventCreate(&mut event, flags as u32))? };
        Ok(Self(event))
    }

    /// Makes the event stand for all that is on the stream so far.
    pub fn record(self, stream: CudaStream) -> Result<()> {
        // SAFETY: both are alive.
        unsafe { call!(cuEventRecord(self.0, stream.0)) }
    }

    pub fn has_happened(self) -> Result<bool> {
        // SAFETY: the event is alive.
        match unsafe { (api().cuEventQuery)(self.0) } {
            CUresult::CUDA_ERROR_NOT_READY => Ok(false),
            status => check(status, "a kernel").map(|()| true),
        }
    }
}
