"""NumPy's random numbers: the same seed gives the same values, as arrays that are lazy and fuse.

`numpy.random` has the arguments. Each distribution also takes `dtype`, `device` and `out` by name.
In MXNet's dialect the numbers come from the counter-based generator of `nd.random`.

>>> np.random.seed(0)
>>> np.random.rand(2)
array([0.5488135 , 0.71518937])
"""

from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

import numpy.random as _theirs

from .. import random as _mxnet
from . import _fallback, _forwarding, _generator, _metaclass, _native, _numpy_random

if _TYPE_CHECKING:

    def __getattr__(name: str) -> _Any: ...


class _GeneratorMeta(_metaclass.NumPyClassMeta):
    """Calling the class makes a generator for the dialect that is in force."""

    def __call__(cls, *args: _Any, **options: _Any) -> _Any:
        if _native.is_mxnet_dialect():
            return _generator.CounterGenerator(*args, **options)
        return getattr(_numpy_random, cls.__name__)(*args, **options)

    def __getattr__(cls, name: str) -> _Any:
        if name.startswith("_"):
            raise AttributeError(f"type object {cls.__name__!r} has no attribute {name!r}")
        return getattr(getattr(_numpy_random, cls.__name__), name)


class _UnpicklesAsCounterBased:
    def __setstate__(self: _Any, state: dict[str, _Any]) -> None:
        """Only the pickle of a counter-based generator makes a bare instance."""
        self.__class__ = _generator.CounterGenerator
        self.__setstate__(state)


class Generator(_UnpicklesAsCounterBased, metaclass=_GeneratorMeta):
    """`numpy.random.Generator`, whose arrays are ours.

    >>> np.random.Generator(np.random.PCG64(1)).normal(size=2)
    array([0.34558419, 0.82161814])
    """


class RandomState(_UnpicklesAsCounterBased, metaclass=_GeneratorMeta):
    """`numpy.random.RandomState`, whose arrays are ours.

    >>> np.random.RandomState(0).randint(10, size=3)
    array([5, 0, 3])
    """


_metaclass.COUNTERPARTS[Generator] = (_theirs.Generator, _generator.CounterGenerator)
_metaclass.COUNTERPARTS[RandomState] = (_theirs.RandomState, _generator.CounterGenerator)


def default_rng(seed: _Any = None) -> _Any:
    """A generator with a stream of its own, or the one that is given.

    >>> np.random.default_rng(42).integers(100, size=3)
    array([ 8, 77, 65])
    """
    if isinstance(seed, _numpy_random.Generator | _generator.CounterGenerator):
        return seed
    if _native.is_mxnet_dialect():
        return _generator.CounterGenerator(seed)
    return _numpy_random.Generator(_fallback.call(_theirs.default_rng, (seed,)).bit_generator)


def seed(seed: _Any = None) -> None:
    """Restarts NumPy's global generator, and that of `nd.random`, which layers such as dropout use.

    >>> np.random.seed(7)
    """
    _fallback.call(_theirs.seed, (seed,))
    is_one = hasattr(seed, "__index__") and not getattr(seed, "ndim", 0)
    _mxnet.seed(int(seed if is_one else _generator.CounterGenerator(seed).integers(2**62)))


def _global(name: str) -> _Any:
    theirs, counting = getattr(_theirs, name), getattr(_generator.shared, name, None)

    def general(theirs: _Any, args: _Any, options: _Any) -> _Any:
        if counting and _native.is_mxnet_dialect():
            return counting(*args, **options)
        return _numpy_random.draw(theirs, args, options)

    doc = f"`numpy.random.{name}`, which has the arguments. Its arrays become ours."
    function = _numpy_random.sampler(theirs, general, doc, name)
    function.__name__ = function.__qualname__ = name
    function.__module__ = __name__
    return function


for _name in (*dir(_theirs.RandomState), "ranf", "sample"):
    if _name in _theirs.__all__ and _name not in ("seed", "get_state"):
        globals()[_name] = _global(_name)

_forwarding.forward_missing_names("numpy.random", __name__)
