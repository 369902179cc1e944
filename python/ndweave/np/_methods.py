"""The methods of `ndarray` that are not written in Rust. `_native.pyi` has their types."""

import io
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, TypeVar

import numpy

from ..base import _TypeError, _ValueError
from ..context import Context, cpu
from ..ndarray import NDArray  # with all its methods, some of which are hidden below
from ..ndarray._printing import printed_values
from . import (  # noqa: F401
    _attributes,
    _conversion,
    _cumulative,
    _elementwise,
    _fallback,
    _files,
    _functions,
    _indexing,
    _joining,
    _memory,
    _moments,
    _native,
    _products,
    _reductions,
    _shapes,
    _sorting,
    _ufuncs,
    _views,
)
from ._arguments import (
    ArrayLike,
    Casting,
    Device,
    DTypeLike,
    Order,
    Out,
    Viewed,
    check_choice,
    only_if,
)
from ._dtypes import as_dtype, bfloat16, can_cast
from ._native import ndarray
from ._public import public, public_method

API_VERSIONS: tuple[str, ...] = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
_FUNCTIONS = {
    _elementwise: "clip round",
    _functions: "nonzero swapaxes",
    _indexing: "put take",
    _moments: "mean std var",
    _joining: "repeat",
    _products: "dot trace",
    _reductions: "all any argmax argmin max min prod sum",
    _cumulative: "cumprod cumsum",
    _sorting: "argpartition argsort searchsorted",
    _views: "diagonal ravel squeeze",
}
# The attributes that `ndarray` inherits from `NDArray`. The others are MXNet's, and are hidden.
_INHERITED = """
    as_in_context as_np_ndarray asnumpy attach_grad backward context ctx nbytes ndim size
    stype to_dlpack_for_read to_dlpack_for_write tolist wait_to_read wait_to_write writable
"""
_matmul = public(_products.matmul, numpy.matmul)
_reshape = public(_views.reshape, numpy.ndarray.reshape)
_transpose = public(_views.transpose, numpy.ndarray.transpose)
_Function = TypeVar("_Function", bound=Callable[..., Any])

for _module, _names in _FUNCTIONS.items():
    for _name in _names.split():
        _ours, _theirs = getattr(_module, _name), getattr(numpy.ndarray, _name)
        setattr(ndarray, _name, public_method(_ours, _theirs))


def _method(function: _Function) -> _Function:
    setattr(ndarray, function.__name__, function)
    return function


def _dispatched(function: _Function) -> _Function:
    """A method that leaves to NumPy's the calls that its annotations do not allow."""
    name = function.__name__
    setattr(ndarray, name, public_method(function, getattr(numpy.ndarray, name)))
    return function


def _by_numpy(name: str) -> None:
    theirs = getattr(numpy.ndarray, name)

    def method(self: ndarray, *args: Any, **options: Any) -> Any:
        return _fallback.call(theirs, (self, *args), options)

    method.__name__, method.__doc__ = name, f"`numpy.ndarray.{name}`, which has the arguments."
    _method(method)


for _name in ("byteswap", "choose", "getfield", "setfield"):
    _by_numpy(_name)


def _property(function: Callable[[ndarray], Any]) -> None:
    setattr(ndarray, function.__name__, property(function))


@_property
def device(self: ndarray) -> Context:
    """The context on which the array lives."""
    return self.context


@_property
def itemsize(self: ndarray) -> int:
    """The bytes in one element."""
    return self.dtype.itemsize


@_property
def mT(self: ndarray) -> ndarray:
    """A view with each matrix of a stack transposed."""
    if self.ndim < 2:
        raise _ValueError(f"mT: a matrix has 2 axes, unlike the shape {self.shape}")
    return self.swapaxes(-1, -2)


@_method
def _item_with(self: ndarray, *args: Any) -> Any:
    key = args[0] if len(args) == 1 else args
    if isinstance(key, tuple) and key and len(key) != self.ndim:
        raise _ValueError(f"item: the shape {self.shape} needs {self.ndim} coordinates, not {key}")
    if not args:
        return NDArray.item(self)
    return (self[key] if isinstance(key, tuple) else self.flat[key]).item()


@_dispatched
@only_if(_fallback.needs_ndweave)
def compress(
    self: ndarray, condition: ArrayLike, axis: int | None = None, out: Out = None
) -> ndarray:
    """See `np.compress`."""
    return _indexing.compress(condition, self, axis, out)


@_method
def conjugate(self: ndarray) -> ndarray:
    """The complex conjugates. A real array gives itself."""
    return _ufuncs.conjugate(self) if self.dtype.kind == "c" else self


ndarray.conj = conjugate


@_method
def __array_namespace__(self: ndarray, /, *, api_version: str | None = None) -> Any:
    from .. import array_api

    check_choice("__array_namespace__", "api_version", api_version, (None, *API_VERSIONS))
    return array_api


def _values(self: ndarray) -> Any:
    """A view where that is possible, which also prints a broadcast array of any size."""
    is_shared = self.context == cpu() and self.dtype != bfloat16
    return numpy.asarray(self.detach()) if is_shared else printed_values(self)


@_method
def __repr__(self: ndarray) -> str:
    text = repr(_values(self))
    if self.dtype == bfloat16:
        text = text.replace("dtype=float32", "dtype=bfloat16")
    return text if self.context == cpu() else f"{text[:-1]}, device={self.context})"


@_method
def __str__(self: ndarray) -> str:
    return str(_values(self))


@_method
def __reversed__(self: ndarray) -> Iterator[ndarray]:
    return map(self.__getitem__, reversed(range(len(self))))


@_method
def __format__(self: ndarray, spec: str) -> str:
    if self.ndim and spec:
        raise _TypeError(
            f"the format {spec!r} is for one number, not {self.shape}; use array2string"
        )
    return format(self.item(), spec) if spec else str(self)


@_method
def __contains__(self: ndarray, value: ArrayLike) -> bool:
    return bool(numpy.any(self == value))


@_method
def __index__(self: ndarray) -> int:
    if self.ndim or self.dtype.kind not in "iu":
        # NumPy asks this of each array that indexes one of its own, and a dtype is slow to print.
        kind = f"the shape {self.shape}" if self.ndim else f"the dtype {self.dtype}"
        raise _TypeError(f"only an array of integers with no axes is an index; this has {kind}")
    return int(self)


@_method
def __complex__(self: ndarray) -> complex:
    return complex(NDArray.item(self))


@_method
def __round__(self: ndarray, digits: int | None = None) -> Any:
    return round(self.item()) if digits is None else self.round(digits)


@_method
def __trunc__(self: ndarray) -> int:
    return int(self)


@_method
def __divmod__(self: ndarray, other: ArrayLike) -> tuple[ndarray, ndarray]:
    return self // other, self % other


@_method
def __rdivmod__(self: ndarray, other: ArrayLike) -> tuple[ndarray, ndarray]:
    return other // self, other % self


@_method
def __imatmul__(self: ndarray, other: ArrayLike) -> Any:
    if numpy.ndim(other) == 1:
        raise _ValueError(
            "matmul: `@=` takes a matrix on its right, not a vector; write `a = a @ b`"
        )
    return _matmul(self, other, self)


@_method
def __copy__(self: ndarray) -> ndarray:
    return _native.astype(self, self.dtype)


@_method
def _reshape_with(self: ndarray, shape: Any, **options: Any) -> Any:
    return _reshape(self, shape, **options)


@_dispatched
def astype(
    self: ndarray,
    dtype: DTypeLike,
    order: Order = "K",
    casting: Casting = "unsafe",
    subok: bool = True,
    copy: bool = True,
) -> ndarray:
    """A copy in another dtype. With `copy=False`, the array itself if nothing would change."""
    if casting != "unsafe" and not can_cast(self, dtype, casting):
        raise _TypeError(
            f"astype: `casting={casting!r}` does not allow {self.dtype} to {as_dtype(dtype)}"
        )
    if copy and order == "K":
        return _native.astype(self, dtype)
    return _conversion.array(self, as_dtype(dtype), copy=copy or None, order=order)


def _copy_with(self: ndarray, order: Order = "C") -> ndarray:
    return _native.copy(self) if order == "C" else _conversion.copy(self, order)


ndarray._copy_with = public(_copy_with, numpy.ndarray.copy)  # type: ignore[attr-defined]


@_method
def copyto(self: ndarray, other: NDArray | Context) -> NDArray:
    """Copies into an array of the same shape, or onto a context. Returns the copy."""
    return (
        _native.to_device(self, other)
        if isinstance(other, Context)
        else NDArray.copyto(self, other)
    )


@_method
def to_device(self: ndarray, device: Device, /, *, stream: Any = None) -> ndarray:
    """The array itself if it is on `device`, and otherwise a copy there."""
    check_choice("to_device", "stream", stream, (None,))
    return _conversion.asarray(self, device=device)


@_method
def as_in_ctx(self: ndarray, ctx: Context) -> ndarray:
    """MXNet's name for `to_device`."""
    return to_device(self, ctx)


@_dispatched
def fill(self: ndarray, value: ArrayLike) -> None:
    """Sets every element."""
    if _shapes.ndim(value):
        raise _ValueError(f"fill: expected one number, not the shape {_shapes.shape(value)}")
    self[...] = value


@_dispatched
def flatten(self: ndarray, order: Order = "C") -> ndarray:
    """A copy as a vector."""
    return _native.copy(_views.ravel(self, order))


@_dispatched
@only_if(_sorting.names_one_algorithm)
def sort(
    self: ndarray,
    axis: int = -1,
    kind: _sorting.SortKind | None = None,
    *,
    stable: bool | None = True,
) -> None:
    """Puts an axis in order, in place."""
    self[...] = _sorting.sort(self, axis)


@_dispatched
@only_if(_fallback.needs_ndweave)
def partition(self: ndarray, kth: ArrayLike, axis: int = -1) -> None:
    """`np.partition`, in place."""
    self[...] = _sorting.partition(self, kth, axis)


@_dispatched
def tobytes(self: ndarray, order: Order = "C") -> bytes:
    """Waits for the array, and returns its elements, in row-major order by default."""
    return (
        view(_views.ravel(self.detach(), "C" if order == "K" else order), "uint8")
        .asnumpy()
        .tobytes()
    )


@_method
def transpose(self: ndarray, *axes: Any) -> Any:
    """See `np.transpose`. The axes are a tuple or several integers."""
    return _transpose(self, axes[0] if len(axes) == 1 else axes or None)


def _is_viewable(self: ndarray, dtype: DTypeLike = None) -> bool:
    """Whether the elements lie in order, from a boundary of that dtype."""
    if dtype is None or _fallback.needs_ndweave(self, dtype=dtype):
        return True
    size = as_dtype(dtype).itemsize
    is_aligned = size <= self.itemsize or not _values(self).ctypes.data % size
    return _native.is_contiguous(self) and is_aligned


@_dispatched
@only_if(_is_viewable)
def view(self: Viewed, dtype: DTypeLike = None) -> ndarray:
    """A view, which if the array is contiguous may read its bytes as another dtype."""
    self = _conversion.as_operand(self)
    if dtype is None or as_dtype(dtype) == self.dtype:
        return _conversion.as_operand(self[...])
    size, shape = as_dtype(dtype).itemsize, list(self.shape)
    if size != self.itemsize:
        if not shape or shape[-1] * self.itemsize % size:
            raise _ValueError(
                f"view: rows of {self.dtype} in {self.shape} do not divide into {as_dtype(dtype)}"
            )
        shape[-1] = shape[-1] * self.itemsize // size
    return _native.reinterpret(self, shape, dtype)


@_method
def tofile(self: ndarray, fid: Any, /, sep: str = "", format: str = "%s") -> None:
    """Waits for the array, and writes its elements in row-major order: raw, or as text by `sep`."""
    with _files.opened_to_write(fid) as file:
        if sep:
            file_text = sep.join(format % it if format != "%s" else str(it) for it in self.flat)
            file.write(file_text if isinstance(file, io.TextIOBase) else file_text.encode())
        else:
            getattr(file, "buffer", file).write(self.tobytes())


@_method
def dumps(self: ndarray) -> bytes:
    """The array's pickle."""
    import pickle

    return pickle.dumps(self)


@_method
def dump(self: ndarray, file: Any) -> None:
    """Writes the array's pickle to a path or a binary file."""
    with _files.opened_to_write(file) as opened:
        opened.write(dumps(self))


class _Hidden:
    """Hides a method of `NDArray`."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: object) -> NoReturn:
        way_out = "use the function in ndweave.np or npx, or call `as_nd_ndarray` first"
        raise AttributeError(f"an ndweave.np array has no `{self._name}`; {way_out}")


_HIDDEN = {it for it in dir(NDArray) if it[0] != "_"} - {*vars(ndarray), *_INHERITED.split()}
for _name in _HIDDEN:
    setattr(ndarray, _name, _Hidden(_name))


@_method
def __dir__(self: ndarray) -> list[str]:
    return [name for name in dir(ndarray) if name not in _HIDDEN]
