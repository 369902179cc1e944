"""`ndweave.np.linalg`, whose results with no axes are arrays."""

from ..np import linalg as _linalg
from . import _standard

_standard.fill(__name__, _linalg)
# The standard wants complex results, where NumPy gives real ones if it can.
eig, eigvals = map(_standard.without_fallback, (_linalg.eig, _linalg.eigvals))
