"""Files that hold other files: zip archives with foreign members, and sharded safetensors."""

import io
import json
import zipfile

import numpy as np
import pytest
import safetensors.numpy
from ndweave import _stores, nd
from support import failure

INDEX = "model.safetensors.index.json"
SHARDS = {"a": "1.safetensors", "b": "2.safetensors", "c": "1.safetensors"}


def npy(values):
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


def npz(*members):
    """An array `a`, and members that are each a name, contents and perhaps a method."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for member in (*members, ("a.npy", npy([1, 2]))):
            archive.writestr(*member)
    return file.getvalue()


def listed(arrays):
    return {name: array.tolist() for name, array in arrays.items()}


def test_members_that_are_no_arrays_are_passed_over():
    file = npz(("__MACOSX/._a.npy", b"\0\5\x16\7 resource fork"), ("README", "text"))
    assert listed(nd.load_frombuffer(file)) == {"a": [1, 2]}
    assert [info.name for info in nd.list_arrays(io.BytesIO(file))] == ["a"]


def test_an_array_whose_start_is_damaged_is_not_passed_over():
    file = npz(("b.npy", npy([3]))).replace(b"NUMPY", b"NUMPX", 1)
    assert '"b.npy"' in str(failure(lambda: nd.load_frombuffer(file)))


@pytest.mark.parametrize(
    ("method", "name"), [(zipfile.ZIP_LZMA, "LZMA"), (zipfile.ZIP_BZIP2, "bzip2")]
)
def test_another_compression_is_unsupported_and_not_damage(method, name):
    # Zeros shrink by more than deflate can manage.
    file = npz(("b.npy", npy(np.zeros(10**6)), method))
    message = str(failure(lambda: nd.load_frombuffer(file)))
    assert f'"b" is compressed with {name}, which is not supported' in message
    assert listed(nd.load_frombuffer(file, only="a")) == {"a": [1, 2]}


def test_what_is_beyond_a_limit_is_not_called_damaged():
    header = json.dumps({"a": {"dtype": "U8", "shape": [1] * 33, "data_offsets": [0, 1]}}).encode()
    many_axes = len(header).to_bytes(8, "little") + header + b"\0"
    for file in (many_axes, npy([1]).replace(b"NUMPY\1", b"NUMPY\4")):
        message = str(failure(lambda file=file: nd.load_frombuffer(file)))
        assert ("not supported" in message, "damaged" in message) == (True, False)


def write_shards(folder, weight_map=SHARDS):
    values = {name: np.full(2, ord(name)) for name in SHARDS}
    files = {
        file: safetensors.numpy.save({it: values[it] for it in SHARDS if SHARDS[it] == file})
        for file in SHARDS.values()
    }
    files[INDEX] = json.dumps({"metadata": {"note": "x" * 999}, "weight_map": weight_map}).encode()
    for name, contents in files.items():
        with _stores.writing(f"{folder}/{name}") as file:
            file.write(contents)
    return listed(values)


def test_a_sharded_index_loads_as_one_file(tmp_path, remote, ndweave):
    for folder in (tmp_path, remote):
        want = write_shards(folder)
        assert listed(nd.load(f"{folder}/{INDEX}")) == want
        assert listed(nd.load(f"{folder}/{INDEX}", only=["b"])) == {"b": want["b"]}
    assert ndweave("convert", INDEX, "whole.npz") == (0, "")
    assert listed(nd.load("whole.npz")) == want


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("1.safetensors", 'puts "b" in "1.safetensors", which has no such array'),
        ("3.safetensors", "3.safetensors: No such file"),
        ("../2.safetensors", "not in its folder"),
        ("/2.safetensors", "not in its folder"),
        (INDEX, "not a file of arrays"),
    ],
)
def test_a_bad_index_is_refused(tmp_path, file, message):
    write_shards(tmp_path, SHARDS | {"b": file})
    assert message in str(failure(lambda: nd.load(tmp_path / INDEX)))


def test_an_index_that_was_edited_by_hand(tmp_path):
    want, index = write_shards(tmp_path), tmp_path / INDEX
    text = index.read_text()
    index.write_text(text, encoding="utf-16")
    assert listed(nd.load(index)) == want
    index.write_text(text.removesuffix("}") + ",}")
    assert "trailing comma at line 1" in str(failure(lambda: nd.load(index)))
