"""Data sets whose samples are a uint8 picture of (height, width, channels) and its label.

MNIST and CIFAR read their usual files from `root`, by default a folder under `MXNET_HOME`. A file
that is missing is downloaded, and kept only if its hash is right. A `transform` takes the picture
and the label, and gives the sample.
"""

import os
import shutil
import tarfile
import warnings
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from .... import _stores, base, image, ndarray, recordio
from ....base import _ValueError
from ....context import cpu
from ....image._pixels import like
from ....io._tables import read_idx
from ... import utils
from ..dataset import Dataset, RecordFileDataset, _DownloadedDataset

__all__ = [
    "CIFAR10",
    "CIFAR100",
    "MNIST",
    "FashionMNIST",
    "ImageFolderDataset",
    "ImageRecordDataset",
]

_Path = str | os.PathLike[str]
_Transform = Callable[[Any, Any], Any] | None


class _Published(_DownloadedDataset):
    """A data set in MXNet's repository, which has its files under `_namespace`."""

    _namespace: ClassVar[str]
    _hashes: ClassVar[dict[str, str]]

    def __init__(
        self, root: _Path | None = None, train: bool = True, transform: _Transform = None
    ) -> None:
        self._train = train
        super().__init__(
            root or os.path.join(base.data_dir(), "datasets", self._namespace), transform
        )

    def _find(self, *names: str) -> str | None:
        return next(filter(os.path.isfile, (os.path.join(self._root, it) for it in names)), None)

    def _download(self, name: str) -> str:
        url = utils._get_repo_file_url(f"gluon/dataset/{self._namespace}", name)
        return utils.download(url, os.path.join(self._root, name), sha1_hash=self._hashes[name])

    def _hold(self, pictures: Any, labels: Any) -> None:
        if len(pictures) != len(labels):
            message = f"there are {len(pictures)} pictures, but {len(labels)} labels"
            raise _ValueError(f"{type(self).__name__}: {self._root}: {message}")
        self._data = like(None, ndarray.array(pictures, cpu(), np.uint8))
        self._label = labels.astype(np.int32)


class MNIST(_Published):
    """Handwritten digits of (28, 28, 1). The four files may be compressed with gzip or not.

    digits = mx.gluon.data.vision.MNIST("data/mnist", train=False)
    """

    _namespace = "mnist"
    _hashes: ClassVar[dict[str, str]] = {
        "train-images-idx3-ubyte.gz": "6c95f4b05d2bf285e1bfb0e7960c31bd3b3f8a7d",
        "train-labels-idx1-ubyte.gz": "2a80914081dc54586dbdf242f9805a6b8d2a15fc",
        "t10k-images-idx3-ubyte.gz": "c3a25af1f52dad7f726cce8cacb138654b760d48",
        "t10k-labels-idx1-ubyte.gz": "763e7fa3757d93b0cdec073cef058b2004252c17",
    }

    def _read(self, what: str, ndim: int) -> Any:
        name = f"{'train' if self._train else 't10k'}-{what}-idx{ndim}-ubyte"
        return read_idx(self._find(f"{name}.gz", name) or self._download(f"{name}.gz"), ndim)

    def _get_data(self) -> None:
        self._hold(self._read("images", 3)[..., None], self._read("labels", 1))


class FashionMNIST(MNIST):
    """Zalando's ten kinds of clothing, in the form of `MNIST`."""

    _namespace = "fashion-mnist"
    _hashes: ClassVar[dict[str, str]] = {
        "train-images-idx3-ubyte.gz": "0cf37b0d40ed5169c6b3aba31069a9770ac9043d",
        "train-labels-idx1-ubyte.gz": "236021d52f1e40852b06a4c3008d8de8aef1e40b",
        "t10k-images-idx3-ubyte.gz": "626ed6a7c06dd17c0eec72fa3be1740f146a2863",
        "t10k-labels-idx1-ubyte.gz": "17f9ab60e7257a1620f4ad76bbbaf857c3920701",
    }


class CIFAR10(_Published):
    """Pictures of (32, 32, 3) in ten classes, from the binary version's archive or its files."""

    _namespace = "cifar10"
    _hashes: ClassVar[dict[str, str]] = {
        "cifar-10-binary.tar.gz": "fab780a1e191a7eda0f345501ccd62d20f7ed891"
    }
    # The folder that the authors' archive unpacks to.
    _folder = "cifar-10-batches-bin"
    # A record has this many bytes of labels before its pixels, of which one is used.
    _label_count, _label_position = 1, 0

    def _names(self) -> list[str]:
        return [f"data_batch_{it}.bin" for it in range(1, 6)] if self._train else ["test_batch.bin"]

    def _unpack(self, names: list[str]) -> None:
        """Takes these files out by name, so the archive's own paths lead nowhere else."""
        (name,) = self._hashes
        path = self._find(name) or self._download(name)
        try:
            with tarfile.open(path) as archive:
                for member in archive:
                    wanted = os.path.basename(member.name)
                    if wanted in names and (contents := archive.extractfile(member)):
                        with _stores.writing(os.path.join(self._root, wanted)) as file:
                            shutil.copyfileobj(contents, file)
                        names.remove(wanted)
        except (EOFError, tarfile.TarError) as error:
            raise _ValueError(f"{path} is damaged or cut short ({error}); delete it") from error
        if names:
            raise _ValueError(f"{path} lacks {', '.join(names)}; delete it")

    def _path(self, name: str) -> str | None:
        return self._find(name, os.path.join(self._folder, name))

    def _records(self, path: Any) -> Any:
        contents, size = np.fromfile(path, np.uint8), self._label_count + 3 * 32 * 32
        if len(contents) % size or not len(contents):
            raise _ValueError(f"{path} is cut short, or its records are not of {size} bytes")
        return contents.reshape(-1, size)

    def _get_data(self) -> None:
        if missing := [name for name in self._names() if not self._path(name)]:
            self._unpack(missing)
        records = np.concatenate([self._records(self._path(name)) for name in self._names()])
        planes = records[:, self._label_count :].reshape(-1, 3, 32, 32)
        self._hold(
            np.ascontiguousarray(planes.transpose(0, 2, 3, 1)), records[:, self._label_position]
        )


class CIFAR100(CIFAR10):
    """As `CIFAR10`, in 20 classes, or with `fine_label` in 100."""

    _namespace = "cifar100"
    _hashes: ClassVar[dict[str, str]] = {
        "cifar-100-binary.tar.gz": "a0bb982c76b83111308126cc779a992fa506b90b"
    }
    _folder, _label_count = "cifar-100-binary", 2

    def __init__(
        self,
        root: _Path | None = None,
        fine_label: bool = False,
        train: bool = True,
        transform: _Transform = None,
    ) -> None:
        self._label_position = int(fine_label)
        super().__init__(root, train, transform)

    def _names(self) -> list[str]:
        return ["train.bin" if self._train else "test.bin"]


class ImageRecordDataset(RecordFileDataset):
    """The pictures and labels of a `.rec` file with an `.idx` beside it. `flag=0` gives grey."""

    def __init__(self, filename: _Path, flag: int = 1, transform: _Transform = None) -> None:
        super().__init__(filename)
        self._flag, self._transform = flag, transform

    def __getitem__(self, idx: Any) -> Any:
        header, contents = recordio.unpack(super().__getitem__(idx))
        pair = image.imdecode(contents, self._flag), header.label
        return pair if self._transform is None else self._transform(*pair)


class ImageFolderDataset(Dataset):
    """The JPEG and PNG pictures in the folders of `root`. Each folder is a class.

    `synsets` has the names of the classes, in order, and `items` each picture's path and label.
    `flag=0` gives grey.
    """

    def __init__(self, root: _Path, flag: int = 1, transform: _Transform = None) -> None:
        self._root, self._flag, self._transform = os.path.expanduser(root), flag, transform
        self._exts = [".jpg", ".jpeg", ".png"]
        self._list_images(self._root)

    def _list_images(self, root: str) -> None:
        paths = {name: os.path.join(root, name) for name in sorted(os.listdir(root))}
        self.synsets = [name for name, path in paths.items() if os.path.isdir(path)]
        self.items: list[tuple[str, int]] = []
        ignored = [path for path in paths.values() if not os.path.isdir(path)]
        for label, name in enumerate(self.synsets):
            for file in sorted(os.listdir(paths[name])):
                path = os.path.join(paths[name], file)
                # macOS leaves a `._cat.jpg` beside each `cat.jpg`, which is no picture.
                if os.path.splitext(file)[1].lower() in self._exts and not file.startswith("._"):
                    self.items.append((path, label))
                else:
                    ignored.append(path)
        if ignored:
            message = f"{len(ignored)} files are not JPEG or PNG pictures in a class's folder"
            warnings.warn(f"ImageFolderDataset: {message}, such as {ignored[0]}", stacklevel=3)

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, idx: Any) -> Any:
        path, label = self.items[idx]
        pair = image.imread(path, self._flag), label
        return pair if self._transform is None else self._transform(*pair)
