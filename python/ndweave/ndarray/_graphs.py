"""`CachedOp` and `Custom`, which call a symbol or an operator written in Python on arrays."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .. import _core, operator
from .._core import NDArray
from ..base import _TypeError, _ValueError
from ..context import Context

if TYPE_CHECKING:
    from ..symbol import Symbol

__all__ = ["CachedOp", "Custom"]


def _checked(function: str, inputs: tuple[Any, ...]) -> list[NDArray]:
    for given in inputs:
        if not isinstance(given, NDArray):
            raise _TypeError(f"{function}: an input must be an NDArray, not {type(given).__name__}")
    return list(inputs)


def _deliver(function: str, results: list[NDArray], out: Any) -> Any:
    if out is None:
        return results[0] if len(results) == 1 else results
    targets = [out] if isinstance(out, NDArray) else list(out)
    if [it.shape for it in _checked(function, tuple(targets))] != [it.shape for it in results]:
        raise _ValueError(f"{function}: `out` must have the shapes {[it.shape for it in results]}")
    for result, target in zip(results, targets, strict=True):
        result.copyto(target)
    return out


class CachedOp:
    """A symbol that is called like an operator, with an array for each of its `list_inputs`.

    It is recorded as its operators would be. MXNet's `flags` are accepted, and none is needed.

    >>> x = mx.sym.var("x")
    >>> nd.CachedOp(x * x + 1)(nd.array([2, 3])).tolist()
    [5.0, 10.0]
    """

    def __init__(self, sym: "Symbol", flags: object = ()) -> None:
        if not isinstance(graph := getattr(sym, "_graph", None), _core.Graph):
            raise _TypeError(f"CachedOp: expected a Symbol, not {type(sym).__name__}")
        self._plan = _core.Plan(graph)
        self._gives_np_arrays = sym._is_np
        self._monitor: _core._Monitor | None = None

    def __call__(self, *args: NDArray, out: Any = None, default_ctx: Context | None = None) -> Any:
        results = self._plan.call(_checked("CachedOp", args), default_ctx, self._monitor)
        if self._gives_np_arrays:
            results = [result.as_np_ndarray() for result in results]
        return _deliver("CachedOp", results, out)

    def _register_op_hook(
        self, callback: Callable[[str, str, NDArray], object], monitor_all: bool = False
    ) -> None:
        """As `Executor.set_monitor_callback`, with the name of the operator between the two."""
        self._monitor = callback, bool(monitor_all)


def Custom(*data: NDArray, out: Any = None, name: str | None = None, **kwargs: Any) -> Any:
    """The operator that is registered as `op_type`. See `ndweave.operator` for an example."""
    named = {key: kwargs.pop(key) for key in list(kwargs) if isinstance(kwargs[key], NDArray)}
    texts: dict[str, Any] = {key: str(value) for key, value in kwargs.items()}
    if named and (kind := operator._registered.get(texts.get("op_type", ""))):
        prop = kind(**{key: text for key, text in texts.items() if key != "op_type"})
        names = [*prop.list_arguments(), *prop.list_auxiliary_states()][len(data) :]
        if named.keys() != set(names):
            raise _TypeError(f"Custom: expected the arrays {names}, not {list(named)}")
        named = {key: named[key] for key in names}
    inputs = _checked("Custom", (*data, *named.values()))
    return _deliver("Custom", _core.call_custom(inputs, texts), out)
