#!/usr/bin/env python
"""Runs random programs over the whole operator table, and compares their results.

A whole program must give on the default engine what it gives on the serial one. Each of its calls
must give what it gives on row-major dense copies without `out`, in NumPy, and in MXNet 1.9.1.
"""

import argparse
import resource
import sys
from collections import Counter

from numpy_reference import BY_ROW
from rows import ROWS
from workers import Death, Worker

# A run of this many steps that never makes some call has a generator that does not work.
STEPS_TO_COVER = 20_000
# The least share of the calls that each reference must have answered, about half the usual one.
LEAST_SHARES = {"copies": 0.5, "NumPy": 0.35, "MXNet": 0.13}
# A call now and then asks for tens of gigabytes. Under a limit it is refused, and not killed.
MOST_BYTES = 6 << 30


def report(seed, why, lines):
    print(f"# seed {seed}, {why}")
    if lines:
        print("from vocabulary import *", *lines, "", sep="\n", flush=True)


def gaps(totals, rows, references, is_long):
    """What a run has compared too little of for its silence to mean anything."""
    for reference in references:
        least = max(1, int(LEAST_SHARES[reference] * totals["calls"]))
        if totals[reference] < least:
            yield f"Only {totals[reference]} calls were compared with {reference}, not {least}."
    if is_long and (unused := set(ROWS) - rows.get("calls", set())):
        yield f"These rows were never called: {' '.join(sorted(unused))}"
    if is_long and (unused := set(BY_ROW) - rows.get("NumPy", set())):
        yield f"These rows were never compared with NumPy: {' '.join(sorted(unused))}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000, help="calls, views and assignments")
    parser.add_argument("--seed", type=int, default=0, help="of the first program; the rest follow")
    parser.add_argument("--mxnet", metavar="PYTHON", help="an interpreter that has MXNet 1.9.1")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    serial, seed = Worker("examination", 120, NDWEAVE_ENGINE="serial"), options.seed
    totals, kinds, rows = Counter(), Counter(), {}
    while totals["steps"] < options.steps:
        outcome = serial.call("examine", seed, options.mxnet)
        if isinstance(outcome, Death):
            outcome = {("steps", None): 1}, [(seed, f"on the serial engine {outcome.cause}", [])]
        counts, failures = outcome
        for (what, row), count in counts.items():
            totals[what] += count
            rows.setdefault(what, set()).add(row)
        for kind, why, lines in failures:
            kinds[kind] += 1
            report(seed, why, lines if kinds[kind] == 1 else [])
        seed += 1
    serial.close()
    print(f"{seed - options.seed} programs, over a table of {len(ROWS)} rows")
    for what, count in totals.most_common():
        print(f"{count:9} {what}" + f", in {len(rows[what])} rows" * (None not in rows[what]))
    print(f"{kinds.total():9} failures", *(f"\n{n:9} {kind}" for kind, n in kinds.items()))
    references = ["copies", "NumPy", *["MXNet"] * bool(options.mxnet)]
    missing = list(gaps(totals, rows, references, options.steps >= STEPS_TO_COVER))
    for line in missing:
        print(line)
    return 1 if kinds or missing else 0


if __name__ == "__main__":
    sys.exit(main())
