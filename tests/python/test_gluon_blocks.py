"""Blocks and parameters: deferred shapes, sharing, graphs, dialects, hooks and copies."""

import copy
import gc
import pickle
import warnings
import weakref

import gluon_cases as cases
import ndweave as mx
import pytest
from ndweave import autograd, gluon, nd, np, npx
from ndweave.gluon import nn, rnn
from numpy.testing import assert_allclose, assert_array_equal


def two_layers(**options):
    net = cases.added(nn.HybridSequential(), nn.Dense(3, "tanh"), nn.BatchNorm(), nn.Dense(2))
    cases.initialise(mx, net, **options)
    return net


class Attention(gluon.HybridBlock):
    """A plain `forward`, which reads shapes and calls `np`."""

    def __init__(self):
        super().__init__()
        self.project = nn.Dense(4, flatten=False)
        self.gain = gluon.Parameter("gain", shape=(-1,), allow_deferred_init=True)

    def infer_shape(self, x):
        self.gain.shape = x.shape[-1:]

    def forward(self, x):
        keys = self.project(x * self.gain.data())
        scores = keys @ keys.swapaxes(1, 2) / x.shape[-1] + np.tril(np.ones(x.shape[1], "float32"))
        return npx.softmax(scores) @ x


class Branches(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.left, self.right, self.calls = nn.Dense(1), nn.Dense(1), 0

    def hybrid_forward(self, F, x, extra=None):
        self.calls += 1
        return self.left(x if extra is None else x + extra[0]), None, [self.right(x)]


def test_a_shape_comes_from_the_first_batch():
    layer = nn.Dense(2)
    with pytest.raises(mx.MXNetError, match="has not been initialized"):
        layer(nd.ones((1, 3)))
    layer.initialize()
    with pytest.raises(gluon.DeferredInitializationError, match="pass a batch"):
        layer.weight.data()
    with mx.np_shape():
        assert layer.weight.shape == (2, -1)
    layer(nd.ones((1, 3)))
    with pytest.raises(AssertionError, match=r"\(2, 3\), not \(2, 4\)"):
        layer.weight.set_data(nd.ones((2, 4)))


def test_the_first_own_initialiser_counts():
    net = cases.added(nn.Sequential(), nn.Dense(1, in_units=1, prefix="a_"), nn.PReLU())
    net.add(nn.Dense(1, in_units=1, use_bias=False))
    net.initialize(mx.init.Mixed(["a_", ".*"], [mx.init.Constant(2), mx.init.One()]))
    assert [it.data().item() for it in net.collect_params().values()] == [2, 0, 0.25, 1]
    with pytest.warns(UserWarning, match="force_reinit"):
        net[0].weight.initialize("ones")
    assert net[0].weight.data().item() == 2
    net.initialize("zeros", force_reinit=True)
    assert net[0].weight.data().item() == 0


def test_a_graph_is_traced_once_and_keeps_the_nesting():
    net, x = Branches(), nd.ones((2, 3))
    net.initialize()
    expected = net(x, [x])
    net.hybridize()
    for rows in (2, 1):
        left, nothing, [right] = net(x[:rows], [x[:rows]])
        assert_allclose(left.asnumpy(), expected[0][:rows].asnumpy(), rtol=1e-6)
    assert (net.calls, nothing, right.shape) == (2, None, (1, 1))
    with pytest.raises(ValueError, match="call `hybridize` again"):
        net(x)
    net.right = nn.Dense(5)
    net.right.initialize()
    assert net(x)[2][0].shape == (2, 5)


def test_a_shape_that_depends_on_values_is_found_under_hybridize():
    pick = nn.HybridLambda(lambda F, x: F.transpose(F.contrib.boolean_mask(x, F.sum(x, axis=1))))
    net = cases.added(nn.HybridSequential(), pick, nn.Dense(1))
    net.initialize(mx.init.One())
    net.hybridize()
    for _ in range(2):
        assert net(nd.array([[1, 2], [0, 0], [3, 4]])).tolist() == [[4], [6]]


@pytest.mark.parametrize("is_hybridized", [False, True])
def test_a_plain_forward_trains_and_exports_in_np(is_hybridized, tmp_path):
    net = cases.added(nn.HybridSequential(), Attention(), Attention(), rnn.GRU(2, layout="NTC"))
    net.initialize(mx.init.Normal(1))
    net.hybridize(is_hybridized)
    x = np.array(cases.noise("x", (2, 3, 5)), "float32")
    with autograd.record():
        loss = net(x).sum()
    loss.backward()
    assert len(net.collect_params()) == 10
    assert all(type(it.data()) is np.ndarray for it in net.collect_params().values())
    assert abs(net[0].gain.grad()).min() > 0
    gluon.Trainer(net.collect_params(), "adam").step(2)
    graph, weights = net.export(tmp_path / "net")
    assert_allclose(gluon.SymbolBlock.imports(graph, "data", weights)(x + 1), net(x + 1), atol=1e-6)


def test_a_plain_forward_of_layers_alone_exports_for_any_batch(tmp_path):
    class Residual(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.dense, self.shift = nn.Dense(3), gluon.Constant("shift", [[1, 2, 3]])

        def forward(self, x):
            return self.dense(x) + self.dense(self.shift.data()).broadcast_like(x)

    net = Residual()
    net.initialize()
    with pytest.raises(mx.MXNetError, match="on a batch first"):
        net.export(tmp_path / "net")
    net(nd.ones((1, 3)))
    net.export(tmp_path / "net")
    x = nd.arange(12).reshape(4, 3)
    assert_allclose(mx.Predictor(tmp_path / "net")(x).asnumpy(), net(x).asnumpy(), atol=1e-6)


def test_export_refuses_an_array_that_it_cannot_save(tmp_path):
    class Closure(gluon.HybridBlock):
        def forward(self, x, table=nd.arange(2)):  # noqa: B008
            return x * table

    (net := Closure())(nd.ones(2))
    with pytest.raises(mx.MXNetError, match="keep it in a"):
        net.export(tmp_path / "net")
    assert not list(tmp_path.iterdir())


def test_np_refuses_an_index_that_nd_clips():
    layer, loss = nn.Embedding(3, 2), gluon.loss.SoftmaxCELoss()
    layer.initialize()
    assert layer(nd.array([7])).tolist() == layer(nd.array([2])).tolist()
    for call in (lambda: layer(np.array([7])), lambda: loss(np.ones((1, 3)), np.array([7]))):
        with pytest.raises(IndexError, match="7"):
            call().tolist()


@pytest.mark.parametrize("inputs", [(cases.noise("x", 2),), (nd.ones(2), mx.sym.var("x")), (None,)])
def test_other_inputs_are_named_in_the_error(inputs):
    with pytest.raises(ValueError, match=type(inputs[-1]).__name__):
        Branches()(*inputs)


def test_each_context_has_its_own_copy():
    net = two_layers(ctx=[mx.cpu(1), mx.cpu(2)])
    net.add(nn.HybridLambda(lambda F, x: F.zeros((1, 2)) + x))
    assert net(nd.ones((1, 4), mx.cpu(2))).context == mx.cpu(2)
    with pytest.raises(mx.MXNetError, match=r"not on cpu\(3\)"):
        net(nd.ones((1, 4), mx.cpu(3)))
    net[1].running_mean.data(mx.cpu(1))[:] = 0
    net[1].running_mean.data(mx.cpu(2))[:] = 4
    weight = net[0].weight.data(mx.cpu(1)).tolist()
    net.reset_ctx(mx.cpu())
    assert (net[1].running_mean.data().tolist(), net[0].weight.data().tolist()) == ([2] * 3, weight)


def test_a_replaced_parameter_ties_weights():
    first, second = nn.Dense(2, in_units=2), nn.Dense(2, in_units=2)
    second.weight = first.weight
    net = cases.added(nn.HybridSequential(), first, second)
    net.initialize(mx.init.One())
    net.hybridize()
    with autograd.record():
        y = net(nd.array([[1, 2]]))
    y.backward()
    assert (len(net.collect_params()), first.weight.grad().tolist()) == (3, [[5, 7], [5, 7]])
    with pytest.raises(TypeError, match="is a Parameter"):
        second.weight = None
    del second.bias
    assert len(net.collect_params()) == 2


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_copy_trains_by_itself(duplicate):
    net, x = cases.added(nn.HybridSequential(), nn.Dense(2), nn.Dense(1)), nd.eye(2)
    net.initialize()
    net.hybridize()
    trainer, before = gluon.Trainer(net.collect_params(), "sgd"), net(x).tolist()
    twin = duplicate(net)
    with autograd.record():
        y = twin(x)
    y.backward()
    gluon.Trainer(twin.collect_params(), "sgd").step(1)
    assert y.tolist() == net(x).tolist() == before != twin(x).tolist()
    assert net[0].weight._trainer is trainer


def test_a_model_is_freed_without_the_collector():
    gc.disable()
    try:
        net = two_layers()
        net.hybridize()
        trainer = gluon.Trainer(net.collect_params(), "adam")
        net(nd.ones((2, 2)))
        weight = weakref.ref(net[0].weight)
        del net, trainer
        assert weight() is None
    finally:
        gc.enable()


def test_cast_keeps_batch_statistics_wide():
    net, x = two_layers(), nd.ones((2, 4))
    net.hybridize()
    expected = net(x).asnumpy()
    net.cast("float16")
    assert_allclose(net(x.astype("float16")).asnumpy(), expected, atol=5e-3)
    assert [net[0].weight.grad().dtype, net[1].gamma.data().dtype] == [np.float16, np.float32]


def test_hooks_see_calls_and_operators_until_they_are_detached():
    net, seen = cases.added(nn.HybridSequential(), nn.Flatten(prefix="f_")), []
    with net.register_forward_pre_hook(lambda block, args: seen.append(args[0].shape)):
        net(nd.ones((1, 2, 3)))
    net.hybridize()
    net.register_op_hook(lambda name, operator, array: seen.append((name, array.shape)), True)
    net(nd.ones((2, 2, 2)))
    assert seen == [(1, 2, 3), ("f_flatten0_data", (2, 2, 2)), ("f_flatten0_output", (2, 4))]


def test_blocks_in_a_list_are_pointed_out():
    net = gluon.Block()
    net.layers = {"a": [nn.Dense(1)]}
    with pytest.warns(UserWarning, match="layers holds blocks"):
        net.collect_params()
    net.register_child(net.layers["a"][0])
    with warnings.catch_warnings(action="error"):
        assert len(net.collect_params()) == 2


def test_a_symbol_block_shares_the_layers_that_it_was_cut_from():
    net, x = two_layers(), nd.ones((2, 4))
    data = mx.sym.var("data")
    inner = net(data).get_internals()[f"{net[1].prefix}fwd_output"]
    features = gluon.SymbolBlock([inner, inner * 2], data, net.collect_params())
    outer = cases.added(nn.HybridSequential(), features, nn.HybridLambda(lambda F, x: x[1] - x[0]))
    outer.hybridize()
    assert_array_equal(outer(x).asnumpy(), net[:2](x).asnumpy())
    assert features.params[net[0].weight.name] is net[0].weight


def test_a_logit_of_zero_has_its_gradient():
    logits = nd.zeros(2)
    logits.attach_grad()
    with autograd.record():
        loss = gluon.loss.SigmoidBCELoss()(logits, nd.array([0, 1]))
    loss.backward()
    assert logits.grad.tolist() == [0.5, -0.5]


def test_a_count_of_zero_has_a_full_poisson_loss():
    assert gluon.loss.PoissonNLLLoss(compute_full=True)(nd.zeros(2), nd.zeros(2)).item() == 1


@pytest.mark.parametrize("kind", [rnn.RNN, rnn.GRU, rnn.LSTM])
def test_a_recurrent_layer_is_its_cells_up_to_each_length(kind):
    layer = kind(3, 2, bidirectional=True, use_sequence_length=True)
    cases.initialise(mx, layer)
    x, lengths = cases.arrays(mx, [(4, 2, 5), [2, 4]])
    expected, _ = layer._unfuse().unroll(4, x, None, "TNC", True, lengths)
    assert_allclose(layer(x, sequence_length=lengths).asnumpy(), expected.asnumpy(), atol=1e-6)
    with pytest.raises(ValueError, match="the states must be"):
        layer(x, layer.begin_state(3), lengths)


def test_a_projecting_layer_is_its_cell():
    layer = rnn.LSTM(3, projection_size=2, prefix="")
    cell = gluon.contrib.rnn.LSTMPCell(3, 2, prefix="l0_")
    for block in (layer, cell):
        cases.initialise(mx, block)
    [x] = cases.arrays(mx, [(4, 2, 5)])
    assert_allclose(layer(x).asnumpy(), cell.unroll(4, x, None, "TNC", True)[0].asnumpy(), 1e-5)


@pytest.mark.parametrize("drop_states", [0, 0.5])
@pytest.mark.parametrize("is_hybridized", [False, True])
def test_variational_dropout_has_one_mask_for_a_sequence(drop_states, is_hybridized):
    mx.random.seed(0)
    cell = gluon.contrib.rnn.VariationalDropoutCell(rnn.DropoutCell(0), 0.5, drop_states, 0.5)
    cell.hybridize(is_hybridized)
    with autograd.train_mode():
        first, second = (cell.unroll(3, nd.ones((1, 3, 64)))[0] for _ in range(2))
    steps = [step.tolist() for step in (first if drop_states else first[0])]
    assert steps[0] == steps[1] == steps[2] and set(np.ravel(steps[0]).tolist()) == {0, 4}
    assert first[0].tolist() != second[0].tolist()


def test_zoneout_keeps_the_last_output_only_in_training():
    mx.random.seed(0)
    cell, steps = rnn.ZoneoutCell(rnn.DropoutCell(0), 0.5), [nd.full((1, 64), it) for it in (1, 2)]
    assert cell.unroll(2, steps)[0][1].tolist() == steps[1].tolist()
    with autograd.train_mode():
        first, second = (it.asnumpy() for it in cell.unroll(2, steps)[0])
    assert set(second.flat) == {0, 1, 2} and ((second == 2) | (second == first)).all()


@pytest.mark.parametrize("is_hybridized", [False, True])
def test_a_loop_in_the_graph_unrolls_any_length(is_hybridized):
    cell = rnn.LSTMCell(3, input_size=5)
    cases.initialise(mx, cell)
    net = nn.HybridLambda(
        lambda F, x, states, lengths: gluon.contrib.rnn.dynamic_unroll(
            cell, x, states, layout="NTC", valid_length=lengths
        )
    )
    net.cell = cell
    net.hybridize(is_hybridized)
    for steps in (4, 2):
        x, lengths = cases.arrays(mx, [(2, steps, 5), [1, steps]])
        found = cases.leaves(net(x, cell.begin_state(2), lengths))
        expected = cases.leaves(cell.unroll(steps, x, valid_length=lengths))
        for pair in zip(found, expected, strict=True):
            assert_allclose(*(it.asnumpy() for it in pair), atol=1e-6)


def test_an_initialiser_can_be_a_note_of_an_operator():
    node = mx.sym.FullyConnected(mx.sym.var("x"), num_hidden=1, attr={"__init__": mx.init.One()})
    assert node.attr("__init__") == mx.init.One().dumps()


@pytest.mark.parametrize("product", ["matmul", "dot"])
def test_a_weight_takes_its_shape_from_a_product_in_np(product):
    class Linear(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.weight = self.params.get("weight", shape=(-1, 2), allow_deferred_init=True)

        def hybrid_forward(self, F, x, weight):
            return getattr(F.np, product)(x, weight)

    net = Linear()
    net.initialize(mx.init.One())
    assert net(np.ones((1, 3), "float32")).tolist() == [[3, 3]]
