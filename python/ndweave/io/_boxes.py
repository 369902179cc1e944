"""The labels of detection. An object is a class, (x0, y0, x1, y1) from 0 to 1, and any extras."""

from typing import Any

import numpy as np
import numpy.typing as npt

from ..base import _ValueError

_Floats = npt.NDArray[Any]


def objects_in(labels: _Floats, owner: str) -> _Floats:
    """A row for each object, from labels that start with the header's width and an object's."""
    header, width = (*labels[:2], 0, 0)[:2]
    if not (2 <= header <= len(labels) and width >= 5) or (len(labels) - header) % width:
        raise _ValueError(
            f"{owner}: its {len(labels)} labels, which start with {labels[:2].tolist()}, should be "
            "the header's width (at least 2), an object's (at least 5), the rest of the header, "
            "and then whole objects"
        )
    return labels[int(header) :].reshape(-1, int(width))


def areas(boxes: _Floats) -> _Floats:
    return np.asarray(np.maximum(boxes[..., 2:] - boxes[..., :2], 0).prod(-1))


def shared_areas(first: _Floats, second: _Floats) -> _Floats:
    corners = (
        np.maximum(first[..., :2], second[..., :2]),
        np.minimum(first[..., 2:], second[..., 2:]),
    )
    return areas(np.concatenate(corners, -1))


def mirrored(objects: _Floats) -> _Floats:
    moved = objects.copy()
    moved[:, [1, 3]] = 1 - objects[:, [3, 1]]
    return moved


def reframed(objects: _Floats, frame: _Floats) -> _Floats:
    """The objects in a picture that is cropped or padded to `frame`, cut off at its edges."""
    moved = objects.copy()
    corner, size = np.tile(frame[:2], 2), np.tile(frame[2:] - frame[:2], 2)
    moved[:, 1:5] = ((objects[:, 1:5] - corner) / size).clip(0, 1)
    return moved
