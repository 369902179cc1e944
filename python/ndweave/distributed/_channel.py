"""The communication thread, which sends the queued arrays to the other ranks.

It takes a batch from the queue, checks that every rank has made the same calls, and then runs one
collective operation for each bucket of arrays.
"""

import hashlib
from collections.abc import Sequence
from types import SimpleNamespace

import numpy as np

from .._core import AsyncBorrow
from ..base import MXNetError
from . import _plan
from ._collectives import Bytes, Collectives
from ._plan import LEAVE, Request
from ._queue import Item, Queue

# How long to wait for an open batch to close before asking the other ranks about it.
_POLL_SECONDS = 1e-3


class _JobFailed(Exception):
    """The ranks disagree, or an array has failed. Every rank raises this at the same point."""


def _digest(items: Sequence[Item]) -> int:
    text = repr([(item.request, item.place) for item in items]).encode()
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), signed=True)


def _wait_until_ready(item: Item) -> AsyncBorrow:
    assert item.borrow
    while not item.borrow.wait(60_000):
        pass
    return item.borrow


def _memory(borrow: AsyncBorrow) -> Bytes:
    """The array's own bytes, which must not be used once the borrow is finished."""
    address, length = borrow.bytes()
    if length == 0:
        return np.empty(0, np.uint8)
    interface = {"data": (address, False), "shape": (length,), "typestr": "|u1", "version": 3}
    return np.asarray(SimpleNamespace(__array_interface__=interface))


class Channel:
    def __init__(self, collectives: Collectives, queue: Queue) -> None:
        self._collectives, self._queue = collectives, queue
        self._done = 0
        # Why the job cannot go on. Every later array fails with this.
        self.failure: str | None = None

    def run(self) -> None:
        """Sends batches until this rank leaves the job."""
        while True:
            items, is_due = self._queue.front(0 if self.failure else _POLL_SECONDS)
            unsent = dict(enumerate(items))
            try:
                if self.failure is None:
                    items, places = self._agree(items, is_due)
                    if items and items[0].request == LEAVE:
                        return
                    for bucket in _plan.buckets([item.request for item in items], places):
                        self._send([items[at] for at in bucket])
                        for at in bucket:
                            del unsent[at]
            except _JobFailed as failed:
                self.failure = f"ndweave.distributed: {failed}"
            if self.failure:
                for at, item in unsent.items():
                    if item.request == LEAVE:
                        return
                    if at < len(items):
                        _wait_until_ready(item).finish(self.failure)
            self._done += len(items)
            self._queue.remove(len(items))

    def _agree(self, items: list[Item], is_due: bool) -> tuple[list[Item], list[int]]:
        """The items to send now, if any, and the order in which rank 0 completes them.

        A batch ends at the first point where any rank closed it, or cannot go on without it. Ranks
        that have not come so far are waited for, so their speed changes nothing.
        """
        reports = self._collectives.allgather_numbers(
            len(items), is_due, _digest(items) if is_due else 0
        )
        ends = [count for count, due, _ in reports if due]
        if not ends or min(ends) > min(count for count, _, _ in reports):
            return [], []
        items = items[: min(ends)]
        places = [item.place for item in items]
        if all(report == reports[0] for report in reports):
            return items, places
        shared = self._collectives.allgather_objects(
            ([tuple(item.request) for item in items], places)
        )
        batches = [[Request(*fields) for fields in requests] for requests, _ in shared]
        if difference := _plan.disagreement(batches, self._done):
            raise _JobFailed(difference)
        return items, shared[0][1]

    def _send(self, bucket: list[Item]) -> None:
        borrows, problem = [_wait_until_ready(item) for item in bucket], None
        parts = []
        for item, borrow in zip(bucket, borrows, strict=True):
            try:
                parts.append(_memory(borrow))
            except MXNetError as error:
                problem = (
                    f"rank {self._collectives.rank} {item.request}, but that array failed: {error}"
                )
                break
        if any(failed for [failed] in self._collectives.allgather_numbers(problem is not None)):
            raise _JobFailed(next(filter(None, self._collectives.allgather_objects(problem))))
        data = parts[0] if len(parts) == 1 else np.concatenate(parts)
        self._exchange(bucket[0].request, data)
        start = 0
        for part, borrow in zip(parts, borrows, strict=True):
            if part is not data:
                part.data[:] = data.data[start : start + len(part)]
                start += len(part)
            borrow.finish(None)

    def _exchange(self, request: Request, data: Bytes) -> None:
        if request.kind == "allreduce":
            self._collectives.allreduce(data, str(request.argument), request.dtype)
        elif request.kind == "broadcast":
            self._collectives.broadcast(data, int(request.argument))
        else:
            self._collectives.allgather(data)
