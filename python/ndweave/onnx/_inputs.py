"""Decides the shapes and dtypes of a model's inputs, and which of their axes stay open.

A symbol does not say which axis is its batch, or which axes must be equally long. So inference is
run on *trials*: an example of each input's shape, and variations in which some axes are longer.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base import MXNetError, _ValueError
from ._builder import Shape
from ._nodes import Nodes, Port

# An input's name, and one of its axes.
Axis = tuple[str, int]
_Example = dict[str, tuple[int, ...]]

# Lengths to try for an axis that nobody gave: those of well-known image and sequence models.
_USUAL_LENGTHS = (224, 299, 227, 112, 300, 512, 416, 28, 32, 64, 96, 128, 256, 16, 8)
_USUAL_RANKS = (2, 4, 3, 1)
_MOST_GUESSES = 256


@dataclass
class Inputs:
    """Each field has the inputs in their order."""

    shapes: dict[str, Shape]
    dtypes: dict[str, np.dtype[Any]]
    # The first is the example. Each of the others lengthens the axes that share one name.
    trials: list[_Example]
    # The names of the open axes, by their length in each trial.
    names: dict[tuple[int | None, ...], str]


def _doubled(example: _Example, axes: Sequence[Axis]) -> _Example:
    return {
        name: tuple(it * 2 if (name, axis) in axes else it for axis, it in enumerate(shape))
        for name, shape in example.items()
    }


class _Solver:
    def __init__(self, nodes: Nodes, names: list[str], parameters: Mapping[str, Shape]) -> None:
        self.nodes, self.names, self.parameters = nodes, names, parameters
        self.recurrent = [it for it in nodes.all if {"RNN", "_foreach"} & {*it.names}]

    def infer(self, given: Mapping[str, Shape | None]) -> dict[Port, Shape | None]:
        return self.nodes.shapes({**self.parameters, **given})

    def fits(self, given: Mapping[str, Shape | None]) -> bool:
        try:
            self.infer(given)
        except MXNetError:
            return False
        return True

    def refined(self, given: Mapping[str, Shape | None]) -> dict[str, Shape | None]:
        """The shapes with whatever else the graph and the parameters say of them."""
        found = self.infer(given)
        return {name: found[self.nodes.variables[name]] for name in self.names}

    def guesses(self, given: Mapping[str, Shape | None]) -> Iterator[dict[str, Shape | None]]:
        unknown = [name for name in self.names if given[name] is None]
        choices = itertools.product(_USUAL_RANKS, repeat=len(unknown))
        for ranks in itertools.islice(choices, _MOST_GUESSES):
            guess = {name: (None,) * rank for name, rank in zip(unknown, ranks, strict=True)}
            if self.fits({**given, **guess}):
                yield self.refined({**given, **guess})

    def examples(self, shapes: Mapping[str, Shape | None]) -> Iterator[_Example]:
        batch_axes = 2 if self.recurrent else 1
        # The number of features is often an extent of a weight, where inference cannot reach it.
        of_weights = [it for shape in self.parameters.values() for it in shape[1:] if it]
        for length in dict.fromkeys([*_USUAL_LENGTHS, *of_weights]):
            filled = dict(shapes)
            # One input at a time, since its lengths may decide those of the next.
            for name in self.names:
                shape = enumerate(filled[name] or ())
                filled[name] = tuple(
                    (2 if axis < batch_axes else length) if it is None else it for axis, it in shape
                )
                if not self.fits(filled):
                    break
                filled = self.refined(filled)
            else:
                yield {name: tuple(it or 0 for it in filled[name] or ()) for name in self.names}

    def complete(self, given: Mapping[str, Shape | None]) -> tuple[_Example, list[Axis]]:
        """An example that the model takes, and the axes for which a length had to be made up."""
        known = self.refined(given)
        for shapes in self.guesses(known):
            for example in self.examples(shapes):
                return example, [
                    (name, axis)
                    for name, shape in shapes.items()
                    for axis, extent in enumerate(shape or ())
                    if extent is None
                ]
        lacking = [name for name, it in known.items() if it is None or None in it] or self.names
        raise _ValueError(
            f"export_model: the model does not say what shape {', '.join(lacking)} must have; give "
            f"`in_shapes`, or in the command such as --shape {lacking[0]}=1,3,224,224"
        )

    def groups(self, example: _Example, axes: list[Axis]) -> list[list[Axis]]:
        """Those of the axes that can be longer, in the sets that must be so together."""
        found, left = [], list(axes)
        for key in (
            lambda name, axis: (name, axis),
            lambda name, axis: (axis, example[name][axis]),
            lambda name, axis: example[name][axis],
        ):
            for kind in dict.fromkeys(itertools.starmap(key, left)):
                group = [it for it in left if key(*it) == kind]
                if self.fits(_doubled(example, group)):
                    found.append(group)
                    left = [it for it in left if it not in group]
        return found

    def trials(self, example: _Example, axes: list[Axis]) -> tuple[_Example, list[list[Axis]]]:
        free = self.refined(_opened(example, axes))
        axes = [(name, axis) for name, axis in axes if (free[name] or example[name])[axis] is None]
        # An axis of length 1 broadcasts, which would hide what it must agree with.
        ones = [(name, axis) for name, axis in axes if example[name][axis] == 1]
        while ones and self.fits(longer := _doubled(example, ones)):
            groups = self.groups(longer, axes)
            if ones == (still := [it for it in ones if any(it in group for group in groups)]):
                return longer, groups
            ones = still
        groups = self.groups(
            example, [it for it in axes if it in ones or example[it[0]][it[1]] > 1]
        )
        return example, groups

    def batch(self, trials: list[_Example]) -> tuple[int | None, ...]:
        """The batch size in each trial. A sequence has it on its second axis, after time."""
        for node in self.recurrent[:1]:
            shapes = [self.infer(it)[node.inputs[0]] or () for it in trials]
            if all(len(it) > 1 for it in shapes):
                return tuple(it[1] for it in shapes)
        return tuple((it[self.names[0]] or (0,))[0] for it in trials)


def _opened(example: _Example, axes: Sequence[Axis]) -> dict[str, Shape]:
    return {
        name: tuple(None if (name, axis) in axes else it for axis, it in enumerate(shape))
        for name, shape in example.items()
    }


def decide_dtypes(
    nodes: Nodes, names: list[str], parameters: Mapping[str, Any], given: Mapping[str, Any]
) -> dict[str, np.dtype[Any]]:
    """An input that has no dtype gets the one that the parameters imply, or else float32."""
    found = nodes.dtypes({**parameters, **given})
    implied = {name: found[nodes.variables[name]] for name in names}
    return {name: np.dtype(np.float32) if it is None else it for name, it in implied.items()}


def decide(
    nodes: Nodes,
    dtypes: dict[str, np.dtype[Any]],
    parameters: Mapping[str, Shape],
    given: Mapping[str, Shape],
    wanted: Sequence[Axis] | None,
) -> Inputs:
    """`wanted` are the axes to leave open. By default: the batch, and any of unknown length.

    An axis whose length the graph fixes keeps that length.
    """
    solver = _Solver(nodes, list(dtypes), parameters)
    example, made_up = solver.complete({name: given.get(name) for name in dtypes})

    def leading(count: int) -> list[Axis]:
        first = [(name, axis) for name, it in example.items() for axis in range(len(it))[:count]]
        return list(dict.fromkeys(first + made_up))

    # A recurrent model may have time before its batch, and an unrolled one fixes that axis.
    chosen = leading(2 if solver.recurrent else 1) if wanted is None else [*wanted, *made_up]
    first, groups = solver.trials(example, list(dict.fromkeys(chosen)))
    if wanted is None and not groups:
        first, groups = solver.trials(example, leading(2))
    trials = [first, *(_doubled(first, group) for group in groups)]
    names: dict[tuple[int | None, ...], str] = {}
    for (name, axis), *_ in groups:
        lengths = tuple(it[name][axis] for it in trials)
        names[lengths] = "batch" if lengths == solver.batch(trials) else f"{name}_{axis}"
    return Inputs(_opened(first, [it for group in groups for it in group]), dtypes, trials, names)
