"""The fallback to NumPy, for calls that ndweave does not implement.

NumPy computes on views of our arrays' memory. Its results are wrapped as our arrays without a copy,
if ndweave has their dtypes.
"""

import operator
import re
import sys
from collections.abc import Callable
from typing import Any

import numpy

from .._core import NDArray
from ..base import _TypeError
from ..context import Context, cpu, current_context
from . import _native
from ._dtypes import bfloat16
from ._native import function, ndarray, scalar, ufunc

_CONTAINERS = (list, tuple, dict)
_OURS = (NDArray, ufunc)
_MAX_DEPTH = 66  # NumPy's 64 axes, and the two containers that hold a call's arguments
# These functions and operators have no gradient to lose, so NumPy may take recorded operands.
_NOT_DIFFERENTIABLE = (
    r"(nan)?arg\w+|array(2string|_equal|_equiv|_repr|_str)|assert_\w+|(empty|ones|zeros)_like"
    r"|(not_)?equal|(greater|less)(_equal)?|eq|ne|[gl][et]|is\w+|allclose|save\w*|to(bytes|file)"
    r"|dumps?|(may_share|shares)_memory"
)
OPERATORS = {
    "add": "add",
    "subtract": "sub",
    "multiply": "mul",
    "divide": "truediv",
    "floor_divide": "floordiv",
    "remainder": "mod",
    "power": "pow",
    "matmul": "matmul",
    "bitwise_and": "and",
    "bitwise_or": "or",
    "bitwise_xor": "xor",
    "left_shift": "lshift",
    "right_shift": "rshift",
    "equal": "eq",
    "not_equal": "ne",
    "less": "lt",
    "less_equal": "le",
    "greater": "gt",
    "greater_equal": "ge",
}
"""The name of Python's operator for a ufunc."""


def tree_map(convert: Callable[[Any], Any], value: Any, path: tuple[int, ...] = ()) -> Any:
    """With `convert` applied to our arrays and ufuncs, inside lists, tuples and dicts too.

    A container in which nothing changes is given back as it is.
    """
    if not isinstance(value, _CONTAINERS):
        return convert(value) if isinstance(value, _OURS) else value
    items = value.values() if isinstance(value, dict) else value
    is_flat = not any(issubclass(it, _CONTAINERS + _OURS) for it in {*map(type, items)})
    if is_flat or id(value) in path or len(path) > _MAX_DEPTH:
        return value
    changed = [tree_map(convert, it, (*path, id(value))) for it in items]
    if all(map(operator.is_, changed, items)):
        return value
    if isinstance(value, dict):
        return dict(zip(value, changed, strict=True))
    return getattr(type(value), "_make", type(value))(changed)


def arrays_in(value: Any) -> list[NDArray]:
    found: list[Any] = []

    def note(item: Any) -> Any:
        found.append(item)
        return item

    tree_map(note, value)
    return [it for it in found if isinstance(it, NDArray)]


def are_recorded(arrays: list[NDArray]) -> bool:
    return any(map(_native.is_recorded, arrays))


def is_shareable(array: NDArray) -> bool:
    is_dense_on_host = array.context.device_type != "gpu" and array.stype == "default"
    return is_dense_on_host and array.dtype != bfloat16


def needs_ndweave(*args: Any, device: Any = None, ctx: Any = None, **options: Any) -> bool:
    """Whether a call has a gradient, a device, a dtype or a dialect that NumPy lacks.

    It is the `only_if` condition of functions that NumPy computes faster, or more completely.
    """
    if device is ctx is None and _native.is_plain_call(args, options):
        return False
    arrays = arrays_in((args, options))
    if _native.is_mxnet_dialect() or are_recorded(arrays) or not all(map(is_shareable, arrays)):
        return True
    is_placed = bool(device or ctx) or current_context().device_type == "gpu"
    return is_placed or str(options.get("dtype")) in ("bfloat16", str(bfloat16))


class _Exports:
    """NumPy's arrays for the arrays of one call: views where that is possible, and else copies."""

    def __init__(self) -> None:
        self._by_id: dict[int, Any] = {}
        self._copies: list[tuple[NDArray, Any, bytes]] = []
        self.originals: dict[int, Any] = {}

    def __call__(self, given: Any) -> Any:
        if isinstance(given, ufunc):
            return given._numpy
        if id(given) not in self._by_id:
            values = numpy.asarray(given.detach())
            if isinstance(given, scalar):
                return values[()]
            if not is_shareable(given):
                values.flags.writeable = given.writable
                self._copies.append((given, values, values.tobytes()))
            self._by_id[id(given)], self.originals[id(values)] = values, given
        return self._by_id[id(given)]

    def write_back(self) -> None:
        for array, values, before in self._copies:
            if values.tobytes() != before:
                array[...] = values


def _returns_ndweave_array(kind: type) -> bool:
    """Whether a class's `__array__` was written for `ndweave.np`, and NumPy would call it."""
    scope = getattr(getattr(kind, "__array__", None), "__globals__", None)
    if scope is None or any(hasattr(kind, f"__array_{it}__") for it in ("ufunc", "function")):
        return False
    np = sys.modules[__package__]
    return any(it is np or type(it) is function for it in scope.values())


def _as_array(given: Any) -> Any:
    """NumPy refuses an `__array__` that gives one of our arrays, so that is called here."""
    return given.__array__() if _returns_ndweave_array(type(given)) else given


def name_of(theirs: Any, args: Any) -> str:
    """The name of a call in traces and errors."""
    name = str(getattr(theirs, "__name__", type(theirs).__name__))
    if getattr(theirs, "__objclass__", None) is not numpy.ufunc:
        return name
    return str(args[0].__name__) + ("" if name == "__call__" else f".{name}")


def _with_device(theirs: Any, options: Any) -> tuple[dict[str, Any], Any]:
    """The options that NumPy knows, and the device that the others ask for."""
    if theirs is None:
        raise _TypeError(
            f"ndweave lacks these arguments, and NumPy {numpy.__version__} the function"
        )
    options = dict(options or {})
    device, ctx = options.pop("device", None), options.pop("ctx", None)
    return options, device or ctx


def call(theirs: Any, args: Any, options: Any = None, *, wraps_results: bool = True) -> Any:
    """NumPy's result. With `wraps_results`, its arrays are ours, on the device of the operands."""
    if wraps_results and (plain := _native.call_plainly(theirs, tuple(args), options or None)):
        return plain[0]
    options, device = _with_device(theirs, options)
    args = tuple(map(_as_array, args))
    name, arrays, exports = name_of(theirs, args), arrays_in((args, options)), _Exports()
    if are_recorded(arrays) and not re.fullmatch(_NOT_DIFFERENTIABLE, name):
        raise _TypeError(
            f"{name}: only NumPy takes this call, and no gradient passes through NumPy; use "
            "differentiable functions on plain arrays, `real` or `abs`, or `detach` the arrays"
        )
    outs = out if isinstance(out := options.get("out"), tuple) else ()
    known = {id(it): it for it in (*args, *options.values(), *outs)}
    args, options = tree_map(exports, (args, options))
    known |= exports.originals
    if wraps_results:
        result = _native.call_numpy(name, theirs, args, options, known)
    else:
        result = theirs(*args, **options)
        result = known.get(id(result), result)
    exports.write_back()
    home = device or (arrays[0].context if arrays else current_context())
    return _to_result_device(result, home, known) if wraps_results else result


def _to_result_device(result: Any, device: Context | str, known: dict[int, Any]) -> Any:
    if isinstance(result, numpy.generic) and _native.is_dtype(result.dtype):
        # MXNet's dialect has no scalars.
        result = _native.as_np(result) if _native.is_mxnet_dialect() else result
    if device in (cpu(), "cpu"):
        return result
    given = {*map(id, known.values())}
    return tree_map(lambda it: it if id(it) in given else _native.to_device(it, device), result)


def call_or_check(theirs: Any, args: Any, options: Any = None) -> Any:
    """Gives NumPy a call that ndweave implements, because `errstate` traps floating-point errors.

    If the call `needs_ndweave`, NumPy runs it on copies just to raise any error. This then returns
    `NotImplemented`, and the caller computes the result.
    """
    if theirs is None:
        return NotImplemented
    if not needs_ndweave(*args, **options or {}):
        return call(theirs, args, options)
    options = _with_device(theirs, options)[0]
    copies = tree_map(
        lambda it: it._numpy if isinstance(it, ufunc) else it.asnumpy(), (args, options)
    )
    theirs(*copies[0], **copies[1])
    return NotImplemented


def operate(name: str, operands: list[Any], is_in_place: bool, is_taken: bool) -> Any:
    """Applies a Python operator through NumPy, given the name of its ufunc.

    `is_taken` says that ndweave accepts the operands, and falls back only because of `errstate`.
    """
    theirs = getattr(operator, f"__{'i' * is_in_place}{OPERATORS[name]}__")
    if is_taken:
        return call_or_check(theirs, operands)
    other = next((it for it in operands if not isinstance(it, NDArray)), None)
    is_known = isinstance(other, numpy.ndarray | numpy.generic | int | complex | str | list | tuple)
    if not (is_known or is_in_place or other is None):
        # The other operand's reflected operator may keep a gradient or a device that NumPy loses.
        declines = getattr(type(other), "__array_ufunc__", True) is None
        if declines or needs_ndweave(*operands):
            return NotImplemented
    return call(theirs, operands)


def assign(array: ndarray, key: Any, value: Any) -> None:
    call(operator.setitem, (array, key, value))
