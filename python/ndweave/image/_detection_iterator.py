"""`ImageDetIter`, which is `ImageIter` with boxes for labels."""

import importlib
import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from .._core import NDArray
from ..base import _ValueError
from ..io import _boxes
from ..io._passes import Path
from ._augmenters import IMAGENET_MEAN, IMAGENET_STD
from ._iterator import ImageIter, Sample


class ImageDetIter(ImageIter):
    """`ImageIter` for detection. A batch's labels are (batch, objects, values), padded with -1.

    A picture's labels start with the header's width and an object's, as docs/data.md shows. Without
    `aug_list`, other keywords go to `CreateDetAugmenter`.

    >>> labels = [2, 5, 7, 0.25, 0.25, 0.5, 0.75]  # an object of class 7, and its corners
    >>> with mx.recordio.MXRecordIO("train.rec", "w") as file:
    ...     file.write(mx.recordio.pack_img((0, labels, 0, 0), np.zeros((40, 50, 3))))
    >>> next(mx.image.ImageDetIter(1, (3, 8, 8), "train.rec")).label[0].tolist()
    [[[7.0, 0.25, 0.25, 0.5, 0.75]]]
    """

    def __init__(
        self,
        batch_size: int,
        data_shape: Sequence[int],
        path_imgrec: Path | None = None,
        path_imglist: Path | None = None,
        path_root: Path | None = None,
        path_imgidx: Path | None = None,
        shuffle: bool = False,
        part_index: int = 0,
        num_parts: int = 1,
        aug_list: Sequence[Any] | None = None,
        imglist: Sequence[Sequence[Any]] | None = None,
        data_name: str = "data",
        label_name: str = "label",
        last_batch_handle: str = "pad",
        **kwargs: Any,
    ) -> None:
        from .detection import CreateDetAugmenter

        augmenters = CreateDetAugmenter(data_shape, **kwargs) if aug_list is None else aug_list
        files = path_imgrec, path_imglist, path_root, path_imgidx
        super().__init__(
            batch_size,
            data_shape,
            1,
            *files,
            shuffle,
            part_index,
            num_parts,
            augmenters,
            imglist,
            data_name,
            label_name,
            last_batch_handle=last_batch_handle,
        )
        self.reset()
        shapes = [self._parse_label(label).shape for label, _ in self._samples()]
        self.reset()
        if len(widths := {width for _, width in shapes}) != 1:
            raise _ValueError(
                f"ImageDetIter: the objects must have one width, not {widths or None}"
            )
        self.label_shape: tuple[int, ...] = max(max(shapes)[0], 1), *widths
        self.reshape(label_shape=self.label_shape)

    def _samples(self) -> Iterator[tuple[Any, bytes]]:
        while True:
            try:
                yield self.next_sample()
            except StopIteration:
                return

    def _parse_label(self, label: Any) -> npt.NDArray[Any]:
        """The objects whose boxes are not empty."""
        objects = _boxes.objects_in(np.ravel(np.asarray(label)), f"ImageDetIter: {self._source}")
        return objects[_boxes.areas(objects[:, 1:5]) > 0]

    def augmentation_transform(self, data: NDArray, label: Any) -> Sample:  # type: ignore[override]
        """Applies each augmenter in turn."""
        for augmenter in self.auglist:
            data, label = augmenter(data, label)
        return data, label

    def _augmented(self, image: NDArray, label: Any) -> Sample:
        image, objects = self.augmentation_transform(image, self._parse_label(label))
        padded = np.full(self.label_shape, -1, np.float32)
        padded[: len(objects)] = objects
        return image, padded

    def check_label_shape(self, label_shape: Sequence[int]) -> None:
        """Raises unless labels of this shape have room for any picture's objects."""
        count, width = self.label_shape
        if len(label_shape) != 2 or label_shape[0] < count or label_shape[1] != width:
            message = f"labels need a shape of ({count} or more, {width}), not {label_shape}"
            raise _ValueError(f"ImageDetIter: {message}")

    def reshape(
        self, data_shape: Sequence[int] | None = None, label_shape: Sequence[int] | None = None
    ) -> None:
        """Sets the shape of a picture, which the augmenters must then give, or of its labels."""
        if data_shape is not None:
            self.check_data_shape(data_shape)
            self.data_shape = tuple(data_shape)
            self.provide_data = [(self.provide_data[0][0], (self.batch_size, *data_shape))]
        if label_shape is not None:
            self.check_label_shape(label_shape)
            self.label_shape = tuple(label_shape)
            self.provide_label = [(self.provide_label[0][0], (self.batch_size, *label_shape))]

    def sync_label_shape(self, it: "ImageDetIter", verbose: bool = False) -> "ImageDetIter":
        """Pads the labels of both iterators to the larger shape, and returns the other one."""
        shape = max(self.label_shape, it.label_shape)
        for iterator in self, it:
            iterator.reshape(label_shape=shape)
        if verbose:
            logging.getLogger(__name__).info("ImageDetIter: labels now have the shape %s", shape)
        return it

    def draw_next(
        self,
        color: Sequence[int] | None = None,
        thickness: int = 2,
        mean: Any = None,
        std: Any = None,
        clip: bool = True,
        waitKey: int | None = None,
        window_name: str = "draw_next",
        id2labels: Mapping[int, str] | None = None,
    ) -> Iterator[npt.NDArray[np.uint8]]:
        """The remaining pictures in BGR, augmented, with their boxes drawn. It needs OpenCV.

        `mean` and `std` undo a normalisation. With `waitKey`, each is also shown for so many ms.
        """
        cv2 = importlib.import_module("cv2")
        mean, std = IMAGENET_MEAN if mean is True else mean, IMAGENET_STD if std is True else std
        for label, contents in self._samples():
            image, objects = self.augmentation_transform(
                self.imdecode(contents), self._parse_label(label)
            )
            values = image.asnumpy() * (1 if std is None else std) + (0 if mean is None else mean)
            pixels = (values.clip(0, 255) if clip else values)[..., ::-1].astype(
                np.uint8, order="C"
            )
            for kind, *corners in objects[:, :5]:
                x0, y0, x1, y1 = map(int, np.multiply(corners, pixels.shape[1::-1] * 2))
                ink = color or np.random.randint(256, size=3).tolist()
                cv2.rectangle(pixels, (x0, y0), (x1, y1), ink, thickness)
                if name := (id2labels or {}).get(int(kind)):
                    cv2.putText(pixels, name, (x0 + 4, y0 + 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, ink)
            if waitKey is not None:
                cv2.imshow(window_name, pixels)
                cv2.waitKey(waitKey)
            yield pixels
