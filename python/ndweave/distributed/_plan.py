"""Pure functions that group a batch's arrays into buckets, and compare the ranks' calls."""

from collections.abc import Sequence
from typing import NamedTuple

# Smaller arrays share a bucket, which is sent once it has this many bytes.
BUCKET_BYTES = 1 << 20


class Request(NamedTuple):
    """One array of a collective call, described by everything that the ranks must agree on."""

    label: str
    kind: str
    argument: str | int
    shape: tuple[int, ...]
    dtype: str
    nbytes: int

    def __str__(self) -> str:
        if self == LEAVE:
            return "has left the job"
        return f"calls {self.label} with {self.dtype} {self.shape}"


LEAVE = Request("exit", "leave", 0, (), "", 0)


def buckets(requests: Sequence[Request], places: Sequence[int]) -> list[list[int]]:
    """Groups a batch's positions, in the order in which the groups become ready.

    `places` gives the order in which the arrays become ready.
    """
    full: list[list[int]] = []
    filling: dict[object, tuple[list[int], int]] = {}
    for at in sorted(range(len(requests)), key=places.__getitem__):
        request = requests[at]
        if request.nbytes >= BUCKET_BYTES or request.kind == "allgather":
            full.append([at])
            continue
        key = request.kind, request.argument, request.dtype
        members, nbytes = filling.pop(key, ([], 0))
        members.append(at)
        if nbytes + request.nbytes >= BUCKET_BYTES:
            full.append(members)
        else:
            filling[key] = members, nbytes + request.nbytes
    rest = [members for members, _ in filling.values()]
    return sorted(full + rest, key=lambda members: (places[members[-1]], members[-1]))


def disagreement(batches: Sequence[Sequence[Request]], done: int) -> str | None:
    """The first difference among the ranks' batches, which follow `done` earlier requests."""
    for at, requests in enumerate(zip(*batches, strict=True)):
        for rank, request in enumerate(requests):
            if request != requests[0]:
                return (
                    f"the ranks disagree at array {done + at + 1} of the job: "
                    f"rank 0 {requests[0]}, but rank {rank} {request}. "
                    "Every rank must make the same calls in the same order"
                )
    return None
