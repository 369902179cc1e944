//! The Predict API: a trained model, with floats in and out.

mod lists;
mod session;

use std::mem::MaybeUninit;

use session::{Model, Session};

use crate::array::copy_into;
use crate::ffi::*;

/// Loads a model from its JSON and the contents of its parameter file, for inputs of these shapes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXPredCreate(
    json: *const c_char,
    parameters: *const c_void,
    size: c_int,
    dev_type: c_int,
    dev_id: c_int,
    count: u32,
    keys: *mut *const c_char,
    offsets: *const u32,
    extents: *const u32,
    out: *mut PredictorHandle,
) -> c_int {
    MXPredCreatePartialOut(
        json,
        parameters,
        size,
        dev_type,
        dev_id,
        count,
        keys,
        offsets,
        extents,
        0,
        std::ptr::null_mut(),
        out,
    )
}

/// As `MXPredCreate`, with the outputs of the named nodes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXPredCreatePartialOut(
    json: *const c_char,
    parameters: *const c_void,
    size: c_int,
    dev_type: c_int,
    dev_id: c_int,
    count: u32,
    keys: *mut *const c_char,
    offsets: *const u32,
    extents: *const u32,
    num_outputs: u32,
    outputs: *mut *const c_char,
    out: *mut PredictorHandle,
) -> c_int {
    guard("MXPredCreatePartialOut", || {
        let model = Model::new(
            json,
            list(parameters.cast(), size)?,
            device(dev_type, dev_id)?,
            &texts(outputs, num_outputs)?,
            &[],
        )?;
        give(out, Session::new(&model, count, keys, offsets, extents)?)
    })
}

/// As `MXPredCreate`, with dtypes for some inputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXPredCreateEx(
    json: *const c_char,
    parameters: *const c_void,
    size: c_int,
    dev_type: c_int,
    dev_id: c_int,
    count: u32,
    keys: *mut *const c_char,
    offsets: *const u32,
    extents: *const u32,
    num_dtypes: u32,
    dtype_keys: *mut *const c_char,
    dtypes: *const c_int,
    out: *mut PredictorHandle,
) -> c_int {
    guard("MXPredCreateEx", || {
        let codes = texts(dtype_keys, num_dtypes)?
            .into_iter()
            .zip(list(dtypes, num_dtypes)?);
        let dtypes = codes
            .map(|(key, &code)| Ok((key, dtype(code)?)))
            .collect::<Result<Vec<_>>>()?;
        let model = Model::new(
            json,
            list(parameters.cast(), size)?,
            device(dev_type, dev_id)?,
            &[],
            &dtypes,
        )?;
        give(out, Session::new(&model, count, keys, offsets, extents)?)
    })
}

/// As `MXPredCreate`, with a handle for each thread. They share the parameters.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXPredCreateMultiThread(
    json: *const c_char,
    parameters: *const c_void,
    size: c_int,
    dev_type: c_int,
    dev_id: c_int,
    count: u32,
    keys: *mut *const c_char,
    offsets: *const u32,
    extents: *const u32,
    num_threads: c_int,
    out: *mut PredictorHandle,
) -> c_int {
    guard("MXPredCreateMultiThread", || {
        let model = Model::new(
            json,
            list(parameters.cast(), size)?,
            device(dev_type, dev_id)?,
            &[],
            &[],
        )?;
        // All are made before any is given, so that a failure leaves the caller nothing to free.
        let places = list_mut(out.cast::<MaybeUninit<PredictorHandle>>(), num_threads)?;
        let new = |_| Session::new(&model, count, keys, offsets, extents);
        let sessions = (0..places.len()).map(new).collect::<Result<Vec<_>>>()?;
        let mut pairs = places.iter_mut().zip(sessions);
        pairs.try_for_each(|(place, session)| give(place.as_mut_ptr(), session))
    })
}

/// A new handle on the same model, for inputs of other shapes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXPredReshape(
    count: u32,
    keys: *mut *const c_char,
    offsets: *const u32,
    extents: *const u32,
    handle: PredictorHandle,
    out: *mut PredictorHandle,
) -> c_int {
    guard("MXPredReshape", || {
        give(
            out,
            Session::new(
                &behind::<Session>(handle)?.model,
                count,
                keys,
                offsets,
                extents,
            )?,
        )
    })
}

/// Frees a handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXPredFree(handle: PredictorHandle) -> c_int {
    guard("MXPredFree", || free::<Session>(handle))
}

/// Sets an input from `size` floats.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXPredSetInput(
    handle: PredictorHandle,
    key: *const c_char,
    data: *const f32,
    size: u32,
) -> c_int {
    guard("MXPredSetInput", || {
        let input = behind::<Session>(handle)?.input(text(key)?)?;
        copy_into(input, &Array::from_slice(list(data, size)?, input.shape())?)
    })
}

/// Computes the outputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXPredForward(handle: PredictorHandle) -> c_int {
    guard("MXPredForward", || {
        let session = behind_mut::<Session>(handle)?;
        let predictor = &session.model.predictor;
        let inputs = predictor
            .inputs()
            .iter()
            .map(|key| session.input(key))
            .collect::<Result<Vec<_>>>()?;
        session.results = Some(predictor.predict(&inputs)?);
        Ok(())
    })
}

/// Step 0 is the whole of `MXPredForward`, and leaves no others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXPredPartialForward(
    handle: PredictorHandle,
    step: c_int,
    steps_left: *mut c_int,
) -> c_int {
    match guard("MXPredPartialForward", || {
        behind::<Session>(handle).and_then(|_| put(steps_left, 0))
    }) {
        0 if step == 0 => MXPredForward(handle),
        status => status,
    }
}

fn extents(shape: &[usize]) -> Result<Vec<u32>> {
    shape.iter().map(|&extent| narrow(extent as i64)).collect()
}

/// An output's shape. One that depends on the data is known after `MXPredForward`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXPredGetOutputShape(
    handle: PredictorHandle,
    index: u32,
    out: *mut *mut u32,
    ndim: *mut u32,
) -> c_int {
    guard("MXPredGetOutputShape", || {
        let session = behind::<Session>(handle)?;
        let inferred = session.output(index)?.shape.known();
        let shape = session
            .results
            .as_ref()
            .map(|it| it[index as usize].shape())
            .or(inferred.as_deref());
        let shape = shape.ok_or_else(|| {
            error!(
                Shape,
                "the shape of output {index} is unknown before MXPredForward"
            )
        })?;
        put(ndim, shape.len() as u32)?;
        put(out, Returned::new(Slot::Shape).list(extents(shape)?))
    })
}

/// The code of an output's dtype.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXPredGetOutputType(
    handle: PredictorHandle,
    index: u32,
    out: *mut c_int,
) -> c_int {
    guard("MXPredGetOutputType", || {
        put(
            out,
            dtype_code(
                behind::<Session>(handle)?
                    .output(index)?
                    .dtype
                    .or(Some(DType::F32)),
            ),
        )
    })
}

/// Waits for an output, and copies it out as `size` floats.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXPredGetOutput(
    handle: PredictorHandle,
    index: u32,
    data: *mut f32,
    size: u32,
) -> c_int {
    guard("MXPredGetOutput", || {
        let session = behind::<Session>(handle)?;
        session.output(index)?;
        let results = session
            .results
            .as_ref()
            .ok_or_else(|| error!(Value, "call MXPredForward first"))?;
        results[index as usize]
            .clone()
            .into_dtype(DType::F32)?
            .copy_to_slice(list_mut(data, size)?)
    })
}
