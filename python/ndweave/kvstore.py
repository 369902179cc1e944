"""MXNet's key-value store, which sums arrays over devices and, as 'mpi', over processes.

>>> store = mx.kv.create("local")
>>> store.init("w", nd.zeros(2))
>>> store.push("w", [nd.ones(2, mx.cpu(i)) for i in range(3)])
>>> weight = nd.empty(2)
>>> store.pull("w", out=weight)
>>> weight.tolist()
[3.0, 3.0]
"""

import importlib
import numbers
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from . import _core, _listing, _missing, _stores, autograd
from ._core import NDArray
from .base import MXNetError, _TypeError, _ValueError
from .context import cpu

if TYPE_CHECKING:
    from .optimizer import Updater

__all__ = ["KVStore", "KVStoreBase", "TestStore", "create"]

_Key = int | str
_Keys = _Key | Sequence[_Key]
_Values = NDArray | Sequence[NDArray | Sequence[NDArray]]
_Updater = Callable[[Any, NDArray, NDArray], object]


def _pairs(name: str, key: object, value: object) -> list[tuple[_Key, NDArray]]:
    """Each array with its key."""
    if isinstance(key, list | tuple):
        if not isinstance(value, list | tuple) or len(value) != len(key):
            raise _ValueError(f"{name}: {len(key)} keys need a list of {len(key)} values")
        return [pair for each in zip(key, value, strict=True) for pair in _pairs(name, *each)]
    if isinstance(key, numbers.Integral) and abs(int(key)) < 2**63:
        key = int(key)
    elif not isinstance(key, str):
        raise _TypeError(f"{name}: a key is a string or an integer of 64 bits, not {key!r}")
    arrays: Sequence[Any] = value if isinstance(value, list | tuple) else [value]
    for array in arrays:
        if not isinstance(array, NDArray):
            raise _TypeError(f"{name}: expected an NDArray for {key!r}, not {type(array).__name__}")
    return [(key, array) for array in arrays]


class KVStoreBase:
    """What `gluon.Trainer` needs of a store. Register a subclass to give `create` its name.

    It defines `broadcast(key, value, out)` and `pushpull(key, value, out=None)`, as `KVStore` does,
    for one key at a time. `TestStore` is an example.
    """

    OPTIMIZER = "optimizer"
    kv_registry: ClassVar[dict[str, Any]] = {}

    @staticmethod
    def register(klass: Any) -> Any:
        """Decorates a subclass, which `create` then knows by its name in any case."""
        KVStoreBase.kv_registry[klass.__name__.lower()] = klass
        return klass

    @property
    def type(self) -> str:
        """The store's name."""
        return self.__class__.__name__.lower()

    @property
    def rank(self) -> int:
        """The number of this process, from 0."""
        return 0

    @property
    def num_workers(self) -> int:
        """How many processes share the store."""
        return 1

    def is_capable(self, capability: str) -> bool:
        """Whether the store can run an 'optimizer'."""
        return False


@KVStoreBase.register
class TestStore(KVStoreBase):
    """The least store for one process, which keeps nothing.

    >>> parts = [nd.ones(1), nd.ones(1)]
    >>> mx.kv.create("teststore").pushpull("w", parts)
    >>> [part.item() for part in parts]
    [2.0, 2.0]
    """

    def broadcast(self, key: _Key, value: NDArray, out: _Values, priority: int = 0) -> None:
        """Copies the value to `out`."""
        for _, target in _pairs("broadcast", key, out):
            value.copyto(target)

    def pushpull(
        self, key: _Key, value: _Values, out: _Values | None = None, priority: int = 0
    ) -> None:
        """Copies the sum of the values to `out`, or else to each of them."""
        first, *rest = (array for _, array in _pairs("pushpull", key, value))
        total = sum((array.as_in_context(first.context) for array in rest), first)
        self.broadcast(key, total, value if out is None else out)


class KVStore(KVStoreBase):
    """Arrays by key. Make one with `create`.

    A key is an integer or a string. A method takes one key, with an array or a list of arrays, or a
    list of keys, with a list of those. `priority` is ignored, since the engine orders the work.
    """

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._store = _core.Store()
        self._updater: _Updater | None = None
        self._job = importlib.import_module("ndweave.distributed") if kind == "mpi" else None
        self._rank: int = self._job.rank() if self._job else 0
        self._size: int = self._job.size() if self._job else 1

    @property
    def type(self) -> str:
        """The name that the store was made with."""
        return self._kind

    @property
    def rank(self) -> int:
        """The number of this process, from 0."""
        return self._rank

    @property
    def num_workers(self) -> int:
        """How many processes share the store."""
        return self._size

    def init(self, key: _Keys, value: _Values) -> None:
        """Stores a copy of a value under a new key. Among processes, rank 0's value counts."""
        pairs = _pairs("init", key, value)
        self._store.init(pairs)
        if self._job:
            self._job._issue(
                "broadcast", 0, [(f"init({k!r})", self._store.get(k), v) for k, v in pairs]
            )

    def push(self, key: _Keys, value: _Values, priority: int = 0) -> None:
        """Sums a key's values, and stores the sum or gives it to the updater."""
        pairs = _pairs("push", key, value)
        sums = self._store.sums(pairs)
        if self._job:
            sources = dict(pairs)
            self._job._issue(
                "allreduce", "sum", [(f"push({k!r})", total, sources[k]) for k, total in sums]
            )
        for each, total in sums:
            if self._updater is None:
                self._store.replace(each, total)
            else:
                with autograd.pause(autograd.is_training()):
                    self._updater(each, total, self._store.get(each))

    def pull(
        self, key: _Keys, out: _Values | None = None, priority: int = 0, ignore_sparse: bool = True
    ) -> None:
        """Copies a key's value to `out`. With `ignore_sparse`, sparse arrays are left alone."""
        self._store.pull(_pairs("pull", key, out), bool(ignore_sparse))

    def pushpull(
        self, key: _Keys, value: _Values, out: _Values | None = None, priority: int = 0
    ) -> None:
        """A push, then a pull to `out`, or else to `value`."""
        self.push(key, value)
        self.pull(key, value if out is None else out)

    def broadcast(self, key: _Keys, value: _Values, out: _Values, priority: int = 0) -> None:
        """Initialises a key, then pulls it."""
        self.init(key, value)
        self.pull(key, out)

    def row_sparse_pull(
        self,
        key: _Keys,
        out: _Values | None = None,
        priority: int = 0,
        row_ids: _Values | None = None,
    ) -> None:
        """Copies some rows of a row-sparse value. `row_ids` is one array, or one for each `out`.

        >>> store = mx.kv.create()
        >>> store.init(0, nd.ones((3, 1)).tostype("row_sparse"))
        >>> part = nd.sparse.zeros("row_sparse", (3, 1))
        >>> store.row_sparse_pull(0, out=part, row_ids=nd.array([2, 0, 2]))
        >>> part.indices.tolist()
        [0, 2]
        """
        name = "row_sparse_pull"
        pairs = _pairs(name, key, out)
        if isinstance(row_ids, list | tuple) and len(row_ids) == 1:
            [row_ids] = row_ids
        if isinstance(row_ids, NDArray):
            rows = [row_ids] * len(pairs)
        else:
            groups = row_ids if isinstance(row_ids, list | tuple) else [row_ids]
            rows = [ids for group in groups for _, ids in _pairs(name, "row_ids", group)]
        self._store.pull_rows(pairs, rows)

    def set_optimizer(self, optimizer: Any) -> None:
        """Makes a push update the stored weight with the summed gradient.

        The optimiser has `create_state(key, weight)` and `update(key, weight, grad, state)`, or
        their `_multi_precision` forms. Among processes, each runs its own on the same numbers.

        >>> class Descent:
        ...     def create_state(self, key, weight):
        ...         return None
        ...     def update(self, key, weight, grad, state):
        ...         weight -= 0.5 * grad
        >>> store, weight = mx.kv.create(), nd.ones(1)
        >>> store.set_optimizer(Descent())
        >>> store.init(0, weight)
        >>> store.pushpull(0, nd.ones(1), out=weight)
        >>> weight.tolist()
        [0.5]
        """
        from .optimizer import Updater

        self._updater = Updater(optimizer)

    def is_capable(self, capability: str) -> bool:
        """True for 'optimizer', the only capability that MXNet names."""
        if capability.lower() != "optimizer":
            raise _ValueError(f"is_capable: the only capability is 'optimizer', not {capability!r}")
        return True

    def save_optimizer_states(
        self, fname: str | os.PathLike[str], dump_optimizer: bool = False
    ) -> None:
        """Pickles the optimiser's states, and with `dump_optimizer` itself, to a path or a URL."""
        saved = self._optimising("save_optimizer_states").get_states(dump_optimizer)
        with _stores.writing(fname) as file:
            file.write(saved)

    def load_optimizer_states(self, fname: str | os.PathLike[str]) -> None:
        """Reads what `save_optimizer_states` wrote. It is a pickle, so it must be trusted."""
        updater = self._optimising("load_optimizer_states")
        with _stores.reading(fname) as file:
            updater.set_states(file.read())

    def set_gradient_compression(self, compression_params: object) -> None:
        """Raises, since gradients are always sent in full."""
        raise MXNetError(
            "set_gradient_compression: ndweave does not compress gradients; to send half the "
            "bytes, push them as bfloat16"
        )

    def _optimising(self, name: str) -> "Updater":
        from .optimizer import Updater

        if not isinstance(self._updater, Updater):
            raise _ValueError(f"{name}: the store has no optimiser; call `set_optimizer` first")
        return self._updater

    def _set_updater(self, updater: _Updater) -> None:
        """Makes a push call `updater(key, sum, stored)`, which changes `stored` in place."""
        if not callable(updater):
            raise _TypeError(f"_set_updater: expected a function, not {updater!r}")
        self._updater = updater

    def _barrier(self) -> None:
        """Returns once every process has called this."""
        if self._job:
            token = _core.empty((1,), cpu(), "uint8")
            self._job._issue("allreduce", "max", [("_barrier", token, token)])
            token.wait_to_read()


def create(name: str = "local") -> KVStore:
    """A new store: 'local' or 'device' for one process, or 'mpi' for those that `mpiexec` starts.

    >>> store = mx.kv.create("device")
    >>> store.type, store.rank, store.num_workers
    ('device', 0, 1)
    """
    if not isinstance(name, str):
        raise _TypeError(f"create: the name of a store is a string, not {name!r}")
    kind = name.lower()
    if kind in KVStoreBase.kv_registry:
        return KVStoreBase.kv_registry[kind]()  # type: ignore[no-any-return]
    if "dist" in kind or kind in ("horovod", "byteps", "p3"):
        raise _ValueError(
            f"create: ndweave has no store {name!r}; use 'mpi', and start the job with `mpiexec`"
        )
    if kind not in ("device", "mpi", "nccl") and not kind.startswith("local"):
        raise _ValueError(f"create: the stores are 'local', 'device' and 'mpi', not {name!r}")
    return KVStore(kind)


_listing.hide_imports(__name__)
_missing.explain(__name__)
