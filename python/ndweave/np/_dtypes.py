"""The dtypes, which are NumPy's own objects, and what can be asked about them."""

import dataclasses
import functools
from typing import Any

import numpy
from numpy import (
    bool_,
    double,
    dtype,
    float16,
    float32,
    float64,
    floating,
    generic,
    half,
    inexact,
    int8,
    int16,
    int32,
    int64,
    int_,
    intc,
    integer,
    intp,
    issubdtype,
    number,
    signedinteger,
    single,
    uint,
    uint8,
    uint16,
    uint32,
    uint64,
    unsignedinteger,
)

from .. import _core
from .._core import NDArray
from ..base import _ValueError
from ..context import Context, cpu, current_context, gpu, num_gpus
from . import _native
from ._arguments import Device, DTypeLike, check_choice

__all__ = [
    "__array_namespace_info__",
    "bfloat16",
    "bool_",
    "can_cast",
    "double",
    "dtype",
    "finfo",
    "float16",
    "float32",
    "float64",
    "floating",
    "generic",
    "half",
    "iinfo",
    "inexact",
    "int8",
    "int16",
    "int32",
    "int64",
    "int_",
    "intc",
    "integer",
    "intp",
    "isdtype",
    "isscalar",
    "issubdtype",
    "number",
    "promote_types",
    "result_type",
    "signedinteger",
    "single",
    "uint",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "unsignedinteger",
]

bfloat16 = dtype([("bfloat16", "uint16")])
_STANDARD = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64"
_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "fV",
    "complex floating": "c",
    "numeric": "iufVc",
}


def _named(name: str) -> dtype[Any]:
    return bfloat16 if name == "bfloat16" else dtype(name)


def default_float() -> dtype[Any]:
    return dtype(float32 if _native.is_float32() else float64)


def as_dtype(given: DTypeLike) -> dtype[Any]:
    """The dtype that `given` has or stands for. None is the default float."""
    if given is None:
        return default_float()
    is_array = isinstance(given, NDArray | numpy.ndarray | generic)
    return _named(_core.dtype_name(given.dtype if is_array else given))


def is_float(given: dtype[Any]) -> bool:
    return given.kind in "fV"


def float_for(given: dtype[Any]) -> dtype[Any]:
    """The dtype of a mean."""
    return given if is_float(given) else default_float()


def promote_types(type1: DTypeLike, type2: DTypeLike) -> dtype[Any]:
    """The least dtype that holds the values of both.

    >>> np.promote_types(np.int8, np.uint8)
    dtype('int16')
    """
    return _named(_native.promote(type1, type2))


def result_type(*arrays_and_dtypes: Any) -> dtype[Any]:
    """The dtype of arithmetic among these. A Python number decides only its kind.

    >>> np.result_type(np.float32, 1.5), np.result_type(np.ones(2, np.uint8), 1)
    (dtype('float32'), dtype('uint8'))
    """
    if not arrays_and_dtypes:
        raise _ValueError("result_type: give at least one array, dtype or number")
    weak = {type(it) for it in arrays_and_dtypes} & {bool, int, float}
    strong = [as_dtype(it) for it in arrays_and_dtypes if type(it) not in weak]
    result = functools.reduce(promote_types, strong, dtype(bool_))
    if (float in weak and not is_float(result)) or (result == float64 and result not in strong):
        return default_float()
    return dtype(int64) if int in weak and result.kind == "b" else result


def can_cast(from_: Any, to: DTypeLike, casting: Any = "safe") -> bool:
    """Whether a rule allows the conversion. The default allows what promotion does.

    >>> np.can_cast(np.int16, np.float32), np.can_cast(np.int32, np.float32)
    (True, False)
    """
    source, target = as_dtype(from_), as_dtype(to)
    if casting == "safe":
        return bool(promote_types(source, target) == target)
    if source != target:
        source, target = (dtype(float16) if it == bfloat16 else it for it in (source, target))
    return bool(numpy.can_cast(source, target, casting))


def isdtype(dtype: DTypeLike, kind: Any) -> bool:
    """Whether a dtype is a given one, of a kind such as 'integral', or any in a tuple of those.

    >>> np.isdtype(np.uint8, "integral"), np.isdtype(np.bool, ("numeric", np.int8))
    (True, False)
    """
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return bool(numpy.dtype(dtype) == numpy.dtype(kind))
    check_choice("isdtype", "kind", kind, list(_KINDS))
    return numpy.dtype(dtype).kind in _KINDS[kind]


def isscalar(element: Any) -> bool:
    """Whether it is a scalar to NumPy, or an array with no axes, which stands for one here.

    >>> np.isscalar(np.ones(2).sum()), np.isscalar([1])
    (True, False)
    """
    return not element.ndim if isinstance(element, NDArray) else bool(numpy.isscalar(element))


@dataclasses.dataclass(frozen=True)
class _FloatInfo:
    dtype: dtype[Any]
    bits: int
    nmant: int
    nexp: int
    minexp: int
    maxexp: int
    eps: float
    epsneg: float
    precision: int
    resolution: float
    min: float
    max: float
    tiny: float
    smallest_normal: float
    smallest_subnormal: float


def finfo(type: Any, /) -> _FloatInfo:
    """The limits of a floating-point dtype, or of an array's, as Python's numbers.

    >>> np.finfo(np.float16).max, np.finfo(np.float16).eps
    (65504.0, 0.0009765625)
    """
    described = as_dtype(float64 if isinstance(type, float) else type)
    if not is_float(described):
        raise _ValueError(f"finfo: {described} is not a floating-point dtype; use iinfo")
    bits = 8 * described.itemsize
    digits = 7 if described == bfloat16 else numpy.finfo(described).nmant
    eps, top = 2.0**-digits, 2 ** (bits - digits - 2) - 1
    most, tiny, precision = (2 - eps) * 2.0**top, 2.0 ** (1 - top), len(str(2**digits)) - 1
    precisions = (eps, eps / 2, precision, 10.0**-precision)
    sizes = (bits, digits, bits - digits - 1, 1 - top, top + 1)
    return _FloatInfo(described, *sizes, *precisions, -most, most, tiny, tiny, tiny * eps)


def iinfo(type: Any, /) -> "numpy.iinfo[Any]":
    """The limits of an integer dtype, or of an array's.

    >>> np.iinfo(np.int8).min
    -128
    """
    described = as_dtype(type)
    if described.kind not in "iu":
        raise _ValueError(f"iinfo: {described} is not an integer dtype; use finfo for a float")
    return numpy.iinfo(described)


class __array_namespace_info__:
    """The Array API's account of what this library has.

    >>> info = np.__array_namespace_info__()
    >>> info.default_device(), list(info.dtypes(kind="real floating"))
    (cpu(0), ['float32', 'float64'])
    """

    def capabilities(self) -> dict[str, Any]:
        """What the standard leaves optional."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 32}

    def default_device(self) -> Context:
        """The current context."""
        return current_context()

    def devices(self) -> tuple[Context, ...]:
        """The CPU and each GPU."""
        return (cpu(), *map(gpu, range(num_gpus())))

    def default_dtypes(self, *, device: Device = None) -> dict[str, Any]:
        """The dtypes that are used where none is given, on any device. None is complex."""
        whole = dtype(int64)
        floats = {"real floating": default_float(), "complex floating": None}
        return floats | {"integral": whole, "indexing": whole}

    def dtypes(self, *, device: Device = None, kind: Any = None) -> dict[str, dtype[Any]]:
        """The standard's dtypes that every device has, or those of a kind."""
        return {it: dtype(it) for it in _STANDARD.split() if kind is None or isdtype(it, kind)}
