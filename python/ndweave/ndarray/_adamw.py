"""The functions of `nd.contrib` that are written in Python."""

from .._core import NDArray
from . import _internal
from ._creation import full


def _factor(rescale_grad: NDArray | float, weight: NDArray) -> NDArray:
    if isinstance(rescale_grad, NDArray):
        return rescale_grad.as_in_context(weight.context)
    return full(1, rescale_grad, ctx=weight.context)


def adamw_update(
    weight: NDArray,
    grad: NDArray,
    mean: NDArray,
    var: NDArray,
    rescale_grad: NDArray | float,
    lr: float,
    eta: float,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    wd: float = 0,
    clip_gradient: float = -1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`weight - eta * (lr * mean / (sqrt(var) + epsilon) + wd * weight)`, after Adam's change to
    `mean` and `var` in place. If `rescale_grad` is zero, infinite or NaN, nothing changes.

    >>> w, mean, var = nd.array([1, 2]), nd.zeros(2), nd.zeros(2)
    >>> nd.contrib.adamw_update(w, w, mean, var, 1, lr=0.5, eta=1, beta1=0, beta2=0).tolist()
    [0.5, 1.5]
    """
    arrays = weight, grad, mean, var, _factor(rescale_grad, weight)
    return _internal._adamw_update(*arrays, lr, beta1, beta2, epsilon, wd, eta, clip_gradient, out)


def mp_adamw_update(
    weight: NDArray,
    grad: NDArray,
    mean: NDArray,
    var: NDArray,
    weight32: NDArray,
    rescale_grad: NDArray | float,
    lr: float,
    eta: float,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    wd: float = 0,
    clip_gradient: float = -1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`adamw_update` of `weight32` in place, returned in the dtype of `weight`.

    >>> w, mean, var = nd.array([1, 2]), nd.zeros(2), nd.zeros(2)
    >>> half = w.astype("float16")
    >>> _ = nd.contrib.mp_adamw_update(half, half, mean, var, w, 1, 0.5, 1, 0, 0, out=half)
    >>> half.tolist(), w.tolist()
    ([0.5, 1.5], [0.5, 1.5])
    """
    arrays = weight, grad, mean, var, weight32, _factor(rescale_grad, weight)
    numbers = lr, beta1, beta2, epsilon, wd, eta, clip_gradient
    return _internal._mp_adamw_update(*arrays, *numbers, out)
