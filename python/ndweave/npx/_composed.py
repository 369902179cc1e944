"""Activations, a normalisation and a loss that MXNet lacks. As plain array code, they fuse.

All but the loss also take the symbols of `sym.np`, and are in `sym.npx`.
"""

import math
import sys
from typing import Any, Literal

from .. import np
from .._core import NDArray
from ..base import _IndexError, _TypeError, _ValueError
from ..np._arguments import ArrayLike, Ints, Result
from ..np._dtypes import as_dtype
from . import _layers

__all__ = ["cross_entropy", "gelu", "logsumexp", "rms_norm", "silu"]


def _is_symbol(x: object) -> bool:
    symbol = sys.modules.get("ndweave.symbol")
    return symbol is not None and isinstance(x, symbol.Symbol)


def _operand(function: str, x: Any) -> tuple[Any, Any, Any]:
    """The operand as floats of NumPy's dialect, with the `np` and the `npx` that take it."""
    if _is_symbol(x):
        from .. import symbol

        return x.as_np_ndarray(), symbol.np, symbol.npx
    array = x.as_np_ndarray() if isinstance(x, NDArray) else np.array(x)
    if not isinstance(array, NDArray) or array.dtype.kind == "c":
        raise _TypeError(f"{function}: expected real numbers, not {array.dtype}")
    array = array.astype(as_dtype(None)) if array.dtype.kind in "biu" else array
    return array, np, _layers


def _widened(x: Any) -> Any:
    """16-bit floats overflow in a square, and lose the small terms of a sum."""
    return x.astype("float32") if isinstance(x, NDArray) and x.dtype.itemsize < 4 else x


def _narrowed(result: Any, like: Any) -> Any:
    return result.astype(like.dtype, copy=False) if isinstance(like, NDArray) else result


def gelu(data: ArrayLike, approximate: Literal["none", "tanh"] = "none") -> np.ndarray:
    """`data` times the normal distribution's cumulative probability there, or its 'tanh' form.

    >>> npx.gelu(np.array([-1.0, 0.0, 1.0])).round(3)
    array([-0.159,  0.   ,  0.841])
    """
    x, _, npx = _operand("gelu", data)
    if approximate == "none":
        result: np.ndarray = npx.leaky_relu(x, act_type="gelu")
    elif approximate == "tanh":
        wide = _widened(x)
        # This is (1 + tanh(z)) / 2, without the loss of digits where `z` is very negative.
        twice = wide * (1 + 0.044715 * wide * wide) * (2 * math.sqrt(2 / math.pi))
        result = _narrowed(wide * npx.sigmoid(twice), x)
    else:
        raise _ValueError(f"gelu: `approximate` must be 'none' or 'tanh', not {approximate!r}")
    return result


def silu(data: ArrayLike) -> np.ndarray:
    """`data * sigmoid(data)`, which is also called swish.

    >>> npx.silu(np.array([-1.0, 0.0, 1.0])).round(3)
    array([-0.269,  0.   ,  0.731])
    """
    x, _, npx = _operand("silu", data)
    wide = _widened(x)
    result: np.ndarray = _narrowed(wide * npx.sigmoid(wide), x)
    return result


def rms_norm(
    data: ArrayLike, gamma: ArrayLike = None, axis: int = -1, eps: float = 1e-5
) -> np.ndarray:
    """`data / sqrt(mean(data**2) + eps)` along an axis, times a `gamma` for each place on it.

    >>> npx.rms_norm(np.array([[0.0, 0.0, 0.0, 8.0]]), np.full(4, 3.0), eps=0)
    array([[0., 0., 0., 6.]])
    """
    x, xp, npx = _operand("rms_norm", data)
    if gamma is not None:
        gamma = _operand("rms_norm", gamma)[0]
    if isinstance(x, NDArray):
        if not -x.ndim <= axis < x.ndim or (gamma is not None and gamma.shape != (x.shape[axis],)):
            raise _ValueError(
                f"rms_norm: `gamma` must be a vector as long as axis {axis} of `data`, but the "
                f"shapes are {getattr(gamma, 'shape', None)} and {x.shape}"
            )
        if x.size == 0:
            return _narrowed(x * 1, x)  # type: ignore[no-any-return]
    wide = _widened(x if axis == -1 else xp.swapaxes(x, axis, -1))
    # Large values are scaled down first, so that their squares cannot overflow.
    scale = npx.stop_gradient(xp.maximum(xp.max(xp.abs(wide), axis=-1, keepdims=True), 1.0))
    scaled = wide / scale
    unit = scaled / xp.sqrt(xp.mean(scaled * scaled, axis=-1, keepdims=True) + eps / scale / scale)
    unit = _narrowed(unit if gamma is None else unit * gamma, x)
    result: np.ndarray = unit if axis == -1 else xp.swapaxes(unit, axis, -1)
    return result


def logsumexp(a: ArrayLike, axis: Ints | None = None, keepdims: bool = False) -> Result:
    """`log(sum(exp(a)))` over some axes or all of them, without overflow.

    >>> npx.logsumexp(np.array([[1000.0, 1000.0], [0.0, -np.inf]]), axis=1).round(3)
    array([1000.693,    0.   ])
    """
    x, xp, npx = _operand("logsumexp", a)
    wide, shift = _widened(x), 0.0
    if isinstance(x, NDArray) and x.ndim == 0 and axis is None:
        return xp.sum(x)  # type: ignore[no-any-return]
    if not isinstance(x, NDArray) or x.size:
        greatest = npx.stop_gradient(xp.max(wide, axis=axis, keepdims=True))
        shift = xp.where(xp.isfinite(greatest), greatest, 0.0)
    kept = _narrowed(xp.log(xp.sum(xp.exp(wide - shift), axis=axis, keepdims=True)) + shift, x)
    # The sum of one term drops the axes, and gives a scalar where NumPy would.
    result: Result = kept if keepdims else xp.sum(kept, axis=axis)
    return result


def _losses_of_classes(
    logarithms: Any, classes: Any, axis: int, ignore_index: int | None
) -> tuple[Any, Any]:
    """The loss at each place, and which places count if some are ignored."""
    count, is_counted = logarithms.shape[axis], None
    if ignore_index is not None:
        is_counted = classes != ignore_index
        classes = np.where(is_counted, classes, 0)
    is_valid = (classes >= 0) & (classes < count) & (classes == np.floor(classes))
    if not np.all(is_valid):
        found = np.ravel(classes)[~np.ravel(is_valid)][0].item()
        raise _IndexError(
            f"cross_entropy: `target` has {found}, but the classes are 0 to {count - 1}; to leave "
            "a value out, pass it as `ignore_index`"
        )
    return -_layers.pick(logarithms, np.asarray(classes), axis, mode="clip"), is_counted


def cross_entropy(
    logits: ArrayLike,
    target: ArrayLike,
    axis: int = -1,
    reduction: Literal["mean", "sum", "none"] = "mean",
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
) -> Result:
    """The cross-entropy of the softmax of `logits` along `axis`, against classes or probabilities.

    `target` has class numbers in the shape of `logits` without that axis, or probabilities in the
    whole shape. A class that equals `ignore_index` adds nothing, and does not count in the mean,
    which is 0 if nothing does. `label_smoothing` of the target is spread evenly over all classes.

    >>> logits = np.array([[0.0, 100.0], [0.0, 100.0]])
    >>> float(npx.cross_entropy(logits, np.array([0, 1])))
    50.0
    >>> npx.cross_entropy(logits, np.array([0, -1]), reduction="none", ignore_index=-1)
    array([100.,   0.])
    """
    if reduction not in ("mean", "sum", "none") or not 0 <= label_smoothing <= 1:
        raise _ValueError(
            "cross_entropy: `reduction` must be 'mean', 'sum' or 'none', and `label_smoothing` "
            f"from 0 to 1, not {reduction!r} and {label_smoothing}"
        )
    if _is_symbol(logits):
        raise _TypeError("cross_entropy: it takes arrays; for symbols, use gluon.loss")
    x, _, npx = _operand("cross_entropy", logits)
    wanted = (
        target.as_np_ndarray() if isinstance(target, NDArray) else np.array(target, device=x.device)
    )
    logarithms, is_counted = npx.log_softmax(_widened(x), axis=axis), None
    places = tuple(it for at, it in enumerate(x.shape) if at != axis % x.ndim)
    if wanted.shape == places:
        losses, is_counted = _losses_of_classes(logarithms, wanted, axis, ignore_index)
    elif wanted.shape == x.shape and ignore_index is None:
        # A class that is masked with -inf costs nothing while its probability is 0.
        terms = np.where((wanted == 0) & np.isinf(logarithms), 0.0, logarithms)
        losses = -np.sum(terms * wanted.astype(terms.dtype), axis=axis)
    else:
        raise _ValueError(
            f"cross_entropy: `target` must have classes in the shape {places}, or without "
            f"`ignore_index` probabilities in the shape {x.shape}, not the shape {wanted.shape}"
        )
    if label_smoothing:
        losses = (1 - label_smoothing) * losses - label_smoothing * np.mean(logarithms, axis=axis)
    count: Any = max(math.prod(places), 1)
    if is_counted is not None:
        losses = np.where(is_counted, losses, 0.0)
        count = np.maximum(np.sum(is_counted), 1).astype(losses.dtype)
    if reduction != "none":
        losses = np.sum(losses) / count if reduction == "mean" else np.sum(losses)
    result: Result = _narrowed(losses, x)
    return result
