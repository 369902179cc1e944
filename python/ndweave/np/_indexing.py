"""Reading and writing at positions, and making positions."""

from typing import Any, Literal

from ..base import _IndexError, _TypeError, _ValueError
from . import _native
from ._arguments import (
    ArrayLike,
    Casting,
    Ints,
    Out,
    Result,
    Target,
    Viewed,
    axis_of,
    only_if,
    write_out,
)
from ._conversion import array, as_mask, as_operand, as_operands, cast
from ._creation import empty, ones_like, tri, zeros_like
from ._dtypes import can_cast, common_dtype
from ._fallback import needs_ndweave
from ._functions import flatnonzero, nonzero, tril, triu, unravel_index
from ._native import ndarray
from ._ranges import arange
from ._shapes import ndim
from ._views import moveaxis

__all__ = [
    "argwhere",
    "compress",
    "copyto",
    "diag",
    "diag_indices",
    "diag_indices_from",
    "extract",
    "fill_diagonal",
    "ix_",
    "put",
    "put_along_axis",
    "putmask",
    "resize",
    "take",
    "take_along_axis",
    "tril_indices",
    "tril_indices_from",
    "triu_indices",
    "triu_indices_from",
]


_Mode = Literal["raise", "wrap", "clip"]


def _as_positions(name: str, a: ArrayLike, indices: ArrayLike) -> tuple[ndarray, ndarray]:
    a, positions = as_operands([a, indices])
    if positions.dtype.kind not in "biu":
        # A list has no dtype of its own, and MXNet's arrays are float32 unless told otherwise.
        if hasattr(indices, "dtype") and not _native.is_mxnet_dialect():
            raise _TypeError(f"{name}: the indices must be integers, not {positions.dtype}")
        positions = cast(positions, "int64")
    return a, positions


def _with_indices(
    name: str, a: ArrayLike, indices: ArrayLike, axis: int | None, mode: str = "raise"
) -> tuple[ndarray, ndarray, int]:
    a, positions = _as_positions(name, a, indices)
    a = a.reshape(-1) if axis is None or not a.ndim else a
    axis = axis_of(name, axis or 0, a.ndim)
    if mode == "raise":
        _native.check_range(positions, axis, a.shape[axis])
    return a, positions, axis


def _along(
    name: str, a: ArrayLike, indices: ArrayLike, axis: int | None
) -> tuple[ndarray, ndarray, int]:
    if (dtype := as_operand(indices).dtype).kind not in "iu" and not _native.is_mxnet_dialect():
        raise _IndexError(f"{name}: the indices must be integers, not {dtype}")
    if axis is not None:
        axis_of(name, axis, ndim(a))
    return _with_indices(name, a, indices, axis)


def split_index(a: ndarray, parts: tuple[Any, ...]) -> tuple[ndarray, list[ndarray], int]:
    """`a[parts]` as a view, and checked positions along the first axes of that view.

    The third result is where `a[parts]` has the axes of those positions.
    """
    basic: list[Any] = []
    selected: dict[int, ndarray] = {}
    for part in parts:
        if part is None or part is ... or isinstance(part, slice):
            basic.append(part)
            continue
        given = as_operands([a, part])[1]
        is_mask = given.dtype.kind == "b"
        for positions in nonzero(given if given.ndim else given[None]) if is_mask else [given]:
            selected[len(basic)] = cast(positions, "int64")
            basic.append(None if is_mask and not given.ndim else slice(None))
    # This raises NumPy's errors for a bad index, and copies only what is selected.
    a.detach()[parts]
    ellipsis = basic.index(...) if ... in basic else len(basic)
    view = a[tuple(basic) if ... in basic else (*basic, ...)]
    axes = [at if at < ellipsis else view.ndim - len(basic) + at for at in selected]
    for axis, positions in zip(axes, selected.values(), strict=True):
        _native.check_range(positions, axis, view.shape[axis])
    are_adjacent = bool(axes) and max(selected) - min(selected) < len(axes)
    view = moveaxis(view, axes, range(len(axes)))
    return view, list(selected.values()), axes[0] if are_adjacent else 0


def coordinates(a: ndarray, positions: ndarray) -> tuple[ndarray, ...]:
    """The index of the elements at row-major positions. Flattening a strided array copies it."""
    _native.check_range(positions, 0, a.size)
    return unravel_index(cast(positions, "int64") % a.size, a.shape)


def _keeps_dtype(
    a: ArrayLike, indices: ArrayLike, axis: Any = None, out: Out = None, mode: str = ""
) -> bool:
    return out is None or out.dtype == getattr(a, "dtype", None) or needs_ndweave(a, out)


@only_if(_keeps_dtype)
def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: int | None = None,
    out: Out = None,
    mode: _Mode = "raise",
) -> Result:
    """The slices at some positions along an axis, or in row-major order.

    For a position out of range, `mode` is 'raise', 'wrap' or 'clip'.

    >>> np.take([5, 6, 7], [-1, 0])
    array([7, 5])
    """
    return write_out(
        _native.take(*_with_indices("take", a, indices, axis, mode), mode), out, "unsafe"
    )


def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: int | None = -1) -> ndarray:
    """For each index, the element at that position along `axis` and its own along the others.

    >>> np.take_along_axis(np.array([[5, 6], [7, 8]]), np.array([[1], [0]]), 1).tolist()
    [[6], [7]]
    """
    return _native.take_along_axis(*_along("take_along_axis", arr, indices, axis))


def put_along_axis(arr: Target, indices: ArrayLike, values: ArrayLike, axis: int | None) -> None:
    """Writes the elements that `take_along_axis` reads.

    >>> x = np.zeros((1, 3))
    >>> np.put_along_axis(x, np.array([[1]]), 9, 1)
    >>> x
    array([[0., 9., 0.]])
    """
    target, indices, at = _along("put_along_axis", arr, indices, axis)
    if not hasattr(values, "dtype"):
        values = array(values, arr.dtype, device=arr.context)
    with arr.context:
        _native.put_along_axis(target, indices, values, at)
    if not _native.shares_buffer(target, arr):
        arr[...] = target.reshape(arr.shape)


@only_if(needs_ndweave)
def put(a: Target, ind: ArrayLike, v: ArrayLike, mode: _Mode = "raise") -> None:
    """Writes the row-major positions that `take` reads, repeating `v` if it is too short.

    >>> x = np.zeros(3)
    >>> np.put(x, [0, 2], 9)
    >>> x
    array([9., 0., 9.])
    """
    v = array(v, a.dtype, copy=None, device=a.context)
    ind = cast(_as_positions("put", a, ind)[1].reshape(-1), "int64")
    if mode != "raise":
        ind = ind % a.size if mode == "wrap" else ind.clip(0, a.size - 1)
    if v.size and ind.size:
        target = a if a.ndim else a[None]
        target[coordinates(target, ind)] = resize(v, ind.size)


@only_if(needs_ndweave)
def putmask(a: Target, /, mask: ArrayLike, values: ArrayLike) -> None:
    """Where a mask holds, writes the value at the same row-major position of `values`, repeated.

    >>> x = np.arange(3)
    >>> np.putmask(x, x > 0, -x)
    >>> x
    array([ 0, -1, -2])
    """
    _, mask, values = as_operands([a, mask, values])
    if values.size:
        copyto(a, resize(values, a.shape), "unsafe", mask.reshape(a.shape) != 0)


def copyto(
    dst: Target, src: ArrayLike, casting: Casting = "same_kind", where: ArrayLike = True
) -> None:
    """Writes `src`, broadcast, to the places where `where` holds.

    >>> x = np.zeros(2)
    >>> np.copyto(x, 5, where=[True, False])
    >>> x
    array([5., 0.])
    """
    # Python's integers and floats have no dtype of their own, but its `bool` has.
    is_number = type(src) in (int, float)
    source = common_dtype(dst, src) if is_number else (src := as_operands([dst, src])[1]).dtype
    if not can_cast(source, dst.dtype, casting):
        raise _TypeError(f"copyto: `casting={casting!r}` does not allow {source} to {dst.dtype}")
    if where is not True:
        src = _native.select(
            as_mask("copyto", dst, where), array(src, dst.dtype, copy=None, device=dst.context), dst
        )
    dst[...] = src


@only_if(needs_ndweave)
def compress(
    condition: ArrayLike, a: ArrayLike, axis: int | None = None, out: Out = None
) -> ndarray:
    """The slices along an axis for which a vector is not zero. The call waits for that.

    >>> np.compress([False, True], [5, 6, 7])
    array([6])
    """
    condition, a = as_operands([condition, a])
    return take(a, flatnonzero(condition), axis, out)


@only_if(needs_ndweave)
def extract(condition: ArrayLike, arr: ArrayLike) -> ndarray:
    """`compress`, with both arrays flattened.

    >>> np.extract([[0, 1]], [[5, 6]])
    array([6])
    """
    return compress(condition, arr)


@only_if(needs_ndweave)
def resize(a: ArrayLike, new_shape: Ints) -> ndarray:
    """A copy in any shape, with the elements repeated or cut short in row-major order.

    >>> np.resize([1, 2], 3)
    array([1, 2, 1])
    """
    a = as_operand(a)
    zeros = zeros_like(a, shape=new_shape)
    if not a.size:
        return zeros
    return take(a, arange(zeros.size, device=a.context), mode="wrap").reshape(zeros.shape)


def argwhere(a: ArrayLike) -> ndarray:
    """The coordinates of `nonzero`, as one row for each value.

    >>> np.argwhere([[0, 5], [6, 0]]).tolist()
    [[0, 1], [1, 0]]
    """
    a = as_operand(a)
    return (
        _native.stack(nonzero(a), 1)
        if a.ndim
        else empty((int(bool(a)), 0), "int64", device=a.context)
    )


@only_if(needs_ndweave)
def ix_(*args: ArrayLike) -> tuple[ndarray, ...]:
    """The index that selects every combination of these positions, or of these masks.

    >>> np.arange(9).reshape(3, 3)[np.ix_([0, 2], [1])].tolist()
    [[1], [7]]
    """
    # An empty list has no dtype of its own, and so arrives as floats.
    lines = [
        it if it.size or hasattr(given, "dtype") else cast(it, "int64")
        for given, it in zip(args, as_operands(args), strict=True)
    ]
    lines = [flatnonzero(it) if it.dtype.kind == "b" else it for it in lines]
    return tuple(
        it.reshape([it.size if at == nth else 1 for at in range(len(lines))])
        for nth, it in enumerate(lines)
    )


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


@only_if(needs_ndweave)
def diag_indices_from(arr: ArrayLike) -> tuple[ndarray, ...]:
    """`diag_indices` for an array whose axes are equally long.

    >>> np.diag_indices_from(np.eye(2))
    (array([0, 1]), array([0, 1]))
    """
    arr = as_operand(arr)
    if arr.ndim < 2 or len(set(arr.shape)) > 1:
        raise _ValueError(f"diag_indices_from: the shape {arr.shape} is not square")
    with arr.context:
        return diag_indices(len(arr), arr.ndim)


def _full_mask(arr: ArrayLike) -> ndarray:
    """A mask that holds everywhere in one matrix of a stack."""
    arr = as_operand(arr)
    return ones_like(arr, bool, shape=arr.shape[-2:])


@only_if(needs_ndweave)
def tril_indices_from(arr: ArrayLike, k: int = 0) -> tuple[ndarray, ...]:
    """`tril_indices` for a matrix.

    >>> np.tril_indices_from(np.eye(2), -1)
    (array([1]), array([0]))
    """
    return nonzero(tril(_full_mask(arr), k))


@only_if(needs_ndweave)
def triu_indices_from(arr: ArrayLike, k: int = 0) -> tuple[ndarray, ...]:
    """`triu_indices` for a matrix.

    >>> np.triu_indices_from(np.eye(2), 1)
    (array([0]), array([1]))
    """
    return nonzero(triu(_full_mask(arr), k))


def diag(v: Viewed, k: int = 0) -> ndarray:
    """Read-only diagonal `k` of a matrix, or the matrix that has a vector as that diagonal.

    >>> np.diag([1, 2]).tolist()
    [[1, 0], [0, 2]]
    """
    v = as_operand(v)
    result = _native.diag(v, k)
    if v.ndim == 2:
        _native.set_read_only(result, True)
    return result


def fill_diagonal(a: Target, val: ArrayLike) -> None:
    """Writes the elements whose coordinates are all equal, repeating `val` if it is too short.

    >>> x = np.zeros((2, 2), int)
    >>> np.fill_diagonal(x, 7)
    >>> x.tolist()
    [[7, 0], [0, 7]]
    """
    if a.ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
        raise _ValueError(
            f"fill_diagonal: expected a matrix or equal axes, not the shape {a.shape}"
        )
    line = a
    while line.ndim > 1:
        line = _native.diagonal(line, 0, 0, 1)
    if not isinstance(val, int | float):
        val = array(val, a.dtype, copy=None, device=a.context)
        val = resize(val, line.size) if val.size else line
    line[...] = val
