#!/usr/bin/env python3
"""Write the first inputs of each target to fuzz/corpus. Needs NumPy."""

import io
import json
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent


def written(save, *arrays, **named):
    save(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


def numpy():
    a = np.arange(6).reshape(2, 3)
    arrays = [a.astype(">f4"), a.T, a > 2, np.float16(1), a.astype([("x", "u1", 2)]), a.astype("O")]
    files = [written(np.save, array) for array in arrays]
    archives = [written(save, a.T, b=a > 2) for save in (np.savez, np.savez_compressed)]
    return files + [file[10:] for file in files] + archives


def safetensors():
    header = {
        "__metadata__": {"ndweave": "list"},
        "arr_0": {"dtype": "BF16", "shape": [1, 2], "data_offsets": [1, 5]},
        "arr_1": {"dtype": "BOOL", "shape": [], "data_offsets": [0, 1]},
    }
    text = json.dumps(header).encode()
    return [text + b"\n\x01abcd", len(text).to_bytes(8, "little") + text + b"\x01abcd"]


def params():
    paths = sorted((HERE.parent / "tests" / "conformance" / "files").iterdir())
    return [path.read_bytes() for path in paths if path.stat().st_size < 4096]


def location():
    return b"~/a file:///a%20b s3://b/k hdfs://h:1/p hdfs://[::1]:1/p hdfs:///p hdfs///a".split()


def recordio():
    magic = b"\x0a\x23\xd7\xce"
    parts = [b"\x01\0\0\0a\0\0\0", b"\x04\0\0\x20abcd", b"\0\0\0\x40", b"\0\0\0\x60"]
    return [magic.join([b"", *parts]), b"\xef\xbb\xbf0\t0\r\n\nkey 16\n"]


for seeds in (numpy, safetensors, params, location, recordio):
    folder = HERE / "corpus" / seeds.__name__
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        (folder / f"seed-{number}").write_bytes(seed)
