"""Linear algebra on stacks of matrices, with gradients.

`cholesky`, `inv` and `solve` wait for their results, so that a `LinAlgError` comes from the call.
"""

from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

from . import _forwarding, _public
from ._linalg import *
from ._norms import *
from ._pseudoinverse import *

if _TYPE_CHECKING:

    def __getattr__(name: str) -> _Any: ...


_public.publish(__name__, "numpy.linalg")
_forwarding.forward_missing_names("numpy.linalg", __name__)
