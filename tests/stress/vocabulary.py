"""The names that generated programs use. `LIBRARY=mxnet` runs them on real MXNet."""

import importlib
import math
import os
import warnings
from functools import cache

import numpy as np

__all__ = [
    "array",
    "backward",
    "differentiate",
    "inf",
    "mx",
    "nan",
    "nd",
    "np",
    "of_np",
    "tiled",
    "values",
]

mx = importlib.import_module(os.environ.get("LIBRARY", "ndweave"))
nd, inf, nan = mx.nd, math.inf, math.nan
warnings.simplefilter("ignore")

NOISE = np.random.RandomState(0).random_sample(1 << 19)


def noise_of(seed, shape):
    noise = NOISE[seed : seed + (size := math.prod(shape))]
    return noise.reshape(shape) if noise.size == size else np.resize(noise, shape)


def values(seed, shape, dtype="float32", low=-3, high=3, form="plain"):
    """NumPy values between the bounds, or ten times those for integers, changed to suit `form`."""
    dtype = np.dtype("float32" if dtype == "bfloat16" else dtype)
    noise = noise_of(seed, shape)
    x = np.asarray(low + (high - low) * noise)
    if form == "ties":
        x = np.asarray(np.rint(2 * x) / 2)
    elif form == "large" and dtype.kind == "f":
        x = np.asarray(x * (1e3 if dtype.itemsize == 2 else 10.0 ** (3 + seed % 9)))
    elif form == "holes":
        x = np.where(noise_of(seed + 1, shape) < 0.6, 0, x)
        x[1:2] = 0
    elif form == "regular" and x.ndim > 1:
        # Positive definite if square, and with singular values that are well apart.
        rows, columns = shape[-2:]
        x = (x + x.swapaxes(-1, -2)) / 2 if rows == columns else x
        x = x / max(rows, columns, 1) ** 0.5 + np.eye(rows, columns) * (3 + 2 * np.arange(columns))
    if dtype.kind == "b":
        return np.asarray(noise < 0.5)
    if dtype.kind != "f":
        x = np.asarray(abs(10 * x) if dtype.kind == "u" else 10 * x)
    x = x.astype(dtype)
    if form == "extreme":
        limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
        extremes = [0, 1, limits.max, limits.min]
        extremes += [-0.0, nan, inf, -inf, limits.tiny, -1] if dtype.kind == "f" else []
        spots = x.reshape(-1)[::3]
        spots[:] = np.array(extremes, dtype)[
            (noise_of(seed, spots.shape) * len(extremes)).astype(int)
        ]
    return x


def tiled(pattern, shape, dtype="float32"):
    """The pattern, repeated or cut along each axis to have this shape."""
    x = np.array(pattern)
    for axis, extent in enumerate(shape):
        x = x.take(np.arange(extent), axis, mode="wrap")
    return x.astype("float32" if dtype == "bfloat16" else dtype)


def array(x, dtype=None, stype="default", strides=None):
    result = nd.array(x, dtype=dtype or x.dtype)
    if strides is not None:
        return mx.tensor.transfer(result, mx.tensor.tensor(x.shape, dtype or x.dtype, strides))
    return result if stype == "default" else result.tostype(stype)


def operator_of_np(name):
    """One of the operators behind MXNet's `np`, as a function of the arrays of `nd`."""
    if mx.__name__ == "ndweave":
        return mx._table.OPERATORS[name]
    _, prefix, short = name.split("_", 2)
    function = getattr({"np": nd.np._op, "npi": nd.np._internal, "npx": nd.npx._op}[prefix], short)

    def call(*inputs, **attributes):
        with mx.np_shape(True):
            results = function(*(x.as_np_ndarray() for x in inputs), **attributes)
            return [y.as_nd_ndarray() for y in listed(results)]

    return call


class OperatorsOfNp:
    def __getattr__(self, name):
        return operator_of_np(name)


of_np = OperatorsOfNp()


def listed(results):
    return list(results) if isinstance(results, (list, tuple)) else [results]


@cache
def name_of(dtype):
    dtype = np.dtype(dtype)
    return dtype.names[0] if dtype.names else dtype.name


def is_float(x):
    return "float" in name_of(x.dtype)


def backward(heads, variables, training=False):
    """The gradient of each variable, for a fixed weighting of the heads."""
    heads = [y for y in heads if is_float(y) and y.size < NOISE.size]
    seeds = [array(values(7, y.shape, name_of(y.dtype), 0.5, 1.5), y.dtype) for y in heads]
    if heads:
        mx.autograd.backward(heads, seeds, train_mode=training)
    return [x.grad for x in variables]


def differentiate(function, *inputs):
    """The results of a call in training, and then the gradient of each input of floats."""
    inputs = [x.detach() for x in inputs]
    variables = [x for x in inputs if is_float(x)]
    for x in variables:
        mx.autograd.mark_variables([x], [nd.zeros(x.shape, dtype=x.dtype)])
    with mx.autograd.record():
        results = listed(function(*inputs))
    return results + backward(results, variables, training=True)


def observe(x):
    """The values, the dtype and the storage type of an array."""
    return x.asnumpy(), name_of(x.dtype), x.stype


def evaluate(expression, operands, outputs=()):
    """What an expression gives from new arrays, then what is in those named in `outputs`.

    `operands` has an observation for each name. The result is the message if there is an error.
    """
    try:
        scope = {name: array(*seen) for name, seen in operands.items()}
        results = listed(eval(expression, globals() | scope))
        return [observe(x) for x in results + [scope[name] for name in outputs]]
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def execute(lines):
    """Runs a program, and observes its `results`. An error gives its message instead."""
    scope = dict(globals(), sums=[])
    try:
        exec("\n".join(lines), scope)
        return [observe(x) for x in scope["sums"] + scope["results"]]
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    finally:
        mx.autograd.set_recording(False)
