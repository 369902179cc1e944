"""When two results count as the same."""

import numpy as np
from rows import MOVING, POINTWISE

ROUNDING = {"float64": 2.0**-52, "float32": 2.0**-23, "float16": 2.0**-10, "bfloat16": 2.0**-7}


def magnitude(x):
    x = np.abs(x.astype("float64"))
    return x.max(initial=0, where=np.isfinite(x))


def is_nearly_whole(x):
    """Where rounding to float32 may decide which whole number `x` is cut to."""
    return np.isclose(x, np.round(x), rtol=1e-6, atol=0)


def is_same(got, want, signed_zeros=True):
    """Where the values are equal, with any NaN equal to any other."""
    is_equal = got == want
    if signed_zeros and got.dtype.kind == want.dtype.kind == "f":
        is_equal &= np.signbit(got) == np.signbit(want)
    return is_equal | (got != got) & (want != want)


def is_identical(got, want):
    return got.shape == want.shape and (
        (got.dtype == want.dtype and got.tobytes() == want.tobytes()) or is_same(got, want).all()
    )


def difference(got, want, tolerance=0.0, scale=0.0, signed_zeros=True):
    """A description of the first element that is further off than the tolerance, if any is.

    That is relative to the element itself, or to `scale` if it is larger.
    """
    if got.shape != want.shape:
        return f"the shape is {got.shape}, not {want.shape}"
    is_close = is_same(got, want, signed_zeros)
    if tolerance and not is_close.all():
        with np.errstate(all="ignore"):
            ours, theirs = got.astype("float64"), want.astype("float64")
            is_near = abs(ours - theirs) <= tolerance * np.maximum(abs(theirs), scale)
        is_close |= is_near & (ours != theirs) & np.isfinite(theirs)
    if is_close.all():
        return None
    at = tuple(map(int, np.unravel_index(np.argmin(is_close), got.shape)))
    return f"{got[at]} is not {want[at]} at {at}, and {(~is_close).sum()} of {got.size} differ"


def tolerance(dtypes, roundings):
    """16-bit floats are computed in float32, so they get only the rounding of their results."""
    each = (ROUNDING.get(it, 0) for it in dtypes)
    return max((it if it > ROUNDING["float32"] else roundings * it for it in each), default=0)


def tolerance_of_sums(dtypes):
    return 2 * tolerance(dtypes, 500)


def call_difference(call, at, want, least_rounding=0.0):
    """How result number `at` of a call is further from `want` than rounding explains."""
    got, dtype, _ = call.results[at]
    if got.dtype == want.dtype and got.shape == want.shape and got.tobytes() == want.tobytes():
        return None
    signed = call.has_signed_zeros
    if dtype not in ROUNDING or (call.row in MOVING and not call.is_differentiated):
        return difference(got, want, signed_zeros=signed)
    dtypes = [it for _, it, _ in [*filter(None, call.results), *call.operands.values()]]
    if call.row in POINTWISE and not call.is_differentiated:
        allowed = max(8 * least_rounding, tolerance(dtypes, 8))
        least = 1.0 if least_rounding else float(np.finfo(got.dtype).tiny)
        return difference(got, want, allowed, least, signed)
    scale = max(1, magnitude(want), *(magnitude(x) for x, _, _ in call.operands.values()))
    allowed = max(tolerance_of_sums(dtypes), 100 * least_rounding)
    return difference(got, want, allowed, scale, signed)
