"""The namespace of the Python Array API standard, which `x.__array_namespace__()` gives.

It has the functions of `ndweave.np`. As the standard says, a result with no axes is an array here,
where `np` gives NumPy's scalar. Operators and indexing follow the standard on the arrays made here.

>>> xp = mx.np.ones(3).__array_namespace__()
>>> xp.sum(xp.ones(3)) / 2
array(1.5)
"""

from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

from .. import np as _np
from . import _standard
from . import fft as fft
from . import linalg as linalg

if _TYPE_CHECKING:

    def __getattr__(name: str) -> _Any: ...


_standard.fill(__name__, _np)
floor_divide = _standard.floor_divide
finfo = _standard.finfo
