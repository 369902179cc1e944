"""Operators that are written in Python, for `nd.Custom` and `mx.sym.Custom`.

>>> class Scale(mx.operator.CustomOp):
...     def __init__(self, by):
...         self.by = by
...
...     def forward(self, is_train, req, in_data, out_data, aux):
...         self.assign(out_data[0], req[0], in_data[0] * self.by)
...
...     def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
...         self.assign(in_grad[0], req[0], out_grad[0] * self.by)
>>> @mx.operator.register("scale")
... class ScaleProp(mx.operator.CustomOpProp):
...     def __init__(self, by):
...         self.by = float(by)
...
...     def create_operator(self, ctx, shapes, dtypes):
...         return Scale(self.by)
>>> nd.Custom(nd.ones(2), op_type="scale", by=3).tolist()
[3.0, 3.0]
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from . import _core, autograd
from ._core import NDArray
from .base import MXNetError
from .context import Context, current_context

__all__ = ["CustomOp", "CustomOpProp", "get_all_registered_operators", "register"]

_Described = list[tuple[Any, Any]]


class CustomOp:
    """The computation. Its methods run on the thread that made the call, and are not recorded."""

    def forward(
        self,
        is_train: bool,
        req: list[str],
        in_data: list[NDArray],
        out_data: list[NDArray],
        aux: list[NDArray],
    ) -> None:
        """Writes `out_data`, which starts as zeros."""

    def backward(
        self,
        req: list[str],
        out_grad: list[NDArray],
        in_data: list[NDArray],
        out_data: list[NDArray],
        in_grad: list[NDArray],
        aux: list[NDArray],
    ) -> None:
        """Writes `in_grad`, which starts as zeros."""

    def assign(self, dst: NDArray, req: str, src: Any) -> None:
        """Writes or adds `src` to `dst`, as `req` says."""
        if req == "add":
            dst += src
        elif req != "null":
            dst[...] = src


class CustomOpProp:
    """The description. It is made from the keywords of a call, as strings."""

    def __init__(self, need_top_grad: bool = True) -> None:
        self.need_top_grad_ = need_top_grad

    def list_arguments(self) -> list[str]:
        """The names of the inputs."""
        return ["data"]

    def list_auxiliary_states(self) -> list[str]:
        """The names of inputs that follow those, get no gradient, and may be written."""
        return []

    def list_outputs(self) -> list[str]:
        """The names of the results."""
        return ["output"]

    def infer_shape(self, in_shape: list[Any]) -> Sequence[Any]:
        """The shapes of the arguments, the outputs and the states, from those of the arguments.

        It is asked once the first argument's rank is known. An unknown extent is 0 and an unknown
        rank is [], or under `np_shape` -1 and None.
        """
        return in_shape, [in_shape[0]] * len(self.list_outputs()), []

    def infer_type(self, in_type: list[Any]) -> Sequence[Any]:
        """As `infer_shape`, for dtypes. One that is unknown is given as that of the first."""
        counts = len(self.list_outputs()), len(self.list_auxiliary_states())
        return in_type, [in_type[0]] * counts[0], [in_type[0]] * counts[1]

    def infer_storage_type(self, in_stype: list[str]) -> Sequence[Any]:
        """As `infer_shape`, for storage types. Only those of the outputs count."""
        return in_stype, ["default"] * len(self.list_outputs()), []

    def create_operator(self, ctx: Context, in_shapes: list[Any], in_dtypes: list[Any]) -> CustomOp:
        """The computation, for one executor or else for one call."""
        return CustomOp()


class _Adapter:
    """One use of an operator, as the extension calls it."""

    def __init__(self, name: str, kind: type[CustomOpProp], attributes: dict[str, Any]) -> None:
        self.name = name
        with self.blamed():
            self.prop = prop = kind(**attributes)
            lists = prop.list_arguments(), prop.list_auxiliary_states(), prop.list_outputs()
        self.names = [list(names) for names in lists]
        self.count = len(self.names[0])
        self.instance: CustomOp | None = None

    @contextlib.contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except MXNetError:
            raise
        except Exception as error:
            raise MXNetError(
                f"Custom: in {self.name!r}: {type(error).__name__}: {error}"
            ) from error

    def spread(self, rule: Callable[..., Any], given: list[Any], is_known: bool) -> list[list[Any]]:
        """What a rule says of the arguments with the states, and of the outputs."""
        if not is_known:
            return [given, [None] * len(self.names[2])]
        arguments, outputs, *states = rule(given[: self.count])
        if len(arguments) != self.count:
            raise ValueError(
                f"{rule.__name__} described {len(arguments)} of {self.count} arguments"
            )
        described = [*arguments, *(states[0] if states else [])]
        return [(described + given[len(described) :])[: len(given)], list(outputs)]

    def infer(self, inputs: _Described) -> tuple[_Described, _Described]:
        shapes = [shape if shape is None else list(shape) for shape, _ in inputs]
        first_shape, first_type = inputs[0] if inputs else ((1,), "float32")
        has_rank = first_shape is not None and (_core.is_np_shape() or len(first_shape) > 0)
        with self.blamed():
            shapes, out_shapes = self.spread(self.prop.infer_shape, shapes, has_rank)
            types = [first_type if dtype is None else dtype for _, dtype in inputs]
            types, out_types = self.spread(self.prop.infer_type, types, first_type is not None)
            outputs = list(zip(out_shapes, out_types, strict=True))
        return list(zip(shapes, types, strict=True)), outputs

    def storages(self, inputs: list[str]) -> list[str]:
        with self.blamed():
            return list(self.prop.infer_storage_type(inputs[: self.count])[1])

    def operator(self, inputs: list[NDArray]) -> tuple[CustomOp, Context]:
        ctx = inputs[0].context if inputs else current_context()
        if self.instance is None:
            shapes, dtypes = [list(x.shape) for x in inputs], [x.dtype for x in inputs]
            self.instance = self.prop.create_operator(ctx, shapes, dtypes)
        return self.instance, ctx

    def forward(self, inputs: list[NDArray]) -> list[NDArray]:
        arguments, states = inputs[: self.count], inputs[self.count :]
        with self.blamed():
            operator, ctx = self.operator(inputs)
            shapes = self.prop.infer_shape([list(x.shape) for x in arguments])[1]
            dtypes = (
                self.prop.infer_type([x.dtype for x in arguments])[1] if inputs else ["float32"]
            )
            stypes = self.storages([x.stype for x in inputs])
            described = zip(stypes, shapes, dtypes, strict=True)
            outputs = [
                _core.zeros_in(stype, shape, ctx, dtype) for stype, shape, dtype in described
            ]
            with ctx:
                requests = ["write"] * len(outputs)
                operator.forward(autograd.is_training(), requests, arguments, outputs, states)
        return outputs

    def backward(
        self, gradients: list[NDArray], inputs: list[NDArray], outputs: list[NDArray]
    ) -> list[NDArray]:
        arguments, states = inputs[: self.count], inputs[self.count :]
        with self.blamed():
            operator, ctx = self.operator(inputs)
            results = [_core.zeros_in("default", x.shape, ctx, x.dtype) for x in arguments]
            with ctx:
                requests = ["write"] * self.count
                operator.backward(requests, gradients, arguments, outputs, results, states)
        return results


_Prop = TypeVar("_Prop", bound=type[CustomOpProp])
_registered: dict[str, type[CustomOpProp]] = {}


def register(reg_name: str) -> Callable[[_Prop], _Prop]:
    """A decorator that makes a `CustomOpProp` the operator whose `op_type` is this name."""

    def decorate(kind: _Prop) -> _Prop:
        _core.register_operator(reg_name, lambda attributes: _Adapter(reg_name, kind, attributes))
        _registered[reg_name] = kind
        return kind

    return decorate


def get_all_registered_operators() -> list[str]:
    """The names of the built-in operators.

    >>> "Convolution" in mx.operator.get_all_registered_operators()
    True
    """
    return [operator.__name__ for operator in _core.operators()]
