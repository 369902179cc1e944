"""Broadcast, allgather and allreduce on bytes. Only the communication thread calls these.

MPI only moves data. Sums are taken here, in the order of the ranks, so that their bits depend on
neither the buckets nor the MPI library, and so that 16-bit floats can add up in float32.
"""

import time
from typing import Any

import numpy as np
import numpy.typing as npt

Bytes = npt.NDArray[np.uint8]

REDUCTIONS: dict[str, np.ufunc] = {
    "sum": np.add,
    "mean": np.add,
    "prod": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
}

# An array goes in pieces of about this size, which bounds the scratch memory and MPI's counts.
PIECE_BYTES = 4 << 20
# Up to this many bytes from all ranks together, one exchange is quicker than two that send less.
_SMALL_BYTES = 128 << 10
# A wait alternates between spinning and sleeping. These are the times of each, in seconds.
_SPIN, _SHORTEST_SLEEP, _LONGEST_SLEEP = 50e-6, 20e-6, 1e-3


def _combined(rows: Bytes, op: str, dtype: str) -> Bytes:
    """The bytes of the reduction of each rank's row."""
    values: npt.NDArray[Any]
    if dtype == "bfloat16":
        values = (rows.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    elif dtype == "float16":
        values = rows.view(dtype).astype(np.float32)
    else:
        values = rows.view(dtype)
    total = values[0]
    with np.errstate(all="ignore"):
        for row in values[1:]:
            REDUCTIONS[op](total, row, out=total)
        if op == "mean":
            total /= len(values)
        if dtype == "bfloat16":
            bits = total.view(np.uint32)
            nearest_even = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
            total = np.where(np.isnan(total), 0x7FC0, nearest_even).astype(np.uint16)
        else:
            total = total.astype(dtype, copy=False)
    return total.view(np.uint8)  # type: ignore[no-any-return]


def _wait_for(request: Any, longest_sleep: float = _SHORTEST_SLEEP) -> None:
    """Waits for an exchange, which advances only while it is being tested.

    With every core computing, a thread that sleeps gets one back when it wakes. One that spins, as
    MPI's own wait does, or that yields, seldom runs at the same time as its peers.
    """
    start = woken = time.monotonic()
    while not request.Test():
        if (now := time.monotonic()) - woken > _SPIN:
            time.sleep(max(_SHORTEST_SLEEP, min((now - start) / 8, longest_sleep)))
            woken = time.monotonic()


class Collectives:
    def __init__(self, mpi: Any) -> None:
        self._mpi = mpi
        self._comm = mpi.COMM_WORLD.Dup()
        self.rank: int = self._comm.rank
        self.size: int = self._comm.size
        self._scratch: Bytes = np.empty(0, np.uint8)

    def allgather_numbers(self, *numbers: int) -> list[list[int]]:
        """Every rank's numbers. This is also a barrier, so it may wait long for a slow rank."""
        own, everyones = np.array(numbers, np.int64), np.empty((self.size, len(numbers)), np.int64)
        _wait_for(self._comm.Iallgather(own, everyones), _LONGEST_SLEEP)
        return everyones.tolist()

    def allgather_objects(self, thing: object) -> list[Any]:
        """Every rank's object."""
        return self._comm.allgather(thing)  # type: ignore[no-any-return]

    def _rows(self, length: int) -> Bytes:
        if len(self._scratch) < self.size * length:
            self._scratch = np.empty(self.size * length, np.uint8)
        return self._scratch[: self.size * length].reshape(self.size, length)

    def _gathered(self, own: Bytes) -> Bytes:
        rows = self._rows(len(own))
        _wait_for(self._comm.Iallgather(own, rows))
        return rows

    def broadcast(self, data: Bytes, root: int) -> None:
        for start in range(0, len(data), PIECE_BYTES):
            _wait_for(self._comm.Ibcast(data[start : start + PIECE_BYTES], root))

    def allgather(self, data: Bytes) -> None:
        """Fills in the other ranks' equal parts of `data`."""
        parts = data.reshape(self.size, len(data) // self.size)
        step = max(PIECE_BYTES // self.size, 1)
        for start in range(0, parts.shape[1], step):
            piece = parts[:, start : start + step]
            piece[:] = self._gathered(piece[self.rank])

    def allreduce(self, data: Bytes, op: str, dtype: str) -> None:
        for start in range(0, len(data), PIECE_BYTES):
            piece = data[start : start + PIECE_BYTES]
            if len(piece) * self.size <= _SMALL_BYTES:
                piece[:] = _combined(self._gathered(piece), op, dtype)
            else:
                self._reduce_scatter_allgather(piece, op, dtype)

    def _reduce_scatter_allgather(self, piece: Bytes, op: str, dtype: str) -> None:
        """Each rank reduces one slice and sends it to all, which moves under twice the piece."""
        share = -(-len(piece) // (8 * self.size)) * 8
        edges = np.minimum(np.arange(self.size + 1) * share, len(piece))
        shares = [piece, (np.diff(edges), edges[:-1])]
        own = piece[edges[self.rank] : edges[self.rank + 1]]
        rows = self._rows(len(own))
        _wait_for(self._comm.Ialltoallv(shares, [rows, len(own)]))
        own[:] = _combined(rows, op, dtype)
        _wait_for(self._comm.Iallgatherv(self._mpi.IN_PLACE, shares))
