"""The operators that NumPy has, as functions of NumPy operands and MXNet's attributes."""

import numpy as np
import scipy.linalg
from ndweave._table import OPERATORS


def divide(a, b):
    """Integers truncate, and give 0 for a division by 0."""
    return a / b if np.result_type(a, b).kind == "f" else np.where(b, (a - np.fmod(a, b)) // b, 0)


def subtract(a, b):
    return a ^ b if np.result_type(a, b).kind == "b" else a - b


def power(a, b):
    """A negative power of an integer is truncated, and 0 for a division by 0."""
    if np.result_type(a, b).kind != "i":
        return np.power(a, b)
    return np.where(b < 0, np.power(a, b & 1) * (abs(a) == 1), np.power(a, np.maximum(b, 0)))


def power_of_arrays(a, b):
    """NumPy takes a square root for a lone exponent of a half, which differs at -0 and -inf."""
    return power(*(np.array(it, ndmin=1).repeat(2) for it in np.broadcast_arrays(a, b)))[::2]


def on_floats(function):
    """These compute in floats whatever they are given."""
    return lambda *x: function(*(it.astype("float64") for it in x))


def bitwise(name):
    def function(*x):
        is_logical = np.result_type(*x).kind == "f"
        return getattr(np, f"logical_{name}" if is_logical else f"bitwise_{name}")(*x)

    return function


def reduction(function):
    def reduce(x, axis=None, keepdims=False, exclude=False, **options):
        axes = np.atleast_1d(range(x.ndim) if axis in (None, ()) else axis).astype(int) % max(
            x.ndim, 1
        )
        if exclude and axis not in (None, ()):
            axes = np.setdiff1d(range(x.ndim), axes)
        return function(x, tuple(axes.tolist()), keepdims=keepdims, **options)

    return reduce


def norm(x, ord=2, axis=None, keepdims=False, out_dtype=None):
    return reduction(np.sum)(abs(x.astype(float)) ** ord, axis, keepdims) ** (1 / ord)


def sort(x, axis=-1, is_ascend=True):
    return np.sort(x, axis) if is_ascend else np.flip(np.sort(x, axis), axis)


def dot(a, b, transpose_a=False, transpose_b=False, forward_stype=None):
    return np.tensordot(a, b, (0 if transpose_a else -1, -1 if transpose_b else 0))


def batch_dot(a, b, transpose_a=False, transpose_b=False, forward_stype=None):
    return (a.swapaxes(-1, -2) if transpose_a else a) @ (b.swapaxes(-1, -2) if transpose_b else b)


def diag(x, k=0, axis1=0, axis2=1):
    return np.diag(x, k) if x.ndim == 1 else np.diagonal(x, k, axis1, axis2)


def pad(x, mode, pad_width, constant_value=0):
    options = {"constant_values": constant_value} if mode == "constant" else {}
    return np.pad(x, np.reshape(pad_width, (-1, 2)), mode, **options)


def sliced(x, begin, end, step=()):
    return x[tuple(map(slice, begin, end, [it or None for it in step or [1] * len(begin)]))]


def take(x, indices, axis=0, mode="clip"):
    # NumPy wraps by repeated subtraction, which takes hours for a large index.
    indices = indices.astype(int)
    return x.take(indices % x.shape[axis] if mode == "wrap" else indices, axis, mode=mode)


def where(condition, x, y):
    by_rows = condition.ndim == 1 and x.ndim > 1 and x.shape == y.shape and len(x) == len(condition)
    return np.where(condition.reshape(-1, *[1] * (x.ndim - 1)) if by_rows else condition, x, y)


def svd(x, full_matrices=False, compute_uv=True):
    values = np.linalg.svd(x, compute_uv=False)
    return [None, values, None] if compute_uv else values


def cholesky(x, lower=True):
    return (
        np.linalg.cholesky(x) if lower else np.linalg.cholesky(x.swapaxes(-1, -2)).swapaxes(-1, -2)
    )


BINARY = {
    **{"add": np.add, "sub": subtract, "mul": np.multiply, "div": divide, "mod": np.mod},
    **{"lesser": np.less, "lesser_equal": np.less_equal, "hypot": on_floats(np.hypot)},
    **{f"bitwise_{name}": bitwise(name) for name in ("and", "or", "xor")},
    **{
        name: getattr(np, name)
        for name in """maximum minimum equal not_equal greater greater_equal logical_and
        logical_or logical_xor floor_divide""".split()
    },
}
BINARY |= {"plus": np.add, "minus": subtract, "power": power}


def with_scalar(function, is_reversed):
    def apply(x, scalar, is_int=False):
        number = np.array(scalar).astype(x.dtype)
        if x.dtype.kind == "b" or (x.dtype.kind != "f" and number != scalar):
            return None
        return function(number, x) if is_reversed else function(x, number)

    return apply


FUNCTIONS = {
    **{
        name: on_floats(getattr(np, name))
        for name in """exp expm1 log log2 log10 log1p sqrt cbrt sin cos tan arcsin arccos arctan
        sinh cosh arcsinh arccosh arctanh degrees radians reciprocal""".split()
    },
    **{
        name: getattr(np, name)
        for name in """abs square floor ceil trunc fix isnan isinf isfinite
        logical_not matmul""".split()
    },
    **{
        name: reduction(getattr(np, name))
        for name in "sum prod nansum nanprod mean max min any all var std".split()
    },
    **{
        name: lambda x, axis=None, keepdims=False, name=name: getattr(np, name)(x, axis)
        for name in ("argmax", "argmin")
    },
    **{
        f"{prefix}_{name}": it
        for name, it in BINARY.items()
        for prefix in ("", "broadcast", "elemwise")
    },
    **{f"_{name}_scalar": with_scalar(it, False) for name, it in BINARY.items()},
    **{f"_r{name}_scalar": with_scalar(it, True) for name, it in BINARY.items()},
    **{it.__name__: it for it in (norm, sort, dot, batch_dot, diag, pad, take, where)},
    **dict.fromkeys(["_power", "broadcast_power"], power_of_arrays),
    # NumPy's float64 reaches 1 too soon, which shows in an integer.
    "tanh": lambda x: np.tanh(x.astype(np.longdouble)).astype("float64"),
    "negative": lambda x: x if x.dtype.kind == "b" else -x,
    "sign": lambda x: x if x.dtype.kind == "b" else np.sign(x),
    "invert": lambda x: ~x if x.dtype.kind != "f" else x == 0,
    "relu": lambda x: np.maximum(x, np.zeros_like(x)),
    "add_n": lambda *x: sum(x[1:], x[0]),
    "identity": np.copy,
    "zeros_like": lambda x, dtype=None: np.zeros_like(x),
    "ones_like": lambda x, dtype=None: np.ones_like(x),
    "cumsum": lambda x, axis=None, dtype=None: None if dtype else np.cumsum(x, axis),
    "argsort": lambda x, axis=-1, is_ascend=True, dtype=None: (
        np.argsort(x, axis, kind="stable") if is_ascend else None
    ),
    **dict.fromkeys(
        ["reshape", "reshape_like", "flatten", "expand_dims", "squeeze"], lambda x, *_, **__: x
    ),
    "transpose": lambda x, axes=(): x.transpose(axes or None),
    "swapaxes": lambda x, dim1=0, dim2=0: x.swapaxes(dim1, dim2),
    "flip": np.flip,
    "slice": sliced,
    "slice_axis": lambda x, axis, begin, end: x.take(range(x.shape[axis])[begin:end], axis),
    "split": lambda x, num_outputs, axis=1, squeeze_axis=False: np.split(x, num_outputs, axis),
    "concat": lambda *x, dim=1: np.concatenate(x, dim),
    "stack": lambda *x, axis=0: np.stack(x, axis),
    "tile": lambda x, reps: np.tile(x, reps),
    "repeat": lambda x, repeats, axis=None: np.repeat(x, repeats, axis),
    "gather_nd": lambda x, indices: x[tuple(indices.astype(int))],
    "linalg_inverse": np.linalg.inv,
    # NumPy takes the exponential of a sum of logarithms, which loses digits if the result is large.
    "linalg_det": lambda x: scipy.linalg.det(x, check_finite=False),
    "linalg_slogdet": lambda x: list(np.linalg.slogdet(x)),
    "linalg_solve": np.linalg.solve,
    "linalg_potrf": cholesky,
    "linalg_qr": lambda x, mode="reduced": list(np.linalg.qr(x, mode)),
    "linalg_svd": svd,
    "linalg_syevd": lambda x: [None, np.linalg.eigvalsh(x)],
}
BY_ROW = {OPERATORS[name]._names[0]: it for name, it in FUNCTIONS.items() if name in OPERATORS}


def of_np(row):
    """NumPy's function for one of the operators behind MXNet's `np`, if it takes the same call."""
    name = row.split("_", 2)[2].removesuffix("_scalar")
    if name in "sum prod mean max min all any".split():
        return lambda x, dtype=None, **others: (
            [] if dtype else reduce(getattr(np, name), x, **others)
        )
    if name in "transpose moveaxis roll rot90 flip diagonal diagflat diff".split():
        return getattr(np, name)
    is_reversed = not hasattr(np, name) and name.startswith("r")
    function = getattr(np, name[is_reversed:], None)
    if not isinstance(function, np.ufunc):
        return None
    kind = "i" if name.startswith(("bitwise", "lcm")) else "f"
    # MXNet's `ldexp` takes any float as the exponent.
    function = {np.power: power_of_arrays, np.ldexp: lambda a, b: a * 2.0**b}.get(
        function, function
    )

    def call(*x, scalar=1, is_int=None):
        # The two promote integers differently, so those are compared only if floats are not taken.
        if x[0].dtype.kind != kind or (kind == "i" and scalar not in range(128)):
            return []
        scalar = int(scalar) if kind == "i" else scalar
        operands = (*x, scalar) if row.endswith("_scalar") else x
        return function(*operands[:: -1 if is_reversed else 1])

    return call


def reduce(function, x, axis=None, keepdims=False, initial=None):
    return function(x, axis, keepdims=keepdims) if x.size and x.dtype.kind == "f" else []


ROWS_OF_NP = {it._names[0] for it in OPERATORS.values() if it._names[0].startswith("_np")}
BY_ROW = {row: it for row in ROWS_OF_NP if (it := of_np(row))} | BY_ROW


def expected(call):
    """NumPy's results, of which any may be `None`. Floats are computed in float64."""
    function, operands = BY_ROW.get(call.row), [call.operands[name] for name in call.inputs]
    if function is None:
        return []
    inputs, attributes = [x for x, _, _ in operands], dict(call.attributes)
    if len({dtype for _, dtype, _ in operands}) > 1 and call.row not in (
        "take",
        "gather_nd",
        "where",
    ):
        if any(dtype == "bfloat16" for _, dtype, _ in operands):
            return []
        inputs = [x.astype(np.result_type(*inputs)) for x in inputs]
    if "scalar" in attributes and inputs[0].dtype.kind == "f":
        if operands[0][1] == "bfloat16":
            return []
        attributes["scalar"] = inputs[0].dtype.type(attributes["scalar"])
    if call.row in ("max", "min", "argmax", "argmin") and not call.results[0][0].size:
        return []  # NumPy refuses an empty axis even if there is no result to find.
    is_linalg = "linalg" in call.row
    if is_linalg and inputs[0].dtype.kind == "b":
        return []  # Such a matrix is often singular, and then its factors are not unique.
    inputs = [x.astype("float64") if x.dtype.kind == "f" or is_linalg else x for x in inputs]
    with np.errstate(all="ignore"):
        results = function(*inputs, **attributes)
    return results if isinstance(results, list) else [results]
