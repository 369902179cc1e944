"""Tells a finaliser whether an exception ended the call that owned its object.

`sys.exception()` cannot tell: the traceback keeps the call's variables alive, so they are finalised
only once the exception has been handled. Nor can the frame be kept for a look afterwards, since
that would keep those variables alive too.

So each frame gets a marker, in the slot that it has for a debugger. When a call returns, CPython
frees the frame, and with it the marker, before the variables. A frame that a traceback has kept
loses its variables first.
"""

import gc
import opcode
import sys
import threading
import weakref
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import Any

# The flags of generators, coroutines and asynchronous generators, whose frames outlive a call.
_RESUMABLE = 0x20 | 0x80 | 0x200


class Call:
    """What is known of one call. It keeps neither the frame nor the marker alive."""

    def __init__(self, marker: "_Marker") -> None:
        self.marker, self.is_released = weakref.ref(marker), False


class _Marker:
    """Stands in for a frame's trace function, and passes events on to that."""

    def __init__(self, trace: Any) -> None:
        self.trace, self.call = trace, Call(self)

    def __call__(self, frame: FrameType, event: str, argument: Any) -> "_Marker":
        if self.trace:
            self.trace = self.trace(frame, event, argument) or self.trace
        return self

    def __del__(self) -> None:
        # The cycle collector finalises in any order, so nothing can be learnt from it. It is known
        # by its clearing weak references first.
        self.call.is_released = self.call.marker() is not None


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def find_on_main_thread(module: str, function: str) -> FrameType | None:
    """The frame of the latest call of a function that the main thread is still in."""
    for frame in _stack(sys._current_frames().get(threading.main_thread().ident or 0)):
        if (frame.f_globals.get("__name__"), frame.f_code.co_name) == (module, function):
            return frame
    return None


def watch_running_calls() -> tuple[Call, ...]:
    """The calls that led to this one, from the innermost."""
    calls = []
    for frame in _stack(sys._getframe(1)):
        if not frame.f_code.co_flags & _RESUMABLE:
            if not isinstance(marker := frame.f_trace, _Marker):
                marker = frame.f_trace = _Marker(marker)
            calls.append(marker.call)
    return tuple(calls)


def _has_returned(call: Call) -> bool:
    """Whether a frame that something has kept, such as a stored exception, ended at a `return`."""
    marker = call.marker()
    return marker is not None and any(
        "RETURN" in opcode.opname[frame.f_code.co_code[frame.f_lasti]]
        for frame in gc.get_referrers(marker)
        if isinstance(frame, FrameType)
    )


def has_any_raised(calls: Iterable[Call]) -> bool:
    """Whether one of the calls is over, is still kept by a traceback, and did not return."""
    frames = [frame for top in sys._current_frames().values() for frame in _stack(top)]
    running = {frame.f_trace.call for frame in frames if isinstance(frame.f_trace, _Marker)}
    # The list holds this very frame, which would keep all its callers' variables alive.
    del frames
    return any(not (it.is_released or it in running or _has_returned(it)) for it in calls)
