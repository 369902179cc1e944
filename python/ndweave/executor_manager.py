"""How a batch is divided among devices, and how their gradients then update the weights."""

import itertools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import kvstore as stores
from ._core import NDArray
from .base import _ValueError

__all__: list[str] = []

# For each parameter, its array or its gradient on each device.
_Copies = Sequence[Sequence[Any]]


def _split_input_slice(batch_size: int, work_load_list: Sequence[float]) -> list[slice]:
    """The samples for each device, in proportion to its work load.

    >>> mx.executor_manager._split_input_slice(8, [1, 3])
    [slice(0, 2, None), slice(2, 8, None)]
    """
    sizes = [round(load * batch_size / sum(work_load_list)) for load in work_load_list]
    ends = [0, *itertools.accumulate(sizes[:-1]), batch_size]
    if any(start >= stop for start, stop in itertools.pairwise(ends)):
        raise _ValueError(f"a batch of {batch_size} leaves one of {len(sizes)} devices no samples")
    return [slice(start, stop) for start, stop in itertools.pairwise(ends)]


def _create_kvstore(kvstore: Any, num_device: int, arg_params: object) -> tuple[Any, bool]:
    """The store, unless one device needs none, and whether the store is to run the optimiser."""
    if isinstance(kvstore, str):
        kvstore = stores.create(kvstore)
        kvstore = kvstore if num_device > 1 or kvstore.type == "mpi" else None
    return kvstore, kvstore is not None and os.environ.get("MXNET_UPDATE_ON_KVSTORE") != "0"


def _initialize_kvstore(
    kvstore: stores.KVStore,
    param_arrays: _Copies,
    arg_params: Mapping[str, NDArray],
    param_names: Sequence[str],
    update_on_kvstore: bool,
) -> None:
    """Every device of every process starts from the first process's weights."""
    for name, weights in zip(param_names, param_arrays, strict=True):
        kvstore.init(name, arg_params[name])
        kvstore.pull(name, list(weights), ignore_sparse=False)


def _trained(*columns: Sequence[Any]) -> list[list[Any]]:
    """The columns without the parameters that have no gradient, which is the first column."""
    rows = [at for at, gradients in enumerate(columns[0]) if gradients[0] is not None]
    return [[column[at] for at in rows] for column in columns]


def _update_params_on_kvstore(
    param_arrays: _Copies, grad_arrays: _Copies, kvstore: stores.KVStore, param_names: Sequence[str]
) -> None:
    """Sparse weights stay in the store, until `row_sparse_pull` asks for the rows of a batch."""
    gradients, weights, names = _trained(grad_arrays, param_arrays, param_names)
    if names:
        kvstore.pushpull(names, gradients, out=weights)


def _update_params(
    param_arrays: _Copies,
    grad_arrays: _Copies,
    updater: Callable[..., object],
    num_device: int,
    kvstore: stores.KVStore | None = None,
    param_names: Sequence[str] | None = None,
) -> None:
    """Each device updates its own copies, after any store has summed the gradients."""
    gradients, weights, places = _trained(grad_arrays, param_arrays, range(len(param_arrays)))
    if kvstore is not None and param_names and places:
        names = [param_names[at] for at in places]
        kvstore.push(names, gradients)
        kvstore.pull(names, gradients, ignore_sparse=False)
    for device in range(num_device):
        indices = [at * num_device + device for at in places]
        updater(indices, [it[device] for it in gradients], [it[device] for it in weights])
