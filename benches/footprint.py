#!/usr/bin/env python3
"""Measure the peak memory of a long chain and the time to import. Exits 1 if either is too high.

Each measurement runs in a process of its own. The memory figure needs Linux or macOS.
"""

import statistics
import subprocess
import sys

ELEMENTS = 100_000_000
MEMORY_LIMIT = 1.10
IMPORT_LIMIT_MS = 50

CHAIN = f"""
import resource, sys
from ndweave import nd

a, b = nd.linspace(0, 1, {ELEMENTS}), nd.linspace(1, 2, {ELEMENTS})
nd.waitall()
result = nd.sqrt(nd.exp(a * b - 1) + nd.tanh(a + 2 * b) * 3) / b
result.wait_to_read()
assert abs(float(result[0]) - 1.805537) < 1e-5
unit = 1 if sys.platform == "darwin" else 1024
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit)
"""

IMPORT = """
import time, numpy

start = time.perf_counter()
import ndweave
print(time.perf_counter() - start)
"""


def measure(program: str) -> float:
    return float(subprocess.check_output([sys.executable, "-c", program], text=True))


def main() -> int:
    needed, peak = 3 * 4 * ELEMENTS, measure(CHAIN)
    print(
        f"ten operators over {ELEMENTS:,} floats: the whole process peaks at {peak / 1e6:.0f} MB, "
        f"{peak / needed:.3f} times the {needed / 1e6:.0f} MB of two inputs and the output"
    )
    milliseconds = 1e3 * statistics.median(measure(IMPORT) for _ in range(11))
    print(f"import ndweave, after NumPy: {milliseconds:.1f} ms (median of 11)")
    return int(peak > MEMORY_LIMIT * needed or milliseconds > IMPORT_LIMIT_MS)


if __name__ == "__main__":
    sys.exit(main())
