"""A chain of modules, each of which reads the outputs of the one before."""

import copy
import logging
from collections import Counter
from typing import Any, NamedTuple, Self

from ..base import _ValueError
from ..io import DataDesc
from ._checks import Shapes
from ._interface import DEFAULT_INITIALIZER, DEFAULT_RATE, Parameters
from .base_module import BaseModule

__all__ = ["SequentialModule"]


class _Link(NamedTuple):
    take_labels: bool
    auto_wiring: bool


class SequentialModule(BaseModule):
    """Modules that run in turn, so that each may have its own devices or be written in Python.

    >>> x = mx.sym.var("data")
    >>> chain = mx.mod.SequentialModule().add(mx.mod.Module(x + 1, label_names=None))
    >>> _ = chain.add(mx.mod.Module(x * 3, label_names=None), auto_wiring=True)
    >>> chain.bind([("data", (1,))])
    >>> chain.init_params()
    >>> chain.predict(nd.ones(1)).tolist()
    [6.0]
    """

    META_TAKE_LABELS, META_AUTO_WIRING = _Link._fields

    def __init__(self, logger: Any = logging) -> None:
        super().__init__(logger)
        self._modules: list[Any] = []
        self._links: list[_Link] = []
        self._label_shapes: Any = None

    def add(self, module: BaseModule, take_labels: bool = False, auto_wiring: bool = False) -> Self:
        """Appends a module, after which the chain must be bound again.

        With `take_labels` it gets the labels and feeds the metric. With `auto_wiring`, its inputs
        need not have the names of the outputs before it.
        """
        self._modules.append(module)
        self._links.append(_Link(take_labels, auto_wiring))
        self.binded = self.params_initialized = self.optimizer_initialized = False
        return self

    @property
    def data_names(self) -> Any:
        return self._modules[0].data_names if self._modules else []

    @property
    def output_names(self) -> Any:
        return self._modules[-1].output_names if self._modules else []

    @property
    def data_shapes(self) -> Any:
        self._require("data_shapes", 1)
        return self._modules[0].data_shapes

    @property
    def label_shapes(self) -> Any:
        self._require("label_shapes", 1)
        return self._label_shapes

    @property
    def output_shapes(self) -> Any:
        self._require("output_shapes", 1)
        return self._modules[-1].output_shapes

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
        if shared_module is not None or not self._modules:
            raise _ValueError("bind: a SequentialModule needs modules, and no `shared_module`")
        for at, (module, link) in enumerate(zip(self._modules, self._links, strict=True)):
            if link.auto_wiring:
                if len(names := module.data_names) != len(data_shapes):
                    raise _ValueError(f"bind: module {at} takes {names}, but gets {data_shapes}")
                data_shapes = [(name, it[1]) for name, it in zip(names, data_shapes, strict=True)]
            module.bind(
                data_shapes=data_shapes,
                label_shapes=label_shapes if link.take_labels else None,
                for_training=for_training,
                inputs_need_grad=inputs_need_grad or (for_training and at > 0),
                force_rebind=force_rebind,
                grad_req=grad_req,
            )
            data_shapes = module.output_shapes
        self._label_shapes = label_shapes if any(it.take_labels for it in self._links) else None
        self.binded, self.for_training, self.inputs_need_grad = True, for_training, inputs_need_grad

    def get_params(self) -> tuple[Parameters, Parameters]:
        self._require("get_params", 2)
        found = [module.get_params() for module in self._modules]
        arguments, states = ({k: v for it in found for k, v in it[kind].items()} for kind in (0, 1))
        return arguments, states

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Parameters | None = None,
        aux_params: Parameters | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        if self.params_initialized and not force_init:
            return
        self._require("init_params", 1)
        for module in self._modules:
            given = arg_params, aux_params
            module.init_params(initializer, *given, allow_missing, force_init, allow_extra)
        counts = Counter(name for it in self._modules for kind in it.get_params() for name in kind)
        if repeated := [name for name, count in counts.items() if count > 1]:
            raise _ValueError(f"init_params: more than one module has the parameters {repeated}")
        self.params_initialized = True

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_RATE,
        force_init: bool = False,
    ) -> None:
        self._require("init_optimizer", 2)
        if not self._is_repeated("init_optimizer", self.optimizer_initialized, force_init):
            for module in self._modules:
                module.init_optimizer(kvstore, optimizer, optimizer_params, force_init)
            self.optimizer_initialized = True

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        self._require("forward", 2)
        batch = copy.copy(data_batch)
        for module in self._modules[:-1]:
            module.forward(batch, is_train=is_train)
            batch.data = module.get_outputs()
            named = zip(module.output_names, batch.data, strict=True)
            batch.provide_data = [DataDesc(name, it.shape, it.dtype) for name, it in named]
        self._modules[-1].forward(batch, is_train=is_train)

    def backward(self, out_grads: Any = None) -> None:
        self._require("backward", 2)
        for module in reversed(self._modules[1:]):
            module.backward(out_grads=out_grads)
            out_grads = module.get_input_grads()
        self._modules[0].backward(out_grads=out_grads)

    def update(self) -> None:
        for module in self._modules:
            module.update()

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        for module, link in zip(self._modules, self._links, strict=True):
            if link.take_labels:
                module.update_metric(eval_metric, labels, pre_sliced)

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        return list(self._modules[-1].get_outputs(merge_multi_context))

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        return list(self._modules[0].get_input_grads(merge_multi_context))

    def install_monitor(self, mon: Any) -> None:
        for module in self._modules:
            module.install_monitor(mon)
