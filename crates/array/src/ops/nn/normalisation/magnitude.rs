//! The normalisations that divide by a magnitude and subtract no mean: L2, RMS and local response.

use ndweave_kernel::{Function, Unary, Value, WindowParams};
use ndweave_layout::{AxisSet, Result, ensure, rules};

use super::statistics::shrinkage;
use super::{IMAGES, trailing_axes};
use crate::ops::composite::{args, check_floats, check_rank, composite, rounded_to};
use crate::ops::nn::sliding::window_sums;
use crate::ops::options::options;
use crate::{Array, Axes, elementwise_ops};

elementwise_ops! {
    DAMPED = "local_response_norm", Float, |x, energy, shrinkage, weight, floor, power| {
        let root = damping_root(energy, shrinkage, [weight, floor, power]);
        x * root * root
    } => |y, g| [
        g * damping_root(energy, shrinkage, [weight, floor, power]) * damping_root(energy, shrinkage, [weight, floor, power]),
        g * y * -power * weight / (floor * shrinkage * shrinkage + weight * energy)
    ];
}

/// The square root of local response normalisation's factor. The factor itself may underflow beside
/// a huge value. `energy` is the sum of squares of the values after they were scaled by `shrinkage`.
fn damping_root<'a>(
    energy: Value<'a>,
    shrinkage: Value<'a>,
    [weight, floor, power]: [Value<'a>; 3],
) -> Value<'a> {
    let base = floor + weight * energy / shrinkage / shrinkage;
    let is_finite = base.lt(f64::INFINITY);
    // If the base overflows, `floor` is negligible in it, and the fourth root of the rest is finite.
    let rest = is_finite.select(base.constant(1.0), weight * energy);
    let root = (rest.unary(Unary::Sqrt)).unary(Unary::Sqrt) / shrinkage.unary(Unary::Sqrt);
    let logarithm = is_finite.select(base, root).call(Function::Log);
    (logarithm * is_finite.select(power * -0.5, power * -2.0)).call(Function::Exp)
}

/// [`l2_normalise`] in the working dtype.
fn unit_length(x: &Array, axes: AxisSet, epsilon: f64) -> Result<Array> {
    let shrinkage = shrinkage(x, axes, x.count_over(axes))?;
    // This is computed for each of its two uses, since storing it would cost more.
    let shrunk = || x.mul(&shrinkage);
    let squares = shrunk()?.square()?.sum(Axes::from(axes).keepdims())?;
    shrunk()?.div(squares.add(shrinkage.square()?.mul(epsilon)?)?.sqrt()?)
}

/// `x / sqrt(sum(x²) + epsilon)`, with the sum over `axes`.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let x = Array::from_slice(&[3f32, 4.], &[1, 2])?;
/// assert_eq!(l2_normalise(&x, -1, 0.0)?.to_vec::<f32>()?, [0.6, 0.8]);
/// # Ok::<(), Error>(())
/// ```
pub fn l2_normalise(x: &Array, axes: impl Into<Axes>, epsilon: f64) -> Result<Array> {
    composite("l2_normalise", &[x], || {
        check_floats(x, "x")?;
        rounded_to(
            unit_length(x, axes.into().resolve(x.ndim())?, epsilon)?,
            x.dtype(),
        )
    })
}

/// `x / sqrt(mean(x²) + epsilon) * weight`, with the mean over the last axes, as many as `weight` has.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let x = Array::from_slice(&[0f32, 0., 0., 8.], &[1, 4])?;
/// let weight = Array::ones(&[4], DType::F32)?;
/// assert_eq!(rms_norm(&x, &weight, 0.0)?.to_vec::<f32>()?, [0., 0., 0., 2.]);
/// # Ok::<(), Error>(())
/// ```
pub fn rms_norm(x: &Array, weight: &Array, epsilon: f64) -> Result<Array> {
    composite("rms_norm", &[x, weight], || {
        let count = weight.size() as f64;
        let unit = unit_length(x, trailing_axes(x, weight)?, epsilon * count)?;
        rounded_to(unit.mul(count.sqrt())?.mul(weight)?, x.dtype())
    })
}

options! {
    /// The optional parameters of [`local_response_norm`], which has an example.
    LocalResponseOptions {
        /// The weight of the mean square. The default is 1e-4.
        alpha: f64 = 1e-4,
        /// The exponent. The default is 0.75.
        beta: f64 = 0.75,
        /// What is added to the weighted mean square. The default is 1.
        k: f64 = 1.0,
    }
}

/// `x / (k + alpha * mean(x²)).powf(beta)`, with the mean over an odd `size` of neighbouring channels.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let x = Array::full(&[1, 1], 2, DType::F32)?;
/// let y = local_response_norm(&x, 1, LocalResponseOptions::default().alpha(1.0).beta(1.0))?;
/// assert!((y.item::<f32>()? - 0.4).abs() < 1e-6);
/// # Ok::<(), Error>(())
/// ```
pub fn local_response_norm(x: &Array, size: usize, options: LocalResponseOptions) -> Result<Array> {
    composite("local_response_norm", &[x], || {
        check_floats(x, "x")?;
        check_rank(x, "x", 2, IMAGES)?;
        ensure!(size % 2 == 1, Value, "`size` must be odd, not {size}");
        let (batch, channels, pixels) = (x.shape()[0], x.shape()[1], rules::size(&x.shape()[2..]));
        let values = x
            .reshape(&[batch, channels, pixels])?
            .into_dtype(x.dtype().wide())?;
        let centred = |side: usize| WindowParams {
            kernel_size: 2 * side + 1,
            stride: 1,
            dilation: 1,
            padding: side,
        };
        let shrinkage = shrinkage(&values, AxisSet::default().with(1), size.min(channels))?;
        let energy = window_sums(
            &values.mul(&shrinkage)?.square()?,
            &[centred(channels.min(size / 2)), centred(0)],
            &[channels, pixels],
        )?;
        let LocalResponseOptions { alpha, beta, k } = options;
        let damped = DAMPED
            .with(args![
                &values,
                &energy,
                &shrinkage,
                alpha / size as f64,
                k,
                beta
            ])?
            .evaluate()?;
        rounded_to(damped, x.dtype())?.reshape(x.shape())
    })
}
