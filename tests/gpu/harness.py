"""How checks are declared and compared with the CPU. They need no test framework, so that they run
wherever there is a wheel. `scripts/gpu-check` runs them."""

import contextlib
import ctypes
import functools
import os
import re
import subprocess
import sys
import textwrap
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import ndweave as mx
import numpy as np
from ndweave import autograd, nd

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
GPU = mx.gpu(0)
IS_EMULATED = "EMULATOR_LOG" in os.environ

FLOATS = ["float16", "bfloat16", "float32", "float64"]
INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
DTYPES = [*FLOATS, *INTEGERS, "bool"]
EPSILON = {"float16": 2**-10, "bfloat16": 2**-7, "float32": 2**-23, "float64": 2**-52}
HANG_SECONDS = 240


@dataclass
class Check:
    name: str
    run: Callable[[np.random.Generator], None]
    # The chance that a sample includes it.
    share: float


CHECKS: list[Check] = []


class Skipped(Exception):
    pass


def check(cases=((),), share=1.0):
    """Declares a check for each case. It gets a generator that its name seeds, then the case."""

    def declare(function):
        for case in cases.items() if isinstance(cases, dict) else cases:
            label, case = (case[0], case[1]) if isinstance(cases, dict) else (case, case)
            arguments = case if isinstance(case, tuple) else (case,)
            name = f"{function.__module__}.{function.__name__}" + (
                f"[{label}]" if arguments else ""
            )
            CHECKS.append(Check(name, lambda rng, a=arguments: function(rng, *a), share))
        return function

    return declare


def pick(rng, options):
    return options[rng.integers(len(options))]


def draw(rng, shape, dtype="float32"):
    """Floats near zero, or integers of the whole range, on the CPU."""
    if dtype in FLOATS or dtype == "bool":
        values = rng.uniform(-4, 4, shape)
        return nd.array(values > 0 if dtype == "bool" else values, dtype="float64").astype(dtype)
    limits = np.iinfo(dtype)
    return nd.array(rng.integers(limits.min, limits.max, shape, dtype, True), dtype=dtype)


def whole(rng, shape, dtype="float32", bound=8):
    """Small whole numbers, whose sums and products are exact in any order."""
    return nd.array(rng.integers(-bound, bound + 1, shape), dtype="int64").astype(dtype)


def dtype_of(array):
    dtype = np.dtype(array.dtype)
    return dtype.names[0] if dtype.names else dtype.name


def values_of(array):
    array = array.as_in_context(mx.cpu())
    return (array.astype("float32") if dtype_of(array) == "bfloat16" else array).asnumpy()


def assert_alike(got, want, ulps=0, of_largest=False, note=""):
    """Floats are within `ulps` of each value, or of the largest. With none, zeros have one sign."""
    assert (got.shape, dtype_of(got)) == (want.shape, dtype_of(want)), note
    epsilon, got, want = EPSILON.get(dtype_of(want), 0), values_of(got), values_of(want)
    if not epsilon or not ulps:
        np.testing.assert_array_equal(got, want, err_msg=str(note))
        assert (np.signbit(got) == np.signbit(want))[want == 0].all(), f"the sign of zero: {note}"
        return
    largest = np.abs(want[np.isfinite(want)]).max(initial=0) if of_largest else 0
    floor = ulps * epsilon * (float(largest) + float(np.finfo(want.dtype).tiny))
    got, want = got.astype(float), want.astype(float)
    np.testing.assert_allclose(got, want, ulps * epsilon, floor, err_msg=str(note))


def listed(results):
    return list(results) if isinstance(results, list | tuple) else [results]


def agree(function, *inputs, on=GPU, **closeness):
    """`function` gives on the GPU what it gives on the CPU, with the CPU as the context."""
    outcomes = []
    for ctx in (mx.cpu(), on):
        mx.random.seed(1)
        copies = [x.copyto(ctx) if isinstance(x, nd.NDArray) else x for x in inputs]
        outcomes.append(listed(function(*copies)))
        nd.flush()
    note = closeness.pop("note", "")
    for nth, (want, got) in enumerate(zip(*outcomes, strict=True)):
        assert got.context == on, f"result {nth} is on {got.context} {note}"
        assert_alike(got, want, **closeness, note=f"result {nth} {note}")


def with_gradients(function, train_mode=True):
    """Gives the results of `function`, and the gradients of a sum with uneven whole weights."""

    def run(*inputs):
        for x in inputs:
            x.attach_grad()
        with autograd.record(train_mode):
            results = listed(function(*inputs))
        weights = [np.arange(y.size).reshape(y.shape) % 7 - 2 for y in results]
        seeds = [
            nd.array(w, y.context).astype(y.dtype) for w, y in zip(weights, results, strict=True)
        ]
        autograd.backward(results, seeds, train_mode=train_mode)
        return [*results, *(x.grad for x in inputs)]

    return run


@contextlib.contextmanager
def raises(pattern, kind=mx.MXNetError):
    try:
        yield
    except kind as error:
        assert re.search(pattern, str(error)), f"{error!r} does not match {pattern!r}"
    else:
        raise AssertionError(f"nothing was raised, not {pattern!r}")


def run(code, *arguments, prelude=True, **variables):
    """Runs code in a new interpreter, in which it must succeed, and gives its error output."""
    code = "from harness import *\n" * prelude + textwrap.dedent(code)
    command, variables = [sys.executable, "-c", code, *map(str, arguments)], os.environ | variables
    done = subprocess.run(
        command, env=variables, cwd=HERE, capture_output=True, text=True, timeout=HANG_SECONDS
    )
    assert done.returncode == 0, f"status {done.returncode}\n{done.stderr}"
    return done.stderr


def second_gpu():
    if mx.context.num_gpus() < 2:
        raise Skipped("needs two GPUs")
    return mx.gpu(1)


@functools.cache
def emulator():
    if not IS_EMULATED:
        raise Skipped("needs the emulator")
    library = ctypes.CDLL("libcuda.so.1")
    library.emulator_count.restype = ctypes.c_long
    return library


def count(name):
    """One of the emulator's `Counts`."""
    return emulator().emulator_count(name.encode())


@contextlib.contextmanager
def held(device=GPU, kernels=False, copies=False):
    """A gate, behind which the emulator runs none of a device's kernels, or of its copies."""
    emulator().emulator_hold(device.device_id, kernels, copies)
    try:
        yield
    finally:
        emulator().emulator_hold(device.device_id, False, False)


def wait_until(condition):
    deadline = time.monotonic() + HANG_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.001)
