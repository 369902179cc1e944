"""The ways of measuring that the scripts share."""

import math
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

SECONDS_PER_ROUND = 0.15
Result = TypeVar("Result")


def best_time(call: Callable[[], object], seconds: float = SECONDS_PER_ROUND) -> float:
    """The least time of a call, over about `seconds`. Quick calls are timed in batches."""
    best, calls, deadline = math.inf, 1, time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        best = min(best, (time.perf_counter() - start) / calls)
        calls = max(1, int(1e-3 / best))
    return best


def settle() -> None:
    """Waits until this process is idle. Both OpenBLAS's threads and ours spin after a call."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.005)
        if time.process_time() - before < 0.001:
            return


def in_new_process(function: Callable[..., Result], *arguments: Any) -> Result:
    """Calls a function in a fresh interpreter, which has imported only what the script does."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
