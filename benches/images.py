#!/usr/bin/env python3
"""Time decoding 256 JPEGs in memory and resizing them to 224 by 224, against a Pillow loop."""

import io
import time
from collections.abc import Callable
from typing import Any

import ndweave as mx
import numpy as np
from PIL import Image

COUNT, SIDE, ROUNDS = 256, 224, 5
SIZES = [(500, 375), (375, 500), (500, 333), (640, 480)]


def jpegs() -> list[bytes]:
    """Noise at several scales, which compresses about as well as a photograph."""
    rng, files = np.random.default_rng(0), []
    for width, height in SIZES * 4:
        pixels = np.full((height, width, 3), 128.0)
        for scale, strength in [(64, 60), (16, 30), (4, 15), (1, 5)]:
            noise = rng.integers(0, 256, (height // scale, width // scale, 3), "uint8")
            smooth = Image.fromarray(noise).resize((width, height), Image.Resampling.BICUBIC)
            pixels += (np.asarray(smooth) / 64 - 2) * strength
        image = Image.fromarray(pixels.clip(0, 255).astype("uint8"))
        image.save(file := io.BytesIO(), "JPEG", quality=90)
        files.append(file.getvalue())
    return files * (COUNT // len(files))


def with_pillow(files: list[bytes]) -> list[Any]:
    images = (Image.open(io.BytesIO(file)) for file in files)
    return [np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR)) for image in images]


def with_ndweave(interp: int) -> Callable[[list[bytes]], list[Any]]:
    def run(files: list[bytes]) -> list[Any]:
        images = [mx.image.imresize(mx.image.imdecode(file), SIDE, SIDE, interp) for file in files]
        return [image.asnumpy() for image in images]

    return run


def main() -> None:
    files = jpegs()
    print(f"{len(files)} JPEGs of {sum(map(len, files)) / len(files) / 1e3:.0f} kB on average")
    ways = {
        "Pillow, bilinear": with_pillow,
        "ndweave, bilinear": with_ndweave(1),
        "ndweave, area": with_ndweave(3),
    }
    best = dict.fromkeys(ways, float("inf"))
    for _ in range(ROUNDS):
        for name, way in ways.items():
            start = time.perf_counter()
            way(files)
            best[name] = min(best[name], time.perf_counter() - start)
    for name, seconds in best.items():
        print(f"{name:18} {seconds * 1e3:6.0f} ms {best['Pillow, bilinear'] / seconds:5.1f}x")


if __name__ == "__main__":
    main()
