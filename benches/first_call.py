#!/usr/bin/env python3
"""Time the first call of a chain, in a new process with empty caches, beside the later calls.

The clock starts once the library is imported, the function is decorated and the inputs are ready.
"""

import argparse
import os
import statistics
import tempfile
import time

from libraries import COMPILED, LIBRARIES
from timing import best_time, in_new_process
from workloads import WORKLOADS

CHAINS = [name for name, work in WORKLOADS.items() if work.group == "chain" and not work.mutates]
CACHE_FOLDERS = ("TMPDIR", "XDG_CACHE_HOME", "TORCHINDUCTOR_CACHE_DIR", "JAX_COMPILATION_CACHE_DIR")


def calls(name: str, workload: str, empty_folder: str) -> tuple[float, float, float]:
    """The seconds of the first call, of the second, and of the best after those."""
    os.environ.update(dict.fromkeys(CACHE_FOLDERS, empty_folder))
    tempfile.tempdir = empty_folder
    library, work = LIBRARIES[name](), WORKLOADS[workload]
    run, arguments = library.prepare(work), library.arguments(work)
    for array in arguments:
        library.wait(array)

    def call() -> float:
        start = time.perf_counter()
        library.wait(run(*arguments))
        return time.perf_counter() - start

    return call(), call(), best_time(call)


def planning(steps: int) -> float:
    """What fusing and compiling add to the first call of a function with that many steps."""
    import ndweave.np as np

    def function(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        named = [x, y]
        for step in range(steps):
            operator = (np.add, np.multiply, np.subtract, np.maximum)[step % 4]
            named.append(operator(named[-1], named[step * 7 % len(named) // 2]))
        return named[-1]

    library = LIBRARIES["ndweave"]()
    arguments = [np.full(20_000, value, "float32") for value in (0.5, 0.25)]
    library.wait(arguments[0] + arguments[1])

    def call() -> float:
        start = time.perf_counter()
        library.wait(function(*arguments))
        return time.perf_counter() - start

    return call() - best_time(call)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", default="gelu", choices=CHAINS)
    parser.add_argument("--libraries", default=",".join(["ndweave", "numpy", *COMPILED]))
    parser.add_argument(
        "--rounds", type=int, default=3, help="processes, of which the median counts"
    )
    args = parser.parse_args()

    print(f"{args.workload + ', ms':24}", *(f"{call:>10}" for call in ("first", "second", "best")))
    for name in args.libraries.split(","):
        rounds = []
        for _ in range(args.rounds):
            with tempfile.TemporaryDirectory() as folder:
                rounds.append(in_new_process(calls, name, args.workload, folder))
        medians = map(statistics.median, zip(*rounds, strict=True))
        print(f"{name:24}", *(f"{seconds * 1e3:10.2f}" for seconds in medians), flush=True)
    for steps in (5, 50, 500):
        added = statistics.median(in_new_process(planning, steps) for _ in range(args.rounds))
        print(
            f"ndweave's first call of {steps} steps takes {added * 1e3:.2f} ms more than its best"
        )


if __name__ == "__main__":
    main()
