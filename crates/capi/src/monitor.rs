//! A client's callbacks for the values of a graph. Each value comes as a new handle, which is theirs.

use std::sync::{Mutex, PoisonError};

use ndweave_mxnet::Monitor;

use crate::executor::Bound;
use crate::ffi::*;
use crate::invoke::Plan;

#[derive(Clone, Copy)]
enum Callback {
    /// With the client's own pointer.
    Executor(
        unsafe extern "C" fn(*const c_char, NDArrayHandle, *mut c_void),
        *mut c_void,
    ),
    Plan(unsafe extern "C" fn(*const c_char, *const c_char, NDArrayHandle)),
}

/// The callback that has been set, if any, and whether it sees inputs too.
#[derive(Default)]
pub struct Hook(Mutex<Option<(Callback, bool)>>);

impl Hook {
    fn set(&self, callback: Option<Callback>, sees_inputs: bool) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = callback.zip(Some(sees_inputs));
    }

    /// Calls `run` with the monitor, if there is one.
    pub unsafe fn with<R>(&self, run: impl FnOnce(Option<&Monitor<'_>>) -> R) -> R {
        let set = *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let Some((function, sees_inputs)) = set else {
            return run(None);
        };
        let callback = &|name: &str, operator: &str, value| {
            let (name, value) = (c_string(name), new_handle(value));
            match function {
                Callback::Executor(call, own) => call(name.as_ptr(), value, own),
                Callback::Plan(call) => call(name.as_ptr(), c_string(operator).as_ptr(), value),
            }
            Ok(())
        };
        run(Some(&Monitor {
            callback,
            sees_inputs,
        }))
    }
}

/// Has each forward pass call `callback` with the name and a new handle of each node's results.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXExecutorSetMonitorCallback(
    handle: ExecutorHandle,
    callback: ExecutorMonitorCallback,
    own: *mut c_void,
) -> c_int {
    MXExecutorSetMonitorCallbackEX(handle, callback, own, false)
}

/// As `MXExecutorSetMonitorCallback`. With `monitor_all`, it sees each node's inputs first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXExecutorSetMonitorCallbackEX(
    handle: ExecutorHandle,
    callback: ExecutorMonitorCallback,
    own: *mut c_void,
    monitor_all: bool,
) -> c_int {
    guard("MXExecutorSetMonitorCallbackEX", || {
        let callback = callback.map(|call| Callback::Executor(call, own));
        behind::<Bound>(handle).map(|it| it.monitor.set(callback, monitor_all))
    })
}

/// As `MXExecutorSetMonitorCallbackEX`, for a plan. The callback also gets the operator's name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXCachedOpRegisterOpHook(
    handle: NDArrayHandle,
    callback: CachedOpMonitorCallback,
    monitor_all: bool,
) -> c_int {
    guard("MXCachedOpRegisterOpHook", || {
        behind::<Plan>(handle).map(|it| it.monitor.set(callback.map(Callback::Plan), monitor_all))
    })
}
