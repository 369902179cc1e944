"""`autograd.value_and_grad`, which differentiates a function with no `attach_grad` or `record`."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _core
from ._core import NDArray
from ._table import OPERATORS
from .base import _TypeError, _ValueError


def _mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    """The same dicts, lists and tuples, with the function applied to all else but None."""
    if isinstance(tree, Mapping):
        return {key: _mapped(function, it) for key, it in tree.items()}
    if isinstance(tree, list | tuple):
        items = [_mapped(function, it) for it in tree]
        return getattr(tree, "_make", type(tree))(items)
    return None if tree is None else function(tree)


def _as_floats(leaf: Any) -> NDArray:
    if isinstance(leaf, int | float | np.ndarray | np.generic):
        from . import np as ours

        leaf = ours.array(float(leaf) if type(leaf) is int else leaf)
    if not isinstance(leaf, NDArray) or np.dtype(leaf.dtype).kind in "biu":
        kind = (
            f"an array of {np.dtype(leaf.dtype)}" if hasattr(leaf, "dtype") else type(leaf).__name__
        )
        raise _TypeError(
            f"value_and_grad: only floats have gradients, not {kind}; convert it, or pass it in an "
            "argument that `argnums` leaves out"
        )
    return leaf


def value_and_grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """A function that gives the one number that `function` does, and that number's gradient.

    The gradient is that of the argument at `argnums`, or a tuple for several. An argument may be an
    array, or dicts, lists and tuples of them, and its gradient has the same form. With `has_aux`,
    `function` returns a pair of the number and anything else, and the value is that pair.

    The function runs in training mode. No `grad` is written. Under `record`, or inside another such
    function, the results are recorded, so they can be differentiated again.

    >>> def loss(model, x):
    ...     return ((model["w"] * x + model["b"]) ** 2).sum()
    >>> model = {"w": mx.np.array([1.0, 2.0]), "b": mx.np.array(0.0)}
    >>> value, gradients = mx.autograd.value_and_grad(loss)(model, mx.np.array([1.0, 1.0]))
    >>> float(value), gradients
    (5.0, {'w': array([2., 4.]), 'b': array(6.)})
    """
    from . import autograd

    positions = list(argnums) if isinstance(argnums, Sequence) else [argnums]

    @functools.wraps(function)
    def differentiated(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        inside = {it % len(args) for it in positions if -len(args) <= it < len(args)}
        if len(inside) != len(positions):
            raise _ValueError(
                f"value_and_grad: `argnums` is {argnums}, which must name different ones of the "
                f"{len(args)} arguments that were given by position"
            )
        is_nested, variables = _core.is_recording(), []

        def tracked(leaf: Any) -> NDArray:
            array = _as_floats(leaf)
            variable = array.detach()
            if is_nested:
                zeros = OPERATORS["zeros_like"](variable)
                [variable] = autograd._in_dialects([zeros], autograd._dialects([array]))
            variable.attach_grad()
            variables.append(variable)
            # A zero that is added has the array's gradient, and leaves it on the outer tape.
            return array + variable if is_nested else variable

        arguments = list(args)
        for at in positions:
            arguments[at] = _mapped(tracked, args[at])
        with autograd.record():
            result = function(*arguments, **kwargs)
            if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
                raise _TypeError("value_and_grad: with `has_aux`, the function must return a pair")
        value = result[0] if has_aux else result
        if not isinstance(value, NDArray) or value.size != 1:
            given = f"the shape {value.shape}" if isinstance(value, NDArray) else repr(value)
            raise _ValueError(
                "value_and_grad: the function must return an array of one number that it computed "
                f"from its arguments, not {given}; take a sum or a mean, and do not read its value"
            )
        found = iter(autograd.grad(value, variables, create_graph=is_nested))
        gradients = [_mapped(lambda _: next(found), args[at]) for at in positions]
        if not is_nested:
            result = _mapped(lambda it: it.detach() if isinstance(it, NDArray) else it, result)
        return result, tuple(gradients) if isinstance(argnums, Sequence) else gradients[0]

    return differentiated
