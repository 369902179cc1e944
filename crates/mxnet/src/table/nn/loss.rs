//! Losses, and the heads of MXNet's symbolic models. A head's result is a prediction, but its
//! gradient is that of a loss, whatever gradient arrives from above.

use ndweave_array::nn::{self, CrossEntropyOptions, Reduction};
use ndweave_array::ops::gather::as_indices;
use ndweave_array::{Array, tape};
use ndweave_layout::{Dim, Dims, Extent, Result, Tuple, ensure, rules};

use super::{check_floats, check_rank, expect};
use crate::attribute::{attributes, choices};
use crate::operator::define;
use crate::table::DATA;
use crate::{Meta, Operator};

const LABELLED: &[&str] = &["data", "label"];

choices! {
    Divisor { Batch = "batch", Null = "null", Valid = "valid" }
}

attributes! {
    #[derive(Clone, Copy)]
    SoftmaxOutput {
        grad_scale: f64 = "1", ignore_label: f64 = "-1", multi_output: bool = "False", use_ignore: bool = "False",
        preserve_shape: bool = "False", normalization: Divisor = "null", out_grad: bool = "False", smooth_alpha: f64 = "0",
    }
    Regression { grad_scale: f64 = "1" }
    #[derive(Clone, Copy)]
    Svm { margin: f64 = "1", regularization_coefficient: f64 = "1", use_linear: bool = "False" }
    #[derive(Clone, Copy)]
    MakeLoss { grad_scale: f64 = "1", valid_thresh: f64 = "0", normalization: Divisor = "null" }
}

/// Records a head. `gradient` gets the arriving gradient, the prediction and the label. The backward
/// pass predicts again, since a second derivative needs the prediction's true gradient.
fn head(
    x: &[&Array],
    predict: impl Fn(&Array) -> Result<Array> + Copy + Send + Sync + 'static,
    gradient: impl Fn(&Array, Array, &Array) -> Result<Array> + Send + Sync + 'static,
) -> Result<Array> {
    tape::record(
        "output",
        x,
        || predict(x[0]),
        |entry, _| {
            entry.gradient(0, [x[0], x[1]], move |output_grad, [data, label]| {
                let prediction = predict(&data.clone().into_dtype(data.dtype().wide())?)?;
                gradient(output_grad, prediction, label)?.reshape(output_grad.shape())
            });
        },
    )
}

/// Checks that there are as many labels as in the shape `usual(dims)`, in whatever shape.
fn labelled(x: &[Meta], usual: impl FnOnce(&[Dim]) -> Dims<Dim>) -> Result<Meta> {
    check_floats("data", &x[0])?;
    x[0].reshaped(|dims| {
        check_rank(dims, 1, "(batch, ...)")?;
        let usual = usual(dims);
        x[1].demand_shape(&usual);
        let (needed, label) = (rules::size(&usual), x[1].shape.dims());
        let fits = label.is_none_or(|label| rules::size(label).unify(needed).is_some());
        ensure!(
            fits,
            Shape,
            "`data` of shape {} needs {needed} labels, not the shape {}",
            Tuple(dims),
            x[1].shape
        );
        Ok(dims.into())
    })
}

impl SoftmaxOutput {
    /// The data as (instances, classes, positions).
    fn split<E: Extent>(&self, dims: &[E]) -> [E; 3] {
        let (first, last) = match dims.len() {
            2.. if self.multi_output => (1, 2),
            rank if self.preserve_shape => (rank - 1, rank),
            rank => (1, rank),
        };
        [&dims[..first], &dims[first..last], &dims[last..]].map(rules::size)
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let of_classes = labelled(x, |dims| {
            let [instances, _, positions] = self.split(dims);
            match () {
                _ if self.multi_output => [instances, positions][..].into(),
                _ if self.preserve_shape && dims.len() > 1 => dims[..dims.len() - 1].into(),
                _ => [instances.times(positions)][..].into(),
            }
        });
        of_classes.or_else(|error| {
            x[0].unified(&x[1])
                .and(labelled(x, Dims::from_slice))
                .or(Err(error))
        })
    }

    fn gradient(&self, shares: &Array, label: &Array) -> Result<Array> {
        if label.shape() == shares.shape() {
            return shares.sub(label)?.mul(self.grad_scale);
        }
        let split @ [instances, classes, positions] = self.split(shares.shape());
        let label = as_indices(label)?.reshape(&[instances, positions])?;
        let smoothing = if self.multi_output {
            0.0
        } else {
            self.smooth_alpha
        };
        let elsewhere = smoothing / classes.saturating_sub(1).max(1) as f64;
        let wanted = label
            .one_hot(classes, 1.0 - smoothing, elsewhere, shares.dtype())?
            .swap_axes(1, 2)?;
        let (mut gradient, is_valid) = (
            shares.reshape(&split)?.sub(wanted)?,
            label.ne(self.ignore_label as i64)?,
        );
        if self.use_ignore {
            gradient = is_valid.expand_dims(1)?.select(gradient, 0)?;
        }
        match self.normalization {
            Divisor::Null => gradient.mul(self.grad_scale / positions as f64),
            Divisor::Batch => gradient.mul(self.grad_scale / label.size() as f64),
            Divisor::Valid => gradient
                .mul(self.grad_scale)?
                .div(is_valid.sum(..)?.maximum(1)?.astype(shares.dtype())?),
        }
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        let (this, split) = (*self, self.split(shape));
        head(
            x,
            move |data| data.reshape(&split)?.softmax(1)?.reshape(data.shape()),
            move |output_grad, shares, label| {
                let gradient = this.gradient(&shares, label)?;
                if this.out_grad {
                    gradient.reshape(output_grad.shape())?.mul(output_grad)
                } else {
                    Ok(gradient)
                }
            },
        )
    }
}

type Function = fn(&Array) -> Result<Array>;

/// `slope` gives the gradient of the loss from the prediction less the label.
fn regression(
    names: &'static [&'static str],
    summary: &'static str,
    predict: Function,
    slope: Function,
) -> Operator {
    define(names, LABELLED, summary).loss().one(
        |_: &Regression, x| {
            labelled(x, |dims| {
                if matches!(dims, [_, Dim(Some(1))]) {
                    &dims[..1]
                } else {
                    dims
                }
                .into()
            })
        },
        move |a, x, shape| {
            let scale = a.grad_scale / rules::size(&shape[1..]) as f64;
            head(x, predict, move |_, prediction, label| {
                slope(&prediction.sub(label.reshape(prediction.shape())?)?)?.mul(scale)
            })
        },
    )
}

impl Svm {
    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        let (this, matrix) = (*self, [shape[0], rules::size(&shape[1..])]);
        head(x, Array::copy, move |_, scores, label| {
            let side = label
                .reshape(&matrix[..1])?
                .one_hot(matrix[1], -1, 1, scores.dtype())?;
            let violation = scores
                .reshape(&matrix)?
                .mul(&side)?
                .add(this.margin)?
                .relu()?;
            let slope = if this.use_linear {
                violation.sign()?
            } else {
                violation.mul(2)?
            };
            slope.mul(side)?.mul(this.regularization_coefficient)
        })
    }
}

impl MakeLoss {
    const PLAIN: Self = Self {
        grad_scale: 1.0,
        valid_thresh: 0.0,
        normalization: Divisor::Null,
    };

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        let Self {
            grad_scale,
            valid_thresh,
            normalization,
        } = *self;
        // MXNet takes every axis but the last for the batch.
        let batch = rules::size(&shape[..shape.len().saturating_sub(1)]) as f64;
        tape::record(
            "make_loss",
            x,
            || x[0].copy(),
            |entry, loss| match normalization {
                Divisor::Null => entry.gradient(0, [], move |output_grad, []| {
                    output_grad.full_like(grad_scale)
                }),
                Divisor::Batch => entry.gradient(0, [], move |output_grad, []| {
                    output_grad.full_like(grad_scale / batch)
                }),
                Divisor::Valid => entry.gradient(0, [loss], move |output_grad, [loss]| {
                    let valid = loss.gt(valid_thresh)?.sum(..)?.maximum(1)?;
                    valid
                        .div(grad_scale)?
                        .reciprocal()?
                        .broadcast_to(output_grad.shape())
                }),
            },
        )
    }
}

fn cross_entropy_rule(_: &(), x: &[Meta]) -> Result<Meta> {
    check_floats("data", &x[0])?;
    expect("data", &x[0], &[Dim::UNKNOWN; 2])?;
    expect(
        "label",
        &x[1],
        &[x[0].shape.dims().map_or(Dim::UNKNOWN, |dims| dims[0])],
    )?;
    Ok(Meta {
        shape: [1][..].into(),
        dtype: x[0].dtype,
    })
}

fn cross_entropy(_: &(), x: &[&Array], _: &[usize]) -> Result<Array> {
    let options = CrossEntropyOptions::default()
        .reduction(Reduction::Sum)
        .clips_targets(true);
    nn::cross_entropy(x[0], x[1], options)
}

pub(super) fn definitions() -> Vec<Operator> {
    let unchanged: Function = |x| Ok(x.clone());
    // MXNet has -1 at 0.
    let side: Function = |x| x.eq(0)?.select(-1, x.sign()?);
    vec![
        define(&["softmax_cross_entropy"], LABELLED, "The sum over the rows of minus the `log_softmax` at each row's label.")
            .example("x * 100, nd.array([0, 1])", "[100.0]")
            .one(cross_entropy_rule, cross_entropy),
        define(&["SoftmaxOutput", "Softmax"], LABELLED, "The softmax of each instance, with the gradient of its cross-entropy against `label`, which holds classes or probabilities.")
            .example("x * 0, nd.array([0, 1])", "[[0.5, 0.5], [0.5, 0.5]]")
            .loss()
            .one(SoftmaxOutput::rule, SoftmaxOutput::run),
        regression(&["LinearRegressionOutput"], "A copy, with the gradient of half its mean squared distance from `label`.", Array::copy, unchanged),
        regression(&["MAERegressionOutput"], "A copy, with the gradient of its mean absolute distance from `label`.", Array::copy, side),
        regression(&["LogisticRegressionOutput"], "The sigmoid, with the gradient of its mean cross-entropy against `label`.", Array::sigmoid, unchanged),
        define(&["SVMOutput"], LABELLED, "A copy, with the gradient of the squared hinge loss of each class against the rest, or with `use_linear` of the plain one.")
            .example("x, nd.array([0, 1])", "[[1.0, 2.0], [3.0, 4.0]]")
            .loss()
            .one(|_, x| labelled(x, |dims| dims[..1].into()), Svm::run),
        define(&["make_loss"], DATA, "A copy, whose gradient is 1 everywhere.")
            .sparse()
            .one(|_: &(), x| Ok(x[0].clone()), |_, x, shape| MakeLoss::PLAIN.run(x, shape)),
        define(&["MakeLoss"], DATA, "A copy, whose gradient is `grad_scale`, divided by the batch size or by the number of values above `valid_thresh`.")
            .one(|_, x| Ok(x[0].clone()), MakeLoss::run),
    ]
}
