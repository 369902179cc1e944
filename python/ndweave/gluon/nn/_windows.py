"""The sizes and layouts of sliding windows, which convolutions and pooling share."""

from collections.abc import Sequence

import numpy

from ...base import _AssertionError

Sizes = int | Sequence[int]


def per_axis(name: str, sizes: Sizes, layout: str) -> tuple[int, ...]:
    """A size for each spatial axis of the layout. One number stands for all."""
    count = len(layout) - 2
    found = [sizes] * count if numpy.ndim(sizes) == 0 else sizes
    if numpy.shape(found) != (count,):
        raise _AssertionError(f"`{name}` must be one number, or {count} for {layout}, not {sizes}")
    return tuple(int(size) for size in numpy.asarray(found))


def checked_layout(layout: str | None, axes: str) -> str:
    """Channels come first by default. `axes` has a letter for each spatial axis."""
    layouts = [f"NC{axes}", f"N{axes}C"]
    if layout is not None and layout not in layouts:
        raise _AssertionError(f"`layout` must be one of {layouts}, not {layout!r}")
    return layout or layouts[0]


def filter_shape(layout: str, rows: int, channels: int, kernel: Sequence[int]) -> tuple[int, ...]:
    """Filters have their channels where the data has."""
    return (rows, channels, *kernel) if layout[1] == "C" else (rows, *kernel, channels)
