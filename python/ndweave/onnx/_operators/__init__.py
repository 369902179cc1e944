"""The translation of each operator, by family. Importing a module registers its functions."""

from . import (
    control,
    detection,
    elementwise,
    indexing,
    layers,
    products,
    recorded,
    recurrent,
    reductions,
    regions,
    shapes,
    sources,
    vision,
)

__all__ = [
    "control",
    "detection",
    "elementwise",
    "indexing",
    "layers",
    "products",
    "recorded",
    "recurrent",
    "reductions",
    "regions",
    "shapes",
    "sources",
    "vision",
]
