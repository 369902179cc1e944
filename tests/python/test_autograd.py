"""What autograd promises of variables, passes and modes."""

import threading
from concurrent.futures import ThreadPoolExecutor

import ndweave as mx
import numpy as np
import pytest
from ndweave import autograd, nd
from recording import derivatives, gradient, modes, program, variable
from support import FUSED, array, assert_same, failure


class TestVariables:
    def test_a_gradient_starts_as_zeros_like_its_variable(self):
        x = nd.ones((2, 3), ctx=mx.cpu(1), dtype="float16")
        assert x.grad is None
        x.attach_grad()
        assert_same(x.grad, np.zeros((2, 3), "float16"))
        assert x.grad.context == mx.cpu(1)

    def test_write_add_and_null(self):
        write, add, null = (variable([1], request) for request in ("write", "add", "null"))
        held = write.grad
        for factor in (2, 3):
            with autograd.record():
                y = (write + add + null) * factor
            y.backward()
        assert (held.item(), add.grad.item(), null.grad) == (3, 5, None)

    def test_a_pass_writes_only_the_variables_that_it_reaches(self):
        used, blocked, unused = (variable([1]) for _ in range(3))
        for x in (used, blocked, unused):
            x.grad[:] = 9
        with autograd.record():
            y = used * nd.stop_gradient(blocked)
        y.backward()
        assert [x.grad.item() for x in (used, blocked, unused)] == [1, 0, 9]
        assert [x._fresh_grad for x in (used, blocked, unused)] == [True, True, False]

    def test_fresh_grad_can_be_cleared_and_grad_leaves_it_alone(self):
        x = variable([1])
        with autograd.record():
            y = x * 2
        autograd.grad(y, x, retain_graph=True)
        assert (x._fresh_grad, x.grad.item()) == (False, 0)
        y.backward()
        assert x._fresh_grad
        x._fresh_grad = False
        assert not x._fresh_grad

    def test_marked_variables_can_share_one_array_of_gradients(self):
        a, b, flat = nd.ones(2), nd.ones(1), nd.ones(3)
        autograd.mark_variables([a, b], [flat[:2], flat[2:]], ["write", "add"])
        with autograd.record():
            y = 3 * a * b
        y.backward()
        assert flat.tolist() == [3, 3, 7]

    def test_attach_grad_cuts_the_tape(self):
        x = variable([2])
        with autograd.record():
            middle = x * x
            middle.attach_grad()
            y = middle * x
        y.backward()
        assert (middle.grad.item(), x.grad.item()) == (2, 4)

    def test_a_view_made_without_recording_is_a_constant_but_a_full_slice_is_the_array(self):
        x = variable([1, 2])
        view, whole = x[0:2], x[:]
        with autograd.record():
            y = view * whole
        y.backward()
        assert view.grad is None
        assert whole.grad.tolist() == x.grad.tolist() == [1, 2]

    @pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int32"])
    def test_a_gradient_has_its_variables_dtype_and_device(self, dtype):
        x = variable([1, 2], dtype=dtype)
        with autograd.record():
            y = x.as_in_context(mx.cpu(1)) * nd.array([3, 4], mx.cpu(1), "float64")
        [found] = autograd.grad(y, x)
        assert_same(found, np.array([3, 4], dtype))
        assert found.context == mx.cpu(0)

    def test_a_float16_gradient_is_summed_in_a_wider_dtype(self):
        x = variable([1], dtype="float16")
        with autograd.record():
            y = (x * nd.ones(30_000, dtype="float16") + x).sum()
        y.backward()
        assert x.grad.item() == 60_000

    @pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)])
    def test_zero_dim_and_empty_variables(self, shape):
        x, scale = array(np.ones(shape, "float32")), variable([3])
        x.attach_grad()
        with autograd.record():
            y = (x * scale).sum()
        y.backward()
        assert_same(x.grad, np.full(shape, 3, "float32"))
        assert scale.grad.item() == x.size


class TestPasses:
    def test_several_heads_with_gradients_of_their_own(self):
        x = variable([1, 2])
        with autograd.record():
            y = x * x
            z = y * 3
        autograd.backward([y, z, x], [nd.array([1, 10]), None, None])
        assert x.grad.tolist() == [9, 53]

    def test_a_head_gradient_may_be_an_array_that_the_pass_writes(self):
        a, b = variable([1]), variable([1])
        a.grad[:] = 5
        with autograd.record():
            y = a * 2 + b
        y.backward(a.grad)
        assert (a.grad.item(), b.grad.item()) == (10, 5)

    def test_retain_graph(self):
        x = variable([3], "add")
        with autograd.record():
            y = x * x
        y.backward(retain_graph=True)
        y.backward()
        assert x.grad.item() == 12
        assert "retain_graph" in str(failure(y.backward))
        assert x.grad.item() == 12

    def test_a_result_whose_tape_is_freed_is_a_constant(self):
        weight, state, found = variable([2]), nd.ones(1), []
        for _ in range(3):
            with autograd.record():
                state = state * weight
            state.backward()
            found.append(weight.grad.item())
        assert found == [1, 2, 4]

    def test_grad_gives_arrays_of_their_own_and_zeros_for_what_is_unused(self):
        a, b, unused, seed = variable([1]), variable([1]), variable([1]), nd.ones(1)
        with autograd.record():
            y = a + b
        found = autograd.grad(y, [a, b, unused], seed)
        found[0] += 1
        assert [x.item() for x in (*found, seed)] == [2, 1, 0, 1]

    def test_derivatives_go_on_past_a_constant(self):
        assert derivatives(lambda x: x**3, [2], 5) == [[12], [12], [6], [0], [0]]

    def test_a_pass_from_a_gradient_zeroes_the_variables_that_it_does_not_involve(self):
        x, weight, bias = variable([2]), variable([3]), variable([4])
        x.grad[:] = bias.grad[:] = 9
        with autograd.record():
            [slope] = autograd.grad(x * weight + bias, x, create_graph=True)
        slope.backward()
        assert [v.grad.item() for v in (x, weight, bias)] == [0, 1, 0]

    def test_a_gradient_can_be_differentiated_by_its_head_gradient(self):
        x, seed = variable([3]), variable([5])
        with autograd.record():
            [slope] = autograd.grad(x * x, x, seed, create_graph=True)
        slope.backward()
        assert (x.grad.item(), seed.grad.item()) == (10, 6)

    def test_detach_is_a_view_and_stop_gradient_a_copy(self):
        assert gradient(lambda x: x * x.detach() + nd.stop_gradient(x), [2, 3]) == [2, 3]
        x = variable([1])
        view, copy = x.detach(), nd.stop_gradient(x)
        x += 1
        assert (view.item(), copy.item()) == (2, 1)

    @pytest.mark.parametrize(
        ("expression", "values", "want"),
        [
            ("x.prod()", [2, 0, 4], [0, 8, 0]),
            ("x.prod()", [0, 0, 4], [0, 0, 0]),
            ("x.norm()", [0, 0], [0, 0]),
            ("x.std()", [3, 3], [0, 0]),
            ("nd.hypot(x, x)", [0], [0]),
            ("x ** 0", [0, 2], [0, 0]),
            ("nd.zeros(1) ** x", [2], [0]),
            ("x.sort() * nd.array([1, 2, 3])", [5, 9, 7], [1, 3, 2]),
            ("x.nansum()", [1, np.nan], [1, 0]),
            ("x.max()", [2, 2, 1], [1, 1, 0]),
            ("x.abs() + x.relu()", [0], [0]),
            ("x.clip(0, 1)", [0, 1, 2], [1, 1, 0]),
            ("nd.maximum(x, 0) + nd.maximum(0, x)", [0], [2]),
            ("nd.minimum(x, 0) + nd.minimum(0, x)", [0], [2]),
            ("nd.maximum(x, nd.zeros(1)) + 2 * nd.maximum(nd.zeros(1), x)", [0], [1]),
            ("nd.MAERegressionOutput(x, nd.ones(3))", [0, 1, 2], [-1, -1, 1]),
        ],
    )
    def test_zeros_and_ties(self, expression, values, want):
        assert gradient(program(f"y = {expression}"), values) == want

    def test_every_derivative_of_a_polynomial_at_zero(self):
        found = derivatives(lambda x: x ** nd.arange(5), [0] * 5, 4)
        assert found == np.diag([0, 1, 2, 6, 24])[1:].tolist()

    @pytest.mark.parametrize(
        "expression",
        [
            *(
                f"nd.Activation(x, '{kind}')"
                for kind in ("sigmoid", "tanh", "softrelu", "softsign")
            ),
            *(f"nd.LeakyReLU(x, act_type='{kind}')" for kind in ("elu", "selu", "gelu")),
            "x.softmax() ** 2",
            "x.log_softmax()",
            "nd.softmax(x[None], nd.array([0]), use_length=True) ** 2",
            "(x * 0).norm() + (x * 0).std() + x.prod()",
            "nd.LayerNorm(x * 0, x, x)",
            "nd.L2Normalization(x[None] * 0)",
            "nd.Pooling(x[None, None].relu(), kernel=2, pool_type='lp', p_value=2)",
        ],
    )
    def test_derivatives_are_finite_at_zero_and_far_out(self, expression):
        found = derivatives(program(f"y = {expression}"), [-1e4, -100, 0, 0, 100, 1e4], 2)
        assert np.isfinite(found).all()


class TestModes:
    def test_scopes_nest_and_are_undone_by_an_exception(self):
        with pytest.raises(KeyError), autograd.record():
            with autograd.pause(train_mode=True):
                assert modes() == (False, True)
                with autograd.record(train_mode=False):
                    assert modes() == (True, False)
            with autograd.predict_mode():
                assert modes() == (True, False)
            assert modes() == (True, True)
            raise KeyError
        assert modes() == (False, False)

    def test_what_is_computed_in_a_pause_is_a_constant(self):
        source = "with autograd.pause(): c = x * 2\ny = c * x"
        assert gradient(program(source), [3]) == [6]

    def test_each_thread_has_its_own(self):
        x = variable([1])
        with ThreadPoolExecutor(1) as other:
            with autograd.record():
                assert other.submit(modes).result() == (False, False)
                y = x * other.submit(lambda: x * 5).result()
            other.submit(autograd.set_recording, True).result()
            assert modes() == (False, False)
            other.submit(y.backward).result()
        assert x.grad.item() == 5

    def test_threads_differentiate_one_variable_at_once(self):
        x, barrier = variable(np.ones(FUSED)), threading.Barrier(3)

        def work(factor):
            barrier.wait()
            for _ in range(20):
                with autograd.record():
                    y = x * x * factor
                assert_same(autograd.grad(y, x)[0], np.full(FUSED, 2 * factor, "float32"))

        with ThreadPoolExecutor(3) as pool:
            list(pool.map(work, range(3)))

    @pytest.mark.parametrize("recorded", [False, True])
    @pytest.mark.parametrize("differentiated", [False, True])
    def test_an_operator_goes_by_the_mode_in_which_it_was_recorded(self, recorded, differentiated):
        x = variable(np.ones(100))
        with autograd.record(recorded):
            y = nd.Dropout(x)
        y.backward(train_mode=differentiated)
        assert x.grad.tolist() == y.tolist()
        assert (0 in y.tolist()) == recorded


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("(x * 2).backward()", ["backward:", "attach_grad", "autograd.record"]),
        ("y.detach().backward()", ["does not depend on a variable"]),
        ("y.backward(nd.ones((1, 2)))", ["shape (2,)", "not (1, 2)"]),
        ("y.backward(nd.ones(1))", ["shape (2,)", "not (1,)"]),
        ("y.backward(); y.backward()", ["freed", "retain_graph"]),
        ("autograd.grad(y, y)", ["grad:", "is not a variable", "attach_grad"]),
        ("autograd.backward([y, y], [None])", ["2 in `heads`", "1 in `head_grads`"]),
        ("autograd.backward(np.ones(2))", ["must be an NDArray", "ndarray"]),
        ("x.attach_grad('sum')", ["'write', 'add' or 'null'", "sum"]),
        ("x.astype('bool').attach_grad()", ["bool", "astype"]),
        ("autograd.mark_variables(x, nd.ones(3))", ["shape (2,)", "shape (3,)"]),
    ],
)
def test_an_error_says_what_is_wrong(source, words):
    x = variable([1, 2])
    with autograd.record():
        y = x * x
    message = str(failure(lambda: exec(source, globals() | {"x": x, "y": y})))
    assert all(word in message for word in words), message


@pytest.mark.parametrize(
    "function",
    [
        nd.norm,
        nd.std,
        lambda x: nd.std(x + 3, axis=-1, ddof=1),
        lambda x: nd.norm(x, ord=1),
        lambda x: nd.norm(x.astype("float64"), axis=2),
        lambda x: nd.norm(x[0].tostype("csr")),
        lambda x: nd.hypot(x, x),
        lambda x: nd.Pooling(x, kernel=(2,), pool_type="lp", p_value=2),
        lambda x: nd.Pooling(x, kernel=(2,), pool_type="lp", p_value=3, global_pool=True),
    ],
)
def test_a_norm_or_a_deviation_of_zero_has_a_gradient_of_zero(function):
    x = nd.zeros((1, 2, 4))
    x.attach_grad()
    x.grad[:] = 1
    with mx.autograd.record():
        y = function(x)
    y.backward()
    assert not y.asnumpy().any()
    assert not x.grad.asnumpy().any()
