//! A client's gradient for results that it has computed itself.

use ndweave_array::autograd;

use super::{Callbacks, WRITE, call};
use crate::array::Held;
use crate::ffi::*;

/// Records outputs that the caller has computed, with callbacks for `backward` and `delete`.
/// The handles that `backward` gets are its to free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXCustomFunctionRecord(
    num_inputs: c_int,
    inputs: *mut NDArrayHandle,
    num_outputs: c_int,
    outputs: *mut NDArrayHandle,
    callbacks: *mut MXCallbackList,
) -> c_int {
    guard("MXCustomFunctionRecord", || {
        let callbacks = Callbacks::new(behind(callbacks.cast())?, 1)?;
        let inputs = arrays(inputs, num_inputs)?;
        let mut results: Vec<_> = arrays(outputs, num_outputs)?.into_iter().cloned().collect();
        let models: Vec<_> = inputs
            .iter()
            .map(|it| (it.shape().to_vec(), it.dtype(), it.device()))
            .collect();
        let backward = move |output_grads: &[Array], _: &[Array]| {
            let gradients = models
                .iter()
                .map(|(shape, dtype, device)| with_device(*device, || Array::zeros(shape, *dtype)))
                .collect::<Result<Vec<_>>>()?;
            let mut handles: Vec<_> = output_grads
                .iter()
                .chain(&gradients)
                .cloned()
                .map(new_handle)
                .collect();
            let requests = vec![WRITE; gradients.len()];
            call!(callbacks, 0, "backward", num_outputs => c_int, num_inputs => c_int, handles.as_mut_ptr() => *mut NDArrayHandle, requests.as_ptr() => *const c_int, autograd::is_training().into() => c_int);
            Ok(gradients.into_iter().map(Some).collect())
        };
        autograd::record_function(&inputs, &mut results, &[], Box::new(backward))?;
        for (&handle, result) in list(outputs, num_outputs)?.iter().zip(results) {
            behind_mut::<Held>(handle)?.array = result;
        }
        Ok(())
    })
}
