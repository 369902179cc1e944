"""The user's own steps on the tape, and what the tape costs."""

import os
import sys
import weakref

import numpy as np
import pytest
from ndweave import autograd, nd
from recording import derivatives, gradient, modes, variable
from support import failure, run


def function(forward, backward):
    return type("Custom", (autograd.Function,), {"forward": forward, "backward": backward})()


class TestFunction:
    def test_several_inputs_and_outputs(self):
        def forward(self, a, b, factor):
            self.save_for_backward(a, factor, b)
            return a * b * factor, a + b, a - b

        def backward(self, product, total, unused):
            a, factor, b = self.saved_tensors
            assert unused.tolist() == [0]
            return product * b * factor + total, product * a * factor + total

        a, b = variable([2]), variable([3])
        with autograd.record():
            product, total, _ = function(forward, backward)(a, b, 10)
            y = product + 2 * total
        y.backward()
        assert (a.grad.item(), b.grad.item()) == (32, 22)

    def test_it_may_return_its_input_and_none_for_a_gradient(self):
        assert gradient(lambda x: x + function(lambda _, x: x, lambda _, g: -3 * g)(x), [1]) == [-2]
        assert gradient(function(lambda _, x: x * 2, lambda _, g: None), [1]) == [0]

    def test_neither_method_is_recorded_and_backward_sees_train_mode(self):
        seen = []

        def note(_, x):
            seen.append(modes())
            return x * 1

        with autograd.record():
            y = function(note, note)(variable([1]))
        y.backward(train_mode=False)
        assert seen == [(False, True), (False, False)]

    def test_saved_arrays_survive_writes_from_outside_and_inside(self):
        def forward(self, x):
            y = x * x
            self.save_for_backward(x, y)
            return y

        def backward(self, seed):
            x, y = self.saved_tensors
            x += y
            seed *= x
            return seed

        x, seed = variable([3], "add"), nd.ones(1)
        with autograd.record():
            y = function(forward, backward)(x)
        x[:], y[:] = 0, 0
        y.backward(seed, retain_graph=True)
        y.backward(seed)
        assert (x.grad.item(), seed.item()) == (24, 1)

    def test_a_backward_of_ordinary_operators_has_a_derivative(self):
        def forward(self, x):
            self.save_for_backward(x)
            return x**3

        cube = function(forward, lambda self, seed: seed * 3 * self.saved_tensors[0] ** 2)
        assert derivatives(cube, [2], 3) == [[12], [12], [6]]

    def test_backward_may_run_a_pass_of_its_own(self):
        def backward(_, seed):
            return seed * gradient(nd.square, [4])[0]

        assert gradient(function(lambda _, x: x * x, backward), [4]) == [8]

    @pytest.mark.parametrize("method", ["forward", "backward"])
    def test_an_exception_reaches_the_caller_as_it_is(self, method):
        def fail(*_):
            raise ZeroDivisionError("mine")

        methods = dict.fromkeys(["forward", "backward"], lambda _, x: x * 1) | {method: fail}
        with pytest.raises(ZeroDivisionError, match="mine"):
            gradient(function(**methods), [1])
        assert modes() == (False, False)

    @pytest.mark.parametrize(
        ("backward", "words"),
        [
            (lambda _, g: (g, g), "one gradient for each of the 1 input arrays, not 2"),
            (lambda _, g: nd.ones(3), "the gradient of input 0 does not fit"),
            (lambda _, g: g.asnumpy(), "what `backward` returns must be an NDArray"),
        ],
    )
    def test_a_bad_gradient_is_refused(self, backward, words):
        custom = function(lambda _, x: x * 1, backward)
        assert words in str(failure(lambda: gradient(custom, [1, 2])))

    def test_an_instance_is_called_once(self):
        custom = function(lambda _, x: x * 2, None)
        assert custom(nd.ones(1)).item() == 2
        assert "only once" in str(failure(lambda: custom(nd.ones(1))))


one_level = pytest.mark.skipif("NDWEAVE_SIMD" in os.environ, reason="the same at every SIMD level")


class TestCost:
    def marker(self, x):
        """A result of `x`, and a weak reference that lives as long as its step of the tape."""
        custom = function(lambda _, x: x * 1, lambda _, seed: seed)
        return custom(x), weakref.ref(custom)

    def test_a_pass_frees_each_step_before_it_takes_the_next(self):
        seen = []
        first = function(lambda _, x: x * 1, lambda _, seed: seen.append(later()) or seed)
        with autograd.record():
            y, later = self.marker(first(variable([1])))
        assert later() is not None
        y.backward()
        assert seen == [None]

    @pytest.mark.parametrize(
        "source", ["y = y.exp()", "y *= y", "x += y", "x.grad[0] = y[0]", "c[0] = (c * y)[0]"]
    )
    def test_a_tape_goes_with_its_last_array(self, source):
        names = {"x": variable([1, 2]), "c": nd.ones(2)}
        with autograd.record():
            names["y"], step = self.marker(names["x"])
            exec(source, names)
        names.clear()
        assert step() is None

    @one_level
    @pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's peak memory figure")
    def test_the_tape_keeps_only_what_it_needs_and_frees_it_during_the_pass(self):
        code = """
            def peak():
                with open("/proc/self/status") as status:
                    return int(status.read().split("VmHWM:")[1].split()[0]) / 4096  # in arrays

            def chain(y, step):
                for _ in range(40):
                    y = step(y)
                    y.wait_to_read()
                return y

            class Hungry(mx.autograd.Function):
                def forward(self, x):
                    return x * 1

                def backward(self, seed):
                    held = []
                    chain(seed, lambda y: held.append(y) or y + 1)
                    return seed

            x, constant = nd.ones(2**20), nd.ones(2**20)
            x.attach_grad()
            nd.waitall()
            before = peak()
            with mx.autograd.record():
                y = chain(x, lambda y: (-(y * constant + 1) / 2).flip(0))
                print(peak() - before)
                y = chain(Hungry()(x), lambda y: (y * 2 + 1).relu().reshape(-1))
                print(peak() - before)
            y.backward()
            nd.waitall()
            print(peak() - before)
        """
        linear, rectified, after = map(float, run(code).stdout.split())
        assert linear < 8
        assert 38 < rectified < 50
        assert after < 60  # It would be 80 if the tape were still there.

    @one_level
    @pytest.mark.parametrize("ending", ["y.backward(); assert x.grad.item() == 1", "del y"])
    def test_a_million_steps(self, ending):
        code = f"""
            x, one = nd.ones(1), nd.ones(1)
            x.attach_grad()
            with mx.autograd.record():
                y = x
                for _ in range(500_000):
                    y = (y * one).relu()
            {ending}
            print("done")
        """
        assert run(code).stdout == "done\n"

    @one_level
    @pytest.mark.parametrize(
        ("dtype", "index", "order"),
        [("float32", "at", 1), ("float32", "at", 2), ("float16", "[at]", 1)],
    )
    def test_reading_or_writing_an_element_costs_no_pass_over_the_array(self, dtype, index, order):
        code = f"""
            x, y = nd.ones(50_000, dtype="{dtype}"), nd.zeros(50_000, dtype="{dtype}")
            x.attach_grad()
            with mx.autograd.record():
                y[0] = x[0]
                for at in range(1, 200):
                    y[at] = y[at - 1] * x[{index}]
                y = y[at]
                for more in reversed(range({order})):
                    [y] = mx.autograd.grad(y, x, create_graph=more)
            print(y[0].item(), y[at].item())
        """
        done = run(code, NDWEAVE_TRACE="1")
        assert done.stdout.split() == [["1.0"], ["199.0"]][order - 1] * 2
        assert 0 < done.stderr.count("over (50000,)") < 20


@pytest.mark.parametrize("steps", [2, 3, 400])
def test_a_matrix_that_is_used_at_every_step_gets_the_sum_of_its_gradients(steps):
    rng = np.random.default_rng(steps)
    inputs, seeds = rng.normal(size=(2, steps, 3, 4))
    weights = nd.array(rng.normal(size=(3, 4, 4)), dtype="float64")
    weights.attach_grad()
    with autograd.record():
        scaled, total = 2 * weights[2], 0
        for x, seed in zip(*(nd.array(a, dtype="float64") for a in (inputs, seeds)), strict=True):
            turned = nd.dot(x, weights[1], transpose_b=True)
            total = total + ((nd.dot(x, weights[0]) + turned + nd.dot(x, scaled)) * seed).sum()
    total.backward()
    plain = np.einsum("tri,trj->ij", inputs, seeds)
    np.testing.assert_allclose(weights.grad.asnumpy(), [plain, plain.T, 2 * plain], atol=1e-10)
