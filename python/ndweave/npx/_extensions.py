"""The functions of `npx` that are written in Python."""

from typing import Any, Literal

from .. import ndarray, np, util
from .._table import SYMBOLIC_NPX
from ..np._arguments import ArrayLike, Ints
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


def reshape(
    a: ArrayLike, newshape: Ints, reverse: bool = False, order: Literal["C", "F"] = "C"
) -> np.ndarray:
    """A copy in a shape whose negative entries are codes, read from the right if `reverse`.

    -1 infers an extent, -2 copies one, -3 drops one of 1, -4 copies the rest, -5 merges two, and
    -6 splits one into the next two entries.

    >>> npx.reshape(np.ones((2, 3, 8)), (-5, -6, 2, -1)).shape
    (6, 2, 4)
    """
    result: np.ndarray = as_np(SYMBOLIC_NPX["reshape"](np.asarray(a), newshape, reverse, order))
    return result
