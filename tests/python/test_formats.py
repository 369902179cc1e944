"""The formats against their own libraries, listing, partial loading, and bad files."""

import io
import json
import os
import pickle
import struct
import threading
import zipfile

import ndweave as mx
import numpy as np
import pytest
import safetensors.numpy
from ndweave import nd
from support import NUMPY_DTYPES, ROOT, SHAPES, array, assert_same, failure, run, sample

RECORDED = ROOT / "tests" / "conformance" / "files"
CONTAINERS = ["params", "npz", "safetensors"]


def written(save, *arguments, **keywords):
    save(file := io.BytesIO(), *arguments, **keywords)
    return file.getvalue()


def refusal(contents):
    error = failure(lambda: nd.load_frombuffer(contents))
    assert isinstance(error, ValueError)
    return str(error)


def npy(header, values=b""):
    return b"\x93NUMPY\x02\x00" + struct.pack("<I", len(header)) + header.encode() + values


def tensors(header, values=b""):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + values


@pytest.fixture
def everything(rng):
    return {f"{t}/é {s}": sample(rng, s, t) for t in NUMPY_DTYPES for s in SHAPES}


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("endian", "<>")
def test_npy_both_ways(rng, dtype, order, endian):
    for shape in SHAPES:
        x = sample(rng, shape, dtype)
        stored = x.astype(x.dtype.newbyteorder(endian), order=order)
        [loaded] = nd.load_frombuffer(written(np.save, stored))
        assert_same(loaded, x)
        assert_same(loaded, np.load(io.BytesIO(written(nd.save, loaded, format="npy"))))


@pytest.mark.parametrize("savez", [np.savez, np.savez_compressed])
def test_npz_both_ways(tmp_path, everything, savez):
    everything["transposed"] = np.arange(24.0).reshape(2, 3, 4).T
    loaded = nd.load_frombuffer(written(savez, **everything))
    nd.save(tmp_path / "a.npz", loaded)
    with np.load(tmp_path / "a.npz") as again:
        assert list(loaded) == list(again) == list(everything)
        for name, x in everything.items():
            assert_same(loaded[name], x)
            assert_same(loaded[name], again[name])


def test_safetensors_both_ways(tmp_path, everything):
    loaded = nd.load_frombuffer(safetensors.numpy.save(everything, {"format": "pt"}))
    nd.save(tmp_path / "a.safetensors", {name: loaded[name] for name in everything})
    again = safetensors.numpy.load_file(tmp_path / "a.safetensors")
    assert list(nd.load(tmp_path / "a.safetensors")) == list(everything)
    for name, x in everything.items():
        assert_same(loaded[name], x)
        assert_same(loaded[name], again[name])


def test_headers_from_python_2():
    header = "{u'descr': '<i2', \"fortran_order\": False, 'shape': (1L, 2L)}"
    assert nd.load_frombuffer(npy(header, b"\1\0\2\0"))[0].tolist() == [[1, 2]]


@pytest.mark.parametrize("format", [*CONTAINERS, "npy"])
def test_the_extension_chooses_and_the_contents_tell(tmp_path, format):
    a = nd.array([1.5, -2], dtype="bfloat16")
    nd.save(tmp_path / f"a.{format.upper()}", [a])
    assert (tmp_path / f"a.{format.upper()}").read_bytes() == written(nd.save, [a], format=format)
    [loaded] = nd.load((tmp_path / f"a.{format.upper()}").rename(tmp_path / "wrong.npz"))
    assert (loaded.dtype, loaded.tolist()) == (a.dtype, [1.5, -2])


@pytest.mark.parametrize("format", CONTAINERS)
def test_large_and_strided_arrays(rng, tmp_path, format):
    x = sample(rng, (2, 1201, 1100), "float32")
    nd.save(tmp_path / "a", [array(x), array(x)[:, ::-1]], format=format)
    for got, want in zip(nd.load(tmp_path / "a"), [x, x[:, ::-1]], strict=True):
        assert_same(got, want)


class Counting(io.BytesIO):
    count = 0

    def read(self, size):
        self.count += len(data := super().read(size))
        return data


@pytest.mark.parametrize("format", CONTAINERS)
def test_listing_and_picking_leave_the_rest_unread(format):
    data = {"a": nd.ones((1000, 1000)), "b": nd.arange(3, dtype="int8"), "c": nd.ones(10**6)}
    file = Counting(b"before" + written(nd.save, data, format=format))
    file.seek(6)
    assert nd.list_arrays(file) == [(k, a.shape, a.dtype, "default") for k, a in data.items()]
    for only in ("b", ["b"], [1], np.int64(1)):
        assert {k: a.tolist() for k, a in nd.load(file, only=only).items()} == {"b": [0, 1, 2]}
    assert file.count < 500_000


def test_picking_from_a_list_and_picking_what_is_absent():
    contents = written(nd.save, [nd.full(1, n) for n in range(3)])
    assert [a.item() for a in nd.load_frombuffer(contents, only=[2, 0])] == [2, 0]
    for only, text in [(3, "has 3"), ("a", "holds a list"), (-1, "from 0"), (1.5, "from 0")]:
        assert text in str(failure(lambda only=only: nd.load_frombuffer(contents, only=only)))
    contents = written(nd.save, {"arg:w": nd.ones(1)})
    assert 'did you mean "arg:w"' in str(failure(lambda: nd.load_frombuffer(contents, only="w")))


def test_every_recorded_file_is_listed_sparse_ones_too():
    stypes = set()
    for path in [*RECORDED.glob("[01]*.params"), *RECORDED.glob("[01]*.nd")]:
        listed = nd.list_arrays(path)
        stypes |= {info.stype for info in listed}
        dense = [n for n, info in enumerate(listed) if info.stype == "default"]
        loaded = nd.load(path, only=dense)
        loaded = loaded.values() if isinstance(loaded, dict) else loaded
        assert [(a.shape, a.dtype) for a in loaded] == [listed[n][1:3] for n in dense]
    assert stypes == {"default", "row_sparse", "csr", "undefined"}


def test_files_follow_each_other_in_a_stream():
    file = io.BytesIO(written(nd.save, {"a": nd.ones(2)}) + written(nd.save, nd.ones(3)) + b"end")
    assert (list(nd.load(file)), nd.load(file)[0].shape, file.read()) == (["a"], (3,), b"end")


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
@pytest.mark.parametrize("format", [*CONTAINERS, "npy"])
def test_a_pipe_is_written_and_read(tmp_path, format):
    os.mkfifo(pipe := tmp_path / f"pipe.{format}")
    writer = threading.Thread(target=nd.save, args=(pipe, nd.arange(100_000)), daemon=True)
    writer.start()
    assert_same(nd.load(pipe)[0], np.arange(100_000, dtype="float32"))
    writer.join()
    assert pipe.is_fifo()


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="needs Linux's descriptors")
def test_saving_to_a_descriptor_reaches_its_holder(tmp_path):
    with open(tmp_path / "file", "w+b") as file:
        nd.save(f"/dev/fd/{file.fileno()}", nd.ones(1))
        assert nd.load(file)[0].item() == 1


def test_objects_are_never_unpickled_and_their_neighbours_load(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    odd = {"o": np.array([Trap()]), "s": np.array(["x"]), "r": np.zeros(1, [("]'", "f4", 2)])}
    contents = written(np.savez, **odd, w=np.ones(2))
    assert "never unpickles" in refusal(contents)
    assert "never unpickles" in refusal(written(np.save, odd["o"]))
    assert '"<M8[s]"' in refusal(written(np.save, np.ones(1, "M8[s]")))
    assert [info.dtype for info in nd.list_arrays(io.BytesIO(contents))] == [None] * 3 + [
        np.float64
    ]
    assert nd.load_frombuffer(contents, only="w")["w"].tolist() == [1, 1]
    assert not (tmp_path / "sprung").exists()


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return file.getvalue()


def patched(contents, after, offset, new):
    at = contents.rindex(after) + offset
    return contents[:at] + new + contents[at + len(new) :]


def header(shape):
    return npy(f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}")


def tensor(start, end, shape=(4,)):
    return {"dtype": "U8", "shape": shape, "data_offsets": [start, end]}


PARAMS = struct.pack("<QQ", 0x112, 0)
NPZ = written(np.savez, a=np.frombuffer(b"values", "u1"))
BAD_FILES = {
    "is empty": b"",
    "an HTML page": b"\xef\xbb\xbf\r\n<!DOCTYPE html><title>404</title>",
    "an XML document": b"<?xml version='1.0'?><Error><Code>AccessDenied</Code></Error>",
    "git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    "a symbol's JSON": (RECORDED / "model-symbol.json").read_bytes(),
    "a Python pickle": pickle.dumps([1.0]),
    "a RecordIO file": struct.pack("<II", 0xCED7230A, 4) + b"data",
    "zeros": bytes(100),
    "a PyTorch checkpoint": zipped({"model/data.pkl": b"."}),
    "at byte 16: there are 1099511627776 arrays": PARAMS + struct.pack("<Q", 2**40),
    "at byte 24: an array has 33 axes": PARAMS + struct.pack("<QI", 1, 33),
    "at byte 36: a name has 40000 bytes": PARAMS + struct.pack("<QIQQ", 1, 0, 1, 40000),
    "needs 4000000000000 bytes and 0 are left": header((10**6, 10**6)),
    "more axes than the limit of 32": header((1,) * 33),
    "too large": header((2**40, 2**40)),
    "at byte 63: the header should have the length of an axis": header((-1,)),
    "should have `]`": npy("{'descr': " + "[" * 100_000),
    "the limit is 1032 times": patched(NPZ, b"PK\1\2", 24, struct.pack("<I", 2**31)),
    "members overlap": patched(NPZ, b"PK\1\2", 20, struct.pack("<I", 10_000)),
    "checksum": patched(NPZ, b"values", 0, b"V"),
    "without a sound directory": NPZ[:-30],
    "cannot span bytes 0 to 3": tensors({"a": tensor(0, 3)}, b"123"),
    "overlaps": tensors({"a": tensor(0, 4), "b": tensor(2, 6)}, b"123456"),
    "1 bytes follow": tensors({"a": tensor(0, 4)}, b"12345"),
    "missing field `dtype`": tensors({"a": {}}),
    "the limit is 100000000": struct.pack("<Q", 10**9) + b"{}",
}


@pytest.mark.parametrize("text", BAD_FILES)
def test_a_bad_file_is_described(tmp_path, text):
    assert text in refusal(BAD_FILES[text])
    (tmp_path / "bad").write_bytes(BAD_FILES[text])
    assert str(failure(lambda: nd.load(tmp_path / "bad"))).count(str(tmp_path / "bad")) == 1


@pytest.mark.parametrize(
    ("name", "data", "text"),
    [
        ("a.npy", {"a": 1, "b": 1}, "holds one array"),
        ("a.npz", {"a\0": 1}, "cut the name"),
        ("a.safetensors", {"__metadata__": 1}, "rename"),
        ("a.params", {"n" * 40_000: 1}, "the limit is 32768"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, name, data, text):
    data = {key: nd.ones(size) for key, size in data.items()}
    assert text in str(failure(lambda: nd.save(tmp_path / name, data)))
    assert list(tmp_path.iterdir()) == []


def test_a_failed_archive_is_not_finished_behind_the_users_back(capfd):
    class Full(io.BytesIO):
        def write(self, data):
            if len(data) > 100_000:
                raise EOFError
            return super().write(data)

    with pytest.raises(EOFError):
        nd.save(file := Full(), [nd.ones(1), nd.ones(100_000)], format="npz")
    assert not zipfile.is_zipfile(file)
    assert capfd.readouterr().err == ""


def test_home_and_file_urls(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    nd.save("~/é 1%.npy", nd.ones(1))
    assert nd.load((tmp_path / "é 1%.npy").as_uri())[0].item() == 1
    assert "directory" in str(failure(lambda: nd.load(tmp_path)))


@pytest.mark.parametrize(
    ("url", "text"),
    [
        ("hdfs///a", "mistyped URL: write hdfs://"),
        ("s3:/bucket/key", "mistyped URL: write s3://bucket/key"),
        ("s3://bucket", "names no file"),
        ("s3:///key", "names no bucket"),
        ("s3://me:hunter2@bucket/key", "no credentials"),
        ("hdfs://host:port/a", "malformed"),
        ("file://tmp/a", "three slashes"),
        ("gs://bucket/key", "gs:// is not supported"),
    ],
)
def test_a_mistyped_url(url, text):
    for call in (lambda: nd.load(url), lambda: nd.save(url, nd.ones(1))):
        with pytest.raises(mx.MXNetError, match=text) as caught:
            call()
        assert "hunter2" not in str(caught.value)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits")
def test_a_process_killed_in_mid_save_leaves_the_old_file(tmp_path):
    (tmp_path / "file").write_bytes(b"old")
    code = """
        import resource, signal
        if os.fork() == 0:
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))
            nd.save(sys.argv[1], nd.ones(10**6))
        print(os.WTERMSIG(os.wait()[1]) == signal.SIGXFSZ)
    """
    assert run(code, tmp_path / "file").stdout == "True\n"
    assert (tmp_path / "file").read_bytes() == b"old"
