"""NumPy's random numbers, as our arrays. NumPy draws them, so a seed gives what it gives there."""

from collections.abc import Callable
from typing import Any

import numpy
import numpy.random

from .._core import NDArray
from ..context import cpu, current_context
from . import _fallback, _native
from ._arguments import write_out
from ._conversion import cast
from ._dtypes import as_dtype, is_float
from ._elementwise import nextafter
from ._native import ndarray

_NUMBERS = {int, float, bool, tuple, type(None)}
_OUR_OPTIONS = {"ctx", "device", "dtype", "out"}
# The methods in which NumPy has a `dtype`, with those that it takes.
_DTYPES = {
    **dict.fromkeys(("integers", "randint"), "?bhilqBHILQ"),
    **dict.fromkeys(("standard_exponential", "standard_gamma", "standard_normal", "random"), "fd"),
}
# These never give 1, so a value that rounds to 1 in a narrower dtype has to be moved below it.
_BELOW_ONE = ("rand", "random", "random_sample", "ranf", "sample")


def _takes_dtype(method: Any, dtype: Any) -> bool:
    name = method.__name__
    is_new = isinstance(getattr(method, "__self__", None), numpy.random.Generator)
    return (is_new or name == "randint") and as_dtype(dtype).char in _DTYPES.get(name, "")


def _narrowed(name: str, values: ndarray, dtype: Any, args: Any, options: Any) -> ndarray:
    result = cast(values, dtype)
    if result is values or not is_float(result.dtype) or name not in (*_BELOW_ONE, "uniform"):
        return result
    is_given = name == "uniform" and (len(args) > 1 or "high" in options)
    high = (args[1] if len(args) > 1 else options["high"]) if is_given else 1
    high = cast(_native.to_device(high, result.context), dtype)
    return _native.select((result >= high) & (values < high), nextafter(high, -numpy.inf), result)


def _selected(method: Any, population: ndarray, args: Any, options: Any) -> Any:
    """`choice` or `permutation` of an array, by drawing positions. That keeps its gradient."""
    place = {"choice": 3, "permutation": 0}[method.__name__]
    args, options = list(args), dict(options)
    axis = options.pop("axis", 0)
    if len(args) > place:
        axis, args[place] = args[place], 0
    return population.take(draw(method, (population.shape[axis], *args), options), axis)


def draw(method: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Calls a method of NumPy's generator, with our options `dtype`, `device` and `out` too."""
    name = method.__name__
    is_plain = {*map(type, args), *map(type, options.values())} <= _NUMBERS
    if is_plain and not options.keys() & _OUR_OPTIONS:
        result = _native.call_numpy(name, method, args, options, {})
        if type(result) is not ndarray or (context := current_context()) == cpu():
            return result
        return _native.to_device(result, context)
    if name in ("choice", "permutation") and _is_population(*args[:1]):
        return _selected(method, args[0], args[1:], options)
    if name not in ("shuffle", "permuted"):
        # A distribution's parameters get no gradient.
        args = _fallback.tree_map(_detached, args)
        options = {
            key: it if key == "out" else _fallback.tree_map(_detached, it)
            for key, it in options.items()
        }
    return _draw_with_options(method, args, dict(options))


def _detached(array: NDArray) -> NDArray:
    return array.detach()


def _is_population(given: Any = None) -> bool:
    return type(given) is ndarray and given.ndim > 0 and _fallback.needs_ndweave(given)


def _draw_with_options(method: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name, dtype, out = method.__name__, options.get("dtype"), options.get("out")
    if name != "permuted" and type(out) is ndarray:
        del options["out"]
        dtype = options["dtype"] = out.dtype if dtype is None else dtype
        options.setdefault("size", out.shape)
    else:
        out = None
    is_ours = dtype is not None and _native.is_dtype(dtype) and not _takes_dtype(method, dtype)
    if dtype is None or is_ours:
        options.pop("dtype", None)
    result = _fallback.call(method, args, options)
    if not is_ours and out is None:
        return result
    home = options.get("device") or options.get("ctx") or getattr(out, "context", None)
    values = result if type(result) is ndarray else _native.to_device(result, home)
    narrowed = _native.call_nested(_narrowed, (name, values, dtype, args, options), {})
    return write_out(narrowed, out) if out is not None or values is result else narrowed[()]


def _delegate(name: str, base: type) -> Callable[..., Any]:
    def method(self: Any, *args: Any, **options: Any) -> Any:
        return draw(getattr(self._source, name), args, options)

    method.__name__ = method.__qualname__ = name
    method.__doc__ = f"`numpy.random.{base.__name__}.{name}`, whose arrays become ours."
    return method


def _delegates(cls: Any) -> Any:
    """Gives a class each method of its base, as a call of that method on its `_source`.

    NumPy's methods call one another and expect NumPy's arrays, so `_source` is NumPy's own object.
    """
    [base] = cls.__bases__
    for name in dir(base):
        if not name.startswith("_") and name not in vars(cls) and callable(getattr(base, name)):
            setattr(cls, name, _delegate(name, base))
    return cls


@_delegates
class Generator(numpy.random.Generator):
    def __init__(self, bit_generator: Any) -> None:
        super().__init__(bit_generator)
        self._source = numpy.random.Generator(bit_generator)

    def spawn(self, n_children: int) -> list[Any]:
        return [Generator(it.bit_generator) for it in self._source.spawn(n_children)]

    def __reduce__(self) -> Any:
        from . import random

        return random.Generator, (self.bit_generator,)


@_delegates
class RandomState(numpy.random.RandomState):
    def __init__(self, seed: Any = None) -> None:
        self._source: Any = _fallback.call(numpy.random.RandomState, (seed,))
        super().__init__(self._source._bit_generator)

    def get_state(self, legacy: Any = True) -> Any:
        return self._source.get_state(legacy)

    def __reduce__(self) -> Any:
        from . import random

        return random.RandomState, (self._source._bit_generator,), self.get_state(False)

    def __setstate__(self, state: Any) -> None:
        self._source.set_state(state)
