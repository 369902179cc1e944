//! NVRTC, which turns a kernel's source into code for one kind of GPU.

use std::ffi::{CString, c_int};
use std::ptr::{null, null_mut};

use cudarc::nvrtc::sys::{self, nvrtcResult};
use ndweave_layout::{Result, ensure, error};

use super::libraries::Wanted;

const NVRTC: Wanted = Wanted {
    title: "NVRTC",
    name: "nvrtc",
    package: "cuda_nvrtc",
    companion: "libnvrtc-builtins.so.",
    is_present: sys::is_culib_present,
};

/// Without contraction, each operation rounds on its own, so fusing changes no bits.
const OPTIONS: [&str; 3] = [
    "--std=c++17",
    "--device-as-default-execution-space",
    "--fmad=false",
];

pub struct Compiler {
    options: Vec<String>,
    version: (c_int, c_int),
    /// Whether NVRTC knows this very GPU. If not, the driver finishes code for an older one.
    is_native: bool,
}

fn check(status: nvrtcResult) -> Result<()> {
    let is_fine = status == nvrtcResult::NVRTC_SUCCESS;
    ensure!(is_fine, Device, "NVRTC failed with {status:?}");
    Ok(())
}

struct Program(sys::nvrtcProgram);

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: it was created, and is not used again.
        unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
    }
}

type Size = unsafe fn(sys::nvrtcProgram, *mut usize) -> nvrtcResult;
type Contents = unsafe fn(sys::nvrtcProgram, *mut std::ffi::c_char) -> nvrtcResult;

impl Program {
    /// # Safety
    ///
    /// `size` tells how much `contents` writes.
    unsafe fn get(&self, size: Size, contents: Contents) -> Result<Vec<u8>> {
        let mut length = 0;
        // SAFETY: the caller's promise.
        unsafe {
            check(size(self.0, &mut length))?;
            let mut bytes = vec![0u8; length];
            check(contents(self.0, bytes.as_mut_ptr().cast())).map(|()| bytes)
        }
    }
}

impl Compiler {
    pub fn new(capability: c_int) -> Result<Self> {
        NVRTC.find()?;
        let (mut version, mut count) = ((0, 0), 0);
        // SAFETY: the library is there, and each call has room for its answers.
        let known = unsafe {
            check(sys::nvrtcVersion(&mut version.0, &mut version.1))?;
            check(sys::nvrtcGetNumSupportedArchs(&mut count))?;
            let mut known = vec![0; count as usize];
            check(sys::nvrtcGetSupportedArchs(known.as_mut_ptr())).map(|()| known)?
        };
        let (major, driver) = (version.0, super::start()?.version);
        ensure!(
            major <= driver,
            Device,
            "NVRTC is of CUDA {major}, and the driver only of CUDA {driver}; update the driver, or \
             take that NVRTC out of the library path and run `pip install ndweave[cuda]`"
        );
        let target = known.into_iter().filter(|&it| it <= capability).max();
        let target = target.ok_or_else(|| {
            let (high, low) = (capability / 10, capability % 10);
            error!(
                Device,
                "compute capability {high}.{low} is too old for CUDA {major}"
            )
        })?;
        let is_native = target == capability;
        let kind = if is_native { "sm" } else { "compute" };
        let mut options = vec![format!("--gpu-architecture={kind}_{target}")];
        options.extend(OPTIONS.map(String::from));
        Ok(Self {
            options,
            version,
            is_native,
        })
    }

    /// All that the code depends on, beside its source.
    pub fn identity(&self) -> String {
        format!("{:?} {}", self.version, self.options.join(" "))
    }

    pub fn compile(&self, source: &str) -> Result<Vec<u8>> {
        let terminated = |text: &str| CString::new(text).expect("generated text has no NUL");
        let options: Vec<_> = self.options.iter().map(|it| terminated(it)).collect();
        let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (source, name, mut handle) = (terminated(source), c"ndweave.cu", null_mut());
        // SAFETY: the strings outlive the calls, and each size goes with its contents.
        unsafe {
            let (text, name) = (source.as_ptr(), name.as_ptr());
            check(sys::nvrtcCreateProgram(
                &mut handle,
                text,
                name,
                0,
                null(),
                null(),
            ))?;
            let program = Program(handle);
            let status = sys::nvrtcCompileProgram(handle, pointers.len() as _, pointers.as_ptr());
            if let Err(error) = check(status) {
                let log = program.get(sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog)?;
                let log = String::from_utf8_lossy(&log);
                return Err(error!(Device, "{error}:\n{}", log.trim_end_matches('\0')));
            }
            match self.is_native {
                true => program.get(sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN),
                false => program.get(sys::nvrtcGetPTXSize, sys::nvrtcGetPTX),
            }
        }
    }
}
