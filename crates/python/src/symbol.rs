//! What `ndweave.symbol` is written on.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ndweave_array::autograd::GradReq;
use ndweave_array::{Array, Storage, with_device};
use ndweave_layout::{PartialShape, error};
use ndweave_mxnet::{Attr, Meta, Symbol, is_np_shape, shape_from_codes, shape_to_codes};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::Object;
use crate::array::{Given, NDArray, arrays};
use crate::convert;
use crate::error::{guard, raise};
use crate::executor::Binding;
use crate::numpy::Numpy;

type Texts = BTreeMap<String, String>;

/// The graph behind a `Symbol`.
#[pyclass(frozen, module = "ndweave._core")]
pub struct Graph(pub Symbol);

/// A shape in which an unknown extent is -1, or 0 without `np_shape`.
pub fn partial_shape(shape: &Object<'_>) -> PyResult<PartialShape> {
    if shape.is_none() {
        return Ok(PartialShape::UNKNOWN);
    }
    let codes = convert::ints::<i64>(shape).filter(|codes| codes.iter().all(|&code| code >= -1));
    let codes = codes.ok_or_else(|| {
        raise(error!(
            Argument,
            "a shape is a tuple of extents, not {shape:?}"
        ))
    })?;
    Ok(shape_from_codes(&codes, is_np_shape()))
}

pub fn shape_object<'py>(
    py: Python<'py>,
    shape: &PartialShape,
) -> PyResult<Option<Bound<'py, PyTuple>>> {
    shape_to_codes(shape, is_np_shape())
        .map(|codes| PyTuple::new(py, codes))
        .transpose()
}

pub fn dtype_object(py: Python<'_>, meta: &Meta) -> PyResult<Option<&'static Py<PyAny>>> {
    let numpy = Numpy::get(py)?;
    Ok(meta.dtype.map(|dtype| numpy.type_of(dtype)))
}

/// From a shape and a dtype, either of which may be `None`.
pub fn meta((shape, dtype): &(Object<'_>, Object<'_>)) -> PyResult<Meta> {
    let dtype = (!dtype.is_none())
        .then(|| convert::dtype(dtype))
        .transpose()?;
    Ok(Meta {
        shape: partial_shape(shape)?,
        dtype,
    })
}

type Known<'py> = BTreeMap<String, (Object<'py>, Object<'py>)>;

fn metas<'a>(known: &'a Known<'_>) -> PyResult<Vec<(&'a str, Meta)>> {
    known
        .iter()
        .map(|(name, it)| Ok((name.as_str(), meta(it)?)))
        .collect()
}

#[pymethods]
impl Graph {
    #[staticmethod]
    fn variable(name: &str, attributes: Texts) -> PyResult<Self> {
        let variable = Symbol::variable(name);
        guard(|| {
            attributes
                .iter()
                .try_for_each(|(key, value)| variable.set_attr(key, value))
        })?;
        Ok(Self(variable))
    }

    /// `given` has the operator's attributes as Python's values, and `texts` any others.
    #[staticmethod]
    fn apply(
        operator: &str,
        name: &str,
        inputs: Vec<(Option<String>, Option<Bound<'_, Self>>)>,
        given: &Bound<'_, PyDict>,
        mut texts: Texts,
    ) -> PyResult<Self> {
        let definition = ndweave_mxnet::find(operator).ok();
        for (key, value) in given {
            let key: String = key.extract()?;
            let declared = definition.and_then(|definition| {
                Some((
                    definition,
                    definition.attributes.iter().find(|it| it.name == key)?,
                ))
            });
            let value = match declared {
                Some((definition, declared)) => convert::attr(&value, declared, definition.name())?,
                None => Attr::Text(value.str()?.extract()?),
            };
            if value != Attr::None || declared.is_some_and(|(_, declared)| declared.nullable) {
                texts.insert(key, value.to_text());
            }
        }
        let inputs: Vec<_> = inputs
            .iter()
            .map(|(key, input)| (key.as_deref(), input.as_ref().map(|it| &it.get().0)))
            .collect();
        guard(|| Symbol::apply_by_keyword(operator, name, &inputs, texts)).map(Self)
    }

    #[staticmethod]
    fn group(graphs: Vec<Bound<'_, Self>>) -> Self {
        Self(Symbol::group(
            &graphs.iter().map(|it| &it.get().0).collect::<Vec<_>>(),
        ))
    }

    #[staticmethod]
    fn from_json(text: &str) -> PyResult<Self> {
        guard(|| Symbol::from_json(text).map_err(|error| error.named("load_json"))).map(Self)
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        guard(|| py.detach(|| Symbol::load(path))).map(Self)
    }

    #[staticmethod]
    fn recorded(outputs: Vec<Given<'_>>, named: BTreeMap<String, Given<'_>>) -> PyResult<Self> {
        let named: Vec<_> = named
            .iter()
            .map(|(name, it)| (name.as_str(), it.get().array()))
            .collect();
        guard(|| Symbol::recorded_with_names(&arrays(&outputs), &named)).map(Self)
    }

    fn to_json(&self) -> PyResult<String> {
        guard(|| self.0.try_to_json().map_err(|error| error.named("tojson")))
    }

    /// The JSON for a person to read, which also lists the nodes that cannot be saved.
    fn describe(&self) -> String {
        self.0.to_json()
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        guard(|| py.detach(|| self.0.save(path)))
    }

    fn __len__(&self) -> usize {
        self.0.count()
    }

    fn output(&self, index: usize) -> PyResult<Self> {
        guard(|| self.0.output(index)).map(Self)
    }

    fn name(&self) -> Option<&str> {
        self.0.name()
    }

    fn attr(&self, key: &str) -> Option<String> {
        self.0.attr(key)
    }

    fn set_attr(&self, key: &str, value: &str) -> PyResult<()> {
        guard(|| self.0.set_attr(key, value))
    }

    fn attributes(&self, of_all: bool) -> Vec<(String, Texts)> {
        self.0.attributes(of_all)
    }

    fn list_arguments(&self) -> Vec<String> {
        self.0.list_arguments()
    }

    fn list_auxiliary_states(&self) -> Vec<String> {
        self.0.list_auxiliary_states()
    }

    fn list_inputs(&self) -> Vec<String> {
        self.0.list_inputs()
    }

    fn list_outputs(&self) -> Vec<String> {
        self.0.list_outputs()
    }

    fn internals(&self) -> Self {
        Self(self.0.internals())
    }

    fn children(&self) -> Self {
        Self(self.0.children())
    }

    fn cut_subgraph(&self) -> PyResult<(Self, Vec<Self>)> {
        let (inner, meanings) = guard(|| self.0.cut_subgraph())?;
        Ok((
            Self(inner),
            meanings.into_iter().map(|it| Self(it.0)).collect(),
        ))
    }

    /// Whether both have the very same outputs.
    fn is_same(&self, other: &Self) -> bool {
        self.0.is_same(&other.0)
    }

    fn renamed(&self, name: &str) -> Self {
        Self(self.0.renamed(name))
    }

    fn without_amp_casts(&self) -> PyResult<Self> {
        guard(|| self.0.without_amp_casts()).map(Self)
    }

    fn compose(&self, replacements: BTreeMap<String, Bound<'_, Self>>) -> PyResult<Self> {
        let replacements: Vec<_> = replacements
            .iter()
            .map(|(name, it)| (name.as_str(), &it.get().0))
            .collect();
        guard(|| self.0.compose(&replacements)).map(Self)
    }

    /// The shapes, or the dtypes, of the arguments, the outputs and the states, each with whether
    /// it is wholly known.
    fn infer<'py>(
        &self,
        py: Python<'py>,
        known: Known<'_>,
        wants_shapes: bool,
    ) -> PyResult<Vec<Vec<(Object<'py>, bool)>>> {
        use pyo3::IntoPyObjectExt;
        let known = metas(&known)?;
        let inferred = guard(|| self.0.infer_either(&known, wants_shapes))?;
        let describe = |meta: &Meta| match wants_shapes {
            true => Ok((
                shape_object(py, &meta.shape)?.into_bound_py_any(py)?,
                meta.shape.shape_is_known(),
            )),
            false => Ok((
                dtype_object(py, meta)?.into_bound_py_any(py)?,
                meta.dtype.is_some(),
            )),
        };
        let lists = [
            inferred.arguments,
            inferred.outputs,
            inferred.auxiliary_states,
        ];
        lists
            .iter()
            .map(|list| list.iter().map(describe).collect())
            .collect()
    }

    fn bind(
        &self,
        ctx: &Object<'_>,
        arguments: Vec<Bound<'_, NDArray>>,
        gradients: Vec<(Option<Bound<'_, NDArray>>, Object<'_>)>,
        states: Vec<Bound<'_, NDArray>>,
    ) -> PyResult<Binding> {
        let array = |it: &Bound<'_, NDArray>| it.get().array().clone();
        let [arguments, states]: [Vec<Array>; 2] =
            [arguments, states].map(|it| it.iter().map(array).collect());
        let gradients = gradients.iter().map(|(gradient, request)| {
            Ok(gradient
                .as_ref()
                .map(array)
                .zip(Some(convert::grad_req(request)?)))
        });
        let (gradients, device) = (
            gradients.collect::<PyResult<Vec<_>>>()?,
            convert::device(ctx)?,
        );
        guard(|| with_device(device, || self.0.bind(&arguments, &gradients, &states))).map(Binding)
    }

    fn simple_bind(
        &self,
        ctx: &Object<'_>,
        known: Known<'_>,
        stypes: Texts,
        requests: BTreeMap<String, Object<'_>>,
    ) -> PyResult<Binding> {
        let requests = requests
            .iter()
            .map(|(name, it)| Ok((name.as_str(), convert::grad_req(it)?)));
        let requests = requests.collect::<PyResult<BTreeMap<_, _>>>()?;
        let request = |name: &str| requests.get(name).copied().unwrap_or(GradReq::Null);
        let (known, device) = (metas(&known)?, convert::device(ctx)?);
        let bind = || {
            let storages = stypes
                .iter()
                .map(|(name, it)| it.parse::<Storage>().map(|it| (name.as_str(), it)));
            self.0
                .simple_bind_in(&known, &storages.collect::<Result<Vec<_>, _>>()?, &request)
        };
        guard(|| with_device(device, bind)).map(Binding)
    }
}
