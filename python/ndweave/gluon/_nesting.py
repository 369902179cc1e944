"""Takes the arrays out of nested lists and puts them back, with MXNet's record of the nesting.

That record has 0 for an array, -1 for None, `n` for a symbol with `n` outputs, and lists of these.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from .._core import NDArray
from ..base import _ValueError
from ..symbol import Symbol


def _flatten(args: Any, inout_str: str) -> tuple[list[Any], Any]:
    """The leaves and the nesting. `inout_str` says what they are, for the error."""
    if isinstance(args, NDArray):
        return [args], 0
    if isinstance(args, Symbol):
        count = len(args.list_outputs())
        return [args], count if count > 1 else 0
    if args is None:
        return [None], -1
    if not isinstance(args, list | tuple):
        raise _ValueError(
            f"the {inout_str} of a hybridized block must be arrays, None or nested lists of them, "
            f"not {type(args).__name__}; make it an array or an attribute, or do not hybridize"
        )
    leaves, nesting = [], []
    for item in args:
        found, inner = _flatten(item, inout_str)
        leaves += found
        nesting.append(inner)
    return leaves, nesting


def _regroup(args: Sequence[Any], fmt: Any) -> Any:
    """Undoes `_flatten`."""

    def take(leaves: Iterator[Any], nesting: Any) -> Any:
        if isinstance(nesting, list):
            return [take(leaves, inner) for inner in nesting]
        return list(islice(leaves, nesting)) if nesting > 0 else next(leaves)

    return take(iter(args), fmt)


def tensors_in(value: Any) -> Iterator[Any]:
    """The arrays and symbols in nested lists, which may hold anything else too."""
    if isinstance(value, NDArray | Symbol):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from tensors_in(item)
