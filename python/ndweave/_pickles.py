"""Pickles of an optimiser's states that pass between ndweave and MXNet.

A pickle names each class by its module, so those names are translated on the way out and in.
"""

import io
import pickle
import pickletools
from typing import Any

from .base import _ValueError

# The module in which MXNet has each class. The first prefix that matches counts, and None is for a
# class that MXNet lacks.
_MXNET_MODULES = {
    "ndweave.ndarray NDArray": "mxnet.ndarray.ndarray",
    "ndweave.ndarray.": "mxnet.ndarray.sparse",
    "ndweave.lr_scheduler ": "mxnet.lr_scheduler",
    "ndweave.optimizer._adaptive AdamW": None,
    "ndweave.optimizer.contrib ": "mxnet.optimizer.contrib",
    "ndweave.optimizer.": "mxnet.optimizer.optimizer",
}


def dumps(value: object) -> bytes:
    try:
        # Protocol 3 is the last to write the name of a class as lines of text, outside any frame.
        pickled = memoryview(pickle.dumps(value, 3))
    except OverflowError:
        # It cannot hold an array of 4 GiB, so such a pickle keeps ndweave's names.
        return pickle.dumps(value)
    pieces: list[bytes | memoryview] = []
    done = 0
    for opcode, name, start in pickletools.genops(pickled.tobytes()):
        if opcode.name == "GLOBAL" and name and start is not None:
            theirs = next((to for it, to in _MXNET_MODULES.items() if name.startswith(it)), None)
            if theirs:
                pieces += [pickled[done : start + 1], theirs.encode()]
                done = start + 1 + name.index(" ")
    return b"".join([*pieces, pickled[done:]])


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        package, dot, rest = module.partition(".")
        if package == "mxnet":
            module = "ndweave" + dot + ("np" if rest.startswith("numpy") else rest)
        return super().find_class(module, name)


def loads(pickled: bytes, function: str) -> Any:
    try:
        return _Unpickler(io.BytesIO(pickled)).load()
    except (pickle.UnpicklingError, EOFError) as error:
        raise _ValueError(
            f"{function}: the states are cut short or not a pickle: {error}"
        ) from None
