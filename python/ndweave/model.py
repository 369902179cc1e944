"""Saved models: a symbol in `PREFIX-symbol.json`, and its parameters in `PREFIX-0000.params`."""

import logging
import os
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from . import _core, _listing, _missing, ndarray
from . import symbol as symbols
from ._core import NDArray
from .base import _TypeError, _ValueError
from .context import Context, cpu
from .executor_manager import _create_kvstore as _create_kvstore
from .executor_manager import _initialize_kvstore as _initialize_kvstore
from .executor_manager import _update_params as _update_params
from .executor_manager import _update_params_on_kvstore as _update_params_on_kvstore
from .ndarray._files import _path
from .symbol import Symbol

__all__ = ["BatchEndParam", "Predictor", "load_checkpoint", "load_params", "save_checkpoint"]

_Prefix = str | os.PathLike[str]
_Parameters = dict[str, NDArray]


class BatchEndParam(NamedTuple):
    """What a callback gets after a batch. `locals` has the variables of the loop that calls it."""

    epoch: int
    nbatch: int
    eval_metric: Any
    locals: Any


def _marked(arguments: Mapping[str, NDArray], states: Mapping[str, NDArray] | None) -> _Parameters:
    kinds = {"arg": arguments, "aux": states or {}}
    marked = {f"{kind}:{name}": it for kind, arrays in kinds.items() for name, it in arrays.items()}
    return {name: array.as_in_context(cpu()) for name, array in marked.items()}


def _parameters_path(function: str, prefix: _Prefix, epoch: int) -> str:
    if not hasattr(epoch, "__index__") or epoch < 0:
        raise _ValueError(f"{function}: `epoch` must be an integer from 0, not {epoch!r}")
    return f"{_path(function, prefix)}-{epoch:04d}.params"


def save_checkpoint(
    prefix: _Prefix,
    epoch: int,
    symbol: Symbol | None,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray],
    remove_amp_cast: bool = True,
) -> None:
    """Saves the parameters, and the symbol unless it is None, at a path or a URL.

    However the save ends, the new parameters are never left beside another model's symbol.

    >>> net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1, no_bias=True, name="fc")
    >>> mx.model.save_checkpoint("net", 3, net, {"fc_weight": nd.ones((1, 2))}, {})
    >>> symbol, arguments, states = mx.model.load_checkpoint("net", 3)
    >>> symbol.name, list(arguments), states
    ('fc', ['fc_weight'], {})
    """
    on_host = _marked(arg_params, aux_params)
    path = _parameters_path("save_checkpoint", prefix, epoch)
    if symbol is None:
        ndarray.save(path, on_host)
    else:
        paths = [f"{_path('save_checkpoint', prefix)}-symbol.json", path]
        json = symbol.tojson(remove_amp_cast)
        _core.save_checkpoint(paths, json, list(on_host.values()), list(on_host))
    # `logging.info` would give the root logger a handler, which a later `basicConfig` then keeps.
    logging.getLogger().info('Saved checkpoint to "%s"', path)


def load_params(prefix: _Prefix, epoch: int) -> tuple[_Parameters, _Parameters]:
    """The arguments and the auxiliary states of a checkpoint."""
    return _load_marked(_parameters_path("load_params", prefix, epoch))


def _load_marked(path: _Prefix) -> tuple[_Parameters, _Parameters]:
    saved = ndarray.load(path) or {}
    if not isinstance(saved, dict) or not all(name[:4] in ("arg:", "aux:") for name in saved):
        raise _ValueError(f"load_params: the names in {path} lack 'arg:' or 'aux:'; use nd.load")
    arguments, states = (
        {name[4:]: array for name, array in saved.items() if name[:4] == kind}
        for kind in ("arg:", "aux:")
    )
    return arguments, states


def load_checkpoint(prefix: _Prefix, epoch: int) -> tuple[Symbol, _Parameters, _Parameters]:
    """The symbol, the arguments and the auxiliary states. See `save_checkpoint`."""
    symbol = symbols.load(f"{_path('load_checkpoint', prefix)}-symbol.json")
    return symbol, *load_params(prefix, epoch)


class Predictor:
    """A checkpoint, loaded for inference. It takes any batch size, and threads may share it.

    Whatever depends on the parameters alone is computed once, and a `BatchNorm` that follows a
    convolution or a dense layer is folded into its weights. The labels of a loss are not needed.

    >>> net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1, no_bias=True, name="fc")
    >>> mx.model.save_checkpoint("net", 0, net, {"fc_weight": nd.array([[1, 10]])}, {})
    >>> model = mx.Predictor("net")
    >>> model.inputs, model.outputs, model(np.array([[2, 3]])).tolist()
    (['data'], ['fc_output'], [[32.0]])
    >>> mx.Predictor.from_symbol(net, {"fc_weight": nd.ones((1, 2))})(data=[[2, 3]]).tolist()
    [[5.0]]
    """

    def __init__(self, prefix: _Prefix, epoch: int = 0, ctx: Context | None = None) -> None:
        _parameters_path("Predictor", prefix, epoch)
        self._model = _core.Model.load(_path("Predictor", prefix), epoch, ctx)

    @classmethod
    def from_symbol(
        cls, symbol: Symbol, params: Mapping[str, NDArray], ctx: Context | None = None
    ) -> Self:
        """From a symbol and copies of its arguments and auxiliary states, by name."""
        predictor = cls.__new__(cls)
        predictor._model = _core.Model(symbol._graph, dict(params), ctx)
        return predictor

    @property
    def inputs(self) -> list[str]:
        """The names of the variables that have no parameter."""
        return self._model.inputs()

    @property
    def outputs(self) -> list[str]:
        """The names of the outputs."""
        return self._model.outputs()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """The output, or a list if there are several, from the inputs in order or by name."""
        names = self.inputs
        if len(args) > len(names) or kwargs.keys() != set(names[len(args) :]):
            given = f"{len(args)} in order" + "".join(f" and {name!r}" for name in kwargs)
            raise _TypeError(f"predict: the model has the inputs {names}, and was given {given}")
        inputs = [*args, *(kwargs[name] for name in names[len(args) :])]
        arrays = [
            it if isinstance(it, NDArray) else ndarray.array(it, dtype=getattr(it, "dtype", None))
            for it in inputs
        ]
        outputs = self._model.predict(arrays)
        return outputs[0] if len(outputs) == 1 else outputs


_listing.hide_imports(__name__)
_missing.explain(__name__)
