"""Views, indexing and writes while recording.

For the random programs NumPy takes a finite difference with an imaginary step, which loses no
digits. There the real part of an array is a view that holds no derivative, just as `detach` is.
"""

from types import SimpleNamespace

import ndweave as mx
import numpy as np
import pytest
from ndweave import autograd, nd
from recording import gradient, program, variable
from support import FUSED, SMALL, array, assert_close, pick


class TestWrites:
    @pytest.mark.parametrize(
        ("source", "want"),
        [
            ("y = x[1] * 2 + x[-1]", [0, 2, 0, 1]),
            ("y = x[::-2] * nd.array([1, 2])", [0, 2, 0, 1]),
            ("y = x.reshape(2, 2).T[0]", [1, 0, 1, 0]),
            ("y = x[[3, 3, 0]]", [1, 0, 0, 2]),
            ("y = x[np.array([True, False, False, True])]", [1, 0, 0, 1]),
            ("y = x * 1; y += x; y *= x; y -= 1; y /= 2", [2, 4, 6, 8]),
            ("y = x * 1; y *= y", [2, 4, 6, 8]),
            ("x *= x; y = x * 3", [6, 12, 18, 24]),
            ("x[0] = 0; y = x * 3", [0, 3, 3, 3]),
            ("y = nd.zeros(4); y += x", [1, 1, 1, 1]),
            ("y = nd.zeros((3, 4)); y[1:] = x", [2, 2, 2, 2]),
            ("y = nd.zeros((2, 4)); row = y[0]; y[:] = x; y = row", [1, 1, 1, 1]),
            ("y = x * 1; view = y.reshape(2, 2)[1]; view *= 5", [1, 1, 5, 5]),
            ("y = x * 1; y[1:] = y[:-1]", [2, 1, 1, 0]),
            ("y = x * 1; y[::2] += y[1::2]", [1, 2, 1, 2]),
            ("y = x * 1; y[:] = np.ones(4)", [0, 0, 0, 0]),
            ("y = x * 1; y[:2] = y.detach()[:2]", [0, 0, 1, 1]),
            ("z = x * 2; y = z.detach(); y[:] = z", [2, 2, 2, 2]),
            ("y = x * 1; y[[0, 0, 2]] = x[1:] * 10", [0, 1, 10, 11]),
            ("y = x * 1; y[np.array([False, True, True, False])] = 0", [1, 0, 0, 1]),
            ("y = nd.zeros(4, dtype='float64'); y[[1, 2]] = x[0]", [2, 0, 0, 0]),
            ("y = nd.zeros(4); nd.square(x, out=y)", [2, 4, 6, 8]),
            ("y = x * 1; nd.square(y, out=y)", [2, 4, 6, 8]),
            ("y = x.reshape(2, 2) * 1; nd.dot(y, y, out=y)", [7, 11, 9, 13]),
            ("y = nd.zeros((2, 2)); nd.split(x * x, 2, axis=0, out=[y[1], y[0]])", [2, 4, 6, 8]),
            ("y = x * 1; nd.random.uniform(out=y[:3])", [0, 0, 0, 1]),
            ("y = nd.zeros(4); (x * 3).copyto(y)", [3, 3, 3, 3]),
        ],
    )
    def test_views_indexing_and_writes_are_differentiated(self, source, want):
        assert gradient(program(source), [1, 2, 3, 4]) == want

    @pytest.mark.parametrize("size", [SMALL, FUSED])
    @pytest.mark.parametrize("recording", [False, True])
    @pytest.mark.parametrize(
        "write",
        [
            "a[:] = 0",
            "a[3:9] *= 2",
            "a[[1, 2]] = 5",
            "a[:] = np.zeros(a.shape)",
            "a.detach()[::2] = 0",
            "nd.exp(a, out=a)",
            "nd.random.normal(out=a)",
            "nd.sgd_mom_update(a * 0, a * 0 + 1, a, lr=1)",
        ],
    )
    def test_overwriting_what_the_tape_needs_changes_no_gradient(self, rng, size, recording, write):
        values, factors = rng.uniform(-1, 1, (2, size))
        x, factor, indices = variable(values, dtype="float64"), array(factors), nd.arange(size)
        with autograd.record():
            middle = (x * x * factor).tanh()
            y = middle.take(indices)
        with autograd.record() if recording else autograd.pause():
            for a in (x, factor, middle, indices):
                exec(write, {"a": a, "nd": nd, "np": np})
        y.backward()
        want = 2 * values * factors / np.cosh(values**2 * factors) ** 2
        assert_close(x.grad, want, "float64", scale=1)

    def test_second_derivatives_see_the_values_that_were_recorded(self):
        x = variable([2])
        with autograd.record():
            y = x**4
        x[:] = 100
        [slope] = autograd.grad(y, x, create_graph=True)
        x[:] = -100
        slope.backward()
        assert (slope.item(), x.grad.item()) == (32, 48)

    def test_a_variable_can_be_updated_while_recording(self):
        x, found = variable([8]), []
        with autograd.record():
            for _ in range(3):
                (x * x).backward()
                found.append(x.grad.item())
                nd.sgd_update(x, x.grad, lr=0.25, out=x)
        assert found == [16, 8, 4]

    def test_a_refused_write_is_not_recorded(self):
        x = variable([1, 2])
        with autograd.record():
            y = x * 3
            with pytest.raises(mx.MXNetError):
                y[:] = nd.concat(x, x, dim=0)
        y.backward()
        assert x.grad.tolist() == [3, 3]


class ReadsFirst(np.ndarray):
    """NumPy 1 does not read an overlapping value first when it assigns through a list."""

    def __setitem__(self, key, value):
        super().__setitem__(key, np.array(value))


def complex_array(values):
    return values.astype(complex).view(ReadsFirst)


ROWS, NAMES = 4, "xwabc"
OURS = SimpleNamespace(
    sin=nd.sin, tanh=nd.tanh, dot=nd.dot, detach=nd.NDArray.detach, constant=array
)
NUMPY = SimpleNamespace(
    sin=np.sin, tanh=np.tanh, dot=np.dot, detach=np.real, constant=complex_array
)


def statements(rng, detaches):
    """Over the matrices in NAMES and the views `u`, `v` and `d`, each of two rows."""

    def rows(is_target):
        start, name = rng.integers(3), pick(rng, NAMES)
        distinct = rng.choice(ROWS, 2, replace=False).tolist()
        return pick(
            rng,
            [
                f"{name}[{start}:{start + 2}]",
                f"{name}[{start}:{start + 2}]",
                f"{name}[{start % 2}::2]",
                f"{name}[3:0:-2, ::-1]",
                f"{name}[{distinct if is_target else rng.integers(ROWS, size=2).tolist()}]",
                f"{name}.reshape(2, 2, -1)[{start % 2}]",
                f"{pick(rng, 'uv')}[:]",
            ],
        )

    def value():
        first, second = rows(False), rows(False)
        options = [
            first,
            f"m.sin({first})",
            f"m.tanh({first} * {second})",
            f"({first} - {second}[1]) * 0.5",
            f"m.tanh(m.dot({first}[:, :2], {second}))",
        ]
        return pick(rng, options + detaches * [f"m.detach({first})", f"m.sin(d * {first})"])

    for _ in range(rng.integers(3, 14)):
        name, other, start = pick(rng, NAMES), pick(rng, NAMES), rng.integers(3)
        yield pick(
            rng,
            [
                f"{rows(True)} = {value()}",
                f"{rows(True)} = {value()}",
                f"{rows(True)} {pick(rng, '+-*')}= {value()}",
                f"{rows(True)} = ({value()})[0, 1:2]",
                f"{rows(True)} = 0.5",
                f"{pick(rng, 'uv')} = {name}[{start}:{start + 2}]",
                f"{pick(rng, 'uv')} = {value()} + weights[2:]",
                f"{name} = m.sin({other}) * {name}",
                f"{name} = {other}.reshape({ROWS}, -1)",
                f"{name}[:] = {other}",
                f"{name} *= m.tanh({other})",
                f"m.sin({other}, out={name})",
                f"total = total + ({value()} * weights[:2]).sum()",
            ],
        )


def execute(source, m, x, w, constants):
    b, c, weights = map(m.constant, constants)
    names = {"m": m, "x": x, "w": w, "b": b, "c": c, "weights": weights}
    exec(source, names)
    return names["total"]


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize(("columns", "count"), [(3, 200), (2100, 20)])
def test_random_programs(rng, order, columns, count):
    for _ in range(count):
        source = "\n".join(
            [
                "a = x * w; u = a[1:3]; v = b[:2]; d = m.detach(a[2:]); total = 0",
                *statements(rng, detaches=order == 1),
                "total = total + sum((y * weights[:len(y)]).sum() for y in (x, w, a, b, c, u, v))",
            ]
        )
        values, constants, direction, turn = (
            rng.uniform(-1, 1, (length, ROWS, columns)) for length in (2, 3, 2, 2)
        )

        def slope(at, source=source, direction=direction, constants=constants):
            moved = complex_array(at + 1e-30j * direction)
            return complex(execute(source, NUMPY, *moved, constants)).imag * 1e30

        # Results of the variables, because a variable that is wholly refilled stays a variable.
        inputs = [array(value) for value in values]
        for x in inputs:
            x.attach_grad()
        with autograd.record():
            total = execute(source, OURS, *(x * 1 for x in inputs), constants) + 0 * inputs[0].sum()
            found = autograd.grad(total, inputs, create_graph=order == 2)
            if order == 2:
                found = autograd.grad(found, inputs, [array(part) for part in turn])
        got = sum((x.asnumpy() * part).sum() for x, part in zip(found, direction, strict=True))
        if order == 1:
            assert got == pytest.approx(slope(values), rel=1e-9, abs=1e-9), source
        else:
            want = (slope(values + 1e-6 * turn) - slope(values - 1e-6 * turn)) / 2e-6
            assert got == pytest.approx(want, rel=1e-5, abs=1e-5), source
