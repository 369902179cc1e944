#!/usr/bin/env python3
"""Time prepared transfers and a shuffled epoch, beside NumPy, PyTorch and a plain copy.

Every library copies into an array that exists already. ndweave's results are checked, and its
calls must allocate nothing.
"""

import argparse
import math
from collections.abc import Callable, Sequence

import numpy as np
from bandwidth import copy_bandwidth
from timing import best_time, in_new_process

Shape = Sequence[int]
End = tuple[str, str]

SHAPE = (64, 3, 224, 224)
TRANSFERS = [
    (("float32", "nchw"), ("float32", "nhwc")),
    (("float32", "nhwc"), ("float32", "nchw")),
    (("uint8", "nhwc"), ("float32", "nchw")),
]
SAMPLES, FEATURES, BATCH = 60_000, 784, 128


def least_time(call: Callable[[], object]) -> float:
    call()
    return best_time(call, 0.3)


def pixels(shape: Shape, dtype: str, tag: str) -> np.ndarray:
    """The same values in any dtype and layout."""
    values = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    order = ["nchw".index(letter) for letter in tag]
    return values.transpose(order).astype(dtype, order="C").transpose(np.argsort(order))


def with_ndweave(shape: Shape, source: End, target: End) -> float:
    from ndweave import _core
    from ndweave import tensor as tz

    values = pixels(shape, *source)
    move = tz.transformer(tz.transfer(values, tz.tensor(shape, *source)), tz.tensor(shape, *target))
    assert np.array_equal(move().asnumpy(), values)
    allocations = _core.allocations()
    seconds = least_time(lambda: move().wait_to_read())
    assert _core.allocations() == allocations
    return seconds


def with_numpy(shape: Shape, source: End, target: End) -> float:
    x, y = pixels(shape, *source), pixels(shape, *target)
    return least_time(lambda: np.copyto(y, x))


def with_pytorch(shape: Shape, source: End, target: End) -> float:
    import torch

    x, y = (torch.from_numpy(pixels(shape, *end)) for end in (source, target))
    return least_time(lambda: y.copy_(x))


def plain_copy(shape: Shape, source: End, target: End) -> float:
    traffic = math.prod(shape) * sum(np.dtype(dtype).itemsize for dtype, _ in (source, target))
    return traffic / copy_bandwidth(traffic)


def data_set() -> np.ndarray:
    return np.random.default_rng(0).integers(0, 256, (SAMPLES, FEATURES), np.uint8)


def epoch_with_ndweave() -> float:
    from ndweave import nd
    from ndweave import tensor as tz

    values = data_set()
    batches = tz.shuffler(nd.array(values, dtype="uint8"), tz.tensor((BATCH, FEATURES)))
    total = sum(batch.astype("float64").sum().item() for batch in batches.epoch())
    assert total == values.sum(dtype=np.int64)

    def epoch() -> None:
        for batch in batches.epoch():
            batch.wait_to_read()

    return least_time(epoch)


def epoch_with_numpy() -> float:
    values, rng = data_set(), np.random.default_rng(0)

    def epoch() -> None:
        order = rng.permutation(SAMPLES)
        for start in range(0, SAMPLES, BATCH):
            values[order[start : start + BATCH]].astype(np.float32)

    return least_time(epoch)


def milliseconds(
    rounds: int, measures: list[Callable[..., float]], *arguments: object
) -> list[float]:
    """Each has a process to itself, and they take turns, so that a busy moment favours none."""
    times = [[in_new_process(it, *arguments) for it in measures] for _ in range(rounds)]
    return [1e3 * min(column) for column in zip(*times, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", type=int, nargs=4, default=SHAPE, metavar=tuple("NCHW"))
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    print(f"{'ms':29}  ndweave    NumPy  PyTorch    ratio     copy  of copy")
    for source, target in TRANSFERS:
        measures = [with_ndweave, with_numpy, with_pytorch, plain_copy]
        ours, *peers, copy = milliseconds(args.rounds, measures, args.shape, source, target)
        cells = "".join(f"{cell:9.2f}" for cell in (ours, *peers, min(peers) / ours, copy))
        print(f"{' '.join((*source, 'to', *target)):29}{cells}{copy / ours:9.0%}", flush=True)
    ours, numpy = milliseconds(args.rounds, [epoch_with_ndweave, epoch_with_numpy])
    print(f"{'shuffled epoch':29}{ours:9.2f}{numpy:9.2f}{'':9}{numpy / ours:9.2f}")


if __name__ == "__main__":
    main()
