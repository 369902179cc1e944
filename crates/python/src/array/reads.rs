//! The methods of `NDArray` that wait for its values, such as `item` and `asnumpy`.

use ndweave_array::host;
use ndweave_layout::{DType, Scalar, error};
use pyo3::prelude::*;

use super::NDArray;
use crate::Object;
use crate::error::{guard, raise};
use crate::numpy::{self, Numpy};

impl NDArray {
    fn scalar(&self) -> PyResult<Scalar> {
        guard(|| host::scalar(self.array()))
    }

    fn real_scalar(&self, name: &'static str) -> PyResult<Scalar> {
        match self.array().dtype() {
            complex if complex.is_complex() => Err(raise(
                error!(
                    Argument,
                    "a value of {complex} is not real; take `real` or `abs`"
                )
                .named(name),
            )),
            _ => self.scalar(),
        }
    }
}

#[pymethods]
impl NDArray {
    fn __bool__(&self) -> PyResult<bool> {
        let size = self.array().size();
        if size > 1 {
            return Err(raise(error!(
                Value,
                "the truth of an array with {size} elements is ambiguous; use any() or all()"
            )));
        }
        Ok(size == 1 && self.scalar()?.to_bits(DType::Bool) != 0)
    }

    fn __float__(&self) -> PyResult<f64> {
        self.real_scalar("float").map(Scalar::to_f64)
    }

    fn __int__<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        numpy::item(py, self.real_scalar("int")?)?.call_method0("__int__")
    }

    /// Waits for an array with one element, and returns that as a Python number.
    fn item<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        numpy::item(py, self.scalar()?)
    }

    /// Waits for an array with one element, and returns that as a NumPy scalar.
    fn asscalar<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let dtype = Some(self.array().dtype())
            .filter(|&dtype| dtype != DType::BF16)
            .unwrap_or(DType::F32);
        Numpy::get(py)?
            .type_of(dtype)
            .bind(py)
            .call1((self.item(py)?,))
    }

    /// Waits for the array, and returns a NumPy copy. NumPy has no bfloat16, so that gives float32.
    fn asnumpy<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        numpy::copy_out(py, self.array())
    }

    /// Waits for every earlier write to the array, and raises if one failed.
    fn wait_to_read(&self) -> PyResult<()> {
        guard(|| self.array().wait_to_read())
    }

    /// Waits for every earlier read and write of the array, and raises if a write failed.
    fn wait_to_write(&self) -> PyResult<()> {
        guard(|| self.array().wait_to_write())
    }
}
