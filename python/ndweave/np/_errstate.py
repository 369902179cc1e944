"""Whether `errstate` or `seterr` traps floating-point errors.

A lazy call returns before it computes, so it cannot raise for one. Calls therefore fall back to
NumPy while errors are trapped.
"""

from collections.abc import Callable

import numpy

current_state: Callable[[], object]
"""Gives the same object for as long as the settings stay the same. Every operator calls it."""

if numpy.lib.NumpyVersion(numpy.__version__) < "2.0.0":
    current_state = numpy.geterr
else:
    current_state = numpy._core.umath._extobj_contextvar.get  # type: ignore[attr-defined]


def traps() -> bool:
    """Whether the settings ask for more than NumPy's usual warnings, which leave out underflow."""
    settings = numpy.geterr()
    return settings["under"] != "ignore" or not {*settings.values()} <= {"ignore", "warn"}
