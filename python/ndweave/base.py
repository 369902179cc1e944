"""The exception that ndweave raises, and the small helpers that MXNet programs import."""

import os
import sys
from typing import Any

import numpy as np

__all__ = ["MXNetError", "integer_types", "mx_real_t", "numeric_types", "string_types"]
__all__ += ["NotImplementedForSymbol", "NotSupportedForSparseNDArray", "data_dir", "py_str"]

mx_real_t = np.float32
integer_types = (int, np.int32, np.int64)
numeric_types = (float, int, np.generic)
string_types = (str,)


def data_dir() -> str:
    """The folder for downloaded data and models: `MXNET_HOME`, or else the one that MXNet uses."""
    if sys.platform == "win32":
        return os.environ.get("MXNET_HOME", os.path.join(os.environ.get("APPDATA", ""), "mxnet"))
    return os.environ.get("MXNET_HOME", os.path.expanduser("~/.mxnet"))


def py_str(x: bytes | str) -> str:
    """Text, from text or from UTF-8."""
    return x if isinstance(x, str) else x.decode()


def _as_list(obj: Any) -> Any:
    return obj if isinstance(obj, list | tuple) else [obj]


class MXNetError(RuntimeError):
    """Any error from ndweave. Where a built-in exception fits, the error is one of those too.

    >>> try:
    ...     nd.ones(2)[5]
    ... except mx.MXNetError as error:
    ...     print(isinstance(error, IndexError), error)
    True index: index 5 is out of range for axis 0, which has length 2
    """


class NotImplementedForSymbol(MXNetError):
    """Something that needs an array's values was asked of a symbol."""


class NotSupportedForSparseNDArray(MXNetError):
    """Something that only a dense array can do was asked of a sparse one."""


class _ValueError(MXNetError, ValueError):
    pass


# MXNet's high-level modules check their arguments with `assert`, and programs catch that.
class _AssertionError(_ValueError, AssertionError):
    pass


class _IndexError(MXNetError, IndexError):
    pass


class _AxisError(_ValueError, _IndexError, np.exceptions.AxisError):
    def __init__(self, message: str) -> None:
        np.exceptions.AxisError.__init__(self, message)


class _LinAlgError(_ValueError, np.linalg.LinAlgError):
    pass


class _OverflowError(MXNetError, OverflowError):
    pass


class _NotImplementedError(MXNetError, NotImplementedError):
    pass


class _TypeError(MXNetError, TypeError):
    pass


# The Array API asks for one or the other where memory cannot be shared, depending on the call.
class _BufferError(MXNetError, BufferError, ValueError):
    pass


class _MemoryError(MXNetError, MemoryError):
    pass


class _OSError(MXNetError, OSError):
    pass


class _FileNotFoundError(_OSError, FileNotFoundError):
    pass


class _PermissionError(_OSError, PermissionError):
    pass
