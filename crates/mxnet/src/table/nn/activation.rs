//! Activation functions. They call the elementwise ops directly, to keep the input's dtype as MXNet
//! does and to write straight to `out`.

use ndweave_array::elementwise::unary::{RELU, SIGMOID, SOFTSIGN, TANH};
use ndweave_array::elementwise::{Arg, ElementwiseOp};
use ndweave_array::nn::activation::{ELU, GELU, LEAKY_RELU, SELU_DEPTH, SELU_SLOPE, SOFTPLUS};
use ndweave_array::ops::reduce::working_dtype;
use ndweave_array::{Array, autograd, random, with_device};
use ndweave_layout::{Dims, Extent, Result, Tuple, ensure, error, rules};

use super::{check_floats, check_rank};
use crate::arithmetic::{finish, unary};
use crate::attribute::{attributes, choices};
use crate::operator::define;
use crate::table::DATA;
use crate::{Arity, Meta, Operator};

choices! {
    Plain { Relu = "relu", Sigmoid = "sigmoid", SoftRelu = "softrelu", SoftSign = "softsign", Tanh = "tanh" }
    Leak { Elu = "elu", Gelu = "gelu", Leaky = "leaky", Learnt = "prelu", Random = "rrelu", Selu = "selu" }
    Classes { Channel = "channel", Instance = "instance" }
}

attributes! {
    Activation { act_type: Plain }
    LeakyRelu { act_type: Leak = "leaky", slope: f64 = "0.25", lower_bound: f64 = "0.125", upper_bound: f64 = "0.334" }
    SoftmaxActivation { mode: Classes = "instance" }
}

fn activate(a: &Activation, x: &[&Array], out: Option<&Array>) -> Result<Option<Array>> {
    let op = match a.act_type {
        Plain::Relu => &RELU,
        Plain::Sigmoid => &SIGMOID,
        Plain::SoftRelu => &SOFTPLUS,
        Plain::SoftSign => &SOFTSIGN,
        Plain::Tanh => &TANH,
    };
    unary(op, x[0], out)
}

/// The shape in which `gamma` broadcasts against the data. A vector lies along the channels.
fn aligned<E: Extent>(gamma: &[E], data: &[E]) -> Result<Dims<E>> {
    let before = usize::from(gamma.len() == 1 && data.len() > 1);
    let mut shape: Dims<E> = std::iter::repeat_n(1.into(), before)
        .chain(gamma.iter().copied())
        .collect();
    shape.resize(shape.len().max(data.len()), 1.into());
    let refusal = |_| {
        error!(
            Shape,
            "`gamma` must have one slope, or one for each channel of {}, not the shape {}",
            Tuple(data),
            Tuple(gamma)
        )
    };
    rules::broadcasts_to(&shape, data).map_err(refusal)?;
    Ok(shape)
}

impl LeakyRelu {
    fn check_gamma(&self, inputs: usize) -> Result<()> {
        ensure!(
            (inputs == 2) == (self.act_type == Leak::Learnt),
            Value,
            "`gamma` is needed if `act_type` is 'prelu', and only then"
        );
        Ok(())
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        self.check_gamma(x.len())?;
        if let Some((gamma, dims)) = x
            .get(1)
            .zip(x[0].shape.dims().filter(|dims| !dims.is_empty()))
        {
            gamma.demand_shape(&[dims[usize::from(dims.len() > 1)]]);
        }
        if let Some((data, gamma)) = x[0]
            .shape
            .dims()
            .zip(x.get(1).and_then(|gamma| gamma.shape.dims()))
        {
            aligned(gamma, data)?;
        }
        Ok(x[0].clone())
    }

    fn run(&self, x: &[&Array], out: Option<&Array>) -> Result<Option<Array>> {
        self.check_gamma(x.len())?;
        let (data, number) = (x[0], |number: f64| Arg::Scalar(number.into()));
        let apply = |op: &'static ElementwiseOp, args: &[Arg<'_>]| {
            finish(op.with(args)?, data.dtype(), out)
        };
        let leaky = |slope| apply(&LEAKY_RELU, &[Arg::Array(data), slope]);
        match self.act_type {
            Leak::Leaky => leaky(number(self.slope)),
            Leak::Learnt => leaky(Arg::Array(
                &x[1].reshape(&aligned(x[1].shape(), data.shape())?)?,
            )),
            Leak::Random if autograd::is_training() => {
                let slopes = || {
                    random::uniform(
                        self.lower_bound,
                        self.upper_bound,
                        data.shape(),
                        working_dtype(data.dtype()),
                    )
                };
                apply(
                    &LEAKY_RELU,
                    &[
                        Arg::Array(data),
                        Arg::Array(&with_device(data.device(), slopes)?),
                    ],
                )
            }
            Leak::Random => leaky(number(self.lower_bound.midpoint(self.upper_bound))),
            Leak::Elu => apply(&ELU, &[Arg::Array(data), number(1.0), number(self.slope)]),
            Leak::Selu => apply(
                &ELU,
                &[Arg::Array(data), number(SELU_SLOPE), number(SELU_DEPTH)],
            ),
            Leak::Gelu => unary(&GELU, data, out),
        }
    }
}

impl SoftmaxActivation {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        check_floats("data", &x[0])?;
        x[0].reshaped(|dims| check_rank(dims, 2, "(batch, classes, ...)").map(|()| dims.into()))
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        match self.mode {
            Classes::Channel => x[0].softmax(1),
            Classes::Instance => x[0].softmax(-1),
        }
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["Activation"], DATA, "The function that `act_type` names. 'softrelu' is `log(1 + exp(x))`.")
            .example("x - 2, 'relu'", "[[0.0, 0.0], [1.0, 2.0]]")
            .elementwise(|_, x| Ok(x[0].clone()), activate),
        define(&["LeakyReLU"], &["data", "gamma"], "A rectifier that passes negative values: times `slope`, times `gamma` ('prelu'), times a random slope ('rrelu'), or as ELU, SELU or GELU.")
            .arity(Arity::Optional(1))
            .example("x - 2, slope=0.5", "[[-0.5, 0.0], [1.0, 2.0]]")
            .random_if(|a: &LeakyRelu, is_training| is_training && a.act_type == Leak::Random)
            .elementwise(LeakyRelu::rule, LeakyRelu::run),
        define(&["SoftmaxActivation"], DATA, "`softmax` along the last axis, or across the channels.")
            .one(SoftmaxActivation::rule, SoftmaxActivation::run),
    ]
}
