"""Programs that load and augment data, and that run alike on MXNet and on ndweave.

Each takes the package, works in the current folder, and returns numbers and text. Under real MXNet,
`python data_cases.py FOLDER` writes the answers that `mxnet_answers` holds. Its `LibSVMIter`
sometimes crashes, so that can take more than one try.
"""

import json
import os
import random
import struct
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from training_cases import plain

CASES = defaultdict(dict)


def picture(key, height=None, width=None):
    """Smooth colours in RGB, of a size that differs from key to key."""
    y, x = np.mgrid[: height or 8 + key % 3 * 3, : width or 12 - key % 2 * 3]
    waves = [np.sin(y * 0.5 + key), np.cos(x * 0.4 + key), np.sin((x + y) * 0.3)]
    return (np.stack(waves, -1) * 120 + 128).astype(np.uint8)


def bmp(pixels):
    """A file that both can decode exactly, made without the OpenCV that MXNet would need."""
    height, width, _ = pixels.shape
    rows = b"".join(row[:, ::-1].tobytes() + bytes(width % 4) for row in pixels[::-1])
    header = struct.pack("<IIIIiiHH", 54 + len(rows), 0, 54, 40, width, height, 1, 24)
    return b"BM" + header + bytes(24) + rows


def boxes(key):
    """The labels of detection: a header with one extra number, and one to three objects."""
    objects = [[key, 0.1, 0.2, 0.6, 0.7, 1], [9, 0.5, 0.4, 0.9, 1, 0], [8, 0, 0, 0.3, 0.3, 0]]
    return [3, 6, 42, *np.ravel(objects[: 1 + key % 3])]


def write_records(mx, label=float, count=7, **size):
    """Writes `a.rec`, `a.idx`, `a.lst` and the pictures that the list names."""
    file = mx.recordio.MXIndexedRecordIO("a.idx", "a.rec", "w")
    lines = []
    for key in range(count):
        contents = bmp(picture(key, **size))
        file.write_idx(key, mx.recordio.pack((0, label(key), key, 0), contents))
        Path(f"{key}.bmp").write_bytes(contents)
        lines.append("\t".join(map(str, [key, *np.ravel(label(key)), f"{key}.bmp"])) + "\n")
    file.close()
    Path("a.lst").write_text("".join(lines))


def passes(batches, with_data=False, count=3):
    """How the iterator describes itself, and the batches of some passes."""
    described = batches.provide_data + batches.provide_label
    found = [[(it[0], it[1], np.dtype(getattr(it, "dtype", "f4")).name) for it in described]]
    for _ in range(count):
        found.append([plain([it.data * with_data, it.label, it.pad]) for it in batches])
        batches.reset()
    return found


def csv(options, mx):
    Path("a.csv").write_text("".join(f"{it},{-it},2e1,{2**31 - 1 - it}\n" for it in range(7)))
    Path("b.csv").write_text("".join(f"{it},1\n" for it in range(7)))
    if "dtype" in options:
        Path("a.csv").write_text(Path("a.csv").read_text().replace("2e1", "20"))
    return passes(mx.io.CSVIter(data_csv="a.csv", data_shape=(2, 2), **options), True)


def libsvm(options, mx):
    count = 14 if "num_parts" in options else 7
    Path("a.svm").write_text("".join(f"{it}{' 0:0.5' * (it % 2)} 2:{it}\n" for it in range(count)))
    return passes(mx.io.LibSVMIter(data_libsvm="a.svm", data_shape=(3,), **options), count == 7)


def mnist(options, mx):
    Path("images").write_bytes(struct.pack(">4i", 2051, 7, 1, 2) + bytes(range(100, 114)))
    Path("labels").write_bytes(struct.pack(">2i", 2049, 7) + bytes(range(7)))
    return passes(mx.io.MNISTIter(image="images", label="labels", shuffle=False, **options), True)


def record_order(options, mx):
    write_records(mx, (lambda key: [key, -key]) if "label_width" in options else float)
    Path("other.lst").write_text("".join(f"{key}\t{key * 10}\tx\n" for key in range(7)))
    options = {"batch_size": 3, **options}
    return passes(mx.io.ImageRecordIter(path_imgrec="a.rec", data_shape=(3, 4, 4), **options))


def wrapped(wrap, mx):
    source = lambda: mx.io.NDArrayIter(np.arange(5), np.arange(5) * 2, 2)  # noqa: E731
    return passes(wrap(mx.io, source), True, 2)


PARTS = [{"num_parts": 3, "part_index": index, "batch_size": 2} for index in range(3)]
for _case, _variants in {
    csv: [
        {"batch_size": 3},
        {"batch_size": 3, "round_batch": False, "label_csv": "b.csv", "label_shape": (2,)},
        {"batch_size": 7, "dtype": "int32"},
    ],
    libsvm: [
        {"batch_size": 3},
        {"batch_size": 4, "label_libsvm": "a.svm", "label_shape": (3,)},
        *PARTS,
    ],
    mnist: [{"batch_size": 3}, {"batch_size": 2, "flat": True}, *PARTS],
    record_order: [
        {},
        {"label_width": 2},
        {"path_imglist": "other.lst"},
        *PARTS,
        {"path_imgidx": "a.idx", "num_parts": 2, "part_index": 1},
    ],
}.items():
    for _options in _variants:
        CASES["iterators"][f"{_case.__name__} {_options}"] = partial(_case, _options)
for _name, _wrap in {
    "resize": lambda io, source: io.ResizeIter(source(), 4),
    "resize and go on": lambda io, source: io.ResizeIter(source(), 2, False),
    "prefetch": lambda io, source: io.PrefetchingIter(
        [source(), source()],
        [{"data": "a"}, {"data": "b"}],
        [{"softmax_label": "c"}, {"softmax_label": "d"}],
    ),
}.items():
    CASES["iterators"][_name] = partial(wrapped, _wrap)


def record_pixels(options, mx):
    write_records(mx, count=2)
    if "mean_img" in options and options["mean_img"] == "given":
        mx.nd.save("given", {"mean_img": mx.nd.arange(60).reshape(3, 4, 5)})
    options = {"data_shape": (3, 4, 5), **options}
    data = mx.io.ImageRecordIter(path_imgrec="a.rec", batch_size=2, **options).next().data[0]
    return np.dtype(data.dtype).name, data.asnumpy()[:, :, ::2, ::2].round(3)


def detection_records(options, mx):
    write_records(mx, boxes, 3)
    shape = options.get("data_shape", (3, 6, 7))
    options = {**options, "data_shape": shape}
    batch = mx.io.ImageDetRecordIter(path_imgrec="a.rec", batch_size=3, **options).next()
    return batch.label, batch.data[0].asnumpy()[:, :, ::3, ::3].round(3)


NORMALISED = {"mean_r": 100, "mean_g": 50.4, "mean_b": 200, "std_r": 2, "std_b": 0.5, "scale": 0.5}
# Resizing and warping may round a level away from OpenCV's, and the others are exact.
for _group, _case, _variants in [
    (
        "iterators",
        record_pixels,
        [
            {},
            {"mirror": True, **NORMALISED},
            {"dtype": "uint8", **NORMALISED},
            {"dtype": "int8", **NORMALISED},
            {"data_shape": (3, 12, 13), "pad": 2, "fill_value": 7},
            {"mean_img": "given", "mirror": True},
            {"mean_img": "computed"},
        ],
    ),
    (
        "resampled",
        record_pixels,
        [
            *({"resize": 6, "inter_method": it} for it in (0, 1, 2, 3, 4, 9)),
            *({"rotate": 30, "inter_method": it, "data_shape": (3, 7, 7)} for it in (1, 2, 4)),
            {"data_shape": (1, 4, 5)},
            {"data_shape": (3, 13, 3)},
            {"data_shape": (3, 3, 17)},
            {"min_crop_size": 7, "max_crop_size": 7},
            {"min_random_scale": 0.75, "max_random_scale": 0.75, "fill_value": 0},
            {"min_aspect_ratio": 1.5, "max_aspect_ratio": 1.5, "rotate_list": 20},
            {"min_img_size": 14, "pad": 1, "data_shape": (3, 9, 9)},
        ],
    ),
    (
        "iterators",
        detection_records,
        [
            {},
            {"rand_mirror_prob": 1, "label_pad_width": 23, "label_pad_value": -2, **NORMALISED},
            {"resize_mode": "fit", "data_shape": (3, 9, 15)},
            {"resize_mode": "shrink", "data_shape": (3, 12, 12)},
        ],
    ),
]:
    for _options in _variants:
        CASES[_group][f"{_case.__name__} {_options}"] = partial(_case, _options)


def seeded(case, mx):
    random.seed(1)
    np.random.seed(1)
    return case(mx)


def augmented(name, arguments, mx):
    augmenter = getattr(mx.image, name)(*arguments)
    images = [augmenter(mx.nd.array(picture(key))).asnumpy() for key in range(3)]
    return augmenter.dumps(), [(it.shape, it[::4, ::4]) for it in images]


def reframed(name, arguments, mx):
    augmenter, found = getattr(mx.image, name)(*arguments), []
    for key in range(9):
        objects = np.reshape(boxes(key)[3:], (-1, 6))
        image, objects = augmenter(mx.nd.array(picture(key, 30, 40)), objects)
        found.append((image.shape, image.asnumpy()[0, 0], objects))
    return augmenter.dumps(), found


def image_iterator(name, options, mx):
    write_records(mx, boxes if "Det" in name else float, 5, height=12, width=14)
    options = {"inter_method": 1, **options}
    batches = getattr(mx.image, name)(2, (3, 2, 2), **options)
    return passes(batches, "mean" in options, 1 if "mean" in options else 3)


COLOURS = {"brightness": 0.3, "contrast": 0.3, "saturation": 0.3, "hue": 0.2, "pca_noise": 0.1}
COLOURS |= {"rand_gray": 0.3, "rand_mirror": True, "mean": True, "std": True, "inter_method": 0}
LISTED = {"path_imglist": "a.lst", "path_root": ""}
for _case, _variants in {
    augmented: [
        ("ResizeAug", (5, 1)),
        ("ForceResizeAug", ((5, 6), 10)),
        ("RandomCropAug", ((5, 6),)),
        ("CenterCropAug", ((13, 6), 9)),
        ("RandomSizedCropAug", ((5, 6), (0.3, 0.9), (0.5, 2))),
        ("ColorJitterAug", (0.5, 0.5, 0.5)),
        ("HueJitterAug", (0.5,)),
        ("RandomGrayAug", (0.5,)),
        ("HorizontalFlipAug", (0.5,)),
    ],
    reframed: [
        ("DetHorizontalFlipAug", (0.5,)),
        ("DetRandomCropAug", ()),
        ("DetRandomCropAug", (0.6, (0.5, 2), (0.3, 3), 0.7, 3)),
        ("DetRandomPadAug", ((0.5, 2), (1, 2), 2, (1, 2, 3))),
        (
            "CreateMultiRandCropAugmenter",
            ([0.1, 0.8], (0.7, 1.5), [(0.1, 1), (0.5, 1)], 0.3, 9, 0.2),
        ),
    ],
    image_iterator: [
        ("ImageIter", {"path_imgrec": "a.rec"}),
        ("ImageIter", {"path_imgrec": "a.rec", "path_imgidx": "a.idx", "shuffle": True}),
        ("ImageIter", {**LISTED, "last_batch_handle": "roll_over", "shuffle": True}),
        ("ImageIter", {**LISTED, "last_batch_handle": "discard"}),
        ("ImageIter", {**LISTED, "num_parts": 2, "part_index": 1}),
        ("ImageIter", {**LISTED, **COLOURS, "resize": 9, "rand_crop": True, "rand_resize": True}),
        ("ImageDetIter", {**LISTED, "shuffle": True}),
        ("ImageDetIter", {"path_imgrec": "a.rec", **COLOURS, "rand_crop": 0.7, "rand_pad": 0.5}),
    ],
}.items():
    for _name, _options in _variants:
        CASES["augmenters"][f"{_name} {_options}"] = partial(
            seeded, partial(_case, _name, _options)
        )


def bordered(kind, mx):
    image = mx.nd.array(picture(0, 2, 3), dtype="uint8")
    return mx.image.copyMakeBorder(image, 1, 3, 4, 0, type=kind, values=(1, 2))[:, :, 1:]


def rotated(zoom, mx):
    images = mx.nd.array([picture(key, 4, 6)[:, :, :1].transpose(2, 0, 1) for key in (0, 1)])
    return mx.image.random_rotate(images, (-170, 170), **zoom).asnumpy().round(2)


for _kind in range(5):
    CASES["augmenters"][f"border {_kind}"] = partial(bordered, _kind)
for _zoom in {}, {"zoom_in": True}, {"zoom_out": True}:
    CASES["augmenters"][f"rotate {_zoom}"] = partial(seeded, partial(rotated, _zoom))


def transformed(name, arguments, dialect, mx):
    image = picture(1, 6, 7)
    if name in ("Normalize", "Rotate", "RandomRotation"):
        image = image.transpose(2, 0, 1).astype("float32") / 64
    transform = getattr(mx.gluon.data.vision.transforms, name)(*arguments)
    mx.npx.set_np(dialect == "np", dialect == "np")
    try:
        result = transform(getattr(mx, dialect).array(image, dtype=image.dtype))
    finally:
        mx.npx.reset_np()
    values = result.asnumpy()
    return type(result).__name__, values.dtype.name, values.shape, values.ravel()[::7]


for _name, _arguments, _dialects in [
    ("Cast", ("float16",), "nd np"),
    ("ToTensor", (), "nd np"),
    ("Normalize", ((1, 2, 3), (3, 2, 1)), "nd np"),
    ("Resize", ((4, 5),), "nd np"),
    ("Resize", (4, True, 0), "nd"),
    ("CenterCrop", ((4, 3),), "nd np"),
    ("CenterCrop", (9,), "nd"),
    ("CropResize", (1, 2, 4, 3), "nd"),
    ("CropResize", (1, 2, 4, 3, (6, 5), 1), "nd"),
    ("RandomResizedCrop", (4,), "nd np"),
    ("Rotate", (40, True), "nd"),
    ("RandomRotation", ((10, 80),), "nd"),
]:
    for _dialect in _dialects.split():
        _case = partial(transformed, _name, _arguments, _dialect)
        CASES["loaders"][f"{_name} {_arguments} {_dialect}"] = partial(seeded, _case)


def described(batch):
    if isinstance(batch, list | tuple):
        return [type(batch).__name__, *map(described, batch)]
    return type(batch).__name__, np.dtype(batch.dtype).name, batch


def loaded(build, options, mx):
    loader = mx.gluon.data.DataLoader(build(mx, mx.gluon.data), **options)
    return [(len(loader), [described(batch) for batch in loader]) for _ in range(3)]


for _name, (_build, _options) in {
    "arrays": (
        lambda mx, data: data.ArrayDataset(mx.nd.eye(5, 2), mx.nd.arange(5), np.arange(5) / 2),
        {"batch_size": 2, "shuffle": True},
    ),
    "nested": (lambda mx, data: [(it, ([it, 1], 0.5)) for it in range(3)], {"batch_size": 2}),
    "rolling": (lambda mx, data: list(range(5)), {"batch_size": 3, "last_batch": "rollover"}),
    "discarding": (lambda mx, data: np.arange(5), {"batch_size": 2, "last_batch": "discard"}),
    "derived": (
        lambda mx, data: (
            data.ArrayDataset(list(range(20)), np.arange(20, dtype="int32"))
            .transform_first(lambda x: x * 2)
            .filter(lambda pair: pair[1] % 3)
            .shard(3, 1)
            .transform(lambda x, y: (y, x), lazy=False)
            .sample(mx.gluon.contrib.data.IntervalSampler(4, 3))
            .take(3)
        ),
        {"batch_size": 2},
    ),
}.items():
    CASES["loaders"][_name] = partial(seeded, partial(loaded, _build, _options))


if __name__ == "__main__":
    import mxnet

    folder, recorded = Path(sys.argv[1]).resolve(), {}
    for cases in CASES.values():
        for name, case in cases.items():
            with tempfile.TemporaryDirectory() as temporary:
                os.chdir(temporary)
                recorded[name] = plain(case(mxnet))
    lines = (
        f"{json.dumps(name)}: {json.dumps(it, separators=',:')}" for name, it in recorded.items()
    )
    (folder / "data.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
