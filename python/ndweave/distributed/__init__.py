"""Collective operations among the processes that `mpiexec` starts, ordered by the engine.

A call returns at once, and later work on its arrays waits for it. Every process makes the same
calls in the same order. Without `mpiexec` there is one process. Autograd records none of this.

>>> from ndweave import distributed
>>> distributed.allreduce(nd.ones(2)).tolist() == [distributed.size()] * 2
True
"""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from .. import _core, _listing, autograd
from .._core import NDArray
from ..base import _TypeError, _ValueError
from ..context import cpu
from ..np import ndarray
from ._collectives import REDUCTIONS
from ._job import job
from ._plan import Request

__all__ = ["allgather", "allreduce", "broadcast", "rank", "size"]
_listing.hide_imports(__name__)

_Array = TypeVar("_Array", bound=NDArray)
_Arrays = TypeVar("_Arrays", bound=NDArray | Iterable[NDArray])


def rank() -> int:
    """The number of this process, from 0.

    >>> mx.distributed.rank()
    0
    """
    return job().rank


def size() -> int:
    """How many processes the job has.

    >>> mx.distributed.size()
    1
    """
    return job().size


def allreduce(arrays: _Arrays, op: str = "sum") -> _Arrays:
    """Combines an array, or each of several, over all processes. Works in place, and returns them.

    `op` is 'sum', 'mean', 'prod', 'max' or 'min'. Values are combined in the order of the ranks, so
    every process gets the same bits in every run.

    >>> weight = nd.array([1, 2])
    >>> weight.attach_grad()
    >>> with mx.autograd.record():
    ...     loss = (weight * weight).sum()
    >>> loss.backward()
    >>> mx.distributed.allreduce(weight.grad, "mean").tolist()
    [2.0, 4.0]
    """
    if not isinstance(op, str) or op not in REDUCTIONS:
        raise _ValueError(f"allreduce: `op` is one of {', '.join(REDUCTIONS)}, not {op!r}")
    listed = _listed("allreduce", arrays)
    for array in listed if op == "mean" else ():
        if "float" not in (dtype := _core.dtype_name(array.dtype)):
            raise _ValueError(f"allreduce: a mean does not fit in {dtype}; convert to a float")
    _issue("allreduce", op, [(f"allreduce({op!r})", array, array) for array in listed])
    return arrays


def broadcast(arrays: _Arrays, root: int = 0) -> _Arrays:
    """Overwrites an array, or each of several, with that of the rank `root`, and returns them.

    >>> weights = mx.distributed.broadcast([nd.random.normal(shape=(3, 2)), nd.zeros(2)])
    """
    listed = _listed("broadcast", arrays)
    if not hasattr(root, "__index__") or not 0 <= (root := operator.index(root)) < size():
        raise _ValueError(f"broadcast: the root is a rank from 0 to {size() - 1}, not {root!r}")
    _issue("broadcast", root, [(f"broadcast(root={root})", array, array) for array in listed])
    return arrays


def allgather(array: _Array) -> _Array:
    """A new array that joins those of all processes along the first axis, by rank.

    They have one shape. Arrays with no axes give a vector.

    >>> mx.distributed.allgather(nd.ones((2, 3))).shape == (2 * mx.distributed.size(), 3)
    True
    """
    if not isinstance(array, NDArray):
        raise _TypeError(f"allgather: expected an NDArray, not {type(array).__name__}")
    rows, *rest = array.shape or (1,)
    with autograd.pause():
        joined = _core.empty((size() * rows, *rest), cpu(), array.dtype)
        if array.size:
            own = array if array.stype == "default" else array.tostype("default")
            joined[rank() * rows : (rank() + 1) * rows] = own
        if size() > 1:
            request = _request("allgather", 0, "allgather", joined)._replace(shape=array.shape)
            job().submit([(request, joined, joined)])
        result: Any = joined.as_in_context(array.context)
        if array.stype != "default":
            result = result.tostype(array.stype)
    return cast(_Array, result.as_np_ndarray() if isinstance(array, ndarray) else result)


def _listed(name: str, arrays: object) -> list[NDArray]:
    is_many = isinstance(arrays, Iterable) and not isinstance(arrays, NDArray | np.ndarray | str)
    listed: list[Any] = list(cast(Iterable[object], arrays)) if is_many else [arrays]
    for array in listed:
        if not isinstance(array, NDArray):
            raise _TypeError(
                f"{name}: expected an NDArray or a list of them, not {type(array).__name__}"
            )
    return listed


def _request(kind: str, argument: str | int, label: str, array: NDArray) -> Request:
    return Request(label, kind, argument, array.shape, _core.dtype_name(array.dtype), array.nbytes)


def _issue(kind: str, argument: str | int, entries: Sequence[tuple[str, NDArray, NDArray]]) -> None:
    """Takes arrays, each after a label that the ranks must agree on, and before its source."""
    if size() == 1:
        return
    dense, sparse = [], []
    for at, (label, array, source) in enumerate(entries):
        if len(entries) > 1:
            label += f", array {at + 1} of {len(entries)},"
        if array.stype == "default":
            dense.append((_request(kind, argument, label, array), array, source))
        else:
            sparse.append((label, array))
    job().submit(dense)
    for label, array in sparse:
        with autograd.pause():
            _issue_sparse(kind, argument, label, array)


def _issue_sparse(kind: str, argument: str | int, label: str, array: Any) -> None:
    """Waits, since how many values the result stores depends on the other ranks."""
    label += f" on a {array.stype} {_core.dtype_name(array.dtype)} {array.shape}, sent"
    if array.stype == "csr":
        values = array.tostype("default")
        _issue(kind, argument, [(label, values, values)])
        values.tostype("csr").copyto(array)
        return
    marks = np.zeros(array.shape[0], np.uint8)
    marks[array.indices.asnumpy()] = 1
    stored = _core.from_numpy(marks, cpu())
    _issue(kind, "max" if kind == "allreduce" else argument, [(label, stored, stored)])
    rows = _core.from_numpy(np.flatnonzero(stored.asnumpy()), array.context)
    values = array.retain(rows).data
    _issue(kind, argument, [(label, values, values)])
    _core.row_sparse(values, rows, array.shape).copyto(array)
