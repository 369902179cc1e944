"""Decoding, against Pillow."""

import contextlib
import io
import struct

import ndweave as mx
import numpy as np
import pytest
from ndweave import nd
from pictures import assert_near, decoded, encoded, picture, png
from PIL import Image, ImageOps
from support import failure

RGBA = Image.fromarray(picture(channels=4))
RGB = RGBA.convert("RGB")
PNG = encoded(RGB, "PNG")
# Each file, and by how many levels two correct decoders may differ on it.
FILES = {
    "jpeg": (encoded(RGB, "JPEG"), 4),
    "jpeg 4:4:4": (encoded(RGB, "JPEG", subsampling=0), 4),
    "jpeg 4:2:2": (encoded(RGB, "JPEG", subsampling=1), 4),
    "jpeg progressive": (encoded(RGB, "JPEG", progressive=True), 4),
    "jpeg restarts": (encoded(RGB, "JPEG", restart_marker_rows=1), 4),
    "jpeg grey": (encoded(RGB.convert("L"), "JPEG"), 1),
    "jpeg cmyk": (encoded(Image.frombytes("CMYK", RGBA.size, RGBA.tobytes()), "JPEG"), 4),
    "png": (PNG, 0),
    "png alpha": (encoded(RGBA, "PNG"), 0),
    "png palette with alpha": (encoded(RGB.quantize(13), "PNG", transparency=2), 0),
    **{f"png {m}": (encoded(RGBA.convert(m), "PNG"), 0) for m in ("L", "LA", "1")},
    **{f"bmp {m}": (encoded(RGB.convert(m), "BMP"), 0) for m in ("RGB", "RGBA", "L", "P", "1")},
    "webp": (encoded(RGB, "WEBP"), 2),
    "webp lossless alpha": (encoded(RGBA, "WEBP", lossless=True), 0),
}


@pytest.mark.parametrize("name", FILES)
def test_formats(name):
    file, levels = FILES[name]
    assert_near(mx.image.imdecode(file), decoded(file), levels)
    assert_near(mx.img.imdecode(file, to_rgb=0), decoded(file)[..., ::-1], levels)
    assert_near(mx.image.imdecode(file, flag=0), decoded(file, "L"), levels + 1)


def with_frame(file, offset, value):
    """A baseline JPEG with one byte changed, counted from the marker of its frame header."""
    at = file.index(b"\xff\xc0") + offset
    return file[:at] + bytes([value]) + file[at + 1 :]


@pytest.mark.parametrize(("subsampling", "factors"), [(1, 0x12), (2, 0x41), (2, 0x14)])
def test_subsampling_that_pillow_does_not_write(subsampling, factors):
    # The blocks land in other places, but the file stays sound, since there are as many of them.
    file = with_frame(encoded(picture(61, 59), "JPEG", subsampling=subsampling), 11, factors)
    assert_near(mx.image.imdecode(file), decoded(file), 4)
    grey = Image.open(io.BytesIO(file))
    grey.draft("L", grey.size)
    assert_near(mx.image.imdecode(file, flag=0), np.atleast_3d(grey), 1)


BMP = FILES["bmp RGB"][0]
UNSUPPORTED = {
    "arithmetic coding": with_frame(FILES["jpeg"][0], 1, 0xC9),
    "hierarchical coding": with_frame(FILES["jpeg"][0], 1, 0xC5),
    "12 bits": with_frame(with_frame(FILES["jpeg"][0], 4, 12), 1, 0xC1),
    "PNG compression": BMP[:30] + struct.pack("<I", 5) + BMP[34:],
}


@pytest.mark.parametrize("feature", UNSUPPORTED)
def test_what_is_only_unsupported_is_not_called_damaged(feature):
    message = str(failure(lambda: mx.image.imdecode(UNSUPPORTED[feature])))
    assert (feature in message, "not supported" in message) == (True, True)
    assert "damaged" not in message


def test_sixteen_bits_keep_their_upper_byte(rng):
    values = rng.integers(0, 2**16, (3, 5, 3)).astype(">u2")
    file = png(5, 3, 16, 2, [row.tobytes() for row in values])
    assert_near(mx.image.imdecode(file), (values >> 8).astype("uint8"))


def test_stray_bytes_and_a_missing_end_marker_change_nothing():
    file = FILES["jpeg"][0]
    tables = file.index(b"\xff\xdb")
    padded = file[:tables] + bytes(9) + file[tables:] + b"trailer"
    for sloppy in (padded, file[:-2]):
        assert_near(mx.image.imdecode(sloppy), mx.image.imdecode(file).asnumpy())


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("code", range(1, 9))
def test_orientation_is_ignored_unless_asked_for(format, code):
    exif = Image.Exif()
    exif[0x112] = code
    file = encoded(RGB, format, exif=exif)
    assert_near(mx.image.imdecode(file), decoded(file), 4)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(file))))
    assert_near(mx.image.imdecode(file, upright=True), upright, 4)


def test_sources_and_out(tmp_path):
    values = np.frombuffer(PNG, "uint8")
    for source in (bytearray(PNG), memoryview(PNG), values, nd.array(values, dtype="uint8")):
        assert_near(mx.image.imdecode(source), decoded(PNG))
    (path := tmp_path / "é.jpg").write_bytes(PNG)
    out = nd.zeros((37, 53, 3), dtype="uint8")
    assert mx.image.imread(path, out=out) is out
    assert_near(out, decoded(PNG))
    assert_near(mx.image.imread(path.as_uri(), 0), decoded(PNG, "L"), 1)
    with pytest.raises(FileNotFoundError, match=r"imread: .*absent"):
        mx.image.imread(tmp_path / "absent")


def test_channels_first():
    planes = decoded(PNG).transpose(2, 0, 1).astype("float32")
    assert_near(nd.imdecode(PNG), planes)
    assert_near(
        nd.imdecode(PNG, channels=1), decoded(PNG, "L").transpose(2, 0, 1) * np.float32(1), 1
    )
    clip, part = (2, 3, 5, 7), planes[:, 3:7, 2:5]
    each = np.float32([1, 2, 3])
    assert_near(nd.imdecode(PNG, clip, mean=nd.array(each)), part - each[:, None, None])
    assert_near(nd.imdecode(PNG, clip, mean=nd.array(part)), 0 * part)
    batch = nd.ones((3, *part.shape))
    assert nd.imdecode(PNG, clip, out=batch, index=1, mean=2) is batch
    assert_near(batch, np.stack([0 * part + 1, part - 2, 0 * part + 1]))
    assert_near(nd.imdecode(PNG, clip, nd.ones(part.shape, dtype="uint8")), part.astype("uint8"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"clip_rect": (0, 0, 54, 5)}, "leaves an image 53 wide and 37 high"),
        ({"clip_rect": (1, 2)}, "four integers"),
        ({"channels": 2}, "1 or 3, not 2"),
        ({"mean": [1, 2]}, "one number for each channel"),
        ({"out": nd.ones((37, 53, 3))}, r"\(3, 37, 53\), but `out` has \(37, 53, 3\)"),
        ({"out": nd.ones((2, 3, 37, 53)), "index": 2}, "room for 2"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(mx.MXNetError, match=message):
        nd.imdecode(PNG, **arguments)


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (b"", "empty"),
        (b"<!DOCTYPE html><html>Not found", "an HTML page.*At byte 0"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (encoded(RGB, "GIF"), "but a GIF image"),
        (PNG[:20], "PNG image is cut short.*byte 20"),
        (png(20_000, 20_000, 8, 2, []), "20000 wide and 20000 high is too large.*268435456"),
        (png(2**31 - 1, 1, 8, 2, []), "too large"),
        ("cat.jpg", "expected bytes, not str"),
    ],
    ids=range(8),
)
def test_headers_are_refused_at_the_call(file, message):
    with pytest.raises(ValueError, match=f"imdecode: .*{message}"):
        mx.image.imdecode(file)


def test_a_huge_jpeg_is_refused_at_the_call():
    file = bytearray(FILES["jpeg"][0])
    struct.pack_into(">HH", file, file.index(b"\xff\xc0") + 5, 60_000, 60_000)
    with pytest.raises(ValueError, match="too large"):
        mx.image.imdecode(file)


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_is_cut_short_is_an_error(name, tmp_path):
    file = FILES[name][0]
    (path := tmp_path / "cut").write_bytes(file[: len(file) * 4 // 5])
    with pytest.raises(ValueError, match=r"cut: the \w+ image is .*damaged.* byte \d+"):
        mx.image.imresize(mx.image.imread(path), 5, 5).asnumpy()


@pytest.mark.parametrize("name", FILES)
def test_damage_gives_an_error_or_the_same_pixels_each_time(name, rng):
    for _ in range(20):
        file = np.frombuffer(FILES[name][0], "uint8").copy()
        file[rng.integers(len(file))] ^= 1 << rng.integers(8)
        with contextlib.suppress(ValueError):
            first = mx.image.imdecode(file, upright=True).asnumpy()
            assert_near(mx.image.imdecode(file, upright=True), first)
