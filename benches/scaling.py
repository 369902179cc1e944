#!/usr/bin/env python3
"""Make each job ten times as large. Exits 1 if its time or memory grows much faster than that.

Each size runs in a process of its own, on one thread, and the time is the processor's. So a busy
machine changes the figures little. It needs Linux.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from footprint import memory
from ndweave import autograd, nd
from timing import in_new_process

FACTOR = 10
# The larger job falls out of caches and pools that hold the smaller, and lists grow by doubling.
# A quadratic job gives 100.
TIME_LIMIT, MEMORY_LIMIT = 30, 15
# Less than this is the allocator's noise.
LEAST_MEMORY = 4e6
ROUNDS = 3


def elementwise(size: int) -> None:
    a = nd.linspace(0, 1, size)
    (nd.exp(a * a - 1) + a.mean()).wait_to_read()


def columns(size: int) -> None:
    a = nd.linspace(0, 1, size).reshape(-1, 1000)
    nd.dot(a.softmax(axis=0), a.T.sum(axis=1)).wait_to_read()


def ordering(size: int) -> None:
    a = nd.random.uniform(shape=size)
    a.take(a.argsort(dtype="int64")).cumsum().wait_to_read()


def chain(length: int) -> None:
    a = nd.ones(5000)
    for _ in range(length):
        a = a * 0.5 + 1
    assert a.mean().item() == 2


def kept_chain(length: int) -> None:
    links = [nd.ones(5000)]
    for _ in range(length):
        links.append(links[-1] + 1)
    assert links[-1].max().item() == length + 1


def tape(length: int, differentiate: bool = True) -> None:
    weight, state = nd.eye(8), nd.ones((4, 8))
    weight.attach_grad()
    with autograd.record():
        for _ in range(length):
            state = nd.tanh(nd.dot(state, weight)) + 0.5
    if differentiate:
        state.backward()


def tape_of_slices(length: int) -> None:
    x, y = nd.ones((length, 16)), nd.zeros((length, 16))
    x.attach_grad()
    with autograd.record():
        for row in range(length):
            y[row] = x[row] * 2
    y.backward()
    assert x.grad.mean().item() == 2


def tape_of_leaves(count: int) -> None:
    leaves = [nd.ones(16) for _ in range(count)]
    for leaf in leaves:
        leaf.attach_grad()
    with autograd.record():
        total = nd.stack(*leaves).sum() + nd.add_n(*leaves).sum()
    total.backward()
    assert leaves[-1].grad.mean().item() == 2


def file(extension: str, count: int) -> None:
    arrays = {f"layer{index}.weight": nd.ones(16) for index in range(count)}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"model.{extension}")
        nd.save(path, arrays)
        assert len(nd.load(path)) == len(nd.list_arrays(path)) == count
        assert len(nd.load(path, only=list(arrays)[::2])) == count // 2


JOBS: dict[str, tuple[Callable[[int], None], int]] = {
    "elementwise": (elementwise, 20_000_000),
    "columns": (columns, 10_000_000),
    "ordering": (ordering, 1_000_000),
    "chain": (chain, 10_000),
    "kept_chain": (kept_chain, 2_000),
    "tape": (tape, 10_000),
    "unused_tape": (partial(tape, differentiate=False), 10_000),
    "tape_of_slices": (tape_of_slices, 10_000),
    "tape_of_leaves": (tape_of_leaves, 5_000),
    **{name: (partial(file, name), 10_000) for name in ("params", "npz", "safetensors")},
}


def measure(name: str, size: int) -> tuple[float, float]:
    """The least processor time of a job, and the memory that its first run adds at its peak."""
    nd.ones(1).wait_to_read()
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    baseline, times, peaks = memory("VmRSS") - memory("RssFile"), [], []
    for _ in range(ROUNDS):
        start = time.process_time()
        JOBS[name][0](size)
        nd.waitall()
        times.append(time.process_time() - start)
        peaks.append(memory("VmHWM") - memory("RssFile") - baseline)
    return min(times), peaks[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    names = parser.parse_args().jobs or list(JOBS)
    if unknown := set(names) - set(JOBS):
        parser.error(f"there is no job called {', '.join(sorted(unknown))}")
    os.environ.update(NDWEAVE_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

    misses = 0
    print(
        f"{'job':<16}{'size':>12}"
        + "".join(f"{unit:>9}{'at 10x':>9}{'ratio':>7}" for unit in ("ms", "MB"))
    )
    for name in names:
        size = JOBS[name][1]
        seconds, held = in_new_process(measure, name, size)
        more_seconds, more_held = in_new_process(measure, name, FACTOR * size)
        slower, larger = more_seconds / seconds, more_held / max(held, LEAST_MEMORY)
        missed = slower > TIME_LIMIT or larger > MEMORY_LIMIT
        misses += missed
        print(
            f"{name:<16}{size:>12,}{seconds * 1e3:>9.1f}{more_seconds * 1e3:>9.1f}{slower:>7.1f}"
            f"{held / 1e6:>9.1f}{more_held / 1e6:>9.1f}{larger:>7.1f}{'  too steep' * missed}",
            flush=True,
        )
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
