"""Checks and converts the arguments of `ndweave.tensor`: counts, indices and source values."""

import itertools
import numbers
import operator
import sys
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _core
from ._core import NDArray
from .base import _IndexError, _TypeError, _ValueError
from .context import cpu


def checked(name: str, *arrays: object) -> None:
    for array in arrays:
        if not isinstance(array, NDArray):
            kind = type(array).__name__
            raise _TypeError(f"{name}: expected an NDArray, not {kind}; convert it with nd.array")


def count(name: str, what: str, value: Any, kind: type[Exception] = _IndexError) -> int:
    """A whole number that is not negative, since positions never count from the end."""
    try:
        number = operator.index(value)
    except TypeError:
        raise _TypeError(f"{name}: {what} must be an integer, not {value!r}") from None
    if not 0 <= number <= sys.maxsize:
        raise kind(f"{name}: {what} is {number}; it must be from 0 to {sys.maxsize}")
    return number


def indices(given: Any, most: int) -> npt.NDArray[np.int64]:
    """Sample numbers. Of an iterator it reads one more than `most`, enough to refuse it."""
    given = given.asnumpy() if isinstance(given, NDArray) else given
    try:
        is_array = isinstance(given, np.ndarray | list | tuple)
        values = np.asarray(given if is_array else list(itertools.islice(given, most + 1)))
    except (TypeError, ValueError):
        values = np.asarray(None)
    if values.ndim != 1 or values.dtype.kind not in "iufO":
        raise _TypeError(f"shuffler: expected a flat sequence of sample numbers, not {given!r}")
    if values.dtype.kind == "i":
        return values.astype(np.int64, copy=False)
    # MXNet keeps indices in floats.
    whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in values.tolist())
    return np.array([count("shuffler", "an index", value) for value in whole], np.int64)


def numbers_for(source: Any, target: NDArray) -> NDArray:
    """The numbers of a sequence, as many of an iterator's as fit, or an array, in main memory."""
    if hasattr(source, "__array__"):
        values = np.asarray(source)
    else:
        try:
            iterator = iter(source)
        except TypeError:
            message = f"expected an array, a sequence or an iterator, not {source!r}"
            raise _TypeError(f"transfer: {message}") from None
        values = _from_items(list(itertools.islice(iterator, target.size)), target)
    if values.dtype.kind not in "biufV":
        raise _TypeError(f"transfer: the values must be real numbers, not {values.dtype}")
    return _core.from_numpy(values, cpu())


def _from_items(items: list[Any], target: NDArray) -> npt.NDArray[Any]:
    try:
        values = np.asarray(items)
    except ValueError:
        raise _ValueError("transfer: the values are neither flat nor rectangular") from None
    if values.ndim != 1 or values.dtype.kind not in "fO":
        return values
    if values.dtype.kind == "f" and not (np.abs(values) >= np.float64(2**53)).any():
        return values
    # NumPy has rounded a large integer, or has no type for it.
    if not all(isinstance(item, numbers.Real | np.bool_) for item in items):
        return values
    dtype = np.dtype(target.dtype)
    if dtype.kind not in "iu":
        return np.array([_as_float(item) for item in items])
    least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
    plain = (item.item() if isinstance(item, np.generic) else item for item in items)
    return np.array([round(min(max(x, least), greatest)) if x == x else 0 for x in plain], dtype)


def _as_float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return np.inf if number > 0 else -np.inf
