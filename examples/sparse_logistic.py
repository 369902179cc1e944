#!/usr/bin/env python3
"""Train logistic regression on ten million sparse features, as for predicting clicks.

The data is made up: each sample has one feature from each of 20 fields, a few features of a field
are common and most are rare, and a hidden weight for each decides the label. A step touches only
the weights of the features in its batch.
"""

import argparse
import time

import ndweave as mx
from ndweave import autograd, nd

FIELDS, BATCH = 20, 2000


def new_batch(truth: nd.NDArray) -> tuple[nd.NDArray, nd.NDArray]:
    """A csr matrix with a row for each sample, and the labels."""
    per_field = len(truth) // FIELDS
    # Uniform in the logarithm, so a feature is about as common as its rank is small.
    ranks = (per_field ** nd.random.uniform(shape=(BATCH, FIELDS), dtype="float64")).astype("int64")
    columns = ranks - 1 + nd.arange(FIELDS, dtype="int64") * per_field
    indptr = nd.arange(BATCH + 1, dtype="int64") * FIELDS
    parts = nd.ones(columns.size), columns.reshape(-1), indptr
    samples = nd.sparse.csr_matrix(parts, shape=(BATCH, len(truth)))
    return samples, nd.random.uniform(shape=(BATCH, 1)) < nd.sigmoid(nd.dot(samples, truth))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", type=int, default=10_000_000)
    parser.add_argument("--steps", type=int, default=1000)
    args = parser.parse_args()
    mx.random.seed(0)

    truth = nd.random.normal(shape=(args.features, 1))
    weights, history = nd.zeros_like(truth), nd.zeros_like(truth)
    weights.attach_grad(stype="row_sparse")
    assert weights.grad is not None

    start = time.perf_counter()
    for step in range(1, args.steps + 1):
        samples, labels = new_batch(truth)
        with autograd.record():
            scores = nd.dot(samples, weights)
            loss = (nd.Activation(scores, "softrelu") - labels * scores).mean()
        loss.backward()
        nd.sparse.adagrad_update(weights, weights.grad, history, lr=0.2, epsilon=1e-6, out=weights)
        if step % max(args.steps // 10, 1) == 0:
            print(f"step {step:5}: loss {float(loss):.3f}", flush=True)
    nd.waitall()
    print(f"{args.steps * BATCH / (time.perf_counter() - start):,.0f} samples a second")

    samples, labels = new_batch(truth)
    learnt, best = (((nd.dot(samples, w) > 0) == labels).mean() for w in (weights, truth))
    print(f"accuracy on new samples: {float(learnt):.1%}; the hidden weights get {float(best):.1%}")


if __name__ == "__main__":
    main()
