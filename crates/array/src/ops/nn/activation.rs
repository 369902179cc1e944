//! The activation functions that are not methods of `Array`, as `relu`, `sigmoid` and `tanh` are.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use ndweave_kernel::{Function, Value};
use ndweave_layout::{Result, Tuple, ensure};

use super::normalisation::along_axis;
use crate::elementwise::unary::sigmoid;
use crate::ops::composite::{args, composite};
use crate::{Array, elementwise_ops};

/// The slope of SELU for positive values. With [`SELU_DEPTH`], it keeps a mean of 0 and a variance of 1.
pub const SELU_SLOPE: f64 = 1.050_700_987_355_480_5;
/// How far below zero SELU levels off.
pub const SELU_DEPTH: f64 = 1.673_263_242_354_377_2 * SELU_SLOPE;

/// The cumulative distribution function of the standard normal distribution.
fn normal_cdf(x: Value<'_>) -> Value<'_> {
    0.5 * (1.0 + (x * FRAC_1_SQRT_2).call(Function::Erf))
}

elementwise_ops! {
    /// See [`softplus`].
    pub SOFTPLUS = "softplus", Float, |x| x.max(0.0) + (-x.abs()).call(Function::Exp).call(Function::Log1p)
        => |y, g| [-g * (-y).call(Function::Expm1)];
    /// See [`leaky_relu`]. The slope may be an array.
    pub LEAKY_RELU = "leaky_relu", Float, |x, slope| x.gt(0.0).select(x, x * slope)
        => |y, g| [x.gt(0.0).select(g, g * slope), g * x.min(0.0)];
    /// `x * slope` for positive values, and `expm1(x) * depth` for the others.
    pub ELU = "elu", Float, |x, slope, depth| x.gt(0.0).select(x * slope, x.call(Function::Expm1) * depth)
        => |y, g| [g * x.gt(0.0).select(slope, x.min(0.0).call(Function::Exp) * depth)];
    /// See [`gelu`].
    pub GELU = "gelu", Float, |x| x * normal_cdf(x)
        => |y, g| [g * (normal_cdf(x) + x * (x * x * -0.5).call(Function::Exp) * (FRAC_2_SQRT_PI * FRAC_1_SQRT_2 / 2.0))];
    /// `x * alpha + beta`, limited to 0 and 1.
    pub HARD_SIGMOID = "hard_sigmoid", Float, |x, alpha, beta| (x * alpha + beta).max(0.0).min(1.0)
        => |y, g| [(y.gt(0.0) & y.lt(1.0)).select(g * alpha, 0.0)];
    SILU = "silu", Float, |x| x * sigmoid(x) => |y, g| [g * sigmoid(x) * (1.0 + x * sigmoid(-x))];
}

/// Each entry gives a function, a known answer for its example, and the elementwise op behind it.
macro_rules! activations {
    ($($(#[$doc:meta])* $name:ident($x:ident $(, $parameter:ident = $sample:literal)?) at $given:literal is $answer:literal:
        $op:ident[$($operand:expr),*];)*) => {$(
        $(#[$doc])*
        ///
        /// ```
        /// # use ndweave_array::*;
        #[doc = concat!("let y = nn::", stringify!($name), "(&Array::full(&[], ", stringify!($given), ", DType::F64)?", $(", ", stringify!($sample),)? ")?;")]
        #[doc = concat!("assert!((y.item::<f64>()? - ", stringify!($answer), ").abs() < 1e-4);")]
        /// # Ok::<(), Error>(())
        /// ```
        pub fn $name($x: &Array $(, $parameter: f64)?) -> Result<Array> {
            let evaluate = || $op.with(args![$($operand),*])?.evaluate();
            evaluate().map_err(|error| error.named(stringify!($name)))
        }
    )*};
}

activations! {
    /// `log(1 + exp(x))`, without overflow.
    softplus(x) at 0.0 is 0.6931: SOFTPLUS[x];
    /// `x` where it is positive, and elsewhere `x * slope`. A common slope is 0.01.
    leaky_relu(x, slope = 0.1) at -2.0 is -0.2: LEAKY_RELU[x, slope];
    /// The exponential linear unit: `x` where it is positive, and elsewhere `alpha * (exp(x) - 1)`.
    elu(x, alpha = 1.0) at -1.0 is -0.6321: ELU[x, 1.0, alpha];
    /// The scaled exponential linear unit of self-normalising networks.
    selu(x) at -1.0 is -1.1113: ELU[x, SELU_SLOPE, SELU_DEPTH];
    /// The Gaussian error linear unit, computed with `erf` and not approximated by `tanh`.
    gelu(x) at 1.0 is 0.8413: GELU[x];
    /// `x * sigmoid(x)`, also called swish.
    silu(x) at 1.0 is 0.7311: SILU[x];
    /// `x / 6 + 1 / 2`, limited to 0 and 1.
    hard_sigmoid(x) at 1.5 is 0.75: HARD_SIGMOID[x, 1.0 / 6.0, 0.5];
}

/// [`leaky_relu`] with slopes that can be learnt: one in all, or one for each channel along axis 1.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let (x, slopes) = (Array::full(&[1, 2], -4, DType::F32)?, Array::from_slice(&[0.5f32, 0.25], &[2])?);
/// assert_eq!(prelu(&x, &slopes)?.to_vec::<f32>()?, [-2., -1.]);
/// # Ok::<(), Error>(())
/// ```
pub fn prelu(x: &Array, slopes: &Array) -> Result<Array> {
    composite("prelu", &[x, slopes], || {
        ensure!(
            slopes.size() == 1 || x.shape().get(1..2) == Some(slopes.shape()),
            Shape,
            "`slopes` must have one value, or one for each channel of {}, not the shape {}",
            Tuple(x.shape()),
            Tuple(slopes.shape())
        );
        let slopes = match slopes.size() {
            1 => slopes.reshape(&[])?,
            _ => along_axis(slopes, 1, x.ndim())?,
        };
        LEAKY_RELU.with(args![x, &slopes])?.evaluate()
    })
}
