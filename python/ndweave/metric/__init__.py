"""Scores that accumulate over batches. They take the arrays of `nd`, `np` or NumPy.

>>> accuracy = mx.metric.create("acc")
>>> accuracy.update(nd.array([1, 1]), nd.array([[0.2, 0.8], [0.9, 0.1]]))
>>> accuracy.get()
('accuracy', 0.5)
"""

from .._lazy import import_submodules as _import_submodules

_import_submodules(__name__, "_base _averages _pooled")

from ._averages import *
from ._base import *
from ._pooled import *
