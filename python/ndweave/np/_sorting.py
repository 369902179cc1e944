"""Sorting, searching and sets. Every sort is stable, and counts NaN as the greatest value."""

from typing import Any, Literal, NamedTuple

from ..base import _ValueError
from . import _native
from ._arguments import (
    ArrayLike,
    Result,
    axis_of,
    integers,
    only_if,
    takes_complex,
)
from ._conversion import as_operand, as_operands
from ._fallback import needs_ndweave
from ._native import ndarray
from ._views import atleast_1d

__all__ = [
    "argpartition",
    "argsort",
    "lexsort",
    "partition",
    "searchsorted",
    "sort",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]


SortKind = Literal["quicksort", "mergesort", "heapsort", "stable"]


def names_one_algorithm(a: ArrayLike, axis: Any = -1, kind: Any = None, **options: Any) -> bool:
    """NumPy refuses `kind` beside `stable`."""
    return kind is None or options.get("stable") is None


@takes_complex
@only_if(names_one_algorithm)
def sort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: SortKind | None = None,
    *,
    stable: bool | None = True,
    descending: bool = False,
) -> ndarray:
    """A copy in order along an axis, or flattened. `kind` and `stable` make no difference.

    >>> np.sort([3, 1, 2])
    array([1, 2, 3])
    """
    return _native.sort(
        as_operand(a).reshape(-1) if axis is None else a, axis or 0, bool(descending)
    )


@takes_complex
@only_if(names_one_algorithm)
def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: SortKind | None = None,
    *,
    stable: bool | None = True,
    descending: bool = False,
) -> ndarray:
    """The positions that `sort` takes its values from.

    >>> np.argsort([3, 1, 2])
    array([1, 2, 0])
    """
    a = as_operand(a)
    return _native.argsort(
        a.reshape(-1) if axis is None or not a.ndim else a, axis or 0, bool(descending)
    )


def _takes_few(a: ArrayLike, kth: Any, axis: Any = -1) -> bool:
    """Whether one position is near an end of a long axis. For any other, NumPy is as quick."""
    if type(a) is not ndarray or type(kth) is not int or type(axis) is not int:
        return False
    length = a.shape[axis] if -a.ndim <= axis < a.ndim and a.size else 0
    is_near = (
        -length <= kth < length and 32 * min(kth % length + 1, -kth % length or length) <= length
    )
    # The result is row-major, where NumPy's follows the operand.
    return is_near and (a.ndim == 1 or _native.is_contiguous(a)) and not needs_ndweave(a)


def _partition(name: str, given: ArrayLike, kth: Any, axis: int | None) -> ndarray:
    a, positions = as_operand(given), name == "argpartition"
    length = a.size if axis is None else a.shape[axis_of(name, axis, a.ndim)]
    if a.size and not all(-length <= it < length for it in integers(kth)):
        raise _ValueError(f"{name}: position {kth} is out of range for {length} elements")
    if axis is None or not _takes_few(a, kth, axis):
        return (argsort if positions else sort)(a, axis)
    before, after = kth % length + 1, length - kth % length
    return _native.partition_few(a, axis, min(before, after), after < before, positions)


@only_if(lambda a, kth, axis=-1: _takes_few(a, kth, axis) or needs_ndweave(a, kth))
def partition(a: ArrayLike, kth: ArrayLike, axis: int | None = -1) -> ndarray:
    """A copy in which nothing before position `kth` is greater, and nothing after it less.

    >>> np.partition([3, 1, 2], 1)
    array([1, 2, 3])
    """
    return _partition("partition", a, kth, axis)


@only_if(lambda a, kth, axis=-1: _takes_few(a, kth, axis) or needs_ndweave(a, kth))
def argpartition(a: ArrayLike, kth: ArrayLike, axis: int | None = -1) -> ndarray:
    """The positions that `partition` takes its values from.

    >>> np.argpartition([3, 1, 2], 1)
    array([1, 2, 0])
    """
    return _partition("argpartition", a, kth, axis)


@only_if(needs_ndweave)
def lexsort(keys: ArrayLike, axis: int = -1) -> ndarray:
    """The positions that put the last key in order, with ties going by the keys before it.

    >>> np.lexsort([[2, 1, 0], [5, 5, 9]])
    array([1, 0, 2])
    """
    return _native.lexsort([atleast_1d(it) for it in as_operands(keys)], axis)


@only_if(lambda a, v, side="left", sorter=None: sorter is None or needs_ndweave(a, v))
def searchsorted(
    a: ArrayLike, v: ArrayLike, side: Literal["left", "right"] = "left", sorter: ArrayLike = None
) -> Result:
    """Where each value would keep an ascending vector in order: left or right of its equals.

    >>> np.searchsorted([1, 3, 3], [3, 0], "right")
    array([3, 0])
    """
    a, v = as_operands([a, v])
    if a.ndim != 1:
        raise _ValueError(f"searchsorted: only a vector can be searched, not the shape {a.shape}")
    return _native.search_sorted(a if sorter is None else a[sorter], v, side == "right")


def _takes_unique(ar: ArrayLike, *args: Any, axis: int | None = None, **options: Any) -> bool:
    """Slices take a sort for each of their elements, which pays if they are many and short."""
    if len(args) >= 4 or axis is None:
        return len(args) < 4 or needs_ndweave(ar)
    is_whole = type(ar) is ndarray and ar.dtype.kind in "biu" and -ar.ndim <= axis < ar.ndim
    return (is_whole and 0 < ar.size <= 16 * ar.shape[axis]) or needs_ndweave(ar)


@only_if(_takes_unique)
def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: Literal[True] = True,
) -> Any:
    """The distinct values, or slices along an axis, in order. It waits for their number.

    They may come with where each is first, which of them each element is, and their counts.

    >>> np.unique([5, 3, 5], return_counts=True)
    (array([3, 5]), array([1, 2]))
    """
    wanted = map(bool, (return_index, return_inverse, return_counts))
    results = _native.unique(as_operand(ar), axis, not equal_nan, *wanted)
    return results if len(results) > 1 else results[0]


class UniqueAllResult(NamedTuple):
    values: ndarray
    indices: ndarray
    inverse_indices: ndarray
    counts: ndarray


class UniqueCountsResult(NamedTuple):
    values: ndarray
    counts: ndarray


class UniqueInverseResult(NamedTuple):
    values: ndarray
    inverse_indices: ndarray


def unique_all(x: ArrayLike, /) -> UniqueAllResult:
    """All that `unique` gives, by name. Each NaN is distinct.

    >>> np.unique_all([5, 3, 5]).indices
    array([1, 0])
    """
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def unique_counts(x: ArrayLike, /) -> UniqueCountsResult:
    """The `values` and `counts` of `unique_all`.

    >>> np.unique_counts([5, 3, 5]).counts
    array([1, 2])
    """
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult:
    """The `values` and `inverse_indices` of `unique_all`.

    >>> np.unique_inverse([5, 3, 5]).inverse_indices
    array([1, 0, 1])
    """
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_values(x: ArrayLike, /) -> ndarray:
    """The `values` of `unique_all`.

    >>> np.unique_values([5, 3, 5])
    array([3, 5])
    """
    return as_operand(unique(x, equal_nan=False))
