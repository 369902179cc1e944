//! Loss functions. Each computes 16-bit floats in `float32`, and rounds only its result.

use ndweave_kernel::{Bounds, Primitive};
use ndweave_layout::{DType, Result, Shape, Tuple, ensure};

use super::activation::softplus;
use crate::ops::composite::{
    args, check_floats, check_fraction, check_rank, check_shape, composite, real_dtype, rounded_to,
};
use crate::ops::gather::as_indices;
use crate::ops::options::options;
use crate::ops::run_primitive;
use crate::{Array, Axes, IndexMode, elementwise_ops, tape};

elementwise_ops! {
    /// `(sigma * x)² / 2` near zero, and `|x| - 0.5 / sigma²` beyond `1 / sigma²`.
    pub SMOOTH_L1 = "smooth_l1", Float, |x, sigma| {
        let (steepness, size) = (sigma * sigma, x.abs());
        size.gt(1.0 / steepness).select(size - 0.5 / steepness, 0.5 * x * x * steepness)
    } => |y, g| [g * (x * sigma * sigma).max(-1.0).min(1.0)];
}

/// How the losses of a batch are combined. [`mse_loss`] has an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reduction {
    /// Their mean, as an array with no axes.
    #[default]
    Mean,
    /// Their sum, as an array with no axes.
    Sum,
    /// They are returned one by one.
    None,
}

impl Reduction {
    pub(super) fn apply(self, losses: Array, dtype: DType) -> Result<Array> {
        let combined = match self {
            Self::Mean => losses.mean(..)?,
            Self::Sum => losses.sum(..)?,
            Self::None => losses,
        };
        rounded_to(combined, dtype)
    }
}

/// The frame of a loss between two arrays of one shape. Broadcasting is refused, since a prediction
/// of (n, 1) against a target of (n,) would silently compare every pair.
fn elementwise_loss(
    name: &'static str,
    [prediction, target]: [&Array; 2],
    reduction: Reduction,
    losses: impl FnOnce(Array, Array) -> Result<Array>,
) -> Result<Array> {
    composite(name, &[prediction, target], || {
        check_shape(target, "target", prediction.shape(), "like the prediction")?;
        let dtype = match target.dtype().is_float() {
            true => real_dtype([prediction, target]),
            false => real_dtype([prediction]),
        };
        reduction.apply(
            losses(
                prediction.in_dtype(dtype.wide())?,
                target.in_dtype(dtype.wide())?,
            )?,
            dtype,
        )
    })
}

/// The squared error.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let (y, target) = (Array::from_slice(&[1f32, 5.], &[2])?, Array::full(&[2], 2, DType::F32)?);
/// assert_eq!(mse_loss(&y, &target, Reduction::None)?.to_vec::<f32>()?, [1., 9.]);
/// assert_eq!(mse_loss(&y, &target, Reduction::Mean)?.item::<f32>()?, 5.);
/// assert_eq!(l1_loss(&y, &target, Reduction::Sum)?.item::<f32>()?, 4.);
/// assert_eq!(smooth_l1_loss(&y, &target, 4.0, Reduction::None)?.to_vec::<f32>()?, [0.125, 1.125]);
/// # Ok::<(), Error>(())
/// ```
pub fn mse_loss(prediction: &Array, target: &Array, reduction: Reduction) -> Result<Array> {
    elementwise_loss("mse_loss", [prediction, target], reduction, |y, target| {
        y.sub(target)?.square()
    })
}

/// The absolute error. [`mse_loss`] has an example.
pub fn l1_loss(prediction: &Array, target: &Array, reduction: Reduction) -> Result<Array> {
    elementwise_loss("l1_loss", [prediction, target], reduction, |y, target| {
        y.sub(target)?.abs()
    })
}

/// `error² / (2 * beta)` for errors up to `beta`, and `|error| - beta / 2` beyond. With a `beta` of 1
/// it is the Huber loss. [`mse_loss`] has an example.
pub fn smooth_l1_loss(
    prediction: &Array,
    target: &Array,
    beta: f64,
    reduction: Reduction,
) -> Result<Array> {
    elementwise_loss(
        "smooth_l1_loss",
        [prediction, target],
        reduction,
        |y, target| {
            ensure!(
                beta > 0.0 && beta.is_finite(),
                Value,
                "`beta` must be positive and finite, not {beta}; for 0, use `l1_loss`"
            );
            SMOOTH_L1
                .with(args![y.sub(target)?, beta.sqrt().recip()])?
                .evaluate()
        },
    )
}

/// The cross-entropy of `sigmoid(logits)` against probabilities, without overflow for large logits.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let (logits, target) = (Array::from_slice(&[500f32, 500.], &[2])?, Array::from_slice(&[true, false], &[2])?);
/// let losses = binary_cross_entropy_with_logits(&logits, &target, Reduction::None)?;
/// assert_eq!(losses.to_vec::<f32>()?, [0., 500.]);
/// # Ok::<(), Error>(())
/// ```
pub fn binary_cross_entropy_with_logits(
    logits: &Array,
    target: &Array,
    reduction: Reduction,
) -> Result<Array> {
    elementwise_loss(
        "binary_cross_entropy_with_logits",
        [logits, target],
        reduction,
        |logits, target| softplus(&logits)?.sub(logits.mul(target)?),
    )
}

/// The terms `target * (log(target) - log_probabilities)` of the Kullback-Leibler divergence, which
/// are 0 where the target is. For the divergence of each row, sum [`Reduction::None`] along it.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let (even, target) = (Array::full(&[2], 0.5, DType::F64)?, Array::from_slice(&[1., 0.], &[2])?);
/// assert!((kl_div(&even.log()?, &target, Reduction::Sum)?.item::<f64>()? - 2f64.ln()).abs() < 1e-12);
/// # Ok::<(), Error>(())
/// ```
pub fn kl_div(log_probabilities: &Array, target: &Array, reduction: Reduction) -> Result<Array> {
    elementwise_loss(
        "kl_div",
        [log_probabilities, target],
        reduction,
        |logarithms, target| {
            let is_possible = target.ne(0)?;
            let ratios = is_possible.select(&target, 1)?.log()?.sub(logarithms)?;
            target.mul(is_possible.select(ratios, 0)?)
        },
    )
}

options! {
    /// The optional parameters of [`cross_entropy`], which has an example.
    CrossEntropyOptions {
        /// How the losses are combined. The default is the mean of those that are not ignored.
        reduction: Reduction = Reduction::Mean,
        /// A class number that marks targets to leave out, such as padding. By default there is none.
        ignore_index: Option<i64> as i64 = None,
        /// The share of each target that is spread evenly over all classes. The default is 0.
        label_smoothing: f64 = 0.0,
        /// Whether a target out of range stands for the nearest class. By default it is an error.
        clips_targets: bool = false,
    }
}

/// `targets` as `int64`, in an array that fails when it is read if one is not among the `classes`.
pub(super) fn checked_classes(targets: &Array, classes: usize) -> Result<Array> {
    let bounds = Bounds {
        least: 0.0,
        greatest: classes as f64 - 1.0,
        requirement: "a target must be at least 0 and less than the number of classes",
    };
    tape::traced(
        || CheckClasses { classes },
        &[targets],
        || tape::unrecorded(|| checked_indices(targets, bounds)),
    )
}

/// The values as indices. If one is out of bounds, whatever is computed from them fails.
pub(super) fn checked_indices(values: &Array, bounds: Bounds) -> Result<Array> {
    let values = values.astype(DType::F64)?;
    let checked = values.new_result(values.shape(), DType::F64)?;
    let cost = values.size().saturating_mul(4);
    run_primitive(
        "check",
        Primitive::Check(bounds),
        &[&values],
        &[&checked],
        cost,
    )?;
    as_indices(&checked)
}

impl CrossEntropyOptions {
    /// Mixes the losses with those against an even distribution. The classes' axis has length 1.
    fn smoothed(&self, losses: Array, logarithms: &Array) -> Result<Array> {
        let share = self.label_smoothing;
        if share == 0.0 {
            return Ok(losses);
        }
        losses
            .mul(1.0 - share)?
            .sub(logarithms.mean(Axes::from(1).keepdims())?.mul(share)?)
    }

    fn against_probabilities(
        &self,
        logarithms: &Array,
        target: &Array,
        dtype: DType,
    ) -> Result<Array> {
        ensure!(
            self.ignore_index.is_none(),
            Value,
            "`ignore_index` needs class numbers as the target, not probabilities"
        );
        // A class with a logit of minus infinity costs nothing if the target does not have it.
        let terms = target.ne(0)?.select(logarithms, 0)?.mul(target)?;
        let losses = self.smoothed(terms.sum(Axes::from(1).keepdims())?.neg()?, logarithms)?;
        self.reduction.apply(losses.squeeze(&[1])?, dtype)
    }

    fn against_classes(&self, logarithms: &Array, target: &Array, dtype: DType) -> Result<Array> {
        let mut target = target.expand_dims(1)?;
        let is_counted = self
            .ignore_index
            .map(|index| target.ne(index))
            .transpose()?;
        if let Some(is_counted) = &is_counted {
            target = is_counted.select(&target, 0)?;
        }
        if !self.clips_targets {
            target = checked_classes(&target, logarithms.shape()[1])?;
        }
        let losses = logarithms
            .take_along_axis(&target, 1, IndexMode::Clip)?
            .neg()?;
        let mut losses = self.smoothed(losses, logarithms)?;
        if let Some(is_counted) = &is_counted {
            losses = is_counted.select(losses, 0)?;
        }
        match (self.reduction, is_counted) {
            (Reduction::None, _) => rounded_to(losses, dtype)?.squeeze(&[1]),
            (Reduction::Mean, Some(is_counted)) => {
                let count = is_counted
                    .count_nonzero(..)?
                    .maximum(1)?
                    .astype(losses.dtype())?;
                rounded_to(losses.sum(..)?.div(count)?, dtype)
            }
            (reduction, _) => reduction.apply(losses, dtype),
        }
    }
}

/// The cross-entropy of the softmax of `logits`, whose shape is (batch, classes, ...).
///
/// `target` holds class numbers in the shape (batch, ...), or probabilities in the shape of the
/// logits. A class out of range is an error when the loss or its gradient is read. If every target
/// is ignored, the mean is 0.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let logits = Array::from_slice(&[0f32, 100., 0., 100.], &[2, 2])?;
/// let target = Array::from_slice(&[0, 1], &[2])?;
/// let options = CrossEntropyOptions::default();
/// assert_eq!(cross_entropy(&logits, &target, options)?.item::<f32>()?, 50.);
/// assert_eq!(cross_entropy(&logits, &target, options.ignore_index(1))?.item::<f32>()?, 100.);
/// # Ok::<(), Error>(())
/// ```
pub fn cross_entropy(
    logits: &Array,
    target: &Array,
    options: CrossEntropyOptions,
) -> Result<Array> {
    composite("cross_entropy", &[logits, target], || {
        check_floats(logits, "logits")?;
        check_rank(logits, "logits", 2, "(batch, classes, ...)")?;
        check_fraction("label_smoothing", options.label_smoothing)?;
        let mut of_classes = Shape::from_slice(logits.shape());
        of_classes.remove(1);
        ensure!(
            target.shape() == &of_classes[..] || target.shape() == logits.shape(),
            Shape,
            "`target` must hold class numbers in the shape {}, or probabilities in the shape {}, not {}",
            Tuple(&of_classes),
            Tuple(logits.shape()),
            Tuple(target.shape())
        );
        let logarithms = logits.in_dtype(logits.dtype().wide())?.log_softmax(1)?;
        match target.ndim() == logits.ndim() {
            true => options.against_probabilities(&logarithms, target, logits.dtype()),
            false => options.against_classes(&logarithms, target, logits.dtype()),
        }
    })
}

tape::enum_parameters!(Reduction { Mean = "mean", Sum = "sum", None = "none" });

tape::operations! {
    /// See [`checked_classes`].
    CheckClasses = "check_classes" { classes: usize }
        => |[targets]| composite("check_classes", &[targets], || checked_classes(targets, classes));
}
