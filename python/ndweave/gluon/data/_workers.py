"""The processes of a `DataLoader`: starting them, handing out batches, and noticing a death.

Each worker has a connection of its own and answers in order, so the parent knows whom it waits for.
A large batch travels in a file of memory that has no name, so that no crash can leave it behind.
"""

import mmap
import multiprocessing
import os
import pickle
import queue
import random
import signal
import sys
import threading
import time
import traceback
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from multiprocessing import reduction
from typing import Any

import numpy as np

from ... import _core, _dialect, util
from ...base import MXNetError

# Below this many bytes, the connection itself is as quick as a file.
_LEAST_SHARED = 1 << 17
# Seconds between looks at whether a silent worker is alive.
_PATIENCE = 0.5


class _TimeoutError(MXNetError, multiprocessing.TimeoutError):
    pass


class _WorkerTraceback(Exception):
    """The cause that shows where in a worker an exception came from."""


def fetch(indices: Sequence[Any], batchify_fn: Callable[..., Any], dataset: Any) -> Any:
    """Makes one batch."""
    try:
        return batchify_fn([dataset[at] for at in indices])
    except StopIteration as error:
        # It would look like the end of the pass.
        raise MXNetError("DataLoader: the data set raised StopIteration") from error


def _packed(batch: Any) -> tuple[Any, ...]:
    """The pickle, the sizes of the arrays that are kept out of it, and the file that has those."""
    shared: list[memoryview] = []

    def is_inline(buffer: pickle.PickleBuffer) -> bool:
        # Our arrays are copied out of the file. NumPy's would hold it open while they live.
        view = buffer.raw()
        is_ours = not isinstance(memoryview(buffer).obj, np.ndarray)
        if is_ours and view.nbytes >= _LEAST_SHARED and hasattr(os, "memfd_create"):
            shared.append(view)
            return False
        return True

    pickled = pickle.dumps(batch, 5, buffer_callback=is_inline)
    if not shared:
        return pickled, [], None
    file = open(os.memfd_create("ndweave-batch"), "wb")  # noqa: SIM115 - the sender closes it
    file.writelines(shared)
    file.flush()
    return pickled, [view.nbytes for view in shared], file


def _unpacked(pickled: bytes, sizes: list[int], descriptor: int | None) -> Any:
    if descriptor is None:
        return pickle.loads(pickled)
    whole = memoryview(mmap.mmap(descriptor, sum(sizes), access=mmap.ACCESS_READ))
    ends = np.cumsum(sizes).tolist()
    buffers = [whole[end - size : end] for size, end in zip(sizes, ends, strict=True)]
    return pickle.loads(pickled, buffers=buffers)


def _packed_failure(error: BaseException) -> tuple[Any, ...]:
    try:
        pickle.loads(pickled := pickle.dumps(error))
    except Exception:
        pickled = pickle.dumps(MXNetError(f"DataLoader: {type(error).__name__}: {error}"))
    return "".join(traceback.format_exception(error)), pickled, [], None


def _send_answers(connection: Any, answers: "queue.SimpleQueue[Any]") -> None:
    """On a thread, so that the worker goes on to its next batch while the parent is busy."""
    try:
        while True:
            *message, file = answers.get()
            connection.send(message)
            if file is not None:
                with file:
                    reduction.send_handle(connection, file.fileno(), os.getppid())
    finally:
        # The parent has gone, or else it must learn that no answer will come.
        os._exit(1)


def _work(connection: Any, source: Any, has_set_np: bool) -> None:
    # Ctrl-C reaches the whole process group, and it is for the parent to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _dialect.use_mxnet_dialect(has_set_np, "set_np")
    answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_send_answers, args=(connection, answers), daemon=True).start()
    try:
        source = source or connection.recv()
        while True:
            indices, entropy, is_np_shape, is_np_array = connection.recv()
            seeds = np.random.SeedSequence(entropy).generate_state(3, np.uint64).tolist()
            _core.seed(seeds[0])
            random.seed(seeds[1])
            np.random.seed(divmod(seeds[2], 2**32))
            try:
                with util.np_shape(is_np_shape), util.np_array(is_np_array):
                    answer = None, *_packed(fetch(indices, *source))
            except Exception as error:
                answer = _packed_failure(error)
            # A worker ends by being killed, which would lose what it has printed.
            for stream in filter(None, [sys.stdout, sys.stderr]):
                stream.flush()
            answers.put(answer)
    except (EOFError, ConnectionError):
        return


class Ticket:
    """A batch that a worker has been asked for."""

    def __init__(self, pool: "WorkerPool", worker: int) -> None:
        self._pool, self._worker = pool, worker
        self.outcome: tuple[Any, str | None] | None = None

    def get(self, timeout: float | None) -> Any:
        """Waits for the batch, or raises what the worker raised."""
        with self._pool.lock:
            while self.outcome is None:
                self._pool.receive(self._worker, timeout)
        value, trace = self.outcome
        self.outcome = None
        if trace is not None:
            raise value from _WorkerTraceback(f"in worker {self._worker}:\n{trace.rstrip()}")
        return value


# A worker learns that its parent has died when the last copy of the other end closes.
_parent_ends: weakref.WeakSet[Any] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: [end.close() for end in list(_parent_ends)])


def _stop(owner: int, processes: list[Any], connections: list[Any]) -> None:
    if os.getpid() != owner:
        return
    for process in processes:
        process.kill()
    for process in processes:
        process.join()
        process.close()
    for connection in connections:
        connection.close()


class WorkerPool:
    """Workers that take batches in turn. They end when the pool is collected or one has died."""

    def __init__(self, count: int, batchify_fn: Callable[..., Any], dataset: Any) -> None:
        self._processes: list[Any] = []
        self._connections: list[Any] = []
        self._waiting: list[deque[weakref.ref[Ticket]]] = [deque() for _ in range(count)]
        self._owner, self._turn, self.lock = os.getpid(), 0, threading.RLock()
        self.close = weakref.finalize(self, _stop, self._owner, self._processes, self._connections)
        try:
            self._start(count, (batchify_fn, dataset))
        except BaseException:
            self.close()
            raise

    def _start(self, count: int, source: Any) -> None:
        pickled = None
        if multiprocessing.get_start_method() != "fork":
            # Python would wait for ever to hand large arguments to a child that fails as it starts.
            try:
                pickled, source = pickle.dumps(source), None
            except RuntimeError:
                pass  # Locks and shared values can be pickled only as a new process's arguments.
            except (AttributeError, TypeError, pickle.PicklingError) as error:
                raise MXNetError(
                    "DataLoader: workers here are not forked, so they need a pickle of the data "
                    f"set and `batchify_fn`: {error}; define functions and classes at the top of "
                    "a module"
                ) from error
        for _ in range(count):
            ours, theirs = multiprocessing.Pipe()
            self._connections.append(ours)
            _parent_ends.add(ours)
            with theirs:
                arguments = theirs, source, _dialect.has_asked("set_np")
                process = multiprocessing.Process(target=_work, args=arguments, daemon=True)
                process.start()
            self._processes.append(process)
        for worker in range(count if pickled else 0):
            self._talk(worker, self._connections[worker].send_bytes, pickled)

    @property
    def is_running(self) -> bool:
        return self.close.alive and self._owner == os.getpid()

    def _talk(self, worker: int, call: Callable[..., Any], *arguments: Any) -> Any:
        """An exchange that is cut off leaves half a message, so any failure ends the pool."""
        if not self.is_running:
            raise MXNetError("DataLoader: the workers of this pass have stopped; start a new pass")
        try:
            return call(*arguments)
        except (EOFError, ConnectionError):
            raise self._death(worker) from None
        except BaseException:
            self.close()
            raise

    def _death(self, worker: int) -> MXNetError:
        process = self._processes[worker]
        process.join(1)
        status = process.exitcode or 0
        self.close()
        if status >= 0:
            return MXNetError(f"DataLoader: worker {worker} exited with the status {status}")
        how = f"was ended by signal {-status} ({signal.strsignal(-status)})"
        advice = "; if memory ran out, lower `num_workers` or `prefetch`" * (status == -9)
        return MXNetError(f"DataLoader: worker {worker} {how}{advice}")

    def submit(self, indices: Sequence[Any], entropy: tuple[int, int]) -> Ticket:
        """Asks for a batch, whose random numbers follow from `entropy` alone."""
        with self.lock:
            worker, self._turn = self._turn, (self._turn + 1) % len(self._waiting)
            task = indices, entropy, util.is_np_shape(), util.is_np_array()
            self._talk(worker, self._connections[worker].send, task)
            self._waiting[worker].append(weakref.ref(ticket := Ticket(self, worker)))
        return ticket

    def receive(self, worker: int, timeout: float | None) -> None:
        """Gives the worker's next answer to its ticket, or drops it if that pass was abandoned."""
        self._talk(worker, self._receive, worker, timeout)

    def _receive(self, worker: int, timeout: float | None) -> None:
        connection, started = self._connections[worker], time.monotonic()
        while not connection.poll(min(_PATIENCE, timeout or _PATIENCE)):
            # A child of the worker can keep the connection open after the worker's death.
            if not self._processes[worker].is_alive():
                raise EOFError
            if timeout and time.monotonic() - started >= timeout:
                message = f"worker {worker} gave no batch in {timeout} s; if it is only slow, raise"
                raise _TimeoutError(f"DataLoader: {message} `timeout`")
        trace, pickled, sizes = connection.recv()
        descriptor = reduction.recv_handle(connection) if sizes else None
        try:
            if ticket := self._waiting[worker].popleft()():
                ticket.outcome = _unpacked(pickled, sizes, descriptor), trace
        finally:
            if descriptor is not None:
                os.close(descriptor)
