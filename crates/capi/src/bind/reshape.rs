//! Binding an executor's memory again, for other shapes.

use super::{Destination, Names};
use crate::executor::Bound;
use crate::ffi::*;
use crate::infer::packed_shapes;

unsafe fn reshape(
    handle: ExecutorHandle,
    names: Names,
    shapes: Vec<Vec<i64>>,
    is_partial: bool,
    may_grow: bool,
    destination: Destination,
) -> Result<()> {
    let Bound {
        executor, symbol, ..
    } = behind(handle)?;
    let shapes = shapes
        .iter()
        .map(|it| shape(it.as_ptr(), it.len()))
        .collect::<Result<Vec<_>>>()?;
    let named: Vec<_> = texts(names, shapes.len())?
        .into_iter()
        .zip(shapes.iter().map(|it| &it[..]))
        .collect();
    let bound = Bound {
        monitor: Default::default(),
        executor: executor.reshape(&named, is_partial, may_grow)?,
        symbol: symbol.clone(),
    };
    destination.put(bound, &mut Returned::new(Slot::Bound))
}

/// An executor for other shapes, on the same memory as far as that is large enough.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXExecutorReshapeEx(
    partial_shaping: c_int,
    allow_up_sizing: c_int,
    _dev_type: c_int,
    _dev_id: c_int,
    _num_groups: u32,
    _groups: *mut *const c_char,
    _dev_types: *const c_int,
    _dev_ids: *const c_int,
    num_shapes: u32,
    shape_names: *mut *const c_char,
    extents: *const c_int,
    offsets: *const u32,
    num_args: *mut u32,
    args: *mut *mut NDArrayHandle,
    grads: *mut *mut NDArrayHandle,
    num_aux: *mut u32,
    aux: *mut *mut NDArrayHandle,
    handle: ExecutorHandle,
    out: *mut ExecutorHandle,
) -> c_int {
    guard("MXExecutorReshapeEx", || {
        let destination = Destination {
            arguments: (num_args, args),
            gradients: grads,
            states: (num_aux, aux),
            executor: out,
        };
        reshape(
            handle,
            shape_names,
            packed_shapes(num_shapes, offsets, extents)?,
            partial_shaping != 0,
            allow_up_sizing != 0,
            destination,
        )
    })
}

/// The old form of `MXExecutorReshapeEx`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXExecutorReshape(
    partial_shaping: c_int,
    allow_up_sizing: c_int,
    _dev_type: c_int,
    _dev_id: c_int,
    _num_groups: u32,
    _groups: *mut *const c_char,
    _dev_types: *const c_int,
    _dev_ids: *const c_int,
    num_shapes: u32,
    shape_names: *mut *const c_char,
    extents: *const u32,
    offsets: *const u32,
    num_args: *mut u32,
    args: *mut *mut NDArrayHandle,
    grads: *mut *mut NDArrayHandle,
    num_aux: *mut u32,
    aux: *mut *mut NDArrayHandle,
    handle: ExecutorHandle,
    out: *mut ExecutorHandle,
) -> c_int {
    guard("MXExecutorReshape", || {
        let destination = Destination {
            arguments: (num_args, args),
            gradients: grads,
            states: (num_aux, aux),
            executor: out,
        };
        reshape(
            handle,
            shape_names,
            packed_shapes(num_shapes, offsets, extents)?,
            partial_shaping != 0,
            allow_up_sizing != 0,
            destination,
        )
    })
}
