//! Normalisation layers.

use ndweave_array::nn::{
    LocalResponseOptions, Normalised, along_axis, instance_norm, inverse_deviation, l2_normalise,
    local_response_norm, normalise, normalise_by, normalise_groups, update_moving_average,
};
use ndweave_array::ops::reduce::working_dtype;
use ndweave_array::{Array, autograd, tape, warning};
use ndweave_layout::{AxisSet, Dim, Result, ensure, error, resolve_axis, rules};
use smallvec::smallvec;

use super::{check_floats, check_rank, expect};
use crate::attribute::{attributes, choices};
use crate::operator::{Metas, define};
use crate::ranges::Calibration;
use crate::table::DATA;
use crate::{Meta, Operator, Outputs};

const SCALED: &[&str] = &["data", "gamma", "beta"];
const BATCH: &[&str] = &["data", "gamma", "beta", "moving_mean", "moving_var"];
const IMAGES: &str = "(batch, channels, ...)";

choices! {
    Span { Channel = "channel", Instance = "instance", Spatial = "spatial" }
}

attributes! {
    pub(crate) BatchNorm {
        eps: f64 = "0.001", momentum: f64 = "0.9", fix_gamma: bool = "True", use_global_stats: bool = "False",
        output_mean_var: bool = "False", axis: isize = "1", _cudnn as "cudnn_off": bool = "False",
        min_calib_range: Option<f64> = "None", max_calib_range: Option<f64> = "None",
    }
    OldBatchNorm {
        eps: f64 = "0.001", momentum: f64 = "0.9", fix_gamma: bool = "True", use_global_stats: bool = "False", output_mean_var: bool = "False",
    }
    SyncBatchNorm {
        eps: f64 = "0.001", momentum: f64 = "0.9", fix_gamma: bool = "True", use_global_stats: bool = "False", output_mean_var: bool = "False",
        ndev: usize = "1", _key as "key": Option<String> = "None",
    }
    LayerNorm { axis: isize = "-1", eps: f64 = "1e-05", output_mean_var: bool = "False" }
    InstanceNorm { eps: f64 = "0.001" }
    GroupNorm { num_groups: usize = "1", eps: f64 = "1e-05", output_mean_var: bool = "False" }
    L2Normalization { eps: f64 = "1e-10", mode: Span = "instance" }
    Lrn { alpha: f64 = "0.0001", beta: f64 = "0.75", knorm: f64 = "2", nsize: usize }
}

fn only(axis: usize) -> AxisSet {
    AxisSet::default().with(axis)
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
fn with_deviation(result: Normalised, are_wanted: bool) -> Result<Outputs> {
    Ok(match are_wanted {
        true => smallvec![
            result.values,
            result.mean.copy()?,
            result.scale.reciprocal()?
        ],
        false => smallvec![result.values],
    })
}

impl BatchNorm {
    /// The range of the results, which only the quantised form of the layer uses.
    pub fn calibration(&self) -> Calibration {
        self.min_calib_range.zip(self.max_calib_range)
    }

    /// Checks the four vectors after the data, and gives the shape that they have.
    pub fn vectors(&self, x: &[Meta]) -> Result<Meta> {
        x[0].reshaped(|dims| {
            let channels = dims[resolve_axis(self.axis, dims.len())?];
            expect_vectors(x, channels).map(|()| smallvec![channels])
        })
    }

    fn rule(&self, x: &[Meta]) -> Result<Metas> {
        x[1..]
            .iter()
            .for_each(|vector| vector.demand_dtype(x[0].dtype.map(working_dtype)));
        let statistic = self.vectors(x)?;
        with_statistics(
            &x[0],
            statistic.retyped(working_dtype),
            self.output_mean_var,
        )
    }

    fn uses_batch(&self) -> bool {
        autograd::is_training() && !self.use_global_stats
    }

    fn run_with_relu(&self, x: &[&Array]) -> Result<Outputs> {
        let mut results = self.run(x)?;
        results[0] = results[0].relu()?;
        Ok(results)
    }

    pub fn run(&self, x: &[&Array]) -> Result<Outputs> {
        let (data, rank) = (x[0], x[0].ndim());
        let axis = resolve_axis(self.axis, rank)?;
        let vector = |array: &Array| along_axis(array, axis, rank);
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
        if self.uses_batch() {
            let batch = normalise(
                data,
                only(axis).complement(rank),
                self.eps,
                [&gain, &offset],
            )?;
            if data.size() > 0 {
                self.update_in_backward(&batch, [mean, variance]);
            }
            return Ok(match self.output_mean_var {
                // The mean is a copy, so that a write to it cannot reach the moving mean.
                true => smallvec![batch.values, batch.mean.copy()?, batch.scale],
                false => smallvec![batch.values],
            });
        }
        let values = normalise_by(data, [&mean, &variance], self.eps, [&gain, &offset])?;
        Ok(match self.output_mean_var {
            true => smallvec![
                values,
                mean,
                inverse_deviation(data, 1, &variance, self.eps)?
            ],
            false => smallvec![values],
        })
    }

    /// MXNet moves the `moving` mean and variance in each backward pass through the layer, and not in
    /// the forward call. The batch's variance goes in without Bessel's correction.
    fn update_in_backward(&self, batch: &Normalised, moving: [Array; 2]) {
        let (latest, momentum) = ([batch.mean.clone(), batch.variance.clone()], self.momentum);
        tape::on_backward(&batch.values, move || {
            let mut pairs = moving.iter().zip(&latest);
            pairs.try_for_each(|(moving, latest)| update_moving_average(moving, latest, momentum))
        });
    }
}

impl OldBatchNorm {
    fn current(&self) -> BatchNorm {
        let Self {
            eps,
            momentum,
            fix_gamma,
            use_global_stats,
            output_mean_var,
        } = *self;
        BatchNorm {
            eps,
            momentum,
            fix_gamma,
            use_global_stats,
            output_mean_var,
            axis: 1,
            _cudnn: false,
            min_calib_range: None,
            max_calib_range: None,
        }
    }

    /// The third result is the variance, where `BatchNorm` has the reciprocal of the deviation.
    fn run(&self, x: &[&Array]) -> Result<Outputs> {
        let mut results = self.current().run(x)?;
        if self.output_mean_var {
            results[2] = match self.current().uses_batch() {
                true => x[0]
                    .cast(working_dtype(x[0].dtype()))?
                    .var(only(1).complement(x[0].ndim()), 0)?,
                false => x[4].detach(),
            };
        }
        Ok(results)
    }
}

impl SyncBatchNorm {
    fn alone(&self) -> OldBatchNorm {
        let Self {
            eps,
            momentum,
            fix_gamma,
            use_global_stats,
            output_mean_var,
            ..
        } = *self;
        OldBatchNorm {
            eps,
            momentum,
            fix_gamma,
            use_global_stats,
            output_mean_var,
        }
    }

    fn run(&self, x: &[&Array]) -> Result<Outputs> {
        // A call's result is defined when it is made, so it cannot depend on calls still to come.
        if self.ndev > 1 && self.alone().current().uses_batch() {
            warning::once("unshared statistics", "SyncBatchNorm", || {
                format!(
                    "`ndev` is {}, but each call uses the statistics of its own batch; pass the whole batch in one call to share them",
                    self.ndev
                )
            })?;
        }
        self.alone().run(x)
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
        let affine = [
            &along_axis(x[1], axis, rank)?,
            &along_axis(x[2], axis, rank)?,
        ];
        with_deviation(
            normalise(x[0], only(axis), self.eps, affine)?,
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

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        instance_norm(x[0], x[1], x[2], self.eps)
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
        let result = normalise_groups(x[0], self.num_groups, self.eps, [x[1], x[2]])?;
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
        l2_normalise(x[0], axes, self.eps)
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

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let options = LocalResponseOptions::default()
            .alpha(self.alpha)
            .beta(self.beta)
            .k(self.knorm);
        local_response_norm(x[0], self.nsize, options)
    }
}

/// The arguments and the result of an example of batch normalisation.
const NORMALISED: [&str; 2] = [
    "x, nd.ones(2), nd.zeros(2), x[0], nd.full(2, 4), eps=0",
    "[[0.0, 0.0], [1.0, 1.0]]",
];

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["BatchNorm"], BATCH, "Standardises each position of `axis`: in training by the batch, whose statistics the backward pass mixes into the moving ones, and otherwise by those. `fix_gamma` takes `gamma` as 1.")
            .example(NORMALISED[0], NORMALISED[1])
            .several(BatchNorm::rule, BatchNorm::run),
        define(&["_contrib_BatchNormWithReLU"], BATCH, "`BatchNorm`, and then `relu`.")
            .example("x, nd.ones(2), nd.zeros(2), x[1], nd.ones(2)", "[[0.0, 0.0], [0.0, 0.0]]")
            .several(BatchNorm::rule, BatchNorm::run_with_relu),
        define(&["BatchNorm_v1"], BATCH, "An old form of `BatchNorm`, along axis 1. Its third result is the variance.")
            .example(NORMALISED[0], NORMALISED[1])
            .several(|a: &OldBatchNorm, x| a.current().rule(x), OldBatchNorm::run),
        define(&["_contrib_SyncBatchNorm"], BATCH, "`BatchNorm_v1`. Statistics are not shared between calls, so training with an `ndev` above 1 gives a warning.")
            .example(NORMALISED[0], NORMALISED[1])
            .several(|a: &SyncBatchNorm, x| a.alone().current().rule(x), SyncBatchNorm::run),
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
