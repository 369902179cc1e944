"""`ndweave.np.linalg`, whose results with no axes are arrays, and whose `eig` is always complex."""

from ..np import _native, _public
from ..np import linalg as _linalg
from ..np._arguments import ArrayLike as _ArrayLike
from ..np._arguments import takes_complex as _takes_complex
from ..np._linalg import EigResult as _EigResult
from . import _standard


@_takes_complex
def eig(x: _ArrayLike, /) -> _EigResult:
    """The eigenvalues of any square matrix, in no set order, and its eigenvectors as columns.

    >>> mx.array_api.linalg.eig([[2]]).eigenvalues
    array([2.+0.j])
    """
    return _EigResult(*_native.eig(x))


@_takes_complex
def eigvals(x: _ArrayLike, /) -> _native.ndarray:
    """The eigenvalues of `eig`, which are quicker to find alone.

    >>> mx.array_api.linalg.eigvals([[2]])
    array([2.+0.j])
    """
    return _native.eigvals(x)


# NumPy's give real results where they can, so no call is left to them.
for _name in ("eig", "eigvals"):
    globals()[_name] = _public.public(globals()[_name], None, is_array_api=True)
    globals()[_name].__module__ = __name__
_standard.fill(__name__, _linalg)
