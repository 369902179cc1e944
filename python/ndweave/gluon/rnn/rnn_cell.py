"""Cells, and the cells that stack, wrap or pair others."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ... import ndarray
from ...base import _AssertionError
from .._dialects import any_dialect, namespace, operating, tensor_types
from ..block import HybridBlock
from ._base import HybridRecurrentCell, RecurrentCell, Unrolled
from ._gated import GRUCell, LSTMCell, RNNCell
from ._sequences import (
    _cells_begin_state,
    _cells_state_info,
    _format_sequence,
    _mask_sequence_variable_length,
    _reverse_sequences,
)
from ._sequences import _get_begin_state as _get_begin_state

__all__ = [
    "BidirectionalCell",
    "DropoutCell",
    "GRUCell",
    "HybridRecurrentCell",
    "HybridSequentialRNNCell",
    "LSTMCell",
    "ModifierCell",
    "RNNCell",
    "RecurrentCell",
    "ResidualCell",
    "SequentialRNNCell",
    "ZoneoutCell",
]


class _Composite(RecurrentCell):
    """A cell whose states are those of its children, in one list."""

    def state_info(self, batch_size: int = 0) -> list[Any]:
        return _cells_state_info(self._children.values(), batch_size)

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] = ndarray.zeros, **kwargs: Any
    ) -> list[Any]:
        cells = self._children.values()
        return _cells_begin_state(cells, batch_size=batch_size, func=func, **kwargs)

    def _shares(self, states: Any) -> Iterator[tuple[Any, Any]]:
        """Each child with its own states, which are None if `states` is."""
        start = 0
        for cell in self._children.values():
            end = start + len(cell.state_info())
            yield cell, None if states is None else states[start:end]
            start = end


class _Stack(_Composite):
    def add(self, cell: RecurrentCell) -> None:
        """Puts a cell on top."""
        self.register_child(cell)

    def __len__(self) -> int:
        return len(self._children)

    def __getitem__(self, i: int) -> Any:
        return list(self._children.values())[i]

    def __repr__(self) -> str:
        return super().__repr__().replace("\n  ", "\n")

    def _step(self, inputs: Any, states: Any) -> Unrolled:
        new_states = []
        for cell, own in self._shares(states):
            inputs, own = cell(inputs, own)
            new_states += own
        return inputs, new_states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> Unrolled:
        self.reset()
        states = []
        for at, (cell, own) in enumerate(self._shares(begin_state), 1):
            merges = merge_outputs if at == len(self) else None
            inputs, own = cell.unroll(length, inputs, own, layout, merges, valid_length)
            states += own
        return inputs, states


class SequentialRNNCell(_Stack):
    """A stack of cells, each of which takes the output of the one before."""

    def forward(self, inputs: Any, states: Any) -> Any:
        return self._step(inputs, states)


class HybridSequentialRNNCell(_Stack, HybridRecurrentCell):
    """A `SequentialRNNCell` of hybrid cells."""

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        return self._step(inputs, states)


class DropoutCell(HybridRecurrentCell):
    """Dropout between the cells of a stack. It has no state."""

    def __init__(
        self, rate: float, axes: Sequence[int] = (), prefix: str | None = None, params: Any = None
    ) -> None:
        super().__init__(prefix, params)
        self._rate, self._axes = rate, axes

    def _alias(self) -> str:
        return "dropout"

    def __repr__(self) -> str:
        return f"{type(self).__name__}(rate={self._rate}, axes={self._axes})"

    def state_info(self, batch_size: int = 0) -> list[Any]:
        return []

    @any_dialect
    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        if self._rate > 0:
            inputs = F.Dropout(inputs, p=self._rate, axes=self._axes, name=f"t{self._counter}_fwd")
        return inputs, states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> Unrolled:
        inputs, _, F, _ = _format_sequence(length, inputs, layout, merge_outputs)
        if isinstance(inputs, tensor_types):
            return self.hybrid_forward(F, inputs, [])[0], []
        return super().unroll(length, inputs, begin_state, layout, merge_outputs)


class ModifierCell(HybridRecurrentCell):
    """The base of cells that wrap `base_cell`, and have its states and parameters."""

    def __init__(self, base_cell: Any) -> None:
        super().__init__(prefix=base_cell.prefix + self._alias())
        base_cell._modified = True
        self.base_cell = base_cell

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_cell})"

    @property
    def params(self) -> Any:
        return self.base_cell.params

    def state_info(self, batch_size: int = 0) -> Any:
        return self.base_cell.state_info(batch_size)

    def begin_state(self, func: Callable[..., Any] = ndarray.zeros, **kwargs: Any) -> Any:  # type: ignore[override]
        return self.base_cell.begin_state(func=func, **kwargs)


class _Remembering(ModifierCell):
    """Keeps arrays from step to step, which a graph of one step would forget."""

    def hybridize(self, active: bool = True, *args: Any, **kwargs: Any) -> None:
        HybridBlock.hybridize(self, active, *args, **kwargs)
        self._active = False


class ZoneoutCell(_Remembering):
    """In training, keeps each element of the last output or state with these probabilities."""

    def __init__(
        self, base_cell: Any, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0
    ) -> None:
        if isinstance(base_cell, BidirectionalCell):
            raise _AssertionError("ZoneoutCell: wrap the two cells inside the BidirectionalCell")
        super().__init__(base_cell)
        self.zoneout_outputs, self.zoneout_states = zoneout_outputs, zoneout_states

    def _alias(self) -> str:
        return "zoneout"

    def __repr__(self) -> str:
        rates = f"p_out={self.zoneout_outputs}, p_state={self.zoneout_states}"
        return f"{type(self).__name__}({rates}, {self.base_cell})"

    def reset(self) -> None:
        super().reset()
        self._prev_output = None

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        def mixed(rate: float, new: Any, old: Any) -> Any:
            if not rate:
                return new
            mask = operating(F, "Dropout", operating(F, "ones_like", new), p=rate)
            old = operating(F, "zeros_like", new) if old is None else old
            return operating(F, "where", mask, new, old)

        output, new_states = self.base_cell(inputs, states)
        self._prev_output = output = mixed(self.zoneout_outputs, output, self._prev_output)
        pairs = zip(new_states, states, strict=True)
        return output, [mixed(self.zoneout_states, new, old) for new, old in pairs]


class ResidualCell(ModifierCell):
    """Adds the input to the output of a cell."""

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        output, states = self.base_cell(inputs, states)
        return operating(F, "elemwise_add", output, inputs, name=f"t{self._counter}_fwd"), states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> Unrolled:
        self.reset()
        options = (begin_state, layout, merge_outputs, valid_length)
        outputs, states = self.base_cell.unroll(length, inputs, *options)
        is_merged = isinstance(outputs, tensor_types)
        inputs, axis, F, _ = _format_sequence(length, inputs, layout, is_merged)
        if valid_length is not None:
            inputs = _mask_sequence_variable_length(
                F, inputs, length, valid_length, axis, is_merged
            )
        if is_merged:
            return outputs + inputs, states
        return [output + step for output, step in zip(outputs, inputs, strict=True)], states


class BidirectionalCell(_Composite, HybridRecurrentCell):
    """Unrolls one cell forwards and one backwards, and joins their outputs. It takes no steps."""

    def __init__(self, l_cell: Any, r_cell: Any, output_prefix: str = "bi_") -> None:
        super().__init__(prefix="")
        self.register_child(l_cell, "l_cell")
        self.register_child(r_cell, "r_cell")
        self._output_prefix = output_prefix

    def __repr__(self) -> str:
        return "{}(forward={}, backward={})".format(type(self).__name__, *self._children.values())

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        raise NotImplementedError("BidirectionalCell needs the whole sequence; call `unroll`")

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> Unrolled:
        self.reset()
        steps, *_ = _format_sequence(length, inputs, layout, False)
        (left, l_states), (right, r_states) = self._shares(begin_state)
        forwards, l_states = left.unroll(length, steps, l_states, layout, False, valid_length)
        steps = _reverse_sequences(steps, length, valid_length)
        backwards, r_states = right.unroll(length, steps, r_states, layout, False, valid_length)
        pairs = zip(forwards, _reverse_sequences(backwards, length, valid_length), strict=True)
        outputs = [
            operating(
                namespace(pair[0]), "concat", *pair, dim=1, name=f"{self._output_prefix}t{at}"
            )
            for at, pair in enumerate(pairs)
        ]
        merges = valid_length is not None if merge_outputs is None else merge_outputs
        return _format_sequence(length, outputs, layout, merges)[0], l_states + r_states
