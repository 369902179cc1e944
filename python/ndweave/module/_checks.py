"""Checks of the names and shapes that a module is given."""

import operator
import warnings
from collections.abc import Sequence
from typing import Any

from ..base import _TypeError, _ValueError
from ..io import DataDesc
from ..symbol import Symbol

# Pairs of a name and a shape, which may be `DataDesc`s.
Shapes = Sequence[Any]


def _complain(message: str, throw: bool) -> None:
    if throw:
        raise _ValueError(message)
    warnings.warn(message, stacklevel=4)


def _check_input_names(symbol: Symbol, names: Sequence[str], typename: str, throw: bool) -> None:
    """Raises, or else warns, if one of the names is not an argument of the symbol."""
    arguments = symbol.list_arguments()
    if missing := [name for name in names if name not in arguments]:
        likely = [
            it for it in arguments if not it.endswith(("_weight", "_bias", "_gamma", "_beta"))
        ]
        _complain(f"`{typename}_names` has {missing}, but the symbol's inputs are {likely}", throw)


def _described(shapes: Shapes) -> list[DataDesc]:
    found = []
    for given in shapes:
        like = given if isinstance(given, DataDesc) else DataDesc(*given)
        if not isinstance(like.shape, Sequence):
            raise _TypeError(
                f"bind: the shape of {like.name!r} must be a tuple, not {like.shape!r}"
            )
        shape = tuple(map(operator.index, like.shape))
        found.append(DataDesc(like.name, shape, like.dtype, like.layout))
    return found


def _parse_data_desc(
    data_names: Sequence[str],
    label_names: Sequence[str] | None,
    data_shapes: Shapes,
    label_shapes: Shapes | None,
) -> tuple[list[DataDesc], list[DataDesc] | None]:
    """The shapes as `DataDesc`s. Other names than the module's are an error for data."""
    data, labels = _described(data_shapes), _described(label_shapes or ())
    for kind, names, descs in (("data", data_names, data), ("label", label_names or (), labels)):
        given = [it.name for it in descs]
        if sorted(given) != sorted(names) and (given or kind == "data"):
            message = (
                f"`{kind}_shapes` has {given}, but the module's `{kind}_names` are {list(names)}"
            )
            _complain(message, throw=kind == "data")
    return data, labels or None
