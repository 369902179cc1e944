"""`mx.sym.np` and the operators behind it, against NumPy and against MXNet."""

import json
import pickle

import ndweave as mx
import numpy as np
import pytest
from ndweave import nd, sym
from np_symbol_calls import (
    ARRAYS,
    CONSTANT,
    DIFFERENTIATED,
    DYNAMIC,
    ONLY_MXNET,
    ONLY_NUMPY,
    build,
    evaluate,
    outputs_of,
)
from support import ROOT


def variable(name="x"):
    return sym.var(name).as_np_ndarray()


def assert_agree(got, want, note):
    assert [it[:2] for it in got] == [it[:2] for it in want], note
    for (*_, ours), (*_, theirs) in zip(got, want, strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-4, 1e-4, err_msg=note)


@pytest.mark.parametrize("expression", DIFFERENTIATED + CONSTANT + DYNAMIC + ONLY_NUMPY)
def test_a_symbol_gives_numpys_values_through_json(expression):
    with mx.np_shape():
        got = evaluate(mx, build(mx, expression).tojson(), False)
    want = eval(expression.replace("interpolation", "method"), {"np": np, "numpy": np, **ARRAYS})
    pairs = zip(got, outputs_of(want), strict=True)
    assert_agree(got, [(ours[0], np.shape(it), it) for ours, it in pairs], expression)


def test_each_library_runs_the_others_symbols_to_the_same_results(real_mxnet, tmp_path):
    calls = [(it, it in DIFFERENTIATED) for it in DIFFERENTIATED + CONSTANT + ONLY_MXNET]
    code = """
        import os, pickle
        os.environ.update(MXNET_MKLDNN_ENABLED="0", MXNET_SUBGRAPH_BACKEND="NONE")
        sys.path.insert(0, sys.argv[1])
        from np_symbol_calls import DYNAMIC, build, evaluate
        mx.set_np_shape(True)
        with open(sys.argv[2], "rb") as file:
            calls = pickle.load(file)
        found = [
            (text, evaluate(mx, text, is_differentiated))
            for expression, is_differentiated, ours in calls
            for text in (build(mx, expression).tojson(), ours)
        ]
        with open(sys.argv[2], "wb") as file:
            pickle.dump((found, [build(mx, it).tojson() for it in DYNAMIC]), file)
    """
    with mx.np_shape():
        path = tmp_path / "calls"
        path.write_bytes(pickle.dumps([(*it, build(mx, it[0]).tojson()) for it in calls]))
        real_mxnet(code, ROOT / "tests" / "python", path)
        found, dynamic = pickle.loads(path.read_bytes())
        for at, (text, want) in enumerate(found):
            expression, is_differentiated = calls[at // 2]
            assert_agree(evaluate(mx, text, is_differentiated), want, expression)
        for expression, text in zip(DYNAMIC, dynamic, strict=True):
            want = evaluate(mx, build(mx, expression).tojson(), False)
            assert_agree(evaluate(mx, text, False), want, expression)


@pytest.mark.parametrize(
    ("expression", "dtype"),
    [
        ("i / i", "float32"),
        ("i * 2", "int32"),
        ("i * 2.5", "float64"),
        ("j * v[1:].astype('float16')", "float16"),
        ("np.sqrt(j)", "float32"),
        ("np.sum(b)", "int64"),
        ("i.mean()", "float32"),
        ("2 < i", "bool"),
    ],
)
def test_dtypes_are_mxnets_and_are_inferred(expression, dtype):
    symbol = build(mx, expression)
    [inferred] = symbol.infer_type(**{it: ARRAYS[it].dtype for it in symbol.list_inputs()})[1]
    assert evaluate(mx, symbol.tojson(), False)[0][0] == np.dtype(inferred).name == dtype


@pytest.mark.parametrize(
    ("call", "mean", "deviation"),
    [
        ("np.random.uniform(1, x, size)", 2, 0.577),
        ("np.random.normal(x, 2, size)", 3, 2),
        ("np.random.lognormal(0, x / 10, size)", 1.046, 0.321),
        ("np.random.logistic(1, x, size)", 1, 5.441),
        ("np.random.gumbel(x, 2, size)", 4.154, 2.565),
        ("np.random.gamma(x, 2, size)", 6, 3.464),
        ("np.random.beta(2, x, size)", 0.4, 0.2),
        ("np.random.chisquare(x, size)", 3, 2.449),
        ("np.random.exponential(x, size)", 3, 3),
        ("np.random.rayleigh(x, size)", 3.76, 1.965),
        ("np.random.weibull(x, size)", 0.893, 0.325),
        ("np.random.pareto(3 * x, size)", 0.125, 0.142),
        ("np.random.power(x, size)", 0.75, 0.194),
        ("np.random.randint(4, size=size) + x", 4.5, 1.118),
        ("np.random.choice(np.arange(4) + x, size, p=np.arange(4) / 6)", 5.333, 0.745),
        ("np.random.choice(size, size, replace=False) / size * x", 1.5, 0.866),
        ("np.random.multinomial(8, [0.25, 0.75], size)[:, 0] + x", 5, 1.225),
        ("np.random.multivariate_normal(np.ones(2), np.eye(2) + x, size).sum(1)", 2, 3.742),
        ("npx.random.bernoulli(x / 10, size=size)", 0.3, 0.458),
        ("npx.random.bernoulli(logit=x, size=size)", 0.953, 0.213),
        ("npx.random.normal_n(x, 2, size)", 3, 2),
        ("npx.random.uniform_n(1, x, size)", 2, 0.577),
    ],
)
def test_distributions(call, mean, deviation):
    mx.random.seed(0)
    symbol = eval(call, {"np": sym.np, "npx": sym.npx, "x": variable(), "size": 20_000})
    [draws] = sym.np.load_json(symbol.tojson()).eval(x=mx.np.array(3, "float32"))
    assert draws.shape == (20_000,)
    assert abs(draws.asnumpy().mean() - mean) < 0.03 * deviation
    assert abs(draws.asnumpy().std() / deviation - 1) < 0.05


def test_choosing_without_replacement_follows_the_weights():
    choose = nd.CachedOp(sym.np.random.choice(4, 2, replace=False, p=variable()))
    mx.random.seed(0)
    draws = np.array([choose(nd.array([0, 0.1, 0.8, 0.1])).tolist() for _ in range(200)])
    assert (draws[:, 0] != draws[:, 1]).all() and draws.min() == 1
    assert 0.7 < (draws[:, 0] == 2).mean() < 0.9


def test_the_class_survives_what_is_done_to_a_symbol():
    y = variable() + 1
    for it in (y, y(x=sym.var("z")), y.get_internals(), pickle.loads(pickle.dumps(y))):
        assert type(it) is sym.np._Symbol
    assert type(y.as_nd_ndarray()) is sym.Symbol
    executor = y.simple_bind(mx.cpu(), x=())
    arrays = [*executor.forward(), *executor.arg_arrays, nd.CachedOp(y)(nd.ones(2))]
    assert {type(it) for it in arrays} == {mx.np.ndarray}
    assert [it.num_outputs for it in sym.np.linalg.svd(y)] == [1, 1, 1]


@pytest.mark.parametrize("product", [sym.np.dot, sym.np.matmul])
def test_a_product_tells_the_open_extent_of_its_weight(product):
    y = product(variable(), variable("w"))
    assert y.infer_shape(x=(7, 2, 5), w=(-1, 3))[:2] == ([(7, 2, 5), (5, 3)], [(7, 2, 3)])


def test_a_node_runs_where_its_graph_is_bound_whatever_its_ctx():
    graph = json.loads((sym.np.ones(2) + variable()).tojson())
    graph["nodes"][0]["attrs"]["ctx"] = "gpu(7)"
    assert sym.load_json(json.dumps(graph)).eval(x=nd.ones(2))[0].tolist() == [2, 2]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x + 'a'", "must be a Symbol|must be a number"),
        ("x + [1]", "must be a Symbol, not list"),
        ("len(x)", "has no length"),
        ("x[1.5]", "indexed by integers"),
        ("x[2].eval(x=two)", "do not fit the shape"),
        ("np.sum(x, initial=1)", "`initial` must be None"),
        ("np.pad(x, [(1, 1)] * 3).eval(x=two)", "two counts for each of the 2 axes"),
        ("np.delete(x, 2, 0).eval(x=two)", "position 2 is outside an axis of length 2"),
        ("np.insert(x, 'a', 1)", "`obj` must be an integer, a slice or a Symbol"),
        ("np.percentile(x, 101).eval(x=two)", "from 0 to 100"),
        ("np.lcm(x, 2).eval(x=two)", "needs integers"),
        ("np.einsum('ij,jk', x, x[0]).eval(x=two)", "do not fit the shape"),
        ("np.linalg.norm(x, 3).eval(x=two)", "a matrix has norms of order"),
        ("np.random.normal(0, -x).eval(x=two)", "`scale` must not be negative"),
        ("np.random.choice(2, 3, replace=False).eval()", "cannot choose 3"),
        ("npx.constraint_check(x > 1, 'too small').eval(x=two)", "too small"),
    ],
)
def test_bad_calls(code, message):
    scope = {"np": sym.np, "npx": sym.npx, "x": variable(), "two": nd.ones((2, 2))}
    with pytest.raises(mx.MXNetError, match=message):
        eval(code, scope)


def test_a_model_that_was_recorded_in_np_runs_from_its_checkpoint(rng, tmp_path):
    def model(np, x, weight, scale):
        h = np.tanh(x @ weight)
        h = (h - h.mean(-1, keepdims=True)) / np.sqrt(h.var(-1, keepdims=True) + 1e-5) * scale
        return np.concatenate([h[:, 0], np.where(h > 0, h, 0.1 * h)[:, -1, ::2]], 1), h.sum(1)

    values = [rng.normal(size=shape).astype("float32") for shape in [(2, 3, 4), (4, 6), (6,)]]
    x, weight, scale = map(mx.np.array, values)
    parameters = {"weight": weight, "var0": scale}
    for parameter in parameters.values():
        parameter.attach_grad()
    with mx.autograd.record():
        outputs = model(mx.np, x, weight, scale)
    symbol = mx.autograd.get_symbol(outputs, {"data": x, **parameters})
    mx.model.save_checkpoint(tmp_path / "net", 0, symbol, parameters, {})
    other = rng.normal(size=x.shape).astype("float32")
    got = mx.Predictor(tmp_path / "net")(data=other)
    for ours, want in zip(got, model(np, other, *values[1:]), strict=True):
        np.testing.assert_allclose(ours.asnumpy(), want, 1e-4, 1e-5)
    assert mx.autograd.get_symbol(outputs, {"var0": scale}).list_inputs().count("var0") == 1
    with pytest.raises(mx.MXNetError, match='"y" is not an input'):
        mx.autograd.get_symbol(outputs, {"y": outputs[0]})
    with pytest.raises(mx.MXNetError, match="are the same array"):
        mx.autograd.get_symbol(outputs, {"a": x, "b": x})


def test_eig_gives_the_eigenvalues_with_their_vectors():
    matrix = np.float32([[2, 1, 0], [0, 5, 3], [0, 1, -4]])
    a = mx.sym.var("a").as_np_ndarray()
    both = mx.sym.Group([*mx.sym.np.linalg.eig(a), mx.sym.np.linalg.eigvals(a)])
    values, vectors, alone = (it.asnumpy() for it in both.eval(a=mx.np.array(matrix)))
    np.testing.assert_allclose(matrix @ vectors, vectors * values, atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=0), 1, atol=1e-6)
    for found in values, alone:
        np.testing.assert_allclose(np.sort(found), np.sort(np.linalg.eigvals(matrix)), atol=1e-5)


def test_ldexp_of_an_infinite_exponent():
    x = mx.sym.var("x").as_np_ndarray()
    [result] = mx.sym.np.ldexp(0.25, x).eval(x=mx.np.array([np.inf, -np.inf, 3], "float32"))
    assert result.tolist() == [np.inf, 0, 2]
