//! Recurrent networks, written in ordinary operators. Each direction of a layer takes one matrix
//! product for the inputs of all its steps, and then one for the state at each step.

mod cell;
mod lstm_scan;
mod reused;

use ndweave_layout::{DType, Result, ensure};

use self::lstm_scan::lstm_scan;
use self::reused::ReusedMatrix;
use super::dropout::drop_elements;
use crate::ops::composite::{
    check_fraction, check_room, check_shape, composite, extents, positions, real_dtype, rounded_to,
};
use crate::ops::gather::as_indices;
use crate::ops::options::options;
use crate::{Array, tape};

/// What a recurrent layer computes at each step. [`rnn`] has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RnnCell {
    /// A plain cell with `tanh`.
    Tanh,
    /// A plain cell with `relu`.
    Relu,
    /// A gated recurrent unit, whose gates are in the order reset, update, new.
    Gru,
    /// A long short-term memory, whose gates are in the order input, forget, cell, output.
    Lstm,
}

impl RnnCell {
    /// How many blocks of rows its weight matrices have.
    pub fn gates(self) -> usize {
        match self {
            Self::Tanh | Self::Relu => 1,
            Self::Gru => 3,
            Self::Lstm => 4,
        }
    }
}

options! {
    /// The optional parameters of [`rnn`], which has an example.
    RnnOptions {
        /// The kind of cell. The default is [`RnnCell::Tanh`].
        cell: RnnCell = RnnCell::Tanh,
        /// Whether each layer also runs backwards, and joins the two outputs. By default it does not.
        bidirectional: bool = false,
        /// The probability of dropout between layers in training. The default is 0.
        dropout: f64 = 0.0,
        /// The least and the greatest value of an LSTM's cell state. By default it is not clipped.
        cell_bounds: Option<[f64; 2]> as [f64; 2] = None,
        /// Whether clipping turns NaN into the least value. By default NaN stays.
        clips_nan: bool = false,
    }
}

/// The parameters of one direction of one layer, in PyTorch's shapes. `rows` is the hidden size times
/// [`RnnCell::gates`], and `width` is the hidden size or, with a projection, the projected size.
/// [`rnn`] has an example.
#[derive(Clone, Debug)]
pub struct RnnWeights {
    /// (rows, input features).
    pub input: Array,
    /// (rows, width).
    pub hidden: Array,
    /// (rows,).
    pub input_bias: Array,
    /// (rows,).
    pub hidden_bias: Array,
    /// (width, hidden size), for an LSTM whose output is projected.
    pub projection: Option<Array>,
}

/// What one direction of one layer hands from a step to the next. [`rnn`] has an example.
#[derive(Clone, Debug)]
pub struct RnnState {
    /// The output of the step, in the shape (batch, width).
    pub hidden: Array,
    /// An LSTM's cell state, in the shape (batch, hidden size). Other cells have none.
    pub cell: Option<Array>,
}

impl RnnState {
    fn arrays(&self) -> impl Iterator<Item = &Array> {
        [&self.hidden].into_iter().chain(&self.cell)
    }

    fn map(&self, change: impl Fn(&Array) -> Result<Array>) -> Result<Self> {
        Ok(Self {
            hidden: change(&self.hidden)?,
            cell: self.cell.as_ref().map(change).transpose()?,
        })
    }
}

impl RnnWeights {
    fn arrays(&self) -> impl Iterator<Item = &Array> {
        [
            &self.input,
            &self.hidden,
            &self.input_bias,
            &self.hidden_bias,
        ]
        .into_iter()
        .chain(&self.projection)
    }

    /// Checks the shapes for an input of `features`, and returns the hidden size and the width.
    fn sizes(&self, cell: RnnCell, features: usize) -> Result<[usize; 2]> {
        const ROWS: &str = "a row for each unit of each gate";
        let [_, width] = extents(&self.hidden, "hidden", "(gates * hidden size, width)")?;
        let size = match &self.projection {
            Some(projection) => {
                ensure!(
                    cell == RnnCell::Lstm,
                    Value,
                    "only an LSTM takes a `projection`, not {cell:?}"
                );
                let [_, size] = extents(projection, "projection", "(width, hidden size)")?;
                check_shape(
                    projection,
                    "projection",
                    &[width, size],
                    "a row for each column of `hidden`",
                )?;
                size
            }
            None => width,
        };
        let rows = size.saturating_mul(cell.gates());
        check_shape(&self.hidden, "hidden", &[rows, width], ROWS)?;
        check_shape(
            &self.input,
            "input",
            &[rows, features],
            "with a column for each feature of the layer's input",
        )?;
        check_shape(&self.input_bias, "input_bias", &[rows], ROWS)?;
        check_shape(&self.hidden_bias, "hidden_bias", &[rows], ROWS)?;
        Ok([size, width])
    }
}

/// One call of [`rnn`].
struct Run {
    options: RnnOptions,
    /// The dtype in which everything is computed.
    dtype: DType,
    /// `[steps, batch, 1]`: whether a step is within its sequence, if there are lengths.
    is_within: Option<Array>,
}

impl Run {
    fn without_padding(&self, values: Array) -> Result<Array> {
        match &self.is_within {
            Some(is_within) => is_within.select(values, 0),
            None => Ok(values),
        }
    }

    /// The `given` state once it is checked, or zeros.
    fn first_state(
        &self,
        given: Option<&RnnState>,
        batch: usize,
        [size, width]: [usize; 2],
    ) -> Result<RnnState> {
        const EACH: &str = "a row for each sequence";
        let is_lstm = self.options.cell == RnnCell::Lstm;
        let Some(state) = given else {
            let zeros = |length| Array::zeros(&[batch, length], self.dtype);
            return Ok(RnnState {
                hidden: zeros(width)?,
                cell: is_lstm.then(|| zeros(size)).transpose()?,
            });
        };
        ensure!(
            state.cell.is_some() == is_lstm,
            Value,
            "the state of an LSTM has a `cell` and no other has, but this is for {:?}",
            self.options.cell
        );
        check_shape(&state.hidden, "state.hidden", &[batch, width], EACH)?;
        if let Some(cell) = &state.cell {
            check_shape(cell, "state.cell", &[batch, size], EACH)?;
        }
        state.map(|array| array.in_dtype(self.dtype))
    }

    /// Takes one direction of one layer through all the steps, and returns its outputs. The state of
    /// a sequence does not change at the steps beyond its length.
    fn scan(
        &self,
        input: &Array,
        weights: &RnnWeights,
        state: &mut RnnState,
        is_reversed: bool,
    ) -> Result<Array> {
        let (steps, batch, features) = (input.shape()[0], input.shape()[1], input.shape()[2]);
        let (rows, width) = (weights.hidden.shape()[0], weights.hidden.shape()[1]);
        if steps == 0 || batch == 0 {
            return Array::zeros(&[steps, batch, width], self.dtype);
        }
        check_room(input, &[steps, batch, rows])?;
        let transposed = |matrix: &Array| matrix.in_dtype(self.dtype).map(|it| it.transpose());
        let (input_bias, hidden_bias) = (
            weights.input_bias.in_dtype(self.dtype)?,
            weights.hidden_bias.in_dtype(self.dtype)?,
        );
        // A GRU's reset gate scales the hidden bias too. In other cells the two biases act as one.
        let is_gru = self.options.cell == RnnCell::Gru;
        let bias = if is_gru {
            input_bias
        } else {
            input_bias.add(&hidden_bias)?
        };
        let from_input = input
            .reshape(&[steps * batch, features])?
            .matmul(&transposed(&weights.input)?)?;
        let from_input = from_input.add(bias)?.reshape(&[steps, batch, rows])?;
        let hidden = transposed(&weights.hidden)?;
        let projection = weights.projection.as_ref().map(transposed).transpose()?;
        let is_plain =
            projection.is_none() && self.is_within.is_none() && self.options.cell_bounds.is_none();
        if let Some(cell) = &state.cell
            && is_plain
            && tape::watches([&from_input, &hidden, &state.hidden, cell])
        {
            let in_order = |steps: Array| {
                if is_reversed {
                    steps.flip(&[0])
                } else {
                    Ok(steps)
                }
            };
            let [outputs, cells, _] =
                lstm_scan([&in_order(from_input)?, &hidden, &state.hidden, cell])?;
            *state = RnnState {
                hidden: outputs.at(-1)?.copy()?,
                cell: Some(cells.at(-1)?.copy()?),
            };
            return in_order(outputs);
        }
        let reuse = |matrix| ReusedMatrix::new(matrix, steps, batch);
        let (hidden, projection) = (reuse(&hidden)?, projection.as_ref().map(reuse).transpose()?);
        let mut outputs = Vec::new();
        for nth in 0..steps {
            let time = if is_reversed { steps - 1 - nth } else { nth } as i64;
            let mut from_state = hidden.multiply(&state.hidden, time)?;
            if is_gru {
                from_state = from_state.add(&hidden_bias)?;
            }
            let mut next = self
                .options
                .step(&from_input.at(time)?, &from_state, state)?;
            if let Some(projection) = &projection {
                next.hidden = projection.multiply(&next.hidden, time)?;
            }
            if let Some(is_within) = &self.is_within {
                for (next, last) in [&mut next.hidden]
                    .into_iter()
                    .chain(&mut next.cell)
                    .zip(state.arrays())
                {
                    *next = is_within.at(time)?.select(&*next, last)?;
                }
            }
            outputs.push(next.hidden.clone());
            *state = next;
        }
        if is_reversed {
            outputs.reverse();
        }
        Array::stack(&outputs, 0)
    }
}

impl RnnOptions {
    pub(super) fn directions(&self) -> usize {
        1 + usize::from(self.bidirectional)
    }

    pub(super) fn check(&self) -> Result<()> {
        if let Some([low, high]) = self.cell_bounds {
            ensure!(
                self.cell == RnnCell::Lstm,
                Value,
                "only an LSTM takes `cell_bounds`, not {:?}",
                self.cell
            );
            ensure!(
                low <= high,
                Value,
                "`cell_bounds` must be in order, not {low} and {high}"
            );
        }
        check_fraction("dropout", self.dropout)
    }
}

fn run(
    name: &'static str,
    x: &Array,
    weights: &[RnnWeights],
    states: Option<&[RnnState]>,
    lengths: Option<&Array>,
    options: RnnOptions,
) -> Result<(Array, Vec<RnnState>)> {
    let mut operands = vec![x];
    operands.extend(weights.iter().flat_map(RnnWeights::arrays));
    operands.extend(states.into_iter().flatten().flat_map(RnnState::arrays));
    let values = operands.len();
    operands.extend(lengths);
    composite(name, &operands, || {
        options.check()?;
        let (count, directions) = (weights.len(), options.directions());
        ensure!(
            count > 0 && count.is_multiple_of(directions),
            Value,
            "there must be {directions} `weights` for each of one or more layers, not {count}"
        );
        let given = states.map_or(count, <[_]>::len);
        ensure!(
            given == count,
            Value,
            "there must be a state for each of the {count} `weights`, not {given}"
        );
        let [steps, batch, _] = extents(x, "x", "(steps, batch, features)")?;
        let is_within = lengths.map(|lengths| {
            check_shape(lengths, "lengths", &[batch], "one for each sequence")?;
            let lengths = as_indices(lengths)?.reshape(&[batch, 1])?;
            positions(steps)?.reshape(&[steps, 1, 1])?.lt(lengths)
        });
        let dtype = real_dtype(operands[..values].iter().copied());
        let run = Run {
            options,
            dtype: dtype.wide(),
            is_within: is_within.transpose()?,
        };

        // A NaN in the padding would otherwise reach the gradient of the weights.
        let mut signal = run.without_padding(x.in_dtype(run.dtype)?)?;
        let mut last_states = Vec::new();
        for layer in weights.chunks(directions) {
            if !last_states.is_empty() && options.dropout > 0.0 && tape::is_training() {
                signal = drop_elements(&signal, options.dropout, signal.shape())?;
            }
            let mut outputs = Vec::new();
            for (direction, weights) in layer.iter().enumerate() {
                let sizes = weights.sizes(options.cell, signal.shape()[2])?;
                let given = states.map(|states| &states[last_states.len()]);
                let mut state = run.first_state(given, batch, sizes)?;
                outputs.push(run.scan(&signal, weights, &mut state, direction == 1)?);
                last_states.push(state.map(|array| array.in_dtype(dtype))?);
            }
            signal = match options.bidirectional {
                true => Array::concatenate(&outputs, 2)?,
                false => outputs.remove(0),
            };
        }
        Ok((
            rounded_to(run.without_padding(signal)?, dtype)?,
            last_states,
        ))
    })
}

/// Runs recurrent layers over `x`, whose shape is (steps, batch, features). It returns the last
/// layer's output at every step, and the final states.
///
/// `weights` and `states` have an entry for each layer or, if the layers are bidirectional, one for
/// its forward direction and then one for its backward. The first states are zeros unless given.
/// With `lengths`, a sequence's state stops at its last step, and its outputs after that are 0.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let (one, zero) = (Array::ones(&[1, 1], DType::F32)?, Array::zeros(&[1], DType::F32)?);
/// let adder = RnnWeights { input: one.clone(), hidden: one, input_bias: zero.clone(), hidden_bias: zero, projection: None };
/// let x = Array::from_slice(&[1f32, 2., 3.], &[3, 1, 1])?;
/// let (sums, states) = rnn(&x, &[adder], None, None, RnnOptions::default().cell(RnnCell::Relu))?;
/// assert_eq!(sums.to_vec::<f32>()?, [1., 3., 6.]);
/// assert_eq!(states[0].hidden.item::<f32>()?, 6.);
/// # Ok::<(), Error>(())
/// ```
pub fn rnn(
    x: &Array,
    weights: &[RnnWeights],
    states: Option<&[RnnState]>,
    lengths: Option<&Array>,
    options: RnnOptions,
) -> Result<(Array, Vec<RnnState>)> {
    run("rnn", x, weights, states, lengths, options)
}

/// [`rnn`] with [`RnnCell::Lstm`], whatever cell the options name.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let layer = Rnn::lstm(3, 4)?;
/// let (y, states) = lstm(&Array::ones(&[5, 2, 3], DType::F32)?, &layer.weights, None, None, RnnOptions::default())?;
/// assert!(y.shape() == [5, 2, 4] && states[0].cell.is_some());
/// # Ok::<(), Error>(())
/// ```
pub fn lstm(
    x: &Array,
    weights: &[RnnWeights],
    states: Option<&[RnnState]>,
    lengths: Option<&Array>,
    options: RnnOptions,
) -> Result<(Array, Vec<RnnState>)> {
    run(
        "lstm",
        x,
        weights,
        states,
        lengths,
        options.cell(RnnCell::Lstm),
    )
}

/// As [`lstm`], with [`RnnCell::Gru`].
pub fn gru(
    x: &Array,
    weights: &[RnnWeights],
    states: Option<&[RnnState]>,
    lengths: Option<&Array>,
    options: RnnOptions,
) -> Result<(Array, Vec<RnnState>)> {
    run(
        "gru",
        x,
        weights,
        states,
        lengths,
        options.cell(RnnCell::Gru),
    )
}
