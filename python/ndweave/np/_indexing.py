"""Reading and writing at positions, and making positions."""

import math
from typing import Any

from ..base import _TypeError, _ValueError
from . import _native
from ._arguments import Ints, Like, Out, check_choice, deliver, integers
from ._conversion import cast, converted, together
from ._creation import arange, empty, tri, zeros_like
from ._native import ndarray
from ._ufuncs import positive
from ._views import diagonal

__all__ = [
    "argwhere",
    "compress",
    "copyto",
    "diag",
    "diag_indices",
    "diag_indices_from",
    "extract",
    "fill_diagonal",
    "flatnonzero",
    "ix_",
    "nonzero",
    "put",
    "put_along_axis",
    "putmask",
    "resize",
    "take",
    "take_along_axis",
    "tril",
    "tril_indices",
    "tril_indices_from",
    "triu",
    "triu_indices",
    "triu_indices_from",
    "unravel_index",
]


def _with_indices(
    name: str, a: Like, indices: Like, axis: int | None
) -> tuple[ndarray, ndarray, int]:
    a, indices = together([a, indices])
    if indices.size and indices.dtype.kind not in "biu":
        raise _TypeError(f"{name}: the indices must be integers, not {indices.dtype}")
    return (a.reshape(-1), indices, 0) if axis is None else (a, indices, axis)


def take(
    a: Like, indices: Like, axis: int | None = None, out: Out = None, mode: str = "raise"
) -> ndarray:
    """The slices at some positions along an axis, or in row-major order.

    For a position out of range, `mode` is 'raise', when the result is read, 'wrap' or 'clip'.

    >>> np.take([5, 6, 7], [-1, 0])
    array([7, 5])
    """
    return deliver(_native.take(*_with_indices("take", a, indices, axis), mode), out)


def take_along_axis(arr: Like, indices: Like, axis: int | None = -1) -> ndarray:
    """For each index, the element at that position along `axis` and its own along the others.

    >>> np.take_along_axis(np.array([[5, 6], [7, 8]]), np.array([[1], [0]]), 1).tolist()
    [[6], [7]]
    """
    return _native.take_along_axis(*_with_indices("take_along_axis", arr, indices, axis))


def _target(name: str, a: Any) -> ndarray:
    if not isinstance(a, ndarray):
        raise _TypeError(f"{name}: only an ndweave.np array can be written, not {type(a).__name__}")
    return a


def put_along_axis(arr: ndarray, indices: Like, values: Like, axis: int | None) -> None:
    """Writes the elements that `take_along_axis` reads.

    >>> x = np.zeros((1, 3))
    >>> np.put_along_axis(x, np.array([[1]]), 9, 1)
    >>> x
    array([[0., 9., 0.]])
    """
    target, indices, at = _with_indices(
        "put_along_axis", _target("put_along_axis", arr), indices, axis
    )
    with arr.context:
        _native.put_along_axis(target, indices, values, at)
    if not _native.shares_buffer(target, arr):
        arr[...] = target.reshape(arr.shape)


def put(a: ndarray, ind: Like, v: Like, mode: str = "raise") -> None:
    """Writes the row-major positions that `take` reads, repeating `v` if it is too short.

    >>> x = np.zeros(3)
    >>> np.put(x, [0, 2], 9)
    >>> x
    array([9., 0., 9.])
    """
    check_choice("put", "mode", mode, ("raise", "wrap", "clip"))
    _, ind, v = together([_target("put", a), ind, v])
    ind = cast(_with_indices("put", a, ind, 0)[1].reshape(-1), "int64")
    if mode != "raise":
        ind = ind % a.size if mode == "wrap" else ind.clip(0, a.size - 1)
    if v.size and ind.size:
        put_along_axis(a, ind, resize(v, ind.size), None)


def putmask(a: ndarray, /, mask: Like, values: Like) -> None:
    """Where a mask holds, writes the value at the same row-major position of `values`, repeated.

    >>> x = np.arange(3)
    >>> np.putmask(x, x > 0, -x)
    >>> x
    array([ 0, -1, -2])
    """
    _, mask, values = together([_target("putmask", a), mask, values])
    if values.size:
        copyto(a, resize(values, a.shape), "unsafe", mask.reshape(a.shape) != 0)


def copyto(dst: ndarray, src: Like, casting: str = "same_kind", where: Like = True) -> None:
    """Writes `src`, broadcast, to the places where `where` holds.

    >>> x = np.zeros(2)
    >>> np.copyto(x, 5, where=[True, False])
    >>> x
    array([5., 0.])
    """
    positive(src, out=_target("copyto", dst), where=where, casting=casting)


def compress(condition: Like, a: Like, axis: int | None = None, out: Out = None) -> ndarray:
    """The slices along an axis for which a vector is not zero. The call waits for that.

    >>> np.compress([False, True], [5, 6, 7])
    array([6])
    """
    condition, a = together([condition, a])
    return take(a, flatnonzero(condition), axis, out)


def extract(condition: Like, arr: Like) -> ndarray:
    """`compress`, with both arrays flattened.

    >>> np.extract([[0, 1]], [[5, 6]])
    array([6])
    """
    return compress(condition, arr)


def resize(a: Like, new_shape: Ints) -> ndarray:
    """A copy in any shape, with the elements repeated or cut short in row-major order.

    >>> np.resize([1, 2], 3)
    array([1, 2, 1])
    """
    a = converted(a)
    zeros = zeros_like(a, shape=new_shape)
    if not a.size:
        return zeros
    return take(a, arange(zeros.size, device=a.context), mode="wrap").reshape(zeros.shape)


def flatnonzero(a: Like) -> ndarray:
    """The row-major positions of the values that are not zero. The call waits for their number.

    >>> np.flatnonzero([[0, 5], [6, 0]])
    array([1, 2])
    """
    return _native.flat_nonzero(a)


def _coordinates(flat: ndarray, shape: tuple[int, ...]) -> tuple[ndarray, ...]:
    coordinates = []
    for extent in reversed(shape[1:]):
        coordinates.append(flat % extent)
        flat = flat // extent
    return (flat, *reversed(coordinates))[: len(shape)]


def nonzero(a: Like) -> tuple[ndarray, ...]:
    """For each axis, the coordinates of the values that are not zero. See `flatnonzero`.

    >>> np.nonzero([[0, 5], [6, 0]])
    (array([0, 1]), array([1, 0]))
    """
    a = converted(a)
    if not a.ndim:
        raise _ValueError("nonzero: an array with no axes has no coordinates; use atleast_1d")
    return _coordinates(flatnonzero(a), a.shape)


def argwhere(a: Like) -> ndarray:
    """The coordinates of `nonzero`, as one row for each value.

    >>> np.argwhere([[0, 5], [6, 0]]).tolist()
    [[0, 1], [1, 0]]
    """
    a = converted(a)
    return (
        _native.stack(nonzero(a), 1)
        if a.ndim
        else empty((int(bool(a)), 0), "int64", device=a.context)
    )


def unravel_index(indices: Like, shape: Ints) -> tuple[ndarray, ...]:
    """For each axis, the coordinates of some row-major positions. The call waits to check them.

    >>> np.unravel_index([5], (2, 3))
    (array([1]), array([2]))
    """
    _, flat, _ = _with_indices("unravel_index", indices, indices, 0)
    shape = integers(shape)
    if ((flat < 0) | (flat >= math.prod(shape))).any():
        ends = f"from {flat.min()} to {flat.max()}"
        raise _ValueError(f"unravel_index: positions {ends} do not all lie in the shape {shape}")
    return _coordinates(_native.astype(flat, "int64"), shape)


def ix_(*args: Like) -> tuple[ndarray, ...]:
    """The index that selects every combination of these positions, or of these masks.

    >>> np.arange(9).reshape(3, 3)[np.ix_([0, 2], [1])].tolist()
    [[1], [7]]
    """
    lines = [
        flatnonzero(it) if it.dtype.kind == "b" else cast(it, "int64") for it in together(args)
    ]
    return tuple(
        it.reshape([it.size if at == nth else 1 for at in range(len(lines))])
        for nth, it in enumerate(lines)
    )


def _below(name: str, m: ndarray, k: int) -> ndarray:
    if not m.ndim:
        raise _ValueError(f"{name}: an array with no axes has no triangles")
    return tri(m.shape[-2:][0], m.shape[-1], k, bool, device=m.context)


def tril(m: Like, k: int = 0) -> ndarray:
    """Each matrix with zeros above diagonal `k`.

    >>> np.tril([[1, 2], [3, 4]]).tolist()
    [[1, 0], [3, 4]]
    """
    m = converted(m)
    return _native.select(_below("tril", m, k), m, False)


def triu(m: Like, k: int = 0) -> ndarray:
    """Each matrix with zeros below diagonal `k`.

    >>> np.triu([[1, 2], [3, 4]]).tolist()
    [[1, 2], [0, 4]]
    """
    m = converted(m)
    return _native.select(_below("triu", m, k - 1), False, m)


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[ndarray, ...]:
    """The rows and columns of what `tril` keeps.

    >>> np.tril_indices(2)
    (array([0, 1, 1]), array([0, 0, 1]))
    """
    return nonzero(tri(n, m, k, bool))


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[ndarray, ...]:
    """The rows and columns of what `triu` keeps.

    >>> np.triu_indices(3, 1)
    (array([0, 0, 1]), array([1, 2, 2]))
    """
    return nonzero(~tri(n, m, k - 1, bool))


def diag_indices(n: int, ndim: int = 2) -> tuple[ndarray, ...]:
    """The index of the main diagonal.

    >>> np.diag_indices(2)
    (array([0, 1]), array([0, 1]))
    """
    return (arange(n),) * ndim


def diag_indices_from(arr: Like) -> tuple[ndarray, ...]:
    """`diag_indices` for an array whose axes are equally long.

    >>> np.diag_indices_from(np.eye(2))
    (array([0, 1]), array([0, 1]))
    """
    arr = converted(arr)
    if arr.ndim < 2 or len(set(arr.shape)) > 1:
        raise _ValueError(f"diag_indices_from: the shape {arr.shape} is not square")
    with arr.context:
        return diag_indices(len(arr), arr.ndim)


def tril_indices_from(arr: Like, k: int = 0) -> tuple[ndarray, ...]:
    """`tril_indices` for a matrix.

    >>> np.tril_indices_from(np.eye(2), -1)
    (array([1]), array([0]))
    """
    return nonzero(_below("tril_indices_from", converted(arr), k))


def triu_indices_from(arr: Like, k: int = 0) -> tuple[ndarray, ...]:
    """`triu_indices` for a matrix.

    >>> np.triu_indices_from(np.eye(2), 1)
    (array([0]), array([1]))
    """
    return nonzero(~_below("triu_indices_from", converted(arr), k - 1))


def diag(v: Like, k: int = 0) -> ndarray:
    """Diagonal `k` of a matrix, or the matrix that has a vector as that diagonal.

    >>> np.diag([1, 2]).tolist()
    [[1, 0], [0, 2]]
    """
    v = converted(v)
    if v.ndim not in (1, 2):
        raise _ValueError(f"diag: expected a vector or a matrix, not the shape {v.shape}")
    if v.ndim == 2:
        return diagonal(v, k)
    result = zeros_like(v, shape=(v.size + abs(k),) * 2)
    diagonal(result, k)[...] = v
    return result


def fill_diagonal(a: ndarray, val: Like) -> None:
    """Writes the elements whose coordinates are all equal, repeating `val` if it is too short.

    >>> x = np.zeros((2, 2), int)
    >>> np.fill_diagonal(x, 7)
    >>> x.tolist()
    [[7, 0], [0, 7]]
    """
    line = diagonal(_target("fill_diagonal", a))
    while line.ndim > 1:
        line = diagonal(line)
    if not isinstance(val, int | float):
        val = resize(together([a, val])[1], line.size)
    line[...] = val
