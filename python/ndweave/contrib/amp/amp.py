"""Training in mixed precision: casts around the operators, and a scaled loss."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ... import ndarray as nd
from ... import npx, symbol
from ..._core import NDArray, Operator, dtype_name
from ...base import MXNetError, _TypeError
from ...symbol import Symbol
from ._conversion import (
    convert_bucketing_module,
    convert_hybrid_block,
    convert_model,
    convert_symbol,
)
from ._policy import (
    Conditions,
    Policy,
    list_conditional_fp32_ops,
    list_fp32_ops,
    list_lp16_fp32_ops,
    list_lp16_ops,
    low_dtype,
)
from .loss_scaler import LossScaler, gradients_of

__all__ = ["convert_bucketing_module", "convert_hybrid_block", "convert_model", "convert_symbol"]
__all__ += ["init", "init_trainer", "list_conditional_fp32_ops", "list_fp32_ops"]
__all__ += ["list_lp16_fp32_ops", "list_lp16_ops", "scale_loss", "unscale"]

_amp_initialized = False


def _cast(value: Any, dtype: str) -> Any:
    """Integers, float64 and sparse arrays stay as they are."""
    if not isinstance(value, NDArray) or value.stype != "default":
        return value
    name = dtype_name(value.dtype)
    is_cast = name != dtype and name in ("float16", "bfloat16", "float32")
    return value.astype(dtype) if is_cast else value


def _casting(function: Callable[..., Any], name: str, policy: Policy) -> Callable[..., Any]:
    keywords = list(inspect.signature(function).parameters) if name in policy.conditions else []

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if dtype := policy.dtype_of(name, dict(zip(keywords, args, strict=False)) | kwargs):
            args = tuple(_cast(it, dtype) for it in args)
            kwargs = {key: it if key == "out" else _cast(it, dtype) for key, it in kwargs.items()}
        return function(*args, **kwargs)

    return call


def _casting_symbols(apply: Callable[..., Symbol], policy: Policy) -> Callable[..., Symbol]:
    def call(name: str, hint: str, inputs: Any, attributes: dict[str, Any], *rest: Any) -> Symbol:
        # The plain node comes first, since it makes the variables of any weights that are left out.
        node = apply(name, hint, inputs, dict(attributes), *rest)
        if not (dtype := policy.dtype_of(name, attributes)) or node[0].get_children() is None:
            return node
        children: Any = node[0].get_children()
        casts = [(None, symbol.amp_cast(it, dtype)) for it in children]
        options = {key: it for key, it in attributes.items() if not isinstance(it, Symbol)}
        return apply(name, hint, casts, options | {"name": node[0].name}, *rest)

    return call


def init(
    target_dtype: Any = "float16",
    target_precision_ops: Sequence[str] | None = None,
    conditional_fp32_ops: Conditions | None = None,
    fp32_ops: Sequence[str] | None = None,
) -> None:
    """From now on, the listed operators of `nd`, `sym` and `npx` cast their inputs.

    Call it before building a model. It lasts for the process, and a second call does nothing.

        amp.init()
        amp.init_trainer(trainer)
        with autograd.record(), amp.scale_loss(loss(net(x), y), trainer) as scaled:
            scaled.backward()
        trainer.step(len(x))
    """
    global _amp_initialized
    if _amp_initialized:
        return
    policy = Policy(
        low_dtype("init", target_dtype), target_precision_ops, fp32_ops, conditional_fp32_ops
    )
    listed = {*policy.low, *policy.full, *policy.conditions}
    for owner in (nd, nd.op, nd.contrib, nd._internal, npx, NDArray):
        for key, function in list(vars(owner).items()):
            operator = inspect.unwrap(function) if inspect.isfunction(function) else function
            if isinstance(operator, Operator) and operator.__name__ in listed:
                setattr(owner, key, _casting(function, operator.__name__, policy))
    vars(symbol.symbol)["apply"] = _casting_symbols(symbol.symbol.apply, policy)
    _amp_initialized = True


def init_trainer(optimizer_or_trainer: Any) -> None:
    """Gives a Gluon `Trainer` a `LossScaler`, and has it skip any step whose gradients overflow."""
    trainer = optimizer_or_trainer
    if not _amp_initialized:
        raise MXNetError("init_trainer: call `amp.init` first")
    if not hasattr(trainer, "_scale"):
        raise _TypeError(f"init_trainer: expected a gluon.Trainer, not {type(trainer).__name__}")
    trainer._amp_loss_scaler, trainer._amp_original_scale = LossScaler(), trainer._scale


def _scaler(function: str, trainer: Any) -> LossScaler:
    if not isinstance(scaler := getattr(trainer, "_amp_loss_scaler", None), LossScaler):
        raise MXNetError(f"{function}: call `amp.init_trainer` on the trainer first")
    return scaler


@contextlib.contextmanager
def scale_loss(loss: Any, optimizer_or_trainer: Any) -> Iterator[Any]:
    """Gives the loss, or each in a list, times a factor that the trainer's next step divides by."""
    factor = _scaler("scale_loss", optimizer_or_trainer).loss_scale
    optimizer_or_trainer._scale = optimizer_or_trainer._amp_original_scale / factor
    # The factor itself is beyond the range of float16.
    if isinstance(loss, list | tuple):
        yield [_cast(it, "float32") * factor for it in loss]
    else:
        yield _cast(loss, "float32") * factor


def unscale(optimizer_or_trainer: Any) -> None:
    """Divides the gradients by the factor now, so that they can be clipped before the step."""
    trainer = optimizer_or_trainer
    _scaler("unscale", trainer)
    for gradient in gradients_of(trainer._params):
        gradient *= trainer._scale
    trainer._scale = 1.0
