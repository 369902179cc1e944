"""Random shapes and arrays from NumPy's global generator, and references written in NumPy."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from .. import ndarray as nd
from .._core import NDArray
from ..base import _ValueError
from ..context import Context

__all__ = ["assign_each", "assign_each2", "collapse_sum_like", "create_2d_tensor", "create_vector"]
__all__ += ["create_sparse_array", "create_sparse_array_zd", "np_reduce", "rand_coord_2d"]
__all__ += ["rand_ndarray", "rand_shape_2d", "rand_shape_3d", "rand_shape_nd", "random_arrays"]
__all__ += ["rand_sparse_ndarray", "random_sample", "random_uniform_arrays"]

_Shape = tuple[int, ...]
_Values = npt.NDArray[Any]
_Function = Callable[..., Any] | None
_DType = npt.DTypeLike | None


def _shape(limits: Sequence[int], allow_zero_size: bool) -> _Shape:
    return tuple(int(np.random.randint(0 if allow_zero_size else 1, it + 1)) for it in limits)


def rand_shape_2d(dim0: int = 10, dim1: int = 10, allow_zero_size: bool = False) -> _Shape:
    """A shape with two axes, each at most as long as its argument."""
    return _shape((dim0, dim1), allow_zero_size)


def rand_shape_3d(
    dim0: int = 10, dim1: int = 10, dim2: int = 10, allow_zero_size: bool = False
) -> _Shape:
    """A shape with three axes, each at most as long as its argument."""
    return _shape((dim0, dim1, dim2), allow_zero_size)


def rand_shape_nd(num_dim: int, dim: int = 10, allow_zero_size: bool = False) -> _Shape:
    """A shape with `num_dim` axes, each at most `dim` long."""
    return _shape([dim] * num_dim, allow_zero_size)


def rand_coord_2d(x_low: int, x_high: int, y_low: int, y_high: int) -> tuple[int, int]:
    """A point with integer coordinates, below the upper bounds."""
    return int(np.random.randint(x_low, x_high)), int(np.random.randint(y_low, y_high))


def random_arrays(*shapes: _Shape) -> Any:
    """NumPy arrays of standard normal float32: one, or a list for several shapes."""
    arrays = [np.asarray(np.random.standard_normal(shape), np.float32) for shape in shapes]
    return arrays[0] if len(arrays) == 1 else arrays


def random_uniform_arrays(
    *shapes: _Shape, low: float = 0.0, high: float = 1.0, dtype: npt.DTypeLike = np.float32
) -> list[_Values]:
    """A list of NumPy arrays of uniform numbers."""
    return [np.asarray(np.random.uniform(low, high, shape), dtype) for shape in shapes]


def random_sample(population: Sequence[Any], k: int) -> list[Any]:
    """`k` of the items, each at most once."""
    return random.sample(list(population), k)


def assign_each(the_input: Any, function: _Function) -> _Values:
    """A function of each element, as float64. None copies."""
    return assign_each2(the_input, the_input, function and (lambda value, _: function(value)))


def assign_each2(input1: Any, input2: Any, function: _Function) -> _Values:
    """A function of each pair of elements, as float64. None copies the first array."""
    if function is None:
        return np.array(input1)
    return np.asarray(np.vectorize(function, otypes=[float])(input1, input2))


def _power_law(shape: _Shape, density: float) -> _Values:
    """A mask with an element in every row, and then twice as many in a row as in the one before."""
    rows, columns = shape
    left = int(rows * columns * density) - rows
    if left < rows:
        raise _ValueError(
            f"rand_sparse_ndarray: 'powerlaw' needs a density of {2 / columns} or more"
        )
    counts = np.ones(rows, int)
    for row in range(rows):
        extra = min(2 ** (row + 1) - 1, columns - 1, left)
        counts[row], left = 1 + extra, left - extra
    return np.arange(columns) < counts[:, None]


def rand_sparse_ndarray(
    shape: _Shape,
    stype: str,
    density: float | None = None,
    dtype: _DType = None,
    distribution: str | None = None,
    data_init: float | None = None,
    rsp_indices: Any = None,
    modifier_func: _Function = None,
    shuffle_csr_indices: bool = False,
    ctx: Context | None = None,
) -> tuple[Any, tuple[Any, ...]]:
    """A random sparse array and its parts: data and rows, or else `indptr`, `indices` and `data`.

    The values are uniform from 0 to 1, or all `data_init`, and then pass through `modifier_func`.
    The columns of a csr array are always in order, so `shuffle_csr_indices` has no effect.
    """
    density, dtype = np.random.rand() if density is None else density, dtype or np.float32
    laws = {"csr": ("uniform", "powerlaw"), "row_sparse": ("uniform",)}.get(stype, ())
    if (distribution or "uniform") not in laws or not 0 <= density <= 1:
        asked = f"{distribution or 'uniform'} {stype!r} array of density {density}"
        raise _ValueError(f"rand_sparse_ndarray: cannot make a {asked}")

    def draw(*size: int) -> _Values:
        values = np.random.rand(*size) if data_init is None else np.full(size, data_init)
        return assign_each(values.astype(dtype), modifier_func).astype(dtype)

    if stype == "row_sparse":
        chosen = np.flatnonzero(np.random.rand(shape[0]) < density)
        rows = chosen if rsp_indices is None else np.asarray(rsp_indices, np.int64)
        data = draw(len(rows), *shape[1:])
        return nd.sparse.row_sparse_array((data, rows), shape, ctx, dtype), (data, rows)
    if distribution == "powerlaw":
        places = np.flatnonzero(_power_law(shape, density))
    else:
        size = shape[0] * shape[1]
        generator = np.random.default_rng(np.random.randint(2**31))
        places = np.sort(generator.choice(size, round(size * density), replace=False))
    starts = np.searchsorted(places, np.arange(shape[0] + 1) * shape[1])
    parts = draw(len(places)), places % max(shape[1], 1), starts
    matrix = nd.sparse.csr_matrix(parts, shape, ctx, dtype)
    return matrix, (matrix.indptr, matrix.indices, matrix.data)


def rand_ndarray(
    shape: _Shape,
    stype: str = "default",
    density: float | None = None,
    dtype: _DType = None,
    modifier_func: _Function = None,
    shuffle_csr_indices: bool = False,
    distribution: str | None = None,
    ctx: Context | None = None,
) -> Any:
    """A dense array that is uniform from -1 to 1, or the array of `rand_sparse_ndarray`."""
    if stype == "default":
        return nd.array(np.random.uniform(-1, 1, shape), ctx, dtype or np.float32)
    options = density, dtype, distribution, None, None, modifier_func, shuffle_csr_indices, ctx
    return rand_sparse_ndarray(shape, stype, *options)[0]


def create_sparse_array(
    shape: _Shape,
    stype: str,
    data_init: float | None = None,
    rsp_indices: Any = None,
    dtype: _DType = None,
    modifier_func: _Function = None,
    density: float | None = 0.5,
    shuffle_csr_indices: bool = False,
) -> Any:
    """The array of `rand_sparse_ndarray`, whose `rsp_indices` may here be in any order."""
    rows = None if rsp_indices is None else np.sort(rsp_indices)
    return rand_sparse_ndarray(shape, stype, density, dtype, None, data_init, rows, modifier_func)[
        0
    ]


def create_sparse_array_zd(
    shape: _Shape,
    stype: str,
    density: float,
    data_init: float | None = None,
    rsp_indices: Any = None,
    dtype: _DType = None,
    modifier_func: _Function = None,
    shuffle_csr_indices: bool = False,
) -> Any:
    """`create_sparse_array`, with the density among the required arguments."""
    return create_sparse_array(shape, stype, data_init, rsp_indices, dtype, modifier_func, density)


def create_vector(size: int, dtype: npt.DTypeLike = np.int64) -> NDArray:
    """The numbers from 0 to below `size`."""
    return nd.arange(size, dtype=dtype)


def create_2d_tensor(rows: int, columns: int, dtype: npt.DTypeLike = np.int64) -> NDArray:
    """A matrix in which each element is the number of its row."""
    return nd.broadcast_to(create_vector(rows, dtype).reshape(rows, 1), (rows, columns))


def np_reduce(
    dat: _Values, axis: Any, keepdims: bool, numpy_reduce_func: Callable[..., Any]
) -> Any:
    """Applies a reduction that takes one `axis` to several axes, or with None to all."""
    axes = range(dat.ndim) if axis is None else np.atleast_1d(axis) % max(dat.ndim, 1)
    for each in sorted(axes, reverse=True):
        dat = numpy_reduce_func(dat, axis=each)
    return np.expand_dims(dat, tuple(axes)) if keepdims else dat


def collapse_sum_like(a: _Values, shape: _Shape) -> _Values:
    """Sums over the axes along which `shape` would be broadcast to that of `a`.

    >>> mx.test_utils.collapse_sum_like(np.ones((4, 2, 3)), (2, 1)).tolist()
    [[12.0], [12.0]]
    """
    padded = (1,) * (a.ndim - len(shape)) + tuple(shape)
    axes = tuple(at for at, extent in enumerate(padded) if extent != a.shape[at])
    return np.asarray(a.sum(axes)).reshape(shape)
