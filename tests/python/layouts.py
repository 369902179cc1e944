"""Arrays in layouts other than row-major, and NumPy's account of a transfer."""

import numpy as np
from ndweave import tensor as tz


def strides_in(shape, order, gaps=None):
    """Strides with the axes in `order`, outermost first, and `gaps[axis]` more than each needs."""
    strides, step = [0] * len(shape), 1
    for axis in reversed(order):
        strides[axis] = step + (0 if gaps is None else int(gaps[axis]))
        step = strides[axis] * max(shape[axis], 1)
    return tuple(strides)


def channels_last(rng, shape):
    axes = list(range(len(shape)))
    return strides_in(shape, axes[:1] + axes[2:] + axes[1:2])


def permuted(rng, shape):
    order = rng.permutation(len(shape)).tolist()
    return strides_in(shape, order[::-1] if order == sorted(order) else order)


def gapped(rng, shape):
    return strides_in(shape, rng.permutation(len(shape)), rng.integers(1, 3, len(shape)))


def row_major(rng, shape):
    return strides_in(shape, range(len(shape)))


OTHER_LAYOUTS = [channels_last, permuted, gapped]


def any_layout(rng, shape):
    return [row_major, *OTHER_LAYOUTS][rng.integers(4)](rng, shape)


def laid_out(values, strides, **options):
    return tz.transfer(values, tz.tensor(values.shape, values.dtype, strides, **options))


def converted(values, dtype):
    """What a transfer makes of the values: integers are rounded to even, and saturate."""
    if np.dtype(dtype).kind not in "iu":
        with np.errstate(over="ignore"):
            return values.astype(dtype)
    least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
    if values.dtype.kind == "f":
        values = np.rint(np.nan_to_num(values.astype(np.float64), posinf=1e30, neginf=-1e30))
    exact = [min(max(int(value), least), greatest) for value in values.ravel().tolist()]
    return np.array(exact, dtype).reshape(values.shape)
