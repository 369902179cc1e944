//! What `ndweave.tensor` and `ndweave.io` are made of.
//!
//! A plan is given its arrays at each call, so that it follows a view that has been moved.

use std::sync::{Mutex, TryLockError};

use ndweave_array::{tensor, with_device};
use ndweave_layout::error;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

use crate::Object;
use crate::array::{NDArray, arrays};
use crate::convert;
use crate::error::{guard, raise};
use crate::numpy::{self, Numpy};

/// A shape, dtype and layout that belong to no device. Make one with `tensor.desc`.
///
/// Descriptors are hashable, and equal if they describe the same memory.
#[pyclass(frozen, eq, hash, module = "ndweave.tensor")]
#[derive(PartialEq, Hash)]
pub struct Desc(tensor::Desc);

#[pymethods]
impl Desc {
    #[new]
    #[pyo3(signature = (shape, dtype = None, layout = None, batch_index = None))]
    fn new(
        shape: &Object<'_>,
        dtype: Option<Object<'_>>,
        layout: Option<Object<'_>>,
        batch_index: Option<i64>,
    ) -> PyResult<Self> {
        let mut desc = if let Ok(array) = shape.cast::<NDArray>() {
            let array = array.get().array();
            guard(|| ndweave_array::check_usable(array).map(|()| array.into()))?
        } else if let Ok(desc) = shape.cast::<Self>() {
            desc.get().0.clone()
        } else {
            let shape = convert::shape(shape)?;
            guard(|| tensor::desc(&shape, None, ()))?
        };
        if let Some(dtype) = dtype {
            desc = desc.with_dtype(convert::dtype(&dtype)?);
        }
        let named = |error: ndweave_layout::Error| raise(error.named("desc"));
        if let Some(layout) = layout {
            desc = match (layout.cast::<PyString>(), convert::ints(&layout)) {
                (Ok(tag), _) => desc.with_tag(tag.to_str()?),
                (_, Some(strides)) => desc.with_strides(&strides),
                _ => Err(error!(
                    Argument,
                    "a layout is a tag such as 'nhwc', or a stride for each axis, not {layout:?}"
                )),
            }
            .map_err(named)?;
        }
        if let Some(axis) = batch_index {
            let axis = ndweave_layout::resolve_axis(axis as isize, desc.shape().len());
            desc = (axis.and_then(|axis| desc.with_batch_axis(axis))).map_err(named)?;
        }
        Ok(Self(desc))
    }

    /// The extent of each axis, in logical order.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.shape())
    }

    /// The type of the elements, or None if that was left open.
    #[getter]
    fn dtype(&self, py: Python<'_>) -> PyResult<Option<&'static Py<PyAny>>> {
        let numpy = Numpy::get(py)?;
        Ok(self.0.dtype().map(|dtype| numpy.type_of(dtype)))
    }

    /// The tag or the strides, as they were given, or None.
    #[getter]
    fn layout<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        match self.0.tag() {
            Some(tag) => tag.into_bound_py_any(py),
            None => self.strides(py)?.into_bound_py_any(py),
        }
    }

    /// The axis that counts samples.
    #[getter]
    fn batch_index(&self) -> usize {
        self.0.batch_axis()
    }

    #[getter(_strides)]
    fn strides<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyTuple>>> {
        let strides = self.0.strides();
        strides.map(|it| PyTuple::new(py, it)).transpose()
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let dtype = self.0.dtype().map(|dtype| dtype.name());
        let batch_axis = self.0.given_batch_axis();
        let batch_axis = batch_axis.filter(|_| !self.0.shape().is_empty());
        (self.shape(py)?, dtype, self.layout(py)?, batch_axis).into_bound_py_any(py)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let dtype = self.0.dtype().map(|dtype| dtype.name());
        let given = (self.shape(py)?, dtype, self.layout(py)?).into_bound_py_any(py)?;
        let text = given.repr()?.to_string();
        Ok(match self.0.batch_axis() {
            0 => format!("Desc{text}"),
            axis => format!("Desc{}, batch_index={axis})", &text[..text.len() - 1]),
        })
    }
}

#[pyfunction]
pub fn new_tensor(desc: &Desc, ctx: &Object<'_>) -> PyResult<NDArray> {
    let device = convert::device(ctx)?;
    guard(|| with_device(device, || tensor::tensor(&desc.0))).map(NDArray::from)
}

#[pyfunction]
pub fn storage_of(x: &NDArray) -> PyResult<NDArray> {
    guard(|| tensor::storage(x.array())).map(NDArray::from)
}

#[pyfunction]
pub fn view_of(x: &NDArray, part: &Object<'_>) -> PyResult<NDArray> {
    let part: tensor::Part = match (part.cast::<Desc>(), part.extract::<usize>()) {
        _ if part.is_none() => ().into(),
        (Ok(desc), _) => (&desc.get().0).into(),
        (_, Ok(samples)) => samples.into(),
        _ => convert::shape(part)?[..].into(),
    };
    guard(|| tensor::view(x.array(), part)).map(NDArray::from)
}

#[pyfunction]
pub fn move_view(view: &NDArray, position: usize) -> PyResult<()> {
    guard(|| {
        let mut moved = view.unmoved().clone();
        tensor::offset(&mut moved, position)?;
        view.switch_to(vec![position], moved);
        Ok(())
    })
}

#[pyfunction]
pub fn transfer(from: &NDArray, to: &NDArray) -> PyResult<()> {
    guard(|| tensor::transfer(from.array(), to.array()).map(drop))
}

#[pyfunction]
pub fn fill_from(values: &NDArray, to: &NDArray) -> PyResult<()> {
    guard(|| tensor::fill_from(values.array(), to.array()))
}

/// The end of a connector that `desc` describes, or None if `given` is just that.
#[pyfunction]
pub fn connect(given: &NDArray, desc: &Desc) -> PyResult<Option<NDArray>> {
    let connector = guard(|| tensor::connector(given.array(), &desc.0))?;
    let made = Some(connector.output()).filter(|it| !it.shares_buffer(given.array()));
    Ok(made.cloned().map(NDArray::from))
}

#[pyfunction]
pub fn allocations() -> u64 {
    ndweave_array::runtime::allocations()
}

#[pyclass(frozen)]
pub struct TransferPlan(tensor::Transformer);

#[pymethods]
impl TransferPlan {
    #[new]
    fn new(x: &NDArray, y: &NDArray) -> PyResult<Self> {
        guard(|| tensor::transformer(x.array(), y.array())).map(Self)
    }

    fn run(&self, x: &NDArray, y: &NDArray) -> PyResult<()> {
        guard(|| self.0.run_between(x.array(), y.array()))
    }
}

#[pyclass(frozen)]
pub struct BatchPlan(tensor::Batcher);

#[pymethods]
impl BatchPlan {
    #[new]
    fn new(x: &NDArray, y: &NDArray, size: Option<usize>) -> PyResult<Self> {
        guard(|| tensor::batcher(x.array(), y.array(), size)).map(Self)
    }

    #[getter]
    fn size(&self) -> usize {
        self.0.size()
    }

    fn run(&self, x: &NDArray, from: usize, y: &NDArray, to: usize) -> PyResult<()> {
        guard(|| self.0.run_between((x.array(), from), (y.array(), to)))
    }
}

#[pyclass(frozen)]
pub struct ShufflePlan(tensor::Shuffler);

#[pymethods]
impl ShufflePlan {
    #[new]
    fn new(x: &NDArray, y: &NDArray) -> PyResult<Self> {
        guard(|| tensor::shuffler(x.array(), y.array())).map(Self)
    }

    /// `indices` is a NumPy array of `int64`.
    fn run(&self, x: &NDArray, y: &NDArray, indices: Option<Object<'_>>) -> PyResult<()> {
        let indices = indices.as_ref().map(numpy::int64_values).transpose()?;
        guard(|| self.0.run_between(x.array(), y.array(), indices))
    }
}

/// Gives a tuple of batches at a time, or a lone batch as it is.
#[pyclass(frozen)]
pub struct Epoch(Mutex<tensor::Epoch>);

#[pymethods]
impl Epoch {
    #[staticmethod]
    fn beside(
        x: &NDArray,
        y: &NDArray,
        others: Vec<Bound<'_, NDArray>>,
        size: usize,
        is_shuffled: bool,
    ) -> PyResult<Self> {
        guard(|| {
            tensor::Epoch::like_output(x.array(), y.array(), &arrays(&others), size, is_shuffled)
        })
        .map(|epoch| Self(epoch.into()))
    }

    /// `order` is a NumPy array of `int64`.
    #[staticmethod]
    fn over(
        sources: Vec<Bound<'_, NDArray>>,
        dtypes: Vec<Object<'_>>,
        order: &Object<'_>,
        size: usize,
    ) -> PyResult<Self> {
        let dtypes: Vec<_> = dtypes.iter().map(convert::dtype).collect::<PyResult<_>>()?;
        let lanes: Vec<_> = arrays(&sources).into_iter().zip(dtypes).collect();
        let order = numpy::int64_values(order)?;
        guard(|| tensor::Epoch::in_order(&lanes, order, size)).map(|epoch| Self(epoch.into()))
    }

    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Object<'py>>> {
        // Issuing may wait without the GIL, and a thread that then blocked here would keep it.
        let mut epoch = match self.0.try_lock() {
            Err(TryLockError::WouldBlock) => {
                let refusal = error!(Value, "another thread is advancing it; take turns");
                return Err(raise(refusal.named("epoch")));
            }
            Err(TryLockError::Poisoned(error)) => error.into_inner(),
            Ok(epoch) => epoch,
        };
        let Some(mut batches) = guard(|| epoch.next().transpose())? else {
            return Ok(None);
        };
        match batches.len() {
            1 => NDArray::from(batches.swap_remove(0)).into_bound_py_any(py),
            _ => PyTuple::new(py, batches.into_iter().map(NDArray::from)).map(Bound::into_any),
        }
        .map(Some)
    }

    fn __length_hint__(&self) -> usize {
        self.0.try_lock().map_or(0, |epoch| epoch.size_hint().0)
    }
}
