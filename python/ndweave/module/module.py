"""A module of one symbol."""

import logging
import os
import warnings
from collections.abc import Sequence
from typing import Any, Self

from .. import _stores, model
from .. import ndarray as nd
from .. import optimizer as optimizers
from ..base import MXNetError, _as_list, _ValueError
from ..context import Context, cpu
from ..executor_manager import (
    _create_kvstore,
    _initialize_kvstore,
    _update_params,
    _update_params_on_kvstore,
)
from ..initializer import InitDesc
from ..io import DataDesc
from ..symbol import Symbol
from ._checks import Shapes, _check_input_names, _parse_data_desc
from ._interface import DEFAULT_INITIALIZER, DEFAULT_RATE, Parameters, RowIds
from .base_module import BaseModule
from .executor_group import DataParallelExecutorGroup

__all__ = ["Module"]


def _shapes_of(batch: Any, kind: str, descs: Sequence[DataDesc]) -> list[tuple[int, ...]]:
    """The shapes of a batch's data or labels. A list has a part of the batch for each device."""
    if not isinstance(batch, list):
        return [it.shape for it in (getattr(batch, kind, None) or ())[: len(descs)]]
    shapes = []
    for desc, *parts in zip(descs, *(getattr(it, kind) or () for it in batch), strict=False):
        shape, axis = list(parts[0].shape), DataDesc.get_batch_axis(desc.layout)
        if axis >= 0:
            shape[axis] = sum(it.shape[axis] for it in parts)
        shapes.append(tuple(shape))
    return shapes


class Module(BaseModule):
    """A symbol with its parameters, on one device or on several that share each batch.

    Every argument that is not data, a label or in `state_names` is a parameter, and all but
    `fixed_param_names` are trained. `work_load_list` has each device's share of a batch.

    >>> net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1, no_bias=True, name="fc")
    >>> model = mx.mod.Module(net, label_names=None)
    >>> model.bind([("data", (1, 2))], for_training=False)
    >>> model.set_params({"fc_weight": nd.array([[1, 10]])}, {})
    >>> model.predict(nd.array([[2, 3], [4, 5]])).tolist()
    [[32.0], [54.0]]
    """

    def __init__(
        self,
        symbol: Symbol,
        data_names: Sequence[str] | None = ("data",),
        label_names: Sequence[str] | None = ("softmax_label",),
        logger: Any = logging,
        context: Context | Sequence[Context] | None = None,
        work_load_list: Sequence[float] | None = None,
        fixed_param_names: Sequence[str] | None = None,
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
        compression_params: Any = None,
    ) -> None:
        super().__init__(logger)
        self._symbol, self._context = symbol, list(_as_list(context or cpu()))
        self._work_load_list = list(work_load_list or [1] * len(self._context))
        if len(self._work_load_list) != len(self._context):
            raise _ValueError(f"Module: {self._context} cannot have the loads {work_load_list}")
        self._group2ctxs, self._compression_params = group2ctxs, compression_params
        given = {"data": data_names, "label": label_names, "state": state_names}
        given["fixed_param"] = fixed_param_names
        lists = [list(_as_list(names or ())) for names in given.values()]
        for kind, names in zip(given, lists, strict=True):
            _check_input_names(symbol, names, kind, throw=kind != "label")
        self._data_names, self._label_names, self._state_names, self._fixed_param_names = lists
        inputs = {*self._data_names, *self._label_names, *self._state_names}
        self._param_names = [name for name in symbol.list_arguments() if name not in inputs]
        self._aux_names, self._output_names = symbol.list_auxiliary_states(), symbol.list_outputs()

        self._arg_params: Any = None
        self._aux_params: Any = None
        # Whether the devices have newer values than those two. Sharing modules have one such cell.
        self._staleness = [False]
        self._optimizer: Any = None
        self._kvstore: Any = None
        self._updater: Any = None
        self._update_on_kvstore = False
        self._preload_opt_states: str | None = None
        self._grad_req: Any = None
        self._exec_group: Any = None
        self._data_shapes: Any = None
        self._label_shapes: Any = None
        # The last labels that were bound, which outlast batches that have none.
        self._known_labels: list[DataDesc] = []

    @classmethod
    def load(
        cls, prefix: model._Prefix, epoch: int, load_optimizer_states: bool = False, **kwargs: Any
    ) -> Self:
        """A module from a checkpoint and its other arguments, which is ready once it is bound."""
        symbol, arguments, states = model.load_checkpoint(prefix, epoch)
        module = cls(symbol=symbol, **kwargs)
        module._arg_params, module._aux_params, module.params_initialized = arguments, states, True
        if load_optimizer_states:
            module._preload_opt_states = f"{os.fspath(prefix)}-{epoch:04d}.states"
        return module

    def save_checkpoint(
        self,
        prefix: model._Prefix,
        epoch: int,
        save_optimizer_states: bool = False,
        remove_amp_cast: bool = True,
    ) -> None:
        """Saves the symbol and the parameters, and if asked `PREFIX-0000.states` as well."""
        self._require("save_checkpoint", 3 if save_optimizer_states else 0)
        model.save_checkpoint(prefix, epoch, self._symbol, *self.get_params(), remove_amp_cast)
        if save_optimizer_states:
            self.save_optimizer_states(f"{os.fspath(prefix)}-{epoch:04d}.states")

    @property
    def _params_dirty(self) -> bool:
        return self._staleness[0]

    @_params_dirty.setter
    def _params_dirty(self, is_dirty: bool) -> None:
        self._staleness[0] = is_dirty

    @property
    def data_names(self) -> list[str]:
        return self._data_names

    @property
    def label_names(self) -> list[str]:
        """The names of the labels."""
        return self._label_names

    @property
    def output_names(self) -> Any:
        return self._output_names

    @property
    def data_shapes(self) -> Any:
        self._require("data_shapes", 1)
        return self._data_shapes

    @property
    def label_shapes(self) -> Any:
        self._require("label_shapes", 1)
        return self._label_shapes

    @property
    def output_shapes(self) -> Any:
        self._require("output_shapes", 1)
        return self._exec_group.get_output_shapes()

    def bind(
        self,
        data_shapes: Shapes,
        label_shapes: Shapes | None = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: Any = None,
        grad_req: Any = "write",
    ) -> None:
        if self._is_repeated("bind", self.binded, force_rebind):
            return
        if inputs_need_grad and not for_training:
            raise _ValueError("bind: `inputs_need_grad` needs `for_training`")
        descs = _parse_data_desc(self._data_names, self._label_names, data_shapes, label_shapes)
        if self.params_initialized:
            self.get_params()
        names, lender = self._param_names, None
        if shared_module is not None:
            shared_module._require("bind: for `shared_module`", 1)
            lender = shared_module._exec_group
            names, known = lender.param_names, {*lender.param_names, *lender.aux_names}
            if missing := [it for it in self._param_names + self._aux_names if it not in known]:
                raise _ValueError(f"bind: the shared module, or default bucket, lacks {missing}")
        group = DataParallelExecutorGroup(
            *(self._symbol, self._context, self._work_load_list, *descs, names, for_training),
            *(inputs_need_grad, lender, self.logger, self._fixed_param_names, grad_req),
            *(self._state_names, self._group2ctxs),
        )
        if shared_module is not None:
            self._arg_params, self._aux_params = (
                shared_module._arg_params,
                shared_module._aux_params,
            )
            self._staleness = shared_module._staleness
            self.params_initialized = shared_module.params_initialized
            if shared_module.optimizer_initialized:
                self.borrow_optimizer(shared_module)
        elif self.params_initialized:
            group.set_params(self._arg_params, self._aux_params)
            self._require_all(self._arg_params, self._aux_params, "bind")
        else:
            self._arg_params, self._aux_params = {}, {}
            group.get_params(self._arg_params, self._aux_params)
        self._exec_group, self._grad_req, self.binded = group, grad_req, True
        self.for_training, self.inputs_need_grad = for_training, inputs_need_grad
        self._data_shapes, self._label_shapes = descs
        self._known_labels = descs[1] or []

    def _require_all(self, arguments: Any, states: Any, function: str) -> None:
        """Checkpoints have no labels, so one that `label_names` leaves out may be missing."""
        missing = [
            name
            for names, given in ((self._param_names, arguments), (self._aux_names, states))
            for name in names
            if name not in (given or ()) and not name.endswith("label")
        ]
        if missing:
            message = f"{function}: there are no values for {missing[:10]}"
            if function != "bind":
                raise MXNetError(f"{message}; pass `allow_missing` if that is meant")
            warnings.warn(f"{message}, so they are zeros", stacklevel=3)

    def reshape(self, data_shapes: Shapes, label_shapes: Shapes | None = None) -> None:
        """Binds other shapes, and keeps the parameters. `forward` does this when it needs to."""
        self._require("reshape", 1)
        descs = _parse_data_desc(self._data_names, self._label_names, data_shapes, label_shapes)
        self._exec_group.reshape(*descs)
        self._data_shapes, self._label_shapes = descs
        self._known_labels = descs[1] or self._known_labels

    def get_params(self) -> tuple[Parameters, Parameters]:
        if not self.params_initialized:
            self._require("get_params", 2)
        if self._params_dirty:
            self._sync_params_from_devices()
        return self._arg_params, self._aux_params

    def _sync_params_from_devices(self) -> None:
        self._exec_group.get_params(self._arg_params, self._aux_params)
        for name, array in self._arg_params.items() if self._update_on_kvstore else ():
            # The devices have only the rows of the last batch.
            if array.stype != "default":
                self._kvstore.pull(name, array, ignore_sparse=False)
        self._params_dirty = False

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Parameters | None = None,
        aux_params: Parameters | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        if self._is_repeated("init_params", self.params_initialized, force_init):
            return
        self._require("init_params", 1)
        group, attributes = self._exec_group, self._symbol.attr_dict()
        if not allow_missing:
            # The initialiser fills a whole kind for which there is no dict.
            own = zip((arg_params, aux_params), (self._param_names, self._aux_names), strict=True)
            given = [names if it is None and initializer is not None else it for it, names in own]
            self._require_all(given[0], given[1], "init_params")
        if self._params_dirty:
            self._sync_params_from_devices()
        values: list[Parameters] = []
        for found, copies in zip((arg_params, aux_params), group._by_name(), strict=True):
            values.append({name: it for name, it in (found or {}).items() if name in copies})
            for name in (
                sorted(copies.keys() - values[-1].keys()) if initializer is not None else ()
            ):
                like = copies[name][0]
                array = values[-1][name] = nd.zeros(like.shape, cpu(), like.dtype, stype=like.stype)
                initializer(InitDesc(name, attributes.get(name)), array)
        self._assign(values[0], values[1], allow_extra)

    def set_params(
        self,
        arg_params: Parameters | None,
        aux_params: Parameters | None,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        if not allow_missing:
            super().set_params(arg_params, aux_params, False, force_init, allow_extra)
        elif not self._is_repeated("set_params", self.params_initialized, force_init):
            self._require("set_params", 1)
            self._assign(arg_params or {}, aux_params or {}, allow_extra)

    def _assign(self, arguments: Parameters, states: Parameters, allow_extra: bool) -> None:
        self._exec_group.set_params(arguments, states, allow_extra)
        # A store that runs the optimiser has weights of its own, which would undo the change.
        for name, copies in self._exec_group._by_name()[0].items():
            if self._update_on_kvstore and name in arguments:
                stored = self._kvstore._store.get(name)
                if stored.shape == copies[0].shape:
                    copies[0].copyto(stored)
        self.params_initialized = True
        self._sync_params_from_devices()

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_RATE,
        force_init: bool = False,
    ) -> None:
        self._require("init_optimizer", 2)
        if self._is_repeated("init_optimizer", self.optimizer_initialized, force_init):
            return
        group, arguments = self._exec_group, self.get_params()[0]
        store, is_on_store = _create_kvstore(kvstore, len(self._context), arguments)
        scale = 1 / (group.batch_size * (1 if store is None else store.num_workers))
        copies = 1 if is_on_store else len(self._context)
        names = dict(enumerate(name for name in group.param_names for _ in range(copies)))
        if isinstance(optimizer, str):
            options = {"rescale_grad": scale} | dict(optimizer_params or ())
            optimizer = optimizers.create(
                optimizer, sym=self._symbol, param_idx2name=names, **options
            )
        else:
            if optimizer.rescale_grad != scale:
                found = f"{optimizer.rescale_grad}, and not one over the batch size, {scale}"
                warnings.warn(f"the optimiser's `rescale_grad` is {found}", stacklevel=2)
            optimizer.idx2name = optimizer.idx2name or names
        if store is not None:
            if self._compression_params:
                store.set_gradient_compression(self._compression_params)
            if is_on_store:
                store.set_optimizer(optimizer)
            if store is not self._kvstore:
                _initialize_kvstore(
                    store, group.param_arrays, arguments, group.param_names, is_on_store
                )
                self._params_dirty = True
        self._optimizer, self._kvstore, self._update_on_kvstore = optimizer, store, is_on_store
        self._updater = None if is_on_store else optimizers.get_updater(optimizer)
        self.optimizer_initialized = True
        if self._preload_opt_states is not None:
            self.load_optimizer_states(self._preload_opt_states)
            self._preload_opt_states = None

    def borrow_optimizer(self, shared_module: "Module") -> None:
        """Uses the optimiser and its states of a module that has the same parameters."""
        shared_module._require("borrow_optimizer", 3)
        self._optimizer, self._updater = shared_module._optimizer, shared_module._updater
        self._kvstore = shared_module._kvstore
        self._update_on_kvstore, self.optimizer_initialized = shared_module._update_on_kvstore, True

    def _any_updater(self, function: str) -> Any:
        self._require(function, 3)
        return self._kvstore._updater if self._update_on_kvstore else self._updater

    def save_optimizer_states(self, fname: str | os.PathLike[str]) -> None:
        """Saves the optimiser's states, such as the momenta, at a path or a URL."""
        saved = self._any_updater("save_optimizer_states").get_states()
        with _stores.writing(fname) as file:
            file.write(saved)

    def load_optimizer_states(self, fname: str | os.PathLike[str]) -> None:
        """Reads what `save_optimizer_states` wrote. It is a pickle, so it must be trusted."""
        updater = self._any_updater("load_optimizer_states")
        with _stores.reading(fname) as file:
            updater.set_states(file.read())

    def prepare(self, data_batch: Any, sparse_row_id_fn: RowIds = None) -> None:
        self._require("prepare", 1)
        if sparse_row_id_fn is not None and self._update_on_kvstore:
            copies = self._exec_group._by_name()[0]
            for name, rows in sparse_row_id_fn(data_batch).items():
                self._kvstore.row_sparse_pull(name, copies[name], row_ids=rows)

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        self._require("forward", 2)
        is_train = self.for_training if is_train is None else is_train
        self._fit_shapes(data_batch, is_train)
        self._exec_group.forward(data_batch, is_train)
        self._params_dirty |= bool(is_train and self._aux_names)

    def _fit_shapes(self, batch: Any, is_train: bool) -> None:
        """Binds again if the batch has other shapes than the executors, or new labels."""
        known = self._known_labels
        if is_train and not known:
            known = [
                DataDesc(it, ()) for it in self._label_names if it in self._exec_group.arg_names
            ]
        data, labels = (
            _shapes_of(batch, "data", self._data_shapes),
            _shapes_of(batch, "label", known),
        )
        bound = [
            [it.shape for it in descs or ()] for descs in (self._data_shapes, self._label_shapes)
        ]
        if (data == bound[0] or len(data) < len(bound[0])) and labels in ([], bound[1]):
            return
        self.reshape(
            *(
                [
                    DataDesc(it.name, shape, it.dtype, it.layout)
                    for it, shape in zip(*pair, strict=False)
                ]
                for pair in ((self._data_shapes, data), (known, labels))
            )
        )

    def backward(self, out_grads: Any = None) -> None:
        self._require("backward", 2)
        self._exec_group.backward(out_grads)

    def update(self) -> None:
        self._require("update", 3)
        group, store, self._params_dirty = self._exec_group, self._kvstore, True
        arrays = group.param_arrays, group.grad_arrays
        if self._update_on_kvstore:
            _update_params_on_kvstore(*arrays, store, group.param_names)
        else:
            _update_params(*arrays, self._updater, len(self._context), store, group.param_names)

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        self._require("update_metric", 2)
        self._exec_group.update_metric(eval_metric, labels, pre_sliced)

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        self._require("get_outputs", 2)
        return list(self._exec_group.get_outputs(merge_multi_context))

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        self._require("get_input_grads", 2)
        return list(self._exec_group.get_input_grads(merge_multi_context))

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        self._require("get_states", 2)
        return list(self._exec_group.get_states(merge_multi_context))

    def set_states(self, states: Any = None, value: float | None = None) -> None:
        self._require("set_states", 2)
        self._exec_group.set_states(states, value)

    def install_monitor(self, mon: Any) -> None:
        self._require("install_monitor", 1)
        self._exec_group.install_monitor(mon)
