"""Cells that stack, wrap or pair other cells."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from .. import symbol as sym
from ..base import _ValueError
from ..symbol import Symbol
from ._base import BaseRNNCell, RNNParams, Weights, _normalize_sequence


class _Container(BaseRNNCell):
    """Its states and its variables are those of its cells, in order."""

    def __init__(self, params: RNNParams | None) -> None:
        super().__init__("", params)
        self._cells: list[BaseRNNCell] = []

    def _adopt(self, cell: BaseRNNCell) -> None:
        self._cells.append(cell)
        if not self._own_params:
            cell.params._params.update(self.params._params)
        self.params._params.update(cell.params._params)

    def _with_states(self, states: list[Any]) -> Iterator[tuple[BaseRNNCell, list[Any]]]:
        rest = iter(states)
        return ((it, [*itertools.islice(rest, len(it.state_info))]) for it in self._cells)

    @property
    def state_info(self) -> list[Any]:
        return [info for cell in self._cells for info in cell.state_info]

    def begin_state(self, func: Callable[..., Symbol] = sym.zeros, **kwargs: Any) -> list[Any]:
        return [state for cell in self._cells for state in cell.begin_state(func, **kwargs)]

    def unpack_weights(self, args: Weights) -> Weights:
        return functools.reduce(lambda found, it: it.unpack_weights(found), self._cells, args)

    def pack_weights(self, args: Weights) -> Weights:
        return functools.reduce(lambda found, it: it.pack_weights(found), self._cells, args)


class SequentialRNNCell(_Container):
    """Layers of cells, each of which reads the outputs of the one before."""

    def __init__(self, params: RNNParams | None = None) -> None:
        super().__init__(params)

    def add(self, cell: BaseRNNCell) -> None:
        """Puts a cell on top."""
        self._adopt(cell)

    def __call__(self, inputs: Symbol, states: list[Any]) -> tuple[Symbol, list[Any]]:
        following = []
        for cell, own in self._with_states(states):
            inputs, own = cell(inputs, own)
            following += own
        return inputs, following

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Any, list[Any]]:
        last = []
        first = self.begin_state() if begin_state is None else begin_state
        for at, (cell, own) in enumerate(self._with_states(first), 1):
            merge = merge_outputs if at == len(self._cells) else None
            inputs, own = cell.unroll(length, inputs, own, layout, merge)
            last += own
        return inputs, last


class BidirectionalCell(_Container):
    """Joins the outputs of a cell that reads forwards and of one that reads backwards.

    `unroll` gives the last states as two lists, one for each cell.
    """

    def __init__(
        self,
        l_cell: BaseRNNCell,
        r_cell: BaseRNNCell,
        params: RNNParams | None = None,
        output_prefix: str = "bi_",
    ) -> None:
        super().__init__(params)
        self._output_prefix = output_prefix
        self._adopt(l_cell)
        self._adopt(r_cell)

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Any, list[Any]]:
        steps, prefix = _normalize_sequence(length, inputs, layout, False)[0], self._output_prefix
        first = self.begin_state() if begin_state is None else begin_state
        (left, left_states), (right, right_states) = self._with_states(first)
        ahead, left_states = left.unroll(length, steps, left_states, layout, merge_outputs)
        back, right_states = right.unroll(length, steps[::-1], right_states, layout, False)
        if isinstance(ahead, Symbol):
            back = _normalize_sequence(length, back[::-1], layout, True)[0]
            outputs: Any = sym.concat(ahead, back, dim=2, name=f"{prefix}out")
        else:
            pairs = enumerate(zip(ahead, back[::-1], strict=True))
            outputs = [sym.concat(*pair, dim=1, name=f"{prefix}t{at}") for at, pair in pairs]
        return outputs, [left_states, right_states]


class DropoutCell(BaseRNNCell):
    """Dropout of the inputs, with no state."""

    def __init__(
        self, dropout: float, prefix: str = "dropout_", params: RNNParams | None = None
    ) -> None:
        super().__init__(prefix, params)
        self.dropout = dropout

    @property
    def state_info(self) -> list[Any]:
        return []

    def __call__(self, inputs: Symbol, states: list[Any]) -> tuple[Symbol, list[Any]]:
        return sym.Dropout(inputs, p=self.dropout) if self.dropout > 0 else inputs, states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Any, list[Any]]:
        inputs = _normalize_sequence(length, inputs, layout, merge_outputs)[0]
        if isinstance(inputs, Symbol):
            return self(inputs, [])
        return super().unroll(length, inputs, [], layout, merge_outputs)


class ModifierCell(BaseRNNCell):
    """The base of cells that change what another cell does, and have its states and variables."""

    def __init__(self, base_cell: BaseRNNCell) -> None:
        self.base_cell = base_cell
        super().__init__(params=base_cell.params)

    @property
    def state_info(self) -> list[Any]:
        return self.base_cell.state_info

    def begin_state(self, func: Callable[..., Symbol] = sym.zeros, **kwargs: Any) -> list[Any]:
        return self.base_cell.begin_state(kwargs.pop("init_sym", func), **kwargs)

    def unpack_weights(self, args: Weights) -> Weights:
        return self.base_cell.unpack_weights(args)

    def pack_weights(self, args: Weights) -> Weights:
        return self.base_cell.pack_weights(args)


class ZoneoutCell(ModifierCell):
    """In training, each element of the output or a state keeps its last value with some chance."""

    def __init__(
        self, base_cell: BaseRNNCell, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0
    ) -> None:
        if type(base_cell).__call__ is BaseRNNCell.__call__:
            raise _ValueError(f"ZoneoutCell: a {type(base_cell).__name__} cannot make single steps")
        super().__init__(base_cell)
        self.zoneout_outputs, self.zoneout_states = zoneout_outputs, zoneout_states

    def reset(self) -> None:
        super().reset()
        self.prev_output: Symbol | None = None

    def __call__(self, inputs: Symbol, states: list[Any]) -> tuple[Symbol, list[Any]]:
        def mixed(chance: float, new: Symbol, old: Symbol) -> Any:
            return sym.where(sym.Dropout(sym.ones_like(new), p=chance), new, old) if chance else new

        output, following = self.base_cell(inputs, states)
        before = sym.zeros_like(output) if self.prev_output is None else self.prev_output
        output = self.prev_output = mixed(self.zoneout_outputs, output, before)
        return output, [
            mixed(self.zoneout_states, *it) for it in zip(following, states, strict=True)
        ]


def _plus_residual(output: Symbol, inputs: Symbol) -> Any:
    return sym.elemwise_add(output, inputs, name=f"{output.name}_plus_residual")


class ResidualCell(ModifierCell):
    """Adds a cell's input to its output."""

    def __call__(self, inputs: Symbol, states: list[Any]) -> tuple[Symbol, list[Any]]:
        output, states = self.base_cell(inputs, states)
        return _plus_residual(output, inputs), states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Any, list[Any]]:
        outputs, states = self.base_cell.unroll(length, inputs, begin_state, layout, merge_outputs)
        inputs = _normalize_sequence(length, inputs, layout, isinstance(outputs, Symbol))[0]
        if isinstance(outputs, Symbol):
            return _plus_residual(outputs, inputs), states
        return [_plus_residual(*pair) for pair in zip(outputs, inputs, strict=True)], states
