"""Arrays and their operators, as in `mxnet.ndarray`.

>>> x = nd.array([[1, 2], [3, 4]])
>>> nd.dot(x, x.T).tolist()
[[5.0, 11.0], [11.0, 25.0]]
"""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from .._core import flush as flush
from .._core import waitall as waitall
from . import _internal as _internal
from . import contrib as contrib
from . import image as image
from . import linalg as linalg
from . import op as op
from . import random as random
from . import sparse as sparse
from ._arithmetic import *
from ._creation import *
from ._decoding import *
from ._exchange import *
from ._files import *
from ._graphs import *
from ._histogram import *
from ._manipulation import *
from .ndarray import NDArray as NDArray
from .op import *

if not _TYPE_CHECKING:
    # MXNet has no `any` or `all`, so a program that imports `*` still means the built-in ones.
    __all__ = sorted({name for name in dir() if not name.startswith("_")} - {"any", "all"})
