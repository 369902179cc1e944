"""Saving and loading, in MXNet's format."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

from .. import _core
from .._core import NDArray
from ..base import _TypeError, _ValueError

__all__ = ["load", "load_frombuffer", "save"]

_File = str | bytes | os.PathLike[str] | BinaryIO


def _path(function: str, fname: object) -> str:
    if not isinstance(fname, str | bytes | os.PathLike):
        raise _TypeError(f"{function}: expected a path or a binary file, not {fname!r}")
    return os.path.expanduser(os.fsdecode(fname))


def save(fname: _File, data: NDArray | Sequence[NDArray] | Mapping[str, NDArray]) -> None:
    """Waits for an array, a list or a dict of them, and saves it to a path or a binary file.

    If saving to a path fails, the file that was there is intact.

    >>> nd.save("model.params", {"weight": nd.ones(2)})
    >>> nd.load("model.params")["weight"].tolist()
    [1.0, 1.0]
    """
    names = list(data) if isinstance(data, Mapping) else None
    if isinstance(data, Mapping):
        arrays = list(data.values())
    else:
        arrays = list(data) if isinstance(data, Sequence) else [data]
    for values, kind in ((names or [], str), (arrays, NDArray)):
        for value in values:
            if not isinstance(value, kind):
                raise _ValueError(
                    "save: expected an NDArray, a list of them or a dict from strings to them, "
                    f"but found {type(value).__name__}"
                )
    if hasattr(fname, "write"):
        _core.save_stream(fname, arrays, names)
    else:
        _core.save_path(_path("save", fname), arrays, names)


def load(fname: _File) -> Any:
    """The list or dict of arrays in a file that `save`, or any version of MXNet, has written.

    A lone array comes back as a list of one. See `save`.
    """
    if hasattr(fname, "read"):
        return load_frombuffer(fname.read())
    return _core.load_path(_path("load", fname))


def load_frombuffer(buf: bytes | bytearray | memoryview) -> Any:
    """As `load`, from the contents of a file.

    >>> import io
    >>> nd.save(file := io.BytesIO(), nd.ones(2))
    >>> nd.load_frombuffer(file.getvalue())[0].tolist()
    [1.0, 1.0]
    """
    if not isinstance(buf, bytes | bytearray | memoryview):
        raise _TypeError(f"load: expected bytes, not {type(buf).__name__}; open files with 'rb'")
    return _core.load_bytes(bytes(buf))
