//! `_foreach`, `_while_loop` and `_cond`. Each step is an ordinary call of a subgraph, so the steps
//! fuse and are differentiated as a loop in eager code is.
//!
//! The attributes that end in `_locs` are lists of positions, which connect a node's inputs to the
//! variables of its subgraphs.

use std::sync::Arc;

use ndweave_array::Array;
use ndweave_graph::{Meta, Outputs};
use ndweave_layout::{Dim, Dims, Error, PartialShape, Result, Tuple, ensure, error, rules};

use super::connected::{Connected, Positions, equate, equate_rows, settle};
use super::{Definition, NestedOperator, read};
use crate::attribute::attributes;

attributes! {
    ForeachAttributes {
        num_outputs: usize, num_out_data: usize,
        in_state_locs: Positions, in_data_locs: Positions, remain_locs: Positions,
    }
    WhileAttributes {
        num_outputs: usize, num_out_data: usize, max_iterations: usize,
        cond_input_locs: Positions, func_input_locs: Positions, func_var_locs: Positions,
    }
    CondAttributes {
        num_outputs: usize,
        cond_input_locs: Positions, then_input_locs: Positions, else_input_locs: Positions,
    }
}

/// The body of a loop. It gives some results for each step, and then the next value of each state.
struct Body {
    step: Connected,
    /// How many of its outputs are results.
    results: usize,
    /// The inputs of the node that are the first values of the states.
    states: Positions,
}

impl Body {
    fn new(step: Connected, results: usize, states: Positions) -> Result<Self> {
        ensure!(
            step.graph.outputs().checked_sub(results) == Some(states.len()),
            Value,
            "`num_outputs` must be `num_out_data` plus the number of states, which is {}",
            states.len()
        );
        Ok(Self {
            step,
            results,
            states,
        })
    }

    /// `inputs` are as one step sees them, and `outputs` are those of the whole loop.
    fn infer(&self, inputs: &mut [Meta], outputs: &mut [Meta], length: &mut Dim) -> Result<()> {
        let mut each = vec![Meta::default(); outputs.len()];
        let mut exchange = |inputs: &mut [Meta], each: &mut [Meta]| {
            let mut pairs = outputs.iter_mut().zip(each);
            for (whole, row) in pairs.by_ref().take(self.results) {
                equate_rows("a result", whole, row, length)?;
            }
            pairs.zip(&self.states).try_for_each(|((last, next), &at)| {
                equate("a state", &mut inputs[at], next)?;
                equate("a state", last, next)
            })
        };
        // A wrong state is best reported as such, so the step is first inferred without its results.
        self.step.infer(inputs, &mut each)?;
        exchange(inputs, &mut each)?;
        self.step.infer(inputs, &mut each)?;
        exchange(inputs, &mut each)
    }

    /// Runs steps for as long as `prepare`, which may change the inputs of the next, says so. Gives
    /// each result with `length` rows, of which any beyond the last step are zeros, and the states.
    fn run(
        &self,
        mut inputs: Vec<Array>,
        length: usize,
        mut prepare: impl FnMut(usize, &mut [Array]) -> Result<bool>,
    ) -> Result<Outputs> {
        let (mut rows, mut steps) = (vec![Vec::new(); self.results], 0);
        while steps < length && prepare(steps, &mut inputs)? {
            let mut outputs = self.step.call(&inputs)?.into_iter();
            (rows.iter_mut().zip(outputs.by_ref())).for_each(|(rows, row)| rows.push(row));
            for (&at, next) in self.states.iter().zip(outputs) {
                equate("a state", &mut (&inputs[at]).into(), &mut (&next).into())?;
                inputs[at] = next;
            }
            steps += 1;
        }
        let mut outputs = match steps {
            0 => self.without_steps(&inputs, length)?,
            _ => (rows
                .iter()
                .map(|rows| padded(Array::stack(rows, 0)?, length)))
            .collect::<Result<_>>()?,
        };
        for &at in &self.states {
            outputs.push(match steps {
                0 => inputs[at].copy()?,
                _ => inputs[at].clone(),
            });
        }
        Ok(outputs)
    }

    /// The results of a loop that never ran, whose shapes only inference can tell.
    fn without_steps(&self, inputs: &[Array], length: usize) -> Result<Outputs> {
        let mut inputs: Vec<_> = inputs.iter().map(Meta::from).collect();
        let mut each = vec![Meta::default(); self.step.graph.outputs()];
        self.step.infer(&mut inputs, &mut each)?;
        let zeros = |row: &Meta| {
            let (shape, dtype) = row.shape.known().zip(row.dtype).ok_or_else(|| {
                error!(
                    Shape,
                    "the loop took no step, and only a step can tell the shape of its result"
                )
            })?;
            Array::zeros(&rules::inserted(&shape, 0, length)?, dtype)
        };
        each[..self.results].iter().map(zeros).collect()
    }
}

/// The rows, and then zeros up to `length`.
fn padded(rows: Array, length: usize) -> Result<Array> {
    let mut missing = rows.shape().to_vec();
    missing[0] = length - missing[0];
    match missing[0] {
        0 => Ok(rows),
        _ => Array::concatenate(&[&rows, &Array::zeros(&missing, rows.dtype())?], 0),
    }
}

fn owned(inputs: &[&Array]) -> Vec<Array> {
    inputs.iter().copied().cloned().collect()
}

/// Its inputs are the data, the states, and whatever else the body reads.
struct Foreach {
    body: Body,
    data: usize,
}

pub(super) const FOREACH: Definition = Definition {
    name: "_foreach",
    subgraphs: &["fn"],
    create: |texts, graphs| {
        let a: ForeachAttributes = read(texts)?;
        let places = [&a.in_data_locs[..], &a.in_state_locs, &a.remain_locs].concat();
        let mut sources: Positions = (0..places.len()).collect();
        sources.sort_by_key(|&input| places[input]);
        let (data, states) = (a.in_data_locs.len(), a.in_state_locs.len());
        ensure!(
            data > 0 && sources.iter().map(|&it| places[it]).eq(0..places.len()),
            Value,
            "`in_data_locs` must not be empty, and with `in_state_locs` and `remain_locs` it must name each input of the body once, unlike {}",
            Tuple(&places)
        );
        let step = Connected::new("fn", &graphs[0], sources, a.num_outputs)?;
        let body = Body::new(step, a.num_out_data, (data..data + states).collect())?;
        Ok(Arc::new(Foreach { body, data }))
    },
};

/// The shape in which the body sees a row. MXNet gives it one axis at least, in either shape mode.
fn row_shape(whole: &[usize]) -> &[usize] {
    whole.get(1..).filter(|it| !it.is_empty()).unwrap_or(&[1])
}

impl NestedOperator for Foreach {
    fn counts(&self) -> (usize, usize) {
        (
            self.body.step.graph.inputs(),
            self.body.step.graph.outputs(),
        )
    }

    fn infer(&self, inputs: &mut [Meta], outputs: &mut [Meta]) -> Result<()> {
        let (mut seen, mut length) = (inputs.to_vec(), Dim::UNKNOWN);
        seen[..self.data].fill(Meta::default());
        settle(&mut seen, outputs, |seen, outputs| {
            let mut exchange = |seen: &mut [Meta], length: &mut Dim| {
                for (whole, row) in inputs.iter_mut().zip(seen).take(self.data) {
                    let single = PartialShape::from(&[1][..]);
                    // A row of one value may be that of a vector, or of a matrix with one column.
                    let is_vector = match whole.shape.dims() {
                        Some(dims) => dims.len() == 1,
                        None if row.shape.unify(&single).is_some() => {
                            let dtype = whole.dtype.or(row.dtype);
                            (whole.dtype, row.dtype) = (dtype, dtype);
                            continue;
                        }
                        None => false,
                    };
                    if is_vector {
                        let mut value = row.reshaped(|_| Ok(Dims::new()))?;
                        equate_rows("the data", whole, &mut value, length)?;
                        value.shape = single;
                        equate("a row of the data", row, &mut value)?;
                    } else {
                        equate_rows("the data", whole, row, length)?;
                    }
                }
                Ok::<_, Error>(())
            };
            exchange(seen, &mut length)?;
            self.body.infer(seen, outputs, &mut length)?;
            exchange(seen, &mut length)
        })?;
        inputs[self.data..].clone_from_slice(&seen[self.data..]);
        Ok(())
    }

    fn run(&self, inputs: &[&Array]) -> Result<Outputs> {
        let (data, mut length) = (&inputs[..self.data], Dim::UNKNOWN);
        for &array in data {
            equate_rows(
                "the data",
                &mut array.into(),
                &mut Meta::default(),
                &mut length,
            )?;
        }
        // A loop without steps infers its results from these.
        let mut first = owned(inputs);
        for (row, whole) in first.iter_mut().zip(data) {
            *row = Array::empty(row_shape(whole.shape()), whole.dtype())?;
        }
        let take_rows = |step: usize, inputs: &mut [Array]| {
            for (row, whole) in inputs.iter_mut().zip(data) {
                *row = whole.at(step as i64)?.reshape(row_shape(whole.shape()))?;
            }
            Ok(true)
        };
        self.body.run(first, data[0].shape()[0], take_rows)
    }
}

struct WhileLoop {
    condition: Connected,
    body: Body,
    most_steps: usize,
}

pub(super) const WHILE_LOOP: Definition = Definition {
    name: "_while_loop",
    subgraphs: &["cond", "func"],
    create: |texts, graphs| {
        let a: WhileAttributes = read(texts)?;
        let states = (a.func_var_locs.iter()).map(|&at| a.func_input_locs.get(at).copied());
        let states = states.collect::<Option<_>>().ok_or_else(|| {
            error!(
                Value,
                "`func_var_locs` must be positions in `func_input_locs`, not {}",
                Tuple(&a.func_var_locs)
            )
        })?;
        let step = Connected::new("func", &graphs[1], a.func_input_locs, a.num_outputs)?;
        Ok(Arc::new(WhileLoop {
            condition: Connected::new("cond", &graphs[0], a.cond_input_locs, 1)?,
            body: Body::new(step, a.num_out_data, states)?,
            most_steps: a.max_iterations,
        }))
    },
};

impl NestedOperator for WhileLoop {
    fn counts(&self) -> (usize, usize) {
        let step = &self.body.step;
        (
            Connected::count(&[&self.condition, step]),
            step.graph.outputs(),
        )
    }

    fn infer(&self, inputs: &mut [Meta], outputs: &mut [Meta]) -> Result<()> {
        settle(inputs, outputs, |inputs, outputs| {
            self.condition.infer_condition(inputs)?;
            self.body
                .infer(inputs, outputs, &mut self.most_steps.into())
        })
    }

    fn run(&self, inputs: &[&Array]) -> Result<Outputs> {
        let goes_on = |_, inputs: &mut [Array]| self.condition.holds(inputs);
        self.body.run(owned(inputs), self.most_steps, goes_on)
    }
}

struct Cond {
    condition: Connected,
    /// For true, and for false.
    branches: [Connected; 2],
}

pub(super) const COND: Definition = Definition {
    name: "_cond",
    subgraphs: &["cond", "then_branch", "else_branch"],
    create: |texts, graphs| {
        let a: CondAttributes = read(texts)?;
        Ok(Arc::new(Cond {
            condition: Connected::new("cond", &graphs[0], a.cond_input_locs, 1)?,
            branches: [
                Connected::new("then_branch", &graphs[1], a.then_input_locs, a.num_outputs)?,
                Connected::new("else_branch", &graphs[2], a.else_input_locs, a.num_outputs)?,
            ],
        }))
    },
};

impl NestedOperator for Cond {
    fn counts(&self) -> (usize, usize) {
        let [then, otherwise] = &self.branches;
        (
            Connected::count(&[&self.condition, then, otherwise]),
            then.graph.outputs(),
        )
    }

    fn infer(&self, inputs: &mut [Meta], outputs: &mut [Meta]) -> Result<()> {
        settle(inputs, outputs, |inputs, outputs| {
            self.condition.infer_condition(inputs)?;
            for branch in &self.branches {
                let mut own = vec![Meta::default(); outputs.len()];
                branch.infer(inputs, &mut own)?;
                for (output, own) in outputs.iter_mut().zip(&mut own) {
                    equate("a result of the two branches", output, own)?;
                }
                branch.infer(inputs, outputs)?;
            }
            Ok(())
        })
    }

    fn run(&self, inputs: &[&Array]) -> Result<Outputs> {
        let given = owned(inputs);
        let branch = &self.branches[usize::from(!self.condition.holds(&given)?)];
        Ok(branch.call(&given)?.into())
    }
}
