"""The module in which MXNet keeps the class and these functions, where some programs look."""

from .._core import NDArray as NDArray
from .._core import waitall as waitall
from . import _methods as _methods
from ._arithmetic import *
from ._creation import *
from ._exchange import *
from ._manipulation import *

_STORAGE_TYPE_STR_TO_ID = {"undefined": -1, "default": 0, "row_sparse": 1, "csr": 2}
