"""What the loops and branches of arrays and of symbols have in common: checking their arguments."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from .base import _TypeError, _ValueError

T = TypeVar("T")

# How values are nested in lists. None stands for one value.
Nesting = list["Nesting"] | None


def flatten(what: str, nested: object, kind: type[T]) -> tuple[list[T], Nesting]:
    """The values in lists or tuples of any depth, and how they were nested."""
    if isinstance(nested, kind):
        return [nested], None
    if not isinstance(nested, list | tuple):
        found = type(nested).__name__
        raise _TypeError(f"{what} must be one {kind.__name__} or lists of them, not {found}")
    parts = [flatten(what, part, kind) for part in nested]
    return [value for values, _ in parts for value in values], [nesting for _, nesting in parts]


def nest(values: Iterator[Any], nesting: Nesting) -> Any:
    """The reverse of `flatten`. It takes as many values as it needs."""
    return next(values) if nesting is None else [nest(values, part) for part in nesting]


def as_list(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def pair(what: str, returned: object) -> Sequence[Any]:
    """The results of a step, where None stands for none, and its states."""
    if not isinstance(returned, list | tuple) or len(returned) != 2:
        raise _TypeError(f"{what} must return two things: the step's results, and the new states")
    return [[] if part is None else part for part in returned]


def check_while_loop(loop_vars: object, max_iterations: Any) -> int:
    """The greatest number of steps."""
    if not as_list(loop_vars):
        raise _ValueError("while_loop: `loop_vars` is empty; give at least one")
    try:
        if (count := int(max_iterations)) >= 0:
            return count
    except (TypeError, ValueError, OverflowError):
        pass
    raise _ValueError(f"while_loop: `max_iterations` must be a count, not {max_iterations!r}")


def check_states(what: str, before: Sequence[object], after: Sequence[object]) -> None:
    if len(before) != len(after):
        raise _ValueError(f"{what} was given {len(before)} states, and returned {len(after)}")
