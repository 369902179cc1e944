"""Order statistics, averages and interpolation."""

import math
from typing import Any, Literal

import numpy

from .._core import NDArray
from ..base import _ValueError
from . import _native
from ._arguments import (
    ArrayLike,
    Axes,
    DTypeLike,
    Out,
    Result,
    axes_of,
    only_if,
    takes_complex,
    write_out,
)
from ._conversion import array, as_operand, as_operands, cast
from ._creation import full_like
from ._dtypes import as_dtype, common_dtype, default_float, float_for, is_float
from ._fallback import needs_ndweave, tree_map
from ._native import ndarray, select
from ._shapes import size
from ._views import atleast_2d

__all__ = [
    "average",
    "corrcoef",
    "cov",
    "interp",
    "median",
    "percentile",
    "quantile",
]

_Method = Literal["linear", "lower", "higher", "nearest", "midpoint"]


def _quantile(
    a: ArrayLike, q: ArrayLike, axis: Axes, out: Out, method: str, keepdims: bool, is_median: bool
) -> ndarray:
    a, shares = as_operand(a), numpy.asarray(tree_map(NDArray.asnumpy, q))
    dtype = common_dtype(float_for(a.dtype), 0.0 if type(q) in (int, float) else as_operand(q))
    # NumPy's interpolation turns an infinity into NaN. Its median and a `q` of integers have none.
    keeps_infinities = is_median or shares.dtype.kind != "f" or _native.is_mxnet_dialect()
    listed = shares.astype(float).ravel().tolist()
    result = _native.quantiles(a, listed, axis, bool(keepdims), method, dtype, keeps_infinities)
    return write_out(_native.reshape(result, shares.shape + result.shape[1:]), out, "unsafe")


def _selects(a: ArrayLike, q: ArrayLike, *args: Any, **options: Any) -> bool:
    """Whether ndweave rounds as NumPy does, which in other dtypes has rules of its own."""
    if needs_ndweave(a, q, *args, **options):
        return True
    if len(args) > 1 or options.keys() - {"axis", "keepdims"} or type(a) is not ndarray:
        return False
    shares = numpy.asarray(q)
    is_usual = shares.ndim <= 1 and shares.size > 0 and shares.dtype in ("float64", "int64")
    return is_usual and a.dtype == "float64" and a.size > 0


@only_if(_selects)
def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: _Method = "linear",
    keepdims: bool = False,
) -> Result:
    """The value below which a share `q` lies, or NaN if there is one. The axes of `q` come first.

    Between two values, `method` is 'linear', 'lower', 'higher', 'nearest' or 'midpoint'. NumPy
    computes its other methods, with no gradient. `q` never gets one.

    >>> np.quantile([1, 2, 4], [0.25, 0.75])
    array([1.5, 3. ])
    """
    return _quantile(a, q, axis, out, method, keepdims, is_median=False)


@only_if(_selects)
def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: _Method = "linear",
    keepdims: bool = False,
) -> Result:
    """`quantile`, with `q` from 0 to 100.

    >>> print(np.percentile([1, 2, 4], 75))
    3.0
    """
    shares = q / 100 if type(q) in (int, float) else numpy.asarray(q) / 100
    shares = numpy.asarray(shares).tolist() if type(q) in (list, tuple) else shares
    return quantile(a, shares, axis, out, overwrite_input, method, keepdims)


@only_if(needs_ndweave)
def median(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Result:
    """The middle value, or the mean of the two in the middle, or NaN if there is one.

    >>> print(np.median([4, 1, 2, 9]))
    3.0
    """
    return _quantile(a, 0.5, axis, out, "linear", keepdims, is_median=True)


@takes_complex
@only_if(lambda a, *args, **options: size(a) or needs_ndweave(a, *args, **options))
def average(
    a: ArrayLike,
    axis: Axes = None,
    weights: ArrayLike = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Result | tuple[Result, Result]:
    """The weighted mean. With `returned`, it comes with the sum of the weights.

    >>> print(np.average([1, 5], weights=[3, 1]))
    2.0
    """
    a = as_operand(a)
    if weights is None:
        axes = axes_of("average", axis, a.ndim)
        result = a.mean(axes, keepdims=keepdims)
        count = math.prod(a.shape[at] for at in axes)
        return (result, full_like(result, count)) if returned else result
    result, total = _native.average(a, as_operands([a, weights])[1], axis, bool(keepdims))
    if total.context.device_type != "gpu" and not total.all():
        raise ZeroDivisionError("average: the weights add up to 0")
    return (result, total) if returned else result


def _is_unweighted(m: ArrayLike, y: ArrayLike = None, *args: Any, **options: Any) -> bool:
    """Whether there are observations, in floats and with no weights."""
    is_weighted = len(args) > 3 or options.keys() & {"fweights", "aweights"}
    is_whole = not is_float(as_dtype(options.get("dtype")))
    return bool(size(m) and not (is_weighted or is_whole)) or needs_ndweave(m, y, *args, **options)


def _variables(m: ArrayLike, y: ArrayLike, rowvar: bool, dtype: DTypeLike) -> ndarray:
    """The arguments of `cov` as one matrix, with a row for each variable."""
    given = as_operands([m] if y is None else [m, y])
    if any(it.ndim > 2 for it in given):
        raise _ValueError(f"cov: expected vectors or matrices, not {[it.shape for it in given]}")
    parts = [atleast_2d(it if rowvar else it.T) for it in given]
    if not len(parts[0]):
        # Where `m` has no variables, NumPy looks at neither `y` nor `dtype`.
        return cast(parts[0], default_float())
    rows = _native.concatenate(parts, 0)
    return cast(rows, common_dtype(rows, default_float()) if dtype is None else dtype)


@takes_complex
@only_if(_is_unweighted)
def cov(
    m: ArrayLike,
    y: ArrayLike = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike = None,
    aweights: ArrayLike = None,
    *,
    dtype: DTypeLike = None,
) -> ndarray:
    """The covariances of variables, which are the rows of `m` and `y`, or else their columns.

    `fweights` says how often each observation was made, and `aweights` how much it counts.

    >>> np.cov([[0, 1, 2], [2, 1, 0]]).tolist()
    [[1.0, -1.0], [-1.0, 1.0]]
    """
    rows = _variables(m, y, rowvar, dtype)
    ddof = int(not bias) if ddof is None else ddof
    if (fweights is None and aweights is None) or not len(rows):
        return _native.cov(rows, ddof).squeeze()
    counts, shares = (
        array(1 if it is None else it, rows.real.dtype, device=rows.context)
        for it in (fweights, aweights)
    )
    weights = counts * shares
    means, total = average(rows, 1, weights, True, keepdims=True)
    total = total[:1].real
    centred, freedom = rows - means, total - ddof * (weights * shares).sum() / total
    return as_operand((centred * weights) @ centred.conj().T / freedom.clip(0)).squeeze()


@takes_complex
@only_if(lambda x, y=None, rowvar=True, **options: _is_unweighted(x, y, **options))
def corrcoef(
    x: ArrayLike, y: ArrayLike = None, rowvar: bool = True, *, dtype: DTypeLike = None
) -> Result:
    """Pearson's correlations of the variables of `cov`.

    >>> np.corrcoef([0, 1, 2], [4, 2, 0]).tolist()
    [[1.0, -1.0], [-1.0, 1.0]]
    """
    return _native.corrcoef(_variables(x, y, rowvar, dtype)).squeeze()


@only_if(needs_ndweave)
def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike = None,
    right: ArrayLike = None,
    period: float | None = None,
) -> Result:
    """Linear interpolation between points whose `xp` ascend. Beyond them, `left` and `right`.

    With a `period`, the coordinates are angles, in any order.

    >>> np.interp([1.5, 9], [1, 2], [10, 20])
    array([15., 20.])
    """
    given = as_operands([x, xp, fp])
    x, xp, fp = (cast(it, common_dtype(default_float(), *given)) for it in given)
    if period is not None:
        return _native.interp_periodic(x, xp, fp, period)
    result = _native.interp(x, xp, fp)
    result = result if right is None else select(x > xp[-1], right, result)
    return result if left is None else select(x < xp[0], left, result)
