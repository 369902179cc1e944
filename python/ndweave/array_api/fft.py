"""`ndweave.np.fft`, as the standard's extension."""

from ..np import fft as _fft
from . import _standard

_standard.fill(__name__, _fft)
