"""Graphs of operators, as in `mxnet.symbol`. Every operator of `nd` is here too.

>>> net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=10, name="fc")
>>> dict(zip(net.list_arguments(), net.infer_shape(data=(32, 784))[0]))
{'data': (32, 784), 'fc_weight': (10, 784), 'fc_bias': (10,)}
"""

from .. import _lazy, _listing, _missing

_lazy.import_submodules(
    __name__, "symbol _internal contrib image linalg op random sparse numpy numpy_extension"
)

from . import _internal as _internal
from . import contrib as contrib
from . import image as image
from . import linalg as linalg
from . import numpy as numpy
from . import numpy_extension as numpy_extension
from . import op as op
from . import random as random
from . import sparse as sparse
from ._creation import *
from .op import *
from .symbol import Symbol as Symbol

np, npx = numpy, numpy_extension

_listing.hide_all_imports(__name__)
_missing.explain(contrib.__name__)
