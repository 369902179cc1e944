//! `_core.np`, on which `ndweave.np` is written: its array class, its elementwise functions, the
//! library's other methods as plain functions, and the choice between those and NumPy's.

// The code that PyO3 generates inside our own macro counts as ours.
#[allow(unsafe_op_in_unsafe_fn)]
mod arithmetic;
mod array;
mod composed;
#[allow(unsafe_code)]
mod cpython;
mod dialect;
mod dispatch;
mod elements;
mod errstate;
mod fallback;
mod fourier;
mod function;
mod function_entry;
mod function_table;
mod functions;
mod index;
mod literal;
mod plain_call;
mod quick_index;
mod sampler;
mod scalar;
mod shortcuts;
mod ufunc;
mod ufunc_table;
mod values;

use pyo3::prelude::*;

pub fn module(py: Python<'_>) -> PyResult<Bound<'_, PyModule>> {
    let module = PyModule::new(py, "ndweave.np._native")?;
    module.add_class::<array::NpArray>()?;
    module.add_class::<scalar::LazyScalar>()?;
    module.add_class::<ufunc::NpUfunc>()?;
    module.add_class::<function::NpFunction>()?;
    let function_class = py.get_type::<function::NpFunction>();
    module.add("method", cpython::method_class(&function_class)?)?;
    module.add_function(wrap_pyfunction!(ufunc::describe_ufuncs, &module)?)?;
    module.add_function(wrap_pyfunction!(
        function_table::describe_functions,
        &module
    )?)?;
    module.add_function(wrap_pyfunction!(array::unpickling_placeholder, &module)?)?;
    module.add_function(wrap_pyfunction!(fallback::call_numpy, &module)?)?;
    module.add_function(wrap_pyfunction!(cpython::set_metaclass, &module)?)?;
    module.add_function(wrap_pyfunction!(scalar::call_nested, &module)?)?;
    module.add_function(wrap_pyfunction!(dispatch::is_operand, &module)?)?;
    module.add_function(wrap_pyfunction!(dispatch::is_dtype, &module)?)?;
    module.add_class::<sampler::Sampler>()?;
    module.add_function(wrap_pyfunction!(plain_call::call_plainly, &module)?)?;
    module.add_function(wrap_pyfunction!(plain_call::is_plain_call, &module)?)?;
    module.add_function(wrap_pyfunction!(function::set_small_call_limit, &module)?)?;
    module.add_function(wrap_pyfunction!(shortcuts::shortcut_names, &module)?)?;
    functions::add_to(&module)?;
    Ok(module)
}
