#!/usr/bin/env python
"""Calls every operator and every function of `ndweave.np` with bad arguments, in little memory.

Each call must give a result, a clear error or NumPy's own outcome, and leave the library working.
"""

import argparse
import ast
import inspect
import random
import re
import resource
import sys
from functools import cache

from workers import Death, Worker

# isort: split
import ndweave as mx
import np_calls
import numpy
import vocabulary
from ndweave import nd, np
from ndweave._table import OPERATORS
from rows import ATTRIBUTES, EXAMPLES, ROWS, spelling

SPARE_MEMORY = 512 << 20
HANG_SECONDS = 2
# How a call of an operator of the table starts.
TABLE = ("nd.", "of_np.")

# No array of such a length fits in the spare memory, so none of these asks for long work.
HUGE = ["2**31", "2**32 + 1", "2**40", "2**60 - 1", "2**62", "2**63 - 1"]
INTEGERS = ["0", "1", "2", "-1", "-2", "-5", "33", *HUGE, "-(2**31)", "-(2**63)", "2**63", "10**30"]
NUMBERS = [
    "0",
    "-1",
    "0.5",
    "nan",
    "inf",
    "-inf",
    "1e300",
    "-1e300",
    "1e-300",
    "3e9",
    "1e18",
    "10**400",
]
NONSENSE = ["None", "'x'", "''", "()", "[[1]]", "1.5", "nan", "1j", "object()", "(1,) * 33", "{}"]
DTYPES = ["bool", "uint8", "int8", "int64", "uint64", "float16", "bfloat16", "float64"]
SHAPES = ["()", "(0,)", "(1,)", "(0, 0)", "(1,) * 32", "(0, 2**40)", "(2**40, 0)", "(2**40, 0, 0)"]
FILLINGS = ["nan", "inf", "-inf", "0", "-1", "1e4", "-1e4", "3e9", "1e18", "1e30", "-1e30"]


def good_array(spec, shape=None, dtype=None):
    shape, dtype = spec.shape if shape is None else shape, dtype or spec.dtype or "float32"
    if spec.pattern is not None:
        return f"array(tiled({spec.pattern}, {shape}, {dtype!r}), {dtype!r})"
    return f"array(values(0, {shape}, {dtype!r}, {spec.low}, {spec.high}), {dtype!r})"


def with_each_replaced(items, replacements):
    for at in range(len(items)):
        for it in replacements:
            yield "(" + "".join(f"{x}, " for x in (*items[:at], it, *items[at + 1 :])) + ")"


def bad_arrays(spec):
    shapes = [*SHAPES, spec.shape[1:], (*spec.shape, 1), (2, *spec.shape)]
    shapes += with_each_replaced(spec.shape, [0, 1, 7, 2**40])
    return [
        *(f"nd.ones({shape})" for shape in shapes),
        *(good_array(spec, dtype=dtype) for dtype in DTYPES),
        *(f"nd.full({spec.shape}, {filling})" for filling in FILLINGS),
        *(f"nd.full({spec.shape}, {it}, dtype='int64')" for it in ("2**63 - 1", "-(2**63)")),
        f"{good_array(spec)}.tostype('row_sparse')",
        "nd.sparse.zeros('csr', (3, 2**40))",
        "nd.sparse.zeros('row_sparse', (2**40, 4))",
        *("None", "'x'", "2.5", "[1, 2]"),
    ]


def bad_attributes(annotation, good):
    if annotation.startswith("Literal"):
        return [*re.findall(r"'\w+'", annotation), "'x'", "1", "None"]
    if annotation.startswith("bool"):
        return ["True", "False", "2", "'x'"]
    if annotation.startswith("DTypeLike"):
        return [*map(repr, DTYPES), "'complex64'", "'x'", "3", "object"]
    if annotation.startswith("Context"):
        return ["mx.gpu(99)", "mx.cpu(2**31)", "'x'", "3"]
    single = NUMBERS if annotation.startswith("float") else INTEGERS
    if "Sequence" not in annotation:
        return single + NONSENSE
    good = good if isinstance(good, tuple | list) and good else (1, 1)
    alike = [f"({it},) * {len(good)}" for it in single]
    return [*single, *NONSENSE, *alike, *with_each_replaced(good, single), repr((*good, 1))]


def operator_calls(name, rng, combinations):
    """The valid calls of a row with one argument changed, then with several."""
    for example in EXAMPLES[name]:
        good = dict(enumerate(map(good_array, example.inputs)))
        good |= {key: repr(it) for key, it in example.attributes.items()}
        bad = dict(enumerate(map(bad_arrays, example.inputs)))
        bad |= {
            k: bad_attributes(it, example.attributes.get(k)) for k, it in ATTRIBUTES[name].items()
        }
        bad["out"] = ["nd.ones(1)", "nd.ones(0)", "[]", "[nd.ones(1)] * 2", "3"]

        def call(changes, good=good):
            arguments = sorted((good | changes).items(), key=lambda it: isinstance(it[0], str))
            texts = (it if isinstance(k, int) else f"{k}={it}" for k, it in arguments if it)
            return f"{spelling(name)}({', '.join(texts)})"

        yield from (call({key: it}) for key in bad for it in [*bad[key], ""])
        yield call({len(example.inputs): "nd.ones(1)"})
        yield call({"unknown": "1"})
        # The same extent changes in every input, so that they still agree.
        for old in sorted({extent for spec in example.inputs for extent in spec.shape}):
            for new, other in [(0, None), (1, None), (2**40, None), (0, 2**40), (2**40, 0)]:
                shapes = [
                    tuple(new if it == old else it if other is None else other for it in spec.shape)
                    for spec in example.inputs
                ]
                emptied = {at: f"nd.ones({shape})" for at, shape in enumerate(shapes)}
                yield call(emptied)
                for key in rng.sample(sorted(ATTRIBUTES[name]), min(3, len(ATTRIBUTES[name]))):
                    yield call(emptied | {key: rng.choice(bad[key])})
        for _ in range(combinations):
            keys = rng.sample(list(bad)[:-1], min(rng.choice([2, 2, 3]), len(bad) - 1))
            yield call({key: rng.choice(bad[key]) for key in keys})


NP_ARRAYS = [
    *np_calls.SHAPES,
    "i",
    "b",
    "v * nan",
    "v * inf",
    "i * 2**40",
    "-i * 2**60",
    "v * 1e300",
]
NP_ARRAYS += [f"np.ones({shape})" for shape in SHAPES] + ["q * nan", "q * 0", "i.astype('uint8')"]
NP_BAD = (
    NP_ARRAYS + INTEGERS + NUMBERS + NONSENSE + ["True", "[]", "[v, m]", "[[1], [2, 3]]", "float"]
)
NP_BAD += [
    "(0, 0)",
    "(-1, -1)",
    "(2**40, 2**40)",
    "(0, 2**62)",
    "(1, 2**40)",
    "[2**62] * 5",
    "[nan]",
]


def np_functions():
    """Each public function and method, as the text that names it."""
    owners = {"np": np, "np.linalg": np.linalg, "np.random": np.random, "np.add": np.add}
    owners |= {"m": np.ones(1), "np.random.default_rng(0)": np.random.default_rng(0)}
    files = [*np._files.__all__, "dump", "tofile"]
    for owner, it in owners.items():
        for name in sorted(vars(it)) if inspect.ismodule(it) else dir(it):
            function = getattr(type(it), name, None) if owner == "m" else getattr(it, name)
            home = getattr(function, "__module__", None) or "ndweave"
            # NumPy itself checks the arguments of what is borrowed from it.
            is_ours = name[0] != "_" and name not in np._borrowed.__all__ and name not in files
            if callable(function) and is_ours and home.startswith("ndweave"):
                yield f"{owner}.{name}", getattr(it, name)


def np_calls_by_signature(text, function, rng, combinations):
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        parameters = []
    required = [it for it in parameters if it.default is it.empty and it.kind < it.VAR_POSITIONAL]
    keywords = [it.name for it in parameters if it.default is not it.empty and it.kind]
    for _ in range(combinations * (3 + len(keywords))):
        count = len(required) or rng.randrange(3)
        usual = rng.choice([["v"], ["m"], ["q"], ["3"], ["m", "v", "i", "2", "(2, 3)"]])
        arguments = [rng.choice(NP_BAD if rng.random() < 0.4 else usual) for _ in range(count)]
        for keyword in rng.sample(keywords, min(len(keywords), rng.randrange(3))):
            arguments.append(f"{keyword}={rng.choice(NP_BAD)}")
        yield f"{text}({', '.join(arguments)})"


def np_calls_near(valid):
    """A valid expression, with each argument and each index replaced in turn."""
    for node in ast.walk(ast.parse(valid, mode="eval")):
        is_index = isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name)
        parts = [node.slice] if is_index else []
        if isinstance(node, ast.Call) and ast.unparse(node.func) != "divmod":
            parts = [*node.args, *(it.value for it in node.keywords)]
        parts += [item for it in parts if isinstance(it, ast.Tuple | ast.List) for item in it.elts]
        for part in parts:
            yield from (
                valid[: part.col_offset] + it + valid[part.end_col_offset :] for it in NP_BAD
            )


def all_calls(seed, combinations, pattern):
    """Lists of calls, one for each operator, function or valid expression."""
    for name in ROWS:
        if re.search(pattern, spelling(name)):
            yield list(operator_calls(name, random.Random(f"{seed} {name}"), combinations))
    for text, function in np_functions():
        if re.search(pattern, text):
            rng = random.Random(f"{seed} {text}")
            yield list(np_calls_by_signature(text, function, rng, combinations))
    for valid in np_calls.ANY_DTYPE + np_calls.NUMBERS + np_calls.FLOATS + np_calls.CONSTANTS:
        # Listing an empty array's 2**40 rows is only long work.
        if re.search(pattern, valid) and not valid.startswith("list("):
            yield list(np_calls_near(valid))


@cache
def capped_scope():
    """Limits the address space to a little more than the running library has."""
    (nd.ones(1 << 20) + 1).sum().wait_to_read()
    with open("/proc/self/statm") as file:
        used = int(file.read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + SPARE_MEMORY,) * 2)
    return vars(vocabulary) | {"np": np}


OPERANDS = np_calls.operands(numpy.random.default_rng(0), "float64")
INTERNAL = re.compile(
    r"bug in ndweave|panicked|^(tuple|list|range object) index out of range|values to unpack"
    r"|zip\(\) argument|(min|max)\(\) (arg|iterable)|pop from empty"
    r"|is not in list|not in (list|tuple)"
)
USUAL_ERRORS = mx.MXNetError, TypeError, ValueError, IndexError, OverflowError, MemoryError


def arrays_in(result):
    if isinstance(result, list | tuple):
        return [x for item in result[:9] for x in arrays_in(item)]
    return [result] if isinstance(result, nd.NDArray) else []


def differentiable(*arguments, **options):
    """As `array`, for a variable."""
    x = vocabulary.array(*arguments, **options)
    if vocabulary.is_float(x):
        x.attach_grad()
        differentiable.made.append(x)
    return x


def fault_in(call, error):
    """Why this is not a clear error, if it is not."""
    text, callee = f"{type(error).__name__}: {error}", call.partition("(")[0]
    if INTERNAL.search(str(error)) or not isinstance(error, USUAL_ERRORS):
        return text
    if "allocate" in text.partition("\n")[0] and not isinstance(error, MemoryError):
        return f"not a MemoryError: {text}"
    if callee.startswith("nd."):
        named, row = str(error).partition(":")[0], ROW_OF[callee]
        names = [it.lstrip("_") for it in OPERATORS[row]._names]
        # A fused kernel that finds no memory names the step, which may be an operator's part.
        if named not in names and not isinstance(error, MemoryError):
            return f"it does not name the operator: {text}"
    return None


ROW_OF = {spelling(name): name for name in ROWS}


def attempt(call, is_recorded):
    """The fault that a call shows, if any, and otherwise whether it gave a result."""
    scope, variables = dict(capped_scope()), []
    differentiable.made = variables
    if call.startswith(TABLE):
        scope["array"] = differentiable if is_recorded else vocabulary.array
        callee, _, arguments = call.partition("(")
        try:
            with mx.autograd.pause():
                positional, named = eval(f"(lambda *a, **k: (a, k))({arguments}", scope)
        except mx.MXNetError:
            return None, False  # No such argument can be made.
        scope |= {"positional": positional, "named": named}
        expression = f"{callee}(*positional, **named)"
    else:
        scope |= {it: np.array(OPERANDS[it]) for it in re.findall(r"\b[svwmqteib]\b", call)}
        expression, is_recorded = call, False
    fault, results = None, None
    try:
        with mx.autograd.record() if is_recorded else mx.autograd.pause():
            results = arrays_in(eval(expression, scope))
        for x in results:
            x.wait_to_read()
        if variables and (heads := [x for x in results if vocabulary.is_float(x)]):
            call = "backward"
            mx.autograd.backward(heads)
            for x in variables:
                x.grad.wait_to_read()
    except BaseException as error:
        fault, results = fault_in(call, error), None
    try:
        nd.waitall()
    except mx.MXNetError as error:
        fault = fault or fault_in("waitall", error)
    if (nd.ones(5000) * 2).sum().item() != 10000:
        fault = "work does not go on afterwards"
    return fault, results is not None


def attempt_on_numpy(call):
    """The class of the error that NumPy itself raises for a call, as `fault_in` spells it."""
    scope = capped_scope() | {"np": numpy} | {name: it.copy() for name, it in OPERANDS.items()}
    tree = ast.parse(call, mode="eval")
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):  # NumPy has none of our devices.
            node.keywords = [it for it in node.keywords if it.arg not in ("device", "ctx")]
    try:
        eval(ast.unparse(tree), scope)
    except MemoryError:
        return "it hangs"  # Filling the memory takes about as long as a hang is waited for.
    except Exception as error:
        return f"{type(error).__name__}:"
    return None


def is_numpys_too(worker, call, fault):
    """`np` hands NumPy the arguments that it does not know, and then ends as NumPy does."""
    if call.startswith(TABLE):
        return False
    [outcome] = worker.map("attempt_on_numpy", [(call,)])
    return bool(outcome) and fault.startswith(getattr(outcome, "cause", outcome))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--each", type=int, help="calls to sample for each function (default: all)")
    parser.add_argument("--combinations", type=int, default=30, help="of several bad arguments")
    parser.add_argument("--only", default="", help="a regular expression for the functions")
    options = parser.parse_args()
    worker, made, accepted, faults = Worker("misuse", HANG_SECONDS), 0, 0, 0
    for calls in all_calls(options.seed, options.combinations, options.only):
        calls = list(dict.fromkeys(calls))
        random.Random(options.seed).shuffle(calls)
        calls, seen = [(call, len(call) % 2 == 0) for call in calls[: options.each]], set()
        # In small batches, so that one hang is not waited for again and again.
        while calls and "it hangs" not in seen:
            batch, calls = calls[:20], calls[20:]
            for (call, is_recorded), outcome in zip(
                batch, worker.map("attempt", batch), strict=True
            ):
                fault, has_result = (
                    (outcome.cause, False) if isinstance(outcome, Death) else outcome
                )
                if fault and is_numpys_too(worker, call, fault):
                    fault = None
                made, accepted, faults = made + 1, accepted + has_result, faults + bool(fault)
                if fault and (kind := re.sub(r"\d+|'\w+'", "", fault)[:70]) not in seen:
                    seen.add(kind)
                    print(f"{call}{'  # recorded' * is_recorded}\n    {fault[:300]}", flush=True)
    worker.close()
    print(
        f"{made} calls: {accepted} results, {made - accepted - faults} clear errors,",
        f"{faults} faults",
    )
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
