"""The functions of `npx` that are written in Python."""

from collections.abc import Iterator
from typing import Any, Literal

from .. import ndarray, np, util
from ..base import _ValueError
from ..np._arguments import ArrayLike, Ints, integers
from ..util import is_np_array, np_array, reset_np, set_np, use_np, use_np_array
from ._wrapping import as_np

__all__ = ["is_np_array", "load", "nonzero", "reset_np", "reshape", "save", "set_np"]
__all__ += ["np_array", "use_np", "use_np_array"]


def save(file: Any, arr: Any, **options: Any) -> None:
    """`nd.save`, in the form that MXNet's `npx.load` reads.

    >>> npx.save("model.params", {"rate": np.array(0.5)})
    >>> npx.load("model.params")
    {'rate': array(0.5)}
    """
    with util.np_shape():
        ndarray.save(file, arr, **options)


def load(file: Any, **options: Any) -> Any:
    """`nd.load`, which here gives the arrays of `np`.

    >>> npx.save("x.npy", np.arange(2))
    >>> npx.load("x.npy")
    [array([0, 1])]
    """
    with util.np_shape():
        return as_np(ndarray.load(file, **options))


def nonzero(a: ArrayLike) -> np.ndarray:
    """`np.argwhere`, with one axis for an array that has none.

    >>> npx.nonzero(np.array([0, 5]))
    array([[1]])
    """
    return np.argwhere(np.atleast_1d(a))


def _extents(codes: Iterator[int], given: Iterator[int]) -> Iterator[int]:
    for code in codes:
        if code == -4:
            yield from given
        elif code == -5:
            yield next(given) * next(given)
        elif code == -6:
            whole, first, second = next(given), next(codes), next(codes)
            parts = (
                whole // second if first == -1 else first,
                whole // first if second == -1 else second,
            )
            if parts[0] * parts[1] != whole:
                raise ValueError
            yield from parts
        elif code == -2:
            yield next(given)
        elif code == -3 and next(given) == 1:
            continue
        elif code >= -1:
            next(given, None)
            yield code
        else:
            raise ValueError


def reshape(
    a: ArrayLike, newshape: Ints, reverse: bool = False, order: Literal["C", "F"] = "C"
) -> np.ndarray:
    """A copy in a shape whose negative entries are codes, read from the right if `reverse`.

    -1 infers an extent, -2 copies one, -3 drops one of 1, -4 copies the rest, -5 merges two, and
    -6 splits one into the next two entries.

    >>> npx.reshape(np.ones((2, 3, 8)), (-5, -6, 2, -1)).shape
    (6, 2, 4)
    """
    step, shape = -1 if reverse else 1, np.shape(a)
    try:
        extents = list(_extents(iter(integers(newshape)[::step]), iter(shape[::step])))
    except (ValueError, RuntimeError, ZeroDivisionError):
        raise _ValueError(f"reshape: the codes {newshape} do not fit the shape {shape}") from None
    return np.reshape(a, extents[::step], order, copy=True)
