"""The layers of neural networks, written in NumPy."""

import itertools
import math

import numpy as np


def taps(kernel, stride, dilate, windows):
    """Each position in the kernel, and the index of what it meets in all the windows."""
    for tap in itertools.product(*map(range, kernel)):
        axes = zip(tap, stride, dilate, windows, strict=True)
        yield (..., *tap), (..., *(slice(t * d, t * d + (n - 1) * s + 1, s) for t, s, d, n in axes))


def channelwise(vector, like):
    return vector.reshape(-1, *[1] * (like.ndim - 2))


def convolution(x, w, b, kernel, stride, dilate, pad, num_group, num_filter):
    x = np.pad(x, [(0, 0), (0, 0), *zip(pad, pad, strict=True)])
    windows = (np.array(x.shape[2:]) - np.subtract(kernel, 1) * dilate - 1) // stride + 1
    x = x.reshape(len(x), num_group, -1, *x.shape[2:])
    w = w.reshape(num_group, -1, *w.shape[1:])
    y = sum(
        np.einsum("ngc...,gfc->ngf...", x[met], w[tap])
        for tap, met in taps(kernel, stride, dilate, windows)
    ).reshape(len(x), num_filter, *windows)
    return y + channelwise(b, y)


def deconvolution(x, w, b, kernel, stride, dilate, pad, adj, num_group, num_filter):
    windows = x.shape[2:]
    whole = np.subtract(windows, 1) * stride + np.subtract(kernel, 1) * dilate + 1 + adj
    x, w = x.reshape(len(x), num_group, -1, *windows), w.reshape(num_group, -1, *w.shape[1:])
    y = np.zeros((len(x), num_group, w.shape[2], *whole))
    for tap, met in taps(kernel, stride, dilate, windows):
        y[met] += np.einsum("ngc...,gcf->ngf...", x, w[tap])
    y = y.reshape(len(x), num_filter, *whole)
    y = y[(..., *(slice(p, n - p) for p, n in zip(pad, whole, strict=True)))]
    return y + channelwise(b, y)


def pooling(x, kernel, stride, pad, pool_type, pooling_convention, count_include_pad, p_value):
    rounded = np.ceil if pooling_convention == "full" else np.floor
    room = np.array(x.shape[2:]) + 2 * np.array(pad) - kernel
    windows = rounded(room / stride).astype(int) + 1

    def gathered(x, padding):
        """NaN stands for a tap that does not count."""
        x = np.pad(x, [(0, 0), (0, 0), *zip(pad, pad, strict=True)], constant_values=padding)
        x = np.pad(x, [(0, 0), (0, 0), *((0, s) for s in stride)], constant_values=np.nan)
        return [x[met] for _, met in taps(kernel, stride, [1] * len(pad), windows)]

    return {
        "max": lambda: np.nanmax(gathered(x, np.nan), 0),
        "avg": lambda: np.nanmean(gathered(x, 0 if count_include_pad else np.nan), 0),
        "sum": lambda: np.nansum(gathered(x, 0), 0),
        "lp": lambda: np.nansum(gathered(x**p_value, 0), 0) ** (1 / p_value),
    }[pool_type]()


def widened(arrays):
    return [x.astype(float) for x in arrays]


def standard(x, axes, eps):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + eps)


def affine(x, gamma, beta):
    return x * channelwise(gamma, x) + channelwise(beta, x)


def grouped(x):
    return standard(x.reshape(len(x), 2, -1), 2, 1e-5).reshape(x.shape)


def local_response(x):
    squares = np.pad(x**2, [(0, 0), (1, 1), (0, 0), (0, 0)])
    return x / (2 + 0.1 * (squares[:, 2:] + squares[:, 1:-1] + squares[:, :-2])) ** 0.75


def unit(x, axes):
    return x / np.sqrt((x**2).sum(axes, keepdims=True) + 1e-10)


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def elu(x, depth):
    return np.where(x > 0, x, depth * np.expm1(x))


X, VECTOR = (3, 4, 20, 21), (4,)

# Each is a call on `x` and on its parameters `a` and `b`, their shapes, and the reference.
LAYERS = [
    (
        "FullyConnected(x[:, :, 0], a, b, num_hidden=5)",
        [(5, 84), (5,)],
        lambda x, a, b: x[:, :, 0].reshape(-1, 84) @ a.T + b,
    ),
    (
        "FullyConnected(x, a, num_hidden=5, no_bias=True, flatten=False)",
        [(5, 21)],
        lambda x, a: x @ a.T,
    ),
    (
        "Convolution(x, a, b, kernel=(2, 2), num_filter=3)",
        [(3, 4, 2, 2), (3,)],
        lambda *x: convolution(*x, (2, 2), (1, 1), (1, 1), (0, 0), 1, 3),
    ),
    (
        "Deconvolution(x, a, b, kernel=(2, 2), num_filter=3, no_bias=False)",
        [(4, 3, 2, 2), (3,)],
        lambda *x: deconvolution(*x, (2, 2), (1, 1), (1, 1), (0, 0), (0, 0), 1, 3),
    ),
    (
        "Pooling(x, kernel=(2, 1), stride=(2, 1))",
        [],
        lambda x: np.maximum(x[:, :, ::2], x[:, :, 1::2]),
    ),
    ("Pooling(x, global_pool=True, pool_type='avg')", [], lambda x: x.mean((2, 3), keepdims=True)),
    (
        "BatchNorm(x, a, b, a.zeros_like(), a.ones_like(), fix_gamma=False)",
        [VECTOR] * 2,
        lambda x, a, b: affine(standard(x, (0, 2, 3), 1e-3), a, b),
    ),
    (
        "BatchNorm(x, a, b, a.zeros_like(), a.ones_like(), axis=-1)",
        [(21,)] * 2,
        lambda x, a, b: standard(x, (0, 1, 2), 1e-3) + b,
    ),
    (
        "BatchNorm(x, a, b, b, a.abs(), 1, fix_gamma=False, use_global_stats=True)",
        [VECTOR] * 2,
        lambda x, a, b: affine(x - channelwise(b, x), a / np.sqrt(abs(a) + 1), b),
    ),
    ("LayerNorm(x, a, b)", [(21,)] * 2, lambda x, a, b: standard(x, 3, 1e-5) * a + b),
    (
        "LayerNorm(x, a, b, axis=1, eps=0.5)",
        [VECTOR] * 2,
        lambda x, a, b: affine(standard(x, 1, 0.5), a, b),
    ),
    (
        "InstanceNorm(x, a, b)",
        [VECTOR] * 2,
        lambda x, a, b: affine(standard(x, (2, 3), 1e-3), a, b),
    ),
    ("GroupNorm(x, a, b, num_groups=2)", [VECTOR] * 2, lambda x, a, b: affine(grouped(x), a, b)),
    (
        "GroupNorm(x, a, b, num_groups=2)",
        [(2,)] * 2,
        lambda x, a, b: affine(grouped(x), a.repeat(2), b.repeat(2)),
    ),
    ("L2Normalization(x)", [], lambda x: unit(x, (1, 2, 3))),
    ("L2Normalization(x, mode='channel')", [], lambda x: unit(x, 1)),
    ("L2Normalization(x, mode='spatial')", [], lambda x: unit(x, (2, 3))),
    ("LRN(x, nsize=3, alpha=0.3)", [], local_response),
    ("Activation(x, 'relu')", [], lambda x: np.maximum(x, 0)),
    ("Activation(x, 'sigmoid')", [], lambda x: 1 / (1 + np.exp(-x))),
    ("Activation(x, 'tanh')", [], np.tanh),
    ("Activation(x * 128, 'softrelu')", [], lambda x: np.logaddexp(0, x * 128)),
    ("Activation(x, 'softsign')", [], lambda x: x / (1 + abs(x))),
    ("LeakyReLU(x)", [], lambda x: np.maximum(x, x / 4)),
    ("LeakyReLU(x, a, 'prelu')", [VECTOR], lambda x, a: np.where(x > 0, x, x * channelwise(a, x))),
    ("LeakyReLU(x, act_type='elu', slope=2)", [], lambda x: elu(x, 2)),
    (
        "LeakyReLU(x, act_type='selu')",
        [],
        lambda x: 1.0507009873554805 * elu(x, 1.6732632423543772),
    ),
    (
        "LeakyReLU(x, act_type='gelu')",
        [],
        lambda x: x / 2 * np.frompyfunc(math.erfc, 1, 1)(-x / 2**0.5),
    ),
    ("Dropout(x, p=0)", [], lambda x: x),
    ("SoftmaxActivation(x)", [], lambda x: softmax(x, -1)),
    ("SoftmaxActivation(x, 'channel')", [], lambda x: softmax(x, 1)),
    ("softmin(x, axis=2)", [], lambda x: softmax(-x, 2)),
    ("SoftmaxOutput(x, x[:, 0], multi_output=True)", [], lambda x: softmax(x, 1)),
    ("SoftmaxOutput(x, x[..., 0], preserve_shape=True)", [], lambda x: softmax(x, -1)),
    ("LogisticRegressionOutput(x, x)", [], lambda x: 1 / (1 + np.exp(-x))),
    ("MakeLoss(x, grad_scale=2, normalization='valid')", [], lambda x: x),
]
