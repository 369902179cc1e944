"""NumPy's dialect, and the Python Array API standard, on the engine of `nd`.

Calls are lazy and fuse, are differentiated under `autograd.record`, and run on any device.

>>> x = np.linspace(0, 1, 5)
>>> (x * x)[x > 0.5].sum()
array(1.5625)
"""

from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi

from numpy import euler_gamma as euler_gamma

from . import _absent, _dask, _dispatch, _methods, _ufunc_methods  # noqa: F401
from . import linalg as linalg
from . import random as random
from ._applying import *
from ._borrowed import *
from ._calculus import *
from ._conversion import *
from ._creation import *
from ._dtypes import *
from ._dtypes import bool_ as bool  # noqa: F401
from ._einsum import *
from ._elementwise import *
from ._indexing import *
from ._joining import *
from ._native import ndarray as ndarray
from ._native import ufunc as ufunc
from ._products import *
from ._reductions import *
from ._running import *
from ._sorting import *
from ._statistics import *
from ._subscripts import *
from ._ufuncs import *
from ._views import *

__array_api_version__ = _methods.API_VERSIONS[-1]
newaxis = None

# Through `vars`, so that a type checker still refuses an unknown name.
vars()["__getattr__"] = _absent.explain("numpy")
