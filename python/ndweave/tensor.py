"""Layouts, and transfers between them that are prepared once and called for every batch.

A tensor is an ordinary `NDArray`. Its shape is always in logical order, such as (n, c, h, w), and
its layout says how that lies in memory.

>>> from ndweave import tensor as tz
>>> images = tz.tensor((100, 3, 8, 8), "uint8", "nhwc")
>>> batches = tz.shuffler(images, tz.tensor((64, 3, 8, 8), "float32", "nchw"))
>>> [(x.shape[0], labels.shape) for x, labels in batches.epoch(nd.arange(100))]
[(64, (64,)), (36, (36,))]
"""

import builtins
import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar, overload

import numpy as np
import numpy.typing as npt

from . import _core, _listing, _values
from ._core import Desc, NDArray
from .base import _TypeError, _ValueError
from .context import Context, cpu

__all__ = [
    "Batcher",
    "Desc",
    "Shuffler",
    "Transformer",
    "batch_size",
    "batcher",
    "connector",
    "default_desc",
    "desc",
    "fold",
    "layout",
    "map",
    "offset",
    "shuffler",
    "storage",
    "tensor",
    "transfer",
    "transformer",
    "view",
]

_Described = int | Sequence[int] | NDArray | npt.NDArray[Any] | Desc | Mapping[str, Any]
_DType = npt.DTypeLike | None
_Layout = str | Sequence[int] | None
_Target = TypeVar("_Target", NDArray, npt.NDArray[Any])
_Total = TypeVar("_Total")

_KEYS = ("shape", "dtype", "layout", "batch_index")


def desc(shape: _Described, dtype: _DType = None, layout: _Layout = None) -> Desc:
    """Describes an array, from a shape, an array, a descriptor, or a dict with these keys.

    A layout is a stride for each axis, in elements, or a tag with the axes in memory order: any
    permutation of x, nc, ncw, nchw, ncdhw, oi, oiw, oihw, oidhw, goihw, tn, tnc, ldnc, ldigo or
    abc.... What is left open comes from the array that the descriptor is used with.

    >>> mx.tensor.desc((2, 3), "int8", "cn")
    Desc((2, 3), 'int8', 'cn')
    >>> mx.tensor.desc(nd.ones((2, 3))).layout
    (3, 1)
    """
    if isinstance(shape, Mapping):
        if "shape" not in shape or not set(shape) <= set(_KEYS):
            keys = ", ".join(_KEYS[1:])
            raise _ValueError(f"desc: a dict has a shape, and perhaps {keys}, unlike {shape!r}")
        shape = Desc(**shape)
    elif isinstance(shape, np.ndarray):
        # No new array can be allocated with a reversed or a broadcast axis.
        has_layout = all(step > 0 and step % shape.itemsize == 0 for step in shape.strides)
        strides = [step // shape.itemsize for step in shape.strides] if has_layout else None
        shape = Desc(shape.shape, shape.dtype, strides)
    return Desc(shape, dtype, layout)


def default_desc(shape: _Described, dtype: _DType = None) -> Desc:
    """As `desc`, with row-major strides.

    >>> mx.tensor.default_desc(mx.tensor.desc((2, 3), "int8", "cn"))
    Desc((2, 3), 'int8', (3, 1))
    """
    given = desc(shape, dtype)
    extents = [max(extent, 1) for extent in given.shape]
    return Desc(given, None, [math.prod(extents[axis + 1 :]) for axis in range(len(extents))])


def tensor(
    shape_or_desc: _Described,
    dtype: _DType = None,
    layout: _Layout = None,
    *,
    ctx: Context | None = None,
    batch_index: int | None = None,
) -> NDArray:
    """An array of zeros in a layout: of float32, row-major and on the current context by default.

    The batch axis is `batch_index`, or else 1 if the tag has a t, and otherwise 0.

    >>> x = mx.tensor.tensor((7, 2, 3), layout="ntc")
    >>> mx.tensor.layout(x), mx.tensor.layout(x + 1), mx.tensor.batch_size(x)
    ((3, 21, 1), (3, 21, 1), 2)
    """
    described = desc(shape_or_desc, dtype, layout)
    return _core.new_tensor(Desc(described, batch_index=batch_index), ctx)


def layout(x: _Described) -> tuple[int, ...]:
    """The step along each axis, in elements. See `tensor`."""
    strides = desc(x)._strides
    return layout(default_desc(x)) if strides is None else strides


def batch_size(x: _Described) -> int:
    """The extent of the axis that counts samples. See `tensor`."""
    described = desc(x)
    if not described.shape:
        raise _ValueError("batch_size: an array with no axes has no samples; give it a batch axis")
    return described.shape[described.batch_index]


def storage(x: NDArray) -> NDArray:
    """A flat view of an array without gaps, in memory order.

    >>> x = mx.tensor.transfer([[1, 2], [3, 4]], mx.tensor.tensor((2, 2), "int8", "cn"))
    >>> mx.tensor.storage(x).tolist()
    [1, 3, 2, 4]
    """
    _values.checked("storage", x)
    return _core.storage_of(x)


def view(x: NDArray, sub: _Described | None = None) -> NDArray:
    """A view that starts where `x` does, and shares its memory.

    An integer keeps that many samples, and a shape keeps the strides of `x`. A descriptor may
    change them, and the dtype in which the bytes are read.

    >>> x = nd.arange(6).reshape(2, 3)
    >>> mx.tensor.view(x, 1).tolist(), mx.tensor.view(x, (2, 1)).tolist()
    ([[0.0, 1.0, 2.0]], [[0.0], [3.0]])
    """
    _values.checked("view", x)
    if isinstance(sub, int | float | np.number):
        return _core.view_of(x, _values.count("view", "the number of samples", sub, _ValueError))
    return _core.view_of(x, sub if sub is None or isinstance(sub, Sequence) else desc(sub))


def offset(v: NDArray, n: int) -> NDArray:
    """Moves a view, in place, so that it starts at element `n` of its buffer. Returns it.

    Prepared transfers follow it. Other views, and work that has been issued, are unaffected.

    >>> pair = mx.tensor.view(nd.arange(6), 2)
    >>> mx.tensor.offset(pair, 3).tolist()
    [3.0, 4.0]
    """
    _values.checked("offset", v)
    _core.move_view(v, _values.count("offset", "the position", n))
    return v


def transfer(src: NDArray | Iterable[Any], dst: _Target) -> _Target:
    """Copies by logical index, across layout, dtype and device, and returns `dst`.

    A flat sequence or an iterator fills memory order, or logical order if `dst` has gaps. A surplus
    is not read, and too few values fill a prefix. Either end may be a NumPy array. A source
    with one axis then counts as a flat sequence.

    Unlike `astype`, it rounds to the nearest integer, or the even one, and saturates. NaN gives 0.

    >>> mx.tensor.transfer([1.5, 2.5, 300], mx.tensor.tensor(4, "int8")).tolist()
    [2, 2, 127, 0]
    """
    if isinstance(dst, np.ndarray):
        order = sorted(range(dst.ndim), key=lambda axis: -dst.strides[axis])
        order = order if dst.transpose(order).flags.c_contiguous else sorted(order)
        tag = "".join(chr(ord("a") + axis) for axis in order) if order != sorted(order) else None
        twin = transfer(dst, tensor(dst.shape, dst.dtype, tag, ctx=cpu()))
        dst[...] = transfer(src, twin).asnumpy()
        return dst
    _values.checked("transfer", dst)
    values = src if isinstance(src, NDArray) else _values.numbers_for(src, dst)
    is_flat = values is not src and values.ndim == 1
    (_core.fill_from if is_flat else _core.transfer)(values, dst)
    return dst


class _Prepared:
    def __init__(self, name: str, x: NDArray, y: NDArray) -> None:
        _values.checked(name, x, y)
        self._input, self._output = x, y

    @property
    def input(self) -> NDArray:
        """The array that is read."""
        return self._input

    @property
    def output(self) -> NDArray:
        """The array that is written."""
        return self._output

    def __repr__(self) -> str:
        return f"<{type(self).__name__} from {desc(self._input)} to {desc(self._output)}>"


class Transformer(_Prepared):
    """A prepared copy of a whole array. See `transformer` and `connector`."""

    def __init__(self, x: NDArray, y: NDArray) -> None:
        super().__init__("transformer", x, y)
        self._plan = _core.TransferPlan(x, y)

    def __call__(self) -> NDArray:
        """Starts copying the input's present values, and returns the output."""
        self._plan.run(self._input, self._output)
        return self._output

    def revert(self) -> "Transformer":
        """The transformer in the other direction."""
        return Transformer(self._output, self._input)


def transformer(x: NDArray, y: NDArray) -> Transformer:
    """Prepares `transfer(x, y)`. Calling the result takes no more memory.

    >>> to_bytes = mx.tensor.transformer(nd.array([0.6, -4]), mx.tensor.tensor(2, "uint8"))
    >>> to_bytes().tolist(), to_bytes.revert()().tolist()
    ([1, 0], [1.0, 0.0])
    """
    return Transformer(x, y)


def connector(a: _Described | str, b: _Described | str) -> Transformer:
    """A transformer that makes the end which is only a descriptor or a tag.

    If that fits the other end, both are the same array, and a call does nothing.

    >>> x = mx.tensor.tensor((2, 3, 4, 5))
    >>> mx.tensor.connector(x, "nchw").output is x
    True
    >>> mx.tensor.layout(mx.tensor.connector("nhwc", x).input)
    (60, 1, 15, 3)
    """

    def beside(given: NDArray, end: _Described | str) -> NDArray:
        if isinstance(end, NDArray):
            return end
        if isinstance(end, np.ndarray):
            _values.checked("connector", end)
        described = desc(given.shape, None, end) if isinstance(end, str) else desc(end)
        made = _core.connect(given, described)
        return given if made is None else made

    if isinstance(a, NDArray):
        return Transformer(a, beside(a, b))
    if isinstance(b, NDArray):
        return Transformer(beside(b, a), b)
    raise _TypeError("connector: neither end is an NDArray; make one with `tensor`")


class _Batches(_Prepared):
    _size: int
    _is_shuffled: bool

    @overload
    def epoch(self) -> Iterator[NDArray]: ...
    @overload
    def epoch(self, other: NDArray, /, *others: NDArray) -> Iterator[tuple[NDArray, ...]]: ...
    def epoch(self, *others: NDArray) -> Iterator[Any]:
        """Every sample once, in batches of which the last may be short. A shuffler shuffles them.

        Each batch is a new array like the output, and the next ones are prepared while the caller
        works. With `others`, such as labels, it gives tuples that have the same samples of each.
        Those keep their dtypes and layouts, and go to the output's device.
        """
        _values.checked("epoch", *others)
        return _core.Epoch.beside(self._input, self._output, others, self._size, self._is_shuffled)


class Batcher(_Batches):
    """A prepared copy of consecutive samples. See `batcher`."""

    _is_shuffled = False

    def __init__(self, x: NDArray, y: NDArray, mb_size: int | None = None) -> None:
        super().__init__("batcher", x, y)
        if mb_size is not None:
            mb_size = _values.count("batcher", "`mb_size`", mb_size, _ValueError)
        self._plan = _core.BatchPlan(x, y, mb_size)
        self._size = self._plan.size

    def __call__(self, src: int = 0, dst: int = 0) -> NDArray:
        """Starts copying a batch from sample `src` on to sample `dst` on. Returns the output."""
        src, dst = _values.count("batcher", "`src`", src), _values.count("batcher", "`dst`", dst)
        self._plan.run(self._input, src, self._output, dst)
        return self._output


def batcher(x: NDArray, y: NDArray, mb_size: int | None = None) -> Batcher:
    """Prepares copies of `mb_size` samples, or of as many as the smaller array has.

    >>> batches = mx.tensor.batcher(nd.arange(5), mx.tensor.tensor(2, "int8"))
    >>> batches(3).tolist(), [batch.tolist() for batch in batches.epoch()]
    ([3, 4], [[0, 1], [2, 3], [4]])
    """
    return Batcher(x, y, mb_size)


class Shuffler(_Batches):
    """A prepared copy of chosen samples. See `shuffler`."""

    _is_shuffled = True

    def __init__(self, x: NDArray, y: NDArray) -> None:
        super().__init__("shuffler", x, y)
        self._plan = _core.ShufflePlan(x, y)
        self._size = batch_size(y)

    def __call__(self, indices: Iterable[int] | NDArray | None = None) -> NDArray:
        """Starts copying sample `indices[i]` to slot `i`, and returns the output.

        Without indices, it draws different samples from the generator that `mx.random.seed` seeds.
        After a bad index nothing has been written.
        """
        chosen = None if indices is None else _values.indices(indices, self._size)
        self._plan.run(self._input, self._output, chosen)
        return self._output


def shuffler(x: NDArray, y: NDArray) -> Shuffler:
    """Prepares copies of chosen samples of `x` to the first slots of `y`.

    >>> mx.tensor.shuffler(nd.arange(10, 15), mx.tensor.tensor(3, "int8"))([4, 0]).tolist()
    [14, 10, 0]
    """
    return Shuffler(x, y)


def map(f: Callable[..., Any], x: NDArray, /, *xs: NDArray) -> NDArray:
    """`f` of the elements at each index, in an array like the first.

    It waits, and calls `f` once for each element, so operators are far quicker where they will do.

    >>> mx.tensor.map(max, nd.array([1, 5]), nd.array([3, 2])).tolist()
    [3.0, 5.0]
    """
    _values.checked("map", x, *xs)
    for other in xs:
        if other.shape != x.shape:
            raise _ValueError(f"map: the shapes {x.shape} and {other.shape} must be equal")
    results = list(builtins.map(f, *(array.asnumpy().ravel().tolist() for array in (x, *xs))))
    mapped = x.detach().astype(x.dtype)
    values = _values.numbers_for(results, mapped)
    if values.shape != (x.size,):
        raise _TypeError(f"map: the function must give one number, not {results[0]!r}")
    in_order = tensor(x.shape, values.dtype, ctx=values.context)
    _core.fill_from(values, in_order)
    return transfer(in_order, mapped)


def fold(f: Callable[[_Total, Any], _Total], init: _Total, x: NDArray) -> _Total:
    """Waits for `x`, and folds its elements in logical order, whatever its layout.

    >>> mx.tensor.fold(lambda digits, last: digits * 10 + last, 0, nd.array([1, 2, 3]))
    123.0
    """
    _values.checked("fold", x)
    return functools.reduce(f, x.asnumpy().ravel().tolist(), init)


_listing.hide_imports(__name__)
