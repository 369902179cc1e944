//! MXNet's fused `RNN`, whose parameters are packed into one vector and whose states are stacked.

use ndweave_array::Array;
use ndweave_array::nn::{RnnCell, RnnOptions, RnnState, RnnWeights, rnn};
use ndweave_array::ops::reduce::{mean_dtype, working_dtype};
use ndweave_layout::{DType, Dim, Dims, Extent, Result, ensure};
use smallvec::smallvec;

use super::promoted;
use super::sequence::{check_lengths, extents};
use crate::attribute::{attributes, choices};
use crate::operator::{Metas, Outputs, define};
use crate::{Arity, Meta, Operator};

choices! {
    Mode { Gru = "gru", Lstm = "lstm", Relu = "rnn_relu", Tanh = "rnn_tanh" }
}

attributes! {
    pub(super) Rnn {
        state_size: usize, num_layers: usize, bidirectional: bool = "False", mode: Mode, p: f64 = "0",
        state_outputs: bool = "False", projection_size: Option<usize> = "None",
        lstm_state_clip_min: Option<f64> = "None", lstm_state_clip_max: Option<f64> = "None",
        lstm_state_clip_nan: bool = "False", use_sequence_length: bool = "False",
    }
}

impl Rnn {
    fn directions(&self) -> usize {
        1 + usize::from(self.bidirectional)
    }

    /// How many arrays of state there are: the hidden state, and for an LSTM the cell.
    fn states(&self) -> usize {
        1 + usize::from(self.mode == Mode::Lstm)
    }

    fn cell(&self) -> RnnCell {
        match self.mode {
            Mode::Gru => RnnCell::Gru,
            Mode::Lstm => RnnCell::Lstm,
            Mode::Relu => RnnCell::Relu,
            Mode::Tanh => RnnCell::Tanh,
        }
    }

    /// The width of all the gates together.
    fn gates(&self) -> usize {
        self.state_size.saturating_mul(self.cell().gates())
    }

    /// The width of one direction's output.
    fn width(&self) -> usize {
        self.projection_size.unwrap_or(self.state_size)
    }

    fn parameter_count(&self, features: Dim) -> Dim {
        let [directions, gates, width] =
            [self.directions(), self.gates(), self.width()].map(Dim::from);
        let projection = self
            .projection_size
            .unwrap_or(0)
            .saturating_mul(self.state_size);
        let layer = |inputs: Dim| {
            let columns = inputs.plus(width).plus(2.into());
            columns
                .times(gates)
                .plus(projection.into())
                .times(directions)
        };
        let later = layer(width.times(directions)).times((self.num_layers - 1).into());
        layer(features).plus(later)
    }

    fn check(&self) -> Result<()> {
        ensure!(
            self.state_size > 0 && self.num_layers > 0 && self.width() > 0,
            Value,
            "`state_size`, `num_layers` and any `projection_size` must be at least 1, not 0"
        );
        ensure!(
            (0.0..=1.0).contains(&self.p),
            Value,
            "`p` must be between 0 and 1, not {}",
            self.p
        );
        let (low, high) = (self.lstm_state_clip_min, self.lstm_state_clip_max);
        ensure!(
            self.mode == Mode::Lstm || self.projection_size.is_none() && low.or(high).is_none(),
            Value,
            "`projection_size` and state clipping need `mode='lstm'`"
        );
        let (low, high) = self.cell_bounds().unwrap_or_default();
        ensure!(
            low <= high,
            Value,
            "`lstm_state_clip_min` must be at most `lstm_state_clip_max`, not {low} and {high}"
        );
        Ok(())
    }

    fn cell_bounds(&self) -> Option<(f64, f64)> {
        let (low, high) = (self.lstm_state_clip_min, self.lstm_state_clip_max);
        low.or(high)?;
        Some((
            low.unwrap_or(f64::NEG_INFINITY),
            high.unwrap_or(f64::INFINITY),
        ))
    }

    pub fn rule(&self, x: &[Meta]) -> Result<Metas> {
        self.check()?;
        let values = 2 + self.states();
        ensure!(
            x.len() == values + usize::from(self.use_sequence_length),
            Argument,
            "{} arrays do not fit; give `state_cell` just for `mode='lstm'`, and `sequence_length` \
             just with `use_sequence_length=True`",
            x.len()
        );
        let [steps, batch, features] = extents(&x[0], "data", "(steps, batch, features)")?;
        check_lengths(x.get(values), self.use_sequence_length, batch)?;
        let count = self.parameter_count(features);
        x[1].expect(
            "parameters",
            &[count],
            Some("all the weights and then all the biases"),
        )?;

        let dtype = promoted(&x[..values]);
        let result = |shape: [Dim; 3]| Meta {
            shape: Dims::from_slice(&shape).into(),
            dtype: dtype.map(mean_dtype),
        };
        let both = |count: usize| Dim::from(count.saturating_mul(self.directions()));
        let mut results: Metas = smallvec![result([steps, batch, both(self.width())])];
        let states = [("state", self.width()), ("state_cell", self.state_size)];
        for (input, (name, width)) in x[2..values].iter().zip(states) {
            let shape = [both(self.num_layers), batch, width.into()];
            input.expect(name, &shape, Some("for each layer, direction and sequence"))?;
            results.extend(self.state_outputs.then(|| result(shape)));
        }
        Ok(results)
    }

    /// Views of the parameters, for each direction of each layer.
    fn unpack(&self, parameters: &Array, features: usize) -> Result<Vec<RnnWeights>> {
        let (count, gates) = (self.num_layers * self.directions(), self.gates());
        let biases = parameters.slice(parameters.size() - count * 2 * gates..)?;
        let biases = biases.reshape(&[count * 2, gates])?;
        let mut end = 0;
        let mut matrix = |rows: usize, columns: usize| -> Result<Array> {
            let start = end;
            end += rows * columns;
            parameters.slice(start..end)?.reshape(&[rows, columns])
        };
        let weights = (0..count).map(|at| {
            let is_first = at < self.directions();
            let inputs = if is_first {
                features
            } else {
                self.width() * self.directions()
            };
            Ok(RnnWeights {
                input: matrix(gates, inputs)?,
                hidden: matrix(gates, self.width())?,
                projection: self
                    .projection_size
                    .map(|size| matrix(size, self.state_size))
                    .transpose()?,
                input_bias: biases.at(2 * at as i64)?,
                hidden_bias: biases.at(2 * at as i64 + 1)?,
            })
        });
        weights.collect()
    }

    pub fn run(&self, x: &[&Array]) -> Result<Outputs> {
        let (values, lengths) = x.split_at(2 + self.states());
        let dtype = values
            .iter()
            .map(|value| value.dtype())
            .fold(DType::Bool, DType::promote);
        let widen = |value: &&Array| (*value).clone().into_dtype(working_dtype(dtype));
        let values = values.iter().map(widen).collect::<Result<Vec<_>>>()?;
        let weights = self.unpack(&values[1], x[0].shape()[2])?;
        let state = |at| {
            let cell = values.get(3).map(|cells| cells.at(at)).transpose()?;
            Ok(RnnState {
                hidden: values[2].at(at)?,
                cell,
            })
        };
        let states = (0..weights.len() as i64)
            .map(state)
            .collect::<Result<Vec<_>>>()?;
        let mut options = RnnOptions::default()
            .cell(self.cell())
            .bidirectional(self.bidirectional)
            .dropout(self.p)
            .clips_nan(self.lstm_state_clip_nan);
        options.cell_bounds = self.cell_bounds().map(Into::into);
        let (output, states) = rnn(
            &values[0],
            &weights,
            Some(&states),
            lengths.first().copied(),
            options,
        )?;

        let mut results: Outputs = smallvec![output];
        if self.state_outputs {
            let hidden: Vec<_> = states.iter().map(|state| &state.hidden).collect();
            results.push(Array::stack(&hidden, 0)?);
            let cells: Vec<_> = states
                .iter()
                .filter_map(|state| state.cell.as_ref())
                .collect();
            if !cells.is_empty() {
                results.push(Array::stack(&cells, 0)?);
            }
        }
        Ok(results)
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["RNN"], &["data", "parameters", "state", "state_cell", "sequence_length"],
            "Recurrent layers over `data` of the shape (steps, batch, features), with dropout `p` between them in training. \
             `parameters` holds the input's, the state's and any projection's matrix for each layer and direction, then the input's and the state's bias for each. \
             The gates of an LSTM are input, forget, cell and output; those of a GRU are reset, update and new. \
             Outputs beyond a sequence's length are 0.")
            .arity(Arity::Optional(2))
            .example("x.reshape(4, 1, 1), nd.array([1, 1, 0, 0]), nd.zeros((1, 1, 1)), state_size=1, num_layers=1, mode='rnn_relu', state_outputs=True", "[[[[1.0]], [[3.0]], [[6.0]], [[10.0]]], [[[10.0]]]]")
            .random_if(|a: &Rnn, is_training| is_training && a.p > 0.0)
            .several(Rnn::rule, Rnn::run),
    ]
}

#[cfg(test)]
pub(super) const SAMPLES: &[super::tests::Sample] = &[
    (
        "RNN",
        &[&[3, 4, 5], &[18], &[1, 4, 2]],
        "state_size=2 num_layers=1 mode=rnn_tanh",
    ),
    (
        "RNN",
        &[&[3, 6, 5], &[204], &[4, 6, 2], &[6]],
        "state_size=2 num_layers=2 mode=gru bidirectional=1 use_sequence_length=1 p=0.5",
    ),
    (
        "RNN",
        &[&[3, 4, 5], &[66], &[1, 4, 1], &[1, 4, 2]],
        "state_size=2 num_layers=1 mode=lstm projection_size=1 state_outputs=1",
    ),
];
