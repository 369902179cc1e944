"""`Trainer`, the estimator, and the helpers in `gluon.utils`."""

import hashlib
import http.server
import threading

import gluon_cases as cases
import ndweave as mx
import pytest
from ndweave import autograd, gluon, nd, np
from ndweave.gluon import nn, utils
from ndweave.gluon.contrib import estimator
from test_gluon_blocks import Branches

TWO = [mx.cpu(0), mx.cpu(1)]


def parameter(contexts, **options):
    weight = gluon.Parameter("weight", shape=(2, 1), init="zeros", **options)
    weight.initialize(ctx=contexts)
    return weight


def descend(weight):
    with autograd.record():
        heads = [array * 1 for array in weight.list_data()]
    autograd.backward(heads)


@pytest.mark.parametrize("store", ["device", "teststore", mx.kv.create("local")])
def test_new_values_outlive_the_store_and_keep_the_momentum(store):
    weight = parameter(TWO)
    trainer = gluon.Trainer([weight], "sgd", {"learning_rate": 1, "momentum": 0.5}, store)
    descend(weight)
    trainer.step(1)
    weight.set_data([[10], [20]])
    descend(weight)
    trainer.step(1)
    assert [it.tolist() for it in weight.list_data()] == [[[7], [17]]] * 2


def test_gradients_can_be_changed_between_the_halves_of_a_step():
    weight = parameter(TWO)
    with pytest.raises(AssertionError, match="update_on_kvstore=False"):
        gluon.Trainer([weight], "sgd").allreduce_grads()
    trainer = gluon.Trainer([weight], "sgd", {"learning_rate": 1}, update_on_kvstore=False)
    descend(weight)
    trainer.allreduce_grads()
    for gradient in weight.list_grad():
        gradient *= 3
    trainer.update(2)
    assert weight.data(TWO[1]).tolist() == [[-3], [-3]]


def test_added_gradients_are_cleared_on_request():
    weight = parameter(None, grad_req="add")
    for _ in range(2):
        descend(weight)
    assert weight.grad().tolist() == [[2], [2]]
    weight.zero_grad()
    assert weight.grad().tolist() == [[0], [0]]


@pytest.mark.parametrize("contexts", [TWO[:1], TWO])
@pytest.mark.parametrize("is_hybridized", [False, True])
def test_an_unused_branch_is_stale_unless_it_is_in_a_graph(is_hybridized, contexts):
    net = Branches()
    net.initialize(mx.init.One(), contexts)
    net.hybridize(is_hybridized)
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5, "wd": 1})
    with autograd.record():
        heads = [net(nd.ones((1, 1), ctx))[0] for ctx in contexts]
    autograd.backward(heads)
    if not is_hybridized:
        with pytest.raises(UserWarning, match=net.right.prefix):
            trainer.step(len(contexts))
    trainer.step(len(contexts), ignore_stale_grad=not is_hybridized)
    weights = [it.weight.data(contexts[-1]).item() for it in (net.left, net.right)]
    assert weights == [0, 0.5 if is_hybridized else 1]
    with pytest.raises(UserWarning, match="not been updated"):
        trainer.step(1)


@pytest.mark.parametrize("is_hybridized", [False, True])
def test_a_stopped_gradient_is_a_fresh_zero(is_hybridized):
    net = cases.added(nn.HybridSequential(), nn.Dense(1), nn.HybridLambda("BlockGrad"), nn.Dense(1))
    net.initialize(mx.init.One())
    net.hybridize(is_hybridized)
    with autograd.record():
        y = net(nd.ones((1, 1)))
    y.backward()
    gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1}).step(1)
    assert [net[at].weight.data().item() for at in (0, 2)] == [1, 0]


def test_a_sparse_weight_is_saved_whole_and_loaded_into_its_store(tmp_path):
    layer = gluon.contrib.nn.SparseEmbedding(4, 1)
    layer.initialize(mx.init.One(), TWO)
    trainer = gluon.Trainer(layer.collect_params(), "sgd", {"learning_rate": 1})
    for _ in range(2):
        with autograd.record():
            heads = [layer(it) for it in utils.split_and_load([0, 2, 2, 2], TWO)]
        autograd.backward(heads)
        trainer.step(1)
        if not (tmp_path / "table").exists():
            layer.save_parameters(tmp_path / "table")
    assert layer(nd.arange(4)).tolist() == [[-1], [1], [-5], [1]]
    layer.load_parameters(tmp_path / "table")
    assert layer(nd.arange(4)).tolist() == [[0], [1], [-2], [1]]


@pytest.mark.parametrize("contexts", [TWO[:1], TWO])
@pytest.mark.parametrize("on_store", [None, False])
def test_training_resumes_exactly(contexts, on_store, tmp_path):
    def train(weight, steps, states=None):
        options = {"lr_scheduler": mx.lr_scheduler.FactorScheduler(2, 0.5)}
        trainer = gluon.Trainer([weight], "adam", options, update_on_kvstore=on_store)
        if states:
            trainer.load_states(states)
        for step in steps:
            descend(weight)
            trainer.step(step + 1)
        return trainer

    train(whole := parameter(contexts), range(5))
    train(parts := parameter(contexts), range(2)).save_states(tmp_path / "states")
    train(parts, range(2, 5), tmp_path / "states")
    assert parts.data(contexts[-1]).tolist() == whole.data(contexts[0]).tolist()


def test_the_estimator_keeps_the_latest_checkpoints_and_resumes(tmp_path):
    def fit(epochs, **options):
        net = nn.Dense(2, prefix="net_")
        cases.initialise(mx, net)
        trainer = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.1})
        model = estimator.Estimator(net, gluon.loss.SoftmaxCELoss(), trainer=trainer)
        data = gluon.data.DataLoader(gluon.data.ArrayDataset(nd.eye(4), nd.arange(4) % 2), 2)
        saving = estimator.CheckpointHandler(tmp_path, monitor=model.val_metrics[1], **options)
        stopping = estimator.EarlyStoppingHandler(model.val_metrics[1], min_delta=9, patience=6)
        model.fit(data, data, epochs, [saving, stopping])
        return net.weight.data().tolist(), stopping.stopped_epoch

    assert fit(20, model_prefix="other", epoch_period=None)[1] == 6
    fit(2, max_checkpoints=1, save_best=True)
    resumed = fit(4, max_checkpoints=1, resume_from_checkpoint=True)
    assert {it.stem for it in tmp_path.iterdir()} == {"model-best", "model-epoch3batch8"}
    assert resumed == fit(4) == fit(4, resume_from_checkpoint=True)


def test_a_batch_splits_unevenly_only_on_request():
    with pytest.raises(ValueError, match="even_split=False"):
        utils.split_data(nd.ones((2, 5)), 3, -1)
    parts = utils.split_data(np.arange(5)[None], 3, -1, even_split=False)
    assert [it.tolist() for it in parts] == [[[0, 1]], [[2, 3]], [[4]]]
    assert type(parts[0]) is np.ndarray


def test_clipping_takes_every_kind_of_array():
    arrays = [nd.full(1, 300, dtype="float16"), np.array(400, "float32"), nd.zeros((2, 2))]
    arrays.append(nd.array([[0], [1200]]).tostype("row_sparse"))
    assert utils.clip_global_norm(arrays, 13) == 1300
    assert [it.asnumpy().sum() for it in arrays] == pytest.approx([3, 4, 0, 12])
    assert utils.clip_global_norm(arrays, 100, check_isfinite=False).item() == pytest.approx(13)
    with pytest.warns(UserWarning, match="nan or inf"):
        utils.clip_global_norm([nd.array([float("nan")])], 1)


@pytest.fixture
def served():
    """The URL of a file, and a list of its answers: a status, a length to promise, and a body."""
    replies = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, length, body = replies.pop(0)
            self.send_response(status)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/net.params?key=1", replies
        server.shutdown()


def test_a_download_is_tried_until_it_is_whole_and_right(served, tmp_path):
    url, replies = served
    replies += [(500, 0, b""), (200, 4, b"go"), (200, 4, b"evil"), (200, 4, b"good")]
    for _ in range(2):
        path = utils.download(url, tmp_path, sha1_hash=hashlib.sha1(b"good").hexdigest())
    assert (path, replies) == (str(tmp_path / "net.params"), [])
    assert (tmp_path / "net.params").read_bytes() == b"good"


@pytest.mark.parametrize(
    ("reply", "sha1", "message"),
    [
        ((200, 3, b"new"), "0" * 40, "hash"),
        ((200, 9, b"new"), None, "3 of 9"),
        ((404, 0, b""), None, "404"),
    ],
)
def test_a_failed_download_leaves_the_old_file(served, tmp_path, reply, sha1, message):
    url, replies = served
    replies += [reply] * 2
    (path := tmp_path / "file").write_bytes(b"old")
    with pytest.raises(OSError, match=message):
        utils.download(url, path, overwrite=True, sha1_hash=sha1, retries=1)
    assert [it.read_bytes() for it in tmp_path.iterdir()] == [b"old"]
