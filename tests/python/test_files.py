"""Saving, loading and pickling."""

import copy
import io
import os
import pickle

import ndweave as mx
import numpy as np
import pytest
from ndweave import nd
from support import ALL_DTYPES, SHAPES, assert_same, dtype_name, failure, run, sample

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links, modes and limits")


def contents(a):
    return dtype_name(a), a.shape, a.asnumpy().tobytes()


def saved(data):
    nd.save(file := io.BytesIO(), data)
    return file.getvalue()


def arrays(rng, dtype):
    source = "float32" if dtype == "bfloat16" else dtype
    return [nd.array(sample(rng, shape, source), dtype=dtype) for shape in SHAPES]


@pytest.mark.parametrize("dtype", ALL_DTYPES)
@pytest.mark.parametrize("writing", [False, True])
@pytest.mark.parametrize("reading", [False, True])
def test_every_dtype_and_shape_in_either_mode(rng, tmp_path, dtype, writing, reading):
    originals = arrays(rng, dtype)
    with mx.np_shape(writing):
        nd.save(tmp_path / "file", originals)
        pickles = [pickle.dumps(originals, n) for n in range(pickle.HIGHEST_PROTOCOL + 1)]
    with mx.np_shape(reading):
        for loaded in (nd.load(tmp_path / "file"), *map(pickle.loads, pickles)):
            assert list(map(contents, loaded)) == list(map(contents, originals))


def test_a_dict_keeps_its_names_and_their_order():
    data = {name: nd.full(2, n) for n, name in enumerate(["z", "", "arg:wéight", "a b", "重"])}
    loaded = nd.load_frombuffer(saved(data))
    assert [(k, v.tolist()) for k, v in loaded.items()] == [
        (k, v.tolist()) for k, v in data.items()
    ]


def test_a_lone_array_loads_as_a_list():
    [loaded] = nd.load_frombuffer(saved(nd.arange(2)))
    assert loaded.tolist() == [0, 1]
    assert nd.load_frombuffer(saved([])) == []


def test_views_and_pending_results_are_saved_by_value(rng):
    x = sample(rng, (300, 400), "float32")
    a = nd.array(x)
    loaded = nd.load_frombuffer(saved([a[7], a.T * 2, a]))
    for got, want in zip(loaded, [x[7], x.T * 2, x], strict=True):
        assert_same(got, want)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda a: pickle.loads(pickle.dumps(a))]
)
def test_a_clone_is_independent_and_keeps_its_context(clone):
    a = nd.ones(3, mx.cpu(1))
    b = clone(a)
    b += 1
    assert (a.tolist(), b.tolist(), b.context) == ([1, 1, 1], [2, 2, 2], mx.cpu(1))


@pytest.mark.parametrize("spell", [str, os.fsencode, lambda path: path])
def test_paths(tmp_path, spell):
    path = tmp_path / "wéights 1.params"
    nd.save(spell(path), nd.zeros(100))
    nd.save(spell(path), nd.ones(2))
    assert nd.load(spell(path))[0].tolist() == [1, 1]
    assert list(tmp_path.iterdir()) == [path]


def test_the_longest_file_name(tmp_path):
    nd.save(tmp_path / ("n" * 255), nd.ones(1))
    assert nd.load(tmp_path / ("n" * 255))[0].item() == 1


def test_file_objects(tmp_path):
    with open(tmp_path / "file", "wb") as file:
        file.write(b"header")
        nd.save(file, nd.arange(3))
    with open(tmp_path / "file", "rb") as file:
        file.seek(6)
        assert nd.load(file)[0].tolist() == [0, 1, 2]


def test_a_file_objects_exception_passes_through():
    class Full:
        def write(self, data):
            raise EOFError("no room")

    with pytest.raises(EOFError, match="no room"):
        nd.save(Full(), nd.ones(2))


@posix
@pytest.mark.parametrize("exists", [True, False])
def test_saving_to_a_symlink_writes_its_target(tmp_path, exists):
    link, target = tmp_path / "link", tmp_path / "target"
    link.symlink_to("target")
    if exists:
        target.write_bytes(b"old")
    nd.save(link, nd.ones(1))
    assert link.is_symlink()
    assert nd.load(target)[0].item() == 1


@posix
def test_overwriting_keeps_the_permissions(tmp_path):
    (tmp_path / "file").touch(0o600)
    nd.save(tmp_path / "file", nd.ones(1))
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o600


@posix
def test_a_full_disk_leaves_the_old_file(tmp_path):
    (tmp_path / "file").write_bytes(b"old")
    code = """
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        for size in (1100, 1_000_000):
            try:
                nd.save(sys.argv[1], nd.ones(size))
            except mx.MXNetError as error:
                print(isinstance(error, OSError))
    """
    assert run(code, tmp_path / "file").stdout == "True\nTrue\n"
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"file": b"old"}


def test_saving_a_failed_array_leaves_the_old_file(tmp_path):
    (tmp_path / "file").write_bytes(b"old")
    failed = nd.scatter_nd(nd.ones(1), nd.array([[9]]), (2,))
    assert "scatter_nd" in str(failure(lambda: nd.save(tmp_path / "file", [nd.ones(9), failed])))
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"file": b"old"}


def test_a_missing_path_is_named(tmp_path):
    path = tmp_path / "absent" / "file"
    for error in (failure(lambda: nd.load(path)), failure(lambda: nd.save(path, nd.ones(1)))):
        assert isinstance(error, FileNotFoundError)
        assert str(path) in str(error)


@pytest.mark.parametrize("data", [np.ones(2), [1.0], {1: None}, "text", None])
def test_only_ndarrays_are_saved(tmp_path, data):
    assert isinstance(failure(lambda: nd.save(tmp_path / "file", data)), ValueError)
    assert list(tmp_path.iterdir()) == []


@pytest.fixture(params=[False, True], ids=["legacy", "np_shape"])
def small_file(request):
    with mx.np_shape(request.param):
        return saved({"a": nd.ones((2, 3)), "b": nd.ones(2, dtype="bool"), "c": nd.zeros((0, 2))})


def test_every_truncation_is_an_error(small_file):
    for length in range(len(small_file)):
        with pytest.raises(mx.MXNetError, match=r"^load: "):
            nd.load_frombuffer(small_file[:length])


def test_damaged_bytes_give_an_error_or_readable_arrays(rng, small_file):
    outcomes = set()
    for _ in range(5000):
        damaged = bytearray(small_file)
        for position in rng.integers(len(damaged), size=rng.integers(1, 4)):
            damaged[position] ^= int(rng.choice([1, 2, 0x80, 0xFF, rng.integers(256)]))
        try:
            loaded = nd.load_frombuffer(damaged)
        except mx.MXNetError as error:
            assert "bug" not in str(error)
            outcomes.add("refused")
            continue
        for a in loaded.values() if isinstance(loaded, dict) else loaded:
            assert a.size == 0 or a.asnumpy().nbytes < len(small_file)
        outcomes.add("loaded")
    assert outcomes == {"refused", "loaded"}
