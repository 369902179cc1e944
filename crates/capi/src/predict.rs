//! The Predict API: a trained model, with floats in and out.

use std::sync::Arc;

use ndweave_mxnet::{Meta, Predictor, Symbol};

use crate::array::copy_into;
use crate::ffi::*;
use crate::files::names_and_arrays;
use crate::infer::{packed_shapes, shaped};

type Names = *const *const c_char;

struct Model {
    predictor: Predictor,
    symbol: Symbol,
    /// The parameters' shapes and dtypes, and the dtypes that the caller has chosen.
    known: Vec<(String, Meta)>,
    device: Device,
}

/// What a `PredictorHandle` points to: a model, with arrays for inputs of certain shapes.
struct Session {
    model: Arc<Model>,
    inputs: Vec<(String, Array)>,
    outputs: Vec<Meta>,
    results: Option<Vec<Array>>,
}

impl Model {
    /// Without `outputs`, those of the symbol are computed.
    unsafe fn new(
        json: *const c_char,
        parameters: &[u8],
        device: Device,
        outputs: &[&str],
        dtypes: &[(&str, DType)],
    ) -> Result<Arc<Self>> {
        let mut symbol = Symbol::from_json(text(json)?)?;
        if !outputs.is_empty() {
            let internals = symbol.internals();
            let names = internals.list_outputs();
            let find = |key: &&str| {
                let at = names
                    .iter()
                    .position(|it| it.strip_suffix("_output") == Some(key) || it == key);
                internals.output(
                    at.ok_or_else(|| error!(Value, "the symbol has no node named {key:?}"))?,
                )
            };
            symbol = Symbol::group(
                &outputs
                    .iter()
                    .map(find)
                    .collect::<Result<Vec<_>>>()?
                    .iter()
                    .collect::<Vec<_>>(),
            );
        }
        let (names, arrays) = if parameters.is_empty() {
            Default::default()
        } else {
            names_and_arrays(ndweave_io::read(parameters)?)
        };
        let variables = symbol.list_inputs();
        let names = names
            .iter()
            .map(|it| ndweave_mxnet::model::parameter_name(it).to_owned());
        let parameters: Vec<_> = names
            .zip(arrays)
            .filter(|it| variables.contains(&it.0))
            .collect();
        let mut known: Vec<_> = parameters
            .iter()
            .map(|(name, it)| (name.clone(), Meta::from(it)))
            .collect();
        for &(name, dtype) in dtypes {
            if !known.iter().any(|it| it.0 == name) {
                known.push((
                    name.into(),
                    Meta {
                        dtype: Some(dtype),
                        ..Meta::default()
                    },
                ));
            }
        }
        let predictor = with_device(device, || Predictor::new(&symbol, parameters))?;
        Ok(Arc::new(Self {
            predictor,
            symbol,
            known,
            device,
        }))
    }
}

impl Session {
    unsafe fn new(
        model: &Arc<Model>,
        count: u32,
        keys: Names,
        offsets: *const u32,
        extents: *const u32,
    ) -> Result<Self> {
        let mut known: Vec<_> = model
            .known
            .iter()
            .map(|(name, it)| (name.as_str(), it.clone()))
            .collect();
        for (key, codes) in texts(keys, count)?
            .into_iter()
            .zip(packed_shapes(count, offsets, extents)?)
        {
            match known.iter_mut().find(|it| it.0 == key) {
                Some((_, meta)) => meta.shape = shaped(&codes).shape,
                None => known.push((key, shaped(&codes))),
            }
        }
        let inferred = model.symbol.infer(&known)?;
        let (arguments, states) = (
            model.symbol.list_arguments(),
            model.symbol.list_auxiliary_states(),
        );
        let metas = inferred.arguments.iter().chain(&inferred.auxiliary_states);
        let mut inputs = Vec::new();
        for (name, meta) in arguments.into_iter().chain(states).zip(metas) {
            // A label is no input of the predictor, but a caller may still set it.
            if model.predictor.inputs().contains(&name)
                || texts(keys, count)?.contains(&name.as_str())
            {
                let shape = meta
                    .shape
                    .known()
                    .ok_or_else(|| error!(Shape, "the shape of the input {name:?} is needed"))?;
                inputs.push((
                    name,
                    with_device(model.device, || {
                        Array::zeros(&shape, meta.dtype.unwrap_or(DType::F32))
                    })?,
                ));
            }
        }
        Ok(Self {
            model: model.clone(),
            inputs,
            outputs: inferred.outputs,
            results: None,
        })
    }

    fn input(&self, key: &str) -> Result<&Array> {
        let found = self.inputs.iter().find(|it| it.0 == key);
        Ok(&found
            .ok_or_else(|| {
                error!(
                    Value,
                    "there is no input {key:?}; there are {}",
                    self.model.predictor.inputs().join(", ")
                )
            })?
            .1)
    }

    fn output(&self, index: u32) -> Result<&Meta> {
        let count = self.outputs.len();
        self.outputs
            .get(index as usize)
            .ok_or_else(|| error!(Index, "there is no output {index}: the model has {count}"))
    }
}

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
        (0..list(out, num_threads)?.len()).try_for_each(|at| {
            give(
                out.add(at),
                Session::new(&model, count, keys, offsets, extents)?,
            )
        })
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
        put(out, Loan::new(Slot::Shape).list(extents(shape)?))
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

/// The name, the values and the shape of each array.
type Floats = Vec<(std::ffi::CString, Vec<f32>, Vec<u32>)>;

/// Reads the contents of a file of arrays, such as a mean image.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDListCreate(
    bytes: *const c_char,
    size: c_int,
    out: *mut NDListHandle,
    count: *mut u32,
) -> c_int {
    guard("MXNDListCreate", || {
        let (names, arrays) = names_and_arrays(ndweave_io::read(list(bytes.cast::<u8>(), size)?)?);
        let item = |(at, array): (usize, &Array)| {
            Ok((
                c_string(names.get(at).map_or("", String::as_str)),
                array.astype(DType::F32)?.to_vec()?,
                extents(array.shape())?,
            ))
        };
        put(count, arrays.len() as u32)?;
        give(
            out,
            arrays
                .iter()
                .enumerate()
                .map(item)
                .collect::<Result<Floats>>()?,
        )
    })
}

/// One of the arrays, which lasts as long as the list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDListGet(
    handle: NDListHandle,
    index: u32,
    key: *mut *const c_char,
    data: *mut *const f32,
    shape: *mut *const u32,
    ndim: *mut u32,
) -> c_int {
    guard("MXNDListGet", || {
        let items = behind::<Floats>(handle)?;
        let item = items.get(index as usize).ok_or_else(|| {
            error!(
                Index,
                "there is no array {index}: the list has {}",
                items.len()
            )
        })?;
        put(key, item.0.as_ptr())?;
        put(data, item.1.as_ptr())?;
        put(shape, item.2.as_ptr())?;
        put(ndim, item.2.len() as u32)
    })
}

/// Frees a list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDListFree(handle: NDListHandle) -> c_int {
    guard("MXNDListFree", || free::<Floats>(handle))
}
