"""NumPy's files, on any store. Each is written whole or not at all."""

import contextlib
import importlib
import io
import os
from typing import Any

import numpy

from .. import _stores
from .._core import NDArray
from . import _fallback, _native
from ._dtypes import bfloat16

__all__ = ["load", "save", "savetxt", "savez", "savez_compressed"]

_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".lzma": "lzma"}


def _is_path(file: Any) -> bool:
    return isinstance(file, str | bytes | os.PathLike)


def opened_to_write(file: Any, suffix: str = "") -> contextlib.AbstractContextManager[Any]:
    """A file object as it is, or a new file at a path, which gains `suffix` if it lacks that."""
    if not _is_path(file):
        return contextlib.nullcontext(file)
    return _stores.writing(os.fsdecode(file).removesuffix(suffix) + suffix)


def _storable(array: NDArray) -> Any:
    """NumPy has no bfloat16, so its bits are stored as a record, as `nd.save` has them."""
    if array.dtype != bfloat16:
        return array
    bits = _native.reinterpret(_native.copy(array.detach()), array.shape, "uint16")
    return bits.asnumpy().view(bfloat16)


def _write(theirs: Any, file: Any, suffix: str, args: Any, options: Any) -> None:
    args, options = _fallback.tree_map(_storable, (args, options))
    with opened_to_write(file, suffix) as opened:
        _fallback.call(theirs, (opened, *args), options)


def save(file: Any, arr: Any, *args: Any, **options: Any) -> None:
    """Writes an array to a .npy file. `numpy.save` has the arguments.

    >>> np.save("x.npy", np.arange(2))
    """
    _write(numpy.save, file, ".npy", (arr, *args), options)


def savez(file: Any, *args: Any, **kwds: Any) -> None:
    """Writes arrays to a .npz file. `numpy.savez` has the arguments.

    >>> np.savez("x.npz", x=np.arange(2))
    """
    _write_archive(numpy.savez, file, args, kwds)


def savez_compressed(file: Any, *args: Any, **kwds: Any) -> None:
    """`savez`, compressed.

    >>> np.savez_compressed("x.npz", x=np.arange(2))
    """
    _write_archive(numpy.savez_compressed, file, args, kwds)


def _write_archive(theirs: Any, file: Any, args: Any, named: dict[str, Any]) -> None:
    # The keywords name the user's arrays, so one called 'device' must not be taken as an option.
    def savez(opened: Any, args: Any, named: Any) -> None:
        theirs(opened, *args, **named)

    _write(savez, file, ".npz", (args, named), {})


def savetxt(fname: Any, X: Any, *args: Any, encoding: str | None = None, **options: Any) -> None:
    """Writes a table of text, compressed if its name says so. `numpy.savetxt` has the arguments.

    >>> np.savetxt("x.txt", np.eye(2))
    """
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(opened_to_write(fname))
        if _is_path(fname):
            if compressor := _COMPRESSORS.get(os.path.splitext(os.fsdecode(fname))[1]):
                file = stack.enter_context(importlib.import_module(compressor).open(file, "wb"))
            file = stack.enter_context(io.TextIOWrapper(file, encoding))
        _fallback.call(numpy.savetxt, (file, X, *args), options | {"encoding": encoding})


def load(file: Any, *args: Any, **options: Any) -> Any:
    """Reads a .npy file. A .npz file gives NumPy's own arrays, where `npx.load` gives ours.

    `numpy.load` has the arguments.

    >>> np.save("x.npy", np.arange(2)); np.load("x.npy")
    array([0, 1])
    """
    if isinstance(file, str) and "://" in file:
        with _stores.reading(file) as stored:
            file = io.BytesIO(stored.read())
    result = _fallback.call(numpy.load, (file, *args), options)
    is_bfloat16 = type(result) is numpy.ndarray and result.dtype == bfloat16
    return _native.as_np(result) if is_bfloat16 else result
