"""The dtypes, which are NumPy's own objects, and what can be asked about them."""

import functools
from typing import Any, NoReturn

import numpy
from numpy import (
    bool_,
    complex64,
    complex128,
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

from .._core import NDArray
from ..context import Context, cpu, current_context, gpu, num_gpus
from . import _native
from ._arguments import Device, DTypeLike, check_choice

__all__ = [
    "__array_namespace_info__",
    "bfloat16",
    "bool_",
    "can_cast",
    "complex64",
    "complex128",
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
_STANDARD = """
    bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 complex64 complex128
"""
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
    return dtype(float32 if _native.is_mxnet_dialect() else float64)


def as_dtype(given: DTypeLike) -> dtype[Any]:
    """The dtype that `given` has or stands for. None is the default float."""
    if given is None:
        return default_float()
    is_array = isinstance(given, NDArray | numpy.ndarray | generic)
    return _named(_native.dtype_name(given.dtype if is_array else given))


def is_float(given: dtype[Any]) -> bool:
    return given.kind in "fV"


def is_inexact(given: dtype[Any]) -> bool:
    return given.kind in "fVc"


def real_for(given: dtype[Any]) -> dtype[Any]:
    """The dtype of a complex one's parts. Any other is its own."""
    return numpy.finfo(given).dtype if given.kind == "c" else given


def float_for(given: dtype[Any]) -> dtype[Any]:
    """The dtype of a mean."""
    return given if is_inexact(given) else default_float()


def promote(a: DTypeLike, b: DTypeLike) -> dtype[Any]:
    return _named(_native.promote(a, b))


def common_dtype(*given: Any) -> dtype[Any]:
    """`result_type`, for ndweave's own dtypes."""
    weak = {type(it) for it in given} & {bool, int, float, complex}
    strong = [as_dtype(it) for it in given if type(it) not in weak]
    result = functools.reduce(promote, strong, dtype(bool_))
    if complex in weak:
        return promote(float_for(result), complex64)
    if (float in weak and not is_inexact(result)) or (result == float64 and result not in strong):
        return default_float()
    return dtype(int64) if int in weak and result.kind == "b" else result


def _described(given: Any) -> Any:
    """What NumPy's functions of dtypes take in place of one of our arrays, or of 'bfloat16'."""
    if isinstance(given, NDArray):
        return dtype(given.dtype)
    return bfloat16 if isinstance(given, str) and given == "bfloat16" else given


def _any_bfloat16(described: Any) -> bool:
    return any(isinstance(it, dtype) and it == bfloat16 for it in described)


def promote_types(type1: Any, type2: Any) -> dtype[Any]:
    """The least dtype that holds the values of both.

    >>> np.promote_types(np.int8, np.uint8)
    dtype('int16')
    """
    both = _described(type1), _described(type2)
    return promote(*both) if _any_bfloat16(both) else numpy.promote_types(*both)


def result_type(*arrays_and_dtypes: Any) -> dtype[Any]:
    """The dtype of arithmetic among these. A Python number decides only its kind.

    >>> np.result_type(np.float32, 1.5), np.result_type(np.ones(2, np.uint8), 1)
    (dtype('float32'), dtype('uint8'))
    """
    given = [*map(_described, arrays_and_dtypes)]
    if _any_bfloat16(given) or (_native.is_mxnet_dialect() and given):
        return common_dtype(*given)
    return numpy.result_type(*given)


def can_cast(from_: Any, to: Any, casting: Any = "safe") -> bool:
    """Whether a rule allows the conversion. The default allows what promotion does.

    >>> np.can_cast(np.int16, np.float32), np.can_cast(np.int32, np.float32)
    (True, False)
    """
    source, target = _described(from_), _described(to)
    if _any_bfloat16([source, target]) and as_dtype(source) != as_dtype(target):
        if casting == "safe":
            return bool(promote(source, target) == target)
        source, target = (float16 if _any_bfloat16([it]) else it for it in (source, target))
    return bool(numpy.can_cast(source, target, casting))


def isdtype(dtype: Any, kind: Any) -> bool:
    """Whether a dtype is a given one, of a kind such as 'integral', or any in a tuple of those.

    >>> np.isdtype(np.uint8, "integral"), np.isdtype(np.bool, ("numeric", np.int8))
    (True, False)
    """
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if hasattr(numpy, "isdtype") and not _any_bfloat16([dtype, kind]):
        return numpy.isdtype(dtype, kind)
    if not isinstance(kind, str):
        return bool(numpy.dtype(dtype) == numpy.dtype(kind))
    check_choice("isdtype", "kind", kind, list(_KINDS))
    return numpy.dtype(dtype).kind in _KINDS[kind]


def isscalar(element: Any) -> bool:
    """Whether it is a number or a string, and not an array. A lazy scalar is one too.

    >>> np.isscalar(np.ones(2).sum()), np.isscalar(np.array(1))
    (True, False)
    """
    return bool(numpy.isscalar(element))


class _BFloat16Info:
    """What `numpy.finfo` would say: it has the exponents of float32, and 7 bits of fraction."""

    # A frozen dataclass would do, but takes 2 ms to make.
    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"cannot assign to field {name!r}")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        fields = (f"{name}={getattr(self, name)!r}" for name in type(self).__annotations__)
        return f"{type(self).__name__}({', '.join(fields)})"

    dtype: Any = bfloat16
    bits: int = 16
    nmant: int = 7
    nexp: int = 8
    minexp: int = -126
    maxexp: int = 128
    eps: float = 2.0**-7
    epsneg: float = 2.0**-8
    precision: int = 2
    resolution: float = 0.01
    min: float = -(2 - 2.0**-7) * 2.0**127
    max: float = (2 - 2.0**-7) * 2.0**127
    tiny: float = 2.0**-126
    smallest_normal: float = 2.0**-126
    smallest_subnormal: float = 2.0**-133


def finfo(dtype: Any) -> Any:
    """The limits of a floating-point dtype, or of an array's.

    >>> print(np.finfo(np.float16).bits, np.finfo("bfloat16").eps)
    16 0.0078125
    """
    described = _described(dtype)
    return _BFloat16Info() if _any_bfloat16([described]) else numpy.finfo(described)


def iinfo(int_type: Any) -> "numpy.iinfo[Any]":
    """The limits of an integer dtype, or of an array's.

    >>> np.iinfo(np.int8).min
    -128
    """
    return numpy.iinfo(_described(int_type))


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
        """The dtypes that are used where none is given, on any device."""
        whole = dtype(int64)
        floats = {
            "real floating": default_float(),
            "complex floating": promote(default_float(), complex64),
        }
        return floats | {"integral": whole, "indexing": whole}

    def dtypes(self, *, device: Device = None, kind: Any = None) -> dict[str, dtype[Any]]:
        """The standard's dtypes that every device has, or those of a kind."""
        every = {it: dtype(it) for it in _STANDARD.split()}
        return {name: it for name, it in every.items() if kind is None or isdtype(it, kind)}
