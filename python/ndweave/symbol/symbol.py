"""The `Symbol` class, and the functions that apply operators to symbols."""

import numbers
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from .. import _core, attribute, executor
from .. import name as naming
from .._core import NDArray
from .._table import METHODS, OPERATORS
from ..base import NotImplementedForSymbol, _IndexError, _TypeError, _ValueError
from ..context import Context, current_context
from ..ndarray._files import _path

if TYPE_CHECKING:
    from .numpy import _Symbol

__all__ = ["Symbol"]

_Triple = tuple[Any, Any, Any]


def apply(
    operator: str,
    hint: str,
    inputs: Sequence[tuple[str | None, object]],
    attributes: dict[str, Any],
) -> "Symbol":
    """A node. `attributes` may have a `name`, an `attr` and more inputs among them."""
    name, notes = attributes.pop("name", None), attributes.pop("attr", None)
    attributes.pop("out", None)
    # An operator takes any value as a note. GluonCV passes initialisers.
    notes = {k: it.dumps() if hasattr(it, "dumps") else str(it) for k, it in (notes or {}).items()}
    named = [key for key, value in attributes.items() if isinstance(value, Symbol)]
    graphs = []
    for keyword, value in [*inputs, *((key, attributes.pop(key)) for key in named)]:
        if not isinstance(value, Symbol | None):
            what = f"`{keyword}`" if keyword else "an input"
            raise _TypeError(f"{hint}: {what} must be a Symbol, not {type(value).__name__}")
        graphs.append((keyword, None if value is None else value._graph))
    # Scripts compare a symbol's JSON with a saved one, so an exponent is written as Python does.
    for key, value in attributes.items():
        if type(value) is float and "e" in repr(value):
            attributes[key] = repr(value)
    name = naming._current().get(name, hint.lower())
    return Symbol(_core.Graph.apply(operator, name, graphs, attributes, attribute._in_scope(notes)))


class _Function:
    """An operator, as a function of symbols."""

    def __init__(self, name: str, operator: _core.Operator) -> None:
        self.__name__, self._operator = name, operator
        self.__doc__ = (operator.__doc__ or "").partition("\n")[0]

    @property
    def __text_signature__(self) -> str:
        return self._operator.__text_signature__

    def __repr__(self) -> str:
        return f"<operator {self.__name__} for symbols>"

    def __get__(self, instance: "Symbol | None", owner: object = None) -> Callable[..., "Symbol"]:
        return self if instance is None else lambda *args, **kwargs: self(instance, *args, **kwargs)

    def __call__(self, *args: Any, **kwargs: Any) -> "Symbol":
        operator, keywords = self._operator, self._operator._keywords
        if keywords is None:
            return apply(operator.__name__, self.__name__, [(None, x) for x in args], kwargs)
        keywords += ["name", "attr"]
        if len(args) > len(keywords) or kwargs.keys() & keywords[: len(args)]:
            raise _TypeError(f"{self.__name__}: an argument is given twice, or there are too many")
        kwargs.update(zip(keywords, args, strict=False))
        inputs = [(key, kwargs.pop(key)) for key in operator._inputs if key in kwargs]
        return apply(operator.__name__, self.__name__, inputs, kwargs)


def _functions(operators: Mapping[str, _core.Operator]) -> dict[str, _Function]:
    return {name: _Function(name, operator) for name, operator in operators.items()}


def call(operator: str, *args: Any, **kwargs: Any) -> "Symbol":
    return _Function(operator, OPERATORS[operator])(*args, **kwargs)


def _binary(symbols: str | None, number: str) -> Callable[["Symbol", object], "Symbol"]:
    """A method that applies one of two operators, by the type of the other operand."""

    def method(self: "Symbol", other: object) -> "Symbol":
        if symbols and isinstance(other, Symbol):
            return call(symbols, self, other)
        if isinstance(other, numbers.Number):
            return call(number, self, scalar=other)
        raise _TypeError(f"a Symbol combines with a Symbol or a number, not {type(other).__name__}")

    return method


class Symbol:
    """Some results of a graph of operators. Start one with `mx.sym.var`, or load one.

    Python's operators work on symbols of one shape, and the `broadcast_*` functions on others.

    >>> x = mx.sym.var("x")
    >>> y = mx.sym.Group([mx.sym.relu(x - 1, name="a"), x.sum(name="b")])
    >>> y.list_outputs(), y["b_output"].name, len(y)
    (['a_output', 'b_output'], 'b', 2)
    >>> [result.tolist() for result in y.eval(x=nd.array([0, 3]))]
    [[0.0, 2.0], [3.0]]
    """

    __slots__ = ("_graph",)
    __array_priority__ = 1000.0
    __array_ufunc__ = None
    _is_np = False

    def __init__(self, handle: _core.Graph | None) -> None:
        if handle is not None:
            self._graph = handle

    __add__ = __radd__ = _binary("_Plus", "_PlusScalar")
    __mul__ = __rmul__ = _binary("_Mul", "_MulScalar")
    __sub__, __rsub__ = _binary("_Minus", "_MinusScalar"), _binary(None, "_RMinusScalar")
    __truediv__, __rtruediv__ = _binary("_Div", "_DivScalar"), _binary(None, "_RDivScalar")
    __mod__, __rmod__ = _binary("_Mod", "_ModScalar"), _binary(None, "_RModScalar")
    __pow__, __rpow__ = _binary("_Power", "_PowerScalar"), _binary(None, "_rpower_scalar")
    __lt__ = _binary("_lesser", "_lesser_scalar")
    __le__ = _binary("_lesser_equal", "_lesser_equal_scalar")
    __gt__ = _binary("_greater", "_greater_scalar")
    __ge__ = _binary("_greater_equal", "_greater_equal_scalar")
    __eq__ = _binary("_equal", "_equal_scalar")  # type: ignore[assignment]
    __ne__ = _binary("_not_equal", "_not_equal_scalar")  # type: ignore[assignment]

    def __neg__(self) -> "Symbol":
        return self * -1.0

    def __abs__(self) -> "Symbol":
        return call("abs", self)

    def __bool__(self) -> bool:
        raise _TypeError("a Symbol has no value, so it is neither true nor false; use `is None`")

    def __repr__(self) -> str:
        if self.name is not None:
            return f"<{type(self).__name__} {self.name}>"
        return f"<{type(self).__name__} group [{', '.join(str(it.name) for it in self)}]>"

    def __len__(self) -> int:
        return len(self._graph)

    def __iter__(self) -> Iterator["Symbol"]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int | str | slice) -> "Symbol":
        if isinstance(index, slice):
            return Symbol(_core.Graph.group([self[at]._graph for at in range(len(self))[index]]))
        if isinstance(index, str):
            if (count := (names := self.list_outputs()).count(index)) != 1:
                raise _ValueError(f"{count} outputs are named {index!r}; see `list_outputs`")
            index = names.index(index)
        if not isinstance(index, numbers.Integral):
            raise _TypeError(
                f"a Symbol is indexed by the number or name of an output, not {index!r}"
            )
        if not -len(self) <= index < len(self):
            raise _IndexError(f"there is no output {index}: the symbol has {len(self)}")
        return Symbol(self._graph.output(index % len(self)))

    def __call__(self, *args: "Symbol", name: str | None = None, **kwargs: "Symbol") -> Self:
        """A copy in which other symbols take the places of variables, in order or by name."""
        given = self._by_name("compose", self.list_inputs(), args, kwargs)
        if not all(isinstance(value, Symbol) for value in given.values()):
            raise _TypeError("compose: only a Symbol can take the place of a variable")
        graph = self._graph.compose({key: value._graph for key, value in given.items()})
        return type(self)(graph.renamed(name) if name else graph)

    def __copy__(self) -> "Symbol":
        return self()

    def __deepcopy__(self, memo: object) -> "Symbol":
        return self()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (None,), {"handle": self.tojson(remove_amp_cast=False)}

    def __setstate__(self, state: Mapping[str, str]) -> None:
        self._graph = _core.Graph.from_json(state["handle"])

    @property
    def name(self) -> str | None:
        """The name of the node, or None for a group."""
        return self._graph.name()

    def attr(self, key: str) -> str | None:
        """One of the node's attributes."""
        return self._graph.attr(key)

    def list_attr(self) -> dict[str, str]:
        """The node's attributes."""
        return dict(*(attributes for _, attributes in self._graph.attributes(False)))

    def attr_dict(self) -> dict[str, dict[str, str]]:
        """The attributes of each node that has any."""
        return {name: attributes for name, attributes in self._graph.attributes(True) if attributes}

    def _set_attr(self, **kwargs: str) -> None:
        for key, value in attribute._checked(kwargs).items():
            self._graph.set_attr(key, value)

    def get_internals(self) -> "Symbol":
        """The outputs of every node, variables included."""
        return type(self)(self._graph.internals())

    def get_children(self) -> "Symbol | None":
        """The inputs of the nodes that make the outputs, if they have any."""
        return Symbol(children) if len(children := self._graph.children()) else None

    def list_arguments(self) -> list[str]:
        """The names of the variables, without the auxiliary states."""
        return self._graph.list_arguments()

    def list_auxiliary_states(self) -> list[str]:
        """The names of the variables that get no gradient, such as running means."""
        return self._graph.list_auxiliary_states()

    def list_inputs(self) -> list[str]:
        """The names of all the variables."""
        return self._graph.list_inputs()

    def list_outputs(self) -> list[str]:
        """The names of the outputs."""
        return self._graph.list_outputs()

    @staticmethod
    def _by_name(
        function: str, names: list[str], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> dict[str, Any]:
        if len(args) > len(names) or (args and kwargs):
            raise _ValueError(f"{function}: give up to {len(names)} values in order, or use names")
        return dict(zip(names, args, strict=False)) | dict(kwargs)

    def _infer(self, what: str, is_partial: bool, args: Any, kwargs: Any) -> _Triple:
        given = self._by_name(f"infer_{what}", self.list_arguments(), args, kwargs)
        known = {key: (it, None) if what == "shape" else (None, it) for key, it in given.items()}
        found = self._graph.infer(known, what == "shape")
        if is_partial or all(is_known for group in found for _, is_known in group):
            arguments, outputs, states = ([value for value, _ in group] for group in found)
            return arguments, outputs, states
        named = zip(self.list_arguments() + self.list_outputs(), found[0] + found[1], strict=True)
        unknown = [f"{name}: {value}" for name, (value, is_known) in named if not is_known]
        message = f"cannot decide the {what} of these, so give more: {', '.join(unknown[:10])}"
        warnings.warn(message, stacklevel=3)
        return None, None, None

    def infer_shape(self, *args: Any, **kwargs: Any) -> _Triple:
        """The shapes of the arguments, the outputs and the auxiliary states, from some of them.

        An unknown extent is 0, or -1 under `np_shape`. If any shape stays unknown, there is a
        warning and all three lists are None.
        """
        return self._infer("shape", False, args, kwargs)

    def infer_shape_partial(self, *args: Any, **kwargs: Any) -> _Triple:
        """As `infer_shape`, with what is known. An unknown rank is (), or None in `np_shape`."""
        return self._infer("shape", True, args, kwargs)

    def infer_type(self, *args: Any, **kwargs: Any) -> _Triple:
        """As `infer_shape`, for dtypes."""
        return self._infer("type", False, args, kwargs)

    def infer_type_partial(self, *args: Any, **kwargs: Any) -> _Triple:
        """As `infer_type`, with None for each dtype that is unknown."""
        return self._infer("type", True, args, kwargs)

    def _to_save(self, remove_amp_cast: bool) -> _core.Graph:
        return self._graph.without_amp_casts() if remove_amp_cast else self._graph

    def tojson(self, remove_amp_cast: bool = True) -> str:
        """MXNet's JSON. By default it leaves out the casts of automatic mixed precision."""
        return self._to_save(remove_amp_cast).to_json()

    def save(self, fname: str | os.PathLike[str], remove_amp_cast: bool = True) -> None:
        """Writes `tojson` to a path or a URL. If that fails, an existing file is intact."""
        self._to_save(remove_amp_cast).save(_path("save", fname))

    def debug_str(self) -> str:
        """A line for each node."""
        return self._graph.describe()

    def bind(
        self,
        ctx: Context,
        args: executor._Arrays,
        args_grad: executor._Arrays | None = None,
        grad_req: executor._Requests = "write",
        aux_states: executor._Arrays | None = None,
        group2ctx: object = None,
        shared_exec: object = None,
    ) -> executor.Executor:
        """An executor on these arrays, each kind in a list or by name.

        `args_grad` has arrays for the gradients that are wanted. `grad_req` is 'write', 'add' or
        'null', for all or for each. Everything runs on `ctx`, so `group2ctx` has no effect.
        """
        return executor._bind(self._graph, ctx, args, args_grad, grad_req, aux_states)

    def simple_bind(
        self,
        ctx: Context,
        grad_req: executor._Requests = "write",
        type_dict: Mapping[str, Any] | None = None,
        stype_dict: Mapping[str, str] | None = None,
        group2ctx: object = None,
        shared_arg_names: Sequence[str] | None = None,
        shared_exec: executor.Executor | None = None,
        shared_buffer: dict[str, NDArray] | None = None,
        **kwargs: Sequence[int],
    ) -> executor.Executor:
        """An executor on new zeros, whose shapes follow from those that are given by name.

        Any `shared_exec` lends its auxiliary states, and the arguments in `shared_arg_names`.
        """
        types = type_dict or {}
        # As in MXNet, a name that the graph lacks, such as that of a label, is passed over.
        known = {name: (kwargs.get(name), types.get(name)) for name in self.list_inputs()}
        new = executor._simple_bind(self._graph, ctx, grad_req, known, stype_dict or {})
        return new if shared_exec is None else new._sharing(shared_exec, shared_arg_names or [])

    def eval(self, ctx: Context | None = None, **kwargs: NDArray) -> list[NDArray]:
        """The outputs, from an array for each variable."""
        states = {name: kwargs[name] for name in self.list_auxiliary_states() if name in kwargs}
        return self.bind(ctx or current_context(), kwargs, None, "null", states).forward()

    def as_np_ndarray(self) -> "_Symbol":
        """The same outputs, with the operators and methods of `mx.sym.np`."""
        from .numpy import _Symbol

        return _Symbol(self._graph)

    def as_nd_ndarray(self) -> "Symbol":
        """The same outputs, with the operators and methods of `mx.sym`."""
        return Symbol(self._graph)

    def astype(self, dtype: Any, **kwargs: Any) -> "Symbol":
        """See `cast`."""
        return call("cast", self, dtype, **kwargs)

    def reshape(self, *args: Any, **kwargs: Any) -> "Symbol":
        """See `mx.sym.reshape`."""
        return call("reshape", self, *args, **kwargs)

    def __getattr__(self, name: str) -> Callable[..., "Symbol"]:
        if name in METHODS or name in ("flatten", "expand_dims", "squeeze", "broadcast_like"):
            return _Function(name, OPERATORS[name]).__get__(self)
        if hasattr(NDArray, name) and not name.startswith("_"):
            raise _NoValue(f"a Symbol has no `{name}`, as it has no value; use `eval` or `bind`")
        raise AttributeError(f"'Symbol' object has no attribute {name!r}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *METHODS]


class _NoValue(NotImplementedForSymbol, AttributeError):
    pass
