"""The methods of `NDArray` that are not written in Rust. `_core.pyi` has their types."""

import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, TypeVar

from .. import _core, autograd
from .._core import NDArray
from .._table import METHODS
from ..base import _TypeError
from ..context import Context
from . import _internal, _manipulation, op
from ._printing import printed_values

_Function = TypeVar("_Function", bound=Callable[..., Any])
_PACKAGE = sys.modules["ndweave"]

for _name, _operator in METHODS.items():
    setattr(NDArray, _name, _operator)


def _method(function: _Function) -> _Function:
    setattr(NDArray, function.__name__, function)
    return function


@_method
def __repr__(self: NDArray) -> str:
    shape = "x".join(map(str, self.shape))
    return f"\n{printed_values(self)}\n<{type(self).__name__} {shape} @{self.context}>"


@_method
def __format__(self: NDArray, spec: str) -> str:
    return format(self.item(), spec) if spec else str(self)


@_method
def __iter__(self: NDArray) -> Iterator[NDArray]:
    return map(self.__getitem__, range(len(self)))


@_method
def __reversed__(self: NDArray) -> Iterator[NDArray]:
    return map(self.__getitem__, reversed(range(len(self))))


@_method
def __contains__(self: NDArray, value: Any) -> bool:
    return bool(op.any(self == value))


@_method
def __copy__(self: NDArray) -> NDArray:
    return self.copyto(self.context)


@_method
def __deepcopy__(self: NDArray, memo: object) -> NDArray:
    return self.__copy__()


@_method
def tolist(self: NDArray) -> Any:
    """Waits for the array, and returns its values as nested lists."""
    return self.asnumpy().tolist()


@_method
def as_in_context(self: NDArray, context: Context) -> NDArray:
    """The array itself if it is on `context`, and otherwise a copy there."""
    if not isinstance(context, Context):
        raise _TypeError(f"as_in_context: expected a context such as cpu(0), not {context!r}")
    return self if self.context == context else self.copyto(context)


@_method
def as_np_ndarray(self: NDArray) -> Any:
    """An array of `ndweave.np` with the same elements and the same history."""
    # Asking for `np` imports it, which gives its arrays their methods.
    return self if type(self) is _PACKAGE.np.ndarray else _core.np.as_np(self)


# These two import `np`, which then replaces them with its own.
@_method
def __array_ufunc__(self: NDArray, theirs: Any, method: str, *args: Any, **options: Any) -> Any:
    return _PACKAGE.np._protocols.call_ufunc(self, theirs, method, args, options)


@_method
def __array_function__(
    self: NDArray, theirs: Any, types: Collection[type], args: Any, options: Any
) -> Any:
    return _PACKAGE.np._protocols.__array_function__(self, theirs, types, args, options)


@_method
def as_nd_ndarray(self: NDArray) -> NDArray:
    """The array itself."""
    return self


@_method
def tostype(self: NDArray, stype: Any) -> NDArray:
    """A copy in a storage type: 'default', 'csr' or 'row_sparse'."""
    return op.cast_storage(self, stype)


@_method
def flatten(self: NDArray, inplace: bool = False) -> NDArray:
    """A matrix with one row for each position of the first axis: a view if `inplace`."""
    return _view_or_copy(self, op.flatten(self), inplace)


@_method
def expand_dims(self: NDArray, axis: int, inplace: bool = False) -> NDArray:
    """A new axis of length 1 at `axis`: a view if `inplace`."""
    return _view_or_copy(self, op.expand_dims(self, axis), inplace)


@_method
def squeeze(
    self: NDArray, axis: int | Sequence[int] | None = None, inplace: bool = False
) -> NDArray:
    """Without `axis`, or without every axis of length 1: a view if `inplace`."""
    return _view_or_copy(self, op.squeeze(self, axis), inplace)


@_method
def broadcast_like(self: NDArray, other: NDArray) -> NDArray:
    """The elements repeated to fill the shape of `other`."""
    return op.broadcast_like(self, other)


@_method
def split_v2(
    self: NDArray,
    indices_or_sections: int | Sequence[int],
    axis: int = 0,
    squeeze_axis: bool = False,
) -> Any:
    """See `nd.split_v2`."""
    return _manipulation.split_v2(self, indices_or_sections, axis, squeeze_axis)


@_method
def slice_assign(self: NDArray, rhs: NDArray, begin: Any, end: Any, step: Any) -> NDArray:
    """Writes `rhs` to `self[begin:end:step]` on the leading axes, and returns the array."""
    return _internal._slice_assign(self, rhs, begin, end, step, out=self)


@_method
def slice_assign_scalar(self: NDArray, value: float, begin: Any, end: Any, step: Any) -> NDArray:
    """Fills `self[begin:end:step]` on the leading axes, and returns the array."""
    return _internal._slice_assign_scalar(self, value, begin, end, step, out=self)


@_method
def attach_grad(self: NDArray, grad_req: str = "write", stype: str | None = None) -> None:
    """Makes the array a variable with a new `grad` of zeros, and forgets how it was computed.

    Each backward pass overwrites `grad` if `grad_req` is 'write', adds to it if 'add', and leaves
    it alone if 'null'. Its storage type is `stype`, or else the array's. See `ndweave.autograd`.
    """
    zeros = _core.zeros_in(stype or self.stype, self.shape, self.context, self.dtype)
    autograd.mark_variables(self, zeros, grad_req)


@_method
def backward(
    self: NDArray,
    out_grad: NDArray | None = None,
    retain_graph: bool = False,
    train_mode: bool = True,
) -> None:
    """`autograd.backward`, with this array as the head and `out_grad` as its gradient."""
    autograd.backward(self, out_grad, retain_graph, train_mode)


def _view_or_copy(array: NDArray, copy: NDArray, is_view: bool) -> NDArray:
    # The operator has checked the arguments. A large copy that is dropped is never made.
    return array.reshape(copy.shape) if is_view and array.size else copy
