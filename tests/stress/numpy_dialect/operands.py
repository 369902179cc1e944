"""Random operands, described so that each library can be given a copy of its own."""

import dataclasses
import math

import numpy

FLOATS = ["float64", "float64", "float32", "float16"]
INTEGERS = ["int64", "int64", "int32", "int16", "int8", "uint8", "uint16", "uint32", "uint64"]
COMPLEXES = ["complex128", "complex128", "complex64", "complex64"]
DTYPES = [*FLOATS, *FLOATS, *INTEGERS, *COMPLEXES, "bool", "bool"]
SMALL_SHAPES = [
    (),
    (1,),
    (3,),
    (3,),
    (5,),
    (6,),
    (0,),
    (3, 3),
    (4, 4),
    (2, 3),
    (4, 1),
    (0, 3),
    (2, 3, 4),
    (2, 3, 3),
]
# Indices are read up to 256, steps fuse from 4,097 elements, and rows fuse from 65,536.
LARGE_SHAPES = [(256,), (257,), (4096,), (4097,), (64, 64), (65, 65), (255, 257), (16, 4100)]
OURS = ["array"] * 12 + ["transposed", "transposed", "strided"]
PLAIN = ["numpy", "numpy", "list", "scalar"]
FOREIGN = ["masked", "clongdouble", "swapped", "object"]


@dataclasses.dataclass
class Operand:
    values: numpy.ndarray
    form: str = "array"

    def build(self, np):
        values = self.values.copy()
        match self.form:
            case "array":
                return np.array(values)
            case "transposed":
                return np.array(values.T.copy()).T
            case "strided":
                return np.array(numpy.stack([values, values], -1))[..., 0]
            case "numpy":
                return values
            case "list":
                return values.tolist()
            case "scalar":
                return values[()]
            case "masked":
                return numpy.ma.array(
                    values, mask=numpy.arange(values.size).reshape(values.shape) % 3 == 1
                )
            case "swapped":
                return values.astype(values.dtype.newbyteorder())
        return values.astype(self.form)

    def __repr__(self):
        text = numpy.array2string(self.values, threshold=30, separator=",", floatmode="unique")
        return (
            f"<{self.form} {self.values.dtype}{list(self.values.shape)} {' '.join(text.split())}>"
        )


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def edges_of(dtype, extremes):
    """The limits of a float are left to functions in which no order of operations matters."""
    if dtype.kind == "f":
        info = numpy.finfo(dtype)
        limits = [info.max, -info.max, info.tiny, info.smallest_subnormal] if extremes else []
        return [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, math.inf, -math.inf, math.nan, *limits]
    info = numpy.iinfo(dtype)
    return [0, 1, info.max, info.max - 1, info.min, info.max // 2 + 2]


def values(rng, shape, dtype, edges=False, extremes=False):
    dtype = numpy.dtype(dtype)
    if dtype.kind == "b":
        return numpy.asarray(rng.random(shape) < 0.5)
    if dtype.kind == "c":
        parts = values(rng, (*shape, 2), numpy.finfo(dtype).dtype, edges, extremes)
        return parts.view(dtype)[..., 0]
    drawn = rng.uniform(0 if dtype.kind == "u" else -9, 9, shape)
    result = numpy.asarray(drawn).astype(dtype)
    if edges:
        special = numpy.array(edges_of(dtype, extremes), dtype)
        result = numpy.where(rng.random(shape) < 0.3, rng.choice(special, shape), result)
    return result


def form(rng, foreign=True):
    return pick(rng, OURS * 2 + PLAIN * 2 + FOREIGN * foreign)


def leaves(value):
    if isinstance(value, list | tuple):
        return [leaf for it in value for leaf in leaves(it)]
    return [value]
