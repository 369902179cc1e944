# Generated from the operator table by scripts/stubs.py.
from ._arguments import ArrayLike, Ints, Out, Result, Viewed
from ._native import ndarray

def inner(a: ArrayLike, b: ArrayLike, /) -> Result:
    """The sum of products over the last axis of each."""

def outer(a: ArrayLike, b: ArrayLike, out: Out = None) -> ndarray:
    """The matrix of each element of `a` times each of `b`."""

def vdot(a: ArrayLike, b: ArrayLike, /) -> Result:
    """The sum of products of all the elements, in row-major order."""

def kron(a: ArrayLike, b: ArrayLike) -> Result:
    """The Kronecker product: a block of `b` times each element of `a`."""

def swapaxes(a: Viewed, axis1: int, axis2: int) -> ndarray:
    """A view with two axes exchanged."""

def flip(m: Viewed, axis: Ints | None = None) -> Result:
    """A view with some axes reversed, or all."""

def tile(A: ArrayLike, reps: Ints) -> ndarray:
    """The whole array repeated along each axis."""

def tril(m: ArrayLike, k: int = 0) -> ndarray:
    """Each matrix with zeros above diagonal `k`."""

def triu(m: ArrayLike, k: int = 0) -> ndarray:
    """Each matrix with zeros below diagonal `k`."""

def flatnonzero(a: ArrayLike) -> ndarray:
    """The row-major positions of the values that are not zero. The call waits for their number."""

def nonzero(a: ArrayLike) -> tuple[ndarray, ...]:
    """For each axis, the coordinates of the values that are not zero. See `flatnonzero`."""

def unravel_index(indices: ArrayLike, shape: Ints) -> tuple[Result, ...]:
    """For each axis, the coordinates of some row-major positions. The call waits to check them."""

def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Result:
    """The number of each value's bin, for ascending or descending edges. It waits for those."""

def isin(
    element: ArrayLike, test_elements: ArrayLike, assume_unique: bool = False, invert: bool = False
) -> ndarray:
    """Whether each value is among some others."""
