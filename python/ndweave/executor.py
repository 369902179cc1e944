"""Symbols that are bound to arrays."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _core, _listing
from ._core import NDArray
from .base import _TypeError, _ValueError
from .context import Context, current_context

__all__ = ["Executor"]

_Arrays = Sequence[NDArray | None] | Mapping[str, NDArray]
_Requests = str | Sequence[str] | Mapping[str, str] | None


def _in_order(what: str, given: Any, names: list[str], default: object = ...) -> list[Any]:
    """A list with an item for each name. Without a `default`, none may be missing."""
    if isinstance(given, Mapping):
        if missing := [name for name in names if default is ... and name not in given]:
            raise _ValueError(f"bind: `{what}` lacks {', '.join(missing[:10])}")
        return [given.get(name, default) for name in names]
    if not isinstance(given, list | tuple):
        raise _TypeError(f"bind: `{what}` must be a list or a dict, not {type(given).__name__}")
    if len(given) != len(names):
        raise _ValueError(f"bind: `{what}` has {len(given)} items, but needs {len(names)}")
    return list(given)


def _arrays(what: str, given: Any, names: list[str], default: object = ...) -> list[Any]:
    arrays = _in_order(what, given, names, default)
    for name, array in zip(names, arrays, strict=True):
        if not isinstance(array, NDArray) and array is not default:
            raise _TypeError(f"bind: {name!r} in `{what}` must be an NDArray, not {array!r}")
    return arrays


def _requests(grad_req: _Requests, names: list[str]) -> list[str]:
    if grad_req is None or isinstance(grad_req, str):
        return [grad_req or "null"] * len(names)
    return _in_order("grad_req", grad_req, names, "null")


def _as_np(arrays: Sequence[NDArray | None]) -> list[Any]:
    return [it if it is None or it.stype != "default" else it.as_np_ndarray() for it in arrays]


def _bind(
    graph: _core.Graph,
    ctx: Context | None,
    args: _Arrays,
    args_grad: _Arrays | None,
    grad_req: _Requests,
    aux_states: _Arrays | None,
) -> "Executor":
    names, ctx = graph.list_arguments(), ctx or current_context()
    arguments, requests = _arrays("args", args, names), _requests(grad_req, names)
    gradients = _arrays("args_grad", {} if args_grad is None else args_grad, names, None)
    states = _arrays("aux_states", aux_states or {}, graph.list_auxiliary_states())
    binding = graph.bind(ctx, arguments, list(zip(gradients, requests, strict=True)), states)
    executor = Executor(binding, graph, ctx, requests)
    # Callers expect to get back the same Python objects that they bound.
    executor.arg_arrays, executor.grad_arrays, executor.aux_arrays = arguments, gradients, states
    return executor


def _simple_bind(
    graph: _core.Graph,
    ctx: Context,
    grad_req: _Requests,
    known: Mapping[str, tuple[Any, Any]],
    stypes: Mapping[str, str],
) -> "Executor":
    names = graph.list_arguments()
    requests = _requests(grad_req, names)
    binding = graph.simple_bind(ctx, known, stypes, dict(zip(names, requests, strict=True)))
    return Executor(binding, graph, ctx, requests)


class Executor:
    """A symbol with arrays for its variables, gradients and outputs. See `Symbol.simple_bind`.

    >>> x = mx.sym.var("x")
    >>> executor = (x * x).simple_bind(mx.cpu(), x=(2,))
    >>> executor.forward(is_train=True, x=nd.array([1, 3]))[0].tolist()
    [1.0, 9.0]
    >>> executor.backward(nd.ones(2))
    >>> executor.grad_dict["x"].tolist()
    [2.0, 6.0]
    """

    def __init__(
        self, binding: _core.Binding, graph: _core.Graph, ctx: Context, requests: list[str]
    ) -> None:
        self._binding, self._graph, self._ctx, self._requests = binding, graph, ctx, requests
        self._arguments, self._states = graph.list_arguments(), graph.list_auxiliary_states()
        self.arg_arrays, self.aux_arrays = binding.arguments(), binding.states()
        self.grad_arrays, self.outputs = binding.gradients(), binding.outputs()
        self._has_np_arrays = False
        self._monitor: _core._Monitor | None = None

    @property
    def arg_dict(self) -> dict[str, NDArray]:
        """`arg_arrays` by name. Writing one changes what the next pass reads."""
        return dict(zip(self._arguments, self.arg_arrays, strict=True))

    @property
    def grad_dict(self) -> dict[str, NDArray | None]:
        """`grad_arrays` by name, with None for an argument that has no gradient."""
        return dict(zip(self._arguments, self.grad_arrays, strict=True))

    @property
    def aux_dict(self) -> dict[str, NDArray]:
        """`aux_arrays` by name."""
        return dict(zip(self._states, self.aux_arrays, strict=True))

    @property
    def output_dict(self) -> dict[str, NDArray]:
        """`outputs` by name."""
        return dict(zip(self._graph.list_outputs(), self.outputs, strict=True))

    def forward(self, is_train: bool = False, **kwargs: Any) -> list[NDArray]:
        """Copies any arrays that are given into the arguments, and overwrites `outputs`."""
        arguments = self.arg_dict if kwargs else {}
        for name, given in kwargs.items():
            if name not in arguments:
                raise _TypeError(f"forward: there is no argument {name!r}")
            if not isinstance(given, NDArray | np.ndarray):
                raise _ValueError(f"forward: {name!r} must be an array, not {type(given).__name__}")
            if given.shape != arguments[name].shape:
                raise _ValueError(
                    f"forward: {name!r} is bound with the shape {arguments[name].shape}, not "
                    f"{given.shape}; `reshape` gives an executor for that"
                )
        for name, given in kwargs.items():
            arguments[name][...] = given
        self.outputs = self._binding.forward(bool(is_train), self._monitor)
        if self._has_np_arrays:
            self.outputs = _as_np(self.outputs)
        return self.outputs

    def set_monitor_callback(
        self, callback: Callable[[str, NDArray], object], monitor_all: bool = False
    ) -> None:
        """Has `forward` call `callback` with the name and the value of each node's results.

        With `monitor_all` it sees each node's inputs first.

        >>> executor = mx.sym.relu(mx.sym.var("x"), name="r").simple_bind(mx.cpu(), x=(2,))
        >>> executor.set_monitor_callback(lambda name, array: print(name, array.shape))
        >>> _ = executor.forward()
        r_output (2,)
        """
        if not callable(callback):
            raise _TypeError(f"set_monitor_callback: expected a function, not {callback!r}")
        self._monitor = lambda name, _, array: callback(name, array), bool(monitor_all)

    def backward(self, out_grads: NDArray | _Arrays | None = None, is_train: bool = True) -> None:
        """Computes `grad_arrays` from the gradients of the outputs, which are ones by default.

        Operators keep the mode of the last `forward`, whatever `is_train` says.
        """
        if isinstance(out_grads, Mapping):
            out_grads = _arrays("out_grads", out_grads, self._graph.list_outputs())
        gradients = [out_grads] if isinstance(out_grads, NDArray) else list(out_grads or [])
        arrays = [gradient for gradient in gradients if isinstance(gradient, NDArray)]
        if len(arrays) < len(gradients):
            raise _TypeError("backward: each of `out_grads` must be an NDArray")
        self._binding.backward(arrays)

    def copy_params_from(
        self,
        arg_params: Mapping[str, NDArray],
        aux_params: Mapping[str, NDArray] | None = None,
        allow_extra_params: bool = False,
    ) -> None:
        """Copies arrays into the arguments and states of the same names. A refusal copies none."""
        copies = []
        for given, bound in ((arg_params, self.arg_dict), (aux_params or {}, self.aux_dict)):
            for name, array in given.items():
                if name in bound and bound[name].shape == array.shape:
                    copies.append((array, bound[name]))
                elif name in bound:
                    shapes = f"{bound[name].shape}, not {array.shape}"
                    raise _ValueError(f"copy_params_from: {name!r} has the shape {shapes}")
                elif not allow_extra_params:
                    raise _ValueError(
                        f"copy_params_from: the symbol has no {name!r}; pass `allow_extra_params`"
                    )
        for array, target in copies:
            target[...] = array

    def reshape(
        self, partial_shaping: bool = False, allow_up_sizing: bool = False, **kwargs: Sequence[int]
    ) -> "Executor":
        """An executor for the shapes that are given by name, on the same memory.

        Other arrays may change their shapes only with `partial_shaping`. An array may grow, into
        new zeros, only with `allow_up_sizing`.
        """
        binding = self._binding.reshape(kwargs, bool(partial_shaping), bool(allow_up_sizing))
        executor = Executor(binding, self._graph, self._ctx, self._requests)
        return executor._with_np_arrays() if self._has_np_arrays else executor

    def debug_str(self) -> str:
        """A line for each node."""
        return self._graph.describe()

    def _with_np_arrays(self) -> "Executor":
        self.arg_arrays, self.aux_arrays = _as_np(self.arg_arrays), _as_np(self.aux_arrays)
        self.grad_arrays, self.outputs = _as_np(self.grad_arrays), _as_np(self.outputs)
        self._has_np_arrays = True
        return self

    def _sharing(self, other: "Executor", names: Sequence[str]) -> "Executor":
        arguments, gradients = other.arg_dict, other.grad_dict
        return _bind(
            self._graph,
            self._ctx,
            self.arg_dict | {name: arguments[name] for name in names},
            list((self.grad_dict | {name: gradients[name] for name in names}).values()),
            self._requests,
            self.aux_dict | other.aux_dict,
        )


_listing.hide_imports(__name__)
