#!/usr/bin/env python3
"""Time passes of `ImageRecordIter` beside MXNet's, by the clock and by processor time.

Each library runs in a process of its own, in turn, on all cores. Every batch is waited for.
"""

import argparse
import importlib
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from typing import Any

IMAGENET = {
    "path_imgrec": "large.rec",
    "data_shape": (3, 224, 224),
    "batch_size": 32,
    **{"mean_r": 123.68, "mean_g": 116.28, "mean_b": 103.53},
    **{"std_r": 58.4, "std_g": 57.1, "std_b": 57.4},
}
SHUFFLED = {"shuffle": True, "rand_mirror": True}
RESNET = {
    **{"random_resized_crop": True, "min_random_area": 0.08},
    **{"min_aspect_ratio": 3 / 4, "max_aspect_ratio": 4 / 3},
    **{"brightness": 0.4, "contrast": 0.4, "saturation": 0.4, "pca_noise": 0.1},
}
INCEPTION = {
    **{"rand_crop": True, "min_random_scale": 0.7, "max_aspect_ratio": 0.25},
    **{"max_rotate_angle": 10, "max_shear_ratio": 0.1},
    **{"random_h": 36, "random_s": 50, "random_l": 50},
}
CIFAR = {"path_imgrec": "small.rec", "data_shape": (3, 32, 32), "batch_size": 128}
WORKLOADS: dict[str, dict[str, Any]] = {
    "validation": {**IMAGENET, "resize": 256},
    "crop and mirror": {**IMAGENET, **SHUFFLED, "rand_crop": True},
    "ResNet's recipe": {**IMAGENET, **SHUFFLED, **RESNET},
    "warps and HSL": {**IMAGENET, **SHUFFLED, **INCEPTION},
    "CIFAR": {**CIFAR, **SHUFFLED, "pad": 4, "rand_crop": True},
}


def write_records(count: int) -> None:
    from images import jpegs
    from ndweave.recordio import MXIndexedRecordIO, pack
    from PIL import Image

    large, small = jpegs(), []
    for contents in large[:16]:
        Image.open(io.BytesIO(contents)).resize((32, 32)).save(file := io.BytesIO(), "JPEG")
        small.append(file.getvalue())
    for name, files, total in ("large", large, count), ("small", small, 32 * count):
        with MXIndexedRecordIO(f"{name}.idx", f"{name}.rec", "w") as records:
            for key in range(total):
                records.write_idx(key, pack((0, key % 10, key, 0), files[key % len(files)]))


def measure(library: str, options: dict[str, Any]) -> dict[str, float]:
    """The iterator is made inside the timing, so nothing is fetched ahead of it."""
    mx = importlib.import_module(library)
    index, count = options["path_imgrec"].replace(".rec", ".idx"), 0
    wall, processor = time.perf_counter(), time.process_time()
    batches = mx.io.ImageRecordIter(
        **options, path_imgidx=index, preprocess_threads=os.cpu_count(), verbose=False
    )
    for turn in range(2):
        if turn:
            batches.reset()
        for batch in batches:
            batch.data[0].wait_to_read()
            count += batches.batch_size
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    return {"wall": wall / count, "processor": processor / count}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="a Python that has MXNet")
    parser.add_argument("--pictures", type=int, default=1024, help="in a pass; 32 times for CIFAR")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        found = {name: measure(arguments.measure, it) for name, it in WORKLOADS.items()}
        print(json.dumps(found))
        return
    pythons = {"mxnet": os.path.abspath(arguments.python), "ndweave": sys.executable}
    runs: dict[str, list[Any]] = {library: [] for library in pythons}
    script = os.path.abspath(__file__)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_records(arguments.pictures)
        for _ in range(arguments.rounds):
            for library, python in pythons.items():
                command = [python, script, python, "--measure", library]
                printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
                runs[library].append(json.loads(printed))
    print(f"{'':16}{'pictures a second':^26}{'processor µs for each':^26}")
    print(f"{'':16}" + f"{'MXNet':>9}{'ndweave':>9}{'ratio':>8}" * 2)
    for name in WORKLOADS:
        print(f"{name:16}", end="")
        for clock in "wall", "processor":
            theirs, ours = (min(run[name][clock] for run in runs[it]) for it in pythons)
            shown = [1 / it if clock == "wall" else it * 1e6 for it in (theirs, ours)]
            print(f"{shown[0]:9.0f}{shown[1]:9.0f}{theirs / ours:7.2f}x", end="")
        print()


if __name__ == "__main__":
    main()
