"""MXNet's `np`, for symbols. It is `mx.sym.np`, and `F.np` in a block that is being traced.

>>> x = mx.sym.var("x").as_np_ndarray()
>>> y = mx.sym.np.tanh(x @ x.T)[0].sum()
>>> y.infer_shape(x=(3, 4))[1], y.eval(x=nd.zeros((3, 4)))[0].tolist()
([()], 0.0)
"""

from . import _internal as _internal
from . import linalg as linalg
from . import random as random
from ._creation import *
from ._elementwise import *
from ._manipulation import *
from ._products import *
from ._statistics import *
from ._symbol import _Symbol as _Symbol
from ._ufuncs import *
