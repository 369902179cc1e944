"""What every cell has: states, and unrolling over a sequence."""

from collections.abc import Callable
from typing import Any

from ... import ndarray
from .._dialects import operating
from ..block import Block, HybridBlock
from ._sequences import (
    _format_sequence,
    _get_begin_state,
    _mask_sequence_variable_length,
    new_state,
)

Unrolled = tuple[Any, list[Any]]


class RecurrentCell(Block):
    """One step of a recurrent network: `cell(inputs, states)` gives the output and the new states.

    >>> cell = mx.gluon.rnn.GRUCell(8)
    >>> cell.initialize()
    >>> output, states = cell(nd.ones((3, 4)), cell.begin_state(batch_size=3))
    >>> outputs, states = cell.unroll(5, nd.ones((3, 5, 4)), states, merge_outputs=True)
    >>> output.shape, outputs.shape
    ((3, 8), (3, 5, 8))
    """

    _modified = False

    def __init__(self, prefix: str | None = None, params: Any = None) -> None:
        super().__init__(prefix=prefix, params=params)
        self.reset()

    def reset(self) -> None:
        """Starts a new sequence. `unroll` calls this."""
        # These number the nodes of states and of steps in a graph.
        self._init_counter = self._counter = -1
        for child in self._children.values():
            if isinstance(child, RecurrentCell):
                child.reset()

    def state_info(self, batch_size: int = 0) -> list[Any]:
        """The shape and the layout of each state."""
        raise NotImplementedError(f"{type(self).__name__} must define `state_info`")

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] = ndarray.zeros, **kwargs: Any
    ) -> list[Any]:
        """The states that start a sequence. `func` makes each from its shape and the keywords."""
        states = []
        for info in self.state_info(batch_size):
            self._init_counter += 1
            name = f"{self._prefix}begin_state_{self._init_counter}"
            states.append(new_state(func, name, (info or {}) | kwargs))
        return states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> Unrolled:
        """The outputs and the last states, for one array in `layout` or a list of `length` steps.

        The outputs are one array if `merge_outputs`, and a list if that is False. With a
        `valid_length` for each sample, later outputs are 0 and the states are those at its end.
        """
        self.reset()
        steps, axis, F, batch_size = _format_sequence(length, inputs, layout, False)
        states = _get_begin_state(self, F, begin_state, steps, batch_size)
        outputs, history = [], []
        for step in steps:
            output, states = self(step, states)
            outputs.append(output)
            if valid_length is not None:
                history.append(states)
        if valid_length is not None:
            stacks = [operating(F, "stack", *state, axis=0) for state in zip(*history, strict=True)]
            states = [
                operating(F, "SequenceLast", stack, valid_length, use_sequence_length=True)
                for stack in stacks
            ]
            outputs = _mask_sequence_variable_length(F, outputs, length, valid_length, axis, True)
        return _format_sequence(length, outputs, layout, merge_outputs)[0], states

    def _get_activation(self, F: Any, inputs: Any, activation: Any, **kwargs: Any) -> Any:
        if activation in ("tanh", "relu", "sigmoid", "softsign"):
            return getattr(F, activation)(inputs, **kwargs)
        if isinstance(activation, str):
            return F.Activation(inputs, act_type=activation, **kwargs)
        return activation(inputs)

    def forward(self, inputs: Any, states: Any) -> Any:
        vars(self)["_counter"] += 1
        return super().forward(inputs, states)


class HybridRecurrentCell(RecurrentCell, HybridBlock):
    """A cell that defines `hybrid_forward`, and so can be part of a graph."""
