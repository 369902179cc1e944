"""The handles with which hooks are removed."""

import itertools
from collections.abc import Callable
from typing import Any, Self

_numbers = itertools.count()


class HookHandle:
    """Removes a hook at `detach`, or at the end of a `with` block.

    >>> block, seen = mx.gluon.nn.Flatten(), []
    >>> with block.register_forward_hook(lambda block, inputs, output: seen.append(output.shape)):
    ...     _ = block(nd.ones((1, 2, 3)))
    >>> _ = block(nd.ones((4, 5)))
    >>> seen
    [(1, 6)]
    """

    def __init__(self) -> None:
        self._hooks: dict[int, Callable[..., Any]] = {}
        self._id = next(_numbers)

    def attach(self, hooks_dict: dict[int, Callable[..., Any]], hook: Callable[..., Any]) -> Self:
        """Adds the hook to a dict of them."""
        self._hooks = hooks_dict
        hooks_dict[self._id] = hook
        return self

    def detach(self) -> None:
        """Removes the hook, if it is still there."""
        self._hooks.pop(self._id, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.detach()
