//! Inferring the shapes and dtypes of a symbol.

use ndweave_layout::PartialShape;
use ndweave_mxnet::{Inferred, Meta, Symbol, is_np_shape, shape_from_codes, shape_to_codes};

use crate::ffi::*;
use crate::symbol::symbol;

/// The shapes in `codes` that `count + 1` offsets mark off.
pub unsafe fn packed_shapes<I: Code, T: Code>(
    count: u32,
    offsets: *const I,
    codes: *const T,
) -> Result<Vec<Vec<i64>>> {
    let offsets = list(offsets, if count == 0 { 0 } else { count as usize + 1 })?;
    let codes = list(codes, offsets.last().map_or(0, |&end| end.into()))?;
    let shape = |pair: &[I]| {
        let codes = codes.get(pair[0].into() as usize..pair[1].into() as usize);
        let codes = codes.ok_or_else(|| error!(Value, "the offsets of the shapes do not rise"))?;
        Ok(codes.iter().map(|&code| code.into()).collect())
    };
    offsets.windows(2).map(shape).collect()
}

pub fn shaped(codes: &[i64]) -> Meta {
    Meta {
        shape: shape_from_codes(codes, is_np_shape()),
        dtype: None,
    }
}

pub fn typed(code: c_int) -> Result<Meta> {
    Ok(Meta {
        shape: PartialShape::UNKNOWN,
        dtype: (code != -1).then(|| dtype(code)).transpose()?,
    })
}

/// Without `keys`, what is `known` is about the first arguments.
unsafe fn infer(
    symbol: &Symbol,
    keys: *const *const c_char,
    known: Vec<Meta>,
    wants_shapes: bool,
) -> Result<[Vec<Meta>; 3]> {
    let positional = if keys.is_null() {
        symbol.list_arguments()
    } else {
        Vec::new()
    };
    let names = if keys.is_null() {
        positional.iter().map(String::as_str).collect()
    } else {
        texts(keys, known.len())?
    };
    let (held, given) = (names.len(), known.len());
    ensure!(
        given <= held,
        Value,
        "the symbol has {held} arguments, and {given} were described"
    );
    let Inferred {
        arguments,
        outputs,
        auxiliary_states,
        ..
    } = symbol.infer_either(
        &names.into_iter().zip(known).collect::<Vec<_>>(),
        wants_shapes,
    )?;
    Ok([arguments, outputs, auxiliary_states])
}

/// Where a list of shapes goes: its length, the ranks and the extents.
type Shapes<N, R, T> = (*mut N, *mut *const R, *mut *mut *const T);

unsafe fn infer_shapes<N: TryFrom<usize> + Default, R: Code, T: Code>(
    handle: SymbolHandle,
    keys: *const *const c_char,
    known: Vec<Vec<i64>>,
    outs: [Shapes<N, R, T>; 3],
    complete: *mut c_int,
) -> Result<()> {
    let lists = infer(
        &symbol(handle)?,
        keys,
        known.iter().map(|it| shaped(it)).collect(),
        true,
    )?;
    let mut returned = Returned::new(Slot::Inferred);
    for (metas, out) in lists.iter().zip(outs) {
        let (mut ranks, mut shapes) = (Vec::new(), Vec::new());
        for meta in metas {
            let codes = shape_to_codes(&meta.shape, is_np_shape());
            ranks.push(narrow(codes.as_ref().map_or(-1, |it| it.len() as i64))?);
            shapes.push(
                returned
                    .list(
                        codes
                            .into_iter()
                            .flatten()
                            .map(narrow)
                            .collect::<Result<Vec<T>>>()?,
                    )
                    .cast_const(),
            );
        }
        put(out.0, metas.len().try_into().unwrap_or_default())?;
        put(out.1, returned.list(ranks))?;
        put(out.2, returned.list(shapes))?;
    }
    put(
        complete,
        lists
            .iter()
            .flatten()
            .all(|it| it.shape.shape_is_known())
            .into(),
    )
}

/// The shapes of the arguments, the outputs and the states, as far as they follow from those given.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolInferShapeEx(
    handle: SymbolHandle,
    count: u32,
    keys: *mut *const c_char,
    offsets: *const u32,
    extents: *const c_int,
    num_args: *mut u32,
    arg_ranks: *mut *const c_int,
    args: *mut *mut *const c_int,
    num_outs: *mut u32,
    out_ranks: *mut *const c_int,
    outs: *mut *mut *const c_int,
    num_aux: *mut u32,
    aux_ranks: *mut *const c_int,
    aux: *mut *mut *const c_int,
    complete: *mut c_int,
) -> c_int {
    guard("MXSymbolInferShapeEx", || {
        let places = [
            (num_args, arg_ranks, args),
            (num_outs, out_ranks, outs),
            (num_aux, aux_ranks, aux),
        ];
        infer_shapes(
            handle,
            keys,
            packed_shapes(count, offsets, extents)?,
            places,
            complete,
        )
    })
}

/// The old form of `MXSymbolInferShapeEx`, which refuses to give -1 for what is unknown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolInferShape(
    handle: SymbolHandle,
    count: u32,
    keys: *mut *const c_char,
    offsets: *const u32,
    extents: *const u32,
    num_args: *mut u32,
    arg_ranks: *mut *const u32,
    args: *mut *mut *const u32,
    num_outs: *mut u32,
    out_ranks: *mut *const u32,
    outs: *mut *mut *const u32,
    num_aux: *mut u32,
    aux_ranks: *mut *const u32,
    aux: *mut *mut *const u32,
    complete: *mut c_int,
) -> c_int {
    guard("MXSymbolInferShape", || {
        let places = [
            (num_args, arg_ranks, args),
            (num_outs, out_ranks, outs),
            (num_aux, aux_ranks, aux),
        ];
        infer_shapes(
            handle,
            keys,
            packed_shapes(count, offsets, extents)?,
            places,
            complete,
        )
    })
}

/// As `MXSymbolInferShapeEx`, with wide extents.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolInferShapeEx64(
    handle: SymbolHandle,
    count: u32,
    keys: *mut *const c_char,
    offsets: *const i64,
    extents: *const i64,
    num_args: *mut usize,
    arg_ranks: *mut *const c_int,
    args: *mut *mut *const i64,
    num_outs: *mut usize,
    out_ranks: *mut *const c_int,
    outs: *mut *mut *const i64,
    num_aux: *mut usize,
    aux_ranks: *mut *const c_int,
    aux: *mut *mut *const i64,
    complete: *mut c_int,
) -> c_int {
    guard("MXSymbolInferShapeEx64", || {
        let places = [
            (num_args, arg_ranks, args),
            (num_outs, out_ranks, outs),
            (num_aux, aux_ranks, aux),
        ];
        infer_shapes(
            handle,
            keys,
            packed_shapes(count, offsets, extents)?,
            places,
            complete,
        )
    })
}

/// As `MXSymbolInferShapeEx`, but `complete` is always 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolInferShapePartialEx(
    handle: SymbolHandle,
    count: u32,
    keys: *mut *const c_char,
    offsets: *const u32,
    extents: *const c_int,
    num_args: *mut u32,
    arg_ranks: *mut *const c_int,
    args: *mut *mut *const c_int,
    num_outs: *mut u32,
    out_ranks: *mut *const c_int,
    outs: *mut *mut *const c_int,
    num_aux: *mut u32,
    aux_ranks: *mut *const c_int,
    aux: *mut *mut *const c_int,
    complete: *mut c_int,
) -> c_int {
    partially(complete, |complete| {
        MXSymbolInferShapeEx(
            handle, count, keys, offsets, extents, num_args, arg_ranks, args, num_outs, out_ranks,
            outs, num_aux, aux_ranks, aux, complete,
        )
    })
}

/// As `MXSymbolInferShape`, but `complete` is always 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolInferShapePartial(
    handle: SymbolHandle,
    count: u32,
    keys: *mut *const c_char,
    offsets: *const u32,
    extents: *const u32,
    num_args: *mut u32,
    arg_ranks: *mut *const u32,
    args: *mut *mut *const u32,
    num_outs: *mut u32,
    out_ranks: *mut *const u32,
    outs: *mut *mut *const u32,
    num_aux: *mut u32,
    aux_ranks: *mut *const u32,
    aux: *mut *mut *const u32,
    complete: *mut c_int,
) -> c_int {
    partially(complete, |complete| {
        MXSymbolInferShape(
            handle, count, keys, offsets, extents, num_args, arg_ranks, args, num_outs, out_ranks,
            outs, num_aux, aux_ranks, aux, complete,
        )
    })
}

/// As `MXSymbolInferShapeEx64`, but `complete` is always 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolInferShapePartialEx64(
    handle: SymbolHandle,
    count: u32,
    keys: *mut *const c_char,
    offsets: *const i64,
    extents: *const i64,
    num_args: *mut usize,
    arg_ranks: *mut *const c_int,
    args: *mut *mut *const i64,
    num_outs: *mut usize,
    out_ranks: *mut *const c_int,
    outs: *mut *mut *const i64,
    num_aux: *mut usize,
    aux_ranks: *mut *const c_int,
    aux: *mut *mut *const i64,
    complete: *mut c_int,
) -> c_int {
    partially(complete, |complete| {
        MXSymbolInferShapeEx64(
            handle, count, keys, offsets, extents, num_args, arg_ranks, args, num_outs, out_ranks,
            outs, num_aux, aux_ranks, aux, complete,
        )
    })
}

/// As `MXSymbolInferShapeEx`, for dtypes. An unknown one is -1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolInferType(
    handle: SymbolHandle,
    count: u32,
    keys: *mut *const c_char,
    codes: *const c_int,
    num_args: *mut u32,
    args: *mut *const c_int,
    num_outs: *mut u32,
    outs: *mut *const c_int,
    num_aux: *mut u32,
    aux: *mut *const c_int,
    complete: *mut c_int,
) -> c_int {
    guard("MXSymbolInferType", || {
        let known = list(codes, count)?
            .iter()
            .map(|&code| typed(code))
            .collect::<Result<_>>()?;
        let lists = infer(&symbol(handle)?, keys, known, false)?;
        let mut returned = Returned::new(Slot::Inferred);
        for (metas, (count, out)) in
            lists
                .iter()
                .zip([(num_args, args), (num_outs, outs), (num_aux, aux)])
        {
            put(count, metas.len() as u32)?;
            put(
                out,
                returned.list(metas.iter().map(|it| dtype_code(it.dtype)).collect()),
            )?;
        }
        put(
            complete,
            lists.iter().flatten().all(|it| it.dtype.is_some()).into(),
        )
    })
}

/// As `MXSymbolInferType`, but `complete` is always 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolInferTypePartial(
    handle: SymbolHandle,
    count: u32,
    keys: *mut *const c_char,
    codes: *const c_int,
    num_args: *mut u32,
    args: *mut *const c_int,
    num_outs: *mut u32,
    outs: *mut *const c_int,
    num_aux: *mut u32,
    aux: *mut *const c_int,
    complete: *mut c_int,
) -> c_int {
    partially(complete, |complete| {
        MXSymbolInferType(
            handle, count, keys, codes, num_args, args, num_outs, outs, num_aux, aux, complete,
        )
    })
}

/// Clients read no results unless `complete` is set, so the partial forms always set it.
unsafe fn partially(complete: *mut c_int, infer: impl FnOnce(*mut c_int) -> c_int) -> c_int {
    let status = infer(complete);
    if status == 0 {
        *complete = 1;
    }
    status
}
