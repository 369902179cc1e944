# Generated from the operator table by scripts/stubs.py.
from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import DTypeLike

from ._core import NDArray
from .context import Context

class OperatorMethods:
    def abs(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The absolute value."""
    def all(
        self,
        axis: int | Sequence[int] | None = None,
        keepdims: bool = False,
        exclude: bool = False,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """Whether no value over `axis` is zero."""
    def any(
        self,
        axis: int | Sequence[int] | None = None,
        keepdims: bool = False,
        exclude: bool = False,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """Whether any value over `axis` is not zero."""
    def arccos(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The inverse cosine."""
    def arccosh(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The inverse hyperbolic cosine."""
    def arcsin(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The inverse sine."""
    def arcsinh(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The inverse hyperbolic sine."""
    def arctan(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The inverse tangent."""
    def arctanh(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The inverse hyperbolic tangent."""
    def argmax(
        self,
        axis: int | None = None,
        keepdims: bool = False,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The position of the first greatest value along `axis`, in the input's dtype if that can hold it."""
    def argmax_channel(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """`argmax` along axis 1."""
    def argmin(
        self,
        axis: int | None = None,
        keepdims: bool = False,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The position of the first least value along `axis`, in the input's dtype if that can hold it."""
    def argsort(
        self,
        axis: int | None = -1,
        is_ascend: bool = True,
        dtype: DTypeLike | None = "float32",
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The positions that put `axis` in order. Equal values keep their order."""
    def broadcast_axes(
        self,
        axis: int | Sequence[int] = (),
        size: int | Sequence[int] = (),
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """Each of `axis`, of length 1, repeated to its `size`."""
    def broadcast_axis(
        self,
        axis: int | Sequence[int] = (),
        size: int | Sequence[int] = (),
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """Each of `axis`, of length 1, repeated to its `size`."""
    def broadcast_to(
        self, shape: int | Sequence[int] = (), out: NDArray | None = None, name: str | None = None
    ) -> NDArray:
        """The elements repeated to fill `shape`. An extent of -1 is kept, as is 0 outside `np_shape`."""
    def cbrt(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The cube root."""
    def ceil(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The nearest integer above."""
    def choose_element_0index(
        self,
        index: NDArray,
        axis: int = -1,
        keepdims: bool = False,
        mode: Literal["clip", "raise", "wrap"] = "clip",
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """One element from each line along `axis`, at the position that `index` gives."""
    def clip(
        self,
        a_min: float | None,
        a_max: float | None,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The values limited to `a_min` and `a_max`, either of which may be None."""
    def cos(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The cosine."""
    def cosh(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The hyperbolic cosine."""
    def crop(
        self,
        begin: int | Sequence[int | None],
        end: int | Sequence[int | None],
        step: int | Sequence[int | None] = (),
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """A copy of `data[begin:end:step]` on the leading axes."""
    def cumsum(
        self,
        axis: int | None = None,
        dtype: DTypeLike | None = None,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The running sums along `axis`, or of the flattened array."""
    def degrees(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """Radians as degrees."""
    def depth_to_space(
        self, block_size: int, out: NDArray | None = None, name: str | None = None
    ) -> NDArray:
        """Moves channels of an NCHW array into square blocks of pixels."""
    def diag(
        self,
        k: int = 0,
        axis1: int = 0,
        axis2: int = 1,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """Diagonal `k` of two axes, or for a vector the matrix with that diagonal."""
    def exp(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The exponential."""
    def expm1(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """`exp(x) - 1`, accurate near zero."""
    def fix(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The nearest integer towards zero."""
    def flip(
        self, axis: int | Sequence[int], out: NDArray | None = None, name: str | None = None
    ) -> NDArray:
        """The elements along `axis` in reverse order."""
    def floor(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The nearest integer below."""
    def log(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The natural logarithm."""
    def log10(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The logarithm to base 10."""
    def log1p(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """`log(1 + x)`, accurate near zero."""
    def log2(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The logarithm to base 2."""
    def log_softmax(
        self,
        axis: int = -1,
        temperature: float | None = None,
        dtype: DTypeLike | None = None,
        use_length: bool = False,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The logarithm of `softmax`, accurate where that is tiny."""
    def max(
        self,
        axis: int | Sequence[int] | None = None,
        keepdims: bool = False,
        exclude: bool = False,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The greatest value over `axis`, or NaN."""
    def max_axis(
        self,
        axis: int | Sequence[int] | None = None,
        keepdims: bool = False,
        exclude: bool = False,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The greatest value over `axis`, or NaN."""
    def mean(
        self,
        axis: int | Sequence[int] | None = None,
        keepdims: bool = False,
        exclude: bool = False,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The mean over `axis`, truncated for integers."""
    def min(
        self,
        axis: int | Sequence[int] | None = None,
        keepdims: bool = False,
        exclude: bool = False,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The least value over `axis`, or NaN."""
    def min_axis(
        self,
        axis: int | Sequence[int] | None = None,
        keepdims: bool = False,
        exclude: bool = False,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The least value over `axis`, or NaN."""
    def nanprod(
        self,
        axis: int | Sequence[int] | None = None,
        keepdims: bool = False,
        exclude: bool = False,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The product over `axis`, with NaN counted as 1."""
    def nansum(
        self,
        axis: int | Sequence[int] | None = None,
        keepdims: bool = False,
        exclude: bool = False,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The sum over `axis`, with NaN counted as 0."""
    def norm(
        self,
        ord: int = 2,
        axis: int | Sequence[int] | None = None,
        out_dtype: DTypeLike | None = None,
        keepdims: bool = False,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The L1 or L2 norm of the elements over `axis`."""
    def one_hot(
        self,
        depth: int,
        on_value: float = 1,
        off_value: float = 0,
        dtype: DTypeLike | None = "float32",
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """A new last axis of length `depth`, with `on_value` at each index and `off_value` elsewhere."""
    def ones_like(
        self,
        ctx: Context | None = None,
        dtype: DTypeLike | None = None,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """Ones in the shape and dtype of `data`."""
    def pad(
        self,
        mode: Literal["constant", "edge", "reflect"],
        pad_width: int | Sequence[int],
        constant_value: float = 0,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The array with a border. `pad_width` holds the widths before and after each axis in turn."""
    def pick(
        self,
        index: NDArray,
        axis: int = -1,
        keepdims: bool = False,
        mode: Literal["clip", "raise", "wrap"] = "clip",
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """One element from each line along `axis`, at the position that `index` gives."""
    def prod(
        self,
        axis: int | Sequence[int] | None = None,
        keepdims: bool = False,
        exclude: bool = False,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The product over `axis`."""
    def radians(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """Degrees as radians."""
    def rcbrt(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The reciprocal of the cube root."""
    def reciprocal(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The reciprocal."""
    def relu(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The greater of the value and zero."""
    def repeat(
        self,
        repeats: int,
        axis: int | None = None,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """Each element repeated along `axis`, or in the flattened array."""
    def reshape_like(
        self,
        rhs: NDArray,
        lhs_begin: int | None = None,
        lhs_end: int | None = None,
        rhs_begin: int | None = None,
        rhs_end: int | None = None,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """`lhs` in the shape of `rhs`, or with a range of its axes replaced by a range of those of `rhs`."""
    def reverse(
        self, axis: int | Sequence[int], out: NDArray | None = None, name: str | None = None
    ) -> NDArray:
        """The elements along `axis` in reverse order."""
    def rint(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The nearest integer, with halves going down."""
    def round(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The nearest integer, with halves going away from zero."""
    def rsqrt(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The reciprocal of the square root."""
    def shape_array(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The shape of `data`, as int64."""
    def sigmoid(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The logistic function, `1 / (1 + exp(-x))`."""
    def sign(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The sign: -1, 0, 1 or NaN."""
    def sin(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The sine."""
    def sinh(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The hyperbolic sine."""
    def size_array(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The number of elements in `data`, as int64."""
    def slice(
        self,
        begin: int | Sequence[int | None],
        end: int | Sequence[int | None],
        step: int | Sequence[int | None] = (),
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """A copy of `data[begin:end:step]` on the leading axes."""
    def slice_axis(
        self,
        axis: int,
        begin: int | None,
        end: int | None,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """A copy of the range from `begin` to `end` along `axis`."""
    def slice_like(
        self,
        shape_like: NDArray,
        axes: int | Sequence[int] = (),
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The leading part of `data` that is as long as `shape_like` on `axes`, or on all."""
    def softmax(
        self,
        length: NDArray | None = None,
        axis: int = -1,
        temperature: float | None = None,
        dtype: DTypeLike | None = None,
        use_length: bool = False,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """`exp(data / temperature)`, scaled to sum to 1 along `axis`. Positions from `length` on give 0."""
    def softmin(
        self,
        axis: int = -1,
        temperature: float | None = None,
        dtype: DTypeLike | None = None,
        use_length: bool = False,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The `softmax` of the negated values."""
    def sort(
        self,
        axis: int | None = -1,
        is_ascend: bool = True,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The values in order along `axis`, with NaN as the greatest."""
    def space_to_depth(
        self, block_size: int, out: NDArray | None = None, name: str | None = None
    ) -> NDArray:
        """Moves square blocks of pixels of an NCHW array into channels."""
    def split(
        self,
        num_outputs: int,
        axis: int = 1,
        squeeze_axis: bool = False,
        out: NDArray | Sequence[NDArray] | None = None,
        name: str | None = None,
    ) -> Any:
        """`num_outputs` equal parts along `axis`."""
    def sqrt(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The square root."""
    def square(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The square."""
    def std(
        self,
        axis: int | Sequence[int] | None = None,
        keepdims: bool = False,
        ddof: int = 0,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The standard deviation over `axis`, with `ddof` taken from the divisor."""
    def sum(
        self,
        axis: int | Sequence[int] | None = None,
        keepdims: bool = False,
        exclude: bool = False,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The sum over `axis`, or with `exclude` over all other axes."""
    def sum_axis(
        self,
        axis: int | Sequence[int] | None = None,
        keepdims: bool = False,
        exclude: bool = False,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The sum over `axis`, or with `exclude` over all other axes."""
    def swapaxes(
        self, dim1: int = 0, dim2: int = 0, out: NDArray | None = None, name: str | None = None
    ) -> NDArray:
        """Two axes exchanged."""
    def take(
        self,
        indices: NDArray,
        axis: int = 0,
        mode: Literal["clip", "raise", "wrap"] = "clip",
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The slices at `indices` along `axis`. `mode` says what an index out of range means."""
    def tan(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The tangent."""
    def tanh(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The hyperbolic tangent."""
    def tile(
        self, reps: int | Sequence[int], out: NDArray | None = None, name: str | None = None
    ) -> NDArray:
        """The whole array repeated `reps` times along each axis."""
    def topk(
        self,
        axis: int | None = -1,
        k: int = 1,
        ret_typ: Literal["both", "indices", "mask", "value"] = "indices",
        is_ascend: bool = False,
        dtype: DTypeLike | None = "float32",
        out: NDArray | Sequence[NDArray] | None = None,
        name: str | None = None,
    ) -> Any:
        """The `k` greatest values along `axis`, or the least: their positions, the values, both, or a mask."""
    def transpose(
        self, axes: int | Sequence[int] = (), out: NDArray | None = None, name: str | None = None
    ) -> NDArray:
        """The axes in the order `axes`, or reversed."""
    def trunc(self, out: NDArray | None = None, name: str | None = None) -> NDArray:
        """The nearest integer towards zero."""
    def var(
        self,
        axis: int | Sequence[int] | None = None,
        keepdims: bool = False,
        ddof: int = 0,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """The variance over `axis`, with `ddof` taken from the divisor."""
    def zeros_like(
        self,
        ctx: Context | None = None,
        dtype: DTypeLike | None = None,
        out: NDArray | None = None,
        name: str | None = None,
    ) -> NDArray:
        """Zeros in the shape and dtype of `data`."""
