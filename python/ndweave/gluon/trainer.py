"""`Trainer`: sums gradients over devices and processes, and applies an optimiser."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from .. import _stores, autograd, kvstore
from .. import optimizer as optimizers
from .._core import NDArray
from ..base import MXNetError, _AssertionError, _ValueError
from ._parameter import Parameter
from ._parameter_dict import ParameterDict

__all__ = ["Trainer"]


class _StaleGradient(MXNetError, UserWarning):
    """MXNet raises a `UserWarning`, which programs catch."""


class Trainer:
    """Updates parameters from their gradients. `optimizer` is an optimiser, or the name of one.

    With several contexts, a store of the kind `kvstore` sums their gradients. With 'mpi' it also
    sums over the processes, which all start from the weights of rank 0. With `update_on_kvstore`
    the update runs once and the weights are copied out; without it each context runs its own.

    >>> weight = mx.gluon.Parameter("weight", shape=(1,), init="ones")
    >>> weight.initialize()
    >>> trainer = mx.gluon.Trainer([weight], "sgd", {"learning_rate": 0.5})
    >>> with mx.autograd.record():
    ...     loss = weight.data() * nd.array([1, 2])
    >>> loss.backward()
    >>> trainer.step(batch_size=2)
    >>> weight.data().tolist()
    [0.25]
    """

    # `amp.init_trainer` sets this, to skip a step whose scaled gradients have overflowed.
    _amp_loss_scaler: Any = None

    def __init__(
        self,
        params: ParameterDict | Mapping[str, Parameter] | Iterable[Parameter],
        optimizer: Any,
        optimizer_params: Mapping[str, Any] | None = None,
        kvstore: Any = "device",
        compression_params: Any = None,
        update_on_kvstore: bool | None = None,
    ) -> None:
        # Every process, and every file of states, must number the parameters alike.
        if isinstance(params, ParameterDict | Mapping):
            params = [params[name] for name in sorted(params)]
        self._params = list(dict.fromkeys(params)) if isinstance(params, Iterable) else [params]
        for parameter in self._params:
            if not isinstance(parameter, Parameter):
                raise _ValueError(
                    f"Trainer: expected parameters, as from net.collect_params(), not "
                    f"{type(parameter).__name__}"
                )
        self._param2idx = {parameter.name: at for at, parameter in enumerate(self._params)}
        self._contexts = self._check_contexts()
        self._init_optimizer(optimizer, optimizer_params or {})
        self._scale = self._optimizer.rescale_grad
        self._compression_params = compression_params
        self._kvstore_params = {"kvstore": kvstore, "update_on_kvstore": update_on_kvstore}
        self._stored: set[int] = set()
        self._reset_kvstore()
        for parameter in self._params:
            parameter._set_trainer(self)
        if self._is_shared_among_processes():
            self._prepare()  # So that even the first gradients come from equal weights.

    def _check_contexts(self) -> list[Any]:
        contexts = self._params[0].list_ctx() if self._params else []
        for parameter in self._params:
            if len(own := parameter.list_ctx()) != len(contexts):
                raise _AssertionError(
                    f"Trainer: {parameter.name} is on {own}, but {self._params[0].name} is on "
                    f"{contexts}; initialise them on the same contexts"
                )
        return contexts

    def _init_optimizer(self, optimizer: Any, optimizer_params: Mapping[str, Any]) -> None:
        if isinstance(optimizer, str):
            optimizer = optimizers.create(optimizer, **optimizer_params)
        elif optimizer_params:
            raise _AssertionError("Trainer: `optimizer_params` goes with an optimiser's name")
        self._updaters = [optimizers.get_updater(optimizer) for _ in self._contexts]
        self._use(optimizer)

    def _use(self, optimizer: Any) -> None:
        self._optimizer = optimizer
        optimizer.param_dict = dict(enumerate(self._params))
        for updater in self._updaters:
            updater.optimizer = optimizer

    @property
    def optimizer(self) -> Any:
        """The optimiser."""
        return self._optimizer

    @property
    def learning_rate(self) -> Any:
        """The rate in use, which follows the optimiser's schedule if it has one."""
        return self._optimizer.learning_rate

    def set_learning_rate(self, lr: float) -> None:
        """Changes the rate of an optimiser that has no schedule."""
        self._optimizer.set_learning_rate(lr)

    def _is_shared_among_processes(self) -> bool:
        store = self._kvstore_params["kvstore"]
        if isinstance(store, str):
            return not store.lower().startswith(("local", "device", "nccl"))
        return bool(getattr(store, "num_workers", 1) > 1)

    def _reset_kvstore(self) -> None:
        self._kv_initialized = False
        self._kvstore: Any = None
        self._update_on_kvstore: bool | None = None
        self._params_to_init = list(self._params)

    def _note_new_values(self, parameter: Parameter) -> None:
        """A store that updates the weights has its own copies, which must not undo the change."""
        if self._update_on_kvstore and parameter not in self._params_to_init:
            if parameter._stype == "default" and not self._holds_sparse_weights():
                self._reset_kvstore()
            else:
                self._params_to_init.append(parameter)

    def _holds_sparse_weights(self) -> bool:
        return any(parameter._stype != "default" for parameter in self._params)

    def _init_kvstore(self) -> None:
        store, on_store = self._kvstore_params.values()
        self._contexts = self._check_contexts()
        while len(self._updaters) < len(self._contexts):
            self._updaters.append(optimizers.get_updater(self._optimizer))
        del self._updaters[len(self._contexts) :]
        is_shared = self._is_shared_among_processes()
        if self._holds_sparse_weights():
            if on_store is False or not store:
                raise _ValueError("Trainer: sparse weights need a store, and update_on_kvstore")
            on_store = True
        elif isinstance(store, str) and len(self._contexts) < 2 and not is_shared:
            store = None
        if store:
            if isinstance(store, str):
                store, self._stored = kvstore.create(store), set()
            can_update = isinstance(store, kvstore.KVStore)
            if on_store is None:
                is_dense = all(parameter._grad_stype == "default" for parameter in self._params)
                is_wanted = os.environ.get("MXNET_UPDATE_ON_KVSTORE", "1") != "0"
                on_store = can_update and is_dense and is_wanted and not is_shared
            if on_store and not can_update:
                raise _ValueError(
                    f"Trainer: {store.type} cannot update; use update_on_kvstore=False"
                )
            if self._compression_params:
                store.set_gradient_compression(self._compression_params)
            if on_store:
                store._set_updater(self._updaters[0])
            self._kvstore, self._update_on_kvstore = store, on_store
        self._kv_initialized = True

    def _init_params(self) -> None:
        """Gives the store each parameter that has its values by now."""
        ready = [it for it in self._params_to_init if self._kvstore and it._data is not None]
        self._params_to_init = [
            it for it in self._params_to_init if self._kvstore and it._data is None
        ]
        for parameter in ready:
            key, arrays = self._params.index(parameter), parameter._data
            assert arrays is not None
            if key in self._stored:
                self._kvstore._store.replace(key, arrays[0].copy())
            elif parameter._stype == "default":
                self._kvstore.broadcast(key, arrays[0], arrays)
            else:
                self._kvstore.init(key, arrays[0])
            self._stored.add(key)

    def _prepare(self) -> None:
        if not self._kv_initialized:
            self._init_kvstore()
        if self._params_to_init:
            with autograd.pause():
                self._init_params()

    def _row_sparse_pull(self, parameter: Parameter, out: Any, row_id: NDArray) -> None:
        self._prepare()
        with autograd.pause():
            self._kvstore.row_sparse_pull(self._params.index(parameter), out=out, row_ids=row_id)

    def _check_and_rescale_grad(self, scale: float) -> None:
        self._optimizer.rescale_grad = scale

    def step(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """One update, with the gradients divided by `batch_size`.

        A parameter that no `backward` has reached since the last step is an error, or with
        `ignore_stale_grad` is left alone.
        """
        self._check_and_rescale_grad(self._scale / batch_size)
        self._prepare()
        self._allreduce_grads()
        self._update(ignore_stale_grad)

    def _check_separate(self, method: str) -> None:
        self._prepare()
        if self._update_on_kvstore:
            raise _AssertionError(f"{method}: make the Trainer with update_on_kvstore=False")

    def allreduce_grads(self) -> None:
        """The first half of `step`: sums the gradients in place, so that they can be clipped."""
        self._check_separate("allreduce_grads")
        self._allreduce_grads()

    def update(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """The second half of `step`."""
        self._check_separate("update")
        self._check_and_rescale_grad(self._scale / batch_size)
        self._update(ignore_stale_grad)

    def _trained(self) -> dict[int, Any]:
        return {key: it for key, it in enumerate(self._params) if it._grad is not None}

    def _allreduce_grads(self) -> None:
        if not self._kvstore or self._update_on_kvstore:
            return
        trained = self._trained()
        self._revive(trained)
        keys, gradients = list(trained), [parameter._grad for parameter in trained.values()]
        with autograd.pause():
            if isinstance(self._kvstore, kvstore.KVStore):
                # One call lets the processes send small arrays together.
                self._kvstore.push(keys, gradients)
                self._kvstore.pull(keys, gradients, ignore_sparse=False)
            else:
                for key, copies in zip(keys, gradients, strict=True):
                    self._kvstore.pushpull(key, copies)

    def _revive(self, trained: Mapping[int, Any]) -> None:
        """Gives zeros to the parameters in a graph's unused branches, as MXNet's backward does."""
        for parameter in trained.values():
            for at, array in enumerate(parameter._data):
                if not array._fresh_grad and any(
                    other._grad is not None and other._data[at]._fresh_grad
                    for graph in parameter._graphs
                    for other in graph.parameters.values()
                ):
                    if parameter._grad_req == "write":
                        with autograd.pause():
                            parameter._grad[at][:] = 0
                    array._fresh_grad = True

    def _fresh(self, ignore_stale_grad: bool) -> list[dict[int, Any]]:
        """For each context, the parameters that have new gradients there."""
        trained = self._trained()
        if all([array._fresh_grad for it in trained.values() for array in it._data]):
            fresh = [trained] * len(self._updaters)
        else:
            self._revive(trained)
            fresh = [
                {key: it for key, it in trained.items() if it._data[at]._fresh_grad}
                for at in range(len(self._updaters))
            ]
        if not ignore_stale_grad and any(len(it) < len(self._params) for it in fresh):
            for key, parameter in enumerate(self._params):
                if parameter._grad_req != "null" and not all(key in it for it in fresh):
                    raise _StaleGradient(
                        f"Gradient of Parameter `{parameter.name}` has not been updated by "
                        "backward since last `step`. If the model leaves it out on purpose, call "
                        "step with ignore_stale_grad=True"
                    )
        return fresh

    def _update(self, ignore_stale_grad: bool = False) -> None:
        if self._amp_loss_scaler is not None and self._amp_loss_scaler.has_overflow(self._params):
            return
        if self._params and len(self._params[0]._data or self._updaters) != len(self._updaters):
            raise MXNetError("Trainer: the parameters have moved to other contexts; make a new one")
        fresh = self._fresh(ignore_stale_grad)
        recording = autograd.set_recording(False)
        try:
            if self._kvstore and (self._update_on_kvstore or ignore_stale_grad):
                fresh = [self._fresh_anywhere(fresh)] * len(fresh)
            if self._update_on_kvstore:
                self._update_stored(fresh[0])
            for at, parameters in enumerate(fresh):
                weights = [parameter._data[at] for parameter in parameters.values()]
                if weights and not self._update_on_kvstore:
                    gradients = [parameter._grad[at] for parameter in parameters.values()]
                    self._updaters[at](list(parameters), gradients, weights)
                for weight in weights:
                    weight._fresh_grad = False
        finally:
            autograd.set_recording(recording)

    def _fresh_anywhere(self, fresh: list[dict[int, Any]]) -> dict[int, Any]:
        """All copies of a parameter take the same step, or they would drift apart."""
        return {key: it for key, it in self._trained().items() if any(key in on for on in fresh)}

    def _update_stored(self, parameters: Mapping[int, Any]) -> None:
        self._kvstore.push(list(parameters), [it._grad for it in parameters.values()])
        self._kvstore.pull(list(parameters), [it._data for it in parameters.values()])

    def save_states(self, fname: str | os.PathLike[str]) -> None:
        """Saves the optimiser with its momenta and counts, but not `lr_mult` and `wd_mult`."""
        states = self._updaters[0].get_states(dump_optimizer=True)
        with _stores.writing(fname) as file:
            file.write(states)

    def load_states(self, fname: str | os.PathLike[str]) -> None:
        """Reads what `save_states` wrote. It is a pickle, so it must be trusted."""
        with _stores.reading(fname) as file:
            states = file.read()
        for updater in self._updaters:
            updater.set_states(states)
        self._use(self._updaters[0].optimizer)
