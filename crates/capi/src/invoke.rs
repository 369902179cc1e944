//! Calling operators and cached symbols on arrays.

use std::borrow::Cow;

use ndweave_mxnet::{Attr, CachedOp, Operator, Outputs};
use smallvec::{SmallVec, smallvec};

use crate::array::{Held, copy_into};
use crate::ffi::*;
use crate::internal::InternalCall;
use crate::monitor::Hook;
use crate::registry::{Implementation, OperatorEntry};
use crate::returned::{ThreadResults, with_thread_results};
use crate::shared;
use crate::symbol::symbol;

/// The value inside a NumPy scalar that has been printed after `np.`, and the text that follows.
fn unwrapped(text: &str) -> Option<(&str, &str)> {
    let truth = |word| Some((word, text.strip_prefix(word)?.strip_prefix('_')?));
    let number = |kind| {
        let rest = text.strip_prefix(kind)?;
        let rest = rest.trim_start_matches(|it: char| it.is_ascii_digit());
        rest.strip_prefix('(')?.split_once(')')
    };
    let found = ["True", "False"].into_iter().find_map(truth);
    found.or_else(|| ["int", "uint", "float"].into_iter().find_map(number))
}

/// A value without what NumPy 2 prints around its scalars, as in `(np.int64(2), 3)`.
pub fn plain(value: &str) -> Cow<'_, str> {
    let (mut done, mut rest) = (String::new(), value);
    while let Some((before, printed)) = rest.split_once("np.")
        && let Some((inside, after)) = unwrapped(printed)
    {
        done.extend([before, inside]);
        rest = after;
    }
    match done.is_empty() {
        true => rest.into(),
        false => (done + rest).into(),
    }
}

fn call_table(
    definition: &Operator,
    inputs: &[&Array],
    attributes: &[(&str, &str)],
    out: &[&Array],
) -> Result<Outputs> {
    let mut arranged: SmallVec<[Option<Attr>; 4]> = smallvec![None; definition.attributes.len()];
    for (key, value) in attributes {
        if let Some((at, value)) = definition.parse(key, &plain(value))? {
            arranged[at] = Some(value);
        }
    }
    definition.invoke(inputs, &arranged, out)
}

impl OperatorEntry {
    /// The results, unless they have been written to `out`.
    fn call(
        &self,
        inputs: &[&Array],
        attributes: &[(&str, &str)],
        file: &[u8],
        out: &[&Array],
    ) -> Result<Outputs> {
        let outcome = match self.implementation {
            Implementation::Table(definition) => {
                return call_table(definition, inputs, attributes, out);
            }
            Implementation::Internal(run) => {
                let values: Vec<_> = attributes.iter().map(|it| plain(it.1)).collect();
                let attributes: Vec<_> = attributes
                    .iter()
                    .zip(&values)
                    .map(|(it, value)| (it.0, &**value))
                    .collect();
                run(&InternalCall {
                    inputs,
                    attributes: &attributes,
                    file,
                    out: out.first().copied(),
                })
                .map(Outputs::from_iter)
            }
            Implementation::Custom => {
                let attributes: Vec<_> = attributes
                    .iter()
                    .map(|&(key, value)| (key, value.into()))
                    .collect();
                ndweave_mxnet::invoke("Custom", inputs, &attributes).map(Outputs::from_vec)
            }
            Implementation::Missing => Err(not_implemented()),
        };
        outcome.map_err(|error| error.named(self.name))
    }
}

/// Runs `call`, and hands over its results: in the handles at `*outputs`, or else in new ones.
#[inline]
unsafe fn deliver(
    count: *mut c_int,
    outputs: *mut *mut NDArrayHandle,
    storages: Option<*mut *const c_int>,
    call: impl FnOnce(&[&Array]) -> Result<Outputs>,
) -> Result<()> {
    let given = *outputs.as_ref().ok_or_else(null)?;
    place(count)?;
    let storages = storages.map(|it| place(it)).transpose()?;
    let targets = if given.is_null() {
        &[]
    } else {
        list(given, *count)?
    };
    let mut results = {
        let out = arrays(given, targets.len())?;
        call(if out.iter().any(|it| it.is_none()) {
            &[]
        } else {
            &out
        })?
    };
    if !targets.is_empty() && !results.is_empty() {
        fill(targets, std::mem::take(&mut results))?;
    }
    with_thread_results(|ThreadResults { handles, codes, .. }| {
        codes.clear();
        if targets.is_empty() {
            codes.extend(results.iter().map(storage_code));
            handles.clear();
            handles.extend(results.into_iter().map(new_handle));
            (*count, *outputs) = (handles.len() as c_int, handles.as_mut_ptr());
        }
        for &target in targets {
            codes.push(storage_code(array(target)?));
        }
        if let Some(storages) = storages {
            storages.write(codes.as_ptr());
        }
        Ok(())
    })
}

unsafe fn fill(targets: &[NDArrayHandle], results: Outputs) -> Result<()> {
    let (made, given) = (results.len(), targets.len());
    ensure!(
        made == given,
        Value,
        "there are {made} results, but `out` has {given} arrays"
    );
    for (&target, result) in targets.iter().zip(&results) {
        let (target, made) = (array(target)?, result.dtype());
        ensure!(
            target.is_none() || target.dtype() == made,
            DType,
            "a result is {made}, but its array in `out` is {}",
            target.dtype()
        );
    }
    for (&target, result) in targets.iter().zip(results) {
        match array(target)? {
            empty if empty.is_none() => behind_mut::<Held>(target)?.array = result,
            target => copy_into(target, &result)?,
        }
    }
    Ok(())
}

#[inline]
unsafe fn invoke(
    creator: AtomicSymbolCreator,
    inputs: &[&Array],
    count: *mut c_int,
    outputs: *mut *mut NDArrayHandle,
    keys: &[*const c_char],
    values: &[*const c_char],
    storages: Option<*mut *const c_int>,
) -> Result<()> {
    let entry = behind::<OperatorEntry>(creator)?;
    let mut attributes = SmallVec::<[_; 4]>::new();
    let mut image = None;
    for (&key, &value) in keys.iter().zip(values) {
        match text(key)? {
            "str_img" if entry.name == "_imdecode" => image = Some(value),
            key => attributes.push((key, text(value)?)),
        }
    }
    // This attribute is binary data, which may hold zeros. Another attribute has its length.
    let size = || {
        attributes
            .iter()
            .find(|it| it.0 == "size")?
            .1
            .parse::<usize>()
            .ok()
    };
    let file = image.map_or(Ok(&[][..]), |image| list(image.cast(), size().unwrap_or(0)))?;
    deliver(count, outputs, storages, |out| {
        let results = entry.call(inputs, &attributes, file, out)?;
        if inputs.is_empty() {
            results.into_iter().map(shared::settle).collect()
        } else {
            Ok(results)
        }
    })
}

/// Calls an operator. If `*outputs` is null it gets a list of new handles. Otherwise the results
/// go to the `*num_outputs` arrays there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXImperativeInvoke(
    creator: AtomicSymbolCreator,
    num_inputs: c_int,
    inputs: *mut NDArrayHandle,
    num_outputs: *mut c_int,
    outputs: *mut *mut NDArrayHandle,
    num_params: c_int,
    keys: *mut *const c_char,
    values: *mut *const c_char,
) -> c_int {
    guard("MXImperativeInvoke", || {
        invoke(
            creator,
            &arrays(inputs, num_inputs)?,
            num_outputs,
            outputs,
            list(keys, num_params)?,
            list(values, num_params)?,
            None,
        )
    })
}

/// As `MXImperativeInvoke`, with the storage type of each result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXImperativeInvokeEx(
    creator: AtomicSymbolCreator,
    num_inputs: c_int,
    inputs: *mut NDArrayHandle,
    num_outputs: *mut c_int,
    outputs: *mut *mut NDArrayHandle,
    num_params: c_int,
    keys: *mut *const c_char,
    values: *mut *const c_char,
    storages: *mut *const c_int,
) -> c_int {
    guard("MXImperativeInvokeEx", || {
        invoke(
            creator,
            &arrays(inputs, num_inputs)?,
            num_outputs,
            outputs,
            list(keys, num_params)?,
            list(values, num_params)?,
            Some(storages),
        )
    })
}

/// What a `CachedOpHandle` points to.
pub struct Plan {
    plan: CachedOp,
    pub monitor: Hook,
}

/// Plans a symbol, to be called with an array for each of its variables.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXCreateCachedOp(handle: SymbolHandle, out: *mut CachedOpHandle) -> c_int {
    guard("MXCreateCachedOp", || {
        let plan = CachedOp::new(&symbol(handle)?)?;
        give(
            out,
            Plan {
                plan,
                monitor: Hook::default(),
            },
        )
    })
}

/// As `MXCreateCachedOp`. The flags tune MXNet's planner, and have no effect here.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXCreateCachedOpEx(
    handle: SymbolHandle,
    _num_flags: c_int,
    _keys: *mut *const c_char,
    _values: *mut *const c_char,
    out: *mut CachedOpHandle,
) -> c_int {
    MXCreateCachedOp(handle, out)
}

/// As `MXCreateCachedOpEx`. Threads may share any plan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXCreateCachedOpEX(
    handle: SymbolHandle,
    _num_flags: c_int,
    _keys: *mut *const c_char,
    _values: *mut *const c_char,
    out: *mut CachedOpHandle,
    _thread_safe: bool,
) -> c_int {
    MXCreateCachedOp(handle, out)
}

/// Frees a plan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXFreeCachedOp(handle: CachedOpHandle) -> c_int {
    guard("MXFreeCachedOp", || free::<Plan>(handle))
}

unsafe fn call_plan(handle: CachedOpHandle, inputs: &[&Array]) -> Result<Outputs> {
    let Plan { plan, monitor } = behind(handle)?;
    let device = inputs.first().map(|it| it.device()).unwrap_or_default();
    let call = || {
        monitor.with(|monitor| match monitor {
            Some(monitor) => plan.call_monitored(inputs, monitor),
            None => plan.call(inputs),
        })
    };
    with_device(device, call).map(Outputs::from_vec)
}

/// Calls a plan, with outputs as in `MXImperativeInvoke`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXInvokeCachedOp(
    handle: CachedOpHandle,
    num_inputs: c_int,
    inputs: *mut NDArrayHandle,
    num_outputs: *mut c_int,
    outputs: *mut *mut NDArrayHandle,
) -> c_int {
    guard("MXInvokeCachedOp", || {
        deliver(num_outputs, outputs, None, |_| {
            call_plan(handle, &arrays(inputs, num_inputs)?)
        })
    })
}

/// As `MXInvokeCachedOp`, with the storage type of each result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXInvokeCachedOpEx(
    handle: CachedOpHandle,
    num_inputs: c_int,
    inputs: *mut NDArrayHandle,
    num_outputs: *mut c_int,
    outputs: *mut *mut NDArrayHandle,
    storages: *mut *const c_int,
) -> c_int {
    guard("MXInvokeCachedOpEx", || {
        deliver(num_outputs, outputs, Some(storages), |_| {
            call_plan(handle, &arrays(inputs, num_inputs)?)
        })
    })
}
