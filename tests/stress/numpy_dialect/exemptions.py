"""The calls for which NumPy is no reference, each with its reason."""

import re

import numpy
from ndweave import np

from .operands import Operand, leaves

TAKEN_HERE = "|".join(
    [
        "unsupported in linalg",  # float16
        "object has no attribute|Input should be a NumPy array",  # a list for an array
        "unexpected keyword|missing 1 required",  # the arguments of MXNet and of the standard
        "output array is not acceptable",  # an `out` of `dot` that is not contiguous
        "Maximum allowed size|cannot cast Python int|booleans when|masked arrays",
    ]
)
"""NumPy's messages for the calls that it refuses and ndweave answers."""
_CONVERTING = ("astype", "full", "put", "setitem", "insert", "fill", ".at", "pad")


def _values(call):
    given = leaves([call.args, [*call.options.values()]])
    return [
        numpy.asarray(getattr(it, "values", it))
        for it in given
        if isinstance(it, Operand | int | float | complex)
    ]


def _casts_out_of_range(call, theirs):
    """C leaves that undefined for a float. NumPy warns, except of a negative one as uint64."""
    if re.search("invalid value encountered in (cast|reciprocal)", theirs.warnings):
        return True
    if not (
        call.options.keys() & {"dtype", "out", "casting"}
        or any(it in call.name for it in _CONVERTING)
    ):
        return False
    given = [*_values(call), *leaves([call.args, [*call.options.values()], theirs.result])]
    dtypes = {str(getattr(it, "dtype", it)) for it in given if not isinstance(it, Operand)}
    has_floats = any(it.startswith(("float", "complex")) for it in dtypes) or "space" in call.name
    is_infinite = any(
        it.dtype.kind in "fc" and not (abs(it) < 2.0**15).all() for it in _values(call)
    )
    return has_floats and ("uint64" in dtypes or (is_infinite and "casting" in call.options))


def _overflows_midway(call, theirs):
    """That depends on the order of the terms, and on the width that a running total is kept in."""
    return re.search("overflow encountered in (reduce|accumulate|scalar)", theirs.warnings)


def _is_uninitialised(call, theirs):
    """Without `out`, nothing is written to the places that `where` leaves out."""
    is_ufunc = type(vars(np).get(call.name.split(".")[1])) is np.ufunc and "reduce" not in call.name
    return is_ufunc and "where" in call.options and "out" not in call.options


def _breaks_a_promise(call, theirs):
    """The values are not unique."""
    return call.options.get("assume_unique")


def _orders_nans(call, theirs):
    """Which NaN is which depends on a sort that is not stable."""
    keeps_nans = call.name == "np.unique_inverse" or call.options.get("equal_nan") is False
    return keeps_nans and "unique" in call.name and numpy.isnan(_values(call)[0]).any()


def _has_no_one_basis(call, theirs):
    """Equal eigenvalues or singular values leave their vectors open."""
    if call.name not in ("np.linalg.eigh", "np.linalg.svd") or not isinstance(theirs.result, tuple):
        return False
    values = theirs.result[call.name.endswith("svd")]
    return (abs(numpy.diff(values)) < 1e-6).any() or (abs(values) < 1e-6).any()


def _mixes_floats_and_huge_integers(arrays):
    has_huge = any(it.dtype.kind in "iu" and (abs(it * 1.0) > 2**53).any() for it in arrays)
    return has_huge and any(it.dtype.kind == "f" for it in arrays)


def _is_a_fault_of_numpys(call, theirs):
    name, first = call.name.rpartition(".")[2], (call.args or [None])[0]
    out = call.options.get("out")
    return (
        # It splits a list by its length, whatever the axis, and so drops elements.
        (name.endswith("split") and getattr(first, "form", "") == "list")
        # It takes integers that round to the same float for a match.
        or (name == "isin" and _mixes_floats_and_huge_integers(_values(call)))
        # BLAS skips a factor of 0, and so loses NaN.
        or (name in ("dot", "inner") and any(it.size == 1 and not it.any() for it in _values(call)))
        # `** 2` takes a short cut through `square`, which has another dtype for bool than `power`.
        or (name == "__pow__" and _values(call)[0].dtype == bool and call.args[1] == 2)
        # It gives a list for a tuple, or a scalar for `out`, against its documentation.
        or (name == "meshgrid" and isinstance(theirs.result, list))
        or (out is not None and not out.values.ndim and isinstance(theirs.result, numpy.generic))
    )


def _has_no_values_to_refuse(call, theirs):
    """NumPy finds a negative power or count only as it computes, so not for an empty array."""
    return call.name.endswith(("power", "pow__", "tile")) and any(
        not it.size for it in _values(call)
    )


def _transforms_nothing(call, theirs):
    """With no axes, NumPy leaves `out` unwritten. From an empty line, its `irfft` reads an element
    that is not there."""
    if not call.name.startswith("np.fft"):
        return False
    ignores_out = "out" in call.options and call.options.get("axes") == ()
    is_to_real = re.search(r"\.(irfft|hfft)", call.name)
    return ignores_out or (is_to_real and _values(call)[0].size == 0 and theirs.result.size > 0)


def _lacks_special_values(call, theirs):
    """NumPy's complex `expm1` gives NaN beside an infinity, where the standard has a value."""
    if call.name != "np.expm1" or not (given := _values(call)) or given[0].dtype.kind != "c":
        return False
    return not (abs(given[0].real) < numpy.log(numpy.finfo(given[0].dtype).max)).all()


def _multiplies_by_infinity(call, theirs):
    """A whole complex power of NumPy's starts from 1, whose zero part makes NaN of an infinity. So
    `z ** -1` is NaN there, where `1 / z` is 0."""
    if "pow" not in call.name or len(given := _values(call)) < 2 or given[0].dtype.kind != "c":
        return False
    is_huge = abs(given[0]) > numpy.finfo(given[0].dtype).max ** 0.5
    return given[1].dtype.kind == "i" and (given[1] < 0).any() and is_huge.any()


def crashes_numpy(call):
    """Its length overflows, and it writes out of bounds."""
    return call.name == "np.bincount" and any(
        2**63 - 1 in it.ravel().tolist() for it in _values(call)
    )


def is_exempt(call, theirs):
    """Whether NumPy's outcome of the call says nothing of what is right."""
    reasons = (
        _casts_out_of_range,
        _overflows_midway,
        _is_uninitialised,
        _breaks_a_promise,
        _orders_nans,
        _has_no_one_basis,
        _has_no_values_to_refuse,
        _is_a_fault_of_numpys,
        _transforms_nothing,
        _lacks_special_values,
        _multiplies_by_infinity,
    )
    return theirs.error is None and any(reason(call, theirs) for reason in reasons)
