//! Building, inspecting and saving symbols.

use std::collections::BTreeMap;

use ndweave_mxnet::Symbol;

use crate::ffi::*;
use crate::invoke::plain;
use crate::registry::{Implementation, OperatorEntry};
use crate::returned::{put_names, put_text};

/// What a `SymbolHandle` points to.
#[derive(Clone)]
enum Built {
    /// An operator with its attributes, which waits for its inputs.
    Atomic(&'static str, BTreeMap<String, String>),
    Graph(Symbol),
}

pub unsafe fn symbol(handle: SymbolHandle) -> Result<Symbol> {
    match behind(handle)? {
        Built::Atomic(operator, attributes) => {
            Symbol::apply_by_keyword(operator, "", &[], attributes.clone())
        }
        Built::Graph(symbol) => Ok(symbol.clone()),
    }
}

pub unsafe fn symbols(handles: *const SymbolHandle, count: u32) -> Result<Vec<Symbol>> {
    list(handles, count)?.iter().map(|&it| symbol(it)).collect()
}

pub unsafe fn put_symbol(out: *mut SymbolHandle, symbol: Symbol) -> Result<()> {
    give(out, Built::Graph(symbol))
}

pub fn symbol_handle(symbol: Symbol) -> SymbolHandle {
    Box::into_raw(Box::new(Built::Graph(symbol))).cast()
}

pub unsafe fn replace_symbol(handle: SymbolHandle, symbol: Symbol) -> Result<()> {
    *behind_mut(handle)? = Built::Graph(symbol);
    Ok(())
}

/// An operator with attributes, which `MXSymbolCompose` gives a name and inputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolCreateAtomicSymbol(
    creator: AtomicSymbolCreator,
    count: u32,
    keys: *mut *const c_char,
    values: *mut *const c_char,
    out: *mut SymbolHandle,
) -> c_int {
    guard("MXSymbolCreateAtomicSymbol", || {
        let entry = behind::<OperatorEntry>(creator)?;
        let operator = match entry.implementation {
            Implementation::Table(definition) => definition.names[0],
            Implementation::Custom => entry.name,
            _ if Symbol::holds_subgraphs(entry.name) => entry.name,
            _ => return Err(not_implemented().named(entry.name)),
        };
        let pairs = texts(keys, count)?.into_iter().zip(texts(values, count)?);
        give(
            out,
            Built::Atomic(
                operator,
                pairs
                    .map(|(key, value)| (key.into(), plain(value).into()))
                    .collect(),
            ),
        )
    })
}

/// Gives an operator its inputs, or replaces variables of a graph. `name` and `keys` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolCompose(
    handle: SymbolHandle,
    name: *const c_char,
    count: u32,
    keys: *mut *const c_char,
    inputs: *mut SymbolHandle,
) -> c_int {
    guard("MXSymbolCompose", || {
        let name = if name.is_null() { "" } else { text(name)? };
        let keys = texts(keys, if keys.is_null() { 0 } else { count })?;
        let inputs = symbols(inputs, count)?;
        let composed = match behind(handle)? {
            Built::Atomic(operator, attributes) => {
                let inputs: Vec<_> = inputs
                    .iter()
                    .enumerate()
                    .map(|(at, it)| (keys.get(at).copied(), Some(it)))
                    .collect();
                Symbol::apply_by_keyword(operator, name, &inputs, attributes.clone())?
            }
            Built::Graph(graph) => {
                let variables = graph.list_inputs();
                let held = variables.len();
                ensure!(
                    inputs.len() <= held,
                    Value,
                    "the symbol has {held} inputs, and was given {count}"
                );
                let key = |at: usize| keys.get(at).copied().unwrap_or(&variables[at]);
                let composed = graph.compose(
                    &inputs
                        .iter()
                        .enumerate()
                        .map(|(at, it)| (key(at), it))
                        .collect::<Vec<_>>(),
                )?;
                if name.is_empty() || composed.name().is_none() {
                    composed
                } else {
                    composed.renamed(name)
                }
            }
        };
        *behind_mut(handle)? = Built::Graph(composed);
        Ok(())
    })
}

/// An input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolCreateVariable(
    name: *const c_char,
    out: *mut SymbolHandle,
) -> c_int {
    guard("MXSymbolCreateVariable", || {
        put_symbol(out, Symbol::variable(text(name)?))
    })
}

/// The outputs of all these symbols.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolCreateGroup(
    count: u32,
    handles: *mut SymbolHandle,
    out: *mut SymbolHandle,
) -> c_int {
    guard("MXSymbolCreateGroup", || {
        put_symbol(
            out,
            Symbol::group(&symbols(handles, count)?.iter().collect::<Vec<_>>()),
        )
    })
}

/// A copy that shares no node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolCopy(handle: SymbolHandle, out: *mut SymbolHandle) -> c_int {
    guard("MXSymbolCopy", || match behind(handle)? {
        Built::Graph(graph) if graph.count() > 0 => put_symbol(out, graph.compose(&[])?),
        other => give(out, other.clone()),
    })
}

/// Another handle to the same nodes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXShallowCopySymbol(
    handle: SymbolHandle,
    out: *mut SymbolHandle,
) -> c_int {
    guard("MXShallowCopySymbol", || {
        give(out, behind::<Built>(handle)?.clone())
    })
}

/// Frees a handle, which may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolFree(handle: SymbolHandle) -> c_int {
    guard("MXSymbolFree", || free::<Built>(handle))
}

/// Reads a path or a URL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolCreateFromFile(
    path: *const c_char,
    out: *mut SymbolHandle,
) -> c_int {
    guard("MXSymbolCreateFromFile", || {
        put_symbol(out, Symbol::load(text(path)?)?)
    })
}

/// Reads JSON from any version of MXNet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolCreateFromJSON(
    json: *const c_char,
    out: *mut SymbolHandle,
) -> c_int {
    guard("MXSymbolCreateFromJSON", || {
        put_symbol(out, Symbol::from_json(text(json)?)?)
    })
}

/// Writes a path or a URL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolSaveToFile(handle: SymbolHandle, path: *const c_char) -> c_int {
    guard("MXSymbolSaveToFile", || symbol(handle)?.save(text(path)?))
}

/// JSON that MXNet reads.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolSaveToJSON(
    handle: SymbolHandle,
    out: *mut *const c_char,
) -> c_int {
    guard("MXSymbolSaveToJSON", || {
        put_text(out, &symbol(handle)?.try_to_json()?)
    })
}

/// A description for people, which is the JSON: that has a line for each node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolPrint(handle: SymbolHandle, out: *mut *const c_char) -> c_int {
    MXSymbolSaveToJSON(handle, out)
}

/// A copy without the casts of automatic mixed precision.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolRemoveAmpCast(
    handle: SymbolHandle,
    out: *mut SymbolHandle,
) -> c_int {
    guard("MXSymbolRemoveAmpCast", || {
        put_symbol(out, symbol(handle)?.without_amp_casts()?)
    })
}

unsafe fn put_found(
    found: Option<&str>,
    out: *mut *const c_char,
    success: *mut c_int,
) -> Result<()> {
    put(success, found.is_some().into())?;
    found.map_or_else(|| put(out, std::ptr::null()), |text| put_text(out, text))
}

/// The node's name, unless the outputs come from several.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolGetName(
    handle: SymbolHandle,
    out: *mut *const c_char,
    success: *mut c_int,
) -> c_int {
    guard("MXSymbolGetName", || {
        put_found(symbol(handle)?.name(), out, success)
    })
}

/// One of the node's attributes, if it has that one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolGetAttr(
    handle: SymbolHandle,
    key: *const c_char,
    out: *mut *const c_char,
    success: *mut c_int,
) -> c_int {
    guard("MXSymbolGetAttr", || {
        let symbol = symbol(handle)?;
        let found = match text(key)? {
            "name" => symbol.name().map(String::from),
            "op_name" => symbol.name().and(symbol.operator()).map(String::from),
            "_value_index" => symbol.output_index().map(|index| index.to_string()),
            key => symbol.attr(key),
        };
        put_found(found.as_deref(), out, success)
    })
}

/// Sets the node's name, or an attribute that its operator does not read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolSetAttr(
    handle: SymbolHandle,
    key: *const c_char,
    value: *const c_char,
) -> c_int {
    guard("MXSymbolSetAttr", || {
        let value = text(value)?;
        match (behind_mut(handle)?, text(key)?) {
            (Built::Graph(graph), "name") => *graph = graph.renamed(value),
            (Built::Graph(graph), key) => graph.set_attr(key, &plain(value))?,
            (Built::Atomic(_, attributes), key) => {
                drop(attributes.insert(key.into(), plain(value).into()))
            }
        }
        Ok(())
    })
}

unsafe fn list_attributes(
    handle: SymbolHandle,
    of_all: bool,
    count: *mut u32,
    out: *mut *mut *const c_char,
) -> Result<()> {
    let mut pairs = Vec::new();
    for (node, attributes) in symbol(handle)?.attributes(of_all) {
        for (key, value) in attributes {
            pairs.extend([if of_all { format!("{node}${key}") } else { key }, value]);
        }
    }
    put_names(count, out, &pairs)?;
    put(count, pairs.len() as u32 / 2)
}

/// `count` pairs of `node$key` and value, for every node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolListAttr(
    handle: SymbolHandle,
    count: *mut u32,
    out: *mut *mut *const c_char,
) -> c_int {
    guard("MXSymbolListAttr", || {
        list_attributes(handle, true, count, out)
    })
}

/// `count` pairs of key and value, for the node alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolListAttrShallow(
    handle: SymbolHandle,
    count: *mut u32,
    out: *mut *mut *const c_char,
) -> c_int {
    guard("MXSymbolListAttrShallow", || {
        list_attributes(handle, false, count, out)
    })
}

/// The variables, without the auxiliary states.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolListArguments(
    handle: SymbolHandle,
    count: *mut u32,
    out: *mut *mut *const c_char,
) -> c_int {
    guard("MXSymbolListArguments", || {
        put_names(count, out, &symbol(handle)?.list_arguments())
    })
}

/// The variables that operators change, such as running means.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolListAuxiliaryStates(
    handle: SymbolHandle,
    count: *mut u32,
    out: *mut *mut *const c_char,
) -> c_int {
    guard("MXSymbolListAuxiliaryStates", || {
        put_names(count, out, &symbol(handle)?.list_auxiliary_states())
    })
}

/// The names of the outputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolListOutputs(
    handle: SymbolHandle,
    count: *mut u32,
    out: *mut *mut *const c_char,
) -> c_int {
    guard("MXSymbolListOutputs", || {
        put_names(count, out, &symbol(handle)?.list_outputs())
    })
}

/// The number of outputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolGetNumOutputs(handle: SymbolHandle, out: *mut u32) -> c_int {
    guard("MXSymbolGetNumOutputs", || {
        put(out, symbol(handle)?.count() as u32)
    })
}

/// One of the outputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolGetOutput(
    handle: SymbolHandle,
    index: u32,
    out: *mut SymbolHandle,
) -> c_int {
    guard("MXSymbolGetOutput", || {
        put_symbol(out, symbol(handle)?.output(index as usize)?)
    })
}

/// The outputs of every node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolGetInternals(
    handle: SymbolHandle,
    out: *mut SymbolHandle,
) -> c_int {
    guard("MXSymbolGetInternals", || {
        put_symbol(out, symbol(handle)?.internals())
    })
}

/// The inputs of the nodes that make the outputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolGetChildren(
    handle: SymbolHandle,
    out: *mut SymbolHandle,
) -> c_int {
    guard("MXSymbolGetChildren", || {
        put_symbol(out, symbol(handle)?.children())
    })
}
