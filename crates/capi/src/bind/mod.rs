//! Binding a symbol to new arrays, from shapes.

mod reshape;
mod sharing;

use std::collections::{BTreeMap, HashMap};

use ndweave_array::autograd::GradReq;
use ndweave_mxnet::{Meta, Symbol};
use sharing::Sharing;

use crate::executor::Bound;
use crate::ffi::*;
use crate::infer::{packed_shapes, shaped, typed};
use crate::symbol::symbol;

type Names = *const *const c_char;
type Handles = *mut *mut NDArrayHandle;

/// Where an executor and new handles to its arrays go.
struct Destination {
    arguments: (*mut u32, Handles),
    gradients: Handles,
    states: (*mut u32, Handles),
    executor: *mut ExecutorHandle,
}

impl Destination {
    unsafe fn check(&self) -> Result<()> {
        place(self.executor)?;
        [self.arguments.0, self.states.0]
            .into_iter()
            .try_for_each(|it| place(it).map(drop))?;
        [self.arguments.1, self.states.1, self.gradients]
            .into_iter()
            .try_for_each(|it| place(it).map(drop))
    }

    unsafe fn put(self, bound: Bound, returned: &mut Returned) -> Result<()> {
        let executor = &bound.executor;
        self.check()?;
        put(self.arguments.0, executor.arguments().len() as u32)?;
        put(self.states.0, executor.auxiliary_states().len() as u32)?;
        let gradients = executor
            .gradients()
            .into_iter()
            .map(|it| it.cloned().map_or(std::ptr::null_mut(), new_handle));
        self.arguments
            .1
            .write(returned.arrays(executor.arguments().to_vec()));
        self.states
            .1
            .write(returned.arrays(executor.auxiliary_states().to_vec()));
        self.gradients.write(returned.list(gradients.collect()));
        give(self.executor, bound)
    }
}

/// The request for each argument: from one for all if `count` is 0, a list, or a list with names.
unsafe fn requests(
    symbol: &Symbol,
    count: u32,
    names: Names,
    words: Names,
) -> Result<HashMap<String, GradReq>> {
    let arguments = symbol.list_arguments();
    let words = match count {
        0 if words.is_null() => Vec::new(),
        0 => texts(words, 1)?.repeat(arguments.len()),
        _ => texts(words, count)?,
    };
    let names = match names.is_null() || count == 0 {
        true => arguments,
        false => texts(names, count)?.into_iter().map(String::from).collect(),
    };
    let request = |word| match word {
        "null" => Ok(GradReq::Null),
        "write" => Ok(GradReq::Write),
        "add" => Ok(GradReq::Add),
        _ => Err(error!(
            Value,
            "a gradient request is null, write or add, not {word:?}"
        )),
    };
    names
        .into_iter()
        .zip(words)
        .map(|(name, word)| Ok((name, request(word)?)))
        .collect()
}

/// The arguments of the three forms of `MXExecutorSimpleBind`, in their groups.
unsafe fn simple_bind(
    handle: SymbolHandle,
    device: Device,
    wanted: (u32, Names, Names),
    shapes: (Names, Vec<Vec<i64>>),
    dtypes: (u32, Names, *const c_int),
    storages: (u32, Names, *const c_int),
    parameters: (u32, Names, ExecutorHandle),
    buffers: (*mut c_int, Names, *const NDArrayHandle),
    new_buffers: (*mut *mut *const c_char, Handles),
    destination: Destination,
) -> Result<()> {
    destination.check()?;
    let symbol = symbol(handle)?;
    let mut known = BTreeMap::<_, Meta>::new();
    known.extend(
        texts(shapes.0, shapes.1.len())?
            .into_iter()
            .zip(shapes.1.iter().map(|it| shaped(it))),
    );
    for (name, &code) in texts(dtypes.1, dtypes.0)?
        .into_iter()
        .zip(list(dtypes.2, dtypes.0)?)
    {
        known.entry(name).or_default().dtype = typed(code)?.dtype;
    }
    let codes = texts(storages.1, storages.0)?
        .into_iter()
        .zip(list(storages.2, storages.0)?);
    let storages = codes
        .map(|(name, &code)| Ok((name, storage(code)?)))
        .collect::<Result<Vec<_>>>()?;
    let requests = requests(&symbol, wanted.0, wanted.1, wanted.2)?;
    let request = |name: &str| requests.get(name).copied().unwrap_or(GradReq::Null);
    let given = |count: c_int| {
        Ok::<_, Error>(
            texts(buffers.1, count)?
                .into_iter()
                .map(String::from)
                .zip(arrays(buffers.2, count)?.into_iter().cloned())
                .collect(),
        )
    };
    let mut sharing = Sharing {
        executor: behind(parameters.2).ok(),
        parameters: texts(parameters.1, parameters.0)?,
        buffers: buffers
            .0
            .as_ref()
            .copied()
            .filter(|&count| count >= 0)
            .map(given)
            .transpose()?,
    };
    let executor = with_device(device, || {
        let fresh = symbol.simple_bind_in(&Vec::from_iter(known), &storages, &request)?;
        sharing.rebind(&symbol, fresh, &request)
    })?;
    let mut returned = Returned::new(Slot::Bound);
    if let Some(all) = sharing.buffers {
        put(buffers.0, all.len() as c_int)?;
        put(new_buffers.0, returned.texts(&Vec::from_iter(all.keys())))?;
        place(new_buffers.1)?.write(returned.arrays(all.into_values()));
    }
    destination.put(Bound::new(executor, symbol), &mut returned)
}

/// Binds new zeros, whose shapes and dtypes follow from those given.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXExecutorSimpleBindEx(
    handle: SymbolHandle,
    dev_type: c_int,
    dev_id: c_int,
    _num_groups: u32,
    _groups: *mut *const c_char,
    _dev_types: *const c_int,
    _dev_ids: *const c_int,
    num_requests: u32,
    request_names: *mut *const c_char,
    requests: *mut *const c_char,
    num_shapes: u32,
    shape_names: *mut *const c_char,
    extents: *const c_int,
    offsets: *const u32,
    num_dtypes: u32,
    dtype_names: *mut *const c_char,
    dtypes: *const c_int,
    num_storages: u32,
    storage_names: *mut *const c_char,
    storages: *const c_int,
    num_shared: u32,
    shared_names: *mut *const c_char,
    num_buffers: *mut c_int,
    buffer_names: *mut *const c_char,
    buffers: *mut NDArrayHandle,
    new_buffer_names: *mut *mut *const c_char,
    new_buffers: *mut *mut NDArrayHandle,
    num_args: *mut u32,
    args: *mut *mut NDArrayHandle,
    grads: *mut *mut NDArrayHandle,
    num_aux: *mut u32,
    aux: *mut *mut NDArrayHandle,
    shared: ExecutorHandle,
    out: *mut ExecutorHandle,
) -> c_int {
    guard("MXExecutorSimpleBindEx", || {
        simple_bind(
            handle,
            device(dev_type, dev_id)?,
            (num_requests, request_names, requests),
            (shape_names, packed_shapes(num_shapes, offsets, extents)?),
            (num_dtypes, dtype_names, dtypes),
            (num_storages, storage_names, storages),
            (num_shared, shared_names, shared),
            (num_buffers, buffer_names, buffers),
            (new_buffer_names, new_buffers),
            Destination {
                arguments: (num_args, args),
                gradients: grads,
                states: (num_aux, aux),
                executor: out,
            },
        )
    })
}

/// The old form of `MXExecutorSimpleBindEx`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXExecutorSimpleBind(
    handle: SymbolHandle,
    dev_type: c_int,
    dev_id: c_int,
    _num_groups: u32,
    _groups: *mut *const c_char,
    _dev_types: *const c_int,
    _dev_ids: *const c_int,
    num_requests: u32,
    request_names: *mut *const c_char,
    requests: *mut *const c_char,
    num_shapes: u32,
    shape_names: *mut *const c_char,
    extents: *const u32,
    offsets: *const u32,
    num_dtypes: u32,
    dtype_names: *mut *const c_char,
    dtypes: *const c_int,
    num_storages: u32,
    storage_names: *mut *const c_char,
    storages: *const c_int,
    num_shared: u32,
    shared_names: *mut *const c_char,
    num_buffers: *mut c_int,
    buffer_names: *mut *const c_char,
    buffers: *mut NDArrayHandle,
    new_buffer_names: *mut *mut *const c_char,
    new_buffers: *mut *mut NDArrayHandle,
    num_args: *mut u32,
    args: *mut *mut NDArrayHandle,
    grads: *mut *mut NDArrayHandle,
    num_aux: *mut u32,
    aux: *mut *mut NDArrayHandle,
    shared: ExecutorHandle,
    out: *mut ExecutorHandle,
) -> c_int {
    guard("MXExecutorSimpleBind", || {
        simple_bind(
            handle,
            device(dev_type, dev_id)?,
            (num_requests, request_names, requests),
            (shape_names, packed_shapes(num_shapes, offsets, extents)?),
            (num_dtypes, dtype_names, dtypes),
            (num_storages, storage_names, storages),
            (num_shared, shared_names, shared),
            (num_buffers, buffer_names, buffers),
            (new_buffer_names, new_buffers),
            Destination {
                arguments: (num_args, args),
                gradients: grads,
                states: (num_aux, aux),
                executor: out,
            },
        )
    })
}

/// As `MXExecutorSimpleBindEx`, with wide extents.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXExecutorSimpleBindEx64(
    handle: SymbolHandle,
    dev_type: c_int,
    dev_id: c_int,
    _num_groups: u32,
    _groups: *mut *const c_char,
    _dev_types: *const c_int,
    _dev_ids: *const c_int,
    num_requests: u32,
    request_names: *mut *const c_char,
    requests: *mut *const c_char,
    num_shapes: u32,
    shape_names: *mut *const c_char,
    extents: *const i64,
    offsets: *const u32,
    num_dtypes: u32,
    dtype_names: *mut *const c_char,
    dtypes: *const c_int,
    num_storages: u32,
    storage_names: *mut *const c_char,
    storages: *const c_int,
    num_shared: u32,
    shared_names: *mut *const c_char,
    num_buffers: *mut c_int,
    buffer_names: *mut *const c_char,
    buffers: *mut NDArrayHandle,
    new_buffer_names: *mut *mut *const c_char,
    new_buffers: *mut *mut NDArrayHandle,
    num_args: *mut u32,
    args: *mut *mut NDArrayHandle,
    grads: *mut *mut NDArrayHandle,
    num_aux: *mut u32,
    aux: *mut *mut NDArrayHandle,
    shared: ExecutorHandle,
    out: *mut ExecutorHandle,
) -> c_int {
    guard("MXExecutorSimpleBindEx64", || {
        simple_bind(
            handle,
            device(dev_type, dev_id)?,
            (num_requests, request_names, requests),
            (shape_names, packed_shapes(num_shapes, offsets, extents)?),
            (num_dtypes, dtype_names, dtypes),
            (num_storages, storage_names, storages),
            (num_shared, shared_names, shared),
            (num_buffers, buffer_names, buffers),
            (new_buffer_names, new_buffers),
            Destination {
                arguments: (num_args, args),
                gradients: grads,
                states: (num_aux, aux),
                executor: out,
            },
        )
    })
}
