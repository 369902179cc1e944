#!/usr/bin/env python3
"""Times `nd.linalg` beside NumPy, on one large matrix and on stacks of small ones."""

import argparse
import time

import numpy as np
from ndweave import nd
from timing import best_time

SHAPES = [(1000, 1000), (100, 64, 64), (1000, 16, 16), (10_000, 3, 3)]
# Each takes a positive definite matrix, a general one and a column.
ROUTINES = {
    "cholesky": (lambda s, a, b: nd.linalg.potrf(s), lambda s, a, b: np.linalg.cholesky(s)),
    "solve": (lambda s, a, b: nd.linalg.solve(a, b), lambda s, a, b: np.linalg.solve(a, b)),
    "inverse": (lambda s, a, b: nd.linalg.inverse(a), lambda s, a, b: np.linalg.inv(a)),
    "qr": (lambda s, a, b: nd.linalg.qr(a)[1], lambda s, a, b: np.linalg.qr(a)[1]),
    "eigh": (lambda s, a, b: nd.linalg.syevd(s)[1], lambda s, a, b: np.linalg.eigh(s)[0]),
    "svd": (lambda s, a, b: nd.linalg.svd(a)[1], lambda s, a, b: np.linalg.svd(a, False)[1]),
}


def operands(shape: tuple[int, ...], dtype: str) -> list[np.ndarray]:
    rng, n = np.random.default_rng(0), shape[-1]
    x = rng.normal(size=shape)
    positive = x @ np.swapaxes(x, -1, -2) / n + np.eye(n)
    general = np.linalg.qr(x)[0] @ positive
    return [x.astype(dtype) for x in (positive, general, x[..., :1])]


def compare(name: str, values: list[np.ndarray]) -> str:
    ours, theirs = ROUTINES[name]
    arrays = [nd.array(x, dtype=x.dtype) for x in values]
    np.testing.assert_allclose(ours(*arrays).asnumpy(), theirs(*values), atol=2e-3)
    numpy_time = min(best_time(lambda: theirs(*values), 0.05) for _ in range(3))
    time.sleep(0.15)  # OpenBLAS's threads spin for a while after a call.
    our_time = min(best_time(lambda: ours(*arrays).wait_to_read(), 0.05) for _ in range(3))
    return f"{our_time * 1e3:.3g} ms, {numpy_time / our_time:.1f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("routines", nargs="*", default=list(ROUTINES), help=", ".join(ROUTINES))
    parser.add_argument("--dtype", choices=["float32", "float64"], default="float64")
    arguments = parser.parse_args()
    inputs = [operands(shape, arguments.dtype) for shape in SHAPES]
    print(f"| {arguments.dtype} |", " | ".join(map(str, SHAPES)), "|")
    print("|---" * (1 + len(SHAPES)) + "|")
    for name in arguments.routines:
        print(f"| {name} |", " | ".join(compare(name, values) for values in inputs), "|")


if __name__ == "__main__":
    main()
