"""`foreach`, `while_loop` and `cond`, on arrays and as subgraphs."""

import json

import ndweave as mx
import numpy as np
import pytest
from ndweave import autograd, nd, sym


def recurrence(F, x, h, w):
    """The body reads a variable and a computed value from outside, and nests its results."""
    doubled = 2 * w

    def step(rows, states):
        h = F.tanh(F.dot(rows[0] + states[0], w) + F.dot(rows[1], doubled))
        return [h, [h.sum(axis=1)]], [h, states[1] + h]

    (all_h, [sums]), states = F.contrib.foreach(step, [x, F.sin(x)], [h, h])
    return [all_h, sums, *states]


def nested(F, x, h, w):
    def inner(row, state):
        grown = F.contrib.cond(row.sum() > 0, lambda: state + F.dot(row, w), lambda: state * 0.5)
        return grown, grown

    def outer(matrix, state):
        return F.contrib.foreach(inner, matrix, state)

    return list(F.contrib.foreach(outer, x, h.sum(axis=0)))


def until_small(F, x, h, w):
    def step(h, count):
        return h * count.reshape((1, 1)).broadcast_like(h), [0.4 * F.tanh(F.dot(h, w)), count + 1]

    start = [h + x.sum(axis=0), F.zeros(1, dtype="float64")]
    rows, states = F.contrib.while_loop(lambda h, _: h.abs().max() > 0.05, step, start, 9)
    return [rows, *states]


def passing_through(F, x, h, w):
    """Its results are its inputs, values from outside, and one value twice."""
    rows, states = F.contrib.foreach(lambda row, states: ([row, w, row], states[::-1]), x, [h, -h])
    return [*rows, *states]


PROGRAMS = [recurrence, nested, until_small, passing_through]
SHAPES = {"x": (3, 2, 4), "h": (2, 4), "w": (4, 4)}


def symbol_of(program):
    return sym.Group(program(sym, *map(sym.var, SHAPES)))


def results_and_gradients(function, values):
    inputs = {name: nd.array(it, dtype="float64") for name, it in values.items()}
    for x in inputs.values():
        x.attach_grad()
    with autograd.record():
        results = function(inputs)
        total = sum(nd.cos(it + at).sum() for at, it in enumerate(results))
    total.backward()
    return [it.asnumpy() for it in (*results, *(x.grad for x in inputs.values()))]


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_symbol_gives_through_json_the_eager_results_and_gradients(rng, program):
    values = {name: rng.uniform(-1, 1, shape) for name, shape in SHAPES.items()}
    symbol = sym.load_json(symbol_of(program).tojson())
    assert sorted(symbol.list_arguments()) == sorted(SHAPES)
    assert sym.load_json(symbol.tojson()).tojson() == symbol.tojson()
    want = results_and_gradients(lambda x: program(nd, **x), values)
    call = nd.CachedOp(symbol)
    got = results_and_gradients(lambda x: call(*map(x.get, symbol.list_inputs())), values)
    for ours, eager in zip(got, want, strict=True):
        assert ours.shape == eager.shape
        np.testing.assert_allclose(ours, eager, 1e-12, 1e-12)
    assert symbol.infer_shape(**SHAPES)[1] == [it.shape for it in want[: len(symbol)]]
    assert set(symbol.infer_type(**dict.fromkeys(SHAPES, "float64"))[1]) == {np.float64}


def test_the_eager_loops_are_plain_loops():
    x = np.arange(6.0).reshape(3, 2)
    rows, last = nd.contrib.foreach(lambda x, s: (x * s, x + s), nd.array(x), nd.ones(2))
    assert rows.tolist() == [[0, 1], [2, 6], [12, 25]] and last.tolist() == [7, 10]
    rows, last = nd.contrib.while_loop(lambda i: i < 9, lambda i: (-i, 2 * i), nd.ones(1), 3)
    assert rows.tolist() == [[-1], [-2], [-4]] and last.tolist() == [8]
    rows, _ = nd.contrib.foreach(lambda x, s: (x + 1, s), mx.np.array(x), [])
    assert type(rows) is mx.np.ndarray


def test_shapes_flow_into_a_body_and_back_out_of_it():
    def step(row, state):
        state = sym.FullyConnected(row, num_hidden=5, name="fc") + state
        return state, state

    rows, _ = sym.contrib.foreach(step, sym.var("x"), sym.zeros((0, 5)))
    assert rows.list_arguments() == ["x", "fc_weight", "fc_bias"]
    assert rows.infer_shape(x=(7, 2, 3))[:2] == ([(7, 2, 3), (5, 3), (5,)], [(7, 2, 5)])
    assert (rows + sym.var("y")).infer_shape(x=(0, 0, 3), y=(7, 2, 5))[0][0] == (7, 2, 3)
    assert rows.simple_bind(mx.cpu(), x=(7, 2, 3)).forward()[0].shape == (7, 2, 5)


def test_a_loop_that_takes_no_step_gives_zeros_and_its_first_states():
    x = sym.var("x")
    rows, [last] = sym.contrib.while_loop(lambda x: x.sum() < 0, lambda x: (x.sum(), x + 1), [x], 2)
    assert [it.tolist() for it in sym.Group([rows, last]).eval(x=nd.ones(1))] == [[[0], [0]], [1]]
    rows, last = sym.contrib.foreach(lambda row, s: (row * s, s + row), x, sym.ones(3))
    rows, last = sym.Group([rows, last]).eval(x=nd.ones((0, 3)))
    assert rows.shape == (0, 3) and last.tolist() == [1, 1, 1]


def test_the_branch_that_is_not_taken_gets_no_gradient_and_does_not_run():
    p, a, b = map(sym.var, "pab")
    y = sym.contrib.cond(p, lambda: 2 * a, lambda: sym.take(b, 5 * p, mode="raise"))
    executor = y.simple_bind(mx.cpu(), p=(1,), a=(1,), b=(2,))
    for truth, gradients in (0, [[0], [1, 0]]), (1, [[2], [0, 0]]):
        executor.forward(True, p=nd.array([truth]))[0].wait_to_read()
        executor.backward()
        assert [executor.grad_dict[name].tolist() for name in "ab"] == gradients


def test_a_composed_symbol_in_a_body_belongs_to_it():
    layer = sym.exp(sym.var("input")) + sym.var("shift")
    rows, _ = sym.contrib.foreach(lambda row, _: (layer(input=row) * 2, []), sym.var("x"), [])
    assert rows.eval(x=nd.zeros(2), shift=nd.ones(1))[0].tolist() == [[4], [4]]


def test_a_loop_that_draws_random_numbers_is_not_run_again_for_its_gradient():
    def step(row, _):
        return row + sym.random.uniform(shape=1), []

    rows, _ = sym.contrib.foreach(step, sym.var("w"), [])
    call = nd.CachedOp(rows)
    assert call(nd.zeros(3)).tolist() != call(nd.zeros(3)).tolist()
    executor = rows.simple_bind(mx.cpu(), w=(3,))
    first = executor.forward()[0].tolist()
    executor.backward()
    assert executor.outputs[0].tolist() == first and executor.grad_arrays[0].tolist() == [1] * 3


def deep(levels):
    def step(row, _):
        return (deep(levels - 1)(row) if levels > 1 else row + 1), []

    return lambda x: sym.contrib.foreach(step, x, [])[0]


def test_deep_nesting_is_quick_to_infer_and_has_a_limit():
    symbol = sym.load_json(deep(24)(sym.var("x")).tojson())
    assert symbol.infer_shape(x=(1,) * 25)[1] == [(1,) * 25]
    with pytest.raises(mx.MXNetError, match="at most 24 levels"):
        deep(25)(sym.var("x"))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("nd.contrib.foreach(step, 1, [])", "`data` must be one NDArray or lists"),
        ("nd.contrib.foreach(step, [two, two[:1]], [])", "share the length"),
        ("nd.contrib.foreach(lambda x, s: x, two, [])", "must return two things"),
        ("nd.contrib.while_loop(any, step, [two])", "`max_iterations` must be a count"),
        ("nd.contrib.while_loop(any, step, [], 3)", "`loop_vars` is empty"),
        (
            "nd.contrib.while_loop(len, lambda x: (x, x[1:]), two, 3)",
            "result 0 must keep one shape",
        ),
        ("nd.contrib.while_loop(len, lambda x: (x, [x, x]), two, 3)", "1 states, and returned 2"),
        ("sym.contrib.foreach(lambda x, s: (x, x), x, y)", "never uses input 1"),
        ("sym.contrib.cond(x, lambda: [x, y], lambda: x)", "give 2 and 1 results"),
        ("sym.contrib.cond(True, lambda: x, lambda: x)", "`pred` must be a Symbol"),
        ("sym.contrib.cond(x, lambda: x, lambda: x).eval(x=two)", "must be one value"),
        ("sym.contrib.cond(y, lambda: x, lambda: y).infer_shape(x=(2,), y=(1,))", "two branches"),
        ("grown.infer_shape(x=(2, 2), y=(2,))", "a state must keep one shape"),
        ("nd.CachedOp(grown)(two, two[0])", "a state must keep one shape"),
    ],
)
def test_bad_calls(code, message):
    x, y = sym.var("x"), sym.var("y")
    _, grown = sym.contrib.foreach(lambda x, s: ([], sym.concat(x, s, dim=0)), x, y)
    scope = {"nd": nd, "sym": sym, "x": x, "y": y, "grown": grown, "two": nd.ones((2, 2))}
    with pytest.raises(mx.MXNetError, match=message):
        eval(code, scope | {"step": lambda x, s: (x, s)})


@pytest.mark.parametrize(
    ("operator", "change", "message"),
    [
        ("_foreach", {"in_data_locs": "[]"}, "must not be empty"),
        ("_foreach", {"remain_locs": "[9, 9]"}, "each input of the body once"),
        ("_foreach", {"num_outputs": str(2**60)}, "but that has"),
        ("_foreach", {"num_out_data": "9"}, "`num_out_data` plus the number of states"),
        ("_foreach", {"subgraphs": []}, "holds the subgraphs"),
        (
            "_foreach",
            {"subgraphs": [{"nodes": [{"op": "Foo", "name": ""}], "heads": []}]},
            "lacks: Foo",
        ),
        ("_while_loop", {"func_var_locs": "[0, 7]"}, "must be positions in"),
        ("_while_loop", {"cond_input_locs": f"[{2**62}]"}, "inputs, and was given 3"),
        ("_while_loop", {"max_iterations": "-1"}, "`max_iterations` must be"),
        ("sin", {"subgraphs": [json.loads(sym.var("x").tojson())]}, "holds no subgraphs"),
    ],
)
def test_a_bad_file_is_refused(operator, change, message):
    graph = json.loads(sym.Group([symbol_of(recurrence), symbol_of(until_small)]).tojson())
    node = next(it for it in graph["nodes"] if it["op"] == operator)
    (node if "subgraphs" in change else node["attrs"]).update(change)
    with pytest.raises(mx.MXNetError, match=message):
        sym.load_json(json.dumps(graph))
