"""The setting of a test: its device, its environment variables, and what it should raise."""

import contextlib
import functools
import os
import platform
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from .. import _core, util
from ..base import _TypeError, _ValueError
from ..context import Context, current_context

__all__ = ["assert_exception", "default_context", "default_dtype", "discard_stderr", "environment"]
__all__ += ["has_tvm_ops", "is_aarch64_run", "is_cd_run", "is_op_runnable", "list_gpus", "retry"]
__all__ += ["set_default_context"]


def default_context() -> Context:
    """The context on which these helpers make arrays, which is the current one."""
    return current_context()


def set_default_context(ctx: Context) -> None:
    """Makes `ctx` this thread's current context."""
    _core.set_current_device(ctx)


def default_dtype() -> type[np.float32]:
    """The dtype of the arrays that these helpers make."""
    return np.float32


def list_gpus() -> range:
    """The numbers of the GPUs."""
    return range(util.get_gpu_count())


def is_aarch64_run() -> bool:
    """Whether the processor is a 64-bit Arm."""
    return platform.machine().lower() in ("aarch64", "arm64")


def is_cd_run() -> bool:
    """Whether the environment variable `CD_JOB` is 1."""
    return os.environ.get("CD_JOB") == "1"


def has_tvm_ops() -> bool:
    """False, since no operator of ndweave comes from TVM."""
    return False


def is_op_runnable() -> bool:
    """True. In MXNet, some operators need a recent GPU."""
    return True


@contextlib.contextmanager
def environment(*args: Any) -> Iterator[None]:
    """A `with` block with variables set, from a name and a value or a dict. None unsets one.

    >>> with mx.test_utils.environment("COLOUR", "red"):
    ...     mx.util.getenv("COLOUR")
    'red'
    """
    if len(args) != 2 and not (len(args) == 1 and isinstance(args[0], Mapping)):
        raise _TypeError(f"environment: expected a name and a value, or a dict, not {args}")
    wanted = args[0] if len(args) == 1 else {args[0]: args[1]}
    before = {name: util.getenv(name) for name in wanted}
    try:
        for name, value in wanted.items():
            util.setenv(name, value)
        yield
    finally:
        for name, value in before.items():
            util.setenv(name, value)


@contextlib.contextmanager
def discard_stderr() -> Iterator[None]:
    """A `with` block in which the process's standard error goes nowhere."""
    sys.stderr.flush()
    kept = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        sys.stderr.flush()
        os.dup2(kept, 2)
        os.close(kept)


def assert_exception(
    f: Callable[..., object], exception_type: type[BaseException], *args: Any, **kwargs: Any
) -> None:
    """Fails unless `f(*args, **kwargs)` raises an `exception_type`."""
    try:
        f(*args, **kwargs)
    except exception_type:
        return
    raise AssertionError(f"{f!r} did not raise {exception_type!r}")


def retry(n: int) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A decorator that gives a test `n` tries before its assertion counts as a failure."""
    if n < 1:
        raise _ValueError(f"retry: there must be at least one try, not {n}")

    def decorate(test: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(test)
        def try_again(*args: Any, **kwargs: Any) -> Any:
            for _ in range(n - 1):
                with contextlib.suppress(AssertionError):
                    return test(*args, **kwargs)
            return test(*args, **kwargs)

        return try_again

    return decorate
