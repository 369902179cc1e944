"""Trying random calls of one function."""

import dataclasses
import zlib

import numpy
from ndweave import np
from ndweave.np import _native

from . import comparison, exemptions
from .calls import Arguments


@dataclasses.dataclass
class Report:
    differences: list = dataclasses.field(default_factory=list)
    results: int = 0
    """The calls in which NumPy gave a result to compare with, and not an error."""
    refusals: int = 0


def examine(name, count, seed=0, library=np):
    report, rng = Report(), numpy.random.default_rng([seed, zlib.crc32(name.encode())])
    for nth in range(count):
        arguments = Arguments(rng, name)
        call, is_recorded = arguments.call(), rng.random() < 0.25
        comparison.with_out(call, rng)
        if exemptions.crashes_numpy(call):
            continue
        reference, is_clashing = call, call.options.get("kind") and "stable" in call.options
        if name.endswith("argsort") and not is_clashing:
            # The order of equal elements is open otherwise.
            options = {key: it for key, it in call.options.items() if key != "kind"}
            reference = dataclasses.replace(call, options=options | {"stable": True})
        theirs = comparison.run(reference, numpy)
        if exemptions.is_exempt(call, theirs):
            continue
        is_recorded &= comparison.can_record(call) and theirs.error is None
        # NumPy gets many small calls by default, which would leave our own code for them untried.
        limit = _native.set_small_call_limit(0)
        _native.set_small_call_limit(limit * (nth % 3 == 0))
        ours = comparison.run(call, library, is_recorded)
        _native.set_small_call_limit(limit)
        if is_recorded and any(
            it in str(ours.error) for it in ("no gradient passes", "variable", "detach")
        ):
            continue
        report.results += theirs.error is None
        report.refusals += theirs.error is not None
        difference = comparison.compare(call, ours, theirs, arguments.is_elementwise)
        if difference and reference is not call:
            # A sort that is left to NumPy has NumPy's order.
            difference = comparison.compare(call, ours, comparison.run(call, numpy), False)
        if difference:
            report.differences.append(
                f"{'recorded ' * is_recorded}{call}: {' '.join(difference.split())}"
            )
    return report
