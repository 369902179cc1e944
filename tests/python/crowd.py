"""Threads that work on the same arrays in every way, each checking what it sees."""

import itertools
import os
import pickle
import sys
import threading
import time
from pathlib import Path

import ndweave as mx
import numpy as np
from ndweave import autograd, nd


def uniform(values):
    """The one value of all the elements: an update is never seen half done."""
    values = values.asnumpy() if isinstance(values, nd.NDArray) else values
    assert values.min() == values.max(), (values.min(), values.max())
    return values.flat[0]


class Crowd:
    """Entering starts the threads. Leaving stops them, and checks that no update was lost.

    In each round a thread takes every action once, in an order of its own.
    """

    def __init__(self, folder, size, threads=8, rounds=None):
        self.folder, self.size, self.rounds = Path(folder), size, rounds
        self.counter = nd.zeros(size, dtype="int32")
        self.rows = nd.zeros((threads, size))
        self.table = nd.sparse.zeros("row_sparse", (threads, 16))
        self.matrix = nd.ones((3, size)).tostype("csr")
        self.weight = nd.ones(size)
        self.weight.attach_grad("add")
        self.done, self.errors, self.stopping = [], [], False
        self.threads = [
            threading.Thread(target=self.work, args=[me], daemon=True) for me in range(threads)
        ]

    def __enter__(self):
        sys.setswitchinterval(1e-4)
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self.stopping = True
        self.join()
        if self.errors:
            raise self.errors[0]
        assert uniform(self.counter) == self.count("add", "add_to_view", "add_in_np")
        assert uniform(self.weight.grad) == 3 * self.count("differentiate")
        assert self.table.asnumpy().sum() == 16 * self.count("update_sparse")

    def join(self):
        for thread in self.threads:
            thread.join()

    def wait_for_calls(self, count):
        while len(self.done) < count:
            assert not self.errors, self.errors
            time.sleep(0.001)

    def count(self, *names):
        return sum(name in names for name in self.done)

    def work(self, me):
        rng = np.random.default_rng(me)
        try:
            for _ in range(self.rounds) if self.rounds else itertools.count():
                for name in rng.permutation(ACTIONS).tolist():
                    if self.stopping:
                        return
                    getattr(self, name)(me, rng)
                    self.done.append(name)
        except Exception as error:
            self.errors.append(error)

    def add(self, me, rng):
        nd.add(self.counter, 1, out=self.counter)

    def add_to_view(self, me, rng):
        view = self.counter.reshape(1, -1)[0]
        view += 1

    def add_in_np(self, me, rng):
        counter = self.counter.as_np_ndarray()
        counter += 1
        assert mx.np.unique(counter * 2).shape == (1,)

    def read(self, me, rng):
        assert uniform(self.counter) <= uniform(self.counter[::-1] + 0)

    def write_a_row(self, me, rng):
        value = int(rng.integers(1000))
        self.rows[me] = value
        assert uniform(self.rows.T[:, me]) == value
        uniform(self.rows.sum(axis=0))

    def differentiate(self, me, rng):
        with autograd.record():
            loss = (self.weight * self.weight + self.weight[::-1]).sum()
        loss.backward()

    def take_a_gradient(self, me, rng):
        with autograd.record():
            loss = nd.dot(self.weight, self.weight) * me
        assert uniform(autograd.grad(loss, [self.weight])[0]) == 2 * me

    def multiply_sparse(self, me, rng):
        assert uniform(nd.sparse.dot(self.matrix, nd.ones((self.size, 2)))) == self.size

    def update_sparse(self, me, rng):
        row = nd.sparse.row_sparse_array((nd.ones((1, 16)), [me]), shape=self.table.shape)
        nd.elemwise_add(self.table, row, out=self.table)
        assert uniform(self.table.asnumpy()[me]) > 0

    def export(self, me, rng):
        take = [np.from_dlpack, lambda a: np.asarray(memoryview(a))][rng.integers(2)]
        held, row = take(self.counter), take(self.rows[me])
        view = self.rows[me]
        before = uniform(row)
        view += 1
        assert uniform(row) == before + 1
        assert held[0] <= uniform(self.counter)

    def borrow(self, me, rng):
        values = np.zeros(self.size, "int32")
        nd.from_dlpack(values)[:] = self.counter
        uniform(values)

    def clone(self, me, rng):
        uniform(pickle.loads(pickle.dumps(self.counter, 4)))

    def save(self, me, rng):
        path = self.folder / f"{os.getpid()}.{rng.choice(['params', 'npz', 'safetensors'])}"
        nd.save(path, {"counter": self.counter})
        uniform(nd.load(path)["counter"])

    def wait(self, me, rng):
        [nd.flush, nd.waitall][rng.integers(2)]()


ACTIONS = list(vars(Crowd))
ACTIONS = [name for name in ACTIONS[ACTIONS.index("add") :] if not name.startswith("_")]
