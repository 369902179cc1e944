"""Transfers, batches and epochs to, from and on the GPU."""

import pickle

import ndweave as mx
import numpy as np
from harness import GPU, assert_alike, check, whole
from ndweave import tensor as tz

CPU = mx.cpu()


@check({"up": (CPU, GPU), "down": (GPU, CPU), "within": (GPU, GPU)})
def prepared_transfers(rng, source, target):
    values = whole(rng, (7, 3, 4, 5), bound=200)
    for had, wanted in [("uint8", "float32"), ("float32", "int8"), ("float32", "float32")]:
        outcomes = []
        for here, there in [(source, target), (CPU, CPU)]:
            x = tz.transfer(values, tz.tensor(values.shape, had, "nhwc", ctx=here))
            y = tz.tensor((3, 3, 4, 5), wanted, "nchw", ctx=there)
            shuffle = tz.shuffler(x, y)
            calls = [
                tz.transformer(tz.view(x, 3), y),
                tz.batcher(x, y, 2),
                lambda s=shuffle: s([6, 1]),
            ]
            mx.random.seed(1)
            outcomes.append([*(call().copy() for call in calls), *shuffle.epoch()])
        for got, want in zip(*outcomes, strict=True):
            assert got.context == target
            assert_alike(got, want)


@check()
def exchanges_copy_or_refuse(rng):
    values = whole(rng, (300, 400), bound=200).asnumpy()
    x = mx.nd.from_numpy(values.copy()).as_in_context(GPU)
    assert x.__dlpack_device__() == (2, GPU.device_id)
    for refused in (x.__dlpack__, lambda: x.__dlpack__(dl_device=(1, 0), copy=False)):
        try:
            refused()
        except BufferError:
            continue
        raise AssertionError("a GPU's memory was exported")
    downloaded = mx.nd.from_dlpack(x.__dlpack__(dl_device=(1, 0)))
    unpickled, alias = pickle.loads(pickle.dumps(x, 5)), mx.nd.from_dlpack(x)
    assert (downloaded.context, unpickled.context, alias.context) == (CPU, GPU, GPU)
    for got in (x, downloaded, unpickled, alias):
        assert (np.asarray(got) == values).all()
    shared = np.asarray(downloaded)
    downloaded[:] = x * 2
    assert (shared == values * 2).all()
