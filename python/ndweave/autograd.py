"""Gradients, by recording what is computed and going through it backwards.

>>> w = nd.array([1, 2, 3])
>>> w.attach_grad()
>>> with mx.autograd.record():
...     loss = (w * w).sum()
>>> loss.backward()
>>> w.grad.tolist()
[2.0, 4.0, 6.0]

Views, indexing and writes are differentiated like any other operator. Recording is per thread.
"""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from . import _core
from ._core import NDArray
from ._differentiation import value_and_grad
from .base import _TypeError, _ValueError

if TYPE_CHECKING:
    from .symbol import Symbol

__all__ = [
    "Function",
    "backward",
    "get_symbol",
    "grad",
    "is_recording",
    "is_training",
    "mark_variables",
    "pause",
    "predict_mode",
    "record",
    "set_recording",
    "set_training",
    "train_mode",
    "value_and_grad",
]

_Arrays = NDArray | Iterable[NDArray]
_HeadGrads = NDArray | Iterable[NDArray | None] | None


def is_recording() -> bool:
    """Whether this thread records its operators.

    >>> mx.autograd.is_recording()
    False
    """
    return _core.is_recording()


def is_training() -> bool:
    """Whether operators such as Dropout and BatchNorm behave as in training on this thread.

    >>> mx.autograd.is_training()
    False
    """
    return _core.is_training()


def set_recording(is_recording: bool) -> bool:
    """Switches recording on or off for this thread, and returns the setting before.

    >>> mx.autograd.set_recording(True), mx.autograd.set_recording(False)
    (False, True)
    """
    return _core.set_recording(is_recording)


def set_training(train_mode: bool) -> bool:
    """Switches training on or off for this thread, and returns the setting before.

    >>> mx.autograd.set_training(True), mx.autograd.set_training(False)
    (False, True)
    """
    return _core.set_training(train_mode)


class _Scope(AbstractContextManager[None]):
    """Sets the two switches for a block. None leaves recording alone."""

    def __init__(self, recording: bool | None, training: bool) -> None:
        self._recording, self._training = recording, training
        self._before: list[tuple[bool, bool]] = []

    def __enter__(self) -> None:
        recording = _core.is_recording() if self._recording is None else self._recording
        training = _core.set_training(self._training)
        self._before.append((_core.set_recording(recording), training))

    def __exit__(self, *exception: object) -> None:
        recording, training = self._before.pop()
        _core.set_training(training)
        if self._recording is not None:
            _core.set_recording(recording)


def record(train_mode: bool = True) -> AbstractContextManager[None]:
    """A block whose operators are recorded, for `backward` or `grad`.

    >>> with mx.autograd.record():
    ...     mx.autograd.is_recording(), mx.autograd.is_training()
    (True, True)
    """
    return _Scope(True, train_mode)


def pause(train_mode: bool = False) -> AbstractContextManager[None]:
    """A block whose operators are not recorded, so that what it computes is a constant.

    >>> with mx.autograd.record(), mx.autograd.pause():
    ...     mx.autograd.is_recording(), mx.autograd.is_training()
    (False, False)
    """
    return _Scope(False, train_mode)


def train_mode() -> AbstractContextManager[None]:
    """A block whose operators behave as in training, recorded or not.

    >>> with mx.autograd.train_mode():
    ...     mx.autograd.is_recording(), mx.autograd.is_training()
    (False, True)
    """
    return _Scope(None, True)


def predict_mode() -> AbstractContextManager[None]:
    """A block whose operators behave as in inference, recorded or not.

    >>> with mx.autograd.record(), mx.autograd.predict_mode():
    ...     mx.autograd.is_recording(), mx.autograd.is_training()
    (True, False)
    """
    return _Scope(None, False)


def _listed(operator: str, name: str, given: Any, *, allows_none: bool = False) -> list[Any]:
    if isinstance(given, NDArray):
        return [given]
    is_several = isinstance(given, Iterable) and not hasattr(given, "shape")
    items = list(given) if is_several else [given]
    for item in items:
        if not (isinstance(item, NDArray) or (allows_none and item is None)):
            raise _TypeError(
                f"{operator}: {name} must be an NDArray or a list of them, "
                f"not {type(item).__name__}; convert it with nd.array"
            )
    return items


def _check_paired(operator: str, **lists: Sequence[Any]) -> None:
    if len(set(map(len, lists.values()))) > 1:
        lengths = ", ".join(f"{len(items)} in `{name}`" for name, items in lists.items())
        raise _ValueError(f"{operator}: the lists must be equally long, but there are {lengths}")


def _heads(
    operator: str, heads: _Arrays, head_grads: _HeadGrads
) -> list[tuple[NDArray, NDArray | None]]:
    arrays = _listed(operator, "`heads`", heads)
    if head_grads is None:
        return [(head, None) for head in arrays]
    gradients = _listed(operator, "the gradient of a head", head_grads, allows_none=True)
    _check_paired(operator, heads=arrays, head_grads=gradients)
    return list(zip(arrays, gradients, strict=True))


def mark_variables(
    variables: _Arrays, gradients: _Arrays, grad_reqs: str | Iterable[str] = "write"
) -> None:
    """As `NDArray.attach_grad`, with arrays of one's own to receive the gradients.

    >>> x, total = nd.ones(2), nd.full(2, 10)
    >>> mx.autograd.mark_variables(x, total, "add")
    >>> with mx.autograd.record():
    ...     y = 3 * x
    >>> y.backward()
    >>> total.tolist()
    [13.0, 13.0]
    """
    name = "mark_variables"
    variables = _listed(name, "`variables`", variables)
    gradients = _listed(name, "`gradients`", gradients)
    is_one = isinstance(grad_reqs, str) or not isinstance(grad_reqs, Iterable)
    requests: list[Any] = [grad_reqs] * len(variables) if is_one else list(grad_reqs)
    _check_paired(name, variables=variables, gradients=gradients, grad_reqs=requests)
    for variable, gradient, request in zip(variables, gradients, requests, strict=True):
        _core.mark_variable(variable, gradient, request)


def backward(
    heads: _Arrays,
    head_grads: _HeadGrads = None,
    retain_graph: bool = False,
    train_mode: bool = True,
) -> None:
    """Writes the gradient of the heads to the `grad` of every variable that they depend on.

    A head without a gradient of its own counts as its sum. The pass frees the tape, unless
    `retain_graph`. `train_mode` is what `is_training` says during the pass; operators go by the
    mode in which they were recorded.

    >>> x = nd.array([1, 2])
    >>> x.attach_grad()
    >>> with mx.autograd.record():
    ...     y, z = x * x, 2 * x
    >>> mx.autograd.backward([y, z], [None, nd.array([10, 20])])
    >>> x.grad.tolist()
    [22.0, 44.0]
    """
    _core.backward(_heads("backward", heads, head_grads), bool(retain_graph), bool(train_mode))


def grad(
    heads: _Arrays,
    variables: _Arrays,
    head_grads: _HeadGrads = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    train_mode: bool = True,
) -> list[NDArray]:
    """As `backward`, but returns a list with the gradient of each variable, and writes nothing.

    With `create_graph` the pass is recorded, so that the gradients can be differentiated, and the
    tape is kept unless `retain_graph` is False.

    >>> x = nd.array([2])
    >>> x.attach_grad()
    >>> with mx.autograd.record():
    ...     [slope] = mx.autograd.grad(x**3, x, create_graph=True)
    >>> [curvature] = mx.autograd.grad(slope, x)
    >>> slope.item(), curvature.item()
    (12.0, 12.0)
    """
    variables = _listed("grad", "`variables`", variables)
    gradients = _core.grad(
        _heads("grad", heads, head_grads),
        variables,
        bool(create_graph if retain_graph is None else retain_graph),
        bool(create_graph),
        bool(train_mode),
    )
    return _in_dialects(gradients, _dialects(variables))


def _dialects(arrays: Iterable[Any]) -> list[bool]:
    """Which of the arrays are those of `np`."""
    return [isinstance(array, _core.np.ndarray) for array in arrays]


def _in_dialects(arrays: list[NDArray], are_np: list[bool]) -> list[NDArray]:
    pairs = zip(arrays, are_np, strict=True)
    return [it.as_np_ndarray() if is_np and it.stype == "default" else it for it, is_np in pairs]


def get_symbol(
    x: NDArray | Sequence[NDArray], inputs: Mapping[str, NDArray] | None = None
) -> "Symbol":
    """The recorded computation of `x`. Its inputs are the variables and the other arrays it read.

    `inputs` gives names to some of those, and the rest are `var0`, `var1` and so on. A symbol of
    `np` calls takes only the shapes and dtypes that were recorded.

    >>> x = nd.array([2])
    >>> x.attach_grad()
    >>> with mx.autograd.record():
    ...     y = nd.exp(x) * x
    >>> mx.autograd.get_symbol(y).eval(var0=nd.array([0, 0]))[0].tolist()
    [0.0, 0.0]
    """
    from .symbol import Symbol

    named = dict(inputs or {})
    if named:
        _listed("get_symbol", "`inputs`", list(named.values()))
    return Symbol(_core.Graph.recorded(_listed("get_symbol", "`x`", x), named))


def _again(function: "Function", inputs: Sequence[Any]) -> Callable[[list[Any]], list[NDArray]]:
    """What a symbol runs for a recorded call: a copy of `function`, on other arrays."""
    dialects = _dialects(_arrays_among(inputs))
    others = {at: item for at, item in enumerate(inputs) if not isinstance(item, NDArray)}

    def call(arrays: list[Any]) -> list[NDArray]:
        arguments = _in_dialects(arrays, dialects)
        for at, item in others.items():
            arguments.insert(at, item)
        fresh = copy.copy(function)
        fresh._used = False
        return _listed(type(fresh).__name__, "what `forward` returns", fresh(*arguments))

    return call


class Function:
    """An operator with a gradient of one's own. Each instance can be called once.

    >>> class Quantise(mx.autograd.Function):
    ...     def forward(self, x):
    ...         self.save_for_backward(x)
    ...         return x.round()
    ...
    ...     def backward(self, dy):
    ...         (x,) = self.saved_tensors
    ...         return dy * (x.abs() <= 1)
    >>> x = nd.array([0.4, 2.6])
    >>> x.attach_grad()
    >>> with mx.autograd.record():
    ...     y = Quantise()(x)
    >>> y.backward()
    >>> y.tolist(), x.grad.tolist()
    ([0.0, 3.0], [1.0, 0.0])
    """

    saved_tensors: tuple[Any, ...] = ()
    _used = False

    def __init__(self) -> None:
        pass

    def forward(self, *inputs: Any) -> Any:
        """Computes one array, or a tuple of them. It is not recorded."""
        raise NotImplementedError(f"{type(self).__name__} must define `forward`")

    def backward(self, *output_grads: Any) -> Any:
        """From the gradient of each output, that of each input array, or None for zero."""
        raise NotImplementedError(f"{type(self).__name__} must define `backward`")

    def save_for_backward(self, *args: Any) -> None:
        """Gives `backward` these as `saved_tensors`. Later writes to the arrays do not reach it."""
        self.saved_tensors = args

    def __call__(self, *inputs: Any) -> Any:
        name = type(self).__name__
        if self._used:
            raise _ValueError(f"{name}: an instance can be called only once; make another")
        self._used = True
        with _Scope(False, is_training()):
            result = self.forward(*inputs)
        if not is_recording():
            return result

        # The tape keeps the arrays, and this keeps whatever else was saved.
        saved = _arrays_among(self.saved_tensors)
        others = {
            at: item for at, item in enumerate(self.saved_tensors) if not isinstance(item, NDArray)
        }
        self.saved_tensors = ()
        outputs = _listed(name, "what `forward` returns", result)
        of_outputs, of_saved = _dialects(outputs), _dialects(saved)

        def differentiate(gradients: list[NDArray], kept: list[Any]) -> list[NDArray | None]:
            gradients, kept = _in_dialects(gradients, of_outputs), _in_dialects(kept, of_saved)
            for at, item in others.items():
                kept.insert(at, item)
            self.saved_tensors = tuple(kept)
            try:
                returned = self.backward(*gradients)
            finally:
                self.saved_tensors = ()
            return _listed(name, "what `backward` returns", returned, allows_none=True)

        arrays = _arrays_among(inputs)
        outputs = _core.record_function(arrays, outputs, saved, differentiate, _again(self, inputs))
        outputs = _in_dialects(outputs, of_outputs)
        if isinstance(result, NDArray):
            return outputs[0]
        return outputs if isinstance(result, list) else tuple(outputs)


def _arrays_among(items: Iterable[Any]) -> list[NDArray]:
    return [item for item in items if isinstance(item, NDArray)]
