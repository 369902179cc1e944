#!/usr/bin/env python3
"""Time loading and saving a 1 GB file beside NumPy and safetensors, and measure `convert`.

    ./files.py [--folder DIR] [--rounds N] [load] [save] [convert]

It needs a release build, safetensors, Linux, and 5 GB free in the folder. Loads come from the page
cache, and every contender ends with all values in its own memory. Exits 1 if a target is missed.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import safetensors.numpy
from ndweave import nd

ARRAYS, ELEMENTS = 64, 3_906_250
SAVE_LIMIT = 1.10
CONVERT_ALLOWANCE = 100e6

CONVERT = """
import sys
from ndweave.__main__ import main

assert main() == 0
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def medians(calls: dict[str, Callable[[], object]], rounds: int, tidy=lambda: None) -> list[float]:
    """The contenders take turns, so that a slow spell of the machine falls on all."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            start = time.perf_counter()
            result = call()
            times[name].append(time.perf_counter() - start)
            del result
            tidy()
    for name, seconds in times.items():
        low, middle, high = min(seconds), statistics.median(seconds), max(seconds)
        print(f"{name:44}{middle:7.3f} s  ({low:.3f} to {high:.3f})")
    return [statistics.median(seconds) for seconds in times.values()]


def load(folder: Path, values: np.ndarray, rounds: int) -> bool:
    named = {f"w{n}": row for n, row in enumerate(values)}
    npy, npz, tensors, params = (folder / f"a.{e}" for e in ("npy", "npz", "safetensors", "params"))
    np.save(npy, values)
    np.savez(npz, **named)
    safetensors.numpy.save_file(named, tensors)
    nd.save(params, nd.load(tensors))
    os.sync()
    calls = {
        "load .npy: np.load": lambda: np.load(npy),
        "load .npz: np.load": lambda: dict(np.load(npz)),
        "load .safetensors: safetensors.numpy": lambda: safetensors.numpy.load_file(tensors),
    }
    for path in (npy, npz, tensors, params):
        calls[f"load {path.suffix}: ndweave"] = lambda path=path: nd.load(path)
    seconds = medians(calls, rounds)
    theirs, ours = seconds[:3], seconds[3:]
    return all(a <= b for a, b in zip(ours, [*theirs, min(theirs)], strict=True))


def save(folder: Path, values: np.ndarray, rounds: int) -> bool:
    def write_and_fsync() -> None:
        with open(folder / "plain", "wb") as file:
            file.write(values.data)
            file.flush()
            os.fsync(file.fileno())

    def tidy() -> None:
        for path in folder.iterdir():
            path.unlink()
        os.sync()

    named = {f"w{n}": nd.array(row) for n, row in enumerate(values)}
    calls = {"save: write and fsync": write_and_fsync}
    for name in ("a.params", "a.npz", "a.safetensors"):
        calls[f"save {name[1:]}: ndweave"] = lambda name=name: nd.save(folder / name, named)
    plain, *ours = medians(calls, rounds, tidy)
    return max(ours) <= SAVE_LIMIT * plain


def convert(folder: Path, values: np.ndarray, _rounds: int) -> bool:
    np.savez(source := folder / "0.npz", *values)
    peaks = []
    for name in ("1.params", "2.safetensors", "3.npz"):
        command = [sys.executable, "-c", CONVERT, "convert", source, folder / name]
        peaks.append(1024 * int(subprocess.check_output(command)))
        print(f"{f'convert {source.suffix} to {name[1:]}: peak':44}{peaks[-1] / 1e6:7.1f} MB")
        source = folder / name
    return max(peaks) <= values[0].nbytes + CONVERT_ALLOWANCE


def main() -> int:
    parts = {part.__name__: part for part in (load, save, convert)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--folder", help="on the disk to measure; the temporary folder by default")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    values = np.random.default_rng(0).random((ARRAYS, ELEMENTS), dtype="float32")
    missed = []
    for name in options.parts or parts:
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            if not parts[name](Path(folder), values, options.rounds):
                missed.append(name)
    if missed:
        print("Missed:", ", ".join(missed))
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
