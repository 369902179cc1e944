//! Normalisation layers.

use ndweave_array::formula::Arg;
use ndweave_array::ops::nn::{
    Running, Slide, Standardised, rescale, shrinkage, standardise, sum_pool,
};
use ndweave_array::ops::reduce::working_dtype;
use ndweave_array::{Array, Axes, autograd, formulas, tape};
use ndweave_kernel::{Function, Unary, Value};
use ndweave_layout::{AxisSet, Dim, Dims, Result, ensure, error, resolve_axis, rules};
use smallvec::smallvec;

use super::{check_floats, check_rank, expect};
use crate::attribute::{attributes, choices};
use crate::operator::{Metas, define};
use crate::table::DATA;
use crate::{Meta, Operator, Outputs};

const SCALED: &[&str] = &["data", "gamma", "beta"];
const BATCH: &[&str] = &["data", "gamma", "beta", "moving_mean", "moving_var"];
const IMAGES: &str = "(batch, channels, ...)";

choices! {
    Span { Channel = "channel", Instance = "instance", Spatial = "spatial" }
}

attributes! {
    BatchNorm {
        eps: f64 = "0.001", momentum: f64 = "0.9", fix_gamma: bool = "True", use_global_stats: bool = "False",
        output_mean_var: bool = "False", axis: isize = "1", _cudnn as "cudnn_off": bool = "False",
        _least as "min_calib_range": Option<f64> = "None", _greatest as "max_calib_range": Option<f64> = "None",
    }
    LayerNorm { axis: isize = "-1", eps: f64 = "1e-05", output_mean_var: bool = "False" }
    InstanceNorm { eps: f64 = "0.001" }
    GroupNorm { num_groups: usize = "1", eps: f64 = "1e-05", output_mean_var: bool = "False" }
    L2Normalization { eps: f64 = "1e-10", mode: Span = "instance" }
    Lrn { alpha: f64 = "0.0001", beta: f64 = "0.75", knorm: f64 = "2", nsize: usize }
}

formulas! {
    SCALE = "BatchNorm", Float, |gain, variance, epsilon| gain / (variance + epsilon).unary(Unary::Sqrt)
        => |y, g| [g / (variance + epsilon).unary(Unary::Sqrt)];
    DAMPED = "LRN", Float, |x, energy, shrinkage, weight, floor, power| {
        let root = damping_root(energy, shrinkage, [weight, floor, power]);
        x * root * root
    } => |y, g| [
        g * damping_root(energy, shrinkage, [weight, floor, power]) * damping_root(energy, shrinkage, [weight, floor, power]),
        g * y * -power * weight / (floor * shrinkage * shrinkage + weight * energy)
    ];
}

/// The square root of LRN's factor, which itself may underflow beside a huge value. The `energy`
/// is that of the values times the `shrinkage`.
fn damping_root<'a>(
    energy: Value<'a>,
    shrinkage: Value<'a>,
    [weight, floor, power]: [Value<'a>; 3],
) -> Value<'a> {
    let base = floor + weight * energy / shrinkage / shrinkage;
    let is_finite = base.lt(f64::INFINITY);
    // Otherwise the floor is lost in rounding, and the fourth root of the rest is finite.
    let rest = is_finite.select(base.constant(1.0), weight * energy);
    let root = (rest.unary(Unary::Sqrt)).unary(Unary::Sqrt) / shrinkage.unary(Unary::Sqrt);
    let logarithm = is_finite.select(base, root).call(Function::Log);
    (logarithm * is_finite.select(power * -0.5, power * -2.0)).call(Function::Exp)
}

fn only(axis: usize) -> AxisSet {
    AxisSet::default().with(axis)
}

/// A vector as an array of this rank that lies along `axis`.
fn along(vector: &Array, axis: usize, rank: usize) -> Result<Array> {
    let mut shape = Dims::from_elem(1, rank);
    shape[axis] = vector.size();
    vector.reshape(&shape)
}

/// Checks that every input after the data is a vector of this length.
fn expect_vectors(x: &[Meta], length: Dim) -> Result<()> {
    BATCH
        .iter()
        .zip(x)
        .skip(1)
        .try_for_each(|(name, vector)| expect(name, vector, &[length]))
}

/// The data, and two statistics if they are asked for.
fn with_statistics(data: &Meta, statistic: Meta, are_wanted: bool) -> Result<Metas> {
    check_floats("data", data)?;
    Ok([data.clone(), statistic.clone(), statistic]
        .into_iter()
        .take(if are_wanted { 3 } else { 1 })
        .collect())
}

/// The values, and the mean and the standard deviation if they are asked for.
fn with_deviation(
    Standardised {
        values,
        mean,
        scale,
    }: Standardised,
    are_wanted: bool,
) -> Result<Outputs> {
    Ok(if are_wanted {
        smallvec![values, mean.copy()?, scale.reciprocal()?]
    } else {
        smallvec![values]
    })
}

impl BatchNorm {
    fn rule(&self, x: &[Meta]) -> Result<Metas> {
        x[1..]
            .iter()
            .for_each(|vector| vector.demand_dtype(x[0].dtype.map(working_dtype)));
        let statistic = x[0].reshaped(|dims| {
            let channels = dims[resolve_axis(self.axis, dims.len())?];
            expect_vectors(x, channels).map(|()| smallvec![channels])
        })?;
        with_statistics(
            &x[0],
            statistic.retyped(working_dtype),
            self.output_mean_var,
        )
    }

    fn run(&self, x: &[&Array]) -> Result<Outputs> {
        let (data, rank) = (x[0], x[0].ndim());
        let axis = resolve_axis(self.axis, rank)?;
        let vector = |array: &Array| along(array, axis, rank);
        let gain = match self.fix_gamma {
            true => vector(&tape::record(
                "BatchNorm",
                &[x[1]],
                || x[1].full_like(1),
                |_, _| (),
            )?)?,
            false => vector(x[1])?,
        };
        let (offset, mean, variance) = (
            vector(x[2])?,
            vector(&x[3].detach())?,
            vector(&x[4].detach())?,
        );
        if autograd::is_training() && !self.use_global_stats {
            let running = Running {
                mean,
                variance,
                momentum: self.momentum,
            };
            let Standardised {
                values,
                mean,
                scale,
            } = standardise(
                data,
                only(axis).complement(rank),
                self.eps,
                [&gain, &offset],
                Some(running),
            )?;
            return Ok(if self.output_mean_var {
                smallvec![values, mean, scale]
            } else {
                smallvec![values]
            });
        }
        let wide = variance
            .clone()
            .into_dtype(working_dtype(data.dtype().promote(variance.dtype())))?;
        let scale = |gain| {
            SCALE
                .with(&[gain, Arg::Array(&wide), Arg::Scalar(self.eps.into())])?
                .evaluate()
        };
        let values = rescale(data, &mean, &scale(Arg::Array(&gain))?, &offset)?;
        Ok(if self.output_mean_var {
            smallvec![values, mean, scale(Arg::Scalar(1.into()))?]
        } else {
            smallvec![values]
        })
    }
}

impl LayerNorm {
    fn rule(&self, x: &[Meta]) -> Result<Metas> {
        let statistic = x[0].reshaped(|dims| {
            let axis = resolve_axis(self.axis, dims.len())?;
            expect_vectors(x, dims[axis]).map(|()| rules::reduced(dims, only(axis), true))
        })?;
        with_statistics(&x[0], statistic, self.output_mean_var)
    }

    fn run(&self, x: &[&Array]) -> Result<Outputs> {
        let (axis, rank) = (resolve_axis(self.axis, x[0].ndim())?, x[0].ndim());
        let affine = [&along(x[1], axis, rank)?, &along(x[2], axis, rank)?];
        with_deviation(
            standardise(x[0], only(axis), self.eps, affine, None)?,
            self.output_mean_var,
        )
    }
}

impl InstanceNorm {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        check_floats("data", &x[0])?;
        x[0].reshaped(|dims| {
            check_rank(dims, 3, IMAGES)
                .and_then(|()| expect_vectors(x, dims[1]))
                .map(|()| dims.into())
        })
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        let rank = shape.len();
        let affine = [&along(x[1], 1, rank)?, &along(x[2], 1, rank)?];
        Ok(standardise(
            x[0],
            only(0).with(1).complement(rank),
            self.eps,
            affine,
            None,
        )?
        .values)
    }
}

impl GroupNorm {
    fn rule(&self, x: &[Meta]) -> Result<Metas> {
        let groups = Dim::from(self.num_groups);
        let statistic = x[0].reshaped(|dims| {
            check_rank(dims, 2, IMAGES)?;
            rules::part(dims[1], self.num_groups).map_err(|_| {
                error!(
                    Shape,
                    "{} channels cannot be cut into {groups} equal groups; change `num_groups`",
                    dims[1]
                )
            })?;
            // MXNet has a scale for each group, and one for each channel is taken too.
            let is_per_group = |it: &Meta| it.shape.unify(&[self.num_groups][..].into()).is_some();
            expect_vectors(
                x,
                if x[1..].iter().all(is_per_group) {
                    groups
                } else {
                    dims[1]
                },
            )?;
            Ok(smallvec![dims[0], groups])
        })?;
        with_statistics(&x[0], statistic, self.output_mean_var)
    }

    fn run(&self, x: &[&Array]) -> Result<Outputs> {
        let (shape, groups) = (x[0].shape(), self.num_groups);
        let grouped = x[0].reshape(&[
            shape[0],
            groups,
            shape[1] / groups,
            rules::size(&shape[2..]),
        ])?;
        let vector = |array: &Array| array.reshape(&[groups, array.size() / groups, 1]);
        let result = standardise(
            &grouped,
            only(2).with(3),
            self.eps,
            [&vector(x[1])?, &vector(x[2])?],
            None,
        )?;
        with_deviation(result, self.output_mean_var)
    }
}

impl L2Normalization {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        check_floats("data", &x[0])?;
        x[0].reshaped(|dims| {
            check_rank(
                dims,
                if self.mode == Span::Instance { 1 } else { 2 },
                IMAGES,
            )
            .map(|()| dims.into())
        })
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        let axes = match self.mode {
            Span::Instance => only(0).complement(shape.len()),
            Span::Channel => only(1),
            Span::Spatial => only(0).with(1).complement(shape.len()),
        };
        let shrinkage = shrinkage(x[0], axes, axes.iter().map(|axis| shape[axis]).product())?;
        // Computed for each of its two uses, since storing it would cost more.
        let shrunk = || x[0].mul(&shrinkage);
        let squares = shrunk()?.square()?.sum(Axes::from(axes).keepdims())?;
        shrunk()?.div(squares.add(shrinkage.square()?.mul(self.eps)?)?.sqrt()?)
    }
}

impl Lrn {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        ensure!(
            self.nsize % 2 == 1,
            Value,
            "`nsize` must be odd, not {}",
            self.nsize
        );
        check_floats("data", &x[0])?;
        x[0].reshaped(|dims| check_rank(dims, 2, IMAGES).map(|()| dims.into()))
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        let planes = [shape[1], rules::size(&shape[2..])];
        let x = x[0]
            .reshape(&[shape[0], planes[0], planes[1]])?
            .into_dtype(x[0].dtype().wide())?;
        let slide = |side: usize| Slide {
            taps: 2 * side + 1,
            stride: 1,
            dilation: 1,
            padding: side,
        };
        let shrinkage = shrinkage(&x, only(1), self.nsize.min(shape[1]))?;
        let energy = sum_pool(
            &x.mul(&shrinkage)?.square()?,
            &[slide(shape[1].min(self.nsize / 2)), slide(0)],
            &planes,
        )?;
        let [weight, floor, power] = [self.alpha / self.nsize as f64, self.knorm, self.beta]
            .map(|number| Arg::Scalar(number.into()));
        let [x, energy, shrinkage] = [&x, &energy, &shrinkage].map(Arg::Array);
        DAMPED
            .with(&[x, energy, shrinkage, weight, floor, power])?
            .evaluate()
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["BatchNorm"], BATCH, "Standardises each position of `axis`: in training by the batch, whose statistics the backward pass mixes into the moving ones, and otherwise by those. `fix_gamma` takes `gamma` as 1.")
            .example("x, nd.ones(2), nd.zeros(2), x[0], nd.full(2, 4), eps=0", "[[0.0, 0.0], [1.0, 1.0]]")
            .several(BatchNorm::rule, BatchNorm::run),
        define(&["LayerNorm"], SCALED, "Gives each line along `axis` a mean of 0 and a variance of 1, then applies `gamma` and `beta`.")
            .example("x, nd.ones(2), nd.zeros(2), eps=0", "[[-1.0, 1.0], [-1.0, 1.0]]")
            .several(LayerNorm::rule, LayerNorm::run),
        define(&["InstanceNorm"], SCALED, "Standardises each channel of each image, then applies that channel's `gamma` and `beta`.")
            .example("x[None], nd.ones(2), nd.zeros(2), eps=0", "[[[-1.0, 1.0], [-1.0, 1.0]]]")
            .one(InstanceNorm::rule, InstanceNorm::run),
        define(&["GroupNorm"], SCALED, "Standardises each group of channels of each image. `gamma` and `beta` have a value for each group, or for each channel.")
            .example("x[None], nd.ones(2), nd.zeros(2), num_groups=2, eps=0", "[[[-1.0, 1.0], [-1.0, 1.0]]]")
            .several(GroupNorm::rule, GroupNorm::run),
        define(&["L2Normalization"], DATA, "Divides by `sqrt(sum(data**2) + eps)`, over each instance, across the channels, or over each channel's positions.")
            .example("nd.array([[0, 4]])", "[[0.0, 1.0]]")
            .one(L2Normalization::rule, L2Normalization::run),
        define(&["LRN"], DATA, "Divides by `(knorm + alpha * mean(data**2)) ** beta`, with the mean over `nsize` neighbouring channels.")
            .example("x, alpha=0, knorm=1, nsize=3", "[[1.0, 2.0], [3.0, 4.0]]")
            .one(Lrn::rule, Lrn::run),
    ]
}
