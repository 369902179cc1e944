#!/usr/bin/env python3
"""Time everyday NumPy code on NumPy and on `ndweave.np`, in one process.

    everyday.py FILE [TEXT ...]

A file has blocks that are separated by blank lines. The first makes the data, from `np` and from
`numpy`, which is always the real one. In the others each line is a case, unless the block starts
with a comment: then it is one case, a program with that name. A case that ends in an expression
has its value kept, so that no work is dead, and compared with NumPy's unless the line ends in
`# unchecked`. A ratio is NumPy's best time over ndweave's. With TEXT, only matching cases run.
"""

import ast
import math
import statistics
import sys
import time
import timeit
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy
from ndweave import np, npx
from timing import settle

ROUNDS, SECONDS_PER_ROUND = 5, 0.005


def cases(blocks: list[str]) -> Iterator[tuple[str, str]]:
    for block in blocks:
        lines = block.splitlines()
        yield from (
            [(lines[0][2:], block)] if block.startswith("#") else zip(lines, lines, strict=True)
        )


def keeping(source: str) -> str:
    """The source, with the value of a last expression handed to `keep`."""
    tree = ast.parse(source)
    if isinstance(last := tree.body[-1], ast.Expr):
        last.value = ast.Call(ast.Name("keep", ast.Load()), [last.value], [])
    return ast.unparse(tree)


class Contender:
    def __init__(self, module: ModuleType, setup: str) -> None:
        self.kept: list[Any] = []
        self.names = {"np": module, "numpy": numpy, "keep": self.kept.append}
        exec(setup, self.names)

    def seconds(self, timer: timeit.Timer, calls: int) -> float:
        self.kept.clear()
        settle()
        start = time.perf_counter()
        timer.timeit(calls)
        npx.waitall()
        return (time.perf_counter() - start) / calls


def agree(theirs: Any, ours: Any) -> bool:
    if isinstance(theirs, tuple):
        return all(agree(*pair) for pair in zip(theirs, ours, strict=True))
    theirs, ours = numpy.array(theirs), numpy.array(ours)
    same_kind = (theirs.shape, theirs.dtype) == (ours.shape, ours.dtype)
    return same_kind and numpy.allclose(theirs, ours, atol=1e-6)


def measure(contenders: list[Contender], source: str) -> list[float]:
    timers = [timeit.Timer(keeping(source), globals=it.names) for it in contenders]
    pairs = list(zip(contenders, timers, strict=True))
    first = [it.seconds(timer, 1) for it, timer in pairs]
    values = [it.kept[:1] for it in contenders]
    if not source.endswith("# unchecked") and not agree(*map(tuple, values)):
        raise ValueError("the results differ")
    trials = [it.seconds(timer, 20 if max(first) < 1e-3 else 1) for it, timer in pairs]
    calls, best = math.ceil(SECONDS_PER_ROUND / max(trials)), [math.inf] * 2
    for _ in range(ROUNDS if max(trials) < 0.05 else 2):
        best = list(map(min, best, (it.seconds(timer, calls) for it, timer in pairs)))
    return best


def main() -> bool:
    file, wanted = Path(sys.argv[1]), sys.argv[2:]
    setup, *blocks = file.read_text().strip().split("\n\n")
    contenders, ratios, failed = [Contender(it, setup) for it in (numpy, np)], [], 0
    print(f"{'µs':60}{'NumPy':>12}{'ndweave':>12}{'ratio':>8}")
    for name, source in cases(blocks):
        if wanted and not any(text in name for text in wanted):
            continue
        try:
            theirs, ours = measure(contenders, source)
        except Exception as error:
            print(f"{name[:59]:60}{type(error).__name__}: {error}"[:160])
            failed += 1
            continue
        ratios.append(theirs / ours)
        print(f"{name[:59]:60}{theirs * 1e6:12.2f}{ours * 1e6:12.2f}{ratios[-1]:8.2f}", flush=True)
    mean = statistics.geometric_mean(ratios)
    print(f"{file.stem} vs numpy: geomean {mean:.2f}, worst {min(ratios):.2f}, failed {failed}")
    return failed > 0


if __name__ == "__main__":
    sys.exit(main())
