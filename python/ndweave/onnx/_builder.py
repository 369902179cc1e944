"""Values, and the ONNX nodes that compute them. `_file` turns these into protocol buffers."""

import contextlib
import contextvars
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Union

import numpy as np
from numpy.typing import DTypeLike, NDArray

# An extent of None is open: it may differ from one run of the model to the next.
Shape = tuple[int | None, ...]
# The length of an axis: a number if it is fixed, and otherwise a vector of one int64.
Extent = Union[int, "Value"]
Operand = Union[float, "Value"]


class Unsupported(Exception):
    """A node cannot be exported. The message completes "Convolution, ..."."""


def _binary(kind: str, dtype: DTypeLike | None = None) -> Callable[["Value", Operand], "Value"]:
    return lambda self, other: op(kind, self, other, dtype=dtype)


def _reflected(kind: str) -> Callable[["Value", Operand], "Value"]:
    return lambda self, other: op(kind, other, self)


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor of the ONNX graph. Python's operators add nodes, and a number takes its dtype."""

    name: str
    dtype: np.dtype[Any]
    # Only constants and the results of a symbol's nodes are given a shape.
    shape: Shape | None = None
    # Its shape for each of the trial inputs that `_inputs` chose.
    trials: tuple[Shape | None, ...] = ()
    array: NDArray[Any] | None = None

    __array_ufunc__ = None
    __add__, __radd__ = _binary("Add"), _reflected("Add")
    __sub__, __rsub__ = _binary("Sub"), _reflected("Sub")
    __mul__, __rmul__ = _binary("Mul"), _reflected("Mul")
    __truediv__, __rtruediv__ = _binary("Div"), _reflected("Div")
    # This truncates, which is right for extents since they are never negative.
    __floordiv__, __rfloordiv__ = _binary("Div"), _reflected("Div")
    __lt__, __le__ = _binary("Less", bool), _binary("LessOrEqual", bool)
    __gt__, __ge__ = _binary("Greater", bool), _binary("GreaterOrEqual", bool)
    __and__, __or__, __xor__ = _binary("And"), _binary("Or"), _binary("Xor")
    __matmul__, equals = _binary("MatMul"), _binary("Equal", bool)

    def __neg__(self) -> "Value":
        return op("Neg", self)

    def __abs__(self) -> "Value":
        return op("Abs", self)

    def __invert__(self) -> "Value":
        return op("Not", self)

    @property
    def rank(self) -> int:
        if self.shape is None:
            raise Unsupported("of an array whose number of axes is not known")
        return len(self.shape)

    def cast(self, dtype: DTypeLike) -> "Value":
        if self.dtype == np.dtype(dtype):
            return self
        if self.array is not None:
            return constant(self.array, dtype)
        name = op("Cast", self, to=np.dtype(dtype)).name
        return replace(self, name=name, dtype=np.dtype(dtype))

    def extent(self, axis: int) -> Extent:
        if self.shape is not None and (known := self.shape[axis]) is not None:
            return known
        return op("Shape", self, dtype=np.int64, start=axis, end=(axis + 1) or None)

    def extents(self) -> list[Extent]:
        return [self.extent(axis) for axis in range(self.rank)]

    def fixed(self, axis: int) -> int:
        """An extent that the translation needs as a number."""
        if isinstance(extent := self.extent(axis), Value):
            raise Unsupported(f"with axis {axis} of an array left open; give that axis a length")
        return extent


@dataclass
class Node:
    kind: str
    inputs: list[Value | None]
    outputs: list[str]
    attributes: dict[str, Any]


@dataclass
class Graph:
    """The model, or the body of a loop or a branch, which may read the values around it."""

    inputs: list[Value] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)


@dataclass
class _State:
    graph: Graph
    # The name of the symbol's node that is being translated. New names start with it.
    prefix: str = ""
    numbers: Iterator[int] = field(default_factory=itertools.count)


_STATE = contextvars.ContextVar[_State]("onnx")


@contextlib.contextmanager
def _changed(state: _State) -> Iterator[Graph]:
    token = _STATE.set(state)
    try:
        yield state.graph
    finally:
        _STATE.reset(token)


def new_graph() -> contextlib.AbstractContextManager[Graph]:
    """A block whose nodes go to a new graph."""
    outer = _STATE.get(None)
    return _changed(_State(Graph()) if outer is None else replace(outer, graph=Graph()))


def named_after(prefix: str) -> contextlib.AbstractContextManager[Graph]:
    return _changed(replace(_STATE.get(), prefix=prefix))


def new_name(hint: str) -> str:
    state = _STATE.get()
    return f"{state.prefix}/{hint}_{next(state.numbers)}"


def constant(values: Any, dtype: DTypeLike | None = None, name: str | None = None) -> Value:
    with np.errstate(all="ignore"):
        array = np.asarray(values) if dtype is None else np.asarray(values).astype(dtype)
    return Value(name or new_name("constant"), array.dtype, array.shape, array=array)


def vector(extents: Sequence[Extent]) -> Value:
    """Extents, axes or positions as one vector of int64."""
    if not any(isinstance(it, Value) for it in extents):
        return constant(np.array(extents, np.int64))
    parts = [it if isinstance(it, Value) else vector([it]) for it in extents]
    return parts[0] if len(parts) == 1 else op("Concat", *parts, axis=0)


def several(
    kind: str, dtypes: Sequence[DTypeLike | None], *inputs: Any, **attributes: Any
) -> list[Value]:
    """Adds a node with a result for each of `dtypes`, where None means that of the first value.

    A number among the inputs gets that dtype too, and a list becomes a `vector`. An input or an
    attribute that is None is left out.
    """
    usual = next((it.dtype for it in inputs if isinstance(it, Value)), None)

    def as_value(given: Any) -> Value | None:
        if given is None or isinstance(given, Value):
            return given
        return vector(given) if isinstance(given, list | tuple) else constant(given, usual)

    results = [Value(new_name(kind), np.dtype(usual if it is None else it)) for it in dtypes]
    given = {key: it for key, it in attributes.items() if it is not None}
    node = Node(kind, [*map(as_value, inputs)], [it.name for it in results], given)
    _STATE.get().graph.nodes.append(node)
    return results


def op(kind: str, *inputs: Any, dtype: DTypeLike | None = None, **attributes: Any) -> Value:
    """As `several`, for a node with one result."""
    return several(kind, [dtype], *inputs, **attributes)[0]


def as_output(value: Value, name: str | None = None) -> Value:
    """A copy, since each output of a graph must be the result of a node of its own."""
    name = name or new_name("output")
    _STATE.get().graph.nodes.append(Node("Identity", [value], [name], {}))
    return replace(value, name=name, array=None)
