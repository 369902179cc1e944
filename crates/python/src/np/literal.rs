//! Arrays from lists of numbers and from NumPy's arrays, in the usual cases, without Python code.

use ndweave_array::{Array, host};
use ndweave_layout::{DType, MAX_RANK, Scalar, Shape, checked_size};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyList, PyTuple};
use smallvec::SmallVec;

use super::dialect::is_mxnet_dialect;
use super::values::Object;
use crate::cast::{exactly, small_int};
use crate::error::guard;
use crate::numpy::{self, Numpy};

/// What `np.array(object, dtype)` gives on the current device, if the object is a contiguous NumPy
/// array of that dtype, or nested lists of `float` and `int`. `None` leaves the rest to Python.
pub fn copy_quickly(object: &Object<'_>, dtype: Option<DType>) -> PyResult<Option<Array>> {
    let numpy = Numpy::get(object.py())?;
    if let Some(array) = numpy.plain_array(object) {
        return match dtype.is_none_or(|dtype| Some(dtype) == array.dtype) {
            true => numpy::copy_if_contiguous(object),
            false => Ok(None),
        };
    }
    let Some((shape, first)) = shape_of(object).filter(|_| !is_mxnet_dialect()) else {
        return Ok(None);
    };
    // The first number is a guess at the dtype, and integers may be followed by a float.
    let guesses: &[_] = match dtype {
        Some(ref dtype @ (DType::F32 | DType::F64 | DType::I64)) => std::slice::from_ref(dtype),
        Some(_) => &[],
        None if first.is_instance_of::<PyFloat>() => &[DType::F64],
        None => &[DType::I64, DType::F64],
    };
    for &dtype in guesses {
        let mut reader = Reader {
            numpy,
            dtype,
            bytes: SmallVec::new(),
        };
        // Lists can repeat one another, and so stand for more than there is memory for.
        let has_room = checked_size(&shape)
            .is_ok_and(|size| reader.bytes.try_reserve_exact(size * dtype.size()).is_ok());
        if has_room && reader.read(object, &shape).is_some() {
            return guard(|| host::from_bytes(&reader.bytes, &shape, dtype)).map(Some);
        }
    }
    Ok(None)
}

/// The lengths of the first list at each depth, none of them 0, and the first item that is no list.
fn shape_of<'py>(object: &Object<'py>) -> Option<(Shape, Object<'py>)> {
    let (mut shape, mut item) = (Shape::new(), object.clone());
    while shape.len() < MAX_RANK {
        let (length, first) = if let Some(list) = exactly::<PyList>(&item) {
            (list.len(), list.iter().next()?)
        } else if let Some(tuple) = exactly::<PyTuple>(&item) {
            (tuple.len(), tuple.iter().next()?)
        } else {
            return (!shape.is_empty()).then_some((shape, item));
        };
        shape.push(length);
        item = first;
    }
    None
}

struct Reader {
    numpy: &'static Numpy,
    dtype: DType,
    bytes: SmallVec<[u8; 128]>,
}

impl Reader {
    fn read(&mut self, object: &Object<'_>, shape: &[usize]) -> Option<()> {
        let (&length, inner) = shape.split_first()?;
        let mut read = |item: Object<'_>| match inner {
            [] => self.read_number(&item),
            _ => self.read(&item, inner),
        };
        match (exactly::<PyList>(object), exactly::<PyTuple>(object)) {
            (Some(list), _) if list.len() == length => list.iter().try_for_each(&mut read),
            (_, Some(tuple)) if tuple.len() == length => tuple.iter().try_for_each(&mut read),
            _ => None,
        }
    }

    #[inline]
    fn read_number(&mut self, item: &Object<'_>) -> Option<()> {
        let value = if let Some(float) = exactly::<PyFloat>(item) {
            Scalar::Float(float.value())
        } else if let Some(value) = small_int(item) {
            Scalar::Int(value)
        } else {
            let (value, dtype) = self.numpy.scalar(item)?;
            matches!(dtype, DType::F64 | DType::I64).then_some(value)?
        };
        match (self.dtype, value) {
            (DType::I64, Scalar::Int(value)) => self.push(value.to_ne_bytes()),
            (DType::F64, _) => self.push(value.to_f64().to_ne_bytes()),
            // NumPy reports an overflow, and rounds a large integer of its own only once.
            (DType::F32, _) if value.to_f64().abs() < 2f64.powi(53) => {
                self.push((value.to_f64() as f32).to_ne_bytes())
            }
            _ => return None,
        }
        Some(())
    }

    #[inline]
    fn push<const N: usize>(&mut self, bytes: [u8; N]) {
        self.bytes.extend_from_slice(&bytes);
    }
}
