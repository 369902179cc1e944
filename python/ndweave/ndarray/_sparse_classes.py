"""The classes of sparse arrays."""

from typing import TYPE_CHECKING, Any

from .. import _core
from .._core import NDArray
from . import _internal

if TYPE_CHECKING:
    import scipy.sparse

__all__ = ["BaseSparseNDArray", "CSRNDArray", "RowSparseNDArray"]


class BaseSparseNDArray(NDArray):
    """What the two sparse classes share. Either has every method of `NDArray`.

    >>> a = nd.array([[0, 2], [0, 0]]).tostype("csr")
    >>> a.data.tolist(), a.indices.tolist(), a.check_format()
    ([2.0], [1], None)
    """

    __slots__ = ()
    __module__ = "ndweave.ndarray.sparse"

    def __repr__(self) -> str:
        return f"\n<{type(self).__name__} {'x'.join(map(str, self.shape))} @{self.context}>"

    @property
    def data(self) -> NDArray:
        """A copy of the stored values, or rows."""
        return _core.sparse_part(self, "data")

    @property
    def indices(self) -> NDArray:
        """A copy of the column of each stored value, or of the number of each stored row."""
        return _core.sparse_part(self, "indices")

    def check_format(self, full_check: bool = True) -> None:
        """Raises an error that names the first fault in the structure, as its first use would.

        Without `full_check`, only the shapes of the parts count, and those are always right.
        """
        if full_check:
            _core.check_format(self)


class CSRNDArray(BaseSparseNDArray):
    """A matrix that stores some elements, row by row. Make one with `csr_matrix` or `tostype`.

    >>> a = nd.sparse.csr_matrix([[0, 2, 0], [3, 0, 4]])
    >>> a.indptr.tolist(), a[1].tolist(), (a * 2).stype
    ([0, 1, 3], [[3.0, 0.0, 4.0]], 'csr')
    >>> a.asscipy().nnz
    3
    """

    __slots__ = ()
    __module__ = "ndweave.ndarray.sparse"

    @property
    def indptr(self) -> NDArray:
        """A copy of where each row starts in `data`, and then the length of `data`."""
        return _core.sparse_part(self, "indptr")

    def asscipy(self) -> "scipy.sparse.csr_matrix[Any]":
        """Waits for the matrix, and returns a copy for SciPy."""
        import scipy.sparse

        # SciPy does not check indices, so we do. The copy keeps the three parts consistent.
        matrix = self.copy()
        _core.check_format(matrix)
        parts = (
            _core.sparse_part(matrix, name).asnumpy() for name in ("data", "indices", "indptr")
        )
        return scipy.sparse.csr_matrix(tuple(parts), shape=self.shape)


class RowSparseNDArray(BaseSparseNDArray):
    """An array that stores some whole rows. Make one with `row_sparse_array` or `tostype`.

    >>> a = nd.sparse.row_sparse_array(([[1, 2], [3, 4]], [0, 5]), shape=(8, 2))
    >>> a.retain(nd.array([5])).data.tolist()
    [[3.0, 4.0]]
    """

    __slots__ = ()
    __module__ = "ndweave.ndarray.sparse"

    def retain(self, indices: NDArray, out: NDArray | None = None) -> NDArray:
        """An array that stores the rows at `indices`, and no others."""
        return _internal._sparse_retain(self, indices, out=out)
