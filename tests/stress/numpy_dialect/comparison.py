"""Running a call in both libraries, and saying how the outcomes differ."""

import contextlib
import dataclasses
import re
import warnings

import numpy
from ndweave import autograd, np, npx
from ndweave.np._native import scalar

from . import exemptions, operands
from .operands import Operand, leaves

# What NumPy's documentation leaves open. `exemptions` has the rest.
UNINITIALISED = ("np.empty", "np.empty_like")
ANY_ORDER = ("np.unique_values",)
ANY_SIGNS = ("np.linalg.eigh", "np.linalg.svd")
ANY_ARRANGEMENT = ("partition",)
# Recorded, these have an order of their own, and `test_complex.py` checks them.
OWN_ORDER = ("eig", "eigvals")
ERRORS = (
    numpy.linalg.LinAlgError,
    numpy.exceptions.AxisError,
    IndexError,
    OverflowError,
    ZeroDivisionError,
    TypeError,
    ValueError,
)


@dataclasses.dataclass
class Outcome:
    args: list
    options: dict
    result: object = None
    error: Exception | None = None
    warnings: str = ""


def built(given, library):
    if isinstance(given, Operand):
        return given.build(library)
    if isinstance(given, list | tuple):
        return type(given)(built(it, library) for it in given)
    return given


def run(call, library, is_recorded=False):
    """With `is_recorded` the floats are variables, so that ndweave has to compute the call."""
    outcome = Outcome(
        built(call.args, library), {key: built(it, library) for key, it in call.options.items()}
    )
    for given in leaves(outcome.args) if is_recorded else ():
        if type(given) is np.ndarray and given.dtype.kind in "fc":
            given.attach_grad()
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            with autograd.record() if is_recorded else contextlib.nullcontext():
                outcome.result = call.function(library)(*outcome.args, **outcome.options)
        except Exception as error:
            outcome.error = error
    outcome.warnings = " ".join(str(it.message) for it in caught)
    # An error that comes only at a read is a difference too, and must not reach a later call.
    npx.waitall()
    return outcome


def kind_of(value):
    """The class, with ours as the class of NumPy's that it stands for."""
    if type(value) is scalar:
        return value.dtype.type
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return value._fields
    return numpy.ndarray if type(value) is np.ndarray else type(value)


def on_host(value):
    return value.asnumpy() if type(value) in (np.ndarray, scalar) else numpy.asarray(value)


def differs(got, want, tolerance):
    """How two results differ, if they do. `tolerance` gives the error allowed for an array."""
    if kind_of(got) != kind_of(want):
        return f"the type is {kind_of(got)}, not {kind_of(want)}"
    if isinstance(want, list | tuple):
        if len(got) != len(want):
            return f"the length is {len(got)}, not {len(want)}"
        return next(
            filter(None, (differs(*pair, tolerance) for pair in zip(got, want, strict=True))), None
        )
    if isinstance(want, numpy.ma.MaskedArray):
        is_hidden = numpy.ma.getmaskarray(want) if want.mask.shape in ((), want.shape) else False
        parts = ([numpy.where(is_hidden, 0, it.data), it.mask] for it in (got, want))
        return differs(*parts, tolerance)
    got, want = on_host(got), numpy.asarray(want)
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"it is {got.dtype}{got.shape}, not {want.dtype}{want.shape}"
    if want.dtype.kind not in "fc":
        is_same = (
            got == want if want.dtype != object else (got == want) | ((got != got) & (want != want))
        )
    else:
        got, want, allowed = tolerance(got, want)
        with numpy.errstate(all="ignore"):
            is_same = (
                (got == want)
                | (numpy.isnan(got) & numpy.isnan(want))
                | (abs(got.astype(complex) - want) <= allowed)
            )
            if want.dtype.kind == "c":
                # Beside an infinite part, the other depends on the order of the operations.
                # `test_complex.py` holds the special values that the standard gives.
                is_same |= ~numpy.isfinite(got) & ~numpy.isfinite(want)
    if numpy.all(is_same):
        return None
    at = tuple(map(int, numpy.argwhere(~numpy.asarray(is_same))[0]))
    return f"at {at} it is {got[at]!r}, not {want[at]!r}"


def magnitude(values):
    values = abs(numpy.asarray(values).astype(complex))
    return float(values[numpy.isfinite(values)].max(initial=0))


def greatest_logarithm(values):
    with numpy.errstate(all="ignore"):
        return magnitude(numpy.log(numpy.asarray(values).astype(complex)))


def tolerance_for(call, is_elementwise):
    """A few roundings of each result or, where terms can cancel, of the greatest term too."""
    given = [
        it.values for it in leaves([call.args, [*call.options.values()]]) if isinstance(it, Operand)
    ]
    floats = [it.dtype for it in given if it.dtype.kind in "fc"]
    floats += [it for it in [call.options.get("dtype")] if str(it).startswith(("float", "complex"))]

    if is_elementwise and "out" in call.options:
        floats += [numpy.result_type(it.dtype, "float16") for it in given]

    greatest = 0 if is_elementwise else max(map(magnitude, given), default=0)

    def tolerance(got, want):
        eps = max(float(numpy.finfo(it).eps) for it in [want.dtype, *floats])
        if is_elementwise:
            own = numpy.finfo(want.dtype)
            near_zero = eps if call.name == "np.logaddexp" else float(own.smallest_subnormal)
            # Each part of a complex result takes several real functions. A power is `exp(b log a)`,
            # so its error grows with that product.
            roundings = 4 if want.dtype.kind != "c" else 8
            if want.dtype.kind == "c" and "pow" in call.name:
                roundings *= 10 * (4 + max(map(greatest_logarithm, given)))
            return (
                got,
                want,
                roundings
                * (eps * numpy.nan_to_num(abs(want.astype(complex)), posinf=0) + near_zero),
            )
        if call.name in ANY_SIGNS:
            got, want = abs(got), abs(want)
        scale = max(magnitude(want), greatest)
        terms = max([1, *(it.size for it in given)])
        return got, want, eps * scale * (8 + terms**0.5) * (16 if "linalg" in call.name else 2)

    return tolerance


def can_record(call):
    """Whether the call could have a gradient, so that it is worth trying while recording."""
    out = call.options.get("out")
    dtypes = [call.options.get("dtype"), out and out.values.dtype]
    return all(numpy.dtype(it).kind in "fc" for it in dtypes) and not call.name.endswith(
        (*ANY_ARRANGEMENT, *OWN_ORDER)
    )


def with_out(call, rng):
    """Gives the call an `out` that suits NumPy's result, or none."""
    if call.options.get("out") is not ...:
        return
    del call.options["out"]
    result = run(call, numpy).result
    if isinstance(result, numpy.ndarray | numpy.generic) and result.dtype.kind in "biufc":
        dtype = result.dtype if rng.random() < 0.6 else operands.pick(rng, operands.DTYPES)
        form = operands.pick(rng, ["array", "array", "transposed", "numpy"])
        call.options["out"] = Operand(operands.values(rng, result.shape, dtype), form)


def sharing(outcome):
    """Whether the result is a view of the first argument or is `out`, and can be written."""
    result, first = outcome.result, (outcome.args or [None])[0]
    if kind_of(result) is not numpy.ndarray:
        return None
    is_view = kind_of(first) is numpy.ndarray and np.shares_memory(result, first)
    return {
        "a view": is_view,
        "out": result is outcome.options.get("out"),
        "writable": result.flags.writeable or not result.size,
    }


def compare(call, ours, theirs, is_elementwise):
    """How the outcomes differ, if they do."""
    if theirs.error is not None:
        if ours.error is None and re.search(exemptions.TAKEN_HERE, str(theirs.error)):
            return None
        kind = next((it for it in ERRORS if isinstance(theirs.error, it)), type(theirs.error))
        # Of several faults in one call, either library may find either first.
        if isinstance(ours.error, (*ERRORS, kind)):
            return None
        return f"NumPy raises {theirs.error!r}, and this gives {ours.error or ours.result!r}"
    if ours.error is not None:
        return f"it raises {ours.error!r}"
    tolerance, got, want = tolerance_for(call, is_elementwise), ours.result, theirs.result
    if call.name in UNINITIALISED:
        got[...] = want[...] = 0
    if call.name in ANY_ORDER:
        got, want = np.sort(got), numpy.sort(want)
    if difference := differs(got, want, tolerance):
        return difference
    if difference := differs(
        *([*it.args, it.options.get("out")] for it in (ours, theirs)), tolerance
    ):
        return f"an argument is left otherwise: {difference}"
    if sharing(ours) != sharing(theirs):
        return f"the result is {sharing(ours)}, not {sharing(theirs)}"
    return None
