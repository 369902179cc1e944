//! Recurrent layers, written in ordinary operators. Each direction of a layer takes one matrix
//! product for the inputs of all its steps, and then one for the state at each step.

mod cell;
mod reused;

use ndweave_array::ops::gather::as_indices;
use ndweave_array::ops::nn::dropout;
use ndweave_array::ops::reduce::{mean_dtype, working_dtype};
use ndweave_array::{Array, tape};
use ndweave_layout::{DType, Dim, Dims, Extent, Result, ensure};
use smallvec::smallvec;

use self::cell::State;
use self::reused::Reused;
use super::create::{check_room, zeros_beside};
use super::nn::promoted;
use super::sequence::{check_lengths, extents, positions};
use crate::attribute::{attributes, choices};
use crate::operator::{Metas, Outputs, define};
use crate::{Arity, Meta, Operator};

choices! {
    Mode { Gru = "gru", Lstm = "lstm", Relu = "rnn_relu", Tanh = "rnn_tanh" }
}

attributes! {
    Rnn {
        state_size: usize, num_layers: usize, bidirectional: bool = "False", mode: Mode, p: f64 = "0",
        state_outputs: bool = "False", projection_size: Option<usize> = "None",
        lstm_state_clip_min: Option<f64> = "None", lstm_state_clip_max: Option<f64> = "None",
        lstm_state_clip_nan: bool = "False", use_sequence_length: bool = "False",
    }
}

/// The parameters of one direction of one layer. The matrices multiply from the right.
struct Weights {
    input: Array,
    state: Array,
    projection: Option<Array>,
    input_bias: Array,
    state_bias: Array,
}

impl Rnn {
    fn directions(&self) -> usize {
        1 + usize::from(self.bidirectional)
    }

    /// How many arrays a [`State`] has.
    fn states(&self) -> usize {
        1 + usize::from(self.mode == Mode::Lstm)
    }

    /// The width of all the gates together.
    fn gates(&self) -> usize {
        self.state_size.saturating_mul(match self.mode {
            Mode::Lstm => 4,
            Mode::Gru => 3,
            Mode::Relu | Mode::Tanh => 1,
        })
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

    fn rule(&self, x: &[Meta]) -> Result<Metas> {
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
    fn unpack(&self, parameters: &Array, features: usize) -> Result<Vec<Weights>> {
        let (count, gates) = (self.num_layers * self.directions(), self.gates());
        let biases = parameters.slice(parameters.size() - count * 2 * gates..)?;
        let biases = biases.reshape(&[count * 2, gates])?;
        let mut end = 0;
        let mut matrix = |rows: usize, columns: usize| -> Result<Array> {
            let start = end;
            end += rows * columns;
            Ok(parameters
                .slice(start..end)?
                .reshape(&[rows, columns])?
                .transpose())
        };
        let weights = (0..count).map(|at| {
            let is_first = at < self.directions();
            let inputs = if is_first {
                features
            } else {
                self.width() * self.directions()
            };
            Ok(Weights {
                input: matrix(gates, inputs)?,
                state: matrix(gates, self.width())?,
                projection: self
                    .projection_size
                    .map(|size| matrix(size, self.state_size))
                    .transpose()?,
                input_bias: biases.at(2 * at as i64)?,
                state_bias: biases.at(2 * at as i64 + 1)?,
            })
        });
        weights.collect()
    }

    /// Takes one direction of one layer through all the steps, and gives its outputs. The state of a
    /// sequence stands still at the steps that are not `live`.
    fn scan(
        &self,
        input: &Array,
        weights: &Weights,
        state: &mut State,
        live: Option<&Array>,
        is_reversed: bool,
    ) -> Result<Array> {
        let (steps, batch, features) = (input.shape()[0], input.shape()[1], input.shape()[2]);
        if steps == 0 || batch == 0 {
            return zeros_beside(input, &[steps, batch, self.width()]);
        }
        check_room(input, &[steps, batch, self.gates()])?;
        // A GRU resets the state's bias with the state. Elsewhere the two biases are one.
        let bias = match self.mode {
            Mode::Gru => weights.input_bias.clone(),
            _ => weights.input_bias.add(&weights.state_bias)?,
        };
        let driven = input
            .reshape(&[steps * batch, features])?
            .matmul(&weights.input)?;
        let driven = driven.add(bias)?.reshape(&[steps, batch, self.gates()])?;
        let reuse = |matrix| Reused::new(matrix, steps, batch);
        let (feedback, projection) = (
            reuse(&weights.state)?,
            weights.projection.as_ref().map(reuse).transpose()?,
        );
        let mut outputs = Vec::new();
        for nth in 0..steps {
            let time = if is_reversed { steps - 1 - nth } else { nth } as i64;
            let mut fed_back = feedback.multiply(&state[0], time)?;
            if self.mode == Mode::Gru {
                fed_back = fed_back.add(&weights.state_bias)?;
            }
            let mut next = self.step(&driven.at(time)?, &fed_back, state)?;
            if let Some(projection) = &projection {
                next[0] = projection.multiply(&next[0], time)?;
            }
            if let Some(live) = live {
                for (next, last) in next.iter_mut().zip(&*state) {
                    *next = live.at(time)?.select(&*next, last)?;
                }
            }
            outputs.push(next[0].clone());
            *state = next;
        }
        if is_reversed {
            outputs.reverse();
        }
        Array::stack(&outputs, 0)
    }

    fn run(&self, x: &[&Array]) -> Result<Outputs> {
        let (values, lengths) = x.split_at(2 + self.states());
        let dtype = values
            .iter()
            .map(|value| value.dtype())
            .fold(DType::Bool, DType::promote);
        let widen = |value: &&Array| (*value).clone().into_dtype(working_dtype(dtype));
        let values = values.iter().map(widen).collect::<Result<Vec<_>>>()?;
        let (steps, batch, features) = (x[0].shape()[0], x[0].shape()[1], x[0].shape()[2]);
        let live = lengths.first().map(|lengths| {
            let lengths = as_indices(lengths)?.reshape(&[batch, 1])?;
            positions(x[0], steps)?.reshape(&[steps, 1, 1])?.lt(lengths)
        });
        let live = live.transpose()?;
        let without_padding = |values: Array| match &live {
            Some(live) => live.select(values, 0),
            None => Ok(values),
        };

        // A NaN in the padding would otherwise reach the gradient of the weights.
        let mut signal = without_padding(values[0].clone())?;
        let mut last_states = Vec::new();
        for layer in self.unpack(&values[1], features)?.chunks(self.directions()) {
            if !last_states.is_empty() && self.p > 0.0 && tape::is_training() {
                signal = dropout(&signal, self.p, signal.shape())?;
            }
            let mut outputs = Vec::new();
            for (direction, weights) in layer.iter().enumerate() {
                let first = |states: &Array| states.at(last_states.len() as i64);
                let mut state = values[2..].iter().map(first).collect::<Result<_>>()?;
                outputs.push(self.scan(
                    &signal,
                    weights,
                    &mut state,
                    live.as_ref(),
                    direction == 1,
                )?);
                last_states.push(state);
            }
            signal = match self.bidirectional {
                true => Array::concatenate(&outputs, 2)?,
                false => outputs.remove(0),
            };
        }
        let mut results: Outputs = smallvec![without_padding(signal)?];
        for at in (0..self.states()).filter(|_| self.state_outputs) {
            let states: Vec<_> = last_states.iter().map(|state| &state[at]).collect();
            results.push(Array::stack(&states, 0)?);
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
