//! Connectionist temporal classification. The loss is the forward recursion in ordinary operators, so
//! the tape supplies the backward one.

use ndweave_array::formula::Arg;
use ndweave_array::ops::gather::as_indices;
use ndweave_array::ops::reduce::working_dtype;
use ndweave_array::{Array, IndexMode, Padding, formulas, tape, with_device};
use ndweave_kernel::{Function, Value};
use ndweave_layout::{DType, Dims, Extent, Result, Slice, ensure};

use super::check_floats;
use crate::attribute::{attributes, choices};
use crate::operator::define;
use crate::table::create::{check_room, zeros_beside};
use crate::table::sequence::extents;
use crate::{Arity, Meta, Operator};

choices! {
    Blank { First = "first", Last = "last" }
}

attributes! {
    Ctc { use_data_lengths: bool = "False", use_label_lengths: bool = "False", blank_label: Blank = "first" }
}

/// The logarithm of no chance. It is finite, so that differences of it are not NaN.
const NEVER: f64 = -1e200;

fn exp(x: Value<'_>) -> Value<'_> {
    x.call(Function::Exp)
}

formulas! {
    LOG_SUM = "CTCLoss", Float, |a, b, c| {
        let most = a.max(b).max(c);
        most + (exp(a - most) + exp(b - most) + exp(c - most)).call(Function::Log)
    } => |y, g| [g * exp(a - y), g * exp(b - y), g * exp(c - y)];
}

/// The labels of a batch, with a blank before, between and after them.
struct States {
    /// `[batch, 2 * labels + 1]`.
    symbols: Array,
    /// Whether each can be reached from two before it, past a blank.
    can_skip: Array,
    /// `[batch, 1]`: how many labels count.
    lengths: Array,
    /// `[batch, 1]`: the steps that they take, with a blank between any two that are equal.
    least_steps: Array,
}

impl Ctc {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let wanted = usize::from(self.use_data_lengths) + usize::from(self.use_label_lengths);
        ensure!(
            x.len() == 2 + wanted,
            Argument,
            "`data_lengths` goes with use_data_lengths=True, and `label_lengths` with use_label_lengths=True"
        );
        check_floats("data", &x[0])?;
        let [_, batch, symbols] = extents(&x[0], "data", "(steps, batch, symbols)")?;
        ensure!(
            symbols != 0.into(),
            Shape,
            "`data` of the shape {} has no symbol for the blank",
            x[0].shape
        );
        let [rows, labels] = extents(&x[1], "label", "(batch, labels)")?;
        x[1].expect("label", &[batch, labels], Some("a row for each sequence"))?;
        let batch = batch.unify(rows).unwrap_or(batch);
        let names = ["data_lengths", "label_lengths"];
        for (lengths, name) in x[2..]
            .iter()
            .zip(&names[usize::from(!self.use_data_lengths)..])
        {
            lengths.expect(name, &[batch], Some("one for each sequence"))?;
        }
        Ok(Meta {
            shape: Dims::from_elem(batch, 1).into(),
            dtype: x[0].dtype,
        })
    }

    fn states(&self, x: &[&Array]) -> Result<States> {
        let (labels, batch, count) = (as_indices(x[1])?, x[1].shape()[0], x[1].shape()[1]);
        let (blank, padding) = match self.blank_label {
            Blank::First => (0, 0),
            Blank::Last => (x[0].shape()[2] - 1, -1),
        };
        let counts = match self.use_label_lengths {
            true => Array::arange(0, count, 1, DType::I64)?
                .lt(as_indices(x[x.len() - 1])?.expand_dims(1)?)?,
            false => labels.eq(padding)?.cumsum(1)?.eq(0)?,
        };
        let odd = Slice {
            step: 2,
            ..Slice::from(1..)
        };
        let symbols = Array::full(&[batch, 2 * count + 1], blank, DType::I64)?;
        symbols.slice_axis(1, odd)?.assign(&labels)?;
        let can_skip = symbols.ne(behind(&symbols, -1.0)?.slice_axis(1, ..2 * count + 1)?)?;
        let repeats = can_skip
            .slice_axis(1, odd)?
            .logical_not()?
            .logical_and(&counts)?;
        let lengths = counts.count_nonzero(1)?.expand_dims(1)?;
        let least_steps = lengths.add(repeats.count_nonzero(1)?.expand_dims(1)?)?;
        Ok(States {
            symbols,
            can_skip,
            lengths,
            least_steps,
        })
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        let (steps, data) = (x[0].shape()[0], x[0]);
        if data.size() == 0 {
            return zeros_beside(data, shape);
        }
        check_room(data, data.shape())?;
        let states = tape::unrecorded(|| self.states(x))?;
        let width = states.symbols.shape()[1];
        let lengths = match self.use_data_lengths {
            true => as_indices(x[2])?.clip(0, steps)?.expand_dims(1)?,
            false => states.lengths.full_like(steps)?,
        };
        let is_running = Array::arange(0, steps, 1, DType::I64)?
            .reshape(&[steps, 1, 1])?
            .lt(&lengths)?;
        let data = is_running.select(data.clone().into_dtype(working_dtype(data.dtype()))?, 0)?;
        let emitted = data.log_softmax(2)?.take_along_axis(
            &states.symbols.expand_dims(0)?,
            2,
            IndexMode::Clip,
        )?;
        let emitted = emitted.into_dtype(DType::F64)?.maximum(NEVER)?;

        // For each state, the logarithm of the chance of the paths that end in it.
        let mut paths = emitted.at(0)?.full_like(NEVER)?;
        paths.slice_axis(1, ..1)?.fill(0)?;
        for step in 0..steps as i64 {
            let earlier = behind(&paths, NEVER)?;
            let skipping = states
                .can_skip
                .select(earlier.slice_axis(1, ..width)?, NEVER)?;
            let sources = [&paths, &earlier.slice_axis(1, 1..width + 1)?, &skipping];
            let next = LOG_SUM
                .with(&sources.map(Arg::Array))?
                .evaluate()?
                .add(emitted.at(step)?)?;
            paths = is_running.at(step)?.select(next, paths)?;
        }
        let (paths, last) = (behind(&paths, NEVER)?, states.lengths.mul(2)?);
        let end = |shift: i32| paths.take_along_axis(&last.add(shift)?, 1, IndexMode::Clip);
        let ends = [
            Arg::Array(&end(1)?),
            Arg::Array(&end(2)?),
            Arg::Scalar(NEVER.into()),
        ];
        let loss = LOG_SUM.with(&ends)?.evaluate()?.neg()?;
        states.least_steps.le(lengths)?.select(loss, 0)
    }
}

/// The rows with two more values before each.
fn behind(rows: &Array, value: f64) -> Result<Array> {
    rows.pad(&[(0, 0), (2, 0)], Padding::Constant(value.into()))
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["CTCLoss", "ctc_loss", "_contrib_CTCLoss", "_contrib_ctc_loss"], &["data", "label", "data_lengths", "label_lengths"],
            "The loss of connectionist temporal classification for each sequence, from scores before softmax in the shape (steps, batch, symbols). \
             Rows of `label` are padded with 0 if the blank is the first symbol, and with -1 if it is the last. A sequence too short for its labels has the loss 0.")
            .arity(Arity::Optional(2)).example("nd.array([[[0, -1000]]]), nd.array([[1]])", "[1000.0]")
            .one(Ctc::rule, |a, x, shape| with_device(x[0].device(), || a.run(x, shape))),
    ]
}
