"""Writes one program on the serial engine, and compares it with each reference."""

import os
from collections import Counter
from functools import cache

import numpy as np
import numpy_reference
from agreement import (
    ROUNDING,
    call_difference,
    difference,
    is_identical,
    is_nearly_whole,
    magnitude,
    tolerance_of_sums,
)
from mxnet_differences import corrected, is_comparable
from programs import NAME, Fault, Program, forget_failures
from rows import POINTWISE
from vocabulary import array, execute, observe
from workers import Death, Worker

STEPS = 40


@cache
def default_engine():
    return Worker("vocabulary", 30, NDWEAVE_ENGINE="default")


@cache
def mxnet(python):
    # MKL-DNN refuses most dtypes, and MXNet is slow to trace the stack for an error.
    settings = {"MXNET_ENGINE_TYPE": "NaiveEngine", "MXNET_MKLDNN_ENABLED": "0"}
    settings |= {"DMLC_LOG_STACK_TRACE_DEPTH": "0", "MXNET_USE_MKLDNN_RNN": "0", "PYTHONPATH": ""}
    return Worker("vocabulary", 2, python, quiet=True, LIBRARY="mxnet", **settings)


def against_observations(call, theirs, least_rounding=0.0):
    if len(theirs) != len(call.results):
        return f"there are {len(call.results)} results, not {len(theirs)}"
    for at, (ours, (want, dtype, _)) in enumerate(zip(call.results, theirs, strict=True)):
        if ours and ours[1] != dtype:
            return f"result {at} is {ours[1]}, not {dtype}"
        if ours and (why := call_difference(call, at, want, least_rounding)):
            return f"in result {at}, {why}"
    return None


def against_mxnet(call, theirs):
    # It keeps attributes and many intermediate values in float32.
    return against_observations(call, corrected(call, theirs), ROUNDING["float32"])


def against_numpy(call, theirs):
    for at, want in enumerate(theirs):
        got, dtype, _ = call.results[at]
        if want is None:
            continue
        with np.errstate(all="ignore"):
            want, exact = np.asarray(want).astype(got.dtype), np.asarray(want)
            if exact.dtype.kind == "f" and got.dtype.kind in "biu" and want.size == got.size:
                # What becomes of a float that no integer of the dtype is near is undefined.
                is_near = (abs(exact - want) < 1) & (abs(exact) < 2**24)
                is_near &= (exact == want) | ~is_nearly_whole(exact)
                want = np.where(is_near, want, got.reshape(want.shape))
        if dtype == "bfloat16":
            want = array(want, dtype).asnumpy()
        # MXNet keeps an axis where NumPy keeps none, and shapes are compared with its own.
        want = want.reshape(got.shape) if want.size == got.size else want
        if why := call_difference(call, at, want):
            return f"in result {at}, {why}"
    return None


def compare_calls(program, python, counts):
    calls = [call for call in program.calls if not call.is_sensitive]
    counts["calls with no defined answer", None] += len(program.calls) - len(calls)
    # These count stored zeros and compare addresses, which a copy does not keep.
    calls = [call for call in calls if call.row not in ("_contrib_getnnz", "_npi_share_memory")]
    for call in calls:
        counts["copies", call.row] += 1
        if why := against_observations(call, call.plain_results):
            yield call, "row-major dense copies without `out`", why
        try:
            theirs = numpy_reference.expected(call)
        except Exception as error:
            yield call, "NumPy", f"the reference raises {error!r}"
            continue
        if any(it is not None for it in theirs):
            counts["NumPy", call.row] += 1
            if why := against_numpy(call, theirs):
                yield call, "NumPy", why
    # MXNet is slow, and the commonest calls have been compared with NumPy.
    calls = [
        it for it in calls if it.row not in POINTWISE or it.is_differentiated or it.line % 4 == 0
    ]
    calls = [call for call in calls if python and is_comparable(call)]
    requests = [(call.expression, call.operands, call.outputs) for call in calls]
    answers = mxnet(python).map("evaluate", requests) if calls else []
    for call, request, theirs in zip(calls, requests, answers, strict=True):
        if isinstance(theirs, list) and against_mxnet(call, theirs):
            mxnet(python).renew()
            theirs = mxnet(python).call("evaluate", *request)
        if not isinstance(theirs, list):
            counts["MXNet died" if isinstance(theirs, Death) else "MXNet refused", call.row] += 1
            continue
        counts["MXNet", call.row] += 1
        if why := against_mxnet(call, theirs):
            yield call, "MXNet", why


def first_difference(fused, serial):
    """The position of the first observation that differs in any bit but those of a NaN."""
    pairs = enumerate(zip(fused, serial, strict=True))
    return next(
        (at for at, (a, b) in pairs if a[1:] != b[1:] or not is_identical(a[0], b[0])), None
    )


def is_rounding(fused, serial):
    if fused[1:] != serial[1:]:
        return False
    return not difference(
        fused[0], serial[0], tolerance_of_sums(["float32", serial[1]]), max(1, magnitude(serial[0]))
    )


def engine_difference(lines, serial=None):
    """How the default engine's results differ from the serial one's, or "rounding", or `None`."""
    texts = [line.text for line in lines]
    serial = serial or execute(texts)
    if isinstance(serial, str):
        return forget_failures()
    fused = default_engine().call("execute", texts)
    if not isinstance(fused, list):
        default_engine().renew()
        return fused.cause if isinstance(fused, Death) else f"it raises {fused}"
    if (at := first_difference(fused, serial)) is None:
        return None
    why = f"in result {at}, {difference(fused[at][0], serial[at][0]) or 'the types differ'}"
    if not any(line.sums or "backward" in line.text for line in lines):
        return why
    # The gradients follow the named results, and have no names.
    named = NAME.findall(lines[-1].text.partition("backward")[0])
    sensitive = {name for line in lines if line.is_sensitive for name in line.sums}
    if sensitive.intersection(named[at : at + 1]) or all(map(is_rounding, fused, serial)):
        return "rounding"
    # A later step may have magnified the rounding of a sum. If so, that sum is the first to differ.
    texts = [line.text + "".join(f"; sums += [{it}.copy()]" for it in line.sums) for line in lines]
    serial, fused = execute(texts), default_engine().call("execute", texts)
    at = first_difference(fused, serial) if isinstance(fused, list) else None
    makers = [line for line in lines for _ in line.sums]
    if at is None or at >= len(makers):
        return why
    return "rounding" if makers[at].is_sensitive or is_rounding(fused[at], serial[at]) else why


def shrunk(lines):
    """Fewer lines, on which the engines still differ."""
    for at in reversed(range(len(lines) - 1)):
        rest = lines[:at] + lines[at + 1 :]
        if engine_difference(rest) not in (None, "rounding"):
            lines = rest
    return lines


def examine(seed, python):
    """Counts of what was compared, and each failure as a kind, a description and a program."""
    assert os.environ["NDWEAVE_ENGINE"] == "serial"
    program, counts, failures = Program(seed), Counter(), []
    try:
        program.write(STEPS)
    except Fault as fault:
        forget_failures()
        failures.append((str(fault)[:30], str(fault), program.behind(len(program.lines) - 1)))
    else:
        why = engine_difference(program.lines, [observe(x) for x in program.scope["results"]])
        if why == "rounding":
            counts["rounded differently", None] += 1
        elif why:
            lines = shrunk(program.lines)
            why = f"against the serial engine: {engine_difference(lines)}"
            failures.append((seed, why, [line.text for line in lines]))
    for call, reference, why in compare_calls(program, python, counts):
        kind = call.row, reference, call.is_differentiated
        failures.append((kind, f"against {reference}: {why}", program.behind(call.line)))
    counts.update(("calls", call.row) for call in program.calls)
    counts["steps", None], counts["refused", None] = program.steps, program.refusals
    return counts, failures
