"""`ndweave.np.linalg`, whose results with no axes are arrays."""

from ..np import linalg as _linalg
from . import _standard

_standard.fill(__name__, _linalg)
