//! All the steps of a plain LSTM as one node of the tape.
//!
//! Recorded step by step, its backward pass takes some twenty small kernels for each step. Here the
//! slopes of all the steps come from a few large kernels, which leaves a product and two small ones.

use ndweave_layout::Result;

use super::cell::{lstm_cell, lstm_output};
use crate::ops::composite::{check_shape, composite, extents, positions};
use crate::tape::BackwardContext;
use crate::{Array, tape, with_device};

tape::operations! {
    LstmScan = "lstm_scan" {} => |inputs @ [from_input, matrix, hidden, cell]| composite("lstm_scan", inputs, || {
        let [steps, batch, _] = extents(from_input, "from_input", "(steps, batch, 4 * size)")?;
        let [size, _] = extents(matrix, "matrix", "(size, 4 * size)")?;
        check_shape(from_input, "from_input", &[steps.max(1), batch, size.saturating_mul(4)], "four gates at each of one or more steps")?;
        lstm_scan([from_input, matrix, hidden, cell])
    });
}

/// The outputs, the cell states and the gates before their activations, at each of one or more steps.
///
/// The inputs are what the layer's input adds to the gates, the matrix that takes an output to the
/// next gates, and the first output and cell state. The gates are a result, though only the gradient
/// reads them, so that it can be differentiated in turn.
pub(super) fn lstm_scan(inputs: [&Array; 4]) -> Result<[Array; 3]> {
    let [_, matrix, hidden, cell] = inputs;
    tape::traced(
        || LstmScan {},
        &inputs,
        || {
            let mut results = tape::unrecorded(|| forward(inputs))?;
            tape::enter("lstm", &inputs, &mut results, |entry, results| {
                let saved = [matrix, hidden, cell, &results[0], &results[1], &results[2]];
                entry.gradients(&saved, backward);
            })?;
            Ok(results)
        },
    )
}

fn forward([from_input, matrix, hidden, cell]: [&Array; 4]) -> Result<[Array; 3]> {
    let gates = from_input.copy()?;
    let shape = [gates.shape()[0], gates.shape()[1], matrix.shape()[0]];
    let blank = || gates.new_result(&shape, gates.dtype());
    let (outputs, cells) = (blank()?, blank()?);
    let (mut hidden, mut cell) = (hidden.clone(), cell.clone());
    for time in 0..shape[0] as i64 {
        let now = gates.at(time)?;
        now.add_assign(hidden.matmul(matrix)?)?;
        let now = now.split(4, 1)?;
        cell = lstm_cell(&now, &cell)?;
        cells.at(time)?.assign(&cell)?;
        hidden = outputs.at(time)?;
        hidden.assign(lstm_output(&now, &cell)?)?;
    }
    Ok([outputs, cells, gates])
}

/// What each step started from.
fn before_each(first: &Array, after_each: &Array) -> Result<Array> {
    let earlier = after_each.slice_axis(0, ..after_each.shape()[0] - 1)?;
    Array::concatenate(&[first.expand_dims(0)?, earlier], 0)
}

/// The derivatives within each step.
struct Slopes {
    /// `[steps, batch, 4, size]`: of the new cell state by the first three gates, and of the output
    /// by the last.
    by_gates: Array,
    output_by_cell: Array,
    cell_by_last_cell: Array,
}

fn slopes(gates: &Array, last_cells: &Array, cells: &Array) -> Result<Slopes> {
    let gates = gates.split(4, 2)?;
    let (input, forget) = (gates[0].sigmoid()?, gates[1].sigmoid()?);
    let (candidate, output, squashed) = (gates[2].tanh()?, gates[3].sigmoid()?, cells.tanh()?);
    let sigmoid_slope = |y: &Array| y.neg()?.add(1.0)?.mul(y);
    let tanh_slope = |y: &Array| y.mul(y)?.neg()?.add(1.0);
    let by_gates = [
        sigmoid_slope(&input)?.mul(&candidate)?,
        sigmoid_slope(&forget)?.mul(last_cells)?,
        tanh_slope(&candidate)?.mul(&input)?,
        sigmoid_slope(&output)?.mul(&squashed)?,
    ];
    Ok(Slopes {
        output_by_cell: tanh_slope(&squashed)?.mul(&output)?,
        cell_by_last_cell: forget,
        by_gates: Array::stack(&by_gates, 2)?,
    })
}

fn backward(pass: &mut BackwardContext<'_>, saved: &[Array]) -> Result<()> {
    let [matrix, first_hidden, first_cell, outputs, cells, gates] = saved else {
        unreachable!("six arrays were saved")
    };
    let given: Vec<_> = pass.output_grads().cloned().collect();
    let (steps, batch, size) = (cells.shape()[0], cells.shape()[1], cells.shape()[2]);
    let slopes = slopes(gates, &before_each(first_cell, cells)?, cells)?;
    let is_output_gate = with_device(gates.device(), || positions(4))?;
    let is_output_gate = is_output_gate.reshape(&[4, 1])?.eq(3)?;
    let (grad_gates, back) = (given[2].copy()?, matrix.transpose());
    let (mut grad_hidden, mut grad_cell) = (first_hidden.zeros_like()?, first_cell.zeros_like()?);
    for time in (0..steps as i64).rev() {
        grad_hidden = grad_hidden.add(given[0].at(time)?)?;
        let through_output = grad_hidden.mul(slopes.output_by_cell.at(time)?)?;
        let of_cell = grad_cell.add(given[1].at(time)?)?.add(through_output)?;
        grad_cell = of_cell.mul(slopes.cell_by_last_cell.at(time)?)?;
        let reached =
            is_output_gate.select(grad_hidden.expand_dims(1)?, of_cell.expand_dims(1)?)?;
        let now = grad_gates.at(time)?;
        (now.reshape(&[batch, 4, size])?).add_assign(reached.mul(slopes.by_gates.at(time)?)?)?;
        grad_hidden = now.matmul(&back)?;
    }
    if pass.needs_grad(1) {
        let vectors = before_each(first_hidden, outputs)?.reshape(&[steps * batch, size])?;
        let grads = grad_gates.reshape(&[steps * batch, 4 * size])?;
        pass.add_grad(1, grads.transpose().matmul(&vectors)?.transpose())?;
    }
    pass.add_grad(0, grad_gates)?;
    pass.add_grad(2, grad_hidden)?;
    pass.add_grad(3, grad_cell)
}
