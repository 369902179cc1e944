"""Settings that hold inside a `with` block, on one thread."""

import threading
from typing import Generic, TypeVar

_T = TypeVar("_T")


class Stack(threading.local, Generic[_T]):
    """The scopes of one kind that this thread is in, the innermost last."""

    def __init__(self) -> None:
        self.entered: list[_T] = []
