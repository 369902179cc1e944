"""Sparse arrays, and the operators that `mxnet.ndarray.sparse` has. The types are in `sparse.pyi`.

>>> a = nd.sparse.csr_matrix([[0, 2], [3, 0]])
>>> nd.sparse.dot(a, nd.ones((2, 1))).tolist()
[[2.0], [3.0]]
"""

from .._table import SPARSE as _SPARSE
from ._sparse_arithmetic import *
from ._sparse_classes import *
from ._sparse_creation import *

globals().update(_SPARSE)
__all__ = [name for name in dir() if not name.startswith("_")]
