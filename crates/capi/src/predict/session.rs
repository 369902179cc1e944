//! A trained model, and its arrays for inputs of certain shapes.

use std::sync::Arc;

use ndweave_mxnet::{Meta, Predictor, Symbol};

use crate::ffi::*;
use crate::files::names_and_arrays;
use crate::infer::{packed_shapes, shaped};

type Names = *const *const c_char;

pub struct Model {
    pub predictor: Predictor,
    symbol: Symbol,
    /// The parameters' shapes and dtypes, and the dtypes that the caller has chosen.
    known: Vec<(String, Meta)>,
    device: Device,
}

/// What a `PredictorHandle` points to: a model, with arrays for inputs of certain shapes.
pub struct Session {
    pub model: Arc<Model>,
    inputs: Vec<(String, Array)>,
    outputs: Vec<Meta>,
    pub results: Option<Vec<Array>>,
}

impl Model {
    /// Without `outputs`, those of the symbol are computed.
    pub unsafe fn new(
        json: *const c_char,
        parameters: &[u8],
        device: Device,
        outputs: &[&str],
        dtypes: &[(&str, DType)],
    ) -> Result<Arc<Self>> {
        let mut symbol = Symbol::from_json(text(json)?)?;
        if !outputs.is_empty() {
            let internals = symbol.internals();
            let names = internals.list_outputs();
            let find = |key: &&str| {
                let at = names
                    .iter()
                    .position(|it| it.strip_suffix("_output") == Some(key) || it == key);
                internals.output(
                    at.ok_or_else(|| error!(Value, "the symbol has no node named {key:?}"))?,
                )
            };
            symbol = Symbol::group(
                &outputs
                    .iter()
                    .map(find)
                    .collect::<Result<Vec<_>>>()?
                    .iter()
                    .collect::<Vec<_>>(),
            );
        }
        let (names, arrays) = if parameters.is_empty() {
            Default::default()
        } else {
            names_and_arrays(ndweave_io::read(parameters)?)
        };
        let variables = symbol.list_inputs();
        let names = names
            .iter()
            .map(|it| ndweave_mxnet::model::parameter_name(it).to_owned());
        let parameters: Vec<_> = names
            .zip(arrays)
            .filter(|it| variables.contains(&it.0))
            .collect();
        let mut known: Vec<_> = parameters
            .iter()
            .map(|(name, it)| (name.clone(), Meta::from(it)))
            .collect();
        for &(name, dtype) in dtypes {
            if !known.iter().any(|it| it.0 == name) {
                known.push((
                    name.into(),
                    Meta {
                        dtype: Some(dtype),
                        ..Meta::default()
                    },
                ));
            }
        }
        let predictor = with_device(device, || Predictor::new(&symbol, parameters))?;
        Ok(Arc::new(Self {
            predictor,
            symbol,
            known,
            device,
        }))
    }
}

impl Session {
    pub unsafe fn new(
        model: &Arc<Model>,
        count: u32,
        keys: Names,
        offsets: *const u32,
        extents: *const u32,
    ) -> Result<Self> {
        let mut known: Vec<_> = model
            .known
            .iter()
            .map(|(name, it)| (name.as_str(), it.clone()))
            .collect();
        for (key, codes) in texts(keys, count)?
            .into_iter()
            .zip(packed_shapes(count, offsets, extents)?)
        {
            match known.iter_mut().find(|it| it.0 == key) {
                Some((_, meta)) => meta.shape = shaped(&codes).shape,
                None => known.push((key, shaped(&codes))),
            }
        }
        let inferred = model.symbol.infer(&known)?;
        let (arguments, states) = (
            model.symbol.list_arguments(),
            model.symbol.list_auxiliary_states(),
        );
        let metas = inferred.arguments.iter().chain(&inferred.auxiliary_states);
        let mut inputs = Vec::new();
        for (name, meta) in arguments.into_iter().chain(states).zip(metas) {
            // A label is no input of the predictor, but a caller may still set it.
            if model.predictor.inputs().contains(&name)
                || texts(keys, count)?.contains(&name.as_str())
            {
                let shape = meta
                    .shape
                    .known()
                    .ok_or_else(|| error!(Shape, "the shape of the input {name:?} is needed"))?;
                inputs.push((
                    name,
                    with_device(model.device, || {
                        Array::zeros(&shape, meta.dtype.unwrap_or(DType::F32))
                    })?,
                ));
            }
        }
        Ok(Self {
            model: model.clone(),
            inputs,
            outputs: inferred.outputs,
            results: None,
        })
    }

    pub fn input(&self, key: &str) -> Result<&Array> {
        let found = self.inputs.iter().find(|it| it.0 == key);
        Ok(&found
            .ok_or_else(|| {
                error!(
                    Value,
                    "there is no input {key:?}; there are {}",
                    self.model.predictor.inputs().join(", ")
                )
            })?
            .1)
    }

    pub fn output(&self, index: u32) -> Result<&Meta> {
        let count = self.outputs.len();
        self.outputs
            .get(index as usize)
            .ok_or_else(|| error!(Index, "there is no output {index}: the model has {count}"))
    }
}
