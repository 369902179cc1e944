"""The data sets that MXNet's examples fetch. A file that is already there is not fetched again."""

import bz2
import os
import shutil
import tempfile
import zipfile
from typing import Any

import numpy as np

from .. import _stores, io

__all__ = ["download", "download_model", "get_bz2_data", "get_cifar10", "get_mnist"]
__all__ += ["get_mnist_iterator", "get_mnist_ubyte", "get_zip_data"]

_SITE = "http://data.mxnet.io"
_MNIST = {
    "train": ("data/train-images-idx3-ubyte", "data/train-labels-idx1-ubyte"),
    "test": ("data/t10k-images-idx3-ubyte", "data/t10k-labels-idx1-ubyte"),
}


def download(
    url: str,
    fname: str | None = None,
    dirname: str | None = None,
    overwrite: bool = False,
    retries: int = 5,
) -> str:
    """Fetches a file into `dirname`, by default under its own name, and gives its path."""
    from ..gluon import utils

    path = os.path.join(dirname or "", fname or url.rpartition("/")[2])
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    utils.download(url, path, overwrite, retries=retries)
    return path


def download_model(
    model_name: str, dst_dir: str = "./", meta_info: dict[str, Any] | None = None
) -> tuple[str | None, int]:
    """Fetches the 'symbol' and 'params' URLs of `meta_info[model_name]` as a checkpoint.

    The result is its prefix and epoch, or `(None, 0)` if `meta_info` lacks that name.
    """
    if (urls := (meta_info or {}).get(model_name)) is None:
        return None, 0
    download(urls["symbol"], f"{model_name}-symbol.json", dst_dir)
    download(urls["params"], f"{model_name}-0000.params", dst_dir)
    return os.path.join(dst_dir, model_name), 0


def get_zip_data(data_dir: str, url: str, data_origin_name: str) -> None:
    """Unless `data_dir` has `data_origin_name`, fetches a zip file and unpacks it there."""
    if not os.path.exists(os.path.join(data_dir, data_origin_name)):
        _unzip(download(url, dirname=data_dir), data_dir)


def _unzip(path: str, folder: str) -> None:
    """A file appears only when it is whole, since one that exists is never unpacked again."""
    with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory(dir=folder) as scratch:
        for member in archive.infolist():
            if not member.is_dir():
                unpacked = archive.extract(member, scratch)
                target = os.path.join(folder, os.path.relpath(unpacked, scratch))
                os.makedirs(os.path.dirname(target), exist_ok=True)
                os.replace(unpacked, target)


def get_bz2_data(data_dir: str, data_name: str, url: str, data_origin_name: str) -> None:
    """Unless `data_dir` has `data_name`, fetches a bz2 file and unpacks it under that name."""
    if not os.path.exists(target := os.path.join(data_dir, data_name)):
        packed = download(url, data_origin_name, data_dir)
        with bz2.open(packed) as source, _stores.writing(target) as file:
            shutil.copyfileobj(source, file)


def _unzip_unless_there(name: str, *paths: str) -> None:
    if not all(map(os.path.exists, paths)):
        _unzip(download(f"{_SITE}/mxnet/data/{name}.zip", dirname="data"), "data")


def get_mnist_ubyte() -> None:
    """Puts the four files of MNIST in `data`, unpacked."""
    _unzip_unless_there("mnist", *_MNIST["train"], *_MNIST["test"])


def get_cifar10() -> None:
    """Puts CIFAR-10 in `data/cifar`, as `train.rec` and `test.rec`."""
    _unzip_unless_there("cifar10", "data/cifar/train.rec", "data/cifar/test.rec")


def get_mnist(path: str = ".") -> dict[str, Any]:
    """MNIST from its `.gz` files: 'train_data' and 'test_data' from 0 to 1, and each '_label'."""
    from ..gluon.data import vision

    found = {}
    for part in ("train", "test"):
        digits = vision.MNIST(path, train=part == "train")
        pixels = digits._data.asnumpy().transpose(0, 3, 1, 2)
        found[f"{part}_data"] = pixels.astype(np.float32) / 255
        found[f"{part}_label"] = np.asarray(digits._label, np.int8)
    return found


def get_mnist_iterator(
    batch_size: int, input_shape: tuple[int, ...], num_parts: int = 1, part_index: int = 0
) -> tuple[Any, ...]:
    """Iterators over the training and the test digits, flat unless `input_shape` has three axes."""
    get_mnist_ubyte()
    options: dict[str, Any] = {"num_parts": num_parts, "part_index": part_index}
    options |= {"batch_size": batch_size, "flat": len(input_shape) != 3}
    return tuple(io.MNISTIter(image=x, label=y, **options) for x, y in _MNIST.values())
