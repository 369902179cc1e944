"""The class of NumPy's symbols, and the call that makes their nodes."""

import numbers
from collections.abc import Callable, Iterator, Mapping
from typing import Any, SupportsIndex

from ... import _core, executor, util
from ..._table import OPERATORS
from ...base import _IndexError, _TypeError, _ValueError
from ..symbol import Symbol, _Function

Ints = SupportsIndex | tuple[int, ...] | list[int]

# The functions of `mx.sym.np` that are methods too.
_METHODS = [
    "all",
    "any",
    "argmax",
    "argmin",
    "argsort",
    "clip",
    "copy",
    "cumsum",
    "diagonal",
    "dot",
    "max",
    "mean",
    "min",
    "prod",
    "ravel",
    "repeat",
    "round",
    "squeeze",
    "std",
    "sum",
    "swapaxes",
    "take",
    "trace",
    "var",
]


class Function(_Function):
    """An operator, as a function of NumPy's symbols."""

    def __call__(self, *args: Any, **kwargs: Any) -> "_Symbol":
        with util.np_shape(True):
            return _Symbol(super().__call__(*args, **kwargs)._graph)


def functions(operators: Mapping[str, _core.Operator]) -> dict[str, Function]:
    return {name: Function(name, operator) for name, operator in operators.items()}


def call(operator: str, /, *args: Any, **kwargs: Any) -> "_Symbol":
    """A node, which is named after the operator without its prefix."""
    hint = operator.split("_", 2)[2] if operator.startswith("_np") else operator
    return Function(hint, OPERATORS[operator])(*args, **kwargs)


def _function(name: str) -> Callable[..., "_Symbol"]:
    from .. import numpy

    function: Callable[..., _Symbol] = getattr(numpy, name)
    return function


def _infix(name: str) -> Callable[["_Symbol", object], "_Symbol"]:
    return lambda self, other: _function(name)(self, other)


def _both_ways(name: str) -> tuple[Callable[["_Symbol", object], "_Symbol"], ...]:
    return _infix(name), lambda self, other: _function(name)(other, self)


def _select(array: "_Symbol", index: list[Any]) -> "_Symbol":
    """Indexes the leading axes with integers, slices and None."""
    ranges, codes = [], []
    for part in index:
        if isinstance(part, numbers.Integral):
            ranges.append((int(part), int(part) + 1 or None, 1))
            codes.append(-3)
        elif isinstance(part, slice):
            ranges.append((part.start, part.stop, part.step))
            codes.append(-2)
        elif part is not None:
            raise _IndexError(
                f"a Symbol is indexed by integers, slices, None and ..., not {part!r}"
            )
    if ranges:
        array = call("slice", array, *zip(*ranges, strict=True))
    if -3 in codes:
        array = call("_npx_reshape", array, (*codes, -4))
    for axis, part in enumerate(it for it in index if not isinstance(it, numbers.Integral)):
        if part is None:
            array = call("expand_dims", array, axis)
    return array


class _Symbol(Symbol):
    """A symbol with the operators, the indexing and the methods of NumPy's arrays.

    If it has several outputs, it is a list of them instead.
    """

    __slots__ = ()
    _is_np = True

    __add__, __radd__ = _both_ways("add")
    __sub__, __rsub__ = _both_ways("subtract")
    __mul__, __rmul__ = _both_ways("multiply")
    __truediv__, __rtruediv__ = _both_ways("divide")
    __mod__, __rmod__ = _both_ways("mod")
    __pow__, __rpow__ = _both_ways("power")
    __and__, __rand__ = _both_ways("bitwise_and")
    __or__, __ror__ = _both_ways("bitwise_or")
    __xor__, __rxor__ = _both_ways("bitwise_xor")
    __matmul__ = _infix("matmul")
    __lt__, __le__ = _infix("less"), _infix("less_equal")
    __gt__, __ge__ = _infix("greater"), _infix("greater_equal")
    __eq__, __ne__ = _infix("equal"), _infix("not_equal")

    def __neg__(self) -> "_Symbol":
        return call("_npi_negative", self)

    def __abs__(self) -> "_Symbol":
        return call("_npi_absolute", self)

    def __invert__(self) -> "_Symbol":
        return call("_npi_bitwise_not", self)

    @property
    def num_outputs(self) -> int:
        """How many outputs it has."""
        return len(self._graph)

    def __len__(self) -> int:
        if self.num_outputs == 1:
            raise _TypeError("a Symbol with one output has no length, since its shape is open")
        return self.num_outputs

    def __iter__(self) -> Iterator["_Symbol"]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: Any) -> "_Symbol":
        if self.num_outputs > 1:
            return self.as_nd_ndarray()[index].as_np_ndarray()
        if isinstance(index, Symbol):
            return call("take", self, index, mode="wrap")
        parts = list(index) if isinstance(index, tuple) else [index]
        gap = next((at for at, part in enumerate(parts) if part is ...), len(parts))
        result = _select(self, parts[:gap])
        # The rank is open, so the last axes are reached by reversing them all.
        return _select(result.T, parts[:gap:-1]).T if parts[gap + 1 :] else result

    @property
    def T(self) -> "_Symbol":
        """The axes reversed."""
        return self.transpose()

    def astype(self, dtype: Any, order: str = "K", **options: Any) -> "_Symbol":
        """A copy in another dtype."""
        if options.get("casting", "unsafe") != "unsafe":
            raise _ValueError("astype: a Symbol's dtype is open, so `casting` must be 'unsafe'")
        return call("cast", self, dtype)

    def reshape(self, *shape: Any, order: str = "C") -> "_Symbol":
        """See `mx.sym.np.reshape`. The extents may also be given one by one."""
        return call("_np_reshape", self, shape[0] if len(shape) == 1 else shape, order)

    def transpose(self, *axes: Any) -> "_Symbol":
        """See `mx.sym.np.transpose`. The axes may also be given one by one."""
        return call("_np_transpose", self, axes[0] if len(axes) == 1 else axes or None)

    def flatten(self, order: str = "C") -> "_Symbol":
        """A vector of all the elements."""
        return self.reshape(-1, order=order)

    def bind(self, *args: Any, **kwargs: Any) -> executor.Executor:
        """As `Symbol.bind`. The executor has the arrays of `np`."""
        return super().bind(*args, **kwargs)._with_np_arrays()

    def simple_bind(self, *args: Any, **kwargs: Any) -> executor.Executor:
        """As `Symbol.simple_bind`. The executor has the arrays of `np`."""
        with util.np_shape(True):
            return super().simple_bind(*args, **kwargs)._with_np_arrays()

    def _infer(self, *args: Any) -> Any:
        with util.np_shape(True):
            return super()._infer(*args)

    def __getattr__(self, name: str) -> Callable[..., "_Symbol"]:
        if name not in _METHODS:
            raise AttributeError(f"NumPy's symbols have no {name!r}; see mx.sym.np and mx.sym.npx")
        return lambda *args, **kwargs: _function(name)(self, *args, **kwargs)

    def __dir__(self) -> list[str]:
        return [*object.__dir__(self), *_METHODS]
