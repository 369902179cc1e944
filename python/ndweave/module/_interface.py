"""The steps that every kind of module provides, from which `BaseModule` builds its loops."""

import logging
from collections.abc import Callable
from typing import Any, NoReturn

from .._core import NDArray
from ..base import MXNetError, _NotImplementedError
from ..initializer import Uniform
from ._checks import Shapes

Parameters = dict[str, NDArray]
# For a batch, the rows that it needs of each row-sparse parameter, by name.
RowIds = Callable[[Any], dict[str, NDArray]] | None
DEFAULT_INITIALIZER = Uniform(0.01)
DEFAULT_RATE = (("learning_rate", 0.01),)


class Steps:
    """A module is first bound to shapes, then given parameters, and then an optimiser."""

    def __init__(self, logger: Any = logging) -> None:
        self.logger = logger
        self.binded = self.params_initialized = self.optimizer_initialized = False
        self.for_training = self.inputs_need_grad = False
        self._symbol: Any = None
        self._total_exec_bytes = 0

    def _require(self, function: str, stages: int) -> None:
        """Raises unless the first `stages` of binding, parameters and the optimiser are done."""
        done = (self.binded, self.params_initialized, self.optimizer_initialized)[:stages]
        if not all(done):
            step = ("bind", "init_params", "init_optimizer")[done.index(False)]
            raise MXNetError(f"{function}: call `{step}` first")

    def _is_repeated(self, step: str, is_done: bool, is_forced: bool) -> bool:
        if is_done and not is_forced:
            self.logger.warning("%s has been called already, so this call is ignored", step)
        return is_done and not is_forced

    def _lacks(self, name: str) -> NoReturn:
        raise _NotImplementedError(f"{type(self).__name__} does not define `{name}`")

    @property
    def symbol(self) -> Any:
        """The symbol, if the module has one."""
        return self._symbol

    @property
    def data_names(self) -> Any:
        """The names of the inputs."""
        self._lacks("data_names")

    @property
    def output_names(self) -> Any:
        """The names of the outputs."""
        self._lacks("output_names")

    @property
    def data_shapes(self) -> Any:
        """The name and the shape of each input."""
        self._lacks("data_shapes")

    @property
    def label_shapes(self) -> Any:
        """The name and the shape of each label, or None."""
        self._lacks("label_shapes")

    @property
    def output_shapes(self) -> Any:
        """The name and the shape of each output."""
        self._lacks("output_shapes")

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
        """Makes arrays for these shapes, each a `DataDesc` or a pair of a name and a shape.

        A `shared_module` lends its parameters. `grad_req` is 'write', 'add' or 'null', for all
        the arguments or for each.
        """
        self._lacks("bind")

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Parameters | None = None,
        aux_params: Parameters | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        """Copies the given parameters. The initialiser fills any others, if `allow_missing`."""
        self._lacks("init_params")

    def get_params(self) -> tuple[Parameters, Parameters]:
        """Copies of the arguments and of the auxiliary states, which a later call overwrites."""
        self._lacks("get_params")

    def set_params(
        self,
        arg_params: Parameters | None,
        aux_params: Parameters | None,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        """Copies these values into the parameters. Any that are missing stay as they are."""
        self.init_params(
            initializer=None,
            arg_params=arg_params,
            aux_params=aux_params,
            allow_missing=allow_missing,
            force_init=force_init,
            allow_extra=allow_extra,
        )

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_RATE,
        force_init: bool = False,
    ) -> None:
        """Sets the optimiser, and the store that sums gradients: 'mpi' does so over processes.

        An optimiser that is given by name divides the gradients by the size of the whole batch.
        """
        self._lacks("init_optimizer")

    def prepare(self, data_batch: Any, sparse_row_id_fn: RowIds = None) -> None:
        """Gets ready for a batch, by fetching the rows of sparse parameters that it needs."""

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Computes the outputs, by default in the mode for which the module was bound."""
        self._lacks("forward")

    def backward(self, out_grads: Any = None) -> None:
        """Computes the gradients. Outputs that are losses need no `out_grads`."""
        self._lacks("backward")

    def update(self) -> None:
        """Makes one step of the optimiser with the last gradients."""
        self._lacks("update")

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Adds the last outputs to a metric. If `pre_sliced`, each device has a list of labels."""
        self._lacks("update_metric")

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        """The outputs, joined along the batch's axis or else each as a list by device."""
        self._lacks("get_outputs")

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        """The gradients of the inputs, as `get_outputs`. It needs `inputs_need_grad`."""
        self._lacks("get_input_grads")

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        """The arrays that `state_names` lists, as `get_outputs`."""
        return []

    def set_states(self, states: Any = None, value: float | None = None) -> None:
        """Copies `states`, in either form that `get_states` gives, or fills them with `value`."""
        if states or value:
            self._lacks("set_states")

    def install_monitor(self, mon: Any) -> None:
        """Has a `Monitor` watch the executors."""
        self._lacks("install_monitor")
