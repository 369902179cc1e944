"""What all cells share: their variables, their first states, and unrolling."""

from collections.abc import Callable
from typing import Any

from .. import ndarray as nd
from .. import symbol as sym
from .._core import NDArray
from ..base import _NotImplementedError, _ValueError
from ..symbol import Symbol

Weights = dict[str, NDArray]


def _normalize_sequence(
    length: int | None, inputs: Any, layout: str, merge: bool | None, in_layout: str | None = None
) -> tuple[Any, int]:
    """A sequence as one symbol if `merge`, as a list if that is False, and its axis of time."""
    axis, given_axis = layout.find("T"), (in_layout or layout).find("T")
    if inputs is None or axis < 0:
        raise _ValueError(f"unroll: it needs `inputs`, and a layout with a T, not {layout!r}")
    if not isinstance(inputs, Symbol):
        if length not in (None, len(inputs)):
            raise _ValueError(f"unroll: the length is {length}, but there are {len(inputs)} inputs")
        if merge:
            inputs = sym.concat(*(sym.expand_dims(it, axis) for it in inputs), dim=axis)
        return inputs, axis
    if merge is False:
        if len(inputs) != 1:
            raise _ValueError("unroll: `inputs` is a group; pass `list(inputs)`")
        return list(sym.split(inputs, num_outputs=length, axis=given_axis, squeeze_axis=True)), axis
    return inputs if axis == given_axis else sym.swapaxes(inputs, axis, given_axis), axis


class RNNParams:
    """Variables by name. Cells that are given the same one share their weights."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self._params: dict[str, Symbol] = {}

    def get(self, name: str, **kwargs: Any) -> Symbol:
        """The variable with the prefix and this name, made with these arguments if it is new."""
        if (name := self._prefix + name) not in self._params:
            self._params[name] = sym.var(name, **kwargs)
        return self._params[name]


class BaseRNNCell:
    """The base class. A subclass defines `state_info`, and `__call__` for one step."""

    def __init__(self, prefix: str = "", params: RNNParams | None = None) -> None:
        self._prefix, self._params = prefix, params or RNNParams(prefix)
        self._own_params, self._modified = params is None, False
        self.reset()

    def reset(self) -> None:
        """Numbers the steps from 0 again, for a new graph."""
        self._init_counter = self._counter = -1

    def __call__(self, inputs: Symbol, states: list[Any]) -> tuple[Symbol, list[Any]]:
        """The output and the next states, from one step's input and the states before."""
        raise _NotImplementedError(f"{type(self).__name__} cannot make one step; use `unroll`")

    @property
    def params(self) -> RNNParams:
        """The cell's variables."""
        return self._params

    @property
    def state_info(self) -> list[Any]:
        """For each state, a dict with its 'shape', in which the batch size is 0."""
        raise _NotImplementedError(f"{type(self).__name__} must define `state_info`")

    @property
    def state_shape(self) -> list[Any]:
        """The shape of each state."""
        return [info["shape"] for info in self.state_info]

    @property
    def _gate_names(self) -> tuple[str, ...]:
        return ()

    def begin_state(self, func: Callable[..., Symbol] = sym.zeros, **kwargs: Any) -> list[Any]:
        """The first states: zeros, or what `func` makes, such as variables with `sym.var`."""
        if self._modified:
            raise _ValueError("begin_state: another cell wraps this one, so ask that")
        states = []
        for info in self.state_info:
            self._init_counter += 1
            name = f"{self._prefix}begin_state_{self._init_counter}"
            states.append(func(name=name, **(kwargs | (info or {}))))
        return states

    def _pieces(self) -> dict[str, list[str]]:
        """The name of each whole parameter, with those of its parts for each gate."""
        return {
            f"{self._prefix}{source}_{kind}": [
                f"{self._prefix}{source}{it}_{kind}" for it in self._gate_names
            ]
            for source in ("i2h", "h2h")
            for kind in ("weight", "bias")
            if self._gate_names
        }

    def unpack_weights(self, args: Weights) -> Weights:
        """A new dict with an array for each gate. Fused and plain cells agree in that form."""
        args = dict(args)
        for whole, parts in self._pieces().items():
            array = args.pop(whole)
            size = len(array) // len(parts)
            args |= {
                name: array[at * size : (at + 1) * size].copy() for at, name in enumerate(parts)
            }
        return args

    def pack_weights(self, args: Weights) -> Weights:
        """Undoes `unpack_weights`."""
        args = dict(args)
        for whole, parts in self._pieces().items():
            args[whole] = nd.concat(*(args.pop(name) for name in parts), dim=0)
        return args

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Any, list[Any]]:
        """The outputs of `length` steps, and the last states.

        `inputs` is a list with a symbol for each step, or one symbol in the `layout`. The outputs
        are one symbol if `merge_outputs`, a list if that is False, and else whichever is cheaper.
        """
        self.reset()
        states, outputs = self.begin_state() if begin_state is None else begin_state, []
        for step in _normalize_sequence(length, inputs, layout, False)[0]:
            output, states = self(step, states)
            outputs.append(output)
        return _normalize_sequence(length, outputs, layout, merge_outputs)[0], states

    def _get_activation(self, inputs: Symbol, activation: Any, **kwargs: Any) -> Any:
        if isinstance(activation, str):
            return sym.Activation(inputs, act_type=activation, **kwargs)
        return activation(inputs, **kwargs)
