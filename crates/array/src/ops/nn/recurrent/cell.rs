//! One step of each kind of recurrent cell.

use ndweave_kernel::{Function, Value};
use ndweave_layout::Result;

use super::{RnnCell, RnnOptions, RnnState};
use crate::elementwise::unary::sigmoid;
use crate::elementwise::{Arg, ElementwiseOp};
use crate::{Array, elementwise_ops};

// The gradients compute the gates again, so that the tape keeps only what went into them.
elementwise_ops! {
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

fn apply<const N: usize>(op: &'static ElementwiseOp, operands: [&Array; N]) -> Result<Array> {
    op.with(&operands.map(Arg::Array))?.evaluate()
}

/// An LSTM's next cell state, from its four gates before their activations.
pub(super) fn lstm_cell(gates: &[Array], cell: &Array) -> Result<Array> {
    apply(&LSTM_CELL, [&gates[0], &gates[1], &gates[2], cell])
}

/// Its output, from the same gates and that next state.
pub(super) fn lstm_output(gates: &[Array], cell: &Array) -> Result<Array> {
    apply(&LSTM_OUTPUT, [&gates[3], cell])
}

impl RnnOptions {
    /// The next state. The gates before their activations are the sum of `from_input` and `from_state`.
    pub(super) fn step(
        &self,
        from_input: &Array,
        from_state: &Array,
        state: &RnnState,
    ) -> Result<RnnState> {
        let hidden = match (self.cell, &state.cell) {
            (RnnCell::Lstm, Some(cell)) => {
                return self.lstm_step(&from_input.add(from_state)?, cell);
            }
            (RnnCell::Gru, _) => {
                let (from_input, from_state) = (from_input.split(3, 1)?, from_state.split(3, 1)?);
                let reset = from_input[0].add(&from_state[0])?;
                let update = from_input[1].add(&from_state[1])?;
                let candidate = apply(&GRU_CANDIDATE, [&from_input[2], &reset, &from_state[2]])?;
                apply(&GRU_OUTPUT, [&update, &candidate, &state.hidden])?
            }
            (RnnCell::Relu, _) => from_input.add(from_state)?.relu()?,
            _ => from_input.add(from_state)?.tanh()?,
        };
        Ok(RnnState { hidden, cell: None })
    }

    fn lstm_step(&self, gates: &Array, cell: &Array) -> Result<RnnState> {
        let gates = gates.split(4, 1)?;
        let mut cell = lstm_cell(&gates, cell)?;
        if let Some([low, high]) = self.cell_bounds {
            if self.clips_nan {
                cell = cell.eq(&cell)?.select(&cell, low)?;
            }
            cell = cell.clip(low, high)?;
        }
        Ok(RnnState {
            hidden: lstm_output(&gates, &cell)?,
            cell: Some(cell),
        })
    }
}
