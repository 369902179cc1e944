"""Varies an example of a row: its shapes, its dtypes and its attributes."""

import math
import re
from dataclasses import replace

from rows import ATTRIBUTES, EXAMPLES, MOVING, POINTWISE, REDUCING, Example

# isort: split
from support import ALL_DTYPES

# Steps over more than 4,096 elements fuse, rows fuse from 65,536, and products of 131,072 wait.
SIZES = {0: 6, 1: 4, 12: 25, 150: 25, 4096: 4, 4097: 4, 5000: 30, 70_000: 0.8, 140_000: 0.2}
LARGEST = 300_000
DTYPES = ["float32"] * 12 + ["float64"] * 4 + ["float16", "int32", "int64", "uint8", *ALL_DTYPES]
# These have no effect, belong to saved graphs, or make the result depend on what was in `out`.
LEFT_ALONE = re.compile("ctx|cudnn|workspace|calib|is_int|init_output")
# These attributes repeat an extent of an input, and change along with it.
EXTENTS = {"num_hidden", "num_filter", "input_dim", "output_dim", "shape"}


def any_shape(rng):
    [size] = rng.choices(list(SIZES), SIZES.values())
    shape = [
        rng.choice([1, 2, 2, 3, 4, 5, 8, 16, 17]) for _ in range(rng.choice([0, 1, 1, 1, 2, 3]))
    ]
    while shape and math.prod(shape) > max(size, 3):
        shape.pop()
    shape.insert(rng.randint(0, len(shape)), -(-size // math.prod(shape)))
    return () if size == 1 and rng.random() < 0.3 else tuple(shape)


def with_extents(example, extents):
    """The example with other extents. Equal ones stay equal, so the call may stay valid."""

    def changed(it):
        return tuple(map(changed, it)) if isinstance(it, tuple) else extents.get(it, it)

    return replace(
        example,
        inputs=[replace(it, shape=changed(it.shape)) for it in example.inputs],
        attributes={k: changed(it) if k in EXTENTS else it for k, it in example.attributes.items()},
    )


def fitted(example, shape, rng):
    """The example with a first input of this shape, if that can be arranged."""
    first, *others = example.inputs
    if all(it.pattern is None or it.shape == first.shape for it in example.inputs) and (
        len(first.shape) != len(shape) or not others
    ):

        def like(it):
            if it.shape == first.shape:
                return replace(it, shape=shape, pattern=None)
            kept = shape[rng.randint(0, len(shape)) :]
            return replace(it, shape=tuple(rng.choice([extent, extent, 1]) for extent in kept))

        return replace(example, inputs=list(map(like, example.inputs)))
    return with_extents(example, dict(zip(first.shape, shape, strict=False)))


def resized(example, rng):
    """The example with one or two extents changed, towards one of the sizes."""
    shapes = [it.shape for it in example.inputs] or [example.attributes.get("shape", ())]
    extents = sorted({extent for shape in shapes for extent in shape})
    if not extents:
        return example
    [size] = rng.choices(list(SIZES), SIZES.values())
    chosen = rng.sample(extents, min(len(extents), rng.choice([1, 2])))
    fullest = max(shapes, key=math.prod)
    power = max(sum(extent in chosen for extent in shape) for shape in shapes)
    factor = (size / max(math.prod(fullest), 1)) ** (1 / power)
    # Some operators take time that grows with the square of an extent.
    changes = {old: min(math.ceil(old * factor), 400) for old in chosen}
    return with_extents(example, changes)


def other_value(annotation, old, rng):
    if annotation.endswith("| None") and rng.random() < 0.15:
        return None
    if annotation.startswith("Literal"):
        return rng.choice(re.findall(r"'(\w+)'", annotation))
    if annotation.startswith("bool"):
        return rng.random() < 0.5
    if annotation.startswith("DTypeLike"):
        return rng.choice(DTYPES)
    is_real = annotation.startswith("float")
    choices = (
        [0, 0.1, 0.25, 0.5, 0.9, 1, 2, 3, -1, -1.5] if is_real else [-2, -1, 0, 0, 1, 1, 2, 2, 3]
    )
    if "Sequence" not in annotation:
        return rng.choice(choices)
    items = list(old) if isinstance(old, tuple | list) and old else [1] * rng.choice([1, 2, 2])
    items[rng.randrange(len(items))] = rng.choice(choices)
    return tuple(items)


def propose(name, rng, shape=None, boldness=1.0) -> Example:
    """A call that may well be valid. With no boldness it is an example as it stands."""
    example = rng.choice(EXAMPLES[name])
    if rng.random() < 0.85 * boldness:
        takes_any = name in POINTWISE or name in REDUCING or (name in MOVING and rng.random() < 0.5)
        if example.inputs and (takes_any or shape is not None):
            example = fitted(example, any_shape(rng) if shape is None else shape, rng)
        else:
            example = resized(example, rng)
    attributes = dict(example.attributes)
    keywords = [it for it in ATTRIBUTES[name] if not LEFT_ALONE.search(it)]
    while keywords and rng.random() < 0.5 * boldness:
        key = rng.choice(keywords)
        attributes[key] = other_value(ATTRIBUTES[name][key], attributes.get(key), rng)
    return replace(example, attributes=attributes)
