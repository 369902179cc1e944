"""A model with control flow and one in `np`, which MXNet and ndweave can both export.

The samples in tests/frozen/graphs are what `export` wrote under MXNet 1.9.1.
"""

import numpy


def with_loops(mx):
    """An LSTM over the steps, a refinement that goes on until it has settled, and a branch."""
    nn = mx.gluon.nn

    class Model(mx.gluon.HybridBlock):
        def __init__(self):
            super().__init__(prefix="loops_")
            with self.name_scope():
                self.cell = mx.gluon.rnn.LSTMCell(6, input_size=5)
                self.refine = nn.Dense(6, "tanh", in_units=6)
                self.first, self.second = nn.Dense(3, in_units=6), nn.Dense(3, in_units=6)

        def hybrid_forward(self, F, x):
            def step(row, states):
                return self.cell(row, states)

            def refine(count, h):
                return h, [count + 1, 0.5 * (h + self.refine(h))]

            zeros = F.tile(F.zeros_like(F.sum(x, axis=(1, 2))).reshape((-1, 1)), reps=(1, 6))
            steps, (h, _) = F.contrib.foreach(step, x.swapaxes(0, 1), [zeros, zeros + 0.1])
            _, (_, h) = F.contrib.while_loop(lambda count, h: count < 3, refine, [F.zeros(1), h], 5)
            y = F.contrib.cond(F.sum(x) > 0, lambda: self.first(h), lambda: self.second(h))
            return y, steps

    return Model()


def in_numpy(mx):
    """Attention with two heads, written with `F.np` and `F.npx`."""
    nn = mx.gluon.nn

    class Model(mx.gluon.HybridBlock):
        def __init__(self):
            super().__init__(prefix="numpy_")
            with self.name_scope():
                self.project = nn.Dense(12, flatten=False, in_units=5)
                self.norm, self.head = nn.LayerNorm(in_channels=4), nn.Dense(3, in_units=8)

        def hybrid_forward(self, F, x):
            np, npx = F.np, F.npx
            parts = np.split(npx.reshape(self.project(x), (-2, -2, 2, 6)), 3, axis=3)
            q, k, v = (part.transpose(0, 2, 1, 3) for part in parts)
            scores = np.matmul(q, np.swapaxes(k, 2, 3)) / 2**0.5
            weights = npx.softmax(np.where(np.tril(np.ones_like(scores)) > 0, scores, -1e9))
            h = npx.reshape(np.einsum("bhij,bhjd->bihd", weights, v), (-2, -2, -5))
            h = self.norm(h + np.tanh(x[:, :, 1:]) ** 2)
            pooled = np.concatenate([h.mean(axis=1), np.maximum(h[:, -1], 0) * h.std(axis=1)], 1)
            return self.head(pooled), 1 - weights.max(axis=(1, 3))

    return Model()


MODELS = {"loops": with_loops, "numpy": in_numpy}


def export(mx, name, folder):
    """Writes a model with random weights, and its outputs for two batches that differ in sign."""
    is_np = name == "numpy"
    mx.npx.set_np(is_np, is_np)
    try:
        rng, net = numpy.random.default_rng(0), MODELS[name](mx)
        net.initialize(mx.init.Uniform(0.8))
        net.hybridize()
        values = {}
        for at, (size, mean) in enumerate([(2, 1), (3, -1)]):
            x = values[f"data{at}"] = rng.normal(mean, size=(size, 4, 5)).astype("float32")
            outputs = net((mx.np if is_np else mx.nd).array(x))
            values |= {f"output{at}{index}": y.asnumpy() for index, y in enumerate(outputs)}
        net.export(f"{folder}/{name}")
        numpy.savez(f"{folder}/{name}-values.npz", **values)
    finally:
        mx.npx.reset_np()


def largest_error(predict, name, folder):
    values = numpy.load(f"{folder}/{name}-values.npz")
    errors = [
        abs(y.asnumpy() - values[f"output{at}{index}"]).max()
        for at in range(2)
        for index, y in enumerate(predict(values[f"data{at}"]))
    ]
    assert len(errors) == 4
    return max(errors)
