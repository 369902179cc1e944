"""A module whose symbol depends on the batch, such as on the length of its sentences."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from .. import model
from .. import ndarray as nd
from .. import symbol as symbols
from ..base import _ValueError
from ..context import Context
from ..name import NameManager
from ._checks import Shapes
from ._interface import DEFAULT_INITIALIZER, DEFAULT_RATE, Parameters, RowIds
from .base_module import BaseModule
from .module import Module

__all__ = ["BucketingModule"]

_Generator = Callable[[Any], tuple[Any, Any, Any]]


class BucketingModule(BaseModule):
    """A `Module` for each `bucket_key` of the batches, all with the same parameters.

    `sym_gen(key)` gives the symbol, the names of its data and those of its labels. The symbol of
    `default_bucket_key` must have every parameter. The other arguments are those of `Module`.

    >>> def repeat(times):
    ...     return mx.sym.var("data") * mx.sym.var("weight") ** times, ["data"], []
    >>> model = mx.mod.BucketingModule(repeat, default_bucket_key=1)
    >>> model.bind([("data", (1,))])
    >>> model.init_params(mx.init.Constant(2))
    >>> model.forward(mx.io.DataBatch([nd.ones(1)], bucket_key=3, provide_data=model.data_shapes))
    >>> model.get_outputs()[0].tolist()
    [8.0]
    """

    def __init__(
        self,
        sym_gen: _Generator,
        default_bucket_key: Any = None,
        logger: Any = logging,
        context: Context | Sequence[Context] | None = None,
        work_load_list: Sequence[float] | None = None,
        fixed_param_names: Sequence[str] | None = None,
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
        compression_params: Any = None,
    ) -> None:
        super().__init__(logger)
        if default_bucket_key is None or sym_gen is None:
            raise _ValueError("BucketingModule: it needs `sym_gen` and `default_bucket_key`")
        self._sym_gen, self._default_bucket_key = sym_gen, default_bucket_key
        self._context, self._work_load_list = context, work_load_list
        self._fixed_param_names, self._state_names = fixed_param_names or [], state_names or []
        self._group2ctxs, self._compression_params = group2ctxs, compression_params
        self._grad_req: Any = "write"
        self._monitor: Any = None
        # The symbols of a checkpoint, which take the place of the generated ones.
        self._saved_symbols: Mapping[Any, symbols.Symbol] = {}
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._curr_bucket_key = self._default_bucket_key
        self._curr_module = self._default = self._new_module(self._default_bucket_key)
        self._buckets = {self._default_bucket_key: self._default}

    def _call_sym_gen(self, key: Any) -> tuple[Any, Any, Any]:
        # Nodes that are named automatically must get the same names in every bucket.
        with NameManager():
            return self._sym_gen(key)

    def _new_module(self, key: Any) -> Module:
        symbol, data_names, label_names = self._call_sym_gen(key)
        symbol, fixed = self._saved_symbols.get(key, symbol), self._fixed_param_names
        if key != self._default_bucket_key:
            fixed = sorted(set(fixed) & set(symbol.list_arguments()))
        return Module(
            *(symbol, data_names, label_names, self.logger, self._context, self._work_load_list),
            *(fixed, self._state_names, self._group2ctxs, self._compression_params),
        )

    @property
    def symbol(self) -> Any:
        """The symbol of the current bucket."""
        return self._curr_module.symbol

    @property
    def data_names(self) -> Any:
        return self._curr_module.data_names

    @property
    def output_names(self) -> Any:
        return self._curr_module.output_names

    @property
    def data_shapes(self) -> Any:
        return self._curr_module.data_shapes

    @property
    def label_shapes(self) -> Any:
        return self._curr_module.label_shapes

    @property
    def output_shapes(self) -> Any:
        return self._curr_module.output_shapes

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
        """Binds the default bucket. Each other one is bound when its first batch comes."""
        if self._is_repeated("bind", self.binded, force_rebind):
            return
        if shared_module is not None:
            raise _ValueError("bind: a BucketingModule cannot have a `shared_module`")
        default = self._default
        default.bind(
            data_shapes, label_shapes, for_training, inputs_need_grad, True, None, grad_req
        )
        self._curr_module, self._curr_bucket_key = default, self._default_bucket_key
        self._buckets, self._grad_req, self.binded = (
            {self._curr_bucket_key: default},
            grad_req,
            True,
        )
        self.for_training, self.inputs_need_grad = for_training, inputs_need_grad

    def switch_bucket(
        self, bucket_key: Any, data_shapes: Shapes, label_shapes: Shapes | None = None
    ) -> None:
        """Makes a bucket the current one, and binds it to these shapes if it is new."""
        self._require("switch_bucket", 1)
        if bucket_key not in self._buckets:
            if not data_shapes:
                raise _ValueError(
                    f"the batch of the new bucket {bucket_key!r} lacks `provide_data`"
                )
            module, modes = self._new_module(bucket_key), (self.for_training, self.inputs_need_grad)
            module.bind(data_shapes, label_shapes, *modes, False, self._default, self._grad_req)
            if self._monitor is not None:
                module.install_monitor(self._monitor)
            self._buckets[bucket_key] = module
        self._curr_module, self._curr_bucket_key = self._buckets[bucket_key], bucket_key

    def _share_progress(self) -> None:
        """Tells this module and every bucket how far the default bucket has been set up."""
        default = self._default
        self.params_initialized = default.params_initialized
        self.optimizer_initialized = default.optimizer_initialized
        for module in self._buckets.values():
            module.params_initialized = default.params_initialized
            if default.optimizer_initialized:
                module.borrow_optimizer(default)

    def get_params(self) -> tuple[Parameters, Parameters]:
        return self._default.get_params()

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Parameters | None = None,
        aux_params: Parameters | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        given = arg_params, aux_params
        self._default.init_params(initializer, *given, allow_missing, force_init, allow_extra)
        self._share_progress()

    def set_params(
        self,
        arg_params: Parameters | None,
        aux_params: Parameters | None,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        self._default.set_params(arg_params, aux_params, allow_missing, force_init, allow_extra)
        self._share_progress()

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_RATE,
        force_init: bool = False,
    ) -> None:
        self._default.init_optimizer(kvstore, optimizer, optimizer_params, force_init)
        self._share_progress()

    def prepare(self, data_batch: Any, sparse_row_id_fn: RowIds = None) -> None:
        self._default.prepare(data_batch, sparse_row_id_fn)

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        self._require("forward", 2)
        key = getattr(data_batch, "bucket_key", None)
        shapes = [getattr(data_batch, it, None) for it in ("provide_data", "provide_label")]
        self.switch_bucket(
            self._default_bucket_key if key is None else key, shapes[0] or (), shapes[1]
        )
        self._curr_module.forward(data_batch, is_train)

    def backward(self, out_grads: Any = None) -> None:
        self._curr_module.backward(out_grads)

    def update(self) -> None:
        self._curr_module.update()

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        self._curr_module.update_metric(eval_metric, labels, pre_sliced)

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        return self._curr_module.get_outputs(merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        return self._curr_module.get_input_grads(merge_multi_context)

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        return self._curr_module.get_states(merge_multi_context)

    def set_states(self, states: Any = None, value: float | None = None) -> None:
        self._curr_module.set_states(states, value)

    def install_monitor(self, mon: Any) -> None:
        self._monitor = mon
        for module in self._buckets.values():
            module.install_monitor(mon)

    def save_checkpoint(
        self, prefix: model._Prefix, epoch: int, remove_amp_cast: bool = False
    ) -> None:
        """Saves the parameters, each `PREFIX-KEY-symbol.json`, and the keys in `PREFIX.buckets`."""
        used = dict(self._saved_symbols) | {key: it.symbol for key, it in self._buckets.items()}
        if not all(hasattr(key, "__index__") for key in used):
            raise _ValueError(f"save_checkpoint: {list(used)} are not integers; use `save_params`")
        model.save_checkpoint(prefix, epoch, None, *self.get_params())
        for key, symbol in used.items():
            symbol.save(f"{os.fspath(prefix)}-{key}-symbol.json", remove_amp_cast)
        nd.save(f"{os.fspath(prefix)}.buckets", nd.array(list(used), dtype="int32"))

    @classmethod
    def load(
        cls,
        prefix: model._Prefix,
        epoch: int,
        sym_gen: Any = None,
        default_bucket_key: Any = None,
        **kwargs: Any,
    ) -> Self:
        """A module from what `save_checkpoint` wrote, which is ready once it is bound."""
        keys: Any = nd.load(f"{os.fspath(prefix)}.buckets")
        saved = {
            it: symbols.load(f"{os.fspath(prefix)}-{it}-symbol.json") for it in keys[0].tolist()
        }
        arguments, states = model.load_params(prefix, epoch)
        return cls.load_dict(saved, sym_gen, default_bucket_key, arguments, states, **kwargs)

    @classmethod
    def load_dict(
        cls,
        sym_dict: Mapping[Any, symbols.Symbol] | None = None,
        sym_gen: Any = None,
        default_bucket_key: Any = None,
        arg_params: Parameters | None = None,
        aux_params: Parameters | None = None,
        **kwargs: Any,
    ) -> Self:
        """As `load`, from the symbols by key and the parameters."""
        module = cls(sym_gen, default_bucket_key, **kwargs)
        module._saved_symbols = dict(sym_dict or {})
        module._start_afresh()
        default = module._default
        default._arg_params, default._aux_params = dict(arg_params or {}), dict(aux_params or {})
        module.params_initialized = default.params_initialized = arg_params is not None
        return module
