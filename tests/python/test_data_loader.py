"""Gluon's loader with workers, and the data sets that read files."""

import functools
import gc
import gzip
import hashlib
import http.server
import io
import multiprocessing
import os
import pickle
import random
import signal
import struct
import subprocess
import sys
import tarfile
import threading

import ndweave as mx
import numpy as np
import psutil
import pytest
from data_cases import picture, write_records
from ndweave import nd
from ndweave.gluon.data import ArrayDataset, DataLoader, SimpleDataset, vision
from support import run, run_python

forks = pytest.mark.skipif(multiprocessing.get_all_start_methods()[0] != "fork", reason="no fork")


@pytest.fixture(autouse=True)
def leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gc.collect()
    before = set(multiprocessing.active_children())
    yield
    gc.collect()
    assert set(multiprocessing.active_children()) <= before


def numbers(count, function):
    return SimpleDataset(range(count)).transform(function)


def draws(_):
    ours = nd.random.uniform().item(), float(mx.np.random.uniform())
    return np.array([random.random(), np.random.random(), *ours])


@forks
def test_every_batch_has_its_own_random_numbers_which_the_seed_fixes():
    def passes(workers, seed):
        mx.random.seed(seed)
        loader = DataLoader(numbers(6, draws), 2, num_workers=workers)
        return np.array([[batch.asnumpy() for batch in loader] for _ in range(2)])

    drawn = passes(3, 1)
    assert len(np.unique(drawn)) == drawn.size
    assert (drawn == passes(2, 1)).all()
    assert not np.isin(drawn, passes(2, 2)).any()


@forks
@pytest.mark.parametrize(
    "options", [{}, {"thread_pool": True}, {"prefetch": 0}, {"auto_reload": True}]
)
@pytest.mark.parametrize("width", [3, 50_000])
def test_workers_give_the_same_batches_even_in_abandoned_and_interleaved_passes(options, width):
    x = np.arange(7 * width, dtype="float32").reshape(7, width)
    loader = DataLoader(ArrayDataset(x, -x, range(7)), 2, num_workers=2, **options)
    next(iter(loader))
    for at, (first, second) in zip(range(0, 7, 2), zip(loader, loader, strict=True), strict=True):
        for batch in first, second:
            assert (batch[0].asnumpy() == x[at : at + 2]).all()
            assert (batch[1].asnumpy() == -x[at : at + 2]).all()
            assert batch[2].tolist() == list(range(7))[at : at + 2]
        first[0][:] = 0


@forks
@pytest.mark.parametrize("stack", [np.stack, lambda rows: nd.array(np.stack(rows))])
def test_neither_kept_batches_nor_an_ended_loader_hold_files_open(stack):
    before = psutil.Process().num_fds()
    loader = DataLoader(np.ones((12, 50_000)), 1, batchify_fn=stack, num_workers=2)
    kept = list(loader)
    next(iter(loader))
    del loader
    assert psutil.Process().num_fds() == before and len(kept) == 12


class Unpicklable(Exception):
    def __init__(self, first, second):
        super().__init__(first + second)


@forks
@pytest.mark.parametrize(
    ("error", "kind", "text"),
    [
        (KeyError("missing"), KeyError, "missing"),
        (Unpicklable("a", "b"), mx.MXNetError, "Unpicklable: ab"),
        (StopIteration(), mx.MXNetError, "raised StopIteration"),
    ],
)
def test_an_exception_is_raised_at_its_batch_and_the_pass_goes_on(error, kind, text):
    def second_fails(at):
        if at == 1:
            raise error
        return at

    batches = iter(DataLoader(numbers(3, second_fails), 1, num_workers=2))
    assert next(batches).tolist() == [0]
    with pytest.raises(kind, match=text) as raised:
        next(batches)
    assert "in second_fails" in str(raised.value.__cause__)
    assert next(batches).tolist() == [2]
    del raised


@forks
@pytest.mark.parametrize(
    ("end", "text", "timeout"),
    [
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "worker 1 was ended by signal 9", 60),
        (lambda: sys.exit(3), "worker 1 exited with the status 3", 60),
        (threading.Event().wait, "gave no batch in 0.3 s", 0.3),
    ],
)
def test_a_dead_or_stuck_worker_is_an_error_and_the_next_pass_starts_afresh(end, text, timeout):
    def ends_once(at):
        if at == 1 and not os.path.exists("spared"):
            end()
        return at

    loader = DataLoader(numbers(4, ends_once), 1, num_workers=2, timeout=timeout)
    workers = [psutil.Process(it.pid) for it in loader._worker_pool._processes]
    with pytest.raises(mx.MXNetError, match=text):
        list(loader)
    assert not any(worker.is_running() for worker in workers)
    open("spared", "w").close()
    loader._timeout = 60
    assert [batch.item() for batch in loader] == [0, 1, 2, 3]


def test_workers_end_when_their_parent_is_killed():
    code = """if True:
        import multiprocessing, os, signal, ndweave as mx
        loaders = [mx.gluon.data.DataLoader(range(9), 1, num_workers=2) for _ in range(2)]
        print(len(multiprocessing.active_children()), flush=True)
        os.kill(os.getpid(), signal.SIGKILL)
    """
    # The workers inherit the pipe, so this returns only once they have all ended.
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == ("4\n", "")


SPAWNING = """
import multiprocessing, random
import numpy
import mxnet as mx
from mxnet.gluon.data import DataLoader, vision

def drawn(picture, label):
    return picture, random.random(), type(picture).__name__ == "ndarray"

def main():
    multiprocessing.set_start_method("spawn", force=True)
    mx.npx.set_np()
    T = vision.transforms
    prepare = T.Compose([T.Resize(128), T.RandomFlipLeftRight(), T.ToTensor()])
    pictures = vision.ImageRecordDataset("a.rec").transform_first(prepare).transform(drawn)
    pictures.ballast = bytes(1 << 20)
    batches = list(DataLoader(pictures, 4, num_workers=WORKERS))
    assert [x.shape for x, _, _ in batches] == [(4, 3, 128, 128), (3, 3, 128, 128)]
    assert all(type(x) is mx.np.ndarray and was_np.all() for x, _, was_np in batches)
    assert len({it for _, draws, _ in batches for it in draws.tolist()}) == 7
    try:
        DataLoader(pictures.transform(lambda *sample: sample), 1, num_workers=1)
    except mx.MXNetError as error:
        print(error)
"""


def test_spawned_workers_get_the_data_set_the_alias_and_the_array_mode(tmp_path):
    write_records(mx)
    (tmp_path / "main.py").write_text(SPAWNING + "WORKERS = 2\nif __name__ == '__main__': main()")
    assert "at the top of a module" in run_python("-m", "ndweave", "main.py").stdout


def test_a_spawned_worker_that_fails_to_start_is_an_error_and_no_hang(tmp_path):
    write_records(mx)
    (tmp_path / "main.py").write_text(SPAWNING + "WORKERS = 1\nmain()")
    command = [sys.executable, "-m", "ndweave", "main.py"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=100)
    assert "worker 0 exited with the status 1" in done.stderr and "__main__" in done.stderr


def test_a_program_ends_quietly_with_its_loaders_in_mid_pass():
    run("""
        for threads in False, True:
            loader = mx.gluon.data.DataLoader(range(99), 1, num_workers=2, thread_pool=threads)
            globals()[threads] = batches = iter(loader)
            assert next(batches).item() == 0
    """)


def test_batches_follow_their_samples_dialect_and_structure():
    x, y = next(iter(DataLoader(ArrayDataset(mx.np.ones((4, 2)), mx.np.arange(4)), 2)))
    assert (type(x), type(y), y.shape) == (mx.np.ndarray, mx.np.ndarray, (2,))
    loader = pickle.loads(pickle.dumps(DataLoader([{"a": 1}, {"a": 2}], 2, pin_memory=True)))
    (batch,) = loader
    assert (batch["a"].tolist(), batch["a"].context) == ([1, 2], mx.cpu_pinned())


@pytest.mark.parametrize(
    ("samples", "options", "text"),
    [
        ([nd.ones(2), nd.ones(3)], {"batch_size": 2}, r"one shape, not \[\(2,\), \(3,\)\]"),
        ([[1], [1, 2]], {"batch_size": 2}, "one shape"),
        (["a", "b"], {"batch_size": 2}, "a str makes no array"),
        ([1], {}, "pass a `batch_size`"),
        ([1], {"batch_size": 0}, "at least 1"),
        ([1], {"batch_size": 1, "last_batch": "pad"}, "keep, discard or rollover"),
        ([1], {"batch_size": 1, "batch_sampler": [[0]]}, "excludes"),
        ([1], {"batch_size": 1, "sampler": [0], "shuffle": True}, "excludes"),
    ],
)
def test_mistakes_are_named(samples, options, text):
    with pytest.raises(mx.MXNetError, match=text):
        list(DataLoader(samples, **options))


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """Serves a folder on loopback in place of MXNet's, and gives a function that adds a file."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    def publish(kind, name, contents, is_sound=True):
        path = tmp_path / "served/gluon/dataset" / kind._namespace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents)
        if is_sound:
            monkeypatch.setitem(kind._hashes, name, hashlib.sha1(contents).hexdigest())

    handler = functools.partial(Handler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        monkeypatch.setenv("MXNET_GLUON_REPO", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield publish
        server.shutdown()


IMAGES = struct.pack(">4i", 2051, 3, 2, 2) + bytes(range(12))
LABELS = struct.pack(">2i", 2049, 3) + bytes([7, 8, 9])


def test_mnist_downloads_only_what_the_folder_lacks(repository, tmp_path, monkeypatch):
    monkeypatch.setenv("MXNET_HOME", str(tmp_path))
    folder = tmp_path / "datasets/fashion-mnist"
    folder.mkdir(parents=True)
    (folder / "t10k-labels-idx1-ubyte").write_bytes(LABELS)
    repository(vision.FashionMNIST, "t10k-images-idx3-ubyte.gz", gzip.compress(IMAGES))
    clothes = vision.FashionMNIST(train=False)
    image, label = clothes[1]
    assert (len(clothes), image.dtype, label, label.dtype) == (3, np.uint8, 8, np.int32)
    assert image.tolist() == [[[4], [5]], [[6], [7]]]
    assert sorted(os.listdir(folder)) == ["t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte"]


def test_a_download_with_the_wrong_hash_is_not_kept(repository):
    repository(vision.MNIST, "train-images-idx3-ubyte.gz", gzip.compress(IMAGES), is_sound=False)
    with pytest.raises(OSError, match="SHA-1"):
        vision.MNIST("digits")
    assert os.listdir("digits") == []


@pytest.mark.parametrize(
    ("images", "text"),
    [
        (IMAGES[:-1], "cut short"),
        (gzip.compress(IMAGES)[:-9], "cut short"),
        (LABELS, "not a file of"),
    ],
)
def test_a_damaged_mnist_file_is_named(repository, tmp_path, images, text):
    (tmp_path / "train-images-idx3-ubyte").write_bytes(images)
    with pytest.raises(mx.MXNetError, match=f"train-images-idx3-ubyte: .*{text}"):
        vision.MNIST(tmp_path)


def test_cifar_takes_only_its_own_files_out_of_the_archive(repository, tmp_path):
    pixels, packed = picture(0, 32, 32), io.BytesIO()
    record = bytes([3, 77]) + pixels.transpose(2, 0, 1).tobytes()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name in "../stray", "cifar-100-binary/test.bin":
            member = tarfile.TarInfo(name)
            member.size = 2 * len(record)
            archive.addfile(member, io.BytesIO(2 * record))
    repository(vision.CIFAR100, "cifar-100-binary.tar.gz", packed.getvalue())
    for is_fine, label in (False, 3), (True, 77):
        pictures = vision.CIFAR100("cifar", is_fine, False, lambda x, y: (x.tolist(), y))
        assert list(pictures) == [(pixels.tolist(), label)] * 2
    assert sorted(os.listdir("cifar")) == ["cifar-100-binary.tar.gz", "test.bin"]
    assert not (tmp_path / "stray").exists()
    with pytest.raises(mx.MXNetError, match=r"lacks train\.bin"):
        vision.CIFAR100("cifar")
    (tmp_path / "cifar/test_batch.bin").write_bytes(record)
    with pytest.raises(mx.MXNetError, match="not of 3073 bytes"):
        vision.CIFAR10("cifar", train=False)


def test_each_folder_of_pictures_is_a_class(tmp_path):
    png = mx.recordio.unpack(mx.recordio.pack_img((0, 0, 0, 0), picture(0), img_fmt=".png"))[1]
    for name in "dog/1.PNG", "dog/._1.PNG", "cat/2.png", "cat/1.png", "cat/notes.txt":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(png)
    with pytest.warns(UserWarning, match="2 files"):
        pictures = vision.ImageFolderDataset(tmp_path, flag=0)
    assert pictures.synsets == ["cat", "dog"]
    assert [(x.shape, label) for x, label in pictures] == [((8, 12, 1), it) for it in (0, 0, 1)]


@pytest.mark.parametrize("dialect", [nd, mx.np])
def test_random_transforms_vary_keep_the_dialect_and_follow_the_seed(dialect):
    T = vision.transforms
    image = dialect.array(picture(0), dtype="uint8")
    spreads = T.RandomBrightness, T.RandomContrast, T.RandomSaturation, T.RandomHue
    flips = T.RandomFlipLeftRight(), T.RandomFlipTopBottom(), T.RandomApply([T.CenterCrop(3)])
    others = T.RandomColorJitter(0.3, 0.3, 0.3, 0.3), T.RandomLighting(0.5)
    for transform in *(kind(0.4) for kind in spreads), *flips, *others:
        runs = []
        for _ in range(2):
            mx.random.seed(1)
            random.seed(1)
            results = [transform(image) for _ in range(8)]
            assert {(type(it), it.dtype) for it in results} == {(type(image), image.dtype)}
            runs.append([it.asnumpy().tobytes() for it in results])
        assert runs[0] == runs[1] and len(set(runs[0])) > 1, transform
