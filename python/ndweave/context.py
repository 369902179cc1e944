"""Devices, which MXNet calls contexts."""

import operator
import threading
from typing import ClassVar, Self

from . import _core
from .base import _ValueError

__all__ = ["Context", "cpu", "cpu_pinned", "current_context", "gpu", "gpu_memory_info", "num_gpus"]


class _Outer(threading.local):
    """The contexts that this thread's `with` blocks have to restore."""

    def __init__(self) -> None:
        self.contexts: list[Context] = []


_outer = _Outer()


class _Current:
    def __get__(self, instance: object, owner: object) -> "Context":
        return current_context()


class Context:
    """A device. In a `with` block, it is where this thread creates arrays.

    >>> with mx.Context("cpu", 1):
    ...     nd.ones(2).context
    cpu(1)
    """

    devtype2str: ClassVar[dict[int, str]] = {1: "cpu", 2: "gpu", 3: "cpu_pinned", 5: "cpu_shared"}
    devstr2type: ClassVar[dict[str, int]] = {name: code for code, name in devtype2str.items()}

    default_ctx = _Current()

    device_typeid: int
    device_id: int

    def __init__(self, device_type: "str | Context", device_id: int = 0) -> None:
        if isinstance(device_type, Context):
            device_id, device_type = device_type.device_id, device_type.device_type
        if device_type not in self.devstr2type or not 0 <= operator.index(device_id) < 2**31:
            raise _ValueError(
                f"Context: {device_type}({device_id}) is not a device; the types are "
                f"{', '.join(self.devstr2type)}, and numbers start at 0"
            )
        self.device_typeid = self.devstr2type[device_type]
        self.device_id = operator.index(device_id)

    @property
    def device_type(self) -> str:
        """The name of the kind of device, such as 'cpu'."""
        return self.devtype2str[self.device_typeid]

    def __hash__(self) -> int:
        return hash((self.device_typeid, self.device_id))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Context) and (
            (self.device_typeid, self.device_id) == (other.device_typeid, other.device_id)
        )

    def __repr__(self) -> str:
        return f"{self.device_type}({self.device_id})"

    def __enter__(self) -> Self:
        _outer.contexts.append(current_context())
        _core.set_current_device(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _core.set_current_device(_outer.contexts.pop())

    def empty_cache(self) -> None:
        """Waits for all work, and gives a GPU's memory that no array uses back to its driver.

        >>> mx.cpu().empty_cache()  # does nothing
        """
        _core.empty_cache(self)


def _from_codes(kind: int, device_id: int) -> Context:
    return Context(Context.devtype2str[kind], device_id)


def cpu(device_id: int = 0) -> Context:
    """Main memory. The number is only a label: arrays on all CPU contexts mix.

    >>> (nd.ones(1, mx.cpu(1)) + nd.ones(1)).context
    cpu(1)
    """
    return Context("cpu", device_id)


def cpu_pinned(device_id: int = 0) -> Context:
    """Main memory that a GPU copies faster: once a GPU is in use, large arrays are page-locked.

    >>> mx.cpu_pinned()
    cpu_pinned(0)
    """
    return Context("cpu_pinned", device_id)


def gpu(device_id: int = 0) -> Context:
    """A GPU. Naming one always works; creating an array on one that is not there raises.

    >>> mx.gpu(1)
    gpu(1)
    """
    return Context("gpu", device_id)


def num_gpus() -> int:
    """How many GPUs the NVIDIA driver has, or 0 without one.

    Asking starts the driver, which then does not work in a forked child.

    >>> device = mx.gpu() if mx.context.num_gpus() else mx.cpu()
    """
    return _core.num_gpus()


def gpu_memory_info(device_id: int = 0) -> tuple[int, int]:
    """The free and the total bytes of a GPU. See also `Context.empty_cache`.

    >>> memory = [mx.context.gpu_memory_info(i) for i in range(mx.context.num_gpus())]
    """
    return _core.gpu_memory_info(gpu(device_id).device_id)


def current_context() -> Context:
    """The device on which this thread creates arrays.

    >>> mx.current_context()
    cpu(0)
    """
    return _from_codes(*_core.current_device())
