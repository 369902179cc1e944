"""Tells a finaliser how the code that owned its object ended. No other module looks at frames.

A RecordIO writer that is never closed must replace the old file if its function returns, and must
not if an exception ends that function. Python has no call that tells the two apart. In particular,
`sys.exception()` cannot: the traceback keeps the function's variables alive, so they are finalised
only after the exception has been handled.

So each running frame gets a marker, in the slot that it has for a debugger's trace function. When a
call returns, CPython frees the frame, and with it the marker, before the variables. A frame that a
traceback has kept loses its variables first. A writer that is closed, or used in a `with` block,
does not depend on any of this.
"""

import gc
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from types import FrameType, TracebackType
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


def is_after_last_line() -> bool:
    """Whether the `__del__` that asks was called by the interpreter after the script had ended."""
    is_outermost = sys._getframe(1).f_back is None
    return is_outermost and threading.current_thread() is threading.main_thread()


def watch_worker() -> Callable[[], bool] | None:
    """In a worker of `multiprocessing`, gives a function that says at its end whether it failed."""
    for frame in _stack(sys._current_frames().get(threading.main_thread().ident or 0)):
        name = frame.f_globals.get("__name__"), frame.f_code.co_name
        if name == ("multiprocessing.process", "_bootstrap"):
            break
    else:
        return None
    # Python 3.11 runs finalisers before it sets `exitcode`, while the exception is still in flight.
    return lambda: bool(frame.f_locals.get("exitcode", getattr(sys.exception(), "code", 1)))


def watch_running_calls() -> tuple[Call, ...]:
    """The calls that led to this one, from the innermost."""
    calls = []
    for frame in _stack(sys._getframe(1)):
        if not frame.f_code.co_flags & _RESUMABLE:
            if not isinstance(marker := frame.f_trace, _Marker):
                marker = frame.f_trace = _Marker(marker)
            calls.append(marker.call)
    return tuple(calls)


def _tracebacks_holding(*objects: object) -> list[TracebackType]:
    return [it for it in gc.get_referrers(*objects) if isinstance(it, TracebackType)]


def _has_let_an_exception_out(frame: FrameType) -> bool:
    """A traceback starts at the frame that caught the exception, and goes on to those it left."""
    uncaught = getattr(sys, "last_traceback", None)
    if uncaught and uncaught.tb_frame is frame:
        return True
    earlier_entries = _tracebacks_holding(*_tracebacks_holding(frame))
    return any(entry.tb_frame is not frame for entry in earlier_entries)


def _has_returned(call: Call) -> bool:
    """Whether a frame is still kept although it returned, as by an exception that it stored."""
    marker = call.marker()
    frames = [it for it in gc.get_referrers(marker) if isinstance(it, FrameType)] if marker else []
    return any(not _has_let_an_exception_out(frame) for frame in frames)


def has_any_raised(calls: Iterable[Call]) -> bool:
    """Whether one of the calls is over, is still kept by a traceback, and did not return."""
    frames = [frame for top in sys._current_frames().values() for frame in _stack(top)]
    running = {frame.f_trace.call for frame in frames if isinstance(frame.f_trace, _Marker)}
    # The list holds this very frame, which would keep all its callers' variables alive.
    del frames
    return any(not (it.is_released or it in running or _has_returned(it)) for it in calls)
