"""MXNet's additions to `np.random`. They draw on the counter-based generator of `nd.random`."""

from typing import Any

from .. import np
from ..base import _ValueError
from ..np._arguments import ArrayLike, DTypeLike, Ints, Out, integers, write_out
from ..np._dtypes import as_dtype
from ..np._generator import shared
from ..random import seed

__all__ = ["bernoulli", "normal_n", "seed", "uniform_n"]


def bernoulli(
    prob: ArrayLike = None,
    logit: ArrayLike = None,
    size: Ints | None = None,
    dtype: DTypeLike = None,
    ctx: Any = None,
    out: Out = None,
) -> np.ndarray:
    """1 with a probability, or with the sigmoid of a logit, and otherwise 0.

    >>> npx.random.bernoulli(np.array([0.0, 1.0]))
    array([0., 1.])
    """
    if (prob is None) == (logit is None):
        raise _ValueError("bernoulli: give either `prob` or `logit`")
    chance = np.asarray(prob if logit is None else 1 / (1 + np.exp(np.negative(logit))), device=ctx)
    draws = shared.random(chance.shape if size is None else size, device=chance.device)
    return write_out(np.asarray(draws < chance, as_dtype(dtype)), out)


def _size(batch_shape: Ints | None, *parameters: ArrayLike) -> tuple[int, ...]:
    batch = () if batch_shape is None else integers(batch_shape)
    return batch + np.broadcast_shapes(*map(np.shape, parameters))


def uniform_n(
    low: ArrayLike = 0.0, high: ArrayLike = 1.0, batch_shape: Ints | None = None, **options: Any
) -> np.ndarray:
    """Uniform values, with `batch_shape` before the shape of the parameters.

    >>> npx.random.uniform_n(np.zeros(3), 1, 2).shape
    (2, 3)
    """
    return shared.uniform(low, high, _size(batch_shape, low, high), **options)


def normal_n(
    loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, batch_shape: Ints | None = None, **options: Any
) -> np.ndarray:
    """Normal values, with `batch_shape` before the shape of the parameters.

    >>> npx.random.normal_n(np.zeros(3), 1, 2).shape
    (2, 3)
    """
    return shared.normal(loc, scale, _size(batch_shape, loc, scale), **options)
