"""An optimiser with the states of its weights, and the pickles in which those are saved."""

from typing import Any

from .. import _core, _pickles, autograd
from .._core import NDArray
from ..base import _TypeError, _ValueError
from ..context import Context
from ._base import Index, Optimizer


def _method(optimizer: Any, name: str) -> Any:
    return getattr(optimizer, f"{name}_multi_precision", None) or getattr(optimizer, name, None)


class Updater:
    """Applies an optimiser, and keeps the state of each index. It takes `nd` or `np` arrays.

    The optimiser may be any object with the methods `create_state` and `update`.

    >>> first = mx.optimizer.Updater(mx.optimizer.SGD(learning_rate=0.5, momentum=0.9))
    >>> first([0, 1], [nd.ones(1), nd.zeros(1)], [nd.ones(1), nd.ones(1)])
    >>> second = mx.optimizer.Updater(mx.optimizer.SGD())
    >>> second.set_states(first.get_states(dump_optimizer=True))
    >>> second.states[0].tolist(), second.optimizer.momentum
    ([-0.5], 0.9)
    """

    def __init__(self, optimizer: Any) -> None:
        if not (_method(optimizer, "create_state") and _method(optimizer, "update")):
            raise _TypeError(
                f"Updater: {optimizer!r} lacks the methods `create_state` and `update`"
            )
        self.optimizer = optimizer
        self.states: dict[Index, Any] = {}
        # A state that came from a file may be on another device than its weight.
        self.states_synced: dict[Index, bool] = {}

    def __call__(self, index: Any, grad: Any, weight: Any) -> None:
        """Updates `weight` in place. The arguments may be lists, for weights on one device."""
        if _core.is_recording():
            with autograd.pause(autograd.is_training()):
                return Updater.__call__(self, index, grad, weight)
        if not isinstance(index, (list, tuple)):
            index, grad, weight = [index], [grad], [weight]
        optimizer, states, synced = self.optimizer, self.states, self.states_synced
        if weight and hasattr(optimizer, "_set_current_context"):
            optimizer._set_current_context(weight[0].context.device_id)
        update = _method(optimizer, "update")
        # An optimiser of the user's own that asks for its weights in groups expects lists.
        wants_lists = getattr(optimizer, "aggregate_num", 0) > 0 and (
            getattr(update, "__func__", None) is not Optimizer.update_multi_precision
        )
        for i, g, w in zip(index, grad, weight, strict=True):
            if type(w) is not NDArray and w.stype == "default":
                w = w.as_nd_ndarray()
            if type(g) is not NDArray and g.stype == "default":
                g = g.as_nd_ndarray()
            if i not in states:
                states[i], synced[i] = _method(optimizer, "create_state")(i, w), True
            elif not synced.get(i):
                states[i], synced[i] = self.sync_state_context(states[i], w.context), True
            if wants_lists:
                update([i], [w], [g], [states[i]])
            else:
                update(i, w, g, states[i])

    def sync_state_context(self, state: Any, context: Context) -> Any:
        """A state with its arrays on `context`."""
        if isinstance(state, list | tuple):
            return type(state)(self.sync_state_context(part, context) for part in state)
        return state.as_in_context(context) if isinstance(state, NDArray) else state

    def get_states(self, dump_optimizer: bool = False) -> bytes:
        """The states, and the optimiser if asked, for `set_states` here or in MXNet."""
        return _pickles.dumps((self.states, self.optimizer) if dump_optimizer else self.states)

    def set_states(self, states: bytes) -> None:
        """Takes what `get_states` gave, here or in MXNet. It is a pickle, so it must be trusted."""
        saved, optimizer = _pickles.loads(states, "set_states"), self.optimizer
        if isinstance(saved, tuple) and len(saved) == 2:
            saved, optimizer = saved
        if not isinstance(saved, dict):
            kind = type(saved).__name__
            raise _ValueError(f"set_states: the pickle holds a {kind}, not an optimiser's states")
        self.states, self.optimizer, self.states_synced = saved, optimizer, {}


def get_updater(optimizer: Any) -> Updater:
    """A function of `(index, grad, weight)` that applies the optimiser. See `Updater`."""
    return Updater(optimizer)
