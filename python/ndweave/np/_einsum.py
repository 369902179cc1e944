"""Einstein summation, as matrix products and fused reductions."""

import itertools
import math
import string
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy

from ..base import _TypeError, _ValueError
from . import _native
from ._arguments import (
    DTypeLike,
    Out,
    Result,
    Viewed,
    deliver,
    only_if,
)
from ._conversion import cast, together
from ._dtypes import can_cast, common_dtype
from ._native import ndarray

__all__ = ["einsum"]

_Labels = list[Hashable]


class _Term(NamedTuple):
    """An array, and the label of each of its axes."""

    array: ndarray
    labels: _Labels

    def arranged(self, labels: Sequence[Hashable]) -> ndarray:
        """With its axes in that order, and new ones of length 1 for the labels that it lacks."""
        order = [self.labels.index(it) for it in labels if it in self.labels]
        index = [slice(None) if it in self.labels else None for it in labels]
        return _native.permute(self.array, order)[(*index, ...)]

    def summed(self, kept: set[Hashable]) -> "_Term":
        axes = [at for at, label in enumerate(self.labels) if label not in kept]
        if not axes:
            return self
        total = cast(self.array.sum(axes), self.array.dtype)
        return _Term(total, [label for label in self.labels if label in kept])


def _letters(text: str, subscripts: str) -> list[Any]:
    before, dots, after = text.partition("...")
    if not set(before + after) <= set(string.ascii_letters):
        raise _ValueError(
            f"einsum: {text!r} in {subscripts!r} must be letters, with at most one '...'"
        )
    return [*before, *([...] if dots else []), *after]


def _parse(arguments: tuple[Any, ...]) -> tuple[list[ndarray], list[list[Any]], list[Any] | None]:
    """The operands, their labels, and any that are given for the result."""
    if not arguments or not isinstance(arguments[0], str):
        count = len(arguments) // 2 * 2
        output = list(arguments[-1]) if len(arguments) % 2 else None
        return together(arguments[:count:2]), [list(it) for it in arguments[1::2]], output
    subscripts = arguments[0].replace(" ", "")
    inputs, arrow, result = subscripts.partition("->")
    labels = [_letters(it, subscripts) for it in inputs.split(",")]
    return together(arguments[1:]), labels, _letters(result, subscripts) if arrow else None


def _spelt_out(labels: list[Any], count: int) -> _Labels:
    """With negative numbers for the axes of an ellipsis, which broadcast from the right."""
    return [it for label in labels for it in (range(-count, 0) if label is ... else [label])]


def _prepared(array: ndarray, labels: _Labels, extents: dict[Hashable, int]) -> _Term:
    """Without repeated labels, or axes that only broadcast."""
    for label in set(labels):
        while labels.count(label) > 1:
            first, second = [at for at, it in enumerate(labels) if it == label][:2]
            if array.shape[first] != array.shape[second]:
                raise _ValueError(
                    f"einsum: {label!r} repeats on unequal axes of the shape {array.shape}"
                )
            array = _native.diagonal(array, 0, first, second)
            labels = [it for at, it in enumerate(labels) if at not in (first, second)] + [label]
    lone = [at for at, label in enumerate(labels) if array.shape[at] != extents[label]]
    return _Term(
        _native.squeeze(array, lone), [it for at, it in enumerate(labels) if at not in lone]
    )


def _contract(a: _Term, b: _Term, kept: set[Hashable], extents: dict[Hashable, int]) -> _Term:
    a, b = a.summed(kept | set(b.labels)), b.summed(kept | set(a.labels))
    shared = [label for label in a.labels if label in b.labels]
    stack, inner = [it for it in shared if it in kept], [it for it in shared if it not in kept]
    rows, columns = ([label for label in it.labels if label not in shared] for it in (a, b))
    if not inner or not (rows or columns):
        labels = a.labels + columns
        return _Term(a.arranged(labels) * b.arranged(labels), labels).summed(kept)

    def as_matrices(term: _Term, first: _Labels, second: _Labels) -> ndarray:
        sizes = (math.prod(extents[label] for label in it) for it in (first, second))
        return term.arranged(stack + first + second).reshape(*(extents[it] for it in stack), *sizes)

    labels = stack + rows + columns
    product = as_matrices(a, rows, inner) @ as_matrices(b, inner, columns)
    return _Term(product.reshape([extents[label] for label in labels]), labels)


def _step(terms: list[_Term], output: _Labels, extents: dict[Hashable, int]) -> list[_Term]:
    """Contracts the two terms that leave the least memory, and among those the cheapest."""
    choices = []
    for first, second in itertools.combinations(range(len(terms)), 2):
        a, b = terms[first], terms[second]
        rest = [term for at, term in enumerate(terms) if at not in (first, second)]
        kept, used = set(output).union(*(term.labels for term in rest)), {*a.labels, *b.labels}
        size, work = (math.prod(extents[label] for label in it) for it in (used & kept, used))
        choices.append(((size - a.array.size - b.array.size, work), a, b, kept, rest))
    _, a, b, kept, rest = min(choices, key=lambda choice: choice[0])
    return [*rest, _contract(a, b, kept, extents)]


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
    return dtype is None or all(can_cast(it, dtype) for it in together(operands))


@only_if(_are_plain)
def einsum(
    *operands: Viewed | Any, out: Out = None, dtype: DTypeLike = None, optimize: Any = True
) -> Result:
    """The sum of products that subscripts describe, or lists of axes after each operand.

    Operands are always contracted in pairs, in a greedy order, so `optimize` makes no difference.

    >>> np.einsum("ij,j->i", [[1, 2], [3, 4]], [1, 1])
    array([3, 7])
    """
    arrays, given, output = _parse(operands)
    if len(arrays) != len(given) or not arrays:
        raise _ValueError(
            f"einsum: there are subscripts for {len(given)} operands, and {len(arrays)} operands"
        )
    inputs, extents, widest = [], dict[Hashable, int](), 0
    for array, labels in zip(arrays, given, strict=True):
        count = array.ndim - len(labels) + 1 if ... in labels else 0
        inputs.append(_spelt_out(labels, count))
        if len(inputs[-1]) != array.ndim:
            raise _ValueError(f"einsum: the subscripts {labels} do not fit the shape {array.shape}")
        widest = max(widest, count)
        for label, extent in zip(inputs[-1], array.shape, strict=True):
            if extents.get(label, 1) == 1:
                extents[label] = extent
            elif extent not in (1, extents[label]):
                raise _ValueError(
                    f"einsum: {label!r} has the lengths {extents[label]} and {extent}"
                )
    if output is None:
        named = [label for labels in given for label in labels if label is not ...]
        output = [..., *sorted(label for label in named if named.count(label) == 1)]
    result = _spelt_out(output, widest)
    if len(set(result) & set(extents)) < len(result) or (widest and ... not in output):
        rule = "must each come once, be among the operands', and keep any '...'"
        raise _ValueError(f"einsum: the result's subscripts {output} {rule}")
    if dtype is None:
        dtype = common_dtype(*arrays, *([] if out is None else [out]))
    terms = [
        _prepared(cast(it, dtype), labels, extents)
        for it, labels in zip(arrays, inputs, strict=True)
    ]
    while len(terms) > 1:
        terms = _step(terms, result, extents)
    if out is not None and not can_cast(dtype, out.dtype):
        raise _TypeError(f"einsum: an `out` of {out.dtype} cannot hold every value of {dtype}")
    return deliver(terms[0].summed(set(result)).arranged(result), out)
