//! Keeping daemon threads from aborting a process that is about to end.
//!
//! While the interpreter shuts down, it ends any other thread that asks for the GIL. glibc does
//! that by unwinding the stack, which aborts if the thread is in Python code that Rust has called.
//! So such a thread is put to sleep instead, as Python itself does from 3.14.

/// Protects this thread for the rest of its life.
#[inline]
pub fn protect_thread() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    glibc::protect_thread();
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::cell::Cell;
    use std::ffi::c_void;
    use std::time::Duration;

    /// Room for a `struct _pthread_cleanup_buffer`. The routine is the first field.
    type Cleanup = [usize; 4];

    unsafe extern "C" {
        fn _pthread_cleanup_push(
            cleanup: *mut Cleanup,
            routine: extern "C" fn(*mut c_void),
            argument: *mut c_void,
        );
    }

    // glibc runs a routine when unwinding passes its buffer, so one that is not on the stack runs
    // first.
    thread_local!(static CLEANUP: Cell<Cleanup> = const { Cell::new([0; 4]) });

    #[inline]
    pub fn protect_thread() {
        CLEANUP.with(|cleanup| {
            if cleanup.get()[0] == 0 {
                // SAFETY: glibc keeps both pointers until the thread ends, so both must stay valid
                // until then. The buffer is a thread-local with no destructor, which only glibc
                // writes to, and the routine is in an extension module, which Python never unloads.
                unsafe {
                    _pthread_cleanup_push(cleanup.as_ptr(), sleep_if_late, std::ptr::null_mut())
                };
            }
        });
    }

    extern "C" fn sleep_if_late(_: *mut c_void) {
        // SAFETY: this thread may not have the GIL, and the interpreter may be gone.
        // `Py_IsInitialized` needs neither, since it only reads a global flag.
        if unsafe { pyo3::ffi::Py_IsInitialized() } == 0 {
            loop {
                std::thread::sleep(Duration::MAX);
            }
        }
    }
}
