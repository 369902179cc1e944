"""Trains one network on several processes, each with its share of every batch.

    pip install 'ndweave[mpi]'
    NDWEAVE_NUM_THREADS=1 mpiexec -n 4 python examples/data_parallel.py

The weights end up as they do in one process, which is what runs without `mpiexec`.
"""

import argparse
import itertools

import ndweave as mx
import numpy as np
from ndweave import autograd, distributed, nd

WIDTHS, BATCH = [2, 64, 64, 3], 240


def spirals(rng: np.random.Generator, count: int) -> tuple[nd.NDArray, nd.NDArray]:
    """Points on three noisy arms, and the arm of each."""
    labels, radii = rng.integers(3, size=count), rng.uniform(0.1, 1, count)
    angles = 2 * np.pi * labels / 3 + 4 * radii + rng.normal(0, 0.2, count)
    return nd.array(radii[:, None] * np.c_[np.cos(angles), np.sin(angles)]), nd.array(labels)


def network(weights: list[nd.NDArray], x: nd.NDArray) -> nd.NDArray:
    *hidden, (matrix, bias) = zip(weights[::2], weights[1::2], strict=True)
    for inner, shift in hidden:
        x = nd.tanh(nd.dot(x, inner) + shift)
    return nd.dot(x, matrix) + bias


def main() -> None:
    parser = argparse.ArgumentParser(description="Data-parallel training with MPI")
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--save", help="a file for each rank's weights, with {} for the rank")
    options = parser.parse_args()
    rank, size = distributed.rank(), distributed.size()

    mx.random.seed(rank)
    weights = []
    for inputs, outputs in itertools.pairwise(WIDTHS):
        weights += [nd.random.normal(0, 2 / inputs**0.5, (inputs, outputs)), nd.zeros(outputs)]
    distributed.broadcast(weights)
    for weight in weights:
        weight.attach_grad()

    rng = np.random.default_rng(0)
    for step in range(1, options.steps + 1):
        points, labels = (part[rank::size] for part in spirals(rng, BATCH))
        with autograd.record():
            loss = -nd.pick(nd.log_softmax(network(weights, points)), labels).sum() / BATCH
        loss.backward()
        for weight in weights:
            distributed.allreduce(weight.grad)
            weight -= 0.2 * weight.grad
        if step % 100 == 0:
            distributed.allreduce(loss)
            if rank == 0:
                print(f"step {step}: loss {loss.item():.4f}")

    points, labels = (part[rank::size] for part in spirals(rng, 1200))
    right = distributed.allreduce((network(weights, points).argmax(axis=1) == labels).sum())
    if rank == 0:
        print(f"{size} ranks got {right.item() / 1200:.1%} of new points right")
    if options.save:
        nd.save(options.save.format(rank), weights)


if __name__ == "__main__":
    main()
