"""`RNN` against a NumPy loop over each sequence alone."""

import ndweave as mx
import numpy as np
import pytest
from ndweave import autograd, nd
from support import array, failure, run

GATES = {"rnn_relu": 1, "rnn_tanh": 1, "gru": 3, "lstm": 4}
CONFIGURATIONS = [
    *({"mode": mode} for mode in GATES),
    *({"mode": mode, "num_layers": 3, "bidirectional": True} for mode in GATES),
    {"mode": "lstm", "num_layers": 2, "bidirectional": True, "projection_size": 2},
    {"mode": "lstm", "lstm_state_clip_min": -0.2, "lstm_state_clip_max": 0.3},
]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


class Network:
    def __init__(self, rng, steps=5, batch=3, **options):
        self.options = {"state_size": 3, "num_layers": 1, "state_outputs": True} | options
        self.mode, size = options["mode"], self.options["state_size"]
        self.directions = 1 + options.get("bidirectional", False)
        count = self.options["num_layers"] * self.directions
        gates, width = GATES[self.mode] * size, options.get("projection_size", size)

        def draw(*shape):
            return rng.uniform(-1, 1, shape) / size**0.5

        self.data, self.biases = draw(steps, batch, 4), draw(count, 2, gates)
        self.states = [draw(count, batch, width), draw(count, batch, size)]
        self.matrices = [
            [
                draw(gates, 4 if at < self.directions else self.directions * width),
                draw(gates, width),
            ]
            + [draw(width, size)] * ("projection_size" in options)
            for at in range(count)
        ]

    def inputs(self):
        parts = [matrix for layer in self.matrices for matrix in layer] + [self.biases]
        parameters = np.concatenate([part.ravel() for part in parts])
        return [self.data, parameters, *self.states[: 1 + (self.mode == "lstm")]]

    def run(self, inputs, lengths=None):
        lengths = {} if lengths is None else {"sequence_length": nd.array(lengths)}
        return nd.RNN(*inputs, **lengths, use_sequence_length=bool(lengths), **self.options)

    def step(self, at, x, h, c):
        a, b = (self.matrices[at][k] @ v + self.biases[at, k] for k, v in enumerate([x, h]))
        if self.mode == "gru":
            (ar, az, an), (br, bz, bn) = np.split(a, 3), np.split(b, 3)
            update = sigmoid(az + bz)
            return (1 - update) * np.tanh(an + sigmoid(ar + br) * bn) + update * h, c
        if self.mode != "lstm":
            return np.tanh(a + b) if self.mode == "rnn_tanh" else np.maximum(a + b, 0), c
        i, f, g, o = np.split(a + b, 4)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        if "lstm_state_clip_min" in self.options:
            c = c.clip(self.options["lstm_state_clip_min"], self.options["lstm_state_clip_max"])
        h = sigmoid(o) * np.tanh(c)
        return self.matrices[at][2] @ h if "projection_size" in self.options else h, c

    def reference(self, lengths):
        h, c = (states.copy() for states in self.states)
        signal = self.data
        for first in range(0, len(h), self.directions):
            outputs = np.zeros((*signal.shape[:2], self.directions, h.shape[2]))
            for direction, n in np.ndindex(self.directions, len(lengths)):
                at = first + direction
                for t in range(lengths[n])[:: 1 - 2 * direction]:
                    h[at, n], c[at, n] = self.step(at, signal[t, n], h[at, n], c[at, n])
                    outputs[t, n, direction] = h[at, n]
            signal = outputs.reshape(*signal.shape[:2], self.directions * h.shape[2])
        return [signal, h, c][: 2 + (self.mode == "lstm")]

    def check(self, lengths=None, dtype="float64", tolerance=1e-12):
        got = self.run([array(values.astype(dtype)) for values in self.inputs()], lengths)
        want = self.reference(lengths or [len(self.data)] * self.data.shape[1])
        for result, expected in zip(got, want, strict=True):
            assert (result.shape, result.dtype) == (expected.shape, np.dtype(dtype))
            np.testing.assert_allclose(result.asnumpy(), expected, atol=tolerance)


@pytest.mark.parametrize("options", CONFIGURATIONS, ids=str)
@pytest.mark.parametrize("lengths", [None, [5, 0, 2]])
def test_results(rng, options, lengths):
    Network(rng, **options).check(lengths)


@pytest.mark.parametrize("mode", GATES)
def test_large_narrow_and_empty_batches(rng, mode):
    Network(rng, batch=70, mode=mode, state_size=64).check(dtype="float32", tolerance=1e-5)
    Network(rng, mode=mode).check(dtype="float16", tolerance=5e-3)
    Network(rng, steps=0, mode=mode).check()
    Network(rng, batch=0, mode=mode).check()


@pytest.mark.parametrize("options", CONFIGURATIONS[1:4] + CONFIGURATIONS[6:], ids=str)
@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("lengths", [None, [5, 3, 2]], ids=str)
def test_derivatives_along_a_random_line(rng, options, order, lengths):
    network = Network(rng, **options)
    if lengths:
        network.data[2:, 2] = np.nan
    line = [array(rng.normal(size=values.shape)) for values in network.inputs()]

    def loss_and_slope(distance, create_graph):
        at = array([distance])
        at.attach_grad()
        with autograd.record():
            inputs = [array(x) + at * step for x, step in zip(network.inputs(), line, strict=True)]
            loss = sum(y.sin().sum() for y in network.run(inputs, lengths))
            (slope,) = autograd.grad(loss, [at], create_graph=create_graph)
        return at, loss, slope

    at, _, got = loss_and_slope(0.0, order == 2)
    if order == 2:
        (got,) = autograd.grad(got, [at])
    after, before = (loss_and_slope(h, False)[order].item() for h in (1e-6, -1e-6))
    assert got.item() == pytest.approx((after - before) / 2e-6, rel=1e-5)


@pytest.mark.parametrize("steps", [1, 4])
def test_recording_changes_no_result_of_an_lstm(rng, steps):
    network = Network(rng, steps, mode="lstm", num_layers=2, bidirectional=True)
    inputs = [array(x) for x in network.inputs()]
    inputs[1].attach_grad()
    with autograd.record():
        recorded = network.run(inputs)
    for got, want in zip(recorded, network.run(inputs), strict=True):
        np.testing.assert_array_equal(got.asnumpy(), want.asnumpy())


def test_an_lstm_has_its_gradient_on_another_device(rng):
    inputs, found = Network(rng, mode="lstm").inputs(), []
    for ctx in map(mx.cpu, (0, 1)):
        arrays = [array(x).as_in_context(ctx) for x in inputs]
        arrays[1].attach_grad()
        with autograd.record():
            output = nd.RNN(*arrays, mode="lstm", state_size=3, num_layers=1)
        output.backward()
        found.append(arrays[1].grad.asnumpy())
    np.testing.assert_array_equal(*found)


def test_dropout_acts_between_layers_in_training():
    def run(layers):
        parameters = nd.array([1, 0] * layers + [0, 0] * layers)
        data, state = nd.ones((1, 4000, 1)), nd.zeros((layers, 4000, 1))
        y = nd.RNN(
            data, parameters, state, state_size=1, num_layers=layers, mode="rnn_relu", p=0.75
        )
        return y.asnumpy()

    assert (run(2) == 1).all()
    with autograd.train_mode():
        assert (run(1) == 1).all()
        assert set(run(2).flat) == {0, 4}
        assert run(2).mean() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("stops", [False, True])
def test_clipping_can_stop_nan(rng, stops):
    network = Network(rng, **CONFIGURATIONS[-1], lstm_state_clip_nan=stops)
    network.states[1][:] = np.nan
    assert np.isfinite(network.run(map(array, network.inputs()))[0].asnumpy()).all() == stops


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"state_size": 4}, "`parameters` must have the shape (120,)"),
        ({"state": nd.ones((2, 3, 3))}, "`state` must have the shape (1, 3, 3)"),
        ({"data": nd.ones((3, 4))}, "(steps, batch, features)"),
        ({"mode": "lstm"}, "`state_cell`"),
        ({"use_sequence_length": True}, "`sequence_length`"),
        ({"num_layers": 0}, "at least 1"),
        ({"p": 1.5}, "not 1.5"),
        ({"projection_size": 2}, "need `mode='lstm'`"),
    ],
)
def test_errors(rng, change, words):
    network = Network(rng, mode="gru")
    inputs = dict(zip(["data", "parameters", "state"], map(array, network.inputs()), strict=True))
    assert words in str(failure(lambda: nd.RNN(**inputs | network.options | change)))


def test_a_sequence_that_memory_cannot_hold_is_refused_at_the_call():
    code = """
        data, labels, state = nd.empty((2**50, 2, 3)), nd.ones((2, 1)), nd.ones((1, 2, 1))
        for call in (
            lambda: nd.CTCLoss(data, labels),
            lambda: nd.RNN(data, nd.ones(6), state, state_size=1, num_layers=1, mode="rnn_relu"),
        ):
            try:
                call()
            except MemoryError as error:
                print(str(error).partition(":")[0])
    """
    assert run(code).stdout == "ctc_loss\nRNN\n"
