//! Binding a symbol to the caller's arrays, and running it.

use ndweave_array::autograd::GradReq;
use ndweave_mxnet::{Executor, Symbol};

use crate::ffi::*;
use crate::monitor::Hook;
use crate::returned::put_text;
use crate::symbol::symbol;

/// What an `ExecutorHandle` points to.
pub struct Bound {
    pub executor: Executor,
    pub symbol: Symbol,
    pub monitor: Hook,
}

impl Bound {
    pub fn new(executor: Executor, symbol: Symbol) -> Self {
        Self {
            executor,
            symbol,
            monitor: Hook::default(),
        }
    }
}

/// Binds arrays, in the order in which the symbol lists its variables. A gradient may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXExecutorBind(
    handle: SymbolHandle,
    dev_type: c_int,
    dev_id: c_int,
    count: u32,
    arguments: *mut NDArrayHandle,
    gradients: *mut NDArrayHandle,
    requests: *mut u32,
    num_states: u32,
    states: *mut NDArrayHandle,
    out: *mut ExecutorHandle,
) -> c_int {
    guard("MXExecutorBind", || {
        let symbol = symbol(handle)?;
        let owned = |handles, count| {
            Ok::<Vec<_>, Error>(arrays(handles, count)?.into_iter().cloned().collect())
        };
        let gradient = |(&handle, &request): (&NDArrayHandle, &u32)| {
            Ok(array(handle)
                .ok()
                .cloned()
                .zip(Some(grad_req(request)?))
                .filter(|it| it.1 != GradReq::Null))
        };
        let gradients = list(gradients, count)?
            .iter()
            .zip(list(requests, count)?)
            .map(gradient)
            .collect::<Result<Vec<_>>>()?;
        let (arguments, states) = (owned(arguments, count)?, owned(states, num_states)?);
        let executor = with_device(device(dev_type, dev_id)?, || {
            symbol.bind(&arguments, &gradients, &states)
        })?;
        give(out, Bound::new(executor, symbol))
    })
}

/// As `MXExecutorBind`. The whole graph runs on one device, whatever its groups.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXExecutorBindX(
    handle: SymbolHandle,
    dev_type: c_int,
    dev_id: c_int,
    _num_groups: u32,
    _groups: *mut *const c_char,
    _dev_types: *const c_int,
    _dev_ids: *const c_int,
    count: u32,
    arguments: *mut NDArrayHandle,
    gradients: *mut NDArrayHandle,
    requests: *mut u32,
    num_states: u32,
    states: *mut NDArrayHandle,
    out: *mut ExecutorHandle,
) -> c_int {
    MXExecutorBind(
        handle, dev_type, dev_id, count, arguments, gradients, requests, num_states, states, out,
    )
}

/// As `MXExecutorBindX`. An executor keeps no working memory, so there is none to share.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXExecutorBindEX(
    handle: SymbolHandle,
    dev_type: c_int,
    dev_id: c_int,
    _num_groups: u32,
    _groups: *mut *const c_char,
    _dev_types: *const c_int,
    _dev_ids: *const c_int,
    count: u32,
    arguments: *mut NDArrayHandle,
    gradients: *mut NDArrayHandle,
    requests: *mut u32,
    num_states: u32,
    states: *mut NDArrayHandle,
    _shared: ExecutorHandle,
    out: *mut ExecutorHandle,
) -> c_int {
    MXExecutorBind(
        handle, dev_type, dev_id, count, arguments, gradients, requests, num_states, states, out,
    )
}

/// Frees an executor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXExecutorFree(handle: ExecutorHandle) -> c_int {
    guard("MXExecutorFree", || free::<Bound>(handle))
}

/// Computes the outputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXExecutorForward(handle: ExecutorHandle, is_train: c_int) -> c_int {
    guard("MXExecutorForward", || {
        let Bound {
            executor, monitor, ..
        } = behind(handle)?;
        let outputs = monitor.with(|monitor| match monitor {
            Some(monitor) => executor.forward_monitored(is_train != 0, monitor),
            None => executor.forward(is_train != 0),
        });
        outputs.map(drop)
    })
}

/// Computes the gradients, from those of the first outputs. The others count as ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXExecutorBackward(
    handle: ExecutorHandle,
    count: u32,
    head_gradients: *mut NDArrayHandle,
) -> c_int {
    guard("MXExecutorBackward", || {
        behind::<Bound>(handle)?
            .executor
            .backward(&arrays(head_gradients, count)?)
    })
}

/// As `MXExecutorBackward`. Operators go by the mode of the forward pass.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXExecutorBackwardEx(
    handle: ExecutorHandle,
    count: u32,
    head_gradients: *mut NDArrayHandle,
    _is_train: c_int,
) -> c_int {
    MXExecutorBackward(handle, count, head_gradients)
}

/// New handles to the arrays that each forward pass overwrites.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXExecutorOutputs(
    handle: ExecutorHandle,
    count: *mut u32,
    out: *mut *mut NDArrayHandle,
) -> c_int {
    guard("MXExecutorOutputs", || {
        let outputs = behind::<Bound>(handle)?.executor.outputs();
        put(count, outputs.len() as u32)?;
        place(out)?.write(Returned::new(Slot::Arrays).arrays(outputs));
        Ok(())
    })
}

/// The symbol's JSON, and the memory in the outputs, in the words that `Module` looks for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXExecutorPrint(handle: ExecutorHandle, out: *mut *const c_char) -> c_int {
    guard("MXExecutorPrint", || {
        let Bound {
            executor, symbol, ..
        } = behind(handle)?;
        let bytes: usize = executor.outputs().iter().map(Array::nbytes).sum();
        put_text(
            out,
            &format!(
                "{}\nTotal {} MB allocated\nTotal 0 TempSpace resource requested\n",
                symbol.to_json(),
                bytes >> 20
            ),
        )
    })
}
