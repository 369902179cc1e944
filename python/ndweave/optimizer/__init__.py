"""Optimisers, for a `gluon.Trainer`, a `Module`, a key-value store or a loop of your own.

>>> update = mx.optimizer.get_updater(mx.optimizer.create("sgd", learning_rate=0.5))
>>> weight = nd.array([1, 2])
>>> update(0, nd.ones(2), weight)
>>> weight.tolist()
[0.5, 1.5]
"""

from .._lazy import import_submodules as _import_submodules

_import_submodules(__name__, "_base _descent _adaptive _layerwise _updater optimizer contrib")

from . import contrib as contrib
from .optimizer import *
from .optimizer import __all__ as __all__
