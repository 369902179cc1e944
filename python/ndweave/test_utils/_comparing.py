"""Comparisons of arrays, ndweave's or NumPy's, within tolerances that suit their dtypes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from .. import ndarray as nd
from .._core import NDArray

__all__ = ["almost_equal", "assert_allclose", "assert_almost_equal", "compare_ndarray_tuple"]
__all__ += ["assert_almost_equal_ignore_nan", "assert_almost_equal_with_err", "default_atols"]
__all__ += ["default_numeric_eps", "default_rtols", "effective_dtype", "get_atol", "get_etol"]
__all__ += ["get_rtol", "get_tolerance", "get_tols", "same", "same_array"]

# A number, one for each dtype, or None for the default.
Tolerance = float | dict[np.dtype[Any], float] | None
_FLOAT64 = np.dtype("float64")
_EXACT = ("bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")


def values_of(array: Any) -> npt.NDArray[Any]:
    return array.asnumpy() if isinstance(array, NDArray) else np.asarray(array)


def _by_dtype(*floats: float, exact: Sequence[str] = _EXACT) -> dict[np.dtype[Any], float]:
    table = dict(zip(("float16", "float32", "float64"), floats, strict=True))
    return {np.dtype(name): it for name, it in (table | dict.fromkeys(exact, 0)).items()}


def default_rtols() -> dict[np.dtype[Any], float]:
    """The relative tolerance for each dtype."""
    return _by_dtype(1e-2, 1e-4, 1e-5)


def default_atols() -> dict[np.dtype[Any], float]:
    """The absolute tolerance for each dtype."""
    return _by_dtype(1e-1, 1e-3, 1e-20)


def default_numeric_eps() -> dict[np.dtype[Any], float]:
    """The step of a finite difference for each dtype."""
    return _by_dtype(2**-6, 2**-9, 2**-14, exact=())


def effective_dtype(dat: Any) -> np.dtype[Any]:
    """The dtype whose tolerances apply to an array. For bfloat16 those are float16's."""
    dtype: np.dtype[Any] = np.dtype(dat.dtype if hasattr(dat, "dtype") else np.asarray(dat).dtype)
    return np.dtype("float16") if dtype.names else dtype


def get_tolerance(dat: Any, tol: Tolerance, default_tol: dict[np.dtype[Any], float]) -> float:
    """`tol` if it is a number, and else its entry or the default's for the array's dtype."""
    if tol is not None and not isinstance(tol, dict):
        return tol
    return (default_tol | (tol or {})).get(effective_dtype(dat), default_tol[_FLOAT64])


def get_tols(x: Any, y: Any, rtol: Tolerance, atol: Tolerance) -> tuple[float, float]:
    """The relative and absolute tolerances of the less precise of two arrays."""
    return (
        max(get_tolerance(it, rtol, default_rtols()) for it in (x, y)),
        max(get_tolerance(it, atol, default_atols()) for it in (x, y)),
    )


def get_rtol(rtol: float | None = None, dtype: npt.DTypeLike = _FLOAT64) -> float:
    """`rtol`, or the default for the dtype."""
    return default_rtols()[np.dtype(dtype)] if rtol is None else rtol


def get_atol(atol: float | None = None, dtype: npt.DTypeLike = _FLOAT64) -> float:
    """`atol`, or the default for the dtype."""
    return default_atols()[np.dtype(dtype)] if atol is None else atol


def get_etol(etol: float | None = None) -> float:
    """The share of the elements that may differ, which is none by default."""
    return etol or 0


def same(a: Any, b: Any) -> bool:
    """Whether the shapes and all the elements are equal."""
    return np.array_equal(values_of(a), values_of(b))


def same_array(array1: NDArray, array2: NDArray) -> bool:
    """Whether two arrays are the same memory, so that a write to one shows in the other.

    >>> x = nd.ones(2)
    >>> mx.test_utils.same_array(x, x[:]), mx.test_utils.same_array(x, x.copy())
    (True, False)
    """
    before = array1.copy()
    for probe in (0, 1):
        array1[...] = probe
        if not (is_shared := same(array1, array2)):
            break
    array1[...] = before
    return is_shared


def _is_large(array: Any) -> bool:
    is_dense = isinstance(array, NDArray) and array.stype == "default"
    return is_dense and array.size > 100_000 and effective_dtype(array).kind == "f"


def _difference(
    a: Any,
    b: Any,
    tolerances: tuple[Tolerance, Tolerance],
    equal_nan: bool,
    names: Sequence[str] = ("a", "b"),
    allowed_share: float = 0,
    listed: int = 10,
) -> str | None:
    """A description of how the arrays differ, or None if they do not."""
    rtol, atol = get_tols(a, b, *tolerances)
    if _is_large(a) and _is_large(b) and a.context == b.context:
        # One fused pass settles the usual case, in which nothing differs.
        first, second = (it.as_nd_ndarray().astype("float64", copy=False) for it in (a, b))
        if nd.allclose(first, second, rtol, atol, equal_nan):
            return None
    x, y = np.broadcast_arrays(values_of(a), values_of(b))
    if rtol == atol == 0 and "f" not in (x.dtype.kind, y.dtype.kind):
        # `isclose` would round large integers.
        differs = np.asarray(x != y)
    else:
        differs = ~np.isclose(x, y, rtol, atol, equal_nan)
    if (count := int(differs.sum())) <= allowed_share * x.size:
        return None
    lines = [f"{count} of {x.size} elements differ, beyond rtol={rtol:g} and atol={atol:g}"]
    for row in np.argwhere(differs)[:listed].tolist():
        at = tuple(row)
        lines.append(f"at {at}, {names[0]} has {x[at]} and {names[1]} has {y[at]}")
    return "\n".join(lines)


def _check_shapes(a: Any, b: Any, use_broadcast: bool) -> None:
    if not use_broadcast and (shapes := (np.shape(a), np.shape(b)))[0] != shapes[1]:
        raise AssertionError(f"the shapes differ: {shapes[0]} and {shapes[1]}")


def almost_equal(
    a: Any,
    b: Any,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    use_broadcast: bool = True,
) -> bool:
    """Whether `|a - b| <= atol + rtol * |b|` everywhere, by default with float64's tolerances."""
    _check_shapes(a, b, use_broadcast)
    return _difference(a, b, (get_rtol(rtol), get_atol(atol)), equal_nan) is None


def assert_almost_equal(
    a: Any,
    b: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    names: Sequence[str] = ("a", "b"),
    equal_nan: bool = False,
    use_broadcast: bool = True,
    mismatches: Sequence[int] = (10, 10),
) -> None:
    """Fails unless `|a - b| <= atol + rtol * |b|`, by default within the coarser dtype's bounds.

    >>> mx.test_utils.assert_almost_equal(nd.array([1, 2]), [1, 3])
    Traceback (most recent call last):
    AssertionError: 1 of 2 elements differ, beyond rtol=0.0001 and atol=0.001
    at (1,), a has 2.0 and b has 3
    """
    _check_shapes(a, b, use_broadcast)
    if difference := _difference(a, b, (rtol, atol), equal_nan, names, 0, mismatches[0]):
        raise AssertionError(difference)


def assert_allclose(
    a: Any, b: Any, rtol: float = 1e-7, atol: float = 0, equal_nan: bool = True
) -> None:
    """`assert_almost_equal`, with the defaults of NumPy's function of this name."""
    assert_almost_equal(a, b, rtol, atol, equal_nan=equal_nan)


def assert_almost_equal_with_err(
    a: Any,
    b: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    etol: float | None = None,
    names: Sequence[str] = ("a", "b"),
    equal_nan: bool = False,
    mismatches: Sequence[int] = (10, 10),
) -> None:
    """`assert_almost_equal`, but a share `etol` of the elements may differ."""
    share = get_etol(etol)
    if difference := _difference(a, b, (rtol, atol), equal_nan, names, share, mismatches[0]):
        raise AssertionError(difference)


def assert_almost_equal_ignore_nan(
    a: Any,
    b: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    names: Sequence[str] = ("a", "b"),
) -> None:
    """`assert_almost_equal` at the places where neither array has NaN."""
    x, y = np.broadcast_arrays(values_of(a), values_of(b))
    is_kept = ~(np.isnan(x) | np.isnan(y))
    assert_almost_equal(x[is_kept], y[is_kept], rtol, atol, names)


def compare_ndarray_tuple(t1: Any, t2: Any, rtol: Tolerance = None, atol: Tolerance = None) -> None:
    """`assert_almost_equal` through nested tuples or lists, passing over any None."""
    if isinstance(t1, list | tuple) and t2 is not None:
        for first, second in zip(t1, t2, strict=False):
            compare_ndarray_tuple(first, second, rtol, atol)
    elif t1 is not None and t2 is not None:
        assert_almost_equal(t1, t2, rtol, atol)
