"""NumPy's functions that give our arrays even when they are given none. They have no gradient.

Any other name that `ndweave.np` lacks is NumPy's own object, which gives ours if it is given ours.
"""

from typing import Any

import numpy
from numpy import errstate, get_printoptions, ndindex, printoptions, set_printoptions, seterr

from . import _fallback

__all__ = ["errstate", "get_printoptions", "ndindex", "printoptions", "set_printoptions", "seterr"]

_NAMES = """
    array2string bartlett blackman frombuffer fromfile fromiter gcd genfromtxt hamming hanning
    intersect1d lcm loadtxt nanargmax nanargmin nanmedian nanpercentile
    nanquantile packbits polyfit ravel_multi_index setdiff1d setxor1d trim_zeros union1d
    unpackbits unwrap
"""


def _borrowed(name: str) -> Any:
    theirs = getattr(numpy, name)

    def call(*args: Any, **kwargs: Any) -> Any:
        return _fallback.call(theirs, args, kwargs)

    if isinstance(theirs, numpy.ufunc):
        vars(call).update({it: getattr(theirs, it) for it in dir(theirs) if it[0] != "_"})
    call.__name__ = call.__qualname__ = name
    call.__doc__ = f"`numpy.{name}`, which has the arguments. Its arrays become ours."
    return call


globals().update({name: _borrowed(name) for name in _NAMES.split()})
__all__ += _NAMES.split()
