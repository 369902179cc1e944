//! One step of each kind of recurrent layer.

use ndweave_array::formula::{Arg, Formula};
use ndweave_array::ops::unary::sigmoid;
use ndweave_array::{Array, formulas};
use ndweave_kernel::{Function, Value};
use ndweave_layout::Result;
use smallvec::{SmallVec, smallvec};

use super::{Mode, Rnn};

// The gradients compute the gates again, so that the tape keeps only what went into them.
formulas! {
    LSTM_CELL = "lstm cell", Float, |input, forget, candidate, cell|
        sigmoid(forget) * cell + sigmoid(input) * tanh(candidate) => |y, g| [
            g * tanh(candidate) * sigmoid_slope(input),
            g * cell * sigmoid_slope(forget),
            g * sigmoid(input) * tanh_slope(candidate),
            g * sigmoid(forget)
        ];
    LSTM_OUTPUT = "lstm output", Float, |output, cell| sigmoid(output) * tanh(cell)
        => |y, g| [g * tanh(cell) * sigmoid_slope(output), g * sigmoid(output) * tanh_slope(cell)];
    GRU_CANDIDATE = "gru candidate", Float, |input, reset, state| tanh(input + sigmoid(reset) * state) => |y, g| [
        g * (1.0 - y * y),
        g * (1.0 - y * y) * state * sigmoid_slope(reset),
        g * (1.0 - y * y) * sigmoid(reset)
    ];
    GRU_OUTPUT = "gru output", Float, |update, candidate, state| candidate + sigmoid(update) * (state - candidate)
        => |y, g| [g * (state - candidate) * sigmoid_slope(update), g * (1.0 - sigmoid(update)), g * sigmoid(update)];
}

fn tanh(x: Value<'_>) -> Value<'_> {
    x.call(Function::Tanh)
}

fn tanh_slope(x: Value<'_>) -> Value<'_> {
    let y = tanh(x);
    1.0 - y * y
}

fn sigmoid_slope(x: Value<'_>) -> Value<'_> {
    let y = sigmoid(x);
    y * (1.0 - y)
}

fn apply<const N: usize>(formula: &'static Formula, operands: [&Array; N]) -> Result<Array> {
    formula.with(&operands.map(Arg::Array))?.evaluate()
}

/// What a step hands to the next: the output, and then the cell of an LSTM.
pub(super) type State = SmallVec<[Array; 2]>;

impl Rnn {
    /// The next state. `driven` is the input's share of the gates, and `fed_back` the state's.
    pub(super) fn step(&self, driven: &Array, fed_back: &Array, state: &State) -> Result<State> {
        Ok(match self.mode {
            Mode::Relu => smallvec![driven.add(fed_back)?.relu()?],
            Mode::Tanh => smallvec![driven.add(fed_back)?.tanh()?],
            Mode::Gru => {
                let (driven, fed_back) = (driven.split(3, 1)?, fed_back.split(3, 1)?);
                let (reset, update) = (driven[0].add(&fed_back[0])?, driven[1].add(&fed_back[1])?);
                let candidate = apply(&GRU_CANDIDATE, [&driven[2], &reset, &fed_back[2]])?;
                smallvec![apply(&GRU_OUTPUT, [&update, &candidate, &state[0]])?]
            }
            Mode::Lstm => {
                let gates = driven.add(fed_back)?.split(4, 1)?;
                let mut cell = apply(&LSTM_CELL, [&gates[0], &gates[1], &gates[2], &state[1]])?;
                if let Some((low, high)) = self.cell_bounds() {
                    if self.lstm_state_clip_nan {
                        cell = cell.eq(&cell)?.select(&cell, low)?;
                    }
                    cell = cell.clip(low, high)?;
                }
                smallvec![apply(&LSTM_OUTPUT, [&gates[3], &cell])?, cell]
            }
        })
    }
}
