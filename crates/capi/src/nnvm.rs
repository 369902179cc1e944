//! NNVM's names for the calls on operators and symbols.

use crate::ffi::*;
use crate::registry::*;
use crate::returned::put_names;
use crate::symbol::*;

/// The same as `MXListAllOpNames`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNListAllOpNames(count: *mut u32, out: *mut *mut *const c_char) -> c_int {
    MXListAllOpNames(count, out)
}

/// The same as `MXSymbolListAtomicSymbolCreators`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNListUniqueOps(
    count: *mut u32,
    out: *mut *mut AtomicSymbolCreator,
) -> c_int {
    MXSymbolListAtomicSymbolCreators(count, out)
}

/// As `MXSymbolGetAtomicSymbolInfo`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNGetOpInfo(
    creator: AtomicSymbolCreator,
    name: *mut *const c_char,
    summary: *mut *const c_char,
    count: *mut u32,
    names: *mut *mut *const c_char,
    types: *mut *mut *const c_char,
    descriptions: *mut *mut *const c_char,
    return_type: *mut *const c_char,
) -> c_int {
    MXSymbolGetAtomicSymbolInfo(
        creator,
        name,
        summary,
        count,
        names,
        types,
        descriptions,
        &mut std::ptr::null(),
        return_type,
    )
}

/// The same as `MXSymbolCreateAtomicSymbol`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNSymbolCreateAtomicSymbol(
    creator: AtomicSymbolCreator,
    count: u32,
    keys: *mut *const c_char,
    values: *mut *const c_char,
    out: *mut SymbolHandle,
) -> c_int {
    MXSymbolCreateAtomicSymbol(creator, count, keys, values, out)
}

/// The same as `MXSymbolCreateVariable`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNSymbolCreateVariable(
    name: *const c_char,
    out: *mut SymbolHandle,
) -> c_int {
    MXSymbolCreateVariable(name, out)
}

/// The same as `MXSymbolCreateGroup`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNSymbolCreateGroup(
    count: u32,
    handles: *mut SymbolHandle,
    out: *mut SymbolHandle,
) -> c_int {
    MXSymbolCreateGroup(count, handles, out)
}

/// The same as `MXSymbolCompose`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNSymbolCompose(
    handle: SymbolHandle,
    name: *const c_char,
    count: u32,
    keys: *mut *const c_char,
    inputs: *mut SymbolHandle,
) -> c_int {
    MXSymbolCompose(handle, name, count, keys, inputs)
}

/// The same as `MXSymbolFree`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNSymbolFree(handle: SymbolHandle) -> c_int {
    MXSymbolFree(handle)
}

/// The same as `MXSymbolCopy`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNSymbolCopy(handle: SymbolHandle, out: *mut SymbolHandle) -> c_int {
    MXSymbolCopy(handle, out)
}

/// The names of all the variables (0), the arguments (1) or the auxiliary states (2).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNSymbolListInputNames(
    handle: SymbolHandle,
    option: c_int,
    count: *mut u32,
    out: *mut *mut *const c_char,
) -> c_int {
    guard("NNSymbolListInputNames", || {
        let symbol = symbol(handle)?;
        let names = match option {
            0 => symbol.list_inputs(),
            1 => symbol.list_arguments(),
            2 => symbol.list_auxiliary_states(),
            _ => return Err(error!(Value, "the option is 0, 1 or 2, not {option}")),
        };
        put_names(count, out, &names)
    })
}
