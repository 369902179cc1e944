"""NumPy's random numbers, as our arrays. NumPy draws them, so a seed gives what it gives there."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy
import numpy.random

from .._core import NDArray
from . import _fallback, _native
from ._arguments import write_out
from ._conversion import cast
from ._dtypes import as_dtype, is_float
from ._elementwise import nextafter
from ._native import ndarray

# The methods in which NumPy has a `dtype`, with those that it takes.
_DTYPES = {
    **dict.fromkeys(("integers", "randint"), "?bhilqBHILQ"),
    **dict.fromkeys(("standard_exponential", "standard_gamma", "standard_normal", "random"), "fd"),
}
# These never give 1, so a value that rounds to 1 in a narrower dtype has to be moved below it.
_BELOW_ONE = ("rand", "random", "random_sample", "ranf", "sample")
_ANY_ARGUMENTS = inspect.signature(lambda *args, **options: None)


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


def sampler(theirs: Any, general: Callable[..., Any], doc: str | None, reduced: Any) -> Any:
    """Wraps one of NumPy's functions or bound methods. A pickle of it holds `reduced`."""
    result = _native.sampler(theirs, general)
    name = theirs.__name__
    vars(result).update(__name__=name, __qualname__=name, __doc__=doc, _reduced=reduced)
    vars(result)["__signature__"] = _ANY_ARGUMENTS
    return result


class _Delegate:
    """A method of a generator, which is bound once, at its first use."""

    def __init__(self, name: str, base: type) -> None:
        def method(self: Any, *args: Any, **options: Any) -> Any:
            return draw(getattr(self._source, name), args, options)

        method.__name__ = method.__qualname__ = name
        self.__doc__ = f"`numpy.random.{base.__name__}.{name}`, whose arrays become ours."
        self._unbound, method.__doc__ = method, self.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self._unbound
        name, source = self._unbound.__name__, instance._source
        # Through the source, the method makes no reference cycle with its generator.
        reduced = (_bound, (type(instance), source, name))
        bound = sampler(getattr(source, name), draw, self.__doc__, reduced)
        # Through `super()`, keeping it would hide a subclass's method.
        if inspect.getattr_static(type(instance), name) is self:
            vars(instance)[name] = bound
        return bound


def _bound(kind: Any, source: Any, name: str) -> Any:
    """Unpickles a method."""
    is_new = isinstance(source, numpy.random.Generator)
    generator = kind(source.bit_generator if is_new else source._bit_generator)
    generator._source = source
    return getattr(generator, name)


def _delegates(cls: Any) -> Any:
    """Gives a class each method of its base, as a call of that method on its `_source`.

    NumPy's methods call one another and expect NumPy's arrays, so `_source` is NumPy's own object.
    """
    [base] = cls.__bases__
    for name in dir(base):
        if not name.startswith("_") and name not in vars(cls) and callable(getattr(base, name)):
            setattr(cls, name, _Delegate(name, base))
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

        return random.RandomState, (self._source._bit_generator,), self._source

    def __setstate__(self, state: Any) -> None:
        """A method that was pickled beside the generator has this very source too."""
        if isinstance(state, numpy.random.RandomState):
            self._source = state
        else:
            self._source.set_state(state)
