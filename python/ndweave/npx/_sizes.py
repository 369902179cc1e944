"""Lets a layer of `npx` leave out the sizes that the shapes of its weights show."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from .._core import NDArray

_Given = Mapping[str, Any]


def _shape(given: _Given, name: str, least_rank: int) -> tuple[int, ...]:
    """Raises `LookupError` if the argument is unfit. The operator then says what is wrong."""
    if not isinstance(array := given[name], NDArray) or array.ndim < least_rank:
        raise LookupError(name)
    return array.shape


def _fully_connected(given: _Given) -> dict[str, Any]:
    units, features, *_ = _shape(given, "weight", 2)
    sizes = {"num_hidden": units, "no_bias": given.get("bias") is None}
    if given.get("num_hidden") is None:
        sizes["flatten"] = _shape(given, "data", 1)[-1] != features
    return sizes


def _convolution(given: _Given, is_transposed: bool = False) -> dict[str, Any]:
    first, *others = _shape(given, "weight", 3)
    second = others.pop(-1 if str(given.get("layout")).endswith("C") else 0)
    filters = second * given.get("num_group", 1) if is_transposed else first
    return {"kernel": tuple(others), "num_filter": filters, "no_bias": given.get("bias") is None}


def _embedding(given: _Given) -> dict[str, Any]:
    rows, columns, *_ = _shape(given, "weight", 2)
    return {"input_dim": rows, "output_dim": columns}


def _rnn(given: _Given) -> dict[str, Any]:
    # The weights are one vector, so the states show the sizes.
    count, _, width, *_ = _shape(given, "state", 3)
    size = width if given.get("state_cell") is None else _shape(given, "state_cell", 3)[2]
    sizes = {"num_layers": count // (2 if given.get("bidirectional") else 1), "state_size": size}
    is_projected = size != width and given.get("state_size") is None
    return sizes | {"projection_size": width} if is_projected else sizes


_FILTERS = "`kernel`, `num_filter` and `no_bias` follow from `weight` and `bias` if left out."
_RULES: dict[str, tuple[Callable[[_Given], dict[str, Any]], str]] = {
    "fully_connected": (
        _fully_connected,
        "`num_hidden` and `no_bias` follow from `weight` and `bias` if left out. Without "
        "`num_hidden` and `flatten`, the layer acts on the last axis if `weight` fits that.",
    ),
    "convolution": (_convolution, _FILTERS),
    "deconvolution": (functools.partial(_convolution, is_transposed=True), _FILTERS),
    "embedding": (_embedding, "`input_dim` and `output_dim` follow from `weight` if left out."),
    "rnn": (_rnn, "`state_size` and `num_layers` follow from the states if left out."),
}


def with_sizes(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """The function of this name, which is unchanged unless it has such sizes."""
    if name not in _RULES:
        return function
    (rule, note), signature = _RULES[name], inspect.signature(function)
    keywords = list(signature.parameters)

    @functools.wraps(function)
    def sized(*args: Any, **kwargs: Any) -> Any:
        given = dict(zip(keywords, args, strict=False), **kwargs)
        if len(given) != len(args) + len(kwargs):
            return function(*args, **kwargs)
        try:
            sizes = rule(given)
        except LookupError:
            sizes = {}
        return function(**given | {key: it for key, it in sizes.items() if given.get(key) is None})

    parameters = [
        it.replace(default=...) if it.name in ("input_dim", "output_dim") else it
        for it in signature.parameters.values()
    ]
    sized.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    sized.__doc__ = f"{function.__doc__}\n\nHere {note}"
    return sized
