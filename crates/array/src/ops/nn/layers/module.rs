//! The trait of all layers, and the layer that chains others.

use ndweave_layout::{Result, error};

use crate::ops::composite::check_shape;
use crate::{Array, tape};

/// A function of one array, together with the arrays that it owns. Any such plain function or closure
/// is a module that owns none.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// struct Residual(Linear);
///
/// impl Module for Residual {
///     fn forward(&self, x: &Array) -> Result<Array> {
///         self.0.forward(x)?.relu()?.add(x)
///     }
///
///     fn named_arrays(&self) -> Vec<(String, Array)> {
///         self.0.named_arrays_under("inner")
///     }
/// }
///
/// let (trained, fresh) = (Residual(Linear::new(3, 3)?), Residual(Linear::new(3, 3)?));
/// assert_eq!(trained.parameters().len(), 2);
/// let saved: std::collections::HashMap<_, _> = trained.named_arrays().into_iter().collect();
/// fresh.load(|name| saved.get(name))?;
/// assert_eq!(fresh.0.weight.to_vec::<f32>()?, saved["inner.weight"].to_vec::<f32>()?);
/// # Ok::<(), Error>(())
/// ```
pub trait Module {
    /// Computes the output. Dropout and batch normalisation follow the thread's
    /// [training mode](crate::autograd::is_training).
    fn forward(&self, x: &Array) -> Result<Array>;

    /// Handles to its parameters and running statistics, each with a name, as `save` takes them.
    fn named_arrays(&self) -> Vec<(String, Array)> {
        Vec::new()
    }

    /// [`Module::named_arrays`], with `prefix` and a dot before each name.
    fn named_arrays_under(&self, prefix: &str) -> Vec<(String, Array)> {
        let nested = |(name, array)| (format!("{prefix}.{name}"), array);
        self.named_arrays().into_iter().map(nested).collect()
    }

    /// Those of its arrays that have a gradient, as an optimiser takes them.
    fn parameters(&self) -> Vec<Array> {
        let arrays = self.named_arrays().into_iter().map(|(_, array)| array);
        arrays.filter(|array| array.grad().is_some()).collect()
    }

    /// Overwrites each of its arrays with the one that `find` gives for its name, which may have
    /// another dtype or device. If one is missing or has another shape, none is written.
    fn load<'a>(&self, find: impl Fn(&str) -> Option<&'a Array>) -> Result<()>
    where
        Self: Sized,
    {
        let paired = |(name, target): (String, Array)| {
            let source = find(&name)
                .ok_or_else(|| error!(Value, "there is no array named `{name}` to load"))?;
            check_shape(source, &name, target.shape(), "as in the module")?;
            Ok((source.to_device(target.device())?, target))
        };
        let copy = || {
            let pairs = self
                .named_arrays()
                .into_iter()
                .map(paired)
                .collect::<Result<Vec<_>>>()?;
            pairs
                .iter()
                .try_for_each(|(source, target)| target.assign(source))
        };
        tape::unrecorded(copy).map_err(|error| error.named("load"))
    }
}

impl<F: Fn(&Array) -> Result<Array>> Module for F {
    fn forward(&self, x: &Array) -> Result<Array> {
        self(x)
    }
}

/// Modules that run one after another. The names of each one's arrays start with its position.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let model = Sequential::new().then(Linear::new(4, 8)?).then(Array::relu).then(Linear::new(8, 2)?);
/// assert_eq!(model.forward(&Array::ones(&[5, 4], DType::F32)?)?.shape(), [5, 2]);
/// assert_eq!(model.named_arrays()[2].0, "2.weight");
/// # Ok::<(), Error>(())
/// ```
#[derive(Default)]
pub struct Sequential(Vec<Box<dyn Module + Send + Sync>>);

impl Sequential {
    /// With no modules yet, so that it returns its input.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a module at the end.
    #[must_use]
    pub fn then(mut self, module: impl Module + Send + Sync + 'static) -> Self {
        self.0.push(Box::new(module));
        self
    }
}

impl Module for Sequential {
    fn forward(&self, x: &Array) -> Result<Array> {
        self.0
            .iter()
            .try_fold(x.clone(), |x, module| module.forward(&x))
    }

    fn named_arrays(&self) -> Vec<(String, Array)> {
        let modules = self.0.iter().enumerate();
        modules
            .flat_map(|(at, module)| module.named_arrays_under(&at.to_string()))
            .collect()
    }
}
