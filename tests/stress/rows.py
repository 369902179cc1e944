"""Valid calls of every row of the operator table, to be varied, and what kind of row each is."""

import ast
from dataclasses import dataclass

import workers  # noqa: F401  It puts the test suite on the path.

# isort: split
import gradient_cases as cases
import np_gradient_cases as np_cases
import numpy as np
from gradient_cases import Uniform, case
from ndweave._table import OPERATORS, SPARSE
from test_gradients import CHECKS

# For rows without inputs, and for one whose gradient case gives NaN.
OWN_CASES = {
    **cases.each("_zeros _ones", case(shape=cases.M)),
    "_full": [case(shape=cases.M, value=2.5)],
    "_arange": [case(start=1, stop=9, step=0.5), case(start=0, stop=5000, repeat=2)],
    "_linspace": [case(start=-1, stop=4, num=count) for count in (7, 5000)],
    "_eye": [case(N=3), case(N=70, M=61, k=-1)],
    "random_randint": [case(low=-2, high=9, shape=cases.M)],
    "_sample_unique_zipfian": [case(range_max=50, shape=cases.M)],
    **{f"random_{name}": [case(shape=cases.M)] for name in cases.DISTRIBUTIONS},
    "rmspropalex_update": [case(*[cases.M] * 2, Uniform(cases.M, 2, 3), *[cases.M] * 2, lr=0.1)],
    "reset_arrays": [case(cases.M, (2,), num_arrays=2)],
}


def primary(names):
    return {OPERATORS[name]._names[0] for name in names}


def spelling(name):
    """Where both libraries keep the operator."""
    if name.startswith("_np") and name != "_np_cumsum":
        return f"of_np.{name}"
    for module in ("contrib", "image", "linalg", "sparse"):
        if name.startswith(f"_{module}_"):
            return f"nd.{module}.{name.removeprefix(f'_{module}_')}"
    if name.startswith("_random_") and name.endswith("_like"):
        return f"nd.random.{name.removeprefix('_random_')}"
    return f"nd._internal.{name}" if name.startswith("_") else f"nd.op.{name}"


@dataclass
class Input:
    """Values of a shape: any between two bounds, or a meaningful pattern, such as indices."""

    shape: tuple
    low: float = -0.9
    high: float = 0.9
    pattern: list | None = None
    dtype: str | None = None


def to_input(spec):
    if isinstance(spec, tuple):
        return Input(spec)
    if isinstance(spec, Uniform):
        return Input(spec.shape, spec.low, spec.high)
    x = np.asarray(spec)
    if (
        isinstance(spec, np.ndarray)
        and x.dtype.kind == "f"
        and x.size >= 6
        and spec.shape != (1, 2, 4)
    ):
        return Input(x.shape, min(0.1, float(x.min())), float(x.max()))
    dtype = x.dtype.name if isinstance(spec, np.ndarray) and x.dtype.kind == "i" else None
    return Input(x.shape, pattern=x.tolist(), dtype=dtype)


@dataclass
class Example:
    inputs: list[Input]
    attributes: dict
    needs_regular_matrix: bool


def attribute_types(operator):
    """The annotation of each attribute."""
    [function] = ast.parse(f"def f{operator._typed_signature}: ...").body
    arguments = function.args.args + function.args.kwonlyargs
    skipped = {*operator._inputs, "out", "name"}
    return {it.arg: ast.unparse(it.annotation) for it in arguments if it.arg not in skipped}


ROWS = sorted(primary(OPERATORS))
EXAMPLES = {
    OPERATORS[name]._names[0]: [
        Example(list(map(to_input, it.inputs)), it.attributes, it.before is not None)
        for it in table[name]
    ]
    for table in [*(table for _, table in CHECKS), OWN_CASES]
    for name in table
    if None not in table[name]
}
if lacking := [name for name in ROWS if not EXAMPLES.get(name)]:
    raise LookupError(f"no call can be generated for {lacking}; add them to gradient_cases.py")
ATTRIBUTES = {name: attribute_types(OPERATORS[name]) for name in ROWS}

RANDOM = {name for name in ROWS if ("random_" in name and "pdf" not in name) or "_sample_" in name}
RANDOM |= primary(["shuffle", "Dropout"])
RANDOM |= {*np_cases.NP_RANDOM, *np_cases.NP_RANDOM_WITH_ZERO_GRADIENT}
CHANGES_INPUTS = {name for name in ROWS if "update" in name}
BATCH_NORMS = {name for name in ROWS if "BatchNorm" in name}
CHANGES_INPUTS |= {"reset_arrays", "IdentityAttachKLSparseReg", *BATCH_NORMS}
TAKES_SPARSE = primary([*(op.__name__ for op in SPARSE.values()), "_square_sum", "_contrib_getnnz"])

# Each result is a function of one element of each operand.
POINTWISE = primary(cases.ELEMENTWISE) - primary(["_sparse_retain", "_square_sum", "add_n"])
POINTWISE |= primary(
    name
    for name in cases.ZERO_GRADIENT
    if name.endswith("_scalar")
    or name.removeprefix("broadcast").removeprefix("_") in cases.COMPARISONS.split()
    or name.startswith(("_bitwise", "_floor", "is"))
    or name in ("logical_not", "sign", "round", "rint", "fix", "trunc", "floor", "ceil", "invert")
)
POINTWISE |= {*np_cases.NP_POINTWISE, *np_cases.NP_POINTWISE_WITH_ZERO_GRADIENT}
# Each result is an element of an operand, or its position.
MOVING = primary([*cases.MOVES, *np_cases.NP_MOVES]) - RANDOM
MOVING |= primary(["max", "min", "sort", "topk", "argsort", "argmax", "argmin", "any", "all"])
REDUCING = primary([*cases.REDUCTIONS, *np_cases.NP_REDUCTIONS])
# Of 0 and -0, which are equal, these may choose either.
CHOOSING = primary(
    """max min sort topk clip relu _maximum _minimum _maximum_scalar _minimum_scalar
    broadcast_maximum broadcast_minimum""".split()
)
