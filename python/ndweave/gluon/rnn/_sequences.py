"""Sequences as one array or as a list of steps, and the states that start them."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ... import ndarray, util
from ...base import _AssertionError
from .._dialects import in_dialect, is_np, namespace, operating, tensor_types


def _cells_state_info(cells: Iterable[Any], batch_size: int) -> list[Any]:
    return [info for cell in cells for info in cell.state_info(batch_size)]


def _cells_begin_state(cells: Iterable[Any], **kwargs: Any) -> list[Any]:
    return [state for cell in cells for state in cell.begin_state(**kwargs)]


def new_state(func: Callable[..., Any], name: str, options: Mapping[str, Any]) -> Any:
    """Calls a function such as `nd.zeros` or `sym.var` with a state's description."""
    options = dict(options)
    if ".symbol" not in getattr(func, "__module__", ""):
        options.pop("__layout__", None)
    elif util.is_np_shape() and "shape" in options:
        options["shape"] = tuple(extent or -1 for extent in options["shape"])
    state = func(name=name, **options)
    return in_dialect(state, True) if util.is_np_array() else state


def _get_begin_state(cell: Any, F: Any, begin_state: Any, inputs: Any, batch_size: int) -> Any:
    """The states that were given, or else zeros like the inputs."""
    if begin_state is not None:
        return begin_state
    first = inputs if isinstance(inputs, tensor_types) else inputs[0]
    like = {"ctx": first.context, "dtype": first.dtype} if F is ndarray else {}
    return in_dialect(cell.begin_state(func=F.zeros, batch_size=batch_size, **like), is_np(first))


def _format_sequence(
    length: int | None, inputs: Any, layout: str, merge: bool | None, in_layout: str | None = None
) -> tuple[Any, int, Any, int]:
    """The sequence merged, split or as it is; its axis of time; its `F`; and its batch's size."""
    axis, in_axis = layout.index("T"), (in_layout or layout).index("T")
    is_merged = isinstance(inputs, tensor_types)
    first = inputs if is_merged else inputs[0]
    call = functools.partial(operating, F := namespace(first))
    batch_size = 0
    if F is ndarray:
        batch_size = first.shape[(in_layout or layout).index("N") if is_merged else 0]
    if F is ndarray or not is_merged:
        steps = first.shape[in_axis] if is_merged else len(inputs)
        if length not in (None, steps):
            raise _AssertionError(f"unroll: `length` is {length}, but there are {steps} steps")
        length = steps
    if not is_merged:
        inputs = call("stack", *inputs, axis=axis) if merge else inputs
    elif merge is False:
        inputs = call("split", inputs, axis=in_axis, num_outputs=length, squeeze_axis=True)
    elif axis != in_axis:
        inputs = call("swapaxes", inputs, dim1=axis, dim2=in_axis)
    return inputs, axis, F, batch_size


def _mask_sequence_variable_length(
    F: Any, data: Any, length: int | None, valid_length: Any, time_axis: int, merge: bool | None
) -> Any:
    """The sequence with zeros past the end of each sample."""
    layout = "NT" if time_axis else "TN"
    merged, *_ = _format_sequence(length, data, layout, True)
    options = {"use_sequence_length": True, "axis": time_axis}
    masked = operating(F, "SequenceMask", merged, valid_length, **options)
    return _format_sequence(length, masked, layout, bool(merge))[0]


def _reverse_sequences(sequences: Any, unroll_step: int, valid_length: Any = None) -> list[Any]:
    """The steps in reverse. With lengths, each sample's padding stays at the end."""
    if valid_length is None:
        return list(reversed(sequences))
    merged, _, F, _ = _format_sequence(unroll_step, sequences, "TN", True)
    turned = operating(F, "SequenceReverse", merged, valid_length, use_sequence_length=True)
    return list(_format_sequence(unroll_step, turned, "TN", False)[0])
