//! A caller's own work, in order with the work on arrays.

use std::cell::Cell;

use ndweave_array::Task;

use crate::ffi::*;
use crate::process::is_shutting_down;

/// A caller's context, which is released when this is dropped.
pub struct ClientContext(pub *mut c_void, pub NDWRelease);

// SAFETY: the pointer is only handed back to the client's functions. Each call that takes a context
// documents that those may run on any thread, so the client has to allow for that.
unsafe impl Send for ClientContext {}

impl Drop for ClientContext {
    fn drop(&mut self) {
        if let Some(release) = self.1.filter(|_| !is_shutting_down()) {
            // SAFETY: the client gave this function for this context, which it keeps valid until the
            // release. Only this drop releases it, so that happens once.
            unsafe { release(self.0) }
        }
    }
}

thread_local!(static IS_IN_TASK: Cell<bool> = const { Cell::new(false) });

/// Whether this thread is running a client's task. Such a task already has access to its arrays,
/// and would deadlock if it waited for them.
pub fn is_in_task() -> bool {
    IS_IN_TASK.get()
}

struct Var(Array);

/// What orders the work on an array's memory. It keeps that memory alive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NDWNDArrayGetVar(handle: NDArrayHandle, out: *mut NDWVarHandle) -> c_int {
    guard("NDWNDArrayGetVar", || {
        let array = array(handle)?;
        ndweave_array::check_usable(array)?;
        give(out, Var(array.clone()))
    })
}

/// Frees a handle, which may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NDWVarFree(handle: NDWVarHandle) -> c_int {
    guard("NDWVarFree", || free::<Var>(handle))
}

/// Queues `work`, to run on any thread after the earlier work on these variables and before the
/// later work. It may call `MXNDArrayGetData` on their arrays. If it fails, so does the next wait for
/// what it writes, which then has its old values. `release`, unless it is null, gets `context` once,
/// whether or not `work` has run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NDWPushTask(
    work: NDWTask,
    context: *mut c_void,
    release: NDWRelease,
    num_reads: c_int,
    reads: *const NDWVarHandle,
    num_writes: c_int,
    writes: *const NDWVarHandle,
) -> c_int {
    guard("NDWPushTask", || {
        let context = ClientContext(context, release);
        let work = work.ok_or_else(null)?;
        let (mut task, mut held) = (Task::new("task"), Vec::<Array>::new());
        let written = list(writes, num_writes)?.iter().map(|&it| (it, true));
        for (handle, is_written) in
            written.chain(list(reads, num_reads)?.iter().map(|&it| (it, false)))
        {
            let Var(array) = behind(handle)?;
            ensure!(
                array.device().is_host(),
                Device,
                "a task cannot reach an array on {}",
                array.device()
            );
            // Views of one buffer have one variable.
            if !held.iter().any(|it| it.shares_buffer(array)) {
                let is_other_view = |&it: &NDWVarHandle| {
                    behind(it)
                        .is_ok_and(|Var(it)| it.shares_buffer(array) && !it.is_same_view(array))
                };
                task = match is_written {
                    false => task.read(array),
                    // Should the task fail, what it wrote through any of them has to be undone.
                    true if list(writes, num_writes)?.iter().any(is_other_view) => {
                        task.write(&ndweave_array::whole_buffer(array)?)
                    }
                    true => task.write(array),
                };
            }
            held.push(array.clone());
        }
        task.push(move |_, _| {
            let (context, _held) = (&context, &held);
            let was_in_task = IS_IN_TASK.replace(true);
            let failure = work(context.0);
            IS_IN_TASK.set(was_in_task);
            if failure.is_null() {
                Ok(())
            } else {
                Err(error!(Task, "{}", text(failure)?))
            }
        })
    })
}
