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


def is_identical(got, want):
    return got.shape == want.shape and (
        (got.dtype == want.dtype and got.tobytes() == want.tobytes())
        or np.array_equal(got, want, equal_nan=True)
    )


def difference(got, want, tolerance=0.0, scale=0.0):
    """A description of the first element that is further off than the tolerance, if any is.

    That is relative to the element itself, or to `scale` if it is larger.
    """
    if got.shape != want.shape:
        return f"the shape is {got.shape}, not {want.shape}"
    is_close = (got == want) | (got != got) & (want != want)
    if tolerance and not is_close.all():
        with np.errstate(all="ignore"):
            ours, theirs = got.astype("float64"), want.astype("float64")
            is_close |= abs(ours - theirs) < tolerance * np.maximum(abs(theirs), scale)
    if is_close.all():
        return None
    at = tuple(map(int, np.unravel_index(np.argmin(is_close), got.shape)))
    return f"{got[at]} is not {want[at]} at {at}, and {(~is_close).sum()} of {got.size} differ"


def tolerance_of_sums(dtypes):
    rounding = max((ROUNDING.get(it, 0) for it in dtypes), default=0)
    return rounding * (16 if rounding > 1e-6 else 1000)


def call_difference(call, at, want, least_rounding=0.0):
    """How result number `at` of a call is further from `want` than rounding explains."""
    got, dtype, _ = call.results[at]
    if got.dtype == want.dtype and got.shape == want.shape and got.tobytes() == want.tobytes():
        return None
    if dtype not in ROUNDING or (call.row in MOVING and not call.is_differentiated):
        return difference(got, want)
    dtypes = [it for _, it, _ in [*filter(None, call.results), *call.operands.values()]]
    if call.row in POINTWISE and not call.is_differentiated:
        rounding = max(least_rounding, *(ROUNDING.get(it, 0) for it in dtypes))
        least = 1.0 if least_rounding else float(np.finfo(got.dtype).tiny) / rounding
        return difference(got, want, 8 * rounding, least)
    scale = max(1, magnitude(want), *(magnitude(x) for x, _, _ in call.operands.values()))
    return difference(got, want, max(tolerance_of_sums(dtypes), 100 * least_rounding), scale)
