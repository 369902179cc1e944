//! Batch, layer, instance and group normalisation: the checks of their operands, and the axes over
//! which each takes its statistics.

mod magnitude;
mod statistics;

pub use magnitude::{LocalResponseOptions, l2_normalise, local_response_norm, rms_norm};
use ndweave_layout::{AxisSet, DType, Dims, Result, Tuple, ensure, resolve_axis, rules};
pub use statistics::{
    Normalised, inverse_deviation, normalise, normalise_by, update_moving_average,
};

use crate::ops::composite::{
    check_floats, check_fraction, check_rank, check_shape, composite, traced_composite,
};
use crate::ops::options::options;
use crate::{Array, tape};

const IMAGES: &str = "(batch, channels, ...)";
const PER_CHANNEL: &str = "a value for each channel";

options! {
    /// The optional parameters of [`batch_norm`], which has an example.
    BatchNormOptions {
        /// What is added to the variance before its root is taken. The default is 1e-5.
        epsilon: f64 = 1e-5,
        /// The share that a batch's statistics get in the running ones. The default is 0.1.
        momentum: f64 = 0.1,
        /// The axis of the channels. The default is 1.
        axis: isize = 1,
    }
}

/// A vector as a view of this rank that lies along `axis`.
pub fn along_axis(vector: &Array, axis: usize, rank: usize) -> Result<Array> {
    let mut shape = Dims::from_elem(1, rank);
    shape[axis] = vector.size();
    vector.reshape(&shape)
}

/// The weights and the bias of one layer that does the work of another and of the batch normalisation
/// after it, by fixed statistics. The first axis of `weight` is that of the layer's outputs.
pub fn fold_batch_norm(
    weight: &Array,
    bias: Option<&Array>,
    gain: Option<&Array>,
    [offset, mean, variance]: [&Array; 3],
    epsilon: f64,
) -> Result<[Array; 2]> {
    composite("fold_batch_norm", &[weight, offset, mean, variance], || {
        check_rank(weight, "weight", 1, "(outputs, ...)")?;
        for vector in [offset, mean, variance].into_iter().chain(bias).chain(gain) {
            check_shape(vector, "each statistic", &weight.shape()[..1], PER_CHANNEL)?;
        }
        let wide = |array: &Array| array.astype(DType::F64);
        let scale = wide(variance)?.add(epsilon)?.sqrt()?.reciprocal()?;
        let scale = gain.map_or(Ok(scale.clone()), |gain| scale.mul(gain))?;
        let centred = bias.map_or_else(|| wide(mean)?.neg(), |bias| wide(bias)?.sub(mean))?;
        let bias = centred.mul(&scale)?.add(offset)?.astype(weight.dtype())?;
        let scale = along_axis(&scale.astype(weight.dtype())?, 0, weight.ndim())?;
        Ok([weight.mul(scale)?, bias])
    })
}

/// The last axes of `x`, which must have the shape of `weight`.
fn trailing_axes(x: &Array, weight: &Array) -> Result<AxisSet> {
    check_floats(x, "x")?;
    ensure!(
        weight.ndim() > 0 && x.shape().ends_with(weight.shape()),
        Shape,
        "`weight` must have the shape of the last axes of `x`, {}, not {}",
        Tuple(x.shape()),
        Tuple(weight.shape())
    );
    Ok(AxisSet::all(x.ndim() - weight.ndim()).complement(x.ndim()))
}

/// Normalises each channel of `x`, then multiplies by `weight` and adds `bias`.
///
/// In [training mode](crate::autograd::is_training) it uses the statistics of the batch, and this
/// call moves `running_mean` and `running_variance` towards them in place, the latter with Bessel's
/// correction. Otherwise it uses the running statistics.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let x = Array::from_slice(&[1f32, 3.], &[2, 1])?;
/// let [weight, bias, mean, variance] = [1, 0, 0, 1].map(|value| Array::full(&[1], value, DType::F32).unwrap());
/// let options = BatchNormOptions::default().epsilon(0.0).momentum(0.5);
/// let y = autograd::train_mode(|| batch_norm(&x, &weight, &bias, &mean, &variance, options))?;
/// assert_eq!(y.to_vec::<f32>()?, [-1., 1.]);
/// assert_eq!((mean.item::<f32>()?, variance.item::<f32>()?), (1., 1.5));
/// # Ok::<(), Error>(())
/// ```
pub fn batch_norm(
    x: &Array,
    weight: &Array,
    bias: &Array,
    running_mean: &Array,
    running_variance: &Array,
    options: BatchNormOptions,
) -> Result<Array> {
    traced_composite(
        "batch_norm",
        BatchNorm { options },
        &[x, weight, bias, running_mean, running_variance],
        || {
            check_floats(x, "x")?;
            check_fraction("momentum", options.momentum)?;
            let (axis, rank) = (resolve_axis(options.axis, x.ndim())?, x.ndim());
            let vector = |array: &Array, name| {
                check_shape(array, name, &[x.shape()[axis]], PER_CHANNEL)?;
                check_floats(array, name)?;
                along_axis(array, axis, rank)
            };
            let affine = [&vector(weight, "weight")?, &vector(bias, "bias")?];
            let mean = vector(&running_mean.detach(), "running_mean")?;
            let variance = vector(&running_variance.detach(), "running_variance")?;
            if !tape::is_training() || x.size() == 0 {
                return normalise_by(x, [&mean, &variance], options.epsilon, affine);
            }
            let count = x.size() / x.shape()[axis];
            ensure!(
                count > 1,
                Shape,
                "training needs more than one value for each channel, unlike the shape {}; use a larger batch",
                Tuple(x.shape())
            );
            let axes = AxisSet::default().with(axis).complement(rank);
            let batch = normalise(x, axes, options.epsilon, affine)?;
            let unbiased = batch.variance.mul(count as f64 / (count - 1) as f64)?;
            update_moving_average(&mean, &batch.mean, 1.0 - options.momentum)?;
            update_moving_average(&variance, &unbiased, 1.0 - options.momentum)?;
            Ok(batch.values)
        },
    )
}

/// Normalises `x` over its last axes, as many as `weight` has, then multiplies by `weight` and adds
/// `bias`. `epsilon` is added to the variance, and is commonly 1e-5.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let x = Array::from_slice(&[1f32, 3., 10., 0.], &[2, 2])?;
/// let ones = Array::ones(&[2], DType::F32)?;
/// assert_eq!(layer_norm(&x, &ones, &ones, 0.0)?.to_vec::<f32>()?, [0., 2., 2., 0.]);
/// # Ok::<(), Error>(())
/// ```
pub fn layer_norm(x: &Array, weight: &Array, bias: &Array, epsilon: f64) -> Result<Array> {
    composite("layer_norm", &[x, weight, bias], || {
        let axes = trailing_axes(x, weight)?;
        check_shape(bias, "bias", weight.shape(), "like `weight`")?;
        Ok(normalise(x, axes, epsilon, [weight, bias])?.values)
    })
}

/// Checks the operands of a normalisation of images that have at least `rank` axes.
fn check_images(x: &Array, rank: usize, weight: &Array, bias: &Array) -> Result<()> {
    check_floats(x, "x")?;
    check_rank(x, "x", rank, IMAGES)?;
    check_shape(weight, "weight", &x.shape()[1..2], PER_CHANNEL)?;
    check_shape(bias, "bias", &x.shape()[1..2], PER_CHANNEL)
}

/// Normalises each channel of each image in `x`, whose shape is (batch, channels, ...), then applies
/// that channel's `weight` and `bias`.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let x = Array::from_slice(&[1f32, 3., 10., 0.], &[1, 2, 2])?;
/// let ones = Array::ones(&[2], DType::F32)?;
/// assert_eq!(instance_norm(&x, &ones, &ones, 0.0)?.to_vec::<f32>()?, [0., 2., 2., 0.]);
/// # Ok::<(), Error>(())
/// ```
pub fn instance_norm(x: &Array, weight: &Array, bias: &Array, epsilon: f64) -> Result<Array> {
    composite("instance_norm", &[x, weight, bias], || {
        check_images(x, 3, weight, bias)?;
        let rank = x.ndim();
        let affine = [&along_axis(weight, 1, rank)?, &along_axis(bias, 1, rank)?];
        Ok(normalise(x, AxisSet::all(2).complement(rank), epsilon, affine)?.values)
    })
}

/// Normalises each of `groups` equal groups of channels of each image in `x`, whose shape is
/// (batch, channels, ...), then applies each channel's `weight` and `bias`.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let x = Array::from_slice(&[1f32, 3., 10., 0.], &[1, 4])?;
/// let ones = Array::ones(&[4], DType::F32)?;
/// assert_eq!(group_norm(&x, 2, &ones, &ones, 0.0)?.to_vec::<f32>()?, [0., 2., 2., 0.]);
/// # Ok::<(), Error>(())
/// ```
pub fn group_norm(
    x: &Array,
    groups: usize,
    weight: &Array,
    bias: &Array,
    epsilon: f64,
) -> Result<Array> {
    composite("group_norm", &[x, weight, bias], || {
        check_images(x, 2, weight, bias)?;
        normalise_groups(x, groups, epsilon, [weight, bias])?
            .values
            .reshape(x.shape())
    })
}

/// [`group_norm`] with its statistics, all in the shape (batch, groups, channels / groups, pixels).
/// The weight and the bias may have a value for each group instead of each channel.
pub fn normalise_groups(
    x: &Array,
    groups: usize,
    epsilon: f64,
    [weight, bias]: [&Array; 2],
) -> Result<Normalised> {
    check_rank(x, "x", 2, IMAGES)?;
    let (batch, channels) = (x.shape()[0], x.shape()[1]);
    ensure!(
        groups > 0 && channels.is_multiple_of(groups),
        Shape,
        "{channels} channels cannot be cut into {groups} equal groups; change `groups`"
    );
    let grouped = x.reshape(&[
        batch,
        groups,
        channels / groups,
        rules::size(&x.shape()[2..]),
    ])?;
    let vector = |array: &Array| array.reshape(&[groups, array.size() / groups, 1]);
    let axes = AxisSet::default().with(2).with(3);
    normalise(&grouped, axes, epsilon, [&vector(weight)?, &vector(bias)?])
}

tape::struct_parameters!(BatchNormOptions {
    epsilon,
    momentum,
    axis
});

tape::operations! {
    /// See [`batch_norm`]. In a graph it follows the training mode, and updates its last two inputs.
    BatchNorm = "batch_norm" { options: BatchNormOptions }
        => |[x, weight, bias, mean, variance]| batch_norm(x, weight, bias, mean, variance, options),
        is_repeatable: false;
}
