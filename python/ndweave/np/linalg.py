"""Linear algebra on stacks of matrices, with gradients.

`cholesky`, `inv` and `solve` wait for their results, so that a `LinAlgError` comes from the call.
"""

from . import _absent
from ._linalg import *

vars()["__getattr__"] = _absent.explain("numpy.linalg")
