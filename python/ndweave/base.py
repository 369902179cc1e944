"""The exception that ndweave raises."""

__all__ = ["MXNetError"]


class MXNetError(RuntimeError):
    """Any error from ndweave. Where a built-in exception fits, the error is one of those too.

    >>> try:
    ...     nd.ones(2)[5]
    ... except mx.MXNetError as error:
    ...     print(isinstance(error, IndexError), error)
    True index: index 5 is out of range for axis 0, which has length 2
    """


class _ValueError(MXNetError, ValueError):
    pass


class _IndexError(MXNetError, IndexError):
    pass


class _TypeError(MXNetError, TypeError):
    pass


class _MemoryError(MXNetError, MemoryError):
    pass


class _OSError(MXNetError, OSError):
    pass


class _FileNotFoundError(_OSError, FileNotFoundError):
    pass


class _PermissionError(_OSError, PermissionError):
    pass
