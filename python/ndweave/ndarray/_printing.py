"""What NumPy needs to print an array. Of a large one that is only its corners."""

from typing import Any

import numpy

from .._core import NDArray


def printed_values(array: NDArray) -> "numpy.ndarray[Any, Any]":
    """An array that prints like this one. The elements that are not printed may be anything."""
    options = numpy.get_printoptions()
    edge = options["edgeitems"]
    if array.size <= options["threshold"] or edge < 1 or not array.ndim:
        return array.asnumpy()
    ends = (numpy.r_[:edge, n - edge : n] if n > 2 * edge else range(n) for n in array.shape)
    corners = numpy.ix_(*ends)
    printed = array.detach()[corners].asnumpy()
    # The system supplies only the pages that are written.
    values = numpy.empty(array.shape, printed.dtype)
    values[corners] = printed
    return values
