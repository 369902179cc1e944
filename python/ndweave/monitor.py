"""Statistics of the arrays inside an executor, for finding where training goes wrong."""

import logging
import math
import re
from collections.abc import Callable
from typing import Any

from . import _listing
from . import ndarray as nd
from ._core import NDArray
from .base import _as_list
from .executor import Executor

__all__ = ["Monitor"]


def _root_mean_square(array: NDArray) -> NDArray:
    return nd.norm(array) / math.sqrt(array.size)


def _text(value: Any) -> str:
    if isinstance(value, NDArray):
        value = value.asscalar() if value.size == 1 else value.asnumpy()
    return f"{value!s}\t"


class Monitor:
    """Every `interval` batches, applies `stat_func` to the arrays whose names match `pattern`.

    Those are the operators' outputs, with `monitor_all` their inputs too, and the executor's
    arguments. The default statistic is the root mean square. Pass the monitor to `Module.fit`, or:

    >>> executor = mx.sym.relu(mx.sym.var("x"), name="r").bind(mx.cpu(), [nd.array([-2])])
    >>> monitor = mx.mon.Monitor(1)
    >>> monitor.install(executor)
    >>> monitor.tic()
    >>> _ = executor.forward()
    >>> [(batch, name, float(text)) for batch, name, text in monitor.toc()]
    [(1, 'r_output', 0.0), (1, 'x', 2.0)]
    """

    def __init__(
        self,
        interval: int,
        stat_func: Callable[[NDArray], Any] | None = None,
        pattern: str = ".*",
        sort: bool = False,
        monitor_all: bool = False,
    ) -> None:
        self.interval, self.stat_func = interval, stat_func or _root_mean_square
        self.re_prog, self.sort, self.monitor_all = re.compile(pattern), sort, monitor_all
        self.activated, self.step = False, 0
        self.queue: list[tuple[int, str, Any]] = []
        self.exes: list[Executor] = []

    def stat_helper(self, name: str, array: NDArray) -> None:
        """Notes the statistic of one array, if this batch and this name are watched."""
        if self.activated and self.re_prog.match(name):
            self.queue.append((self.step, name, self.stat_func(array)))

    def install(self, exe: Executor) -> None:
        """Starts to watch an executor."""
        exe.set_monitor_callback(self.stat_helper, self.monitor_all)
        self.exes.append(exe)

    def tic(self) -> None:
        """Call this before each batch."""
        if self.step % self.interval == 0:
            self.queue, self.activated = [], True
        self.step += 1

    def toc(self) -> list[tuple[int, str, str]]:
        """Call this after each batch. It gives the batch's number with each name and statistic."""
        if not self.activated:
            return []
        for executor in self.exes:
            for name, array in (executor.arg_dict | executor.aux_dict).items():
                self.stat_helper(name, array)
        found = sorted(self.queue, key=lambda it: it[1]) if self.sort else self.queue
        self.queue, self.activated = [], False
        return [(step, name, "".join(map(_text, _as_list(it)))) for step, name, it in found]

    def toc_print(self) -> None:
        """Logs what `toc` gives."""
        for entry in self.toc():
            logging.info("Batch: %7d %-30s %s", *entry)


_listing.hide_imports(__name__)
