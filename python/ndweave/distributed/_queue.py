"""The arrays that wait to be sent, cut into batches by the order of the calls alone.

The gradients of one backward pass collect in an open batch, so that they can be put in buckets and
in the order in which they become ready. Any other call is a batch of its own.
"""

import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .._core import AsyncBorrow, NDArray, Peers, flush
from ._plan import LEAVE, Request

# A caller is held back while more than two closed batches wait, with more than this in them.
_MAX_BATCHES, _MAX_BYTES = 256, 256 << 20

# The request, the array that is sent, and the array whose place in the backward pass it takes.
Entry = tuple[Request, NDArray, NDArray]


class Item(NamedTuple):
    request: Request
    # Where the array comes among its pass's gradients, or -1.
    place: int
    borrow: AsyncBorrow | None


@dataclass
class _Pass:
    number: int = -1
    gradients: int = 0
    sent: int = 0


@dataclass
class _Batch:
    items: list[Item] = field(default_factory=list)
    is_closed: bool = False


class Queue:
    def __init__(self) -> None:
        # Held throughout a call, which may wait for the engine. The other thread never takes it.
        self.calling = threading.RLock()
        self._changed = threading.Condition()
        self._batches: deque[_Batch] = deque()
        self._nbytes = 0
        self._peers = Peers()
        self._pass = _Pass()
        # By a pass's number of gradients, how many were sent last time. A script may skip some.
        self._usually_sent: dict[int, int] = {}

    def submit(self, entries: Sequence[Entry]) -> None:
        with self.calling:
            with self._changed:
                self._changed.wait_for(self._has_room)
            arrivals = [AsyncBorrow.arrival(source) for _, _, source in entries]
            gradients = [arrival for arrival in arrivals if arrival]
            if gradients and gradients[0][0] != self._pass.number:
                self._begin_pass(gradients[0][0], gradients[0][2])
            stands_alone = len(gradients) < len(entries)
            if stands_alone:
                self._close()
            for (request, array, _), arrival in zip(entries, arrivals, strict=True):
                borrow, is_peer = self._peers.lend(array)
                # A bucket would wait for ever if one of its arrays waited for another.
                self._add(Item(request, arrival[1] if arrival else -1, borrow), not is_peer)
                borrow.write_back()
            self._pass.sent += len(gradients)
            sent, count = self._pass.sent, self._pass.gradients
            if stands_alone or sent >= count or sent == self._usually_sent.get(count):
                self._close()

    def _has_room(self) -> bool:
        count = len(self._batches)
        return count <= 3 or (count <= _MAX_BATCHES and self._nbytes <= _MAX_BYTES)

    def _begin_pass(self, number: int, gradients: int) -> None:
        self._close()
        # If the pass's last steps were fused with later work, they could end up waiting for the
        # exchange of its first gradients, which waits for them.
        flush()
        self._usually_sent[self._pass.gradients] = self._pass.sent
        self._pass = _Pass(number, gradients)

    def _add(self, item: Item, starts_batch: bool) -> None:
        with self._changed:
            if starts_batch and self._batches:
                self._batches[-1].is_closed = True
            if not self._batches or self._batches[-1].is_closed:
                self._batches.append(_Batch())
                self._changed.notify_all()
            self._batches[-1].items.append(item)
            self._nbytes += item.request.nbytes

    def _close(self) -> None:
        self._peers = Peers()
        with self._changed:
            if self._batches:
                self._batches[-1].is_closed = True
                self._changed.notify_all()

    def drain_and_lock(self) -> None:
        """Waits until nothing is queued, and returns with `calling` held."""
        self.calling.acquire()
        self._close()
        with self._changed:
            self._changed.wait_for(lambda: not self._batches)

    def leave(self) -> None:
        with self.calling:
            self._add(Item(LEAVE, -1, None), True)
            self._close()

    def front(self, timeout: float) -> tuple[list[Item], bool]:
        """The first batch, once it has had time to close, and whether it must go as it is."""
        with self._changed:
            self._changed.wait_for(lambda: self._batches)
            batch = self._batches[0]
            self._changed.wait_for(lambda: batch.is_closed, timeout)
            return batch.items.copy(), batch.is_closed or AsyncBorrow.is_stalled()

    def remove(self, count: int) -> None:
        """Drops the first items of the front batch."""
        with self._changed:
            items = self._batches[0].items
            self._nbytes -= sum(item.request.nbytes for item in items[:count])
            del items[:count]
            if not items:
                self._batches.popleft()
            self._changed.notify_all()
