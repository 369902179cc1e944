"""The operators that MXNet keeps behind its functions and Python's operators."""

from .._table import INTERNAL as _INTERNAL

globals().update(_INTERNAL)
