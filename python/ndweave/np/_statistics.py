"""Order statistics, averages, counts and interpolation."""

import math
from typing import Any, Literal

import numpy

from .._core import NDArray
from ..base import _TypeError, _ValueError
from . import _native
from ._arguments import (
    Axes,
    DTypeLike,
    Like,
    Out,
    Result,
    axes_of,
    deliver,
    only_if,
    pair_of,
)
from ._conversion import array, cast, converted, together
from ._creation import full_like, linspace, ones_like, zeros_like
from ._dtypes import as_dtype, common_dtype, default_float, float_for, is_float
from ._host import mapped, needs_ndweave
from ._native import ndarray, select
from ._shapes import size
from ._sorting import searchsorted, sort
from ._ufuncs import isnan, sqrt
from ._views import atleast_2d, broadcast_to, diagonal, expand_dims, moveaxis

__all__ = [
    "average",
    "bincount",
    "corrcoef",
    "cov",
    "histogram",
    "interp",
    "median",
    "percentile",
    "quantile",
]

_Method = Literal["linear", "lower", "higher", "nearest", "midpoint"]
# Each takes a position among the sorted values to those on either side of the quantile.
_METHODS: dict[str, Any] = {
    "linear": lambda at: at,
    "lower": numpy.floor,
    "higher": numpy.ceil,
    "nearest": numpy.rint,
    "midpoint": lambda at: (numpy.floor(at) + numpy.ceil(at)) / 2,
}


@only_if(needs_ndweave)
def quantile(
    a: Like,
    q: Like,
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
    a, shares = converted(a), numpy.asarray(mapped(NDArray.asnumpy, q), float)
    if not ((shares >= 0) & (shares <= 1)).all():
        raise _ValueError(f"quantile: the shares must be from 0 to 1, not {shares}")
    axes = axes_of("quantile", axis, a.ndim)
    kept = [n for at, n in enumerate(a.shape) if at not in axes]
    count, dtype = math.prod(a.shape[at] for at in axes), a.dtype
    if method in ("linear", "midpoint") or not count:
        dtype = common_dtype(float_for(dtype), 0.0 if type(q) in (int, float) else converted(q))
    if count:
        lines = moveaxis(a, axes, range(-len(axes), 0)).reshape(*kept, count)
        ordered = moveaxis(cast(sort(lines), dtype), -1, 0)
        result = _between(ordered, _METHODS[method](shares * (count - 1)))
    else:
        result = full_like(a, math.nan, dtype, shape=(*shares.shape, *kept))
    return deliver(
        expand_dims(result, [shares.ndim + at for at in axes]) if keepdims else result,
        out,
        "unsafe",
    )


def _between(ordered: ndarray, positions: Any) -> ndarray:
    """The values at positions along the first axis, which may have fractions."""
    low, high = (ordered[side(positions).astype(int)] for side in (numpy.floor, numpy.ceil))
    if not is_float(ordered.dtype):
        return low
    fractions = numpy.reshape(positions % 1, numpy.shape(positions) + (1,) * (ordered.ndim - 1))
    share = array(fractions, ordered.dtype, device=ordered.context)
    # Starting from the nearer value keeps the result between the two, and exact at either.
    result = select(share < 0.5, low + (high - low) * share, high - (high - low) * (1 - share))
    result = select(isnan(result), low * (1 - share) + high * share, result)
    return select(isnan(ordered[-1]), math.nan, select(low == high, low, result))


@only_if(needs_ndweave)
def percentile(
    a: Like,
    q: Like,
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
    a: Like,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Result:
    """The middle value, or the mean of the two in the middle, or NaN if there is one.

    >>> print(np.median([4, 1, 2, 9]))
    3.0
    """
    return quantile(a, 0.5, axis, out, keepdims=keepdims)


def average(
    a: Like,
    axis: Axes = None,
    weights: Like = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Result | tuple[Result, Result]:
    """The weighted mean. With `returned`, it comes with the sum of the weights.

    >>> print(np.average([1, 5], weights=[3, 1]))
    2.0
    """
    a = converted(a)
    axes = axes_of("average", axis, a.ndim)
    if weights is None:
        result = a.mean(axes, keepdims=keepdims)
        return (
            (result, full_like(result, math.prod(a.shape[at] for at in axes)))
            if returned
            else result
        )
    weights = together([a, weights])[1]
    if weights.shape != a.shape:
        if axis is None:
            raise _TypeError(f"average: weights of the shape {weights.shape} need an `axis`")
        if weights.shape != tuple(a.shape[at] for at in axes):
            shapes = (
                f"weights of the shape {weights.shape} fit neither {a.shape} nor its axes {axis}"
            )
            raise _ValueError(f"average: {shapes}")
        weights = moveaxis(weights[(..., *[None] * (a.ndim - len(axes)))], range(len(axes)), axes)
    weights = broadcast_to(cast(weights, common_dtype(float_for(a.dtype), weights)), a.shape)
    total = weights.sum(axes, keepdims=keepdims)
    if total.context.device_type != "gpu" and not total.all():
        raise ZeroDivisionError("average: the weights add up to 0")
    result = (a * weights).sum(axes, keepdims=keepdims) / total
    return (result, total) if returned else result


def _is_usual(m: Like, y: Like = None, *args: Any, **options: Any) -> bool:
    """Whether there are observations, in floats and with no weights."""
    is_weighted = len(args) > 3 or options.keys() & {"fweights", "aweights"}
    is_whole = not is_float(as_dtype(options.get("dtype")))
    return bool(size(m) and not (is_weighted or is_whole)) or needs_ndweave(m, y, *args, **options)


@only_if(_is_usual)
def cov(
    m: Like,
    y: Like = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Like = None,
    aweights: Like = None,
    *,
    dtype: DTypeLike = None,
) -> ndarray:
    """The covariances of variables, which are the rows of `m` and `y`, or else their columns.

    `fweights` says how often each observation was made, and `aweights` how much it counts.

    >>> np.cov([[0, 1, 2], [2, 1, 0]]).tolist()
    [[1.0, -1.0], [-1.0, 1.0]]
    """
    given = together([m] if y is None else [m, y])
    if any(it.ndim > 2 for it in given):
        raise _ValueError(f"cov: expected vectors or matrices, not {[it.shape for it in given]}")
    rows = _native.concatenate([atleast_2d(it if rowvar else it.T) for it in given], 0)
    rows = cast(rows, common_dtype(rows, default_float()) if dtype is None else dtype)
    ddof = int(not bias) if ddof is None else ddof
    if fweights is None and aweights is None:
        centred = rows - rows.mean(1, keepdims=True)
        return (centred @ centred.T / max(rows.shape[1] - ddof, 0)).squeeze()
    counts, shares = (
        array(1 if it is None else it, rows.dtype, device=rows.context)
        for it in (fweights, aweights)
    )
    weights = counts * shares
    means, total = average(rows, 1, weights, True, keepdims=True)
    centred, freedom = rows - means, total[:1] - ddof * (weights * shares).sum() / total[:1]
    return converted((centred * weights) @ centred.T / freedom.clip(0)).squeeze()


@only_if(lambda x, y=None, rowvar=True, **options: _is_usual(x, y, **options))
def corrcoef(x: Like, y: Like = None, rowvar: bool = True, *, dtype: DTypeLike = None) -> Result:
    """Pearson's correlations of the variables of `cov`.

    >>> np.corrcoef([0, 1, 2], [4, 2, 0]).tolist()
    [[1.0, -1.0], [-1.0, 1.0]]
    """
    covariances = cov(x, y, rowvar, dtype=dtype)
    if not covariances.ndim:
        return covariances / covariances
    deviations = sqrt(diagonal(covariances))
    return (covariances / deviations[:, None] / deviations).clip(-1, 1)


def _tally(bins: ndarray, weights: ndarray | None, count: int) -> ndarray:
    """The weight in each bin, in a dtype that holds any count exactly."""
    totals = zeros_like(bins, "float64", shape=count)
    _native.add_at(totals, [bins], ones_like(totals, shape=()) if weights is None else weights)
    return totals


def _counts_here(x: Like, *args: Any, **options: Any) -> bool:
    """Given the greatest int64, NumPy's own length overflows, and it writes out of bounds."""
    is_wide = type(x) is ndarray and x.dtype == "int64" and x.size > 0
    return needs_ndweave(x, *args, **options) or (is_wide and int(x.max()) == 2**63 - 1)


@only_if(_counts_here)
def bincount(x: Like, /, weights: Like = None, minlength: int = 0) -> ndarray:
    """How often each integer from 0 occurs, or its total weight. It waits for the greatest.

    >>> np.bincount([0, 2, 2])
    array([1, 0, 2])
    """
    x, *given = together([x] if weights is None else [x, weights])
    if x.size and x.dtype.kind not in "biu":
        raise _TypeError(f"bincount: the values must be integers, not {x.dtype}")
    if x.ndim != 1 or any(it.shape != x.shape for it in given):
        shapes = " and ".join(str(it.shape) for it in (x, *given))
        raise _ValueError(f"bincount: expected a vector, and a weight for each value, not {shapes}")
    least, most = (x.min(), x.max()) if x.size else (0, -1)
    if min(int(least), minlength) < 0:
        raise _ValueError(
            f"bincount: the least value, {least}, and `minlength`, {minlength}, must be 0 or more"
        )
    totals = _tally(x, given[0] if given else None, max(int(most) + 1, minlength))
    return cast(totals, common_dtype(given[0], default_float()) if given else "int64")


def _edges(a: ndarray, bins: Like, ends: Any) -> ndarray:
    if isinstance(bins, str):
        return array(numpy.histogram_bin_edges(a.asnumpy(), bins, ends), device=a.context)
    if numpy.ndim(bins):
        edges = together([a, bins])[1]
        if edges.ndim != 1 or not edges.size or (edges[:-1] > edges[1:]).any():
            raise _ValueError(f"histogram: the edges must be an ascending vector, not {edges}")
        return edges
    if ends is None:
        ends = (a.min(), a.max()) if a.size else (0, 1)
    low, high = map(float, pair_of("histogram", "range", ends))
    if bins < 1 or not -math.inf < low <= high < math.inf:
        raise _ValueError(
            f"histogram: cannot make {bins} bins from {low} to {high}; give a finite `range` "
            "and at least one bin"
        )
    low, high = (low - 0.5, high + 0.5) if low == high else (low, high)
    return converted(linspace(low, high, bins + 1, dtype=float_for(a.dtype), device=a.context))


@only_if(needs_ndweave)
def histogram(
    a: Like,
    bins: Like | str = 10,
    range: Like = None,
    density: bool | None = None,
    weights: Like = None,
) -> tuple[ndarray, ndarray]:
    """How many values lie in each bin, and the edges. Only the last bin includes its right edge.

    `bins` is their number, their edges, or the name of one of NumPy's rules. Without edges or a
    `range`, the call waits for the extremes.

    >>> np.histogram([1, 2, 2, 3], 2)
    (array([1, 3]), array([1., 2., 3.]))
    """
    a, *given = together([a] if weights is None else [a, weights])
    if given and given[0].shape != a.shape:
        raise _ValueError(f"histogram: weights of the shape {given[0].shape} do not fit {a.shape}")
    edges = _edges(a.detach(), bins, range)
    # There is one more bin at each end, for what lies outside.
    places = searchsorted(edges, a, "right") - (a == edges[-1])
    totals = _tally(places, given[0] if given else None, edges.size + 1)[1:-1]
    if density:
        return cast(totals / (edges[1:] - edges[:-1]) / totals.sum(), default_float()), edges
    return _native.astype(totals, given[0].dtype if given else "int64"), edges


@only_if(needs_ndweave)
def interp(
    x: Like, xp: Like, fp: Like, left: Like = None, right: Like = None, period: float | None = None
) -> Result:
    """Linear interpolation between points whose `xp` ascend. Beyond them, `left` and `right`.

    With a `period`, the coordinates are angles, in any order.

    >>> np.interp([1.5, 9], [1, 2], [10, 20])
    array([15., 20.])
    """
    given = together([x, xp, fp])
    x, xp, fp = (cast(it, common_dtype(default_float(), *given)) for it in given)
    if xp.ndim != 1 or not xp.size or xp.shape != fp.shape:
        raise _ValueError(
            f"interp: `xp` and `fp` must be equally long vectors, not {xp.shape} and {fp.shape}"
        )
    if period is not None:
        if not (period := abs(period)):
            raise _ValueError("interp: the period must not be 0")
        x, xp, order = x % period, sort(xp % period), (xp % period).argsort()
        xp = _native.concatenate([xp[-1:] - period, xp, xp[:1] + period], 0)
        fp = fp[_native.concatenate([order[-1:], order, order[:1]], 0)]
    after = searchsorted(xp, x, "right")
    (x0, x1), (f0, f1) = (
        [it.take(at, mode="clip") for at in (after - 1, after)] for it in (xp, fp)
    )
    slope = (f1 - f0) / select(x0 == x1, 1, x1 - x0)
    # Beside an infinite value the line is NaN from one end, or from both if they are equal.
    inside = slope * (x - x0) + f0
    inside = select(isnan(inside), slope * (x - x1) + f1, inside)
    inside = select((x == x0) | (isnan(inside) & (f0 == f1) & ~isnan(x)), f0, inside)
    return select(
        x < xp[0],
        fp[0] if left is None else left,
        select(x > xp[-1], fp[-1] if right is None else right, inside),
    )
