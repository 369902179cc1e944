//! Connectionist temporal classification (CTC). The loss is the forward recursion in ordinary
//! operators, so the tape supplies the backward recursion.

use ndweave_kernel::{Bounds, Function, Value};
use ndweave_layout::{DType, Result, Slice, Tuple, ensure};

use super::loss::{Reduction, checked_classes, checked_indices};
use crate::ops::composite::{
    args, check_floats, check_room, check_shape, extents, positions, rounded_to, traced_composite,
};
use crate::ops::gather::as_indices;
use crate::ops::options::options;
use crate::ops::reduce::working_dtype;
use crate::{Array, IndexMode, Padding, elementwise_ops, tape};

options! {
    /// The optional parameters of [`ctc_loss`], which has an example.
    CtcOptions {
        /// The class of the blank. The default is 0.
        blank: usize = 0,
        /// Without `target_lengths`, a row of targets ends at the first of these. The default is -1.
        padding: i64 = -1,
        /// How the losses of the sequences are combined. The default is their mean.
        reduction: Reduction = Reduction::Mean,
        /// Whether a sequence too short for its targets has the loss 0. By default it is infinite.
        zero_infinity: bool = false,
        /// Whether a target or a length out of range stands for the nearest one in range, and the
        /// blank may be a target, as in MXNet. By default these are errors.
        clips_targets: bool = false,
    }
}

/// The logarithm of a probability of zero. It is finite, so that differences of it are not NaN.
const LOG_ZERO: f64 = -1e200;

fn exp(x: Value<'_>) -> Value<'_> {
    x.call(Function::Exp)
}

elementwise_ops! {
    LOG_SUM_EXP = "ctc_loss", Float, |a, b, c| {
        let most = a.max(b).max(c);
        most + (exp(a - most) + exp(b - most) + exp(c - most)).call(Function::Log)
    } => |y, g| [g * exp(a - y), g * exp(b - y), g * exp(c - y)];
}

/// The states of the recursion: the targets of a batch, with a blank before, between and after them.
struct States {
    /// `[batch, 2 * targets + 1]`: the class of each state.
    classes: Array,
    /// Whether each state can be reached from two before it, by skipping a blank.
    can_skip: Array,
    /// `[batch, 1]`: how many targets count.
    lengths: Array,
    /// `[batch, 1]`: the steps that those take, with a blank between any two that are equal.
    least_steps: Array,
}

impl States {
    fn new(
        targets: &Array,
        lengths: Option<&Array>,
        classes: usize,
        options: CtcOptions,
    ) -> Result<Self> {
        let (batch, count) = (targets.shape()[0], targets.shape()[1]);
        let mut targets = as_indices(targets)?;
        let is_counted = match lengths {
            Some(lengths) => {
                let requirement =
                    "`target_lengths` must be from 0 to the length of a row of `targets`";
                positions(count)?.lt(lengths_up_to(lengths, count, requirement, options)?)?
            }
            None => targets.eq(options.padding)?.cumsum(1)?.eq(0)?,
        };
        if !options.clips_targets {
            targets = checked_classes(&is_counted.select(targets, 0)?, classes)?;
            // The check takes a range, so all but the blanks become -1. Using its result makes the
            // loss fail with it.
            let bounds = Bounds {
                least: -1.0,
                greatest: -1.0,
                requirement: "a target must be a class other than `blank`",
            };
            let is_blank = targets.eq(options.blank)?.logical_and(&is_counted)?;
            let checked = checked_indices(&is_blank.select(&targets, -1)?, bounds)?;
            targets = targets.maximum(checked)?;
        }
        let odd = Slice {
            step: 2,
            ..Slice::from(1..)
        };
        let classes = Array::full(&[batch, 2 * count + 1], options.blank, DType::I64)?;
        classes.slice_axis(1, odd)?.assign(&targets)?;
        let can_skip =
            classes.ne(shifted_by_two(&classes, -1.0)?.slice_axis(1, ..2 * count + 1)?)?;
        let repeats = can_skip
            .slice_axis(1, odd)?
            .logical_not()?
            .logical_and(&is_counted)?;
        let lengths = is_counted.count_nonzero(1)?.expand_dims(1)?;
        let least_steps = lengths.add(repeats.count_nonzero(1)?.expand_dims(1)?)?;
        Ok(Self {
            classes,
            can_skip,
            lengths,
            least_steps,
        })
    }

    /// `[batch, 1]`: minus the logarithm of the probability of all the paths through these states in
    /// each sequence's `input_lengths` steps, which are in the same shape.
    fn losses(&self, logits: &Array, input_lengths: &Array) -> Result<Array> {
        let (steps, width) = (logits.shape()[0], self.classes.shape()[1]);
        let is_running = positions(steps)?
            .reshape(&[steps, 1, 1])?
            .lt(input_lengths)?;
        let logits = is_running.select(logits.in_dtype(working_dtype(logits.dtype()))?, 0)?;
        let emitted = logits.log_softmax(2)?.take_along_axis(
            &self.classes.expand_dims(0)?,
            2,
            IndexMode::Clip,
        )?;
        let emitted = emitted.into_dtype(DType::F64)?.maximum(LOG_ZERO)?;

        // For each state, the logarithm of the probability of the paths that end in it.
        let mut paths = Array::full(self.classes.shape(), LOG_ZERO, DType::F64)?;
        paths.slice_axis(1, ..1)?.fill(0)?;
        for step in 0..steps as i64 {
            let earlier = shifted_by_two(&paths, LOG_ZERO)?;
            let skipping = self
                .can_skip
                .select(earlier.slice_axis(1, ..width)?, LOG_ZERO)?;
            let advancing = earlier.slice_axis(1, 1..width + 1)?;
            let arriving = LOG_SUM_EXP
                .with(args![&paths, &advancing, &skipping])?
                .evaluate()?;
            paths = is_running
                .at(step)?
                .select(arriving.add(emitted.at(step)?)?, paths)?;
        }
        // A path ends on the last target or on the blank after it.
        let (paths, last) = (shifted_by_two(&paths, LOG_ZERO)?, self.lengths.mul(2)?);
        let end = |shift: i32| paths.take_along_axis(&last.add(shift)?, 1, IndexMode::Clip);
        LOG_SUM_EXP
            .with(args![end(1)?, end(2)?, LOG_ZERO])?
            .evaluate()?
            .neg()
    }
}

/// The lengths as a column of indices. One that is not from 0 to `most` is clipped or refused.
fn lengths_up_to(
    lengths: &Array,
    most: usize,
    requirement: &'static str,
    options: CtcOptions,
) -> Result<Array> {
    let bounds = Bounds {
        least: 0.0,
        greatest: most as f64,
        requirement,
    };
    let lengths = match options.clips_targets {
        true => as_indices(lengths)?.clip(0, most)?,
        false => tape::unrecorded(|| checked_indices(lengths, bounds))?,
    };
    lengths.expand_dims(1)
}

/// The rows with two more values before each.
fn shifted_by_two(rows: &Array, value: f64) -> Result<Array> {
    rows.pad(&[(0, 0), (2, 0)], Padding::Constant(value.into()))
}

/// The CTC loss of `logits`, which have the shape (steps, batch, classes) and no softmax applied.
///
/// Each row of `targets`, whose shape is (batch, length), has classes and then any padding.
/// `target_lengths` says how many classes, or else the options' `padding` ends them. Without
/// `input_lengths`, every sequence has all the steps. The mean is over the sequences, and does not
/// divide by their lengths.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// // Of the four equally likely paths over two steps, three spell the single target.
/// let logits = Array::zeros(&[2, 1, 2], DType::F64)?;
/// let targets = Array::from_slice(&[1, -1], &[1, 2])?;
/// let loss = ctc_loss(&logits, &targets, None, None, CtcOptions::default())?;
/// assert!((loss.item::<f64>()? + 0.75f64.ln()).abs() < 1e-12);
/// # Ok::<(), Error>(())
/// ```
pub fn ctc_loss(
    logits: &Array,
    targets: &Array,
    input_lengths: Option<&Array>,
    target_lengths: Option<&Array>,
    options: CtcOptions,
) -> Result<Array> {
    let lengths = [
        ("input_lengths", input_lengths),
        ("target_lengths", target_lengths),
    ];
    let operands = [
        logits,
        targets,
        input_lengths.unwrap_or(targets),
        target_lengths.unwrap_or(targets),
    ];
    traced_composite(
        "ctc_loss",
        CtcLoss {
            options,
            has_lengths: [input_lengths.is_some(), target_lengths.is_some()],
        },
        &operands,
        || {
            check_floats(logits, "logits")?;
            let [steps, batch, classes] = extents(logits, "logits", "(steps, batch, classes)")?;
            let [_, length] = extents(targets, "targets", "(batch, length)")?;
            check_shape(
                targets,
                "targets",
                &[batch, length],
                "a row for each sequence",
            )?;
            for (name, lengths) in lengths {
                lengths.map_or(Ok(()), |it| {
                    check_shape(it, name, &[batch], "one for each sequence")
                })?;
            }
            ensure!(
                options.blank < classes,
                Value,
                "`blank` is class {}, which `logits` of the shape {} do not have",
                options.blank,
                Tuple(logits.shape())
            );
            let impossible = if options.zero_infinity {
                0.0
            } else {
                f64::INFINITY
            };
            if batch == 0 {
                return options
                    .reduction
                    .apply(Array::zeros(&[0], logits.dtype())?, logits.dtype());
            }
            check_room(logits, logits.shape())?;
            let states =
                tape::unrecorded(|| States::new(targets, target_lengths, classes, options))?;
            let input_lengths = match input_lengths {
                Some(lengths) => {
                    let requirement = "`input_lengths` must be from 0 to the number of steps";
                    lengths_up_to(lengths, steps, requirement, options)?
                }
                None => states.lengths.full_like(steps)?,
            };
            let losses = match steps {
                0 => Array::zeros(&[batch, 1], DType::F64)?,
                _ => states.losses(logits, &input_lengths)?,
            };
            let losses = states
                .least_steps
                .le(input_lengths)?
                .select(losses, impossible)?;
            match options.reduction {
                Reduction::None => rounded_to(losses, logits.dtype())?.reshape(&[batch]),
                reduction => reduction.apply(losses, logits.dtype()),
            }
        },
    )
}

tape::struct_parameters!(CtcOptions {
    blank,
    padding,
    reduction,
    zero_infinity,
    clips_targets
});

tape::operations! {
    /// See [`ctc_loss`]. The targets stand in for any lengths that were not given.
    CtcLoss = "ctc_loss" { options: CtcOptions, has_lengths: [bool; 2] } => |[logits, targets, steps, lengths]| {
        let [steps, lengths] = [has_lengths[0].then_some(*steps), has_lengths[1].then_some(*lengths)];
        ctc_loss(logits, targets, steps, lengths, options)
    };
}
