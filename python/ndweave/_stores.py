"""Binary file objects for a path or a URL in any store: a local disk, S3 or HDFS."""

import contextlib
import io
import os
from collections.abc import Iterator
from typing import Any, BinaryIO, cast

from . import _core

_Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]

# Bytes are copied on their way to and from the extension, so they go in pieces of this size.
_PIECE = 8 << 20


class _Writer(io.RawIOBase):
    """Appends to a draft, which has a buffer of its own. It can tell, but cannot seek."""

    def __init__(self, draft: _core.Draft) -> None:
        self._draft, self._position = draft, 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def write(self, buffer: Any, /) -> int:
        view = memoryview(buffer)
        if not view.nbytes:
            return 0
        # Pickle hands over column-major buffers, and means their bytes in the order of memory.
        flat = view.cast("B") if view.c_contiguous else memoryview(view.tobytes("A"))
        for start in range(0, len(flat), _PIECE):
            self._draft.write(bytes(flat[start : start + _PIECE]))
        self._position += len(flat)
        return len(flat)


class _Reader(io.RawIOBase):
    """Reads ranges of a file."""

    def __init__(self, file: _core.StoredFile) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._file.size()}
        if (position := origins[whence] + offset) < 0:
            raise OSError(f"cannot seek to byte {position}")
        self._position = position
        return position

    def readinto(self, buffer: Any, /) -> int:
        view = memoryview(buffer).cast("B")
        contents = self._file.read(self._position, min(len(view), _PIECE))
        view[: len(contents)] = contents
        self._position += len(contents)
        return len(contents)


@contextlib.contextmanager
def writing(path: _Path) -> Iterator[BinaryIO]:
    """A file whose contents replace those at `path` when the block ends without an exception.

    After an exception or a kill, the old file is whole. The object cannot seek and has no
    descriptor. Closing it changes nothing, so it may be wrapped for text or compression.
    """
    draft = _core.Draft(os.fsdecode(path))
    try:
        yield cast(BinaryIO, _Writer(draft))
        draft.commit()
    finally:
        draft.discard()


@contextlib.contextmanager
def reading(path: _Path) -> Iterator[BinaryIO]:
    """A file that can seek, and has no descriptor. A pipe is first read into memory."""
    with io.BufferedReader(_Reader(_core.StoredFile(os.fsdecode(path)))) as file:
        yield file
