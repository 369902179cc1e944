"""The table that `Block.summary` prints."""

import contextlib
import math
from typing import TYPE_CHECKING, Any

from .._core import NDArray
from ..base import _AssertionError
from ._nesting import tensors_in
from ._parameter import Parameter

if TYPE_CHECKING:
    from ._block import Block


def _shapes(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_shapes, value))
    return str(value.shape if isinstance(value, NDArray) else value)


def _size(parameters: list[Parameter]) -> int:
    return sum(math.prod(parameter.shape) for parameter in parameters)


def describe(model: "Block", inputs: tuple[Any, ...]) -> str:
    """Runs the model, with a row for each call of a block that is not just a sequence of others."""
    from .nn import HybridSequential, Sequential

    rows = [("Input", _shapes(inputs), 0)]
    used: list[Parameter] = []

    def note(block: "Block", args: Any, output: Any) -> None:
        # Inferring a deferred shape calls blocks on symbols, which computes nothing.
        if all(isinstance(it, NDArray) for it in tensors_in(output)):
            own = list(block.params.values())
            rows.append((f"{type(block).__name__}-{len(rows)}", _shapes(output), _size(own)))
            used.extend(own)

    with contextlib.ExitStack() as hooks:
        for block in dict.fromkeys(model._walk_blocks()):
            if getattr(block, "_active", False):
                raise _AssertionError(
                    f"summary: {block.name} is hybridized, which hides its layers; call "
                    "hybridize(False) first"
                )
            if not isinstance(block, Sequential | HybridSequential):
                hooks.enter_context(block.register_forward_hook(note))
        model(*inputs)

    total, unique = _size(used), _size(list(dict.fromkeys(used)))
    trained = _size([parameter for parameter in used if parameter.grad_req != "null"])
    row = "{:>20}  {:>42} {:>15}".format
    lines = [
        *("-" * 80, row("Layer (type)", "Output Shape", "Param #"), "=" * 80),
        *(row(*cells) for cells in rows),
        "=" * 80,
        "Parameters in forward computation graph, duplicate included",
        f"   Total params: {total}",
        f"   Trainable params: {trained}",
        f"   Non-trainable params: {total - trained}",
        f"Shared params in forward computation graph: {total - unique}",
        f"Unique parameters in model: {unique}",
        "-" * 80,
    ]
    return "\n".join(lines)
