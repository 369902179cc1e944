"""The `ndweave` command."""

import contextlib
import itertools
import json
import os
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
from ndweave import nd
from support import ALL_DTYPES, HANG_SECONDS, ROOT, array, assert_same, run, sample

RECORDED = ROOT / "tests" / "conformance" / "files"
NAN, INF = float("nan"), float("inf")


def test_inspect(ndweave):
    nd.save("a", {"weight": nd.array([[0.1, NAN, -INF]]), "n": nd.arange(500, dtype="int64")})
    assert ndweave("inspect", "a") == (
        0,
        "name    dtype    shape      size\n"
        "weight  float32  (1, 3)     12 B\n"
        "n       int64    (500,)  4.00 kB\n"
        "2 arrays, 4.01 kB, in params format\n",
    )
    lines = ndweave("inspect", "--stats", "a")[1].splitlines()
    ends = [["min", "max", "NaNs"], ["-inf", "0.1", "1"], ["0", "499", "0"]]
    assert [line.split()[-3:] for line in lines[:3]] == ends
    described = {"name": "weight", "dtype": "float32", "shape": [1, 3], "stype": "default"}
    assert json.loads(ndweave("inspect", "--json", "--stats", "--only=weight", "a")[1]) == {
        "format": "params",
        "arrays": [described | {"bytes": 12, "min": "-inf", "max": 0.1, "nans": 1}],
    }


def test_stats_of_every_dtype_and_of_nothing(ndweave):
    odd = [nd.zeros((0, 2)), nd.full(2, NAN), array(np.uint64(2**64 - 1))]
    nd.save("a", [nd.array([1, 0], dtype=dtype) for dtype in ALL_DTYPES] + odd)
    arrays = json.loads(ndweave("inspect", "--json", "--stats", "a")[1])["arrays"]
    assert [(a["min"], a["max"], a["nans"]) for a in arrays] == [
        *[(0, 1, 0)] * len(ALL_DTYPES),
        *[(None, None, 0), (None, None, 2), (2**64 - 1, 2**64 - 1, 0)],
    ]


def test_sparse_and_none_arrays_are_listed_converted_and_compared(ndweave):
    status, text = ndweave("inspect", "--stats", RECORDED / "1.9.1-sparse.params")
    assert (status, "float32 csr" in text, "float32 row_sparse" in text) == (0, True, True)
    stale = RECORDED / "1.9.1-stale-csr.nd"
    assert (ndweave("convert", stale, "copy")[0], ndweave("diff", stale, "copy")[0]) == (0, 0)
    for name, column in [("a", 1), ("b", 2)]:
        nd.save(name, nd.sparse.csr_matrix(([5], [column], [0, 1]), (1, 10**12)))
    assert "2 of 1000000000000 values differ" in ndweave("diff", "a", "b")[1]
    none = RECORDED / "0.9.5-none.nd"
    assert " none " in ndweave("inspect", "--stats", none)[1]
    assert (ndweave("convert", none, "copy")[0], ndweave("diff", none, "copy")[0]) == (0, 0)
    assert "has no data" in ndweave("convert", none, "copy.npz")[1]


def test_names_are_escaped(ndweave):
    name = "é重\x1b]0;x\x07\n\x9b\u202e\U000e0001"
    nd.save("a", {name: nd.ones(1)})
    nd.save("b", {"b": nd.ones(1)})
    lines = ["inspect a", "inspect --json a", "diff a b", "inspect --only=\U000e0001 a"]
    for line in lines:
        text = ndweave(*line.split())[1]
        assert "é重" in text
        assert text.replace("\n", "").isprintable()
    assert json.loads(ndweave("inspect", "--json", "a")[1])["arrays"][0]["name"] == name


def test_convert_between_all_formats(ndweave, rng):
    x = sample(rng, (1100, 1000), "float32")
    values = {"big-endian": x.astype(">f4"), "column-major": x.T, "flag": np.array(True)}
    np.savez("0", **values)
    formats = ["params", "safetensors", "npz", "params", "npz", "safetensors", "params"]
    files = ["0.npz", *(f"{n}.{format}" for n, format in enumerate(formats, 1))]
    for source, destination in itertools.pairwise(files):
        assert ndweave("convert", source, destination) == (0, "")
    for got, want in zip(nd.load(files[-1]).values(), [x, x.T, True], strict=True):
        assert_same(got, want)
    assert "holds one array" in ndweave("convert", "0.npz", "a.npy")[1]
    assert ndweave("convert", "0.npz", "a", "--format=npy", "--only=column-major") == (0, "")
    np.testing.assert_array_equal(np.load("a"), x.T)


def test_convert_in_place_keeps_safetensors_metadata(ndweave):
    safetensors.numpy.save_file({"a": np.ones(2), "b": np.ones(3)}, "m.safetensors", {"k": "v"})
    assert ndweave("convert", "m.safetensors", "m.safetensors", "--only", "b") == (0, "")
    with safetensors.safe_open("m.safetensors", "numpy") as file:
        assert (file.keys(), file.metadata()) == (["b"], {"k": "v"})


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_convert_does_not_hold_the_arrays(tmp_path):
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", "uint8", (200_000_000,))
    code = """
        peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        before = peak()
        assert mx._core.run_command(["convert", sys.argv[1], os.devnull]) == 0
        print(peak() - before)
    """
    assert int(run(code, tmp_path / "a.npy").stdout) < 50_000


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar(tmp_path):
    nd.save(tmp_path / "a", nd.ones(1000))
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "ndweave", "convert", tmp_path / "a", tmp_path / "b"]
    variables = os.environ | {"TERM": "xterm"}
    subprocess.run(command, stderr=terminal, env=variables, check=True, timeout=HANG_SECONDS)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as file:
        shown = file.read(1 << 16)
    assert b"of 4.00 kB" in shown


@pytest.mark.parametrize(
    ("a", "b", "options", "difference"),
    [
        ([1.0, NAN, INF, 0.0], [1.0, NAN, INF, -0.0], "", None),
        ([1.0, 2.0], [1.0, 2.5], "", "1 of 2 values differ, by up to 5.000e-1"),
        ([1.0, 2.0], [1.0, 2.5], "--atol 0.5", None),
        ([1.0, 200.0], [1.5, 201.0], "--rtol 0.01", "1 of 2 values differ, by up to 5.000e-1"),
        ([1.0], [INF], "--rtol 1", "1 of 1 values differ, by up to inf"),
        ([1.0], [NAN], "--atol 9", "1 of 1 values differ, and some are NaN on one side only"),
        ([2**62], [2**62 + 1], "", "1 of 1 values differ, by up to 1.000e0"),
        (np.int8([-128]), np.int8([127]), "", "1 of 1 values differ, by up to 2.550e2"),
        ([True], [False], "", "1 of 1 values differ, by up to 1.000e0"),
        ([1], [1.0], "", "the dtypes are int64 and float64"),
        (np.float16([0.1]), [0.1], "--ignore-dtype --atol 1e-4", None),
        ([1], [[1]], "", "the shapes are (1,) and (1, 1)"),
        ([], [], "", None),
    ],
)
def test_diff(ndweave, a, b, options, difference):
    np.save("a", a)
    np.savez("b", name=b)
    different = (1, f"0: {difference}\ndifferences in 1 of 1 array\n")
    expected = different if difference else (0, "no differences in 1 array\n")
    assert ndweave("diff", "a.npy", "b.npz", *options.split()) == expected


def test_diff_pairs_arrays_by_name(ndweave):
    np.savez("a", x=1, y=2, z=3)
    np.savez("b", w=0, y=2, x=1)
    assert ndweave("diff", "a.npz", "b.npz") == (
        1,
        "z: only in the first file\nw: only in the second file\ndifferences in 2 of 4 arrays\n",
    )


def test_info_follows_the_settings():
    code = "mx._core.run_command(['info'])"
    lines = run(code, NDWEAVE_NUM_THREADS="3", NDWEAVE_SIMD="baseline").stdout.splitlines()
    assert {"SIMD level  baseline", "threads     3"} < set(lines)
    assert lines[1].startswith("devices     cpu(0)")


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("", "Usage: ndweave"),
        ("inspect absent", "ndweave: absent: No such file"),
        ("convert a hdfs///b", "mistyped URL"),
        ("convert a b --format onnx", "use one of params, npy"),
        ("diff a b --atol=-1", "from 0 up"),
    ],
)
def test_trouble_has_status_2(ndweave, line, text):
    status, printed = ndweave(*line.split())
    assert (status, text in printed) == (2, True)
