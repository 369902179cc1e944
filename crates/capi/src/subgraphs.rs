//! The calls with which a client cuts the body of a loop or a branch out of a graph.

use ndweave_mxnet::Symbol;

use crate::ffi::*;
use crate::symbol::{replace_symbol, symbol, symbol_handle};

unsafe fn put_symbols(
    symbols: Vec<Symbol>,
    out: *mut *mut SymbolHandle,
    count: *mut c_int,
) -> Result<()> {
    let (out, count) = (place(out)?, place(count)?);
    count.write(symbols.len() as c_int);
    let handles: Vec<_> = symbols.into_iter().map(symbol_handle).collect();
    out.write(Returned::new(Slot::Arrays).list(handles));
    Ok(())
}

/// A new handle to each variable of the graph.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolGetInputSymbols(
    handle: SymbolHandle,
    out: *mut *mut SymbolHandle,
    count: *mut c_int,
) -> c_int {
    guard("MXSymbolGetInputSymbols", || {
        put_symbols(symbol(handle)?.variables(), out, count)
    })
}

/// Puts variables in the place of all that lies outside the first output's `__subgraph_name__`, and
/// gives a new handle to what each of them stands for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolCutSubgraph(
    handle: SymbolHandle,
    out: *mut *mut SymbolHandle,
    count: *mut c_int,
) -> c_int {
    guard("MXSymbolCutSubgraph", || {
        let (inner, meanings) = symbol(handle)?.cut_subgraph()?;
        let outside = meanings.into_iter().filter(|it| it.1).map(|it| it.0);
        put_symbols(outside.collect(), out, count)?;
        replace_symbol(handle, inner)
    })
}
