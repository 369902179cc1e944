//! The fully connected layer, embeddings and dropout.

use ndweave_array::nn::{drop_elements, linear};
use ndweave_array::ops::quantised::integer_linear;
use ndweave_array::sparse::fall_back;
use ndweave_array::{Array, Storage, autograd};
use ndweave_layout::{AxisSet, DType, Dim, Dims, Result, ensure, rules};

use super::{Product, WEIGHTED, bias, check_floats, check_rank, expect, promoted};
use crate::attribute::{attributes, choices};
use crate::operator::define;
use crate::table::gather::Mode;
use crate::table::{DATA, Ints};
use crate::{Arity, Meta, Operator};

choices! {
    When { Always = "always", Training = "training" }
}

attributes! {
    pub(crate) FullyConnected { num_hidden: usize, no_bias: bool = "False", flatten: bool = "True" }
    pub(crate) Embedding { input_dim: usize, output_dim: usize, dtype: DType = "float32", sparse_grad: bool = "False", mode: Mode = "clip" }
    SparseEmbedding { input_dim: usize, output_dim: usize, dtype: DType = "float32", _ordered as "deterministic": bool = "False" }
    Dropout { p: f64 = "0.5", mode: When = "training", axes: Ints = "()", _cudnn as "cudnn_off": Option<bool> = "False" }
}

impl FullyConnected {
    /// The axes that stay, and those that hold the features.
    fn split<'a, E>(&self, dims: &'a [E]) -> (&'a [E], &'a [E]) {
        dims.split_at(if self.flatten { 1 } else { dims.len() - 1 })
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let hidden = Dim::from(self.num_hidden);
        if let Some(bias) = bias(&x[1..], self.no_bias)? {
            expect("bias", bias, &[hidden])
                .or_else(|error| expect("bias", bias, &[hidden, 1.into()]).or(Err(error)))?;
        }
        let meta = x[0].reshaped(|dims| {
            check_rank(dims, 1, "(batch, ...)")?;
            let (kept, features) = self.split(dims);
            expect("weight", &x[1], &[hidden, rules::size(features)])?;
            Ok(kept.iter().copied().chain([hidden]).collect())
        })?;
        Ok(Meta {
            dtype: promoted(x),
            ..meta
        })
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let (kept, features) = self.split(x[0].shape());
        let data = match x[0].is_sparse() && x[0].ndim() == 2 {
            true => x[0].clone(),
            false => {
                fall_back("FullyConnected", x[0])?.reshape(&[kept, features].map(rules::size))?
            }
        };
        let vector = |&bias: &&Array| {
            bias.clone()
                .into_storage(Storage::Dense)?
                .reshape(&[self.num_hidden])
        };
        linear(&data, x[1], x.get(2).map(vector).transpose()?.as_ref())
    }
}

impl Product for FullyConnected {
    fn has_bias(&self) -> bool {
        !self.no_bias
    }

    fn float_rule(&self, x: &[Meta]) -> Result<Meta> {
        self.rule(x)
    }

    fn sums(&self, data: &Array, weight: &Array) -> Result<(Array, usize)> {
        let (kept, features) = self.split(data.shape());
        let rows = data.reshape(&[kept, &[rules::size(features)]].concat())?;
        Ok((integer_linear(&rows, weight)?, kept.len()))
    }
}

impl Embedding {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        x[1].demand_dtype(Some(self.dtype));
        self.shape_rule(x)
    }

    /// The rule, with nothing demanded of the table's dtype.
    pub fn shape_rule(&self, x: &[Meta]) -> Result<Meta> {
        expect(
            "weight",
            &x[1],
            &[self.input_dim.into(), self.output_dim.into()],
        )?;
        let meta = x[0].reshaped(|dims| rules::inserted(dims, -1, self.output_dim.into()))?;
        Ok(Meta {
            dtype: x[1].dtype,
            ..meta
        })
    }

    pub fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let indices = fall_back("Embedding", x[0])?;
        match self.sparse_grad || x[1].is_sparse() {
            true => x[1].embed(&indices, self.mode.into()),
            false => x[1].take(&indices, 0, self.mode.into()),
        }
    }
}

impl SparseEmbedding {
    fn embedding(&self) -> Embedding {
        let Self {
            input_dim,
            output_dim,
            dtype,
            ..
        } = *self;
        Embedding {
            input_dim,
            output_dim,
            dtype,
            sparse_grad: true,
            mode: Mode::Clip,
        }
    }
}

impl Dropout {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        ensure!(
            (0.0..=1.0).contains(&self.p),
            Value,
            "`p` must be from 0 to 1, not {}",
            self.p
        );
        check_floats("data", &x[0])?;
        x[0].reshaped(|dims| {
            AxisSet::resolve(&self.axes, dims.len()).map(|_| Dims::from_slice(dims))
        })
    }

    fn drops(&self, is_training: bool) -> bool {
        self.p != 0.0 && (is_training || self.mode == When::Always)
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        if !self.drops(autograd::is_training()) {
            return Ok(x[0].clone());
        }
        drop_elements(
            x[0],
            self.p,
            &rules::reduced(shape, AxisSet::resolve(&self.axes, shape.len())?, true),
        )
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["FullyConnected"], WEIGHTED, "`dot(data, weight.T) + bias`, over all axes after the first, or without `flatten` over the last.")
            .sparse()
            .arity(Arity::Optional(1))
            .example("x, nd.array([[1, 10]]), nd.array([100]), num_hidden=1", "[[121.0], [143.0]]")
            .one(FullyConnected::rule, FullyConnected::run),
        define(&["Embedding"], &["data", "weight"], "The row of `weight` that each index names. `mode` says what an index out of range means. With `sparse_grad`, the gradient has only those rows.")
            .sparse()
            .example("nd.array([1, 0, 1]), x, input_dim=2, output_dim=2", "[[3.0, 4.0], [1.0, 2.0], [3.0, 4.0]]")
            .one(Embedding::rule, Embedding::run),
                define(&["_contrib_SparseEmbedding"], &["data", "weight"], "`Embedding` with `sparse_grad`.")
            .sparse()
            .example("nd.array([1, 0]), x, input_dim=2, output_dim=2", "[[3.0, 4.0], [1.0, 2.0]]")
            .one(|a: &SparseEmbedding, x| a.embedding().rule(x), |a, x, shape| a.embedding().run(x, shape)),
        define(&["Dropout"], DATA, "In training, zeroes each element with probability `p` and divides the others by `1 - p`. One choice holds along `axes`.")
            .example("x, p=1, mode='always'", "[[0.0, 0.0], [0.0, 0.0]]")
            .random_if(Dropout::drops)
            .one(Dropout::rule, Dropout::run),
    ]
}
