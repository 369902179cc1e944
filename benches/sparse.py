#!/usr/bin/env python3
"""Time sparse products beside SciPy and PyTorch, and an embedding's training step by table size.

Needs: pip install scipy torch
"""

import statistics
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse
from timing import best_time, in_new_process

ROWS, COLUMNS, PER_ROW = 50_000, 50_000, 20
WIDTHS, ROUNDS = (1, 16, 64), 3
LOOKUPS, EMBEDDING = 4096, 64
CASES = [
    (is_transposed, is_skewed, width)
    for is_transposed in (False, True)
    for is_skewed in (False, True)
    for width in WIDTHS
]


def matrix(is_skewed: bool) -> Any:
    """Rows of one length, or lengths that fall as 1 / rank, the longest first."""
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(1, ROWS + 1) if is_skewed else np.ones(ROWS)
    lengths = np.round(shares / shares.sum() * ROWS * PER_ROW).astype(int)
    rows = np.repeat(np.arange(ROWS), lengths)
    columns = rng.integers(COLUMNS, size=len(rows))
    values = rng.random(len(rows), np.float32)
    return scipy.sparse.csr_array((values, (rows, columns)), (ROWS, COLUMNS))


def products(library: str, a: Any, b: Any, is_transposed: bool) -> list[Callable[[], Any]]:
    """The library's ways of computing the product. The fastest counts."""
    if library == "scipy":
        narrow = scipy.sparse.csr_array(
            (a.data, a.indices.astype("i4"), a.indptr.astype("i4")), a.shape
        )
        left, right = (
            narrow.T if is_transposed else narrow,
            b[:, 0].copy() if b.shape[1] == 1 else b,
        )
        return [lambda: left @ right]
    if library == "torch":
        import torch

        warnings.simplefilter("ignore")
        x = torch.sparse_csr_tensor(*map(torch.from_numpy, (a.indptr, a.indices, a.data)), a.shape)
        y = torch.from_numpy(b)
        lefts = [x.t(), x.to_sparse_coo().t()] if is_transposed else [x]
        rights = [y, y[:, 0]] if b.shape[1] == 1 and not is_transposed else [y]
        return [lambda x=x, y=y: x @ y for x in lefts for y in rights]
    from ndweave import nd

    x, y = nd.sparse.array(a), nd.array(b)
    stype = "default" if library == "ndweave, dense" else None

    def product() -> Any:
        result = nd.dot(x, y, is_transposed, forward_stype=stype)
        result.wait_to_read()
        return result

    return [product]


def time_products(library: str) -> list[float]:
    matrices, times = [matrix(False), matrix(True)], []
    for is_transposed, is_skewed, width in CASES:
        a = matrices[is_skewed]
        b = np.random.default_rng(1).random((a.shape[not is_transposed], width), np.float32)
        ways = products(library, a, b, is_transposed)
        want = (a.T if is_transposed else a).astype(float) @ b
        for way in ways:
            np.testing.assert_allclose(np.asarray(way()).reshape(want.shape), want, rtol=1e-3)
        times.append(min(best_time(way, 0.1) for way in ways))
    return times


def time_embedding(rows: int) -> float:
    """The time of a step with Adam, on new indices each time."""
    from ndweave import autograd, nd

    table = nd.random.normal(shape=(rows, EMBEDDING))
    state = [nd.zeros_like(table) for _ in range(2)]
    table.attach_grad(stype="row_sparse")
    target = nd.ones((LOOKUPS, EMBEDDING))
    nd.waitall()

    def steps() -> None:
        for _ in range(10):
            indices = nd.random.randint(0, rows, LOOKUPS)
            with autograd.record():
                vectors = nd.Embedding(indices, table, rows, EMBEDDING, sparse_grad=True)
                loss = nd.square(vectors - target).sum()
            loss.backward()
            nd.adam_update(table, table.grad, *state, lr=0.01, out=table)
        nd.waitall()

    return best_time(steps, 1.0) / 10


def main() -> None:
    libraries = ["ndweave", "ndweave, dense", "scipy", "torch"]
    rounds = [[in_new_process(time_products, name) for name in libraries] for _ in range(ROUNDS)]
    times = np.median(rounds, axis=0)
    print("product, rows, width: ndweave ms, with a dense result; times as fast as SciPy, PyTorch")
    for (is_transposed, is_skewed, width), (own, dense, *others) in zip(
        CASES, times.T, strict=True
    ):
        name = f"{'csr.T' if is_transposed else 'csr':5} {'skewed' if is_skewed else 'even':6}"
        ratios = " ".join(f"{other / own:6.2f}" for other in others)
        print(f"{name} {width:3}: {own * 1e3:6.2f} {dense * 1e3:6.2f}  {ratios}")
    sizes = (10**6, 10**7)
    steps = [[in_new_process(time_embedding, rows) for rows in sizes] for _ in range(ROUNDS)]
    for rows, column in zip(sizes, zip(*steps, strict=True), strict=True):
        print(f"embedding step at {rows:,} rows: {statistics.median(column) * 1e3:.3f} ms")


if __name__ == "__main__":
    main()
