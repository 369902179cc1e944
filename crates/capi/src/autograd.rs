//! Recording, and backward passes.

use std::ptr::null_mut;

use ndweave_array::autograd::{self, Backward};
use ndweave_mxnet::Symbol;

use crate::array::put_array;
use crate::ffi::*;
use crate::symbol::put_symbol;

/// Switches recording for this thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXAutogradSetIsRecording(is_on: c_int, previous: *mut c_int) -> c_int {
    guard("MXAutogradSetIsRecording", || {
        place(previous)?.write(autograd::set_recording(is_on != 0).into());
        Ok(())
    })
}

/// Switches training for this thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXAutogradSetIsTraining(is_on: c_int, previous: *mut c_int) -> c_int {
    guard("MXAutogradSetIsTraining", || {
        place(previous)?.write(autograd::set_training(is_on != 0).into());
        Ok(())
    })
}

/// Whether this thread records.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXAutogradIsRecording(out: *mut bool) -> c_int {
    guard("MXAutogradIsRecording", || {
        put(out, autograd::is_recording())
    })
}

/// Whether this thread trains.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXAutogradIsTraining(out: *mut bool) -> c_int {
    guard("MXAutogradIsTraining", || put(out, autograd::is_training()))
}

/// Makes arrays variables, each with a request and an array for its gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXAutogradMarkVariables(
    count: u32,
    variables: *mut NDArrayHandle,
    requests: *mut u32,
    gradients: *mut NDArrayHandle,
) -> c_int {
    guard("MXAutogradMarkVariables", || {
        let pairs = arrays(variables, count)?
            .into_iter()
            .zip(arrays(gradients, count)?);
        pairs
            .zip(list(requests, count)?)
            .try_for_each(|((variable, gradient), &request)| {
                variable.mark_variable(gradient, grad_req(request)?)
            })
    })
}

/// A backward pass from heads whose gradients are ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXAutogradComputeGradient(count: u32, heads: *mut NDArrayHandle) -> c_int {
    MXAutogradBackward(count, heads, null_mut(), 0)
}

/// A backward pass. `head_gradients`, or any of them, may be null, which stands for ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXAutogradBackward(
    count: u32,
    heads: *mut NDArrayHandle,
    head_gradients: *mut NDArrayHandle,
    retain_graph: c_int,
) -> c_int {
    MXAutogradBackwardEx(
        count,
        heads,
        head_gradients,
        0,
        null_mut(),
        retain_graph,
        0,
        1,
        null_mut(),
        null_mut(),
    )
}

/// As `MXAutogradBackward`. Given variables, it returns their gradients in new arrays.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXAutogradBackwardEx(
    count: u32,
    heads: *mut NDArrayHandle,
    head_gradients: *mut NDArrayHandle,
    num_variables: u32,
    variables: *mut NDArrayHandle,
    retain_graph: c_int,
    create_graph: c_int,
    is_train: c_int,
    gradients: *mut *mut NDArrayHandle,
    storages: *mut *mut c_int,
) -> c_int {
    guard("MXAutogradBackwardEx", || {
        let mut pass = Backward::new()
            .retain_graph(retain_graph != 0)
            .create_graph(create_graph != 0)
            .train_mode(is_train != 0);
        let given = list(
            head_gradients,
            if head_gradients.is_null() { 0 } else { count },
        )?;
        for (at, head) in arrays(heads, count)?.into_iter().enumerate() {
            pass = match given.get(at).filter(|it| !it.is_null()) {
                Some(&gradient) => pass.head_with_grad(head, array(gradient)?),
                None => pass.head(head),
            };
        }
        if num_variables == 0 {
            return pass.run();
        }
        let (gradients, storages) = (place(gradients)?, place(storages)?);
        let results = pass.grad(&arrays(variables, num_variables)?)?;
        let mut returned = Returned::new(Slot::Arrays);
        storages.write(returned.list(results.iter().map(storage_code).collect()));
        gradients.write(returned.arrays(results));
        Ok(())
    })
}

/// The recorded calls that made an array, as a symbol.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXAutogradGetSymbol(
    handle: NDArrayHandle,
    out: *mut SymbolHandle,
) -> c_int {
    guard("MXAutogradGetSymbol", || {
        put_symbol(out, Symbol::recorded(array(handle)?)?)
    })
}

/// A variable's gradient, or null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayGetGrad(handle: NDArrayHandle, out: *mut NDArrayHandle) -> c_int {
    guard("MXNDArrayGetGrad", || match array(handle)?.grad() {
        Some(gradient) => put_array(out, gradient),
        None => put(out, null_mut()),
    })
}

/// Whether a backward pass has written the gradient since the flag was cleared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayGetGradState(handle: NDArrayHandle, out: *mut c_int) -> c_int {
    guard("MXNDArrayGetGradState", || {
        put(out, array(handle)?.has_fresh_grad().into())
    })
}

/// Sets the flag that `MXNDArrayGetGradState` reads.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArraySetGradState(handle: NDArrayHandle, is_fresh: c_int) -> c_int {
    guard("MXNDArraySetGradState", || {
        array(handle)?.set_fresh_grad(is_fresh != 0)
    })
}
