"""The functions of `nd.contrib` that update lists of weights."""

from collections.abc import Sequence
from typing import Any

from .._core import NDArray
from ..base import _ValueError
from . import _internal
from ._adamw import _factor

_Arrays = Sequence[NDArray]
_Numbers = Sequence[float]


def _interleaved(*lists: _Arrays) -> list[NDArray]:
    lengths = [len(arrays) for arrays in lists]
    if len(set(lengths)) > 1 or not lengths[0]:
        raise _ValueError(f"each list needs an array for each weight, but they have {lengths}")
    return [array for arrays in zip(*lists, strict=True) for array in arrays]


def multi_adamw_update(
    weights: _Arrays,
    grads: _Arrays,
    mean: _Arrays,
    var: _Arrays,
    rescale_grad: NDArray | float,
    lrs: _Numbers,
    wds: _Numbers,
    etas: _Numbers,
    out: _Arrays | None = None,
    name: str | None = None,
    size: int = 0,
    **kwargs: Any,
) -> Any:
    """`adamw_update` of each of the weights, with its own rate, decay and `eta`.

    >>> w, mean, var = [nd.array([1, 2])], [nd.zeros(2)], [nd.zeros(2)]
    >>> update = nd.contrib.multi_adamw_update
    >>> update(w, w, mean, var, 1, [0.5], [0], [1], beta1=0, beta2=0).tolist()
    [0.5, 1.5]
    """
    arrays = [*_interleaved(weights, grads, mean, var), _factor(rescale_grad, weights[0])]
    kwargs |= {"lrs": lrs, "wds": wds, "etas": etas, "num_weights": size or len(weights)}
    return _internal._multi_adamw_update(*arrays, out=out, **kwargs)


def multi_mp_adamw_update(
    weights: _Arrays,
    grads: _Arrays,
    mean: _Arrays,
    var: _Arrays,
    weights32: _Arrays,
    rescale_grad: NDArray | float,
    lrs: _Numbers,
    wds: _Numbers,
    etas: _Numbers,
    out: _Arrays | None = None,
    name: str | None = None,
    size: int = 0,
    **kwargs: Any,
) -> Any:
    """`multi_adamw_update` of `weights32` in place, returned in the dtypes of `weights`."""
    arrays = [
        *_interleaved(weights, grads, mean, var, weights32),
        _factor(rescale_grad, weights[0]),
    ]
    kwargs |= {"lrs": lrs, "wds": wds, "etas": etas, "num_weights": size or len(weights)}
    return _internal._multi_mp_adamw_update(*arrays, out=out, **kwargs)


def multi_lamb_update(
    weights: _Arrays,
    grads: _Arrays,
    mean: _Arrays,
    var: _Arrays,
    step_count: Sequence[int],
    lrs: _Numbers,
    wds: _Numbers,
    out: _Arrays | None = None,
    num_tensors: int = 0,
    **kwargs: Any,
) -> Any:
    """Both phases of `lamb_update` for each of the weights, with its own step, rate and decay.

    >>> w, mean, var = [nd.array([4, 4])], [nd.zeros(2)], [nd.zeros(2)]
    >>> nd.contrib.multi_lamb_update(w, w, mean, var, [1], [0.5], [0]).tolist()
    [2.0, 2.0]
    """
    arrays = _interleaved(weights, grads, mean, var)
    kwargs |= {"learning_rates": lrs, "wds": wds, "num_tensors": num_tensors or len(weights)}
    return _internal._multi_lamb_update(*arrays, step_count=step_count, out=out, **kwargs)


def multi_mp_lamb_update(
    weights: _Arrays,
    grads: _Arrays,
    mean: _Arrays,
    var: _Arrays,
    weights32: _Arrays,
    step_count: Sequence[int],
    lrs: _Numbers,
    wds: _Numbers,
    out: _Arrays | None = None,
    num_tensors: int = 0,
    **kwargs: Any,
) -> Any:
    """`multi_lamb_update` of `weights32` in place, returned in the dtypes of `weights`."""
    arrays = _interleaved(weights, grads, mean, var, weights32)
    kwargs |= {"learning_rates": lrs, "wds": wds, "num_tensors": num_tensors or len(weights)}
    return _internal._multi_mp_lamb_update(*arrays, step_count=step_count, out=out, **kwargs)
