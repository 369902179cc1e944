"""Saving and loading: MXNet's, NumPy's and safetensors files, on a disk, in S3 or in HDFS."""

import contextlib
import numbers
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, BinaryIO, Literal, NamedTuple

from .. import _core
from .._core import NDArray
from ..base import _TypeError, _ValueError

__all__ = ["list_arrays", "load", "load_frombuffer", "save"]

_File = str | bytes | os.PathLike[str] | BinaryIO
_Keys = str | int | Iterable[str | int] | None


class ArrayInfo(NamedTuple):
    """What a file says of one array.

    `name` is None in a list. `dtype` is None if ndweave has no such dtype or the array no data.
    """

    name: str | None
    shape: tuple[int, ...]
    dtype: Any
    stype: str


def _path(function: str, fname: object) -> str:
    if not isinstance(fname, str | bytes | os.PathLike):
        raise _TypeError(f"{function}: expected a path, a URL or a binary file, not {fname!r}")
    return os.path.expanduser(os.fsdecode(fname))


@contextlib.contextmanager
def _in_part(function: str, fname: Any) -> Iterator[tuple[object, bool]]:
    """The file, and whether it is a file object that can seek. Such a one keeps its position."""
    if not hasattr(fname, "read"):
        yield _path(function, fname), False
    elif hasattr(fname, "seekable") and fname.seekable():
        position = fname.tell()
        try:
            yield fname, True
        finally:
            fname.seek(position)
    else:
        yield fname, False


def _keys(only: Any) -> list[str | int]:
    def check(key: object) -> str | int:
        if isinstance(key, str):
            return key
        if isinstance(key, numbers.Integral) and 0 <= int(key) < 2**31:
            return int(key)
        raise _ValueError(f"load: `only` takes names, or positions from 0, not {key!r}")

    is_several = isinstance(only, Iterable) and not isinstance(only, str | bytes)
    return [check(key) for key in (only if is_several else [only])]


def save(
    fname: _File,
    data: NDArray | Sequence[NDArray] | Mapping[str, NDArray],
    *,
    format: Literal["params", "npy", "npz", "safetensors"] | None = None,
) -> None:
    """Waits for an array, a list or a dict of them, and saves it to a path, a URL or a binary file.

    Without `format`, the extensions .npy, .npz and .safetensors choose those formats, and anything
    else MXNet's. If saving to a path or a URL fails, the file that was there is intact.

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
    _core.save(fname if hasattr(fname, "write") else _path("save", fname), arrays, names, format)


def load(fname: _File, *, only: _Keys = None) -> Any:
    """The list or dict of arrays in a file from MXNet, or in a .npy, .npz or .safetensors file.

    The contents tell the format, not the name. A lone array comes back as a list of one. `only`
    picks arrays by name or position, and the values of the others are not read. The index of
    sharded safetensors loads as one file.

    >>> nd.save("model.npz", {"weight": nd.ones((2, 3)), "bias": nd.zeros(2)})
    >>> list(nd.load("model.npz", only=["bias"]))
    ['bias']
    """
    if only is None:
        return _core.load(fname if hasattr(fname, "read") else _path("load", fname), False, None)
    with _in_part("load", fname) as (file, may_seek):
        return _core.load(file, may_seek, _keys(only))


def load_frombuffer(buf: bytes | bytearray | memoryview, *, only: _Keys = None) -> Any:
    """As `load`, from the contents of a file.

    >>> import io
    >>> nd.save(file := io.BytesIO(), nd.ones(2))
    >>> nd.load_frombuffer(file.getvalue())[0].tolist()
    [1.0, 1.0]
    """
    if not isinstance(buf, bytes | bytearray | memoryview):
        raise _TypeError(f"load: expected bytes, not {type(buf).__name__}; open files with 'rb'")
    return _core.load(bytes(buf), False, None if only is None else _keys(only))


def list_arrays(fname: _File) -> list[ArrayInfo]:
    """The name, shape, dtype and storage type of each array in a file, without reading values.

    >>> nd.save("model.safetensors", {"weight": nd.ones((2, 3), dtype="int8")})
    >>> nd.list_arrays("model.safetensors")
    [ArrayInfo(name='weight', shape=(2, 3), dtype=<class 'numpy.int8'>, stype='default')]
    """
    with _in_part("list_arrays", fname) as (file, may_seek):
        return [ArrayInfo(*fields) for fields in _core.list_arrays(file, may_seek)]
