#!/usr/bin/env python3
"""A tour of ndweave, ending with one fused program timed beside NumPy."""

import tempfile
import time
import timeit
from pathlib import Path
from typing import Any

import ndweave as mx
import numpy as np
from ndweave import nd


def show(label: str, array: nd.NDArray, expected: Any) -> None:
    print(f"  {label:34}{array.tolist()}")
    np.testing.assert_allclose(array.asnumpy(), expected, rtol=1e-6)


def arithmetic() -> None:
    """Arrays compute as MXNet's did."""
    a = nd.arange(6).reshape(2, 3)
    show("a", a, [[0, 1, 2], [3, 4, 5]])
    show("nd.maximum(a, 4 - a)", nd.maximum(a, 4 - a), [[4, 3, 2], [3, 4, 5]])
    show("nd.dot(a, a.T)", nd.dot(a, a.T), [[5, 14], [14, 50]])
    show("a.sum(axis=1)", a.sum(axis=1), [3, 12])
    show("a[:, [2, 0]]", a[:, [2, 0]], [[2, 0], [5, 3]])


def views_and_copies() -> None:
    """They are mutable, and calls take effect in program order."""
    a = nd.zeros((2, 2))
    row, earlier = a[1], a + 1
    a += 5
    row[:] = 7
    show("a, written through a view", a, [[5, 5], [7, 7]])
    show("a + 1, issued before the writes", earlier, [[1, 1], [1, 1]])


def devices() -> None:
    """A `with` block chooses the device."""
    device = mx.gpu() if mx.context.num_gpus() else mx.cpu(1)
    with device:
        inside = nd.ones(2)
    show(f"ones on {inside.context}, twice", inside + nd.ones(2).as_in_context(device), [2, 2])


def saving() -> None:
    """Files are in MXNet's format."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.params"
        nd.save(path, {"weight": nd.eye(2)})
        show("the weight, loaded again", nd.load(path)["weight"], [[1, 0], [0, 1]])


def laziness() -> None:
    """Calls return at once, and other threads do the work."""
    a = nd.ones((1000, 1000))
    start = time.perf_counter()
    products = [nd.dot(a, a) for _ in range(20)]
    issued = time.perf_counter() - start
    nd.waitall()
    finished = time.perf_counter() - start
    print(f"  20 products issued in {issued * 1e3:.1f} ms, finished in {finished * 1e3:.0f} ms")
    show("a corner of the last", products[-1][0, :2], [1000, 1000])


def gelu(ops: Any, x: Any) -> Any:
    return 0.5 * x * (1 + ops.tanh(0.7978846 * (x + 0.044715 * x * x * x)))


def fusion() -> None:
    """Eager code is fused: GELU's nine operators make one pass over 10 million floats."""
    values = np.linspace(-4, 4, 10_000_000, dtype=np.float32)
    array = nd.array(values)
    np.testing.assert_allclose(gelu(nd, array).asnumpy(), gelu(np, values), atol=1e-5)
    theirs = min(timeit.repeat(lambda: gelu(np, values), number=1, repeat=5))
    ours = min(timeit.repeat(lambda: gelu(nd, array).wait_to_read(), number=1, repeat=5))
    print(f"  NumPy   {theirs * 1e3:6.1f} ms")
    print(f"  ndweave {ours * 1e3:6.1f} ms, {theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    for step in (arithmetic, views_and_copies, devices, saving, laziness, fusion):
        print(step.__doc__)
        step()
