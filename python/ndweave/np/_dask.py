"""What Dask needs of a chunk, beyond NumPy's protocols. Nothing here imports Dask first."""

import sys
from typing import Any

from ._native import ndarray


def _register() -> None:
    """Lets a Dask array take one of ours as an operand."""
    chunk_types = sys.modules.get("dask.array.chunk_types")
    if chunk_types is not None and not chunk_types.is_valid_chunk_type(ndarray):
        chunk_types.register_chunk_type(ndarray)


def __dask_tokenize__(self: ndarray) -> Any:
    from dask.base import tokenize

    _register()
    return "ndweave", tokenize(self.asnumpy()), str(self.dtype), str(self.context)


def __sizeof__(self: ndarray) -> int:
    return object.__sizeof__(self) + self.nbytes


for _method in (__dask_tokenize__, __sizeof__):
    setattr(ndarray, _method.__name__, _method)
_register()
