"""MXNet's fused `RNN`, as one of ONNX's recurrent nodes for each layer, or else as a loop."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import (
    along,
    arange,
    at,
    concatenate,
    in_range,
    reshape,
    scalar,
    sliced,
    split,
    transpose,
    unsqueeze,
    where,
)
from .._builder import Unsupported, Value, as_output, constant, new_graph, new_name, op, several
from .._translate import translates
from .elementwise import sigmoid
from .indexing import sequence_reverse

# ONNX's node, and for each of its gates the position that MXNet gives that gate.
_CELLS = {
    "lstm": ("LSTM", [0, 3, 1, 2]),
    "gru": ("GRU", [1, 0, 2]),
    "rnn_tanh": ("RNN", [0]),
    "rnn_relu": ("RNN", [0]),
}


@dataclass
class _Weights:
    """Those of one direction of a layer. Without a projection, that matrix has no rows."""

    input: NDArray[Any]
    hidden: NDArray[Any]
    projection: NDArray[Any]
    # That of the input and that of the hidden state.
    biases: NDArray[Any]


def _unpacked(
    packed: NDArray[Any], rows: int, size: int, projected: int, layers: int, directions: int
) -> list[_Weights]:
    """The vector holds the matrices of each direction of each layer, and then all the biases."""
    count, width = layers * directions, projected or size
    weights, biases = np.split(packed.ravel(), [packed.size - count * 2 * rows])
    others = rows * width + projected * size
    later = rows * width * directions + others
    first = (weights.size - (count - directions) * later) // directions
    ends = np.cumsum([first] * directions + [later] * (count - directions))
    found = []
    for block, pair in zip(
        np.split(weights, ends[:-1]), biases.reshape(count, 2, rows), strict=True
    ):
        a, b, c = np.split(block, [block.size - others, block.size - projected * size])
        found.append(_Weights(a.reshape(rows, -1), b.reshape(rows, -1), c.reshape(-1, size), pair))
    return found


def _fused_layer(
    x: Value, layer: list[_Weights], states: list[Value], lengths: Value | None, mode: str
) -> list[Value]:
    """The outputs as (time, direction, batch, width), and then the last states."""
    (kind, gates), size = _CELLS[mode], layer[0].hidden.shape[1]
    order = np.arange(len(gates) * size).reshape(-1, size)[gates].ravel()
    arrays = [(it.input[order], it.hidden[order], it.biases[:, order].ravel()) for it in layer]
    weights = [constant(it, x.dtype) for it in zip(*arrays, strict=True)]
    return several(
        kind,
        [None] * (1 + len(states)),
        *(x, *weights, lengths and lengths.cast(np.int32), *states),
        hidden_size=size,
        direction="bidirectional" if len(layer) == 2 else "forward",
        linear_before_reset=1 if mode == "gru" else None,
        activations=["Relu"] * len(layer) if mode == "rnn_relu" else None,
    )


def _looped_lstm(
    x: Value, weights: _Weights, states: list[Value], is_running: Value, bounds: list[Any]
) -> list[Value]:
    """One direction of an LSTM with a projection or a clipped cell, which ONNX's own lacks."""
    of_input, of_hidden, projection, bias = (
        constant(it.T, x.dtype)
        for it in (weights.input, weights.hidden, weights.projection, weights.biases.sum(0))
    )
    with new_graph() as body:
        dtypes = [x.dtype] * 3 + [is_running.dtype]
        body.inputs = [Value(new_name("argument"), it, (None, None)) for it in dtypes]
        hidden, cell, step, runs = body.inputs
        write, keep, candidate, read = split(step + hidden @ of_hidden, 4, 1)
        new_cell = op(
            "Clip", sigmoid(keep) * cell + sigmoid(write) * op("Tanh", candidate), *bounds
        )
        output = sigmoid(read) * op("Tanh", new_cell)
        output = output @ projection if weights.projection.size else output
        pairs = [(output, hidden), (new_cell, cell), (output, constant(0, x.dtype))]
        body.outputs = [as_output(where(runs, *it)) for it in pairs]
    inputs = [*states, x @ of_input + bias, is_running]
    *last, outputs = several("Scan", [None] * 3, *inputs, body=body, num_scan_inputs=2)
    return [outputs, *last]


def _looped_layer(
    x: Value, layer: list[_Weights], states: list[Value], lengths: Value | None, bounds: list[Any]
) -> list[Value]:
    """As `_fused_layer`."""
    limits = along(lengths, 1, 3) if lengths else scalar(x.extent(0))
    is_running, results = along(arange(x.extent(0)), 0, 3) < limits, []
    for direction, weights in enumerate(layer):

        def turned(steps: Value, is_backwards: int = direction) -> Value:
            steps = replace(steps, shape=(None,) * 3)
            return sequence_reverse(steps, lengths, axis=0) if is_backwards else steps

        firsts = [at(it, direction, 0) for it in states]
        outputs, *last = _looped_lstm(turned(x), weights, firsts, is_running, bounds)
        results.append([unsqueeze(turned(outputs), 1), *(unsqueeze(it, 0) for it in last)])
    return [concatenate(it, int(nth == 0)) for nth, it in enumerate(zip(*results, strict=True))]


@translates("RNN")
def _rnn(
    x: Value,
    parameters: Value,
    *states: Value,
    mode: str,
    state_size: int,
    num_layers: int,
    bidirectional: bool,
    use_sequence_length: bool,
    projection_size: int | None,
    lstm_state_clip_min: float | None,
    lstm_state_clip_max: float | None,
    out: Value,
) -> list[Value]:
    if parameters.array is None:
        raise Unsupported("with weights that are not parameters")
    lengths = None
    if use_sequence_length:
        lengths, states = in_range(states[-1], x.extent(0) + 1, "clip"), states[:-1]
    directions, rows = 1 + bool(bidirectional), len(_CELLS[mode][1]) * state_size
    sizes = (rows, state_size, projection_size or 0, num_layers, directions)
    weights, bounds = (
        _unpacked(parameters.array, *sizes),
        [lstm_state_clip_min, lstm_state_clip_max],
    )
    sequence, finals = x.cast(out.dtype), []
    for start in range(0, len(weights), directions):
        layer = weights[start : start + directions]
        firsts = [sliced(it.cast(out.dtype), 0, start, start + directions) for it in states]
        if projection_size or bounds != [None, None]:
            sequence, *last = _looped_layer(sequence, layer, firsts, lengths, bounds)
        else:
            sequence, *last = _fused_layer(sequence, layer, firsts, lengths, mode)
        width = directions * (projection_size or state_size)
        sequence = reshape(transpose(sequence, [0, 2, 1, 3]), [x.extent(0), -1, width])
        finals.append(last)
    return [sequence, *(concatenate(it, 0) for it in zip(*finals, strict=True))]
