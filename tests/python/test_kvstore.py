"""The key-value store of one process. `test_distributed.py` has that of several."""

import json

import ndweave as mx
import pytest
from ndweave import nd

# It runs in MXNet too.
PROGRAM = """
import json

class Momentum:
    aggregate_num, allow_np_array = 0, False
    def _set_current_context(self, number):
        pass
    def create_state_multi_precision(self, key, weight):
        return nd.zeros(weight.shape)
    def update_multi_precision(self, key, weight, grad, state):
        state[:] = state / 2 + grad
        weight -= state

seen = []
def see(*arrays):
    seen.extend([a.stype, str(a.context), a.asnumpy().ravel().tolist()] for a in arrays)

for kind, (*keys, sparse, updated) in [("local", [3, 1, 2, 0]), ("DEVICE", ["b", "a", "c", "d"])]:
    kv, out = mx.kv.create(kind), [nd.zeros((3, 1), mx.cpu(i)) for i in range(2)]
    seen.append([kv.type, kv.rank, kv.num_workers, kv.is_capable("optimizer")])
    values = [nd.array([[0], [i + 1], [4]], mx.cpu(i)) for i in range(2)]
    kv.broadcast(keys, values, out)
    see(*out)
    kv.push(keys, [values, [values[0]] * 3])
    kv.pull(keys[0], out)
    see(*out)
    kv.init(sparse, nd.sparse.zeros("row_sparse", (3, 1)))
    kv.push(sparse, [v.tostype("row_sparse") for v in values])
    rows = [nd.ones((3, 1)).tostype("row_sparse") for _ in range(2)]
    kv.pull(sparse, rows[0])
    see(*rows)
    kv.row_sparse_pull(sparse, rows, row_ids=[nd.array([[2, 2]]), nd.array([1, 0])])
    see(*rows)
    kv.row_sparse_pull(sparse, rows, row_ids=nd.array([1]))
    see(*rows)
    kv.pull(sparse, rows[0], ignore_sparse=False)
    see(*rows)
    kv.init(updated, out[0])
    kv._set_updater(lambda key, pushed, stored: stored.__iadd__(pushed * 10))
    kv.pushpull(updated, values)
    see(*values)
    kv.set_optimizer(Momentum())
    for _ in range(2):
        kv.pushpull(updated, values, out)
    see(*out)
print(json.dumps(seen))
"""


def results(capsys):
    exec(PROGRAM, {"mx": mx, "nd": nd})
    return json.loads(capsys.readouterr().out)


def test_a_program_gives_what_it_gives_in_mxnet(real_mxnet, capsys):
    assert results(capsys) == json.loads(real_mxnet(PROGRAM))


def test_sums_rows_and_updates(capsys):
    seen = results(capsys)
    assert [seen[0], seen[17]] == [["local", 0, 1, True], ["device", 0, 1, True]]
    assert [values for *_, values in seen[1:17]] == [
        *([0, 1, 4], [0, 2, 4], [0, 3, 8], [0, 3, 8], [1, 1, 1], [1, 1, 1], [0, 0, 8], [0, 3, 0]),
        *([0, 3, 0], [0, 3, 0], [0, 3, 8], [0, 3, 0], [0, 33, 88], [0, 33, 88]),
        *([0, -132, -352], [0, -132, -352]),
    ]


def test_the_store_shares_no_memory_and_is_not_recorded():
    kv, value, out = mx.kv.create(), nd.ones(2), nd.empty(2)
    value.attach_grad()
    with mx.autograd.record():
        kv.init([0, 1], [value, value])
        kv.push(1, value)
    value[:] = 7
    for key in (0, 1):
        kv.pull(key, out)
        assert out.tolist() == [1, 1]


class Counting:
    def create_state(self, key, weight):
        return [nd.zeros(1), None]

    def update(self, key, weight, grad, state):
        state[0] += 1
        weight[:] = state[0]


@pytest.mark.parametrize("with_optimiser", [False, True])
def test_optimiser_states_are_saved(tmp_path, with_optimiser):
    first, second, value = mx.kv.create(), mx.kv.create(), nd.zeros(1)
    for kv in (first, second):
        kv.init("w", value)
        kv.set_optimizer(Counting())
    first.push("w", value)
    first.save_optimizer_states(tmp_path / "states", with_optimiser)
    second.load_optimizer_states(tmp_path / "states")
    second.pushpull("w", value)
    assert value.item() == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda kv: mx.kv.create("dist_sync"), "use 'mpi'"),
        (lambda kv: mx.kv.create("lokal"), "the stores are"),
        (lambda kv: kv.init(0, nd.ones(2)), "initialised already"),
        (lambda kv: kv.init("a", nd.ones(2)), "all numbers or all strings"),
        (lambda kv: kv.init(1.5, nd.ones(2)), "a key is a string or an integer"),
        (lambda kv: kv.init([1, 2], [nd.ones(2)]), "2 keys need a list of 2"),
        (lambda kv: kv.push(1, nd.ones(2)), "push: the key 1 has not been initialised"),
        (lambda kv: kv.push(0, nd.ones(1)), r"has the shape \(2,\), not \(1,\)"),
        (lambda kv: kv.pull(0, nd.ones((3, 2))), r"has the shape \(2,\), not \(3, 2\)"),
        (lambda kv: kv.pull(0), "expected an NDArray"),
        (lambda kv: kv.row_sparse_pull(0, nd.ones(2), row_ids=nd.ones(1)), "only from and to"),
        (lambda kv: kv.row_sparse_pull(0, nd.ones(2), row_ids=[nd.ones(1)] * 2), "as many"),
        (lambda kv: kv.set_optimizer("sgd"), "lacks the methods"),
        (lambda kv: kv.save_optimizer_states("states"), "call `set_optimizer` first"),
        (lambda kv: kv.set_gradient_compression({"type": "2bit"}), "does not compress"),
    ],
)
def test_errors(call, message):
    kv = mx.kv.create()
    kv.init(0, nd.ones(2))
    with pytest.raises(mx.MXNetError, match=message):
        call(kv)
