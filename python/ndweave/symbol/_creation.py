"""Functions that start, load and combine symbols."""

import builtins
import math
import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import _core, attribute
from ..base import _TypeError, _ValueError
from ..ndarray._files import _path
from ..ndarray._manipulation import _split_points
from ..ndarray.ndarray import _STORAGE_TYPE_STR_TO_ID
from .symbol import Symbol, apply, call

__all__ = [
    "Custom",
    "Group",
    "Variable",
    "arange",
    "eye",
    "full",
    "histogram",
    "hypot",
    "linspace",
    "load",
    "load_json",
    "maximum",
    "minimum",
    "ones",
    "pow",
    "power",
    "split_v2",
    "var",
    "zeros",
]

_STORAGE_CODES = {name: code for name, code in _STORAGE_TYPE_STR_TO_ID.items() if code >= 0}


def var(
    name: str,
    attr: Mapping[str, str] | None = None,
    shape: Sequence[int] | None = None,
    lr_mult: float | None = None,
    wd_mult: float | None = None,
    dtype: Any = None,
    init: Any = None,
    stype: str | None = None,
    **kwargs: Any,
) -> Symbol:
    """An input. Any other keyword is a note that starts and ends with two underscores.

    >>> mx.sym.var("x", shape=(2, 3)).infer_shape()
    ([(2, 3)], [(2, 3)], [])
    """
    if not isinstance(name, str):
        raise _TypeError(f"var: `name` must be a string, not {name!r}")
    for key in kwargs:
        if not (key.startswith("__") and key.endswith("__")):
            raise _ValueError(f"var: there is no argument `{key}`; a note is written `__{key}__`")
    if stype is not None and stype not in _STORAGE_CODES:
        raise _ValueError(f"var: `stype` must be one of {list(_STORAGE_CODES)}, not {stype!r}")
    notes = kwargs | {
        "__shape__": tuple(map(int, shape)) if isinstance(shape, Sequence) else shape,
        "__lr_mult__": lr_mult,
        "__wd_mult__": wd_mult,
        "__dtype__": None if dtype is None else _core.dtype_code(dtype),
        "__init__": init.dumps() if hasattr(init, "dumps") else init,
        "__storage_type__": None if stype is None else _STORAGE_CODES[stype],
    }
    texts = {key: str(value) for key, value in notes.items() if value is not None}
    return Symbol(_core.Graph.variable(name, attribute._in_scope(attr) | texts))


Variable = var


def Group(symbols: Sequence[Symbol], create_fn: type[Symbol] = Symbol) -> Symbol:
    """One symbol with the outputs of all these, of the class `create_fn`.

    >>> mx.sym.Group([mx.sym.var("a"), mx.sym.var("b")])
    <Symbol group [a, b]>
    """
    symbols = list(symbols)
    if not symbols or not all(isinstance(symbol, Symbol) for symbol in symbols):
        raise _TypeError(f"Group: expected a list of one or more symbols, not {symbols!r}")
    return create_fn(_core.Graph.group([symbol._graph for symbol in symbols]))


def load(fname: str | os.PathLike[str]) -> Symbol:
    """The symbol in a `-symbol.json` file, at a path or a URL.

    >>> mx.sym.var("x").save("net-symbol.json")
    >>> mx.sym.load("net-symbol.json")
    <Symbol x>
    """
    return Symbol(_core.Graph.load(_path("load", fname)))


def load_json(json_str: str) -> Symbol:
    """The symbol in JSON from any version of MXNet.

    >>> mx.sym.load_json(mx.sym.var("x").tojson())
    <Symbol x>
    """
    if not isinstance(json_str, str):
        raise _TypeError(f"load_json: expected a string, not {type(json_str).__name__}")
    return Symbol(_core.Graph.from_json(json_str))


def Custom(*data: Symbol, **kwargs: Any) -> Symbol:
    """The operator that is registered as `op_type`. See `ndweave.operator`."""
    return apply("Custom", "Custom", [(None, symbol) for symbol in data], kwargs)


def _symmetric(operator: str, of_numbers: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if isinstance(left, numbers.Number):
        left, right = right, left
    if not isinstance(right, numbers.Number):
        return call(operator, left, right)
    if isinstance(left, numbers.Number):
        return of_numbers(left, right)
    return call(f"{operator}Scalar", left, scalar=right)


def maximum(left: Symbol | float, right: Symbol | float) -> Any:
    """The greater of each pair, of symbols or numbers."""
    return _symmetric("_Maximum", builtins.max, left, right)


def minimum(left: Symbol | float, right: Symbol | float) -> Any:
    """The lesser of each pair, of symbols or numbers."""
    return _symmetric("_Minimum", builtins.min, left, right)


def hypot(left: Symbol | float, right: Symbol | float) -> Any:
    """The square root of the sum of each pair's squares, of symbols or numbers."""
    return _symmetric("_Hypot", math.hypot, left, right)


def power(base: Any, exp: Any) -> Any:
    """`base ** exp`, of symbols or numbers."""
    return base**exp


pow = power


def zeros(shape: int | Sequence[int], dtype: Any = None, **kwargs: Any) -> Symbol:
    """Zeros. An extent of 0, or of -1 under `np_shape`, is inferred from the rest of the graph.

    >>> (mx.sym.zeros((0, 2)) + mx.sym.var("x")).eval(x=nd.ones((3, 2)))[0].shape
    (3, 2)
    """
    return call("_zeros", shape=shape, dtype=dtype or "float32", **kwargs)


def ones(shape: int | Sequence[int], dtype: Any = None, **kwargs: Any) -> Symbol:
    """Ones. See `zeros`."""
    return call("_ones", shape=shape, dtype=dtype or "float32", **kwargs)


def full(shape: int | Sequence[int], val: float, dtype: Any = None, **kwargs: Any) -> Symbol:
    """One value throughout. See `zeros`."""
    return call("_full", shape=shape, dtype=dtype or "float32", value=val, **kwargs)


def eye(N: int, M: int = 0, k: int = 0, dtype: Any = None, **kwargs: Any) -> Symbol:
    """See `nd.eye`."""
    return call("_eye", N, M, k, dtype=dtype or "float32", **kwargs)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool = False,
    name: str | None = None,
    dtype: Any = None,
) -> Symbol:
    """As `nd.arange`. With `infer_range` and no `stop`, the rest of the graph gives the length.

    >>> (mx.sym.arange(5, infer_range=True) + mx.sym.var("x")).eval(x=nd.zeros(3))[0].tolist()
    [5.0, 6.0, 7.0]
    """
    return call("_arange", start, stop, step, repeat, infer_range, name=name, dtype=dtype)


def linspace(
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    name: str | None = None,
    dtype: Any = None,
) -> Symbol:
    """See `nd.linspace`."""
    return call("_linspace", start, stop, num, endpoint, name=name, dtype=dtype)


def histogram(
    a: Symbol, bins: Symbol | int = 10, range: Sequence[float] | None = None, **kwargs: Any
) -> Symbol:
    """As `nd.histogram`, but a number of bins needs a `range`."""
    if isinstance(bins, Symbol):
        return call("_histogram", a, bins, **kwargs)
    return call("_histogram", a, bin_cnt=bins, range=range, **kwargs)


def split_v2(
    ary: Symbol, indices_or_sections: int | Sequence[int], axis: int = 0, squeeze_axis: bool = False
) -> Symbol:
    """See `nd.split_v2`."""
    indices, sections = _split_points(indices_or_sections)
    return call("_split_v2", ary, indices, axis, squeeze_axis, sections)
