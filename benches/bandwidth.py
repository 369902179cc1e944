#!/usr/bin/env python3
"""Show how near the memory-bound workloads come to this machine's copy bandwidth.

The copy spans as much memory as the workload does, so that both get the same help from the caches.
"""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from libraries import LIBRARIES, Library
from timing import best_time
from workloads import WORKLOADS, Workload

MEMORY_BOUND = [
    *("add", "sum_rows", "sum_columns", "transpose_copy", "nchw_to_nhwc", "matrix_vector"),
    *("polynomial", "adam_step", "stencil", "softmax_by_hand", "layer_norm_by_hand"),
    *("gray_scott", "rotary_embedding"),
]
BEYOND_CACHES = 1_000_000_000
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def copy_bandwidth(footprint: int) -> float:
    """Bytes read plus bytes written each second, between arrays that total `footprint` bytes."""
    sources, targets = np.ones((2, CORES, footprint // (2 * CORES)), np.uint8)
    repeats = max(1, BEYOND_CACHES // 2 // footprint)  # enough to hide the hand-over to the threads

    def copy(core: int) -> None:
        for _ in range(repeats):
            np.copyto(targets[core], sources[core])

    with ThreadPoolExecutor(CORES) as pool:
        return repeats * footprint / best_time(lambda: list(pool.map(copy, range(CORES))))


def footprint_and_traffic(work: Workload) -> tuple[int, int]:
    """In bytes, found by running the workload in NumPy and seeing what changes."""
    before, after = work.inputs(), work.inputs()
    result = work.run(Library(), *after)
    read = sum(a.nbytes for a in before)
    changed = sum(a.nbytes for a, b in zip(before, after, strict=True) if (a != b).any())
    made = 0 if any(result is a for a in after) else result.nbytes
    return read + made, read + made + changed


def seconds(library: Library, work: Workload) -> float:
    run, arguments = library.prepare(work), library.arguments(work)
    return best_time(lambda: library.wait(run(*arguments)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=MEMORY_BOUND)
    args = parser.parse_args()

    library = LIBRARIES["ndweave"]()
    print(f"a copy on {CORES} cores, out of cache: {copy_bandwidth(BEYOND_CACHES) / 1e9:.1f} GB/s")
    print(f"{'':20} {'traffic, MB':>12} {'GB/s':>8} {'copy, GB/s':>11} {'share':>7}")
    for name in args.workloads:
        footprint, traffic = footprint_and_traffic(WORKLOADS[name])
        ours, copy = traffic / seconds(library, WORKLOADS[name]), copy_bandwidth(footprint)
        cells = f"{traffic / 1e6:12.1f} {ours / 1e9:8.1f} {copy / 1e9:11.1f} {ours / copy:7.0%}"
        print(f"{name:20} {cells}", flush=True)


if __name__ == "__main__":
    main()
