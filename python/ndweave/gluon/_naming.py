"""The prefixes of blocks, from which parameters and graph nodes get their names."""

from typing import TYPE_CHECKING, Self

from .. import name as naming
from .._scopes import Stack
from ._parameter_dict import ParameterDict

if TYPE_CHECKING:
    from ._block import Block

_blocks: Stack["Block"] = Stack()


class _BlockScope:
    """In a `with` block, new blocks and nodes get a block's prefix. An empty one does nothing."""

    def __init__(self, block: "Block") -> None:
        self._block = block

    @staticmethod
    def create(
        prefix: str | None, params: ParameterDict | None, hint: str
    ) -> tuple[str, ParameterDict]:
        """The prefix and the dict for a new block. With `params`, it uses that dict's names."""
        parent = _blocks.entered[-1] if _blocks.entered else None
        if prefix is None:
            prefix = (parent._child_names if parent is not None else naming._current()).get(
                None, hint
            )
            prefix += "_"
        if params is not None:
            own = ParameterDict(getattr(params, "prefix", ""), params)
        elif parent is not None:
            own = ParameterDict(parent.params.prefix + prefix, parent.params._shared)
        else:
            own = ParameterDict(prefix)
        return (prefix if parent is None else parent.prefix + prefix), own

    def __enter__(self) -> Self:
        if not self._block._empty_prefix:
            _blocks.entered.append(self._block)
            naming.Prefix(self._block.prefix).__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._block._empty_prefix:
            naming._current().__exit__()
            _blocks.entered.pop()
