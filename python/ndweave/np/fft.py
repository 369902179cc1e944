"""Discrete Fourier transforms of any length, along any axes, with gradients.

>>> wave = np.cos(np.arange(8) * np.pi / 2)
>>> print(np.fft.rfftfreq(8)[abs(np.fft.rfft(wave)).argmax()])
0.25
"""

from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

import numpy.fft as _numpy_fft  # noqa: F401

from . import _forwarding, _public
from ._fft import *

if _TYPE_CHECKING:

    def __getattr__(name: str) -> _Any: ...


_public.publish(__name__, "numpy.fft")
_forwarding.forward_missing_names("numpy.fft", __name__)
