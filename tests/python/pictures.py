"""Images for the tests, and their files as Pillow writes them."""

import io
import struct
import zlib

import numpy as np
from PIL import Image


def picture(height=37, width=53, channels=3):
    """Smooth, so that it survives JPEG, and unlike in every channel and direction."""
    y, x, c = np.ogrid[:height, :width, :channels]
    return (127 + 120 * np.sin(x / (7 + c) + y / (11 - 2 * c) + 2 * c)).astype("uint8")


def encoded(image, format, **options):
    image = image if isinstance(image, Image.Image) else Image.fromarray(image)
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def decoded(file, mode="RGB"):
    return np.atleast_3d(Image.open(io.BytesIO(file)).convert(mode))


def png(width, height, depth, colour_type, rows):
    """A PNG that Pillow would not write."""

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    data = b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in rows))
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(data) + chunk(b"IEND")


def assert_near(got, want, levels=0):
    got = got.asnumpy() if hasattr(got, "asnumpy") else got
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    assert np.abs(got.astype(float) - want).max() <= levels
