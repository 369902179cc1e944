"""Einstein summation, whose subscripts are a text or a list after each operand."""

from typing import Any

import numpy

from ..base import _TypeError
from . import _native
from ._arguments import (
    DTypeLike,
    Out,
    Result,
    Viewed,
    only_if,
    write_out,
)
from ._conversion import as_operands, cast
from ._dtypes import can_cast, common_dtype

__all__ = ["einsum"]


def _sublist(labels: Any) -> list[int | None]:
    return [None if label is ... else label for label in labels]


def _is_label(label: Any) -> bool:
    return label is ... or (isinstance(label, int | numpy.integer) and 0 <= int(label) < 52)


def _are_plain(*arguments: Any, dtype: DTypeLike = None, **options: Any) -> bool:
    """Whether ndweave takes the operands, and any lists of axes are valid."""
    has_text = bool(arguments) and isinstance(arguments[0], str)
    count = len(arguments) // 2 * 2
    operands = arguments[1:] if has_text else arguments[:count:2]
    lists = () if has_text else (*arguments[1::2], *arguments[count:])
    if not all(isinstance(it, list | tuple) and all(map(_is_label, it)) for it in lists):
        return False
    # The result for one operand may be a view of it.
    if len(operands) == 1 and isinstance(operands[0], numpy.ndarray):
        return False
    if not (operands and _native.is_operand(operands)):
        return False
    dtype = getattr(options.get("out"), "dtype", None) if dtype is None else dtype
    return dtype is None or all(can_cast(it, dtype) for it in as_operands(operands))


@only_if(_are_plain)
def einsum(
    *operands: Viewed | Any, out: Out = None, dtype: DTypeLike = None, optimize: Any = True
) -> Result:
    """The sum of products that subscripts describe, or lists of axes after each operand.

    Operands are always contracted in pairs, in a greedy order, so `optimize` makes no difference.

    >>> np.einsum("ij,j->i", [[1, 2], [3, 4]], [1, 1])
    array([3, 7])
    """
    has_text, end = isinstance(operands[0], str), len(operands) // 2 * 2
    arrays = as_operands(operands[1:] if has_text else operands[:end:2])
    if dtype is None and out is not None:
        dtype = common_dtype(*arrays, out)
    arrays = [cast(it, dtype) for it in arrays]
    if has_text:
        result = _native.einsum(operands[0], arrays)
    else:
        output = _sublist(operands[-1]) if end < len(operands) else None
        result = _native.einsum_sublists([*map(_sublist, operands[1::2])], output, arrays)
    if out is not None and not can_cast(dtype, out.dtype):
        raise _TypeError(f"einsum: an `out` of {out.dtype} cannot hold every value of {dtype}")
    return write_out(result, out)
