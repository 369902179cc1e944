"""Counting values in bins."""

import builtins
import math
from typing import Any

import numpy

from .._core import NDArray
from ..base import _ValueError
from . import _fallback, _native
from ._arguments import ArrayLike, only_if, pair_of
from ._conversion import array, as_operand, as_operands, cast
from ._dtypes import common_dtype, default_float
from ._fallback import needs_ndweave, tree_map
from ._native import ndarray

__all__ = ["bincount", "histogram", "histogram2d", "histogramdd"]

# NumPy has counted fewer values than this in the time that it takes to set up ndweave's pass.
_MANY = 8192
_LONG_RESULT = 1 << 26


def _are_many(values: Any, weights: Any) -> bool:
    """Whether they are our array of numbers, with weights that NumPy too would add as `float64`."""
    if type(values) is not ndarray or values.size < _MANY or values.dtype == "bool":
        return False
    is_like = type(weights) is ndarray and weights.shape == values.shape
    return weights is None or (is_like and weights.dtype == "float64")


def _takes_bincount(x: ArrayLike, /, weights: ArrayLike = None, minlength: int = 0) -> bool:
    x = as_operand(x)
    if _are_many(x, weights) and x.ndim == 1 and numpy.can_cast(x.dtype, "int64"):
        return True
    # Given the greatest int64, NumPy's own length overflows, and it writes out of bounds.
    is_wide = x.dtype == "int64" and x.size > 0
    return needs_ndweave(x, weights) or (is_wide and int(x.max()) == 2**63 - 1)


@only_if(_takes_bincount)
def bincount(x: ArrayLike, /, weights: ArrayLike = None, minlength: int = 0) -> ndarray:
    """How often each integer from 0 occurs, or its total weight. It waits for the greatest.

    >>> np.bincount([0, 2, 2])
    array([1, 0, 2])
    """
    if minlength < 0:
        raise _ValueError(f"bincount: `minlength` is {minlength}; it must not be negative")
    if weights is None:
        result = _native.bincount(as_operand(x), None, minlength)
    else:
        x, weights = as_operands([x, weights])
        result = cast(
            _native.bincount(x, weights, minlength), common_dtype(weights, default_float())
        )
    if result.size >= _LONG_RESULT:
        # One stray value can ask for more memory than there is, which is an error of this call.
        result.wait_to_read()
    return result


def _extremes(a: ndarray) -> Any:
    """NumPy's array of the least and the greatest value, for which it chooses the same edges."""
    return _native.stack([as_operand(a.min()), as_operand(a.max())], 0).asnumpy()


def _edges(a: ndarray, bins: ArrayLike, ends: Any) -> ndarray:
    if type(bins) is int and _are_many(a, None) and not needs_ndweave(a):
        values = _extremes(a) if ends is None else numpy.empty(0, a.dtype)
        return array(numpy.histogram_bin_edges(values, bins, tree_map(NDArray.asnumpy, ends)))
    if isinstance(bins, str):
        return array(numpy.histogram_bin_edges(a.asnumpy(), bins, ends), device=a.context)
    if numpy.ndim(bins):
        edges = as_operands([a, bins])[1]
        if edges.ndim != 1 or not edges.size or (edges[:-1] > edges[1:]).any():
            raise _ValueError(f"histogram: the edges must be an ascending vector, not {edges}")
        return edges
    if bins < 1:
        raise _ValueError(f"histogram: cannot make {bins} bins; give at least one")
    ends = None if ends is None else tuple(map(float, pair_of("histogram", "range", ends)))
    return _native.histogram_bin_edges(a, bins, ends)


def _takes_histogram(
    a: ArrayLike, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> bool:
    if needs_ndweave(a, bins, range, weights) or not _are_many(a, weights):
        return needs_ndweave(a, bins, range, weights)
    if type(bins) is not int:
        edges = numpy.asarray(bins)
        return edges.ndim == 1 and edges.size > 1 and bool((edges[:-1] <= edges[1:]).all())
    # NumPy compares integers with the range before it rounds them.
    return range is None or bool((numpy.abs(numpy.asarray(range, float)) < 2**53).all())


@only_if(_takes_histogram)
def histogram(
    a: ArrayLike,
    bins: ArrayLike | str = 10,
    range: ArrayLike = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[ndarray, ndarray]:
    """How many values lie in each bin, and the edges. Only the last bin includes its right edge.

    `bins` is their number, their edges, or the name of one of NumPy's rules. Without edges or a
    `range`, the call waits for the extremes.

    >>> np.histogram([1, 2, 2, 3], 2)
    (array([1, 3]), array([1., 2., 3.]))
    """
    a, weights = (as_operand(a), None) if weights is None else as_operands([a, weights])
    edges = _edges(_native.constant(a), bins, range)
    return _native.histogram(a, edges, weights, bool(density)), edges


def _counts(columns: list[ndarray], edges: list[ndarray], weights: Any, density: Any) -> ndarray:
    """The histogram of points, given each of their coordinates and the edges for that."""
    # Each axis has one more bin at either end, for the points that lie outside its edges.
    shape = [it.size + 1 for it in edges]
    cells: Any = 0
    for column, own, extent in zip(columns, edges, shape, strict=True):
        cells = cells * extent + (_native.search_sorted(own, column, True) - (column == own[-1]))
    counts = _native.bincount(cells, weights, math.prod(shape)).reshape(shape)
    inside = _native.astype(counts[(slice(1, -1),) * len(shape)], "float64")
    if not density:
        return inside
    total = inside.sum()
    for axis, own in enumerate(edges):
        inside = inside / (own[1:] - own[:-1])[(..., *[None] * (len(edges) - 1 - axis))]
    return inside / total


def _are_columns(columns: list[Any], weights: Any) -> bool:
    """Whether they are long vectors of one dtype and length, with no gradient or device to keep."""
    if not columns or not all(_are_many(it, weights) and it.ndim == 1 for it in columns):
        return False
    return len({(it.size, it.dtype) for it in columns}) == 1 and not needs_ndweave(columns, weights)


def histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    """How many points lie in each cell of a grid, and its edges along `x` and `y`. No gradient.

    >>> np.histogram2d([0, 1, 1], [0, 1, 0], 2)[0].tolist()
    [[1.0, 0.0], [1.0, 1.0]]
    """
    if _are_columns([x, y], weights):
        edges = _fallback.call(numpy.histogram2d, (_extremes(x), _extremes(y), bins, range))[1:]
        if all(type(it) is ndarray for it in edges):
            return (_counts([x, y], edges, weights, density), *edges)
    return _fallback.call(numpy.histogram2d, (x, y, bins, range, density, weights))


def histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    """`histogram2d` for points with any number of coordinates, which are the columns of `sample`.

    >>> np.histogramdd(np.array([[0, 0], [1, 1], [1, 0]]), 2)[0].tolist()
    [[1.0, 0.0], [1.0, 1.0]]
    """
    is_tall = type(sample) is ndarray and sample.ndim == 2 and len(sample) >= _MANY
    columns = [sample[:, at] for at in builtins.range(sample.shape[1])] if is_tall else []
    if _are_columns(columns, weights):
        corners = numpy.stack([_extremes(it) for it in columns], 1)
        edges = _fallback.call(numpy.histogramdd, (corners, bins, range))[1]
        if all(type(it) is ndarray for it in edges):
            return _counts(columns, edges, weights, density), edges
    return _fallback.call(numpy.histogramdd, (sample, bins, range, density, weights))
