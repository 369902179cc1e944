"""NumPy, on the engine of `nd`.

Calls are lazy and fuse, are differentiated under `autograd.record`, and run on any device. NumPy
itself computes what ndweave lacks, and has every name that is not defined here.

>>> x = np.linspace(0, 1, 5)
>>> (x * x)[x > 0.5]
array([0.5625, 1.    ])
"""

from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as Any

import numpy as numpy
from numpy import euler_gamma as euler_gamma

from . import _classes, _dask, _forwarding, _methods, _protocols, _public, _scalar  # noqa: F401
from ._apply import *
from ._borrowed import *
from ._calculus import *
from ._conversion import *
from ._creation import *
from ._cumulative import *
from ._dtypes import *
from ._dtypes import bool_ as bool  # noqa: F401
from ._einsum import *
from ._elementwise import *
from ._files import *
from ._functions import *
from ._histograms import *
from ._index_tricks import *
from ._indexing import *
from ._joining import *
from ._moments import *
from ._native import ndarray as ndarray
from ._native import ufunc as ufunc
from ._products import *
from ._ranges import *
from ._reductions import *
from ._shapes import *
from ._sorting import *
from ._statistics import *
from ._ufuncs import *
from ._views import *

if _TYPE_CHECKING:
    from . import fft as fft
    from . import linalg as linalg
    from . import random as random

    def __getattr__(name: str) -> Any: ...


__array_api_version__ = _methods.API_VERSIONS[-1]
newaxis = None

_public.publish(__name__, "numpy")
_forwarding.forward_missing_names("numpy", __name__)
_protocols.attach()
