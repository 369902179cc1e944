"""Random calls. Their arguments follow from each function's signature, so none is left out."""

import dataclasses
import inspect
import operator
import re
import types
import typing

import numpy
from ndweave import np
from ndweave.np._native import function, ufunc

from . import operands
from .operands import Operand, pick

OPERATORS = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift".split()
COMPARISONS = "eq ne lt le gt ge".split()
# These take what no other function does, and have tests of their own.
UNTRIED = {"np.from_dlpack", "np.einsum", "np.block"}
# Their results, or their times, are far more than in proportion to their operands.
GROWING = (
    r"outer|kron|meshgrid|diag|tri|vander|linalg|cov|corr|poly|space|tensordot|inner|tile|unstack"
    r"|\.at"
)
SEQUENCES = {"arrays", "tup", "keys", "condlist", "choicelist"}
POSITIONS = {"indices", "ind", "obj", "kth", "sorter"}
MASKS = {"where", "mask", "condition"}
NUMBERS = {"initial", "fill_value", "val", "value", "left", "right", "default", "constant_values"}
SHAPES = {"shape", "new_shape", "dimensions", "reps"}
OURS_ALONE = {"device", "ctx", "descending", "newshape", "overwrite_input"}
BY_NAME = {
    "axis": [0, 0, 1, -1, -1, None, 2, (0, 1), ()],
    "axes": [(0, 1), (1, 0), (-1, 0), 1, 2, None, (2, 0, 1)],
    "bins": [1, 3, [-5, 0, 2, 9], "sturges"],
    "correction": [0, 1],
    "ddof": [0, 1, 2, 0.5],
    "decimals": [0, 1, -1, 2],
    "dx": [0.5, 2],
    "base": [2, 10.0, Operand(numpy.array([2.0, 3, 4]))],
    "indices_or_sections": [1, 2, 3, [1], [1, 5]],
    "ord": [None, 1, 2, -1, numpy.inf, -numpy.inf, "fro", "nuc", 0, 3],
    "p": [None, 1, "fro"],
    "pad_width": [1, (2, 0), 5],
    "period": [None, 5.0],
    "q": [0, 0.3, 1, [0.25, 0.5]],
    "range": [(-5, 5), (0.5, 7)],
    "repeats": [0, 2, [1, 0, 2]],
    "rcond": [1e-3, 0.5],
    "rtol": [1e-3, 0.5],
    "atol": [0, 1e-3, 2.5],
    "tol": [1e-3, 5.0],
    "shift": [1, -2, 7, (1, 2)],
    "source": [0, -1, 1],
    "destination": [0, -1, 1],
}
FOURIER = {
    "n": [0, 1, 2, 7, 8, 13, 101],
    "s": [(1,), (0, 2), (5, 4), (-1, 3), (13, 2)],
    "axes": [(0, 1), (1, 0), (-1,), (0, 0), (), None, (2, 0, 1)],
    "d": [0.5, 2, -3.0],
}


@dataclasses.dataclass
class Call:
    name: str
    args: list
    options: dict

    def function(self, library):
        """`np.sum`, `np.add.at`, `x.sum` or `operator.add`."""
        first, *rest = self.name.split(".")
        if first == "x":
            return lambda x, *args, **options: getattr(x, rest[0])(*args, **options)
        return operator.attrgetter(".".join(rest))(library if first == "np" else operator)

    def __repr__(self):
        named = [f"{name}={it!r}" for name, it in self.options.items()]
        return f"{self.name}({', '.join([*map(repr, self.args), *named])})"


def names():
    """Every function, method and operator for which ndweave has an implementation."""
    found = []
    for prefix, scope in [
        ("np", np),
        ("np.fft", np.fft),
        ("np.linalg", np.linalg),
        ("x", np.ndarray),
    ]:
        for name, member in sorted(vars(scope).items()):
            if type(member) in (function, ufunc) and member.__name__ == name and name[0] != "_":
                found.append(f"{prefix}.{name}")
    for name in ("add", "subtract", "multiply", "maximum", "fmin", "logical_or", "logaddexp"):
        found += [f"np.{name}.{it}" for it in ("reduce", "accumulate", "outer", "at")]
    in_place = [f"i{it}" for it in OPERATORS]
    found += [f"operator.__{it}__" for it in (*OPERATORS, *in_place, *COMPARISONS)]
    return [it for it in (*found, "operator.getitem", "operator.setitem") if it not in UNTRIED]


class Arguments:
    """Draws the arguments of one call, which mostly suit one another."""

    def __init__(self, rng, name):
        self.rng, self.name = rng, name
        self.is_elementwise = name.startswith("operator") and "matmul" not in name
        self.is_elementwise |= type(vars(np).get(name[3:])) is ufunc
        is_large = rng.random() < (0.25 if self.is_elementwise else 0.08)
        grows = re.search(GROWING, name)
        self.shape = pick(
            rng, operands.LARGE_SHAPES if is_large and not grows else operands.SMALL_SHAPES
        )
        self.dtype = pick(rng, operands.DTYPES)
        self.edges = rng.random() < 0.4 and not re.search("linalg|fft", name)

    def chance(self, share):
        return self.rng.random() < share

    def operand(self, shape=None, dtype=None, form=None):
        if shape is None:
            shape = pick(self.rng, [self.shape] * 5 + [(), self.shape[-1:], self.shape[::-1]])
        dtype = dtype or (self.dtype if self.chance(0.7) else pick(self.rng, operands.DTYPES))
        values = operands.values(self.rng, shape, dtype, self.edges, self.is_elementwise)
        form = form or operands.form(self.rng)
        # Python's integers take for ever to raise to such powers. An empty list has no dtype.
        is_unfit = (form == "object" and self.edges) or (form == "list" and not values.size)
        return Operand(values, "numpy" if is_unfit else form)

    def first(self):
        is_ours = self.name.startswith(("x.", "operator.getitem", "operator.setitem"))
        given = self.operand(
            self.shape, self.dtype, pick(self.rng, operands.OURS) if is_ours else None
        )
        if "linalg" in self.name and len(self.shape) > 1 and self.shape[-1] == self.shape[-2]:
            # Well conditioned, and positive definite in either half.
            regular = abs(given.values.real.astype(float) / 4 + 12 * numpy.eye(self.shape[-1]))
            if given.values.dtype.kind == "c":
                regular = regular + given.values.imag * 0.125j
            given.values = regular.astype(given.values.dtype if self.dtype != "bool" else int)
        return given

    def number(self):
        return pick(
            self.rng, [0, 1, 2, -3, 0.5, True, 300, 2 - 1j, numpy.float32(2), numpy.int8(-2)]
        )

    def positions(self, shape=None):
        length = (self.shape or (1,))[0] + self.chance(0.1)
        shape = pick(self.rng, [(), (2,), (3,), self.shape]) if shape is None else shape
        drawn = self.rng.integers(-length, max(length, 1), shape)
        return Operand(
            numpy.asarray(drawn), pick(self.rng, ["array", "array", "list", "numpy", "scalar"])
        )

    def index(self):
        def part():
            parts = [0, -1, 1, 7, slice(None), slice(1, None), slice(None, None, -2), None, ...]
            if self.chance(0.7):
                return pick(self.rng, parts)
            mask = self.operand(
                self.shape[: self.rng.integers(3)], "bool", pick(self.rng, ["array", "numpy"])
            )
            return self.positions(pick(self.rng, [(), (2,), (300,)])) if self.chance(0.6) else mask

        return part() if self.chance(0.5) else tuple(part() for _ in range(self.rng.integers(3)))

    def for_parameter(self, parameter):
        name, annotation = parameter.name, parameter.annotation
        parts = (
            typing.get_args(annotation)
            if typing.get_origin(annotation) in (typing.Union, types.UnionType)
            else [annotation]
        )
        choices = [
            it
            for part in parts
            if typing.get_origin(part) is typing.Literal
            for it in typing.get_args(part)
        ]
        if choices:
            return pick(self.rng, choices)
        if name in FOURIER and self.name.startswith("np.fft"):
            return pick(self.rng, FOURIER[name])
        if name in BY_NAME and (name, self.name) not in [
            ("p", "np.polyval"),
            ("bins", "np.digitize"),
        ]:
            return pick(self.rng, BY_NAME[name])
        if name == "dtype":
            return pick(self.rng, [*operands.DTYPES, ">f8"])
        if bool in parts:
            return self.chance(0.5)
        if name in SEQUENCES:
            return [
                self.operand(self.shape, "bool" if name == "condlist" else None) for _ in range(2)
            ]
        if name in SHAPES:
            return pick(
                self.rng, [*operands.SMALL_SHAPES, self.shape[::-1], (2, *self.shape), -1, 4]
            )
        if name in MASKS:
            return self.operand(dtype="bool", form=operands.form(self.rng, False))
        if name in POSITIONS:
            return self.index() if self.name.endswith(".at") else self.positions()
        if name in NUMBERS or float in parts or (self.name == "np.arange" and self.chance(0.95)):
            return self.number()
        if int in parts:
            return pick(self.rng, [0, 1, 1, 2, 3, -1])
        if name in ("xp", "bins"):
            return Operand(numpy.sort(self.rng.uniform(-9, 9, self.shape[-1:] or 3)))
        return self.number() if self.chance(0.15) else self.operand()

    def elementwise(self, count):
        args = [
            self.first(),
            *(self.number() if self.chance(0.3) else self.operand() for _ in range(count - 1)),
        ]
        return args[::-1] if self.chance(0.3) and "__i" not in self.name else args

    def call(self):
        name = self.name
        if name in ("operator.getitem", "operator.setitem"):
            value = (
                self.number()
                if self.chance(0.6)
                else self.operand(pick(self.rng, [(), self.shape[-1:]]))
            )
            return Call(name, [self.first(), self.index(), *[value] * (name[9] == "s")], {})
        if name.startswith("operator"):
            args = self.elementwise(2)
            if not any(getattr(it, "form", "") in operands.OURS for it in args):
                next(it for it in args if isinstance(it, Operand)).form = "array"
            return Call(name, args, {})
        ours = getattr(np.ndarray, name[2:]) if name[0] == "x" else Call(name, [], {}).function(np)
        if type(ours) is ufunc:
            return Call(name, self.elementwise(ours.nin), self.options(np.add._call_with, 0.08))
        required = [
            it
            for it in inspect.signature(ours).parameters.values()
            if it.default is it.empty and it.kind != it.KEYWORD_ONLY
        ]
        required += [it for it in required if it.kind == it.VAR_POSITIONAL]
        args = [self.for_parameter(it) for it in required]
        if (
            args
            and isinstance(args[0], Operand | int | float | numpy.generic)
            and required[0].name in FIRSTS
        ):
            args[0] = self.first()
        if name == "np.gradient":
            # Two spacings suit only two axes.
            args = args[: self.rng.integers(1, 4)]
        if name == "np.searchsorted" or name == "x.searchsorted":
            args[0].values = numpy.sort(args[0].values, None)
        if name in ("np.where", "np.arange", "np.reshape") or name.endswith(".at"):
            extra = {
                "np.where": ["x", "y"],
                "np.arange": ["start", "stop", "step"][: self.rng.integers(1, 4)],
                "np.reshape": ["shape"],
            }
            given = inspect.signature(ours).parameters
            args += [self.for_parameter(given[it]) for it in extra.get(name, ["b"])]
        return Call(name, args, self.options(ours, 0.3, len(args)))

    def options(self, ours, share, given=0):
        parameters = list(inspect.signature(ours).parameters.values())
        optional = [
            it
            for at, it in enumerate(parameters)
            if it.default is not it.empty
            and it.kind != it.POSITIONAL_ONLY
            and it.name not in OURS_ALONE
            and not (it.name == "dtype" and "fftfreq" in self.name)
            and (at >= given or it.kind == it.KEYWORD_ONLY)
        ]
        # The shape of an `out` is known only once NumPy has given a result.
        return {
            it.name: ... if it.name == "out" else self.for_parameter(it)
            for it in optional
            if self.chance(share)
        }


FIRSTS = {
    "self",
    "a",
    "a1",
    "x",
    "x1",
    "m",
    "v",
    "A",
    "f",
    "y",
    "ar",
    "arr",
    "ary",
    "array",
    "object",
    "dst",
    "element",
}
