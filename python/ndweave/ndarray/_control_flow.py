"""Loops and branches on arrays. They run at once, and `mx.sym.contrib` has their symbolic forms."""

from collections.abc import Callable
from typing import Any

from .._control_flow import Nesting, as_list, check_states, check_while_loop, flatten, nest, pair
from .._core import NDArray
from .._table import OPERATORS
from ..base import _ValueError


def _stacked(function: str, steps: list[tuple[list[NDArray], Nesting]], length: int) -> Any:
    """Each result of the steps as one array of `length` rows. Any beyond the steps are zeros."""
    if not steps:
        return []
    if len({len(results) for results, _ in steps}) > 1:
        raise _ValueError(f"{function}: every step must give the same number of results")
    arrays = []
    for at, rows in enumerate(zip(*(results for results, _ in steps), strict=True)):
        if len(shapes := {row.shape for row in rows}) > 1:
            raise _ValueError(f"{function}: result {at} must keep one shape, but has {shapes}")
        array: Any = OPERATORS["stack"](*rows)
        if missing := length - len(rows):
            rest = OPERATORS["_zeros"]((missing, *rows[0].shape), array.context, array.dtype)
            array = OPERATORS["concat"](array, rest, dim=0)
        arrays.append(array if type(rows[0]) is type(array) else array.as_np_ndarray())
    return nest(iter(arrays), steps[-1][1])


def foreach(body: Callable[[Any, Any], Any], data: Any, init_states: Any) -> tuple[Any, Any]:
    """Calls `body(row, states)` for each row of `data`. It returns results and the next states.

    Gives the results of all the steps, stacked along a new first axis, and the last states. The
    data, the results and the states may each be one array or lists of them.

    >>> sums, total = nd.contrib.foreach(lambda x, s: (x + s, x + s), nd.ones((3, 1)), nd.zeros(1))
    >>> sums.tolist(), total.tolist()
    ([[1.0], [2.0], [3.0]], [3.0])
    """
    arrays, nesting = flatten("foreach: `data`", data, NDArray)
    flatten("foreach: `init_states`", init_states, NDArray)
    lengths = {array.shape[:1] for array in arrays}
    if len(lengths) != 1 or () in lengths:
        shapes = [array.shape for array in arrays]
        raise _ValueError(f"foreach: the data must share the length of their first axis: {shapes}")
    states, steps = init_states, []
    for step in range(len(arrays[0])):
        rows = nest((array[step] for array in arrays), nesting)
        results, states = pair("foreach: `body`", body(rows, states))
        steps.append(flatten("foreach: a step's results", results, NDArray))
    return _stacked("foreach", steps, len(steps)), states


def while_loop(
    cond: Callable[..., Any], func: Callable[..., Any], loop_vars: Any, max_iterations: Any = None
) -> tuple[Any, Any]:
    """Calls `func(*loop_vars)` while `cond(*loop_vars)` holds. It returns results and new values.

    Gives the results, stacked and filled with zeros up to `max_iterations` rows, and the last
    values. If no step is taken there are no results.

    >>> rows, [i] = nd.contrib.while_loop(lambda i: i < 3, lambda i: (i, i + 1), [nd.ones(1)], 4)
    >>> rows.tolist(), i.tolist()
    ([[1.0], [2.0], [0.0], [0.0]], [3.0])
    """
    length = check_while_loop(loop_vars, max_iterations)
    states = as_list(loop_vars)
    steps: list[tuple[list[NDArray], Nesting]] = []
    while len(steps) < length and cond(*states):
        results, new = pair("while_loop: `func`", func(*states))
        check_states("while_loop: `func`", states, states := as_list(new))
        steps.append(flatten("while_loop: a step's results", results, NDArray))
    last = states[0] if isinstance(loop_vars, NDArray) else states
    return _stacked("while_loop", steps, length), last


def cond(pred: Any, then_func: Callable[[], Any], else_func: Callable[[], Any]) -> Any:
    """What `then_func()` returns if the one value of `pred` is true, and otherwise `else_func()`.

    >>> nd.contrib.cond(nd.ones(1) > 2, lambda: nd.ones(1), lambda: nd.zeros(1)).tolist()
    [0.0]
    """
    return then_func() if pred else else_func()
