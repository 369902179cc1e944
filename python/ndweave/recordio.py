"""MXNet's RecordIO data sets, on a disk, S3 or HDFS, as in `mxnet.recordio`."""

import os
import sys
import warnings
import weakref
from collections.abc import Callable, Iterator
from typing import Any, Self

from . import _core, _listing, _unwinding
from ._packing import IRHeader, pack, pack_img, unpack, unpack_img
from .base import MXNetError, _TypeError, _ValueError
from .ndarray._decoding import _Bytes, _contents

__all__ = [
    "IRHeader",
    "MXIndexedRecordIO",
    "MXRecordIO",
    "pack",
    "pack_img",
    "unpack",
    "unpack_img",
]

# Pickles then name the public module.
IRHeader.__module__ = __name__

_Path = str | bytes | os.PathLike[str]


class _KeyError(MXNetError, KeyError):
    __str__ = MXNetError.__str__


def _path(path: object) -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        raise _TypeError(f"recordio: expected a path or a URL, not {type(path).__name__}")
    return os.fsdecode(path)


class MXRecordIO:
    """A file of records, opened with the flag "r" to read them in order or "w" to write them.

    What is written replaces the old file at `close`, when the writer is collected, or when the
    program succeeds. A writer that an exception cuts off replaces nothing. A reader works in a
    forked child, where it has a position of its own, and a pickled one starts again at the first
    record.

    >>> with mx.recordio.MXRecordIO("data.rec", "w") as file:
    ...     file.write(b"one")
    ...     file.write(b"two")
    >>> file = mx.recordio.MXRecordIO("data.rec", "r")
    >>> file.read(), list(file), file.read()
    (b'one', [b'two'], None)
    """

    _handle: _core.RecordReader | _core.RecordWriter | None = None
    _pid = 0
    # The calls that were running when a writer was opened. It is empty for a reader.
    _callers: tuple[_unwinding.Call, ...] = ()

    def __init__(self, uri: _Path, flag: str) -> None:
        if flag not in ("r", "w"):
            raise _ValueError(f"recordio: the flag must be 'r' or 'w', not {flag!r}")
        self.uri, self.flag = _path(uri), flag
        self.open()

    @property
    def is_open(self) -> bool:
        """Whether the file is open."""
        return self._handle is not None

    @property
    def writable(self) -> bool:
        """Whether the flag is "w"."""
        return self.flag == "w"

    def _connect(self) -> _core.RecordReader | _core.RecordWriter:
        if self.writable:
            return _core.RecordWriter(self.uri, None)
        return _core.RecordReader(self.uri, 0)

    def open(self) -> None:
        """Opens the file again. A writer starts with no records."""
        self._discard()
        self._handle, self._pid = self._connect(), os.getpid()
        if self.writable:
            self._callers = _unwinding.watch_running_calls()
            _writers[id(self)] = self
            _watch_worker()

    def _release(self) -> _core.RecordWriter | None:
        """Marks the file as closed, and returns the writer if this process has to end one."""
        handle, self._handle, self._callers = self._handle, None, ()
        is_ours = self._pid == os.getpid()
        return handle if isinstance(handle, _core.RecordWriter) and is_ours else None

    def _discard(self) -> None:
        if writer := self._release():
            writer.discard()

    def _abandon(self) -> None:
        if writer := self._release():
            warnings.warn(writer.abandon(), RuntimeWarning, stacklevel=1)

    def close(self) -> None:
        """Closes the file. A writer's records now replace the old file, or this raises."""
        if writer := self._release():
            writer.finish()

    def reset(self) -> None:
        """Closes the file and opens it again."""
        self.close()
        self.open()

    def _misuse(self, flag: str) -> MXNetError:
        state = f"opened with {self.flag!r}, not {flag!r}" if self.is_open else "closed"
        return _ValueError(f"recordio: the file is {state}")

    def _reader(self) -> _core.RecordReader:
        if not isinstance(reader := self._handle, _core.RecordReader):
            raise self._misuse("r")
        if self._pid != os.getpid():
            # The thread that was reading it at the fork is not in this process.
            if reader.is_busy():
                reader = self._handle = _core.RecordReader(self.uri, reader.tell())
            self._pid = os.getpid()
        return reader

    def _writer(self) -> _core.RecordWriter:
        if not isinstance(self._handle, _core.RecordWriter):
            raise self._misuse("w")
        if self._pid != os.getpid():
            raise _ValueError(
                "recordio: only the process that opened a file can write to it; "
                "send it the records, or give each worker a file"
            )
        return self._handle

    def write(self, buf: _Bytes) -> None:
        """Adds a record of less than 512 MiB."""
        self._writer().write(_contents("recordio", buf), None)

    def read(self) -> bytes | None:
        """The next record, or None at the end."""
        return self._reader().read(None)

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.read, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception_type: object, *_: object) -> None:
        if exception_type is not None:
            self._discard()
        self.close()

    def __del__(self) -> None:
        # After the script's last line the extension ends a writer, as only it learns the status.
        if not self._callers or _unwinding.is_after_last_line():
            return
        if _unwinding.has_any_raised(self._callers):
            self._abandon()
        self.close()

    def __getstate__(self) -> tuple[dict[str, Any], bool]:
        if self.writable and self.is_open:
            raise _TypeError("recordio: an open writer cannot be pickled or copied; close it first")
        return {**vars(self), "_handle": None}, self.is_open

    def __setstate__(self, state: tuple[dict[str, Any], bool]) -> None:
        attributes, was_open = state
        vars(self).update(attributes)
        if was_open:
            self.open()


_writers: weakref.WeakValueDictionary[int, MXRecordIO] = weakref.WeakValueDictionary()


def _abandon_cut_off_writers() -> None:
    """An interactive session ends with status 0 even if an exception has cut a writer off."""
    for writer in list(_writers.values()):
        if _unwinding.has_any_raised(writer._callers):
            writer._abandon()
        # The others stay open for the remaining exit functions, and `__del__` leaves them alone.
        writer._callers = ()


_watched_workers: set[int] = set()


def _watch_worker() -> None:
    """A forked worker of `multiprocessing` ends with `os._exit`, which runs no exit handlers."""
    if os.getpid() not in _watched_workers and (has_failed := _unwinding.watch_worker()):
        from multiprocessing.util import Finalize

        _watched_workers.add(os.getpid())
        Finalize(None, lambda: _end_worker(has_failed()), exitpriority=0)


def _end_worker(has_failed: bool) -> None:
    """Finishes the worker's open writers, except those that an error has cut off."""
    # The `SystemExit` of a successful `sys.exit` may still be in flight, and it cuts nothing off.
    is_exiting = sys.exception() is not None
    for writer in list(_writers.values()):
        if has_failed or (not is_exiting and _unwinding.has_any_raised(writer._callers)):
            writer._abandon()
        writer.close()


class MXIndexedRecordIO(MXRecordIO):
    """An `MXRecordIO` with an index. `keys` lists the keys, and `idx` maps them to positions.

    >>> with mx.recordio.MXIndexedRecordIO("data.idx", "data.rec", "w") as file:
    ...     file.write_idx(7, b"seven")
    ...     file.write_idx(8, b"eight")
    >>> file = mx.recordio.MXIndexedRecordIO("data.idx", "data.rec", "r")
    >>> file.keys, file.read_idx(8)
    ([7, 8], b'eight')
    """

    keys: list[Any]
    idx: dict[Any, int]

    def __init__(
        self, idx_path: _Path, uri: _Path, flag: str, key_type: Callable[[Any], Any] = int
    ) -> None:
        self.idx_path, self.key_type = _path(idx_path), key_type
        super().__init__(uri, flag)

    def _connect(self) -> _core.RecordReader | _core.RecordWriter:
        # The records first: they could be replaced in the seconds that a long index takes to read.
        reader = None if self.writable else super()._connect()
        entries = _core.read_index(self.idx_path) if reader else []
        self.keys = [self._key(text) for text, _ in entries]
        self.idx = {key: position for key, (_, position) in zip(self.keys, entries, strict=True)}
        return reader or _core.RecordWriter(self.uri, self.idx_path)

    def _key(self, given: object) -> Any:
        try:
            return self.key_type(given)
        except (TypeError, ValueError) as error:
            name = getattr(self.key_type, "__name__", self.key_type)
            raise _ValueError(
                f"recordio: {self.idx_path}: the key {given!r} is no {name}; pass another "
                "`key_type`, such as str"
            ) from error

    def _position(self, key: object) -> int:
        if key not in self.idx:
            raise _KeyError(f"recordio: {key!r} is not among the {len(self.idx)} keys of the index")
        return self.idx[key]

    def seek(self, idx: Any) -> None:
        """Makes the record with this key the next that `read` gives."""
        self._reader().seek(self._position(idx))

    def tell(self) -> int:
        """The byte at which the next record starts."""
        return (self._writer() if self.writable else self._reader()).tell()

    def read_idx(self, idx: Any) -> bytes:
        """The record with this key. Several threads may call it at once."""
        return self._reader().read(self._position(idx))

    def write_idx(self, idx: Any, buf: _Bytes) -> None:
        """Adds a record under a key."""
        key = self._key(idx)
        self.idx[key] = self._writer().write(_contents("recordio", buf), str(key))
        self.keys.append(key)


_listing.hide_imports(__name__)
