"""What the ranks of `test_distributed.py` run: `ranks.py CASE...`."""

import os
import subprocess
import sys
import threading
import time

import ndweave as mx
import numpy as np
import pytest
from ndweave import autograd, distributed, nd
from ndweave.distributed import _channel, _collectives, allgather, allreduce, broadcast
from numpy.testing import assert_array_equal

RANK, SIZE = distributed.rank(), distributed.size()
RANKS = range(SIZE)
LARGE = (1 << 18) + 1
SENT = []


def log_buckets(send=_channel.Channel._send):
    def logged(self, bucket):
        SENT.append([item.request.shape[0] for item in bucket if item.request.shape])
        send(self, bucket)

    _channel.Channel._send = logged


def drawn(rank, shape, dtype="float64"):
    values = np.random.default_rng(rank).uniform(0, 4, shape)
    if dtype == "bool":
        values = values > 2
    return nd.array(values, dtype="float64").astype(dtype)


def every_dtype_and_reduction():
    integers = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    for dtype in ["bool", *integers, "float16", "bfloat16", "float32", "float64"]:
        for length in (5, 40_001):
            everyones = np.stack([drawn(rank, length, dtype).asnumpy() for rank in RANKS])
            wide = everyones.astype("float32") if dtype == "float16" else everyones
            for op in ["sum", "prod", "max", "min"] + ["mean"] * ("float" in dtype):
                expected = getattr(wide, op)(axis=0).astype(wide.dtype)
                expected = nd.array(expected, dtype=wide.dtype).astype(dtype).asnumpy()
                assert_array_equal(allreduce(drawn(RANK, length, dtype), op).asnumpy(), expected)
            assert_array_equal(broadcast(drawn(RANK, length, dtype), 1).asnumpy(), everyones[1])
            assert_array_equal(allgather(drawn(RANK, length, dtype)).asnumpy(), everyones.ravel())
    for dtype in ("bfloat16", "float32"):
        odd = nd.array([np.nan if RANK == 1 else 0, np.inf]).astype(dtype)
        assert_array_equal(allreduce(odd, "max").asnumpy(), [np.nan, np.inf])


def gluon_trainer():
    """Ranks with other weights and a part of the batch each end as one process does with all."""

    def train(store, rows, seed, **options):
        mx.random.seed(seed)
        net = mx.gluon.nn.Sequential()
        net.add(mx.gluon.nn.Embedding(9, 2, sparse_grad=True), mx.gluon.nn.Dense(1, in_units=2))
        net.initialize(mx.init.Normal(1))
        trainer = mx.gluon.Trainer(net.collect_params(), "adam", kvstore=store, **options)
        for _ in range(3):
            with autograd.record():
                loss = net(rows) ** 2
            loss.backward()
            trainer.step(2 * SIZE)
        return net(nd.arange(9)).asnumpy()

    expected = train("device", batch := nd.arange(2 * SIZE) % 5, 0)
    for on_store in (None, True):
        found = train("mpi", batch[2 * RANK : 2 * RANK + 2], RANK, update_on_kvstore=on_store)
        np.testing.assert_allclose(found, expected, rtol=1e-5)


def pieces():
    usual, _collectives.PIECE_BYTES = _collectives.PIECE_BYTES, 64 << 10
    everyones = np.stack([drawn(rank, 50_003).asnumpy() for rank in RANKS])
    assert_array_equal(allreduce(drawn(RANK, 50_003)).asnumpy(), everyones.sum(0))
    assert_array_equal(broadcast(drawn(RANK, 50_003), 2).asnumpy(), everyones[2])
    assert_array_equal(allgather(drawn(RANK, 50_003)).asnumpy(), everyones.ravel())
    _collectives.PIECE_BYTES = usual


def views_and_edges():
    whole = nd.ones((4, 3))
    columns = mx.tensor.view(whole, mx.tensor.desc((2, 1), "float32", (3, 1)))
    allreduce([columns, whole[2], whole[3]])
    assert whole.tolist() == [[SIZE, 1, 1]] * 2 + [[SIZE] * 3] * 2
    twice = nd.ones(2)
    assert allreduce([twice, twice])[0].tolist() == [SIZE**2] * 2
    assert allreduce(nd.ones((0, 3))).asnumpy().shape == (0, 3)
    assert allgather(nd.ones((2, 0))).asnumpy().shape == (2 * SIZE, 0)
    assert allgather(nd.array(np.array(RANK)).reshape(())).tolist() == list(RANKS)
    assert allgather(nd.ones((1, 2), mx.cpu(1))).context == mx.cpu(1)
    assert allreduce([]) == []
    joined, total = allgather(mx.np.array(RANK)), allreduce(mx.np.ones((3, 2)).T)
    assert (type(joined), joined.tolist()) == (mx.np.ndarray, list(RANKS))
    assert (type(total), total.tolist()) == (mx.np.ndarray, [[SIZE] * 3] * 2)


def memory_that_numpy_sees():
    ours, theirs = nd.ones(LARGE), np.ones(LARGE)
    seen = np.from_dlpack(ours)
    allreduce([ours, nd.from_dlpack(theirs)])
    assert (seen[-1], theirs[-1]) == (SIZE, SIZE)


def program_order():
    a = nd.full(LARGE, RANK)
    before = a + 1
    allreduce(a)
    after = a + 1
    a[:] = RANK
    allreduce(a, "max")
    assert [x[-1].item() for x in (before, after, a)] == [RANK + 1, sum(RANKS) + 1, SIZE - 1]


def a_call_returns_before_other_ranks_make_theirs():
    from mpi4py import MPI

    a = nd.ones(3)
    if RANK == 0:
        allreduce(a)
    MPI.COMM_WORLD.Barrier()
    if RANK != 0:
        allreduce(a)
    assert a.tolist() == [SIZE] * 3


def sparse():
    table = nd.ones((1000, 2))
    table.attach_grad(stype="row_sparse")
    with autograd.record():
        rows = nd.Embedding(nd.array([RANK, 900]), table, 1000, 2, sparse_grad=True)
    rows.backward()
    allreduce(table.grad)
    assert table.grad.indices.tolist() == [*RANKS, 900]
    assert table.grad.data.tolist() == [[1, 1]] * SIZE + [[SIZE, SIZE]]
    identity = np.eye(SIZE)
    for stype in ("row_sparse", "csr"):
        own = nd.array(np.diag(identity[RANK])).tostype(stype)
        assert_array_equal(allreduce(own.copy()).asnumpy(), identity)
        assert_array_equal(broadcast(own.copy(), 1).asnumpy(), np.diag(identity[1]))
        joined = allgather(own)
        assert joined.stype == stype
        assert_array_equal(joined.asnumpy(), np.vstack([np.diag(row) for row in identity]))
        assert allreduce(nd.sparse.zeros(stype, (3, 2))).asnumpy().sum() == 0


def backward(lengths, gate=None):
    """The gradients of a chain of layers, each of which is the rank plus one throughout."""
    weights = [nd.ones(length) for length in lengths]
    factor = nd.ones(1)
    for weight in weights:
        weight.attach_grad()
    with autograd.record():
        total = (weights[0] * factor).sum()
        for weight in weights[1:]:
            total = total + weight.sum()
    nd.waitall()
    if gate is not None:
        gate.append(mx._core.Peers().lend(factor)[0])
    total.backward(nd.full(1, RANK + 1))
    SENT.clear()
    return [weight.grad for weight in weights]


def check(gradients, factor=1):
    assert [g[-1].item() for g in gradients] == [factor * (sum(RANKS) + SIZE)] * len(gradients)


def overlap():
    """Later layers are reduced while the first layer's gradient cannot yet be computed."""
    lengths = [LARGE, LARGE + 1, LARGE + 2]
    for order in ([0, 1, 2], [2, 0, 1], None):
        gradients = backward(lengths, gate := [])
        for group in [gradients[at] for at in order] if order else [gradients]:
            allreduce(group)
        check(gradients[1:])
        assert gate[0].wait(10_000)
        gate[0].finish(None)
        check(gradients)
        assert [[length] for length in lengths[::-1]] == SENT


def buckets_ignore_timing_and_reads():
    lengths = [1, 2, LARGE, *range(3, 30)]
    for slow in RANKS:
        gradients = backward(lengths)
        loss, other = allreduce(nd.ones(100)), nd.ones(LARGE).exp()
        for at, gradient in enumerate(gradients):
            gradient *= 2
            allreduce(gradient)
            if slow == RANK and at == 5:
                time.sleep(0.02)
            if RANK == 0 and at == 9:
                assert (loss.sum().item(), other.min().item() > 2) == (100 * SIZE, True)
        check(gradients, 2)
        assert [[100], [LARGE], [*range(29, 0, -1)]] == SENT


def one_rank_reads_a_gradient_before_the_rest_are_issued():
    from mpi4py import MPI

    gradients = backward([1, 2, 3, 4])
    allreduce(gradients[:2])
    if RANK == 1:
        check(gradients[:1])
    MPI.COMM_WORLD.Barrier()
    allreduce(gradients[2:])
    check(gradients)
    assert SENT == [[2, 1], [4, 3]]


def some_gradients_are_left_out():
    for step in range(3):
        gradients = backward([1, 2, 3, 4, 5])[1:]
        allreduce(gradients)
        # Once it knows that no more will come, it starts without being waited for.
        while step and not SENT:
            time.sleep(0.001)
        check(gradients)
        assert SENT == [[5, 4, 3, 2]]


def a_gradient_depends_on_one_that_was_reduced():
    first, second, third = backward([1, 2, 3])
    allreduce(first)
    second += first - (sum(RANKS) + SIZE)
    allreduce([second, third])
    check([first, second, third])
    assert SENT == [[1], [3, 2]]


def ranks_use_their_variables_in_different_orders():
    weights = [nd.ones(length) for length in (1, 2, 3)]
    for weight in weights:
        weight.attach_grad()
    with autograd.record():
        total = sum(weights[(at + RANK) % 3].sum() for at in range(3))
    total.backward(nd.full(1, RANK + 1))
    SENT.clear()
    check(allreduce([weight.grad for weight in weights]))
    assert SENT == [[3, 2, 1]]


def forks():
    gradients = backward([1, 2, 3, 4, 5, 6])
    allreduce(gradients[0])
    if RANK == 0:
        subprocess.run([sys.executable, "-S", "-c", ""], check=True, start_new_session=True)
        if (child := os.fork()) == 0:
            check(gradients[:1])
            with pytest.raises(mx.MXNetError, match="forked child"):
                allreduce(gradients[1])
            sys.exit(7)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
    allreduce(gradients[1:])
    check(gradients)


def store():
    kv = mx.kv.create("mpi")
    assert (kv.type, kv.rank, kv.num_workers) == ("mpi", RANK, SIZE)
    out = [nd.empty(length) for length in (1, 2, 3)]
    kv.broadcast(list("abc"), [nd.full(length, RANK + 5) for length in (1, 2, 3)], out)
    assert out[1].tolist() == [5, 5]
    kv.pushpull("a", [nd.ones(1, mx.cpu(0)), nd.ones(1, mx.cpu(1))], out[0])
    assert out[0].item() == 2 * SIZE
    kv._set_updater(lambda key, gradient, weight: weight.__iadd__(gradient))
    for key, gradient, weight in zip("abc", backward([1, 2, 3]), out, strict=True):
        kv.push(key, gradient)
        kv.pull(key, weight)
    check([out[0] - 2 * SIZE, out[1] - 5, out[2] - 5])
    assert SENT == [[3, 2, 1]]
    kv.init("rows", nd.full((SIZE + 1, 1), RANK + 1).tostype("row_sparse"))
    kv.push("rows", nd.sparse.row_sparse_array(([[RANK]], [RANK]), shape=(SIZE + 1, 1)))
    rows = nd.sparse.zeros("row_sparse", (SIZE + 1, 1))
    kv.row_sparse_pull("rows", rows, row_ids=nd.array([2, SIZE]))
    assert rows.data.tolist() == [[3], [1]]
    kv._barrier()


def module():
    """The ranks start from different weights, and end as one process with the whole batch does."""
    x = drawn(0, (2 * SIZE, 3), "float32")
    net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1, name="fc")
    net, results = mx.sym.LinearRegressionOutput(net, name="softmax"), []
    for store, rows, start in (("mpi", x[RANK::SIZE], RANK + 1), ("local", x, 1)):
        model = mx.mod.Module(net)
        model.fit(
            mx.io.NDArrayIter(rows, rows[:, :1], len(rows)),
            eval_metric="mse",
            kvstore=store,
            optimizer_params={"learning_rate": 0.1, "momentum": 0.9},
            initializer=mx.init.Constant(start),
            num_epoch=3,
        )
        results.append(model.get_params()[0]["fc_weight"].asnumpy())
    np.testing.assert_allclose(*results, rtol=1e-4)


def an_exit_that_is_caught():
    with pytest.raises(SystemExit):
        sys.exit(3)
    with pytest.raises(ValueError, match="a rank from 0"):
        broadcast(nd.ones(1), SIZE)


def work_is_left_queued():
    allreduce(backward([1, 2, 3, 4, 5, 6, 7])[0])


def the_script_finalises():
    from mpi4py import MPI

    a = allreduce(nd.ones(1))
    MPI.Finalize()
    assert a.item() == SIZE
    with pytest.raises(mx.MXNetError, match="left the job"):
        allreduce(a)


def raises():
    if RANK == 1:
        raise KeyError("lost")
    time.sleep(600)


def exits():
    if RANK == 1:
        sys.exit(3)
    time.sleep(600)


def leaves():
    if RANK == 0:
        allreduce(nd.ones(2)).wait_to_read()


def is_killed():
    if RANK == 1:
        os.kill(os.getpid(), 9)
    allreduce(nd.ones(2)).wait_to_read()


def is_interrupted():
    if RANK == 1:
        threading.Timer(0.1, os.kill, (os.getpid(), 2)).start()
        allreduce(nd.ones(2)).wait_to_read()
    time.sleep(600)


def has_a_failed_array():
    allreduce(nd.ones(3).take(nd.array([7 * RANK]), mode="raise"))


def has_another_shape():
    allreduce(nd.ones((2, 3) if RANK else (3, 2))).wait_to_read()


def has_another_dtype():
    broadcast(nd.ones(2, dtype="int32" if RANK else "float32"))


def makes_another_call():
    from mpi4py import MPI

    a = allreduce(nd.ones(2), "max" if RANK else "sum")
    for use in (a.asnumpy, lambda: allreduce(nd.ones(1)).asnumpy()):
        with pytest.raises(mx.MXNetError, match="the ranks disagree"):
            use()
    print("caught", flush=True)
    MPI.COMM_WORLD.Barrier()


log_buckets()
for case in sys.argv[1:]:
    globals()[case]()
    if RANK == 0:
        print(case, flush=True)
