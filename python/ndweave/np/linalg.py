"""Linear algebra on stacks of matrices, with gradients.

`cholesky`, `inv` and `solve` wait for their results, so that a `LinAlgError` comes from the call.
"""

from ._linalg import *
