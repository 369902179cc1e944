"""Building graphs, their JSON, and inferring their shapes and dtypes."""

import copy
import json
import pickle

import ndweave as mx
import numpy as np
import pytest
from contrib_gradient_cases import CONTRIB, CONTRIB_WITH_ZERO_GRADIENT, SURROGATES
from gradient_cases import DIFFERENTIABLE, HEADS, ZERO_GRADIENT, Uniform
from ndweave import nd, sym
from ndweave._table import OPERATORS
from ndweave.symbol.symbol import call
from np_gradient_cases import NP_MOVES, NP_POINTWISE, NP_REDUCTIONS
from support import array, assert_same


@pytest.fixture(autouse=True)
def names_from_zero():
    with mx.name.NameManager():
        yield


def names(symbol):
    return symbol.list_arguments(), symbol.list_auxiliary_states(), symbol.list_outputs()


def test_nodes_and_missing_inputs_get_mxnets_names():
    x = sym.var("x")
    made = [x + x, 2 - x, x**2, x > 1, -x, x.sum(), sym.flatten(x), sym.linalg.gemm2(x, x)]
    want = "_plus0 _rminusscalar0 _powerscalar0 _greater_scalar0 _mulscalar0 sum0 flatten0 gemm20"
    assert [it.name for it in made] == want.split()
    assert names(sym.BatchNorm(x, name="b", output_mean_var=True)) == (
        ["x", "b_gamma", "b_beta"],
        ["b_moving_mean", "b_moving_var"],
        ["b_output", "b_mean", "b_var"],
    )
    rnn = {"state_size": 2, "num_layers": 1, "name": "r"}
    for symbol, inputs in [
        (sym.RNN(x, mode="lstm", **rnn), "r_parameters r_state r_state_cell"),
        (
            sym.RNN(x, mode="gru", use_sequence_length=1, **rnn),
            "r_parameters r_state r_sequence_length",
        ),
        (sym.FullyConnected(x, bias=sym.var("b"), num_hidden=1, name="f"), "f_weight b"),
        (sym.Deconvolution(x, kernel=1, num_filter=1, name="d"), "d_weight"),
        (sym.LeakyReLU(x, act_type="prelu", name="p"), "p_gamma"),
        (sym.UpSampling(x, scale=2, sample_type="bilinear", num_filter=1, name="u"), "u_weight"),
        (sym.SoftmaxOutput(x, name="softmax"), "softmax_label"),
    ]:
        assert symbol.list_arguments() == ["x", *inputs.split()]


def test_indexing_internals_and_composition():
    x, z = sym.var("x"), sym.var("z")
    parts = sym.split(sym.exp(x, name="e"), 3, name="s")
    assert [it.list_outputs() for it in parts[1:]] == [["s_output1"], ["s_output2"]]
    assert parts.get_internals()["e_output"].get_children().name == "x"
    assert (x.get_children(), sym.Group([x, z]).name, parts.name) == (None, None, "s")
    composed = parts(x=z * 2, name="again")
    assert (composed.name, composed.list_arguments(), parts.list_arguments()) == (
        "again",
        ["z"],
        ["x"],
    )


def test_attributes_scopes_and_copies():
    with mx.AttrScope(ctx_group="a"), mx.AttrScope(__note__="b"):
        net = sym.FullyConnected(sym.var("x", lr_mult=2), num_hidden=3, name="f", wd_mult=0)
    assert net.attr_dict()["x"] == {
        **dict.fromkeys(["ctx_group", "__ctx_group__"], "a"),
        **dict.fromkeys(["lr_mult", "__lr_mult__"], "2"),
        "__note__": "b",
    }
    assert net.attr_dict()["f_weight"]["__wd_mult__"] == net.attr("wd_mult") == "0"
    for other in (copy.copy(net), copy.deepcopy(net), pickle.loads(pickle.dumps(net))):
        assert other.tojson() == net.tojson()
        other._set_attr(__note__="c")
        assert (other.list_attr()["__note__"], net.attr("__note__")) == ("c", "b")


def cases():
    """A call of each operator that takes arrays."""
    contributed = CONTRIB | SURROGATES | CONTRIB_WITH_ZERO_GRADIENT
    of_np = NP_MOVES | NP_POINTWISE | NP_REDUCTIONS
    for name, calls in (DIFFERENTIABLE | HEADS | ZERO_GRADIENT | contributed | of_np).items():
        for number, case in enumerate(calls):
            yield pytest.param(name, case, id=f"{name}-{number}")


@pytest.mark.parametrize(("name", "case"), list(cases()))
def test_every_operator_gives_through_json_what_it_gives_eagerly(rng, name, case):
    """Inference must also be right, though it may be incomplete, with any one thing hidden."""

    def draw(spec):
        spec = Uniform(spec) if isinstance(spec, tuple) else spec
        is_varied = isinstance(spec, Uniform)
        return rng.uniform(spec.low, spec.high, spec.shape) if is_varied else np.array(spec)

    values = {f"x{at}": draw(spec) for at, spec in enumerate(case.inputs)}
    values = {key: it.astype(float) if it.dtype == int else it for key, it in values.items()}
    mx.random.seed(0)
    eager = OPERATORS[name](*map(array, values.values()), **case.attributes)
    eager = eager if isinstance(eager, list) else [eager]
    symbol = sym.load_json(call(name, *map(sym.var, values), **case.attributes).tojson(False))
    with mx.np_shape(True):
        mx.random.seed(0)
        results = nd.CachedOp(symbol)(*map(array, values.values()))
        for got, want in zip(results if len(eager) > 1 else [results], eager, strict=True):
            assert_same(got, want.asnumpy())
        # Adding a variable to each result lets its shape flow backwards.
        ends = [sym.elemwise_add(it, sym.var(f"y{at}")) for at, it in enumerate(symbol)]
        shapes = {key: it.shape for key, it in values.items()}
        shapes |= {f"y{at}": it.shape for at, it in enumerate(eager)}
        net = sym.Group(ends)
        for hidden, shape in ((key, it.shape) for key, it in values.items()):
            for axis in range(len(shape)):
                given = shapes | {hidden: (*shape[:axis], -1, *shape[axis + 1 :])}
                arguments, _, states = net.infer_shape_partial(**given)
                listed = net.list_arguments() + net.list_auxiliary_states()
                found = dict(zip(listed, arguments + states, strict=True))
                # As in MXNet, a slope for each channel is assumed.
                is_assumed = (name, hidden) == ("LeakyReLU", "x1")
                assert is_assumed or found[hidden][axis] in (-1, shape[axis])


def argument_shapes(symbol, **given):
    return dict(zip(symbol.list_arguments(), symbol.infer_shape_partial(**given)[0], strict=True))


@pytest.mark.parametrize(
    ("layer", "partial", "result", "inferred"),
    [
        (lambda x: sym.FullyConnected(x, num_hidden=21), (0, 10), (5, 0), (5, 10)),
        (lambda x: sym.split(x, 3)[1], (0, 0, 0), (3, 5, 2), (3, 15, 2)),
        (lambda x: sym.split(x, 10, squeeze_axis=True)[1], (0, 10), (5,), (5, 10)),
        (
            lambda x: sym.Convolution(x, kernel=(3, 3), num_filter=2),
            (0, 4, 0, 0),
            (5, 2, 7, 8),
            (5, 4, 9, 10),
        ),
        (
            lambda x: sym.Pooling(x, kernel=(2, 2), stride=(2, 1)),
            (0, 0, 0, 0),
            (5, 2, 7, 8),
            (5, 2, 0, 9),
        ),
        (lambda x: sym.concat(x, sym.var("z", shape=(0, 5))), (0, 0), (2, 15), (2, 10)),
        (lambda x: sym.transpose(sym.relu(x) * 2), None, (2, 3), (3, 2)),
        (lambda x: sym.reshape(x, -1), (4, 0), (12,), (4, 3)),
        (lambda x: sym.reshape(x, (2, 6)), (4, 0), (2, 6), (4, 3)),
        (lambda x: sym.reshape(x, -1), None, (12,), ()),
        (lambda x: sym.sum(x, axis=1), (0, 0), (4,), (4, 0)),
        (lambda x: sym.broadcast_add(x, sym.var("z", shape=(5, 1))), (0, 0), (5, 3), (0, 3)),
        (lambda x: sym.where(sym.var("z"), x, sym.var("z")), (0, 3), (5, 3), (5, 3)),
        (
            lambda x: sym.Deconvolution(x, kernel=3, stride=2, num_filter=2),
            None,
            (5, 2, 9),
            (5, 0, 4),
        ),
        (lambda x: sym.stack(x, x, axis=1), None, (4, 2, 3), (4, 3)),
        (lambda x: sym.swapaxes(sym.expand_dims(x, 0), 0, 2), None, (4, 3, 1), (3, 4)),
        (
            lambda x: sym.dot(x, sym.var("z", shape=(3, 4)), transpose_a=True),
            (0, 0),
            (2, 4),
            (3, 2),
        ),
        (lambda x: sym.take(sym.var("z", shape=(9, 4)), x), None, (2, 3, 4), (2, 3)),
        (lambda x: sym.tile(x, (2, 1, 3)), (0, 0), (2, 4, 6), (4, 2)),
        (lambda x: sym.sum(x, axis=0), None, (1,), ()),
    ],
)
def test_shapes_flow_backwards_as_far_as_they_are_certain(layer, partial, result, inferred):
    net = layer(sym.var("x", shape=partial)) + sym.var("y", shape=result)
    assert argument_shapes(net)["x"] == inferred


def test_where_gives_open_zeros_the_shape_of_its_other_value():
    x = sym.var("x")
    for zeros in sym.zeros((0, 3)), sym.zeros((0, 0)):
        for values, want in ((zeros, x), [[0, 0, 0]] * 2), ((x, zeros), [[1, 1, 1]] * 2):
            assert sym.where(x, *values).eval(x=nd.ones((2, 3)))[0].tolist() == want


def test_labels_slopes_and_recurrent_weights_get_mxnets_shapes():
    x = sym.var("x")
    for symbol, shape, want in [
        (sym.SoftmaxOutput(x), (4, 3), (4,)),
        (sym.SoftmaxOutput(x, multi_output=True), (4, 3, 2, 5), (4, 10)),
        (sym.LinearRegressionOutput(x), (4, 1), (4,)),
        (sym.LinearRegressionOutput(x), (4, 3), (4, 3)),
        (sym.LeakyReLU(x, act_type="prelu"), (4, 3, 2), (3,)),
        (sym.GroupNorm(x, num_groups=2), (4, 6, 2), (2,)),
    ]:
        assert symbol.infer_shape(x=shape)[0][1] == want
    first = [sym.var(name, shape=(2, 0)).reshape(-1) for name in ("left", "right")]
    flat = sym._internal._rnn_param_concat(*first, sym.var("rest", shape=(16,)), dim=0)
    rnn = sym.RNN(
        x,
        flat,
        sym.zeros((2, 0, 2)),
        state_size=2,
        num_layers=1,
        bidirectional=True,
        mode="rnn_tanh",
    )
    assert rnn.infer_shape(x=(7, 3, 5)) == ([(7, 3, 5), (2, 5), (2, 5), (16,)], [(7, 3, 4)], [])


def test_dtypes_flow_both_ways_but_not_through_indices_or_casts():
    x, z = sym.var("x"), sym.var("z")
    f16, f32, i32 = np.float16, np.float32, np.int32
    assert (sym.exp(x) + z).infer_type(z=f16)[0] == [f16, f16]
    assert sym.BatchNorm(x).infer_type(x=f16) == ([f16, f32, f32], [f16], [f32, f32])
    assert sym.take(x, z).infer_type_partial(z=i32)[0] == [None, i32]
    assert sym.Embedding(x, input_dim=2, output_dim=2).infer_type(x=i32)[:2] == ([i32, f32], [f32])
    with pytest.warns(UserWarning, match="type of these, so give more: x: None"):
        assert (x.astype(f16) + z).infer_type() == (None, None, None)


def graph(*nodes, heads=None, **others):
    nodes = [{"op": op, "name": name, "inputs": inputs, **rest} for op, name, inputs, rest in nodes]
    return json.dumps({"nodes": nodes, "heads": heads or [[len(nodes) - 1, 0]], **others})


X = ("null", "x", [], {})


@pytest.mark.parametrize("spelling", ["param", "attr", "attrs"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_of_any_age_load_after_any_editor(tmp_path, spelling, encoding):
    layer = {spelling: {"num_hidden": "2", "no_bias": "True", "weight_lr_mult": "3"}}
    nodes = X, ("null", "é", [], {}), ("FullyConnected", "f", [[0, 0], [1, 0]], layer)
    text = json.dumps(json.loads(graph(*nodes)), indent=1, ensure_ascii=False)
    (tmp_path / "a.json").write_text(text, encoding, newline="\r\n")
    net = sym.load(tmp_path / "a.json")
    assert argument_shapes(net, x=(1, 5)) == {"x": (1, 5), "é": (2, 5)}
    assert net.attr_dict()["é"]["__lr_mult__"] == "3"


def test_the_oldest_files_get_their_states_and_their_meaning_of_axis():
    vectors = [("null", name, [], {}) for name in "gb"]
    norm = ("BatchNorm", "n", [[0, 0], [1, 0], [2, 0]], {"param": {}, "attr": {"mood": "calm"}})
    nodes = X, *vectors, norm, ("argmax", "a", [[3, 0]], {"param": {"axis": "-1"}})
    net = sym.load_json(graph(*nodes))
    assert net.infer_shape(x=(4, 3))[1:] == ([(1,)], [(3,), (3,)])
    assert sym.load_json(graph(*nodes, attrs={"mxnet_version": ["int", 905]})).infer_shape(
        x=(4, 3)
    )[1] == [(4,)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"nodes": [', "not a symbol's JSON: EOF while parsing a list at line 1"),
        ("[" * 100_000, "not a symbol's JSON"),
        (graph(X, ("Foo", "a", [[0, 0]], {}), ("Bar", "b", [[1, 0]], {})), "lacks: Bar, Foo"),
        (graph(X, ("Custom", "a", [[0, 0]], {"attrs": {"op_type": "q"}})), r"lacks: Custom \(q"),
        (graph(("exp", "a", [[1, 0]], {}), ("exp", "b", [[0, 0]], {})), 'node "b" is in a cycle'),
        (graph(X, ("exp", "a", [[7, 0]], {})), r'node "a" refers to \[7, 0\]'),
        (graph(X, ("exp", "a", [[0, 1]], {})), 'node "a" refers to output 1 of "x", which has 1'),
        (graph(X, heads=[[3, 0]]), "`heads` refers to"),
        (graph(X, ("dot", "a", [[0, 0]], {})), 'node "a": its input `rhs` is missing'),
        (graph(X, ("exp", "a", [[0, 0], [0, 0]], {})), 'node "a": it takes the symbols'),
        (graph(X, ("sum", "a", [[0, 0]], {"attrs": {"axis": "x"}})), 'node "a": `axis` must be'),
        (
            graph(X, ("sum", "a", [[0, 0]], {"attrs": {"axes": "1"}})),
            'node "a": .* no argument `axes`',
        ),
        (graph(X, ("split", "a", [[0, 0]], {"attrs": {"num_outputs": "1e15"}})), 'node "a"'),
        (graph(("null", "x", [], {"attrs": {"__shape__": "(a,"}})), 'node "x": `__shape__` cannot'),
    ],
    ids=range(14),
)
def test_a_bad_file_is_refused_by_name(text, message):
    with pytest.raises(mx.MXNetError, match=message):
        sym.load_json(text)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (
            "net.infer_shape(x=(2, 3), f_weight=(4, 5))",
            r'node "f": `weight` must have the shape \(4, 3\)',
        ),
        ("net.infer_shape(y=(2, 3))", 'no input "y"; there are x, f_weight, f_bias'),
        ("net.infer_shape(x=(2**62, 8))", 'node "x": .* too large'),
        ("sym.relu(sym.split(x, 2))", "must have one output"),
        ("sym.relu(nd.ones(2))", "`data` must be a Symbol, not NDArray"),
        ("sym.FullyConnected(x)", "`num_hidden` is missing"),
        ("sym.FullyConnected(x, x, x, 4, no_bias=True)", "pass no_bias=False"),
        ("sym.relu(z=x)", "not `z`"),
        ("net(y=x)", 'no input "y"'),
        ("net[1]", "no output 1"),
        ("net['g']", "0 outputs are named 'g'"),
        ("bool(net)", "no value"),
        ("net.asnumpy()", "no value"),
        ("net + 'a'", "a Symbol or a number"),
        ("net._set_attr(num_hidden='5')", "cannot be set"),
    ],
)
def test_bad_calls(code, message):
    x = sym.var("x")
    with pytest.raises(mx.MXNetError, match=message):
        eval(code, {"x": x, "net": sym.FullyConnected(x, num_hidden=4, name="f"), **globals()})


def test_a_graph_of_100_000_nodes_needs_no_recursion():
    chain = [("negative", f"n{at}", [[at, 0]], {}) for at in range(100_000)]
    last = ("elemwise_add", "last", [[100_000, 0], [100_001, 0]], {})
    net = sym.load_json(graph(X, *chain, ("null", "y", [], {}), last))
    assert net.infer_shape(y=(2,))[0] == [(2,), (2,)]
    assert sym.load_json(net.tojson()).eval(x=nd.ones(2), y=nd.ones(2))[0].tolist() == [2, 2]
    wide = sym.add_n(*(sym.var(f"x{at}") for at in range(20_000)))
    assert set(wide.infer_shape(x19999=(3,))[0]) == {(3,)}
    y = sym.var("y")
    parts = sym.Group([it + y for it in sym.split(sym.var("x"), 20_000, axis=0)])
    assert parts.infer_shape(y=(1,))[0] == [(20_000,), (1,)]
